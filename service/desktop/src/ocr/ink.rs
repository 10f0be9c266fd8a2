//! Makes a screen look like print: black letters on white, without the boxes and lines that confuse a reader of pages.

use image::{GrayImage, Luma};

/// No stroke of an ordinary letter is as long, across or down.
const FLAT_RUN: [usize; 2] = [20, 22];
/// Pixels that differ by no more than this from their neighbour are of one surface.
const TOLERANCE: u8 = 3;
/// Brings the grey of a disabled label over the threshold.
const GAIN: f32 = 1.5;

/// For each pixel of a row or a column, whether it is in a long run of one shade.
fn flat(line: &[u8], least: usize) -> impl Iterator<Item = bool> {
    line.chunk_by(|one, next| one.abs_diff(*next) <= TOLERANCE)
        .flat_map(move |run| std::iter::repeat_n(run.len() >= least, run.len()))
}

/// Each pixel is as dark as it differs from the surface that it is on, which is the nearest flat run above it.
pub(super) fn ink(grey: &GrayImage) -> GrayImage {
    let (width, height) = (grey.width() as usize, grey.height() as usize);
    let across: Vec<_> = grey.chunks(width).flat_map(|row| flat(row, FLAT_RUN[0])).collect();
    let mut page = GrayImage::from_pixel(grey.width(), grey.height(), Luma([u8::MAX]));
    for x in 0..width {
        let column: Vec<_> = (0..height).map(|y| grey.as_raw()[y * width + x]).collect();
        let mut surface = column[0];
        for (y, (shade, is_upright)) in column.iter().zip(flat(&column, FLAT_RUN[1])).enumerate() {
            if across[y * width + x] || is_upright {
                surface = *shade;
            }
            page[(x as u32, y as u32)] = Luma([u8::MAX - (f32::from(shade.abs_diff(surface)) * GAIN) as u8]);
        }
    }
    page
}
