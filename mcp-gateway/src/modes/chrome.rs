//! The tools of mcp-chrome-webdriver.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use touchline_sdk::{
    Error, Reason, Result,
    v1::{self, History, navigate_request::To},
};

use super::{Entry, Nothing, actions, sessions, tool};
use crate::{
    context::Context,
    report::{self, Reply},
    tools::{
        Effect::{Destructive, Harmless, Reads},
        Text,
    },
};

pub fn table() -> Vec<Entry> {
    vec![
        tool("chrome_connect", Harmless, "Connect to a Chrome that runs with --remote-debugging-port.", connect),
        tool("chrome_launch", Destructive, "Start Chrome, in place of the one that is in use.", launch),
        tool("chrome_disconnect", Destructive, "End a launched Chrome, or leave a connected one running.", disconnect),
        tool("chrome_status", Reads, "Whether a browser is in use, and its page.", status),
        tool("chrome_navigate", Destructive, "Load a URL.", navigate),
        tool("chrome_reload", Destructive, "Load the page again.", |it, _: Nothing| actions::go(it, History::Reload)),
        tool("chrome_back", Destructive, "Go back.", |it, _: Nothing| actions::go(it, History::Back)),
        tool("chrome_forward", Destructive, "Go forward.", |it, _: Nothing| actions::go(it, History::Forward)),
        tool("chrome_snapshot", Reads, "The accessibility tree, with refs such as [ref=e1] to act on.", snapshot),
        tool("chrome_get_text", Reads, "An element's text.", get_text),
        tool("chrome_get_value", Reads, "A field's value.", get_value),
        tool("chrome_get_attribute", Reads, "One attribute of an element, or null.", get_attribute),
        tool("chrome_click", Destructive, "Click an element.", click),
        tool("chrome_type", Destructive, "Type key by key, after what the field holds.", type_text),
        tool("chrome_fill", Destructive, "Replace the value of a field or slider.", fill),
        tool("chrome_select", Destructive, "Choose an option of a list by its label or value.", select),
        tool("chrome_hover", Harmless, "Move the pointer onto an element.", hover),
        tool("chrome_evaluate", Destructive, "Run JavaScript in the page. The first line is the result.", evaluate),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Connect {
    /// Its DevTools address, http: or ws:
    #[serde(rename = "browserURL", alias = "browserUrl", alias = "browserWSEndpoint", alias = "url")]
    address: Option<String>,
    /// In place of that, its port on this machine (9222)
    port: Option<u16>,
}

async fn connect(context: Context, it: Connect) -> Result<Reply> {
    let attach_url = match (it.address, it.port) {
        (Some(address), None) if !address.trim().is_empty() => address,
        (None, port) => format!("http://127.0.0.1:{}", port.unwrap_or(9222)),
        _ => return Err(Error::invalid("chrome_connect takes either browserURL or port")),
    };
    let browser = Some(v1::BrowserOptions { attach_url, dismiss_dialogs: true, ..Default::default() });
    let open =
        sessions::replace(&context, v1::CreateSessionRequest { browser, ..Default::default() }, |_| true).await?;
    Ok(format!("Connected to {}", open.session.info().backend).into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Launch {
    url: Option<String>,
    /// True, unless display is given
    headless: Option<bool>,
    /// An X display, such as ":99"
    #[serde(default)]
    display: String,
    /// Of the window (1280)
    width: Option<u32>,
    /// (720)
    height: Option<u32>,
}

async fn launch(context: Context, Launch { url, headless, display, width, height }: Launch) -> Result<Reply> {
    let window_size = Some(v1::Size { width: width.unwrap_or(1280), height: height.unwrap_or(720) });
    let options = v1::BrowserOptions { headless, display, window_size, ..Default::default() };
    let (open, look) = sessions::start_browser(&context, options).await?;
    let launched = format!("Launched {} ({look})", open.session.info().backend);
    let Some(url) = url else { return Ok(launched.into()) };
    match actions::navigate(&context, To::Url(url)).await {
        Ok(loaded) => Ok(report::lines([launched, loaded.text]).into()),
        Err(error) => Err(error.with(report::AFTERMATH, "the browser is open")),
    }
}

async fn disconnect(context: Context, _: Nothing) -> Result<Reply> {
    let Ok(open) = context.open() else { return Ok("No browser is in use".into()) };
    sessions::close(&context, &open, None).await?;
    Ok(if open.attached { "Disconnected; the browser is still running" } else { "Disconnected" }.into())
}

async fn status(context: Context, _: Nothing) -> Result<Reply> {
    let v1::Tab { url, title, .. } = match actions::selected_tab(&context).await {
        Err(error) if error.reason == Reason::SessionGone => return Ok(actions::json(json!({ "connected": false }))),
        tab => tab?,
    };
    let browser = context.open()?.session.info().backend.clone();
    Ok(actions::json(json!({ "connected": true, "browser": browser, "url": url, "title": title })))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Navigate {
    url: String,
}

async fn navigate(context: Context, it: Navigate) -> Result<Reply> {
    actions::navigate(&context, To::Url(it.url)).await
}

async fn snapshot(context: Context, _: Nothing) -> Result<Reply> {
    actions::snapshot(&context, None).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Element {
    r#ref: String,
}

async fn get_text(context: Context, it: Element) -> Result<Reply> {
    Ok(actions::read(&context, it.r#ref.as_str().into(), String::new()).await?.text.into())
}

async fn get_value(context: Context, it: Element) -> Result<Reply> {
    let value = actions::read(&context, it.r#ref.as_str().into(), String::new()).await?.value;
    Ok(value.ok_or_else(|| Error::invalid(format!("{} is not a field, and has no value", it.r#ref)))?.into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Attribute {
    r#ref: String,
    #[serde(alias = "name")]
    attribute: String,
}

async fn get_attribute(context: Context, it: Attribute) -> Result<Reply> {
    Ok(actions::read(&context, it.r#ref.as_str().into(), it.attribute)
        .await?
        .attribute
        .unwrap_or_else(|| "null".into())
        .into())
}

async fn click(context: Context, it: Element) -> Result<Reply> {
    actions::click(&context, it.r#ref.as_str().into(), &it.r#ref).await
}

async fn hover(context: Context, it: Element) -> Result<Reply> {
    actions::hover(&context, it.r#ref.as_str().into(), &it.r#ref).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Type {
    r#ref: String,
    text: Text,
}

async fn type_text(context: Context, it: Type) -> Result<Reply> {
    actions::type_text(&context, Some(it.r#ref.as_str().into()), it.text.0).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Value {
    r#ref: String,
    value: Text,
}

async fn fill(context: Context, it: Value) -> Result<Reply> {
    actions::fill(&context, it.r#ref.as_str().into(), &it.r#ref, it.value.0).await
}

async fn select(context: Context, it: Value) -> Result<Reply> {
    let what = format!("Selected {} in {}", report::quote(&it.value.0, 200), it.r#ref);
    let (locator, options) = (Some(it.r#ref.as_str().into()), vec![it.value.0]);
    let request = v1::SelectRequest { locator, options, observe: context.observe(), ..Default::default() };
    Ok(actions::done(what, context.call(request).await?.outcome))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Evaluate {
    script: String,
}

async fn evaluate(context: Context, it: Evaluate) -> Result<Reply> {
    actions::evaluate(&context, it.script).await
}
