//! One tab: its sessions, its frames, and what keeps it from answering.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Weak},
};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared, join_all, try_join_all},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use touchline_engine::model::{DocumentId, NodeId};
use touchline_proto::{Error, Reason, Result};

use super::{
    browser::Role, context::Commons, emulation::Settings, input::Hands, network::Requests, screencast::Screencast,
};
use crate::{
    json::Fields,
    script,
    tab::{self, Watched},
    wire::{Connection, Listener},
};

pub(super) const WORLD: &str = "touchline";

pub(super) type State = tab::State<Own>;

pub(super) struct Tab {
    pub id: String,
    /// Also the id of its top frame.
    pub target: String,
    pub session: String,
    pub opener: Option<String>,
    pub cdp: Connection,
    pub commons: Arc<Commons>,
    pub state: Watched<Own>,
    pub hands: Mutex<Hands>,
    pub requests: Mutex<Requests>,
    pub screencast: Screencast,
    pub fence: Mutex<Option<Shared<BoxFuture<'static, ()>>>>,
    prepared: Mutex<Option<Shared<BoxFuture<'static, Result<()>>>>>,
}

#[derive(Default)]
pub(super) struct Own {
    pub frames: HashMap<String, Frame>,
    /// The sessions of frames in other processes and of workers, and which of the two each is.
    pub children: HashMap<String, Child>,
    /// The loaders of the latest top documents.
    pub committed: VecDeque<String>,
    /// The frame and the backend id of the input that asked for files.
    pub file_chooser: Option<(String, Value)>,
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
    /// That of its process.
    pub session: String,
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

impl Own {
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
        let state = State::opening(target.text("url"), awaited.filter(|url| !url.is_empty() && url != "about:blank"));
        let tab = Arc::new(Self {
            id,
            target: target.text("targetId").to_owned(),
            session: session.to_owned(),
            opener: opener.map(|opener| opener.id.clone()),
            cdp: cdp.clone(),
            commons,
            state: Watched::new(state),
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
        let role = self.commons.role;
        let main = || json!({ "source": script::MAIN, "worldName": WORLD, "runImmediately": true });
        let hook = || json!({ "source": script::HOOK, "runImmediately": true });
        needed.push(send("Runtime.enable", json!({})));
        needed.extend((role != Role::Listener).then(|| send(on_new_document, main())));
        needed.extend((role == Role::Driver).then(|| send(on_new_document, hook())));
        needed.push(send("Network.enable", json!({ "maxPostDataSize": 1 << 16 })));
        needed.push(send("Target.setAutoAttach", role.auto_attach()));
        ["Log.enable", "Inspector.enable"].into_iter().for_each(|method| self.cdp.post(session, method, json!({})));
        if role == Role::Driver {
            let settings = self.commons.settings.lock().commands_since(&Settings::default(), session == self.session);
            let taken_over = ["Emulation.setFocusEmulationEnabled", "Page.setInterceptFileChooserDialog"];
            let commands = taken_over.map(|method| (method, json!({ "enabled": true }))).into_iter().chain(settings);
            commands.for_each(|(method, params)| self.cdp.post(session, method, params));
        }
        // A frame that waits for another client waits for us too. A tab of theirs is theirs to let go.
        if role == Role::Driver || session != self.session {
            needed.push(send("Runtime.runIfWaitingForDebugger", json!({})));
        }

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
                .state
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
            commands.map(|(method, params)| self.state.unless_blocked(self.cdp.send(&self.session, method, params)));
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

    /// The acknowledgement of input can overtake the news of the navigation that it caused. An answer of the page
    /// cannot, so one is asked for now, and is there by the next call.
    pub fn fence(&self) {
        let answer = self.cdp.send(&self.session, "Runtime.getIsolateId", json!({}));
        *self.fence.lock() = Some(answer.map(drop).boxed().shared());
    }

    /// A command that the page's process has to answer.
    pub async fn ask(&self, session: &str, method: &str, params: Value) -> Result<Value> {
        self.state.check()?;
        self.state.unless_blocked(self.cdp.send(session, method, params)).await
    }

    pub fn has_frame(&self, frame: &str) -> bool {
        self.target == frame || self.state.borrow().frames.contains_key(frame)
    }

    pub fn mark_closed(&self) {
        self.state.change(|state| state.closed = true);
        self.abandon_requests(|_| true);
        self.state.borrow().children.keys().for_each(|session| self.cdp.forget(session));
    }
}
