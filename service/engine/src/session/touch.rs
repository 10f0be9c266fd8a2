//! Gestures that only fingers make.

use std::time::Duration;

use touchline_proto::{
    Error, ProtoDuration, Reason, Result, from_wire,
    v1::{LongPressRequest, LongPressResponse, PinchRequest, PinchResponse, SwipeRequest, SwipeResponse},
};

use super::{
    Session,
    call::{Attempt, Call},
    pointer::Spot,
    scroll, step,
};
use crate::{
    driver::Pointer,
    input::{Delivery, Finger, Gesture},
    model::{Point, Rect},
};

pub(super) const TRAVEL_TIME: Duration = Duration::from_millis(500);
const PRESS_TIME: Duration = Duration::from_secs(1);
const LONGEST_TIME: Duration = Duration::from_secs(30);
/// How much of an area a finger crosses. The edges of a screen belong to the system's gestures.
const REACH: f64 = 0.7;

pub(super) fn duration(given: Option<ProtoDuration>, default: Duration) -> Result<Duration> {
    match given.map(|given| from_wire("duration", given)).transpose()?.unwrap_or(default) {
        time if time > LONGEST_TIME => Err(Error::invalid(format!("duration is at most {LONGEST_TIME:?}"))),
        time => Ok(time),
    }
}

/// How far it is from a point in `area` to its edge.
fn room(area: Rect, from: Point, direction: Point) -> f64 {
    let centre = area.centre();
    area.extent(direction) / 2.0 + (centre.x - from.x) * direction.x + (centre.y - from.y) * direction.y - 1.0
}

/// Where a gesture takes place.
struct Stage {
    area: Rect,
    /// The point that the caller chose.
    anchor: Option<Point>,
    screen: Rect,
}

impl Session {
    pub async fn long_press(&self, request: LongPressRequest) -> Result<LongPressResponse> {
        let spot = Spot::required("position", request.position.as_ref())?;
        let hold = duration(request.duration, PRESS_TIME)?;
        let call = self.call(&request.tab_id, request.timeout)?;
        call.need_fingers()?;
        let attempt = || async {
            let (point, _) = call.locate(&spot, Some(Gesture::Click)).await?;
            Ok(call.touch(&[Finger::held(point, hold)]).await?)
        };
        Ok(LongPressResponse { outcome: call.act(request.observe, call.retry_on_any(spot.target(), attempt)).await? })
    }

    pub async fn swipe(&self, request: SwipeRequest) -> Result<SwipeResponse> {
        let spot = Spot::optional("position", request.position.as_ref())?;
        let (direction, _) =
            scroll::step(request.direction()).ok_or_else(|| Error::invalid("a swipe needs a direction"))?;
        let travel = duration(request.duration, TRAVEL_TIME)?;
        let call = self.call(&request.tab_id, request.timeout)?;
        call.need_fingers()?;
        let attempt = || async {
            let Stage { area, anchor, screen } = call.stage(spot.as_ref()).await?;
            let most = area.extent(direction) * REACH;
            let length = if request.distance == 0 { most } else { request.distance.into() };
            let from = anchor.unwrap_or(area.centre().moved(direction, -length.min(most) / 2.0));
            let made = length.min(room(screen, from, direction));
            if made < 1.0 {
                return Err(Error::invalid("the swipe starts at the edge that it goes to").into());
            }
            call.touch(&[Finger { from, to: from.moved(direction, made), travel, ..Finger::default() }]).await?;
            let is_short = request.distance > 0 && made < length;
            Ok(if is_short { format!("the screen ends after {made:.0}") } else { String::new() })
        };
        let work = call.retry_on_any(spot.as_ref().and_then(Spot::target), attempt);
        Ok(SwipeResponse { outcome: call.act(request.observe, work).await? })
    }

    pub async fn pinch(&self, request: PinchRequest) -> Result<PinchResponse> {
        let spot = Spot::optional("position", request.position.as_ref())?;
        let scale = request.scale;
        if !(0.1..=10.0).contains(&scale) || scale == 1.0 {
            return Err(Error::invalid("scale is from 0.1 to 10: above 1 to zoom in, and below 1 to zoom out"));
        }
        let travel = duration(request.duration, TRAVEL_TIME)?;
        let call = self.call(&request.tab_id, request.timeout)?;
        call.need_fingers()?;
        let attempt = || async {
            let Stage { area, anchor, .. } = call.stage(spot.as_ref()).await?;
            let middle = anchor.unwrap_or(area.centre());
            let ways = [-1.0, 1.0].map(|x| Point { x, y: 0.0 });
            let far = ways.map(|way| room(area, middle, way)).into_iter().fold(f64::MAX, f64::min) * REACH;
            let (start, end) = if scale > 1.0 { (far / scale, far) } else { (far, far * scale) };
            let finger = |way| Finger {
                from: middle.moved(way, start),
                to: middle.moved(way, end),
                travel,
                ..Finger::default()
            };
            call.touch(&ways.map(finger)).await?;
            step::note(|notes| notes.point = Some(middle));
            Ok(String::new())
        };
        let work = call.retry_on_any(spot.as_ref().and_then(Spot::target), attempt);
        Ok(PinchResponse { outcome: call.act(request.observe, work).await? })
    }
}

impl Call<'_> {
    fn need_fingers(&self) -> Result<()> {
        let absent = || Error::new(Reason::Unsupported, "that takes a finger, on a phone's native context");
        (self.pointer() == Pointer::Finger).then_some(()).ok_or_else(absent)
    }

    async fn stage(&self, spot: Option<&Spot>) -> Attempt<Stage> {
        let (anchor, id) = match spot {
            Some(spot) => {
                let (point, id) = self.locate(spot, Some(Gesture::Drag)).await?;
                (Some(point).filter(|_| !matches!(spot, Spot::Element { offset: None, .. })), id)
            }
            None => (None, None),
        };
        let screen = self.surface.viewport().await?.visible;
        let area = if anchor.is_some() && id.is_none() { screen } else { self.native()?.open_area(id).await? };
        Ok(Stage { area, anchor, screen })
    }

    /// Gives an empty note.
    pub async fn touch(&self, fingers: &[Finger]) -> Result<String> {
        step::note(|notes| notes.point = fingers.first().map(|finger| finger.from));
        self.allow(fingers.iter().map(Finger::duration).max().unwrap_or_default());
        self.sending(1, self.native()?.touch(fingers), |()| Delivery::Landed).await.map(|()| String::new())
    }
}
