//! Keys, and sequences of actions.

use serde_json::Value;
use touchline_drivers::{json::Fields, webdriver::key_name};
use touchline_proto::MASK;

use super::{Names, Wording, names::element_id};
use crate::recorder::Sway;

/// With `is_secret`, only the keys that are no characters show.
pub fn keys_in_words(text: &str, is_secret: bool) -> String {
    let mut words = String::new();
    text.chars().for_each(|key| add_key(&mut words, key, is_secret));
    words
}

fn add_key(words: &mut String, key: char, is_secret: bool) {
    match key_name(key) {
        Some(name) => *words += &format!("{{{name}}}"),
        None if !is_secret => words.push(key),
        None if words.ends_with(MASK) => {}
        None => *words += MASK,
    }
}

/// What a field would hold of it.
pub fn without_keys(text: &str) -> String {
    text.chars().filter(|key| key_name(*key).is_none() && *key != '\n').collect()
}

/// Characters go to whatever has the focus, which may be a password field, so only those of a shortcut show.
fn keyboard(actions: &[Value]) -> String {
    let (mut words, mut shortcuts) = (String::new(), 0u32);
    for action in actions {
        let (key, is_down) = (action.text("value"), action["type"] == "keyDown");
        if matches!(key, "\u{E009}" | "\u{E00A}" | "\u{E03D}") {
            shortcuts = if is_down { shortcuts + 1 } else { shortcuts.saturating_sub(1) };
        }
        key.chars().filter(|_| is_down).for_each(|key| add_key(&mut words, key, shortcuts == 0));
    }
    words
}

fn origin(action: &Value) -> Option<&str> {
    element_id(&action["origin"]).or_else(|| element_id(&action["origin"]["element"]))
}

/// `sources` are the keyboards, pointers and wheels, each with its actions.
pub fn actions(sources: &[Value], names: &Names) -> Wording {
    let of = |kind: &'static str| sources.iter().filter(move |it| it["type"] == kind).map(|it| it.list("actions"));
    let moves: Vec<_> = of("pointer").chain(of("wheel")).flatten().filter(|it| it["type"] != "pause").collect();
    let count = |kind: &str| moves.iter().filter(|it| it["type"] == kind).count();
    let is_drag = moves.windows(2).any(|pair| pair[0]["type"] == "pointerDown" && pair[1]["type"] == "pointerMove");
    let is_touch = sources.iter().any(|it| it["parameters"]["pointerType"] == "touch");
    let keys: String = of("key").map(keyboard).collect();
    let (method, title) = match (count("pointerDown"), count("pointerUp")) {
        _ if is_drag => {
            if is_touch {
                ("Swipe", "Swipe")
            } else {
                ("Drag", "Drag")
            }
        }
        (2, 2) => ("Click", "Double click"),
        (1.., 1..) if is_touch => ("Click", "Tap"),
        (1.., 1..) if moves.iter().any(|it| it["button"] == 2) => ("Click", "Right click"),
        (1.., 1..) => ("Click", "Click"),
        (1.., 0) => ("Click", "Hold"),
        (0, 1..) => ("Click", "Release"),
        _ if count("scroll") > 0 => ("Scroll", "Scroll"),
        _ if count("pointerMove") > 0 => ("Hover", "Hover"),
        _ if !keys.is_empty() => ("Press", "Press"),
        _ => ("Command", "Perform actions"),
    };
    let place = |action: &&Value| {
        let point = || format!("({}, {})", action.number("x"), action.number("y"));
        match origin(action) {
            Some(element) => names.of(element),
            None if action["origin"] == "pointer" => format!("{} further", point()),
            None => point(),
        }
    };
    let mut places: Vec<_> = moves.iter().filter(|it| it.get("x").is_some()).map(place).collect();
    places.dedup();
    let element = moves.iter().find_map(|action| origin(action)).map(str::to_owned);
    Wording { target: places.join(" to "), element, ..Wording::new(method, title, Sway::Input) }.saying(keys)
}
