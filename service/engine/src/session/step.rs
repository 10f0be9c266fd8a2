//! What a call finds out on its way that only a trace wants to know.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::time::Instant;
use touchline_proto::v1::{DocumentSnapshot, Locator, RoleQuery, TextMatch, locator::By};

use super::call::Call;
use crate::{
    model::{Node, NodeId, Point},
    view::Ref,
};

/// A call that keeps trying spends at most one part in this many on snapshots.
const PORTRAIT_SHARE: u32 = 10;

tokio::task_local! {
    static STEP: Arc<Step>;
}

/// Follows one call.
pub struct Step {
    portrays_before_input: bool,
    notes: Mutex<Notes>,
    /// When the same target may be portrayed again, if it has been.
    next_portrait: Mutex<Option<Instant>>,
    /// The elements that a locator has been sought for.
    suggested: Mutex<HashSet<NodeId>>,
}

#[derive(Debug, Default)]
pub struct Notes {
    pub tab_id: String,
    /// What was waited for.
    pub log: Vec<(Instant, String)>,
    pub target: Option<NodeId>,
    pub point: Option<Point>,
    /// For each ref that was used, a locator that finds its element without it.
    pub refs: BTreeMap<String, Locator>,
    /// An assertion's condition, in words.
    pub detail: String,
    pub secrecy: Secrecy,
    /// For a call that answers with a failure, and so has no error.
    pub failure: Option<touchline_proto::Error>,
    pub before: Option<(Instant, Vec<DocumentSnapshot>)>,
}

/// Of the value that a call enters, reads or expects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Secrecy {
    /// The call did not get as far as its field.
    #[default]
    Unknown,
    Plain,
    /// With a number that is the same for the same secret.
    Secret(u32),
}

impl Step {
    pub fn new(portrays_before_input: bool) -> Arc<Self> {
        let (notes, next_portrait, suggested) = Default::default();
        Arc::new(Self { portrays_before_input, notes, next_portrait, suggested })
    }

    pub async fn follow<T>(self: &Arc<Self>, call: impl Future<Output = T>) -> T {
        STEP.scope(self.clone(), call).await
    }

    /// Those that are known before the call has ended.
    pub fn peek(&self) -> Notes {
        let notes = self.notes.lock();
        Notes { refs: notes.refs.clone(), detail: notes.detail.clone(), secrecy: notes.secrecy, ..Notes::default() }
    }

    pub fn take_notes(&self) -> Notes {
        std::mem::take(&mut self.notes.lock())
    }
}

/// Does nothing when the call is not followed.
pub(super) fn note(write: impl FnOnce(&mut Notes)) {
    let _ = STEP.try_with(|step| write(&mut step.notes.lock()));
}

impl Call<'_> {
    /// Notes the element that the call is about, if there is one, and how the page looks before any input.
    pub async fn note_target(&self, target: Option<NodeId>) {
        let Some(step) = STEP.try_with(Arc::clone).ok().filter(|_| !self.input_sent()) else { return };
        let (began, next) = (Instant::now(), *step.next_portrait.lock());
        let is_due = {
            let mut notes = step.notes.lock();
            let known = std::mem::replace(&mut notes.target, target);
            notes.target = target.or(known);
            next.is_none_or(|next| target.is_some() && (target != known || began >= next))
        };
        if step.portrays_before_input && is_due {
            let documents = self.off_the_clock(self.session.portrait_of(&*self.surface, target)).await;
            *step.next_portrait.lock() = Some(began + began.elapsed() * PORTRAIT_SHARE);
            step.notes.lock().before = documents.map(|documents| (Instant::now(), documents));
        }
    }

    pub fn note_value(&self, value: &str, is_secret: bool) {
        let number = || Secrecy::Secret(self.session.journal().secrets.number_of(value));
        note(|notes| notes.secrecy = if is_secret { number() } else { Secrecy::Plain });
    }

    /// `node` is the ref's element as it was last seen. If it has gone, its role and name have to do.
    pub async fn note_ref(&self, reference: Ref, node: &Node) {
        let is_new = |id: &NodeId| STEP.try_with(|step| step.suggested.lock().insert(*id)).unwrap_or(false);
        let Some(id) = node.id.filter(|id| !self.input_sent() && is_new(id)) else { return };
        let by_name = || {
            let name = Some(TextMatch::exact(&*node.name));
            By::Role(RoleQuery { role: node.role.to_string(), name, ..RoleQuery::default() }).into()
        };
        let is_named = !node.name.is_empty() && !node.vague;
        let locator = self.surface.suggest(id).await.ok().or_else(|| is_named.then(by_name));
        note(|notes| notes.refs.extend(locator.map(|locator| (reference.to_string(), locator))));
    }
}
