//! A phone's apps, their contexts, and the selectors of their elements.

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{Error, Result, v1};

use super::{Text, Tool, touch::duration};
use crate::{
    connection::Files,
    context::Context,
    report::{self, Reply},
};

const SELECTORS_PER_ELEMENT: usize = 2;
const ELEMENTS_PER_REPLY: u32 = 60;

/// A URL, or a path that the gateway may read.
pub fn app_at(context: &Context, location: &str) -> Result<v1::App> {
    // With no limits on files, a path that is not here may be on Appium's machine.
    let is_free = matches!(context.connection.gateway.files, Files::Anywhere);
    let is_url = location
        .split_once(':')
        .is_some_and(|(scheme, _)| scheme.len() > 1 && scheme.bytes().all(|it| it.is_ascii_alphabetic()));
    let location = match is_free || (is_url && !std::path::Path::new(location).exists()) {
        true => location.to_owned(),
        false => context.path(location)?.display().to_string(),
    };
    Ok(v1::App { source: Some(v1::app::Source::Location(location)) })
}

/// Manage an app: by default the session's, or app_id. install takes path (or a URL), and deep_link url.
/// background lasts duration_ms, or for good.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct App {
    action: Action,
    #[serde(default)]
    app_id: String,
    path: Option<String>,
    url: Option<String>,
    duration_ms: Option<u32>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    State,
    Activate,
    Terminate,
    Background,
    Install,
    Remove,
    DeepLink,
}

impl Tool for App {
    async fn run(self, context: &Context) -> Result<Reply> {
        let (app_id, timeout, observe, session_id) = (self.app_id, context.timeout(), context.observe(), String::new());
        let outcome = match self.action {
            Action::State => {
                let state = context.call(v1::GetAppStateRequest { session_id, app_id }).await?.state();
                return Ok(state
                    .as_str_name()
                    .trim_start_matches("APP_STATE_")
                    .replace('_', " ")
                    .to_lowercase()
                    .into());
            }
            Action::Activate => {
                context.call(v1::ActivateAppRequest { session_id, timeout, observe, app_id }).await?.outcome
            }
            Action::Terminate => {
                context.call(v1::TerminateAppRequest { session_id, timeout, observe, app_id }).await?.outcome
            }
            Action::Remove => {
                context.call(v1::RemoveAppRequest { session_id, timeout, observe, app_id }).await?.outcome
            }
            Action::Background if !app_id.is_empty() => {
                return Err(Error::invalid("background is for the app in front, and takes no app_id"));
            }
            Action::Background => {
                let duration = duration(self.duration_ms);
                context.call(v1::BackgroundAppRequest { session_id, timeout, observe, duration }).await?.outcome
            }
            Action::Install => {
                let location = self.path.or(self.url).ok_or_else(|| Error::invalid("install needs path"))?;
                let app = Some(app_at(context, &location)?);
                context
                    .open()?
                    .session
                    .install_app(v1::InstallAppRequest { session_id, timeout, observe, app })
                    .await?
                    .outcome
            }
            Action::DeepLink => {
                let url = self.url.ok_or_else(|| Error::invalid("deep_link needs url"))?;
                context.call(v1::OpenDeepLinkRequest { session_id, timeout, observe, url, app_id }).await?.outcome
            }
        };
        Ok(context.reply(outcome))
    }
}

/// List a phone's contexts, or switch to one by name; "native" and "webview" will do. A webview takes CSS and evaluate.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Contexts {
    name: Option<String>,
}

impl Tool for Contexts {
    async fn run(self, context: &Context) -> Result<Reply> {
        let Some(name) = self.name else {
            let listed = context.call(v1::ListContextsRequest::default()).await?;
            let line = |name: &String| format!("{name}{}", if *name == listed.selected { " (selected)" } else { "" });
            return Ok(report::lines(listed.contexts.iter().map(line)).into());
        };
        let (timeout, observe) = (context.timeout(), context.observe());
        let switched =
            context.call(v1::SwitchContextRequest { context: name, timeout, observe, ..Default::default() }).await?;
        Ok(report::lines([format!("context {}", switched.context), report::outcome(switched.outcome)]).into())
    }
}

/// For writing tests: the best unique selectors of a native screen's elements, or all of a target's.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Selectors {
    target: Option<String>,
    #[serde(default)]
    containers: bool,
    cursor: Option<Text>,
}

impl Tool for Selectors {
    async fn run(self, context: &Context) -> Result<Reply> {
        let request = v1::ListSelectorsRequest {
            locator: self.target.as_deref().map(Into::into),
            containers: self.containers,
            page_size: ELEMENTS_PER_REPLY,
            page_token: self.cursor.map(|text| text.0).unwrap_or_default(),
            timeout: context.timeout(),
            ..Default::default()
        };
        let listed = context.call(request).await?;
        let shown = if self.target.is_some() { usize::MAX } else { SELECTORS_PER_ELEMENT };
        let lines = listed.elements.into_iter().flat_map(|each| {
            // An app's text must stay on its line.
            let selectors =
                each.selectors.into_iter().filter(|it| !it.selector.contains(report::is_line_break)).take(shown);
            [each.element.unwrap_or_default().line].into_iter().chain(selectors.map(|it| format!("  {}", it.selector)))
        });
        let more = Some(listed.next_page_token).filter(|token| !token.is_empty());
        let text = report::lines(lines.chain(more.map(|token| format!("… more: cursor=\"{token}\""))));
        Ok(if text.is_empty() { "(nothing shows)".into() } else { text.into() })
    }
}
