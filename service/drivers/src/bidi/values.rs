//! The protocol's descriptions of JavaScript values, and the console's entries that hold them.

use serde_json::Value;
use touchline_proto::v1::{ConsoleMessage, Dialog};

use crate::{console, json::Fields};

pub(super) fn string(text: impl Into<Value>) -> Value {
    serde_json::json!({ "type": "string", "value": text.into() })
}

/// As the console would print it.
fn print(value: &Value, is_nested: bool) -> String {
    let inner = &value["value"];
    let joined = |each: &dyn Fn(&Value) -> String| value.list("value").iter().map(each).collect::<Vec<_>>().join(", ");
    match (value.text("type"), inner) {
        ("string", Value::String(_)) if is_nested => inner.to_string(),
        (_, Value::String(text)) => text.clone(),
        (_, Value::Number(_) | Value::Bool(_)) => inner.to_string(),
        ("array" | "set", Value::Array(_)) => format!("[{}]", joined(&|item| print(item, true))),
        ("object", Value::Array(_)) => {
            format!(
                "{{{}}}",
                joined(&|field| format!("{}: {}", field[0].as_str().unwrap_or("?"), print(&field[1], true)))
            )
        }
        ("node", _) => format!("<{}>", inner.text("localName")),
        (kind, _) => kind.to_owned(),
    }
}

pub(super) fn message(entry: &Value) -> Option<ConsoleMessage> {
    let place = &entry["stackTrace"]["callFrames"][0];
    let source = console::source(place);
    let (text, args) = (entry.text("text").to_owned(), entry.list("args"));
    if entry.text("type") == "javascript" {
        return Some(console::uncaught(text, source));
    }
    // An error's message is only in the text.
    let has_error = args.iter().any(|arg| arg.text("type") == "error");
    let printed = args.iter().map(|arg| print(arg, false)).collect::<Vec<_>>();
    let text = if has_error || args.is_empty() { text } else { console::format(&printed) };
    let level = console::level(entry.text("level")).into();
    (!matches!(entry.text("method"), "groupEnd" | "clear")).then(|| ConsoleMessage {
        level,
        text,
        source,
        ..ConsoleMessage::default()
    })
}

pub(super) fn dialog(prompt: &Value) -> Dialog {
    let [kind, message, default_text] = ["type", "message", "defaultValue"].map(|name| prompt.text(name).to_owned());
    Dialog { kind, message, default_text, accepted: None }
}
