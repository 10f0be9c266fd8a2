//! Getting a finger or a pointer onto an element: scrolling to it, clearing the keyboard away, and waiting for it to rest.
//!
//! Nothing in a native app can catch input that goes astray, so all of this is settled before any is sent.

use std::time::Duration;

use touchline_engine::{
    driver::{Pointer, Scrolled},
    input::{Aim, Finger},
    model::{Node, NodeId, Obstacle, Point, Readiness, Rect},
    plain_line,
};
use touchline_proto::{Error, Reason, Result};

use super::{Host, Layer, Screen, TreeSurface, reach::Presence};

const MAX_SCROLLS: usize = 50;
/// How much of a list one scroll moves, so that no row is skipped.
const SCROLL_SHARE: f64 = 0.6;
/// A shorter move could be taken for a tap.
const SHORTEST_SHARE: f64 = 0.06;
const SCROLL_TIME: Duration = Duration::from_millis(400);
const SCROLL_REST: Duration = Duration::from_millis(150);
/// Where in an element a touch is tried, along each side.
const SHARES: [f64; 5] = [0.5, 0.25, 0.75, 0.1, 0.9];
/// An element that pulses keeps its centre within this.
const REST_DISTANCE: f64 = 2.0;

fn points(area: Rect) -> impl Iterator<Item = Point> {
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

    /// The list that can bring an element closer, and where the element is.
    fn way_to(&self, place: usize) -> Option<(usize, Point)> {
        let is_far = |outer: &usize| self.reach[*outer].presence == Presence::ScrolledAway;
        let row = self.lineage_of(place).take_while(is_far).last().unwrap_or(place);
        let reach = self.reach[row];
        let list = reach.scroller.filter(|_| reach.is_visible() && !reach.behind_modal)?;
        Some((list, self.elements[row].bounds.centre()))
    }

    fn largest_list(&self) -> Option<usize> {
        let size = |place: &usize| self.reach[*place].shown.map_or(0, |shown| (shown.width * shown.height) as u64);
        self.subtree(0).filter(|place| self.elements[*place].scrolls && self.names[*place].is_line).max_by_key(size)
    }

    /// Differs once a list has moved, or on a screen with no list, anything.
    fn scroll_print(&self) -> u64 {
        let has_lists = self.largest_list().is_some();
        self.print(self.subtree(0).filter(|place| !has_lists || self.reach[*place].scroller.is_some()), has_lists)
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

    /// Scrolls by `length`, or by as much of that as one stroke can. Gives how far, or 0 if nothing moved.
    async fn stroke(
        &self,
        screen: &Screen,
        list: Option<usize>,
        direction: Point,
        length: f64,
    ) -> Result<Readiness<f64>> {
        let area = self.uncovered(screen, list).await?;
        if let (Some(list), false) = (list, H::POINTER == Pointer::Finger) {
            let length = if length == f64::MAX { area.extent(direction) * SCROLL_SHARE } else { length };
            return self.roll(screen, list, direction, length).await;
        }
        let extent = area.extent(direction);
        let length =
            length.min(extent * SCROLL_SHARE).max(screen.area.extent(direction) * SHORTEST_SHARE).min(extent * 0.9);
        let covers = list.map(|list| screen.covers(list)).unwrap_or_default();
        let across = Point { x: direction.y.abs(), y: direction.x.abs() };
        let fingers = SHARES.map(|share| {
            let middle = area.centre().moved(across, (share - 0.5) * area.extent(across));
            Finger { rest: SCROLL_REST, ..Finger::through(middle, direction, -length, SCROLL_TIME) }
        });
        let cover_at = |finger: &Finger| covers.iter().rfind(|(_, cover)| cover.contains(finger.from));
        let Some(finger) = fingers.iter().find(|finger| cover_at(finger).is_none()) else {
            return Ok(Err(cover_at(&fingers[0]).map_or(Obstacle::OutOfView, |(cover, _)| screen.covered_by(*cover))));
        };
        self.input(self.host.touch(&[*finger])).await?;
        Ok(Ok(if self.screen().await?.scroll_print() == screen.scroll_print() { 0.0 } else { length }))
    }

    async fn roll(&self, screen: &Screen, list: usize, direction: Point, length: f64) -> Result<Readiness<f64>> {
        // Over these the wheel would change a value, or move another list.
        let takes_wheel = |inner: usize| {
            let element = &screen.elements[inner];
            element.scrolls || matches!(element.role, "slider" | "spinbutton" | "combobox" | "tab")
        };
        let inner = screen.subtree(list).skip(1).filter(|inner| takes_wheel(*inner));
        let mut covers = screen.covers(list);
        covers.extend(inner.filter_map(|inner| Some((inner, screen.reach[inner].shown?))));
        let Some(area) = screen.reach[list].shown else { return Ok(Err(Obstacle::OutOfView)) };
        let edge = Point { x: area.x + area.width - 2.0, y: area.centre().y };
        let Some(at) = points(area).chain([edge]).find(|at| covers.iter().all(|(_, cover)| !cover.contains(*at)))
        else {
            return Ok(Err(screen.covered_by(covers[0].0)));
        };
        if let Err(obstacle) =
            self.input(self.host.roll(screen, list, at, Point::default().moved(direction, length))).await?
        {
            return Ok(Err(obstacle));
        }
        // It moves with the app's next frame.
        let first = self.screen().await?;
        let has_moved = first.scroll_print() != screen.scroll_print()
            || self.second_look(&first).await?.scroll_print() != screen.scroll_print();
        Ok(Ok(if has_moved { length } else { 0.0 }))
    }

    pub(super) async fn scroll_around(
        &self,
        from: Option<NodeId>,
        direction: Point,
        distance: u32,
    ) -> Result<Scrolled> {
        let mut left = f64::from(distance);
        for round in 0..MAX_SCROLLS {
            let screen = self.screen().await?;
            // What it started from may have scrolled away.
            let start = from.map(|from| screen.place(from)).filter(|place| round == 0 || place.is_ok()).transpose()?;
            let around = start.and_then(|start| screen.lineage_of(start).find(|outer| screen.elements[*outer].scrolls));
            let list = match H::POINTER {
                Pointer::Finger => around.or(screen.largest_list()).or(start).or(screen.modal()),
                _ => match around.or(screen.largest_list().filter(|_| from.is_none())) {
                    None => return Ok(Scrolled::NothingScrolls),
                    list => list,
                },
            };
            let blocked = |obstacle| Error::new(Reason::NotActionable, format!("the list {obstacle}"));
            if let (Some(modal), true) = (screen.modal(), list.is_some_and(|list| screen.reach[list].behind_modal)) {
                return Err(blocked(screen.covered_by(modal)));
            }
            let wanted = if distance == 0 { f64::MAX } else { left };
            let moved = self.stroke(&screen, list, direction, wanted).await?.map_err(blocked)?;
            left -= moved;
            if moved == 0.0 && round == 0 {
                return Ok(Scrolled::AtEnd);
            }
            if moved == 0.0 || left < 1.0 {
                break;
            }
        }
        Ok(Scrolled::Moved)
    }

    /// Scrolls until `look` finds nothing in the way, or scrolling is of no use.
    async fn scroll_for<T>(&self, node: NodeId, look: impl Fn(&Screen, usize) -> Readiness<T>) -> Result<Readiness<T>> {
        let mut scrolls_left = MAX_SCROLLS;
        loop {
            let screen = self.screen().await?;
            let place = screen.place(node)?;
            let outcome = look(&screen, place);
            let is_of_use = scrolls_left > 0 && matches!(outcome, Err(Obstacle::OutOfView | Obstacle::Covered(_)));
            let Some((list, at)) = screen.way_to(place).filter(|_| is_of_use) else { return Ok(outcome) };
            let area = self.uncovered(&screen, Some(list)).await?;
            let (across, down) = (at.x - area.centre().x, at.y - area.centre().y);
            let (direction, length) = match across.abs() > area.width / 2.0 {
                true => (Point { x: across.signum(), y: 0.0 }, across.abs()),
                false => (Point { x: 0.0, y: down.signum() }, down.abs()),
            };
            if length < area.extent(direction) / 8.0 {
                return Ok(outcome);
            }
            let has_moved = self.stroke(&screen, Some(list), direction, length).await?.is_ok_and(|moved| moved > 0.0);
            scrolls_left = if has_moved { scrolls_left - 1 } else { 0 };
        }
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
