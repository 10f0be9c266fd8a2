//! The platform `appdebugkit`: a Mac app that has AppDebugKit built in, and takes its orders over a WebSocket.

mod app;
mod description;
mod views;
mod windows;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::time::timeout;
use touchline_engine::{
    driver::{Backend, Desktop, Driver, Surface},
    journal::Journal,
    quote,
};
use touchline_proto::{
    Error, Reason, Result,
    v1::{CreateSessionRequest, DesktopOptions},
};

use self::app::App;
use crate::{
    Scratch,
    desktop::{Permissions, denied, is_listed},
    json::Fields,
    scratch,
    tree::TreeSurface,
    wire::{Connection, Dialect, ROOT, Transport},
};

const DEFAULT_URL: &str = "ws://127.0.0.1:9222";
const CONNECT_TIME: Duration = Duration::from_secs(10);
const DIALECT: Dialect = Dialect { name: "appdebugkit", refusal, ended_session: |_, _| None };

fn refusal(error: &Value, _: &str) -> Error {
    let reason = match error["code"].as_i64() {
        Some(-1001) => Reason::StaleRef,
        Some(-1002) => Reason::NoEffect,
        Some(-32601) => Reason::Unsupported,
        Some(-32602) => Reason::InvalidArgument,
        _ => Reason::Internal,
    };
    Error::new(reason, format!("the app says: {}", touchline_proto::clip(error.text("message"), 300)))
}

pub struct AppDebugKit {
    pub permissions: Permissions,
    pub scratch: Arc<Scratch>,
}

fn check_identity(info: &Value, options: &DesktopOptions, url: &str) -> Result<()> {
    let (name, bundle) = (info.text("appName"), info.text("bundleId"));
    let wanted_name = options.expected_app_name.trim();
    let expected = match &options.expected_bundle_id {
        id if !id.is_empty() && id != bundle => id,
        _ if !wanted_name.is_empty() && wanted_name.to_lowercase() != name.trim().to_lowercase() => wanted_name,
        _ => return Ok(()),
    };
    Err(Error::new(
        Reason::NotFound,
        format!("the app at {url} is {} ({}), not {}", quote(name), quote(bundle), quote(expected)),
    ))
}

#[async_trait]
impl Driver for AppDebugKit {
    fn platform(&self) -> &str {
        "appdebugkit"
    }

    async fn open(&self, request: &CreateSessionRequest) -> Result<Arc<dyn Backend>> {
        let options = request.desktop.clone().unwrap_or_default();
        if options.launch.is_some()
            || options.private_display
            || !options.display.is_empty()
            || options.screen_size.is_some()
        {
            return Err(Error::invalid(
                "appdebugkit joins an app that runs already; it takes its url, and no app or display",
            ));
        }
        let url = Some(options.url.trim()).filter(|url| !url.is_empty()).unwrap_or(DEFAULT_URL);
        if !url::Url::parse(url)
            .is_ok_and(|url| url.scheme() == "ws" && url.username().is_empty() && url.password().is_none())
        {
            return Err(Error::invalid(format!("url is an address such as {DEFAULT_URL}")));
        }
        if !is_listed(&self.permissions.app_urls, url) {
            return Err(denied(&format!("reaching {url}"), &format!("app_urls = [{}]", quote(url))));
        }
        let absent = |cause: &dyn std::fmt::Display| {
            let advice = "start a build that has it, or use the platform desktop for any other app";
            Error::new(Reason::Unavailable, format!("no app with AppDebugKit answers at {url} ({cause}); {advice}"))
        };
        let transport = timeout(CONNECT_TIME, Transport::web_socket(url)).await.map_err(|late| absent(&late))?;
        let connection = Connection::new(transport.map_err(|cause| absent(&cause))?, DIALECT);
        let open = async {
            let info = timeout(CONNECT_TIME, connection.send(ROOT, "Runtime.getInfo", json!({}))).await;
            let info =
                description::object(info.map_err(|late| absent(&late))?.map_err(|error| absent(&error.message))?)?;
            if !info.text("protocolVersion").starts_with("1.") {
                return Err(absent(&format!("it speaks version {}, and not 1", info["protocolVersion"])));
            }
            check_identity(&info, &options, url)?;
            let surface = Arc::new(TreeSurface::new(App::new(connection.clone(), info)));
            Ok(Arc::new(Session { surface, folder: self.scratch.session_folder()? }) as _)
        };
        open.await.inspect_err(|_| connection.close())
    }

    async fn shut_down(&self) {}
}

struct Session {
    surface: Arc<TreeSurface<App>>,
    folder: PathBuf,
}

#[async_trait]
impl Backend for Session {
    fn product(&self) -> String {
        let info = &self.surface.host.info;
        format!("{} {}", info.text("appName"), info.text("version")).trim().to_owned()
    }

    fn capabilities(&self) -> Vec<&'static str> {
        vec!["windows"]
    }

    fn journal(&self) -> &Journal {
        &self.surface.host.journal
    }

    fn folder(&self) -> &Path {
        &self.folder
    }

    fn surfaces(&self) -> Vec<Arc<dyn Surface>> {
        vec![self.surface.clone()]
    }

    fn desktop(&self) -> Option<&dyn Desktop> {
        Some(&self.surface.host)
    }

    async fn close(&self) {
        self.surface.host.connection.close();
        scratch::remove(&self.folder).await;
    }
}
