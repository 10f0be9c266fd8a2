//! A session that a WebDriver client drives through us. Commands and answers pass as they are, while we look on.

mod dialogs;
mod onlooker;
mod opening;
mod sockets;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use axum::body::Bytes;
use http::Method;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::RwLock;
use touchline_engine::{
    driver::{Backend, Lookout, Surface},
    journal::Journal,
};

use self::dialogs::Handling;
pub use self::{
    opening::{Sight, flag_name, is_installed, vendor_options},
    sockets::Channel,
};
pub use crate::wire::Socket;
use crate::{
    scratch,
    webdriver::{Answer, Fault, Rig, Server, session_path},
};

/// What a client asks of its session.
pub struct Command {
    pub method: Method,
    /// After the session's own, with any query. It is empty for the session itself.
    pub path: String,
    /// `None` for a method that takes none.
    pub body: Option<Bytes>,
    /// The body, or null.
    pub parameters: Value,
}

impl Command {
    pub fn posts(&self, path: &str) -> bool {
        self.method == Method::POST && self.path == path
    }
}

/// The session on its server.
pub(crate) struct Upstream {
    server: Server,
    path: String,
    /// The client's commands share it. One of ours that could disturb them has it alone.
    turn: RwLock<()>,
}

impl Upstream {
    pub fn new(server: Server, session: &str) -> Arc<Self> {
        Arc::new(Self { server, path: session_path(session), turn: RwLock::new(()) })
    }

    fn path_to(&self, rest: &str) -> String {
        if rest.is_empty() { self.path.clone() } else { format!("{}/{rest}", self.path) }
    }

    pub async fn get(&self, path: &str) -> Result<Value, Fault> {
        self.server.request(Method::GET, &self.path_to(path), None).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Value, Fault> {
        self.server.request(Method::POST, &self.path_to(path), Some(&body)).await
    }

    async fn forward(&self, command: &Command) -> Result<Answer, Fault> {
        self.server.forward(command.method.clone(), &self.path_to(&command.path), command.body.clone()).await
    }
}

/// Follows what happens in a session.
#[async_trait]
pub(crate) trait Watcher: Lookout {
    fn journal(&self) -> &Journal;
    /// Of each command that has succeeded, before the client hears of that.
    async fn overhear(&self, upstream: &Upstream, command: &Command, answer: &mut Answer);
    async fn catch_up(&self) {}
    async fn close(&self) {}
}

pub struct Relay {
    /// As the server gave them, less what only we asked for.
    pub capabilities: Value,
    /// Whether the browser reads this machine's files.
    pub is_local: bool,
    /// Where a local browser saves downloads, if the client wants to fetch them.
    pub downloads: Option<PathBuf>,
    upstream: Arc<Upstream>,
    watcher: Box<dyn Watcher>,
    /// Set when the browser leaves dialogs open for our sake, and so we do with them what the client asked for.
    dialogs: Option<Handling>,
    product: String,
    folder: PathBuf,
    /// A phone's session is its lease's.
    rig: Mutex<Option<Rig>>,
}

impl Relay {
    pub async fn forward(&self, command: &Command) -> Result<Answer, Fault> {
        let _turn = self.upstream.turn.read().await;
        let answered = self.exchange(command).await;
        let server = &self.upstream.server;
        match &answered {
            Ok(answer) if answer.is_refusal("invalid session id") => {
                self.journal().end(&format!("the WebDriver server at {server} no longer has the session"))
            }
            Err(fault @ Fault::Unreachable(_)) if self.is_local => {
                self.journal().end(&format!("the browser's driver has exited, and {fault}"))
            }
            _ => {}
        }
        answered
    }

    async fn exchange(&self, command: &Command) -> Result<Answer, Fault> {
        let mut answer = self.upstream.forward(command).await?;
        if let Some(handling) = self.dialogs.filter(|_| answer.is_refusal("unexpected alert open")) {
            let _ = self.upstream.post(handling.path(), json!({})).await;
            if !handling.notifies {
                answer = self.upstream.forward(command).await?;
            }
        }
        if answer.status.is_success() {
            self.watcher.overhear(&self.upstream, command, &mut answer).await;
        }
        Ok(answer)
    }
}

#[async_trait]
impl Backend for Relay {
    fn product(&self) -> String {
        self.product.clone()
    }

    fn capabilities(&self) -> Vec<&'static str> {
        vec!["console", "webdriver"]
    }

    fn journal(&self) -> &Journal {
        self.watcher.journal()
    }

    fn folder(&self) -> &Path {
        &self.folder
    }

    fn surfaces(&self) -> Vec<Arc<dyn Surface>> {
        Vec::new()
    }

    fn lookout(&self) -> Option<&dyn Lookout> {
        Some(&*self.watcher)
    }

    async fn catch_up(&self) {
        self.watcher.catch_up().await;
    }

    async fn close(&self) {
        self.watcher.close().await;
        let rig = self.rig.lock().take();
        if let Some(rig) = rig {
            rig.end_gently().await;
        }
        for folder in self.downloads.iter().chain([&self.folder]) {
            scratch::remove(folder).await;
        }
    }
}
