//! The kit's encoder has no case for structs, and sends the text that Swift prints for one in its place, such as
//! `Node(id: "view-1", frame: Kit.Rect(x: 0.0), label: nil, children: Optional([…]))`.

use serde_json::{Map, Value};
use touchline_proto::{Error, Result, clip};

const MAX_DEPTH: usize = 400;

/// An object, whichever way it was sent.
pub(super) fn object(sent: Value) -> Result<Value> {
    let read = match &sent {
        Value::String(text) => {
            let mut reader = Reader(text);
            reader.value(0).filter(|_| reader.0.trim().is_empty())
        }
        _ => Some(sent.clone()),
    };
    let unfit = || Error::internal(format!("the app sent {}, where an object belongs", clip(&sent.to_string(), 200)));
    read.filter(Value::is_object).ok_or_else(unfit)
}

/// What is left to read.
struct Reader<'t>(&'t str);

impl<'t> Reader<'t> {
    fn eat(&mut self, mark: char) -> bool {
        self.0.trim_start().strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn word(&mut self) -> &'t str {
        let text = self.0.trim_start();
        let word;
        (word, self.0) =
            text.split_at(text.find(|c: char| c.is_whitespace() || "()[],:\"".contains(c)).unwrap_or(text.len()));
        word
    }

    fn string(&mut self) -> Option<String> {
        let (mut text, mut rest) = (String::new(), self.0.chars());
        loop {
            text.push(match rest.next()? {
                '"' => break,
                '\\' => match rest.next()? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    '0' => '\0',
                    'u' => {
                        let digits: String = rest.by_ref().skip(1).take_while(|c| *c != '}').collect();
                        char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                    }
                    other => other,
                },
                plain => plain,
            });
        }
        self.0 = rest.as_str();
        Some(text)
    }

    /// Up to `end`: as an object if they have labels or keys, and else as a list.
    fn items(&mut self, end: char, depth: usize) -> Option<Value> {
        let (mut named, mut plain) = (Map::new(), Vec::new());
        if self.eat(':') {
            return self.eat(end).then_some(named.into());
        }
        while !self.eat(end) {
            match (self.value(depth + 1)?, self.eat(':')) {
                (Value::String(name), true) => drop(named.insert(name, self.value(depth + 1)?)),
                (_, true) => return None,
                (value, false) => plain.push(value),
            }
            self.eat(',');
        }
        Some(if named.is_empty() { plain.into() } else { named.into() })
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        if depth > MAX_DEPTH {
            return None;
        } else if self.eat('"') {
            return self.string().map(Value::from);
        } else if self.eat('[') {
            return self.items(']', depth);
        }
        Some(match self.word() {
            "" => return None,
            // Optional(…) and AnyCodable(value: …) only wrap.
            _ if self.eat('(') => match self.items(')', depth)? {
                Value::Array(mut inner) if inner.len() == 1 => inner.remove(0),
                Value::Object(mut inner) if inner.len() == 1 && inner.contains_key("value") => inner.remove("value")?,
                inner => inner,
            },
            "nil" => Value::Null,
            word => serde_json::from_str(word).unwrap_or_else(|_| word.into()),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn described(label: &str, x: f64) -> String {
        let label: String = label
            .chars()
            .map(|c| if c == '"' || c == '\\' || c.is_control() { c.escape_default().to_string() } else { c.into() })
            .collect();
        let inner = format!(
            "Kit.Node(label: Optional(\"{label}\"), properties: Optional([\"on\": Kit.AnyCodable(value: true)]))"
        );
        format!("Node(frame: Kit.Rect(x: {x:?}, y: 0.0), label: nil, more: [:], children: Optional([{inner}]))")
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_description_is_read_back(label in "[a-z\"\\\\\n\u{1}():,\\[\\]é🙂 ]{0,12}", x in -999..999) {
            let (x, child) = (f64::from(x) / 2.0, json!({ "label": label, "properties": { "on": true } }));
            let whole = json!({ "frame": { "x": x, "y": 0.0 }, "label": null, "more": {}, "children": [child] });
            prop_assert_eq!(object(described(&label, x).into()), Ok(whole));
        }

        #[test]
        fn one_that_is_cut_short_is_refused(kept in 0..150usize) {
            prop_assert!(object(described("Save", 1.0)[..kept].into()).is_err());
        }
    }
}
