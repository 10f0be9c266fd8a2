//! The selectors that find one element alone, best first, and the quoting that each language needs.

use std::collections::HashMap;

use touchline_engine::query::normalize;
use touchline_proto::v1::Selector;

use super::Os;
use crate::tree::{Element, Screen};

/// iOS searches without this root, which Appium adds to the source.
const WRAPPER: &str = "AppiumAUT";
/// A longer text makes no selector that anyone would keep.
const MAX_VALUE_BYTES: usize = 200;

/// XPath 1 has no escapes.
fn xpath_literal(text: &str) -> String {
    match (text.contains('"'), text.contains('\'')) {
        (false, _) => format!("\"{text}\""),
        (_, false) => format!("'{text}'"),
        _ => format!("concat(\"{}\")", text.replace('"', "\", '\"', \"")),
    }
}

fn predicate_literal(text: &str) -> String {
    let escapes = [("\\", r"\\"), ("\"", "\\\""), ("\n", r"\n"), ("\r", r"\r"), ("\t", r"\t")];
    format!("\"{}\"", escapes.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to)))
}

/// UiAutomator's parser knows no escape but that of a quote, and loses count at a backslash.
fn uiautomator_literal(text: &str) -> Option<String> {
    (!text.contains(|c: char| c == '\\' || c.is_control())).then(|| format!("\"{}\"", text.replace('"', "\\\"")))
}

/// A selector string loses the white space at its ends.
fn is_bare(text: &str) -> bool {
    text.trim() == text && !text.contains(char::is_control)
}

/// How many elements share each thing that a selector could name.
pub(super) struct Census<'s> {
    os: Os,
    screen: &'s Screen,
    /// By tag, attribute and value, where an empty part stands for any: the places, in order.
    holders: HashMap<[&'s str; 3], Vec<usize>>,
    texts: HashMap<String, usize>,
}

impl<'s> Census<'s> {
    pub fn new(os: Os, screen: &'s Screen) -> Self {
        let mut census = Self { os, screen, holders: HashMap::new(), texts: HashMap::new() };
        for (place, element) in screen.elements.iter().enumerate() {
            let named = census.names().iter().map(|name| (*name, element.get(name))).filter(|it| !it.1.is_empty());
            let keys = named.flat_map(|(name, value)| [["", name, value], [&element.tag, name, value]]);
            let short_id = Some(["", "resource-id", element.short_id()]).filter(|key| key[2] != element.test_id);
            for key in keys.chain([[&*element.tag, "", ""]]).chain(short_id) {
                census.holders.entry(key).or_default().push(place);
            }
            if !element.text.is_empty() {
                *census.texts.entry(normalize(&element.text)).or_default() += 1;
            }
        }
        census
    }

    /// The attributes that name an element, the most lasting first.
    fn names(&self) -> &'static [&'static str] {
        self.os.either(&["content-desc", "resource-id", "text"], &["name", "label"])
    }

    /// Without what a field holds, which changes, and may be a secret.
    fn naming(&self, element: &'s Element) -> impl Iterator<Item = (&'static str, &'s str)> + Clone {
        let named = self.names().iter().map(move |name| (*name, element.get(name)));
        named.filter(move |(name, value)| {
            (1..=MAX_VALUE_BYTES).contains(&value.len()) && (*name != "text" || element.value.is_none())
        })
    }

    fn is_unique(&self, key: [&'s str; 3]) -> bool {
        self.holders.get(&key).is_some_and(|holders| holders.len() == 1)
    }

    pub fn xpath(&self, place: usize) -> String {
        let element = &self.screen.elements[place];
        if element.tag == WRAPPER {
            return "/*".into();
        }
        let is_name = element.tag.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        let step = if is_name { element.tag.clone() } else { format!("*[name()={}]", xpath_literal(&element.tag)) };
        let keys = self.naming(element).map(|(name, value)| [&*element.tag, name, value]);
        let key =
            keys.clone().find(|key| self.is_unique(*key)).or(keys.clone().next()).unwrap_or([&element.tag, "", ""]);
        let path = match key {
            [_, "", _] => format!("//{step}"),
            [_, name, value] => format!("//{step}[@{name}={}]", xpath_literal(value)),
        };
        match self.holders.get(&key).map_or(&[][..], Vec::as_slice) {
            [_] => path,
            holders => format!("({path})[{}]", holders.partition_point(|other| *other <= place)),
        }
    }

    fn accessibility_id(&self, element: &'s Element) -> Option<&'s str> {
        let (name, value) = self.naming(element).find(|(name, _)| *name == self.names()[0])?;
        Some(value).filter(|value| self.is_unique(["", name, value]))
    }

    fn uiautomator(&self, element: &'s Element) -> Option<String> {
        let method = |name| match name {
            "content-desc" => "description",
            "resource-id" => "resourceId",
            other => other,
        };
        let mut unique = self.naming(element).filter(|(name, value)| self.is_unique(["", name, value]));
        unique.find_map(|(name, value)| {
            Some(format!("new UiSelector().{}({})", method(name), uiautomator_literal(value)?))
        })
    }

    /// It singles the element out among those of its type.
    fn condition(&self, element: &'s Element) -> Option<String> {
        let (name, value) = self.naming(element).find(|(name, value)| self.is_unique([&element.tag, name, value]))?;
        Some(format!("{name} == {}", predicate_literal(value)))
    }

    fn predicate(&self, element: &'s Element) -> Option<String> {
        Some(format!("type == {} AND {}", predicate_literal(&element.tag), self.condition(element)?))
    }

    /// The strategy and the value by which the device itself finds the element soonest.
    pub fn for_device(&self, place: usize) -> (&'static str, String) {
        let element = &self.screen.elements[place];
        let native = match self.os {
            Os::Android => self.uiautomator(element).map(|query| ("-android uiautomator", query)),
            Os::Ios => self.predicate(element).map(|query| ("-ios predicate string", query)),
        };
        native.unwrap_or_else(|| ("xpath", self.xpath(place)))
    }

    pub fn ranked(&self, place: usize) -> Vec<Selector> {
        let element = &self.screen.elements[place];
        let (android, ios) =
            (Some(element).filter(|_| self.os == Os::Android), Some(element).filter(|_| self.os == Os::Ios));
        let id = android.map(|it| &*it.test_id).filter(|id| is_bare(id) && self.is_unique(["", "resource-id", id]));
        let text = Some(normalize(&element.text))
            .filter(|text| (1..=MAX_VALUE_BYTES).contains(&text.len()) && self.texts.get(text) == Some(&1));
        // A class chain does not look at the application itself.
        let chain = ios.filter(|it| super::ios::kind(it) != "Application").and_then(|it| self.condition(it));
        let all = [
            ("accessibility id", self.accessibility_id(element).filter(|id| is_bare(id)).map(|id| format!("~{id}"))),
            ("id", id.map(|id| format!("id={id}"))),
            ("text", text.map(|text| format!("text={text}"))),
            ("uiautomator", android.and_then(|it| self.uiautomator(it)).map(|query| format!("android={query}"))),
            ("predicate", ios.and_then(|it| self.predicate(it)).map(|query| format!("-ios predicate string:{query}"))),
            (
                "class chain",
                chain.map(|it| format!("-ios class chain:**/{}[`{}`]", element.tag, it.replace('`', "``"))),
            ),
            ("xpath", Some(self.xpath(place))),
        ];
        let found = all.into_iter().filter_map(|(strategy, selector)| Some((strategy, selector?)));
        found.map(|(strategy, selector)| Selector { strategy: strategy.into(), selector }).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The strings of an XPath literal or `concat`, joined.
    fn xpath_value(literal: &str) -> String {
        let mut rest = literal.strip_prefix("concat(").unwrap_or(literal);
        let mut value = String::new();
        while let Some(mark) = rest.chars().next().filter(|mark| *mark != ')') {
            let (part, after) = rest[1..].split_once(mark).unwrap();
            value += part;
            rest = after.strip_prefix(", ").unwrap_or(after);
        }
        value
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_literal_reads_back_as_its_text(text in r#"["'\\`, ()a\n\tש]{0,12}"#) {
            prop_assert_eq!(xpath_value(&xpath_literal(&text)), &*text);
            // Both languages write their strings as JSON does.
            for literal in [Some(predicate_literal(&text)), uiautomator_literal(&text)].into_iter().flatten() {
                prop_assert_eq!(serde_json::from_str::<String>(&literal).unwrap(), &*text);
            }
        }
    }
}
