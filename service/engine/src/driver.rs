//! What a back end provides: primitives, with no waiting and no retrying.
//!
//! A primitive fails as `STALE_REF` when its element or document has gone. The engine then starts its attempt again.
//! The engine also bounds every call, by dropping its future.

mod desktop;
mod device;
mod lookout;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use futures::stream::BoxStream;
use serde::Deserialize;
use touchline_proto::{
    Error, Reason, Result,
    v1::{
        Cookie, CreateSessionRequest, Dialog, DocumentSnapshot, Emulation, History, LoadState, Locator,
        PerformanceReport, Route, Selector, Size,
    },
};

pub use self::{
    desktop::{Desktop, Display, TextBox, Window, WindowCommand},
    device::{Command, Device},
    lookout::Lookout,
};
use crate::{
    input::{Aim, Caret, Delivery, Finger, Gesture, Guard, Input},
    journal::{Journal, RequestHandle},
    model::{Description, Field, Found, Markup, NodeId, Point, Readiness, Reading, Rect, Tree, Viewport},
    query::Search,
};

/// For what a session does not list among its capabilities.
pub fn lacking(capability: &str) -> Error {
    Error::new(Reason::Unsupported, format!("this session lacks the capability {capability}; chromium has it"))
}

/// Opens sessions on one platform.
#[async_trait]
pub trait Driver: Send + Sync {
    fn platform(&self) -> &str;
    /// Whether its browsers connect through the proxy of a shared service.
    fn is_proxied(&self) -> bool {
        false
    }
    /// The name of what that session would take and no other can share, such as a display.
    fn claim(&self, _request: &CreateSessionRequest) -> Result<Option<String>> {
        Ok(None)
    }
    async fn open(&self, request: &CreateSessionRequest) -> Result<Arc<dyn Backend>>;
    /// Ends whatever the driver keeps between sessions.
    async fn shut_down(&self);
}

/// One session's share of a browser, device or application.
#[async_trait]
pub trait Backend: Send + Sync {
    /// The product and its version.
    fn product(&self) -> String;
    fn capabilities(&self) -> Vec<&'static str>;
    fn journal(&self) -> &Journal;
    /// A folder for the session's files, which goes when it is closed.
    fn folder(&self) -> &Path;
    /// Tabs, windows or screens, oldest first.
    fn surfaces(&self) -> Vec<Arc<dyn Surface>>;
    fn browser(&self) -> Option<&dyn Browser> {
        None
    }
    fn device(&self) -> Option<&dyn Device> {
        None
    }
    fn desktop(&self) -> Option<&dyn Desktop> {
        None
    }
    /// Set for a session that a WebDriver client drives. It has no surfaces.
    fn lookout(&self) -> Option<&dyn Lookout> {
        None
    }
    /// Brings the journal up to date, where the back end has to be asked for what has happened.
    async fn catch_up(&self) {}
    /// For a back end that has a place to show how a verification ended.
    fn show_verdict(&self, _passed: bool, _summary: &str) {}
    async fn close(&self);
}

/// An element that is found by its part in the interface, not by a query.
#[derive(Debug, Clone, Copy)]
pub enum Landmark {
    Root,
    Focused,
    At(Point),
    /// The list that a combobox opens.
    PopupOf(NodeId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Scrolled {
    Moved,
    AtEnd,
    NothingScrolls,
}

#[derive(Debug, Clone, Copy)]
pub struct Capture {
    /// In the page's coordinates.
    pub area: Rect,
    /// 1 keeps the device's pixels.
    pub zoom: f64,
    pub beyond_viewport: bool,
    /// `None`: PNG.
    pub jpeg_quality: Option<u32>,
}

/// A surface as a trace keeps it.
#[derive(Debug, Default)]
pub struct Portrait {
    pub documents: Vec<DocumentSnapshot>,
    /// What password fields hold.
    pub secrets: Vec<String>,
}

/// A tab, window or screen. Points are in its viewport unless they say otherwise.
#[async_trait]
pub trait Surface: Send + Sync {
    fn id(&self) -> &str;
    fn page(&self) -> Option<&dyn Page>;
    fn native(&self) -> Option<&dyn Native>;
    fn instruments(&self) -> Option<&dyn Instruments> {
        None
    }
    /// How long a primitive may take when all is well.
    fn answer_time(&self) -> Duration;
    /// For a surface that answers from a copy of the interface: the next answer needs a new one.
    fn expire(&self) {}

    async fn find(&self, search: &Search) -> Result<Found>;
    async fn landmark(&self, landmark: Landmark) -> Result<Option<NodeId>>;
    /// Everything that a person can reach, or only what is in `root`.
    async fn tree(&self, root: Option<NodeId>, with_messages: bool) -> Result<Tree>;
    /// `None` for an element that has gone. `vague` asks for the text near each.
    async fn describe(&self, nodes: &[NodeId], vague: bool) -> Result<Vec<Option<Description>>>;
    async fn read(&self, node: NodeId, attribute: &str, html: bool) -> Result<Reading>;
    async fn markup(&self, nodes: &[NodeId]) -> Result<Vec<Markup>>;
    /// For each element, the selectors that find it alone, best first.
    async fn selectors(&self, nodes: &[NodeId]) -> Result<Vec<Vec<Selector>>>;
    async fn field(&self, node: NodeId) -> Result<Field>;
    async fn bounds(&self, node: NodeId) -> Result<Rect>;
    /// Text that differs once the element or its content has moved. `None` if that cannot be told.
    async fn layout_print(&self, node: NodeId) -> Result<Option<String>>;
    /// Whether the element is in a frame, whose viewport is not the surface's.
    fn is_framed(&self, node: NodeId) -> bool;
    /// Whether the element belongs to another party than the surface does, as in a cross-origin frame.
    fn is_foreign(&self, node: NodeId) -> bool;

    /// Scrolls until a point on the element can be hit, and arms a guard for `gesture`.
    async fn aim(&self, node: NodeId, aim: Aim, gesture: Option<Gesture>) -> Result<Readiness<Point>>;
    /// Focuses the element, and arms a guard for keys.
    async fn focus(&self, node: NodeId, caret: Caret) -> Result<Readiness<()>>;
    async fn perform(&self, inputs: &[Input], guard: Guard) -> Result<Delivery>;
    /// Performs `Input::Text` on the element that `focus` has guarded. May save a round trip by reading the field too.
    async fn insert(&self, node: NodeId, text: &str) -> Result<(Delivery, Option<Field>)> {
        Ok((self.perform(&[Input::Text(text.to_owned())], Guard::Target(node)).await?, None))
    }
    /// Lets go of held keys and buttons, and of guards. It does not wait, so that it can run on drop.
    fn release(&self);
    /// Sets a picker, and returns the value as the platform writes it.
    async fn set_value(&self, node: NodeId, value: &str) -> Result<String>;
    async fn set_selected(&self, node: NodeId, options: &[usize]) -> Result<()>;

    /// Scrolls the box around `from` by `distance`, or by most of its size when that is 0. `direction` is a unit step.
    async fn scroll(&self, from: Option<NodeId>, direction: Point, distance: u32) -> Result<Scrolled>;
    async fn reveal(&self, node: NodeId) -> Result<()>;
    async fn scroll_to(&self, page_point: Point) -> Result<()>;
    async fn viewport(&self) -> Result<Viewport>;
    async fn capture(&self, capture: Capture) -> Result<Vec<u8>>;

    /// Password fields, and `secret_fields`, are portrayed without their values.
    async fn portray(&self, target: Option<NodeId>, secret_fields: &[NodeId]) -> Result<Portrait>;
    /// JPEGs of what it shows: at once, and then a few times a second while that changes. A slow reader misses some.
    fn film(&self) -> BoxStream<'static, Vec<u8>>;
    /// A locator that a person would write, whose only match is this element.
    async fn suggest(&self, node: NodeId) -> Result<Locator>;

    /// Marks the start of an action: work that begins from now on is its work.
    /// It does not wait: later primitives come after it.
    fn watch(&self);
    /// Names that work, but for requests, which the journal follows.
    async fn pending_work(&self) -> Result<Vec<String>>;
    /// Whether nothing under way could change the interface within that time.
    async fn is_idle_for(&self, time: Duration) -> Result<bool>;
    /// Whether an animation is about to end.
    async fn is_animating(&self) -> Result<bool>;
    /// After a call got no answer: stops what holds the surface up, and says what that was.
    async fn recover(&self) -> Option<&'static str>;
}

/// What a web page measures and shows for us.
#[async_trait]
pub trait Instruments: Send + Sync {
    /// Gives the time on the browser's clock.
    async fn start_timeline(&self) -> Result<f64>;
    async fn timeline(&self, since: f64) -> Result<PerformanceReport>;
    /// A text, and whether it is good news. `None` takes it away.
    async fn show_banner(&self, banner: Option<(&str, bool)>) -> Result<()>;
}

/// What points at a native surface.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pointer {
    Finger,
    Mouse,
    /// The app is told which element is clicked.
    None,
}

/// A surface that the platform's own toolkit draws.
#[async_trait]
pub trait Native: Send + Sync {
    fn pointer(&self) -> Pointer;
    /// The app that was last seen in front.
    fn app(&self) -> String;
    /// As `Surface::tree`, with an id on every line.
    async fn outline(&self, root: Option<NodeId>, containers: bool) -> Result<Tree>;
    /// The part of an element, or of the screen, that a finger can cross.
    async fn open_area(&self, node: Option<NodeId>) -> Result<Rect>;
    /// All fingers come down together.
    async fn touch(&self, fingers: &[Finger]) -> Result<()>;
}

#[derive(Debug, Clone)]
pub enum Destination {
    Url(String),
    History(History),
}

#[derive(Debug, Clone, Copy)]
pub struct Script<'a> {
    pub source: &'a str,
    pub element: Option<NodeId>,
    pub argument: Option<&'a serde_json::Value>,
}

/// A surface that shows a web page. While a dialog is open, whatever needs the page fails as `DIALOG_OPEN`.
#[async_trait]
pub trait Page: Send + Sync {
    fn url(&self) -> String;
    fn shown(&self) -> Shown;
    async fn title(&self) -> String;
    /// The id of the tab that opened this one.
    fn opener(&self) -> Option<String>;
    /// The URL that is about to replace the document, or to open in a popup.
    fn awaited_url(&self) -> Option<String>;
    /// If the page has asked for another, as a click on a link makes it do, waits a short time for that one.
    async fn catch_up(&self);
    /// Returns the document's HTTP status, or 0.
    async fn navigate(&self, to: &Destination, until: LoadState) -> Result<u32>;
    async fn stop_loading(&self);
    fn dialog(&self) -> Option<Dialog>;
    /// Without the capability `dialogs`, this answers the next one. Without `text`, a prompt gets what it offers.
    async fn answer_dialog(&self, accept: bool, text: Option<&str>) -> Result<()>;
    async fn evaluate(&self, script: Script<'_>) -> Result<serde_json::Value>;
    /// `paper` is its width and height in inches.
    async fn print(&self, landscape: bool, paper: Option<(f64, f64)>) -> Result<Vec<u8>>;
    /// The input behind the file chooser that is open. Taking it closes the chooser.
    async fn take_file_chooser(&self) -> Result<Option<NodeId>>;
    /// `files` is not empty, and fits the input.
    async fn set_files(&self, input: NodeId, files: &[PathBuf]) -> Result<()>;
    async fn bring_to_front(&self) -> Result<()>;
    /// The outer size. Only with the capability `headed`.
    async fn resize_window(&self, size: Size) -> Result<()>;
    async fn close(&self) -> Result<()>;
}

/// What a tab has as its top document.
#[derive(Clone, Copy)]
pub struct Shown {
    /// Rises with each new one.
    pub document: u64,
    /// The browser's own, in place of a page that did not come.
    pub is_error_page: bool,
}

/// What all of a session's tabs share.
#[async_trait]
pub trait Browser: Send + Sync {
    async fn open_tab(&self) -> Result<Arc<dyn Surface>>;
    /// `emulation` is the whole state, not a change.
    async fn emulate(&self, emulation: &Emulation) -> Result<()>;
    async fn set_routes(&self, _routes: &[Route]) -> Result<()> {
        Err(lacking("routes"))
    }
    fn storage(&self) -> Option<&dyn Storage> {
        None
    }
    /// `None` when the browser no longer holds it.
    async fn response_body(&self, request: &RequestHandle) -> Option<Vec<u8>>;
    /// Of a download that has completed.
    fn download_path(&self, _id: &str) -> Option<PathBuf> {
        None
    }
}

#[async_trait]
pub trait Storage: Send + Sync {
    async fn cookies(&self) -> Result<Vec<Cookie>>;
    /// Returns whether the browser took it. Some are dropped without a word.
    async fn set_cookie(&self, cookie: &Cookie) -> bool;
    async fn clear_cookies(&self) -> Result<()>;
    /// Those that have been visited, and so may have local storage.
    fn origins(&self) -> Vec<String>;
    /// Runs each expression in a page of its origin, of which no server hears. Gives the string that it came to, or
    /// what it threw.
    async fn visit(&self, visits: &[(String, String)]) -> Result<Vec<Result<String, String>>>;
}
