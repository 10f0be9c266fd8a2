//! The calls that several modes share, and the reply to an action.

use serde_json::Value;
use touchline_sdk::{
    Result,
    v1::{self, Locator, Position, navigate_request::To},
};

use crate::{
    context::Context,
    report::{self, Reply},
    tools::pages::list_tabs,
};

/// Says what was done, and then what a caller would not assume: notes, errors of the page, dialogs and new tabs.
pub fn done(what: impl Into<String>, outcome: Option<v1::Outcome>) -> Reply {
    let v1::Outcome { note, changes } = outcome.unwrap_or_default();
    let note = if note.is_empty() { note } else { format!("note: {note}") };
    report::lines([what.into(), note].into_iter().chain(report::events(&changes.unwrap_or_default().events, false)))
        .into()
}

pub fn json(value: impl Into<Value>) -> Reply {
    value.into().to_string().into()
}

/// Without the fields that are null or empty.
pub fn compact(mut object: Value) -> Value {
    let is_empty = |value: &Value| value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !is_empty(value)));
    object
}

pub fn rect(rect: Option<v1::Rect>) -> Value {
    let v1::Rect { x, y, width, height } = rect.unwrap_or_default();
    serde_json::json!({ "x": number(x), "y": number(y), "width": number(width), "height": number(height) })
}

/// A whole one is written without a fraction, as JavaScript does.
pub fn number(number: f64) -> Value {
    if number.fract() == 0.0 { (number as i64).into() } else { number.into() }
}

pub fn point(x: f64, y: f64) -> Position {
    Position::point(x, y, v1::Space::Viewport)
}

pub fn word(direction: v1::Direction) -> String {
    direction.as_str_name().trim_start_matches("DIRECTION_").to_lowercase()
}

pub fn has_state(element: &v1::Element, state: v1::State) -> bool {
    element.states().any(|held| held == state)
}

/// On a phone, the context. It is empty if none is open.
pub async fn selected_tab(context: &Context) -> Result<v1::Tab> {
    Ok(list_tabs(context).await?.into_iter().find(|tab| tab.selected).unwrap_or_default())
}

pub async fn navigate(context: &Context, to: To) -> Result<Reply> {
    let request = v1::NavigateRequest { to: Some(to), observe: context.observe(), ..Default::default() };
    let v1::NavigateResponse { outcome, tab, status } = context.call(request).await?;
    let status = if status >= 400 { format!(" (HTTP {status})") } else { String::new() };
    Ok(done(format!("Navigated to {}{status}", report::tab(&tab.unwrap_or_default())), outcome))
}

pub async fn go(context: Context, step: v1::History) -> Result<Reply> {
    navigate(&context, To::History(step.into())).await
}

/// `name` is what the caller called it.
pub async fn click(context: &Context, position: Position, name: &str) -> Result<Reply> {
    let (position, timeout, observe) = (Some(position), context.timeout(), context.observe());
    let outcome = context.call(v1::ClickRequest { position, timeout, observe, ..Default::default() }).await?.outcome;
    Ok(done(format!("Clicked {name}"), outcome))
}

pub async fn hover(context: &Context, position: Position, name: &str) -> Result<Reply> {
    let request = v1::HoverRequest { position: Some(position), observe: context.observe(), ..Default::default() };
    Ok(done(format!("Moved the pointer to {name}"), context.call(request).await?.outcome))
}

pub async fn fill(context: &Context, locator: Locator, name: &str, value: String) -> Result<Reply> {
    let (locator, timeout, observe) = (Some(locator), context.timeout(), context.observe());
    let request = v1::FillRequest { locator, value, timeout, observe, ..Default::default() };
    Ok(done(format!("Set the value of {name}"), context.call(request).await?.outcome))
}

/// The text is not repeated, as it may be a password.
pub async fn type_text(context: &Context, locator: Option<Locator>, text: String) -> Result<Reply> {
    let what = format!("Typed {} characters", text.chars().count());
    let request = v1::TypeRequest { locator, text, observe: context.observe(), ..Default::default() };
    Ok(done(what, context.call(request).await?.outcome))
}

/// A `distance` of 0 is most of the box.
pub async fn scroll(context: &Context, position: Option<Position>, way: v1::Direction, distance: u32) -> Result<Reply> {
    let (direction, observe) = (way.into(), context.observe());
    let request = v1::ScrollRequest { position, direction, distance, observe, ..Default::default() };
    let what = if way == v1::Direction::Unspecified { "into view".into() } else { word(way) };
    Ok(done(format!("Scrolled {what}"), context.call(request).await?.outcome))
}

pub async fn read(context: &Context, locator: Locator, attribute: String) -> Result<v1::ReadResponse> {
    let (locator, timeout) = (Some(locator), context.timeout());
    context.call(v1::ReadRequest { locator, attribute, timeout, ..Default::default() }).await
}

/// The result's JSON is the first line.
pub async fn evaluate(context: &Context, script: String) -> Result<Reply> {
    let evaluated =
        context.call(v1::EvaluateRequest { script, observe: context.observe(), ..Default::default() }).await?;
    Ok(done(evaluated.json, evaluated.outcome))
}

pub async fn wait(context: &Context, locator: Option<Locator>, condition: v1::expect_request::Condition) -> Result<()> {
    let (condition, timeout) = (Some(condition), context.timeout());
    context.call(v1::ExpectRequest { locator, condition, timeout, ..Default::default() }).await.map(drop)
}

/// All of it, since no mode has a way to ask for the rest.
pub async fn snapshot(context: &Context, locator: Option<Locator>) -> Result<Reply> {
    let text = context.call(v1::SnapshotRequest { locator, max_chars: Some(0), ..Default::default() }).await?.text;
    Ok(if text.is_empty() { "(nothing shows)".into() } else { text.into() })
}

pub async fn screenshot(context: &Context, locator: Option<Locator>) -> Result<Reply> {
    let area = locator.map(v1::screenshot_request::Area::Locator);
    let shot = context.call(v1::ScreenshotRequest { area, ..Default::default() }).await?;
    let v1::Size { width, height } = shot.size.unwrap_or_default();
    Ok(Reply { images: vec![(shot.image, shot.mime_type)], ..format!("Screenshot: {width}x{height}").into() })
}

/// Of all pages.
pub async fn elements(context: &Context, request: v1::ListSelectorsRequest) -> Result<Vec<v1::ElementSelectors>> {
    let (mut all, mut request) = (Vec::new(), v1::ListSelectorsRequest { page_size: 1000, ..request });
    loop {
        let page = context.call(request.clone()).await?;
        all.extend(page.elements);
        if page.next_page_token.is_empty() {
            return Ok(all);
        }
        request.page_token = page.next_page_token;
    }
}
