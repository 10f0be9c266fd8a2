//! Selectors that find an element alone among all frames.

use serde_json::{Value, json};
use touchline_engine::model::NodeId;
use touchline_proto::{Result, v1::Selector};

use super::{Host, ScriptSurface, lenient};

impl<H: Host> ScriptSurface<H> {
    pub(super) async fn unique_selectors(&self, nodes: &[NodeId]) -> Result<Vec<Vec<Selector>>> {
        let mut all: Vec<Vec<(String, String)>> = self.call_for_each(nodes, "selectors", Value::Null).await?;
        for document in self.host.documents()? {
            let mut foreign: Vec<_> =
                nodes.iter().zip(&mut all).filter(|(node, _)| node.document() != document.id).map(|it| it.1).collect();
            let asked: Vec<_> = foreign.iter().flat_map(|own| own.iter().map(|(_, selector)| selector)).collect();
            if !asked.is_empty() {
                let matched = lenient(document, self.call::<Vec<bool>>(document.id, "matchedHere", json!([asked])));
                let mut matched = matched.await?.unwrap_or_default().into_iter();
                foreign.iter_mut().for_each(|own| own.retain(|_| matched.next() != Some(true)));
            }
        }
        let selector = |(strategy, selector)| Selector { strategy, selector };
        Ok(all.into_iter().map(|own| own.into_iter().map(selector).collect()).collect())
    }
}
