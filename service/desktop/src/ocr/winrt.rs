//! Windows' own OCR, in the user's languages.

use image::RgbImage;
use touchline_engine::driver::TextBox;
use touchline_proto::{Error, Reason, Result};
use windows::{
    Graphics::Imaging::{BitmapPixelFormat, SoftwareBitmap},
    Media::Ocr::{OcrEngine, OcrLine, OcrWord},
    Security::Cryptography::CryptographicBuffer,
};

use crate::rect;

fn failed(cause: impl std::fmt::Display) -> Error {
    let advice = "add a language with optical character recognition in Settings > Time & language";
    Error::new(Reason::Unavailable, format!("Windows cannot read the picture ({cause}); {advice}"))
}

/// Lines of words, in the picture's pixels.
pub(super) async fn words(picture: RgbImage) -> Result<Vec<Vec<TextBox>>> {
    tokio::task::spawn_blocking(move || recognize(&picture).map_err(failed)).await.map_err(failed)?
}

fn recognize(picture: &RgbImage) -> windows::core::Result<Vec<Vec<TextBox>>> {
    let bgra: Vec<u8> = picture.pixels().flat_map(|pixel| [pixel[2], pixel[1], pixel[0], u8::MAX]).collect();
    let (buffer, width, height) =
        (CryptographicBuffer::CreateFromByteArray(&bgra)?, picture.width() as i32, picture.height() as i32);
    let bitmap = SoftwareBitmap::CreateCopyFromBuffer(&buffer, BitmapPixelFormat::Bgra8, width, height)?;
    let read = OcrEngine::TryCreateFromUserProfileLanguages()?.RecognizeAsync(&bitmap)?.join()?;
    let word = |word: OcrWord| {
        let told = word.BoundingRect()?;
        // It tells no confidence.
        Ok(TextBox {
            text: word.Text()?.to_string(),
            bounds: rect(told.X, told.Y, told.Width, told.Height),
            confidence: 1.0,
        })
    };
    read.Lines()?.into_iter().map(|line: OcrLine| line.Words()?.into_iter().map(word).collect()).collect()
}
