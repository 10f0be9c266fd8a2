//! From a locator to elements.

use std::time::Duration;

use futures::future::BoxFuture;
use touchline_proto::{Error, Reason, Result};

use super::call::{Attempt, Call, Setback};
use crate::{
    model::{Description, Facts, Field, Found, Match, Node, NodeId, Obstacle, Tree},
    query::{Probe, Query, Search},
    selector::{Selector, Target},
    view::{Ref, is_same, line},
};

/// A large screen on a busy machine.
const OCR_TIME: Duration = Duration::from_secs(20);

pub(super) fn blocked(target: &Target, obstacle: Obstacle) -> Setback {
    let error = Error::new(Reason::NotActionable, format!("{target} {obstacle}"));
    if obstacle == Obstacle::Moving { Setback::Busy(error) } else { Setback::Wait(error) }
}

pub(super) fn usable(target: &Target, field: Field) -> Attempt<Field> {
    match (field.visible, field.disabled) {
        (false, _) => Err(blocked(target, Obstacle::Hidden)),
        (_, true) => Err(blocked(target, Obstacle::Disabled)),
        _ => Ok(field),
    }
}

/// A fact that came with the search, or else the answer to asking for it.
pub(super) async fn known_or<T>(fact: Option<T>, ask: impl Future<Output = Result<T>>) -> Result<T> {
    match fact {
        Some(fact) => Ok(fact),
        None => ask.await,
    }
}

pub(super) fn ids(found: &[Match]) -> Vec<NodeId> {
    found.iter().map(|found| found.id).collect()
}

impl Call<'_> {
    pub fn matches<'a>(&'a self, target: &'a Target) -> BoxFuture<'a, Attempt<Vec<Match>>> {
        self.matches_in(target, None)
    }

    pub fn matches_in<'a>(
        &'a self,
        target: &'a Target,
        within: Option<Vec<NodeId>>,
    ) -> BoxFuture<'a, Attempt<Vec<Match>>> {
        Box::pin(async move { Ok(self.find(target, within, Probe::default()).await?.matches) })
    }

    async fn find(&self, target: &Target, mut within: Option<Vec<NodeId>>, probe: Probe) -> Attempt<Found> {
        for outer in target.frame.iter().chain(&target.within) {
            within = Some(ids(&self.matches_in(outer, within).await?));
        }
        let mut found = match &target.selector {
            Selector::Ref(reference) => vec![self.dereference(*reference).await?],
            _ if within.as_ref().is_some_and(Vec::is_empty) => Vec::new(),
            Selector::Query(query) if target.filters.is_empty() && target.nth.is_none() => {
                return Ok(self.search(target, query, within, probe).await?);
            }
            Selector::Query(query) => self.search(target, query, within, Probe::default()).await?.matches,
            Selector::Among(inner) => self.matches_in(inner, within).await?,
        };
        for (filter, wanted) in &target.filters {
            let passing = self.passing(filter, &found).await?;
            found.retain(|found| passing.contains(&found.id) == *wanted);
        }
        if let Some(nth) = target.nth {
            let index = if nth < 0 { found.len().checked_sub(nth.unsigned_abs() as usize) } else { Some(nth as usize) };
            found = index.and_then(|index| found.get(index)).copied().into_iter().collect();
        }
        Ok(Found { matches: found, ..Found::default() })
    }

    async fn search(&self, target: &Target, query: &Query, within: Option<Vec<NodeId>>, probe: Probe) -> Result<Found> {
        let search = Search {
            within,
            probe,
            thorough: self.proves_absence,
            despite_modal: self.ignores_modal,
            ..query.clone().into()
        };
        if query.pixels().is_some() {
            self.allow(OCR_TIME);
        }
        let found = self.surface.find(&search).await?;
        match query.unquoted().filter(|_| target.is_written && found.matches.is_empty()) {
            Some(query) => self.surface.find(&Search { query, ..search }).await,
            None => Ok(found),
        }
    }

    /// The only match, or else the only visible one.
    pub async fn one(&self, target: &Target) -> Attempt<NodeId> {
        Ok(self.one_with(target, Probe::default()).await?.0)
    }

    /// The same, with whatever the driver has answered of `probe`.
    pub async fn one_with(&self, target: &Target, probe: Probe) -> Attempt<(NodeId, Facts)> {
        let (id, facts) = self.single_out(target, probe).await?;
        self.note_target(Some(id)).await;
        Ok((id, facts))
    }

    async fn single_out(&self, target: &Target, probe: Probe) -> Attempt<(NodeId, Facts)> {
        let Found { matches: found, facts } = self.find(target, None, probe).await?;
        let is_echo = |it: &Match| it.echoes.is_some_and(|control| found.iter().any(|other| other.id == control));
        let visible: Vec<_> =
            found.iter().filter(|found| found.visible && !is_echo(found)).map(|found| found.id).collect();
        match (&found[..], &visible[..]) {
            ([], _) => Err(Setback::Wait(Error::new(Reason::NotFound, format!("nothing matches {target}")))),
            ([only], _) => Ok((only.id, facts)),
            (_, [only]) => Ok((*only, Facts::default())),
            (_, []) => {
                let message = format!("all {} matches of {target} are hidden", found.len());
                Err(Setback::Wait(Error::new(Reason::NotActionable, message)))
            }
            (_, several) => Err(Setback::Fail(self.ambiguous(target, several).await?)),
        }
    }

    /// The control that `target` means. `select` is the probe's.
    pub async fn field(&self, target: &Target, select: bool) -> Attempt<Field> {
        let (id, facts) = self.one_with(target, Probe { field: true, select, ..Probe::default() }).await?;
        Ok(known_or(facts.field, self.surface.field(id)).await?)
    }

    /// The same, once it is visible and enabled.
    pub async fn usable_field(&self, target: &Target) -> Attempt<Field> {
        usable(target, self.field(target, false).await?)
    }

    /// A field after input, which the page may have rendered anew. `STALE_REF` if it has gone.
    pub async fn field_again(&self, id: NodeId, target: &Target) -> Result<Field> {
        match self.surface.field(id).await {
            Err(gone) if gone.reason == Reason::StaleRef => match self.one(target).await {
                Ok(again) if again.document() == id.document() => self.surface.field(again).await,
                _ => Err(gone),
            },
            result => result,
        }
    }

    async fn dereference(&self, reference: Ref) -> Attempt<Match> {
        let stale = |why: String| Setback::Fail(Error::new(Reason::StaleRef, format!("{reference} {why}")));
        let (mut then, mut now) = self.look_up(reference).await?;
        if now.is_none() {
            // Taking a tree lets the ref follow a re-render.
            self.tree().await?;
            (then, now) = self.look_up(reference).await?;
        }
        match (then.id, now) {
            (Some(id), Some(now)) if is_same(&then, &now.node) => Ok(Match { id, visible: now.visible, echoes: None }),
            (_, Some(now)) => {
                let [then, now] = [then, now.node].map(|node| line(&Node { vague: true, value: None, ..node }, None));
                Err(stale(format!("was {then}, but is now {now}")))
            }
            (_, None) => {
                let place = if self.surface.page().is_some() { "in this tab" } else { "on the screen" };
                Err(stale(format!("({}) is no longer {place}", line(&Node { value: None, ..then }, None))))
            }
        }
    }

    /// A ref's element as it was last seen, and as it is now.
    async fn look_up(&self, reference: Ref) -> Attempt<(Node, Option<Description>)> {
        let then = {
            let refs = &self.session.state.lock().refs;
            let (reason, why) = match refs.was_issued(reference) {
                true => (Reason::StaleRef, "is gone or was renamed"),
                false => (Reason::NotFound, "is not a ref of this session"),
            };
            let unknown = || Setback::Fail(Error::new(reason, format!("{reference} {why}; take a snapshot")));
            refs.node(reference).cloned().ok_or_else(unknown)?
        };
        let (now, ()) = tokio::join!(self.surface.describe(then.id.as_slice(), false), self.note_ref(reference, &then));
        Ok((then, now?.pop().flatten()))
    }

    /// The whole tree, with the refs brought up to date.
    pub async fn tree(&self) -> Result<Tree> {
        self.whole_tree(false).await
    }

    pub async fn whole_tree(&self, with_messages: bool) -> Result<Tree> {
        let tree = self.subtree(None, with_messages).await?;
        let successions = {
            let state = &mut *self.session.state.lock();
            let view = state.views.entry(self.surface.id().to_owned()).or_default();
            if view.document != tree.document {
                state.refs.forget(&view.documents);
                (view.document, view.baseline) = (tree.document, None);
                view.documents.clear();
            }
            view.documents
                .extend(tree.nodes.iter().filter_map(|node| Some(node.id?.document())).chain([tree.document]));
            state.refs.update(&tree.nodes)
        };
        if !successions.is_empty() {
            let olds: Vec<_> = successions.iter().map(|succession| succession.old).collect();
            let remains = self.surface.describe(&olds, false).await?;
            let refs = &mut self.session.state.lock().refs;
            successions
                .iter()
                .zip(remains)
                .filter(|(_, old)| old.is_none())
                .for_each(|(succession, _)| refs.follow(succession));
        }
        Ok(tree)
    }

    pub async fn subtree(&self, root: Option<NodeId>, with_messages: bool) -> Result<Tree> {
        Ok(self.masked(self.surface.tree(root, with_messages).await?))
    }

    /// A native screen with an id on every line.
    pub async fn outline(&self, root: Option<NodeId>, containers: bool) -> Result<Tree> {
        self.tree().await?;
        Ok(self.masked(self.native()?.outline(root, containers).await?))
    }

    fn masked(&self, mut tree: Tree) -> Tree {
        tree.nodes.iter_mut().for_each(|node| self.session.journal().secrets.mask_value(node));
        tree.secrets.iter().for_each(|secret| self.session.journal().secrets.learn(secret));
        tree
    }
}
