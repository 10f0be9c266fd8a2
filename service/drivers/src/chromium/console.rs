//! Console calls, exceptions and the browser's own remarks, as text.

use serde_json::Value;
use touchline_proto::v1::ConsoleMessage;

use crate::{
    console::{format, level, source, uncaught},
    json::Fields,
};

/// A value as the console would print it.
fn print(object: &Value) -> String {
    let preview = &object["preview"];
    let is_array = object.text("subtype") == "array";
    if preview.is_object() && (is_array || object.text("subtype").is_empty()) {
        let field = |field: &Value| {
            let value = if field.text("type") == "string" {
                field["value"].to_string()
            } else {
                field.text("value").to_owned()
            };
            if is_array { value } else { format!("{}: {value}", field.text("name")) }
        };
        let more = (preview["overflow"] == true).then(|| "…".to_owned());
        let fields = preview.list("properties").iter().map(field).chain(more).collect::<Vec<_>>().join(", ");
        return if is_array { format!("[{fields}]") } else { format!("{{{fields}}}") };
    }
    match object.get("value") {
        Some(Value::String(text)) => text.clone(),
        Some(value) => value.to_string(),
        None => object["description"].as_str().unwrap_or(object.text("type")).to_owned(),
    }
}

pub(super) fn call(params: &Value) -> Option<ConsoleMessage> {
    let kind = params.text("type");
    (!matches!(kind, "endGroup" | "clear")).then(|| ConsoleMessage {
        level: level(kind).into(),
        text: format(&params.list("args").iter().map(print).collect::<Vec<_>>()),
        source: source(&params["stackTrace"]["callFrames"][0]),
        ..ConsoleMessage::default()
    })
}

/// What was thrown, with its stack.
pub(super) fn thrown(details: &Value) -> String {
    details.get("exception").map_or_else(|| details.text("text").to_owned(), print)
}

pub(super) fn exception(details: &Value) -> ConsoleMessage {
    uncaught(thrown(details), source(details))
}

/// Failed requests and workers' messages come by other ways.
pub(super) fn entry(entry: &Value) -> Option<ConsoleMessage> {
    (!matches!(entry.text("source"), "network" | "worker")).then(|| ConsoleMessage {
        level: level(entry.text("level")).into(),
        text: entry.text("text").to_owned(),
        source: source(entry),
        ..ConsoleMessage::default()
    })
}
