//! Looking at the desktop, and choosing a window.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use touchline_sdk::{
    Error, Reason, Result,
    v1::{self, screenshot_request::Area},
};

use super::{Id, desktop};
use crate::{
    context::Context,
    modes::{
        Nothing,
        actions::{self, number, rect},
    },
    report::{self, Reply},
    tools::Text,
};

fn id(id: &str) -> Value {
    id.parse::<u64>().map_or_else(|_| id.into(), Value::from)
}

fn centre(found: &v1::TextBox) -> (f64, f64) {
    let v1::Rect { x, y, width, height } = found.bounds.unwrap_or_default();
    ((x + width / 2.0).round(), (y + height / 2.0).round())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Screenshot {
    /// (screen, or what the other arguments are for)
    #[serde(alias = "scope")]
    mode: Option<Scope>,
    window_id: Option<Id>,
    /// The region's, as are the next three
    x: Option<f64>,
    y: Option<f64>,
    width: Option<f64>,
    height: Option<f64>,
    #[schemars(skip)]
    region: Option<Region>,
    /// (true)
    include_ocr: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Scope {
    Screen,
    Window,
    Region,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Region {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

impl Screenshot {
    fn area(self) -> Result<Option<Area>> {
        let is_partial = [self.x, self.y, self.width, self.height].iter().any(Option::is_some);
        let flat = || Some(Region { x: self.x?, y: self.y?, width: self.width?, height: self.height? });
        match (self.mode, self.window_id, self.region.or_else(flat)) {
            (Some(Scope::Screen), ..) => Ok(None),
            (Some(Scope::Window) | None, Some(id), _) => Ok(Some(Area::WindowId(id.into()))),
            (Some(Scope::Window), None, _) => Err(Error::invalid("a window needs window_id")),
            (_, _, Some(Region { x, y, width, height })) => Ok(Some(Area::Region(v1::Rect { x, y, width, height }))),
            (None, None, None) if !is_partial => Ok(None),
            _ => Err(Error::invalid("a region needs x, y, width and height")),
        }
    }
}

pub async fn screenshot(context: Context, it: Screenshot) -> Result<Reply> {
    let (ocr, area) = (it.include_ocr.unwrap_or(true), it.area()?);
    let (context, request) = (desktop(context).await?, v1::ScreenshotRequest { area, ocr, ..Default::default() });
    let line = |found: &v1::TextBox| {
        let (x, y) = centre(found);
        format!("- {} at ({x}, {y})", report::quote(&found.text, 200))
    };
    let (shot, texts) = match context.call(request.clone()).await {
        // The image is of use without them.
        Err(error) if ocr && matches!(error.reason, Reason::Unsupported | Reason::Unavailable) => {
            let shot = context.call(v1::ScreenshotRequest { ocr: false, ..request.clone() }).await?;
            (shot, format!("OCR failed: {}", error.message))
        }
        shot => {
            let (shot, heading) = (shot?, "OCR texts, at screen coordinates for click's x and y:".to_owned());
            let texts = report::lines([heading].into_iter().chain(shot.texts.iter().map(line)));
            (shot, texts)
        }
    };
    let corner = shot.area.unwrap_or_default();
    let metadata = actions::compact(json!({
        "screenshot_origin_x": number(corner.x),
        "screenshot_origin_y": number(corner.y),
        "screenshot_scale": shot.scale,
        "screenshot_window_id": if let Some(Area::WindowId(window)) = &request.area { id(window) } else { Value::Null },
    }));
    let captions = [metadata.to_string()].into_iter().chain(ocr.then_some(texts)).collect();
    Ok(Reply { images: vec![(shot.image, shot.mime_type)], captions, ..Reply::default() })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListWindows {
    #[serde(default)]
    app_name: String,
}

pub async fn windows(context: &Context, app: String) -> Result<Vec<v1::Window>> {
    Ok(context.call(v1::ListWindowsRequest { app, page_size: 1000, ..Default::default() }).await?.windows)
}

pub async fn list_windows(context: Context, it: ListWindows) -> Result<Reply> {
    let describe = |it: v1::Window| {
        json!({
            "id": id(&it.id), "name": it.title, "owner_name": it.app, "owner_pid": it.pid, "bounds": rect(it.bounds),
            "layer": 0, "is_on_screen": !it.hidden,
        })
    };
    let windows = windows(&desktop(context).await?, it.app_name).await?;
    Ok(actions::json(Value::from_iter(windows.into_iter().filter(|window| !window.hidden).map(describe))))
}

pub async fn list_apps(context: Context, _: Nothing) -> Result<Reply> {
    let context = desktop(context).await?;
    let apps = context.call(v1::ListAppsRequest { page_size: 1000, ..Default::default() }).await?.apps;
    let windows = windows(&context, String::new()).await?;
    let describe = |app: v1::RunningApp| {
        let is_hidden = windows.iter().filter(|window| app.window_ids.contains(&window.id)).all(|window| window.hidden);
        let bundle_id = Some(app.bundle_id).filter(|id| !id.is_empty());
        json!({ "name": app.name, "bundle_id": bundle_id, "pid": app.pid, "is_active": app.active, "is_hidden": is_hidden })
    };
    Ok(actions::json(Value::from_iter(apps.into_iter().map(describe))))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Focus {
    window_id: Option<Id>,
    app_name: Option<String>,
    pid: Option<u32>,
}

pub async fn focus_window(context: Context, it: Focus) -> Result<Reply> {
    use v1::focus_window_request::Which;
    let which =
        it.window_id.map(|id| Which::WindowId(id.into())).or(it.app_name.map(Which::App)).or(it.pid.map(Which::Pid));
    let which = which.ok_or_else(|| Error::invalid("give window_id, app_name or pid"))?;
    focus(&desktop(context).await?, which).await
}

pub async fn focus(context: &Context, which: v1::focus_window_request::Which) -> Result<Reply> {
    let focused = context.call(v1::FocusWindowRequest { which: Some(which), ..Default::default() }).await?;
    let window = focused.window.unwrap_or_default();
    Ok(actions::done(format!("Focused window {} {}", window.id, report::quote(&window.title, 200)), focused.outcome))
}

pub async fn displays(context: Context, _: Nothing) -> Result<Reply> {
    let describe = |it: v1::Display| {
        let v1::Rect { width, height, .. } = it.bounds.unwrap_or_default();
        json!({
            "id": id(&it.id), "is_main": it.main, "bounds": rect(it.bounds), "backing_scale_factor": it.scale,
            "pixel_width": number((width * it.scale).round()), "pixel_height": number((height * it.scale).round()),
        })
    };
    let displays = desktop(context).await?.call(v1::ListDisplaysRequest::default()).await?.displays;
    Ok(actions::json(json!({ "displays": Value::from_iter(displays.into_iter().map(describe)) })))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindText {
    /// A part, in any case
    #[serde(alias = "query")]
    text: Text,
    display_id: Option<Id>,
    window_id: Option<Id>,
}

pub async fn find_text(context: Context, it: FindText) -> Result<Reply> {
    use v1::find_text_request::Area;
    let area = it.window_id.map(|id| Area::WindowId(id.into())).or(it.display_id.map(|id| Area::DisplayId(id.into())));
    let found =
        desktop(context).await?.call(v1::FindTextRequest { text: it.text.0, area, ..Default::default() }).await?;
    let describe = |it: v1::TextBox| {
        let (x, y) = centre(&it);
        json!({ "text": it.text, "x": number(x), "y": number(y), "confidence": it.confidence, "bounds": rect(it.bounds) })
    };
    Ok(actions::json(Value::from_iter(found.matches.into_iter().map(describe))))
}
