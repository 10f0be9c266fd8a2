//! The Touchline gRPC API: messages, clients, servers, and the error that crosses the wire.

mod codec;
mod credentials;
mod error;
pub mod json;
mod locator;
pub mod paging;
mod rpc;
pub mod verify;

use std::{borrow::Cow, path::Path, sync::LazyLock, time::Duration};

pub use codec::StrictCodec;
pub use credentials::mask_credentials;
pub use error::{Error, Result};
pub use locator::bare_ref;
pub use prost_types::{Duration as ProtoDuration, Timestamp};
pub use rpc::{InSession, Rpc, ServerStreaming, Traits, Unary};
pub use v1::Reason;

/// The generated code of `touchline.v1`.
#[allow(clippy::large_enum_variant)]
pub mod v1 {
    tonic::include_proto!("touchline.v1");
}

/// Touchline's version, which all of its parts share.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The encoded `FileDescriptorSet`, with comments and custom options.
pub const DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.binpb"));

/// The largest message that either side accepts. Files are streamed, but a screenshot is one message.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// The most that HTTP/2 allows. Each stream that nobody reads keeps its own window's worth of the connection's.
pub const CONNECTION_WINDOW: u32 = i32::MAX as u32;

/// The size of the pieces that files are streamed in.
pub const CHUNK_BYTES: usize = 256 << 10;

/// The metadata that holds an encoded [`v1::Caller`].
pub const CALLER_KEY: &str = "touchline-caller-bin";

/// What stands in for a secret.
pub const MASK: &str = "•••";

/// The API's descriptors, without comments, which would take most of the time to decode.
pub fn descriptors() -> &'static prost_reflect::DescriptorPool {
    static POOL: LazyLock<prost_reflect::DescriptorPool> = LazyLock::new(|| {
        let bare = include_bytes!(concat!(env!("OUT_DIR"), "/bare-descriptors.binpb"));
        prost_reflect::DescriptorPool::decode(&bare[..]).expect("the build wrote valid descriptors")
    });
    &POOL
}

/// A duration for a request field; one too long for the wire saturates.
pub fn to_wire(duration: Duration) -> ProtoDuration {
    duration.try_into().unwrap_or(ProtoDuration { seconds: i64::MAX, nanos: 0 })
}

/// The duration in the request field `name`.
pub fn from_wire(name: &str, duration: ProtoDuration) -> Result<Duration> {
    duration.try_into().map_err(|_| Error::invalid(format!("{name} must not be negative")))
}

impl v1::NetworkRequest {
    /// Whether the request got an error status or no response. Giving a request up is no failure.
    pub fn failed(&self) -> bool {
        self.status >= 400 || !(self.failure.is_empty() || self.failure == "net::ERR_ABORTED")
    }

    /// Such as `GET https://example.com/ → 200`.
    #[doc(hidden)]
    pub fn in_words(&self) -> String {
        let answer = match (self.status, &*self.failure) {
            (0, "") => "no answer yet".to_owned(),
            (0, failure) => failure.to_owned(),
            (status, _) => status.to_string(),
        };
        format!("{} {} → {answer}", self.method, self.url)
    }
}

impl v1::Cookie {
    /// Whether that host is sent it.
    pub fn is_for(&self, host: &str) -> bool {
        let (host, domain) = (host.to_lowercase(), self.domain.to_lowercase());
        host == domain.trim_start_matches('.') || (domain.starts_with('.') && host.ends_with(&domain))
    }
}

#[doc(hidden)]
impl v1::Action {
    pub fn in_words(&self) -> String {
        let words = [&*self.title, &self.target, &self.detail];
        words.into_iter().filter(|words| !words.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

#[doc(hidden)]
impl v1::Device {
    pub fn state_in_words(&self) -> String {
        let state = self.state().as_str_name().trim_start_matches("DEVICE_STATE_").to_lowercase();
        if self.draining { format!("{state}, draining") } else { state }
    }
}

#[doc(hidden)]
impl v1::Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Unspecified => "pending",
            Self::Running => "running",
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Interrupted => "interrupted",
            Self::Ended => "ended",
        }
    }
}

impl v1::TraceFormat {
    /// By the ending of a file's name.
    pub fn of_path(path: &Path) -> Option<Self> {
        Some(match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "zip" => Self::Zip,
            "har" => Self::Har,
            "webm" => Self::Webm,
            "md" => Self::Markdown,
            "py" => Self::Pytest,
            "js" | "mjs" | "ts" | "mts" => Self::NodeTest,
            _ => return None,
        })
    }
}

/// For a text that is over `max_chars`, its start and an ellipsis.
pub fn clip(text: &str, max_chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::descriptors;

    #[test]
    fn every_rpc_has_a_title_and_its_session_id_first() {
        let traits = descriptors().get_extension_by_name("touchline.v1.method").unwrap();
        for method in descriptors().services().flat_map(|service| service.methods().collect::<Vec<_>>()) {
            let options = method.options();
            let title =
                options.get_extension(&traits).as_message().unwrap().get_field_by_name("title").unwrap().into_owned();
            assert_ne!(title.as_str(), Some(""), "{}", method.name());
            let session_id = method.input().get_field_by_name("session_id");
            assert!(session_id.is_none_or(|field| field.number() == 1), "{}", method.name());
        }
    }
}
