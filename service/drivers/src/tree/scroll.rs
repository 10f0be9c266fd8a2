//! Scrolling lists, by a finger or by the wheel.

use std::time::Duration;

use touchline_engine::{
    driver::{Pointer, Scrolled},
    input::Finger,
    model::{NodeId, Obstacle, Point, Readiness},
};
use touchline_proto::{Error, Reason, Result};

use super::{
    Host, Screen, TreeSurface,
    aim::{SHARES, points},
    reach::Presence,
};

const MAX_SCROLLS: usize = 50;
/// How much of a list one scroll moves, so that no row is skipped.
const SCROLL_SHARE: f64 = 0.6;
/// A shorter move could be taken for a tap.
const SHORTEST_SHARE: f64 = 0.06;
const SCROLL_TIME: Duration = Duration::from_millis(400);
const SCROLL_REST: Duration = Duration::from_millis(150);

impl Screen {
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
}

impl<H: Host> TreeSurface<H> {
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
    pub(super) async fn scroll_for<T>(
        &self,
        node: NodeId,
        look: impl Fn(&Screen, usize) -> Readiness<T>,
    ) -> Result<Readiness<T>> {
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
}
