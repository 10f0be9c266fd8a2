//! Keys by their W3C names, on a US keyboard.

use touchline_proto::{Error, Result};
use unicode_segmentation::UnicodeSegmentation;

use crate::{input::Input, view::quote};

/// The name, the legacy `keyCode`, and other spellings.
const NAMED: &[(&str, u16, &[&str])] = &[
    ("Backspace", 8, &[]),
    ("Tab", 9, &[]),
    ("Enter", 13, &["Return"]),
    ("Shift", 16, &[]),
    ("Control", 17, &["Ctrl"]),
    ("Alt", 18, &["Option"]),
    ("Pause", 19, &[]),
    ("CapsLock", 20, &[]),
    ("Escape", 27, &["Esc"]),
    ("PageUp", 33, &[]),
    ("PageDown", 34, &[]),
    ("End", 35, &[]),
    ("Home", 36, &[]),
    ("ArrowLeft", 37, &["Left"]),
    ("ArrowUp", 38, &["Up"]),
    ("ArrowRight", 39, &["Right"]),
    ("ArrowDown", 40, &["Down"]),
    ("Insert", 45, &[]),
    ("Delete", 46, &["Del"]),
    ("Meta", 91, &["Cmd", "Command", "Super"]),
    ("ContextMenu", 93, &[]),
];

/// The character, its shifted form, the key's `code` and its `keyCode`.
const PUNCTUATION: &[(char, char, &str, u16)] = &[
    (' ', ' ', "Space", 32),
    (';', ':', "Semicolon", 186),
    ('=', '+', "Equal", 187),
    (',', '<', "Comma", 188),
    ('-', '_', "Minus", 189),
    ('.', '>', "Period", 190),
    ('/', '?', "Slash", 191),
    ('`', '~', "Backquote", 192),
    ('[', '{', "BracketLeft", 219),
    ('\\', '|', "Backslash", 220),
    (']', '}', "BracketRight", 221),
    ('\'', '"', "Quote", 222),
];
const SHIFTED_DIGITS: &str = ")!@#$%^&*(";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Modifier {
    Alt,
    Control,
    Meta,
    Shift,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Key {
    /// `KeyboardEvent.key`.
    pub name: String,
    /// `KeyboardEvent.code`; empty for a character that is not on the keyboard.
    pub code: String,
    pub key_code: u16,
    /// What it types.
    pub text: Option<char>,
    /// The character needs Shift.
    pub shifted: bool,
}

impl Key {
    pub fn modifier(&self) -> Option<Modifier> {
        match self.name.as_str() {
            "Alt" => Some(Modifier::Alt),
            "Control" => Some(Modifier::Control),
            "Meta" => Some(Modifier::Meta),
            "Shift" => Some(Modifier::Shift),
            _ => None,
        }
    }

    fn of_char(c: char) -> Self {
        let (code, key_code, shifted) = if c.is_ascii_alphabetic() {
            let upper = c.to_ascii_uppercase();
            (format!("Key{upper}"), upper as u16, c == upper)
        } else if let Some(digit) = "0123456789".find(c).or_else(|| SHIFTED_DIGITS.find(c)) {
            (format!("Digit{digit}"), 48 + digit as u16, !c.is_ascii_digit())
        } else if let Some(&(plain, _, code, key_code)) = PUNCTUATION.iter().find(|key| c == key.0 || c == key.1) {
            (code.to_owned(), key_code, c != plain)
        } else {
            (String::new(), 0, false)
        };
        Self { name: c.to_string(), code, key_code, text: Some(c), shifted }
    }

    fn named(name: &str) -> Option<Self> {
        let is = |known: &str| known.eq_ignore_ascii_case(name);
        if is("ControlOrMeta") {
            return Self::named(if cfg!(target_os = "macos") { "Meta" } else { "Control" });
        }
        let mut chars = name.strip_prefix("Digit").unwrap_or(name).chars();
        if let (Some(c), None) = (chars.next(), chars.next()) {
            return (!c.is_control() && c.len_utf16() == 1).then(|| Self::of_char(c));
        }
        let letter = ('a'..='z').find(|letter| is(&format!("Key{letter}")));
        if let Some(c) = letter.or_else(|| PUNCTUATION.iter().find(|key| is(key.2)).map(|key| key.0)) {
            return Some(Self::of_char(c));
        }
        let function = (1..=24).map(|number| (format!("F{number}"), 111 + number)).find(|(name, _)| is(name));
        let (name, key_code) = function.or_else(|| {
            let key = NAMED.iter().find(|(name, _, aliases)| is(name) || aliases.iter().copied().any(is))?;
            Some((key.0.to_owned(), key.1))
        })?;
        let mut key =
            Self { code: name.clone(), text: (name == "Enter").then_some('\r'), name, key_code, shifted: false };
        if key.modifier().is_some() {
            key.code += "Left";
        }
        Some(key)
    }

    pub fn parse(name: &str) -> Result<Self> {
        Self::named(name).ok_or_else(|| {
            let distance = |known: &&str| strsim::levenshtein(&known.to_lowercase(), &name.to_lowercase());
            let closest = NAMED.iter().map(|key| key.0).min_by_key(distance).filter(|known| distance(known) <= 2);
            let advice = closest.map_or("use one character or a name such as Enter or ArrowDown".into(), |known| {
                format!("did you mean {known}?")
            });
            Error::invalid(format!("{} is not a key; {advice}", quote(name)))
        })
    }

    fn with_shift(self) -> Self {
        let Some(c) = self.text.filter(|c| !c.is_control()) else { return self };
        let digit = c.to_digit(10).and_then(|digit| SHIFTED_DIGITS.chars().nth(digit as usize));
        let mark = PUNCTUATION.iter().find(|key| key.0 == c).map(|key| key.1);
        Self::of_char(digit.or(mark).unwrap_or(c.to_ascii_uppercase()))
    }
}

pub(crate) fn modifiers(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<Key>> {
    let modifier = |name: &str| {
        let refusal = || Error::invalid(format!("{} is not a modifier; use Alt, Control, Meta or Shift", quote(name)));
        Key::named(name.trim()).filter(|key| key.modifier().is_some()).ok_or_else(refusal)
    };
    names.into_iter().map(|name| modifier(name.as_ref())).collect()
}

/// `inputs`, with the keys held down around them.
pub(crate) fn holding(keys: &[Key], inputs: impl IntoIterator<Item = Input>) -> Vec<Input> {
    let (down, up) = (keys.iter().cloned().map(Input::KeyDown), keys.iter().rev().cloned().map(Input::KeyUp));
    down.chain(inputs).chain(up).collect()
}

/// The inputs that press a chord such as `Control+a` once.
pub fn chord(source: &str) -> Result<Vec<Input>> {
    // The last character belongs to the key, even when it is a plus.
    let last = source.char_indices().last().map_or(0, |(at, _)| at);
    let (held, name) = match source[..last].rfind('+') {
        Some(at) => (modifiers(source[..at].split('+'))?, &source[at + 1..]),
        None => (Vec::new(), source),
    };
    let mut key = Key::parse(if name == " " { name } else { name.trim() })?;
    if held.iter().any(|key| key.modifier() == Some(Modifier::Shift)) {
        key = key.with_shift();
    } else if let Some(letter) = key.text.filter(|c| !held.is_empty() && c.is_ascii_uppercase()) {
        // People write Control+A for the shortcut that has no Shift in it.
        key = Key::of_char(letter.to_ascii_lowercase());
    }
    Ok(holding(&held, holding(&[key], [])))
}

/// The inputs of each stroke that types `text`. What no single key makes arrives whole, so nothing sees half of it.
pub(crate) fn strokes(text: &str) -> Vec<Vec<Input>> {
    let stroke = |grapheme: &str| {
        let name = match grapheme {
            "\n" | "\r" | "\r\n" => "Enter",
            "\t" => "Tab",
            other => other,
        };
        Key::named(name).map_or_else(|| vec![Input::Text(grapheme.to_owned())], |key| holding(&[key], []))
    };
    text.graphemes(true).map(stroke).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pressed(source: &str) -> Vec<String> {
        let down = |input| if let Input::KeyDown(key) = input { Some(key.name) } else { None };
        chord(source).unwrap().into_iter().filter_map(down).collect()
    }

    #[test]
    fn chords_are_read_as_people_write_them() {
        assert_eq!(pressed("ctrl+A"), ["Control", "a"]);
        assert_eq!(pressed("Control+Shift+a"), ["Control", "Shift", "A"]);
        assert_eq!(pressed("Control++"), ["Control", "+"]);
        assert_eq!(pressed("+"), ["+"]);
        assert_eq!(pressed("Space"), [" "]);
        assert_eq!(pressed("f5"), ["F5"]);
    }

    #[test]
    fn an_unknown_key_is_refused_with_advice() {
        assert!(chord("Entr").unwrap_err().message.contains("did you mean Enter?"));
        assert!(chord("a+b").unwrap_err().message.contains("\"a\" is not a modifier"));
        assert!(chord("").is_err() && chord("Control+").is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn typing_gives_the_text_back(text in r"\PC{0,24}") {
            let typed = strokes(&text).concat().into_iter().filter_map(|input| match input {
                Input::KeyDown(key) => key.text.map(String::from),
                Input::Text(text) => Some(text),
                _ => None,
            });
            prop_assert_eq!(typed.collect::<String>(), text);
        }

        #[test]
        fn a_chord_releases_what_it_presses(source in r"(Shift\+|alt\+|\+|é|a|F1|語| ){0,4}") {
            let inputs = chord(&source).unwrap_or_default();
            let downs = inputs.iter().filter(|input| matches!(input, Input::KeyDown(_))).count();
            prop_assert_eq!(downs * 2, inputs.len());
        }
    }
}
