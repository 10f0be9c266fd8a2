//! Parses a page source, of either platform, in Appium's form or in that of `uiautomator dump`.

use quick_xml::{
    Reader, XmlVersion,
    events::{BytesStart, Event},
};
use touchline_proto::{Error, Reason, Result};

use super::{Os, android, ios, selectors::Census};
use crate::tree::{Detail, Element, Screen, Source};

const MAX_BYTES: usize = 32 << 20;
const MAX_ELEMENTS: usize = 100_000;
const MAX_DEPTH: usize = 500;
const MAX_ATTRIBUTES: usize = 100;

fn too_large(what: String) -> Error {
    Error::new(Reason::LimitExceeded, format!("the page source has more than {what}; lower Appium's snapshotMaxDepth"))
}

fn attributes(tag: &BytesStart<'_>) -> Result<Vec<(String, String)>, String> {
    let mut all = Vec::new();
    for attribute in tag.attributes() {
        if all.len() == MAX_ATTRIBUTES {
            return Err(format!("an element has more than {MAX_ATTRIBUTES} attributes"));
        }
        let attribute = attribute.map_err(|error| error.to_string())?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|error| error.to_string())?;
        all.push((attribute.key.0.to_owned(), value.into_owned()));
    }
    Ok(all)
}

fn elements(xml: &str) -> Result<Vec<Element>> {
    if xml.len() > MAX_BYTES {
        return Err(too_large(format!("{} MiB", MAX_BYTES >> 20)));
    }
    let malformed = |at: u64, why: &str| {
        let line = xml.bytes().take(at as usize).filter(|byte| *byte == b'\n').count() + 1;
        Error::internal(format!("the page source is malformed XML, at line {line}: {why}"))
    };
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let (mut all, mut open) = (Vec::<Element>::new(), Vec::new());
    loop {
        match reader.read_event().map_err(|error| malformed(reader.error_position(), &error.to_string()))? {
            Event::Start(_) if all.len() == MAX_ELEMENTS => return Err(too_large(format!("{MAX_ELEMENTS} elements"))),
            Event::Start(_) if open.len() == MAX_DEPTH => return Err(too_large(format!("{MAX_DEPTH} levels"))),
            Event::Start(_) if open.is_empty() && !all.is_empty() => {
                return Err(malformed(reader.buffer_position(), "it has a second root"));
            }
            Event::Start(tag) => {
                all.push(Element {
                    tag: tag.name().0.to_owned(),
                    attributes: attributes(&tag).map_err(|why| malformed(reader.buffer_position(), &why))?,
                    parent: open.last().copied(),
                    depth: open.len() as u16,
                    ..Element::default()
                });
                open.push(all.len() - 1);
            }
            Event::End(_) => {
                let end = all.len();
                open.pop().into_iter().for_each(|place| all[place].end = end);
            }
            Event::Eof => {
                return match (open.last(), all.is_empty()) {
                    (Some(place), _) => Err(malformed(u64::MAX, &format!("<{}> is not closed", all[*place].tag))),
                    (_, true) => Err(malformed(0, "it has no element")),
                    _ => Ok(all),
                };
            }
            _ => {}
        }
    }
}

pub(super) fn parse(os: Os, xml: &str) -> Result<Source> {
    let elements = elements(xml.trim_start_matches('\u{feff}'))?;
    Ok(match os {
        Os::Android => android::classify(elements),
        Os::Ios => ios::classify(elements),
    })
}

/// For fuzzing: parses a source, and does with it what a snapshot and a listing of selectors would.
pub fn exercise_source(os: Os, xml: &str) -> Result<()> {
    let first = Screen::new(parse(os, xml)?, 1, None);
    let screen = Screen::new(parse(os, xml)?, 1, Some(&first));
    screen.tree(None, Detail::Containers);
    let census = Census::new(os, &screen);
    (0..screen.elements.len()).for_each(|place| drop(census.ranked(place)));
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Trees of anything that either platform may say, with any numbers.
    fn any_source() -> impl Strategy<Value = String> {
        let tag = prop::sample::select(vec![
            "node",
            "android.widget.EditText",
            "android.widget.ListView",
            "android.widget.Button",
            "XCUIElementTypeOther",
            "XCUIElementTypeTable",
            "XCUIElementTypeAlert",
            "XCUIElementTypeKeyboard",
        ]);
        let attributes = r#"( text="[a1 ]{0,2}")?( label="[a1 ]{0,2}")?( clickable="true")?( scrollable="true")?( visible="false")?( bounds="\[-?[0-9]{0,2},[0-9]\]\[[0-9]{1,3},[0-9]{1,3}\]")?( width="(9|NaN|inf|)" height="9")?"#;
        let element = move |inner: BoxedStrategy<String>| {
            (tag.clone(), attributes, prop::collection::vec(inner, 0..4))
                .prop_map(|(tag, attributes, inner)| format!("<{tag}{attributes}>{}</{tag}>", inner.concat()))
        };
        element(Just(String::new()).boxed()).prop_recursive(4, 40, 4, element)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_parses_or_is_refused(xml in r#"(<|>|/|a|b=|"|&|#x0;|amp;|<a>|</a>|<!--|<!\[CDATA\[|é| ){0,16}"#) {
            if let Err(error) = parse(Os::Android, &xml) {
                prop_assert!(error.message.contains("malformed XML"), "{error}");
            }
        }

        #[test]
        fn a_text_comes_through_whole(text in r"[\PC\n\t]{0,20}") {
            let escaped = quick_xml::escape::escape(&text).replace('\n', "&#10;").replace('\t', "&#x9;");
            let source = parse(Os::Android, &format!("\u{feff}<hierarchy>\r\n<node text=\"{escaped}\"/></hierarchy>")).unwrap();
            prop_assert_eq!(&source.elements[1].text, &text);
        }

        #[test]
        fn the_same_source_gets_the_same_ids(xml in any_source(), os in prop::sample::select(vec![Os::Android, Os::Ios])) {
            let first = Screen::new(parse(os, &xml).unwrap(), 1, None);
            let second = Screen::new(parse(os, &xml).unwrap(), 1, Some(&first));
            prop_assert_eq!(first.ids.iter().collect::<std::collections::HashSet<_>>().len(), first.elements.len());
            prop_assert_eq!(first.ids, second.ids);
        }
    }
}
