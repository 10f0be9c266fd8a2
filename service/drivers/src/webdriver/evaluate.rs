//! Runs a caller's script in a WebDriver page.

use serde_json::{Value, json};
use touchline_engine::driver::Script;
use touchline_proto::{Error, Reason, Result};

use super::WebPage;
use crate::{json::Fields, script::SERIALIZE};

/// What the script throws comes back as an answer, so an error from the server means that it did not compile.
fn wrapped(body: &str) -> String {
    format!(
        "const [$calls, $element, $args, $source, $done] = arguments;
        (async () => {{
          const exchange = {{ calls: $calls, args: [...$element.map((id) => touchline.remembered(id)), ...$args] }};
          exchange.result = await (async () => {{ {body}\n }})();
          {SERIALIZE}
          return {{ json: JSON.stringify(await exchange.answer) }};
        }})().then($done, (error) => $done({{ thrown: `${{error}}` }}));"
    )
}

impl WebPage {
    /// As an expression; else as statements, whose last gives the value; else as a function's body.
    pub(super) async fn run_script(&self, script: Script<'_>) -> Result<Value> {
        let expression = format!("return ({}\n);", script.source.trim_end().trim_end_matches(';'));
        let mut failure = Error::internal("the script was not run");
        for (body, calls) in [(&*expression, true), ("return (0, eval)($source);", false), (script.source, false)] {
            let [element, argument] =
                [script.element.map(|node| json!(node)), script.argument.cloned()].map(Vec::from_iter);
            let answer = match self.execute(&wrapped(body), json!([calls, element, argument, script.source])).await {
                Err(error) if error.reason == Reason::ScriptError => {
                    failure = Error::new(Reason::ScriptError, format!("SyntaxError: {}", error.message));
                    continue;
                }
                answer => answer?,
            };
            match answer["thrown"].as_str() {
                None => return crate::json::parse(answer.text("json").as_bytes()).or(Ok(Value::Null)),
                Some(thrown) => failure = Error::new(Reason::ScriptError, thrown),
            }
            // These come before any of it has run.
            let was_refused = body.contains("(0, eval)($source)")
                && (failure.message.starts_with("EvalError")
                    || (failure.message.starts_with("SyntaxError") && !failure.message.contains("JSON")));
            if !was_refused {
                break;
            }
        }
        Err(failure)
    }
}
