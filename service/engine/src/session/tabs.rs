//! Tabs and popups.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::timeout;
use touchline_proto::{
    Error, Reason, Result, paging,
    v1::{
        CloseTabRequest, CloseTabResponse, ListTabsRequest, ListTabsResponse, OpenTabRequest, OpenTabResponse,
        SelectTabRequest, SelectTabResponse, Tab, select_tab_request,
    },
};

use super::{
    Session,
    call::{SHORT_WAIT, Setback, wait_time},
};
use crate::{driver::Surface, view::clip};

const TITLE_WAIT: Duration = Duration::from_secs(2);

impl Session {
    pub(super) async fn describe_tab(&self, surface: &dyn Surface) -> Tab {
        let (title, url) = match surface.page() {
            Some(page) => (timeout(TITLE_WAIT, page.title()).await.unwrap_or_default(), page.url()),
            None => (surface.native().map(|native| native.app()).unwrap_or_default(), String::new()),
        };
        let index = self.backend.surfaces().iter().position(|other| other.id() == surface.id()).unwrap_or_default();
        Tab {
            id: surface.id().to_owned(),
            index: index.try_into().unwrap_or(u32::MAX),
            url: self.journal().secrets.mask_payload(&url),
            title: clip(&self.journal().secrets.mask(title), 1000).into_owned(),
            selected: self.surface("").is_ok_and(|selected| selected.id() == surface.id()),
        }
    }

    /// From now on, and those that a browser had open when it was attached to.
    pub(super) async fn dismiss_dialogs(&self) -> Result<()> {
        self.need("dismiss_dialogs")?;
        self.journal().dismisses_dialogs.store(true, std::sync::atomic::Ordering::Relaxed);
        for surface in self.backend.surfaces() {
            if let Some(page) = surface.page().filter(|page| page.dialog().is_some()) {
                page.answer_dialog(false, None).await?;
            }
        }
        Ok(())
    }

    pub(super) fn turn_to(&self, surface: &dyn Surface) {
        let mut state = self.state.lock();
        state.select(surface);
        // The caller has looked at another tab since, so a diff would not do.
        state.views.entry(surface.id().to_owned()).or_default().baseline = None;
    }

    pub async fn list_tabs(&self, request: ListTabsRequest) -> Result<ListTabsResponse> {
        let (surfaces, next_page_token) =
            paging::page((0..).zip(self.backend.surfaces()), request.page_size, &request.page_token)?;
        let tabs: Vec<_> = surfaces.iter().map(|surface| self.describe_tab(&**surface)).collect();
        Ok(ListTabsResponse { tabs: join_all(tabs).await, next_page_token })
    }

    pub async fn open_tab(&self, _: OpenTabRequest) -> Result<OpenTabResponse> {
        let surface = self.bounded(self.browser()?.open_tab()).await?;
        self.state.lock().select(&*surface);
        Ok(OpenTabResponse { tab: Some(self.describe_tab(&*surface).await) })
    }

    pub async fn select_tab(&self, request: SelectTabRequest) -> Result<SelectTabResponse> {
        let look = || match &request.tab {
            Some(select_tab_request::Tab::TabId(id)) => self.surface(id).map_err(Setback::Fail),
            Some(select_tab_request::Tab::Index(index)) => {
                let surfaces = self.backend.surfaces();
                let message = format!("there is no tab {index}: {} are open, counted from 0", surfaces.len());
                surfaces.get(*index as usize).cloned().ok_or(Setback::Wait(Error::new(Reason::NotFound, message)))
            }
            None => Err(Setback::Fail(Error::invalid("a tab's id or index is required"))),
        };
        let surface = self.poll(wait_time(request.timeout, SHORT_WAIT)?, look).await?;
        let call = self.call(surface.id(), request.timeout)?;
        let work = async {
            call.page()?.bring_to_front().await?;
            self.turn_to(&*surface);
            Ok(String::new())
        };
        let outcome = call.act(request.observe, work).await?;
        Ok(SelectTabResponse { outcome, tab: Some(self.describe_tab(&*surface).await) })
    }

    pub async fn close_tab(&self, request: CloseTabRequest) -> Result<CloseTabResponse> {
        let call = self.call(&request.tab_id, None)?;
        self.bounded(call.page()?.close()).await?;
        self.state.lock().forget_closed(&self.backend.surfaces());
        Ok(CloseTabResponse {})
    }
}
