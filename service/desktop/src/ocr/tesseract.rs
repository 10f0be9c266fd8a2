//! The `tesseract` program.

use std::{env, io, process::Stdio};

use image::{GrayImage, RgbImage, imageops};
use tokio::{io::AsyncWriteExt, process::Command};
use touchline_engine::driver::TextBox;
use touchline_proto::{Error, Reason, Result, clip};

use super::ink::ink;
use crate::rect;

/// It is made for print, whose letters have more pixels than a screen's.
const ZOOM: u32 = 2;
const AS_BLOCK: &str = "6";
const AS_SPARSE_TEXT: &str = "11";
/// Below this it is mostly reading icons and borders.
const MIN_CONFIDENCE: f64 = 0.2;

/// Lines of words, in the picture's pixels.
pub(super) async fn words(picture: RgbImage) -> Result<Vec<Vec<TextBox>>> {
    let prepare = move || {
        let grey = imageops::grayscale(&picture);
        [enlarged(&grey), enlarged(&ink(&grey))]
    };
    let [plain, inked] =
        tokio::task::spawn_blocking(prepare).await.map_err(|error| Error::internal(error.to_string()))?;
    // As one block it finds lone characters and labels in boxes, and as sparse text what stands apart or is large.
    let tables: [_; 2] = tokio::try_join!(run(&inked, AS_BLOCK), run(&plain, AS_SPARSE_TEXT))?.into();
    Ok(tables.iter().flat_map(|table| parse(table)).collect())
}

/// As a PGM file.
fn enlarged(grey: &GrayImage) -> Vec<u8> {
    let large = imageops::resize(grey, grey.width() * ZOOM, grey.height() * ZOOM, imageops::FilterType::CatmullRom);
    [format!("P5 {} {} 255\n", large.width(), large.height()).into_bytes(), large.into_raw()].concat()
}

async fn run(picture: &[u8], mode: &str) -> Result<String> {
    let program = env::var_os("TOUCHLINE_TESSERACT").unwrap_or("tesseract".into());
    let languages = env::var("TOUCHLINE_OCR_LANGUAGES").unwrap_or("eng".into());
    let mut command = Command::new(program);
    command.args(["stdin", "stdout", "--psm", mode, "-l", &languages, "-c", "tessedit_create_tsv=1"]);
    // Its threads only wait for each other.
    command
        .env("OMP_THREAD_LIMIT", "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    let output = async {
        let mut child = command.spawn()?;
        let mut input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        // If it stops reading, its exit tells why.
        tokio::join!(async move { input.write_all(picture).await }, child.wait_with_output()).1
    };
    let output = output.await.map_err(|cause| {
        let message =
            format!("OCR needs Tesseract, which cannot be started ({cause}); run `sudo apt-get install tesseract-ocr`");
        Error::new(Reason::Unavailable, message)
    })?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    // With one of several languages missing, it goes on without.
    if !output.status.success() || complaint.contains("Failed loading language") {
        let cause = complaint.lines().find(|line| line.contains("language")).unwrap_or(complaint.trim());
        let advice = format!("install its data for {languages}, or change TOUCHLINE_OCR_LANGUAGES");
        return Err(Error::new(Reason::Unavailable, format!("Tesseract failed ({}); {advice}", clip(cause, 300))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Each row has a level, four numbers that name its line, the word's own, its box, its confidence and its text.
fn parse(table: &str) -> Vec<Vec<TextBox>> {
    let word = |row: &str| {
        let cells: Vec<_> = row.splitn(12, '\t').collect();
        let ["5", line @ .., _, left, top, width, height, confidence, text] = &cells[..] else { return None };
        let number = |cell: &str| cell.parse::<f64>().ok().filter(|number| number.is_finite());
        let [x, y, width, height] = [left, top, width, height].map(|cell| Some(number(cell)? / f64::from(ZOOM)));
        let word = TextBox {
            text: text.trim().into(),
            bounds: rect(x?, y?, width?, height?),
            confidence: number(confidence)? / 100.0,
        };
        (!word.text.is_empty() && word.confidence >= MIN_CONFIDENCE).then(|| (line.join(" "), word))
    };
    let words: Vec<_> = table.lines().filter_map(word).collect();
    words
        .chunk_by(|one, next| one.0 == next.0)
        .map(|line| line.iter().map(|(_, word)| word.clone()).collect())
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_word_is_read_back_whatever_is_around_it(text in "[!-~é日]{1,8}", x in 0..999u32, noise in "[0-4\t\n.a-]{0,30}") {
            let table = format!("{noise}\n5\t1\t1\t1\t1\t1\t{}\t20\t40\t10\t96\t{text}\r\n{noise}", x * ZOOM);
            prop_assert_eq!(parse(&table), [[TextBox { text, bounds: rect(x, 10, 20, 5), confidence: 0.96 }]]);
        }
    }
}
