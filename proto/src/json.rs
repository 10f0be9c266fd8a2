//! Messages as protobuf's JSON.

use prost::{Message, Name};
use prost_reflect::{DynamicMessage, MessageDescriptor};

use crate::{Error, Result, descriptors};

pub fn malformed(error: impl std::fmt::Display) -> Error {
    Error::invalid(format!("malformed message: {error}"))
}

fn descriptor<M: Name>() -> Result<MessageDescriptor> {
    descriptors().get_message_by_name(&M::full_name()).ok_or_else(|| Error::internal(format!("no {}", M::NAME)))
}

pub fn read_dynamic(descriptor: MessageDescriptor, json: &str) -> Result<DynamicMessage> {
    DynamicMessage::deserialize(descriptor, &mut serde_json::Deserializer::from_str(json)).map_err(malformed)
}

pub fn read<M: Message + Name + Default>(json: &str) -> Result<M> {
    typed(&read_dynamic(descriptor::<M>()?, json)?)
}

pub fn write<M: Message + Name>(message: &M) -> Result<String> {
    serde_json::to_string(&dynamic(message)?).map_err(malformed)
}

pub fn typed<M: Message + Default>(message: &DynamicMessage) -> Result<M> {
    message.transcode_to().map_err(malformed)
}

pub fn dynamic<M: Message + Name>(message: &M) -> Result<DynamicMessage> {
    DynamicMessage::decode(descriptor::<M>()?, &*message.encode_to_vec()).map_err(malformed)
}
