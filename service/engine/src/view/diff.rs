//! What changed between the lines that the caller knows and a new tree.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    time::{Duration, Instant},
};

use similar::{Algorithm, DiffTag};

use super::{Baseline, Ref, Writer, clip, line, quote};
use crate::model::{Node, Place};

/// After this the comparison gets coarser, not wrong.
const COMPARE_TIME: Duration = Duration::from_millis(200);
const MAX_GONE_TEXTS: usize = 8;

pub(crate) struct Diff {
    pub text: String,
    pub shown: Vec<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mark {
    New,
    Changed,
    Moved,
}

/// A line is known by its ref, or else by what it says.
fn key(node: &Node, reference: Option<Ref>) -> u64 {
    let mut hasher = DefaultHasher::new();
    match reference {
        Some(reference) => reference.hash(&mut hasher),
        None => (&node.role, &node.name, &node.url).hash(&mut hasher),
    }
    hasher.finish()
}

/// Whether `new` reads as an edit of `old`, as "2 items left" does of "3 items left".
fn is_edit(old: &Node, new: &Node) -> bool {
    let start = |node: &Node| clip(&node.name, 200).into_owned();
    old.id.is_none()
        && new.id.is_none()
        && old.role == new.role
        && strsim::normalized_levenshtein(&start(old), &start(new)) >= 0.5
}

/// `None` when the diff does not fit the budget.
pub(crate) fn diff(old: &Baseline, nodes: &[Node], budget: usize, writer: &mut Writer<'_>) -> Option<Diff> {
    let old_refs: Vec<_> = old
        .nodes
        .iter()
        .zip(&old.sightings)
        .map(|(node, seen)| seen.reference.or_else(|| writer.refs.peek(node)))
        .collect();
    let new_refs: Vec<_> = nodes.iter().map(|node| writer.refs.peek(node)).collect();
    let keys = |nodes: &[Node], refs: &[Option<Ref>]| {
        nodes.iter().zip(refs).map(|(node, reference)| key(node, *reference)).collect::<Vec<_>>()
    };
    let (old_keys, new_keys) = (keys(&old.nodes, &old_refs), keys(nodes, &new_refs));
    let ops = similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        &old_keys,
        &new_keys,
        Some(Instant::now() + COMPARE_TIME),
    );

    let mut marks: Vec<Option<Mark>> = vec![None; nodes.len()];
    let mut shown = vec![false; nodes.len()];
    let mut same_options = HashSet::new();
    let mut left: HashMap<u64, Vec<usize>> = HashMap::new();
    for (tag, before, after) in ops.iter().map(similar::DiffOp::as_tag_tuple) {
        if tag == DiffTag::Equal {
            for (was, now) in before.zip(after) {
                shown[now] = old.sightings[was].shown;
                let differs = old.nodes[was] != nodes[now] && line(&old.nodes[was], None) != line(&nodes[now], None);
                if !shown[now] && nodes[now].place != Place::OffScreen {
                    marks[now] = Some(Mark::New);
                } else if differs {
                    same_options.extend((shown[now] && old.nodes[was].options == nodes[now].options).then_some(now));
                    marks[now] = Some(Mark::Changed);
                }
            }
        } else {
            before.for_each(|was| left.entry(old_keys[was]).or_default().push(was));
            after.for_each(|now| marks[now] = Some(Mark::New));
        }
    }
    let replaced = ops.iter().filter(|op| op.tag() != DiffTag::Equal);
    for now in replaced.clone().flat_map(similar::DiffOp::new_range) {
        if left.get_mut(&new_keys[now]).and_then(Vec::pop).is_some() {
            marks[now] = Some(Mark::Moved);
        }
    }
    let mut gone: Vec<usize> = left.into_values().flatten().collect();
    gone.sort_unstable();
    for op in replaced.filter(|op| op.old_range().len() <= 20 && op.new_range().len() <= 20) {
        for now in op.new_range() {
            let edited = |was: &usize| op.old_range().contains(was) && is_edit(&old.nodes[*was], &nodes[now]);
            if let Some(at) = gone.iter().position(edited).filter(|_| marks[now] == Some(Mark::New)) {
                gone.remove(at);
                marks[now] = Some(Mark::Changed);
            }
        }
    }

    let endings = endings(old, &old_refs, &gone, writer);
    let marked: Vec<_> = marks.iter().enumerate().filter_map(|(index, mark)| Some((index, (*mark)?))).collect();
    let mut room = budget.checked_sub(endings.iter().map(|line| line.chars().count() + 1).sum())?;
    let mut lines = Vec::new();
    let mut outer_depths = Vec::new();
    let mut planned = Vec::new();
    for (position, &(index, mark)) in marked.iter().enumerate() {
        // Lines are indented under a parent that is part of the same run.
        let continues = position > 0 && marked[position - 1].0 + 1 == index;
        outer_depths.retain(|depth| continues && *depth < nodes[index].depth);
        let sign = if mark == Mark::New { '+' } else { '~' };
        let (start, end) =
            (format!("{sign} {}", "  ".repeat(outer_depths.len())), if mark == Mark::Moved { " (moved)" } else { "" });
        outer_depths.push(nodes[index].depth);
        room = room.checked_sub(start.len() + writer.measure(&nodes[index], position) + end.len() + 1)?;
        planned.push((start, index, end));
    }
    for (start, index, end) in planned {
        let node = &nodes[index];
        // The caller knows the options already.
        let text = if same_options.contains(&index) {
            writer.write(&Node { options: [].into(), ..node.clone() })
        } else {
            writer.write(node)
        };
        lines.push(format!("{start}{text}{end}"));
        shown[index] = true;
    }
    lines.extend(endings);
    Some(Diff { text: lines.join("\n"), shown })
}

fn endings(old: &Baseline, old_refs: &[Option<Ref>], gone: &[usize], writer: &Writer<'_>) -> Vec<String> {
    let refs: Vec<_> = gone.iter().filter_map(|&was| old_refs[was]).map(|reference| reference.to_string()).collect();
    let was_read =
        |was: &&usize| old.sightings[**was].shown && old_refs[**was].is_none() && !old.nodes[**was].name.is_empty();
    let read: Vec<_> = gone.iter().filter(was_read).collect();
    let brief = |was: &&usize| quote(&clip(&writer.secrets.mask(&*old.nodes[**was].name), 40));
    let mut texts: Vec<_> = read.iter().take(MAX_GONE_TEXTS).map(brief).collect();
    if read.len() > MAX_GONE_TEXTS {
        texts.push(format!("and {} more", read.len() - MAX_GONE_TEXTS));
    }
    let labelled = [("gone:", refs), ("gone text:", texts)];
    labelled
        .into_iter()
        .filter(|(_, items)| !items.is_empty())
        .map(|(label, items)| format!("{label} {}", items.join(" ")))
        .collect()
}
