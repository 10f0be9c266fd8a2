//! The service's log, and its OpenTelemetry traces and metrics.

mod metrics;
mod otlp;

use std::sync::Arc;

use anyhow::Result;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::{propagation::TraceContextPropagator, trace::SdkTracerProvider};
use tracing::Level;
use tracing_subscriber::{
    filter::{FilterExt, Targets, filter_fn},
    fmt,
    prelude::*,
};

pub use self::metrics::Metrics;

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

pub struct Telemetry {
    pub metrics: Arc<Metrics>,
    tracer: Option<SdkTracerProvider>,
}

impl Telemetry {
    /// `instance` tells a replica from the others.
    pub fn start(level: Level, format: LogFormat, instance: Option<&str>) -> Result<Self> {
        let resource = otlp::resource(instance);
        let exporting = |exporter| SdkTracerProvider::builder().with_batch_exporter(exporter);
        let tracer = otlp::span_exporter()?.map(|it| exporting(it).with_resource(resource.clone()).build());
        opentelemetry::global::set_text_map_propagator(TraceContextPropagator::new());

        let lines = fmt::layer().with_writer(std::io::stderr);
        let lines = match format {
            LogFormat::Text => lines.boxed(),
            LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
        };
        // Libraries log only warnings: below that, they print the headers and frames that they handle.
        let logged = Targets::new().with_default(Level::WARN).with_target("touchline", level);
        let mut layers = vec![lines.with_filter(logged.and(filter_fn(|it| it.is_event()))).boxed()];
        // With nothing that takes spans, none is made.
        layers.extend(tracer.iter().map(|provider| {
            let spans = tracing_opentelemetry::layer().with_tracer(provider.tracer("touchline"));
            let spans =
                spans.with_location(false).with_threads(false).with_target(false).with_tracked_inactivity(false);
            spans.with_filter(filter_fn(|it| it.is_span() && it.target().starts_with("touchline"))).boxed()
        }));
        tracing_subscriber::registry().with(layers).init();
        Ok(Self { metrics: Metrics::new(resource, otlp::metric_exporter()?)?.into(), tracer })
    }

    /// Sends what has not been exported yet.
    pub async fn finish(self) {
        let Self { metrics, tracer } = self;
        let spans = tokio::task::spawn_blocking(move || tracer.map(|tracer| tracer.shutdown()));
        let _ = tokio::join!(spans, tokio::task::spawn_blocking(move || metrics.shut_down()));
    }
}
