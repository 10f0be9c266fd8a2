//! The nodes of a document's snapshot.

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub(crate) enum Node {
    Text(u32, String),
    Element(u32, String, Map<String, Value>),
}

impl Node {
    pub fn depth(&self) -> u32 {
        let (Self::Text(depth, _) | Self::Element(depth, ..)) = self;
        *depth
    }
}

/// A snapshot that cannot be read is an empty one.
pub(crate) fn parse(json: Option<Vec<u8>>) -> Vec<Node> {
    json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
}
