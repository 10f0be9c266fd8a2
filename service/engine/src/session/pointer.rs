//! Clicking and hovering.

use std::time::Duration;

use touchline_proto::{
    Error, Reason, Result,
    v1::{self, ClickRequest, ClickResponse, HoverRequest, HoverResponse, position::At},
};

use super::{
    Session,
    call::{Attempt, Call, Setback},
    coordinates::Coordinates,
    resolve::{blocked, known_or},
};
use crate::{
    driver::Pointer,
    input::{Aim, Button, Delivery, Gesture, Guard, Input},
    keys::{self, Key},
    model::{NodeId, Point},
    query::Probe,
    selector::Target,
};

/// A script may move an element for ever. After this it is aimed at all the same, and the guard catches a miss.
const MOTION_PATIENCE: Duration = Duration::from_secs(3);

const NO_BUTTONS: &str = "a finger has no buttons and no modifiers; use a long press";

/// A position that is known to be well formed.
pub(super) enum Spot {
    Element { target: Box<Target>, offset: Option<Point> },
    Point(Coordinates),
}

pub(super) fn finite(name: &str, point: v1::Point) -> Result<Point> {
    let is_finite = point.x.is_finite() && point.y.is_finite();
    is_finite.then(|| point.into()).ok_or_else(|| Error::invalid(format!("{name} needs finite coordinates")))
}

impl Spot {
    pub fn required(name: &str, position: Option<&v1::Position>) -> Result<Self> {
        match position.and_then(|position| Some((position.at.as_ref()?, position))) {
            Some((At::Locator(locator), position)) => Ok(Self::Element {
                target: Target::required(Some(locator))?.into(),
                offset: position.offset.map(|offset| finite("offset", offset)).transpose()?,
            }),
            Some((At::Point(point), position)) => Ok(Self::Point(Coordinates::new(finite(name, *point)?, position)?)),
            None => Err(Error::invalid(format!("{name} needs a locator or a point"))),
        }
    }

    pub fn optional(name: &str, position: Option<&v1::Position>) -> Result<Option<Self>> {
        position.map(|position| Self::required(name, Some(position))).transpose()
    }

    pub fn target(&self) -> Option<&Target> {
        match self {
            Self::Element { target, .. } => Some(target),
            Self::Point(..) => None,
        }
    }
}

struct Click {
    button: Button,
    count: u32,
    modifiers: Vec<Key>,
}

impl Click {
    fn gesture(&self) -> Gesture {
        if self.count == 1 && self.button == Button::Left { Gesture::Click } else { Gesture::MultiClick }
    }

    fn inputs(&self, at: Point) -> Vec<Input> {
        let button = self.button;
        let clicks =
            (1..=self.count).flat_map(|count| [Input::Press { button, count }, Input::Release { button, count }]);
        keys::holding(&self.modifiers, [Input::Move(at)].into_iter().chain(clicks))
    }
}

impl Session {
    pub async fn click(&self, request: ClickRequest) -> Result<ClickResponse> {
        let spot = Spot::required("position", request.position.as_ref())?;
        if request.count > 3 {
            return Err(Error::invalid("count is at most 3"));
        }
        let button = request.button().into();
        let click = Click { button, count: request.count.max(1), modifiers: keys::modifiers(&request.modifiers)? };
        let call = self.call(&request.tab_id, request.timeout)?;
        call.need_button(button)?;
        if !click.modifiers.is_empty() {
            call.need_mouse(NO_BUTTONS)?;
        }
        let attempt = || async {
            let delivery = match &spot {
                Spot::Element { target, offset } => {
                    let (point, id) = call.find_and_aim(target, *offset, click.gesture()).await?;
                    call.click_at(target, id, point, *offset, &click).await?
                }
                Spot::Point(point) => call.send(&click.inputs(call.on_screen(point).await?), Guard::None).await?,
            };
            let interrupted = "the press landed, but the target went, was covered or was disabled before the release, so it had no click event";
            Ok(if delivery == Delivery::PressedOnly { interrupted.to_owned() } else { String::new() })
        };
        Ok(ClickResponse { outcome: call.act(request.observe, call.retry_on_any(spot.target(), attempt)).await? })
    }

    pub async fn hover(&self, request: HoverRequest) -> Result<HoverResponse> {
        let spot = Spot::required("position", request.position.as_ref())?;
        let call = self.call(&request.tab_id, request.timeout)?;
        call.need_mouse("a finger cannot hover")?;
        let attempt = || async {
            let (point, id) = call.locate(&spot, Some(Gesture::Hover)).await?;
            match (call.send(&[Input::Move(point)], id.map_or(Guard::None, Guard::Target)).await?, spot.target()) {
                (Delivery::Swallowed { .. }, Some(target)) => Err(missed(target)),
                _ => Ok(String::new()),
            }
        };
        Ok(HoverResponse { outcome: call.act(request.observe, call.retry_on_any(spot.target(), attempt)).await? })
    }
}

pub(super) fn missed(target: &Target) -> Setback {
    Setback::Busy(Error::new(Reason::NotActionable, format!("{target} moves or gets covered as the pointer arrives")))
}

impl Call<'_> {
    pub fn need_button(&self, button: Button) -> Result<()> {
        match button {
            Button::Left => Ok(()),
            _ if self.pointer() == Pointer::Mouse && self.session.backend.browser().is_some() => {
                self.session.need("mouse_buttons")
            }
            _ => self.need_mouse(NO_BUTTONS),
        }
    }

    pub fn need_mouse(&self, with_finger: &str) -> Result<()> {
        match self.pointer() {
            Pointer::Mouse => Ok(()),
            Pointer::Finger => Err(Error::new(Reason::Unsupported, with_finger)),
            Pointer::None => Err(Error::new(Reason::Unsupported, "that takes a mouse, which the platform desktop has")),
        }
    }

    pub async fn click(&self, target: &Target, id: NodeId) -> Attempt<Delivery> {
        let click = Click { button: Button::Left, count: 1, modifiers: Vec::new() };
        self.click_at(target, id, self.aim(target, id, None, Some(click.gesture())).await?, None, &click).await
    }

    /// `point` is where aiming at `offset` has led.
    async fn click_at(
        &self,
        target: &Target,
        mut id: NodeId,
        mut point: Point,
        offset: Option<Point>,
        click: &Click,
    ) -> Attempt<Delivery> {
        for is_first in [true, false] {
            match self.send(&click.inputs(point), Guard::Target(id)).await? {
                Delivery::Swallowed { after_strokes: 0 } => return Err(missed(target)),
                Delivery::Swallowed { after_strokes: clicks } => {
                    let message = format!(
                        "after click {clicks}, {target} was no longer under the pointer, so the rest was withheld"
                    );
                    return Err(Setback::Fail(Error::new(Reason::NoEffect, message)));
                }
                // Only this very element may get the rest of the click.
                Delivery::Slipped(again) if is_first && self.comes_to_rest(target, again).await => {
                    (id, point) = (again, self.aim(target, again, offset, Some(click.gesture())).await?);
                }
                Delivery::Slipped(_) => break,
                delivery => return Ok(delivery),
            }
        }
        let message = format!("{target} moved away between the press and the release, so it got no click");
        Err(Setback::Fail(Error::new(Reason::NoEffect, message)))
    }

    async fn comes_to_rest(&self, target: &Target, id: NodeId) -> bool {
        let at_rest = || async {
            self.description(id).await.map_err(Setback::Fail)?;
            self.aim(target, id, None, None).await
        };
        self.retry(at_rest).await.is_ok()
    }

    pub async fn aim(
        &self,
        target: &Target,
        id: NodeId,
        offset: Option<Point>,
        gesture: Option<Gesture>,
    ) -> Attempt<Point> {
        self.surface.aim(id, self.aiming(offset, gesture), gesture).await?.map_err(|obstacle| blocked(target, obstacle))
    }

    async fn find_and_aim(&self, target: &Target, offset: Option<Point>, gesture: Gesture) -> Attempt<(Point, NodeId)> {
        let aim = self.aiming(offset, Some(gesture));
        let (id, facts) = self.one_with(target, Probe { aim: Some((aim, gesture)), ..Probe::default() }).await?;
        let aimed = known_or(facts.aimed, self.surface.aim(id, aim, Some(gesture))).await?;
        Ok((aimed.map_err(|obstacle| blocked(target, obstacle))?, id))
    }

    fn aiming(&self, offset: Option<Point>, gesture: Option<Gesture>) -> Aim {
        let needs_enabled = gesture.is_some_and(|gesture| gesture != Gesture::Hover);
        Aim { offset, needs_enabled, despite_motion: self.elapsed() >= MOTION_PATIENCE }
    }

    /// Where the pointer must go, and the element that the position named.
    pub async fn locate(&self, spot: &Spot, gesture: Option<Gesture>) -> Attempt<(Point, Option<NodeId>)> {
        match spot {
            Spot::Element { target, offset } => {
                let id = self.one(target).await?;
                Ok((self.aim(target, id, *offset, gesture).await?, Some(id)))
            }
            Spot::Point(point) => Ok((self.on_screen(point).await?, None)),
        }
    }
}
