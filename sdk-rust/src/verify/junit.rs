//! A report as JUnit XML: a suite for each check, and a case for each assertion.

use std::io;

use quick_xml::{
    Writer,
    events::{BytesDecl, Event},
};
use touchline_proto::v1::{PageCheck, VerificationReport};

use super::seconds;

/// XML has no way to write most control characters.
fn writable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

fn suite(xml: &mut Writer<Vec<u8>>, check: &PageCheck) -> io::Result<()> {
    let name = writable(&format!("{} on {}", check.url, check.platform));
    let asserted = check.assertions.iter().map(|it| (&*it.expression, (!it.passed).then_some(("failure", &it.error))));
    let unjudged = (!check.error.is_empty()).then_some(("the page can be checked", Some(("error", &check.error))));
    let cases: Vec<_> = asserted.chain(unjudged).collect();
    let count =
        |kind: &str| cases.iter().filter(|(_, fault)| fault.is_some_and(|(its, _)| its == kind)).count().to_string();
    let [tests, failures, errors, time] =
        [cases.len().to_string(), count("failure"), count("error"), format!("{:.3}", seconds(check))];
    let figures = [("name", &*name), ("tests", &tests), ("failures", &failures), ("errors", &errors), ("time", &time)];
    let write_cases = |xml: &mut Writer<Vec<u8>>| {
        for (expression, fault) in &cases {
            let case = xml
                .create_element("testcase")
                .with_attributes([("classname", &*name), ("name", &*writable(expression))]);
            match fault {
                None => case.write_empty()?,
                Some((kind, message)) => case.write_inner_content(|xml| {
                    xml.create_element(*kind).with_attribute(("message", &*writable(message))).write_empty().map(drop)
                })?,
            };
        }
        Ok(())
    };
    xml.create_element("testsuite").with_attributes(figures).write_inner_content(write_cases).map(drop)
}

pub(super) fn write(report: &VerificationReport) -> Vec<u8> {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    let written = xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None))).and_then(|()| {
        let suites = xml.create_element("testsuites").with_attribute(("name", "touchline verify"));
        suites.write_inner_content(|xml| report.checks.iter().try_for_each(|check| suite(xml, check))).map(drop)
    });
    written.expect("writing to memory does not fail");
    xml.into_inner()
}
