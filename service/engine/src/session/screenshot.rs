//! Screenshots.

use touchline_proto::{
    Error, Result,
    v1::{ScreenshotRequest, ScreenshotResponse, Size, screenshot_request::Area},
};

use super::{
    Session,
    call::{Attempt, Call, LONG_WAIT},
    coordinates::Frame,
    resolve::blocked,
};
use crate::{
    driver::Capture,
    model::{Obstacle, Point, Rect},
    selector::Target,
};

/// Browsers cannot draw a taller texture.
const MAX_HEIGHT: u32 = 16_384;

impl Session {
    pub async fn screenshot(&self, request: ScreenshotRequest) -> Result<ScreenshotResponse> {
        if request.jpeg_quality > 100 {
            return Err(Error::invalid("jpeg_quality is between 1 and 100"));
        }
        let target = match &request.area {
            Some(Area::Locator(locator)) => Target::optional(Some(locator))?,
            _ => None,
        };
        request.ocr.then(|| self.desktop()).transpose()?;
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
        let within = |area: Rect, what: &str| {
            area.overlap(viewport.page).ok_or_else(|| {
                Error::invalid(format!("the {what} is empty, or lies outside the {}", self.whole_name()))
            })
        };
        let mut window = None;
        let whole = match (element, &request.area) {
            (Some(bounds), _) => {
                Rect { x: (bounds.x + visible.x).max(0.0), y: (bounds.y + visible.y).max(0.0), ..bounds }
            }
            (_, Some(Area::FullPage(true))) => viewport.page,
            (_, Some(Area::Region(region))) => {
                let is_finite = (region.x + region.y + region.width + region.height).is_finite();
                within(if is_finite { (*region).into() } else { Rect::default() }, "region")?
            }
            (_, Some(Area::WindowId(id))) => {
                within(window.insert(self.session.uncovered_window(id).await?).bounds, "window")?
            }
            (_, Some(Area::DisplayId(id))) => self.session.display(id).await?.bounds,
            _ => visible,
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
        self.note_screenshot(Frame { area, size, scroll: on_screen.then_some(visible.corner()), window });
        let texts = match request.ocr {
            true => self.session.presented_texts(self.session.desktop()?.read(area).await?),
            false => Vec::new(),
        };
        Ok(ScreenshotResponse {
            image,
            mime_type: if jpeg_quality.is_some() { "image/jpeg" } else { "image/png" }.to_owned(),
            size: Some(size),
            area: Some(area.into()),
            cut_height: (whole.height - area.height) as u32,
            scale: f64::from(size.width) / area.width,
            texts,
        })
    }
}
