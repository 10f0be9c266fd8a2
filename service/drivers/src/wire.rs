//! Commands, replies and events, as the DevTools protocol and WebDriver BiDi both frame them. It knows nothing of pages.

mod transport;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use futures::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_util::sync::CancellationToken;
use touchline_proto::{Error, Reason, Result};

pub use self::transport::Socket;
pub(crate) use self::transport::{Transport, dial};
use crate::telemetry::command_span;

/// The session of the browser itself, and BiDi's only one.
pub(crate) const ROOT: &str = "";

/// Hears a session's events, in order and before any later reply. It must not wait.
pub(crate) trait Listener: Send + Sync {
    fn on_event(self: Arc<Self>, session: &str, method: &str, params: &Value);
}

#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub name: &'static str,
    /// Reads a reply's `error` and `message`.
    pub refusal: fn(&Value, &str) -> Error,
    /// The session that an event ends, given its method and parameters.
    pub ended_session: for<'p> fn(&str, &'p Value) -> Option<&'p str>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Message {
    id: Option<u64>,
    session_id: String,
    method: String,
    params: Value,
    result: Value,
    error: Option<Value>,
    message: String,
}

#[derive(Default)]
struct State {
    last_id: u64,
    waiting: HashMap<u64, (String, oneshot::Sender<Result<Value>>)>,
    listeners: HashMap<String, Weak<dyn Listener>>,
}

#[derive(Clone)]
pub(crate) struct Connection {
    dialect: Dialect,
    outgoing: mpsc::UnboundedSender<String>,
    state: Arc<Mutex<State>>,
    closed: CancellationToken,
}

/// Forgets a command whose reply nobody waits for any more.
struct Waiting(Arc<Mutex<State>>, u64);

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.lock().waiting.remove(&self.1);
    }
}

pub(crate) fn browser_gone() -> Error {
    Error::new(Reason::SessionGone, "the browser has exited")
}

pub(crate) fn target_gone() -> Error {
    Error::new(Reason::StaleRef, "the document has gone")
}

impl Connection {
    pub fn new(Transport { mut sink, mut stream }: Transport, dialect: Dialect) -> Self {
        let (outgoing, queue) = mpsc::unbounded_channel();
        let connection = Self { dialect, outgoing, state: Arc::default(), closed: CancellationToken::new() };
        let this = connection.clone();
        tokio::spawn(async move {
            let write = async {
                // It flushes only when the queue is empty, so a burst of commands wakes the browser once.
                let _ = sink.send_all(&mut UnboundedReceiverStream::new(queue).map(Ok)).await;
            };
            let read = async {
                while let Some(bytes) = stream.next().await {
                    this.receive(&bytes);
                }
            };
            tokio::select! { () = write => {}, () = read => {}, () = this.closed.cancelled() => {} }
            this.close();
        });
        connection
    }

    /// Sends a command at once. Its reply may be awaited, or dropped.
    pub fn send(
        &self,
        session: &str,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<Value>> + Send + use<> {
        let (sender, reply) = oneshot::channel();
        let span = command_span(self.dialect.name, || method.to_owned());
        let mut state = self.state.lock();
        state.last_id += 1;
        let id = state.last_id;
        let mut message = json!({ "id": id, "method": method });
        tracing::debug!(id, method, "sent");
        message["params"] = params;
        if session != ROOT {
            message["sessionId"] = session.into();
        }
        if !self.closed.is_cancelled() && self.outgoing.send(message.to_string()).is_ok() {
            state.waiting.insert(id, (session.to_owned(), sender));
        }
        let waiting = Waiting(self.state.clone(), id);
        async move {
            let _held = (waiting, span);
            reply.await.map_err(|_| browser_gone())?
        }
    }

    /// Sends a command whose reply does not matter.
    pub fn post(&self, session: &str, method: &str, params: Value) {
        drop(self.send(session, method, params));
    }

    pub fn listen(&self, session: &str, listener: Weak<dyn Listener>) {
        self.state.lock().listeners.insert(session.to_owned(), listener);
    }

    /// The browser never answers what a detached session was asked, so that fails here.
    pub fn forget(&self, session: &str) {
        let mut state = self.state.lock();
        state.listeners.remove(session);
        for (_, (_, sender)) in state.waiting.extract_if(|_, (asked, _)| asked == session) {
            let _ = sender.send(Err(target_gone()));
        }
    }

    pub fn close(&self) {
        self.closed.cancel();
        self.state.lock().waiting.clear();
    }

    /// Waits until no command has been sent or under way for that long.
    pub async fn lull(&self, length: Duration) {
        loop {
            let before = self.state.lock().last_id;
            tokio::time::sleep(length).await;
            let state = self.state.lock();
            if state.last_id == before && state.waiting.is_empty() {
                return;
            }
        }
    }

    pub fn is_open(&self) -> bool {
        !self.closed.is_cancelled()
    }

    pub async fn closed(&self) {
        self.closed.cancelled().await;
    }

    fn receive(&self, bytes: &[u8]) {
        let message: Message = match crate::json::parse(bytes) {
            Ok(message) => message,
            Err(error) => return tracing::warn!(%error, "the browser sent a malformed message"),
        };
        tracing::debug!(id = message.id, method = message.method, "received");
        if let Some(id) = message.id {
            if let Some((_, sender)) = self.state.lock().waiting.remove(&id) {
                let refusal = message.error.map(|error| (self.dialect.refusal)(&error, &message.message));
                let _ = sender.send(refusal.map_or(Ok(message.result), Err));
            }
            return;
        }
        let listener = self.state.lock().listeners.get(&message.session_id).and_then(Weak::upgrade);
        if let Some(listener) = listener {
            listener.on_event(&message.session_id, &message.method, &message.params);
        }
        if let Some(session) = (self.dialect.ended_session)(&message.method, &message.params) {
            self.forget(session);
        }
    }
}
