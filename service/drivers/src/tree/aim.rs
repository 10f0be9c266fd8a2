//! Getting a finger or a pointer onto an element: scrolling to it, clearing the keyboard away, and waiting for it to rest.
//!
//! Nothing in a native app can catch input that goes astray, so all of this is settled before any is sent.

use touchline_engine::{
    driver::Pointer,
    input::Aim,
    model::{Node, NodeId, Obstacle, Point, Readiness, Rect},
    plain_line,
};
use touchline_proto::Result;

use super::{Host, Layer, Screen, TreeSurface, reach::Presence};

/// Where in an element a touch is tried, along each side.
pub(super) const SHARES: [f64; 5] = [0.5, 0.25, 0.75, 0.1, 0.9];
/// An element that pulses keeps its centre within this.
const REST_DISTANCE: f64 = 2.0;

pub(super) fn points(area: Rect) -> impl Iterator<Item = Point> {
    let at = move |across: f64, down: f64| Point { x: area.x + area.width * across, y: area.y + area.height * down };
    SHARES.into_iter().flat_map(move |down| SHARES.map(|across| at(across, down)))
}

/// What is left of `area` above or below a bar.
fn beside(area: Rect, bar: Rect) -> Rect {
    let Some(bar) = area.overlap(bar) else { return area };
    let (above, below) = (bar.y - area.y, area.y + area.height - bar.y - bar.height);
    if above >= below { Rect { height: above, ..area } } else { Rect { y: bar.y + bar.height, height: below, ..area } }
}

impl Screen {
    pub fn covered_by(&self, cover: usize) -> Obstacle {
        Obstacle::Covered(plain_line(&Node { value: None, ..self.node(cover) }))
    }

    /// A point at which a touch gets to the element.
    pub fn spot(&self, place: usize, offset: Option<Point>) -> Readiness<Point> {
        let (element, reach) = (&self.elements[place], &self.reach[place]);
        let shown = match (reach.presence, reach.shown, self.modal()) {
            (.., Some(modal)) if reach.behind_modal => return Err(self.covered_by(modal)),
            (Presence::OnScreen, Some(shown), _) => shown,
            (Presence::ScrolledAway, ..) => return Err(Obstacle::OutOfView),
            _ => return Err(self.covers(place).last().map_or(Obstacle::Hidden, |(cover, _)| self.covered_by(*cover))),
        };
        let inner = || self.subtree(place).skip(1).filter_map(|inner| Some((inner, self.reach[inner].shown?)));
        let mut covers = self.covers(place);
        let candidates: Vec<_> = match offset {
            Some(offset) => vec![Point { x: element.bounds.x, y: element.bounds.y }.moved(offset, 1.0)],
            // On iOS a switch may be as wide as its row, around the one that can be tapped.
            None => match inner().find(|it| element.checked.is_some() && self.elements[it.0].tag == element.tag) {
                Some((_, knob)) => points(knob).collect(),
                None => points(shown).collect(),
            },
        };
        // A row's own buttons are not the row.
        let is_another =
            |inner: usize| self.elements[inner].is_control && self.names[inner].name != self.names[place].name;
        let own = covers.len();
        covers.extend(inner().filter(|it| offset.is_none() && element.is_control && is_another(it.0)));
        let cover_at = |point: &Point| covers.iter().rposition(|(_, area)| area.contains(*point));
        let mut on_screen = candidates.iter().filter(|point| shown.contains(**point));
        match (on_screen.clone().find(|point| cover_at(point).is_none()), on_screen.next().and_then(cover_at)) {
            (Some(free), _) => Ok(*free),
            (_, Some(cover)) if cover >= own && self.names[covers[cover].0].name.is_empty() => Ok(candidates[0]),
            (_, Some(cover)) => Err(self.covered_by(covers[cover].0)),
            _ => Err(Obstacle::OutOfView),
        }
    }

    fn own_keyboard(&self) -> Option<Rect> {
        let shows = |place: &usize| self.elements[*place].layer == Layer::Keyboard && !self.elements[*place].hidden;
        self.reach[self.subtree(0).find(shows)?].shown
    }

    fn is_under_own_keyboard(&self, place: usize) -> bool {
        let is_key = self.lineage_of(place).any(|outer| self.elements[outer].layer == Layer::Keyboard);
        let shown = self.reach[place].shown.filter(|_| !is_key && !self.reach[place].behind_modal);
        self.own_keyboard().zip(shown).is_some_and(|(keyboard, shown)| keyboard.contains(shown.centre()))
    }

    fn is_at_rest(&self, place: usize, despite_motion: bool) -> bool {
        let now = self.elements[place].bounds;
        self.earlier_bounds(place).is_some_and(|then| {
            let (from, to) = (then.centre(), now.centre());
            (from.x - to.x).hypot(from.y - to.y) <= REST_DISTANCE
                || (despite_motion
                    && (from.x - to.x).abs() < now.width / 8.0
                    && (from.y - to.y).abs() < now.height / 8.0)
        })
    }
}

impl<H: Host> TreeSurface<H> {
    /// Where the keyboard is, if it may be over `area`.
    async fn keyboard_over(&self, screen: &Screen, area: Rect) -> Result<Option<Rect>> {
        let is_low = area.y + area.height > screen.area.height * 0.4;
        let keyboard = match screen.own_keyboard() {
            None if is_low => *screen.keyboard.get_or_try_init(|| self.host.keyboard(screen)).await?,
            known => known,
        };
        Ok(keyboard.filter(|keyboard| keyboard.overlap(area).is_some()))
    }

    /// The part of an element, or of the screen, that no bar and no keyboard is over.
    pub(super) async fn uncovered(&self, screen: &Screen, place: Option<usize>) -> Result<Rect> {
        let area = place.and_then(|place| screen.reach[place].shown).unwrap_or(screen.area);
        let is_bar = |other: &usize| {
            screen.elements[*other].layer == Layer::Bar
                && screen.reach[*other].presence == Presence::OnScreen
                && place.is_none_or(|place| screen.elements[place].scrolls && !screen.subtree(*other).contains(&place))
        };
        let bars = screen.subtree(0).filter(is_bar).filter_map(|bar| screen.reach[bar].shown);
        let left = bars.chain(self.keyboard_over(screen, area).await?).fold(area, beside);
        Ok(if left.height >= 1.0 { left } else { area })
    }

    /// Gets an element on screen and in front. The keyboard may be over it.
    pub(super) async fn approach(&self, node: NodeId) -> Result<Readiness<()>> {
        let look = |screen: &Screen, place| match screen.spot(place, None) {
            Err(_) if screen.is_under_own_keyboard(place) => Ok(()),
            Err(Obstacle::OutOfView) if H::POINTER == Pointer::None => Ok(()),
            spot => spot.map(drop),
        };
        self.scroll_for(node, look).await
    }

    pub(super) async fn aim_at(&self, node: NodeId, aim: Aim) -> Result<Readiness<Point>> {
        let (mut has_looked_again, mut has_hidden_keyboard) = (false, false);
        loop {
            let screen = self.screen().await?;
            let place = screen.place(node)?;
            if aim.needs_enabled && screen.is_disabled(place) {
                return Ok(Err(Obstacle::Disabled));
            }
            if H::POINTER == Pointer::None {
                let point = screen.bounds(place).centre();
                return match screen.reach[place].is_visible() {
                    true => Ok(self.host.admit(&screen, place, point).await?.map(|()| point)),
                    false => Ok(Err(Obstacle::Hidden)),
                };
            }
            let spot = match screen.is_under_own_keyboard(place) {
                true if !has_hidden_keyboard => screen.spot(place, aim.offset),
                _ => self.scroll_for(node, |screen, place| screen.spot(place, aim.offset)).await?,
            };
            let screen = self.screen().await?;
            let place = screen.place(node)?;
            let is_under_keyboard = match spot {
                Ok(Point { x, y }) if screen.own_keyboard().is_none() => {
                    self.keyboard_over(&screen, Rect { x, y, width: 1.0, height: 1.0 }).await?.is_some()
                }
                _ => spot.is_err() && screen.is_under_own_keyboard(place),
            };
            if is_under_keyboard {
                if std::mem::replace(&mut has_hidden_keyboard, true) {
                    return Ok(Err(Obstacle::Covered("the keyboard".into())));
                }
                // Whether it has gone shows in the next round.
                let _ = self.input(self.host.hide_keyboard()).await;
            } else if spot.is_err() {
                return Ok(spot);
            } else if let (Ok(point), true) = (spot, screen.is_at_rest(place, aim.despite_motion)) {
                return Ok(self.host.admit(&screen, place, point).await?.map(|()| point));
            } else if std::mem::replace(&mut has_looked_again, true) {
                return Ok(Err(Obstacle::Moving));
            } else {
                self.second_look(&screen).await?;
            }
        }
    }
}
