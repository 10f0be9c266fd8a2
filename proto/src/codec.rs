//! The protobuf codec, strict about requests: a server that dropped a newer client's filter would act on the wrong
//! element. Responses may carry fields that the client does not know.

use std::marker::PhantomData;

use prost::{Message, Name, bytes::Buf};
use prost_reflect::{DynamicMessage, Kind, ReflectMessage, Value};
use tonic::{
    Status,
    codec::{BufferSettings, Codec, DecodeBuf, Decoder},
};
use tonic_prost::ProstEncoder;

use crate::{Error, Reason, Result, VERSION, descriptors};

pub struct StrictCodec<Sent, Received>(PhantomData<(Sent, Received)>);

impl<Sent, Received> Default for StrictCodec<Sent, Received> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<Sent, Received> Codec for StrictCodec<Sent, Received>
where
    Sent: Message + Send + 'static,
    Received: Message + Name + Default + Send + 'static,
{
    type Encode = Sent;
    type Decode = Received;
    type Encoder = ProstEncoder<Sent>;
    type Decoder = StrictDecoder<Received>;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(BufferSettings::default())
    }

    fn decoder(&mut self) -> Self::Decoder {
        StrictDecoder(PhantomData)
    }
}

pub struct StrictDecoder<Received>(PhantomData<Received>);

impl<Received: Message + Name + Default> Decoder for StrictDecoder<Received> {
    type Item = Received;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Received>, Status> {
        let bytes = buffer.copy_to_bytes(buffer.remaining());
        let malformed = |error| Error::invalid(format!("malformed {}: {error}", Received::NAME));
        if Received::NAME.ends_with("Request")
            && let Some(descriptor) = descriptors().get_message_by_name(&Received::full_name())
        {
            refuse_unknown(&DynamicMessage::decode(descriptor, bytes.clone()).map_err(malformed)?)?;
        }
        Ok(Some(Received::decode(bytes).map_err(malformed)?))
    }
}

fn refuse_unknown(message: &DynamicMessage) -> Result<()> {
    let unknown = |what: String| {
        let advice = "upgrade the service to the client's version";
        Err(Error::new(Reason::VersionMismatch, format!("{what} is unknown to this service ({VERSION}); {advice}")))
    };
    if let Some(field) = message.unknown_fields().next() {
        return unknown(format!("field {} of {}", field.number(), message.descriptor().name()));
    }
    for (field, value) in message.fields() {
        for value in value.as_list().unwrap_or(std::slice::from_ref(value)) {
            match (value, field.kind()) {
                (Value::Message(inner), _) => refuse_unknown(inner)?,
                (Value::EnumNumber(number), Kind::Enum(values)) if values.get_value(*number).is_none() => {
                    return unknown(format!("value {number} of {}", values.name()));
                }
                _ => {}
            }
        }
    }
    Ok(())
}
