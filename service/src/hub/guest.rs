//! A WebDriver client's session: who is calling, and the way of one command.

use std::sync::Arc;

use axum::response::Response;
use http::{HeaderMap, header::USER_AGENT};
use parking_lot::Mutex;
use percent_encoding::percent_decode;
use serde_json::Value;
use touchline_drivers::{
    json::Fields,
    relay::{Command, Relay},
    webdriver::Answer,
};
use touchline_engine::{bounds::Bounds, url::web_url};
use touchline_proto::{json, v1::Caller};
use touchline_sdk::token;

use super::{
    downloads,
    reply::{self, Code, Refusal, success},
    scribe::{Scribe, Verdict},
    upload, wording,
};
use crate::{registry::Entry, visit::Visit};

/// A `Caller` in JSON, percent-encoded.
const CALLER_HEADER: &str = "touchline-caller";
/// Takes a `Caller` for the commands that follow. Those on a socket have no headers.
const CALLER_COMMAND: &str = "touchline/caller";

pub const KEY_MARK: char = '_';

pub struct Guest {
    pub id: String,
    pub opener: Visit,
    pub relay: Arc<Relay>,
    /// Stands in for the token in this session alone. Clients send no token to a socket.
    pub key: String,
    pub scribe: Scribe,
    /// `None` on a private service.
    bounds: Option<Arc<Bounds>>,
    caller: Mutex<Caller>,
}

/// It only labels the command, so one that cannot be read is as good as none.
pub fn caller_in(headers: &HeaderMap) -> Option<Caller> {
    json::read(&percent_decode(headers.get(CALLER_HEADER)?.as_bytes()).decode_utf8_lossy()).ok()
}

impl Guest {
    pub fn new(id: String, opener: Visit, relay: Arc<Relay>, bounds: Option<Arc<Bounds>>, caller: Caller) -> Self {
        let caller = Mutex::new(Caller { stack: Vec::new(), ..caller });
        Self { id, opener, relay, key: token::generate(), scribe: Scribe::default(), bounds, caller }
    }

    /// The session's id for its client. WebdriverIO sends its password only once, so its id holds the key.
    pub fn handle(&self, headers: &HeaderMap) -> String {
        let is_webdriverio = headers.get(USER_AGENT).is_some_and(|agent| agent.as_bytes().starts_with(b"webdriver/"));
        if is_webdriverio { format!("{}{KEY_MARK}{}", self.id, self.key) } else { self.id.clone() }
    }

    pub fn caller(&self) -> Caller {
        self.caller.lock().clone()
    }

    /// The files of a browser elsewhere are its own operator's concern.
    pub fn check_url(&self, url: &str) -> Result<(), Refusal> {
        let bounds = self.bounds.as_ref().filter(|_| self.relay.is_local || web_url(url).is_some());
        bounds.map_or(Ok(()), |bounds| bounds.check_url(url)).map_err(|error| Refusal::invalid(error.message))
    }

    pub async fn obey(&self, entry: &Entry, command: Command, headers: &HeaderMap) -> Result<Response, Refusal> {
        if command.posts(CALLER_COMMAND) {
            let caller =
                json::read(&command.parameters.to_string()).map_err(|error| Refusal::invalid(error.message))?;
            *self.caller.lock() = caller;
            return Ok(success(Value::Null));
        }
        if self.relay.is_local && (command.posts("se/file") || command.posts("file")) {
            return Ok(success(upload::store(&entry.session, command.parameters.text("file")).await?.into()));
        }
        if self.relay.is_local && command.path == "se/files" {
            return downloads::serve(self.relay.downloads.clone(), command).await.map(success);
        }
        let caller = caller_in(headers).inspect(|caller| self.caller.lock().attempt.clone_from(&caller.attempt));
        let caller = caller.unwrap_or_else(|| self.caller());
        let note = self.scribe.begin(entry, &caller, |names| wording::classic(&command, names)).await;
        let answered = note.during(self.forward(entry, &command)).await;
        self.scribe.end(entry, note, || match &answered {
            Ok(answer) => Verdict::of(answer),
            Err(refusal) => Verdict::refused(refusal.code.name(), &refusal.message),
        });
        answered.map(reply::relayed)
    }

    async fn forward(&self, entry: &Entry, command: &Command) -> Result<Answer, Refusal> {
        if command.path.split('?').next() == Some("url") {
            self.check_url(command.parameters.text("url"))?;
        }
        self.relay.forward(command).await.map_err(|fault| match entry.session.ensure_open() {
            Ok(()) => Refusal::new(Code::UnknownError, format!("the session's WebDriver server {fault}")),
            Err(ending) => Refusal::new(Code::InvalidSessionId, ending.message),
        })
    }
}
