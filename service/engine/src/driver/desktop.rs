//! What a desktop has beyond its elements. All places are in screen coordinates.

use std::time::Duration;

use async_trait::async_trait;
use touchline_proto::{
    Error, Reason, Result,
    v1::{Launch, RunningApp},
};

use crate::model::{Point, Readiness, Rect};

#[derive(Debug, Clone)]
pub struct Display {
    pub id: String,
    pub name: String,
    pub bounds: Rect,
    pub scale: f64,
    pub is_main: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Window {
    pub id: String,
    pub title: String,
    pub app: String,
    /// 0 if it is not known.
    pub pid: u32,
    pub bounds: Rect,
    pub is_active: bool,
    pub is_hidden: bool,
    /// Its app's other windows take no input while it is open.
    pub is_modal: bool,
    /// The window that it is a dialog of.
    pub owner: Option<String>,
}

impl Window {
    /// For a call to the selected app when that has no window.
    pub fn none_selected() -> Error {
        Error::new(Reason::TabClosed, "the selected app has no window on the screen; launch an app, or focus a window")
    }

    pub fn is_of_same_app(&self, other: &Self) -> bool {
        self.id == other.id || (self.pid != 0 && self.pid == other.pid)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct TextBox {
    pub text: String,
    pub bounds: Rect,
    /// From 0 to 1.
    pub confidence: f64,
}

/// A change to a window. The engine checks its effect.
#[derive(Debug, Clone, Copy)]
pub enum WindowCommand {
    Activate,
    Place(Rect),
    Close,
    /// Ends its app.
    Kill,
}

#[async_trait]
pub trait Desktop: Send + Sync {
    async fn displays(&self) -> Result<Vec<Display>>;
    /// The front one first.
    async fn windows(&self) -> Result<Vec<Window>>;
    /// Those of `windows` that belong to the app which the surface shows.
    fn selected(&self, windows: &[Window]) -> Vec<Window>;
    fn select(&self, window: &Window);
    /// What is known of a window's app besides its name and its process.
    fn about(&self, _window: &Window) -> RunningApp {
        RunningApp::default()
    }
    async fn perform(&self, window: &Window, command: WindowCommand) -> Result<()>;
    /// Gives the first window that it opens within that time.
    async fn launch(&self, launch: &Launch, time: Duration) -> Result<Window>;
    /// Brings a window to the front unless it shows whole, or with `point`, unless input there would get to it.
    async fn uncover(&self, window: &Window, point: Option<Point>) -> Result<Readiness<()>>;

    /// The texts that show in the windows of an app, as it tells accessibility. `None`: the selected app.
    async fn labels(&self, of: Option<&Window>) -> Result<Vec<TextBox>>;
    /// By OCR, in reading order.
    async fn read(&self, area: Rect) -> Result<Vec<TextBox>>;
    /// By OCR: the words that have `part` in them, in any case.
    async fn spot(&self, area: Rect, part: &str) -> Result<Vec<TextBox>>;
}
