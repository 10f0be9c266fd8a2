//! What a browser's protocol has to offer for its documents to make a surface.

use std::time::Duration;

use async_trait::async_trait;
use futures::{future::BoxFuture, stream::BoxStream};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use touchline_engine::{
    driver::{Capture, Page},
    input::Input,
    model::{DocumentId, NodeId, Viewport},
};
use touchline_proto::{Error, Reason, Result};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Document {
    pub id: DocumentId,
    pub parent: Option<DocumentId>,
    /// Its origin is not the top document's.
    pub foreign: bool,
}

/// What a browser's protocol can send. The page script stands in for the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum InputReach {
    All,
    /// The mouse and any key, but no text that arrives whole, and a cross-origin frame only if it is named.
    Keys,
    /// The mouse, and the keys of a US keyboard.
    UsKeys,
    Nothing,
}

/// Puts a tab's documents in the order of [`Host::documents`]. Each comes with its frame, that one's parent, and its origin.
pub(crate) fn in_order<'f>(
    top: &str,
    framed: impl Iterator<Item = (DocumentId, &'f str, Option<&'f str>, &'f str)> + Clone,
) -> Result<Vec<Document>> {
    let (id, frame, _, top_origin) = framed.clone().find(|(_, frame, ..)| *frame == top).ok_or_else(replaced)?;
    let mut found = vec![(frame, Document { id, parent: None, foreign: false })];
    let mut next = 0;
    while let Some(&(parent_frame, parent)) = found.get(next) {
        let children = framed.clone().filter(|(_, _, parent, _)| *parent == Some(parent_frame));
        found.extend(children.map(|(id, frame, _, origin)| {
            (frame, Document { id, parent: Some(parent.id), foreign: origin != top_origin })
        }));
        next += 1;
        found[next..].sort_by_key(|(_, document)| document.id);
    }
    Ok(found.into_iter().map(|(_, document)| document).collect())
}

#[async_trait]
pub(crate) trait Host: Page {
    fn id(&self) -> &str;
    fn answer_time(&self) -> Duration {
        Duration::from_secs(1)
    }
    /// The top document first, and parents before their frames. `STALE_REF` between two top documents.
    fn documents(&self) -> Result<Vec<Document>>;
    /// Calls the page script. The call is on its way when this returns, whether or not the answer is awaited.
    fn call(&self, document: DocumentId, method: &str, args: Value) -> BoxFuture<'_, Result<String>>;
    /// The frame element that shows the document.
    async fn owner(&self, document: DocumentId) -> Result<NodeId>;
    /// Tells the script of the closed shadow roots that the hook could not see. Returns whether there were any.
    async fn reveal_closed_roots(&self, document: DocumentId) -> bool;
    /// For a browser in which the way from the top to the focus may be broken.
    fn keyboard_document(&self) -> Option<DocumentId> {
        None
    }
    fn input_reach(&self) -> InputReach {
        InputReach::All
    }
    /// Gets only what is within its reach. `frame` is the document that it is for, where that is known and not the top
    /// one. Points count from that.
    async fn dispatch(&self, inputs: &[Input], frame: Option<DocumentId>) -> Result<()>;
    fn release(&self);
    /// Whether a worker or a socket could change the page at any time.
    fn has_outside_work(&self) -> bool;
    async fn viewport(&self) -> Result<Viewport>;
    async fn capture(&self, capture: Capture) -> Result<Vec<u8>>;
    fn film(&self) -> BoxStream<'static, Vec<u8>>;
    async fn recover(&self) -> Option<&'static str>;
}

#[derive(Deserialize)]
struct Refusal {
    reason: String,
    message: String,
}

pub(crate) fn replaced() -> Error {
    Error::new(Reason::StaleRef, "the document is being replaced")
}

pub(crate) fn script_failed(thrown: &str) -> Error {
    Error::internal(format!("the page script failed: {thrown}"))
}

/// Calls the page script, and reads its answer. The call is on its way when this returns.
pub(crate) fn ask<T: DeserializeOwned>(
    host: &impl Host,
    document: DocumentId,
    method: &'static str,
    args: Value,
) -> impl Future<Output = Result<T>> + Send {
    let answer = host.call(document, method, args);
    async move {
        let answer: Result<T, Refusal> = crate::json::parse(answer.await?.as_bytes())
            .map_err(|error| Error::internal(format!("the page script's answer to {method} is malformed: {error}")))?;
        answer.map_err(|Refusal { reason, message }| {
            Error::new(Reason::from_str_name(&format!("REASON_{reason}")).unwrap_or(Reason::Internal), message)
        })
    }
}

pub(crate) fn top_of(host: &impl Host) -> Result<DocumentId> {
    host.documents()?.first().map(|top| top.id).ok_or_else(gone)
}

pub(super) fn gone() -> Error {
    Error::new(Reason::StaleRef, "the element's document has gone")
}
