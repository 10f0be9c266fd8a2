//! A tab as a web page: navigation, dialogs, scripts, printing and files.

use std::path::PathBuf;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::time::timeout;
use touchline_engine::{
    driver::{Destination, Page, Script, Shown, lacking},
    model::NodeId,
};
use touchline_proto::{
    Reason, Result,
    v1::{Dialog, History, LoadState, Size},
};

use super::{Peer, documents::result_of, tab::Tab};
use crate::{
    json::{Fields, decode},
    script::{ask, evaluate::evaluate, portable, top_of},
    tab::{ANNOUNCEMENT_TIME, end_of_history, not_loaded},
};

const CM_PER_INCH: f64 = 2.54;

impl Tab {
    /// Returns whether a new document came.
    async fn go(&self, to: &Destination) -> Result<bool> {
        let (has_arrived, commits, began) = {
            let state = self.state.borrow();
            (state.arrival_at(to), state.commits, tokio::time::Instant::now())
        };
        let sent = match to {
            Destination::Url(url) => self.send("browsingContext.navigate", json!({ "url": url, "wait": "none" })),
            Destination::History(History::Back) => self.send("browsingContext.traverseHistory", json!({ "delta": -1 })),
            Destination::History(History::Forward) => {
                self.send("browsingContext.traverseHistory", json!({ "delta": 1 }))
            }
            Destination::History(_) => self.send("browsingContext.reload", json!({ "wait": "none" })),
        };
        let failure = |cause: &str| {
            let url = if let Destination::Url(url) = to { url.clone() } else { self.url() };
            not_loaded(&self.commons.journal.mask_url(&url), cause.trim_start_matches("Error: "))
        };
        match (self.state.step(sent).await, to) {
            (Err(error), Destination::History(step)) if error.reason == Reason::NotFound => {
                return Err(end_of_history(*step));
            }
            (Err(error), _) if error.reason == Reason::Internal => {
                // The error page would otherwise interrupt the next call.
                let _ =
                    timeout(ANNOUNCEMENT_TIME, self.state.reach(|state| state.unreachable && state.commits > commits))
                        .await;
                self.state.change(|state| state.navigation = None);
                // An error status with no body gets the browser's own page.
                return if self.state.borrow().status >= 400 { Ok(false) } else { Err(failure(&error.message)) };
            }
            (sent, _) => drop(sent?),
        }
        self.state.reach(|state| has_arrived(state) || state.download.is_some_and(|(at, _)| at > began)).await?;
        if matches!(to, Destination::History(History::Back | History::Forward))
            && self.commons.peer == Peer::RemoteBrowser
        {
            self.look_for_restored_page().await?;
        }
        let state = self.state.borrow();
        if state.unreachable && state.status == 0 {
            drop(state);
            return Err(failure("the request failed"));
        }
        Ok(state.commits > commits)
    }

    /// A page that the browser has kept whole in its history neither loads nor runs a preload script.
    async fn look_for_restored_page(&self) -> Result<()> {
        let probe = json!({ "expression": "document.readyState", "target": { "context": self.context }, "awaitPromise": false });
        let reply = self.state.unless_blocked(self.commons.link.send("script.evaluate", probe)).await;
        if reply.is_ok_and(|reply| reply["result"]["value"] == "complete") {
            self.equip().await?;
            self.state.change(|state| state.loaded = LoadState::Load);
        }
        Ok(())
    }

    /// A tab in the background is drawn seldom, or never.
    async fn come_forward(&self) -> Result<()> {
        let was_behind = std::mem::replace(&mut *self.commons.front.lock(), self.context.clone()) != self.context;
        if was_behind { self.bring_to_front().await } else { Ok(()) }
    }

    async fn run_function(&self, function: String, element: Option<NodeId>) -> Result<String> {
        let document = element.map_or_else(|| top_of(self), |node| Ok(node.document()))?;
        if self.commons.peer == Peer::Extension {
            return ask(self, document, "evaluate", json!([function, element])).await;
        }
        // Firefox calls a function through the page's `Function.prototype.apply`, which an expression does not need.
        let (method, mut call) = match element {
            Some(node) => (
                "script.callFunction",
                json!({ "functionDeclaration": function, "arguments": [self.reference(node).await?] }),
            ),
            None => ("script.evaluate", json!({ "expression": format!("({function})()") })),
        };
        (call["target"], call["awaitPromise"]) = (json!({ "context": self.world(document)?.0 }), true.into());
        call["userActivation"] = true.into();
        let reply = self.unless_replaced(document, self.commons.link.send(method, call)).await?;
        Ok(result_of(reply)?.text("value").to_owned())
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
        if self.commons.peer == Peer::Extension {
            return self.send("touchline:tab.title", json!({})).await.unwrap_or_default().text("title").to_owned();
        }
        portable::title(self).await.unwrap_or_default()
    }

    fn opener(&self) -> Option<String> {
        self.opener.clone()
    }

    fn awaited_url(&self) -> Option<String> {
        self.state.borrow().awaited_url()
    }

    async fn catch_up(&self) {
        // The call that follows meets the same fault.
        let _ = self.state.unless_blocked(self.come_forward()).await;
        let fence = self.fence.lock().clone();
        self.state.complete_transit(fence).await;
    }

    async fn navigate(&self, to: &Destination, until: LoadState) -> Result<u32> {
        let status = self.state.load(self.go(to), until).await?;
        let state = self.state.borrow();
        Ok(if state.unreachable { state.status } else { status })
    }

    async fn stop_loading(&self) {
        portable::stop_loading(self).await;
        self.state.change(|state| state.navigation = None);
    }

    fn dialog(&self) -> Option<Dialog> {
        self.state.borrow().dialog.clone()
    }

    async fn answer_dialog(&self, accept: bool, text: Option<&str>) -> Result<()> {
        let mut answer = json!({ "accept": accept });
        match self.dialog() {
            Some(dialog) if dialog.kind == "prompt" => answer["userText"] = text.unwrap_or(&dialog.default_text).into(),
            Some(_) => {}
            None => answer["userText"] = text.into(),
        }
        self.state.close_dialog(|| self.send("browsingContext.handleUserPrompt", answer)).await
    }

    async fn evaluate(&self, script: Script<'_>) -> Result<Value> {
        top_of(self).map(drop).or_else(|error| if error.reason == Reason::StaleRef { Ok(()) } else { Err(error) })?;
        let has_document =
            self.state.reach(|state| state.frames.get(&self.context).is_some_and(|top| top.world.is_some()));
        has_document.await?;
        self.state.check()?;
        evaluate(script, |function| self.run_function(function, script.element)).await
    }

    async fn print(&self, landscape: bool, paper: Option<(f64, f64)>) -> Result<Vec<u8>> {
        if self.commons.peer == Peer::Extension {
            return Err(lacking("pdf"));
        }
        let mut params = json!({ "background": true, "orientation": if landscape { "landscape" } else { "portrait" } });
        if let Some((width, height)) = paper {
            params["page"] = json!({ "width": width * CM_PER_INCH, "height": height * CM_PER_INCH });
        }
        decode(self.ask("browsingContext.print", params).await?.text("data"))
    }

    async fn take_file_chooser(&self) -> Result<Option<NodeId>> {
        portable::take_file_chooser(self).await
    }

    async fn set_files(&self, input: NodeId, files: &[PathBuf]) -> Result<()> {
        if self.commons.peer != Peer::LocalBrowser {
            return portable::set_files(self, input, files).await;
        }
        let (frame, element) = (self.world(input.document())?.0, self.reference(input).await?);
        let set =
            self.commons.link.send("input.setFiles", json!({ "context": frame, "element": element, "files": files }));
        self.state.unless_blocked(set).await.map(drop)
    }

    async fn bring_to_front(&self) -> Result<()> {
        self.context.clone_into(&mut self.commons.front.lock());
        self.send("browsingContext.activate", json!({})).await.map(drop)
    }

    async fn resize_window(&self, Size { width, height }: Size) -> Result<()> {
        let tree =
            self.commons.link.send("browsingContext.getTree", json!({ "root": self.context, "maxDepth": 0 })).await?;
        let window = &tree["contexts"][0]["clientWindow"];
        let state = json!({ "clientWindow": window, "state": "normal", "width": width, "height": height });
        self.commons.link.send("browser.setClientWindowState", state).await.map(drop)
    }

    async fn close(&self) -> Result<()> {
        self.state.change(|state| state.closing = true);
        self.send("browsingContext.close", json!({})).await?;
        self.state.until(|state| state.closed.then_some(())).await;
        Ok(())
    }
}
