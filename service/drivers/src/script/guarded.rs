//! Sends input under guard: the target's document checks where it lands, and every other one swallows it.

use std::{collections::BTreeSet, pin::pin};

use futures::{
    future::{join_all, maybe_done},
    poll,
};
use serde_json::json;
use tokio::time::timeout;
use touchline_engine::{
    input::{Delivery, Guard, Input},
    model::{DocumentId, Field, NodeId},
};
use touchline_proto::Result;

use super::{FRAME_PATIENCE, Host, ScriptSurface};

#[derive(Default)]
pub(super) struct Guards {
    /// The element that a guard is armed for.
    target: Option<NodeId>,
    /// The documents that may have a guard up.
    documents: BTreeSet<DocumentId>,
}

impl<H: Host> ScriptSurface<H> {
    pub(super) fn may_arm(&self, document: DocumentId) {
        self.guards.lock().documents.insert(document);
    }

    pub(super) fn note_armed(&self, target: NodeId, guarded: bool) {
        self.guards.lock().target = guarded.then_some(target);
    }

    /// Takes every guard down. The future gives the number of strokes that each saw.
    pub(super) fn disarm(&self) -> impl Future<Output = Vec<(DocumentId, usize)>> + Send {
        let documents = std::mem::take(&mut *self.guards.lock()).documents;
        join_all(documents.into_iter().map(|document| {
            let strokes = self.call(document, "disarm", json!([]));
            async move { (document, timeout(FRAME_PATIENCE, strokes).await.ok().and_then(Result::ok).unwrap_or(0)) }
        }))
    }

    async fn arm_all(&self, method: &'static str, except: Option<DocumentId>) -> Result<Vec<DocumentId>> {
        let documents: Vec<_> =
            self.host.documents()?.iter().map(|document| document.id).filter(|id| Some(*id) != except).collect();
        self.guards.lock().documents.extend(&documents);
        let arm = |document: &DocumentId| timeout(FRAME_PATIENCE, self.call::<()>(*document, method, json!([])));
        join_all(documents.iter().map(arm).collect::<Vec<_>>()).await;
        Ok(documents)
    }

    pub(super) async fn perform_guarded(&self, inputs: &[Input], guard: Guard) -> Result<Delivery> {
        let armed = self.guards.lock().target;
        match guard {
            Guard::Target(target) if armed == Some(target) => self.perform_on(target.document(), inputs).await,
            Guard::Drop => self.perform_drop(inputs).await,
            _ => self.dispatch(inputs).await.map(|()| Delivery::Landed),
        }
    }

    pub(super) async fn insert_guarded(&self, node: NodeId, text: &str) -> Result<(Delivery, Option<Field>)> {
        let inputs = [Input::Text(text.to_owned())];
        if self.host.documents()?.len() > 1 {
            return Ok((self.perform_guarded(&inputs, Guard::Target(node)).await?, None));
        }
        self.dispatch(&inputs).await?;
        *self.guards.lock() = Guards::default();
        // Only input that landed can open a dialog, or replace the document.
        let (delivery, field): (Option<_>, _) =
            self.call(node.document(), "conclude", json!([node])).await.unwrap_or_default();
        Ok((delivery.unwrap_or(Delivery::Landed), field))
    }

    async fn perform_on(&self, document: DocumentId, inputs: &[Input]) -> Result<Delivery> {
        let strokes = inputs.iter().filter(|input| input.is_stroke()).count();
        let presses = inputs.iter().any(|input| matches!(input, Input::Press { .. }));
        let releases = inputs.iter().filter(|input| matches!(input, Input::Release { .. })).count();
        let may_move_on = |input: &Input| matches!(input, Input::KeyDown(key) if matches!(&*key.name, "Tab" | "Enter"));
        // After Tab or Enter, keys may rightly go on in another frame.
        let leading = &inputs[..inputs.iter().rposition(Input::is_stroke).unwrap_or(0)];
        let barred = (presses || strokes > 0)
            && !leading.iter().any(may_move_on)
            && !self.arm_all("bar", Some(document)).await?.is_empty();

        let mut verdict =
            pin!(maybe_done(self.call::<Option<Delivery>>(document, "verdict", json!([strokes + releases]))));
        self.dispatch(inputs).await?;
        if poll!(&mut verdict).is_ready() && matches!(verdict.as_mut().output_mut(), Some(Ok(Some(Delivery::Landed)))) {
            self.guards.lock().documents.remove(&document);
        }
        let seen = self.disarm();
        verdict.as_mut().await;
        // Only input that landed can open a dialog, or replace the document.
        let verdict = verdict.take_output().and_then(Result::ok).unwrap_or(Some(Delivery::Landed));
        if let Some(swallowed @ Delivery::Swallowed { .. }) = verdict {
            return Ok(swallowed);
        }
        if strokes > 0 && barred && self.host.awaited_url().is_none() {
            let strayed: usize =
                seen.await.iter().filter(|(other, _)| *other != document).map(|(_, strokes)| strokes).sum();
            if strayed > 0 {
                return Ok(Delivery::Swallowed { after_strokes: strokes.saturating_sub(strayed) });
            }
        }
        // Keys that no document saw went to the browser's own widget, such as an open date picker.
        Ok(verdict.unwrap_or(if presses { Delivery::Swallowed { after_strokes: 0 } } else { Delivery::Landed }))
    }

    async fn perform_drop(&self, inputs: &[Input]) -> Result<Delivery> {
        let documents = self.arm_all("watchDrop", None).await?;
        let verdict = |document: &DocumentId| self.call::<Option<Delivery>>(*document, "verdict", json!([0]));
        let verdicts: Vec<_> = documents.iter().map(verdict).collect();
        self.dispatch(inputs).await?;
        // The drop may be delivered just after the release is acknowledged.
        let _ = self.call::<()>(self.top()?, "drawn", json!([])).await;
        drop(self.disarm());
        let verdicts = join_all(verdicts.into_iter().map(|verdict| timeout(FRAME_PATIENCE, verdict))).await;
        let dropped = verdicts.iter().any(|verdict| matches!(verdict, Ok(Ok(Some(Delivery::Dropped)))));
        Ok(if dropped { Delivery::Dropped } else { Delivery::Landed })
    }
}
