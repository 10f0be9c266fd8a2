//! Runs a caller's script in the page's own world.

use std::sync::{
    LazyLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use serde_json::{Value, json};
use touchline_engine::driver::Script;
use touchline_proto::{Error, Reason, Result};

use super::{console, tab::Tab};
use crate::{json::Fields, script::SERIALIZE};

static FINISH: LazyLock<String> = LazyLock::new(|| {
    format!(
        "function (result, calls, ...args) {{ const exchange = {{ result, calls, args }};\n{SERIALIZE}\nreturn exchange.answer; }}"
    )
});

fn result_of(mut reply: Value) -> Result<Value> {
    match reply.get("exceptionDetails").map(console::thrown) {
        Some(thrown) => {
            let own_lines = thrown.lines().filter(|line| !line.trim_start().starts_with("at ") || line.contains("://"));
            Err(Error::new(Reason::ScriptError, own_lines.take(6).collect::<Vec<_>>().join("\n")))
        }
        None => Ok(reply["result"].take()),
    }
}

/// Whether the script is just this function. One that ends by assigning a function must not call it.
fn is_all_of(script: &str, function: &str) -> bool {
    let is_empty = |line: &str| line.trim_start().starts_with("//") || line.trim_matches(['(', ' ', '\t']).is_empty();
    script.split_once(function).is_some_and(|(before, _)| before.lines().all(is_empty))
}

/// Frees the objects of one evaluation.
struct Group<'t> {
    tab: &'t Tab,
    session: String,
    name: String,
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        self.tab.cdp.post(&self.session, "Runtime.releaseObjectGroup", json!({ "objectGroup": self.name }));
    }
}

impl Tab {
    pub async fn run_script(&self, script: Script<'_>) -> Result<Value> {
        static GROUPS: AtomicU64 = AtomicU64::new(0);
        let element = match script.element {
            Some(node) => Some(self.backend_id(node).await?),
            None => None,
        };
        let (session, context) = self.page_context(element.as_ref().map(|(world, _)| world.document)).await?;
        let group = Group { tab: self, session, name: GROUPS.fetch_add(1, Relaxed).to_string() };
        let run = async |expression: &str| {
            // The REPL mode allows a top-level `await`, and declaring the same `const` again.
            let params = json!({
                "expression": expression, "uniqueContextId": context, "objectGroup": group.name,
                "replMode": true, "awaitPromise": true, "userGesture": true,
            });
            result_of(self.ask(&group.session, "Runtime.evaluate", params).await?)
        };
        let mut source = self.as_expression(&group.session, script.source).await?;
        let mut result = match run(&source).await {
            Err(error) if error.message == "SyntaxError: Illegal return statement" => {
                source = format!("async () => {{{source}\n}}");
                run(&source).await?
            }
            result => result?,
        };
        let Some(object) = result.get("objectId") else {
            return Ok(result.get("unserializableValue").cloned().unwrap_or_else(|| result["value"].take()));
        };

        let mut arguments =
            vec![json!({ "objectId": object }), json!({ "value": is_all_of(&source, result.text("description")) })];
        if let Some((_, backend_id)) = &element {
            let resolved = self
                .ask(
                    &group.session,
                    "DOM.resolveNode",
                    json!({ "backendNodeId": backend_id, "objectGroup": group.name }),
                )
                .await?;
            arguments.push(json!({ "objectId": resolved["object"].text("objectId") }));
        }
        arguments.extend(script.argument.map(|value| json!({ "value": value })));
        let params = json!({
            "functionDeclaration": *FINISH, "uniqueContextId": context, "arguments": arguments,
            "awaitPromise": true, "returnByValue": true, "userGesture": true,
        });
        Ok(result_of(self.ask(&group.session, "Runtime.callFunctionOn", params).await?)?["value"].take())
    }

    /// The session and the page's own context in a document, or in the top one.
    async fn page_context(&self, document: Option<u32>) -> Result<(String, String)> {
        let found = self.state.until(|state| {
            let frame = match document.map(|document| state.world(document)) {
                Some(Some((frame, _))) => &state.frames[frame],
                Some(None) => return Some(Err(Error::new(Reason::StaleRef, "the element's document has gone"))),
                None => state.frames.get(&self.target)?,
            };
            Some(Ok((frame.world.as_ref()?.session.clone(), frame.page_context.clone()?)))
        });
        self.state.unless_blocked(found).await
    }

    /// An object or a function at the start of a script would be read as a statement.
    async fn as_expression(&self, session: &str, source: &str) -> Result<String> {
        if ["{", "function", "async function"].iter().any(|start| source.trim_start().starts_with(start)) {
            let wrapped = format!("({}\n)", source.trim_end().trim_end_matches(';'));
            let trial =
                json!({ "expression": format!("async () => {wrapped}"), "sourceURL": "", "persistScript": false });
            if self.ask(session, "Runtime.compileScript", trial).await?.get("exceptionDetails").is_none() {
                return Ok(wrapped);
            }
        }
        Ok(source.to_owned())
    }
}
