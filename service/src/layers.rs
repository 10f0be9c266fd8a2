//! What every call passes through before its handler.

use std::sync::Arc;

use axum::{Router, body::Body};
use http::{Request, Response};
use tonic::{Status, service::Routes};
use tonic_web::GrpcWebLayer;
use touchline_proto::{Error, Reason};
use touchline_sdk::token;
use tower_http::{
    trace::{DefaultOnFailure, TraceLayer},
    validate_request::{ValidateRequest, ValidateRequestHeaderLayer},
};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

/// The gRPC services behind the token, also for gRPC-Web.
pub fn guard(services: Routes, token: String) -> Router {
    // A missing element is an answer, not a fault of the service.
    let log = TraceLayer::new_for_grpc().on_failure(DefaultOnFailure::new().level(Level::DEBUG));
    let checked = ValidateRequestHeaderLayer::custom(TokenCheck(token.into()));
    // Outermost, so that a refusal reaches a browser in its own protocol too.
    services.into_axum_router().layer(checked).layer(log).layer(GrpcWebLayer::new())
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
struct TokenCheck(Arc<str>);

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
