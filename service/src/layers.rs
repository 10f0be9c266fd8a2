//! What every call passes through before its handler.

use std::sync::Arc;

use http::{Request, Response};
use tonic::{Status, body::Body};
use touchline_proto::{Error, Reason};
use touchline_sdk::token;
use tower::layer::util::Stack;
use tower_http::{
    classify::{GrpcErrorsAsFailures, SharedClassifier},
    trace::{DefaultOnFailure, TraceLayer},
    validate_request::{ValidateRequest, ValidateRequestHeaderLayer},
};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

type Layers = Stack<ValidateRequestHeaderLayer<TokenCheck>, TraceLayer<SharedClassifier<GrpcErrorsAsFailures>>>;

pub fn stack(token: String) -> Layers {
    // A missing element is an answer, not a fault of the service.
    let log = TraceLayer::new_for_grpc().on_failure(DefaultOnFailure::new().level(Level::DEBUG));
    Stack::new(ValidateRequestHeaderLayer::custom(TokenCheck(token.into())), log)
}

/// Libraries log only warnings: below that, they print the headers and frames that they handle.
pub fn log_to_stderr(level: Level) {
    let targets =
        Targets::new().with_default(Level::WARN).with_target("touchline", level).with_target("tower_http", level);
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr))
        .with(targets)
        .init();
}

#[derive(Clone)]
pub struct TokenCheck(Arc<str>);

impl<B> ValidateRequest<B> for TokenCheck {
    type ResponseBody = Body;

    fn validate(&mut self, request: &mut Request<B>) -> Result<(), Response<Body>> {
        // Kubernetes' probes cannot send a token.
        if request.uri().path().starts_with("/grpc.health.v1.Health/")
            || token::is_presented(&self.0, request.headers())
        {
            return Ok(());
        }
        let message = "the token is missing or wrong; set TOUCHLINE_TOKEN, or send `authorization: Bearer <token>`";
        Err(Status::from(Error::new(Reason::Unauthenticated, message)).into_http())
    }
}
