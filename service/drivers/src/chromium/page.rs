//! A tab as a web page: navigation, dialogs, printing and files.

use std::{path::PathBuf, time::Duration};

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::time::timeout;
use touchline_engine::{
    driver::{Destination, Page, Script},
    model::NodeId,
};
use touchline_proto::{
    Error, Reason, Result,
    v1::{Dialog, History, LoadState},
};

use super::{
    cdp::ROOT,
    documents::decode,
    tab::{ANNOUNCEMENT_TIME, Navigation, State, Tab},
};
use crate::{json::Fields, script::Host};

/// Long enough for a small file to be reported as complete.
const DOWNLOAD_TIME: Duration = Duration::from_millis(500);

fn failed(url: &str, cause: &str) -> Error {
    Error::new(Reason::NavigationFailed, format!("{url} could not be loaded: {cause}"))
}

impl Tab {
    /// Waits for a step of a navigation. A crash from before does not stop it, since navigating is the cure.
    async fn step<T>(&self, step: impl Future<Output = Result<T>>) -> Result<T> {
        let mut was_crashed = self.state.borrow().crashed;
        let blocked = self.until(|state| {
            was_crashed &= state.crashed;
            state.blockage().filter(|blockage| !(was_crashed && blockage.reason == Reason::PageCrashed))
        });
        tokio::select! {
            biased;
            done = step => done,
            blockage = blocked => Err(blockage),
        }
    }

    async fn reach(&self, mut is_there: impl FnMut(&State) -> bool) -> Result<()> {
        self.step(async {
            self.until(|state| is_there(state).then_some(())).await;
            Ok(())
        })
        .await
    }

    /// Returns whether a new document came.
    async fn go_to(&self, url: &str) -> Result<bool> {
        let arrivals = self.state.borrow().arrivals;
        let reply = self.step(self.cdp.send(&self.session, "Page.navigate", json!({ "url": url }))).await?;
        let is_committed = |state: &State| state.committed.iter().any(|loader| loader == reply.text("loaderId"));
        match reply.text("errorText") {
            _ if reply["isDownload"] == true => {
                let asked = Some(tokio::time::Instant::now());
                self.state.send_modify(|state| {
                    state.navigation = state.navigation.take().map(|known| Navigation { asked, ..known })
                });
                Ok(false)
            }
            "" if reply.get("loaderId").is_none() => {
                self.reach(|state| state.arrivals > arrivals).await.map(|()| false)
            }
            // An error status with no body gets the browser's own page.
            "" | "net::ERR_HTTP_RESPONSE_CODE_FAILURE" => self.reach(is_committed).await.map(|()| true),
            cause => {
                // The error page would otherwise interrupt the next call.
                if cause != "net::ERR_ABORTED" {
                    let _ = timeout(ANNOUNCEMENT_TIME, self.reach(is_committed)).await;
                }
                Err(failed(&self.commons.journal.mask_url(url), cause))
            }
        }
    }

    async fn go_through_history(&self, step: History) -> Result<bool> {
        let (arrivals, loader) = {
            let state = self.state.borrow();
            (state.arrivals, state.committed.front().cloned())
        };
        let (method, params) = if step == History::Reload {
            ("Page.reload", json!({}))
        } else {
            let history = self.cdp.send(&self.session, "Page.getNavigationHistory", json!({})).await?;
            let (offset, which) = if step == History::Back { (-1, "earlier") } else { (1, "later") };
            let entry = (history.number("currentIndex") as usize)
                .checked_add_signed(offset)
                .and_then(|at| history.list("entries").get(at));
            let entry =
                entry.ok_or_else(|| Error::new(Reason::NoEffect, format!("this tab's history has no {which} page")))?;
            ("Page.navigateToHistoryEntry", json!({ "entryId": entry["id"] }))
        };
        self.step(self.cdp.send(&self.session, method, params)).await?;
        self.reach(|state| state.arrivals > arrivals && state.navigation.is_none()).await?;
        let state = self.state.borrow();
        if state.unreachable && state.status == 0 {
            return Err(failed(&self.commons.journal.mask_url(&state.url), "the request failed"));
        }
        Ok(state.committed.front() != loader.as_ref())
    }
}

#[async_trait]
impl Page for Tab {
    fn url(&self) -> String {
        self.state.borrow().url.clone()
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
        let state = self.state.borrow();
        let navigation = state
            .navigation
            .as_ref()
            .filter(|known| known.asked.is_none_or(|asked| asked.elapsed() < ANNOUNCEMENT_TIME));
        let popup = state
            .awaited_popups
            .iter()
            .find(|(_, since)| since.elapsed() < ANNOUNCEMENT_TIME)
            .map(|(url, _)| url.clone());
        let download =
            state.download_started.filter(|since| since.elapsed() < DOWNLOAD_TIME).map(|_| "a download".to_owned());
        navigation.map(|known| known.url.clone()).or(popup).or(download).filter(|_| state.blockage().is_none())
    }

    async fn catch_up(&self) {
        self.complete_transit().await;
    }

    async fn navigate(&self, to: &Destination, until: LoadState) -> Result<u32> {
        self.check().or_else(|blockage| if blockage.reason == Reason::PageCrashed { Ok(()) } else { Err(blockage) })?;
        let until = if until == LoadState::Unspecified { LoadState::Load } else { until };
        self.state.send_modify(|state| state.transit = None);
        let arrivals = self.state.borrow().arrivals;
        let load = async {
            let is_new = match to {
                Destination::Url(url) => self.go_to(url).await?,
                Destination::History(step) => self.go_through_history(*step).await?,
            };
            self.reach(|state| !is_new || state.loaded >= until).await.map(|()| is_new)
        };
        match load.await {
            Ok(false) => Ok(0),
            // A dialog of the new page is a part of it. One of the old page has stopped the navigation.
            Err(error) if error.reason != Reason::DialogOpen || self.state.borrow().arrivals == arrivals => Err(error),
            _ => Ok(self.state.borrow().status),
        }
    }

    async fn stop_loading(&self) {
        let _ = timeout(ANNOUNCEMENT_TIME, self.cdp.send(&self.session, "Page.stopLoading", json!({}))).await;
    }

    fn dialog(&self) -> Option<Dialog> {
        self.state.borrow().dialog.clone()
    }

    async fn answer_dialog(&self, accept: bool, text: &str) -> Result<()> {
        let answered = self.state.borrow().dialogs_closed;
        self.cdp
            .send(&self.session, "Page.handleJavaScriptDialog", json!({ "accept": accept, "promptText": text }))
            .await?;
        self.until(|state| (state.dialogs_closed > answered || state.dialog.is_none()).then_some(())).await;
        Ok(())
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
        self.state.send_modify(|state| {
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

    async fn close(&self) -> Result<()> {
        self.state.send_modify(|state| state.closing = true);
        self.cdp.send(ROOT, "Target.closeTarget", json!({ "targetId": self.target })).await?;
        self.until(|state| state.closed.then_some(())).await;
        Ok(())
    }
}
