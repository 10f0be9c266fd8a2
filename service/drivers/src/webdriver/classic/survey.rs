//! Learns a page's state by asking: its documents, how far it has loaded, and whether a dialog is open.

use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;
use serde_json::{Value, json};
use touchline_engine::model::{DocumentId, NodeId};
use touchline_proto::{
    Error, Reason, Result,
    v1::{Dialog, LoadState, event::Kind},
};

use super::{Frame, Own, Place, WebPage};
use crate::{
    news::Witness,
    script::{Document, Host, replaced},
    tab::{RESPONSE_TIME, Transit},
    webdriver::Ask,
};

const POLLED: &str = include_str!("../../../../page/dist/polled.js");
const GUEST: &str = include_str!("../../../../page/dist/guest.js");
/// The script has to use the page's own built-ins.
const REPLACED_BUILT_IN: &str =
    "const members = { Promise: 'then', Map: 'has', Set: 'has', WeakMap: 'has', Node: 'contains' };
    for (const name in members) if (!(members[name] in (window[name]?.prototype ?? {}))) return name;";
/// The page script, under a key that no id or variable of the page can have.
const POLL: &str = "window[Symbol.for('touchline')]";
/// How WebKit's, Chromium's and Firefox's drivers say that a script's document has gone. It has no error code.
const UNLOADED: [&str; 3] = ["before the unload event", "document unloaded while", "Document was unloaded"];
const MAX_FRAMES: usize = 50;

/// What comes with each answer of the page script.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Report {
    pub number: DocumentId,
    url: String,
    origin: String,
    ready: String,
    status: u32,
    /// When the document was last given the focus, or 0.
    touched: u64,
    news: Vec<String>,
    news_before: usize,
    #[serde(default)]
    frames: Vec<NodeId>,
    /// WebDriver's references to those.
    #[serde(skip)]
    elements: Vec<Value>,
    pub json: Option<String>,
    pub thrown: Option<String>,
    /// The work goes on under this number.
    pub job: Option<u64>,
}

fn sabotaged(sign: &str) -> Error {
    let message =
        format!("the page has replaced built-ins that WebDriver needs ({sign}), so it takes the capability preload");
    Error::new(Reason::Unsupported, message)
}

/// Undoes what `guest.ts` adds to a dialog's message.
fn dialog_of(text: &str) -> Dialog {
    let (message, rider) = text.rsplit_once('\u{2063}').unwrap_or((text, ""));
    let nibbles: Vec<_> = rider.chars().map(|selector| selector as u8 & 15).collect();
    let bytes: Vec<_> = nibbles.as_chunks().0.iter().map(|[high, low]| high << 4 | low).collect();
    let rider = String::from_utf8_lossy(&bytes);
    let (kind, offered) = rider.split_once(':').unwrap_or(("unknown", ""));
    Dialog { kind: kind.into(), message: message.into(), default_text: offered.into(), accepted: None }
}

impl WebPage {
    /// In this tab, and in whichever frame the session is in.
    pub(super) fn here(&self, ask: Ask) -> Ask {
        match &self.place {
            Place::Window(handle) => ask.in_window(handle),
            Place::Webview(context) => ask.within(context),
        }
    }

    /// The command has its place in the queue when this returns.
    pub(super) fn send_to(&self, path: &[Value], ask: Ask) -> impl Future<Output = Result<Value>> + Send + use<'_> {
        let answer = self.commons.remote.send(self.here(ask).in_frame(path));
        async move {
            match answer.await {
                Err(error) if error.reason == Reason::DialogOpen => Err(self.explain_silence().await),
                Err(error) if UNLOADED.iter().any(|words| error.message.contains(words)) => Err(replaced()),
                answer => answer,
            }
        }
    }

    pub(super) fn send(&self, ask: Ask) -> impl Future<Output = Result<Value>> + Send + use<'_> {
        self.send_to(&[], ask)
    }

    /// Notes that a dialog has opened, or that a person has closed one.
    pub(super) async fn look_for_dialog(&self) {
        let answer = self.commons.remote.send(self.here(Ask::get("alert/text"))).await;
        let dialog = answer.ok().map(|text| dialog_of(text.as_str().unwrap_or_default()));
        if self.state.change(|state| std::mem::replace(&mut state.dialog, dialog.clone())) != dialog {
            dialog.into_iter().for_each(|dialog| self.commons.journal.record(&self.id, Kind::Dialog(dialog)));
        }
    }

    async fn explain_silence(&self) -> Error {
        self.look_for_dialog().await;
        self.state.check().err().unwrap_or_else(replaced)
    }

    /// `function` is for a caller's script. `None` if the document has no page script.
    pub(super) fn poll(
        &self,
        path: &[Value],
        mut request: Value,
        function: &str,
    ) -> impl Future<Output = Result<Option<Report>>> + Send + use<'_> {
        let is_in_frame =
            |document| self.state.borrow().frames.iter().skip(1).any(|frame| frame.document.id == document);
        request["heard"] = {
            let state = self.state.borrow();
            let known = state.frames.iter().find(|frame| frame.path == path).map_or(0, |frame| frame.document.id);
            json!([known, state.heard.get(&known).unwrap_or(&0)])
        };
        request["hasKeyboard"] = (path.is_empty() && !self.keyboard_document().is_some_and(is_in_frame)).into();
        let script =
            format!("if (!{POLL}) return arguments[1](false); {POLL}(arguments[0], arguments[1], {function});");
        let ask = Ask::post("execute/async", json!({ "script": script, "args": [request] }));
        let (answer, is_top) = (self.send_to(path, ask.regardless()), path.is_empty());
        async move {
            let mut elements = match answer.await? {
                Value::Bool(false) => return Ok(None),
                Value::Array(parts) if !parts.is_empty() => parts,
                // A script that a dialog interrupts gives null.
                _ => return Err(self.explain_silence().await),
            };
            let report: Report = crate::json::parse(elements.remove(0).as_str().unwrap_or_default().as_bytes())
                .map_err(|error| Error::internal(format!("the page script's report is malformed: {error}")))?;
            self.take_in(&report, is_top);
            Ok(Some(Report { elements, ..report }))
        }
    }

    fn take_in(&self, report: &Report, is_top: bool) {
        let journal = &self.commons.journal;
        if is_top && report.number != 0 {
            let load = self.state.change(|state| {
                let known = state.frames.first().map(|top| top.document.id);
                if known < Some(report.number) {
                    let document = Document { id: report.number, parent: None, foreign: false };
                    self.replace_frames(state, vec![Frame { document, path: Vec::new(), owner: None }]);
                    // A popup is found while it is still blank.
                    let awaited = state.navigation.take().filter(|_| known.is_none() && report.url == "about:blank");
                    state.note_commit(report.url.clone());
                    state.status = report.status;
                    awaited.into_iter().for_each(|awaited| state.note_request(awaited.url));
                } else if known == Some(report.number) && state.url != report.url {
                    state.note_move_within_document(report.url.clone());
                }
                // Nothing tells of a navigation that has ended in a download, or in nothing.
                if matches!(state.transit, Some(Transit::Asked(at)) if at.elapsed() > RESPONSE_TIME) {
                    (state.navigation, state.transit) = (None, None);
                }
                if report.ready != "loading" && state.loaded < LoadState::DomContentLoaded {
                    state.note_parsed();
                }
                (report.ready == "complete").then(|| state.note_loaded()).flatten()
            });
            load.into_iter().for_each(|load| journal.record(&self.id, Kind::PageLoaded(load)));
        }
        self.state.change(|state| state.keyboard = state.keyboard.max((report.touched, report.number)));
        let witness = Witness { tab_id: &self.id, state: &self.state, document: report.number, is_top };
        let top = self.state.borrow().frames.first().map(|top| top.document.id);
        let is_current = report.number != 0 && (!is_top || top == Some(report.number));
        let heard = self.state.change(|state| {
            let heard = state.heard.entry(report.number).or_default();
            std::mem::replace(heard, (*heard).max(report.news_before + report.news.len()))
        });
        let fresh = report.news.iter().skip(heard.saturating_sub(report.news_before)).filter(|_| is_current);
        fresh.for_each(|json| self.commons.newsdesk.hear(journal, &witness, json));
    }

    fn replace_frames(&self, own: &mut Own, found: Vec<Frame>) {
        let gone = own.frames.iter().filter(|old| found.iter().all(|new| new.document.id != old.document.id));
        gone.for_each(|old| self.commons.newsdesk.forget(&self.commons.journal, old.document.id));
        own.heard.retain(|id, _| found.iter().any(|frame| frame.document.id == *id));
        own.frames = found;
    }

    /// Sees to it that one document has the page script, and a number.
    pub(super) async fn visit(&self, path: &[Value]) -> Result<Report> {
        let number = self.commons.documents_made.fetch_add(1, Relaxed) + 1;
        let survey = || self.poll(path, json!({ "number": number, "survey": true }), "undefined");
        if let Some(report) = survey().await? {
            return Ok(report);
        }
        let script = format!("if ({POLL}) return; {REPLACED_BUILT_IN} const sharesWorld = true; {POLLED}\n{GUEST}\n");
        match self.send_to(path, Ask::post("execute/sync", json!({ "script": script, "args": [] }))).await? {
            Value::String(name) => Err(sabotaged(&name)),
            _ => survey().await?.ok_or_else(replaced),
        }
    }

    /// Such a document reports nothing, so it counts as loaded.
    async fn note_refusal(&self, refusal: Option<&Error>) {
        let was_refused = self.state.change(|state| std::mem::replace(&mut state.refusal, refusal.cloned())).is_some();
        if refusal.is_some()
            && let Ok(Value::String(url)) = self.send(Ask::get("url")).await
            && !(was_refused && url == self.state.borrow().url)
        {
            self.state.change(|state| {
                state.note_commit(url);
                state.loaded = LoadState::Load;
            });
        }
    }

    pub(super) async fn survey(&self) -> Result<()> {
        self.survey_to_depth(true).await
    }

    /// Unless `is_thorough`, the frames are entered only if the top document has others than before.
    pub(super) async fn survey_to_depth(&self, is_thorough: bool) -> Result<()> {
        let _one_at_a_time = self.surveying.lock().await;
        if self.state.borrow().dialog.is_some() {
            self.look_for_dialog().await;
        }
        self.state.check()?;
        let is_broken = |error: &Error| matches!(error.reason, Reason::Internal | Reason::ScriptError);
        let mut top = self.visit(&[]).await;
        if top.as_ref().is_err_and(is_broken) {
            top = self
                .visit(&[])
                .await
                .map_err(|error| if is_broken(&error) { sabotaged(&error.message) } else { error });
        }
        self.note_refusal(top.as_ref().err().filter(|error| error.reason == Reason::Unsupported)).await;
        let top = top?;
        let known: Vec<_> =
            self.state.borrow().frames.iter().filter(|it| it.path.len() == 1).filter_map(|it| it.owner).collect();
        if !is_thorough && known == top.frames {
            return Ok(());
        }
        let (origin, document) = (top.origin.clone(), Document { id: top.number, parent: None, foreign: false });
        let mut found = vec![(Frame { document, path: Vec::new(), owner: None }, top)];
        let mut next = 0;
        while let Some((parent, report)) = found.get(next) {
            let (parent, inner) = (parent.clone(), report.frames.clone().into_iter().zip(report.elements.clone()));
            for (owner, element) in inner.take(MAX_FRAMES.saturating_sub(found.len())) {
                let path = [&parent.path[..], &[element]].concat();
                // One that has just gone, or cannot run the script, is shown as unresponsive.
                let Ok(report) = self.visit(&path).await else { continue };
                let document =
                    Document { id: report.number, parent: Some(parent.document.id), foreign: report.origin != origin };
                found.push((Frame { document, path, owner: Some(owner) }, report));
            }
            next += 1;
        }
        // That gives the focus back.
        if found.len() > 1 {
            self.visit(&[]).await?;
        }
        self.state.check()?;
        self.state.change(|state| self.replace_frames(state, found.into_iter().map(|(frame, _)| frame).collect()));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_dialog_is_read_back_from_its_text(message in ".{0,8}", offered in ".{0,8}") {
            let selectors = format!("prompt:{offered}").into_bytes().into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
            let rider: String = selectors.filter_map(|nibble| char::from_u32(0xfe00 + u32::from(nibble))).collect();
            let dialog = dialog_of(&format!("{message}\u{2063}{rider}"));
            prop_assert_eq!((&*dialog.kind, dialog.message, dialog.default_text), ("prompt", message, offered));
        }
    }
}
