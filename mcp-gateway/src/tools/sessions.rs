//! Opening, closing and listing sessions.

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{Error, Reason, Result, login, v1};

use super::{Tool, browser::Emulate, pages::Navigate};
use crate::{
    context::Context,
    report::{self, Reply},
};

/// Open another isolated browser; it becomes the default session.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OpenSession {
    /// chromium
    platform: Option<String>,
    url: Option<String>,
    /// The browser's program
    app: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    /// headless, display, window_size [w,h], profile (a name; keeps logins), login (a saved file), attach_url,
    /// ignore_https_errors, emulate {…}, trace ("full" adds DOM and video)
    #[serde(default)]
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    capabilities: Capabilities,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Capabilities {
    headless: Option<bool>,
    display: String,
    window_size: Option<(u32, u32)>,
    profile: String,
    login: Option<String>,
    attach_url: String,
    ignore_https_errors: bool,
    emulate: Option<Emulate>,
    trace: Option<Level>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Level {
    Off,
    Actions,
    Full,
}

impl Tool for OpenSession {
    async fn run(self, context: &Context) -> Result<Reply> {
        let wanted = self.capabilities;
        let storage_state = match &wanted.login {
            Some(path) => Some(login::load(&context.path(path)?).await?),
            None => None,
        };
        let browser = v1::BrowserOptions {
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
        };
        let trace = match wanted.trace {
            None => v1::TraceLevel::Unspecified,
            Some(Level::Off) => v1::TraceLevel::Off,
            Some(Level::Actions) => v1::TraceLevel::Actions,
            Some(Level::Full) => v1::TraceLevel::Full,
        };
        let request = v1::CreateSessionRequest {
            platform: self.platform.unwrap_or_default(),
            browser: Some(browser),
            trace: trace.into(),
            ..Default::default()
        };
        let open = context.connection.open(request).await?;
        let (context, heading) = (context.on(&open), format!("session {}", open.name));
        let page = match self.url {
            Some(url) => match Navigate::to(url).run(&context).await {
                Ok(reply) => reply.text,
                Err(error) => return Err(Error { message: format!("{} ({heading} is open)", error.message), ..error }),
            },
            None if open.attached => context.changes().await,
            None => String::new(),
        };
        Ok(report::lines([heading, page]).into())
    }
}

/// Close a session.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CloseSession {
    /// Leave an attached browser running
    #[serde(default)]
    detach: bool,
}

impl Tool for CloseSession {
    async fn run(self, context: &Context) -> Result<Reply> {
        let open = context.open()?;
        if self.detach && !open.attached {
            let message =
                "a browser that Touchline started ends with its session; open one with a profile to keep its state";
            return Err(Error::new(Reason::Unsupported, message));
        }
        context.connection.forget(&open.name);
        open.session.close().await?;
        Ok(format!("closed {}{}", open.name, if open.attached { "; its browser is still running" } else { "" }).into())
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
                    format!("{} {} {}", open.name, session.platform, report::clip(&session.url, 200))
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
