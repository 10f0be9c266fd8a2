//! One tab: its sessions, its frames, and what keeps it from answering.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Weak},
    time::Duration,
};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared, join_all, try_join_all},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{sync::watch, time::Instant};
use touchline_engine::model::{DocumentId, NodeId};
use touchline_proto::{
    Error, Reason, Result,
    v1::{Dialog, LoadState, PageLoad},
};

use super::{
    browser::auto_attach,
    cdp::{Connection, Listener},
    context::Commons,
    emulation::Settings,
    input::Hands,
    network::Requests,
    screencast::Screencast,
    transit::Transit,
};
use crate::{json::Fields, script};

pub(super) const WORLD: &str = "touchline";
/// How long something that was announced, but may never come, is waited for.
pub(super) const ANNOUNCEMENT_TIME: Duration = Duration::from_secs(1);

pub(super) struct Tab {
    pub id: String,
    /// Also the id of its top frame.
    pub target: String,
    pub session: String,
    pub opener: Option<String>,
    pub cdp: Connection,
    pub commons: Arc<Commons>,
    pub state: watch::Sender<State>,
    pub hands: Mutex<Hands>,
    pub requests: Mutex<Requests>,
    pub screencast: Screencast,
    pub fence: Mutex<Option<Shared<BoxFuture<'static, ()>>>>,
    prepared: Mutex<Option<Shared<BoxFuture<'static, Result<()>>>>>,
}

#[derive(Default)]
pub(super) struct State {
    pub frames: HashMap<String, Frame>,
    /// The sessions of frames in other processes and of workers, and which of the two each is.
    pub children: HashMap<String, Child>,
    pub url: String,
    pub navigation: Option<Navigation>,
    /// How far the latest navigation that the page itself asked for has come.
    pub transit: Option<Transit>,
    /// The loaders of the latest top documents.
    pub committed: VecDeque<String>,
    /// Rises with each navigation, also within a document.
    pub arrivals: u64,
    pub loaded: LoadState,
    /// When the latest navigation to a new document began, and how far it has come.
    pub timing: Option<(Instant, PageLoad)>,
    /// The document is the browser's error page.
    pub unreachable: bool,
    pub status: u32,
    pub awaited_popups: VecDeque<(String, Instant)>,
    pub download_started: Option<Instant>,
    pub dialog: Option<Dialog>,
    pub dialogs_closed: u64,
    /// The frame and the backend id of the input that asked for files.
    pub file_chooser: Option<(String, Value)>,
    pub crashed: bool,
    pub closing: bool,
    pub closed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Child {
    Frame,
    Worker,
}

#[derive(Default)]
pub(super) struct Frame {
    pub parent: Option<String>,
    pub origin: String,
    pub world: Option<World>,
    /// The unique id of the page's own context.
    pub page_context: Option<String>,
}

/// Our isolated world in a frame's current document.
#[derive(Debug, Clone)]
pub(super) struct World {
    pub document: DocumentId,
    pub session: String,
    pub context: Value,
    pub unique_id: String,
    pub owner: Option<NodeId>,
    pub searched_for_closed_roots: bool,
}

/// A new top document that is on its way.
pub(super) struct Navigation {
    pub url: String,
    /// `Some` while the page has only asked for it, which the browser may ignore.
    pub asked: Option<Instant>,
}

impl State {
    /// Why the page cannot answer, if it cannot.
    pub fn blockage(&self) -> Option<Error> {
        if self.closed {
            Some(Error::new(Reason::TabClosed, "the tab was closed"))
        } else if self.crashed {
            Some(Error::new(Reason::PageCrashed, "the tab's process has died; navigate to revive it"))
        } else {
            let open = |dialog: &Dialog| {
                format!("the {} dialog {:?} is open; accept or dismiss it", dialog.kind, dialog.message)
            };
            self.dialog.as_ref().map(|dialog| Error::new(Reason::DialogOpen, open(dialog)))
        }
    }

    pub fn world(&self, document: DocumentId) -> Option<(&str, &World)> {
        let worlds = self.frames.iter().filter_map(|(id, frame)| Some((id.as_str(), frame.world.as_ref()?)));
        worlds.into_iter().find(|(_, world)| world.document == document)
    }
}

impl Tab {
    /// Takes over a target, which may be paused before its first script. `awaited` is the URL that it was opened for.
    pub fn attach(
        id: String,
        cdp: &Connection,
        commons: Arc<Commons>,
        session: &str,
        target: &Value,
        opener: Option<&Self>,
        awaited: Option<String>,
    ) -> Arc<Self> {
        let awaited = awaited.filter(|url| !url.is_empty() && url != "about:blank");
        let state = State {
            url: awaited.clone().unwrap_or_else(|| target.text("url").to_owned()),
            transit: awaited.is_some().then(|| Transit::Asked(Instant::now())),
            navigation: awaited.map(|url| Navigation { url, asked: Some(Instant::now()) }),
            ..State::default()
        };
        let tab = Arc::new(Self {
            id,
            target: target.text("targetId").to_owned(),
            session: session.to_owned(),
            opener: opener.map(|opener| opener.id.clone()),
            cdp: cdp.clone(),
            commons,
            state: watch::Sender::new(state),
            hands: Mutex::default(),
            requests: Mutex::default(),
            screencast: Screencast::default(),
            fence: Mutex::default(),
            prepared: Mutex::default(),
        });
        *tab.prepared.lock() = Some(tab.prepare(session).shared());
        tab
    }

    /// Sends all that a page's or frame's target needs before it runs, without waiting in between.
    pub fn prepare(self: &Arc<Self>, session: &str) -> BoxFuture<'static, Result<()>> {
        self.cdp.listen(session, Arc::downgrade(self) as Weak<dyn Listener>);
        let send = |method: &str, params| self.cdp.send(session, method, params);
        let on_new_document = "Page.addScriptToEvaluateOnNewDocument";
        let mut needed = vec![send("Page.enable", json!({}))];
        let frames = send("Page.getFrameTree", json!({}));
        needed.extend([
            send("Runtime.enable", json!({})),
            send(on_new_document, json!({ "source": script::MAIN, "worldName": WORLD, "runImmediately": true })),
            send(on_new_document, json!({ "source": script::HOOK, "runImmediately": true })),
            send("Network.enable", json!({ "maxPostDataSize": 1 << 16 })),
            send("Target.setAutoAttach", auto_attach()),
        ]);
        let settings = self.commons.settings.lock().commands_since(&Settings::default(), session == self.session);
        let optional = [
            ("Log.enable", json!({})),
            ("Inspector.enable", json!({})),
            ("Emulation.setFocusEmulationEnabled", json!({ "enabled": true })),
            ("Page.setInterceptFileChooserDialog", json!({ "enabled": true })),
        ];
        optional.into_iter().chain(settings).for_each(|(method, params)| self.cdp.post(session, method, params));
        needed.push(send("Runtime.runIfWaitingForDebugger", json!({})));

        let tab = Arc::downgrade(self);
        let prepared = tokio::spawn(async move {
            let frames = frames.await?;
            tab.upgrade().iter().for_each(|tab| tab.adopt_frames(&frames["frameTree"]));
            try_join_all(needed).await.map(drop)
        });
        prepared.map(|joined| joined.map_err(|error| Error::internal(error.to_string()))?).boxed()
    }

    pub async fn ready(&self) -> Result<()> {
        let prepared = self.prepared.lock().clone();
        match prepared {
            Some(prepared) => self
                .unless_blocked(prepared)
                .await
                .or_else(|error| if error.reason == Reason::DialogOpen { Ok(()) } else { Err(error) }),
            None => Ok(()),
        }
    }

    pub async fn apply(&self, before: &Settings, after: &Settings) -> Result<()> {
        let frames: Vec<_> = self
            .state
            .borrow()
            .children
            .iter()
            .filter(|(_, kind)| **kind == Child::Frame)
            .map(|(id, _)| id.clone())
            .collect();
        for session in &frames {
            after
                .commands_since(before, false)
                .into_iter()
                .for_each(|(method, params)| self.cdp.post(session, method, params));
        }
        let commands = after.commands_since(before, true).into_iter();
        let replies =
            commands.map(|(method, params)| self.unless_blocked(self.cdp.send(&self.session, method, params)));
        for reply in join_all(replies).await {
            match reply {
                // Tabs that share a process share its locale and time zone, and only the first may set them.
                Err(error) if error.reason == Reason::Internal && !error.message.contains("already in effect") => {
                    return Err(Error::invalid(format!("the browser refused the setting: {}", error.message)));
                }
                // A blocked tab takes the commands once it runs again.
                _ => {}
            }
        }
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        self.state.borrow().blockage().map_or(Ok(()), Err)
    }

    /// Waits until `look` finds something in the tab's state.
    pub async fn until<T>(&self, mut look: impl FnMut(&State) -> Option<T>) -> T {
        let mut changes = self.state.subscribe();
        loop {
            if let Some(found) = look(&changes.borrow_and_update()) {
                return found;
            }
            // The sender is in `self`, so it cannot have gone.
            let _ = changes.changed().await;
        }
    }

    /// A page that has crashed or shows a dialog never answers, so its answer is raced against that.
    pub async fn unless_blocked<T>(&self, answer: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            answer = answer => answer.map_err(|error| self.check().err().unwrap_or(error)),
            blockage = self.until(State::blockage) => Err(blockage),
        }
    }

    /// A command that the page's process has to answer.
    pub async fn ask(&self, session: &str, method: &str, params: Value) -> Result<Value> {
        self.check()?;
        self.unless_blocked(self.cdp.send(session, method, params)).await
    }

    pub fn has_frame(&self, frame: &str) -> bool {
        self.target == frame || self.state.borrow().frames.contains_key(frame)
    }

    pub fn take_awaited_popup(&self) -> Option<String> {
        let mut url = None;
        self.state.send_modify(|state| {
            state.awaited_popups.retain(|(_, since)| since.elapsed() < ANNOUNCEMENT_TIME);
            url = state.awaited_popups.pop_front().map(|(url, _)| url);
        });
        url
    }

    pub fn note_download(&self, running: bool) {
        self.state.send_modify(|state| {
            state.download_started = running.then(Instant::now);
            state.navigation.take_if(|_| running);
        });
    }

    /// Returns whether we closed it ourselves.
    pub fn mark_closed(&self) -> bool {
        self.state.send_modify(|state| state.closed = true);
        self.abandon_requests(|_| true);
        self.state.borrow().children.keys().for_each(|session| self.cdp.forget(session));
        self.state.borrow().closing
    }
}
