//! Scripts. Clients do many things with scripts of their own, and those are titled by what they do.

use serde_json::{Value, json};
use touchline_drivers::json::Fields;
use touchline_proto::{MASK, clip};

use super::{Names, Wording, Yield, names::element_id};
use crate::recorder::Sway;

const MAX_SOURCE_CHARS: usize = 2000;
/// WebdriverIO puts these around the user's function.
const MARKS: (&str, &str) = ("/* __wdio script__ */", "/* __wdio script end__ */");

/// That of the comment or the function which it starts with.
fn name_of(source: &str) -> &str {
    let rest = source.trim_start_matches(|c: char| c.is_whitespace() || c == '(');
    let rest = rest.strip_prefix("return").map_or(rest, |rest| rest.trim_start_matches([' ', '(']));
    let rest = ["/*", "function ", "async function "].iter().find_map(|start| rest.strip_prefix(start));
    rest.and_then(|rest| rest.trim_start().split(|c: char| !c.is_alphanumeric()).next()).unwrap_or_default()
}

/// One of Appium's, such as "mobile: swipe".
fn extension(name: &str, argument: &Value, names: &Names) -> Wording {
    let mut shown = argument.as_object().cloned().unwrap_or_default();
    let element = ["elementId", "element"].iter().find_map(|key| shown.shift_remove(*key));
    shown
        .iter_mut()
        .filter(|(key, _)| matches!(&***key, "text" | "content" | "payload" | "value" | "key"))
        .for_each(|(_, it)| *it = MASK.into());
    let detail = if shown.is_empty() { String::new() } else { Value::from(shown).to_string() };
    let yields = if name.contains("lipboard") || name.contains("asteboard") { Yield::Secret } else { Yield::Json };
    let wording = Wording::new("Command", name, Sway::Move).saying(detail).giving(yields);
    wording.on(element.as_ref().and_then(|it| it.as_str().or_else(|| element_id(it))), names)
}

/// Selenium's relative locators.
fn relative(search: &Value, names: &Names) -> String {
    let words = |part: &Value| {
        let by = || {
            part.as_object()?
                .iter()
                .next()
                .map(|(using, it)| names.for_search(using, it.as_str().unwrap_or_default(), None))
        };
        element_id(part).map(|id| names.of(id)).or_else(by).unwrap_or_default()
    };
    let filters = search.list("filters").iter().map(|it| format!(" {} {}", it.text("kind"), words(&it["args"][0])));
    words(&search["root"]) + &filters.collect::<String>()
}

/// `arguments` are plain JSON.
pub fn script(source: &str, arguments: &[Value], names: &Names) -> Wording {
    let source = source.split_once(MARKS.0).and_then(|(_, rest)| rest.split(MARKS.1).next()).unwrap_or(source).trim();
    let first = arguments.first().unwrap_or(&Value::Null);
    if source.split_once(':').is_some_and(|(kind, _)| matches!(kind, "mobile" | "macos" | "windows")) {
        return extension(source, first, names);
    }
    let element = arguments.iter().find_map(element_id);
    let wording = match name_of(source) {
        "isDisplayed" | "isElementDisplayed" | "checkVisibility" => Wording::read("Is displayed"),
        "isElementClickable" => Wording::read("Is clickable"),
        "isElementInViewport" => Wording::read("Is in viewport"),
        "getAttribute" | "getProperty" => {
            Wording::read("Get attribute").naming(arguments.get(1).and_then(Value::as_str).unwrap_or_default())
        }
        "submitForm" => Wording::new("Click", "Submit", Sway::Input),
        "findElements" => return Wording::find("Find all", relative(&first["relative"], names)),
        name => {
            let source = clip(source, MAX_SOURCE_CHARS);
            // A function's name says more than its first lines.
            let is_named = !name.is_empty() && source.contains(&format!("function {name}("));
            let words = if is_named { name.into() } else { source.split_whitespace().collect::<Vec<_>>().join(" ") };
            let touches_value = element.is_some() && source.contains("value");
            let wording = Wording { touches_value, ..Wording::new("Evaluate", "Run script", Sway::Look) };
            wording.saying(words).keeping(&json!({ "script": source, "args": arguments })).giving(Yield::Json)
        }
    };
    wording.on(element, names)
}
