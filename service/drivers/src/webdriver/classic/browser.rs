//! A browser's session: its windows, and the heartbeat that stands in for events.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::Duration,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::sleep;
use touchline_engine::{
    driver::{self, Backend, Page, Surface, lacking},
    journal::{Journal, RequestHandle},
};
use touchline_proto::{
    Result,
    v1::{BrowserOptions, Emulation, Size},
};

use super::{Commons, Place, WebPage};
use crate::{
    DEFAULT_VIEWPORT, Scratch,
    json::Fields,
    scratch,
    tab::State,
    tabs::Tabs,
    webdriver::{Ask, Habits, Remote, rig::Rig},
};

const HEARTBEAT: Duration = Duration::from_millis(100);
/// Only this often does it enter every frame.
const BEATS_PER_SURVEY: u32 = 5;
/// How long the server may take to answer a command, before the session ends.
const SILENCE_TIME: Duration = Duration::from_secs(40);
const ANSWER_TIME: Duration = Duration::from_secs(3);

pub(in crate::webdriver) struct Browser {
    commons: Arc<Commons>,
    product: String,
    /// `None` in a window that a person sees.
    default_viewport: Option<Size>,
    viewport: Mutex<Option<Size>>,
    folder: PathBuf,
    tabs: Tabs<WebPage>,
    /// An unlisted window, which keeps the session alive while it has no tab. Held while the windows are compared.
    spare: tokio::sync::Mutex<Option<String>>,
    rig: Mutex<Option<Rig>>,
}

impl Browser {
    pub async fn open(rig: Rig, options: &BrowserOptions, scratch: &Scratch) -> Result<Arc<Self>> {
        let journal = Arc::new(Journal::default());
        let is_webkit_gtk = rig.capabilities.text("browserName") == "MiniBrowser";
        let habits = Habits { name: "WebDriver", answer_time: SILENCE_TIME, stalls_at_dialogs: is_webkit_gtk };
        let remote = Remote::join(habits, &rig.server, &rig.session, String::new(), journal.clone()).await?;
        let first = remote.send(Ask::get("window")).await?.as_str().map(str::to_owned);
        let (newsdesk, documents_made, film) = Default::default();
        let default_viewport = (!rig.is_headed).then(|| options.window_size.unwrap_or(DEFAULT_VIEWPORT));
        let browser = Arc::new(Self {
            commons: Arc::new(Commons {
                remote,
                journal,
                newsdesk,
                documents_made,
                answer_time: ANSWER_TIME,
                is_webkit_gtk,
                film,
            }),
            product: rig.product(),
            default_viewport,
            viewport: Mutex::new(default_viewport),
            folder: scratch.session_folder()?,
            tabs: Tabs::default(),
            spare: first.into(),
            rig: Mutex::new(Some(rig)),
        });
        let prepared = async {
            let tab = browser.new_tab().await?;
            match options.window_size.filter(|_| default_viewport.is_none()) {
                Some(size) => tab.resize_window(size).await,
                None => Ok(()),
            }
        };
        if let Err(error) = prepared.await {
            browser.close().await;
            return Err(error);
        }
        tokio::spawn(beat(Arc::downgrade(&browser)));
        Ok(browser)
    }

    fn page(&self, handle: &str, opener: Option<String>) -> Arc<WebPage> {
        Arc::new(WebPage::new(self.tabs.new_id(), Place::Window(handle.to_owned()), opener, self.commons.clone()))
    }

    fn in_use(&self) -> Option<Arc<WebPage>> {
        let place = Place::Window(self.commons.remote.window());
        self.tabs.find(|tab| tab.place == place)
    }

    /// A phone's browser has the size that it has, which only matters to one who has asked for another.
    async fn fit(&self, tab: &WebPage) {
        let viewport = *self.viewport.lock();
        if let Some(size) = viewport {
            let _ = tab.set_viewport(size).await;
        }
    }

    async fn new_window(&self, beside: &WebPage) -> Result<String> {
        let made = self.commons.remote.send(beside.here(Ask::post("window/new", json!({ "type": "window" })))).await?;
        Ok(made.text("handle").to_owned())
    }

    async fn new_tab(&self) -> Result<Arc<WebPage>> {
        let mut spare = self.spare.lock().await;
        let handle = match (spare.take(), self.tabs.hosts().first()) {
            (Some(handle), _) => handle,
            (None, Some(tab)) => self.new_window(tab).await?,
            (None, None) => return Err(crate::wire::browser_gone()),
        };
        let tab = self.page(&handle, None);
        tab.survey().await?;
        self.fit(&tab).await;
        self.tabs.add(tab.clone(), None);
        Ok(tab)
    }

    async fn look_around(&self, is_thorough: bool) {
        // A fault that lasts ends the session.
        let _ = self.compare_windows().await;
        if let Some(tab) = self.in_use() {
            let _ = tab.survey_to_depth(is_thorough).await;
        }
    }

    /// Closes the windows that are to be closed, and learns of those that pages have opened or closed.
    async fn compare_windows(&self) -> Result<()> {
        let (remote, mut spare) = (&self.commons.remote, self.spare.lock().await);
        if let Some(tab) = self.tabs.find(|tab| tab.state.borrow().closing) {
            if self.tabs.hosts().len() == 1 && spare.is_none() {
                *spare = Some(self.new_window(&tab).await?);
            }
            if tab.dialog().is_some() {
                tab.answer_dialog(false, None).await?;
            }
            remote.send(tab.here(Ask::delete("window"))).await?;
        }
        let listed = remote.send(Ask::get("window/handles").into_chore()).await?;
        let handles: Vec<_> = listed.as_array().into_iter().flatten().filter_map(|handle| handle.as_str()).collect();
        for tab in self.tabs.hosts() {
            if !handles.iter().any(|handle| tab.place == Place::Window((*handle).to_owned())) {
                self.tabs.remove(&tab, Some(self.journal()).filter(|_| !tab.state.borrow().closing));
                tab.state.change(|state| state.closed = true);
            }
        }
        for handle in handles.into_iter().filter(|handle| spare.as_deref() != Some(handle)) {
            if self.tabs.find(|tab| tab.place == Place::Window(handle.to_owned())).is_none() {
                // WebDriver does not say who opened it.
                let opener = self.in_use();
                let tab = self.page(handle, opener.as_ref().map(|opener| opener.id.clone()));
                let announced = opener.as_ref().and_then(|opener| opener.state.change(State::take_awaited_popup));
                tab.state.change(|state| state.note_request(announced.unwrap_or_else(|| "about:blank".into())));
                let _ = tab.survey().await;
                self.tabs.add(tab, Some(self.journal()));
                if let Some(opener) = opener {
                    let _ = opener.survey().await;
                }
            }
        }
        Ok(())
    }
}

async fn beat(browser: Weak<Browser>) {
    for beat in (0..BEATS_PER_SURVEY).cycle() {
        sleep(HEARTBEAT).await;
        let Some(browser) = browser.upgrade().filter(|browser| browser.journal().ending().is_none()) else { return };
        browser.look_around(beat == 0).await;
    }
}

#[async_trait]
impl Backend for Browser {
    fn product(&self) -> String {
        self.product.clone()
    }

    fn capabilities(&self) -> Vec<&'static str> {
        let mut all =
            vec!["console", "dialogs", "evaluate", "navigation", "network", "tabs", "trusted_input", "upload"];
        // Its driver mixes the other buttons up, and leaves them pressed.
        all.extend((!self.commons.is_webkit_gtk).then_some("mouse_buttons"));
        all.extend(self.default_viewport.is_none().then_some("headed"));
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

    async fn catch_up(&self) {
        self.look_around(true).await;
    }

    async fn close(&self) {
        let rig = self.rig.lock().take();
        if let Some(rig) = rig {
            rig.end().await;
        }
        scratch::remove(&self.folder).await;
    }
}

#[async_trait]
impl driver::Browser for Browser {
    async fn open_tab(&self) -> Result<Arc<dyn Surface>> {
        let tab = self.new_tab().await?;
        Ok(self.tabs.appearance(|other| other.id == tab.id).await)
    }

    async fn emulate(&self, emulation: &Emulation) -> Result<()> {
        if (Emulation { viewport: None, ..emulation.clone() }) != Emulation::default() {
            return Err(lacking("emulation"));
        }
        let viewport = emulation.viewport.or(self.default_viewport);
        if std::mem::replace(&mut *self.viewport.lock(), viewport) != viewport {
            for (tab, size) in self.tabs.hosts().iter().filter_map(|tab| Some((tab, viewport?))) {
                tab.set_viewport(size).await?;
            }
        }
        Ok(())
    }

    async fn response_body(&self, request: &RequestHandle) -> Option<Vec<u8>> {
        self.commons.newsdesk.body(request)
    }
}
