//! A page source has no ids, so an element keeps its own from one look to the next by what it is.
//!
//! A control is known by its name and surroundings, and never by its place alone: a row that moves up must not inherit
//! the refs of the row that was deleted.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use touchline_engine::model::{DocumentId, NodeId};

use super::{Element, Screen, naming::Naming};

const MAX_REMEMBERED_NAMES: usize = 10_000;

/// What the next look needs of this one.
#[derive(Default)]
pub(super) struct Lineage {
    last_id: u64,
    by_key: HashMap<u64, NodeId>,
    /// The roles and names that have been vague in this document.
    vague: HashSet<u64>,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Tells equal keys apart by their order, for as long as their number stays the same.
fn numbered(keys: Vec<Option<u64>>) -> Vec<Option<u64>> {
    let mut counts: HashMap<u64, (usize, usize)> = HashMap::new();
    keys.iter().flatten().for_each(|key| counts.entry(*key).or_default().0 += 1);
    let mut number = |key: u64| {
        let count = counts.entry(key).or_default();
        count.1 += 1;
        hash((key, *count))
    };
    keys.into_iter().map(|key| key.map(&mut number)).collect()
}

pub(super) fn assign(
    elements: &[Element],
    names: &mut [Naming],
    document: DocumentId,
    before: Option<&Screen>,
) -> (Vec<NodeId>, Lineage) {
    let first = Lineage { last_id: u64::from(document) << 32, ..Lineage::default() };
    let known = before.map_or(&first, |before| &before.lineage);
    let mut now = Lineage { last_id: known.last_id, ..Lineage::default() };
    if known.vague.len() < MAX_REMEMBERED_NAMES {
        now.vague.clone_from(&known.vague);
    }
    for (element, naming) in elements.iter().zip(&mut *names).filter(|(element, _)| element.is_control) {
        let key = hash((element.role, &naming.name));
        now.vague.extend(naming.is_vague.then_some(key));
        naming.needs_near = now.vague.contains(&key);
    }

    // A button of a dialog is not the one of that name in the window behind it.
    let mut windows: Vec<&str> = Vec::with_capacity(elements.len());
    for element in elements {
        windows.push(if element.floats && element.depth == 1 {
            element.get("id")
        } else {
            element.parent.map_or("", |parent| windows[parent])
        });
    }
    let by_name = |with_near: bool| {
        let key = |((element, naming), window): ((&Element, &Naming), &&str)| {
            let is_told = element.is_control || !naming.name.is_empty();
            let near = with_near.then_some(&naming.near);
            (is_told && (with_near || !naming.needs_near))
                .then(|| hash((&element.tag, &element.test_id, &naming.name, near, window)))
        };
        numbered(elements.iter().zip(&*names).zip(&windows).map(key).collect())
    };
    let mut ids: Vec<Option<NodeId>> = vec![None; elements.len()];
    let mut taken = HashSet::new();
    let named = [by_name(true), by_name(false)];
    for (place, key) in named.iter().flat_map(|keys| keys.iter().enumerate()) {
        if ids[place].is_none() {
            ids[place] = key.and_then(|key| known.by_key.get(&key).copied()).filter(|id| taken.insert(*id));
        }
    }

    // Containers, texts that change and fields whose placeholder goes are known by their place.
    let mut siblings: HashMap<u64, usize> = HashMap::new();
    let mut all: Vec<NodeId> = Vec::with_capacity(elements.len());
    for (place, element) in elements.iter().enumerate() {
        let kin = hash((element.parent.map(|parent| all[parent]), &element.tag, &element.test_id, windows[place]));
        let order = siblings.entry(kin).and_modify(|order| *order += 1).or_default();
        let by_place = (!element.is_control || element.value.is_some()).then(|| hash((kin, *order)));
        let inherited = || known.by_key.get(&by_place?).copied().filter(|id| taken.insert(*id));
        let id = ids[place].or_else(inherited).unwrap_or_else(|| {
            now.last_id += 1;
            NodeId(now.last_id)
        });
        now.by_key.extend([named[0][place], named[1][place], by_place].into_iter().flatten().map(|key| (key, id)));
        all.push(id);
    }
    (all, now)
}
