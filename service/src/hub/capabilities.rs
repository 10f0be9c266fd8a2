//! What a request for a new session asks for.

use std::time::Duration;

use serde_json::{Map, Value};
use touchline_proto::v1::TraceLevel;

use super::reply::Refusal;

pub type Capabilities = Map<String, Value>;

const OWN: &str = "touchline:options";

/// One set of capabilities that would do.
#[derive(Debug, Default, PartialEq)]
pub struct Candidate {
    /// Without ours.
    pub capabilities: Capabilities,
    pub options: Options,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Options {
    pub platform: String,
    pub pool: String,
    pub tags: Vec<String>,
    pub trace: TraceLevel,
    pub queue_time: Option<Duration>,
    pub idle_time: Option<Duration>,
}

pub fn seconds(value: &Value) -> Option<Duration> {
    Duration::try_from_secs_f64(value.as_f64()?).ok()
}

fn object(name: &str, value: &Value) -> Result<Capabilities, Refusal> {
    match value {
        Value::Null => Ok(Map::new()),
        Value::Object(entries) => Ok(entries.clone()),
        _ => Err(Refusal::invalid(format!("{name} must be a JSON object"))),
    }
}

fn options(given: &Value) -> Result<Options, Refusal> {
    let mut options = Options::default();
    for (name, value) in &object(OWN, given)? {
        let must_be = |what: &str| Refusal::invalid(format!("{OWN}.{name} must be {what}, not {value}"));
        let text = |value: &Value| value.as_str().map(|text| text.trim().to_owned());
        match &**name {
            "platform" => options.platform = text(value).ok_or_else(|| must_be("a text"))?.to_lowercase(),
            "pool" => options.pool = text(value).ok_or_else(|| must_be("a text"))?,
            "tags" => {
                let tags = value.as_array().and_then(|tags| tags.iter().map(text).collect());
                options.tags = tags.ok_or_else(|| must_be("a list of texts"))?;
            }
            "trace" => {
                options.trace = match value.as_str() {
                    Some("off") => TraceLevel::Off,
                    Some("actions") => TraceLevel::Actions,
                    Some("full") => TraceLevel::Full,
                    _ => return Err(must_be(r#""off", "actions" or "full""#)),
                }
            }
            "queueTimeout" => options.queue_time = Some(seconds(value).ok_or_else(|| must_be("a number of seconds"))?),
            "idleTimeout" => options.idle_time = Some(seconds(value).ok_or_else(|| must_be("a number of seconds"))?),
            _ => {
                let known = "platform, pool, tags, trace, queueTimeout and idleTimeout";
                return Err(Refusal::invalid(format!("{OWN} has no {name:?}; it has {known}")));
            }
        }
    }
    Ok(options)
}

/// In the client's order. There is at least one.
pub fn candidates(request: &Value) -> Result<Vec<Candidate>, Refusal> {
    let asked = &request["capabilities"];
    if !asked.is_object() {
        return Err(Refusal::invalid("the body needs the object \"capabilities\", as W3C WebDriver has it"));
    }
    let always = object("alwaysMatch", &asked["alwaysMatch"])?;
    let firsts = match &asked["firstMatch"] {
        Value::Null => &[Value::Null][..],
        Value::Array(firsts) if !firsts.is_empty() => firsts,
        _ => return Err(Refusal::invalid("firstMatch must be a list with at least one entry")),
    };
    let merged = |first: &Value| {
        let mut capabilities = always.clone();
        capabilities.retain(|_, value| !value.is_null());
        for (name, value) in object("each entry of firstMatch", first)?.into_iter().filter(|(_, it)| !it.is_null()) {
            if capabilities.insert(name.clone(), value).is_some() {
                return Err(Refusal::invalid(format!("{name} is in both alwaysMatch and firstMatch")));
            }
        }
        let names = ["browserName", "browserVersion", "platformName"];
        if let Some(name) = names.iter().find(|name| capabilities.get(**name).is_some_and(|it| !it.is_string())) {
            return Err(Refusal::invalid(format!("{name} must be a text")));
        }
        let options = options(&capabilities.shift_remove(OWN).unwrap_or_default())?;
        Ok(Candidate { capabilities, options })
    };
    firsts.iter().map(merged).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_vendors_capability_passes_unchanged(name in "[a-z]{1,6}:[a-zA-Z]{1,8}", text in r"\PC{0,20}", is_first: bool) {
            let given = json!({ &name: { "nested": [text] } });
            let asked = if is_first { json!({ "firstMatch": [given] }) } else { json!({ "alwaysMatch": given }) };
            let found = candidates(&json!({ "capabilities": asked })).unwrap();
            prop_assert_eq!(Value::from(found[0].capabilities.clone()), given);
        }

        #[test]
        fn any_number_of_seconds_is_read_or_refused(number: f64) {
            let read = options(&json!({ "idleTimeout": number }));
            prop_assert_eq!(read.is_ok(), Duration::try_from_secs_f64(number).is_ok());
        }
    }
}
