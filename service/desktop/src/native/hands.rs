//! Input: CGEvent on macOS, and SendInput on Windows.

use std::time::Duration;

use touchline_engine::{
    input::{Button, Input},
    keys,
    model::Point,
};
use touchline_proto::{Error, Reason, Result};
use xa11y::{InputSim, Key, MouseButton, ScrollDelta};

use super::failed;
use crate::{notches, worker::Caller};

const DRAG_TIME: Duration = Duration::from_millis(300);

pub(super) struct Hands {
    system: InputSim,
    pointer: xa11y::Point,
    held: Vec<Key>,
    /// Where a button went down. The system hears of a click or a drag whole, since macOS has events of its own for those.
    pressed_at: Option<xa11y::Point>,
}

fn key_of(key: &keys::Key) -> Result<Key> {
    let function = key.name.strip_prefix('F').and_then(|number| number.parse().ok()).map(Key::F);
    let absent = || Error::new(Reason::Unsupported, format!("this system has no key {}", key.name));
    Ok(match &*key.name {
        "Alt" => Key::Alt,
        "ArrowDown" => Key::ArrowDown,
        "ArrowLeft" => Key::ArrowLeft,
        "ArrowRight" => Key::ArrowRight,
        "ArrowUp" => Key::ArrowUp,
        "Backspace" => Key::Backspace,
        "Control" => Key::Ctrl,
        "Delete" => Key::Delete,
        "End" => Key::End,
        "Enter" => Key::Enter,
        "Escape" => Key::Escape,
        "Home" => Key::Home,
        "Insert" => Key::Insert,
        "Meta" => Key::Meta,
        "PageDown" => Key::PageDown,
        "PageUp" => Key::PageUp,
        "Shift" => Key::Shift,
        "Tab" => Key::Tab,
        " " => Key::Space,
        _ => function.or(key.text.map(|c| Key::Char(c.to_ascii_lowercase()))).ok_or_else(absent)?,
    })
}

impl Hands {
    pub fn new() -> Result<Self> {
        Ok(Self {
            system: xa11y::input_sim().map_err(failed)?,
            pointer: xa11y::Point::new(0, 0),
            held: Vec::new(),
            pressed_at: None,
        })
    }

    pub fn release(&mut self) {
        self.pressed_at = None;
        while let Some(key) = self.held.pop() {
            let _ = self.system.backend().key_up(&key);
        }
    }

    /// `corner` is what the points count from.
    pub fn send(&mut self, inputs: &[Input], corner: Point, caller: &Caller) -> Result<()> {
        let step = |(at, input): (usize, &Input)| {
            caller.still_waits().and_then(|()| self.step(input, inputs.get(at + 1), corner))
        };
        inputs.iter().enumerate().try_for_each(step).inspect_err(|_| self.release())
    }

    fn step(&mut self, input: &Input, next: Option<&Input>, corner: Point) -> Result<()> {
        let system = self.system.backend();
        // Text does not depend on the layout, as a key would.
        let is_text = |key: &keys::Key| {
            key.text.is_some_and(|c| !c.is_control()) && self.held.iter().all(|held| *held == Key::Shift)
        };
        let done = match input {
            Input::Move(to) => {
                self.pointer = xa11y::Point::new((to.x + corner.x) as i32, (to.y + corner.y) as i32);
                if self.pressed_at.is_some() { Ok(()) } else { system.pointer_move(self.pointer) }
            }
            Input::Press { .. } => {
                self.pressed_at = Some(self.pointer);
                Ok(())
            }
            Input::Release { button, count } => {
                let button = match button {
                    Button::Left => MouseButton::Left,
                    Button::Middle => MouseButton::Middle,
                    Button::Right => MouseButton::Right,
                };
                match self.pressed_at.take() {
                    Some(from) if from != self.pointer => system.pointer_drag(from, self.pointer, button, DRAG_TIME),
                    _ if matches!(next, Some(Input::Press { .. })) => Ok(()),
                    _ => system.pointer_click(self.pointer, button, *count),
                }
            }
            Input::Wheel(by) => {
                system.pointer_scroll(self.pointer, ScrollDelta { dx: notches(by.x), dy: notches(by.y) })
            }
            Input::Text(text) => system.type_text(text),
            Input::KeyDown(key) if is_text(key) => system.type_text(&key.name),
            Input::KeyUp(key) if is_text(key) => Ok(()),
            Input::KeyDown(key) => {
                let key = key_of(key)?;
                self.held.push(key.clone());
                system.key_down(&key)
            }
            Input::KeyUp(key) => {
                let key = key_of(key)?;
                self.held.retain(|held| *held != key);
                system.key_up(&key)
            }
        };
        done.map_err(failed)
    }
}

impl Drop for Hands {
    fn drop(&mut self) {
        self.release();
    }
}
