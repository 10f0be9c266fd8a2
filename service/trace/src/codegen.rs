//! From a trace to a test: the steps that succeeded, in the SDKs' own words.

mod locators;
mod phone;
mod steps;
mod syntax;

use heck::ToSnakeCase;
use touchline_proto::{
    Error, clip,
    v1::{FormatLocatorResponse, Locator},
};

pub(crate) use self::syntax::Language;
use self::{steps::Statement, syntax::Writer};
use crate::Timeline;

pub fn format_locator(locator: &Locator) -> Result<FormatLocatorResponse, Error> {
    let chain =
        locators::chain(locator, &Default::default()).ok_or_else(|| Error::invalid("the locator has no selector"))?;
    let [python, node] = [Language::Python, Language::Node].map(|language| Writer::new(language, "page").write(&chain));
    Ok(FormatLocatorResponse { python, node })
}

pub(crate) fn test(timeline: &Timeline, language: Language) -> Result<String, Error> {
    let session = timeline.actions.first().map(|first| &first.session_id);
    if timeline.actions.iter().any(|action| Some(&action.session_id) != session) {
        return Err(Error::invalid("the trace has several sessions, and a test is made from one"));
    }
    let statements = steps::statements(timeline.actions.iter().map(|action| &action.item));
    if statements.is_empty() {
        return Err(Error::invalid("the trace has no step that succeeded"));
    }
    let phone = timeline
        .actions
        .iter()
        .find(|first| first.item.method == "CreateSession")
        .and_then(|it| phone::opening(&it.item));
    let mut writer = match (&phone, language) {
        (Some(_), _) => Writer::new(language, "phone"),
        (None, Language::Python) => Writer::new(language, "web"),
        (None, Language::Node) => Writer::new(language, "page"),
    };
    let phone = phone.map(|opening| writer.write(&opening));
    let body: String = (statements.iter())
        .map(|statement| match (statement, language) {
            (Statement::Call(call), Language::Python) => format!("    {}\n", writer.write(call)),
            (Statement::Call(call), Language::Node) => format!("  await {};\n", writer.write(call)),
            (Statement::Missing(what), Language::Python) => {
                format!("    raise NotImplementedError({})\n", syntax::quote(what))
            }
            (Statement::Missing(what), Language::Node) => format!("  throw new Error({});\n", syntax::quote(what)),
        })
        .collect();
    let name = name(timeline);
    Ok(if language == Language::Python {
        pytest(&name, phone, &body, &writer)
    } else {
        node_test(&name, phone, &body, &writer)
    })
}

/// The test's own, or else after the title of the first page.
fn name(timeline: &Timeline) -> String {
    let own = timeline.summary.attempt.as_ref().and_then(|attempt| Some(attempt.test.as_ref()?.name.clone()));
    let title = timeline.actions.iter().find_map(|action| {
        let response: serde_json::Value = serde_json::from_str(&action.item.response_json).ok()?;
        Some(response["tab"]["title"].as_str()?.to_owned())
    });
    clip(own.or(title).unwrap_or_default().trim_start_matches("test_"), 60).into_owned()
}

/// `phone` is the call that opens one.
fn pytest(name: &str, phone: Option<String>, body: &str, writer: &Writer) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), " ").to_snake_case();
    let imports = [
        (writer.has_json, "import json\n"),
        (!writer.variables.is_empty(), "import os\n"),
        (writer.has_patterns, "import re\n"),
    ];
    let imports: String = imports.into_iter().filter_map(|(is_used, line)| is_used.then_some(line)).collect();
    let (fixture, class, body) = match phone {
        Some(opening) => {
            let indented: String = body.lines().map(|line| format!("    {line}\n")).collect();
            ("touchline_client", "Client", format!("    with {opening} as phone:\n{indented}"))
        }
        None => ("web", "Page", body.to_owned()),
    };
    format!(
        "{}{imports}{}from touchline import {class}{}\n\n\ndef test_{}({fixture}: {class}) -> None:\n{body}",
        needs("#", writer),
        if imports.is_empty() { "" } else { "\n" },
        if writer.has_assertions { ", expect" } else { "" },
        if name.is_empty() { "recorded_steps" } else { &name },
    )
}

fn node_test(name: &str, phone: Option<String>, body: &str, writer: &Writer) -> String {
    let env = "const env = (name) => process.env[name] ?? assert.fail(`${name} is not set`);\n\n";
    let session = phone.map_or("page = await client.browser()".into(), |opening| format!("phone = await {opening}"));
    let has_variables = !writer.variables.is_empty();
    format!(
        "{}{}import {{ test }} from \"node:test\";\nimport {{ connect{} }} from \"touchline\";\n\n{}\
         test({}, async (t) => {{\n  const client = await connect();\n  t.after(() => client.close());\n  \
         const {session};\n{body}}});\n",
        needs("//", writer),
        if has_variables { "import assert from \"node:assert\";\n" } else { "" },
        if writer.has_assertions { ", expect" } else { "" },
        if has_variables { env } else { "" },
        syntax::quote(if name.trim().is_empty() { "recorded steps" } else { name }),
    )
}

fn needs(comment: &str, writer: &Writer) -> String {
    match Vec::from_iter(writer.variables.iter().map(String::as_str)).join(", ") {
        names if names.is_empty() => names,
        names => format!("{comment} Set in the environment: {names}.\n\n"),
    }
}
