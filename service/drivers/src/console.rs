//! Console calls as text, in any browser.

use crate::json::Fields;
use serde_json::Value;
use touchline_proto::v1::{ConsoleLevel, ConsoleMessage};

/// Of a console's method, or as a protocol names it.
pub(crate) fn level(name: &str) -> ConsoleLevel {
    match name {
        "error" | "assert" => ConsoleLevel::Error,
        "warn" | "warning" => ConsoleLevel::Warning,
        "debug" | "verbose" => ConsoleLevel::Debug,
        _ => ConsoleLevel::Info,
    }
}

/// Of a call frame.
pub(crate) fn source(place: &Value) -> String {
    match place.text("url") {
        url if url.is_empty() || url.starts_with("data:") => String::new(),
        url => format!("{url}:{}", place.number("lineNumber") + 1.0),
    }
}

/// Fills in `%s` and its relatives, and appends the arguments that are left.
pub(crate) fn format(args: &[String]) -> String {
    let Some((first, mut rest)) = args.split_first() else { return String::new() };
    let mut pieces = first.split('%');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match (piece.strip_prefix(['s', 'd', 'i', 'f', 'o', 'O', 'c']), rest.split_first()) {
            (Some(after), Some((argument, others))) => {
                text.extend((!piece.starts_with('c')).then_some(argument.as_str()));
                text += after;
                rest = others;
            }
            _ => text.extend(["%", piece]),
        }
    }
    [text].into_iter().chain(rest.iter().cloned()).collect::<Vec<_>>().join(" ")
}

pub(crate) fn uncaught(text: String, source: String) -> ConsoleMessage {
    ConsoleMessage { id: 0, level: ConsoleLevel::Error.into(), text, source, uncaught: true }
}
