//! One look at a UI tree, with all that is worked out from it. The cost of that is in proportion to its size.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
    sync::Arc,
};

use tokio::{sync::OnceCell, time::Instant};
use touchline_engine::model::{DocumentId, NodeId, Rect};
use touchline_proto::{Error, Reason, Result};

use super::{
    Element, Source,
    identity::{self, Lineage},
    naming::{self, Naming},
    reach::{self, Reach},
};
use crate::picture::Frame;

pub(crate) struct Screen {
    pub elements: Vec<Element>,
    pub area: Rect,
    pub app: String,
    pub process: u32,
    pub unread: Option<Error>,
    pub ids: Vec<NodeId>,
    pub(super) reach: Vec<Reach>,
    pub(super) names: Vec<Naming>,
    pub(super) lineage: Lineage,
    pub(super) arrived: Instant,
    pub(super) frame: Arc<OnceCell<Frame>>,
    pub(super) keyboard: OnceCell<Option<Rect>>,
    /// Where the elements were at the look before.
    earlier: HashMap<NodeId, Rect>,
    places: HashMap<NodeId, usize>,
}

impl Screen {
    /// `before` is an earlier look at the same document.
    pub fn new(
        Source { elements, area, app, process, unread }: Source,
        document: DocumentId,
        before: Option<&Self>,
    ) -> Self {
        let reach = reach::of(&elements, area);
        let mut names = naming::of(&elements, &reach);
        let (ids, lineage) = identity::assign(&elements, &mut names, document, before);
        let seen = |before: &Self| before.ids.iter().copied().zip(before.elements.iter().map(|it| it.bounds)).collect();
        Self {
            places: ids.iter().copied().zip(0..).collect(),
            earlier: before.map(seen).unwrap_or_default(),
            arrived: Instant::now(),
            frame: Arc::default(),
            keyboard: OnceCell::new(),
            elements,
            area,
            app,
            process,
            unread,
            ids,
            reach,
            names,
            lineage,
        }
    }

    pub fn document(&self) -> DocumentId {
        self.ids[0].document()
    }

    pub fn place(&self, node: NodeId) -> Result<usize> {
        self.places.get(&node).copied().ok_or_else(|| Error::new(Reason::StaleRef, "the element was removed"))
    }

    /// An element and all that is in it.
    pub fn subtree(&self, place: usize) -> Range<usize> {
        place..self.elements[place].end
    }

    /// An element, and then all that it is in.
    pub fn lineage_of(&self, place: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(place), |place| self.elements[*place].parent)
    }

    /// The element if it is a control, or else the one that it is in.
    pub fn control_around(&self, place: usize) -> usize {
        if self.elements[place].is_control { place } else { self.reach[place].control.unwrap_or(place) }
    }

    pub fn bounds(&self, place: usize) -> Rect {
        let bounds = self.elements[place].bounds;
        Rect { width: bounds.width.max(0.0), height: bounds.height.max(0.0), ..bounds }
    }

    pub(super) fn earlier_bounds(&self, place: usize) -> Option<Rect> {
        self.earlier.get(&self.ids[place]).copied()
    }

    /// A number that differs once those elements look different. Without `digits`, a ticking clock makes no difference.
    pub(super) fn print(&self, places: impl Iterator<Item = usize>, digits: bool) -> u64 {
        let mut hasher = DefaultHasher::new();
        for element in places.map(|place| &self.elements[place]) {
            let Rect { x, y, width, height } = element.bounds;
            let says = [element.words(), element.value.as_deref().unwrap_or_default()];
            // Digits are of different widths.
            let ticks = !digits && element.words().contains(|c: char| c.is_ascii_digit());
            (if ticks { [0.0, y, 0.0, height] } else { [x, y, width, height] }).map(f64::to_bits).hash(&mut hasher);
            (&element.tag, element.checked, element.disabled, element.hidden, element.selected, element.pressed)
                .hash(&mut hasher);
            says.concat().chars().filter(|c| digits || !c.is_ascii_digit()).for_each(|c| c.hash(&mut hasher));
        }
        hasher.finish()
    }
}
