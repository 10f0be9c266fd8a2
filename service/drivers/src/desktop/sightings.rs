//! Texts that OCR has found. Each is an element of the tree for as long as its pixels stay as they were.

use std::{collections::VecDeque, sync::Arc};

use image::{RgbImage, imageops::crop_imm};
use parking_lot::Mutex;
use touchline_desktop::ocr::{self, Reading};
use touchline_engine::{
    driver::{Desktop, TextBox, Window},
    model::Rect,
};
use touchline_proto::{Error, Result};

use super::desk::Desk;
use crate::tree::Element;

/// For so many selectors the matches are kept, as a drag has two and refs outlive their search.
const KEPT_SELECTORS: usize = 8;

struct Sighting {
    text: String,
    bounds: Rect,
    pixels: RgbImage,
    /// `None` in a menu.
    window: Option<String>,
}

/// An area's pixels.
type Shot = Arc<(Rect, RgbImage)>;

#[derive(Default)]
pub(super) struct Sightings {
    by_selector: Mutex<VecDeque<(String, Arc<[Sighting]>)>>,
    latest: Mutex<Option<(Shot, Arc<Reading>)>>,
}

pub(super) fn selector(text: &str, is_part: bool) -> String {
    format!("ocr{}={text}", if is_part { "*" } else { "" })
}

/// The least area of whole units that holds it.
fn rounded(Rect { x, y, width, height }: Rect) -> Rect {
    Rect { x: x.floor(), y: y.floor(), width: (x + width).ceil() - x.floor(), height: (y + height).ceil() - y.floor() }
}

fn part_of((area, pixels): &(Rect, RgbImage), part: Rect) -> RgbImage {
    let pixel = |units: f64| (units * f64::from(pixels.width()) / area.width).round() as u32;
    crop_imm(pixels, pixel(part.x - area.x), pixel(part.y - area.y), pixel(part.width), pixel(part.height)).to_image()
}

impl Desk {
    /// Of the part of `area` that is on the screen.
    pub async fn pixels(&self, area: Rect) -> Result<(Rect, RgbImage)> {
        let area = rounded(area)
            .overlap(self.whole().await?.0)
            .ok_or_else(|| Error::invalid("that area is outside the screen"))?;
        Ok((area, self.system.capture(area).await?))
    }

    /// The same pixels are read only once.
    pub async fn reading(&self, area: Rect) -> Result<(Shot, Arc<Reading>)> {
        let shot = Arc::new(self.pixels(area).await?);
        if let Some(known) = self.sightings.latest.lock().clone().filter(|(before, _)| *before == shot) {
            return Ok(known);
        }
        let reading = Arc::new(ocr::read(shot.1.clone(), shot.0).await?);
        Ok(self.sightings.latest.lock().insert((shot, reading)).clone())
    }

    /// Looks for a text in the selected app's windows and menus.
    pub async fn sight(&self, text: &str, is_part: bool) -> Result<()> {
        let mut windows = self.shown().await?;
        if let Some(front) = windows.first() {
            // If something stays over it, the rest of it can still be read.
            let _ = self.uncover(front, None).await?;
            windows = self.shown().await?;
        }
        let (menus, mut found) = (self.system.menus().await?, Vec::new());
        if let Some(area) = windows.iter().map(|window| window.bounds).reduce(Rect::union) {
            let (shot, reading) = self.reading(menus.iter().copied().fold(area, Rect::union)).await?;
            for TextBox { text, bounds, .. } in if is_part { reading.containing(text) } else { reading.saying(text) } {
                let (middle, bounds) = (bounds.centre(), rounded(bounds));
                let is_in_menu = menus.iter().any(|menu| menu.contains(middle));
                let window = self.system.window_at(middle).await?.filter(|_| !is_in_menu);
                // A title bar is its window's, but not the app's.
                if is_in_menu
                    || windows.iter().any(|own| Some(&own.id) == window.as_ref() && own.bounds.contains(middle))
                {
                    found.push(Sighting { text, bounds, pixels: part_of(&shot, bounds), window });
                }
            }
        }
        let (selector, mut kept) = (selector(text, is_part), self.sightings.by_selector.lock());
        kept.retain(|(other, _)| *other != selector);
        kept.push_front((selector, found.into()));
        kept.truncate(KEPT_SELECTORS);
        Ok(())
    }

    /// The elements of those that are still there, in one of `windows` or in a menu.
    pub async fn still_sighted(&self, windows: &[Window]) -> Result<Vec<Element>> {
        let (kept, mut elements) = (self.sightings.by_selector.lock().clone(), Vec::new());
        for (selector, all) in kept {
            for Sighting { text, bounds, pixels, window } in all.iter() {
                let own = windows.iter().find(|own| Some(&own.id) == window.as_ref());
                if own.is_some() == window.is_some() && self.pixels(*bounds).await.is_ok_and(|(_, now)| now == *pixels)
                {
                    elements.push(Element {
                        tag: selector.clone(),
                        attributes: vec![("ocr".into(), selector.clone())],
                        bounds: *bounds,
                        floats: true,
                        is_opaque: true,
                        is_unlisted: true,
                        is_sighted: true,
                        handle: own.map(|own| Arc::new(own.clone()) as _),
                        text: text.clone(),
                        ..Element::default()
                    });
                }
            }
        }
        Ok(elements)
    }
}
