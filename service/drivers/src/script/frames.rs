//! Joins the documents of a page into one interface: one search, one tree, one set of coordinates.

use std::collections::HashMap;

use futures::future::{BoxFuture, join_all, try_join_all};
use serde::Deserialize;
use serde_json::json;
use touchline_engine::{
    input::{Aim, Gesture},
    model::{
        Description, DocumentId, Facts, Flag, Found, Match, NodeId, Obstacle, Place, Point, Readiness, Rect, Tree,
    },
    query::{Query, Search},
};
use touchline_proto::{Error, Reason, Result};

use super::{Document, Host, ScriptSurface, gone, lenient};

/// Scrolling an inner frame can move an outer one, so aiming may take a few rounds to hold still.
const MAX_AIMS: usize = 3;

#[derive(Deserialize)]
struct Spot {
    #[serde(flatten)]
    point: Point,
    scrolled: bool,
    #[serde(default)]
    guarded: bool,
}

/// How a frame stands in the documents around it.
#[derive(Deserialize)]
struct Placement {
    visible: bool,
    reachable: bool,
    inside: bool,
}

fn ids_in(document: DocumentId, ids: &[NodeId]) -> Vec<NodeId> {
    ids.iter().copied().filter(|id| id.document() == document).collect()
}

impl<H: Host> ScriptSurface<H> {
    /// The frame elements around a document, innermost first.
    pub(super) async fn owners(&self, mut document: DocumentId) -> Result<Vec<NodeId>> {
        let documents = self.host.documents()?;
        let mut owners = Vec::new();
        while let Some(parent) = documents.iter().find(|each| each.id == document).ok_or_else(gone)?.parent {
            owners.push(self.host.owner(document).await?);
            document = parent;
        }
        Ok(owners)
    }

    /// The documents in a document's frames, by their frame elements.
    async fn frames_of(&self, parent: DocumentId) -> Result<HashMap<NodeId, Document>> {
        let children = self.host.documents()?.into_iter().filter(|document| document.parent == Some(parent));
        let owned = children.map(|child| async move { Some((self.host.owner(child.id).await.ok()?, child)) });
        Ok(join_all(owned).await.into_iter().flatten().collect())
    }

    /// The document that an element shows, if it is a frame.
    pub(super) async fn content_of(&self, element: Option<NodeId>) -> Result<Option<Document>> {
        let Some(element) = element else { return Ok(None) };
        Ok(self.frames_of(element.document()).await?.remove(&element))
    }

    async fn placement(&self, document: DocumentId, within: &[NodeId]) -> Result<Placement> {
        let mut all = Placement { visible: true, reachable: true, inside: false };
        for owner in self.owners(document).await? {
            let one: Placement =
                self.call(owner.document(), "placeFrame", json!([owner, ids_in(owner.document(), within)])).await?;
            all = Placement {
                visible: all.visible && one.visible,
                reachable: all.reachable && one.reachable,
                inside: all.inside || one.inside,
            };
        }
        Ok(all)
    }

    /// Whether the frames around an element let a person at it.
    pub(super) async fn check_frames(&self, node: NodeId) -> Result<Readiness<()>> {
        Ok(match self.placement(node.document(), &[]).await? {
            Placement { visible: false, .. } => Err(Obstacle::Hidden),
            Placement { reachable: false, .. } => Err(Obstacle::Covered("a modal dialog outside its frame".into())),
            _ => Ok(()),
        })
    }

    pub(super) async fn reveal_closed_roots(&self) -> Result<bool> {
        let reveal =
            |document: Document| lenient(document, async move { Ok(self.host.reveal_closed_roots(document.id).await) });
        Ok(try_join_all(self.host.documents()?.into_iter().map(reveal)).await?.contains(&Some(true)))
    }

    pub(super) async fn find_in_frames(&self, search: &Search) -> Result<Found> {
        let documents = self.host.documents()?;
        let is_alone = documents.len() == 1;
        let searches =
            documents.into_iter().map(|document| lenient(document, self.find_in(document.id, search, is_alone)));
        let answers = try_join_all(searches).await?;
        if search.thorough && answers.iter().any(Option::is_none) {
            return Err(Error::new(Reason::StaleRef, "a frame that does not answer"));
        }
        let mut all = Found::default();
        for found in answers.into_iter().flatten().filter(|found| !found.matches.is_empty()) {
            all.matches.extend(found.matches);
            all.facts = found.facts;
        }
        Ok(all)
    }

    async fn find_in(&self, document: DocumentId, search: &Search, is_alone: bool) -> Result<Found> {
        let mut local =
            Search { containing: search.containing.as_ref().map(|ids| ids_in(document, ids)), ..search.clone() };
        // These act on the match, so they have to wait while another document may have one too.
        if !is_alone {
            (local.probe.aim, local.probe.select) = (None, false);
        }
        if let Some(within) = &search.within {
            local.within = (!self.placement(document, within).await?.inside).then(|| ids_in(document, within));
        }
        if let Query::Among(ids) = &mut local.query {
            *ids = ids_in(document, ids);
        }
        if local.within.as_ref().is_some_and(Vec::is_empty) || local.query == Query::Among(Vec::new()) {
            return Ok(Found::default());
        }
        if local.probe.aim.is_some() || local.probe.select {
            self.may_arm(document);
        }
        let (mut matches, facts, spot): (Vec<Match>, Facts, Option<Readiness<Spot>>) =
            self.call(document, "find", json!([local])).await?;
        if let Some(field) = facts.field.as_ref().filter(|field| field.is_selected) {
            self.note_armed(field.id, true);
        }
        if let (Some(Ok(spot)), [only]) = (&spot, &matches[..]) {
            self.note_armed(only.id, spot.guarded);
        }
        if !matches.is_empty() {
            let placement = self.placement(document, &[]).await?;
            matches.retain(|_| {
                placement.reachable
                    || (search.despite_modal && placement.visible)
                    || !matches!(search.query, Query::Role(_))
            });
            matches.iter_mut().for_each(|found| found.visible &= placement.visible);
        }
        Ok(Found { matches, facts: Facts { aimed: spot.map(|spot| spot.map(|spot| spot.point)), ..facts } })
    }

    pub(super) fn tree_with_frames(
        &self,
        document: DocumentId,
        root: Option<NodeId>,
        with_messages: bool,
    ) -> BoxFuture<'_, Result<Tree>> {
        Box::pin(async move {
            let mut tree = Tree { document, ..self.call(document, "tree", json!([root, with_messages])).await? };
            let positions: Vec<_> = (0..tree.nodes.len()).filter(|&at| &*tree.nodes[at].role == "iframe").collect();
            if positions.is_empty() {
                return Ok(tree);
            }
            let frames = self.frames_of(document).await?;
            let shown = positions.into_iter().filter_map(|at| Some((at, *frames.get(&tree.nodes[at].id?)?)));
            let contents: Vec<_> = shown
                .map(|(at, frame)| async move {
                    (at, lenient(frame, self.tree_with_frames(frame.id, None, with_messages)).await)
                })
                .collect();
            for (at, content) in join_all(contents).await.into_iter().rev() {
                let frame = &mut tree.nodes[at];
                let Some(mut content) = content? else {
                    frame.flags = [Flag::Unresponsive].into();
                    continue;
                };
                for node in &mut content.nodes {
                    node.depth += frame.depth + 1;
                    node.place = if node.place == Place::OffScreen { node.place } else { frame.place };
                }
                tree.nodes.splice(at + 1..at + 1, content.nodes);
                tree.secrets.append(&mut content.secrets);
                tree.messages.append(&mut content.messages);
            }
            Ok(tree)
        })
    }

    pub(super) async fn aim_through_frames(
        &self,
        node: NodeId,
        aim: Aim,
        gesture: Option<Gesture>,
    ) -> Result<Readiness<Point>> {
        let owners = self.owners(node.document()).await?;
        let has_frames = self.host.documents()?.len() > 1;
        let mut outcome = Err(Obstacle::Moving);
        for _ in 0..MAX_AIMS {
            if gesture.is_some() {
                self.may_arm(node.document());
            }
            let mut spot: Readiness<Spot> = self.call(node.document(), "aim", json!([node, aim, gesture])).await?;
            let mut scrolled = false;
            if let (Ok(spot), Some(_)) = (&spot, gesture) {
                self.note_armed(node, spot.guarded);
            }
            for owner in &owners {
                let Ok(inner) = &spot else { break };
                scrolled |= inner.scrolled;
                spot = self.call(owner.document(), "lift", json!([owner, inner.point, aim.despite_motion])).await?;
            }
            scrolled |= spot.as_ref().is_ok_and(|spot| spot.scrolled);
            outcome = spot.map(|spot| spot.point);
            if !(scrolled && has_frames) {
                break;
            }
            // The browser routes input between frames by what it last drew.
            self.call::<()>(self.top()?, "drawn", json!([])).await?;
        }
        Ok(outcome)
    }

    pub(super) async fn bounds_in_top(&self, node: NodeId) -> Result<Rect> {
        let described: Vec<Option<Description>> =
            self.call(node.document(), "describe", json!([[node], false])).await?;
        let Rect { x, y, width, height } = described.into_iter().flatten().next().ok_or_else(gone)?.bounds;
        let mut corners =
            [(x, y), (x + width, y), (x, y + height), (x + width, y + height)].map(|(x, y)| Point { x, y });
        for owner in self.owners(node.document()).await? {
            corners = self.call(owner.document(), "toParent", json!([owner, corners])).await?;
        }
        let span =
            |along: [f64; 4]| (along.into_iter().fold(f64::MAX, f64::min), along.into_iter().fold(f64::MIN, f64::max));
        let ((left, right), (top, bottom)) =
            (span(corners.map(|corner| corner.x)), span(corners.map(|corner| corner.y)));
        Ok(Rect { x: left, y: top, width: right - left, height: bottom - top })
    }

    /// The innermost document that has the focus, and its element that does.
    pub(super) async fn focus_in_frames(&self) -> Result<(DocumentId, Option<NodeId>)> {
        let mut document = self.host.keyboard_document().map_or_else(|| self.top(), Ok)?;
        loop {
            let focused: Option<NodeId> = self.call(document, "focused", json!([])).await?;
            match self.content_of(focused).await? {
                Some(inner) => document = inner.id,
                None => return Ok((document, focused)),
            }
        }
    }

    /// The innermost document at a point, that point in its viewport, and the element there.
    pub(super) async fn hit(&self, mut point: Point) -> Result<(DocumentId, Point, Option<NodeId>)> {
        let mut document = self.top()?;
        loop {
            let hit: Option<NodeId> = self.call(document, "at", json!([point])).await?;
            let Some(inner) = self.content_of(hit).await? else { return Ok((document, point, hit)) };
            let units = [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0)].map(|(x, y)| Point { x, y });
            let [origin, right, down]: [Point; 3] = self.call(document, "toParent", json!([hit, units])).await?;
            let [to, right, down] =
                [point, right, down].map(|other| Point { x: other.x - origin.x, y: other.y - origin.y });
            let cross = |a: Point, b: Point| a.x * b.y - a.y * b.x;
            point = Point { x: cross(to, down) / cross(right, down), y: cross(right, to) / cross(right, down) };
            document = inner.id;
        }
    }
}
