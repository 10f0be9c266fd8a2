//! The blocking Python API is `touchline.aio` with its awaits taken out, so that the two cannot drift apart.

use regex_lite::Regex;

/// The modules that differ in more than that.
pub const HAND_WRITTEN: [&str; 2] = ["__init__.py", "_wait.py"];

const RULES: [(&str, &str); 5] = [
    (r"\basync (def|for|with) ", "$1 "),
    (r"\bawait ", ""),
    (r"\bAsync(Iterable|Iterator)\b", "$1"),
    (r"\b__a(enter|exit|iter|next)__\b", "__${1}__"),
    (r"\bStopAsyncIteration\b", "StopIteration"),
];

pub fn rewrite(source: &str) -> String {
    RULES.iter().fold(source.to_owned(), |text, (pattern, replacement)| {
        Regex::new(pattern).expect("the rules are valid").replace_all(&text, *replacement).into_owned()
    })
}
