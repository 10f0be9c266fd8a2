//! A runner's own steps and assertions, as actions of an attempt's trace.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;
use touchline_proto::{
    Result, clip, from_wire,
    v1::{Action, Failure, RunnerStep, trace_event::Kind},
};
use touchline_trace::Recording;

use super::MAX_ERROR_CHARS;
use crate::recorder::MAX_DETAIL_CHARS;

pub(super) struct Step {
    began: Instant,
    action: Action,
}

impl Step {
    pub fn received(step: RunnerStep) -> Result<Self> {
        let span = |name, span: Option<_>| span.map_or(Ok(Duration::ZERO), |span| from_wire(name, span));
        let (age, duration) = (span("age", step.age)?, span("duration", step.duration)?);
        let failure = (!step.error.is_empty())
            .then(|| Failure { reason: "FAILED".into(), message: clip(&step.error, MAX_ERROR_CHARS).into_owned() });
        let action = Action {
            method: if step.is_assertion { "Expect" } else { "Step" }.into(),
            title: step.title,
            detail: clip(&step.detail, MAX_DETAIL_CHARS).into_owned(),
            stack: step.stack,
            finished: true,
            duration_ms: duration.as_secs_f64() * 1000.0,
            failure,
            ..Action::default()
        };
        Ok(Self { began: Instant::now().checked_sub(age).unwrap_or_else(Instant::now), action })
    }
}

pub(super) fn record(steps: Vec<Step>, recording: &Arc<Recording>) {
    let last_failure = recording.last_failure();
    let known = last_failure.as_ref().and_then(|failure| failure.message.lines().next());
    for Step { began, action } in steps {
        let repeats = |failure: &Failure| known.is_some_and(|known| failure.message.contains(known));
        if !(action.method == "Expect" && action.failure.as_ref().is_some_and(repeats)) {
            recording.record(began, "", "", Kind::Action(Action { id: recording.next_action_id(), ..action }));
        }
    }
}
