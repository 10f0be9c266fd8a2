//! Refs: short names for elements. One is never reused, and never comes to mean something else.

use std::{
    collections::{HashMap, HashSet},
    fmt,
};

use crate::model::{DocumentId, Node, NodeId};

const MAX_ABSENT: usize = 5000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Ref(pub u64);

impl Ref {
    /// Takes `e12`, also with the wrapping that a snapshot gives it.
    pub fn parse(text: &str) -> Option<Self> {
        touchline_proto::bare_ref(text)?[1..].parse().ok().map(Self)
    }
}

impl fmt::Display for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "e{}", self.0)
    }
}

type Identity<'n> = (Option<DocumentId>, &'n str, &'n str, Option<&'n str>, Option<&'n str>);

fn identity(node: &Node) -> Identity<'_> {
    (node.id.map(NodeId::document), &node.role, &node.name, node.url.as_deref(), node.near.as_deref())
}

struct Entry {
    /// As it was last seen.
    node: Node,
    /// Nothing else had its identity then, so a look-alike can only be its re-rendering.
    unique: bool,
}

/// Whether `now` is still what the caller saw as `then`.
pub(crate) fn is_same(then: &Node, now: &Node) -> bool {
    let near_agrees = then.near.is_none() || now.near.is_none() || then.near == now.near;
    (&then.role, &then.name, &then.url) == (&now.role, &now.name, &now.url) && near_agrees
}

#[derive(Default)]
pub(crate) struct Refs {
    issued: u64,
    entries: HashMap<Ref, Entry>,
    by_node: HashMap<NodeId, Ref>,
    /// The elements of the latest tree that cannot be told from another.
    twins: HashSet<NodeId>,
}

/// A ref whose element is not in the tree, and the one element that could be its re-rendering.
pub(crate) struct Succession {
    pub reference: Ref,
    pub old: NodeId,
    pub new: NodeId,
}

impl Refs {
    pub fn peek(&self, node: &Node) -> Option<Ref> {
        let reference = *self.by_node.get(&node.id?)?;
        is_same(&self.entries.get(&reference)?.node, node).then_some(reference)
    }

    pub fn issue(&mut self, node: &Node) -> Option<Ref> {
        let id = node.id?;
        self.peek(node).or_else(|| {
            self.issued += 1;
            let reference = Ref(self.issued);
            if let Some(superseded) = self.by_node.insert(id, reference) {
                self.entries.remove(&superseded);
            }
            self.entries.insert(reference, Entry { node: node.clone(), unique: !self.twins.contains(&id) });
            Some(reference)
        })
    }

    /// The ref that would be issued after `others` more.
    pub fn after(&self, others: usize) -> Ref {
        Ref(self.issued + others as u64 + 1)
    }

    pub fn was_issued(&self, reference: Ref) -> bool {
        (1..=self.issued).contains(&reference.0)
    }

    pub fn node(&self, reference: Ref) -> Option<&Node> {
        self.entries.get(&reference).map(|entry| &entry.node)
    }

    /// Notes which of `nodes`, a whole tree or the matches of a query, are alike.
    pub fn note_twins<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node>) {
        let mut first_of = HashMap::new();
        self.twins.clear();
        for (id, node) in nodes.into_iter().filter(|node| node.vague).filter_map(|node| Some((node.id?, node))) {
            if let Some(other) = first_of.insert(identity(node), id) {
                self.twins.extend([id, other]);
            }
        }
    }

    /// Takes in a whole tree. A succession holds only if its old element is gone, not hidden: the caller checks.
    pub fn update(&mut self, nodes: &[Node]) -> Vec<Succession> {
        self.note_twins(nodes);
        let mut present = HashSet::new();
        let mut newcomers: HashMap<_, Vec<&Node>> = HashMap::new();
        for (id, node) in nodes.iter().filter_map(|node| Some((node.id?, node))) {
            present.insert(id);
            if let Some(entry) = self.peek(node).and_then(|reference| self.entries.get_mut(&reference)) {
                entry.node.near.clone_from(&node.near);
                entry.unique = !self.twins.contains(&id);
            } else if !self.by_node.contains_key(&id) {
                newcomers.entry((id.document(), &*node.role, &*node.name)).or_default().push(node);
            }
        }
        self.drop_oldest_absent(&present);
        let mut claims: HashMap<NodeId, Vec<Succession>> = HashMap::new();
        for (&old, &reference) in self.by_node.iter().filter(|(id, _)| !present.contains(id)) {
            let Some(Entry { node, unique: true }) = self.entries.get(&reference) else { continue };
            let namesakes = newcomers.get(&(old.document(), &*node.role, &*node.name)).into_iter().flatten();
            let heirs: Vec<_> = namesakes.filter(|heir| is_same(node, heir)).collect();
            // An heir that was there before, beside the old element, is its neighbour and has an older id.
            if let [heir] = heirs[..]
                && let Some(new) = heir.id.filter(|new| new.0 > old.0 && !self.twins.contains(new))
                && (node.near.is_none() || heir.near.is_some())
            {
                claims.entry(new).or_default().push(Succession { reference, old, new });
            }
        }
        claims.into_values().filter_map(|rivals| rivals.into_iter().max_by_key(|claim| claim.reference)).collect()
    }

    /// An application that never loads another document would otherwise gather refs for ever.
    fn drop_oldest_absent(&mut self, present: &HashSet<NodeId>) {
        let mut absent: Vec<_> = self
            .by_node
            .iter()
            .filter(|(id, _)| !present.contains(id))
            .map(|(id, reference)| (*reference, *id))
            .collect();
        absent.sort_unstable_by_key(|(reference, _)| std::cmp::Reverse(*reference));
        for (reference, id) in absent.into_iter().skip(MAX_ABSENT) {
            self.by_node.remove(&id);
            self.entries.remove(&reference);
        }
    }

    pub fn follow(&mut self, Succession { reference, old, new }: &Succession) {
        if let Some(entry) = self.entries.get_mut(reference) {
            entry.node.id = Some(*new);
            self.by_node.remove(old);
            self.by_node.insert(*new, *reference);
        }
    }

    pub fn forget(&mut self, documents: &HashSet<DocumentId>) {
        self.by_node.retain(|id, _| !documents.contains(&id.document()));
        self.entries.retain(|_, entry| entry.node.id.is_some_and(|id| !documents.contains(&id.document())));
    }
}
