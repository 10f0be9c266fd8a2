//! Turns commands and their answers into rows of a trace, with elements by their selectors and without secrets.

use parking_lot::Mutex;
use serde_json::{Value, json};
use touchline_drivers::{
    json::decode,
    webdriver::{Answer, Fault},
};
use touchline_engine::quote;
use touchline_proto::{
    MASK, clip,
    v1::{Action, Caller, Failure, TraceLevel},
};

use super::wording::{Names, Wording, Yield, element_ids, keys_in_words, without_keys};
use crate::{
    recorder::{MAX_DETAIL_CHARS, MAX_RESPONSE_CHARS, Outcome, Row, blob},
    registry::Entry,
};

#[derive(Default)]
pub struct Scribe {
    names: Mutex<Names>,
}

/// A command that is under way. It is empty if that gets no row.
pub struct Note(Option<(Row, Yield)>);

/// How a command ended.
pub struct Verdict(pub Result<Value, Failure>);

impl Verdict {
    /// `code` is the protocol's, such as "no such element".
    pub fn refused(code: &str, message: &str) -> Self {
        Self(Err(Failure { reason: code.to_uppercase().replace(' ', "_"), message: message.to_owned() }))
    }

    pub fn of(answer: &Answer) -> Self {
        match answer.value() {
            Ok(value) => Self(Ok(value)),
            Err(Fault::Refusal { code, message }) => Self::refused(&code, &message),
            Err(_) if answer.status.is_success() => Self(Ok(Value::Null)),
            Err(fault) => Self::refused("unknown error", &format!("the server {fault}")),
        }
    }
}

impl Note {
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        match &self.0 {
            Some((row, _)) => row.during(work).await,
            None => work.await,
        }
    }

    pub fn announce(&self) {
        self.0.iter().for_each(|(row, _)| row.announce());
    }
}

impl Scribe {
    pub async fn begin(&self, entry: &Entry, caller: &Caller, word: impl FnOnce(&Names) -> Option<Wording>) -> Note {
        let wording = (entry.recorder.level() != TraceLevel::Off).then(|| word(&self.names.lock())).flatten();
        let Some(mut wording) = wording else { return Note(None) };
        hide_passwords(entry, &mut wording).await;
        let masked = |text: &str| entry.session.secrets().mask_payload(text);
        texts(&mut wording.request).into_iter().for_each(|text| *text = masked(text));
        let request = Some(&wording.request).filter(|request| !request.is_null()).map(Value::to_string);
        let action = Action {
            method: wording.method.into(),
            title: wording.title,
            target: clip(&masked(&wording.target), MAX_DETAIL_CHARS).into_owned(),
            detail: clip(&masked(&wording.detail), MAX_DETAIL_CHARS).into_owned(),
            request_json: masked(&request.filter(|json| json.len() <= MAX_RESPONSE_CHARS).unwrap_or_default()),
            ..Action::default()
        };
        let row = entry.recorder.begin_row(caller, action, wording.sway, wording.element).await;
        Note(row.map(|row| (row, wording.yields)))
    }

    pub fn end(&self, entry: &Entry, Note(note): Note, verdict: impl FnOnce() -> Verdict) {
        let Some((row, yields)) = note else { return };
        let masked = |text: &str| entry.session.secrets().mask_payload(&clip(text, MAX_RESPONSE_CHARS));
        let mut outcome = Outcome::default();
        let response = match (verdict().0, yields) {
            (Err(failure), yields) => {
                outcome.is_fruitless = matches!(yields, Yield::Elements(_)) && failure.reason == "NO_SUCH_ELEMENT";
                outcome.failure = Some(Failure { message: masked(&failure.message), ..failure });
                None
            }
            (Ok(found), Yield::Elements(name)) => {
                let ids = element_ids(&found);
                self.names.lock().learn(&ids, &name);
                outcome.is_fruitless = ids.is_empty();
                Some(json!({ "count": ids.len() }))
            }
            (Ok(Value::String(text)), Yield::Value(key)) => Some(json!({ key: masked(&text) })),
            (Ok(value), Yield::Value(key)) => Some(json!({ key: masked(&value.to_string()) })),
            (Ok(value), Yield::Json) => Some(json!({ "json": masked(&value.to_string()) })),
            (Ok(_), Yield::Secret) => Some(json!({ "value": MASK })),
            (Ok(image), Yield::Image) => {
                outcome.image = image.as_str().and_then(|it| decode(it).ok()).map(|png| blob("image/png", png));
                None
            }
            (Ok(_), Yield::Nothing) => None,
        };
        row.end(Outcome { response_json: response.map(|json| json.to_string()).unwrap_or_default(), ..outcome });
    }
}

fn texts(json: &mut Value) -> Vec<&mut String> {
    match json {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(texts).collect(),
        Value::Object(entries) => entries.values_mut().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

/// What goes into a field or comes out of it shows only once the field is known to take no password.
async fn hide_passwords(entry: &Entry, wording: &mut Wording) {
    if wording.typed.is_none() && !wording.touches_value {
        return;
    }
    let takes_password = match &wording.element {
        Some(element) => entry.session.takes_password(element).await,
        None => None,
    };
    let is_plain = takes_password == Some(false);
    let learn = |text: &str| {
        if takes_password == Some(true) {
            entry.session.secrets().learn(text);
        }
    };
    match wording.typed.take() {
        Some(text) => {
            // What follows a Tab goes to another field, of which nothing is known.
            let (own, rest) = text.split_at(text.find(['\t', '\u{E004}']).unwrap_or(text.len()));
            learn(&without_keys(own));
            let shown = keys_in_words(own, !is_plain) + &keys_in_words(rest, true);
            (wording.detail, wording.request) = (quote(&shown), json!({ "text": shown }));
        }
        None if is_plain => {}
        None => {
            // A script may write the field as well.
            for text in wording.request.get_mut("args").and_then(Value::as_array_mut).into_iter().flatten() {
                if let Value::String(text) = text {
                    learn(text);
                    MASK.clone_into(text);
                }
            }
            wording.yields = Yield::Secret;
        }
    }
}
