//! A desktop's windows: which app is selected, and getting one to the front.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::AtomicU32},
    time::Duration,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use touchline_desktop::System;
use touchline_engine::{
    driver::{Desktop, Display, TextBox, Window, WindowCommand},
    journal::Journal,
    model::{Obstacle, Point, Readiness, Rect},
    quote,
};
use touchline_proto::{Error, Reason, Result, v1::Launch};

use super::{acting::Cursor, launch::Launcher, sightings::Sightings};
use crate::clicks::LastClick;

/// How long a window manager may take to bring a window to the front.
const RAISING_TIME: Duration = Duration::from_secs(2);
pub(super) const POLL: Duration = Duration::from_millis(5);

pub(super) struct Desk {
    pub system: Arc<dyn System>,
    pub journal: Journal,
    pub launcher: Launcher,
    pub sightings: Sightings,
    pub cursor: Mutex<Option<Cursor>>,
    pub last_click: LastClick,
    /// A window of the selected app. With none, the next look takes the app in front.
    pub selection: Mutex<Option<Window>>,
    /// When each window was first seen to tell no tree.
    pub silent_since: Mutex<HashMap<String, Instant>>,
    pub documents: AtomicU32,
}

pub(super) fn under_menu() -> Obstacle {
    Obstacle::Covered("an open menu, which Escape closes".into())
}

fn covered_by(window: &Window) -> Obstacle {
    Obstacle::Covered(format!("the window {} of {}", quote(&window.title), quote(&window.app)))
}

impl Desk {
    pub fn new(system: Box<dyn System>, launcher: Launcher) -> Self {
        let (journal, sightings, cursor, last_click, selection, silent_since, documents) = Default::default();
        Self {
            system: system.into(),
            journal,
            launcher,
            sightings,
            cursor,
            last_click,
            selection,
            silent_since,
            documents,
        }
    }

    fn note_fault(&self, error: &Error) {
        if error.reason == Reason::SessionGone {
            self.journal.end(&error.message);
        }
    }

    /// The box around all displays, and the main one's scale.
    pub async fn whole(&self) -> Result<(Rect, f64)> {
        let displays = self.displays().await?;
        let whole = displays.iter().map(|display| display.bounds).fold(Rect::default(), Rect::union);
        Ok((whole, displays.iter().find(|display| display.is_main).map_or(1.0, |main| main.scale)))
    }

    /// The windows of an app, and the dialogs that others show for it. The front one first.
    pub fn windows_of(app: &Window, windows: &[Window]) -> Vec<Window> {
        let is_for_it = |owner: &String| windows.iter().any(|other| other.id == *owner && other.is_of_same_app(app));
        windows
            .iter()
            .filter(|it| it.is_of_same_app(app) || it.owner.as_ref().is_some_and(is_for_it))
            .cloned()
            .collect()
    }

    /// The selected app's that are on the screen.
    pub async fn shown(&self) -> Result<Vec<Window>> {
        Ok(self.selected(&self.windows().await?).into_iter().filter(|window| !window.is_hidden).collect())
    }

    /// What keeps input at that point from the window, or with none, what is over it.
    async fn obstacle(&self, window: &Window, point: Option<Point>, windows: &[Window]) -> Result<Option<Obstacle>> {
        let Some(point) = point else {
            let is_over = |other: &&Window| {
                !other.is_hidden
                    && other.bounds.overlap(window.bounds).is_some()
                    && other.owner.as_ref() != Some(&window.id)
            };
            return Ok(windows.iter().take_while(|other| other.id != window.id).find(is_over).map(covered_by));
        };
        Ok(match self.system.window_at(point).await? {
            Some(id) if id == window.id => None,
            _ if !window.bounds.contains(point) => Some(Obstacle::OutOfView),
            id => Some(
                windows
                    .iter()
                    .find(|it| Some(&it.id) == id.as_ref())
                    .map_or(Obstacle::Covered("a panel or a menu".into()), covered_by),
            ),
        })
    }

    /// Activates a window until it has the keyboard and nothing is in the way. Gives it as it is then.
    pub async fn bring_forward(
        &self,
        window: &Window,
        point: Option<Point>,
        needs_keyboard: bool,
    ) -> Result<Readiness<Window>> {
        let mut deadline = None;
        loop {
            let windows = self.windows().await?;
            let Some(now) = windows.iter().find(|other| other.id == window.id) else {
                return Ok(Err(Obstacle::Hidden));
            };
            let is_its_dialog =
                |other: &&Window| other.is_modal && !other.is_hidden && other.owner.as_ref() == Some(&now.id);
            if let Some(dialog) = windows.iter().find(is_its_dialog).filter(|_| point.is_some() || needs_keyboard) {
                return Ok(Err(covered_by(dialog)));
            }
            let obstacle = match now.is_hidden {
                true => Some(Obstacle::Hidden),
                false if needs_keyboard && point.is_none() => None,
                false => self.obstacle(now, point, &windows).await?,
            };
            let is_late = deadline.is_some_and(|deadline| Instant::now() >= deadline);
            // Some windows, such as palettes, take clicks and never the keyboard.
            let lacks_keyboard = !now.is_active && (needs_keyboard || (point.is_some() && !is_late));
            match obstacle {
                None if !lacks_keyboard => return Ok(Ok(now.clone())),
                Some(obstacle) if is_late => return Ok(Err(obstacle)),
                None if is_late => {
                    let holder =
                        windows.iter().find(|it| it.is_active).map_or("no window".into(), |it| quote(&it.title));
                    return Ok(Err(Obstacle::FocusTaken(holder)));
                }
                _ if deadline.is_none() => {
                    self.system.perform(now, WindowCommand::Activate).await?;
                    deadline = Some(Instant::now() + RAISING_TIME);
                }
                _ => sleep(POLL).await,
            }
        }
    }
}

#[async_trait]
impl Desktop for Desk {
    async fn displays(&self) -> Result<Vec<Display>> {
        self.system.displays().await.inspect_err(|error| self.note_fault(error))
    }

    async fn windows(&self) -> Result<Vec<Window>> {
        self.system.windows().await.inspect_err(|error| self.note_fault(error))
    }

    fn selected(&self, windows: &[Window]) -> Vec<Window> {
        let mut selection = self.selection.lock();
        if selection.is_none() {
            *selection = windows.iter().find(|it| it.is_active).or(windows.iter().find(|it| !it.is_hidden)).cloned();
        }
        selection.as_ref().map(|app| Self::windows_of(app, windows)).unwrap_or_default()
    }

    fn select(&self, window: &Window) {
        *self.selection.lock() = Some(window.clone());
    }

    async fn perform(&self, window: &Window, command: WindowCommand) -> Result<()> {
        self.system.perform(window, command).await?;
        if let WindowCommand::Kill = command {
            self.launcher.end(window.pid).await;
        }
        Ok(())
    }

    async fn launch(&self, launch: &Launch, time: Duration) -> Result<Window> {
        self.launcher.launch(&*self.system, launch, time).await
    }

    async fn uncover(&self, window: &Window, point: Option<Point>) -> Result<Readiness<()>> {
        if let Some(point) = point {
            let menus = self.system.menus().await?;
            if !menus.is_empty() {
                let is_in_menu = menus.iter().any(|menu| menu.contains(point));
                return Ok(is_in_menu.then_some(()).ok_or(under_menu()));
            }
        }
        Ok(match self.bring_forward(window, point, false).await? {
            Ok(now) if point.is_some() && now.bounds != window.bounds => Err(Obstacle::Moving),
            readiness => readiness.map(drop),
        })
    }

    async fn labels(&self, of: Option<&Window>) -> Result<Vec<TextBox>> {
        self.visible_labels(of).await
    }

    async fn read(&self, area: Rect) -> Result<Vec<TextBox>> {
        Ok(self.reading(area).await?.1.phrases())
    }

    async fn spot(&self, area: Rect, part: &str) -> Result<Vec<TextBox>> {
        Ok(self.reading(area).await?.1.containing(part))
    }
}
