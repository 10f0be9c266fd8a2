//! Opening, closing and listing sessions.

use std::{collections::BTreeMap, path::Path};

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use touchline_proto::json;
use touchline_sdk::{Error, Reason, Result, login, v1};

use super::{Tool, apps::app_at, browser::Emulate, pages::Navigate};
use crate::{
    context::Context,
    report::{self, Reply},
};

/// Open another isolated browser, a phone or a desktop; it becomes the default session.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OpenSession {
    /// chromium, firefox, webkit, safari, extension (the user's own browser), android, ios, desktop or appdebugkit
    #[serde(default)]
    platform: String,
    url: Option<String>,
    /// The browser's or desktop's program; a phone's app file, or the id of an installed app
    app: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    /// trace ("full" adds DOM and video). Browser: headless, display, window_size [w,h], profile (a name; keeps logins),
    /// login (a saved file), attach_url, ignore_https_errors, dismiss_dialogs, emulate {…}. Phone: device_id, device_name,
    /// platform_version, tags, no_reset, attach_session_id, any "appium:…". Desktop: private_display, display
    #[serde(default)]
    capabilities: JsonObject,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BrowserCapabilities {
    headless: Option<bool>,
    display: String,
    window_size: Option<(u32, u32)>,
    profile: String,
    login: Option<String>,
    attach_url: String,
    ignore_https_errors: bool,
    dismiss_dialogs: bool,
    emulate: Option<Emulate>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct DesktopCapabilities {
    display: String,
    private_display: bool,
    screen_size: Option<(u32, u32)>,
    env: BTreeMap<String, String>,
    directory: String,
    expected_bundle_id: String,
    expected_app_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Level {
    Off,
    Actions,
    Full,
}

fn read<T: DeserializeOwned>(place: &str, value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| Error::invalid(format!("open_session: {place}: {error}")))
}

/// Such as `com.example.shop`, as against the name of a file.
fn is_app_id(app: &str) -> bool {
    let ending = app.rsplit('.').next().unwrap_or_default().to_lowercase();
    let is_file = ["apk", "apks", "ipa", "zip"].contains(&&*ending) || (ending == "app" && Path::new(app).is_dir());
    !is_file && !app.contains(['/', '\\', ':'])
}

impl OpenSession {
    async fn browser(self, context: &Context) -> Result<v1::BrowserOptions> {
        let wanted: BrowserCapabilities = read("capabilities", self.capabilities.into())?;
        let storage_state = match &wanted.login {
            Some(path) => Some(login::load(&context.path(path)?).await?),
            None => None,
        };
        Ok(v1::BrowserOptions {
            headless: wanted.headless,
            display: wanted.display,
            window_size: wanted.window_size.map(|(width, height)| v1::Size { width, height }),
            profile: wanted.profile,
            attach_url: wanted.attach_url,
            executable: self.app.unwrap_or_default(),
            args: self.args,
            emulation: wanted.emulate.map(Emulate::into_emulation).transpose()?,
            storage_state,
            ignore_https_errors: wanted.ignore_https_errors,
            dismiss_dialogs: wanted.dismiss_dialogs,
        })
    }

    fn desktop(self, url: Option<String>) -> Result<v1::DesktopOptions> {
        let wanted: DesktopCapabilities = read("capabilities", self.capabilities.into())?;
        let launch = v1::Launch {
            app: self.app.unwrap_or_default(),
            args: self.args,
            env: wanted.env,
            directory: wanted.directory,
        };
        Ok(v1::DesktopOptions {
            launch: Some(launch).filter(|launch| *launch != v1::Launch::default()),
            display: wanted.display,
            private_display: wanted.private_display,
            screen_size: wanted.screen_size.map(|(width, height)| v1::Size { width, height }),
            url: url.unwrap_or_default(),
            expected_bundle_id: wanted.expected_bundle_id,
            expected_app_name: wanted.expected_app_name,
        })
    }

    fn phone(self, context: &Context) -> Result<v1::MobileOptions> {
        if !self.args.is_empty() {
            return Err(Error::invalid("open_session: a phone takes no args"));
        }
        // Our options are in snake case, and Appium's capabilities are not.
        let is_appiums = |name: &str| name == "udid" || name.contains(|c: char| c == ':' || c.is_uppercase());
        let (appiums, mut ours): (JsonObject, JsonObject) =
            self.capabilities.into_iter().partition(|it| is_appiums(&it.0));
        if let Some(version @ Value::Number(_)) = ours.get_mut("platform_version") {
            *version = version.to_string().into();
        }
        if let Some(name) = ["app", "capabilities_json"].into_iter().find(|name| ours.contains_key(*name)) {
            return Err(Error::invalid(format!("open_session: {name} is not one of capabilities")));
        }
        let mut options: v1::MobileOptions = json::read(&Value::from(ours).to_string())
            .map_err(|error| Error::invalid(format!("open_session: capabilities: {}", error.message)))?;
        if let Some(app) = appiums.get("appium:app").and_then(Value::as_str) {
            app_at(context, app)?;
        }
        if !appiums.is_empty() {
            options.capabilities_json = Value::from(appiums).to_string();
        }
        match self.app {
            Some(id) if is_app_id(&id) => options.app_id = id,
            Some(location) => options.app = Some(app_at(context, &location)?),
            None => {}
        }
        Ok(options)
    }
}

impl Tool for OpenSession {
    async fn run(mut self, context: &Context) -> Result<Reply> {
        let trace = match read("capabilities.trace", self.capabilities.shift_remove("trace").unwrap_or_default())? {
            None => v1::TraceLevel::Unspecified,
            Some(Level::Off) => v1::TraceLevel::Off,
            Some(Level::Actions) => v1::TraceLevel::Actions,
            Some(Level::Full) => v1::TraceLevel::Full,
        };
        let (platform, mut url) = (self.platform.trim().to_lowercase(), self.url.take());
        let mut request = v1::CreateSessionRequest {
            platform,
            timeout: context.timeout(),
            trace: trace.into(),
            ..Default::default()
        };
        match &*request.platform {
            "android" | "ios" => request.mobile = Some(self.phone(context)?),
            "desktop" | "appdebugkit" => request.desktop = Some(self.desktop(url.take())?),
            _ => request.browser = Some(self.browser(context).await?),
        }
        let is_desktop = request.desktop.is_some();
        let open = context.connection.open(request).await?;
        let (context, name, info) = (context.on(&open), format!("session {}", open.name), open.session.info());
        let start = match url {
            Some(url) if open.is_phone => {
                let request = v1::OpenDeepLinkRequest { url, observe: context.observe(), ..Default::default() };
                context.call(request).await.map(|opened| report::outcome(opened.outcome))
            }
            Some(url) => Navigate::to(url).run(&context).await.map(|reply| reply.text),
            None if open.attached || open.is_phone || is_desktop => Ok(context.changes().await),
            None => Ok(String::new()),
        };
        let start = start.map_err(|error| Error { message: format!("{} ({name} is open)", error.message), ..error })?;
        let heading = match &*info.platform {
            _ if open.is_phone => format!("{name} on {} ({})", info.backend, info.device_id),
            "chromium" => name,
            _ => format!("{name} on {}", info.backend),
        };
        Ok(report::lines([heading, start]).into())
    }
}

/// Close a session.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CloseSession {
    /// Leave an attached browser, or a phone's Appium session, running
    detach: Option<bool>,
}

impl Tool for CloseSession {
    async fn run(self, context: &Context) -> Result<Reply> {
        let open = context.open()?;
        if self.detach == Some(true) && !open.attached && !open.is_phone {
            let message = "what Touchline started ends with its session; a browser with a profile keeps its state";
            return Err(Error::new(Reason::Unsupported, message));
        }
        context.connection.forget(&open.name);
        let rest = match open.session.close_or_detach(self.detach).await? {
            true => format!("; Appium's stays open for attach_session_id {:?}", open.session.info().appium_session_id),
            false if open.attached => "; its browser is still running".into(),
            false => String::new(),
        };
        Ok(format!("closed {}{rest}", open.name).into())
    }
}

/// List this connection's sessions.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSessions {}

impl Tool for ListSessions {
    async fn run(self, context: &Context) -> Result<Reply> {
        let mut lines = Vec::new();
        for open in context.connection.all() {
            lines.push(match open.session.call(v1::GetSessionRequest::default()).await {
                Ok(found) => {
                    let session = found.session.unwrap_or_default();
                    format!(
                        "{} {} {}",
                        open.name,
                        session.platform,
                        report::clip(if open.is_phone { &session.device_id } else { &session.url }, 200)
                    )
                }
                Err(error) => format!("{} has gone: {}", open.name, error.message),
            });
        }
        match lines.last_mut() {
            Some(last) => *last += " (default)",
            None => lines.push("no session is open".to_owned()),
        }
        Ok(lines.join("\n").into())
    }
}
