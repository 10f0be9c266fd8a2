//! A desktop's displays, apps and windows, and which of them a call means.

use touchline_proto::{
    Error, Reason, Result, clip, paging,
    v1::{self, focus_window_request::Which, *},
};

use super::{
    Session,
    call::{Attempt, Setback},
};
use crate::{
    driver::{Display, Window},
    view::quote,
};

const MAX_LISTED_WINDOWS: usize = 10;

fn is_named(window: &Window, app: &str) -> bool {
    window.app.to_lowercase() == app.trim().to_lowercase()
}

pub(super) fn listed<'w>(windows: impl IntoIterator<Item = &'w Window>) -> String {
    let line = |it: &Window| format!("{} of {} (id {})", quote(&clip(&it.title, 60)), quote(&it.app), it.id);
    let lines: Vec<_> = windows.into_iter().take(MAX_LISTED_WINDOWS).map(line).collect();
    if lines.is_empty() { "none".into() } else { lines.join(", ") }
}

pub(super) fn choose(which: &Which, windows: &[Window]) -> Attempt<Window> {
    let whose = |test: &dyn Fn(&Window) -> bool| windows.iter().filter(|it| test(it)).collect::<Vec<_>>();
    let (found, what) = match which {
        Which::WindowId(id) => (whose(&|it| it.id == *id), format!("has the id {}; it may have closed", quote(id))),
        Which::App(app) => (whose(&|it| is_named(it, app)), format!("is of an app named {}", quote(app))),
        Which::Pid(pid) => (whose(&|it| it.pid == *pid && *pid != 0), format!("is of the process {pid}")),
        Which::Title(title) => {
            let whole = Some(whose(&|it| it.title == *title)).filter(|found| !found.is_empty());
            (whole.unwrap_or_else(|| whose(&|it| it.title.contains(title))), format!("has the title {}", quote(title)))
        }
    };
    let is_ambiguous = |other: &&Window| matches!(which, Which::Title(_)) || !other.is_of_same_app(found[0]);
    match found.split_first() {
        Some((_, others)) if others.iter().any(is_ambiguous) => {
            Err(Error::new(Reason::Ambiguous, format!("more than one window {what}: {}", listed(found))).into())
        }
        Some((front, _)) => Ok((*front).clone()),
        None => {
            Err(Setback::Wait(Error::new(Reason::NotFound, format!("no window {what}. Open: {}", listed(windows)))))
        }
    }
}

impl Session {
    pub(super) async fn windows(&self) -> Result<Vec<Window>> {
        self.desktop()?.windows().await
    }

    /// The one of that id, or with none the selected app's front window.
    pub(super) async fn window(&self, id: &str) -> Result<Window> {
        self.chosen_window((!id.is_empty()).then(|| Which::WindowId(id.to_owned()))).await
    }

    pub(super) async fn chosen_window(&self, which: Option<Which>) -> Result<Window> {
        let windows = self.windows().await?;
        match which {
            Some(which) => Ok(choose(&which, &windows)?),
            None => self.desktop()?.selected(&windows).into_iter().next().ok_or_else(Window::none_selected),
        }
    }

    /// A window that nothing covers any more, as far as that can be helped.
    pub(super) async fn uncovered_window(&self, id: &str) -> Result<Window> {
        let window = self.window(id).await?;
        let _turn = self.input_turn.lock().await;
        let blocked =
            |obstacle| Error::new(Reason::NotActionable, format!("the window {} {obstacle}", quote(&window.title)));
        self.desktop()?.uncover(&window, None).await?.map_err(blocked)?;
        self.window(&window.id).await
    }

    pub(super) async fn display(&self, id: &str) -> Result<Display> {
        let displays = self.desktop()?.displays().await?;
        let ids = displays.iter().map(|it| &*it.id).collect::<Vec<_>>().join(", ");
        let absent = || Error::new(Reason::NotFound, format!("no display has the id {}; there are {ids}", quote(id)));
        displays.iter().find(|display| display.id == id).cloned().ok_or_else(absent)
    }

    /// `selected` are the selected app's windows.
    pub(super) fn described(&self, window: &Window, selected: &[Window]) -> v1::Window {
        v1::Window {
            id: window.id.clone(),
            title: self.secrets().mask(&window.title).into_owned(),
            app: window.app.clone(),
            pid: window.pid,
            bounds: Some(window.bounds.into()),
            active: window.is_active,
            hidden: window.is_hidden,
            selected: selected.iter().any(|own| own.id == window.id),
        }
    }

    pub async fn list_displays(&self, request: ListDisplaysRequest) -> Result<ListDisplaysResponse> {
        let describe = |Display { id, name, bounds, scale, is_main }| v1::Display {
            id,
            name,
            bounds: Some(bounds.into()),
            scale,
            main: is_main,
        };
        let all = self.bounded(self.desktop()?.displays()).await?.into_iter().map(describe);
        let (displays, next_page_token) = paging::page((0..).zip(all), request.page_size, &request.page_token)?;
        Ok(ListDisplaysResponse { displays, next_page_token })
    }

    pub async fn list_windows(&self, request: ListWindowsRequest) -> Result<ListWindowsResponse> {
        let all = self.bounded(self.windows()).await?;
        let selected = self.desktop()?.selected(&all);
        let wanted = all.iter().filter(|window| request.app.is_empty() || is_named(window, &request.app));
        let numbered = (0..).zip(wanted.map(|window| self.described(window, &selected)));
        let (windows, next_page_token) = paging::page(numbered, request.page_size, &request.page_token)?;
        Ok(ListWindowsResponse { windows, next_page_token })
    }

    pub async fn list_apps(&self, request: ListAppsRequest) -> Result<ListAppsResponse> {
        let windows = self.bounded(self.windows()).await?;
        let (selected, mut all) = (self.desktop()?.selected(&windows), Vec::new());
        for front in &windows {
            let own = || windows.iter().filter(|window| window.is_of_same_app(front));
            if own().next() == Some(front) {
                all.push(RunningApp {
                    name: front.app.clone(),
                    pid: front.pid,
                    window_ids: own().map(|window| window.id.clone()).collect(),
                    active: own().any(|window| window.is_active),
                    selected: selected.contains(front),
                    ..self.desktop()?.about(front)
                });
            }
        }
        let (apps, next_page_token) = paging::page((0..).zip(all), request.page_size, &request.page_token)?;
        Ok(ListAppsResponse { apps, next_page_token })
    }
}
