//! The pointer and the keyboard.

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{
    Error, Result,
    v1::{self, Position, Space, drag_request::End},
};

use super::{Text, Tool};
use crate::{context::Context, report::Reply};

pub(super) fn position(target: Option<String>, x: Option<f64>, y: Option<f64>) -> Result<Option<Position>> {
    match (target, x, y) {
        (None, None, None) => Ok(None),
        (Some(target), None, None) => Ok(Some(target.as_str().into())),
        (Some(target), Some(x), Some(y)) => {
            Ok(Some(Position { offset: Some(v1::Point { x, y }), ..target.as_str().into() }))
        }
        (None, Some(x), Some(y)) => Ok(Some(Position::point(x, y, Space::Screenshot))),
        _ => Err(Error::invalid("x and y go together")),
    }
}

fn position_in(
    space: &Option<Text>,
    target: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
) -> Result<Option<Position>> {
    let place = |position: Position| match space {
        Some(Text(name)) if position.space() == Space::Screenshot => match &**name {
            "screen" => Position { space: Space::Viewport.into(), ..position },
            id => Position { space: Space::Window.into(), window_id: id.to_owned(), ..position },
        },
        _ => position,
    };
    Ok(position(target, x, y)?.map(place))
}

pub(super) fn required(position: Option<Position>) -> Result<Option<Position>> {
    position.map(Some).ok_or_else(|| Error::invalid("give a target, or x and y"))
}

/// Click a target: a ref (e12), role=button[name="Save"], label=Email, text=Exact, text*=part, CSS or XPath.
/// Or x, y: pixels of the last screenshot, or within the target. Every action waits, then replies with what changed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Click {
    target: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
    /// What x, y count in, if not the last screenshot: "screen", or a window's id
    #[schemars(extend("desktop" = true))]
    space: Option<Text>,
    button: Option<Button>,
    count: Option<std::num::NonZeroU32>,
    #[serde(default)]
    modifiers: Vec<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Button {
    Left,
    Right,
    Middle,
}

impl Tool for Click {
    async fn run(self, context: &Context) -> Result<Reply> {
        let button = match self.button.unwrap_or(Button::Left) {
            Button::Left => v1::Button::Left,
            Button::Right => v1::Button::Right,
            Button::Middle => v1::Button::Middle,
        };
        let request = v1::ClickRequest {
            position: required(position_in(&self.space, self.target, self.x, self.y)?)?,
            button: button.into(),
            count: self.count.map_or(1, u32::from),
            modifiers: self.modifiers,
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}

/// Move the pointer to a target or x, y.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hover {
    target: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
    #[schemars(extend("desktop" = true))]
    space: Option<Text>,
}

impl Tool for Hover {
    async fn run(self, context: &Context) -> Result<Reply> {
        let position = required(position_in(&self.space, self.target, self.x, self.y)?)?;
        let request =
            v1::HoverRequest { position, timeout: context.timeout(), observe: context.observe(), ..Default::default() };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}

/// Drag from a target or x, y: to another target, to to_x, to_y, or by dx, dy.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Drag {
    target: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
    #[schemars(extend("desktop" = true))]
    space: Option<Text>,
    to: Option<String>,
    to_x: Option<f64>,
    to_y: Option<f64>,
    dx: Option<f64>,
    dy: Option<f64>,
    duration_ms: Option<u32>,
}

impl Tool for Drag {
    async fn run(self, context: &Context) -> Result<Reply> {
        let delta =
            self.dx.or(self.dy).map(|_| v1::Point { x: self.dx.unwrap_or_default(), y: self.dy.unwrap_or_default() });
        let end = match (position_in(&self.space, self.to, self.to_x, self.to_y)?, delta) {
            (Some(destination), None) => End::Destination(destination),
            (None, Some(delta)) => End::Delta(delta),
            _ => return Err(Error::invalid("drag takes one end: to, to_x and to_y, or dx and dy")),
        };
        let request = v1::DragRequest {
            source: required(position_in(&self.space, self.target, self.x, self.y)?)?,
            end: Some(end),
            duration: super::touch::duration(self.duration_ms),
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}

/// Scroll the page, or the box at a target or x, y. With no direction, bring the target into view.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scroll {
    direction: Option<Direction>,
    distance: Option<u32>,
    /// Scroll on until this target shows
    until: Option<String>,
    target: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
    #[schemars(extend("desktop" = true))]
    space: Option<Text>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

impl From<Direction> for v1::Direction {
    fn from(direction: Direction) -> Self {
        match direction {
            Direction::Up => Self::Up,
            Direction::Down => Self::Down,
            Direction::Left => Self::Left,
            Direction::Right => Self::Right,
        }
    }
}

impl Tool for Scroll {
    async fn run(self, context: &Context) -> Result<Reply> {
        let request = v1::ScrollRequest {
            position: position_in(&self.space, self.target, self.x, self.y)?,
            direction: self.direction.map_or(v1::Direction::Unspecified, Into::into).into(),
            until: self.until.as_deref().map(Into::into),
            distance: self.distance.unwrap_or_default(),
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        let mut reply = context.reply(context.call(request).await?.outcome);
        if reply.text == crate::report::UNCHANGED {
            reply.text = "scrolled; you have already seen what is now on screen".to_owned();
        }
        Ok(reply)
    }
}

/// Type key by key, after what the field holds. Prefer fill.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Type {
    text: Text,
    target: Option<String>,
    #[serde(default)]
    secret: bool,
}

impl Tool for Type {
    async fn run(self, context: &Context) -> Result<Reply> {
        let request = v1::TypeRequest {
            locator: self.target.as_deref().map(Into::into),
            text: self.text.0,
            secret: self.secret,
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}

/// Press a key or chord, such as Enter or Control+a.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Press {
    key: Text,
    target: Option<String>,
    count: Option<std::num::NonZeroU32>,
}

impl Tool for Press {
    async fn run(self, context: &Context) -> Result<Reply> {
        let request = v1::PressRequest {
            locator: self.target.as_deref().map(Into::into),
            key: self.key.0,
            count: self.count.map_or(1, u32::from),
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}
