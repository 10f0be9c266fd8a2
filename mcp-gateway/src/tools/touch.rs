//! Gestures that only fingers make.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_proto::ProtoDuration;
use touchline_sdk::{Result, to_wire, v1};

use super::{
    Tool,
    gestures::{Direction, position, required},
};
use crate::{context::Context, report::Reply};

pub fn duration(milliseconds: Option<u32>) -> Option<ProtoDuration> {
    milliseconds.map(|milliseconds| to_wire(Duration::from_millis(milliseconds.into())))
}

/// Hold a finger on a target or x, y. To tap, use click.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LongPress {
    target: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
    duration_ms: Option<u32>,
}

impl Tool for LongPress {
    async fn run(self, context: &Context) -> Result<Reply> {
        let request = v1::LongPressRequest {
            position: required(position(self.target, self.x, self.y)?)?,
            duration: duration(self.duration_ms),
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}

/// Flick a finger across the screen or a target, or from x, y. direction is the finger's: up shows what is below.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Swipe {
    direction: Direction,
    target: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
    distance: Option<u32>,
    duration_ms: Option<u32>,
}

impl Tool for Swipe {
    async fn run(self, context: &Context) -> Result<Reply> {
        let request = v1::SwipeRequest {
            position: position(self.target, self.x, self.y)?,
            direction: v1::Direction::from(self.direction).into(),
            distance: self.distance.unwrap_or_default(),
            duration: duration(self.duration_ms),
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}

/// Zoom the screen, a target or x, y with two fingers: in with a scale above 1, out below 1.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pinch {
    scale: f64,
    target: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
}

impl Tool for Pinch {
    async fn run(self, context: &Context) -> Result<Reply> {
        let request = v1::PinchRequest {
            position: position(self.target, self.x, self.y)?,
            scale: self.scale,
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}
