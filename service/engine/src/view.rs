//! The interface as text: lines, refs, snapshots within a budget, and diffs.

mod diff;
mod line;
mod refs;
mod snapshot;

use touchline_proto::{Error, Result};

pub use self::line::quote;
pub(crate) use self::{
    diff::diff,
    line::{clip, line},
    refs::{Ref, Refs, is_same},
    snapshot::{Selection, snapshot},
};
use crate::{model::Node, secrets::Secrets};

const DEFAULT_BUDGET: usize = 12_000;
const MIN_BUDGET: usize = 200;

/// The number of characters that a request's `max_chars` allows.
pub(crate) fn budget(max_chars: Option<u32>) -> Result<usize> {
    match max_chars.map(|chars| chars as usize) {
        None => Ok(DEFAULT_BUDGET),
        Some(0) => Ok(usize::MAX),
        Some(chars @ MIN_BUDGET..) => Ok(chars),
        Some(_) => Err(Error::invalid(format!("max_chars is at least {MIN_BUDGET}, or 0 for no budget"))),
    }
}

/// A node's line, without a ref.
pub fn plain_line(node: &Node) -> String {
    line(node, None)
}

/// Writes lines, and gives a node its ref when it is first shown.
pub(crate) struct Writer<'a> {
    pub refs: &'a mut Refs,
    pub secrets: &'a Secrets,
}

impl Writer<'_> {
    pub fn write(&mut self, node: &Node) -> String {
        let (reference, mut node) = (self.refs.issue(node), node.clone());
        self.secrets.mask_value(&mut node);
        self.secrets.mask(line(&node, reference)).into_owned()
    }

    /// At least the length of what `write` would give, if up to `others` nodes get their refs first.
    fn measure(&self, node: &Node, others: usize) -> usize {
        let reference = node.id.map(|_| self.refs.after(others));
        self.secrets.mask(line(node, reference)).chars().count()
    }
}

/// A line as the caller last knew it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Sighting {
    pub reference: Option<Ref>,
    pub shown: bool,
}

/// What the next diff is taken against.
#[derive(Debug, Default)]
pub(crate) struct Baseline {
    pub nodes: Vec<Node>,
    pub sightings: Vec<Sighting>,
}

impl Baseline {
    pub fn new(nodes: Vec<Node>, shown: &[bool], refs: &Refs) -> Self {
        let sightings = nodes.iter().zip(shown).map(|(node, &shown)| Sighting { reference: refs.peek(node), shown });
        Self { sightings: sightings.collect(), nodes }
    }
}

#[cfg(test)]
mod tests;
