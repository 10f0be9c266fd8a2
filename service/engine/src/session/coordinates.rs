//! The one place where a caller's point, in whichever space, becomes a point of the viewport.

use touchline_proto::{
    Error, Reason, Result,
    v1::{Position, Size, Space},
};

use super::{
    call::{Attempt, Call, Setback},
    pointer::finite,
};
use crate::{
    driver::Window,
    model::{Obstacle, Point, Rect},
    view::quote,
};

/// A point, and what it counts from.
pub(super) struct Coordinates {
    point: Point,
    from: Origin,
}

/// With no scale, a screenshot has the screen's.
enum Origin {
    Viewport,
    Page,
    LatestScreenshot,
    Screenshot {
        corner: Point,
        scale: Option<f64>,
    },
    /// With no id, the selected app's front window.
    Window {
        id: String,
        scale: Option<f64>,
    },
}

impl Coordinates {
    pub fn new(point: Point, position: &Position) -> Result<Self> {
        let (id, scale) = (position.window_id.clone(), Some(position.scale).filter(|scale| *scale != 0.0));
        if scale.is_some_and(|scale| !(scale.is_finite() && scale > 0.0)) {
            return Err(Error::invalid("scale is a number above 0"));
        }
        let from = match (position.space(), id.is_empty(), position.origin, scale) {
            (Space::Unspecified | Space::Viewport, true, None, None) => Origin::Viewport,
            (Space::Page, true, None, None) => Origin::Page,
            (Space::Screenshot, true, None, None) => Origin::LatestScreenshot,
            (Space::Screenshot, true, Some(corner), scale) => {
                Origin::Screenshot { corner: finite("origin", corner)?, scale }
            }
            (Space::Screenshot, _, None, scale) => Origin::Window { id, scale },
            (Space::Window, _, None, None) | (Space::Unspecified, false, None, None) => {
                Origin::Window { id, scale: Some(1.0) }
            }
            _ => {
                let forms =
                    "a point is on the screen, in a window, or in a screenshot with either its origin or its window";
                return Err(Error::invalid(format!("{forms}; this one mixes those")));
            }
        };
        Ok(Self { point, from })
    }
}

impl From<Point> for Coordinates {
    fn from(point: Point) -> Self {
        Self { point, from: Origin::Viewport }
    }
}

/// What a screenshot showed.
#[derive(Debug, Clone)]
pub(super) struct Frame {
    pub area: Rect,
    pub size: Size,
    /// Where the page was scrolled to, when all of the area was on screen.
    pub scroll: Option<Point>,
    /// The one that it was of, as it was then.
    pub window: Option<Window>,
}

fn outside(point: Point, what: &str, Rect { width, height, .. }: Rect) -> Error {
    Error::invalid(format!("({}, {}) is outside the {what}, which is {width:.0} x {height:.0}", point.x, point.y))
}

fn inside(point: Point, what: &str, area: Rect) -> Result<Point> {
    (Rect { x: 0.0, y: 0.0, ..area }).contains(point).then_some(point).ok_or_else(|| outside(point, what, area))
}

impl Frame {
    fn to_page(&self, pixel: Point) -> Result<Point> {
        let image = Rect { x: 0.0, y: 0.0, width: self.size.width.into(), height: self.size.height.into() };
        let (Point { x, y }, area) = (inside(pixel, "screenshot", image)?, self.area);
        Ok(Point { x: area.x + x * area.width / image.width, y: area.y + y * area.height / image.height })
    }
}

impl Call<'_> {
    fn url(&self) -> String {
        self.surface.page().map(|page| page.url()).unwrap_or_default()
    }

    /// What messages call all that a point can be in.
    pub fn whole_name(&self) -> &'static str {
        if self.session.backend.desktop().is_some() { "screen" } else { "page" }
    }

    pub fn note_screenshot(&self, frame: Frame) {
        let taken = Some((self.url(), frame));
        self.session.state.lock().views.entry(self.surface.id().to_owned()).or_default().screenshot = taken;
    }

    fn latest_screenshot(&self) -> Option<Frame> {
        let (url, frame) = self.session.state.lock().views.get(self.surface.id())?.screenshot.clone()?;
        (url == self.url()).then_some(frame)
    }

    /// The point in the viewport's coordinates, scrolled into view or with its window in front if its space allows that.
    pub async fn on_screen(&self, Coordinates { point, from }: &Coordinates) -> Attempt<Point> {
        let (point, viewport) = (*point, self.surface.viewport().await?);
        let unscaled = |scale: &Option<f64>| Point::default().moved(point, 1.0 / scale.unwrap_or(viewport.scale));
        let (in_page, scroll) = match (from, self.latest_screenshot()) {
            (Origin::Page, _) => (inside(point, self.whole_name(), viewport.page)?, None),
            (Origin::Screenshot { corner, scale }, _) => {
                (inside(corner.moved(unscaled(scale), 1.0), self.whole_name(), viewport.page)?, None)
            }
            (Origin::Window { id, scale }, _) => return self.in_window(id, unscaled(scale), viewport.page).await,
            (Origin::LatestScreenshot, Some(frame)) => match &frame.window {
                Some(then) => {
                    let offset = frame.to_page(point)?.moved(then.bounds.corner(), -1.0);
                    return self.in_window(&then.id, offset, viewport.page).await;
                }
                None => (frame.to_page(point)?, frame.scroll),
            },
            _ if self.session.backend.desktop().is_some() => return Ok(inside(point, "screen", viewport.visible)?),
            _ => return Ok(inside(point, "viewport", viewport.visible)?),
        };
        let mut visible = viewport.visible;
        let centred = Point { x: in_page.x - visible.width / 2.0, y: in_page.y - visible.height / 2.0 };
        // Fixed elements are where the screenshot shows them only at its own scroll position.
        let scroll = scroll.filter(|scroll| *scroll != visible.corner());
        if let Some(to) = scroll.or((!visible.contains(in_page)).then_some(centred)) {
            self.surface.scroll_to(to).await?;
            visible = self.surface.viewport().await?.visible;
        }
        if !visible.contains(in_page) {
            return Err(Error::new(Reason::NotActionable, "the point cannot be scrolled into view").into());
        }
        Ok(in_page.moved(visible.corner(), -1.0))
    }

    async fn in_window(&self, id: &str, offset: Point, screen: Rect) -> Attempt<Point> {
        let window = self.session.window(id).await?;
        let point = window.bounds.corner().moved(inside(offset, "window", window.bounds)?, 1.0);
        inside(point, "screen", screen)?;
        let blocked = |obstacle| format!("that point of the window {} {obstacle}", quote(&window.title));
        let readiness = self.session.desktop()?.uncover(&window, Some(point)).await?;
        readiness.map_err(|obstacle| Setback::Wait(Error::new(Reason::NotActionable, blocked(obstacle))))?;
        match self.session.window(&window.id).await?.bounds == window.bounds {
            true => Ok(point),
            false => Err(Setback::Busy(Error::new(Reason::NotActionable, blocked(Obstacle::Moving)))),
        }
    }
}
