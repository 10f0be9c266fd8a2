//! One set of instruments, read by both Prometheus and OTLP.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::Result;
use opentelemetry::{
    KeyValue,
    metrics::{Counter, Histogram, Meter, MeterProvider},
};
use opentelemetry_otlp::MetricExporter;
use opentelemetry_sdk::{Resource, metrics::SdkMeterProvider};
use touchline_proto::v1::DeviceState;

use crate::registry::Registry;

const SECONDS: [f64; 13] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0, 300.0];

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    provider: SdkMeterProvider,
    meter: Meter,
    prometheus: prometheus::Registry,
    durations: Histogram<f64>,
    errors: Counter<u64>,
}

/// Each of `zeros` has a series even while nothing counts towards it, as an autoscaler needs.
fn tally(zeros: impl IntoIterator<Item = Labels>, items: impl IntoIterator<Item = Labels>) -> BTreeMap<Labels, u64> {
    let mut counts: BTreeMap<_, _> = zeros.into_iter().map(|labels| (labels, 0)).collect();
    items.into_iter().for_each(|labels| *counts.entry(labels).or_default() += 1);
    counts
}

impl Metrics {
    pub(super) fn new(resource: Resource, exporter: Option<MetricExporter>) -> Result<Self> {
        let prometheus = prometheus::Registry::new();
        let reader = opentelemetry_prometheus::exporter().with_registry(prometheus.clone()).scope_info_enabled(false);
        let builder = SdkMeterProvider::builder().with_resource(resource).with_reader(reader.build()?);
        let provider = exporter.into_iter().fold(builder, |builder, it| builder.with_periodic_exporter(it)).build();
        let meter = provider.meter("touchline");
        let durations = meter.f64_histogram("touchline.call.duration").with_unit("s").with_boundaries(SECONDS.into());
        let durations = durations.with_description("The time until a call's answer, or its stream's start").build();
        let errors = meter.u64_counter("touchline.call.errors").with_description("Calls that failed").build();
        Ok(Self { provider, meter, prometheus, durations, errors })
    }

    pub fn count_call(&self, method: String, took: Duration, failure: Option<String>) {
        let method = KeyValue::new("method", method);
        if let Some(reason) = failure {
            self.errors.add(1, &[method.clone(), KeyValue::new("reason", reason)]);
        }
        self.durations.record(took.as_secs_f64(), &[method]);
    }

    pub fn watch(&self, registry: &Arc<Registry>) {
        let gauge = |name, description, read: fn(&Registry) -> BTreeMap<Labels, u64>| {
            let (registry, gauge) = (Arc::downgrade(registry), self.meter.u64_observable_gauge(name));
            let gauge = gauge.with_description(description).with_callback(move |observer| {
                for (labels, value) in registry.upgrade().iter().flat_map(|registry| read(registry)) {
                    observer
                        .observe(value, &Vec::from_iter(labels.into_iter().map(|(key, it)| KeyValue::new(key, it))));
                }
            });
            gauge.build();
        };
        gauge("touchline.sessions", "Open sessions", |registry| {
            let labels = |platform: &str, team: &str| vec![("platform", platform.into()), ("team", team.into())];
            tally(
                [labels("chromium", "")],
                registry.entries().iter().map(|it| labels(&it.info.platform, &it.info.owner)),
            )
        });
        gauge("touchline.seats", "Room for sessions that need no device of a pool", |registry| {
            let load = registry.farm.load();
            let states = [("free", load.free_seats), ("taken", load.taken_seats)];
            states.into_iter().map(|(state, count)| (vec![("state", state.into())], count as u64)).collect()
        });
        gauge("touchline.queue.length", "Requests that wait", |registry| {
            let load = registry.farm.load();
            let kinds = [("seat", load.waiting_for_seats), ("device", load.waiting_for_devices)];
            kinds.into_iter().map(|(kind, count)| (vec![("for", kind.into())], count as u64)).collect()
        });
        gauge("touchline.devices", "The devices of the pools that this service has", |registry| {
            let labels = |pool: &str, state: DeviceState| {
                let state = state.as_str_name().trim_start_matches("DEVICE_STATE_").to_lowercase();
                vec![("pool", pool.into()), ("state", state)]
            };
            let (devices, states) =
                (registry.farm.own_devices(), [DeviceState::Free, DeviceState::Leased, DeviceState::Quarantined]);
            let zeros = devices.iter().flat_map(|device| states.map(|state| labels(&device.pool, state)));
            tally(zeros, devices.iter().map(|device| labels(&device.pool, device.state())))
        });
    }

    /// As Prometheus reads them.
    pub fn in_text(&self) -> String {
        prometheus::TextEncoder::new().encode_to_string(&self.prometheus.gather()).unwrap_or_default()
    }

    pub(super) fn shut_down(&self) {
        let _ = self.provider.shutdown();
    }
}
