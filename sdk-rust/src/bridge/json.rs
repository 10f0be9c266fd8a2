//! Between JSON and the wire, by the descriptors.

use http::uri::PathAndQuery;
use prost_reflect::{DynamicMessage, MessageDescriptor, MethodDescriptor, SerializeOptions};
use tonic::{
    Status,
    codec::{BufferSettings, Codec, DecodeBuf, Decoder},
};
use tonic_prost::ProstEncoder;
pub(super) use touchline_proto::json::{dynamic, read, typed};
use touchline_proto::{
    Error, Result, descriptors,
    json::{malformed, read_dynamic},
};

#[derive(Clone)]
pub(super) struct Method {
    descriptor: MethodDescriptor,
    path: PathAndQuery,
}

impl Method {
    /// By a name such as `touchline.v1.PageService.Navigate`.
    pub fn named(full_name: &str) -> Result<Self> {
        let find = || {
            let (service, name) = full_name.rsplit_once('.')?;
            let descriptor = descriptors().get_service_by_name(service)?.methods().find(|each| each.name() == name)?;
            Some(Self { descriptor, path: format!("/{service}/{name}").parse().ok()? })
        };
        find().ok_or_else(|| Error::invalid(format!("the API has no method {full_name:?}")))
    }

    pub fn path(&self) -> PathAndQuery {
        self.path.clone()
    }

    pub fn codec(&self) -> DynamicCodec {
        DynamicCodec(self.descriptor.output())
    }

    pub fn request(&self, json: &str) -> Result<DynamicMessage> {
        read_dynamic(self.descriptor.input(), json)
    }
}

pub(super) fn write(message: &DynamicMessage) -> Result<String> {
    let options = SerializeOptions::new().use_enum_numbers(true).stringify_64_bit_integers(false);
    let mut serializer = serde_json::Serializer::new(Vec::new());
    message.serialize_with_options(&mut serializer, &options).map_err(malformed)?;
    String::from_utf8(serializer.into_inner()).map_err(malformed)
}

/// Decodes messages of this type.
#[derive(Clone)]
pub(super) struct DynamicCodec(MessageDescriptor);

impl Codec for DynamicCodec {
    type Encode = DynamicMessage;
    type Decode = DynamicMessage;
    type Encoder = ProstEncoder<DynamicMessage>;
    type Decoder = Self;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(BufferSettings::default())
    }

    fn decoder(&mut self) -> Self {
        self.clone()
    }
}

impl Decoder for DynamicCodec {
    type Item = DynamicMessage;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<DynamicMessage>, Status> {
        Ok(Some(DynamicMessage::decode(self.0.clone(), buffer).map_err(malformed)?))
    }
}
