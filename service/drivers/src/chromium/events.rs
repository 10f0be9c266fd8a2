//! Keeps a tab's state in step with the browser.

use std::sync::{Arc, Weak, atomic::Ordering::Relaxed};

use serde_json::{Value, json};
use tokio::time::Instant;
use touchline_engine::model::DocumentId;
use touchline_proto::v1::{self, Dialog, FileChooser, LoadState, event::Kind};

use super::{
    browser::pass_over,
    console,
    tab::{Child, State, Tab, WORLD, World},
};
use crate::{json::Fields, tab::Navigation, wire::Listener};

const KEPT_LOADERS: usize = 8;

impl Listener for Tab {
    fn on_event(self: Arc<Self>, session: &str, method: &str, params: &Value) {
        let record = |kind| self.commons.journal.record(&self.id, kind);
        match method.split_once('.').unwrap_or_default() {
            ("Network" | "Fetch", _) => self.on_network_event(session, method, params),
            ("Runtime", "consoleAPICalled") => {
                console::call(params).into_iter().for_each(|message| record(Kind::Console(message)))
            }
            ("Runtime", "exceptionThrown") => record(Kind::Console(console::exception(&params["exceptionDetails"]))),
            ("Log", "entryAdded") => {
                console::entry(&params["entry"]).into_iter().for_each(|message| record(Kind::Console(message)))
            }
            ("Runtime", event) => self.state.change(|state| self.on_context_event(state, session, event, params)),
            ("Target", "attachedToTarget") => self.add_child(session, params),
            ("Target", "detachedFromTarget") => self.remove_child(params.text("sessionId")),
            ("Inspector", "targetCrashed") if session == self.session => {
                self.state.change(|state| (state.crashed, state.dialog, state.navigation) = (true, None, None));
                self.abandon_requests(|_| true);
                record(Kind::TabCrashed(v1::Tab { id: self.id.clone(), ..v1::Tab::default() }));
            }
            ("Inspector", "targetCrashed") => self.state.change(|state| forget_worlds(state, session)),
            ("Inspector", "targetReloadedAfterCrash") => {
                self.state.change(|state| state.crashed &= session != self.session)
            }
            ("Page", "javascriptDialogOpening") => {
                let text = |name| params.text(name).to_owned();
                let dialog = Dialog {
                    kind: text("type"),
                    message: text("message"),
                    default_text: text("defaultPrompt"),
                    accepted: None,
                };
                let accepted = self.commons.journal.instant_answer(&dialog);
                match accepted {
                    Some(accept) => {
                        self.cdp.post(&self.session, "Page.handleJavaScriptDialog", json!({ "accept": accept }))
                    }
                    None => self.state.change(|state| state.dialog = Some(dialog.clone())),
                }
                record(Kind::Dialog(Dialog { accepted, ..dialog }));
            }
            ("Page", "fileChooserOpened") => {
                let chooser = (params.text("frameId").to_owned(), params["backendNodeId"].clone());
                self.state.change(|state| state.file_chooser = Some(chooser).filter(|(_, input)| !input.is_null()));
                record(Kind::FileChooser(FileChooser { multiple: params.text("mode") == "selectMultiple" }));
            }
            ("Page", "screencastFrame") => self.on_screencast_frame(params),
            ("Page", "frameNavigated") => self.on_commit(&params["frame"]),
            ("Page", event) => self.state.change(|state| self.on_page_event(state, session, event, params)),
            _ => {}
        }
        if method == "Page.frameDetached" && params.text("reason") != "swap" {
            self.abandon_requests(|request| request.frame == params.text("frameId"));
        }
    }
}

fn forget_worlds(state: &mut State, session: &str) {
    for frame in state.frames.values_mut() {
        frame.world.take_if(|world| world.session == session);
    }
}

fn remove_frames_in(state: &mut State, parent: &str) {
    let children: Vec<_> = state.frames.extract_if(|_, frame| frame.parent.as_deref() == Some(parent)).collect();
    children.iter().for_each(|(child, _)| remove_frames_in(state, child));
}

impl Tab {
    fn next_document(&self) -> DocumentId {
        self.commons.documents_made.fetch_add(1, Relaxed) + 1
    }

    fn on_context_event(&self, state: &mut State, session: &str, event: &str, params: &Value) {
        let context = &params["context"];
        let frame_id = context["auxData"].text("frameId");
        match event {
            "executionContextCreated" if !frame_id.is_empty() => {
                let frame = state.frames.entry(frame_id.to_owned()).or_default();
                let unique_id = context.text("uniqueId").to_owned();
                if context["auxData"]["isDefault"] == true {
                    (frame.page_context, frame.origin) = (Some(unique_id), context.text("origin").to_owned());
                    session.clone_into(&mut frame.session);
                    if frame.origin.starts_with("http") {
                        self.commons.origins.lock().insert(frame.origin.clone());
                    }
                } else if context.text("name") == WORLD {
                    let (document, session, context) =
                        (self.next_document(), session.to_owned(), context["id"].clone());
                    frame.world = Some(World {
                        document,
                        session,
                        context,
                        unique_id,
                        owner: None,
                        searched_for_closed_roots: false,
                    });
                }
            }
            "executionContextDestroyed" => {
                for frame in state.frames.values_mut() {
                    frame.world.take_if(|world| world.unique_id == params.text("executionContextUniqueId"));
                }
            }
            "executionContextsCleared" => forget_worlds(state, session),
            _ => {}
        }
    }

    fn on_page_event(&self, state: &mut State, session: &str, event: &str, params: &Value) {
        let (frame, url) = (params.text("frameId"), params.text("url").to_owned());
        let is_top = frame == self.target;
        match event {
            "frameAttached" => {
                state.frames.entry(frame.to_owned()).or_default().parent = Some(params.text("parentFrameId").to_owned())
            }
            // A frame that moves to another process is detached from this one, but lives on.
            "frameDetached" if params.text("reason") != "swap" => {
                state.frames.remove(frame);
                remove_frames_in(state, frame);
            }
            "windowOpen" => state.awaited_popups.push_back((url, Instant::now())),
            "frameRequestedNavigation" => match params.text("disposition") {
                "currentTab" if is_top => state.note_request(url),
                "newTab" | "newWindow" if state.awaited_popups.iter().all(|(other, _)| *other != url) => {
                    state.awaited_popups.push_back((url, Instant::now()));
                }
                _ => {}
            },
            "frameStartedNavigating" if is_top => {
                if !params.text("navigationType").to_lowercase().contains("samedocument") {
                    state.start_clock();
                }
                state.navigation = Some(Navigation { url, asked: None });
            }
            "navigatedWithinDocument" if is_top => state.note_move_within_document(url),
            "domContentEventFired" if session == self.session => state.note_parsed(),
            "loadEventFired" if session == self.session => state
                .note_loaded()
                .into_iter()
                .for_each(|load| self.commons.journal.record(&self.id, Kind::PageLoaded(load))),
            "frameStoppedLoading" if is_top => {
                state.navigation.take_if(|navigation| navigation.asked.is_none());
                state.loaded = LoadState::Load;
            }
            "javascriptDialogClosed" => state.note_dialog_closed(params["result"] != false),
            _ => {}
        }
    }

    fn on_commit(&self, committed: &Value) {
        let (id, loader) = (committed.text("id"), committed.text("loaderId"));
        let is_top = id == self.target;
        self.abandon_requests(|request| request.loader != loader && (is_top || request.frame == id));
        self.state.change(|state| {
            remove_frames_in(state, id);
            let frame = state.frames.entry(id.to_owned()).or_default();
            frame.parent = committed["parentId"].as_str().map(str::to_owned).or(frame.parent.take());
            // A popup's first page keeps the window, and so the world, of its blank one.
            frame
                .world
                .iter_mut()
                .for_each(|world| (world.document, world.searched_for_closed_roots) = (self.next_document(), false));
            if is_top {
                let unreachable = committed["unreachableUrl"].as_str();
                let url = [committed.text("url"), committed.text("urlFragment")].concat();
                state.note_commit(unreachable.map_or(url, str::to_owned));
                (state.unreachable, state.file_chooser) = (unreachable.is_some(), None);
                state.status = self.requests.lock().status_of_document(loader);
                state.committed.push_front(loader.to_owned());
                state.committed.truncate(KEPT_LOADERS);
            }
        });
    }

    /// Learns of the frames that were there before we listened.
    pub fn adopt_frames(&self, tree: &Value) {
        if let Some(parent) = tree["frame"]["parentId"].as_str() {
            let id = tree["frame"].text("id").to_owned();
            self.state.change(|state| state.frames.entry(id).or_default().parent = Some(parent.to_owned()));
        }
        tree.list("childFrames").iter().for_each(|child| self.adopt_frames(child));
    }

    fn add_child(self: &Arc<Self>, parent: &str, params: &Value) {
        let session = params.text("sessionId");
        let kind = match params["targetInfo"].text("type") {
            "iframe" => {
                drop(self.prepare(session));
                Child::Frame
            }
            "worker" => {
                self.cdp.listen(session, Arc::downgrade(self) as Weak<dyn Listener>);
                for method in ["Runtime.enable", "Network.enable", "Runtime.runIfWaitingForDebugger"] {
                    self.cdp.post(session, method, json!({}));
                }
                Child::Worker
            }
            _ => return pass_over(&self.cdp, parent, session),
        };
        self.state.change(|state| _ = state.children.insert(session.to_owned(), kind));
    }

    fn remove_child(&self, session: &str) {
        self.abandon_requests(|request| request.session == session && request.loader != request.id);
        self.state.change(|state| {
            state.children.remove(session);
            forget_worlds(state, session);
        });
    }
}
