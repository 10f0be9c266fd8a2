//! What a person can see of each element, and what is in the way of a finger.

use touchline_engine::model::{Point, Rect};

use super::{Element, Layer, Screen};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    OnScreen,
    /// It is in a list, which can bring it on screen.
    ScrolledAway,
    /// It is where the screen is, but the platform says that it does not show.
    Covered,
    Gone,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Reach {
    pub presence: Presence,
    pub behind_modal: bool,
    /// The part that the screen and the lists around it leave.
    pub shown: Option<Rect>,
    /// The nearest list around it.
    pub scroller: Option<usize>,
    /// The nearest control around it.
    pub control: Option<usize>,
}

impl Reach {
    /// As on a web page, what only needs scrolling to counts.
    pub fn is_visible(&self) -> bool {
        matches!(self.presence, Presence::OnScreen | Presence::ScrolledAway)
    }
}

fn modal(elements: &[Element]) -> Option<usize> {
    elements.iter().rposition(|it| it.layer == Layer::Modal && !it.hidden)
}

pub(super) fn of(elements: &[Element], area: Rect) -> Vec<Reach> {
    let modal = modal(elements);
    let keyboard = elements.iter().find(|it| it.layer == Layer::Keyboard && !it.hidden).map(|it| it.bounds);
    let mut all: Vec<Reach> = Vec::with_capacity(elements.len());
    for (place, element) in elements.iter().enumerate() {
        let parent = element.parent.map(|parent| (parent, &elements[parent], all[parent]));
        let scroller = parent.and_then(|(at, outer, reach)| if outer.scrolls { Some(at) } else { reach.scroller });
        let scroller = scroller.filter(|_| !element.floats);
        let control = parent.and_then(|(at, outer, reach)| if outer.is_control { Some(at) } else { reach.control });
        let window = scroller.map_or(Some(area), |scroller| all[scroller].shown);
        let shown = window.and_then(|window| window.overlap(element.bounds));
        let can_scroll = scroller.is_some_and(|scroller| all[scroller].is_visible());
        let is_outside = window.is_none_or(|window| !window.contains(element.bounds.centre()));
        // iOS gives what is in a far row some place of no meaning.
        let is_in_far_row = parent.is_some_and(|(_, _, reach)| reach.presence == Presence::ScrolledAway);
        let presence = match shown {
            // The keyboard is put away for what is under it.
            Some(shown) if !element.hidden || keyboard.is_some_and(|keyboard| keyboard.contains(shown.centre())) => {
                Presence::OnScreen
            }
            _ if can_scroll && (shown.is_some() || is_outside || is_in_far_row) => Presence::ScrolledAway,
            Some(_) => Presence::Covered,
            None => Presence::Gone,
        };
        let is_in_front = |modal| place == modal || element.layer == Layer::Keyboard || element.is_sighted;
        let behind_modal =
            modal.is_some_and(|modal| !is_in_front(modal) && parent.is_none_or(|(_, _, reach)| reach.behind_modal));
        all.push(Reach { presence, behind_modal, shown, scroller, control });
    }
    all
}

impl Screen {
    pub(super) fn modal(&self) -> Option<usize> {
        modal(&self.elements)
    }

    /// What would get a touch that is meant for the element, and where.
    pub(super) fn covers(&self, place: usize) -> Vec<(usize, Rect)> {
        let Some(target) = self.reach[place].shown else {
            return Vec::new();
        };
        let is_apart = |other: usize| !self.subtree(place).contains(&other) && !self.subtree(other).contains(&place);
        let cover = |(other, reach): (usize, &Reach)| {
            let shown = reach.shown.filter(|shown| shown.overlap(target).is_some())?;
            (reach.presence == Presence::OnScreen
                && !reach.behind_modal
                && is_apart(other)
                && self.is_over(other, place))
            .then_some((other, shown))
        };
        self.reach.iter().enumerate().filter_map(cover).collect()
    }

    /// What shows in a view that is drawn over the element at `point`, and does not say whether it takes touches.
    pub fn possible_cover(&self, place: usize, point: Point) -> Option<usize> {
        let shows =
            |other: &usize| self.reach[*other].presence == Presence::OnScreen && !self.reach[*other].behind_modal;
        let mut other = self.elements[place].end;
        while other < self.elements.len() {
            if shows(&other) && self.reach[other].shown.is_some_and(|shown| shown.contains(point)) {
                match self.subtree(other).filter(shows).find(|inner| self.names[*inner].is_line) {
                    None => other = self.elements[other].end - 1,
                    line => return line,
                }
            }
            other += 1;
        }
        None
    }

    /// The window or menu that an element is in, or else the root.
    pub fn plane_of(&self, place: usize) -> usize {
        self.lineage_of(place).find(|outer| self.elements[*outer].floats).unwrap_or(0)
    }

    /// Neither is in the other.
    fn is_over(&self, cover: usize, place: usize) -> bool {
        let scrolls_past = |moving: usize, fixed: usize| {
            let lists = self.lineage_of(moving).filter(|outer| self.elements[*outer].scrolls);
            lists.into_iter().any(|list| !self.subtree(list).contains(&fixed))
        };
        match self.elements[cover].layer {
            // Whichever window is meant is brought to the front.
            _ if self.plane_of(cover) != self.plane_of(place) && !self.reach[place].behind_modal => return false,
            Layer::Keyboard | Layer::Modal => return true,
            Layer::Bar if scrolls_past(place, cover) => return true,
            // Rows scroll under it.
            _ if self.elements[cover].role == "columnheader" && self.elements[place].role != "columnheader" => {
                return true;
            }
            _ if !self.elements[cover].takes_touches => return false,
            _ => {}
        }
        let branch = |from: usize, other: usize| {
            self.lineage_of(from).take_while(|outer| !self.subtree(*outer).contains(&other)).last().unwrap_or(from)
        };
        let (theirs, ours) = (branch(cover, place), branch(place, cover));
        match (self.elements[theirs].drawing_order, self.elements[ours].drawing_order) {
            (Some(theirs), Some(ours)) if theirs != ours => theirs > ours,
            _ => theirs > ours && (scrolls_past(place, cover) || !scrolls_past(cover, place)),
        }
    }

    pub(super) fn element_at(&self, point: Point) -> Option<usize> {
        let is_there = |place: &usize| {
            let reach = &self.reach[*place];
            reach.presence == Presence::OnScreen && reach.shown.is_some_and(|shown| shown.contains(point))
        };
        let matters = |place: &usize| self.names[*place].is_line || self.elements[*place].takes_touches;
        (0..self.elements.len()).rev().filter(is_there).find(matters)
    }
}
