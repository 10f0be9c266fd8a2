//! Chooses the lines that fit a budget, and says how to get the rest.

use super::{Writer, clip, line, quote};
use crate::model::{Node, Place};

/// The most that a note about left-out lines takes.
const GAP_CHARS: usize = 44;
const ADVICE: &str = "; or use find, target or max_chars";

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Selection<'a> {
    pub find: Option<&'a str>,
    /// The line to start at. `None`: the viewport.
    pub cursor: Option<usize>,
}

pub(crate) struct Snapshot {
    pub text: String,
    pub next_cursor: Option<usize>,
    pub shown: Vec<bool>,
}

fn indent(node: &Node) -> usize {
    2 * usize::from(node.depth.min(10))
}

struct Chooser<'a> {
    nodes: &'a [Node],
    writer: &'a Writer<'a>,
    shown: Vec<bool>,
    count: usize,
    room: usize,
}

impl Chooser<'_> {
    /// Takes all of `lines` or none. A line that joins no other pays for a note on the gap that it leaves.
    fn take(&mut self, lines: &[usize]) -> bool {
        let new: Vec<_> = lines.iter().copied().filter(|&index| !self.shown[index]).collect();
        let cost = |&index: &usize| {
            let joins = index == 0 || self.shown[index - 1] || new.contains(&(index - 1));
            let node = &self.nodes[index];
            indent(node) + self.writer.measure(node, self.count + new.len()) + 3 + if joins { 0 } else { GAP_CHARS }
        };
        let Some(room) = self.room.checked_sub(new.iter().map(cost).sum()) else { return false };
        (self.room, self.count) = (room, self.count + new.len());
        new.into_iter().for_each(|index| self.shown[index] = true);
        true
    }

    fn take_while_room(&mut self, lines: impl IntoIterator<Item = usize>) -> bool {
        lines.into_iter().all(|index| self.take(&[index]))
    }
}

/// A match, the lines beside it, and the group that it is in.
fn with_surroundings(nodes: &[Node], index: usize) -> Vec<usize> {
    let parent = nodes[..index].iter().rposition(|outer| outer.depth < nodes[index].depth);
    let is_short = |&other: &usize| other == index || nodes.get(other).is_some_and(|node| node.name.len() <= 200);
    let beside = (index.saturating_sub(1)..=index + 1).filter(is_short);
    parent.filter(|parent| parent + 1 < index).into_iter().chain(beside).collect()
}

pub(crate) fn snapshot(nodes: &[Node], selection: Selection<'_>, budget: usize, writer: &mut Writer<'_>) -> Snapshot {
    let count = nodes.len();
    let chooser = |room| Chooser { nodes, writer, shown: vec![false; count], count: 0, room };
    let mut chosen = chooser(budget - GAP_CHARS - ADVICE.len());
    let mut start = selection.cursor.unwrap_or(0).min(count);
    let mut wanted: Vec<usize> = (start..count).collect();
    if let Some(find) = selection.find {
        let needle = find.to_lowercase();
        wanted.retain(|&index| contains(&nodes[index], &needle, writer));
        if wanted.is_empty() {
            let text = format!("No line contains {}.", quote(&clip(find, 100)));
            return Snapshot { text, next_cursor: None, shown: chosen.shown };
        }
        wanted.iter().all(|&index| chosen.take(&with_surroundings(nodes, index)) || chosen.take(&[index]));
    } else if !chosen.take_while_room(start..count) && selection.cursor.is_none() {
        chosen = chooser(budget - GAP_CHARS - ADVICE.len());
        let at = |place| (0..count).filter(move |&index| nodes[index].place == place);
        // A group such as `main` is on screen wherever the page is scrolled to.
        let is_leaf = |&index: &usize| nodes.get(index + 1).is_none_or(|next| next.depth <= nodes[index].depth);
        start = at(Place::Screen).find(is_leaf).unwrap_or(0);
        wanted.drain(..start);
        chosen.take_while_room(at(Place::Screen));
        chosen.take_while_room(at(Place::Pinned));
        chosen.take_while_room(start..count);
    }

    let mut shown = chosen.shown;
    // Even a line that is longer than the budget shows, cut, so that a cursor always moves on.
    let oversized = wanted.first().copied().filter(|_| !shown.contains(&true));
    oversized.into_iter().for_each(|index| shown[index] = true);
    let next_cursor = wanted.iter().copied().find(|&index| !shown[index]);

    let mut lines = Vec::new();
    let mut index = selection.cursor.unwrap_or(0).min(count);
    while index < count {
        let gap = shown[index..].iter().take_while(|shown| !**shown).count();
        if gap == 0 {
            let text = format!("{}- {}", " ".repeat(indent(&nodes[index])), writer.write(&nodes[index]));
            let room = budget - 2 * GAP_CHARS - ADVICE.len();
            lines.push(if oversized.is_some() { clip(&text, room).into_owned() } else { text });
        } else if selection.find.is_none() || (!lines.is_empty() && index + gap < count) {
            lines.push(format!("… {gap} more lines: cursor=\"{index}\""));
        }
        index += gap.max(1);
    }
    match (selection.find, next_cursor) {
        (Some(_), Some(next)) => {
            let more = wanted.iter().filter(|&&index| !shown[index]).count();
            lines.push(format!("… {more} more matches: find again with cursor=\"{next}\""));
        }
        (None, _) => lines.iter_mut().rfind(|line| line.starts_with('…')).into_iter().for_each(|gap| *gap += ADVICE),
        _ => {}
    }
    Snapshot { text: lines.join("\n"), next_cursor, shown }
}

fn contains(node: &Node, needle: &str, writer: &Writer<'_>) -> bool {
    let has = |text: &str| writer.secrets.mask(text).to_lowercase().contains(needle);
    has(&node.name) || has(&line(node, writer.refs.peek(node)))
}
