//! What can go wrong in the store, and how callers hear of it.

use touchline_proto::{Error, Reason};

use crate::FORMAT;

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("the trace store cannot be used: {0}")]
    Disk(#[from] std::io::Error),
    #[error("the trace store's index cannot be used: {0}")]
    Index(#[from] rusqlite::Error),
    #[error("the trace is damaged: {0}")]
    Damaged(String),
    #[error("{what} has format {found}, and this Touchline reads up to {FORMAT}; upgrade it")]
    Newer { what: &'static str, found: u32 },
    #[error("{}", .0.message)]
    Refused(#[from] Error),
}

impl From<prost::DecodeError> for Fault {
    fn from(error: prost::DecodeError) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let reason = match fault {
            Fault::Refused(error) => return error,
            Fault::Disk(_) | Fault::Index(_) => Reason::Unavailable,
            Fault::Damaged(_) => Reason::InvalidArgument,
            Fault::Newer { .. } => Reason::VersionMismatch,
        };
        Self::new(reason, fault.to_string())
    }
}

pub(crate) fn not_found(message: String) -> Fault {
    Error::new(Reason::NotFound, message).into()
}
