//! macOS's Vision framework.

use std::io::Cursor;

use image::{ImageFormat, RgbImage};
use objc2::{AnyThread, rc::autoreleasepool};
use objc2_foundation::{NSArray, NSData, NSDictionary, NSRange};
use objc2_vision::{VNImageRequestHandler, VNRecognizeTextRequest, VNRecognizedText, VNRequest};
use touchline_engine::{driver::TextBox, model::Rect};
use touchline_proto::{Error, Reason, Result};

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(Reason::Unavailable, format!("Vision cannot read the picture ({cause}); it needs macOS 10.15 or later"))
}

/// Lines of words, in the picture's pixels.
pub(super) async fn words(picture: RgbImage) -> Result<Vec<Vec<TextBox>>> {
    tokio::task::spawn_blocking(move || autoreleasepool(|_| recognize(&picture))).await.map_err(failed)?
}

fn recognize(picture: &RgbImage) -> Result<Vec<Vec<TextBox>>> {
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, ImageFormat::Png).map_err(failed)?;
    let (data, request) = (NSData::with_bytes(file.get_ref()), VNRecognizeTextRequest::new());
    // Labels are not prose.
    request.setUsesLanguageCorrection(false);
    let handler =
        VNImageRequestHandler::initWithData_options(VNImageRequestHandler::alloc(), &data, &NSDictionary::new());
    handler.performRequests_error(&NSArray::<VNRequest>::from_slice(&[&request])).map_err(failed)?;
    let lines = request.results().into_iter().flatten().filter_map(|line| line.topCandidates(1).firstObject());
    Ok(lines.map(|line| words_of(&line, picture)).collect())
}

#[allow(unsafe_code, reason = "the bindings mark these two methods so")]
fn words_of(line: &VNRecognizedText, picture: &RgbImage) -> Vec<TextBox> {
    let (text, mut start) = (line.string().to_string(), 0);
    let (across, down) = (f64::from(picture.width()), f64::from(picture.height()));
    let word = |word: &str| {
        let range = NSRange::new(start, word.encode_utf16().count());
        start += range.length + 1;
        // SAFETY: the range is within the line's own text, and the box is a plain value.
        let told = unsafe { line.boundingBoxForRange_error(range).ok().filter(|_| !word.is_empty())?.boundingBox() };
        // It is in shares of the picture, and counts from the bottom.
        let (width, height) = (told.size.width * across, told.size.height * down);
        let bounds = Rect { x: told.origin.x * across, y: (1.0 - told.origin.y) * down - height, width, height };
        Some(TextBox { text: word.into(), bounds, confidence: line.confidence().into() })
    };
    text.split(' ').filter_map(word).collect()
}
