//! Driving the selected tab, and choosing it.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use touchline_sdk::{
    Error, Result,
    v1::{self, History, expect_request::Condition, navigate_request::To},
};

use super::{browser, verify::timeout_ms};
use crate::{
    context::Context,
    modes::{Nothing, actions},
    report::{self, Reply},
    tools::{Text, fields::form_field, gestures::Direction, pages::list_tabs},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Navigate {
    url: String,
}

pub async fn navigate(context: Context, it: Navigate) -> Result<Reply> {
    actions::navigate(&browser(context).await?, To::Url(it.url)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NavigateHistory {
    direction: Step,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Step {
    Back,
    Forward,
}

pub async fn navigate_history(context: Context, it: NavigateHistory) -> Result<Reply> {
    let step = match it.direction {
        Step::Back => History::Back,
        Step::Forward => History::Forward,
    };
    actions::go(browser(context).await?, step).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Element {
    /// CSS
    selector: String,
}

pub async fn click(context: Context, Element { selector }: Element) -> Result<Reply> {
    actions::click(&browser(context).await?, selector.as_str().into(), &selector).await
}

pub async fn hover(context: Context, Element { selector }: Element) -> Result<Reply> {
    actions::hover(&browser(context).await?, selector.as_str().into(), &selector).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fill {
    selector: String,
    value: Text,
}

pub async fn fill(context: Context, Fill { selector, value }: Fill) -> Result<Reply> {
    actions::fill(&browser(context).await?, selector.as_str().into(), &selector, value.0).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FillForm {
    fields: Vec<Field>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Field {
    selector: String,
    /// A text, or a boolean for a checkbox
    value: Value,
}

pub async fn fill_form(context: Context, it: FillForm) -> Result<Reply> {
    let fields =
        it.fields.into_iter().map(|field| form_field((field.selector, field.value))).collect::<Result<Vec<_>>>()?;
    let (context, what) = (browser(context).await?, format!("Filled {} fields", fields.len()));
    let request = v1::FillFormRequest { fields, observe: context.observe(), ..Default::default() };
    Ok(actions::done(what, context.call(request).await?.outcome))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scroll {
    /// (down)
    direction: Option<Direction>,
    /// In pixels (most of a screen)
    amount: Option<std::num::NonZeroU32>,
    selector: Option<String>,
}

pub async fn scroll(context: Context, it: Scroll) -> Result<Reply> {
    let way = match (it.direction, &it.selector, it.amount) {
        (None, Some(_), None) => v1::Direction::Unspecified,
        (direction, ..) => direction.unwrap_or(Direction::Down).into(),
    };
    let (position, distance) = (it.selector.as_deref().map(Into::into), it.amount.map_or(0, u32::from));
    actions::scroll(&browser(context).await?, position, way, distance).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Dialog {
    action: Answer,
    prompt_text: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Accept,
    Dismiss,
}

pub async fn dialog(context: Context, it: Dialog) -> Result<Reply> {
    let (context, accept) = (browser(context).await?, matches!(it.action, Answer::Accept));
    let (text, observe) = (it.prompt_text.map(|text| text.0), context.observe());
    let answered = context.call(v1::AnswerDialogRequest { accept, text, observe, ..Default::default() }).await?;
    let verb = if accept { "accepted" } else { "dismissed" };
    let what = match answered.dialog {
        Some(dialog) => format!("The {} {} was {verb}", dialog.kind, report::quote(&dialog.message, 1000)),
        None => format!("The next dialog will be {verb}"),
    };
    Ok(actions::done(what, answered.outcome))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evaluate {
    #[serde(alias = "expression")]
    script: String,
}

pub async fn evaluate(context: Context, it: Evaluate) -> Result<Reply> {
    actions::evaluate(&browser(context).await?, it.script).await
}

pub async fn screenshot(context: Context, _: Nothing) -> Result<Reply> {
    actions::screenshot(&browser(context).await?, None).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    /// Only this element
    selector: Option<String>,
}

pub async fn snapshot(context: Context, it: Snapshot) -> Result<Reply> {
    actions::snapshot(&browser(context).await?, it.selector.as_deref().map(Into::into)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitFor {
    #[serde(alias = "expression")]
    condition: String,
    /// In seconds, from 1 to 300 (30)
    timeout: Option<f64>,
}

pub async fn wait_for(context: Context, it: WaitFor) -> Result<Reply> {
    let context = browser(context.waiting(timeout_ms(it.timeout)?)).await?;
    actions::wait(&context, None, Condition::Script(it.condition)).await.map(|()| "The condition holds".into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resize {
    width: u32,
    height: u32,
}

pub async fn resize_window(context: Context, Resize { width, height }: Resize) -> Result<Reply> {
    let (context, size) = (browser(context).await?, Some(v1::Size { width, height }));
    let request = v1::ResizeWindowRequest { size, observe: context.observe(), ..Default::default() };
    Ok(actions::done(format!("Resized to {width}x{height}"), context.call(request).await?.outcome))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPage {
    url: Option<String>,
}

pub async fn new_page(context: Context, it: NewPage) -> Result<Reply> {
    let context = browser(context).await?;
    let opened =
        format!("Opened tab {}", context.call(v1::OpenTabRequest::default()).await?.tab.unwrap_or_default().id);
    let Some(url) = it.url else { return Ok(opened.into()) };
    match actions::navigate(&context, To::Url(url)).await {
        Ok(loaded) => Ok(report::lines([opened, loaded.text]).into()),
        Err(error) => Err(error.with(report::AFTERMATH, opened)),
    }
}

pub async fn list_pages(context: Context, _: Nothing) -> Result<Reply> {
    let tabs = list_tabs(&browser(context).await?).await?;
    let page = |tab: v1::Tab| json!({ "id": tab.id, "url": tab.url, "title": tab.title, "active": tab.selected });
    Ok(actions::json(Value::from_iter(tabs.into_iter().map(page))))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Page {
    /// From list_pages
    #[serde(alias = "pageId", alias = "id")]
    tab_id: Text,
}

impl Page {
    /// To the service, an empty one would be the selected tab.
    fn id(self) -> Result<String> {
        Some(self.tab_id.0).filter(|id| !id.is_empty()).ok_or_else(|| Error::invalid("tabId is empty"))
    }
}

pub async fn select_page(context: Context, it: Page) -> Result<Reply> {
    let tab = Some(v1::select_tab_request::Tab::TabId(it.id()?));
    let selected = browser(context).await?.call(v1::SelectTabRequest { tab, ..Default::default() }).await?;
    Ok(format!("Selected {}", report::tab(&selected.tab.unwrap_or_default())).into())
}

pub async fn close_page(context: Context, it: Page) -> Result<Reply> {
    let request = v1::CloseTabRequest { tab_id: it.id()?, ..Default::default() };
    browser(context).await?.call(request).await.map(|_| "Closed the tab".into())
}
