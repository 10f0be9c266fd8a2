//! The selectors that mean the same on every platform, for one that has none of its own.

use std::collections::HashMap;

use touchline_engine::{query::normalize, quote};
use touchline_proto::v1::Selector;

use super::Screen;

/// A selector string loses the white space at its ends, and a long one is not worth keeping.
fn is_fit(text: &str) -> bool {
    (1..=200).contains(&text.len()) && text.trim() == text
}

/// All that find the element, among others maybe, best first.
fn candidates(screen: &Screen, place: usize) -> Vec<(&'static str, String)> {
    let (element, naming) = (&screen.elements[place], &screen.names[place]);
    let has_role = naming.is_line && !element.role.is_empty();
    let by_role = |name: &String| ("role", format!("role={}[name={}]", element.role, quote(name)));
    let mut names = vec![&naming.name, &naming.caption];
    names.dedup();
    let (text, sought) =
        (normalize(&element.text), element.attribute("ocr").map(|selector| ("ocr", selector.to_owned())));
    let by_id = is_fit(&element.test_id).then(|| ("test id", format!("testid={}", element.test_id)));
    let by_text = (is_fit(&text) && !element.is_unlisted).then(|| ("text", format!("text={text}")));
    let by_names = names.into_iter().filter(|name| has_role && is_fit(name)).map(by_role);
    by_id.into_iter().chain(by_names).chain(by_text).chain(sought).collect()
}

/// For each element, those that find it alone.
pub(super) fn portable(screen: &Screen, places: &[usize]) -> Vec<Vec<Selector>> {
    let mut counts: HashMap<String, usize> = HashMap::new();
    let shown = screen.subtree(0).filter(|place| screen.reach[*place].is_visible());
    shown
        .flat_map(|place| candidates(screen, place))
        .for_each(|(_, selector)| *counts.entry(selector).or_default() += 1);
    let unique = |place: &usize| {
        let own = candidates(screen, *place).into_iter().filter(|(_, selector)| counts.get(selector) == Some(&1));
        own.map(|(strategy, selector)| Selector { selector, strategy: strategy.into() }).collect()
    };
    places.iter().map(unique).collect()
}
