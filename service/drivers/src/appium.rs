//! Android and iOS through Appium 2 or 3. Whoever leases the device starts and ends the session on the server.

mod android;
mod capabilities;
mod device;
mod ios;
mod keys;
mod link;
mod logs;
mod native;
mod selectors;
mod source;
mod typing;
mod watched;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use touchline_engine::{
    driver::{Backend, Device, Surface},
    journal::Journal,
};
use touchline_proto::Result;

pub use self::{
    capabilities::{Capabilities, Wish, capability, prefixed, reaches_host},
    source::exercise_source,
};
pub(crate) use self::{link::Link, watched::WatchedPhone};
use self::{logs::Logs, native::NativeHost};
use crate::{
    Scratch, scratch,
    tree::TreeSurface,
    webdriver::{Ask, Habits, Remote, Server},
};

const NATIVE: &str = "NATIVE_APP";
/// How often Appium is asked for the device's log, which also shows that it is still there.
const HEARTBEAT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Os {
    Android,
    Ios,
}

impl Os {
    /// In any case.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Android, Self::Ios].into_iter().find(|os| os.name().eq_ignore_ascii_case(name.trim()))
    }

    pub fn name(self) -> &'static str {
        self.either("android", "ios")
    }

    pub fn either<T>(self, android: T, ios: T) -> T {
        if self == Self::Android { android } else { ios }
    }
}

/// A session that a server has started.
#[derive(Clone)]
pub struct Started {
    pub server: Server,
    pub id: String,
    pub os: Os,
    /// As the server gave them.
    pub capabilities: Value,
    /// Someone else started it, and may have left it in a webview.
    pub is_foreign: bool,
    /// A WebDriver client drives it, and keeps it alive.
    pub is_relayed: bool,
}

pub struct Phone {
    link: Arc<Link>,
    native: Arc<TreeSurface<NativeHost>>,
    webviews: Mutex<Vec<Arc<dyn Surface>>>,
    logs: Arc<Logs>,
    capabilities: Value,
    app_id: Option<String>,
    folder: PathBuf,
}

impl Phone {
    /// Appium gets `answer_time` for each command, and after that the session ends.
    pub async fn join(
        started: Started,
        app_id: Option<&str>,
        answer_time: Duration,
        scratch: &Scratch,
    ) -> Result<Self> {
        let Started { server, id, os, capabilities, is_foreign, is_relayed } = started;
        let journal = Arc::new(Journal::default());
        let context = if is_foreign { "" } else { NATIVE };
        let habits = Habits { name: "Appium", answer_time, stalls_at_dialogs: false };
        let remote = Remote::join(habits, &server, &id, context.to_owned(), journal.clone()).await?;
        let link = Arc::new(Link::new(remote, journal, os));
        let folder = scratch.session_folder()?;
        let logs = Arc::new(Logs::new(link.clone()));
        let patience = capability(&capabilities, "newCommandTimeout").as_f64().filter(|seconds| *seconds > 0.0);
        let pause =
            patience.map_or(HEARTBEAT, |seconds| Duration::from_secs_f64(HEARTBEAT.as_secs_f64().min(seconds / 3.0)));
        if !is_relayed {
            tokio::spawn(beat(link.clone(), logs.clone(), pause));
        }
        let app_id = app_id.or(capability(&capabilities, os.either("appPackage", "bundleId")).as_str());
        let app_id = app_id.filter(|id| !id.is_empty());
        Ok(Self {
            native: Arc::new(TreeSurface::new(NativeHost { link: link.clone(), cursor: Mutex::default() })),
            webviews: Mutex::default(),
            app_id: app_id.map(str::to_owned),
            link,
            logs,
            capabilities,
            folder,
        })
    }

    /// The first of these capabilities that the session has.
    fn told(&self, names: &[&str]) -> String {
        names.iter().find_map(|name| capability(&self.capabilities, name).as_str()).unwrap_or_default().to_owned()
    }

    pub fn device_id(&self) -> String {
        self.told(&["deviceUDID", "udid"])
    }

    /// How the server or the device failed at the last command, if one did.
    pub fn outage(&self) -> Option<String> {
        self.link.remote.outage()
    }
}

/// Keeps the session from Appium's `newCommandTimeout`.
async fn beat(link: Arc<Link>, logs: Arc<Logs>, pause: Duration) {
    while tokio::time::timeout(pause, link.journal.ended()).await.is_err() {
        if !logs.fetch().await {
            let _ = link.remote.send(Ask::get("timeouts").into_chore()).await;
        }
    }
}

#[async_trait]
impl Backend for Phone {
    fn product(&self) -> String {
        let parts = [
            self.link.os.either("Android", "iOS").to_owned(),
            self.told(&["platformVersion"]),
            self.told(&["deviceModel", "deviceName"]),
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }

    fn capabilities(&self) -> Vec<&'static str> {
        let own: &[_] = self.link.os.either(&["key_codes", "notifications"], &["shake"]);
        [&["touch", "apps", "contexts", "device", "dialogs", "console"], own].concat()
    }

    fn journal(&self) -> &Journal {
        &self.link.journal
    }

    fn folder(&self) -> &Path {
        &self.folder
    }

    fn surfaces(&self) -> Vec<Arc<dyn Surface>> {
        [self.native.clone() as Arc<dyn Surface>].into_iter().chain(self.webviews.lock().iter().cloned()).collect()
    }

    fn device(&self) -> Option<&dyn Device> {
        Some(self)
    }

    async fn catch_up(&self) {
        // Appium gives each line once, so the fetch has to outlive a caller who gives up.
        let logs = self.logs.clone();
        let _ = tokio::spawn(async move { logs.fetch().await }).await;
    }

    async fn close(&self) {
        scratch::remove(&self.folder).await;
    }
}
