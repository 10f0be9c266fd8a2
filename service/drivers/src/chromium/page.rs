//! A tab as a web page: navigation, dialogs, printing and files.

use std::path::PathBuf;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::time::timeout;
use touchline_engine::{
    driver::{Destination, Page, Script, Shown},
    model::NodeId,
};
use touchline_proto::{
    Result,
    v1::{Dialog, History, LoadState, Size},
};

use super::tab::{State, Tab};
use crate::{
    json::{Fields, decode},
    script::Host,
    tab::{ANNOUNCEMENT_TIME, Navigation, end_of_history, not_loaded},
    wire::ROOT,
};

impl Tab {
    /// Returns whether a new document came.
    async fn go_to(&self, url: &str) -> Result<bool> {
        let arrivals = self.state.borrow().arrivals;
        let reply = self.state.step(self.cdp.send(&self.session, "Page.navigate", json!({ "url": url }))).await?;
        let is_committed = |state: &State| state.committed.iter().any(|loader| loader == reply.text("loaderId"));
        match reply.text("errorText") {
            _ if reply["isDownload"] == true => {
                let asked = Some(tokio::time::Instant::now());
                self.state.change(|state| {
                    state.navigation = state.navigation.take().map(|known| Navigation { asked, ..known })
                });
                Ok(false)
            }
            "" if reply.get("loaderId").is_none() => {
                self.state.reach(|state| state.arrivals > arrivals).await.map(|()| false)
            }
            // An error status with no body gets the browser's own page.
            "" | "net::ERR_HTTP_RESPONSE_CODE_FAILURE" => self.state.reach(is_committed).await.map(|()| true),
            cause => {
                // The error page would otherwise interrupt the next call.
                if cause != "net::ERR_ABORTED" {
                    let _ = timeout(ANNOUNCEMENT_TIME, self.state.reach(is_committed)).await;
                }
                Err(not_loaded(&self.commons.journal.mask_url(url), cause))
            }
        }
    }

    async fn go_through_history(&self, step: History) -> Result<bool> {
        let (has_arrived, commits) = {
            let state = self.state.borrow();
            (state.arrival_at(&Destination::History(step)), state.commits)
        };
        let (method, params) = if step == History::Reload {
            ("Page.reload", json!({}))
        } else {
            let history = self.cdp.send(&self.session, "Page.getNavigationHistory", json!({})).await?;
            let offset = if step == History::Back { -1 } else { 1 };
            let entry = (history.number("currentIndex") as usize)
                .checked_add_signed(offset)
                .and_then(|at| history.list("entries").get(at));
            let entry = entry.ok_or_else(|| end_of_history(step))?;
            ("Page.navigateToHistoryEntry", json!({ "entryId": entry["id"] }))
        };
        self.state.step(self.cdp.send(&self.session, method, params)).await?;
        self.state.reach(|state| has_arrived(state) && state.navigation.is_none()).await?;
        let state = self.state.borrow();
        if state.unreachable && state.status == 0 {
            return Err(not_loaded(&self.commons.journal.mask_url(&state.url), "the request failed"));
        }
        Ok(state.commits > commits)
    }
}

#[async_trait]
impl Page for Tab {
    fn url(&self) -> String {
        self.state.borrow().url.clone()
    }

    fn shown(&self) -> Shown {
        self.state.borrow().shown()
    }

    async fn title(&self) -> String {
        // The browser hears of a new title a moment late, but answers even when the page cannot.
        if let (None, Ok(documents)) = (self.awaited_url(), self.documents())
            && let Ok(Ok(answer)) = timeout(ANNOUNCEMENT_TIME, self.call(documents[0].id, "title", json!([]))).await
        {
            return crate::json::parse::<Value>(answer.as_bytes()).unwrap_or_default().text("Ok").to_owned();
        }
        let info =
            self.cdp.send(ROOT, "Target.getTargetInfo", json!({ "targetId": self.target })).await.unwrap_or_default();
        let info = &info["targetInfo"];
        // With no title, it gives the URL.
        Some(info.text("title")).filter(|title| !info.text("url").contains(title)).unwrap_or_default().to_owned()
    }

    fn opener(&self) -> Option<String> {
        self.opener.clone()
    }

    fn awaited_url(&self) -> Option<String> {
        self.state.borrow().awaited_url()
    }

    async fn catch_up(&self) {
        let fence = self.fence.lock().clone();
        self.state.complete_transit(fence).await;
    }

    async fn navigate(&self, to: &Destination, until: LoadState) -> Result<u32> {
        match to {
            Destination::Url(url) => self.state.load(self.go_to(url), until).await,
            Destination::History(step) => self.state.load(self.go_through_history(*step), until).await,
        }
    }

    async fn stop_loading(&self) {
        let _ = timeout(ANNOUNCEMENT_TIME, self.cdp.send(&self.session, "Page.stopLoading", json!({}))).await;
    }

    fn dialog(&self) -> Option<Dialog> {
        self.state.borrow().dialog.clone()
    }

    async fn answer_dialog(&self, accept: bool, text: Option<&str>) -> Result<()> {
        let offered = self.dialog().unwrap_or_default().default_text;
        let answer = json!({ "accept": accept, "promptText": text.unwrap_or(&offered) });
        self.state.close_dialog(|| self.cdp.send(&self.session, "Page.handleJavaScriptDialog", answer)).await
    }

    async fn evaluate(&self, script: Script<'_>) -> Result<Value> {
        self.run_script(script).await
    }

    async fn print(&self, landscape: bool, paper: Option<(f64, f64)>) -> Result<Vec<u8>> {
        let (width, height) = paper.unwrap_or((8.5, 11.0));
        let params = json!({
            "landscape": landscape, "printBackground": true,
            "paperWidth": width, "paperHeight": height, "preferCSSPageSize": paper.is_none(),
        });
        decode(self.ask(&self.session, "Page.printToPDF", params).await?.text("data"))
    }

    async fn take_file_chooser(&self) -> Result<Option<NodeId>> {
        let mut chooser = None;
        self.state.change(|state| {
            chooser = state
                .file_chooser
                .take()
                .and_then(|(frame, input)| Some((state.frames.get(&frame)?.world.clone()?, input)));
        });
        match chooser {
            Some((world, input)) => self.node_id(world, &input).await.map(Some),
            None => Ok(None),
        }
    }

    async fn set_files(&self, input: NodeId, files: &[PathBuf]) -> Result<()> {
        let (world, backend_id) = self.backend_id(input).await?;
        self.ask(&world.session, "DOM.setFileInputFiles", json!({ "backendNodeId": backend_id, "files": files }))
            .await
            .map(drop)
    }

    async fn bring_to_front(&self) -> Result<()> {
        self.cdp.send(ROOT, "Target.activateTarget", json!({ "targetId": self.target })).await.map(drop)
    }

    async fn resize_window(&self, Size { width, height }: Size) -> Result<()> {
        let window = self.cdp.send(ROOT, "Browser.getWindowForTarget", json!({ "targetId": self.target })).await?;
        let bounds = json!({ "windowId": window["windowId"], "bounds": { "width": width, "height": height } });
        self.cdp.send(ROOT, "Browser.setWindowBounds", bounds).await.map(drop)
    }

    async fn close(&self) -> Result<()> {
        self.state.change(|state| state.closing = true);
        self.cdp.send(ROOT, "Target.closeTarget", json!({ "targetId": self.target })).await?;
        self.state.until(|state| state.closed.then_some(())).await;
        Ok(())
    }
}
