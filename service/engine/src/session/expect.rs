//! Waiting for a condition.

use touchline_proto::{
    Error, Reason, Result,
    v1::{self, ExpectRequest, ExpectResponse, State, expect_request::Condition},
};

use super::{
    Session,
    call::{Attempt, Call, SHORT_WAIT, Setback},
    reading::states,
    resolve::ids,
    step,
};
use crate::{
    driver::Script,
    model::Reading,
    query::{TextMatch, normalize},
    route,
    secrets::MASK,
    selector::Target,
    view::{clip, quote},
};

const MAX_SHOWN_CHARS: usize = 300;

/// One look at a condition.
struct Finding {
    /// `None`: there is nothing to judge, so neither the condition nor its opposite holds.
    holds: Option<bool>,
    actual: String,
    secret: bool,
}

impl Finding {
    fn new(holds: bool, actual: impl Into<String>) -> Self {
        Self { holds: Some(holds), actual: actual.into(), secret: false }
    }

    fn unknown(actual: impl Into<String>) -> Self {
        Self { holds: None, actual: actual.into(), secret: false }
    }

    fn of_text(wanted: &v1::TextMatch, actual: &str) -> Result<Self> {
        Ok(Self::new(TextMatch::from(wanted).matches(actual)?, quote(&normalize(actual))))
    }

    fn of_value(wanted: &v1::TextMatch, actual: &str) -> Result<Self> {
        Ok(Self::new(TextMatch::from(wanted).matches_verbatim(actual)?, quote(actual)))
    }

    fn of_reading(wanted: &v1::TextMatch, actual: &Reading) -> Result<Self> {
        let shown = Self::of_text(wanted, &actual.text)?;
        let as_written = actual.written.as_ref().map(|text| TextMatch::from(wanted).matches(text)).transpose()?;
        Ok(Self { holds: shown.holds.max(as_written), secret: actual.password, ..shown })
    }

    fn of_readings(wanted: &[v1::TextMatch], actual: &[Reading]) -> Result<Self> {
        let mut holds = wanted.len() == actual.len();
        for (wanted, actual) in wanted.iter().zip(actual) {
            holds &= Self::of_reading(wanted, actual)?.holds == Some(true);
        }
        let texts = list(actual.iter().map(|reading| quote(&normalize(&reading.text))));
        Ok(Self { secret: actual.iter().any(|reading| reading.password), ..Self::new(holds, texts) })
    }

    /// A whole URL may have wildcards, and need not be spelt as a browser would spell it.
    fn of_url(wanted: &v1::TextMatch, actual: &str) -> Result<Self> {
        let as_given = Self::of_value(wanted, actual)?;
        if wanted.regex || wanted.partial || as_given.holds == Some(true) {
            return Ok(as_given);
        }
        let whole = url::Url::parse(&wanted.text).map_or_else(|_| wanted.text.clone(), String::from);
        let fold = |url: &str| if wanted.ignore_case { url.to_lowercase() } else { url.to_owned() };
        let (whole, url) = (fold(&whole), fold(actual));
        Ok(Self::new(whole == url || (whole.contains('*') && route::url_matches(&whole, &url)), as_given.actual))
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

fn state_name(state: i32) -> String {
    State::try_from(state).unwrap_or_default().as_str_name().trim_start_matches("STATE_").to_lowercase()
}

fn wording(condition: &Condition, secret: bool) -> String {
    let text = |what: &str, wanted: &v1::TextMatch| {
        let verb = if wanted.regex {
            "matching "
        } else if wanted.partial {
            "containing "
        } else {
            ""
        };
        format!("{what} {verb}{}", if secret { quote(MASK) } else { TextMatch::from(wanted).to_string() })
    };
    match condition {
        Condition::State(state) => state_name(*state),
        Condition::Text(wanted) => text("text", wanted),
        Condition::Texts(_) if secret => format!("texts [{}]", quote(MASK)),
        Condition::Texts(wanted) => {
            format!("texts {}", list(wanted.texts.iter().map(|each| TextMatch::from(each).to_string())))
        }
        Condition::Value(wanted) => text("value", wanted),
        Condition::Url(wanted) => text("URL", wanted),
        Condition::Title(wanted) => text("title", wanted),
        Condition::Attribute(wanted) => {
            let what = format!("attribute {}", wanted.name);
            wanted.value.as_ref().map_or(what.clone(), |value| text(&what, value))
        }
        Condition::Count(count) => format!("{count} matches"),
        Condition::Script(script) => format!("truthy {}", clip(script, 100)),
    }
}

fn wanted_text(condition: &Condition) -> &str {
    match condition {
        Condition::Text(wanted) | Condition::Value(wanted) => &wanted.text,
        _ => "",
    }
}

impl Session {
    pub async fn expect(&self, request: ExpectRequest) -> Result<ExpectResponse> {
        let condition = request.condition.as_ref().ok_or_else(|| Error::invalid("a condition is required"))?;
        let target = match condition {
            Condition::State(0) => return Err(Error::invalid("state is required")),
            Condition::Url(_) | Condition::Title(_) | Condition::Script(_) => {
                Target::optional(request.locator.as_ref())?
            }
            _ => Some(Target::required(request.locator.as_ref())?),
        };
        let mut call = self.patient_call(&request.tab_id, request.timeout, SHORT_WAIT)?;
        call.proves_absence = request.negate || matches!(condition, Condition::Count(_) | Condition::Texts(_));
        let attempt = || async {
            let finding = match call.look(condition, target.as_ref()).await {
                Err(Setback::Wait(error) | Setback::Busy(error)) => Finding::unknown(error.message),
                other => other?,
            };
            let expected =
                format!("{}{}", if request.negate { "not " } else { "" }, wording(condition, finding.secret));
            step::note(|notes| notes.detail.clone_from(&expected));
            call.note_value(wanted_text(condition), finding.secret);
            if finding.holds == Some(!request.negate) {
                return Ok(String::new());
            }
            let actual = self.journal().secrets.mask(if finding.secret { MASK } else { &finding.actual });
            let actual = clip(&actual, MAX_SHOWN_CHARS);
            let subject = target.as_ref().map(|target| format!("{target}: ")).unwrap_or_default();
            let message = format!("{subject}expected {expected} within {:?}; actual: {actual}", call.wait());
            Err(Setback::Wait(Error::new(Reason::Timeout, message).with("expected", expected).with("actual", actual)))
        };
        let outcome = match request.observe {
            Some(_) => call.observed(request.observe, call.retry(attempt)).await?,
            None => call.run(call.retry(attempt)).await.map(|_| Some(v1::Outcome::default()))?,
        };
        Ok(ExpectResponse { outcome })
    }
}

impl Call<'_> {
    async fn look(&self, condition: &Condition, target: Option<&Target>) -> Attempt<Finding> {
        let required = || target.ok_or_else(|| Error::invalid("locator is required"));
        let element = || async { self.one(required()?).await };
        // A ref whose element has gone matches nothing.
        let all = || async {
            match self.matches(required()?).await {
                Err(Setback::Fail(error)) if error.reason == Reason::StaleRef => Ok(Vec::new()),
                // That it is out of reach for now does not show that it has gone.
                Ok(found) if found.is_empty() && self.is_behind_modal(required()?).await => {
                    Err(Setback::Wait(Error::new(Reason::NotActionable, "behind a modal dialog")))
                }
                found => found,
            }
        };
        Ok(match condition {
            Condition::State(state) if [State::Attached, State::Visible].map(i32::from).contains(state) => {
                let found = all().await?;
                let shown = found.iter().find(|found| found.visible).map(|found| found.id);
                self.note_target(shown).await;
                let visible = shown.is_some();
                let actual = if found.is_empty() {
                    "no match"
                } else if visible {
                    "visible"
                } else {
                    "hidden"
                };
                Finding::new(if *state == i32::from(State::Visible) { visible } else { !found.is_empty() }, actual)
            }
            Condition::State(state) => {
                let id = element().await?;
                let (description, field) = tokio::try_join!(self.description(id), self.surface.field(id))?;
                let has = |wanted: i32| states(&description, Some(&field)).any(|held| i32::from(held) == wanted);
                let holds = has(*state);
                if *state == i32::from(State::Checked) && !holds && !has(State::Checkable.into()) {
                    return Ok(Finding::unknown("no checkbox, radio button or switch"));
                }
                Finding::new(holds, format!("{}{}", if holds { "" } else { "not " }, state_name(*state)))
            }
            Condition::Count(count) => {
                let found = all().await?.len();
                Finding::new(found == *count as usize, found.to_string())
            }
            Condition::Text(wanted) => Finding::of_reading(wanted, &self.reading(required()?, "").await?)?,
            Condition::Texts(wanted) => {
                Finding::of_readings(&wanted.texts, &self.readings(&ids(&all().await?)).await?)?
            }
            Condition::Value(wanted) => {
                let reading = self.reading(required()?, "").await?;
                let finding = reading
                    .value
                    .map_or(Ok(Finding::unknown("no field")), |value| Finding::of_value(wanted, &value))?;
                Finding { secret: reading.password, ..finding }
            }
            Condition::Attribute(wanted) => {
                let reading = self.reading(required()?, &wanted.name).await?;
                let finding = match (reading.attribute, &wanted.value) {
                    (None, _) => Finding::new(false, "no such attribute"),
                    (Some(actual), None) => Finding::new(true, quote(&actual)),
                    (Some(actual), Some(value)) => Finding::of_value(value, &actual)?,
                };
                Finding { secret: reading.password && wanted.name == "value", ..finding }
            }
            Condition::Url(wanted) => Finding::of_url(wanted, &self.page()?.url())?,
            Condition::Title(wanted) => Finding::of_text(wanted, &self.page()?.title().await)?,
            Condition::Script(source) => {
                let element = if target.is_some() { Some(element().await?) } else { None };
                match self.page()?.evaluate(Script { source, element, argument: None }).await {
                    Ok(value) => Finding::new(is_truthy(&value), value.to_string()),
                    // What it reads may not be there yet, but bad syntax never gets better.
                    Err(error) if error.reason == Reason::ScriptError && !is_bad_syntax(&error.message) => {
                        Finding::unknown(error.message)
                    }
                    Err(error) => return Err(error.into()),
                }
            }
        })
    }
}

/// `JSON.parse` throws the same type for data that has not come yet.
pub(super) fn is_bad_syntax(thrown: &str) -> bool {
    thrown.starts_with("SyntaxError") && !thrown.contains("JSON")
}

fn is_truthy(value: &serde_json::Value) -> bool {
    !(value.is_null() || *value == false || *value == "" || *value == "NaN" || value.as_f64() == Some(0.0))
}
