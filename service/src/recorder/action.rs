//! Any call as an action of a trace. It goes by the descriptors, so a new RPC needs no code here.

use std::{collections::BTreeMap, sync::Arc};

use prost::{Message, Name};
use prost_reflect::{DynamicMessage, FieldDescriptor, ReflectMessage, Value};
use tokio::time::Instant;
use touchline_engine::{
    Notes, Secrecy, Step, in_words,
    secrets::{Secrets, is_credential},
};
use touchline_proto::{
    MASK, Result, Rpc, clip, descriptors, json,
    v1::{
        Action, Blob, CallSite, Failure, Locator, LogLine, Point, Position, locator::By, position::At,
        trace_event::Kind,
    },
};
use touchline_trace::Recording;

use super::{MAX_DETAIL_CHARS, MAX_RESPONSE_CHARS, Recorder, blob};

const MAX_REQUEST_CHARS: usize = 1 << 20;
/// They say how a call is made, not what it does.
const INCIDENTAL_FIELDS: [&str; 10] = [
    "tab_id",
    "timeout",
    "secret",
    "page_size",
    "page_token",
    "max_chars",
    "file_ids",
    "wait_until",
    "jpeg_quality",
    "state",
];
/// Besides the sensitive ones, these hold the value of a secret field when a call is about one.
const VALUE_FIELDS: [&str; 5] = ["text", "texts", "attribute", "html", "key"];

/// A call that is under way. If it is dropped, its caller has given it up.
pub(super) struct Ongoing<'r, R: Rpc> {
    recorder: &'r Arc<Recorder>,
    recording: Arc<Recording>,
    step: Arc<Step>,
    request: R,
    stack: Vec<CallSite>,
    id: u32,
    began: Instant,
    has_ended: bool,
}

pub(super) struct Ending {
    pub action: Action,
    pub notes: Notes,
    /// A screenshot that the call gave.
    pub image: Option<Blob>,
}

impl<'r, R: Rpc> Ongoing<'r, R> {
    pub fn new(
        recorder: &'r Arc<Recorder>,
        recording: Arc<Recording>,
        step: Arc<Step>,
        request: R,
        stack: Vec<CallSite>,
    ) -> Self {
        let id = recording.next_action_id();
        Self { recorder, recording, step, request, stack, id, began: Instant::now(), has_ended: false }
    }

    pub fn announce(&self) {
        self.recorder.record(&self.recording, self.began, "", Kind::Action(self.describe(&self.step.peek())));
    }

    pub fn end(mut self, result: &Result<R::Response>) {
        self.conclude(result.as_ref().map_err(failure));
    }

    fn conclude(&mut self, result: Result<&R::Response, Failure>) {
        self.has_ended = true;
        let notes = self.step.take_notes();
        let millis = |at: Instant| (at - self.began).as_secs_f64() * 1000.0;
        let mut response = result.as_ref().ok().and_then(|response| json::dynamic(*response).ok());
        let image = response.as_mut().and_then(take_image);
        let response = response.map(|response| self.censor(notes.secrecy, MAX_RESPONSE_CHARS).json(response));
        let action = Action {
            finished: true,
            duration_ms: millis(Instant::now()),
            response_json: response.unwrap_or_default(),
            failure: result.err().or(notes.failure.as_ref().map(failure)),
            log: notes.log.iter().map(|(at, text)| LogLine { time_ms: millis(*at), text: text.clone() }).collect(),
            point: notes.point.map(|point| Point { x: point.x, y: point.y }),
            ..self.describe(&notes)
        };
        self.recorder.record_ending(&self.recording, self.began, Ending { action, notes, image });
    }

    fn censor(&self, secrecy: Secrecy, max_chars: usize) -> Censor<'_> {
        Censor { secrets: self.recorder.session.secrets(), secrecy, max_chars }
    }

    fn describe(&self, notes: &Notes) -> Action {
        let censor = self.censor(notes.secrecy, MAX_REQUEST_CHARS);
        let request = censor.cleaned(&self.request);
        let (targets, details) = request.as_ref().map(|request| words(request, &notes.refs)).unwrap_or_default();
        let detail = if notes.detail.is_empty() { details.join(" ") } else { notes.detail.clone() };
        let whole = request.filter(|_| self.request.encoded_len() <= MAX_REQUEST_CHARS);
        Action {
            id: self.id,
            method: R::TRAITS.name.into(),
            title: R::TRAITS.title.into(),
            target: targets.join(" to "),
            detail: clip(&detail, MAX_DETAIL_CHARS).into_owned(),
            stack: self.stack.clone(),
            request_json: whole.and_then(|request| serde_json::to_string(&request).ok()).unwrap_or_default(),
            refs: notes.refs.clone(),
            secret_number: if let Secrecy::Secret(number) = notes.secrecy { number } else { 0 },
            ..Action::default()
        }
    }
}

impl<R: Rpc> Drop for Ongoing<'_, R> {
    fn drop(&mut self) {
        if !self.has_ended {
            self.conclude(Err(cancelled()));
        }
    }
}

pub(super) fn cancelled() -> Failure {
    Failure { reason: "CANCELLED".into(), message: "the caller gave the call up".into() }
}

fn failure(error: &touchline_proto::Error) -> Failure {
    Failure { reason: error.reason.name().into(), message: error.message.clone() }
}

fn take_image(response: &mut DynamicMessage) -> Option<Blob> {
    let content = response.take_field_by_name("image")?.as_bytes().filter(|bytes| !bytes.is_empty())?.to_vec();
    Some(blob(response.get_field_by_name("mime_type")?.as_str()?, content))
}

/// Takes out of a message what must not, or need not, be recorded.
struct Censor<'s> {
    secrets: &'s Secrets,
    secrecy: Secrecy,
    max_chars: usize,
}

impl Censor<'_> {
    fn cleaned<M: Message + Name>(&self, request: &M) -> Option<DynamicMessage> {
        let mut message = json::dynamic(request).ok()?;
        ["session_id", "observe"].into_iter().for_each(|name| message.clear_field_by_name(name));
        self.clean(&mut message, 1);
        Some(message)
    }

    fn json(&self, mut message: DynamicMessage) -> String {
        self.clean(&mut message, 2);
        serde_json::to_string(&message).unwrap_or_default()
    }

    /// A sensitive field shows only if the engine has seen that this call's value is no secret.
    fn hides(&self, field: &FieldDescriptor, may_be_value: bool) -> bool {
        let sensitive = descriptors().get_extension_by_name("touchline.v1.sensitive");
        let is_sensitive = || sensitive.is_some_and(|option| field.options().has_extension(&option));
        match self.secrecy {
            Secrecy::Plain => false,
            Secrecy::Unknown => is_sensitive(),
            Secrecy::Secret(_) => is_sensitive() || (may_be_value && VALUE_FIELDS.contains(&field.name())),
        }
    }

    /// Values are in the first `levels` of the message. Deeper in a request, a `text` is a locator's.
    fn clean(&self, message: &mut DynamicMessage, levels: u8) {
        for (field, value) in message.fields_mut() {
            match value {
                // A test that is made from the trace needs those of a mock that are no credentials.
                Value::Map(headers) if field.name() == "headers" => {
                    for (name, value) in headers {
                        self.clean_value(value, name.as_str().is_some_and(is_credential), 0);
                    }
                }
                _ => self.clean_value(value, self.hides(&field, levels > 0), levels.saturating_sub(1)),
            }
        }
    }

    fn clean_value(&self, value: &mut Value, is_hidden: bool, levels: u8) {
        match value {
            Value::String(text) if is_hidden => MASK.clone_into(text),
            Value::String(text) => *text = self.secrets.mask_payload(&clip(text, self.max_chars)),
            Value::Bytes(bytes) if bytes.len() > self.max_chars => bytes.clear(),
            Value::Bytes(bytes) => *bytes = self.secrets.mask_body(bytes).into(),
            Value::Message(inner) if is_hidden => {
                inner.fields_mut().for_each(|(_, value)| self.clean_value(value, true, 0))
            }
            Value::Message(inner) => self.clean(inner, levels),
            Value::List(items) => items.iter_mut().for_each(|item| self.clean_value(item, is_hidden, levels)),
            Value::Map(items) => items.values_mut().for_each(|item| self.clean_value(item, is_hidden, 0)),
            _ => {}
        }
    }
}

fn without_refs(mut locator: Locator, refs: &BTreeMap<String, Locator>) -> Locator {
    if let Some(stand_in) = locator.reference().and_then(|name| refs.get(name)) {
        locator.by = Some(By::Among(stand_in.clone().into()));
    }
    let replaced = |inner: Box<Locator>| Box::new(without_refs(*inner, refs));
    Locator { within: locator.within.map(replaced), frame: locator.frame.map(replaced), ..locator }
}

/// A request's targets, and those of its other arguments that are not the usual ones.
fn words(request: &DynamicMessage, refs: &BTreeMap<String, Locator>) -> (Vec<String>, Vec<String>) {
    let (mut targets, mut details) = (Vec::new(), Vec::new());
    for (field, value) in request.fields().filter(|(field, _)| !INCIDENTAL_FIELDS.contains(&field.name())) {
        if matches!(
            (field.name(), value),
            ("count", Value::U32(1)) | ("button", Value::EnumNumber(1)) | ("checked", Value::Bool(true))
        ) {
            continue;
        }
        let name = field.name().replace('_', " ");
        let position = value.as_message().and_then(|message| match message.descriptor().name() {
            "Locator" => json::typed::<Locator>(message).ok().map(Position::from),
            "Position" => json::typed(message).ok(),
            _ => None,
        });
        match (position.and_then(|position| position.at), value) {
            (Some(At::Locator(locator)), _) => targets.push(in_words(&without_refs(locator, refs))),
            (Some(At::Point(Point { x, y })), _) => targets.push(format!("({x}, {y})")),
            (_, Value::Bool(is_set)) => details.push(if *is_set { name } else { format!("not {name}") }),
            (_, Value::String(_) | Value::EnumNumber(_) | Value::List(_) | Value::Message(_)) => {
                details.push(shown(&field, value))
            }
            _ => details.push(format!("{name} {value}")),
        }
    }
    (targets, details)
}

fn shown(field: &FieldDescriptor, value: &Value) -> String {
    match value {
        Value::String(text) if field.name() == "url" => text.clone(),
        // Each SDK spells the same JSON in its own way.
        Value::String(text) if field.name() == "argument_json" => {
            serde_json::from_str::<serde_json::Value>(text).map_or_else(|_| text.clone(), |json| json.to_string())
        }
        Value::String(text) => serde_json::Value::from(&*clip(text, MAX_DETAIL_CHARS)).to_string(),
        Value::List(items) => items.iter().map(|item| shown(field, item)).collect::<Vec<_>>().join(", "),
        Value::Message(inner) => {
            // A map's order would differ from run to run.
            let mut json = serde_json::to_value(inner).unwrap_or_default();
            json.sort_all_objects();
            json.to_string()
        }
        Value::EnumNumber(number) => {
            let named = field.kind().as_enum().and_then(|values| values.get_value(*number));
            named.and_then(|value| Some(value.name().rsplit('_').next()?.to_lowercase())).unwrap_or_default()
        }
        other => other.to_string(),
    }
}
