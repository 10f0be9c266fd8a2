//! What a phone has beyond its elements.

use std::time::Duration;

use async_trait::async_trait;
use touchline_proto::{
    Result,
    v1::{AppState, DeviceInfo, Location, Orientation},
};

/// A change to a device. The engine checks its effect.
#[derive(Debug, Clone, Copy)]
pub enum Command<'a> {
    Activate(&'a str),
    Terminate(&'a str),
    /// `None`: for good.
    Background(Option<Duration>),
    Install {
        location: &'a str,
        time: Duration,
    },
    Remove(&'a str),
    DeepLink {
        url: &'a str,
        app_id: Option<&'a str>,
    },
    Rotate(Orientation),
    Lock(bool),
    Shake,
    Button(&'a str),
    KeyCode(u32),
    HideKeyboard,
    OpenNotifications,
    Locate(Location),
    Copy(&'a str),
    AnswerAlert {
        accept: bool,
        text: Option<&'a str>,
    },
}

#[async_trait]
pub trait Device: Send + Sync {
    /// The app that the session started.
    fn app_id(&self) -> Option<&str>;
    /// Fails at once for a command that this device does not have.
    fn check(&self, command: Command<'_>) -> Result<()>;
    async fn perform(&self, command: Command<'_>) -> Result<()>;

    async fn info(&self) -> Result<DeviceInfo>;
    async fn app_state(&self, app_id: &str) -> Result<AppState>;
    async fn orientation(&self) -> Result<Orientation>;
    async fn is_locked(&self) -> Result<bool>;
    async fn is_keyboard_shown(&self) -> Result<bool>;
    async fn location(&self) -> Result<Location>;
    async fn clipboard(&self) -> Result<String>;
    /// The text of the alert that shows.
    async fn alert(&self) -> Result<Option<String>>;
    /// Their names, the native one first. Each is from then on one of the back end's surfaces.
    async fn contexts(&self) -> Result<Vec<String>>;
}
