//! Scrolling.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use touchline_proto::{
    Error, Reason, Result,
    v1::{Direction, ScrollRequest, ScrollResponse},
};

use super::{
    Session,
    call::{Attempt, Call, LONG_WAIT, Setback},
    pointer::Spot,
    resolve::blocked,
};
use crate::{
    driver::{Landmark, Scrolled},
    input::{Guard, Input},
    model::{NodeId, Obstacle, Point},
    selector::Target,
};

const WHEEL_DISTANCE: u32 = 400;
/// A list may load more rows once it has been scrolled to its end.
const STALLS_AT_THE_END: u32 = 2;
const STALL_PAUSE: Duration = Duration::from_millis(300);

/// The unit step of a direction, and what the end that it leads to is called.
pub(super) fn step(direction: Direction) -> Option<(Point, &'static str)> {
    let (x, y, end) = match direction {
        Direction::Up => (0.0, -1.0, "top"),
        Direction::Down => (0.0, 1.0, "bottom"),
        Direction::Left => (-1.0, 0.0, "left end"),
        Direction::Right => (1.0, 0.0, "right end"),
        Direction::Unspecified => return None,
    };
    Some((Point { x, y }, end))
}

/// One scroll's box, direction and length.
struct Push {
    spot: Option<Spot>,
    direction: Point,
    end: &'static str,
    distance: u32,
}

impl Session {
    pub async fn scroll(&self, request: ScrollRequest) -> Result<ScrollResponse> {
        let spot = Spot::optional("position", request.position.as_ref())?;
        let until = Target::optional(request.until.as_ref())?;
        let call = match until {
            Some(_) => self.patient_call(&request.tab_id, request.timeout, LONG_WAIT)?,
            None => self.call(&request.tab_id, request.timeout)?,
        };
        let Some((direction, end)) = step(request.direction()).or(until.as_ref().and(step(Direction::Down))) else {
            let target = spot.as_ref().and_then(Spot::target);
            let target = target.ok_or_else(|| Error::invalid("a scroll needs a direction or a locator"))?;
            let work = call.retry_on(target, || call.bring_into_view(target));
            return Ok(ScrollResponse { outcome: call.act(request.observe, work).await? });
        };
        let push = Push { spot, direction, end, distance: request.distance };
        let attempt = || async {
            match &until {
                Some(target) => call.scroll_until(target, &push).await,
                None => call.push(&push).await,
            }
        };
        let work = call.retry_on_any(until.as_ref().or(push.spot.as_ref().and_then(Spot::target)), attempt);
        Ok(ScrollResponse { outcome: call.act(request.observe, work).await? })
    }
}

impl Call<'_> {
    async fn bring_into_view(&self, target: &Target) -> Attempt<String> {
        let id = self.one(target).await?;
        if !self.description(id).await?.visible {
            return Err(blocked(target, Obstacle::Hidden));
        }
        self.surface.reveal(id).await?;
        Ok(String::new())
    }

    async fn push(&self, push: &Push) -> Attempt<String> {
        let from = match &push.spot {
            Some(Spot::Element { target, .. }) => Some(self.one(target).await?),
            Some(Spot::Point(point)) => {
                let point = self.on_screen(point).await?;
                super::step::note(|notes| notes.point = Some(point));
                self.surface.landmark(Landmark::At(point)).await?
            }
            None => None,
        };
        match self.surface.scroll(from, push.direction, push.distance).await? {
            Scrolled::Moved => Ok(String::new()),
            Scrolled::AtEnd => Err(Error::new(Reason::NoEffect, format!("already at the {}", push.end)).into()),
            Scrolled::NothingScrolls => {
                let distance = f64::from(if push.distance == 0 { WHEEL_DISTANCE } else { push.distance });
                self.turn_wheel(push.spot.as_ref(), from, Point::default().moved(push.direction, distance)).await
            }
        }
    }

    async fn scroll_until(&self, target: &Target, push: &Push) -> Attempt<String> {
        let missing = |when: &str| Error::new(Reason::NotFound, format!("nothing that shows matches {target} {when}"));
        let mut stalls = 0;
        while !self.matches(target).await?.iter().any(|found| found.visible) {
            if stalls >= STALLS_AT_THE_END && self.is_quiet() {
                return Err(missing(&format!("up to the {}", push.end)).into());
            }
            if Instant::now() >= self.deadline() {
                return Err(missing(&format!("after {:?} of scrolling", self.wait())).into());
            }
            stalls = match self.push(push).await {
                Err(Setback::Fail(error)) if error.reason == Reason::NoEffect => {
                    sleep(STALL_PAUSE).await;
                    self.surface.expire();
                    stalls + 1
                }
                moved => moved.map(|_| 0)?,
            };
        }
        self.bring_into_view(target).await
    }

    /// For maps, editors and lists that draw their own scrolling.
    async fn turn_wheel(&self, spot: Option<&Spot>, from: Option<NodeId>, delta: Point) -> Attempt<String> {
        let point = match spot {
            Some(spot) => self.locate(spot, None).await?.0,
            None => crate::model::Rect { x: 0.0, y: 0.0, ..self.surface.viewport().await?.visible }.centre(),
        };
        let under = if from.is_some() { from } else { self.surface.landmark(Landmark::At(point)).await? };
        let look = || async {
            let layout = match under {
                Some(id) => self.surface.layout_print(id).await.unwrap_or(Some(String::new())),
                None => Some(String::new()),
            };
            Ok::<_, Error>((layout, self.tree().await?.nodes))
        };
        self.send(&[Input::Move(point)], Guard::None).await?;
        let before = look().await?;
        self.send(&[Input::Wheel(delta)], Guard::None).await?;
        if before.0.is_none() {
            return Ok("the effect of the wheel on a canvas cannot be checked; take a screenshot".into());
        }
        let moved = || async {
            let unmoved = Setback::Wait(Error::new(Reason::NoEffect, "nothing here scrolls that way"));
            if look().await? == before { Err(unmoved) } else { Ok(String::new()) }
        };
        self.retry(moved).await.map_err(Setback::Fail)
    }
}
