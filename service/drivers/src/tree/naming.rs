//! Which elements get a line in a snapshot, what each is called, and what tells it from its namesakes.

use std::collections::HashMap;

use touchline_engine::{model::Rect, query::normalize};
use touchline_proto::clip;

use super::{
    Element,
    reach::{Presence, Reach},
};

const MAX_NEAR_CHARS: usize = 60;
/// How far up a neighbour is looked for.
const MAX_NEAR_LEVELS: usize = 6;
const MAX_NEAR_DISTANCE: f64 = 200.0;

#[derive(Debug, Default)]
pub(super) struct Naming {
    pub name: String,
    /// A control's first text, which people call it by even if it has a label.
    pub caption: String,
    /// The text around a control.
    pub near: String,
    /// Its role and name are another's too, or it has no name.
    pub is_vague: bool,
    /// It is vague now or was so earlier, so `near` is part of what it is.
    pub needs_near: bool,
    pub is_line: bool,
}

pub(super) fn of(elements: &[Element], reach: &[Reach]) -> Vec<Naming> {
    let own = |element: &Element| Naming { name: normalize(element.words()), ..Naming::default() };
    let mut names: Vec<_> = elements.iter().map(own).collect();
    let is_text = |place: usize| {
        !elements[place].is_control && !elements[place].is_unlisted && reach[place].presence != Presence::Gone
    };

    // A badge or a count often comes before the words.
    let has_letters = |text: &str| text.contains(char::is_alphabetic);
    for place in (0..elements.len()).filter(|place| is_text(*place)) {
        let Some(control) = reach[place].control else { continue };
        let (caption, text) = (&names[control].caption, &names[place].name);
        if caption.is_empty() || (!has_letters(caption) && has_letters(text)) {
            names[control].caption = text.clone();
        }
    }
    for (naming, element) in names.iter_mut().zip(elements) {
        if naming.name.is_empty() && element.value.as_deref().map(normalize).as_ref() != Some(&naming.caption) {
            naming.name.clone_from(&naming.caption);
        }
    }

    for (place, element) in elements.iter().enumerate() {
        let name = &names[place].name;
        let says_it = |control: usize| {
            names[control].name.contains(name)
                || elements[control].value.as_deref().map(normalize).as_ref() == Some(name)
        };
        let is_said = reach[place].control.is_some_and(says_it);
        names[place].is_line = match reach[place].presence {
            _ if reach[place].behind_modal || element.is_unlisted => false,
            Presence::Gone => false,
            Presence::Covered => element.is_control && !name.is_empty(),
            _ if element.is_control || element.scrolls => true,
            _ if element.role.is_empty() || element.role == "img" => !name.is_empty() && !is_said,
            _ => name.is_empty() || !is_said,
        };
    }
    mark_vague(elements, &mut names);
    find_neighbours(elements, reach, &mut names);
    names
}

fn mark_vague(elements: &[Element], names: &mut [Naming]) {
    let controls = || (0..elements.len()).filter(|place| elements[*place].is_control);
    let mut counts: HashMap<_, usize> = HashMap::new();
    for place in controls().filter(|place| names[*place].is_line) {
        *counts.entry((elements[place].role, &*names[place].name)).or_default() += 1;
    }
    let has_namesake = |place: usize| counts.get(&(elements[place].role, &*names[place].name)) > Some(&1);
    let vague: Vec<_> = controls().filter(|place| names[*place].name.is_empty() || has_namesake(*place)).collect();
    vague.into_iter().for_each(|place| names[place].is_vague = true);
}

/// How far a text is from a control that it could be the label of: one that is beside it, or just under it.
fn gap(text: Rect, control: Rect) -> Option<u64> {
    let across = (control.x - text.x - text.width).max(text.x - control.x - control.width);
    let down = control.y - text.y - text.height;
    let is_beside = (control.y..control.y + control.height).contains(&text.centre().y);
    let is_above = across < 0.0 && (0.0..text.height).contains(&down);
    let distance = if is_beside { across.max(0.0) } else { MAX_NEAR_DISTANCE / 2.0 + down };
    ((is_beside || is_above) && distance <= MAX_NEAR_DISTANCE).then_some(distance as u64)
}

/// The row that a control is in, or else the closest text, before it rather than after.
fn find_neighbours(elements: &[Element], reach: &[Reach], names: &mut [Naming]) {
    let tells = |place: usize| {
        let naming = &names[place];
        naming.is_line && !naming.name.is_empty() && !elements[place].is_control
    };
    let texts: Vec<_> = (0..elements.len()).filter(|place| tells(*place)).collect();
    // The order of a desktop's widgets says little about where they are.
    let has_windows = elements.iter().any(|element| element.floats);
    let neighbour = |place: usize| {
        if let Some(row) = reach[place].control.filter(|row| !names[*row].name.is_empty()) {
            return Some(row);
        }
        if has_windows {
            let own = elements[place].bounds;
            let free = texts.iter().filter(|text| reach[**text].control.is_none() && elements[**text].role.is_empty());
            return free
                .filter_map(|text| Some((gap(elements[*text].bounds, own)?, *text)))
                .min()
                .map(|(_, text)| text);
        }
        let before = texts[..texts.partition_point(|text| *text < place)].last().copied();
        let after = texts.get(texts.partition_point(|text| *text <= place)).copied();
        let around = std::iter::successors(Some(place), |inner| elements[*inner].parent).take(MAX_NEAR_LEVELS);
        around
            .into_iter()
            .find_map(|outer| before.into_iter().chain(after).find(|text| (outer..elements[outer].end).contains(text)))
    };
    let controls = (0..elements.len()).filter(|place| elements[*place].is_control);
    let found: Vec<_> = controls.filter_map(|place| Some((place, neighbour(place)?))).collect();
    for (place, text) in found {
        names[place].near = clip(&names[text].name, MAX_NEAR_CHARS).into_owned();
    }
}
