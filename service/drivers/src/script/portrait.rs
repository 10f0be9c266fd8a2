//! A page's documents, and the way to one of its elements, for a trace.

use std::collections::HashMap;

use futures::future::{join_all, try_join_all};
use serde::Deserialize;
use serde_json::{json, value::RawValue};
use touchline_engine::{
    driver::Portrait,
    model::{DocumentId, NodeId},
};
use touchline_proto::{
    Result,
    v1::{Blob, DocumentSnapshot, Locator, NodeState, locator::By},
};

use super::{Document, Host, ScriptSurface, gone, lenient, script_failed};
use crate::json::repaired;

/// Each document's latest nodes, with their revision. The page script sends them only when they have changed.
pub(super) type KnownNodes = HashMap<DocumentId, (u64, Vec<u8>)>;

#[derive(Deserialize)]
struct Answer {
    revision: u64,
    nodes: Option<Box<RawValue>>,
    snapshot: Box<RawValue>,
    owners: Vec<Option<u32>>,
    secrets: Vec<String>,
}

#[derive(Deserialize)]
struct Suggestion {
    locator: Box<RawValue>,
    selector: String,
}

struct Part {
    id: DocumentId,
    snapshot: DocumentSnapshot,
    /// The documents in its frames, and the places of those frames among its nodes.
    frames: Vec<(DocumentId, u32)>,
    secrets: Vec<String>,
}

fn document(snapshot: &RawValue, nodes: Vec<u8>) -> Result<DocumentSnapshot> {
    let nodes = Some(Blob { mime_type: "application/json".into(), content: nodes, ..Blob::default() });
    Ok(DocumentSnapshot { nodes, ..touchline_proto::json::read(&repaired(snapshot.get()))? })
}

/// From the answer of [`super::GLANCE`].
pub(crate) fn glanced(json: &str) -> Result<Portrait> {
    let answer: Answer = crate::json::parse(json.as_bytes()).map_err(|error| script_failed(&error.to_string()))?;
    let nodes = repaired(answer.nodes.ok_or_else(gone)?.get());
    Ok(Portrait { documents: vec![document(&answer.snapshot, nodes.into())?], secrets: answer.secrets })
}

impl<H: Host> ScriptSurface<H> {
    pub(super) async fn portray_frames(&self, target: Option<NodeId>, secret_fields: &[NodeId]) -> Result<Portrait> {
        let documents = self.host.documents()?;
        self.known_nodes.lock().retain(|id, _| documents.iter().any(|document| document.id == *id));
        let portray =
            |document: &Document| lenient(*document, self.portray_one(document.id, &documents, target, secret_fields));
        let parts = try_join_all(documents.iter().map(portray).collect::<Vec<_>>()).await?;
        let order: Vec<_> = parts.iter().flatten().map(|part| part.id).collect();
        let mut portrait = Portrait::default();
        for Part { mut snapshot, frames, secrets, .. } in parts.into_iter().flatten() {
            snapshot.states.extend(frames.into_iter().filter_map(|(id, node)| {
                let document = order.iter().position(|other| *other == id)? as u32;
                Some(NodeState { node, document, ..NodeState::default() })
            }));
            portrait.documents.push(snapshot);
            portrait.secrets.extend(secrets);
        }
        Ok(portrait)
    }

    async fn portray_one(
        &self,
        id: DocumentId,
        all: &[Document],
        target: Option<NodeId>,
        secret_fields: &[NodeId],
    ) -> Result<Part> {
        let inner: Vec<_> = all.iter().filter(|other| other.parent == Some(id)).map(|other| other.id).collect();
        let owners = join_all(inner.iter().map(|inner| self.host.owner(*inner)).collect::<Vec<_>>()).await;
        let owners: Vec<_> = owners.into_iter().map(Result::ok).collect();
        let known = self.known_nodes.lock().get(&id).map_or(0, |(revision, _)| *revision);
        let answer: Answer = self.call(id, "portray", json!([known, target, secret_fields, owners])).await?;
        let mut known = self.known_nodes.lock();
        known.extend(answer.nodes.map(|nodes| (id, (answer.revision, repaired(nodes.get()).into()))));
        let content = known.get(&id).ok_or_else(gone)?.1.clone();
        Ok(Part {
            id,
            snapshot: document(&answer.snapshot, content)?,
            frames: inner.into_iter().zip(answer.owners).filter_map(|(inner, node)| Some((inner, node?))).collect(),
            secrets: answer.secrets,
        })
    }

    pub(super) async fn suggest_through_frames(&self, node: NodeId) -> Result<Locator> {
        let suggest = |node: NodeId| self.call::<Suggestion>(node.document(), "suggest", json!([node]));
        let mut locator: Locator = touchline_proto::json::read(suggest(node).await?.locator.get())?;
        // Searches go through all frames, so naming the innermost is enough.
        if let Some(owner) = self.owners(node.document()).await?.first() {
            let mut outermost = &mut locator;
            while outermost.within.is_some() {
                outermost = outermost.within.get_or_insert_default();
            }
            outermost.frame = Some(Box::new(By::Selector(suggest(*owner).await?.selector).into()));
        }
        Ok(locator)
    }
}
