//! Input through XTEST. Nothing here waits a fixed time where the server or the app can be asked instead.

use std::{thread::sleep, time::Duration};

use touchline_engine::input::{Button, Input};
use touchline_proto::{Error, Reason, Result};
use x11rb::{
    CURRENT_TIME,
    connection::Connection,
    protocol::{
        Event,
        xproto::{
            BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT, ChangeWindowAttributesAux, ConnectionExt as _, EventMask,
            KEY_PRESS_EVENT, KEY_RELEASE_EVENT, MOTION_NOTIFY_EVENT, Window,
        },
        xtest::ConnectionExt as _,
    },
};

use super::{
    keymap::{Keymap, Symbol},
    server::{Reply, Server, unless_closed},
};
use crate::{notches, worker::Caller};

const POLL: Duration = Duration::from_millis(1);
/// Drag and drop is a talk between two apps, which takes a moment at each move.
const DRAG_PAUSE: Duration = Duration::from_millis(15);
/// How long an app that cannot be asked gets to read its keys, before their meaning changes.
const READING_TIME: Duration = Duration::from_millis(600);

enum Step {
    Move(i16, i16),
    Button(u8, bool),
    Key(Symbol, bool),
}

impl Step {
    fn symbol(&self) -> Option<Symbol> {
        if let Self::Key(symbol, _) = self { Some(*symbol) } else { None }
    }
}

fn steps(input: &Input) -> Result<Vec<Step>> {
    let number = |button: &Button| *button as u8 + 1;
    let turn = |distance: f64, back: u8| {
        let button = back + u8::from(distance > 0.0);
        (0..notches(distance).abs()).flat_map(move |_| [true, false].map(|is_down| Step::Button(button, is_down)))
    };
    Ok(match input {
        Input::Move(to) => vec![Step::Move(to.x as i16, to.y as i16)],
        Input::Press { button, .. } => vec![Step::Button(number(button), true)],
        Input::Release { button, .. } => vec![Step::Button(number(button), false)],
        Input::Wheel(by) => turn(by.y, 4).chain(turn(by.x, 6)).collect(),
        Input::KeyDown(key) => vec![Step::Key(Symbol::of_key(key)?, true)],
        Input::KeyUp(key) => vec![Step::Key(Symbol::of_key(key)?, false)],
        Input::Text(text) => {
            text.chars().flat_map(|c| [true, false].map(|is_down| Step::Key(Symbol::of_char(c), is_down))).collect()
        }
    })
}

pub(super) struct Hands {
    server: Server,
    /// The event that lets go of each, and its key or button.
    held: Vec<(u8, u8)>,
    pings: u32,
}

impl Hands {
    pub fn new(server: Server) -> Self {
        Self { server, held: Vec::new(), pings: 0 }
    }

    pub fn release(&mut self) {
        while let Some((event, detail)) = self.held.pop() {
            let _ = self.server.fake(event, detail, 0, 0);
        }
    }

    /// Returns whether the app can be asked.
    pub fn catch_up(&mut self, window: Window, caller: &Caller) -> Result<bool> {
        self.server.ping(window, &mut self.pings, caller)
    }

    pub fn send(&mut self, inputs: &[Input], to: Option<Window>, caller: &Caller) -> Result<()> {
        let steps: Vec<_> = inputs.iter().map(steps).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        self.play(&steps, to, caller).inspect_err(|_| self.release())
    }

    fn play(&mut self, steps: &[Step], to: Option<Window>, caller: &Caller) -> Result<()> {
        let Self { server, held, pings } = self;
        let keeps_locks = steps.iter().filter_map(Step::symbol).all(|symbol| symbol == Symbol::CAPS_LOCK);
        let mut keymap = Keymap::take(server, keeps_locks)?;
        // An app looks a key up only when it gets to it.
        let mut let_read = |keymap: &Keymap| {
            if keymap.has_lent() && !to.map_or(Ok(false), |window| server.ping(window, pings, caller))? {
                sleep(READING_TIME);
            }
            Ok::<_, Error>(())
        };
        let mut has_shifted = false;
        for (at, step) in steps.iter().enumerate() {
            caller.still_waits()?;
            match *step {
                Step::Move(x, y) => {
                    server.fake(MOTION_NOTIFY_EVENT, 0, x, y)?;
                    if held.iter().any(|(event, _)| *event == BUTTON_RELEASE_EVENT) {
                        sleep(DRAG_PAUSE);
                    }
                }
                Step::Button(button, is_down) => {
                    server.toggle(held, [BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT], button, is_down)?;
                    // A window manager holds the pointer's events back while it looks at a click, and keys would overtake them.
                    while !is_down && server.is_pressed(button)? {
                        caller.still_waits()?;
                        sleep(POLL);
                    }
                }
                Step::Key(symbol, is_down) => {
                    if keymap.place(symbol).is_none() {
                        let_read(&keymap)?;
                        keymap.lend(steps[at..].iter().filter_map(Step::symbol))?;
                    }
                    let full =
                        || Error::new(Reason::Unsupported, "the keyboard has no spare key for what its layout lacks");
                    let (place, shift) = keymap.place(symbol).zip(keymap.place(Symbol::SHIFT)).ok_or_else(full)?;
                    let events = [KEY_PRESS_EVENT, KEY_RELEASE_EVENT];
                    if is_down && place.is_shifted && !held.contains(&(KEY_RELEASE_EVENT, shift.code)) {
                        server.toggle(held, events, shift.code, true)?;
                        has_shifted = true;
                    }
                    server.toggle(held, events, place.code, is_down)?;
                    if !is_down && std::mem::take(&mut has_shifted) {
                        server.toggle(held, events, shift.code, false)?;
                    }
                }
            }
        }
        let_read(&keymap)
    }
}

impl Drop for Hands {
    fn drop(&mut self) {
        self.release();
    }
}

impl Server {
    fn fake(&self, event: u8, detail: u8, x: i16, y: i16) -> Reply<()> {
        Ok(self.x.xtest_fake_input(event, detail, CURRENT_TIME, self.root, x, y, 0)?.check()?)
    }

    fn toggle(&self, held: &mut Vec<(u8, u8)>, [press, release]: [u8; 2], detail: u8, is_down: bool) -> Reply<()> {
        held.retain(|other| *other != (release, detail));
        held.extend(is_down.then_some((release, detail)));
        self.fake(if is_down { press } else { release }, detail, 0, 0)
    }

    /// As far as the server has delivered its events. It tracks five buttons.
    fn is_pressed(&self, button: u8) -> Reply<bool> {
        Ok(button <= 5 && u16::from(self.x.query_pointer(self.root)?.reply()?.mask) & 0x80 << button != 0)
    }

    fn listen(&self, mask: EventMask) -> Reply<()> {
        Ok(self.x.change_window_attributes(self.root, &ChangeWindowAttributesAux::new().event_mask(mask))?.check()?)
    }

    fn has_answered(&self, stamp: u32) -> Reply<bool> {
        while let Some(event) = self.x.poll_for_event()? {
            if matches!(event, Event::ClientMessage(message) if message.data.as_data32()[..2] == [self.atoms._NET_WM_PING, stamp])
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An app answers a ping after the events that came before it. Returns whether it takes pings.
    fn ping(&self, window: Window, stamp: &mut u32, caller: &Caller) -> Result<bool> {
        let protocols = unless_closed(self.numbers(window, self.atoms.WM_PROTOCOLS))?.unwrap_or_default();
        if !protocols.contains(&self.atoms._NET_WM_PING) {
            return Ok(false);
        }
        *stamp += 1;
        // GTK answers to the first, and Qt to the second.
        self.listen(EventMask::SUBSTRUCTURE_NOTIFY | EventMask::STRUCTURE_NOTIFY)?;
        let wait = || {
            unless_closed(self.tell_app(window, self.atoms._NET_WM_PING, *stamp))?;
            while !self.has_answered(*stamp)? && self.shows(window)? {
                caller.still_waits()?;
                sleep(POLL);
            }
            Ok(true)
        };
        let answered = wait();
        self.listen(EventMask::NO_EVENT)?;
        answered
    }
}
