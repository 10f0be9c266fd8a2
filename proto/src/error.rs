//! The one error of the API, and its way into and out of a gRPC status.

use std::collections::{BTreeMap, HashMap};

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::Reason;

const DOMAIN: &str = "touchline";
// A status travels in headers, which are capped at 16 KiB. The message is there twice, once percent-encoded.
const MAX_MESSAGE_BYTES: usize = 2000;
const MAX_METADATA_BYTES: usize = 1000;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed call. Branch on `reason`, never on the text.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{}: {message}", reason.name())]
pub struct Error {
    pub reason: Reason,
    pub message: String,
    /// What was waited for, oldest first.
    pub log: Vec<String>,
    /// Whether the UI may have acted on input. If not, the call is safe to repeat.
    pub input_sent: bool,
    /// Facts for programs, such as `expected` and `actual`.
    pub metadata: BTreeMap<String, String>,
}

impl Error {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), log: Vec::new(), input_sent: false, metadata: BTreeMap::new() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Reason::InvalidArgument, message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(Reason::Internal, message)
    }

    pub fn with(mut self, key: &str, value: impl Into<String>) -> Self {
        self.metadata.insert(key.to_owned(), value.into());
        self
    }
}

impl Reason {
    /// The name in `ErrorInfo`, such as `NOT_FOUND`.
    pub fn name(self) -> &'static str {
        self.as_str_name().trim_start_matches("REASON_")
    }

    fn code(self) -> Code {
        match self {
            Self::NotFound | Self::SessionGone => Code::NotFound,
            Self::Ambiguous | Self::NotActionable | Self::StaleRef | Self::DialogOpen => Code::FailedPrecondition,
            Self::NoEffect | Self::NavigationFailed | Self::ScriptError | Self::PageCrashed | Self::TabClosed => {
                Code::Aborted
            }
            Self::InvalidSelector | Self::InvalidArgument => Code::InvalidArgument,
            Self::Timeout => Code::DeadlineExceeded,
            Self::Unsupported | Self::VersionMismatch => Code::Unimplemented,
            Self::NoCapacity | Self::LimitExceeded => Code::ResourceExhausted,
            Self::Unavailable => Code::Unavailable,
            Self::Unauthenticated => Code::Unauthenticated,
            Self::PermissionDenied => Code::PermissionDenied,
            Self::Internal | Self::Unspecified => Code::Internal,
        }
    }

    /// For a status that the transport made, which has no `ErrorInfo`.
    fn of_transport(code: Code) -> Self {
        match code {
            Code::Cancelled | Code::DeadlineExceeded => Self::Timeout,
            Code::Unavailable | Code::Unknown => Self::Unavailable,
            Code::Unimplemented => Self::Unsupported,
            Code::OutOfRange | Code::ResourceExhausted => Self::LimitExceeded,
            Code::Unauthenticated => Self::Unauthenticated,
            Code::PermissionDenied => Self::PermissionDenied,
            _ => Self::Internal,
        }
    }
}

fn trimmed(mut text: String, max_bytes: usize) -> String {
    if text.len() > max_bytes {
        text.truncate(text.floor_char_boundary(max_bytes));
        text.push('…');
    }
    text
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let fixed = [("log".to_owned(), error.log.join("\n")), ("input_sent".to_owned(), error.input_sent.to_string())];
        let metadata: HashMap<_, _> = error
            .metadata
            .into_iter()
            .chain(fixed)
            .map(|(key, value)| (key, trimmed(value, MAX_METADATA_BYTES)))
            .collect();
        let details = ErrorDetails::with_error_info(error.reason.name(), DOMAIN, metadata);
        Self::with_error_details(error.reason.code(), trimmed(error.message, MAX_MESSAGE_BYTES), details)
    }
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        let Some(info) = status.get_details_error_info().filter(|info| info.domain == DOMAIN) else {
            // The call may have got as far as the page before the connection broke.
            return Self { input_sent: true, ..Self::new(Reason::of_transport(status.code()), status.message()) };
        };
        let mut metadata: BTreeMap<_, _> = info.metadata.into_iter().collect();
        Self {
            reason: Reason::from_str_name(&format!("REASON_{}", info.reason)).unwrap_or(Reason::Unspecified),
            message: status.message().to_owned(),
            log: metadata.remove("log").unwrap_or_default().lines().map(str::to_owned).collect(),
            input_sent: metadata.remove("input_sent").is_some_and(|sent| sent == "true"),
            metadata,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_survives_the_wire() {
        let mut error = Error::new(Reason::NoEffect, "la valeur n'a pas changé").with("actual", "x");
        error.log = vec!["covered".into(), "moving".into()];
        error.input_sent = true;
        assert_eq!(Error::from(Status::from(error.clone())), error);
    }

    #[test]
    fn a_huge_error_fits_in_headers() {
        let text = "語".repeat(50_000);
        let mut error = Error::new(Reason::Timeout, &text).with("expected", &text).with("actual", &text);
        error.log = vec![text];
        let response = Status::from(error).into_http::<()>();
        let bytes: usize = response.headers().iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
        assert!(bytes < 15 << 10, "{bytes}");
    }
}
