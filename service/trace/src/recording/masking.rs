//! Keeps secrets out of events and blobs.

use std::borrow::Cow;

use prost::Message;
use prost_reflect::{DynamicMessage, Value};
use touchline_proto::{
    json,
    v1::{Blob, TraceEvent},
};

use crate::blobs::is_opaque;

/// The secrets of the sessions that record into a trace.
pub trait Mask: Send + Sync {
    /// Rises whenever a secret is learnt, from 0.
    fn generation(&self) -> u64;
    /// Borrows the text if it has no secret.
    fn text<'t>(&self, text: &'t str) -> Cow<'t, str>;
    /// Also masks the values of fields whose names tell of credentials.
    fn body(&self, body: &[u8]) -> Vec<u8>;
}

/// Ours, not the user's or the page's, and readers rely on them.
const STRUCTURAL_FIELDS: [&str; 8] =
    ["hash", "mime_type", "session_id", "session_ids", "tab_id", "method", "title", "reason"];

fn has_secret(mask: &dyn Mask, bytes: &[u8]) -> bool {
    mask.generation() > 0 && bytes.utf8_chunks().any(|chunk| matches!(mask.text(chunk.valid()), Cow::Owned(_)))
}

/// Goes through all fields by their descriptors, so that a new one cannot be forgotten. Returns whether any changed.
pub(super) fn mask_event(mask: &dyn Mask, event: &mut TraceEvent) -> bool {
    if mask.generation() == 0 || !has_secret(mask, &event.encode_to_vec()) {
        return false;
    }
    let masked = json::dynamic(event).and_then(|mut message| {
        mask_message(mask, &mut message);
        json::typed(&message)
    });
    std::mem::replace(event, masked.unwrap_or_default()) != *event
}

fn mask_message(mask: &dyn Mask, message: &mut DynamicMessage) {
    for (field, value) in message.fields_mut() {
        let is_a_pages_title = field.full_name() == "touchline.v1.Tab.title";
        if is_a_pages_title || !STRUCTURAL_FIELDS.contains(&field.name()) {
            mask_value(mask, value, field.name().ends_with("_json"));
        }
    }
}

fn mask_value(mask: &dyn Mask, value: &mut Value, is_json: bool) {
    match value {
        Value::String(text) => {
            let as_json = is_json.then(|| mask_json(mask, text.as_bytes())).flatten();
            *text = as_json.unwrap_or_else(|| mask.text(text).into_owned());
        }
        Value::Message(inner) => mask_message(mask, inner),
        Value::List(items) => items.iter_mut().for_each(|item| mask_value(mask, item, is_json)),
        Value::Map(items) => items.values_mut().for_each(|item| mask_value(mask, item, is_json)),
        _ => {}
    }
}

/// For our own JSON, which has to stay readable whatever the secret is.
fn mask_json(mask: &dyn Mask, json: &[u8]) -> Option<String> {
    fn visit(mask: &dyn Mask, value: &mut serde_json::Value) {
        match value {
            serde_json::Value::String(text) => *text = mask.text(text).into_owned(),
            serde_json::Value::Array(items) => items.iter_mut().for_each(|item| visit(mask, item)),
            serde_json::Value::Object(items) => items.values_mut().for_each(|item| visit(mask, item)),
            _ => {}
        }
    }
    let mut value = serde_json::from_slice(json).ok()?;
    visit(mask, &mut value);
    Some(value.to_string())
}

/// The content without its secrets, if it has any. `is_ours` for a snapshot's nodes.
pub(super) fn mask_content(mask: &dyn Mask, blob: &Blob, content: &[u8], is_ours: bool) -> Option<Vec<u8>> {
    if is_opaque(blob) || !has_secret(mask, content) {
        return None;
    }
    let masked = |chunk: std::str::Utf8Chunk| [mask.text(chunk.valid()).as_bytes(), chunk.invalid()].concat();
    let as_json = is_ours.then(|| mask_json(mask, content)).flatten();
    Some(as_json.map_or_else(|| content.utf8_chunks().flat_map(masked).collect(), String::into_bytes))
        .filter(|masked| masked != content)
}

/// Whether a body is of a kind that has named fields.
pub(super) fn has_fields(blob: &Blob) -> bool {
    blob.mime_type.is_empty() || ["json", "form", "text/plain"].iter().any(|kind| blob.mime_type.contains(kind))
}
