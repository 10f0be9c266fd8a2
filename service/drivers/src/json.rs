//! JSON as browsers write it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::de::DeserializeOwned;
use serde_json::Value;
use touchline_proto::{Error, Result};

/// Parses JSON that may hold half a surrogate pair, as JavaScript's strings may, and may nest as deeply as a DOM.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(bytes).or_else(|_| {
        let repaired = without_lone_surrogates(bytes);
        let mut deserializer = serde_json::Deserializer::from_slice(&repaired);
        if nesting(&repaired) <= MAX_NESTING {
            deserializer.disable_recursion_limit();
        }
        T::deserialize(&mut deserializer)
    })
}

/// The same JSON with any half of a surrogate pair replaced.
pub(crate) fn repaired(json: &str) -> String {
    String::from_utf8_lossy(&without_lone_surrogates(json.as_bytes())).into_owned()
}

/// What a thread's stack is sure to hold. The protocol itself stops at 300.
const MAX_NESTING: usize = 400;

fn nesting(json: &[u8]) -> usize {
    let (mut depth, mut deepest, mut in_string, mut escaped) = (0usize, 0, false, false);
    for &byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

fn without_lone_surrogates(json: &[u8]) -> Vec<u8> {
    let mut json = String::from_utf8_lossy(json).into_owned().into_bytes();
    let unit = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while at < json.len() {
        at += match (unit(&json, at), json[at]) {
            (Some(0xD800..=0xDBFF), _) if matches!(unit(&json, at + 6), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                json[at..at + 6].copy_from_slice(b"\\ufffd");
                6
            }
            (_, b'\\') => 2,
            _ => 1,
        };
    }
    json
}

/// Older WebDriverAgents break the lines.
pub fn decode(base64: &str) -> Result<Vec<u8>> {
    let decoded = BASE64_STANDARD.decode(base64).or_else(|_| BASE64_STANDARD.decode(base64.replace(['\r', '\n'], "")));
    decoded.map_err(|error| Error::internal(format!("bad base64 came back: {error}")))
}

/// Reads the fields of protocol messages, where a missing one is as good as empty.
pub trait Fields {
    fn text(&self, name: &str) -> &str;
    fn number(&self, name: &str) -> f64;
    fn list(&self, name: &str) -> &[Value];
}

impl Fields for Value {
    fn text(&self, name: &str) -> &str {
        self[name].as_str().unwrap_or_default()
    }

    fn number(&self, name: &str) -> f64 {
        self[name].as_f64().unwrap_or_default()
    }

    fn list(&self, name: &str) -> &[Value] {
        self[name].as_array().map_or(&[], Vec::as_slice)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn deep_nesting_is_read_up_to_a_bound() {
        let nested = |depth| ["[".repeat(depth), "]".repeat(depth)].concat();
        assert!(parse::<Value>(nested(300).as_bytes()).is_ok());
        assert!(parse::<Value>(nested(100_000).as_bytes()).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_javascript_string_is_read(units in prop::collection::vec(prop_oneof![0xD7FEu16..0xE002, Just(92), Just(117)], 0..8)) {
            let escape = |unit: &u16| if *unit == 92 { "\\\\".to_owned() } else { format!("\\u{unit:04x}") };
            let json = format!("\"{}\"", units.iter().map(escape).collect::<String>());
            prop_assert_eq!(parse::<String>(json.as_bytes()).unwrap(), String::from_utf16_lossy(&units));
        }
    }
}
