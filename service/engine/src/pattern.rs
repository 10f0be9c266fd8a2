//! JavaScript's regular expressions, so that an assertion reads a pattern as a locator in a page does.

use fancy_regex::Regex;
use touchline_proto::{Error, Result};

use crate::query::TextMatch;

const WORD: &str = "[0-9A-Za-z_]";

/// Backtracking is bounded, so that no pattern can tie up a shared service.
pub(crate) fn is_found(pattern: &TextMatch, text: &str) -> Result<bool> {
    let flags = pattern.flags();
    let source = translate(&pattern.text);
    let found = Regex::new(&if flags.is_empty() { source } else { format!("(?{flags}){source}") });
    // The pattern may spell a secret, so it is not repeated.
    found
        .and_then(|regex| regex.is_match(text))
        .map_err(|error| Error::invalid(format!("the pattern cannot be used: {error}")))
}

/// Rewrites what the two dialects both accept, but read differently.
fn translate(source: &str) -> String {
    let literal = |c: char| format!("\\x{{{:x}}}", u32::from(c));
    let (mut rest, mut translated, mut in_class) = (source, String::new(), false);
    while let Some(first) = rest.chars().next() {
        let escaped = rest[first.len_utf8()..].chars().next().filter(|_| first == '\\');
        let mut length = first.len_utf8() + escaped.map_or(0, char::len_utf8);
        translated += &match (escaped, first) {
            (Some('w'), _) => WORD.into(),
            (Some('W'), _) => "[^0-9A-Za-z_]".into(),
            (Some('d'), _) => "[0-9]".into(),
            (Some('D'), _) => "[^0-9]".into(),
            (Some('b'), _) if in_class => literal('\u{8}'),
            (Some('b'), _) => format!("(?:(?<={WORD})(?!{WORD})|(?<!{WORD})(?={WORD}))"),
            (Some('B'), _) => format!("(?:(?<={WORD})(?={WORD})|(?<!{WORD})(?!{WORD}))"),
            (Some(other), _) if !other.is_ascii_digit() && !"fknrstuvxpPSc".contains(other) => literal(other),
            (None, '[' | '&' | '~') if in_class => literal(first),
            (None, '[') if rest.starts_with("[]") || rest.starts_with("[^]") => {
                length = if rest.starts_with("[]") { 2 } else { 3 };
                if length == 2 { r"[^\s\S]" } else { r"[\s\S]" }.into()
            }
            (None, '[' | ']') => {
                in_class = first == '[';
                first.into()
            }
            (None, '{') if rest.starts_with("{,") => literal(first),
            _ => rest[..length].into(),
        };
        rest = &rest[length..];
    }
    translated
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn finds(source: &str, text: &str) -> Result<bool> {
        is_found(&TextMatch { text: source.into(), regex: true, ..TextMatch::default() }, text)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_escaped_text_finds_itself(text in "[ -~é世]{0,12}") {
            let escaped = text.chars().map(|c| if c.is_ascii_alphanumeric() { c.into() } else { format!("\\{c}") });
            let whole = format!("^{}$", escaped.collect::<String>());
            prop_assert!(finds(&whole, &text).unwrap());
        }

        #[test]
        fn no_pattern_panics(source in r"[\\\[\]^{},&~wbé(-]{0,10}") {
            let _ = finds(&source, "text");
        }
    }
}
