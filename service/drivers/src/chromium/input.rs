//! Turns input steps into the protocol's events, remembering what is held.

use futures::future::try_join_all;
use serde_json::{Value, json};
use touchline_engine::{
    input::{Button, Input},
    keys::{Key, Modifier},
    model::Point,
};
use touchline_proto::Result;

use super::tab::Tab;
use crate::script::unless_last;

const SHIFT: u8 = 8;
const MOUSE: &str = "Input.dispatchMouseEvent";

#[derive(Default)]
pub(super) struct Hands {
    pointer: Point,
    buttons: Vec<Button>,
    keys: Vec<Key>,
}

/// The button's name, and its bit in `buttons`.
fn wire(button: Button) -> (&'static str, u8) {
    match button {
        Button::Left => ("left", 1),
        Button::Right => ("right", 2),
        Button::Middle => ("middle", 4),
    }
}

/// On macOS the system, not the browser, turns these shortcuts into editing.
fn editing_command(key: &Key, modifiers: u8) -> Option<&'static str> {
    const META: u8 = 4;
    match (key.code.as_str(), modifiers) {
        _ if !cfg!(target_os = "macos") => None,
        ("KeyA", META) => Some("selectAll"),
        ("KeyC", META) => Some("copy"),
        ("KeyX", META) => Some("cut"),
        ("KeyV", META) => Some("paste"),
        ("KeyZ", META) => Some("undo"),
        ("KeyZ", both) if both == META | SHIFT => Some("redo"),
        _ => None,
    }
}

impl Hands {
    fn modifiers(&self) -> u8 {
        let bit = |modifier| match modifier {
            Modifier::Alt => 1,
            Modifier::Control => 2,
            Modifier::Meta => 4,
            Modifier::Shift => SHIFT,
        };
        self.keys.iter().filter_map(Key::modifier).fold(0, |bits, modifier| bits | bit(modifier))
    }

    fn mouse(&self, kind: &str, button: Option<Button>, count: u32) -> Value {
        let buttons = self.buttons.iter().fold(0, |bits, button| bits | wire(*button).1);
        json!({
            "type": kind, "x": self.pointer.x, "y": self.pointer.y, "modifiers": self.modifiers(),
            "button": button.map_or("none", |button| wire(button).0), "buttons": buttons, "clickCount": count,
            "force": if buttons == 0 { 0.0 } else { 0.5 },
        })
    }

    fn key(&self, key: &Key, down: bool) -> (&'static str, Value) {
        let held = self.modifiers();
        let text = key.text.filter(|_| down && held & !SHIFT == 0).map(String::from).unwrap_or_default();
        let event = json!({
            "type": if !down { "keyUp" } else if text.is_empty() { "rawKeyDown" } else { "keyDown" },
            "key": key.name, "code": key.code, "windowsVirtualKeyCode": key.key_code, "text": text, "unmodifiedText": text,
            "modifiers": held | if key.shifted { SHIFT } else { 0 }, "location": u8::from(key.modifier().is_some()),
            "commands": editing_command(key, held).filter(|_| down).as_slice(),
        });
        ("Input.dispatchKeyEvent", event)
    }

    fn command(&mut self, input: &Input) -> (&'static str, Value) {
        match input {
            Input::Move(point) => {
                self.pointer = *point;
                (MOUSE, self.mouse("mouseMoved", self.buttons.first().copied(), 0))
            }
            Input::Press { button, count } => {
                self.buttons.push(*button);
                (MOUSE, self.mouse("mousePressed", Some(*button), *count))
            }
            Input::Release { button, count } => {
                self.buttons.retain(|held| held != button);
                (MOUSE, self.mouse("mouseReleased", Some(*button), *count))
            }
            Input::Wheel(delta) => {
                let mut event = self.mouse("mouseWheel", None, 0);
                (event["deltaX"], event["deltaY"]) = (delta.x.into(), delta.y.into());
                (MOUSE, event)
            }
            Input::KeyDown(key) => {
                self.keys.push(key.clone());
                self.key(key, true)
            }
            Input::KeyUp(key) => {
                self.keys.retain(|held| held != key);
                self.key(key, false)
            }
            Input::Text(text) => ("Input.insertText", json!({ "text": text })),
        }
    }
}

impl Tab {
    pub async fn send_inputs(&self, inputs: &[Input]) -> Result<()> {
        self.state.check()?;
        let mut unacknowledged = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            let (method, params) = self.hands.lock().command(input);
            unacknowledged.push(self.cdp.send(&self.session, method, params));
            let rest = &inputs[index + 1..];
            // A move that is sent alone waits for the next frame.
            let pairs = matches!(
                (input, rest.first()),
                (Input::Move(_), Some(Input::Press { .. }))
                    | (Input::Press { .. }, Some(Input::Release { .. }))
                    | (Input::KeyDown(_), Some(Input::KeyUp(_)))
            );
            if pairs {
                continue;
            }
            let acknowledged = self.state.unless_blocked(try_join_all(std::mem::take(&mut unacknowledged))).await;
            if acknowledged.is_err() {
                unless_last(acknowledged.map(drop), rest)?;
                break;
            }
        }
        if matches!(inputs.last(), Some(Input::KeyUp(_) | Input::Release { .. })) {
            self.fence();
        }
        Ok(())
    }

    pub fn let_go(&self) {
        let mut hands = self.hands.lock();
        if !hands.buttons.is_empty() {
            self.cdp.post(&self.session, "Input.cancelDragging", json!({}));
        }
        let buttons = hands.buttons.iter().map(|button| Input::Release { button: *button, count: 0 });
        for input in buttons.chain(hands.keys.iter().rev().cloned().map(Input::KeyUp)).collect::<Vec<_>>() {
            let (method, params) = hands.command(&input);
            self.cdp.post(&self.session, method, params);
        }
    }
}
