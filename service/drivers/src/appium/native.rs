//! A phone's native context, as the host of a UI tree.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use serde_json::{Value, json};
use touchline_engine::{
    driver::{Capture, Pointer},
    input::{Caret, Finger, Guard, Input},
    keys::{Key, Modifier},
    model::{DocumentId, Point, Readiness, Rect, Viewport},
};
use touchline_proto::{Error, Reason, Result, v1::Selector};

use super::{
    Link, NATIVE, Os,
    keys::{self, Press},
    selectors::Census,
    source,
    typing::Cursor,
};
use crate::{
    json::Fields,
    picture::Frame,
    tree::{Element, Host, Screen, Source, no_such_selectors},
    webdriver::{self, Ask, ELEMENT_KEY},
};

/// Each match of a search on the device costs another command.
const MAX_MATCHES: usize = 300;
/// How much of the screen's height Android's keyboard is taken to cover, at most.
const KEYBOARD_SHARE: f64 = 0.55;
const MOVE_END: u32 = 123;

/// How the device finds an element again.
pub(super) type Handle = String;

pub(super) struct NativeHost {
    pub link: Arc<Link>,
    pub cursor: Mutex<Option<Cursor>>,
}

fn handle_of(element: &Value) -> Option<Handle> {
    Some(element.get(ELEMENT_KEY).or(element.get("ELEMENT"))?.as_str()?.to_owned())
}

fn changed() -> Error {
    Error::new(Reason::StaleRef, "the screen changed during the search")
}

impl NativeHost {
    async fn find(&self, strategy: &str, value: &str) -> Result<Vec<Handle>> {
        let found = self.link.send(Ask::post("elements", json!({ "using": strategy, "value": value }))).await?;
        Ok(found.as_array().into_iter().flatten().filter_map(handle_of).collect())
    }

    /// Where one of the device's elements is in the screen, if not among `taken`.
    async fn place(&self, screen: &Screen, handle: &str, taken: &BTreeSet<usize>) -> Result<usize> {
        let rect = self.link.send(Ask::get(format!("element/{handle}/rect"))).await?;
        let is_there = |place: &usize| {
            let Rect { x, y, width, height } = screen.elements[*place].bounds;
            let sides = [("x", x), ("y", y), ("width", width), ("height", height)];
            sides.iter().all(|(name, side)| (rect.number(name) - side).abs() <= 1.0) && !taken.contains(place)
        };
        // The root is no element to the device.
        let mut candidates: Vec<_> =
            (1.min(screen.elements.len() - 1)..screen.elements.len()).filter(is_there).collect();
        let telling: &[_] =
            self.link.os.either(&["class", "text", "content-desc", "resource-id"], &["type", "name", "label"]);
        for name in telling {
            let of = |place: &usize| screen.elements[*place].get(name);
            if candidates.iter().any(|place| of(place) != of(&candidates[0])) {
                let value = self.attribute(handle, name).await?;
                candidates.retain(|place| of(place) == value);
            }
        }
        candidates.first().copied().ok_or_else(changed)
    }

    async fn attribute(&self, handle: &str, name: &str) -> Result<String> {
        Ok(match self.link.send(Ask::get(format!("element/{handle}/attribute/{name}"))).await? {
            Value::String(text) => text,
            Value::Null => String::new(),
            other => other.to_string(),
        })
    }

    async fn click(&self, handle: &str) -> Result<()> {
        self.link.send(Ask::post(format!("element/{handle}/click"), json!({}))).await.map(drop)
    }

    /// Android has no command for the text of a prompt, which is an alert with a field.
    pub(super) async fn fill_prompt(&self, text: &str) -> Result<()> {
        let fields = self.find("class name", "android.widget.EditText").await?;
        let [field] = &fields[..] else { return Err(Error::invalid("the alert has no field for the text")) };
        self.clear(field).await?;
        self.write(Some(field), true, text).await
    }

    async fn active(&self) -> Result<Option<Handle>> {
        match self.link.send(Ask::get("element/active")).await {
            Err(error) if matches!(error.reason, Reason::StaleRef | Reason::Unsupported) => Ok(None),
            found => Ok(handle_of(&found?)),
        }
    }

    /// Gives a field the focus. On Android the tap leaves the caret where it landed, so that is moved to the end.
    async fn enter(&self, field: &str) -> Result<()> {
        self.click(field).await?;
        if self.link.os == Os::Android {
            self.link.send(keys::key_code(MOVE_END, 0)).await?;
        }
        Ok(())
    }

    pub async fn handle(&self, screen: &Screen, place: usize) -> Result<Handle> {
        let (strategy, value) = Census::new(self.link.os, screen).for_device(place);
        let Ok([handle]) = <[_; 1]>::try_from(self.find(strategy, &value).await?) else { return Err(changed()) };
        // An XPath may count elements, so it is trusted only while the element is where it was.
        if strategy == "xpath" && self.place(screen, &handle, &BTreeSet::new()).await? != place {
            return Err(changed());
        }
        Ok(handle)
    }

    pub async fn clear(&self, field: &str) -> Result<()> {
        self.link.send(Ask::post(format!("element/{field}/clear"), json!({}))).await.map(drop)
    }

    /// After what the field holds. `None`: wherever the focus is. `is_cleared`: it is known to hold nothing.
    pub async fn write(&self, field: Option<&str>, is_cleared: bool, text: &str) -> Result<()> {
        let field = if field.is_none() { self.active().await? } else { field.map(str::to_owned) };
        match (field, self.link.os) {
            // Android appends to the text that it can read, which here is a row of dots.
            (Some(field), Os::Android) if !is_cleared && self.attribute(&field, "password").await? == "true" => {
                self.enter(&field).await?;
                self.link.mobile("type", json!({ "text": text })).await.map(drop)
            }
            // Android would take a backslash and an n at the end for Enter.
            (Some(field), Os::Android) if text.ends_with("\\n") => {
                self.send_value(&field, &text[..text.len() - 1]).await?;
                self.send_value(&field, "n").await
            }
            (Some(field), _) => self.send_value(&field, text).await,
            (None, Os::Android) => self.link.mobile("type", json!({ "text": text })).await.map(drop),
            (None, Os::Ios) => {
                let keys: Vec<_> = text.chars().collect();
                self.link.mobile("keys", json!({ "keys": keys })).await.map(drop)
            }
        }
    }

    /// `unfocused` is a field that has to get the focus first.
    pub async fn press(&self, unfocused: Option<&str>, key: &Key, held: &[Modifier]) -> Result<()> {
        match keys::press(self.link.os, key, held)? {
            Press::Typed(text) => self.write(unfocused, false, text).await,
            Press::Command(ask) => {
                if let Some(field) = unfocused {
                    self.enter(field).await?;
                }
                self.link.send(ask).await.map(drop)
            }
        }
    }

    async fn send_value(&self, handle: &str, text: &str) -> Result<()> {
        // iOS types it key by key.
        let time = Duration::from_millis(50) * text.len().try_into().unwrap_or(u32::MAX);
        self.link
            .send(Ask::post(format!("element/{handle}/value"), json!({ "text": text })).taking(time))
            .await
            .map(drop)
    }
}

#[async_trait]
impl Host for NativeHost {
    const POINTER: Pointer = Pointer::Finger;

    fn id(&self) -> &str {
        NATIVE
    }

    fn answer_time(&self) -> Duration {
        self.link.answer_time()
    }

    fn new_document(&self) -> DocumentId {
        self.link.new_document()
    }

    async fn source(&self) -> Result<Source> {
        let (os, xml) = (self.link.os, self.link.send(Ask::get("source")).await?);
        let parsed = tokio::task::spawn_blocking(move || source::parse(os, xml.as_str().unwrap_or_default()));
        parsed.await.map_err(|error| Error::internal(error.to_string()))?
    }

    async fn search(&self, screen: &Screen, strategy: &str, value: &str) -> Result<Vec<usize>> {
        if strategy == "CSS" {
            return Err(no_such_selectors(strategy));
        }
        if strategy != "xpath" && !strategy.starts_with(self.link.os.either("-android", "-ios")) {
            let message = format!("{} has no {} selectors", self.link.os.name(), strategy.trim_start_matches('-'));
            return Err(Error::new(Reason::InvalidSelector, message));
        }
        // Some faults in a query come back as unknown errors.
        let handles = self.find(strategy, value).await.map_err(|error| match error.reason {
            Reason::Internal | Reason::InvalidArgument => Error { reason: Reason::InvalidSelector, ..error },
            _ => error,
        })?;
        if handles.len() > MAX_MATCHES {
            let message =
                format!("{} elements match, and a search on the device may have {MAX_MATCHES}", handles.len());
            return Err(Error::new(Reason::LimitExceeded, message));
        }
        let mut places = BTreeSet::new();
        for handle in handles {
            places.insert(self.place(screen, &handle, &places).await?);
        }
        Ok(places.into_iter().collect())
    }

    fn selectors(&self, screen: &Screen, places: &[usize]) -> Vec<Vec<Selector>> {
        let census = Census::new(self.link.os, screen);
        places.iter().map(|place| census.ranked(*place)).collect()
    }

    fn xpath(&self, screen: &Screen, place: usize) -> String {
        Census::new(self.link.os, screen).xpath(place)
    }

    async fn focused(&self, screen: &Screen) -> Result<Option<usize>> {
        let Some(active) = (if self.link.os == Os::Ios { self.active().await? } else { None }) else { return Ok(None) };
        self.place(screen, &active, &BTreeSet::new()).await.map(Some)
    }

    /// Some of iOS's views take touches without the tree saying so. The device is asked only when the tree leaves a doubt.
    async fn admit(&self, screen: &Screen, place: usize, point: Point) -> Result<Readiness<()>> {
        let control = screen.control_around(place);
        match screen.possible_cover(control, point).filter(|_| self.link.os == Os::Ios) {
            Some(cover) if self.attribute(&self.handle(screen, control).await?, "hittable").await? == "false" => {
                Ok(Err(screen.covered_by(cover)))
            }
            _ => Ok(Ok(())),
        }
    }

    async fn focus(&self, screen: &Screen, place: usize, caret: Caret) -> Result<Readiness<()>> {
        self.place_cursor(screen, place, caret).await
    }

    async fn perform(&self, inputs: &[Input], guard: Guard) -> Result<()> {
        match inputs {
            [Input::Move(at), presses @ ..] => self.link.send(webdriver::tap(*at, presses.len() / 2)).await.map(drop),
            keys => self.type_keys(keys, guard).await,
        }
    }

    /// Each touch is whole, so nothing is ever left held.
    fn release(&self) {
        self.cursor.lock().take();
    }

    async fn touch(&self, fingers: &[Finger]) -> Result<()> {
        self.link.send(webdriver::touches(fingers)).await.map(drop)
    }

    /// Android's is in a window of its own, and does not tell its size.
    async fn keyboard(&self, screen: &Screen) -> Result<Option<Rect>> {
        let area = screen.area;
        let ends_low =
            |window: &Element| window.depth == 1 && window.bounds.y + window.bounds.height > area.height * 0.8;
        let may_cover = self.link.os == Os::Android
            && screen.elements.iter().any(ends_low)
            && screen.elements.iter().any(Element::takes_text);
        let height = area.height * KEYBOARD_SHARE;
        Ok((may_cover && self.link.is_keyboard_shown().await?).then_some(Rect {
            y: area.height - height,
            height,
            ..area
        }))
    }

    async fn hide_keyboard(&self) -> Result<()> {
        self.link.mobile("hideKeyboard", json!({})).await.map(drop)
    }

    async fn set_value(&self, screen: &Screen, place: usize, value: &str) -> Result<String> {
        let (control, element) = (&self.handle(screen, place).await?, &screen.elements[place]);
        let number = value.trim().trim_end_matches('%').parse::<f64>().ok().filter(|number| number.is_finite());
        let (sent, written) = match (element.role, self.link.os, number) {
            ("slider", Os::Android, Some(number)) => (number.to_string(), format!("{number:?}")),
            ("slider", Os::Ios, Some(percent @ 0.0..=100.0)) => ((percent / 100.0).to_string(), format!("{percent}%")),
            ("slider", os, _) => {
                return Err(Error::invalid(format!("a slider takes a number{}", os.either("", " from 0 to 100"))));
            }
            _ => (value.to_owned(), value.to_owned()),
        };
        self.send_value(control, &sent).await.map(|()| written)
    }

    async fn viewport(&self) -> Result<Viewport> {
        self.link.viewport().await
    }

    async fn capture(&self, capture: Capture) -> Result<Vec<u8>> {
        self.link.picture().await?.cut(capture).await
    }

    async fn frame(&self) -> Result<Frame> {
        self.link.frame(Ask::get("screenshot").within(NATIVE)).await
    }

    fn film(&self) -> BoxStream<'static, Vec<u8>> {
        self.link.film()
    }
}
