//! What the gateway holds: a client of the service for each token, and each MCP connection's own sessions.

use std::{
    collections::HashMap,
    path::{Component, Path, PathBuf},
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use futures::future::join_all;
use parking_lot::Mutex;
use touchline_sdk::{Client, Error, Options, Reason, Result, Session, to_wire, v1::CreateSessionRequest};

use crate::{modes::Mode, tools::Listed};

/// MCP clients give a call about a minute.
const QUEUE_WAIT: Duration = Duration::from_secs(30);

/// Where tools may read and write.
pub enum Files {
    Anywhere,
    Within(PathBuf),
    Nowhere,
}

impl Files {
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        let denied = |message: String| Error::new(Reason::PermissionDenied, message);
        match self {
            _ if path.is_empty() => Err(Error::invalid("the path is empty")),
            Self::Anywhere => std::path::absolute(path).map_err(|error| Error::invalid(format!("{path}: {error}"))),
            Self::Nowhere => Err(denied("over HTTP, files need a gateway that was started with --files DIR".into())),
            Self::Within(root) => {
                let full = root.join(path);
                // The part that exists is where links could lead outside.
                let existing = full
                    .ancestors()
                    .find(|part| part.symlink_metadata().is_ok())
                    .and_then(|part| part.canonicalize().ok());
                let climbs = Path::new(path).components().any(|part| part == Component::ParentDir);
                let is_inside = !climbs && existing.is_some_and(|real| real.starts_with(root));
                is_inside.then_some(full).ok_or_else(|| denied(format!("{path} is outside {}", root.display())))
            }
        }
    }
}

/// Which tools clients get.
pub struct Offer {
    /// `None`: our own.
    pub mode: Option<Mode>,
    pub all_tools: bool,
    /// The platform that stands in for Safari.
    pub browser: Option<String>,
}

pub struct Gateway {
    pub files: Files,
    pub headed: bool,
    pub offer: Offer,
    options: Options,
    /// By the token that an HTTP client has shown. `None` is the gateway's own.
    clients: tokio::sync::Mutex<HashMap<Option<String>, Client>>,
    /// Of all connections, to close at the end.
    sessions: Mutex<Vec<Weak<Open>>>,
}

impl Gateway {
    pub fn new(options: Options, files: Files, headed: bool, offer: Offer) -> Self {
        Self { files, headed, offer, options, clients: tokio::sync::Mutex::default(), sessions: Mutex::default() }
    }

    /// Such a service judges the tokens of HTTP clients, each of which acts as itself there.
    pub fn has_shared_service(&self) -> bool {
        self.options.url.is_some()
    }

    /// Connects on first use, and replaces a private service that has died.
    pub async fn client(&self, token: Option<String>) -> Result<Client> {
        let mut held = self.clients.lock().await;
        if let Some(client) = held.get(&token).filter(|it| self.has_shared_service() || it.private_process().is_some())
        {
            return Ok(client.clone());
        }
        let options = Options { token: token.clone().or(self.options.token.clone()), ..self.options.clone() };
        Ok(held.entry(token).insert_entry(Client::connect_with(options).await?).get().clone())
    }

    pub async fn shut_down(&self) {
        let sessions: Vec<_> = self.sessions.lock().iter().filter_map(Weak::upgrade).collect();
        let closing = join_all(sessions.iter().map(|open| open.session.close()));
        let _ = tokio::time::timeout(Duration::from_secs(10), closing).await;
        for (_, client) in self.clients.lock().await.drain() {
            client.close().await;
        }
    }
}

/// A session under the short name that the agent knows it by.
pub struct Open {
    pub name: String,
    pub session: Session,
    pub attached: bool,
    pub is_phone: bool,
}

pub struct Connection {
    pub gateway: Arc<Gateway>,
    /// That of its first call, if a shared service is to see it.
    token: OnceLock<String>,
    /// The last one is where calls go that name none.
    sessions: Mutex<Vec<Arc<Open>>>,
    /// How many sessions have been opened. Held while one is, so that two calls do not each open a default one.
    opened: tokio::sync::Mutex<u64>,
    listed: Mutex<Listed>,
}

impl Connection {
    pub fn new(gateway: Arc<Gateway>) -> Self {
        let listed = Mutex::new(if gateway.offer.all_tools { Listed::ALL } else { Listed::default() });
        Self {
            gateway,
            token: OnceLock::new(),
            sessions: Mutex::default(),
            opened: tokio::sync::Mutex::default(),
            listed,
        }
    }

    /// Holds the connection to one token, since its sessions are that token's.
    pub fn bind(&self, token: String) -> Result<()> {
        if self.gateway.has_shared_service() && *self.token.get_or_init(|| token.clone()) != token {
            return Err(Error::new(Reason::PermissionDenied, "this connection was made with another token"));
        }
        Ok(())
    }

    pub async fn client(&self) -> Result<Client> {
        self.gateway.client(self.token.get().cloned()).await
    }

    pub fn listed(&self) -> Listed {
        match self.gateway.offer.mode {
            Some(_) => Listed { app: self.on_platform("appdebugkit").is_some(), ..Listed::default() },
            None => *self.listed.lock(),
        }
    }

    pub async fn open(&self, request: CreateSessionRequest) -> Result<Arc<Open>> {
        self.add(&mut *self.opened.lock().await, request).await
    }

    pub async fn current_or_open(&self) -> Result<Arc<Open>> {
        let mut opened = self.opened.lock().await;
        match self.find(None) {
            Ok(open) => Ok(open),
            Err(_) => self.add(&mut opened, CreateSessionRequest::default()).await,
        }
    }

    pub async fn on_platform_or_open(&self, request: CreateSessionRequest) -> Result<Arc<Open>> {
        let mut opened = self.opened.lock().await;
        match self.on_platform(&request.platform) {
            Some(open) => Ok(open),
            None => self.add(&mut opened, request).await,
        }
    }

    pub fn on_platform(&self, platform: &str) -> Option<Arc<Open>> {
        self.sessions
            .lock()
            .iter()
            .rfind(|open| open.session.info().platform.eq_ignore_ascii_case(platform.trim()))
            .cloned()
    }

    async fn add(&self, opened: &mut u64, mut request: CreateSessionRequest) -> Result<Arc<Open>> {
        let (is_phone, is_desktop) = (request.mobile.is_some(), request.desktop.is_some());
        if !is_phone && !is_desktop {
            let browser = request.browser.get_or_insert_default();
            browser.headless = browser.headless.or(self.gateway.headed.then_some(false));
        }
        let attached = request.browser.as_ref().is_some_and(|browser| !browser.attach_url.is_empty());
        request.timeout.get_or_insert(to_wire(QUEUE_WAIT));
        let session = self.client().await?.open_with_app(request).await?;
        self.listed.lock().phones |= is_phone;
        self.listed.lock().desktops |= is_desktop;
        *opened += 1;
        let open = Arc::new(Open { name: format!("s{opened}"), session, attached, is_phone });
        self.sessions.lock().push(open.clone());
        let mut all = self.gateway.sessions.lock();
        all.retain(|open| open.strong_count() > 0);
        all.push(Arc::downgrade(&open));
        Ok(open)
    }

    pub fn find(&self, name: Option<&str>) -> Result<Arc<Open>> {
        let sessions = self.sessions.lock();
        sessions.iter().rfind(|open| name.is_none_or(|name| open.name == name)).cloned().ok_or_else(|| {
            let names: Vec<_> = sessions.iter().map(|open| open.name.as_str()).collect();
            let message = match name {
                Some(name) if !names.is_empty() => {
                    format!("there is no session {name:?}; open are {}", names.join(", "))
                }
                _ => {
                    let openers = self.gateway.offer.mode.map_or("navigate or open_session", Mode::openers);
                    format!("no session is open; {openers} opens one")
                }
            };
            Error::new(Reason::SessionGone, message)
        })
    }

    pub fn all(&self) -> Vec<Arc<Open>> {
        self.sessions.lock().clone()
    }

    pub fn forget(&self, name: &str) {
        self.sessions.lock().retain(|open| open.name != name);
    }
}
