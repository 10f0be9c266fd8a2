//! Looking at the page, and waiting for it.

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{
    Error, Result,
    v1::{self, Locator, TextMatch, expect_request::Condition, locator::By, screenshot_request::Area},
};

use super::{Text, Tool};
use crate::{
    context::{Context, SNAPSHOT_CHARS},
    report::{self, PAGE_LINE_CHARS, Reply},
};

// Claude shrinks a larger image, after which the coordinates that it reads are not the image's.
const MAX_SIDE: u32 = 1568;
const MAX_PIXELS: u32 = 1_150_000;
/// A taller page would be too small to read.
const MAX_HEIGHT: u32 = 4000;
const JPEG_QUALITY: u32 = 80;

/// The page as text with refs, from the viewport on. find gives only the lines that contain a text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    target: Option<String>,
    find: Option<Text>,
    cursor: Option<Text>,
    /// 12000; 0 for all
    max_chars: Option<u32>,
    #[serde(default)]
    viewport_only: bool,
    /// Phones: layout elements too
    #[serde(default)]
    containers: bool,
}

impl Tool for Snapshot {
    async fn run(self, context: &Context) -> Result<Reply> {
        let is_whole = self.target.is_none() && self.find.is_none() && self.cursor.is_none();
        let names_page = is_whole && self.max_chars.is_none_or(|chars| chars == 0 || chars >= 1000);
        let less_page_line = |chars: u32| if names_page { chars.saturating_sub(PAGE_LINE_CHARS) } else { chars };
        let request = v1::SnapshotRequest {
            locator: self.target.as_deref().map(Into::into),
            find: self.find.map(|text| text.0).unwrap_or_default(),
            cursor: self.cursor.map(|text| text.0).unwrap_or_default(),
            max_chars: Some(self.max_chars.map_or(SNAPSHOT_CHARS, less_page_line)),
            viewport_only: self.viewport_only,
            containers: self.containers,
            timeout: context.timeout(),
            ..Default::default()
        };
        let snapshot = context.call(request).await?;
        let text = if snapshot.text.is_empty() { "(nothing shows)".to_owned() } else { snapshot.text };
        Ok(report::lines([report::page(snapshot.tab.as_ref().filter(|_| names_page)), text]).into())
    }
}

/// An element's whole text or value and its state, or one attribute. With no target, the page's text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    target: Option<String>,
    attribute: Option<String>,
    #[serde(default)]
    html: bool,
    cursor: Option<Text>,
}

impl Tool for Read {
    async fn run(self, context: &Context) -> Result<Reply> {
        let start = self
            .cursor
            .map(|cursor| cursor.0.parse())
            .transpose()
            .map_err(|_| Error::invalid("cursor is not from a reply"))?;
        let request = v1::ReadRequest {
            locator: self.target.as_deref().map(Into::into),
            attribute: self.attribute.clone().unwrap_or_default(),
            html: self.html,
            timeout: context.timeout(),
            ..Default::default()
        };
        let read = context.call(request).await?;
        let element = read.element.unwrap_or_default();
        let (content, state) = match self.attribute {
            Some(name) => (read.attribute.unwrap_or_else(|| format!("(it has no attribute {name:?})")), String::new()),
            None if self.html => (read.html, String::new()),
            None => (read.value.unwrap_or(read.text), notable_states(&element)),
        };
        let (start, length) = (start.unwrap_or(0), content.chars().count());
        let end = length.min(usize::saturating_add(start, SNAPSHOT_CHARS as usize));
        let part: String = content.chars().take(end).skip(start).collect();
        let more = if end < length {
            format!("… {} more characters: cursor=\"{end}\"", length - end)
        } else {
            String::new()
        };
        // Only a snapshot's lines may start with a dash.
        let is_plain = !part.is_empty() && !part.lines().any(|line| line.starts_with("- "));
        let part = if is_plain { part } else { report::quote(&part, usize::MAX) };
        Ok(report::lines([part, more, state]).into())
    }
}

fn notable_states(element: &v1::Element) -> String {
    use v1::State::*;
    let has = |state| element.states().any(|held| held == state);
    let is_toggle = ["checkbox", "radio", "switch"].contains(&element.role.as_str());
    let states = [
        ("hidden", !has(Visible)),
        ("disabled", !has(Enabled)),
        ("readonly", has(Enabled) && !has(Editable) && element.role == "textbox"),
        ("checked", has(Checked)),
        ("unchecked", is_toggle && !has(Checked)),
        ("selected", has(Selected)),
        ("expanded", has(Expanded)),
    ];
    let held: Vec<_> = states.iter().filter(|(_, holds)| *holds).map(|(name, _)| *name).collect();
    if held.is_empty() { String::new() } else { format!("state: {}", held.join(", ")) }
}

/// An image of the viewport, a target or the full page. Its pixels are the x, y of later actions.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Screenshot {
    target: Option<String>,
    #[serde(default)]
    full_page: bool,
    #[schemars(extend("desktop" = true))]
    window_id: Option<Text>,
    #[schemars(extend("desktop" = true))]
    display_id: Option<Text>,
    /// x, y, width and height on the screen
    #[schemars(extend("desktop" = true))]
    region: Option<[f64; 4]>,
    /// Also list its texts
    #[serde(default)]
    #[schemars(extend("desktop" = true))]
    ocr: bool,
}

impl Screenshot {
    fn area(self) -> Result<Option<Area>> {
        let named = [
            self.target.map(|target| Area::Locator(target.as_str().into())),
            self.full_page.then_some(Area::FullPage(true)),
            self.window_id.map(|id| Area::WindowId(id.0)),
            self.display_id.map(|id| Area::DisplayId(id.0)),
            self.region.map(|[x, y, width, height]| Area::Region(v1::Rect { x, y, width, height })),
        ];
        let mut named = named.into_iter().flatten();
        match (named.next(), named.next()) {
            (area, None) => Ok(area),
            _ => Err(Error::invalid("give either target or full_page, or one area of a desktop")),
        }
    }
}

impl Tool for Screenshot {
    async fn run(self, context: &Context) -> Result<Reply> {
        let request = v1::ScreenshotRequest {
            ocr: self.ocr,
            area: self.area()?,
            jpeg_quality: JPEG_QUALITY,
            max_side: MAX_SIDE,
            max_pixels: MAX_PIXELS,
            max_height: MAX_HEIGHT,
            timeout: context.timeout(),
            ..Default::default()
        };
        let shot = context.call(request).await?;
        let v1::Size { width, height } = shot.size.unwrap_or_default();
        let cut = if shot.cut_height > 0 {
            format!("; the last {} CSS pixels are left out, so scroll for them", shot.cut_height)
        } else {
            String::new()
        };
        let corner = shot.area.unwrap_or_default();
        let to_pixels = |x, y| ((x - corner.x) * shot.scale, (y - corner.y) * shot.scale);
        let texts = shot.texts.iter().map(|found| super::desktop::text_line(found, to_pixels));
        Ok(Reply {
            text: report::lines([format!("{width}x{height}{cut}")].into_iter().chain(texts)),
            images: vec![(shot.image, shot.mime_type)],
            ..Reply::default()
        })
    }
}

/// Wait for a target's state (visible), for a text to show (in the target), for a part of the URL, or for a truthy
/// script.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    target: Option<String>,
    state: Option<State>,
    text: Option<Text>,
    url: Option<String>,
    script: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum State {
    Visible,
    Hidden,
    Attached,
    Detached,
    Enabled,
    Disabled,
    Checked,
    Unchecked,
}

impl State {
    /// The state, and whether its opposite is meant.
    fn condition(self) -> (Condition, bool) {
        let state = match self {
            Self::Visible | Self::Hidden => v1::State::Visible,
            Self::Attached | Self::Detached => v1::State::Attached,
            Self::Enabled | Self::Disabled => v1::State::Enabled,
            Self::Checked | Self::Unchecked => v1::State::Checked,
        };
        (
            Condition::State(state.into()),
            matches!(self, Self::Hidden | Self::Detached | Self::Disabled | Self::Unchecked),
        )
    }
}

impl Tool for Wait {
    async fn run(self, context: &Context) -> Result<Reply> {
        let target = self.target.as_deref().map(Locator::from);
        let state = self.state.unwrap_or(State::Visible).condition();
        let (locator, (condition, negate)) = match (target, self.text, self.url, self.script, self.state) {
            (Some(target), None, None, None, _) => (Some(target), state),
            (within, Some(text), None, None, _) => {
                (Some(Locator { within: within.map(Box::new), ..By::Text(TextMatch::part(text.0)).into() }), state)
            }
            (None, None, Some(url), None, None) => (None, (Condition::Url(TextMatch::part(url)), false)),
            (target, None, None, Some(script), None) => (target, (Condition::Script(script), false)),
            _ => return Err(Error::invalid("wait takes one condition: target or text (with a state), url, or script")),
        };
        let request = v1::ExpectRequest {
            locator,
            condition: Some(condition),
            negate,
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}
