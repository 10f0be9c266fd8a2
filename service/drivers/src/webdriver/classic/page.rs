//! A page's navigation, dialogs, scripts and files.

use std::{path::PathBuf, time::Duration};

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use touchline_engine::{
    driver::{Destination, Page, Script, Shown, lacking},
    model::NodeId,
};
use touchline_proto::{
    Error, Reason, Result,
    v1::{Dialog, History, LoadState, Size},
};

use super::{Place, WebPage};
use crate::{
    script::{Host, evaluate::evaluate, portable, top_of},
    tab::{ANNOUNCEMENT_TIME, RESPONSE_TIME, end_of_history, not_loaded},
    webdriver::Ask,
};

const LOADING_PAUSE: Duration = Duration::from_millis(5);

impl WebPage {
    /// Keeps the state fresh while `wait` waits for it to change.
    async fn watching<T>(&self, wait: impl Future<Output = T>) -> T {
        let watch = async {
            loop {
                sleep(LOADING_PAUSE).await;
                let _ = self.survey().await;
            }
        };
        tokio::select! {
            biased;
            done = wait => done,
            never = watch => never,
        }
    }

    /// Returns whether a new document came.
    async fn go(&self, to: &Destination) -> Result<bool> {
        let (has_arrived, commits, began) = {
            let state = self.state.borrow();
            (state.arrival_at(to), state.commits, Instant::now())
        };
        let is_here = matches!(to, Destination::Url(url) if url.contains('#') && *url == self.url());
        self.state.change(|state| state.start_clock());
        let ask = match to {
            Destination::Url(url) => Ask::post("url", json!({ "url": url })),
            Destination::History(History::Back) => Ask::post("back", json!({})),
            Destination::History(History::Forward) => Ask::post("forward", json!({})),
            Destination::History(_) => Ask::post("refresh", json!({})),
        };
        let failure = |cause: &str| {
            let url = if let Destination::Url(url) = to { url.clone() } else { self.url() };
            not_loaded(&self.commons.journal.mask_url(&url), cause)
        };
        self.send(ask)
            .await
            .map_err(|error| if error.reason == Reason::Internal { failure(&error.message) } else { error })?;
        let arrival = self.state.reach(|state| has_arrived(state) || is_here);
        if let Destination::History(step @ (History::Back | History::Forward)) = to {
            // WebDriver says nothing when there is no such page.
            let has_begun = self.state.reach(|state| has_arrived(state) || state.navigation.is_some());
            timeout(ANNOUNCEMENT_TIME + began.elapsed(), has_begun).await.map_err(|_| end_of_history(*step))??;
        }
        arrival.await?;
        // An error page has a URL of its own.
        let is_blank = |url: &str| ["about:", "chrome-error:", "safari-resource:"].iter().any(|it| url.starts_with(it));
        if is_blank(&self.url()) && matches!(to, Destination::Url(url) if !is_blank(url)) {
            return Err(failure("the request failed"));
        }
        Ok(self.state.borrow().commits > commits)
    }

    /// A browser that has just started may still be replacing its first document.
    async fn viewport_size(&self) -> Result<Size> {
        let deadline = Instant::now() + RESPONSE_TIME;
        loop {
            let _ = self.survey().await;
            match portable::view(self).await {
                Err(error) if error.reason == Reason::StaleRef && Instant::now() < deadline => {
                    sleep(LOADING_PAUSE).await
                }
                view => return Ok(view?.size()),
            }
        }
    }

    /// Makes the window as large as it has to be for that.
    pub(super) async fn set_viewport(&self, wanted: Size) -> Result<()> {
        let (inner, outer) = (self.viewport_size().await?, self.send(Ask::get("window/rect")).await?);
        if inner == wanted {
            return Ok(());
        }
        let side = |name: &str, inner: u32, wanted: u32| {
            (outer[name].as_u64().unwrap_or(0) as u32 + wanted).saturating_sub(inner)
        };
        let (width, height) = (side("width", inner.width, wanted.width), side("height", inner.height, wanted.height));
        self.resize_window(Size { width, height }).await?;
        let deadline = Instant::now() + ANNOUNCEMENT_TIME;
        loop {
            match self.viewport_size().await? {
                got if got == wanted => return Ok(()),
                Size { width, height } if Instant::now() > deadline => {
                    let message = format!("the window's nearest size gives a viewport of {width} x {height}");
                    return Err(Error::new(Reason::Unsupported, message));
                }
                _ => sleep(LOADING_PAUSE).await,
            }
        }
    }
}

#[async_trait]
impl Page for WebPage {
    fn url(&self) -> String {
        self.state.borrow().url.clone()
    }

    fn shown(&self) -> Shown {
        self.state.borrow().shown()
    }

    async fn title(&self) -> String {
        let _ = self.survey().await;
        self.send(Ask::get("title")).await.ok().and_then(|title| Some(title.as_str()?.to_owned())).unwrap_or_default()
    }

    fn opener(&self) -> Option<String> {
        self.opener.clone()
    }

    fn awaited_url(&self) -> Option<String> {
        // Only a browser's pages are surveyed while nothing is asked of them.
        self.state.borrow().awaited_url().filter(|_| matches!(self.place, Place::Window(_)))
    }

    async fn catch_up(&self) {
        // The call that follows meets the same faults. A script's navigation shows only after the browser has agreed to it.
        if let (true, Ok(top)) = (self.state.change(|state| std::mem::take(&mut state.has_acted)), top_of(self)) {
            let _ = self.call(top, "pause", json!([])).await;
        }
        let _ = self.survey().await;
        self.watching(self.state.complete_transit(None::<std::future::Ready<()>>)).await;
    }

    async fn navigate(&self, to: &Destination, until: LoadState) -> Result<u32> {
        self.watching(self.state.load(self.go(to), until)).await
    }

    async fn stop_loading(&self) {
        portable::stop_loading(self).await;
        self.state.change(|state| state.navigation = None);
    }

    fn dialog(&self) -> Option<Dialog> {
        self.state.borrow().dialog.clone()
    }

    async fn answer_dialog(&self, accept: bool, text: Option<&str>) -> Result<()> {
        let send = |path: &str, body: Value| self.commons.remote.send(self.here(Ask::post(path, body)));
        let may_be_prompt = self.dialog().is_some_and(|dialog| matches!(&*dialog.kind, "prompt" | "unknown"));
        let _no_survey = self.surveying.lock().await;
        if let Some(text) = text.filter(|_| accept && may_be_prompt) {
            send("alert/text", json!({ "text": text })).await?;
        }
        send(if accept { "alert/accept" } else { "alert/dismiss" }, json!({})).await?;
        self.state.change(|state| state.note_dialog_closed(accept));
        Ok(())
    }

    async fn evaluate(&self, script: Script<'_>) -> Result<Value> {
        let document = script.element.map_or_else(|| top_of(self), |node| Ok(node.document()))?;
        evaluate(script, |function| self.run(document, script.element, &function)).await
    }

    async fn print(&self, _: bool, _: Option<(f64, f64)>) -> Result<Vec<u8>> {
        Err(lacking("pdf"))
    }

    async fn take_file_chooser(&self) -> Result<Option<NodeId>> {
        portable::take_file_chooser(self).await
    }

    async fn set_files(&self, input: NodeId, files: &[PathBuf]) -> Result<()> {
        portable::set_files(self, input, files).await
    }

    async fn bring_to_front(&self) -> Result<()> {
        if let Place::Webview(_) = self.place {
            // On iOS a script gets no time by default.
            let script = self.commons.remote.answer_time().as_millis() as u64 * 3 / 4;
            self.send(Ask::post("timeouts", json!({ "script": script }))).await?;
        }
        self.survey().await.or_else(|error| if error.reason == Reason::DialogOpen { Ok(()) } else { Err(error) })
    }

    async fn resize_window(&self, Size { width, height }: Size) -> Result<()> {
        self.send(Ask::post("window/rect", json!({ "width": width, "height": height }))).await.map(drop)
    }

    async fn close(&self) -> Result<()> {
        if let Place::Webview(_) = self.place {
            return Err(Error::new(Reason::Unsupported, "a webview cannot be closed; switch to the native context"));
        }
        // The browser sees to it, since closing its last window would end the session.
        self.state.change(|state| state.closing = true);
        self.state.until(|state| state.closed.then_some(())).await;
        Ok(())
    }
}
