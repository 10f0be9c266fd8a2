//! The selected app, as the host of a UI tree.

use std::{collections::BTreeSet, sync::atomic::Ordering::Relaxed, time::Duration};

use async_trait::async_trait;
use futures::stream::BoxStream;
use tokio::time::{Instant, sleep};
use touchline_desktop::Widget;
use touchline_engine::{
    driver::{Capture, Desktop, Pointer, TextBox, Window},
    input::{Caret, Guard, Input},
    model::{DocumentId, Obstacle, Point, Readiness, Rect, Viewport},
    query::Query,
    quote,
};
use touchline_proto::{Error, Reason, Result};

use super::{
    desk::Desk,
    elements::{add_menus, add_window, is_unwritten},
    sightings,
};
use crate::{
    picture::{self, Frame},
    tree::{Element, Host, Screen, Source, no_such_selectors},
};

const ANSWER_TIME: Duration = Duration::from_secs(5);
/// An app may show a window this long before it tells its tree.
const JOINING_TIME: Duration = Duration::from_secs(3);
const JOINING_POLL: Duration = Duration::from_millis(30);

fn tree_of<'w>(window: &Window, roots: &'w [Widget]) -> Option<&'w Widget> {
    roots.iter().find(|root| root.window.as_ref() == Some(&window.id) && !root.children.is_empty())
}

impl Desk {
    async fn roots(&self, windows: &[Window]) -> Result<Vec<Widget>> {
        let mut roots = Vec::new();
        for pid in windows.iter().map(|window| window.pid).filter(|pid| *pid != 0).collect::<BTreeSet<_>>() {
            let own: Vec<_> = windows.iter().filter(|window| window.pid == pid).cloned().collect();
            roots.extend(self.system.widgets(&own).await?);
        }
        Ok(roots)
    }

    /// Whether a window that tells no tree may be about to, or about to close.
    fn is_any_joining(&self, windows: &[Window], roots: &[Widget]) -> bool {
        let mut since = self.silent_since.lock();
        let silent: Vec<_> =
            windows.iter().filter(|window| window.pid != 0 && tree_of(window, roots).is_none()).collect();
        since.retain(|id, _| {
            windows.iter().all(|window| window.id != *id) || silent.iter().any(|window| window.id == *id)
        });
        silent
            .iter()
            .filter(|it| since.entry(it.id.clone()).or_insert_with(Instant::now).elapsed() < JOINING_TIME)
            .count()
            > 0
    }

    /// The windows of an app, or of the selected one, with their trees or the reason that there are none.
    async fn survey(&self, of: Option<&Window>) -> Result<(Vec<Window>, Result<Vec<Widget>>)> {
        loop {
            let mut windows = match of {
                Some(app) => Self::windows_of(app, &self.windows().await?),
                None => self.shown().await?,
            };
            windows.retain(|window| !window.is_hidden);
            let Some(front) = windows.first() else { return Ok((windows, Err(Window::none_selected()))) };
            let roots = match self.roots(&windows).await {
                Ok(roots) if self.is_any_joining(&windows, &roots) => {
                    sleep(JOINING_POLL).await;
                    continue;
                }
                Ok(roots) if windows.iter().all(|window| tree_of(window, &roots).is_none()) => {
                    let advice =
                        "go by ocr=, find_text, screenshots and coordinates, or start it with accessibility on";
                    Err(Error::new(
                        Reason::Unsupported,
                        format!("{} tells no accessibility tree; {advice}", quote(&front.app)),
                    ))
                }
                Err(error) if error.reason == Reason::SessionGone => return Err(error),
                roots => roots,
            };
            return Ok((windows, roots));
        }
    }

    pub async fn visible_labels(&self, of: Option<&Window>) -> Result<Vec<TextBox>> {
        fn gather(widget: &Widget, view: Option<Rect>, said: &str, found: &mut Vec<TextBox>) {
            let view = if widget.is_popup { Some(widget.bounds) } else { view };
            let shown = view.and_then(|view| view.overlap(widget.bounds));
            let text = match (widget.role, &widget.value) {
                ("textbox" | "spinbutton" | "combobox" | "log", value) => {
                    value.as_deref().filter(|_| !widget.is_password).unwrap_or_default()
                }
                (_, None) if widget.window.is_none() && !is_unwritten(widget.role) => &widget.name,
                _ => "",
            };
            found.extend(shown.filter(|_| !text.is_empty() && text != said).map(|bounds| TextBox {
                text: text.into(),
                bounds,
                confidence: 1.0,
            }));
            let view = if widget.scrolls { shown } else { view };
            widget
                .children
                .iter()
                .for_each(|child| gather(child, view, if text.is_empty() { said } else { text }, found));
        }
        let (roots, menus, mut labels) = (self.survey(of).await?.1?, self.system.menus().await?, Vec::new());
        for root in &roots {
            let mut found = Vec::new();
            gather(root, Some(root.bounds), "", &mut found);
            for label in found {
                let middle = label.bounds.centre();
                if menus.iter().any(|menu| menu.contains(middle))
                    || root.window.is_none()
                    || self.system.window_at(middle).await? == root.window
                {
                    labels.push(label);
                }
            }
        }
        Ok(labels)
    }
}

#[async_trait]
impl Host for Desk {
    const POINTER: Pointer = Pointer::Mouse;

    fn id(&self) -> &str {
        "screen"
    }

    fn answer_time(&self) -> Duration {
        ANSWER_TIME
    }

    fn new_document(&self) -> DocumentId {
        self.documents.fetch_add(1, Relaxed) + 1
    }

    async fn source(&self) -> Result<Source> {
        let ((area, _), (mut windows, roots)) = tokio::try_join!(self.whole(), self.survey(None))?;
        let menus = if windows.is_empty() { Vec::new() } else { self.system.menus().await? };
        let sighted = self.still_sighted(&windows).await?;
        let Window { app, pid: process, .. } = self.selection.lock().clone().unwrap_or_default();
        let mut source = Source { area, app, process, unread: roots.as_ref().err().cloned(), ..Source::default() };
        let roots = roots.unwrap_or_default();
        // Lines keep their order as windows change places. Of several modal ones, the last counts.
        windows.reverse();
        windows.sort_by_key(|window| if window.is_modal { (true, String::new()) } else { (false, window.id.clone()) });
        let screen = Element { tag: "screen".into(), bounds: area, is_opaque: true, ..Element::default() };
        source.nest(screen, None, |source, screen| {
            windows.iter().for_each(|window| add_window(source, window, tree_of(window, &roots), screen));
            add_menus(source, &roots, &menus, screen);
            sighted.into_iter().for_each(|element| source.nest(element, screen, |_, _| ()));
        });
        Ok(source)
    }

    async fn prepare(&self, query: &Query) -> Result<bool> {
        let Some((text, is_part)) = query.pixels() else { return Ok(false) };
        self.sight(text, is_part).await.map(|()| true)
    }

    async fn attend(&self, point: Point) -> Result<bool> {
        let before = self.selection.lock().clone();
        self.select_at(point).await?;
        Ok(*self.selection.lock() != before)
    }

    async fn search(&self, screen: &Screen, strategy: &str, value: &str) -> Result<Vec<usize>> {
        let selector = match strategy {
            "ocr" | "ocr part" => sightings::selector(value, strategy != "ocr"),
            _ => return Err(no_such_selectors(strategy.trim_start_matches('-'))),
        };
        Ok(screen.subtree(0).filter(|place| screen.elements[*place].attribute("ocr") == Some(&selector)).collect())
    }

    async fn admit(&self, screen: &Screen, place: usize, point: Point) -> Result<Readiness<()>> {
        Ok(match self.clear_way(screen, place, point).await? {
            Ok(()) if self.has_come_forward(screen, place).await? => Err(Obstacle::Moving),
            readiness => readiness,
        })
    }

    async fn focus(&self, screen: &Screen, place: usize, caret: Caret) -> Result<Readiness<()>> {
        self.place_cursor(screen, place, caret).await
    }

    async fn perform(&self, inputs: &[Input], guard: Guard) -> Result<()> {
        match inputs.iter().all(|input| matches!(input, Input::KeyDown(_) | Input::KeyUp(_) | Input::Text(_))) {
            true => self.type_keys(inputs, guard).await,
            false => self.point(inputs, guard).await,
        }
    }

    fn release(&self) {
        *self.cursor.lock() = None;
        self.system.release();
    }

    async fn set_value(&self, screen: &Screen, place: usize, value: &str) -> Result<String> {
        self.set_number(screen, place, value).await
    }

    async fn roll(&self, screen: &Screen, list: usize, at: Point, by: Point) -> Result<Readiness<()>> {
        match self.clear_way(screen, list, at).await? {
            Ok(()) => self.point(&[Input::Move(at), Input::Wheel(by)], Guard::None).await.map(Ok),
            blocked => Ok(blocked),
        }
    }

    async fn viewport(&self) -> Result<Viewport> {
        self.whole().await.map(|(whole, scale)| Viewport { visible: whole, page: whole, scale })
    }

    async fn capture(&self, capture: Capture) -> Result<Vec<u8>> {
        picture::render(self.pixels(capture.area).await?.1, capture).await
    }

    async fn frame(&self) -> Result<Frame> {
        picture::frame(self.system.capture(self.whole().await?.0).await?).await
    }

    fn film(&self) -> BoxStream<'static, Vec<u8>> {
        let system = self.system.clone();
        picture::film(move || {
            let system = system.clone();
            async move {
                let whole = system.displays().await.ok()?.iter().map(|display| display.bounds).reduce(Rect::union)?;
                system.capture(whole).await.ok()
            }
        })
    }
}
