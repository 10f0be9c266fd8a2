//! One tab: a top-level browsing context and its frames.

use std::{collections::HashMap, sync::Arc};

use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use serde_json::Value;
use touchline_engine::model::{DocumentId, NodeId};
use touchline_proto::Result;

use super::context::Commons;
use crate::{
    script::replaced,
    tab::{self, Watched},
    webdriver::Hands,
};

pub(super) type State = tab::State<Own>;

pub(crate) struct Tab {
    pub(super) id: String,
    /// Also the id of its top frame.
    pub(super) context: String,
    pub(super) opener: Option<String>,
    pub(super) commons: Arc<Commons>,
    pub(super) state: Watched<Own>,
    pub(super) hands: Hands,
    pub(super) fence: Mutex<Option<Shared<BoxFuture<'static, ()>>>>,
}

#[derive(Default)]
pub(super) struct Own {
    pub frames: HashMap<String, Frame>,
    /// The browser's id for the latest navigation.
    pub navigation_id: String,
    /// Whether a worker or a socket has been seen since the last commit.
    pub has_outside_work: bool,
}

#[derive(Default)]
pub(super) struct Frame {
    pub parent: Option<String>,
    pub origin: String,
    pub world: Option<World>,
}

/// Our sandbox in a frame's current document.
#[derive(Debug, Clone)]
pub(super) struct World {
    pub document: DocumentId,
    pub realm: String,
    pub owner: Option<NodeId>,
    pub searched_for_closed_roots: bool,
}

impl Own {
    /// With its frame.
    pub fn world(&self, document: DocumentId) -> Option<(&str, &World)> {
        let mut worlds = self.frames.iter().filter_map(|(id, frame)| Some((id.as_str(), frame.world.as_ref()?)));
        worlds.find(|(_, world)| world.document == document)
    }

    pub fn update_world(&mut self, document: DocumentId, change: impl FnOnce(&mut World)) {
        let mut worlds = self.frames.values_mut().filter_map(|frame| frame.world.as_mut());
        worlds.find(|world| world.document == document).map(change);
    }
}

impl Tab {
    pub(super) fn new(
        id: String,
        context: &str,
        opener: Option<String>,
        commons: Arc<Commons>,
        mut state: State,
    ) -> Self {
        state.frames.insert(context.to_owned(), Frame::default());
        let (hands, fence) = Default::default();
        Self { id, context: context.to_owned(), opener, commons, state: Watched::new(state), hands, fence }
    }

    pub(super) fn has_frame(&self, context: &str) -> bool {
        self.state.borrow().frames.contains_key(context)
    }

    /// With its frame.
    pub(super) fn world(&self, document: DocumentId) -> Result<(String, World)> {
        self.state.check()?;
        let state = self.state.borrow();
        state.world(document).map(|(frame, world)| (frame.to_owned(), world.clone())).ok_or_else(replaced)
    }

    /// A command about this tab. It is sent at once.
    pub(super) fn send(&self, method: &str, mut params: Value) -> impl Future<Output = Result<Value>> + Send + use<> {
        params["context"] = self.context.as_str().into();
        self.commons.link.send(method, params)
    }

    /// A command that the page has to answer.
    pub(super) async fn ask(&self, method: &str, params: Value) -> Result<Value> {
        self.state.check()?;
        self.state.unless_blocked(self.send(method, params)).await
    }
}
