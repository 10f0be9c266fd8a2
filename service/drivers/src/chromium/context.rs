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
use tokio::{sync::watch, time::timeout};
use touchline_engine::{
    driver::{self, Backend, Page, Surface},
    journal::{Journal, RequestHandle},
};
use touchline_proto::{
    Error, Result,
    v1::{self, BrowserOptions, Cookie, Download, DownloadState, Emulation, OriginStorage, Route, Size, event::Kind},
};

use super::{
    browser::{Browser, Tenure},
    cdp::ROOT,
    emulation::Settings,
    network,
    storage::Errand,
    tab::Tab,
};
use crate::{Scratch, json::Fields, scratch, script::ScriptSurface};

const DEFAULT_VIEWPORT: Size = Size { width: 1280, height: 720 };
const DISPOSE_TIME: Duration = Duration::from_secs(5);

type TabSurface = Arc<ScriptSurface<Tab>>;

/// What a context's tabs share.
#[derive(Default)]
pub(super) struct Commons {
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
    tabs: watch::Sender<Vec<TabSurface>>,
    tabs_made: AtomicU32,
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
        let folder =
            scratch.new_folder().map_err(|error| Error::internal(format!("no folder for the session: {error}")))?;
        let viewport = browser.headless.then_some(DEFAULT_VIEWPORT);
        let settings = Settings { viewport, user_agent: browser.user_agent.clone(), ..Settings::default() };
        let context = Arc::new(Self {
            browser,
            id,
            commons: Arc::new(Commons { settings: Mutex::new(settings), ..Commons::default() }),
            errand: Errand::default(),
            folder,
            tabs: watch::Sender::default(),
            tabs_made: AtomicU32::new(0),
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
            None => drop(context.new_tab().await?),
        }
        context.announces_tabs.store(true, Relaxed);
        Ok(context)
    }

    /// Applies the options that a context which was made in advance can still take.
    pub async fn configure(&self, options: &BrowserOptions) -> Result<()> {
        if let (Some(Size { width, height }), Some(tab), false) =
            (options.window_size, self.tabs().first(), self.browser.headless)
        {
            let window =
                self.browser.cdp.send(ROOT, "Browser.getWindowForTarget", json!({ "targetId": tab.target })).await?;
            let bounds = json!({ "windowId": window["windowId"], "bounds": { "width": width, "height": height } });
            self.browser.cdp.send(ROOT, "Browser.setWindowBounds", bounds).await?;
        }
        self.change_settings(|settings| {
            settings.ignore_https_errors = options.ignore_https_errors;
            settings.viewport = settings.viewport.map(|default| options.window_size.unwrap_or(default));
        })
        .await
    }

    pub fn is_usable(&self) -> bool {
        self.browser.is_alive() && self.tabs().first().is_some_and(|tab| tab.check().is_ok())
    }

    /// A command to the browser about this context.
    pub fn send(&self, method: &str, mut params: Value) -> impl Future<Output = Result<Value>> + Send + use<> {
        if let Some(id) = &self.id {
            params["browserContextId"] = id.as_str().into();
        }
        self.browser.cdp.send(ROOT, method, params)
    }

    pub fn tabs(&self) -> Vec<Arc<Tab>> {
        self.tabs.borrow().iter().map(|surface| surface.host.clone()).collect()
    }

    async fn new_tab(&self) -> Result<TabSurface> {
        let _one_at_a_time = self.errand.opening.lock().await;
        let made = self.send("Target.createTarget", json!({ "url": "about:blank" })).await?;
        let find = |tabs: &Vec<TabSurface>| tabs.iter().find(|tab| tab.host.target == made.text("targetId")).cloned();
        let tab = self.tabs.subscribe().wait_for(|tabs| find(tabs).is_some()).await.ok().and_then(|tabs| find(&tabs));
        let tab = tab.ok_or_else(|| Error::internal("the new tab did not appear"))?;
        tab.host.ready().await.map(|()| tab)
    }

    pub fn add_tab(&self, session: &str, target: &Value) {
        let opener = self.tabs().into_iter().find(|tab| tab.target == target.text("openerId"));
        if opener.is_none() && self.errand.claim(session) {
            return;
        }
        // A link that is opened in the background has no opener.
        let awaited = opener.iter().cloned().chain(self.tabs()).find_map(|tab| tab.take_awaited_popup());
        let is_ours = self.errand.opening.try_lock().is_err() && opener.is_none() && awaited.is_none();
        let id = format!("t{}", self.tabs_made.fetch_add(1, Relaxed) + 1);
        let tab = Tab::attach(
            id.clone(),
            &self.browser.cdp,
            self.commons.clone(),
            session,
            target,
            opener.as_deref(),
            awaited,
        );
        let url = tab.url();
        self.tabs.send_modify(|tabs| tabs.push(Arc::new(ScriptSurface::new(tab))));
        if self.announces_tabs.load(Relaxed) && !is_ours {
            self.journal().record(&id, Kind::TabOpened(v1::Tab { id: id.clone(), url, ..v1::Tab::default() }));
        }
    }

    pub fn remove_tab(&self, session: &str) {
        let Some((index, tab)) = (0..).zip(self.tabs()).find(|(_, tab)| tab.session == session) else { return };
        self.tabs.send_modify(|tabs| tabs.retain(|other| other.host.session != session));
        if !tab.mark_closed() {
            let closed = v1::Tab { id: tab.id.clone(), index, url: tab.url(), ..v1::Tab::default() };
            self.journal().record(&tab.id, Kind::TabClosed(closed));
        }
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
        tab.note_download(true);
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
        self.tabs().iter().filter(|tab| tab.id == tab_id).for_each(|tab| tab.note_download(false));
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
            "console",
            "dialogs",
            "emulation",
            "evaluate",
            "navigation",
            "network",
            "pdf",
            "routes",
            "storage",
            "tabs",
            "upload",
        ];
        always.into_iter().chain((self.browser.tenure != Tenure::Attached).then_some("downloads")).collect()
    }

    fn journal(&self) -> &Journal {
        &self.commons.journal
    }

    fn folder(&self) -> &Path {
        &self.folder
    }

    fn surfaces(&self) -> Vec<Arc<dyn Surface>> {
        self.tabs.borrow().iter().map(|tab| tab.clone() as Arc<dyn Surface>).collect()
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

    async fn cookies(&self) -> Result<Vec<Cookie>> {
        self.read_cookies().await
    }

    async fn set_cookies(&self, cookies: &[Cookie]) -> Result<()> {
        self.write_cookies(cookies).await
    }

    async fn local_storage(&self) -> Result<Vec<OriginStorage>> {
        self.read_local_storage().await
    }

    async fn set_local_storage(&self, origins: &[OriginStorage]) -> Result<()> {
        self.write_local_storage(origins).await
    }

    async fn clear_storage(&self) -> Result<()> {
        self.erase_storage().await
    }

    async fn response_body(&self, request: &RequestHandle) -> Option<Vec<u8>> {
        network::response_body(&self.browser.cdp, request).await
    }

    fn download_path(&self, id: &str) -> PathBuf {
        self.folder.join(id)
    }
}
