//! What an operating system offers for driving its desktop: windows, pixels, input, accessibility and OCR.
//!
//! Each system gives only primitives. What is done with them is written once, in the drivers.

#[cfg(not(any(target_os = "macos", windows)))]
mod linux;
#[cfg(any(target_os = "macos", windows))]
mod native;
pub mod ocr;
mod widget;
mod worker;

use async_trait::async_trait;
use image::RgbImage;
use touchline_engine::{
    driver::{Display, Window, WindowCommand},
    input::Input,
    model::{Point, Rect},
};
use touchline_proto::Result;

#[cfg(not(any(target_os = "macos", windows)))]
pub use self::linux::{connect, display_name, park_pointer};
#[cfg(any(target_os = "macos", windows))]
pub use self::native::{connect, display_name, park_pointer};
pub use self::widget::{Handle, Widget};

/// About what one notch of the wheel scrolls.
const NOTCH_DISTANCE: f64 = 60.0;

/// Which desktop. Only Linux has more than one.
#[derive(Debug, Clone, Default)]
pub struct Seat {
    /// Such as ":1". Empty: the user's own.
    pub display: String,
    pub private: Option<Credentials>,
}

/// What it takes to use a display that we have started.
#[derive(Debug, Clone)]
pub struct Credentials {
    pub cookie: [u8; 16],
    /// The address of its session bus.
    pub bus: String,
}

/// What is asked of a widget through accessibility.
#[derive(Debug, Clone)]
pub enum Change {
    Focus,
    Text(String),
    Number(f64),
}

/// All places are in screen coordinates. A call that is dropped stops soon, and leaves no key held.
#[async_trait]
pub trait System: Send + Sync {
    fn product(&self) -> String;
    async fn displays(&self) -> Result<Vec<Display>>;
    /// The front one first.
    async fn windows(&self) -> Result<Vec<Window>>;
    async fn perform(&self, window: &Window, command: WindowCommand) -> Result<()>;
    /// The id of the window that a click there would get to. `None` for the background, a panel or a menu.
    async fn window_at(&self, point: Point) -> Result<Option<String>>;
    /// Where menus are open. While one is, a click beside it only closes it.
    async fn menus(&self) -> Result<Vec<Rect>>;
    /// `area` is within the screen.
    async fn capture(&self, area: Rect) -> Result<RgbImage>;

    /// Resolves once the window's app has dealt with all input so far, where the system can tell. A frozen one never has.
    async fn catch_up(&self, window: &Window) -> Result<()>;
    /// `to` is the window that is expected to get the keys.
    async fn send(&self, inputs: &[Input], to: Option<&Window>) -> Result<()>;
    /// Lets go of held keys and buttons. It does not wait: later input comes after it.
    fn release(&self);

    /// Fails with what to do if no app can be asked for its widgets.
    async fn check_accessibility(&self) -> Result<()>;
    /// The trees of one process's windows, and of its open menus. Empty if it tells none.
    async fn widgets(&self, windows: &[Window]) -> Result<Vec<Widget>>;
    async fn has_focus(&self, widget: &Handle) -> Result<bool>;
    /// Returns whether the widget has taken it.
    async fn change(&self, widget: &Handle, change: Change) -> Result<bool>;
}

/// How many notches scroll that far, with its sign.
fn notches(distance: f64) -> i32 {
    ((distance.abs() / NOTCH_DISTANCE).round().max(1.0) * distance.signum()) as i32 * i32::from(distance != 0.0)
}

fn rect(x: impl Into<f64>, y: impl Into<f64>, width: impl Into<f64>, height: impl Into<f64>) -> Rect {
    Rect { x: x.into(), y: y.into(), width: width.into(), height: height.into() }
}

/// A fixed seed and no files, so that property tests give the same answer everywhere.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7420), failure_persistence: None, ..Config::default() }
}
