//! What fingers do.

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{
    Error, Result,
    v1::{self, Position},
};

use super::locator;
use crate::{
    context::Context,
    modes::actions::{self, done, point},
    report::Reply,
    tools::{gestures::Direction, touch::duration},
};

/// With its name for the reply. `arguments` are the names of the three.
fn place(selector: Option<String>, x: Option<f64>, y: Option<f64>, arguments: &str) -> Result<(Position, String)> {
    match (selector, x.zip(y)) {
        (Some(selector), _) => Ok((locator(&selector).into(), selector)),
        (None, Some((x, y))) => Ok((point(x, y), format!("({x}, {y})"))),
        (None, None) => Err(Error::invalid(format!("give {arguments}"))),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Tap {
    selector: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
}

pub async fn tap(context: Context, it: Tap) -> Result<Reply> {
    let (position, name) = place(it.selector, it.x, it.y, "selector, or x and y")?;
    actions::click(&context, position, &name).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct LongPress {
    selector: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
    /// In milliseconds (1000)
    duration: Option<u32>,
}

pub async fn long_press(context: Context, it: LongPress) -> Result<Reply> {
    let (position, name) = place(it.selector, it.x, it.y, "selector, or x and y")?;
    let (position, duration, observe) = (Some(position), duration(it.duration), context.observe());
    let pressed = context.call(v1::LongPressRequest { position, duration, observe, ..Default::default() }).await?;
    Ok(done(format!("Long pressed {name}"), pressed.outcome))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Swipe {
    direction: Direction,
    /// In milliseconds (500)
    duration: Option<u32>,
    /// (the middle)
    start_x: Option<f64>,
    start_y: Option<f64>,
    /// (most of the way)
    distance: Option<std::num::NonZeroU32>,
}

pub async fn swipe(context: Context, it: Swipe) -> Result<Reply> {
    let position = match (it.start_x, it.start_y, it.distance) {
        (None, None, None) => None,
        (Some(x), Some(y), _) => Some(point(x, y)),
        (x, y, _) => {
            let screen = super::device::info(&context).await?.screen.unwrap_or_default();
            Some(point(x.unwrap_or(f64::from(screen.width) / 2.0), y.unwrap_or(f64::from(screen.height) / 2.0)))
        }
    };
    let direction = v1::Direction::from(it.direction);
    let request = v1::SwipeRequest {
        position,
        direction: direction.into(),
        distance: it.distance.map_or(0, u32::from),
        duration: duration(it.duration),
        observe: context.observe(),
        ..Default::default()
    };
    Ok(done(format!("Swiped {}", actions::word(direction)), context.call(request).await?.outcome))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Drag {
    from_selector: Option<String>,
    from_x: Option<f64>,
    from_y: Option<f64>,
    to_selector: Option<String>,
    to_x: Option<f64>,
    to_y: Option<f64>,
    /// In milliseconds (500)
    duration: Option<u32>,
}

pub async fn drag(context: Context, it: Drag) -> Result<Reply> {
    let (source, from) = place(it.from_selector, it.from_x, it.from_y, "fromSelector, or fromX and fromY")?;
    let (destination, to) = place(it.to_selector, it.to_x, it.to_y, "toSelector, or toX and toY")?;
    let request = v1::DragRequest {
        source: Some(source),
        end: Some(v1::drag_request::End::Destination(destination)),
        duration: duration(it.duration),
        observe: context.observe(),
        ..Default::default()
    };
    Ok(done(format!("Dragged from {from} to {to}"), context.call(request).await?.outcome))
}
