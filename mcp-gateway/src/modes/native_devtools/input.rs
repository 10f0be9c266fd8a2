//! The desktop's pointer and keyboard.

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{
    Error, Result,
    v1::{self, Direction, Position, Space},
};

use super::{Id, desktop};
use crate::{
    context::Context,
    modes::actions::{self, done, point},
    report::{self, Reply},
    tools::Text,
};

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Button {
    #[default]
    Left,
    Right,
    #[serde(alias = "middle")]
    Center,
}

impl From<Button> for i32 {
    fn from(button: Button) -> Self {
        match button {
            Button::Left => v1::Button::Left,
            Button::Right => v1::Button::Right,
            Button::Center => v1::Button::Middle,
        }
        .into()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Click {
    /// On the screen, with y
    x: Option<f64>,
    y: Option<f64>,
    /// In a window, with window_y and window_id
    window_x: Option<f64>,
    window_y: Option<f64>,
    window_id: Option<Id>,
    /// In a screenshot, with screenshot_y and either its origin and scale or its window's id
    screenshot_x: Option<f64>,
    screenshot_y: Option<f64>,
    screenshot_origin_x: Option<f64>,
    screenshot_origin_y: Option<f64>,
    screenshot_scale: Option<f64>,
    screenshot_window_id: Option<Id>,
    #[serde(default)]
    button: Button,
    /// (1)
    click_count: Option<std::num::NonZeroU32>,
}

impl Click {
    /// The first form that is complete counts.
    fn position(self) -> Option<(Position, String)> {
        let at = |x: Option<f64>, y: Option<f64>, space, place: &str| {
            x.zip(y).map(|(x, y)| (Position::point(x, y, space), format!("({x}, {y}) of the {place}")))
        };
        let of_window =
            |((position, name), id): ((Position, String), Id)| (Position { window_id: id.into(), ..position }, name);
        let pixel = at(self.screenshot_x, self.screenshot_y, Space::Screenshot, "screenshot");
        let by_origin = || {
            let origin = Some(v1::Point { x: self.screenshot_origin_x?, y: self.screenshot_origin_y? });
            let (position, name) = pixel.clone()?;
            Some((Position { origin, scale: self.screenshot_scale?, ..position }, name))
        };
        at(self.x, self.y, Space::Viewport, "screen")
            .or(at(self.window_x, self.window_y, Space::Window, "window").zip(self.window_id).map(of_window))
            .or(by_origin())
            .or(pixel.zip(self.screenshot_window_id).map(of_window))
    }
}

pub async fn click(context: Context, it: Click) -> Result<Reply> {
    const FORMS: &str = "click takes x and y; or window_x, window_y and window_id; or screenshot_x and screenshot_y, \
        with either screenshot_origin_x, screenshot_origin_y and screenshot_scale or screenshot_window_id";
    if it.screenshot_scale.is_some_and(|scale| scale <= 0.0) {
        return Err(Error::invalid("screenshot_scale is a number above 0"));
    }
    let (button, count) = (it.button.into(), it.click_count.map_or(1, u32::from));
    let ((position, name), context) = (it.position().ok_or_else(|| Error::invalid(FORMS))?, desktop(context).await?);
    let request =
        v1::ClickRequest { position: Some(position), button, count, observe: context.observe(), ..Default::default() };
    Ok(done(format!("Clicked at {name}"), context.call(request).await?.outcome))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    x: f64,
    y: f64,
}

pub async fn move_mouse(context: Context, Move { x, y }: Move) -> Result<Reply> {
    actions::hover(&desktop(context).await?, point(x, y), &format!("({x}, {y})")).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Drag {
    start_x: f64,
    start_y: f64,
    end_x: f64,
    end_y: f64,
    #[serde(default)]
    button: Button,
}

pub async fn drag(context: Context, Drag { start_x, start_y, end_x, end_y, button }: Drag) -> Result<Reply> {
    let context = desktop(context).await?;
    let request = v1::DragRequest {
        source: Some(point(start_x, start_y)),
        end: Some(v1::drag_request::End::Destination(point(end_x, end_y))),
        button: button.into(),
        observe: context.observe(),
        ..Default::default()
    };
    let what = format!("Dragged from ({start_x}, {start_y}) to ({end_x}, {end_y})");
    Ok(done(what, context.call(request).await?.outcome))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scroll {
    x: f64,
    y: f64,
    /// In pixels; positive is down
    delta_y: f64,
    /// Positive is right (0)
    #[serde(default)]
    delta_x: f64,
}

pub async fn scroll(context: Context, it: Scroll) -> Result<Reply> {
    if it.delta_x == 0.0 && it.delta_y == 0.0 {
        return Err(Error::invalid("delta_y and delta_x are both 0"));
    }
    let (context, mut lines) = (desktop(context).await?, Vec::new());
    let axes = [(it.delta_y, Direction::Down, Direction::Up), (it.delta_x, Direction::Right, Direction::Left)];
    for (delta, onward, back) in axes.into_iter().filter(|(delta, ..)| *delta != 0.0) {
        let (way, distance) = (if delta > 0.0 { onward } else { back }, delta.abs().ceil() as u32);
        match actions::scroll(&context, Some(point(it.x, it.y)), way, distance).await {
            Ok(scrolled) => lines.push(scrolled.text),
            Err(error) => return Err(error.with(report::AFTERMATH, report::lines(lines))),
        }
    }
    Ok(report::lines(lines).into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Type {
    text: Text,
}

pub async fn type_text(context: Context, it: Type) -> Result<Reply> {
    actions::type_text(&desktop(context).await?, None, it.text.0).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Press {
    key: Text,
    /// shift, control, option or command
    #[serde(default)]
    modifiers: Vec<String>,
}

impl Press {
    /// The names are those of a Mac's keys. `command` is ours for that one.
    pub async fn press(self, context: &Context, command: &str) -> Result<Reply> {
        let Text(key) = &self.key;
        let own = |name: &str| match &*name.to_lowercase() {
            "command" | "cmd" => command.to_owned(),
            "delete" => "Backspace".into(),
            "forwarddelete" => "Delete".into(),
            // A letter names its key, and Shift is a modifier like any other.
            letter if letter.len() == 1 => letter.to_owned(),
            _ => name.to_owned(),
        };
        let names = || self.modifiers.iter().chain([key]).map(String::as_str);
        let what = format!("Pressed {}", names().collect::<Vec<_>>().join("+"));
        let key = names().map(own).collect::<Vec<_>>().join("+");
        let request = v1::PressRequest { key, observe: context.observe(), ..Default::default() };
        Ok(done(what, context.call(request).await?.outcome))
    }
}

pub async fn press_key(context: Context, it: Press) -> Result<Reply> {
    // So that a Mac's shortcuts work on Linux and Windows too.
    it.press(&desktop(context).await?, "ControlOrMeta").await
}
