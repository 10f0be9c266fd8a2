//! A web page behind WebDriver, as the host of the page script. The script shares the page's world, and is put there
//! when a call finds it missing. Frames are not entered.

use std::{path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::{FutureExt, future::BoxFuture, stream::BoxStream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use touchline_engine::{
    driver::{Capture, Destination, Page, Script},
    input::{Button, Input},
    model::{DocumentId, NodeId, Rect, Viewport},
};
use touchline_proto::{
    Error, Reason, Result,
    v1::{Dialog, History, LoadState},
};

use super::{Ask, actions::mouse_and_keys};
use crate::{
    appium::Link,
    json::Fields,
    picture::Picture,
    script::{Document, HOOK, Host, MAIN},
};

/// Null for a call to another document than this one. A verdict is only started here, since the input that it waits
/// for is queued behind it.
const CALL: &str = "const [number, method, args, done] = arguments;
    const script = window.touchline;
    if (script?.number !== number) return done(null);
    const answer = method === 'verdictNow' ? script.call(number, 'disarm', []).then(() => script.verdict) : script.call(number, method, args);
    if (method === 'verdict') return (script.verdict = answer), done({});
    answer.then((json) => done({ json, url: location.href }), (error) => done({ thrown: `${error}` }));";
const SURVEY: &str = "arguments[0]({ number: window.touchline?.number, url: location.href });";
const MEASURE: &str = "const [view, page] = [visualViewport, document.documentElement];
    arguments[0]([view.pageLeft, view.pageTop, view.width, view.height, page.scrollWidth, page.scrollHeight, devicePixelRatio * view.scale]);";
/// WebDriver has no way to enter text whole, and its keys cannot carry every character.
const INSERT: &str = "arguments[1](document.execCommand('insertText', false, arguments[0]));";

pub(crate) struct WebPage {
    context: String,
    link: Arc<Link>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    document: DocumentId,
    url: String,
    holds_input: bool,
}

fn unsupported<T>(what: &str) -> Result<T> {
    Err(Error::new(Reason::Unsupported, format!("a webview cannot {what}")))
}

fn gone() -> Error {
    Error::new(Reason::StaleRef, "the document is being replaced")
}

impl WebPage {
    pub fn new(context: String, link: Arc<Link>) -> Self {
        Self { context, link, state: Mutex::default() }
    }

    fn send(&self, ask: Ask) -> impl Future<Output = Result<Value>> + Send + use<> {
        self.link.remote.send(ask.within(&self.context))
    }

    /// The script's last argument takes its answer.
    pub(super) fn execute(&self, script: &str, args: Value) -> impl Future<Output = Result<Value>> + Send + use<> {
        let answer = self.send(Ask::post("execute/async", json!({ "script": script, "args": args })).regardless());
        answer.map(|answer| answer.map_err(|error| if error.message.contains("unload") { gone() } else { error }))
    }

    /// Sees to it that the document has the script, and that its number is the one that we know.
    async fn survey(&self) -> Result<()> {
        let found = self.execute(SURVEY, json!([])).await?;
        found.text("url").clone_into(&mut self.state.lock().url);
        if found["number"] != self.state.lock().document {
            let number = self.link.new_document();
            let install = format!(
                "if (!window.touchline) {{ const sharesWorld = true; {MAIN}\n{HOOK}\n }}
                arguments[1]((touchline.number = arguments[0]));"
            );
            self.execute(&install, json!([number])).await?;
            self.state.lock().document = number;
        }
        Ok(())
    }
}

#[async_trait]
impl Host for WebPage {
    fn id(&self) -> &str {
        &self.context
    }

    fn answer_time(&self) -> Duration {
        self.link.answer_time()
    }

    fn documents(&self) -> Result<Vec<Document>> {
        Ok(vec![Document { id: self.state.lock().document, parent: None, foreign: false }])
    }

    fn call(&self, document: DocumentId, method: &str, args: Value) -> BoxFuture<'_, Result<String>> {
        let (answer, is_verdict) = (self.execute(CALL, json!([document, method, args])), method == "verdict");
        async move {
            let mut answer = answer.await?;
            if is_verdict {
                answer = self.execute(CALL, json!([document, "verdictNow", []])).await?;
            }
            match (answer["json"].as_str(), answer["thrown"].as_str()) {
                (Some(json), _) => {
                    answer.text("url").clone_into(&mut self.state.lock().url);
                    Ok(json.to_owned())
                }
                (_, Some(thrown)) => Err(Error::internal(format!("the page script failed: {thrown}"))),
                _ => self.survey().await.and(Err(gone())),
            }
        }
        .boxed()
    }

    async fn owner(&self, _: DocumentId) -> Result<NodeId> {
        Err(gone())
    }

    async fn reveal_closed_roots(&self, _: DocumentId) -> bool {
        false
    }

    async fn dispatch(&self, inputs: &[Input]) -> Result<()> {
        for run in inputs.chunk_by(|a, b| !matches!(a, Input::Text(_)) && !matches!(b, Input::Text(_))) {
            match run {
                [Input::Text(text)] => _ = self.execute(INSERT, json!([text])).await?,
                _ => {
                    let count = |test: fn(&&Input) -> bool| run.iter().filter(test).count();
                    self.state.lock().holds_input =
                        count(|it| matches!(it, Input::Press { .. })) > count(|it| matches!(it, Input::Release { .. }));
                    self.send(mouse_and_keys(run)).await?;
                }
            }
        }
        Ok(())
    }

    fn release(&self) {
        if std::mem::take(&mut self.state.lock().holds_input) {
            let let_go = Input::Release { button: Button::Left, count: 1 };
            drop(self.send(mouse_and_keys(&[let_go]).regardless()));
        }
    }

    /// Its requests cannot be seen.
    fn has_outside_work(&self) -> bool {
        true
    }

    async fn viewport(&self) -> Result<Viewport> {
        let measured = self.execute(MEASURE, json!([])).await?;
        let [x, y, width, height, across, down, scale] =
            std::array::from_fn(|place| measured[place].as_f64().unwrap_or_default());
        let page = Rect { x: 0.0, y: 0.0, width: across, height: down };
        Ok(Viewport { visible: Rect { x, y, width, height }, page, scale })
    }

    async fn capture(&self, capture: Capture) -> Result<Vec<u8>> {
        if capture.beyond_viewport {
            return unsupported("be captured beyond what is on screen");
        }
        let visible = self.viewport().await?.visible;
        let area = Rect { x: capture.area.x - visible.x, y: capture.area.y - visible.y, ..capture.area };
        let encoded = self.link.screenshot(Ask::get("screenshot").within(&self.context)).await?;
        Picture { encoded, width: Some(visible.width) }.cut(Capture { area, ..capture }).await
    }

    fn film(&self) -> BoxStream<'static, Vec<u8>> {
        self.link.film()
    }

    async fn recover(&self) -> Option<&'static str> {
        None
    }
}

#[async_trait]
impl Page for WebPage {
    fn url(&self) -> String {
        self.state.lock().url.clone()
    }

    async fn title(&self) -> String {
        self.send(Ask::get("title")).await.ok().and_then(|title| Some(title.as_str()?.to_owned())).unwrap_or_default()
    }

    fn opener(&self) -> Option<String> {
        None
    }

    fn awaited_url(&self) -> Option<String> {
        None
    }

    async fn catch_up(&self) {
        // The call that follows meets the same fault.
        let _ = self.survey().await;
    }

    async fn navigate(&self, to: &Destination, _: LoadState) -> Result<u32> {
        let ask = match to {
            Destination::Url(url) => Ask::post("url", json!({ "url": url })),
            Destination::History(History::Back) => Ask::post("back", json!({})),
            Destination::History(History::Forward) => Ask::post("forward", json!({})),
            Destination::History(_) => Ask::post("refresh", json!({})),
        };
        self.send(ask).await.map_err(|error| match error.reason {
            Reason::Internal => Error { reason: Reason::NavigationFailed, ..error },
            _ => error,
        })?;
        self.survey().await.map(|()| 0)
    }

    async fn stop_loading(&self) {}

    fn dialog(&self) -> Option<Dialog> {
        None
    }

    async fn answer_dialog(&self, _: bool, _: &str) -> Result<()> {
        unsupported("answer a dialog by itself")
    }

    async fn evaluate(&self, script: Script<'_>) -> Result<Value> {
        self.run_script(script).await
    }

    async fn print(&self, _: bool, _: Option<(f64, f64)>) -> Result<Vec<u8>> {
        unsupported("print")
    }

    async fn take_file_chooser(&self) -> Result<Option<NodeId>> {
        unsupported("take files")
    }

    async fn set_files(&self, _: NodeId, _: &[PathBuf]) -> Result<()> {
        unsupported("take files")
    }

    async fn bring_to_front(&self) -> Result<()> {
        // On iOS a script gets no time by default.
        let script = self.link.remote.answer_time().as_millis() as u64 * 3 / 4;
        self.send(Ask::post("timeouts", json!({ "script": script }))).await?;
        self.survey().await
    }

    async fn close(&self) -> Result<()> {
        unsupported("be closed; switch to the native context")
    }
}
