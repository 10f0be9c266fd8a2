//! What Kubernetes and Prometheus ask.

use std::sync::Arc;

use axum::{Extension, Router, response::IntoResponse, routing::get};
use http::{StatusCode, header};
use touchline_proto::{Error, Reason};

use crate::{layers::Protocol, registry::Registry, telemetry::Metrics, visit::Visit};

pub fn health(registry: Arc<Registry>) -> Router {
    let readiness = move || async move {
        if registry.is_ready() { (StatusCode::OK, "ready\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "not ready\n") }
    };
    Router::new().route("/healthz", get("ok\n")).route("/readyz", get(readiness))
}

pub fn metrics(metrics: Arc<Metrics>) -> Router {
    let answer = move |Extension(visit): Extension<Visit>| async move {
        if visit.principal.scope().is_some() {
            let message = "metrics are about all teams, so they need an operator's token, or a viewer's with no team";
            return Protocol::Plain.refuse(Error::new(Reason::PermissionDenied, message));
        }
        ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], metrics.in_text()).into_response()
    };
    Router::new().route("/metrics", get(answer))
}
