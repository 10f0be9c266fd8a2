//! The back ends' part of a call's OpenTelemetry trace.

use http::HeaderMap;
use opentelemetry_http::HeaderInjector;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

/// For one command. What no call has asked for, such as a health check, starts no trace.
pub(crate) fn command_span(protocol: &str, name: impl FnOnce() -> String) -> Span {
    if Span::current().is_none() {
        return Span::none();
    }
    tracing::info_span!("command", otel.name = name(), otel.kind = "client", rpc.system.name = protocol)
}

/// Such as `POST element/{id}/click`.
pub(crate) fn webdriver_span(method: &http::Method, path: &str) -> Span {
    command_span("webdriver", || {
        let route = path.split('?').next().unwrap_or_default().split('/');
        let is_word = |part: &str| part.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
        format!(
            "{method} {}",
            route.map(|part| if is_word(part) { part } else { "{id}" }).collect::<Vec<_>>().join("/")
        )
    })
}

/// Makes a request continue the current span. With no telemetry, its headers stay as they are.
pub fn pass_on_trace(headers: &mut HeaderMap) {
    let span = Span::current();
    if !span.is_none() {
        opentelemetry::global::get_text_map_propagator(|it| {
            it.inject_context(&span.context(), &mut HeaderInjector(headers))
        });
    }
}
