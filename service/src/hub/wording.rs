//! A command in the words of a trace.

mod bidi;
mod classic;
mod input;
mod names;
mod script;

use serde_json::Value;

pub use self::{
    bidi::{bidi, bidi_verdict},
    classic::classic,
    input::{keys_in_words, without_keys},
    names::{Names, element_ids},
};
use crate::recorder::Sway;

pub struct Wording {
    /// The nearest of our own RPCs.
    pub method: &'static str,
    pub title: String,
    pub target: String,
    pub detail: String,
    pub sway: Sway,
    /// The id of the element that it is about.
    pub element: Option<String>,
    /// Those of its parameters that may be kept.
    pub request: Value,
    pub yields: Yield,
    /// What it types. The scribe words that, as it may be a secret.
    pub typed: Option<String>,
    /// It may read or set what a field holds.
    pub touches_value: bool,
}

/// What of the answer is kept.
#[derive(Debug, Clone, PartialEq)]
pub enum Yield {
    Nothing,
    /// They go by this name from now on.
    Elements(String),
    /// Under this key.
    Value(&'static str),
    /// A script's result.
    Json,
    Secret,
    Image,
}

impl Wording {
    fn new(method: &'static str, title: &str, sway: Sway) -> Self {
        Self {
            method,
            title: title.to_owned(),
            target: String::new(),
            detail: String::new(),
            sway,
            element: None,
            request: Value::Null,
            yields: Yield::Nothing,
            typed: None,
            touches_value: false,
        }
    }

    fn read(title: &str) -> Self {
        Self::new("Read", title, Sway::Look).giving(Yield::Value("value"))
    }

    fn find(title: &str, name: String) -> Self {
        Self { target: name.clone(), ..Self::new("Find", title, Sway::Look) }.giving(Yield::Elements(name))
    }

    fn navigate(url: &str) -> Self {
        Self::new("Navigate", "Navigate", Sway::Move).saying(url).keeping(&serde_json::json!({ "url": url }))
    }

    fn on(self, element: Option<&str>, names: &Names) -> Self {
        let Some(element) = element else { return self };
        Self { target: names.of(element), element: Some(element.to_owned()), ..self }
    }

    fn saying(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    fn keeping(self, parameters: &Value) -> Self {
        Self { request: parameters.clone(), ..self }
    }

    fn giving(self, yields: Yield) -> Self {
        Self { yields, ..self }
    }

    /// Of an element's attribute or property.
    fn naming(self, name: &str) -> Self {
        Self { touches_value: name == "value", ..self.saying(name) }
    }
}
