//! Keeps a tab's state in step with the browser.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};
use touchline_proto::v1::{LoadState, event::Kind};

use super::{
    SANDBOX,
    tab::{Frame, State, Tab, World},
    values,
};
use crate::{json::Fields, news::Witness};

fn is_error_page(url: &str) -> bool {
    url.starts_with("about:") && url.contains("error?")
}

/// It seldom comes with a commit, and never loads.
fn note_error_page(state: &mut State) {
    if !state.unreachable || state.navigation.is_some() {
        let url = state.navigation.take().map_or_else(|| state.url.clone(), |failed| failed.url);
        state.note_commit(url);
    }
    (state.unreachable, state.loaded) = (true, LoadState::Load);
}

impl Tab {
    /// `frame` is one of this tab's.
    pub(super) fn on_event(&self, frame: &str, method: &str, params: &Value) {
        let record = |kind| self.commons.journal.record(&self.id, kind);
        match method.split_once('.').unwrap_or_default() {
            ("network", event) => self.on_network_event(frame, event, params),
            ("log", _) => values::message(params).into_iter().for_each(|message| record(Kind::Console(message))),
            ("script", "message") => {
                let world = self.state.borrow().frames.get(frame).and_then(|frame| frame.world.clone());
                let (document, is_top) = (world.map_or(0, |world| world.document), frame == self.context);
                let witness = Witness { tab_id: &self.id, state: &self.state, document, is_top };
                self.commons.newsdesk.hear(&self.commons.journal, &witness, params["data"].text("value"));
            }
            ("script", "realmCreated") if params.text("sandbox") == SANDBOX => {
                self.state.change(|state| self.add_world(state, frame, params.text("realm"), params.text("origin")))
            }
            ("browsingContext", "userPromptOpened") => {
                let dialog = values::dialog(params);
                let accepted = self.commons.journal.instant_answer(&dialog);
                match accepted {
                    Some(accept) => drop(self.send("browsingContext.handleUserPrompt", json!({ "accept": accept }))),
                    None => self.state.change(|state| state.dialog = Some(dialog.clone())),
                }
                record(Kind::Dialog(touchline_proto::v1::Dialog { accepted, ..dialog }));
            }
            ("browsingContext", event) => self.state.change(|state| self.on_context_event(state, frame, event, params)),
            _ => {}
        }
    }

    pub(super) fn add_world(&self, state: &mut State, frame: &str, realm: &str, origin: &str) {
        let Some(frame) = state.frames.get_mut(frame) else { return };
        if frame.world.as_ref().is_some_and(|world| world.realm == realm) {
            return;
        }
        self.renew_world(frame, Some(realm.to_owned()));
        origin.clone_into(&mut frame.origin);
        if origin.starts_with("http") {
            self.commons.origins.lock().insert(origin.to_owned());
        }
    }

    fn renew_world(&self, frame: &mut Frame, realm: Option<String>) {
        frame.world.take().inspect(|old| self.commons.newsdesk.forget(&self.commons.journal, old.document));
        frame.world = realm.map(|realm| {
            let document = self.commons.documents_made.fetch_add(1, Relaxed) + 1;
            World { document, realm, owner: None, searched_for_closed_roots: false }
        });
    }

    pub(super) fn forget_realm(&self, realm: &str) {
        self.state.change(|state| {
            let is_its = |frame: &&mut Frame| frame.world.as_ref().is_some_and(|world| world.realm == realm);
            state.frames.values_mut().filter(is_its).for_each(|frame| self.renew_world(frame, None));
        });
    }

    fn remove_frames(&self, state: &mut State, goes: &dyn Fn(&str, &Frame) -> bool) {
        for (id, mut frame) in state.frames.extract_if(|id, frame| goes(id, frame)).collect::<Vec<_>>() {
            self.renew_world(&mut frame, None);
            self.abandon_requests(|request| request.frame == id);
            self.remove_frames(state, &|_, inner| inner.parent.as_ref() == Some(&id));
        }
    }

    fn on_context_event(&self, state: &mut State, frame: &str, event: &str, params: &Value) {
        let (url, navigation) = (params.text("url").to_owned(), params.text("navigation"));
        match event {
            "contextCreated" => {
                let inner = Frame { parent: Some(frame.to_owned()), ..Frame::default() };
                state.frames.insert(params.text("context").to_owned(), inner);
            }
            "contextDestroyed" => self.remove_frames(state, &|id, _| id == frame),
            "userPromptClosed" => state.note_dialog_closed(params["accepted"] != false),
            "navigationCommitted" => self.on_commit(state, frame, navigation, url),
            _ if frame != self.context => {}
            "navigationStarted" => {
                (state.navigation_id, state.status) = (navigation.to_owned(), 0);
                state.note_start(Some(url));
            }
            "navigationFailed" | "navigationAborted" if navigation == state.navigation_id => state.navigation = None,
            "fragmentNavigated" | "historyUpdated" => state.note_move_within_document(url),
            "domContentLoaded" => {
                if is_error_page(&url) {
                    note_error_page(state);
                }
                state.note_parsed();
            }
            "load" => {
                let load = state.note_loaded();
                load.into_iter().for_each(|load| self.commons.journal.record(&self.id, Kind::PageLoaded(load)));
            }
            _ => {}
        }
    }

    fn on_commit(&self, state: &mut State, frame: &str, navigation: &str, url: String) {
        // A popup's or a frame's first page keeps the window, and so the realm, of its blank one.
        if let Some(frame) = state.frames.get_mut(frame).filter(|_| self.commons.peer.is_browser()) {
            let realm = frame.world.as_ref().map(|world| world.realm.clone());
            self.renew_world(frame, realm);
        }
        self.abandon_requests(|request| request.frame == frame && request.navigation != navigation);
        if frame == self.context && is_error_page(&url) {
            note_error_page(state);
        } else if frame == self.context {
            state.note_commit(url);
            (state.unreachable, state.has_outside_work) = (false, false);
        }
    }
}
