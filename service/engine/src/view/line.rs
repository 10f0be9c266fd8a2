//! One node as one line.

pub(crate) use touchline_proto::clip;

use super::Ref;
use crate::model::Node;

/// In JSON's quotes, so that a page's text can never pass for a line of ours.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text)
        .to_string()
        .replace('\u{2028}', "\\u2028")
        .replace('\u{2029}', "\\u2029")
        .replace('\u{85}', "\\u0085")
}

pub(crate) fn line(node: &Node, reference: Option<Ref>) -> String {
    let mut parts = vec![node.role.to_string()];
    if !node.name.is_empty() {
        parts.push(quote(&node.name));
    }
    let near = node.near.as_deref().filter(|near| node.vague && !near.is_empty());
    parts.extend(near.map(|near| format!("near {}", quote(near))));
    parts.extend(reference.map(|reference| format!("[ref={reference}]")));
    parts.extend(node.format.as_ref().map(|format| format!("[{}]", quote(format).trim_matches('"'))));
    parts.extend(node.flags.iter().map(|flag| format!("[{flag:?}]").to_lowercase()));
    parts.extend(node.value.as_ref().map(|value| format!("[value={}]", quote(value))));
    if !node.options.is_empty() {
        let options: Vec<_> = node.options.iter().map(|option| quote(&clip(option, 60))).collect();
        parts.push(format!("[options={}]", options.join(",")));
    }
    // A link's address costs many tokens, so it shows only where nothing else tells what the link is.
    let url = node.url.as_deref().filter(|url| url.len() > 1 && node.vague && (node.name.is_empty() || near.is_none()));
    match (url, &node.hint) {
        (Some(url), _) => parts.push(format!("[url={}]", quote(&clip(url, 60)))),
        (None, Some(hint)) => parts.push(format!("[hint={}]", quote(hint))),
        (None, None) => {}
    }
    parts.join(" ")
}
