//! Dragging, by the pointer alone or with the platform's drag and drop.

use std::time::Duration;

use futures::future::OptionFuture;
use touchline_proto::{
    Error, Reason, Result,
    v1::{DragRequest, DragResponse, drag_request::End},
};

use super::{
    Session,
    call::{Attempt, Call, Setback, unchecked},
    pointer::{Spot, finite, missed},
    touch,
};
use crate::{
    driver::{Landmark, Pointer},
    input::{Button, Delivery, Finger, Gesture, Guard, Input},
    model::{Flag, NodeId, Point},
    view::line,
};

const STEPS: u32 = 8;
/// Far enough for browsers and libraries to see a drag begin.
const LIFT_DISTANCE: f64 = 10.0;
/// Phones lift an item at a long press.
const LIFT_TIME: Duration = Duration::from_millis(800);
const DROP_TIME: Duration = Duration::from_millis(200);

enum Goal {
    Spot(Spot),
    Delta(Point),
}

/// A drag that has begun.
struct Grip {
    source: Option<NodeId>,
    start: Point,
    pointer: Point,
    destination: Option<NodeId>,
    layout: Option<String>,
    content: Vec<String>,
}

fn path(from: Point, to: Point, steps: u32) -> impl Iterator<Item = Input> {
    (1..=steps).map(move |step| {
        let share = f64::from(step) / f64::from(steps);
        Input::Move(Point { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share })
    })
}

/// Lines that only have other numbers are a clock's doing, unless they have changed places.
fn differs(before: &[String], after: &[String]) -> bool {
    let words = |line: &String| line.replace(|c: char| c.is_ascii_digit(), "");
    let moved = before.iter().zip(after).any(|(old, new)| old != new && before.contains(new) && after.contains(old));
    moved || !before.iter().map(words).eq(after.iter().map(words))
}

impl Session {
    pub async fn drag(&self, request: DragRequest) -> Result<DragResponse> {
        let source = Spot::required("source", request.source.as_ref())?;
        let goal = match &request.end {
            Some(End::Destination(position)) => Goal::Spot(Spot::required("destination", Some(position))?),
            Some(End::Delta(delta)) => Goal::Delta(finite("delta", *delta)?),
            None => return Err(Error::invalid("a drag needs a destination or a delta")),
        };
        let call = self.call(&request.tab_id, request.timeout)?;
        let button = request.button().into();
        call.need_button(button)?;
        let travel = touch::duration(request.duration, touch::TRAVEL_TIME)?;
        let work = async {
            if call.pointer() == Pointer::Finger {
                let grip = call.retry_on_any(source.target(), || call.carry(&source, &goal, travel)).await?;
                return unchecked(call.retry(|| call.drag_effect(&grip)).await);
            }
            call.need_mouse("")?;
            let grip = call.retry_on_any(source.target(), || call.pick_up(&source, &goal, button)).await?;
            let end = call.retry(|| call.end_point(&grip, &goal)).await?;
            // Drop targets hear of a drag on the move after the one that enters them.
            let moves = path(grip.pointer, end, STEPS).chain([Input::Move(end)]);
            let inputs: Vec<_> = moves.chain([Input::Release { button, count: 1 }]).collect();
            match call.send(&inputs, Guard::Drop).await? {
                Delivery::Dropped => Ok(String::new()),
                _ => unchecked(call.retry(|| call.drag_effect(&grip)).await),
            }
        };
        Ok(DragResponse { outcome: call.act(request.observe, work).await? })
    }
}

impl Call<'_> {
    async fn pick_up(&self, source: &Spot, goal: &Goal, button: Button) -> Attempt<Grip> {
        let (toward, destination) = match goal {
            // It may show only once the drag has begun, but it has to be there.
            Goal::Spot(Spot::Element { target, .. }) => {
                let id = self.one(target).await?;
                (Some(self.surface.bounds(id).await?.centre()), Some(id))
            }
            Goal::Spot(Spot::Point(point)) => (Some(self.on_screen(point).await?), None),
            Goal::Delta(_) => (None, None),
        };
        let content = self.content().await?;
        let (start, named) = self.locate(source, Some(Gesture::Drag)).await?;
        let id = if named.is_some() { named } else { self.surface.landmark(Landmark::At(start)).await? };
        let layout = match id {
            Some(id) => self.surface.layout_print(id).await?,
            None => None,
        };
        let delta = match (goal, toward) {
            (Goal::Delta(delta), _) => *delta,
            (_, toward) => toward.map(|to| Point { x: to.x - start.x, y: to.y - start.y }).unwrap_or_default(),
        };
        let share = LIFT_DISTANCE / delta.x.hypot(delta.y).max(LIFT_DISTANCE);
        let pointer = Point { x: start.x + delta.x * share, y: start.y + delta.y * share };

        let press = [Input::Move(start), Input::Press { button, count: 1 }];
        let delivery = self.send(&press, named.map_or(Guard::None, Guard::Target)).await?;
        if let (Delivery::Swallowed { .. }, Some(target)) = (delivery, source.target()) {
            self.surface.release();
            return Err(missed(target));
        }
        self.send(&path(start, pointer, 2).collect::<Vec<_>>(), Guard::None).await?;
        Ok(Grip { source: id, start, pointer, destination, layout, content })
    }

    /// A touch cannot be paused, so both of its ends have to be on screen at once.
    async fn carry(&self, source: &Spot, goal: &Goal, travel: Duration) -> Attempt<Grip> {
        let (start, id) = self.locate(source, Some(Gesture::Drag)).await?;
        let content = self.content().await?;
        let id = if id.is_some() { id } else { self.surface.landmark(Landmark::At(start)).await? };
        let layout = OptionFuture::from(id.map(|id| self.surface.layout_print(id))).await.transpose()?.flatten();
        let end = match goal {
            Goal::Delta(delta) => self.on_screen(&start.moved(*delta, 1.0).into()).await?,
            Goal::Spot(spot) => self.locate(spot, None).await?.0,
        };
        if self.locate(source, Some(Gesture::Drag)).await?.0 != start {
            return Err(Error::new(Reason::NotActionable, "the ends of the drag are not on screen together").into());
        }
        self.touch(&[Finger { from: start, hold: LIFT_TIME, to: end, travel, rest: DROP_TIME }]).await?;
        Ok(Grip { source: id, start, pointer: end, destination: None, layout, content })
    }

    async fn end_point(&self, grip: &Grip, goal: &Goal) -> Attempt<Point> {
        match (goal, grip.destination) {
            (Goal::Delta(delta), _) => match grip.start.moved(*delta, 1.0) {
                // A screen's pointer would stop at its edge.
                end if self.surface.native().is_some() => self.on_screen(&end.into()).await,
                end => Ok(end),
            },
            (Goal::Spot(Spot::Element { target, offset }), Some(known)) => {
                // Libraries copy the dragged element, after which a selector may match twice.
                let id = if self.description(known).await.is_ok() { known } else { self.one(target).await? };
                match self.aim(target, id, *offset, None).await {
                    // What covers it is usually the thing being dragged.
                    Err(Setback::Wait(_)) if self.description(id).await?.visible => {
                        let bounds = self.surface.bounds(id).await?;
                        Ok(offset
                            .map_or(bounds.centre(), |offset| Point { x: bounds.x + offset.x, y: bounds.y + offset.y }))
                    }
                    aimed => aimed,
                }
            }
            (Goal::Spot(spot), _) => Ok(self.locate(spot, None).await?.0),
        }
    }

    /// What the page says, without the controls that merely hovering may show or hide.
    async fn content(&self) -> Result<Vec<String>> {
        let nodes = self.tree().await?.nodes.into_iter();
        let hovers = self.pointer() == Pointer::Mouse;
        let lasting = nodes.filter(|node| {
            !hovers || !matches!(&*node.role, "button" | "link" | "tooltip") || node.has(Flag::Draggable)
        });
        Ok(lasting.map(|node| line(&node, None)).collect())
    }

    async fn drag_effect(&self, grip: &Grip) -> Attempt<String> {
        let no_effect = Error::new(Reason::NoEffect, "the drag dropped, moved and changed nothing");
        // What was let go may be on its way back.
        if self.surface.is_animating().await? && self.elapsed() < self.wait() / 2 {
            return Err(Setback::Busy(no_effect));
        }
        let layout = match grip.source {
            Some(id) => self.surface.layout_print(id).await.unwrap_or(grip.layout.clone()),
            None => None,
        };
        match &grip.layout {
            _ if layout != grip.layout || differs(&grip.content, &self.content().await?) => Ok(String::new()),
            None => Ok("the effect of a drag on a canvas cannot be checked; take a screenshot".into()),
            Some(_) => Err(Setback::Wait(no_effect)),
        }
    }
}
