//! How a WebDriver server fails.

use std::{error::Error as StdError, io, time::Duration};

use fantoccini::error::CmdError;
use touchline_proto::{Error, Reason, clip};

const MAX_MESSAGE_CHARS: usize = 600;
/// What Appium and Grid say, as an "unknown error", when the device end has gone or cannot be had.
const DEVICE_FAULTS: [&str; 14] = [
    "instrumentation process",
    "could not proxy",
    "socket hang up",
    "econnrefused",
    "econnreset",
    "connected devices",
    "connected android device",
    "device offline",
    "unknown device",
    "could not find a driver",
    "xcodebuild",
    "unable to start webdriveragent",
    "session request timed out",
    "connectexception",
];

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    #[error("broke the connection: {0}")]
    Interrupted(String),
    #[error("did not answer within {0:?}")]
    Silent(Duration),
    #[error("refuses the user or the password")]
    Denied,
    #[error("does not answer as WebDriver does: {0}")]
    Garbled(String),
    /// `code` is the protocol's, such as "no such element".
    #[error("says: {message}")]
    Refusal { code: String, message: String },
}

impl Fault {
    pub(super) fn refusal(code: &str, message: &str) -> Self {
        // Appium puts a sentence that says nothing before the cause, and servers put their stack after it.
        let cause = message.split_once("processing the command. Original error: ").map_or(message, |(_, cause)| cause);
        let cause = ["\n    at ", "\n\tat ", "\nBuild info:", "\n  (Session info"]
            .iter()
            .fold(cause, |text, end| text.split(end).next().unwrap_or(text));
        Self::Refusal { code: code.to_owned(), message: clip(cause.trim(), MAX_MESSAGE_CHARS).into_owned() }
    }

    pub(super) fn garbled(body: &str) -> Self {
        Self::Garbled(format!("{:?}", clip(body.trim(), 200)))
    }

    pub(super) fn of_transport(error: &hyper_util::client::legacy::Error) -> Self {
        let cause = root_cause(error);
        if error.is_connect() { Self::Unreachable(cause) } else { Self::Interrupted(cause) }
    }

    pub fn has_code(&self, wanted: &str) -> bool {
        matches!(self, Self::Refusal { code, .. } if code == wanted)
    }

    /// Android's driver and iOS's have their own words for it.
    pub fn is_port_taken(&self) -> bool {
        self.says("is busy") || self.says("is occupied")
    }

    /// Appium could not fetch an app, which is no fault of the device.
    pub fn is_about_download(&self) -> bool {
        self.says("cannot download")
    }

    /// Changes the text that the server gave.
    pub fn rewrite(&mut self, change: impl FnOnce(&str) -> String) {
        if let Self::Garbled(text) | Self::Refusal { message: text, .. } = self {
            *text = change(text);
        }
    }

    pub fn says(&self, part: &str) -> bool {
        matches!(self, Self::Refusal { message, .. } if message.to_lowercase().contains(part))
    }

    /// Whether the server or the device is at fault, and not what was asked of it.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Refusal { code, .. } => {
                matches!(&**code, "unknown error" | "session not created")
                    && (self.is_port_taken() || DEVICE_FAULTS.iter().any(|it| self.says(it)))
                    && !self.is_about_download()
            }
            _ => true,
        }
    }

    /// `server` names the one that failed.
    pub fn into_error(self, server: impl std::fmt::Display) -> Error {
        let reason = match &self {
            Self::Silent(_) => Reason::Timeout,
            Self::Denied => Reason::Unauthenticated,
            Self::Refusal { code, .. } if !self.is_outage() => match &**code {
                "invalid session id" => Reason::SessionGone,
                "stale element reference" | "no such element" | "no such window" | "no such frame" => Reason::StaleRef,
                "invalid selector" => Reason::InvalidSelector,
                "invalid argument" | "move target out of bounds" => Reason::InvalidArgument,
                "unsupported operation" | "unknown method" | "unknown command" => Reason::Unsupported,
                "invalid element state" | "element not interactable" => Reason::NotActionable,
                "no such alert" => Reason::NotFound,
                "unexpected alert open" => Reason::DialogOpen,
                "javascript error" => Reason::ScriptError,
                "timeout" | "script timeout" => Reason::Timeout,
                _ => Reason::Internal,
            },
            _ => Reason::Unavailable,
        };
        Error::new(reason, format!("{server} {self}"))
    }
}

pub(super) fn root_cause(error: &(dyn StdError + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as &dyn StdError),
        None => (*error).source(),
    });
    causes.last().map(ToString::to_string).unwrap_or_default()
}

impl From<CmdError> for Fault {
    fn from(error: CmdError) -> Self {
        match error {
            CmdError::Standard(refusal) => Self::refusal(&refusal.error(), &refusal.message),
            CmdError::FailedC(error) => Self::of_transport(&error),
            CmdError::Failed(_) | CmdError::Lost(_) => Self::Interrupted(root_cause(&error)),
            CmdError::NotJson(body) => Self::garbled(&body),
            // Of an error whose code it does not know, fantoccini keeps only that code.
            CmdError::NotW3C(serde_json::Value::String(code)) => Self::refusal(&code, &code),
            other => Self::garbled(&other.to_string()),
        }
    }
}
