//! Answers in WebDriver's own form.

use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use serde_json::{Value, json};
use touchline_drivers::webdriver::Answer;
use touchline_proto::{Error, Reason};

const HEADERS: [(header::HeaderName, &str); 2] =
    [(header::CONTENT_TYPE, "application/json; charset=utf-8"), (header::CACHE_CONTROL, "no-cache")];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Code {
    InvalidArgument,
    InvalidSessionId,
    SessionNotCreated,
    UnknownCommand,
    UnknownMethod,
    UnknownError,
    UnsupportedOperation,
    /// The protocol has no code for these three.
    Unauthenticated,
    Forbidden,
    TooManyRequests,
}

impl Code {
    fn wire(self) -> (&'static str, StatusCode) {
        match self {
            Self::InvalidArgument => ("invalid argument", StatusCode::BAD_REQUEST),
            Self::InvalidSessionId => ("invalid session id", StatusCode::NOT_FOUND),
            Self::SessionNotCreated => ("session not created", StatusCode::INTERNAL_SERVER_ERROR),
            Self::UnknownCommand => ("unknown command", StatusCode::NOT_FOUND),
            Self::UnknownMethod => ("unknown method", StatusCode::METHOD_NOT_ALLOWED),
            Self::UnknownError => ("unknown error", StatusCode::INTERNAL_SERVER_ERROR),
            Self::UnsupportedOperation => ("unsupported operation", StatusCode::INTERNAL_SERVER_ERROR),
            Self::Unauthenticated => ("unknown error", StatusCode::UNAUTHORIZED),
            Self::Forbidden => ("unknown error", StatusCode::FORBIDDEN),
            Self::TooManyRequests => ("unknown error", StatusCode::TOO_MANY_REQUESTS),
        }
    }

    pub fn name(self) -> &'static str {
        self.wire().0
    }
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: Code,
    pub message: String,
}

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgument, message)
    }

    pub fn not_created(message: impl Into<String>) -> Self {
        Self::new(Code::SessionNotCreated, message)
    }

    pub fn unauthenticated() -> Self {
        let message = "the token is missing or wrong; give it as the URL's password, as in \
            http://touchline:TOKEN@127.0.0.1:7420/wd/hub, or send `authorization: Bearer <token>`";
        Self::new(Code::Unauthenticated, message)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let code = match error.reason {
            Reason::Unauthenticated => Code::Unauthenticated,
            Reason::PermissionDenied => Code::Forbidden,
            Reason::LimitExceeded => Code::TooManyRequests,
            Reason::SessionGone => Code::InvalidSessionId,
            _ => Code::UnknownError,
        };
        Self::new(code, error.message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (error, status) = self.code.wire();
        let body = json!({ "value": { "error": error, "message": self.message, "stacktrace": "" } });
        // Java's client sends its password only when it is asked for.
        let challenge =
            (self.code == Code::Unauthenticated).then_some([(header::WWW_AUTHENTICATE, r#"Basic realm="Touchline""#)]);
        (status, HEADERS, challenge, body.to_string()).into_response()
    }
}

pub fn success(value: Value) -> Response {
    (HEADERS, json!({ "value": value }).to_string()).into_response()
}

pub fn relayed(Answer { status, content_type, body }: Answer) -> Response {
    (status, HEADERS, content_type.map(|given| [(header::CONTENT_TYPE, given)]), body).into_response()
}
