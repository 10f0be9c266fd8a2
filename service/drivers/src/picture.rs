//! Screenshots and films, for back ends that give no more than pixels.

use std::{io::Cursor, sync::Arc, time::Duration};

use futures::{
    StreamExt,
    future::OptionFuture,
    stream::{self, BoxStream},
};
use image::{
    DynamicImage, ImageError, ImageFormat, ImageReader, ImageResult, RgbImage, codecs::jpeg::JpegEncoder, imageops,
};
use tokio::time::{Instant, sleep};
use touchline_engine::{driver::Capture, model::Rect};
use touchline_proto::{Error, Result};

const FRAME_SIDE: u32 = 960;
const FRAME_QUALITY: u8 = 70;
/// A screenshot holds the browser up, and the test needs the time more than the film does.
const PAUSE_PER_SHOT: u32 = 4;
const MIN_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(2);

/// A JPEG for a trace or a watcher.
pub(crate) type Frame = Arc<[u8]>;

/// A whole screen. This is the one place where a surface's coordinates become pixels.
pub(crate) struct Picture {
    pub encoded: Vec<u8>,
    /// The screen's width in the surface's coordinates. `None`: those are pixels.
    pub width: Option<f64>,
}

impl Picture {
    /// `capture.area` counts from the screen's corner.
    pub async fn cut(self, capture: Capture) -> Result<Vec<u8>> {
        let scale = self.scale()?;
        off_the_runtime(move || {
            let (width, height) = self.reader()?.into_dimensions()?;
            let Rect { x, y, width: across, height: down } = capture.area;
            let pixels = |units: f64, most: u32| ((units * scale).round() as u32).min(most);
            let (x, y) = (pixels(x, width - 1), pixels(y, height - 1));
            let size = (pixels(across, width - x).max(1), pixels(down, height - y).max(1));
            let is_as_wanted = size == (width, height) && capture.zoom >= 1.0 && capture.jpeg_quality.is_none();
            if is_as_wanted && self.reader()?.format() == Some(ImageFormat::Png) {
                return Ok(self.encoded);
            }
            as_asked(self.reader()?.decode()?.crop_imm(x, y, size.0, size.1), capture)
        })
        .await
    }

    /// Its pixels for each unit of the surface's coordinates.
    pub fn scale(&self) -> Result<f64> {
        let (width, _) = self.reader().and_then(ImageReader::into_dimensions).map_err(unreadable)?;
        Ok(self.width.map_or(1.0, |units| f64::from(width) / units))
    }

    fn reader(&self) -> ImageResult<ImageReader<Cursor<&[u8]>>> {
        Ok(ImageReader::new(Cursor::new(&*self.encoded)).with_guessed_format()?)
    }
}

/// What a frame can be made of.
pub(crate) trait Shot: Clone + PartialEq + Send + Sync + 'static {
    fn pixels(self) -> ImageResult<DynamicImage>;
}

impl Shot for Vec<u8> {
    fn pixels(self) -> ImageResult<DynamicImage> {
        image::load_from_memory(&self)
    }
}

impl Shot for RgbImage {
    fn pixels(self) -> ImageResult<DynamicImage> {
        Ok(self.into())
    }
}

pub(crate) async fn frame(shot: impl Shot) -> Result<Frame> {
    off_the_runtime(move || {
        let whole = shot.pixels()?;
        let zoom = f64::from(FRAME_SIDE) / f64::from(whole.width().max(whole.height()));
        encode(&shrunk(whole, zoom), Some(FRAME_QUALITY)).map(Frame::from)
    })
    .await
}

/// `pixels` are those of the capture's area.
pub(crate) async fn render(pixels: RgbImage, capture: Capture) -> Result<Vec<u8>> {
    off_the_runtime(move || as_asked(pixels.into(), capture)).await
}

/// Joins pictures of the viewport, each with the part of the page that it shows.
pub(crate) async fn stitch(tiles: Vec<(Picture, Rect)>, capture: Capture, scale: f64) -> Result<Vec<u8>> {
    off_the_runtime(move || {
        let (area, pixels) = (capture.area, |units: f64| (units * scale).round());
        let mut whole = DynamicImage::new_rgb8(pixels(area.width) as u32, pixels(area.height) as u32);
        // The last tile overlaps the one before, where it would repeat a fixed header.
        for (picture, shown) in tiles.iter().rev() {
            let tile =
                picture.reader()?.decode()?.crop_imm(0, 0, pixels(shown.width) as u32, pixels(shown.height) as u32);
            imageops::replace(&mut whole, &tile, pixels(shown.x - area.x) as i64, pixels(shown.y - area.y) as i64);
        }
        as_asked(whole, capture)
    })
    .await
}

/// A film made of screenshots. `shoot` gives `None` while there is none to be had.
pub(crate) fn film<S: Shot, F>(shoot: impl Fn() -> F + Send + Sync + 'static) -> BoxStream<'static, Vec<u8>>
where
    F: Future<Output = Option<S>> + Send,
{
    stream::unfold((shoot, None, Duration::ZERO), |(shoot, last, mut pause)| async move {
        loop {
            sleep(pause).await;
            let began = Instant::now();
            let shot = shoot().await.filter(|shot| Some(shot) != last.as_ref());
            let frame = OptionFuture::from(shot.clone().map(frame)).await;
            pause = (began.elapsed() * PAUSE_PER_SHOT).clamp(MIN_PAUSE, MAX_PAUSE);
            if let Some(Ok(frame)) = frame {
                return Some((frame.to_vec(), (shoot, shot, pause)));
            }
        }
    })
    .boxed()
}

fn as_asked(image: DynamicImage, capture: Capture) -> ImageResult<Vec<u8>> {
    encode(&shrunk(image, capture.zoom), capture.jpeg_quality.map(|quality| quality.min(100) as u8))
}

fn shrunk(image: DynamicImage, zoom: f64) -> DynamicImage {
    let side = |pixels: u32| ((f64::from(pixels) * zoom) as u32).max(1);
    if zoom >= 1.0 { image } else { image.thumbnail_exact(side(image.width()), side(image.height())) }
}

fn encode(image: &DynamicImage, jpeg_quality: Option<u8>) -> ImageResult<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    match jpeg_quality {
        Some(quality) => image.to_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))?,
        None => image.write_to(&mut bytes, ImageFormat::Png)?,
    }
    Ok(bytes.into_inner())
}

async fn off_the_runtime<T: Send + 'static>(work: impl FnOnce() -> ImageResult<T> + Send + 'static) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await.map_err(|error| Error::internal(error.to_string()))?;
    done.map_err(unreadable)
}

fn unreadable(error: ImageError) -> Error {
    Error::internal(format!("the screenshot cannot be read: {error}"))
}
