//! A user context: one session's tabs, cookies, downloads and settings.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::{Arc, Weak, atomic::AtomicU32},
    time::Duration,
};

use async_trait::async_trait;
use futures::future::{BoxFuture, try_join_all};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::timeout;
use touchline_engine::{
    driver::{self, Backend, Page, Surface, lacking},
    journal::{Journal, RequestHandle},
    route::Verdict,
};
use touchline_proto::{
    Result,
    v1::{BrowserOptions, Emulation, MockResponse, Route, Size},
};

use super::{
    Link,
    downloads::Saving,
    emulation,
    network::Request,
    storage::Errand,
    tab::{State, Tab},
};
use crate::{
    DEFAULT_VIEWPORT, Scratch,
    json::Fields,
    news::Newsdesk,
    scratch,
    script::ScriptSurface,
    tabs::Tabs,
    wire::{Listener, ROOT},
};

const DISPOSE_TIME: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Peer {
    /// It shares our files.
    LocalBrowser,
    RemoteBrowser,
    Extension,
}

impl Peer {
    pub(super) fn is_browser(self) -> bool {
        self != Self::Extension
    }
}

/// Gives the browser back. It is told whether the session has left nothing in it.
type Ending = Box<dyn FnOnce(bool) -> BoxFuture<'static, ()> + Send>;

/// A session's sole use of a link.
pub(crate) struct Tenancy {
    pub link: Link,
    pub peer: Peer,
    pub product: String,
    /// A person can see its windows.
    pub is_headed: bool,
    pub end: Ending,
}

/// What a context's tabs share.
pub(super) struct Commons {
    pub link: Link,
    pub peer: Peer,
    pub journal: Journal,
    pub newsdesk: Newsdesk,
    /// By their id and their hop's number.
    pub requests: Mutex<HashMap<(String, u32), Request>>,
    /// Those that may have local storage.
    pub origins: Mutex<BTreeSet<String>>,
    pub documents_made: AtomicU32,
    /// The tab that was last put in front.
    pub front: Mutex<String>,
}

#[derive(Default)]
struct Settings {
    emulation: Emulation,
    routes: Vec<Route>,
    intercept: Option<Value>,
}

pub(crate) struct Context {
    pub(super) commons: Arc<Commons>,
    pub(super) user_context: String,
    /// Held while we open any tab.
    pub(super) opening: tokio::sync::Mutex<()>,
    pub(super) errand: Mutex<Errand>,
    product: String,
    /// `None` in a window that a person sees.
    viewport: Option<Size>,
    folder: PathBuf,
    pub(super) tabs: Tabs<Tab>,
    settings: Mutex<Settings>,
    pub(super) downloads: Mutex<Vec<Saving>>,
    end: Mutex<Option<Ending>>,
}

impl Context {
    /// With one blank tab.
    pub async fn open(tenancy: Tenancy, options: &BrowserOptions, scratch: &Scratch) -> Result<Arc<Self>> {
        let Tenancy { link, peer, product, is_headed, end } = tenancy;
        let isolation = if options.ignore_https_errors { json!({ "acceptInsecureCerts": true }) } else { json!({}) };
        let user_context = link.send("browser.createUserContext", isolation).await?.text("userContext").to_owned();
        let (journal, newsdesk, requests, origins, documents_made, front) = Default::default();
        let commons = Commons { link: link.clone(), peer, journal, newsdesk, requests, origins, documents_made, front };
        let (opening, errand, tabs, settings, downloads) = Default::default();
        let context = Arc::new(Self {
            commons: Arc::new(commons),
            viewport: (!is_headed).then(|| options.window_size.unwrap_or(DEFAULT_VIEWPORT)),
            folder: scratch.session_folder()?,
            end: Mutex::new(Some(end)),
            user_context,
            opening,
            errand,
            product,
            tabs,
            settings,
            downloads,
        });
        link.0.listen(ROOT, Arc::downgrade(&context) as Weak<dyn Listener>);
        let commons = context.commons.clone();
        tokio::spawn(async move {
            let cause = if peer.is_browser() { "the browser has exited" } else { "the extension has disconnected" };
            tokio::select! {
                () = link.0.closed() => commons.journal.end(cause),
                _ = commons.journal.ended() => {}
            }
        });
        if let Err(error) = context.prepare(options).await {
            context.close().await;
            return Err(error);
        }
        Ok(context)
    }

    async fn prepare(&self, options: &BrowserOptions) -> Result<()> {
        if self.commons.peer == Peer::LocalBrowser {
            let behavior = json!({ "downloadBehavior": { "type": "allowed", "destinationFolder": self.folder } });
            self.send("browser.setDownloadBehavior", behavior).await?;
        }
        if self.viewport.is_some() {
            let [(method, viewport), ..] = emulation::commands(&Emulation::default(), self.viewport)?;
            self.send(method, viewport).await?;
        }
        let tab = self.new_tab("window").await?;
        if let Some(size) = options.window_size.filter(|_| self.viewport.is_none()) {
            tab.host.resize_window(size).await?;
        }
        if self.commons.peer == Peer::Extension {
            let open = self.commons.link.send("browsingContext.getTree", json!({ "maxDepth": 0 })).await?;
            for other in open.list("contexts").iter().filter(|other| other.text("context") != tab.host.context) {
                self.tabs.add(self.tab(other, None, None), None);
            }
        }
        Ok(())
    }

    /// A command about this context.
    fn send(&self, method: &str, mut params: Value) -> impl Future<Output = Result<Value>> + Send + use<> {
        params["userContexts"] = json!([self.user_context]);
        self.commons.link.send(method, params)
    }

    /// `kind` is "tab" or "window".
    pub(super) async fn create(&self, kind: &str, background: bool) -> Result<String> {
        let mut params = json!({ "type": kind, "userContext": self.user_context, "background": background });
        if let Some(tab) = self.tabs.hosts().first() {
            params["referenceContext"] = tab.context.as_str().into();
        }
        Ok(self.commons.link.send("browsingContext.create", params).await?.text("context").to_owned())
    }

    async fn new_tab(&self, kind: &str) -> Result<Arc<ScriptSurface<Tab>>> {
        let _one_at_a_time = self.opening.lock().await;
        *self.errand.lock() = Errand::Opening;
        let context = self.create(kind, false).await?;
        let tab = self.tabs.appearance(|tab| tab.context == context).await;
        tab.host.equip().await.map(|()| tab)
    }

    /// `awaited` is the URL that it was opened for.
    fn tab(&self, info: &Value, opener: Option<&Tab>, awaited: Option<String>) -> Arc<Tab> {
        let state = State::opening(info.text("url"), awaited);
        let opener = opener.map(|opener| opener.id.clone());
        Arc::new(Tab::new(self.tabs.new_id(), info.text("context"), opener, self.commons.clone(), state))
    }

    fn add_tab(&self, info: &Value) {
        let opener = self.tabs.find(|tab| tab.has_frame(info.text("originalOpener")));
        let mut errand = self.errand.lock();
        if opener.is_none() && *errand == Errand::Visiting(None) {
            return *errand = Errand::Visiting(Some(info.text("context").to_owned()));
        }
        let is_ours = opener.is_none() && *errand == Errand::Opening;
        if is_ours {
            *errand = Errand::None;
        }
        let announced = self.tabs.hosts().iter().find_map(|tab| tab.state.change(State::take_awaited_popup));
        // A script's popup tells its URL a moment later.
        let awaited = announced.or(opener.as_ref().map(|_| "about:blank".to_owned()));
        info.text("context").clone_into(&mut self.commons.front.lock());
        self.tabs.add(self.tab(info, opener.as_deref(), awaited), Some(self.journal()).filter(|_| !is_ours));
    }

    fn remove_tab(&self, tab: &Tab) {
        self.tabs.remove(tab, Some(self.journal()).filter(|_| !tab.state.borrow().closing));
        tab.state.change(|state| state.closed = true);
        tab.abandon_requests(|_| true);
    }

    fn intercept(&self, params: &Value) {
        let (link, request) = (&self.commons.link, &params["request"]);
        if *self.errand.lock() == Errand::Visiting(Some(params.text("context").to_owned())) {
            let headers = [("content-type".into(), "text/html".into())].into();
            link.answer(request, Verdict::Mock(MockResponse { status: 200, headers, body: "<p>".into() }));
        } else {
            link.route(&self.settings.lock().routes, request);
        }
    }

    fn dispose(&self) -> impl Future<Output = ()> + Send + use<> {
        let (link, end, folder) = (self.commons.link.clone(), self.end.lock().take(), self.folder.clone());
        let removal = json!({ "userContext": self.user_context });
        let intercept = self.settings.lock().intercept.take();
        async move {
            let Some(end) = end else { return };
            drop(intercept.map(|intercept| link.send("network.removeIntercept", intercept)));
            let removed = timeout(DISPOSE_TIME, link.send("browser.removeUserContext", removal)).await;
            end(matches!(removed, Ok(Ok(_)))).await;
            scratch::remove(&folder).await;
        }
    }
}

impl Listener for Context {
    fn on_event(self: Arc<Self>, _: &str, method: &str, params: &Value) {
        let places = [params.text("parent"), params["source"].text("context"), params.text("context")];
        let frame = match method {
            "browsingContext.contextDestroyed" => params.text("context"),
            _ => places.into_iter().find(|place| !place.is_empty()).unwrap_or_default(),
        };
        match (method, self.tabs.find(|tab| tab.has_frame(frame))) {
            ("browsingContext.contextCreated", None) => {
                if params["parent"].is_null() && params["userContext"] == *self.user_context {
                    self.add_tab(params);
                }
            }
            ("browsingContext.contextCreated", Some(_)) if params["parent"].is_null() => {}
            ("browsingContext.contextDestroyed", Some(tab)) if tab.context == frame => self.remove_tab(&tab),
            ("browsingContext.downloadWillBegin", Some(tab)) => self.download_began(&tab, params),
            ("browsingContext.downloadEnd", _) => self.download_ended(params),
            ("script.realmDestroyed", _) => {
                self.tabs.hosts().iter().for_each(|tab| tab.forget_realm(params.text("realm")))
            }
            ("script.realmCreated", None) if params["type"] == "dedicated-worker" => {
                self.tabs.hosts().iter().for_each(|tab| tab.state.change(|state| state.has_outside_work = true))
            }
            (_, Some(tab)) => tab.on_event(frame, method, params),
            (_, None) => {}
        }
        if method == "network.beforeRequestSent" && params["isBlocked"] == true {
            self.intercept(params);
        }
    }
}

/// For a context whose opening was cancelled.
impl Drop for Context {
    fn drop(&mut self) {
        drop(tokio::runtime::Handle::try_current().map(|runtime| runtime.spawn(self.dispose())));
    }
}

#[async_trait]
impl Backend for Context {
    fn product(&self) -> String {
        self.product.clone()
    }

    fn capabilities(&self) -> Vec<&'static str> {
        let mut all = vec![
            "console",
            "dismiss_dialogs",
            "evaluate",
            "mouse_buttons",
            "navigation",
            "network",
            "preload",
            "tabs",
            "upload",
        ];
        if self.commons.peer.is_browser() {
            all.extend(["dialogs", "emulation", "pdf", "routes", "status", "storage", "trusted_input"]);
        }
        all.extend((self.commons.peer == Peer::LocalBrowser).then_some("downloads"));
        all.extend(self.viewport.is_none().then_some("headed"));
        all
    }

    fn journal(&self) -> &Journal {
        &self.commons.journal
    }

    fn folder(&self) -> &Path {
        &self.folder
    }

    fn surfaces(&self) -> Vec<Arc<dyn Surface>> {
        self.tabs.surfaces()
    }

    fn browser(&self) -> Option<&dyn driver::Browser> {
        Some(self)
    }

    fn show_verdict(&self, passed: bool, summary: &str) {
        if self.commons.peer == Peer::Extension {
            drop(self.commons.link.send("touchline:badge.verdict", json!({ "passed": passed, "summary": summary })));
        }
    }

    async fn close(&self) {
        self.dispose().await;
    }
}

#[async_trait]
impl driver::Browser for Context {
    async fn open_tab(&self) -> Result<Arc<dyn Surface>> {
        Ok(self.new_tab(if self.tabs.hosts().is_empty() { "window" } else { "tab" }).await?)
    }

    async fn emulate(&self, emulation: &Emulation) -> Result<()> {
        let after = emulation::commands(emulation, self.viewport)?;
        let before = std::mem::replace(&mut self.settings.lock().emulation, emulation.clone());
        let before = emulation::commands(&before, self.viewport)?;
        if !self.commons.peer.is_browser() && *emulation != Emulation::default() {
            return Err(lacking("emulation"));
        }
        let changes = after.into_iter().filter(|command| self.commons.peer.is_browser() && !before.contains(command));
        try_join_all(changes.map(|(method, params)| self.send(method, params))).await.map(drop)
    }

    async fn set_routes(&self, routes: &[Route]) -> Result<()> {
        if !self.commons.peer.is_browser() {
            return Err(lacking("routes"));
        }
        self.settings.lock().routes = routes.into();
        if self.settings.lock().intercept.is_none() {
            let added =
                self.commons.link.send("network.addIntercept", json!({ "phases": ["beforeRequestSent"] })).await?;
            self.settings.lock().intercept = Some(added);
        }
        Ok(())
    }

    fn storage(&self) -> Option<&dyn driver::Storage> {
        self.commons.peer.is_browser().then_some(self as _)
    }

    async fn response_body(&self, request: &RequestHandle) -> Option<Vec<u8>> {
        if !self.commons.peer.is_browser() {
            return self.commons.newsdesk.body(request);
        }
        // It would wait for the end of a body that may have none.
        timeout(Duration::from_secs(1), self.commons.link.body("response", &request.id)).await.ok()?
    }

    fn download_path(&self, id: &str) -> Option<PathBuf> {
        self.downloads.lock().iter().find(|saving| saving.download.id == id)?.path.clone()
    }
}
