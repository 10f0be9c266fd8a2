//! One user of one platform. Each submodule answers a family of requests.

mod apps;
mod arrange;
mod call;
mod check;
mod choose;
mod coordinates;
mod device;
mod drag;
mod emulate;
mod events;
mod expect;
mod explain;
mod files;
mod fill;
mod filter;
mod keyboard;
mod navigation;
mod network;
mod observe;
mod performance;
mod pointer;
mod reading;
mod recording;
mod resolve;
mod screenshot;
mod scroll;
mod selectors;
mod step;
mod storage;
mod tabs;
mod texts;
mod touch;
mod verify;
mod windows;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use futures::TryFutureExt;
use parking_lot::Mutex;
use touchline_proto::{
    Error, Reason, Result,
    v1::{CreateSessionRequest, Emulation, LaunchAppRequest, Route},
};

pub use self::{
    files::StagedFile,
    recording::{PORTRAIT_TIME, Picture},
    step::{Notes, Secrecy, Step},
};
use crate::{
    bounds::Bounds,
    driver::{Backend, Browser, Desktop, Device, Driver, Lookout, Surface, lacking},
    emulation,
    journal::Journal,
    model::DocumentId,
    view::{Baseline, Refs},
};

/// Whether the caller is the machine's own user, and so may name its files and programs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Private,
    Shared,
}

pub struct Session {
    backend: Arc<dyn Backend>,
    /// `None` on a private service.
    bounds: Option<Arc<Bounds>>,
    /// Held for as long as a call sends input.
    input_turn: tokio::sync::Mutex<()>,
    /// Held while the browser is told of a change.
    settings: tokio::sync::Mutex<Settings>,
    state: Mutex<State>,
}

#[derive(Default)]
struct Settings {
    emulation: Emulation,
    routes: Vec<Route>,
}

#[derive(Default)]
struct State {
    /// The selected tab, then the tabs that take over when it closes.
    selection: Vec<String>,
    refs: Refs,
    views: HashMap<String, View>,
    listings: selectors::Listings,
    staged: Vec<PathBuf>,
    staged_bytes: u64,
    read_downloads: HashSet<String>,
}

/// What the caller knows of one tab.
#[derive(Default)]
struct View {
    document: DocumentId,
    /// That document and its frames, whose refs go with it.
    documents: HashSet<DocumentId>,
    baseline: Option<Baseline>,
    url: String,
    /// The latest, and the URL that it was taken at.
    screenshot: Option<(String, coordinates::Frame)>,
    measuring: performance::Measuring,
}

impl Session {
    pub fn new(backend: Arc<dyn Backend>, bounds: Option<Arc<Bounds>>) -> Self {
        let (input_turn, settings, state) = Default::default();
        Self { backend, bounds, input_turn, settings, state }
    }

    /// With `bounds`, the caller may name none of the machine's files and programs.
    pub async fn open(
        driver: &dyn Driver,
        request: &CreateSessionRequest,
        bounds: Option<Arc<Bounds>>,
    ) -> Result<Self> {
        let options = request.browser.clone().unwrap_or_default();
        let local = [
            ("executable", !options.executable.is_empty()),
            ("args", !options.args.is_empty()),
            ("attach_url", !options.attach_url.is_empty()),
            ("a profile's folder", options.profile.contains(['/', '\\'])),
            ("a display on another host", !options.display.is_empty() && !options.display.starts_with(':')),
        ];
        if let Some((what, _)) = local.iter().find(|(_, named)| *named && bounds.is_some()) {
            return Err(Error::new(Reason::PermissionDenied, format!("only a private service takes {what}")));
        }
        options.window_size.map(emulation::check_window).transpose()?;
        let emulation = emulation::apply(&Emulation::default(), &options.emulation.unwrap_or_default())?;
        let session = Self::new(driver.open(request).await?, bounds);
        let prepared = session.bounded(async {
            if emulation != Emulation::default() {
                session.change_emulation(&emulation).await?;
            }
            if options.dismiss_dialogs {
                session.dismiss_dialogs().await?;
            }
            match &options.storage_state {
                Some(state) => session.add_storage(state).await,
                None => Ok(()),
            }
        });
        let launched = async {
            match request.desktop.as_ref().and_then(|desktop| desktop.launch.clone()) {
                None => Ok(()),
                launch => session.launch_app(LaunchAppRequest { launch, ..Default::default() }).await.map(drop),
            }
        };
        if let Err(error) = prepared.and_then(|()| launched).await {
            session.close().await;
            return Err(error);
        }
        Ok(session)
    }

    /// Makes running and later calls fail with `cause`.
    pub fn end(&self, cause: &str) {
        self.journal().end(cause);
    }

    /// Fails once the session has ended.
    pub fn ensure_open(&self) -> Result<()> {
        self.journal().ending().map_or(Ok(()), Err)
    }

    /// Frees what the session holds.
    pub async fn close(&self) {
        self.end("the session was closed");
        self.backend.close().await;
    }

    /// Resolves when the session has been closed or has lost its back end.
    pub async fn ended(&self) -> Error {
        self.journal().ended().await
    }

    pub fn product(&self) -> String {
        self.backend.product()
    }

    pub fn capabilities(&self) -> Vec<&'static str> {
        let mut all = self.backend.capabilities();
        all.sort_unstable();
        all
    }

    fn need(&self, capability: &str) -> Result<()> {
        self.has(capability).then_some(()).ok_or_else(|| lacking(capability))
    }

    fn has(&self, capability: &str) -> bool {
        self.backend.capabilities().contains(&capability)
    }

    /// The selected tab's.
    pub fn url(&self) -> String {
        let own = || self.surface("").ok().and_then(|surface| Some(surface.page()?.url()));
        let url = self.backend.lookout().map(Lookout::url).or_else(own);
        self.journal().secrets.mask_payload(&url.unwrap_or_default())
    }

    fn journal(&self) -> &Journal {
        self.backend.journal()
    }

    fn refuse_if_relayed(&self) -> Result<()> {
        let message = "a WebDriver client drives this session; others may watch it, read its logs and end it";
        self.backend.lookout().map_or(Ok(()), |_| Err(Error::new(Reason::Unsupported, message)))
    }

    fn browser(&self) -> Result<&dyn Browser> {
        self.refuse_if_relayed()?;
        self.backend.browser().ok_or_else(|| Error::new(Reason::Unsupported, "this session has no browser"))
    }

    fn device(&self) -> Result<&dyn Device> {
        self.refuse_if_relayed()?;
        self.backend.device().ok_or_else(|| Error::new(Reason::Unsupported, "this session has no phone"))
    }

    fn desktop(&self) -> Result<&dyn Desktop> {
        self.backend.desktop().ok_or_else(|| Error::new(Reason::Unsupported, "this session has no desktop"))
    }

    /// The tab of that id, or the selected one.
    fn surface(&self, id: &str) -> Result<Arc<dyn Surface>> {
        self.ensure_open()?;
        self.refuse_if_relayed()?;
        let surfaces = self.backend.surfaces();
        let with_id = |id: &str| surfaces.iter().find(|surface| surface.id() == id).cloned();
        if !id.is_empty() {
            return with_id(id).ok_or_else(|| Error::new(Reason::NotFound, format!("no open tab has the id {id:?}")));
        }
        let mut state = self.state.lock();
        let fallback = if state.selection.is_empty() { surfaces.first() } else { surfaces.last() };
        let selected = state.selection.iter().find_map(|id| with_id(id)).or_else(|| fallback.cloned());
        let selected = selected.ok_or_else(|| Error::new(Reason::TabClosed, "no tab is open; navigate to open one"))?;
        if state.selection.first().is_none_or(|first| first != selected.id()) {
            state.select(&*selected);
            state.forget_closed(&surfaces);
        }
        Ok(selected)
    }
}

impl State {
    fn select(&mut self, surface: &dyn Surface) {
        self.selection =
            [surface.id().to_owned()].into_iter().chain(surface.page().and_then(|page| page.opener())).collect();
    }

    fn forget_closed(&mut self, open: &[Arc<dyn Surface>]) {
        let closed = self.views.extract_if(|id, _| open.iter().all(|surface| surface.id() != id));
        closed.for_each(|(_, view)| self.refs.forget(&view.documents));
    }
}
