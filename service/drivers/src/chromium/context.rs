//! A browser context: one session's tabs, cookies, downloads and settings.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use async_trait::async_trait;
use futures::future::try_join_all;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::timeout;
use touchline_engine::{
    driver::{self, Backend, Page, Surface},
    journal::{Journal, RequestHandle},
};
use touchline_proto::{
    Result,
    v1::{BrowserOptions, Download, DownloadState, Emulation, Route, event::Kind},
};

use super::{
    browser::{Browser, Role, Tenure},
    emulation::Settings,
    network,
    storage::Errand,
    tab::{State, Tab},
};
use crate::{DEFAULT_VIEWPORT, Scratch, json::Fields, scratch, script::ScriptSurface, tabs::Tabs, wire::ROOT};

const DISPOSE_TIME: Duration = Duration::from_secs(5);

type TabSurface = Arc<ScriptSurface<Tab>>;

/// What a context's tabs share.
#[derive(Default)]
pub(super) struct Commons {
    pub role: Role,
    pub journal: Journal,
    pub settings: Mutex<Settings>,
    /// Those that may have local storage.
    pub origins: Mutex<BTreeSet<String>>,
    pub documents_made: AtomicU32,
}

pub(super) struct Context {
    pub browser: Arc<Browser>,
    /// `None` for the browser's own context, which a profile or an attached browser uses.
    pub id: Option<String>,
    pub commons: Arc<Commons>,
    pub errand: Errand,
    folder: PathBuf,
    pub tabs: Tabs<Tab>,
    /// Tabs that the page opens are news; those that we open are not.
    announces_tabs: AtomicBool,
    downloads: Mutex<HashMap<String, (String, Download)>>,
    disposed: AtomicBool,
}

impl Context {
    /// A new, isolated context with one blank tab.
    pub async fn create(browser: Arc<Browser>, scratch: &Scratch) -> Result<Arc<Self>> {
        let made = browser.cdp.send(ROOT, "Target.createBrowserContext", json!({ "disposeOnDetach": true })).await?;
        Self::start(browser, Some(made.text("browserContextId").to_owned()), scratch).await
    }

    /// The browser's own context, with the tabs that it has.
    pub async fn adopt(browser: Arc<Browser>, scratch: &Scratch) -> Result<Arc<Self>> {
        Self::start(browser, None, scratch).await
    }

    async fn start(browser: Arc<Browser>, id: Option<String>, scratch: &Scratch) -> Result<Arc<Self>> {
        let folder = scratch.session_folder()?;
        let viewport = browser.headless.then_some(DEFAULT_VIEWPORT);
        let settings = Settings { viewport, user_agent: browser.user_agent.clone(), ..Settings::default() };
        let context = Arc::new(Self {
            commons: Arc::new(Commons { role: browser.role, settings: Mutex::new(settings), ..Commons::default() }),
            browser,
            id,
            errand: Errand::default(),
            folder,
            tabs: Tabs::default(),
            announces_tabs: AtomicBool::new(false),
            downloads: Mutex::default(),
            disposed: AtomicBool::new(false),
        });
        context.browser.register(&context).await?;
        if context.browser.tenure != Tenure::Attached {
            let behavior = json!({ "behavior": "allowAndName", "downloadPath": context.folder, "eventsEnabled": true });
            context.send("Browser.setDownloadBehavior", behavior).await?;
        }
        match context.tabs().first() {
            Some(tab) => tab.ready().await?,
            None if context.browser.role == Role::Driver => drop(context.new_tab().await?),
            None => {}
        }
        context.announces_tabs.store(true, Relaxed);
        Ok(context)
    }

    /// Applies the options that a context which was made in advance can still take.
    pub async fn configure(&self, options: &BrowserOptions) -> Result<()> {
        if let (Some(size), Some(tab), false) = (options.window_size, self.tabs().first(), self.browser.headless) {
            tab.resize_window(size).await?;
        }
        self.change_settings(|settings| {
            settings.ignore_https_errors = options.ignore_https_errors;
            settings.viewport = settings.viewport.map(|default| options.window_size.unwrap_or(default));
        })
        .await
    }

    pub fn is_usable(&self) -> bool {
        self.browser.is_alive() && self.tabs().first().is_some_and(|tab| tab.state.check().is_ok())
    }

    /// A command to the browser about this context.
    pub fn send(&self, method: &str, mut params: Value) -> impl Future<Output = Result<Value>> + Send + use<> {
        if let Some(id) = &self.id {
            params["browserContextId"] = id.as_str().into();
        }
        self.browser.cdp.send(ROOT, method, params)
    }

    pub fn tabs(&self) -> Vec<Arc<Tab>> {
        self.tabs.hosts()
    }

    async fn new_tab(&self) -> Result<TabSurface> {
        let _one_at_a_time = self.errand.opening.lock().await;
        let made = self.send("Target.createTarget", json!({ "url": "about:blank" })).await?;
        let tab = self.tabs.appearance(|tab| tab.target == made.text("targetId")).await;
        tab.host.ready().await.map(|()| tab)
    }

    pub fn add_tab(&self, session: &str, target: &Value) {
        let opener = self.tabs().into_iter().find(|tab| tab.target == target.text("openerId"));
        if opener.is_none() && self.errand.claim(session) {
            return;
        }
        // A link that is opened in the background has no opener.
        let awaited =
            opener.iter().cloned().chain(self.tabs()).find_map(|tab| tab.state.change(State::take_awaited_popup));
        let is_ours = self.errand.opening.try_lock().is_err() && opener.is_none() && awaited.is_none();
        let id = self.tabs.new_id();
        let tab = Tab::attach(id, &self.browser.cdp, self.commons.clone(), session, target, opener.as_deref(), awaited);
        self.tabs.add(tab, Some(self.journal()).filter(|_| self.announces_tabs.load(Relaxed) && !is_ours));
    }

    pub fn remove_tab(&self, session: &str) {
        let Some(tab) = self.tabs.find(|tab| tab.session == session) else { return };
        self.tabs.remove(&tab, Some(self.journal()).filter(|_| !tab.state.borrow().closing));
        tab.mark_closed();
    }

    pub fn download_began(&self, params: &Value) {
        let Some(tab) = self.tabs().into_iter().find(|tab| tab.has_frame(params.text("frameId"))) else { return };
        let download = Download {
            id: params.text("guid").to_owned(),
            url: params.text("url").to_owned(),
            file_name: params.text("suggestedFilename").to_owned(),
            state: DownloadState::Running.into(),
            size: 0,
        };
        self.downloads.lock().insert(download.id.clone(), (tab.id.clone(), download.clone()));
        self.journal().record(&tab.id, Kind::Download(download));
        tab.state.change(|state| state.note_download(true));
    }

    pub fn download_progressed(&self, params: &Value) {
        let state = match params.text("state") {
            "completed" => DownloadState::Completed,
            "canceled" => DownloadState::Failed,
            _ => return,
        };
        let Some((tab_id, download)) = self.downloads.lock().remove(params.text("guid")) else { return };
        let size = params.number("receivedBytes") as u64;
        self.journal().record(&tab_id, Kind::Download(Download { state: state.into(), size, ..download }));
        self.tabs()
            .iter()
            .filter(|tab| tab.id == tab_id)
            .for_each(|tab| tab.state.change(|state| state.note_download(false)));
    }

    async fn change_settings(&self, change: impl FnOnce(&mut Settings)) -> Result<()> {
        let (before, after) = {
            let mut settings = self.commons.settings.lock();
            let before = settings.clone();
            change(&mut settings);
            (before, settings.clone())
        };
        let tabs = self.tabs();
        try_join_all(tabs.iter().map(|tab| tab.apply(&before, &after))).await.map(drop)
    }

    /// Running downloads would outlive the context, and write into a folder that has gone.
    fn dispose(&self) -> impl Future<Output = ()> + Send + use<> {
        let first_time = !self.disposed.swap(true, Relaxed);
        for guid in std::mem::take(&mut *self.downloads.lock()).into_keys() {
            drop(self.send("Browser.cancelDownload", json!({ "guid": guid })));
        }
        let is_shared = self.browser.tenure == Tenure::Shared;
        let disposed = (is_shared && first_time).then(|| self.send("Target.disposeBrowserContext", json!({})));
        let (browser, folder) = (self.browser.clone(), self.folder.clone());
        async move {
            if let Some(disposed) = disposed {
                let _ = timeout(DISPOSE_TIME, disposed).await;
            } else if !is_shared || !browser.is_alive() {
                browser.close().await;
            }
            scratch::remove(&folder).await;
        }
    }
}

/// For a context whose opening failed or was cancelled.
impl Drop for Context {
    fn drop(&mut self) {
        if let (false, Ok(runtime)) = (self.disposed.load(Relaxed), tokio::runtime::Handle::try_current()) {
            runtime.spawn(self.dispose());
        }
    }
}

#[async_trait]
impl Backend for Context {
    fn product(&self) -> String {
        self.browser.product.clone()
    }

    fn capabilities(&self) -> Vec<&'static str> {
        let always = [
            "color_scheme",
            "console",
            "dialogs",
            "dismiss_dialogs",
            "drop",
            "emulation",
            "evaluate",
            "folders",
            "mouse_buttons",
            "navigation",
            "network",
            "pdf",
            "preload",
            "routes",
            "status",
            "storage",
            "tabs",
            "touch_emulation",
            "trusted_input",
            "upload",
        ];
        let downloads = (self.browser.tenure != Tenure::Attached).then_some("downloads");
        always.into_iter().chain(downloads).chain((!self.browser.headless).then_some("headed")).collect()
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

    async fn close(&self) {
        self.dispose().await;
    }
}

#[async_trait]
impl driver::Browser for Context {
    async fn open_tab(&self) -> Result<Arc<dyn Surface>> {
        Ok(self.new_tab().await?)
    }

    async fn emulate(&self, emulation: &Emulation) -> Result<()> {
        if emulation.geolocation.is_some() {
            self.send(
                "Browser.setPermission",
                json!({ "permission": { "name": "geolocation" }, "setting": "granted" }),
            )
            .await?;
        }
        self.change_settings(|settings| settings.emulation = emulation.clone()).await
    }

    async fn set_routes(&self, routes: &[Route]) -> Result<()> {
        self.change_settings(|settings| settings.routes = routes.into()).await
    }

    fn storage(&self) -> Option<&dyn driver::Storage> {
        Some(self)
    }

    async fn response_body(&self, request: &RequestHandle) -> Option<Vec<u8>> {
        network::response_body(&self.browser.cdp, request).await
    }

    fn download_path(&self, id: &str) -> Option<PathBuf> {
        Some(self.folder.join(id))
    }
}
