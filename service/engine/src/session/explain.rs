//! The errors that help when a locator matches nothing, too much, or the wrong thing.

use touchline_proto::{Error, Reason, Result};

use super::call::{Attempt, Call, Setback};
use crate::{
    model::{Flag, Node, NodeId, Tree},
    query::Query,
    selector::Target,
    view::{Writer, line},
};

const MAX_CANDIDATES: usize = 8;
const MAX_SUGGESTIONS: usize = 3;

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
    /// For a target with no match: whether that is only because roles do not match behind a modal dialog.
    pub async fn is_behind_modal(&self, target: &Target) -> bool {
        let Some(mut call) = self.session.call(self.surface.id(), None).ok().filter(|_| target.names_a_role()) else {
            return false;
        };
        call.ignores_modal = true;
        call.matches(target).await.is_ok_and(|found| !found.is_empty())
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
            if let Some(unread) = tree.unread.clone().filter(|unread| unread.reason == Reason::TabClosed) {
                return Err(unread);
            }
            error.message += &match (self.is_behind_modal(target).await, self.session.backend.surfaces().len()) {
                (true, _) => " in front of the modal dialog, only behind it".into(),
                _ if self.surface.native().is_some() => self.suggestions(query, &tree),
                (_, tabs @ 2..) => format!(" in this one of {tabs} tabs{}", self.suggestions(query, &tree)),
                _ => self.suggestions(query, &tree),
            };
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
            Some(dialog) => format!(". In front of the {}: {}", self.subject(), line(dialog, None)),
            None if self.surface.native().is_some() && tree.nodes.iter().any(|node| node.has(Flag::Scrollable)) => {
                ". A list only has the rows that it has drawn; scroll until it shows".into()
            }
            None => String::new(),
        }
    }

    pub async fn ambiguous(&self, target: &Target, found: &[NodeId]) -> Result<Error> {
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

    /// The error for an element that is not the kind of control that the call needs.
    pub async fn wrong_kind(&self, target: &Target, id: NodeId, needed: &str) -> Setback {
        let description = self.surface.describe(&[id], false).await.ok().and_then(|mut found| found.pop().flatten());
        let actual = description
            .map(|found| format!(": it is {}", line(&Node { value: None, ..found.node }, None)))
            .unwrap_or_default();
        Setback::Fail(Error::new(Reason::NotActionable, format!("{target} is not {needed}{actual}")))
    }
}
