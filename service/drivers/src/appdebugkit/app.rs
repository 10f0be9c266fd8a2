//! The app at the other end. Its key window is the screen, and input is by an element's id.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use async_trait::async_trait;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use serde_json::{Value, json};
use touchline_engine::{
    driver::{Capture, Pointer, Window},
    input::{Caret, Guard, Input},
    journal::Journal,
    keys::{Key, Modifier},
    model::{DocumentId, NodeId, Point, Readiness, Rect, Viewport},
};
use touchline_proto::{Error, Reason, Result};

use super::{description::object, views};
use crate::{
    json::{Fields, decode},
    picture::{self, Frame, Picture},
    tree::{Element, Host, Screen, Source, Stroke, no_such_selectors, strokes},
    wire::{Connection, ROOT},
};

const ANSWER_TIME: Duration = Duration::from_secs(5);
const GONE: &str = "the app has closed its connection";

pub(super) struct App {
    pub connection: Connection,
    pub info: Value,
    pub journal: Arc<Journal>,
    documents: AtomicU32,
    /// The views that were last aimed at or focused, and for one that was focused, whether its text is to be replaced.
    targets: Mutex<HashMap<NodeId, (String, bool)>>,
    /// The kit does not tell the focus. This is the view that was given it, until input may have moved it on.
    focused: Mutex<Option<String>>,
}

/// The kit reads a whole number as an integer, and then misses it where it wants a fraction.
pub(super) fn fraction(number: f64) -> f64 {
    if number.fract() == 0.0 { number + 1e-4 } else { number }
}

pub(super) fn absent(what: &str) -> Error {
    Error::new(Reason::Unsupported, format!("AppDebugKit has no {what}; the platform desktop has"))
}

fn key_name(key: &Key) -> Result<String> {
    let name = match key.name.to_lowercase() {
        name if name == " " => "space".into(),
        name => name.trim_start_matches("arrow").to_owned(),
    };
    let is_known = ["enter", "tab", "space", "backspace", "escape", "left", "right", "up", "down"].contains(&&*name)
        || matches!(name.as_bytes(), [only] if only.is_ascii_alphanumeric());
    is_known.then_some(name).ok_or_else(|| absent(&format!("key {}", key.name)))
}

fn modifier_name(modifier: &Modifier) -> &'static str {
    match modifier {
        Modifier::Alt => "option",
        Modifier::Control => "control",
        Modifier::Meta => "command",
        Modifier::Shift => "shift",
    }
}

async fn ask(connection: &Connection, method: &str, params: Value) -> Result<Value> {
    let answer = connection.send(ROOT, method, params).await;
    answer.map_err(
        |error| if error.reason == Reason::SessionGone { Error::new(Reason::SessionGone, GONE) } else { error },
    )
}

async fn picture(connection: &Connection) -> Result<Picture> {
    let shot = object(ask(connection, "View.getScreenshot", json!({ "format": "png" })).await?)?;
    Ok(Picture { encoded: decode(shot.text("data"))?, width: Some(shot.number("width")).filter(|width| *width > 0.0) })
}

impl App {
    pub fn new(connection: Connection, info: Value) -> Self {
        let journal = Arc::new(Journal::default());
        let (watched, ending) = (connection.clone(), journal.clone());
        tokio::spawn(async move {
            watched.closed().await;
            ending.end(GONE);
        });
        Self {
            connection,
            info,
            journal,
            documents: AtomicU32::new(0),
            targets: Mutex::default(),
            focused: Mutex::default(),
        }
    }

    pub async fn ask(&self, method: &str, params: Value) -> Result<Value> {
        ask(&self.connection, method, params).await
    }

    pub async fn act(&self, method: &str, params: Value) -> Result<()> {
        let view = params["elementId"].as_str().filter(|_| method == "Input.focus").map(str::to_owned);
        if !matches!(method, "Input.type" | "Input.scroll") {
            self.focused.lock().take();
        }
        let is_done = self.ask(method, params).await?["success"] == true;
        if is_done && view.is_some() {
            *self.focused.lock() = view;
        }
        is_done.then_some(()).ok_or_else(|| Error::new(Reason::NoEffect, format!("the app did not carry out {method}")))
    }

    /// The key window's content view, and its area.
    async fn root(&self, depth: i32) -> Result<(Value, Rect)> {
        let told = self.ask("View.getTree", json!({ "depth": depth })).await;
        let is_windowless = |error: &Error| matches!(error.reason, Reason::StaleRef | Reason::NoEffect);
        let root = object(
            told.map_err(|error| if is_windowless(&error) { Window::none_selected() } else { error })?["root"].take(),
        )?;
        let area = Rect { x: 0.0, y: 0.0, ..views::rect(&root["frame"]) };
        Ok((root, area))
    }

    fn remember(&self, screen: &Screen, place: usize, replaces: bool) -> String {
        let id = screen.elements[screen.control_around(place)].get("id").to_owned();
        self.targets.lock().insert(screen.ids[place], (id.clone(), replaces));
        id
    }

    async fn type_keys(&self, inputs: &[Input], view: Option<String>, mut replaces: bool) -> Result<()> {
        let mut calls = Vec::new();
        for stroke in strokes(inputs) {
            let typing =
                |text: &str, clears| ("Input.type", json!({ "text": text, "elementId": view, "clearFirst": clears }));
            calls.push(match (stroke, std::mem::take(&mut replaces)) {
                (Stroke::Text(text), clears) => typing(&text, clears),
                (Stroke::Key(key, _), true) if matches!(&*key.name, "Delete" | "Backspace") => typing("", true),
                (Stroke::Key(key, held), _) => {
                    let modifiers: Vec<_> = held.iter().map(modifier_name).collect();
                    ("Input.pressKey", json!({ "key": key_name(key)?, "modifiers": modifiers }))
                }
            });
        }
        for (method, params) in calls {
            // For a view that has gone, the kit would type into whichever has the focus.
            if let Some(view) = view.as_ref().filter(|_| method == "Input.type") {
                self.ask("View.getElement", json!({ "elementId": view })).await?;
            }
            self.act(method, params).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Host for App {
    const POINTER: Pointer = Pointer::None;

    fn id(&self) -> &str {
        "window"
    }

    fn answer_time(&self) -> Duration {
        ANSWER_TIME
    }

    fn new_document(&self) -> DocumentId {
        self.documents.fetch_add(1, Relaxed) + 1
    }

    async fn source(&self) -> Result<Source> {
        let mut source = Source { app: self.info.text("appName").into(), ..Source::default() };
        match self.root(-1).await {
            Ok((root, area)) => {
                source.area = area;
                // Another window has another content view, and none of this one's refs.
                source.process = root.text("id").trim_start_matches("view-").parse().unwrap_or(0);
                views::add(&mut source, &root, area, None)?;
            }
            Err(error) if error.reason == Reason::TabClosed => {
                source.unread = Some(error);
                source.nest(Element::default(), None, |_, _| ());
            }
            Err(error) => return Err(error),
        }
        Ok(source)
    }

    async fn search(&self, screen: &Screen, strategy: &str, value: &str) -> Result<Vec<usize>> {
        let outside_brackets = value.split('[').next().unwrap_or_default();
        let place = |id: &str| screen.subtree(0).find(|place| screen.elements[*place].get("id") == id);
        if strategy != "CSS" {
            return Err(no_such_selectors(strategy.trim_start_matches('-')));
        } else if let Some(id) = value.strip_prefix("[id=").and_then(|rest| rest.strip_suffix(']')) {
            return Ok(place(id).into_iter().collect());
        } else if value == ":focus" {
            return Ok(self.focused.lock().as_deref().and_then(place).into_iter().collect());
        } else if outside_brackets.contains([' ', '>', ',', ':']) || (value.contains('[') && !value.starts_with('[')) {
            let message = "AppDebugKit takes one term: #identifier, .PartOfClass, EndOfClass or [title=…]";
            return Err(Error::new(Reason::InvalidSelector, message));
        }
        let found = self.ask("View.querySelectorAll", json!({ "selector": value })).await?;
        let places: Option<Vec<_>> = found.list("elementIds").iter().map(|id| place(id.as_str()?)).collect();
        places.ok_or_else(|| Error::new(Reason::StaleRef, "the window changed during the search"))
    }

    async fn admit(&self, screen: &Screen, place: usize, _: Point) -> Result<Readiness<()>> {
        self.remember(screen, place, false);
        Ok(Ok(()))
    }

    async fn focus(&self, screen: &Screen, place: usize, caret: Caret) -> Result<Readiness<()>> {
        let view = self.remember(screen, place, caret == Caret::SelectAll);
        self.act("Input.focus", json!({ "elementId": view })).await.map(Ok)
    }

    async fn perform(&self, inputs: &[Input], guard: Guard) -> Result<()> {
        let target = if let Guard::Target(node) = guard { self.targets.lock().remove(&node) } else { None };
        match (inputs, target) {
            ([Input::Move(_)] | [Input::Wheel(_)], _) => Err(absent("wheel outside a scroll view")),
            ([Input::Move(_), presses @ ..], Some((view, _))) => {
                self.act("Input.click", json!({ "elementId": view, "clickCount": presses.len() / 2 })).await
            }
            ([Input::Move(at), presses @ ..], None) => {
                let (x, y) = (fraction(at.x), fraction(self.root(0).await?.1.height - at.y));
                self.act("Input.clickAt", json!({ "x": x, "y": y, "clickCount": presses.len() / 2 })).await
            }
            (keys, Some((view, replaces))) => self.type_keys(keys, Some(view), replaces).await,
            (keys, None) => self.type_keys(keys, None, false).await,
        }
    }

    fn release(&self) {
        self.targets.lock().clear();
    }

    async fn set_value(&self, _: &Screen, _: usize, _: &str) -> Result<String> {
        Err(absent("way to set a slider"))
    }

    async fn roll(&self, screen: &Screen, list: usize, _: Point, by: Point) -> Result<Readiness<()>> {
        let params =
            json!({ "elementId": screen.elements[list].get("id"), "deltaX": fraction(by.x), "deltaY": fraction(by.y) });
        self.act("Input.scroll", params).await.map(Ok)
    }

    async fn viewport(&self) -> Result<Viewport> {
        self.root(0).await.map(|(_, area)| Viewport { visible: area, page: area, scale: 1.0 })
    }

    /// With a pixel for each point, as the viewport says.
    async fn capture(&self, capture: Capture) -> Result<Vec<u8>> {
        let whole = picture(&self.connection).await?;
        let zoom = capture.zoom / whole.scale()?;
        whole.cut(Capture { zoom, ..capture }).await
    }

    async fn frame(&self) -> Result<Frame> {
        picture::frame(picture(&self.connection).await?.encoded).await
    }

    fn film(&self) -> BoxStream<'static, Vec<u8>> {
        let connection = self.connection.clone();
        picture::film(move || {
            let connection = connection.clone();
            async move { Some(picture(&connection).await.ok()?.encoded) }
        })
    }
}
