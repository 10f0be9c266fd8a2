//! Input. It goes to whatever is in front, so the intended window is brought there and checked first.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use touchline_desktop::{Change, Handle};
use touchline_engine::{
    driver::{Desktop, Window},
    input::{Button, Caret, Guard, Input},
    keys::{Key, Modifier, chord},
    model::{FieldKind, NodeId, Obstacle, Point, Readiness},
    quote,
};
use touchline_proto::{Error, Reason, Result};

use super::desk::{Desk, POLL, under_menu};
use crate::tree::Screen;

/// How long an app gets to deal with input. One that is busy for longer has still got it.
const READING_TIME: Duration = Duration::from_secs(1);
const FOCUS_TIME: Duration = Duration::from_secs(1);
/// Toolkits take two clicks on one spot within this time for a double click.
const DOUBLE_CLICK_TIME: Duration = Duration::from_millis(510);
/// How long a window manager takes to answer one of its shortcuts.
const SWITCHING_TIME: Duration = Duration::from_millis(200);
/// After so many, the window in front is checked again.
const STROKES_PER_RUN: usize = 64;
/// A longer value is handed to its field whole.
const MAX_TYPED_CHARS: usize = 200;
/// In a field of one line, and of several. To a spin button, Control+End means its greatest value.
const TO_END: [&str; 2] =
    if cfg!(target_os = "macos") { ["Meta+ArrowRight", "Meta+ArrowDown"] } else { ["End", "Control+End"] };

/// Where the next keys go.
pub(super) struct Cursor {
    node: NodeId,
    widget: Handle,
    has_focus: bool,
    /// Where the caret has yet to go.
    caret: Caret,
    is_multiline: bool,
}

/// The window that an element is in. `None` in a menu that is a window of its own.
fn window_of(screen: &Screen, place: usize) -> Option<&Window> {
    screen.lineage_of(place).find_map(|outer| screen.elements[outer].handle.as_ref()?.downcast_ref())
}

fn is_in_menu(screen: &Screen, place: usize) -> bool {
    let plane = &screen.elements[screen.plane_of(place)];
    !plane.handle.as_ref().is_some_and(|handle| handle.is::<Window>())
}

/// Splits keys where none is held: after so many strokes, and after each that may bring another window to the front.
fn runs(inputs: &[Input]) -> impl Iterator<Item = &[Input]> {
    let (mut held, mut strokes) = (0usize, 0);
    inputs.split_inclusive(move |input| {
        match input {
            Input::KeyDown(key) => {
                held += 1;
                strokes += if key.text.is_some_and(|c| !c.is_control()) { 1 } else { STROKES_PER_RUN };
            }
            Input::KeyUp(_) => held = held.saturating_sub(1),
            _ => strokes += 1,
        }
        let is_end = held == 0 && strokes >= STROKES_PER_RUN;
        strokes = if is_end { 0 } else { strokes };
        is_end
    })
}

/// Whether the keys ask the system for another app.
fn switches_apps(inputs: &[Input]) -> bool {
    let keys: Vec<&Key> =
        inputs.iter().filter_map(|it| if let Input::KeyDown(key) = it { Some(key) } else { None }).collect();
    let holds = |modifier| keys.iter().any(|key| key.modifier() == Some(modifier));
    let presses = |name: &str| keys.iter().any(|key| key.name == name);
    match cfg!(target_os = "macos") {
        true => holds(Modifier::Meta) && (presses("Tab") || presses(" ")),
        false => holds(Modifier::Meta) || (holds(Modifier::Alt) && presses("Tab")),
    }
}

impl Desk {
    /// As for a person, the app that is clicked is the one that gets the keys. Gives the window that is there.
    pub async fn select_at(&self, point: Point) -> Result<Option<Window>> {
        let (id, windows) = (self.system.window_at(point).await?, self.windows().await?);
        let there = windows.iter().find(|window| Some(&window.id) == id.as_ref());
        if there.is_none_or(|there| !self.selected(&windows).contains(there)) && self.system.menus().await?.is_empty() {
            *self.selection.lock() = there.cloned();
        }
        Ok(there.cloned())
    }

    pub async fn clear_way(&self, screen: &Screen, place: usize, point: Point) -> Result<Readiness<()>> {
        match window_of(screen, place) {
            Some(window) if !is_in_menu(screen, place) => self.uncover(window, Some(point)).await,
            _ if cfg!(any(target_os = "macos", windows)) => Ok(Ok(())),
            _ => Ok(self
                .system
                .menus()
                .await?
                .iter()
                .any(|menu| menu.contains(point))
                .then_some(())
                .ok_or(Obstacle::Moving)),
        }
    }

    /// Whether an element's window has been given the keyboard since the look. It may look different now, and only now
    /// is it certain which tree is its own.
    pub async fn has_come_forward(&self, screen: &Screen, place: usize) -> Result<bool> {
        let Some(then) = window_of(screen, place).filter(|then| !then.is_active) else { return Ok(false) };
        let has_come = self.windows().await?.iter().any(|now| now.id == then.id && now.is_active);
        self.let_read(Some(then).filter(|_| has_come)).await;
        Ok(has_come)
    }

    async fn let_read(&self, window: Option<&Window>) {
        if let Some(window) = window {
            let _ = timeout(READING_TIME, self.system.catch_up(window)).await;
        }
    }

    pub async fn point(&self, inputs: &[Input], guard: Guard) -> Result<()> {
        let at = inputs.iter().find_map(|input| if let Input::Move(to) = input { Some(*to) } else { None });
        let pressed_at = at.filter(|_| inputs.iter().any(|input| matches!(input, Input::Press { .. })));
        let window = match pressed_at {
            Some(at) if guard == Guard::None => self.select_at(at).await?,
            _ => self.shown().await?.into_iter().next(),
        };
        if let Some(at) = pressed_at {
            self.last_click.wait_out(at, DOUBLE_CLICK_TIME).await;
            // A frozen app would act on it whenever it comes back.
            if let Some(window) = &window {
                self.system.catch_up(window).await?;
            }
        }
        self.system.send(inputs, window.as_ref()).await?;
        if let Some(at) = pressed_at {
            self.last_click.note(at);
        }
        self.let_read(window.as_ref()).await;
        Ok(())
    }

    async fn gets_focus(&self, widget: &Handle) -> Result<bool> {
        let deadline = Instant::now() + FOCUS_TIME;
        while !self.system.has_focus(widget).await? {
            if Instant::now() >= deadline {
                return Ok(false);
            }
            sleep(POLL).await;
        }
        Ok(true)
    }

    pub async fn place_cursor(&self, screen: &Screen, place: usize, caret: Caret) -> Result<Readiness<()>> {
        let (node, place) = (screen.ids[place], screen.control_around(place));
        let element = &screen.elements[place];
        let Some((window, widget)) = window_of(screen, place).zip(element.handle.clone()) else {
            return Ok(Err(Obstacle::Unfocusable));
        };
        if let Err(obstacle) = self.bring_forward(window, None, true).await? {
            return Ok(Err(obstacle));
        }
        self.system.catch_up(window).await?;
        if self.has_come_forward(screen, place).await? {
            return Ok(Err(Obstacle::Moving));
        }
        // A window itself takes keys wherever its focus is.
        let had_focus = widget.is::<Window>() && !element.is_sighted || self.system.has_focus(&widget).await?;
        // It would get the keys first.
        if !had_focus && !is_in_menu(screen, place) && !self.system.menus().await?.is_empty() {
            return Ok(Err(under_menu()));
        }
        let mut has_focus =
            had_focus || (self.system.change(&widget, Change::Focus).await? && self.gets_focus(&widget).await?);
        // GTK 4 gives the focus to nobody who asks. A click would act on anything but a field, or what is taken for one.
        if !has_focus && (element.takes_text() || element.is_sighted) {
            let at = match screen.spot(place, None) {
                Ok(at) => self.clear_way(screen, place, at).await?.map(|()| at),
                blocked => blocked,
            };
            let Ok(at) = at else { return Ok(at.map(drop)) };
            let (button, count) = (Button::Left, 1);
            self.point(
                &[Input::Move(at), Input::Press { button, count }, Input::Release { button, count }],
                Guard::Target(node),
            )
            .await?;
            has_focus = element.is_sighted || self.gets_focus(&widget).await?;
        }
        // A slider is set without keys.
        if !has_focus && element.role != "slider" {
            return Ok(Err(Obstacle::Unfocusable));
        }
        let caret = if !element.takes_text() || (had_focus && caret == Caret::End) { Caret::Keep } else { caret };
        *self.cursor.lock() = Some(Cursor {
            node,
            widget,
            has_focus,
            caret,
            is_multiline: element.field == Some(FieldKind::MultilineText),
        });
        Ok(Ok(()))
    }

    /// The selected app's window that has the keyboard, once one has and has read all input so far.
    async fn keyboard_window(&self) -> Result<Window> {
        loop {
            let windows = self.shown().await?;
            let window =
                windows.iter().find(|window| window.is_active).or(windows.first()).ok_or_else(Window::none_selected)?;
            self.system.catch_up(window).await?;
            match self.bring_forward(window, None, true).await? {
                Ok(window) => return Ok(window),
                // Its windows have changed in the meantime.
                Err(_) if self.shown().await? != windows => {}
                Err(obstacle) => {
                    return Err(Error::new(
                        Reason::NotActionable,
                        format!("the window {} {obstacle}", quote(&window.title)),
                    ));
                }
            }
        }
    }

    pub async fn type_keys(&self, inputs: &[Input], guard: Guard) -> Result<()> {
        let cursor = self.cursor.lock().take().filter(|cursor| guard == Guard::Target(cursor.node));
        let first = match (&cursor, inputs) {
            (Some(Cursor { has_focus: false, .. }), _) => {
                return Err(Error::new(Reason::NotActionable, format!("it {}", Obstacle::Unfocusable)));
            }
            // As keys, a line break or a tab would do more than type.
            (Some(Cursor { caret: Caret::SelectAll, widget, .. }), [Input::Text(text)])
                if text.contains(char::is_control) || text.chars().count() > MAX_TYPED_CHARS =>
            {
                let is_taken = !text.contains('\0') && self.system.change(widget, Change::Text(text.clone())).await?;
                return is_taken
                    .then_some(())
                    .ok_or_else(|| Error::new(Reason::NoEffect, "the field does not take that text whole; try type"));
            }
            (Some(Cursor { caret: Caret::SelectAll, .. }), _) => chord("ControlOrMeta+a")?,
            (Some(Cursor { caret: Caret::End, is_multiline, .. }), _) => chord(TO_END[usize::from(*is_multiline)])?,
            _ => Vec::new(),
        };
        let mut window = None;
        for run in runs(&[&first[..], inputs].concat()) {
            let to = window.insert(self.keyboard_window().await?);
            self.system.send(run, Some(to)).await?;
            if switches_apps(run) {
                sleep(SWITCHING_TIME).await;
                *self.selection.lock() = None;
            }
        }
        self.let_read(window.as_ref()).await;
        Ok(())
    }

    pub async fn set_number(&self, screen: &Screen, place: usize, value: &str) -> Result<String> {
        let number = value.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        let number = number.ok_or_else(|| Error::invalid("a slider takes a number"))?;
        // The engine reads it back.
        if let Some(widget) = &screen.elements[place].handle {
            self.system.change(widget, Change::Number(number)).await?;
        }
        Ok(number.to_string())
    }

    /// Waits until no key is held and the keymap is as it was.
    pub async fn finish_input(&self) {
        self.system.release();
        let _ = timeout(READING_TIME, self.system.send(&[], None)).await;
    }
}
