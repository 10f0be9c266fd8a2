//! A surface made of web documents, each of which runs the page script. Any browser that can call it is a [`Host`].

pub(crate) mod evaluate;
mod frames;
mod guarded;
mod hands;
mod host;
pub(crate) mod portable;
mod portrait;
mod selectors;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::{future::join_all, stream::BoxStream};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json, value::RawValue};
use tokio::time::timeout;
use touchline_engine::{
    driver::{Capture, Instruments, Landmark, Native, Page, Portrait, Scrolled, Surface},
    input::{Aim, Caret, Delivery, Gesture, Guard, Input},
    model::{
        Description, DocumentId, Field, Found, Markup, NodeId, Obstacle, Point, Readiness, Reading, Rect, Tree,
        Viewport,
    },
    query::{Query, Search},
};
use touchline_proto::{
    Error, Reason, Result,
    v1::{Locator, PerformanceReport, Selector},
};

use self::host::gone;
pub(crate) use self::{
    hands::unless_last,
    host::{Document, Host, InputReach, ask, in_order, replaced, script_failed, top_of},
    portrait::glanced,
};

/// For each document's isolated world, before the page's own scripts.
pub(crate) const MAIN: &str = include_str!("../../page/dist/main.js");
/// For the page's own world, right after that.
pub(crate) const HOOK: &str = include_str!("../../page/dist/hook.js");
/// Sets `exchange.answer` to a portrait of the document with `exchange.target`, and leaves nothing in the page.
pub(crate) const GLANCE: &str = include_str!("../../page/dist/glance.js");
/// Sets `exchange.answer` from `exchange.result`, `exchange.calls` and `exchange.args`.
pub(crate) const SERIALIZE: &str = include_str!("../../page/dist/serialize.js");

/// Listing a document's nodes, in search of closed roots, takes about 20 µs each.
pub(crate) const MAX_ELEMENTS_TO_SEARCH: usize = 5000;
/// One frame that hangs must not hold up the page around it.
const FRAME_PATIENCE: Duration = Duration::from_millis(900);

pub(crate) struct ScriptSurface<H> {
    pub host: Arc<H>,
    guards: Mutex<guarded::Guards>,
    /// The document under the pointer, where we have had to find that out.
    pointer: Mutex<Option<DocumentId>>,
    known_nodes: Mutex<portrait::KnownNodes>,
}

impl<H: Host> ScriptSurface<H> {
    pub fn new(host: Arc<H>) -> Self {
        Self { host, guards: Mutex::default(), pointer: Mutex::default(), known_nodes: Mutex::default() }
    }

    fn call<T: DeserializeOwned>(
        &self,
        document: DocumentId,
        method: &'static str,
        args: Value,
    ) -> impl Future<Output = Result<T>> + Send {
        ask(&*self.host, document, method, args)
    }

    fn top(&self) -> Result<DocumentId> {
        top_of(&*self.host)
    }

    /// One call for each document. Elements of one that has gone get the default.
    async fn call_for_each<T>(&self, nodes: &[NodeId], method: &'static str, option: Value) -> Result<Vec<T>>
    where
        T: DeserializeOwned + Default,
    {
        let mut answers = Vec::with_capacity(nodes.len());
        for group in nodes.chunk_by(|a, b| a.document() == b.document()) {
            match self.call::<Vec<T>>(group[0].document(), method, json!([group, option])).await {
                Err(error) if error.reason == Reason::StaleRef => answers.extend(group.iter().map(|_| T::default())),
                answer => answers.extend(answer?),
            }
        }
        Ok(answers)
    }

    /// Asks every document. The top one has to answer; a frame that does not is left out.
    async fn call_all<T: DeserializeOwned + Send>(&self, method: &'static str, args: Value) -> Result<Vec<T>> {
        let documents = self.host.documents()?;
        let calls: Vec<_> =
            documents.iter().map(|document| lenient(*document, self.call(document.id, method, args.clone()))).collect();
        join_all(calls).await.into_iter().filter_map(Result::transpose).collect()
    }
}

/// `None` for a frame that has gone or does not answer.
async fn lenient<T>(document: Document, answer: impl Future<Output = Result<T>>) -> Result<Option<T>> {
    if document.parent.is_none() {
        return answer.await.map(Some);
    }
    match timeout(FRAME_PATIENCE, answer).await {
        Ok(Err(error)) if error.reason != Reason::StaleRef => Err(error),
        answer => Ok(answer.ok().and_then(Result::ok)),
    }
}

#[async_trait]
impl<H: Host> Surface for ScriptSurface<H> {
    fn id(&self) -> &str {
        self.host.id()
    }

    fn page(&self) -> Option<&dyn Page> {
        Some(&*self.host)
    }

    fn native(&self) -> Option<&dyn Native> {
        None
    }

    fn instruments(&self) -> Option<&dyn Instruments> {
        Some(self)
    }

    fn answer_time(&self) -> Duration {
        self.host.answer_time()
    }

    async fn find(&self, search: &Search) -> Result<Found> {
        if let Query::Native { strategy, .. } = search.query {
            let message = format!("web pages have no {strategy} selectors; use CSS, role=, label= or text=");
            return Err(Error::new(Reason::Unsupported, message));
        }
        let found = self.find_in_frames(search).await?;
        if found.matches.is_empty() && self.reveal_closed_roots().await? {
            self.find_in_frames(search).await
        } else {
            Ok(found)
        }
    }

    async fn landmark(&self, landmark: Landmark) -> Result<Option<NodeId>> {
        match landmark {
            Landmark::Root => self.call(self.top()?, "root", json!([])).await,
            Landmark::At(point) => Ok(self.hit(point).await?.2),
            Landmark::PopupOf(node) => self.call(node.document(), "popup", json!([node])).await,
            Landmark::Focused => Ok(self.focus_in_frames().await?.1),
        }
    }

    async fn tree(&self, root: Option<NodeId>, with_messages: bool) -> Result<Tree> {
        let document = root.map_or_else(|| self.top(), |root| Ok(root.document()))?;
        let walk = || self.tree_with_frames(document, root, with_messages);
        match tokio::try_join!(walk(), self.reveal_closed_roots())? {
            (first, true) => Ok(Tree { messages: first.messages, ..walk().await? }),
            (tree, false) => Ok(tree),
        }
    }

    async fn describe(&self, nodes: &[NodeId], vague: bool) -> Result<Vec<Option<Description>>> {
        self.call_for_each(nodes, "describe", vague.into()).await
    }

    async fn read(&self, node: NodeId, attribute: &str, html: bool) -> Result<Reading> {
        self.call(node.document(), "read", json!([node, attribute, html])).await
    }

    async fn markup(&self, nodes: &[NodeId]) -> Result<Vec<Markup>> {
        self.call_for_each(nodes, "markup", Value::Null).await
    }

    async fn selectors(&self, nodes: &[NodeId]) -> Result<Vec<Vec<Selector>>> {
        self.unique_selectors(nodes).await
    }

    async fn field(&self, node: NodeId) -> Result<Field> {
        self.call(node.document(), "field", json!([node])).await
    }

    async fn bounds(&self, node: NodeId) -> Result<Rect> {
        self.bounds_in_top(node).await
    }

    async fn layout_print(&self, node: NodeId) -> Result<Option<String>> {
        self.call(node.document(), "layoutPrint", json!([node])).await
    }

    fn is_framed(&self, node: NodeId) -> bool {
        self.top().is_ok_and(|top| top != node.document())
    }

    fn is_foreign(&self, node: NodeId) -> bool {
        self.host
            .documents()
            .is_ok_and(|documents| documents.iter().any(|each| each.id == node.document() && each.foreign))
    }

    async fn aim(&self, node: NodeId, aim: Aim, gesture: Option<Gesture>) -> Result<Readiness<Point>> {
        self.aim_through_frames(node, aim, gesture).await
    }

    async fn focus(&self, node: NodeId, caret: Caret) -> Result<Readiness<()>> {
        if let Err(obstacle) = self.check_frames(node).await? {
            return Ok(Err(obstacle));
        }
        self.may_arm(node.document());
        let focus = || self.call::<Readiness<bool>>(node.document(), "focus", json!([node, caret]));
        let mut focused = focus().await?;
        if focused == Err(Obstacle::Unfocusable) && self.wake(node).await? {
            focused = focus().await?;
        }
        Ok(focused.map(|guarded| self.note_armed(node, guarded)))
    }

    async fn perform(&self, inputs: &[Input], guard: Guard) -> Result<Delivery> {
        self.perform_guarded(inputs, guard).await
    }

    async fn insert(&self, node: NodeId, text: &str) -> Result<(Delivery, Option<Field>)> {
        self.insert_guarded(node, text).await
    }

    fn release(&self) {
        self.host.release();
        drop(self.disarm());
    }

    async fn set_value(&self, node: NodeId, value: &str) -> Result<String> {
        self.call(node.document(), "setValue", json!([node, value])).await
    }

    async fn set_selected(&self, node: NodeId, options: &[usize]) -> Result<()> {
        self.call(node.document(), "setSelected", json!([node, options])).await
    }

    async fn scroll(&self, from: Option<NodeId>, direction: Point, distance: u32) -> Result<Scrolled> {
        let (document, from) = match (self.content_of(from).await?, from) {
            (Some(inner), _) => (inner.id, None),
            (None, Some(node)) => (node.document(), from),
            (None, None) => (self.top()?, None),
        };
        self.call(document, "scroll", json!([from, direction, distance])).await
    }

    async fn reveal(&self, node: NodeId) -> Result<()> {
        self.call(node.document(), "reveal", json!([node])).await
    }

    async fn scroll_to(&self, page_point: Point) -> Result<()> {
        self.call(self.top()?, "scrollTo", json!([page_point])).await
    }

    async fn viewport(&self) -> Result<Viewport> {
        self.host.viewport().await
    }

    async fn capture(&self, capture: Capture) -> Result<Vec<u8>> {
        self.host.capture(capture).await
    }

    async fn portray(&self, target: Option<NodeId>, secret_fields: &[NodeId]) -> Result<Portrait> {
        self.portray_frames(target, secret_fields).await
    }

    fn film(&self) -> BoxStream<'static, Vec<u8>> {
        self.host.film()
    }

    async fn suggest(&self, node: NodeId) -> Result<Locator> {
        self.suggest_through_frames(node).await
    }

    fn watch(&self) {
        for document in self.host.documents().unwrap_or_default() {
            drop(self.host.call(document.id, "watch", json!([])));
        }
    }

    async fn pending_work(&self) -> Result<Vec<String>> {
        let mut work = self.call_all::<Vec<String>>("pendingWork", json!([])).await?.concat();
        work.sort();
        work.dedup();
        Ok(work)
    }

    async fn is_idle_for(&self, time: Duration) -> Result<bool> {
        let busy = self.host.has_outside_work() || self.host.awaited_url().is_some();
        Ok(!busy && !self.call_all::<bool>("isIdleFor", json!([time.as_secs_f64() * 1000.0])).await?.contains(&false))
    }

    async fn is_animating(&self) -> Result<bool> {
        Ok(self.call_all::<bool>("isAnimating", json!([])).await?.contains(&true))
    }

    async fn recover(&self) -> Option<&'static str> {
        self.host.recover().await
    }
}

#[async_trait]
impl<H: Host> Instruments for ScriptSurface<H> {
    async fn start_timeline(&self) -> Result<f64> {
        self.call(self.top()?, "startTimeline", json!([])).await
    }

    async fn timeline(&self, since: f64) -> Result<PerformanceReport> {
        let report: Box<RawValue> = self.call(self.top()?, "timeline", json!([since])).await?;
        touchline_proto::json::read(&crate::json::repaired(report.get()))
    }

    async fn show_banner(&self, banner: Option<(&str, bool)>) -> Result<()> {
        let banner = banner.map(|(text, passed)| json!({ "text": text, "passed": passed }));
        self.call(self.top()?, "showBanner", json!([banner])).await
    }
}
