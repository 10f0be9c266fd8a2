//! Screenshots, and the way back from their pixels to the page.

use touchline_proto::{
    Error, Result,
    v1::{ScreenshotRequest, ScreenshotResponse, Size, screenshot_request::Area},
};

use super::{
    Session,
    call::{Attempt, Call, LONG_WAIT},
    resolve::blocked,
};
use crate::{
    driver::Capture,
    model::{Obstacle, Point, Rect},
    selector::Target,
};

/// Browsers cannot draw a taller texture.
const MAX_HEIGHT: u32 = 16_384;

/// What the latest screenshot showed.
#[derive(Debug, Clone)]
pub(super) struct Frame {
    url: String,
    area: Rect,
    size: Size,
    /// Where the page was scrolled to, when all of the area was on screen.
    pub scroll: Option<Point>,
}

impl Frame {
    pub fn image(&self) -> Rect {
        Rect { x: 0.0, y: 0.0, width: self.size.width.into(), height: self.size.height.into() }
    }

    pub fn to_page(&self, pixel: Point) -> Option<Point> {
        let (image, area) = (self.image(), self.area);
        let point =
            Point { x: area.x + pixel.x * area.width / image.width, y: area.y + pixel.y * area.height / image.height };
        image.contains(pixel).then_some(point)
    }
}

impl Session {
    pub async fn screenshot(&self, request: ScreenshotRequest) -> Result<ScreenshotResponse> {
        if request.jpeg_quality > 100 {
            return Err(Error::invalid("jpeg_quality is between 1 and 100"));
        }
        let target = match &request.area {
            Some(Area::Locator(locator)) => Target::optional(Some(locator))?,
            _ => None,
        };
        let call = self.patient_call(&request.tab_id, request.timeout, LONG_WAIT)?;
        let finder = self.call(call.surface.id(), request.timeout)?;
        call.run(async {
            let element = match &target {
                Some(target) => Some(finder.retry_on(target, || finder.revealed(target)).await?),
                None => None,
            };
            call.retry(|| async { Ok(call.capture(&request, element).await?) }).await
        })
        .await
    }
}

impl Call<'_> {
    pub(super) fn screenshot_frame(&self) -> Option<Frame> {
        let url = self.surface.page().map(|page| page.url()).unwrap_or_default();
        self.session.state.lock().views.get(self.surface.id())?.screenshot.clone().filter(|frame| frame.url == url)
    }

    async fn revealed(&self, target: &Target) -> Attempt<Rect> {
        let id = self.one(target).await?;
        if !self.description(id).await?.visible {
            return Err(blocked(target, Obstacle::Hidden));
        }
        self.surface.reveal(id).await?;
        Ok(self.surface.bounds(id).await?)
    }

    async fn capture(&self, request: &ScreenshotRequest, element: Option<Rect>) -> Result<ScreenshotResponse> {
        let viewport = self.surface.viewport().await?;
        let visible = viewport.visible;
        let whole = match element {
            Some(bounds) => Rect { x: (bounds.x + visible.x).max(0.0), y: (bounds.y + visible.y).max(0.0), ..bounds },
            None if request.area == Some(Area::FullPage(true)) => viewport.page,
            None => visible,
        };
        let max_height = if request.max_height == 0 { MAX_HEIGHT } else { request.max_height.min(MAX_HEIGHT) };
        let area = Rect {
            width: whole.width.round().clamp(1.0, MAX_HEIGHT.into()),
            height: whole.height.round().clamp(1.0, max_height.into()),
            ..whole
        };
        let (width, height) = (area.width * viewport.scale, area.height * viewport.scale);
        let limit = |limit: u32| if limit == 0 { f64::INFINITY } else { f64::from(limit) };
        let longest = limit(request.max_side).min(MAX_HEIGHT.into());
        let zoom = (longest / width.max(height)).min((limit(request.max_pixels) / (width * height)).sqrt()).min(1.0);
        let inset =
            [(0.5, 0.5), (area.width - 1.0, area.height - 1.0)].map(|(x, y)| Point { x: area.x + x, y: area.y + y });
        let on_screen = inset.into_iter().all(|corner| visible.contains(corner));
        let jpeg_quality = Some(request.jpeg_quality).filter(|quality| *quality > 0);

        let image = self.surface.capture(Capture { area, zoom, beyond_viewport: !on_screen, jpeg_quality }).await?;
        let size = imagesize::blob_size(&image)
            .map_err(|error| Error::internal(format!("the capture is no image: {error}")))?;
        let size = Size { width: size.width as u32, height: size.height as u32 };
        let url = self.surface.page().map(|page| page.url()).unwrap_or_default();
        let frame = Frame { url, area, size, scroll: on_screen.then_some(Point { x: visible.x, y: visible.y }) };
        self.session.state.lock().views.entry(self.surface.id().to_owned()).or_default().screenshot = Some(frame);
        Ok(ScreenshotResponse {
            image,
            mime_type: if jpeg_quality.is_some() { "image/jpeg" } else { "image/png" }.to_owned(),
            size: Some(size),
            area: Some(area.into()),
            cut_height: (whole.height - area.height) as u32,
        })
    }
}
