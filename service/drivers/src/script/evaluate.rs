//! Runs a caller's script in a browser that can only be given a function.

use serde_json::{Value, json};
use touchline_engine::driver::Script;
use touchline_proto::{Error, Reason, Result};

use crate::json::Fields;

/// As `SERIALIZE`, but the answer is JSON text.
const ANSWER: &str = include_str!("../../../page/dist/answer.js");
const UNFIT: &str = "touchline: not for eval";

/// A function of the element that gives JSON text: `{value}`, or `{thrown}`. Only a script that is nothing but a
/// function is called, and not one that ends by assigning one.
fn function(body: &str, script: Script<'_>) -> String {
    let source = json!(script.source);
    let element = script.element.map(|_| "$element".to_owned());
    let args = element.into_iter().chain(script.argument.map(literal)).collect::<Vec<_>>().join(",");
    format!(
        r#"async ($element) => {{
          const $finish = (exchange) => {{ {ANSWER}
            return exchange.answer; }};
          try {{
            const $result = await (async () => {{ {body}
            }})();
            const calls = typeof $result === "function" && /^(\s|\(|\/\/.*\n)*$/.test({source}.split(`${{$result}}`)[0]);
            return `{{"value":${{await $finish({{ result: $result, calls, args: [{args}] }})}}}}`;
          }} catch (error) {{
            return `{{"thrown":${{await $finish({{ result: `${{error}}` }})}}}}`;
          }}
        }}"#
    )
}

/// JSON, but for a key `__proto__`, which would set the prototype.
fn literal(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(",")),
        Value::Object(fields) => {
            let field = |(name, value): (&String, &Value)| format!("[{}]:{}", json!(name), literal(value));
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(","))
        }
        plain => plain.to_string(),
    }
}

/// The ways to read a script, of which the first that compiles is run: an expression; statements in the global scope;
/// statements that end in an expression, for `await` and for pages that forbid `eval`; and a function's body.
fn readings(source: &str) -> Vec<String> {
    let whole = source.trim_end().trim_end_matches(';');
    // The first `eval` only compiles it.
    let global = format!(
        r#"try {{ (0, eval)("throw 0;" + {0}) }} catch (error) {{ if (error !== 0) throw "{UNFIT}" }}
        return (0, eval)({0});"#,
        json!(source)
    );
    let ending = whole.rfind(';').map(|end| format!("{}; return ({}\n);", &whole[..end], &whole[end + 1..]));
    [format!("return ({whole}\n);"), global].into_iter().chain(ending).chain([source.to_owned()]).collect()
}

/// `run` calls a function's source with the script's element. It fails as `SCRIPT_ERROR` if that does not compile.
pub(crate) async fn evaluate<F>(script: Script<'_>, run: impl Fn(String) -> F) -> Result<Value>
where
    F: Future<Output = Result<String>>,
{
    let mut failure = Error::internal("the script was not run");
    for body in readings(script.source) {
        let json = match run(function(&body, script)).await {
            Err(error) if error.reason == Reason::ScriptError => {
                let cause = error.message.rsplit("SyntaxError: ").next().unwrap_or_default();
                failure = Error::new(Reason::ScriptError, format!("SyntaxError: {cause}"));
                continue;
            }
            json => json?,
        };
        let mut answer: Value = crate::json::parse(json.as_bytes())
            .map_err(|error| Error::internal(format!("the script's result cannot be read: {error}")))?;
        match answer.get("thrown") {
            None => return Ok(answer["value"].take()),
            Some(thrown) if thrown == UNFIT => {}
            Some(_) => return Err(Error::new(Reason::ScriptError, answer.text("thrown"))),
        }
    }
    Err(failure)
}
