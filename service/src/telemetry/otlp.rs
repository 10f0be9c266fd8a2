//! The exporters that the standard `OTEL_*` variables ask for. Without those there are none.

use std::{env, time::Duration};

use anyhow::{Context, Result, bail};
use axum::body::{Body, Bytes, to_bytes};
use hyper_util::client::legacy::Client;
use opentelemetry::KeyValue;
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{MetricExporter, SpanExporter, WithHttpConfig};
use opentelemetry_sdk::Resource;
use tokio::runtime::Handle;
use touchline_drivers::https::Connector;
use touchline_proto::VERSION;

use crate::tls;

const DEFAULT_TIMEOUT_MS: u64 = 10_000;
const MAX_ANSWER_BYTES: usize = 1 << 20;

enum Transport {
    Grpc,
    Http(Box<Poster>),
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// `signal` is `TRACES` or `METRICS`.
fn transport(signal: &str) -> Result<Option<Transport>> {
    let setting = |name: &str| {
        variable(&format!("OTEL_EXPORTER_OTLP_{signal}_{name}")).or(variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
    };
    let is_wanted = match variable(&format!("OTEL_{signal}_EXPORTER")) {
        Some(exporters) => exporters.split(',').any(|it| it.trim().eq_ignore_ascii_case("otlp")),
        None => setting("ENDPOINT").is_some(),
    };
    if !is_wanted || variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true")) {
        return Ok(None);
    }
    Ok(Some(match setting("PROTOCOL").as_deref() {
        Some("grpc") => Transport::Grpc,
        None | Some("http/protobuf") => {
            let trusting = tls::trusting(setting("CERTIFICATE").as_deref().map(AsRef::as_ref))?;
            let time =
                Duration::from_millis(setting("TIMEOUT").and_then(|it| it.parse().ok()).unwrap_or(DEFAULT_TIMEOUT_MS));
            let client = tls::http_client().build(tls::connector(trusting.with_no_client_auth(), false));
            Transport::Http(Poster { client, time, runtime: Handle::current() }.into())
        }
        Some(other) => bail!("OTEL_EXPORTER_OTLP_PROTOCOL is grpc or http/protobuf, not {other:?}"),
    }))
}

pub fn span_exporter() -> Result<Option<SpanExporter>> {
    let build = |transport| match transport {
        Transport::Grpc => SpanExporter::builder().with_tonic().build(),
        Transport::Http(poster) => SpanExporter::builder().with_http().with_http_client(*poster).build(),
    };
    transport("TRACES")?.map(build).transpose().context("the OTEL_* variables for traces cannot be used")
}

pub fn metric_exporter() -> Result<Option<MetricExporter>> {
    let build = |transport| match transport {
        Transport::Grpc => MetricExporter::builder().with_tonic().build(),
        Transport::Http(poster) => MetricExporter::builder().with_http().with_http_client(*poster).build(),
    };
    transport("METRICS")?.map(build).transpose().context("the OTEL_* variables for metrics cannot be used")
}

pub fn resource(instance: Option<&str>) -> Resource {
    let attributes = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    let is_named = variable("OTEL_SERVICE_NAME").is_some() || attributes.contains("service.name=");
    let own = [
        ("service.name", (!is_named).then_some("touchline")),
        ("service.version", Some(VERSION)),
        ("service.instance.id", instance),
    ];
    let own = own.into_iter().filter_map(|(key, value)| Some(KeyValue::new(key, value?.to_owned())));
    Resource::builder().with_attributes(own).build()
}

/// Exporters run on threads of their own, which have no runtime.
#[derive(Debug)]
struct Poster {
    client: Client<Connector, Body>,
    time: Duration,
    runtime: Handle,
}

#[async_trait::async_trait]
impl HttpClient for Poster {
    async fn send_bytes(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, HttpError> {
        let (client, time) = (self.client.clone(), self.time);
        let post = async move {
            let (head, body) = client.request(request.map(Body::from)).await?.into_parts();
            Ok(http::Response::from_parts(head, to_bytes(Body::new(body), MAX_ANSWER_BYTES).await?))
        };
        self.runtime.spawn(async move { tokio::time::timeout(time, post).await }).await??
    }
}
