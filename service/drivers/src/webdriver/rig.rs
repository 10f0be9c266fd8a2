//! A WebDriver session of a browser, with the programs and the files that were started and made for it.

use std::{
    net::TcpListener,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::{Map, Value, json};
use tokio::time::sleep;
use touchline_proto::{
    Error, Reason, Result,
    v1::{BrowserOptions, Size},
};
use tracing::Instrument;

use super::{
    Server,
    browsers::{Kind, tune_firefox},
};
use crate::{
    Proxy, Scratch, is_headless,
    json::Fields,
    process::{Leashed, has_display},
    scratch, xvfb,
};

const STATUS_TIME: Duration = Duration::from_secs(2);
const DELETE_TIME: Duration = Duration::from_secs(10);
const SCRIPT_TIME_MS: u64 = 30_000;

/// Dropping it ends all of it, without waiting.
pub(crate) struct Rig {
    pub server: Server,
    pub session: String,
    /// As they were granted.
    pub capabilities: Value,
    pub is_headed: bool,
    remains: Remains,
}

#[derive(Default)]
struct Remains {
    /// One that would outlive the programs.
    session: Option<(Server, String)>,
    /// The last to start is the first to end.
    programs: Vec<Leashed>,
    folder: Option<PathBuf>,
}

impl Remains {
    fn clear(&mut self) -> impl Future<Output = ()> + Send + use<> {
        let (session, programs, folder) = (self.session.take(), std::mem::take(&mut self.programs), self.folder.take());
        async move {
            if let Some((server, session)) = session
                && let Err(fault) = server.delete_session(&session, DELETE_TIME).await
            {
                tracing::warn!("a session was left behind: {server} {fault}");
            }
            for program in programs.into_iter().rev() {
                program.end().await;
            }
            if let Some(folder) = folder {
                scratch::remove(&folder).await;
            }
        }
    }
}

impl Drop for Remains {
    fn drop(&mut self) {
        drop(tokio::runtime::Handle::try_current().map(|runtime| runtime.spawn(self.clear())));
    }
}

/// Adds what the engine needs of any session. It follows loads and dialogs itself.
fn completed(mut wanted: Map<String, Value>, options: &BrowserOptions) -> Map<String, Value> {
    if wanted.get("browserName").is_some_and(|name| name == "firefox") {
        tune_firefox(&mut wanted);
    }
    wanted.insert("pageLoadStrategy".into(), "none".into());
    wanted.insert("unhandledPromptBehavior".into(), "ignore".into());
    wanted.insert("timeouts".into(), json!({ "script": SCRIPT_TIME_MS }));
    wanted.extend(options.ignore_https_errors.then(|| ("acceptInsecureCerts".into(), true.into())));
    wanted
}

fn unstarted(program: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(Reason::Unavailable, format!("{} could not be started: {cause}", program.display()))
}

impl Rig {
    /// Starts a browser on this machine.
    pub async fn start(kind: Kind, options: &BrowserOptions, proxy: Option<Proxy>, scratch: &Scratch) -> Result<Self> {
        let is_headed = kind == Kind::Safari || !is_headless(options);
        let browser = kind.find_driver().and_then(|_| kind.find_browser(&options.executable))?;
        if is_headed {
            has_display(&options.display)?;
        }
        let mut wanted = completed(kind.capabilities(browser.as_deref(), &options.args, is_headed), options);
        proxy.inspect(|proxy| proxy.impose(kind, &mut wanted));
        Self::launch(kind, &wanted, is_headed, &options.display, scratch).await
    }

    /// Starts a driver, and asks it for exactly that. An empty `display` is the service's own.
    pub async fn launch(
        kind: Kind,
        wanted: &Map<String, Value>,
        is_headed: bool,
        display: &str,
        scratch: &Scratch,
    ) -> Result<Self> {
        let program = kind.find_driver()?;
        let folder = scratch.session_folder()?;
        let mut remains = Remains::default();
        remains.folder = Some(folder.clone());
        let port = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr());
        let port = port.map_err(|error| unstarted(&program, error))?.port();
        let mut command = Leashed::command(&program);
        kind.prepare(&mut command, port, &folder);
        if kind == Kind::WebKit && !is_headed {
            let (xvfb, authority) = (kind.find_xvfb()?, folder.join("Xauthority"));
            let screen = Size { width: 2560, height: 1600 };
            let (server, display, _) =
                xvfb::start(&xvfb, &authority, screen).await.map_err(|error| unstarted(&xvfb, error))?;
            remains.programs.push(server);
            command.env("DISPLAY", display).env("XAUTHORITY", authority).env_remove("WAYLAND_DISPLAY");
        } else if !display.is_empty() {
            command.env("DISPLAY", display).env_remove("WAYLAND_DISPLAY");
        }
        let driver = Leashed::spawn(&mut command).map_err(|error| unstarted(&program, error))?;
        let server = Server::parse(&format!("127.0.0.1:{port}")).map_err(Error::internal)?;
        while server.status(STATUS_TIME).await.is_err() {
            if driver.has_exited() {
                return Err(unstarted(&program, kind.with_advice(&driver.end().await)));
            }
            sleep(Duration::from_millis(10)).await;
        }
        remains.programs.push(driver);
        let (session, capabilities) = server.new_session(wanted).await.map_err(|fault| {
            let words = kind.with_advice(&format!("{} {fault}", kind.driver_name()));
            Error::new(
                if fault.has_code("invalid argument") { Reason::InvalidArgument } else { Reason::Unavailable },
                words,
            )
        })?;
        // Safari is the system's child, not its driver's.
        remains.session = (kind == Kind::Safari).then(|| (server.clone(), session.clone()));
        Ok(Self { server, session, capabilities, is_headed, remains })
    }

    /// Asks a server elsewhere for a browser.
    pub async fn rent(server: Server, given: Map<String, Value>, options: &BrowserOptions) -> Result<Self> {
        Self::rent_exactly(server, completed(given, options)).await
    }

    pub async fn rent_exactly(server: Server, wanted: Map<String, Value>) -> Result<Self> {
        // In a task of its own, so that a session which comes too late is deleted.
        let renting = async move {
            let (session, capabilities) =
                server.new_session(&wanted).await.map_err(|fault| match fault.into_error(&server) {
                    error if error.reason == Reason::Internal => Error { reason: Reason::Unavailable, ..error },
                    error => error,
                })?;
            let mut remains = Remains::default();
            remains.session = Some((server.clone(), session.clone()));
            Ok(Self { server, session, capabilities, is_headed: false, remains })
        };
        tokio::spawn(renting.in_current_span()).await.map_err(|error| Error::internal(error.to_string()))?
    }

    pub fn product(&self) -> String {
        let name = match self.capabilities.text("browserName") {
            "firefox" => "Firefox",
            "MiniBrowser" => "WebKitGTK",
            name => name,
        };
        format!("{name}/{}", self.capabilities.text("browserVersion"))
    }

    /// Has the driver close the browser before the programs are ended, so that a profile is saved.
    pub fn end_gently(mut self) -> impl Future<Output = ()> {
        self.remains.session = Some((self.server.clone(), self.session.clone()));
        self.end()
    }

    pub async fn end(mut self) {
        self.remains.clear().await;
    }
}
