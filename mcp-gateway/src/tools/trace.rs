//! What a session has recorded, as a file or as a test.

use futures::TryStreamExt;
use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{
    Error, Result,
    v1::{ExportTraceRequest, TraceFormat},
};

use super::Tool;
use crate::{
    context::Context,
    report::{self, Reply},
};

/// Save the session's trace (.zip .har .webm .md), or export its successful steps as a test (.py .mjs).
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Trace {
    action: Action,
    path: String,
    #[serde(default)]
    overwrite: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Save,
    ExportTest,
}

/// Enough for the agent to see what the test does, and what it needs from the environment.
const SHOWN_TEST_CHARS: usize = 4000;

impl Tool for Trace {
    async fn run(self, context: &Context) -> Result<Reply> {
        let (open, path) = (context.open()?, context.new_file(&self.path, self.overwrite)?);
        let format = TraceFormat::of_path(&path);
        match (self.action, format) {
            (Action::ExportTest, Some(format @ (TraceFormat::Pytest | TraceFormat::NodeTest))) => {
                let request = ExportTraceRequest { format: format.into(), ..ExportTraceRequest::default() };
                let test = open.session.stream(request).await?.map_ok(|message| message.chunk).try_concat().await?;
                let shown = report::clip(&String::from_utf8_lossy(&test), SHOWN_TEST_CHARS).into_owned();
                touchline_sdk::write_file(&path, futures::stream::iter([Ok(test)])).await?;
                Ok(report::lines([report::saved(&path), shown]).into())
            }
            (Action::ExportTest, _) => {
                Err(Error::invalid("a test's path ends in .py for pytest, or .mjs for node:test"))
            }
            (Action::Save, None | Some(TraceFormat::Pytest | TraceFormat::NodeTest)) => {
                Err(Error::invalid("a trace's path ends in .zip, .har, .webm or .md"))
            }
            (Action::Save, _) => open.session.save_trace(&path).await.map(|()| report::saved(&path).into()),
        }
    }
}
