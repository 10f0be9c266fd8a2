//! Input as the W3C's actions.

use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use touchline_engine::{
    input::{Button, Finger, Input},
    keys::Key,
    model::Point,
};
use touchline_proto::{Error, Reason, Result};

use super::{Ask, keys::key_code};

const SHIFT: &str = "\u{e008}";
const TAP_TIME: Duration = Duration::from_millis(50);
/// Android takes taps that are closer than 40 ms for one.
const TAP_GAP: Duration = Duration::from_millis(80);

fn pointer(id: &str, kind: &str, actions: Vec<Value>) -> Value {
    json!({ "type": "pointer", "id": id, "parameters": { "pointerType": kind }, "actions": actions })
}

fn go(to: Point, time: Duration) -> Value {
    let (x, y) = (to.x.floor() as i64, to.y.floor() as i64);
    json!({ "type": "pointerMove", "origin": "viewport", "x": x, "y": y, "duration": time.as_millis() as u64 })
}

/// iOS drops a pause of no length, so none is sent.
fn pause(time: Duration) -> Option<Value> {
    (!time.is_zero()).then(|| json!({ "type": "pause", "duration": time.as_millis() as u64 }))
}

fn button(action: &str, button: Button) -> Value {
    json!({ "type": action, "button": button as u8 })
}

pub(crate) fn touches(fingers: &[Finger]) -> Ask {
    let source = |(number, finger): (usize, &Finger)| {
        let steps = [
            Some(go(finger.from, Duration::ZERO)),
            Some(button("pointerDown", Button::Left)),
            pause(finger.hold),
            (finger.to != finger.from).then(|| go(finger.to, finger.travel)),
            pause(finger.rest),
            Some(button("pointerUp", Button::Left)),
        ];
        pointer(&format!("finger{number}"), "touch", steps.into_iter().flatten().collect())
    };
    let time = fingers.iter().map(Finger::duration).max().unwrap_or_default();
    Ask::post("actions", json!({ "actions": fingers.iter().enumerate().map(source).collect::<Value>() })).taking(time)
}

pub(crate) fn tap(at: Point, count: usize) -> Ask {
    let one = |number| {
        let [down, up] = ["pointerDown", "pointerUp"].map(|action| Some(button(action, Button::Left)));
        [pause(TAP_GAP).filter(|_| number > 0), down, pause(TAP_TIME), up].into_iter().flatten()
    };
    let steps = [go(at, Duration::ZERO)].into_iter().chain((0..count).flat_map(one));
    Ask::post("actions", json!({ "actions": [pointer("finger0", "touch", steps.collect())] }))
}

fn key_value(key: &Key) -> Result<String> {
    let absent = || Error::new(Reason::Unsupported, format!("WebDriver has no key {}; chromium has it", key.name));
    key_code(&key.name).or(key.text).map(String::from).ok_or_else(absent)
}

/// The two commands about input, which both protocols have.
pub(crate) enum Motion {
    Perform(Value),
    Release,
}

/// A web page's mouse and keyboard, which remember what is held.
#[derive(Default)]
pub(crate) struct Hands(Mutex<Held>);

#[derive(Default)]
struct Held {
    /// How many keys and buttons.
    count: usize,
    shift: bool,
    pointer: Point,
    /// The last input was cut short, so anything may be.
    is_unknown: bool,
}

impl Hands {
    pub async fn send<F>(&self, inputs: &[Input], send: impl Fn(Motion) -> F) -> Result<()>
    where
        F: Future<Output = Result<Value>>,
    {
        if self.0.lock().is_unknown {
            send(Motion::Release).await?;
            *self.0.lock() = Held::default();
        }
        let actions = mouse_and_keys(inputs, &mut self.0.lock())?;
        self.0.lock().is_unknown = true;
        send(Motion::Perform(actions)).await?;
        self.0.lock().is_unknown = false;
        Ok(())
    }

    pub fn let_go(&self) -> Option<Motion> {
        let held = std::mem::take(&mut *self.0.lock());
        (held.count > 0 || held.is_unknown).then_some(Motion::Release)
    }
}

/// Each source pauses while another acts, which keeps the order.
fn mouse_and_keys(inputs: &[Input], held: &mut Held) -> Result<Value> {
    let key = |action: &str, value: String| (1, json!({ "type": action, "value": value }));
    let mut steps = Vec::new();
    for input in inputs {
        match input {
            Input::Press { .. } | Input::KeyDown(_) => held.count += 1,
            Input::Release { .. } | Input::KeyUp(_) => held.count = held.count.saturating_sub(1),
            _ => {}
        }
        match input {
            Input::Move(to) => {
                held.pointer = *to;
                steps.push((0, go(*to, Duration::ZERO)));
            }
            Input::Press { button: which, .. } => steps.push((0, button("pointerDown", *which))),
            Input::Release { button: which, .. } => steps.push((0, button("pointerUp", *which))),
            Input::KeyDown(which) => {
                held.shift |= which.name == "Shift";
                steps.extend((which.shifted && !held.shift).then(|| key("keyDown", SHIFT.into())));
                steps.push(key("keyDown", key_value(which)?));
            }
            Input::KeyUp(which) => {
                steps.push(key("keyUp", key_value(which)?));
                steps.extend((which.shifted && !held.shift).then(|| key("keyUp", SHIFT.into())));
                held.shift &= which.name != "Shift";
            }
            // The page script enters it.
            Input::Text(_) => {}
            Input::Wheel(by) => {
                let [x, y, across, down] = [held.pointer.x, held.pointer.y, by.x, by.y].map(|units| units as i64);
                steps.push((2, json!({ "type": "scroll", "x": x, "y": y, "deltaX": across, "deltaY": down })));
            }
        }
    }
    let of = |source: u8| {
        let step =
            |(whose, action): &(u8, Value)| if *whose == source { action.clone() } else { json!({ "type": "pause" }) };
        steps.iter().any(|(whose, _)| *whose == source).then(|| steps.iter().map(step).collect::<Vec<_>>())
    };
    let sources = [
        of(0).map(|actions| pointer("mouse", "mouse", actions)),
        of(1).map(|actions| json!({ "type": "key", "id": "keys", "actions": actions })),
        of(2).map(|actions| json!({ "type": "wheel", "id": "wheel", "actions": actions })),
    ];
    Ok(json!({ "actions": sources.into_iter().flatten().collect::<Value>() }))
}
