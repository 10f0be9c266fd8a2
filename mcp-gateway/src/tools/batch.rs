//! Several calls in one, with one report of what they changed.

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use touchline_sdk::{Error, Result};

use super::{Prepared, Tool, prepare};
use crate::{
    context::Context,
    report::{self, Reply},
};

const MAX_STEPS: usize = 100;

/// Run steps in order until one fails, such as [{"tool":"fill","target":"e3","value":"Ada"},{"tool":"click","target":"e5"}].
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    steps: Vec<JsonObject>,
}

fn prepare_step(mut step: JsonObject) -> Result<(String, Prepared)> {
    let Some(Value::String(name)) = step.remove("tool") else {
        return Err(Error::invalid("it needs \"tool\", a tool's name"));
    };
    if name == "batch" || name.ends_with("_session") || step.contains_key("session") {
        return Err(Error::invalid("a batch stays in one session, and holds no other batch"));
    }
    // As a call of its own would have them.
    if let Some(Value::Object(arguments)) = step.get("arguments").cloned().filter(|_| step.len() == 1) {
        step = arguments;
    }
    prepare(&name, step).map(|prepared| (name, prepared))
}

impl Tool for Batch {
    async fn run(self, context: &Context) -> Result<Reply> {
        let total = self.steps.len();
        if !(1..=MAX_STEPS).contains(&total) {
            return Err(Error::invalid(format!("a batch has 1 to {MAX_STEPS} steps")));
        }
        let unrun = |number, error: Error| Error::invalid(format!("step {number}: {}; nothing was run", error.message));
        let steps =
            (1..).zip(self.steps).map(|(number, step)| prepare_step(step).map_err(|error| unrun(number, error)));
        let steps = steps.collect::<Result<Vec<_>>>()?;

        let (mut lines, mut images) = (Vec::new(), Vec::new());
        for (number, (name, step)) in (1..).zip(steps) {
            let step_context =
                Context { timeout_ms: step.timeout_ms.or(context.timeout_ms), in_batch: true, ..context.clone() };
            match (step.work)(step_context).await {
                Ok(reply) => {
                    lines.extend((!reply.text.is_empty()).then(|| format!("step {number} ({name}):\n{}", reply.text)));
                    images.extend(reply.images);
                }
                Err(error) => {
                    let message =
                        format!("step {number} of {total} ({name}), after {} done: {}", number - 1, error.message);
                    lines.push(context.changes().await);
                    return Err(Error { message, ..error }.with(report::AFTERMATH, report::lines(lines)));
                }
            }
        }
        lines.extend([format!("{total} steps done"), context.changes().await]);
        Ok(Reply { text: report::lines(lines), images, ..Reply::default() })
    }
}
