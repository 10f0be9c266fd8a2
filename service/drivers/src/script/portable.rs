//! What the portable builds of the page script do for a host whose protocol cannot.

use std::path::PathBuf;

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::join_all;
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;
use touchline_engine::{
    driver::Capture,
    model::{NodeId, Point, Rect, Viewport},
};
use touchline_proto::{Error, Reason, Result, v1::Size};

use super::{Host, ask, top_of};
use crate::{
    picture::{Picture, stitch},
    tab::ANNOUNCEMENT_TIME,
};

/// They travel in one message, as base64.
const MAX_UPLOAD_BYTES: u64 = 32 << 20;

#[derive(Deserialize)]
pub(crate) struct View {
    #[serde(flatten)]
    pub viewport: Viewport,
    /// The width and height, with the scroll bars.
    window: (f64, f64),
}

impl View {
    pub fn size(&self) -> Size {
        Size { width: self.window.0 as u32, height: self.window.1 as u32 }
    }
}

pub(crate) async fn view(host: &impl Host) -> Result<View> {
    ask(host, top_of(host)?, "viewport", json!([])).await
}

pub(crate) async fn title(host: &impl Host) -> Result<String> {
    ask(host, top_of(host)?, "title", json!([])).await
}

pub(crate) async fn stop_loading(host: &impl Host) {
    if let Ok(top) = top_of(host) {
        let _ = timeout(ANNOUNCEMENT_TIME, host.call(top, "stop", json!([]))).await;
    }
}

pub(crate) async fn take_file_chooser(host: &impl Host) -> Result<Option<NodeId>> {
    let take = |document: super::Document| {
        super::lenient(document, ask::<Option<NodeId>>(host, document.id, "takeChooser", json!([])))
    };
    let answers = join_all(host.documents()?.into_iter().map(take)).await;
    Ok(answers.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().flatten().next())
}

pub(crate) async fn set_files(host: &impl Host, input: NodeId, paths: &[PathBuf]) -> Result<()> {
    let unreadable = |error| Error::internal(format!("a staged file cannot be read: {error}"));
    let (mut files, mut total) = (Vec::new(), 0);
    for path in paths {
        total += tokio::fs::metadata(path).await.map_err(unreadable)?.len();
        if total > MAX_UPLOAD_BYTES {
            return Err(Error::new(Reason::LimitExceeded, "this browser is given at most 32 MiB of files at once"));
        }
        let content = BASE64_STANDARD.encode(tokio::fs::read(path).await.map_err(unreadable)?);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        files.push(json!([name, mime_guess::from_path(path).first_raw().unwrap_or_default(), content]));
    }
    ask(host, input.document(), "setFiles", json!([input, files])).await
}

/// For a browser whose screenshots show only the viewport. A larger area is scrolled through.
pub(crate) async fn capture<F>(host: &impl Host, capture: Capture, screenshot: impl Fn() -> F) -> Result<Vec<u8>>
where
    F: Future<Output = Result<Vec<u8>>>,
{
    let (start, area) = (view(host).await?, capture.area);
    let picture =
        async |view: &View| Ok::<_, Error>(Picture { encoded: screenshot().await?, width: Some(view.window.0) });
    let visible = start.viewport.visible;
    if !capture.beyond_viewport {
        let area = Rect { x: area.x - visible.x, y: area.y - visible.y, ..area };
        return picture(&start).await?.cut(Capture { area, ..capture }).await;
    }
    let top = top_of(host)?;
    let scroll_to = |x, y| ask::<()>(host, top, "scrollTo", json!([Point { x, y }]));
    let stops = |from: f64, length: f64, step: f64| {
        (0..(length / step.max(1.0)).ceil() as u32).map(move |stop| from + f64::from(stop) * step)
    };
    let mut tiles = Vec::new();
    for y in stops(area.y, area.height, visible.height) {
        for x in stops(area.x, area.width, visible.width) {
            scroll_to(x, y).await?;
            let now = view(host).await?;
            tiles.push((picture(&now).await?, now.viewport.visible));
        }
    }
    scroll_to(visible.x, visible.y).await?;
    stitch(tiles, capture, start.viewport.scale).await
}
