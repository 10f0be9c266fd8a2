//! From a locator to elements, and the errors that help when there are none or too many.

use std::collections::HashSet;

use futures::future::{BoxFuture, try_join_all};
use touchline_proto::{Error, Reason, Result};

use super::call::{Attempt, Call, Setback};
use crate::{
    model::{Description, Facts, Field, Found, Match, Node, NodeId, Obstacle, Tree},
    query::{Probe, Query, Search},
    selector::{Filter, Selector, Target},
    view::{Ref, Writer, is_same, line},
};

const MAX_CANDIDATES: usize = 8;
const MAX_SUGGESTIONS: usize = 3;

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

fn ids(found: &[Match]) -> Vec<NodeId> {
    found.iter().map(|found| found.id).collect()
}

/// How much a name resembles what was looked for, from 0 to 1.
fn resemblance(wanted: &str, name: &str) -> f64 {
    let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).take(80).collect::<String>().to_lowercase();
    let (wanted, name) = (letters(wanted), letters(name));
    if wanted.is_empty() || name.is_empty() {
        return 0.0;
    }
    let contained = name.contains(&wanted) || (name.len() >= 3 && wanted.contains(&name));
    let closeness = strsim::normalized_damerau_levenshtein(&wanted, &name);
    if contained { 0.6 + 0.4 * closeness } else { closeness }
}

impl Call<'_> {
    pub fn matches<'a>(&'a self, target: &'a Target) -> BoxFuture<'a, Attempt<Vec<Match>>> {
        self.matches_in(target, None)
    }

    fn matches_in<'a>(&'a self, target: &'a Target, within: Option<Vec<NodeId>>) -> BoxFuture<'a, Attempt<Vec<Match>>> {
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
                return Ok(self.search(query, within, probe).await?);
            }
            Selector::Query(query) => self.search(query, within, Probe::default()).await?.matches,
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

    async fn search(&self, query: &Query, within: Option<Vec<NodeId>>, probe: Probe) -> Result<Found> {
        let search = Search { within, probe, thorough: self.proves_absence, ..query.clone().into() };
        let found = self.surface.find(&search).await?;
        match query.unquoted().filter(|_| found.matches.is_empty()) {
            Some(query) => self.surface.find(&Search { query, ..search }).await,
            None => Ok(found),
        }
    }

    async fn passing(&self, filter: &Filter, found: &[Match]) -> Attempt<HashSet<NodeId>> {
        let mut search = Search { thorough: true, ..Query::Among(ids(found)).into() };
        match filter {
            _ if found.is_empty() => return Ok(HashSet::new()),
            Filter::Visible => return Ok(found.iter().filter(|found| found.visible).map(|found| found.id).collect()),
            Filter::Text(text) => search.has_text = Some(text.clone()),
            Filter::Has(inner) => {
                // "The first" means the first in each.
                let scopes = found.chunks(if inner.is_positional() { 1 } else { found.len() });
                let searches: Vec<_> = scopes.map(|scope| self.matches_in(inner, Some(ids(scope)))).collect();
                search.containing = Some(ids(&try_join_all(searches).await?.concat()));
            }
        }
        Ok(self.surface.find(&search).await?.matches.iter().map(|found| found.id).collect())
    }

    /// The only match, or else the only visible one.
    pub async fn one(&self, target: &Target) -> Attempt<NodeId> {
        Ok(self.one_with(target, Probe::default()).await?.0)
    }

    /// The same, with whatever the driver has answered of `probe`.
    pub async fn one_with(&self, target: &Target, probe: Probe) -> Attempt<(NodeId, Facts)> {
        let Found { matches: found, facts } = self.find(target, None, probe).await?;
        let visible: Vec<_> = found.iter().filter(|found| found.visible).map(|found| found.id).collect();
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

    /// The control that `target` means.
    pub async fn field(&self, target: &Target) -> Attempt<Field> {
        let (id, facts) = self.one_with(target, Probe { field: true, ..Probe::default() }).await?;
        Ok(known_or(facts.field, self.surface.field(id)).await?)
    }

    /// The same, once it is visible and enabled.
    pub async fn usable_field(&self, target: &Target) -> Attempt<Field> {
        usable(target, self.field(target).await?)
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

    /// Retries `attempt`, and adds near matches to its error if `target` is never found.
    pub async fn retry_on<T, A: Future<Output = Attempt<T>>>(
        &self,
        target: &Target,
        attempt: impl FnMut() -> A,
    ) -> Result<T> {
        let mut result = self.retry(attempt).await;
        if let (Err(error), Some(query)) = (&mut result, target.query())
            && error.reason == Reason::NotFound
            && self.matches(target).await.is_ok_and(|found| found.is_empty())
            && let Ok(tree) = self.tree().await
        {
            error.message += &self.suggestions(query, &tree);
        }
        result
    }

    fn suggestions(&self, query: &Query, tree: &Tree) -> String {
        let role = if let Query::Role(query) = query { query.role.as_str() } else { "" };
        let score = |node: &Node| {
            let names = [Some(&node.name), node.hint.as_ref(), node.near.as_ref().filter(|_| node.name.is_empty())];
            let closest = names.into_iter().flatten().map(|name| resemblance(query.words(), name)).fold(0.0, f64::max);
            closest + if *node.role == *role { 0.5 } else { 0.0 }
        };
        let mut scored: Vec<_> =
            tree.nodes.iter().map(|node| (score(node), node)).filter(|(score, _)| *score >= 0.5).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let lines = self.list(scored.iter().take(MAX_SUGGESTIONS).map(|(_, node)| *node));
        match tree.nodes.first().filter(|first| first.role.ends_with("dialog")) {
            _ if !lines.is_empty() => format!(". Near matches:{lines}"),
            Some(dialog) => format!(". In front of the page: {}", line(dialog, None)),
            None => String::new(),
        }
    }

    async fn ambiguous(&self, target: &Target, found: &[NodeId]) -> Result<Error> {
        let described = self.surface.describe(&found[..found.len().min(MAX_CANDIDATES)], true).await?;
        let nodes = || described.iter().flatten().map(|description| &description.node);
        self.session.state.lock().refs.note_twins(nodes());
        let more = found.len().checked_sub(MAX_CANDIDATES + 1).map(|more| format!("\n  and {} more", more + 1));
        let message =
            format!("{} elements match {target}:{}{}", found.len(), self.list(nodes()), more.unwrap_or_default());
        Ok(Error::new(Reason::Ambiguous, message).with("count", found.len().to_string()))
    }

    fn list<'n>(&self, nodes: impl Iterator<Item = &'n Node>) -> String {
        let mut writer = Writer { refs: &mut self.session.state.lock().refs, secrets: &self.session.journal().secrets };
        nodes.map(|node| format!("\n  {}", crate::view::clip(&writer.write(node), 400))).collect()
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
            (Some(id), Some(now)) if is_same(&then, &now.node) => Ok(Match { id, visible: now.visible }),
            (_, Some(now)) => {
                let [then, now] = [then, now.node].map(|node| line(&Node { vague: true, value: None, ..node }, None));
                Err(stale(format!("was {then}, but is now {now}")))
            }
            (_, None) => {
                Err(stale(format!("({}) is no longer in this tab", line(&Node { value: None, ..then }, None))))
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
        let now = self.surface.describe(then.id.as_slice(), false).await?.pop().flatten();
        Ok((then, now))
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
        let mut tree = self.surface.tree(root, with_messages).await?;
        tree.nodes.iter_mut().for_each(|node| self.session.journal().secrets.mask_value(node));
        tree.secrets.iter().for_each(|secret| self.session.journal().secrets.learn(secret));
        Ok(tree)
    }

    /// The error for an element that is not the kind of control that the call needs.
    pub async fn wrong_kind(&self, target: &Target, id: NodeId, needed: &str) -> Setback {
        let description = self.surface.describe(&[id], false).await.ok().and_then(|mut found| found.pop().flatten());
        let actual = description
            .map(|found| format!(": it is {}", line(&Node { value: None, ..found.node }, None)))
            .unwrap_or_default();
        Setback::Fail(Error::new(Reason::NotActionable, format!("{target} is not {needed}{actual}")))
    }
}
