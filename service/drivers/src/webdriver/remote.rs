//! One session on a server. Its commands go one at a time, each with a deadline.
//!
//! The queue is ours, since fantoccini's still sends a command whose caller has given up.

use std::{sync::Arc, time::Duration};

use fantoccini::wd::WebDriverCompatibleCommand;
use http::Method;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep, timeout},
};
use touchline_engine::journal::Journal;
use touchline_proto::{Error, Result};
use tracing::{Instrument, Span};
use url::Url;

use super::{
    Fault, Server,
    server::{CONNECTOR, session_path},
};

/// A connection may break once for no reason.
const MAX_OUTAGES_IN_A_ROW: u32 = 3;
/// How often a server that is slow to answer is asked whether a dialog holds it up.
const STALL_TIME: Duration = Duration::from_millis(500);

/// How a kind of server behaves.
#[derive(Clone, Copy)]
pub(crate) struct Habits {
    /// What messages call it.
    pub name: &'static str,
    /// A command that gets no answer within this time ends the session.
    pub answer_time: Duration,
    /// It looks for a dialog only before a command. One that opens just after that holds the command until it closes.
    pub stalls_at_dialogs: bool,
}

/// A command to a session.
#[derive(Debug, Clone)]
pub(crate) struct Ask {
    method: Method,
    path: String,
    body: Option<Value>,
    context: Option<Box<str>>,
    window: Option<Box<str>>,
    frames: Option<Box<[Value]>>,
    extra_time: Duration,
    patience: Option<Duration>,
    is_needed_unheard: bool,
    is_chore: bool,
}

impl Ask {
    pub fn get(path: impl Into<String>) -> Self {
        Self {
            method: Method::GET,
            path: path.into(),
            body: None,
            context: None,
            window: None,
            frames: None,
            extra_time: Duration::ZERO,
            patience: None,
            is_needed_unheard: false,
            is_chore: false,
        }
    }

    pub fn post(path: impl Into<String>, body: Value) -> Self {
        Self { method: Method::POST, body: Some(body), ..Self::get(path) }
    }

    pub fn delete(path: impl Into<String>) -> Self {
        Self { method: Method::DELETE, ..Self::get(path) }
    }

    pub fn in_window(self, handle: &str) -> Self {
        Self { window: Some(handle.into()), ..self }
    }

    /// `path` has the frame elements that lead there from the top.
    pub fn in_frame(self, path: &[Value]) -> Self {
        Self { frames: Some(path.into()), ..self }
    }

    /// The session switches to that context of Appium's first, if it is in another.
    pub fn within(self, context: &str) -> Self {
        Self { context: Some(context.into()), ..self }
    }

    /// For a command that is meant to take this long.
    pub fn taking(self, extra_time: Duration) -> Self {
        Self { extra_time, ..self }
    }

    /// For a command that a healthy server may never answer. The queue goes on without it.
    pub fn giving_up_after(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self }
    }

    /// It is sent even if nobody waits for its answer.
    pub fn regardless(self) -> Self {
        Self { is_needed_unheard: true, ..self }
    }

    /// It is not the user's, so the session counts as idle.
    pub fn into_chore(self) -> Self {
        Self { is_chore: true, ..self }
    }
}

impl WebDriverCompatibleCommand for Ask {
    fn endpoint(&self, base: &Url, session: Option<&str>) -> Result<Url, url::ParseError> {
        base.join(&format!("{}/{}", session_path(session.unwrap_or_default()), self.path))
    }

    fn method_and_body(&self, _: &Url) -> (Method, Option<String>) {
        (self.method.clone(), self.body.as_ref().map(Value::to_string))
    }
}

/// With the span of the call that it is for.
type Job = (Ask, oneshot::Sender<Result<Value, Fault>>, Span);

/// Cheap to clone. Dropping it leaves the session on the server.
#[derive(Clone)]
pub(crate) struct Remote {
    jobs: mpsc::UnboundedSender<Job>,
    shared: Arc<Shared>,
}

struct Shared {
    habits: Habits,
    /// The handle of the one that the session was last turned to.
    window: Mutex<String>,
    server: Server,
    journal: Arc<Journal>,
    last_used: Mutex<Instant>,
    outage: Mutex<Option<String>>,
}

impl Remote {
    pub async fn join(
        habits: Habits,
        server: &Server,
        session: &str,
        context: String,
        journal: Arc<Journal>,
    ) -> Result<Self> {
        let unjoined = |error: &dyn std::fmt::Display| Error::internal(format!("cannot join the session: {error}"));
        let mut client = None;
        // A command that is given up would hold fantoccini's queue.
        if let Some(url) = server.url_for_fantoccini().filter(|_| !habits.stalls_at_dialogs) {
            let joined = fantoccini::Client::with_existing_session(url.as_str(), session, CONNECTOR.clone()).await;
            let joined = client.insert(joined.map_err(|error| unjoined(&error))?);
            joined.persist().await.map_err(|error| unjoined(&error))?;
        }
        let (last_used, outage) = (Mutex::new(Instant::now()), Mutex::default());
        let shared =
            Arc::new(Shared { habits, window: Mutex::default(), server: server.clone(), journal, last_used, outage });
        let (jobs, queue) = mpsc::unbounded_channel();
        tokio::spawn(
            Worker { shared: shared.clone(), client, session: session.to_owned(), context, frames: Some(Vec::new()) }
                .run(queue),
        );
        Ok(Self { jobs, shared })
    }

    pub fn answer_time(&self) -> Duration {
        self.shared.habits.answer_time
    }

    pub fn window(&self) -> String {
        self.shared.window.lock().clone()
    }

    /// Another client has used the session.
    pub fn note_use(&self) {
        *self.shared.last_used.lock() = Instant::now();
    }

    pub fn idle_time(&self) -> Duration {
        self.shared.last_used.lock().elapsed()
    }

    /// How the server or the device failed at the last command, if one did.
    pub fn outage(&self) -> Option<String> {
        self.shared.outage.lock().clone()
    }

    /// The command has its place in the queue when this returns.
    pub fn try_send(&self, ask: Ask) -> impl Future<Output = Result<Value, Fault>> + Send + use<> {
        let (reply, answer) = oneshot::channel();
        let _ = self.jobs.send((ask, reply, Span::current()));
        async { answer.await.unwrap_or_else(|_| Err(Fault::refusal("invalid session id", "the session has ended"))) }
    }

    pub fn send(&self, ask: Ask) -> impl Future<Output = Result<Value>> + Send + use<> {
        let (answer, name) = (self.try_send(ask), self.shared.habits.name);
        async move { answer.await.map_err(|fault| fault.into_error(name)) }
    }
}

struct Worker {
    shared: Arc<Shared>,
    client: Option<fantoccini::Client>,
    session: String,
    context: String,
    /// The way to the frame that the session is in. `None` when that may have gone.
    frames: Option<Vec<Value>>,
}

impl Worker {
    async fn run(mut self, mut queue: mpsc::UnboundedReceiver<Job>) {
        let (shared, mut outages, mut is_device_at_fault) = (self.shared.clone(), 0, false);
        while let Some((ask, reply, span)) = queue.recv().await.filter(|_| shared.journal.ending().is_none()) {
            if reply.is_closed() && !ask.is_needed_unheard {
                continue;
            }
            let (time, is_chore) = (shared.habits.answer_time + ask.extra_time, ask.is_chore);
            let answer = timeout(time, self.in_context(ask).instrument(span)).await.unwrap_or(Err(Fault::Silent(time)));
            if !is_chore {
                *shared.last_used.lock() = Instant::now();
            }
            let cause = |fault: &Fault| format!("{} at {} {fault}", shared.habits.name, shared.server);
            match &answer {
                Err(fault) if fault.has_code("invalid session id") => shared.journal.end(&format!(
                    "{} at {} no longer has the session; {}",
                    shared.habits.name,
                    shared.server,
                    if self.context.is_empty() {
                        "the browser has exited"
                    } else {
                        "it was restarted, or another session took the device"
                    }
                )),
                Err(fault) if fault.is_outage() => {
                    outages += 1;
                    is_device_at_fault = matches!(fault, Fault::Refusal { .. });
                    let is_final = matches!(fault, Fault::Silent(_) | Fault::Unreachable(_));
                    *shared.outage.lock() = Some(cause(fault));
                    if is_final || outages >= MAX_OUTAGES_IN_A_ROW {
                        shared.journal.end(&cause(fault));
                    }
                }
                // Appium answers chores without the device.
                _ if !(is_chore && is_device_at_fault) => (outages, *shared.outage.lock()) = (0, None),
                _ => {}
            }
            let _ = reply.send(answer);
        }
    }

    async fn in_context(&mut self, ask: Ask) -> Result<Value, Fault> {
        if let Some(context) = ask.context.as_ref().filter(|context| ***context != self.context) {
            self.issue(Ask::post("context", json!({ "name": context }))).await?;
            self.context = context.to_string();
            self.frames.take_if(|path| !path.is_empty());
        }
        if let Some(handle) = ask.window.as_ref().filter(|handle| ***handle != *self.shared.window.lock()) {
            self.issue(Ask::post("window", json!({ "handle": handle }))).await?;
            *self.shared.window.lock() = handle.to_string();
            self.frames = Some(Vec::new());
        }
        if let Some(path) = &ask.frames {
            self.enter(path).await?;
        }
        let answer = self.issue(ask).await;
        self.frames.take_if(|path| answer.is_err() && !path.is_empty());
        answer
    }

    async fn enter(&mut self, path: &[Value]) -> Result<(), Fault> {
        let entered = self.frames.take().filter(|known| path.starts_with(known)).map(|known| known.len());
        for id in entered.is_none().then_some(&Value::Null).into_iter().chain(&path[entered.unwrap_or(0)..]) {
            self.issue(Ask::post("frame", json!({ "id": id }))).await?;
        }
        self.frames = Some(path.into());
        Ok(())
    }

    async fn issue(&self, ask: Ask) -> Result<Value, Fault> {
        tracing::debug!(path = ask.path, "sending a WebDriver command");
        // fantoccini cannot send the header that continues a trace.
        if let (Some(client), None, true) = (&self.client, ask.patience, Span::current().is_none()) {
            return Ok(client.issue_cmd(ask).await?);
        }
        let path = format!("{}/{}", session_path(&self.session), ask.path);
        let may_stall = self.shared.habits.stalls_at_dialogs && !ask.path.starts_with("alert/");
        tokio::select! {
            biased;
            answer = self.shared.server.request(ask.method, &path, ask.body.as_ref()) => answer,
            () = sleep(ask.patience.unwrap_or(Duration::MAX)) => {
                Err(Fault::refusal("timeout", &format!("no {} came", ask.path)))
            }
            // Input is not held back, but delivered once the dialog has closed.
            () = self.dialog_opening(), if may_stall => match &*ask.path {
                "actions" => Ok(Value::Null),
                _ => Err(Fault::refusal("unexpected alert open", "a dialog is open")),
            },
        }
    }

    async fn dialog_opening(&self) {
        let path = format!("{}/alert/text", session_path(&self.session));
        loop {
            sleep(STALL_TIME).await;
            if self.shared.server.request(Method::GET, &path, None).await.is_ok() {
                return;
            }
        }
    }
}
