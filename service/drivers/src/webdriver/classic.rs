//! Web pages behind classic WebDriver, which has no events. The page script shares the page's world, is put there when
//! a survey finds it missing, and reports what happens with each answer.

mod browser;
mod documents;
mod page;
mod survey;

use std::{
    collections::HashMap,
    sync::{Arc, atomic::AtomicU32},
    time::Duration,
};

use futures::stream::BoxStream;
use serde_json::Value;
use touchline_engine::{
    journal::Journal,
    model::{DocumentId, NodeId},
};

pub(super) use self::browser::Browser;
use super::{Hands, Remote};
use crate::{
    clicks::LastClick,
    news::Newsdesk,
    script::Document,
    tab::{State, Watched},
};

/// What a session's pages share.
pub(crate) struct Commons {
    pub remote: Remote,
    pub journal: Arc<Journal>,
    pub newsdesk: Newsdesk,
    pub documents_made: Arc<AtomicU32>,
    pub answer_time: Duration,
    pub is_webkit_gtk: bool,
    /// Set where the pages are only a part of the screen.
    pub film: Option<Box<dyn Fn() -> BoxStream<'static, Vec<u8>> + Send + Sync>>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Place {
    /// By its handle.
    Window(String),
    /// One of Appium's contexts.
    Webview(String),
}

pub(crate) struct WebPage {
    id: String,
    place: Place,
    opener: Option<String>,
    commons: Arc<Commons>,
    state: Watched<Own>,
    hands: Hands,
    /// Held during a survey.
    surveying: tokio::sync::Mutex<()>,
    last_click: LastClick,
}

#[derive(Default)]
struct Own {
    /// In the order of `Host::documents`.
    frames: Vec<Frame>,
    /// When a document was last given the focus, and which.
    keyboard: (u64, DocumentId),
    /// Input has been sent since the page was last caught up with.
    has_acted: bool,
    /// How much of each document's news has been heard.
    heard: HashMap<DocumentId, usize>,
    /// Why the top document cannot run the page script.
    refusal: Option<touchline_proto::Error>,
}

#[derive(Clone)]
struct Frame {
    document: Document,
    /// WebDriver's references to the frame elements that lead to it.
    path: Vec<Value>,
    owner: Option<NodeId>,
}

impl WebPage {
    pub fn new(id: String, place: Place, opener: Option<String>, commons: Arc<Commons>) -> Self {
        let (hands, surveying, last_click) = Default::default();
        Self { id, place, opener, commons, state: Watched::new(State::default()), hands, surveying, last_click }
    }
}
