//! What a tool has to work with during one call.

use std::{path::PathBuf, sync::Arc, time::Duration};

use touchline_proto::{InSession, ProtoDuration, Unary};
use touchline_sdk::{
    Error, Reason, Result, to_wire,
    v1::{GetChangesRequest, GetSessionRequest, Observe, Outcome},
};

use crate::{
    connection::{Connection, Open},
    report::{self, Reply},
};

/// The design's budget, less room for the line that names the page.
pub const SNAPSHOT_CHARS: u32 = 12_000 - report::PAGE_LINE_CHARS;
const LEAST_CHARS: u32 = 200;

#[derive(Clone)]
pub struct Context {
    pub connection: Arc<Connection>,
    pub session_name: Option<String>,
    pub timeout_ms: Option<u64>,
    /// A step of a batch, which reports the changes of all its steps at its end.
    pub in_batch: bool,
}

impl Context {
    pub fn open(&self) -> Result<Arc<Open>> {
        self.connection.find(self.session_name.as_deref())
    }

    /// The same context, held to that session.
    pub fn on(&self, open: &Open) -> Self {
        Self { session_name: Some(open.name.clone()), ..self.clone() }
    }

    pub fn waiting(self, timeout_ms: u64) -> Self {
        Self { timeout_ms: Some(timeout_ms), ..self }
    }

    pub fn timeout(&self) -> Option<ProtoDuration> {
        self.timeout_ms.map(|milliseconds| to_wire(Duration::from_millis(milliseconds)))
    }

    pub fn observe(&self) -> Option<Observe> {
        // Another server's tools reply with the causes alone.
        let max_chars = if self.connection.gateway.offer.mode.is_some() { LEAST_CHARS } else { SNAPSHOT_CHARS };
        Some(Observe { max_chars: Some(max_chars), wait_only: self.in_batch })
    }

    pub fn path(&self, path: &str) -> Result<PathBuf> {
        self.connection.gateway.files.resolve(path)
    }

    /// The path for a file that is to be written.
    pub fn new_file(&self, path: &str, overwrite: bool) -> Result<PathBuf> {
        let path = self.path(path)?;
        if path.is_dir() || (path.exists() && !overwrite) {
            return Err(Error::invalid(format!(
                "{} exists; give another file's path{}",
                path.display(),
                if self.connection.gateway.offer.mode.is_none() { ", or overwrite: true" } else { "" }
            )));
        }
        Ok(path)
    }

    pub async fn call<R: Unary + InSession>(&self, request: R) -> Result<R::Response> {
        let open = self.open()?;
        match (open.session.call(request).await, self.connection.gateway.offer.mode) {
            // In a mode, the next call is then told to open another session, or opens one itself.
            (Err(error), Some(_)) if matches!(error.reason, Reason::SessionGone | Reason::Unavailable) => {
                if open.session.call(GetSessionRequest::default()).await.is_err() {
                    self.connection.forget(&open.name);
                }
                Err(error)
            }
            // What the page did instead is often the explanation.
            (Err(error), None) if error.reason == Reason::NoEffect && error.input_sent && !self.in_batch => {
                Err(error.with(report::AFTERMATH, self.changes().await))
            }
            (result, _) => result,
        }
    }

    /// What changed since the last reply, or nothing if that cannot be told.
    pub async fn changes(&self) -> String {
        let request = GetChangesRequest { max_chars: Some(SNAPSHOT_CHARS), ..GetChangesRequest::default() };
        let response = async { self.open()?.session.call(request).await }.await;
        response.ok().and_then(|response| response.changes).map(|changes| report::changes(&changes)).unwrap_or_default()
    }

    pub fn reply(&self, outcome: Option<Outcome>) -> Reply {
        let text = report::outcome(outcome);
        if text.is_empty() && !self.in_batch { report::UNCHANGED.into() } else { text.into() }
    }
}
