//! The OpenTelemetry span that calls are made within, as W3C Trace Context spells it.

use touchline_proto::v1::Caller;

tokio::task_local! {
    static CURRENT: TraceContext;
}

#[derive(Debug, Clone, Default)]
pub struct TraceContext {
    pub traceparent: String,
    pub tracestate: String,
}

impl TraceContext {
    /// `get` gives the value of each of the two headers. `None` if there is no parent.
    pub fn read(get: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let traceparent = get("traceparent").filter(|parent| !parent.is_empty())?;
        Some(Self { traceparent, tracestate: get("tracestate").unwrap_or_default() })
    }

    /// The calls that `work` makes become children of this span.
    pub fn around<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, work)
    }

    pub(crate) fn current() -> Option<Self> {
        CURRENT.try_with(Self::clone).ok().filter(|context| !context.traceparent.is_empty())
    }

    pub(crate) fn take_from(caller: &mut Caller) -> Option<Self> {
        let (traceparent, tracestate) =
            (std::mem::take(&mut caller.traceparent), std::mem::take(&mut caller.tracestate));
        (!traceparent.is_empty()).then_some(Self { traceparent, tracestate })
    }

    pub(crate) fn headers(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [("traceparent", &*self.traceparent), ("tracestate", &self.tracestate)]
            .into_iter()
            .filter(|it| !it.1.is_empty())
    }
}
