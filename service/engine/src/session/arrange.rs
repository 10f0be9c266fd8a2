//! Starting and ending a desktop's apps, and arranging its windows.

use std::time::Duration;

use parking_lot::Mutex;
use touchline_proto::{
    Error, Reason, Result,
    v1::{self, focus_window_request::Which, *},
};

use super::{
    Session,
    call::{Call, LONG_WAIT, Setback},
    pointer::finite,
    windows::{choose, listed},
};
use crate::{
    driver::{Window, WindowCommand},
    emulation::check_window,
    input::Delivery,
    model::Rect,
    view::quote,
};

/// A window that has begun to follow and is not where it was told after this, is as near as it gets.
const FOLLOWING_TIME: Duration = Duration::from_millis(500);
/// X11 has 16 bits for a place.
const FARTHEST: f64 = 30_000.0;

impl Session {
    /// Runs a call about one window. `work` gives that window and the outcome's note.
    async fn act_on_window(
        &self,
        call: &Call<'_>,
        observe: Option<Observe>,
        work: impl Future<Output = Result<(Window, String)>>,
    ) -> Result<(Option<Outcome>, v1::Window)> {
        let described = Mutex::default();
        let work = async {
            let ((window, note), windows) = (work.await?, self.windows().await?);
            let now = windows.iter().find(|other| other.id == window.id).unwrap_or(&window);
            *described.lock() = self.described(now, &self.desktop()?.selected(&windows));
            call.surface.expire();
            Ok(note)
        };
        Ok((call.act(observe, work).await?, described.into_inner()))
    }

    pub async fn launch_app(&self, request: LaunchAppRequest) -> Result<LaunchAppResponse> {
        let launch = request.launch.filter(|launch| !launch.app.trim().is_empty());
        let launch = launch.ok_or_else(|| Error::invalid("an app is required, such as \"gnome-calculator\""))?;
        let (desktop, call) = (self.desktop()?, self.patient_call("", request.timeout, LONG_WAIT)?);
        let work = async {
            let window = desktop.launch(&launch, call.wait()).await?;
            call.note_input(1);
            call.turn_to_window(&window);
            Ok((window, String::new()))
        };
        let (outcome, window) = self.act_on_window(&call, request.observe, work).await?;
        Ok(LaunchAppResponse { outcome, window: Some(window) })
    }

    pub async fn quit_app(&self, request: QuitAppRequest) -> Result<QuitAppResponse> {
        let which = request.which.map(|which| match which {
            quit_app_request::Which::App(app) => Which::App(app),
            quit_app_request::Which::Pid(pid) => Which::Pid(pid),
        });
        let call = self.call("", request.timeout)?;
        let work = async {
            let front = self.chosen_window(which).await?;
            let is_its = |window: &Window| window.is_of_same_app(&front);
            if request.force {
                call.order(&front, WindowCommand::Kill).await?;
            } else {
                for window in self.windows().await?.iter().filter(|window| is_its(window)) {
                    call.order(window, WindowCommand::Close).await?;
                }
            }
            call.see_closed(is_its, "answer it, or quit with force").await?;
            Ok((front, String::new()))
        };
        let (outcome, window) = self.act_on_window(&call, request.observe, work).await?;
        Ok(QuitAppResponse { outcome, app: window.app })
    }

    pub async fn close_window(&self, request: CloseWindowRequest) -> Result<CloseWindowResponse> {
        let call = self.call("", request.timeout)?;
        let work = async {
            let which = request.which.map(|which| match which {
                close_window_request::Which::WindowId(id) => Which::WindowId(id),
                close_window_request::Which::Title(title) => Which::Title(title),
            });
            let window = self.awaited_window(&call, which).await?;
            call.order(&window, WindowCommand::Close).await?;
            call.see_closed(|other| other.id == window.id, "take a snapshot").await?;
            Ok((window, String::new()))
        };
        let (outcome, window) = self.act_on_window(&call, request.observe, work).await?;
        Ok(CloseWindowResponse { outcome, window: Some(window) })
    }

    /// A window that is named by its title may be about to open, as after a click.
    async fn awaited_window(&self, call: &Call<'_>, which: Option<Which>) -> Result<Window> {
        match which {
            Some(title @ Which::Title(_)) => call.retry(|| async { choose(&title, &self.windows().await?) }).await,
            which => self.chosen_window(which).await,
        }
    }

    pub async fn focus_window(&self, request: FocusWindowRequest) -> Result<FocusWindowResponse> {
        let which = request.which.ok_or_else(|| Error::invalid("a window's id, app, pid or title is required"))?;
        let call = self.call("", request.timeout)?;
        let work = async {
            let window = call.retry(|| async { choose(&which, &self.windows().await?) }).await?;
            call.order(&window, WindowCommand::Activate).await?;
            let look = || async {
                match self.windows().await?.into_iter().find(|other| other.is_active) {
                    Some(active) if active.id == window.id => Ok(String::new()),
                    Some(active) if active.owner.as_ref() == Some(&window.id) => {
                        Ok(format!("its dialog {} has the keyboard", quote(&active.title)))
                    }
                    active => {
                        let message =
                            format!("{} did not come to the front. There: {}", quote(&window.title), listed(&active));
                        Err(Setback::Wait(Error::new(Reason::NoEffect, message)))
                    }
                }
            };
            let note = call.retry(look).await?;
            call.turn_to_window(&window);
            Ok((window, note))
        };
        let (outcome, window) = self.act_on_window(&call, request.observe, work).await?;
        Ok(FocusWindowResponse { outcome, window: Some(window) })
    }

    pub async fn move_window(&self, request: MoveWindowRequest) -> Result<MoveWindowResponse> {
        let position = request.position.map(|position| finite("position", position)).transpose()?;
        request.size.map(check_window).transpose()?;
        if position.is_some_and(|at| at.x.abs().max(at.y.abs()) > FARTHEST) {
            return Err(Error::invalid(format!("a position is within {FARTHEST} of the screen's corner")));
        }
        if position.is_none() && request.size.is_none() {
            return Err(Error::invalid("a position or a size is required"));
        }
        let call = self.call("", request.timeout)?;
        let work = async {
            let which = request.which.map(|which| match which {
                move_window_request::Which::WindowId(id) => Which::WindowId(id),
                move_window_request::Which::Title(title) => Which::Title(title),
            });
            let window = self.awaited_window(&call, which).await?;
            let (before, at) = (window.bounds, position.unwrap_or(window.bounds.corner()));
            let (width, height) =
                request.size.map_or((before.width, before.height), |it| (it.width.into(), it.height.into()));
            let wanted = Rect { x: at.x.round(), y: at.y.round(), width, height };
            call.order(&window, WindowCommand::Place(wanted)).await?;
            let ordered = call.elapsed();
            let look = || async {
                let now = self.window(&window.id).await?.bounds;
                let place = format!("{} x {} at ({}, {})", now.width, now.height, now.x, now.y);
                match now {
                    _ if now == wanted => Ok(String::new()),
                    _ if now != before && call.elapsed() > ordered + FOLLOWING_TIME => {
                        Ok(format!("the nearest that it takes is {place}"))
                    }
                    _ => Err(Setback::Wait(Error::new(Reason::NoEffect, format!("the window stays {place}")))),
                }
            };
            let note = call.retry(look).await?;
            Ok((window, note))
        };
        let (outcome, window) = self.act_on_window(&call, request.observe, work).await?;
        Ok(MoveWindowResponse { outcome, window: Some(window) })
    }
}

impl Call<'_> {
    async fn order(&self, window: &Window, command: WindowCommand) -> Result<()> {
        self.sending(1, self.session.desktop()?.perform(window, command), |()| Delivery::Landed).await
    }

    fn turn_to_window(&self, window: &Window) {
        self.session.backend.desktop().inspect(|desktop| desktop.select(window));
        self.session.turn_to(&*self.surface);
    }

    async fn see_closed(&self, is_meant: impl Fn(&Window) -> bool, advice: &str) -> Result<()> {
        let look = || async {
            let left: Vec<_> = self.session.windows().await?.into_iter().filter(&is_meant).collect();
            let message = format!("still open: {}. The app may be asking something; {advice}", listed(&left));
            left.is_empty().then_some(()).ok_or(Setback::Wait(Error::new(Reason::NoEffect, message)))
        };
        self.retry(look).await
    }
}
