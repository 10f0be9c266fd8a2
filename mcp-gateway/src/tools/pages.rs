//! Navigation, tabs, dialogs and script.

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{
    Error, Reason, Result,
    v1::{self, navigate_request::To},
};

use super::{Text, Tool};
use crate::{
    context::{Context, SNAPSHOT_CHARS},
    report::{self, Reply},
};

/// Load a URL, or move in the history. Opens a browser if none is open. Replies with a snapshot.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Navigate {
    url: Option<String>,
    history: Option<History>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum History {
    Back,
    Forward,
    Reload,
}

impl Navigate {
    pub fn to(url: String) -> Self {
        Self { url: Some(url), history: None }
    }
}

impl Tool for Navigate {
    async fn run(self, context: &Context) -> Result<Reply> {
        let to = match (self.url, self.history) {
            (Some(url), None) => To::Url(url),
            (None, Some(History::Back)) => To::History(v1::History::Back.into()),
            (None, Some(History::Forward)) => To::History(v1::History::Forward.into()),
            (None, Some(History::Reload)) => To::History(v1::History::Reload.into()),
            _ => return Err(Error::invalid("navigate takes either url or history")),
        };
        let may_open = context.session_name.is_none() && matches!(to, To::Url(_));
        let request = v1::NavigateRequest {
            to: Some(to),
            timeout: context.timeout(),
            observe: context.observe(),
            // The wait for the page's work covers the rest, and has a cap.
            wait_until: v1::LoadState::DomContentLoaded.into(),
            ..Default::default()
        };
        let open = if may_open { context.connection.current_or_open().await? } else { context.open()? };
        let mut notice = String::new();
        let response = match open.session.call(request.clone()).await {
            Err(error) if may_open && matches!(error.reason, Reason::SessionGone | Reason::Unavailable) => {
                context.connection.forget(&open.name);
                let fresh = context.connection.open(v1::CreateSessionRequest::default()).await?;
                notice = format!(
                    "note: {} had gone ({}), so this is a new session, {}",
                    open.name, error.message, fresh.name
                );
                fresh.session.call(request).await?
            }
            response => response?,
        };
        Ok(report::lines([notice, context.reply(response.outcome).text]).into())
    }
}

/// List, open, select or close tabs and popups.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tabs {
    action: Option<TabAction>,
    /// From 0
    index: Option<u32>,
    /// For new
    url: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum TabAction {
    List,
    New,
    Select,
    Close,
}

pub async fn list_tabs(context: &Context) -> Result<Vec<v1::Tab>> {
    Ok(context.call(v1::ListTabsRequest { page_size: 1000, ..Default::default() }).await?.tabs)
}

async fn tab_lines(context: &Context) -> Result<String> {
    let line =
        |tab: &v1::Tab| format!("{} {}{}", tab.index, report::tab(tab), if tab.selected { " (selected)" } else { "" });
    let lines = report::lines(list_tabs(context).await?.iter().map(line));
    Ok(if lines.is_empty() { "no tab is open".to_owned() } else { lines })
}

impl Tool for Tabs {
    async fn run(self, context: &Context) -> Result<Reply> {
        match (self.action.unwrap_or(TabAction::List), self.index, self.url) {
            (TabAction::List, None, None) => Ok(tab_lines(context).await?.into()),
            (TabAction::New, None, url) => {
                let index = context.call(v1::OpenTabRequest::default()).await?.tab.unwrap_or_default().index;
                let page = match url {
                    Some(url) => Navigate::to(url).run(&context.on(&*context.open()?)).await?.text,
                    None => String::new(),
                };
                Ok(report::lines([format!("tab {index} is selected"), page]).into())
            }
            (TabAction::Select, Some(index), None) => {
                let tab = Some(v1::select_tab_request::Tab::Index(index));
                let request = v1::SelectTabRequest {
                    tab,
                    timeout: context.timeout(),
                    observe: context.observe(),
                    ..Default::default()
                };
                Ok(context.reply(context.call(request).await?.outcome))
            }
            (TabAction::Close, index, None) => {
                let tabs = list_tabs(context).await?;
                let tab = tabs.iter().find(|tab| index.map_or(tab.selected, |index| tab.index == index));
                let missing = || {
                    Error::new(
                        Reason::NotFound,
                        format!("there is no such tab: {} are open, counted from 0", tabs.len()),
                    )
                };
                context
                    .call(v1::CloseTabRequest { tab_id: tab.ok_or_else(missing)?.id.clone(), ..Default::default() })
                    .await?;
                Ok(tab_lines(context).await?.into())
            }
            _ => Err(Error::invalid("tabs: select needs index, close may take it, and only new takes url")),
        }
    }
}

/// Answer an alert, confirm or prompt.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dialog {
    accept: bool,
    text: Option<Text>,
}

impl Tool for Dialog {
    async fn run(self, context: &Context) -> Result<Reply> {
        let request = v1::AnswerDialogRequest {
            accept: self.accept,
            text: self.text.map(|text| text.0),
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}

/// Run JavaScript in the page. A function gets the target element. The reply's first line is the result's JSON.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evaluate {
    script: String,
    target: Option<String>,
    max_chars: Option<usize>,
}

impl Tool for Evaluate {
    async fn run(self, context: &Context) -> Result<Reply> {
        let request = v1::EvaluateRequest {
            script: self.script,
            locator: self.target.as_deref().map(Into::into),
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        let v1::EvaluateResponse { json, outcome } = context.call(request).await?;
        let (budget, length) = (self.max_chars.unwrap_or(SNAPSHOT_CHARS as usize), json.chars().count());
        let result = match budget == 0 || length <= budget {
            true => json.replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029"),
            false => format!(
                "{}\nnote: that is the start of {length} characters of JSON; max_chars: 0 gives all",
                report::quote(&json, budget)
            ),
        };
        Ok(report::lines([result, report::outcome(outcome)]).into())
    }
}
