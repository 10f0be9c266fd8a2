//! Gives each call a span, a line in the verbose log, and its place in the metrics.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use opentelemetry_http::HeaderExtractor;
use tokio::time::Instant;
use tonic::{Code, Status};
use touchline_proto::{Error, descriptors};
use tracing::{Instrument, field::Empty};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::{Protocol, is_health_check};
use crate::{cluster::Hop, telemetry::Metrics};

/// Only names of ours, since each becomes a series of every metric.
fn method(protocol: Protocol, path: &str) -> &str {
    let name = path.trim_start_matches('/');
    let is_rpc = |(service, rpc)| {
        descriptors().get_service_by_name(service).is_some_and(|it| it.methods().any(|known| known.name() == rpc))
    };
    match protocol {
        Protocol::WebDriver if path.trim_end_matches('/').ends_with("/hub/session") => "WebDriver/NewSession",
        Protocol::WebDriver => "WebDriver/Command",
        _ if name.split_once('/').is_some_and(is_rpc) => name,
        _ => "other",
    }
}

/// A stream that fails after its first message counts as answered.
fn failure(response: &Response) -> Option<String> {
    match Status::from_header_map(response.headers()) {
        Some(status) => (status.code() != Code::Ok).then(|| Error::from(status).reason.name().to_owned()),
        None => (response.status().as_u16() >= 400).then(|| format!("HTTP_{}", response.status().as_u16())),
    }
}

pub async fn observe(
    State((metrics, protocol)): State<(Arc<Metrics>, Protocol)>,
    request: Request,
    next: Next,
) -> Response {
    let (method, began) = (method(protocol, request.uri().path()).to_owned(), Instant::now());
    let is_forwarded = Hop::of(request.headers()).is_some();
    let system = if protocol == Protocol::Grpc { "grpc" } else { "webdriver" };
    // These come all the time, and would bury the traces that matter.
    let span = match is_health_check(request.uri().path()) || method.ends_with("/KeepAlive") {
        true => tracing::Span::none(),
        false => tracing::info_span!(
            "call",
            otel.name = method,
            otel.kind = "server",
            otel.status_code = Empty,
            rpc.system.name = system,
            rpc.method = method,
            "error.type" = Empty,
        ),
    };
    if !span.is_none() {
        let parent =
            opentelemetry::global::get_text_map_propagator(|it| it.extract(&HeaderExtractor(request.headers())));
        let _ = span.set_parent(parent);
    }
    let response = next.run(request).instrument(span.clone()).await;
    let (failure, took) = (failure(&response), began.elapsed());
    if let Some(reason) = &failure {
        span.record("otel.status_code", "error").record("error.type", reason);
    }
    // A missing element is an answer, not a fault of the service.
    tracing::debug!(method, failure, ?took, "answered");
    // So that the sum over all replicas has each call once.
    if !is_forwarded {
        metrics.count_call(method, took, failure);
    }
    response
}
