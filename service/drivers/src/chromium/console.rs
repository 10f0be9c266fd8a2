//! Console calls, exceptions and the browser's own remarks, as text.

use serde_json::Value;
use touchline_proto::v1::{ConsoleLevel, ConsoleMessage};

use crate::json::Fields;

fn level(name: &str) -> ConsoleLevel {
    match name {
        "error" | "assert" => ConsoleLevel::Error,
        "warning" => ConsoleLevel::Warning,
        "debug" | "verbose" => ConsoleLevel::Debug,
        _ => ConsoleLevel::Info,
    }
}

fn source(place: &Value) -> String {
    match place.text("url") {
        url if url.is_empty() || url.starts_with("data:") => String::new(),
        url => format!("{url}:{}", place.number("lineNumber") + 1.0),
    }
}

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

/// Fills in `%s` and its relatives, and appends the arguments that are left.
fn format(args: &[Value]) -> String {
    let Some((first, mut rest)) = args.split_first() else { return String::new() };
    let template = print(first);
    let mut pieces = template.split('%');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match (piece.strip_prefix(['s', 'd', 'i', 'f', 'o', 'O', 'c']), rest.split_first()) {
            (Some(after), Some((argument, others))) => {
                text.extend((!piece.starts_with('c')).then(|| print(argument)));
                text += after;
                rest = others;
            }
            _ => text.extend(["%", piece]),
        }
    }
    [text].into_iter().chain(rest.iter().map(print)).collect::<Vec<_>>().join(" ")
}

pub(super) fn call(params: &Value) -> Option<ConsoleMessage> {
    let kind = params.text("type");
    (!matches!(kind, "endGroup" | "clear")).then(|| ConsoleMessage {
        level: level(kind).into(),
        text: format(params.list("args")),
        source: source(&params["stackTrace"]["callFrames"][0]),
        ..ConsoleMessage::default()
    })
}

/// What was thrown, with its stack.
pub(super) fn thrown(details: &Value) -> String {
    details.get("exception").map_or_else(|| details.text("text").to_owned(), print)
}

pub(super) fn exception(details: &Value) -> ConsoleMessage {
    ConsoleMessage {
        id: 0,
        level: ConsoleLevel::Error.into(),
        text: thrown(details),
        source: source(details),
        uncaught: true,
    }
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
