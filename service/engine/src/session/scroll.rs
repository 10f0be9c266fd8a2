//! Scrolling.

use touchline_proto::{
    Error, Reason, Result,
    v1::{Direction, ScrollRequest, ScrollResponse},
};

use super::{
    Session,
    call::{Attempt, Call, Setback},
    pointer::Spot,
    resolve::blocked,
};
use crate::{
    driver::{Landmark, Scrolled},
    input::{Guard, Input},
    model::{NodeId, Obstacle, Point},
};

const WHEEL_DISTANCE: u32 = 400;

impl Session {
    pub async fn scroll(&self, request: ScrollRequest) -> Result<ScrollResponse> {
        let spot = request.position.as_ref().map(|position| Spot::required("position", Some(position))).transpose()?;
        let target = spot.as_ref().and_then(Spot::target);
        let call = self.call(&request.tab_id, request.timeout)?;
        let (x, y, end) = match (request.direction(), target) {
            (Direction::Up, _) => (0.0, -1.0, "top"),
            (Direction::Down, _) => (0.0, 1.0, "bottom"),
            (Direction::Left, _) => (-1.0, 0.0, "left end"),
            (Direction::Right, _) => (1.0, 0.0, "right end"),
            (Direction::Unspecified, None) => return Err(Error::invalid("a scroll needs a direction or a locator")),
            (Direction::Unspecified, Some(target)) => {
                let reveal = || async {
                    let id = call.one(target).await?;
                    if !call.description(id).await?.visible {
                        return Err(blocked(target, Obstacle::Hidden));
                    }
                    call.surface.reveal(id).await?;
                    Ok(String::new())
                };
                return Ok(ScrollResponse { outcome: call.act(request.observe, call.retry_on(target, reveal)).await? });
            }
        };
        let attempt = || async {
            let from = match &spot {
                Some(Spot::Element { target, .. }) => Some(call.one(target).await?),
                Some(Spot::Point(point, space)) => {
                    call.surface.landmark(Landmark::At(call.on_screen(*point, *space).await?)).await?
                }
                None => None,
            };
            match call.surface.scroll(from, Point { x, y }, request.distance).await? {
                Scrolled::Moved => Ok(String::new()),
                Scrolled::AtEnd => Err(Setback::Fail(Error::new(Reason::NoEffect, format!("already at the {end}")))),
                Scrolled::NothingScrolls => {
                    let distance = f64::from(if request.distance == 0 { WHEEL_DISTANCE } else { request.distance });
                    call.turn_wheel(spot.as_ref(), from, Point { x: x * distance, y: y * distance }).await
                }
            }
        };
        Ok(ScrollResponse { outcome: call.act(request.observe, call.retry_on_any(target, attempt)).await? })
    }
}

impl Call<'_> {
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
