//! From a trace to a test: the steps that succeeded, in the SDKs' own words.

mod browser;
mod desktop;
mod locators;
mod phone;
mod pointer;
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

const LEFT_OUT: &str = "Left out, since it failed";

pub(crate) fn test(timeline: &Timeline, language: Language) -> Result<String, Error> {
    if timeline.sessions.iter().any(|session| !session.webdriver_client.is_empty()) {
        return Err(Error::invalid(
            "a WebDriver client made this trace, and a test is made from Touchline's own calls",
        ));
    }
    let session = timeline.actions.first().map(|first| &first.session_id);
    if timeline.actions.iter().any(|action| Some(&action.session_id) != session) {
        return Err(Error::invalid("the trace has several sessions, and a test is made from one"));
    }
    let statements = steps::statements(timeline.actions.iter().map(|action| &action.item));
    if statements.iter().all(|statement| matches!(statement, Statement::Failed(_))) {
        return Err(Error::invalid("the trace has no step that succeeded"));
    }
    let opened = timeline.actions.iter().map(|action| &action.item).find(|first| first.method == "CreateSession");
    let opening = opened.and_then(|it| {
        desktop::opening(it).map(|call| ("desktop", call)).or_else(|| Some(("phone", phone::opening(it)?)))
    });
    let mut writer = match (&opening, language) {
        (Some((variable, _)), _) => Writer::new(language, variable),
        (None, Language::Python) => Writer::new(language, "web"),
        (None, Language::Node) => Writer::new(language, "page"),
    };
    let opening = opening.map(|(variable, call)| (variable, writer.write(&call)));
    let body: String = (statements.iter())
        .map(|statement| match (statement, language) {
            (Statement::Call(call), Language::Python) => format!("    {}\n", writer.write(call)),
            (Statement::Call(call), Language::Node) => format!("  await {};\n", writer.write(call)),
            (Statement::Missing(what), Language::Python) => {
                format!("    raise NotImplementedError({})\n", syntax::quote(what))
            }
            (Statement::Missing(what), Language::Node) => format!("  throw new Error({});\n", syntax::quote(what)),
            (Statement::Failed(what), Language::Python) => format!("    # {LEFT_OUT}: {}\n", syntax::quote(what)),
            (Statement::Failed(what), Language::Node) => format!("  // {LEFT_OUT}: {}\n", syntax::quote(what)),
        })
        .collect();
    let name = name(timeline);
    Ok(if language == Language::Python {
        pytest(&name, opening, &body, &writer)
    } else {
        node_test(&name, opening, &body, &writer)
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

/// `opening` is the variable of a session that is not a browser's, and the call that opens it.
fn pytest(name: &str, opening: Option<(&str, String)>, body: &str, writer: &Writer) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), " ").to_snake_case();
    let imports = [
        (writer.has_json, "import json\n"),
        (!writer.variables.is_empty(), "import os\n"),
        (writer.has_patterns, "import re\n"),
    ];
    let imports: String = imports.into_iter().filter_map(|(is_used, line)| is_used.then_some(line)).collect();
    let (fixture, class, body) = match opening {
        Some((variable, call)) => {
            let indented: String = body.lines().map(|line| format!("    {line}\n")).collect();
            ("touchline_client", "Client", format!("    with {call} as {variable}:\n{indented}"))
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

fn node_test(name: &str, opening: Option<(&str, String)>, body: &str, writer: &Writer) -> String {
    let env = "const env = (name) => process.env[name] ?? assert.fail(`${name} is not set`);\n\n";
    let session =
        opening.map_or("page = await client.browser()".into(), |(variable, call)| format!("{variable} = await {call}"));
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
