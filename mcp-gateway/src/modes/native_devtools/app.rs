//! An app that has AppDebugKit: the connection, its windows, and input.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use touchline_sdk::{Error, Reason, Result, v1};

use super::{
    input::Press,
    screen,
    views::{Element, view},
};
use crate::{
    context::Context,
    modes::{Nothing, actions, sessions},
    report::Reply,
    tools::Text,
};

const PLATFORM: &str = "appdebugkit";

pub fn connected(context: &Context) -> Result<Context> {
    let open = context.connection.on_platform(PLATFORM);
    Ok(context.on(&*open.ok_or_else(|| Error::new(Reason::SessionGone, "no app is connected; call app_connect"))?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Connect {
    /// Such as ws://127.0.0.1:9222
    url: String,
    /// Refuse an app that has another
    #[serde(default)]
    expected_bundle_id: String,
    #[serde(default)]
    expected_app_name: String,
}

pub async fn connect(
    context: Context,
    Connect { url, expected_bundle_id, expected_app_name }: Connect,
) -> Result<Reply> {
    let desktop = Some(v1::DesktopOptions { url, expected_bundle_id, expected_app_name, ..Default::default() });
    let request = v1::CreateSessionRequest { platform: PLATFORM.into(), desktop, ..Default::default() };
    let open = sessions::replace(&context, request, |other| other.session.info().platform == PLATFORM).await?;
    let about = info(context, Nothing {}).await.map_or_else(|_| open.session.info().backend.clone(), |info| info.text);
    Ok(format!("Connected. The app_* tools are now listed.\n{about}").into())
}

pub async fn disconnect(context: Context, _: Nothing) -> Result<Reply> {
    sessions::close(&context, &*connected(&context)?.open()?, None).await.map(|_| "Disconnected".into())
}

pub async fn info(context: Context, _: Nothing) -> Result<Reply> {
    let app = connected(&context)?.call(v1::ListAppsRequest::default()).await?.apps.pop();
    let app = app.ok_or_else(|| Error::new(Reason::NotFound, "the app has no window"))?;
    Ok(actions::json(json!({
        "appName": app.name, "bundleId": app.bundle_id, "version": app.version, "pid": app.pid,
        "mainWindowId": app.window_ids.first(),
    })))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Click {
    element_id: String,
    /// (1)
    click_count: Option<std::num::NonZeroU32>,
}

pub async fn click(context: Context, it: Click) -> Result<Reply> {
    let (context, position) = (connected(&context)?, Some(view(&it.element_id).into()));
    let count = it.click_count.map_or(1, u32::from);
    let request = v1::ClickRequest { position, count, observe: context.observe(), ..Default::default() };
    Ok(actions::done(format!("Clicked {}", it.element_id), context.call(request).await?.outcome))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Type {
    text: Text,
    element_id: Option<String>,
    /// (false)
    #[serde(default)]
    clear_first: bool,
}

pub async fn type_text(context: Context, Type { text: Text(text), element_id, clear_first }: Type) -> Result<Reply> {
    let context = connected(&context)?;
    match (element_id, clear_first) {
        (Some(id), true) => actions::fill(&context, view(&id), &id, text).await,
        (None, true) => actions::fill(&context, ":focus".into(), "the focused view", text).await,
        (id, false) => actions::type_text(&context, id.as_deref().map(view), text).await,
    }
}

pub async fn press_key(context: Context, it: Press) -> Result<Reply> {
    it.press(&connected(&context)?, "Meta").await
}

pub async fn focus(context: Context, Element { element_id }: Element) -> Result<Reply> {
    let (context, request) =
        (connected(&context)?, v1::FocusRequest { locator: Some(view(&element_id)), ..Default::default() });
    Ok(actions::done(format!("Focused {element_id}"), context.call(request).await?.outcome))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Screenshot {
    element_id: Option<String>,
}

pub async fn screenshot(context: Context, it: Screenshot) -> Result<Reply> {
    actions::screenshot(&connected(&context)?, it.element_id.as_deref().map(view)).await
}

pub async fn list_windows(context: Context, _: Nothing) -> Result<Reply> {
    let describe = |it: v1::Window| {
        let frame = actions::rect(it.bounds);
        json!({ "id": it.id, "title": it.title, "frame": frame, "isKey": it.active, "isMain": it.active, "isVisible": !it.hidden })
    };
    let windows = screen::windows(&connected(&context)?, String::new()).await?;
    Ok(actions::json(json!({ "windows": Value::from_iter(windows.into_iter().map(describe)) })))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Window {
    window_id: String,
}

pub async fn focus_window(context: Context, it: Window) -> Result<Reply> {
    screen::focus(&connected(&context)?, v1::focus_window_request::Which::WindowId(it.window_id)).await
}
