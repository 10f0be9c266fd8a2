//! A page as the host of the page script.

use std::time::Duration;

use async_trait::async_trait;
use futures::{FutureExt, future::BoxFuture, stream::BoxStream};
use serde_json::{Value, json};
use tokio::time::sleep;
use touchline_engine::{
    driver::Capture,
    input::Input,
    model::{DocumentId, NodeId, Viewport},
};
use touchline_proto::{Error, Reason, Result};

use super::{Frame, Place, WebPage};
use crate::{
    json::decode,
    picture,
    script::{Document, Host, InputReach, portable, replaced, script_failed},
    webdriver::{Ask, Motion},
};

/// How long a call holds the session's queue before it becomes a job.
const SLICE_MS: u64 = 200;
/// GTK takes two clicks on one spot within this time for a double click.
const DOUBLE_CLICK_TIME: Duration = Duration::from_millis(450);
const SCREENSHOT_TIME: Duration = Duration::from_secs(20);
const FRAME_TIME: Duration = Duration::from_secs(1);

/// WebKit waits for the page to be drawn, which one that is being replaced may never be.
fn screenshot_within(time: Duration) -> Ask {
    Ask::get("screenshot").giving_up_after(time)
}

impl WebPage {
    fn frame(&self, document: DocumentId) -> Result<Frame> {
        self.state.check()?;
        self.state.borrow().frames.iter().find(|frame| frame.document.id == document).cloned().ok_or_else(replaced)
    }

    /// Starts work in a document at once, and then asks about it until it is done.
    pub(super) fn work(
        &self,
        document: DocumentId,
        mut request: Value,
        function: &str,
        wait: u64,
    ) -> BoxFuture<'_, Result<String>> {
        (request["number"], request["wait"]) = (document.into(), wait.into());
        let started = self.frame(document).map(|frame| (self.poll(&frame.path, request, function), frame.path));
        async move {
            let (first, path) = started?;
            let mut answer = first.await;
            loop {
                let report = match answer {
                    Ok(Some(report)) if report.number == document => report,
                    Err(error) if error.reason == Reason::Internal => return self.survey().await.and(Err(error)),
                    Err(error) if error.reason != Reason::StaleRef => return Err(error),
                    _ => return self.survey().await.and(Err(replaced())),
                };
                let job = match (report.json, report.thrown) {
                    (Some(json), _) => return Ok(json),
                    (_, Some(thrown)) => return Err(script_failed(&thrown)),
                    _ => report.job,
                };
                if wait == 0 {
                    sleep(Duration::from_millis(1)).await;
                }
                answer = self.poll(&path, json!({ "number": document, "job": job, "wait": wait }), "undefined").await;
            }
        }
        .boxed()
    }

    pub(super) fn run(
        &self,
        document: DocumentId,
        element: Option<NodeId>,
        function: &str,
    ) -> BoxFuture<'_, Result<String>> {
        self.work(document, json!({ "element": element }), function, SLICE_MS)
    }

    fn perform(&self, motion: Motion, path: &[Value]) -> impl Future<Output = Result<Value>> + Send + use<'_> {
        self.send_to(
            path,
            match motion {
                Motion::Perform(actions) => Ask::post("actions", actions),
                Motion::Release => Ask::delete("actions").regardless(),
            },
        )
    }

    async fn keep_clicks_apart(&self, inputs: &[Input]) {
        let [.., Input::Move(at), Input::Press { .. }] =
            *inputs.split_inclusive(|it| matches!(it, Input::Press { .. })).next().unwrap_or_default()
        else {
            return;
        };
        self.last_click.wait_out(at, DOUBLE_CLICK_TIME).await;
        self.last_click.note(at);
    }
}

#[async_trait]
impl Host for WebPage {
    fn id(&self) -> &str {
        &self.id
    }

    fn answer_time(&self) -> Duration {
        self.commons.answer_time
    }

    fn documents(&self) -> Result<Vec<Document>> {
        self.state.check()?;
        let state = self.state.borrow();
        state.refusal.clone().map_or(Ok(()), Err)?;
        let documents: Vec<_> = state.frames.iter().map(|frame| frame.document).collect();
        if documents.is_empty() { Err(replaced()) } else { Ok(documents) }
    }

    fn call(&self, document: DocumentId, method: &str, args: Value) -> BoxFuture<'_, Result<String>> {
        // The input that a verdict waits for is queued behind it.
        let wait = if method == "verdict" { 0 } else { SLICE_MS };
        self.work(document, json!({ "call": [method, args] }), "undefined", wait)
    }

    async fn owner(&self, document: DocumentId) -> Result<NodeId> {
        self.frame(document)?.owner.ok_or_else(replaced)
    }

    async fn reveal_closed_roots(&self, _: DocumentId) -> bool {
        false
    }

    fn keyboard_document(&self) -> Option<DocumentId> {
        let (touched, document) = self.state.borrow().keyboard;
        Some(document).filter(|document| touched > 0 && self.frame(*document).is_ok())
    }

    fn input_reach(&self) -> InputReach {
        InputReach::UsKeys
    }

    async fn dispatch(&self, inputs: &[Input], frame: Option<DocumentId>) -> Result<()> {
        self.state.check()?;
        if self.commons.is_webkit_gtk {
            self.keep_clicks_apart(inputs).await;
        }
        // In WebKit keys go to the frame that the session is in.
        let path = frame.map(|document| self.frame(document)).transpose()?.map(|frame| frame.path).unwrap_or_default();
        let _no_survey = self.surveying.lock().await;
        if path.is_empty() && self.state.borrow().frames.len() > 1 {
            self.visit(&[]).await?;
        }
        self.state.change(|state| state.has_acted = true);
        // Its driver never answers if a dialog opens before the last step.
        for steps in inputs.chunks(if self.commons.is_webkit_gtk { 1 } else { inputs.len().max(1) }) {
            let would_act =
                steps.iter().any(|step| step.is_stroke() || matches!(step, Input::Press { .. } | Input::Move(_)));
            self.hands.send(steps, |motion| self.perform(motion, &path)).await.map_err(|error| match error.reason {
                Reason::DialogOpen if would_act => {
                    Error::new(Reason::NoEffect, format!("the input was held back: {}", error.message))
                }
                _ => error,
            })?;
        }
        Ok(())
    }

    fn release(&self) {
        if self.state.check().is_ok() {
            drop(self.hands.let_go().map(|motion| self.perform(motion, &[])));
        }
    }

    /// Its workers and sockets cannot be seen.
    fn has_outside_work(&self) -> bool {
        true
    }

    async fn viewport(&self) -> Result<Viewport> {
        Ok(portable::view(self).await?.viewport)
    }

    async fn capture(&self, capture: Capture) -> Result<Vec<u8>> {
        let screenshot =
            || async { decode(self.send(screenshot_within(SCREENSHOT_TIME)).await?.as_str().unwrap_or_default()) };
        portable::capture(self, capture, screenshot).await
    }

    fn film(&self) -> BoxStream<'static, Vec<u8>> {
        if let Some(film) = &self.commons.film {
            return film();
        }
        let (remote, place) = (self.commons.remote.clone(), self.place.clone());
        picture::film(move || {
            // Turning to this window would take the focus from the one in use.
            let is_in_use = place == Place::Window(remote.window());
            let shot = is_in_use.then(|| remote.send(screenshot_within(FRAME_TIME).in_frame(&[]).into_chore()));
            async { decode(shot?.await.ok()?.as_str()?).ok() }
        })
    }

    async fn recover(&self) -> Option<&'static str> {
        None
    }
}
