//! macOS and Windows: xcap for displays, windows and pixels, and xa11y for input and accessibility.

mod hands;
mod screen;
mod widgets;

use async_trait::async_trait;
use image::RgbImage;
use touchline_engine::{
    driver::{Display, Window, WindowCommand},
    input::Input,
    model::{Point, Rect},
};
use touchline_proto::{Error, Reason, Result};
use xa11y::{ElementData, Provider};

use self::hands::Hands;
use crate::{Change, Handle, Seat, System, Widget, worker::Worker};

struct Native {
    eyes: Worker<()>,
    hands: Worker<Hands>,
    /// Apart, since an app that is frozen holds it up.
    accessibility: Worker<()>,
}

pub fn display_name(named: &str) -> Result<String> {
    match named {
        "" => Ok("of this machine".into()),
        _ => Err(Error::new(Reason::Unsupported, "only Linux has displays by name; leave display out")),
    }
}

pub fn park_pointer(display: &str, _cookie: [u8; 16]) -> Result<()> {
    display_name(display).map(drop)
}

pub async fn connect(seat: Seat) -> Result<Box<dyn System>> {
    display_name(&seat.display)?;
    let (eyes, hands) = (Worker::start(|| Ok(())).await?, Worker::start(Hands::new).await?);
    let accessibility = Worker::start(|| Ok(())).await?;
    let native = Native { eyes, hands, accessibility };
    // On Windows this makes the process count in real pixels, which has to come before any place is asked for.
    let _ = native.check_accessibility().await;
    Ok(Box::new(native))
}

/// macOS gives a permission to the app that a program was started from, and not to the program.
fn not_permitted(permission: &str) -> Error {
    let parent = |pid: &u32| {
        let listed =
            std::process::Command::new("ps").args(["-o", "ppid=,comm=", "-p", &pid.to_string()]).output().ok()?;
        let line = String::from_utf8_lossy(&listed.stdout).into_owned();
        let (parent, program) = line.trim().split_once(' ')?;
        Some((parent.parse::<u32>().ok()?, program.trim().to_owned()))
    };
    let ancestors = std::iter::successors(parent(&std::process::id()), |(pid, _)| {
        Some(pid).filter(|pid| **pid > 1).and_then(parent)
    });
    let bundle = |(_, program): (u32, String)| Some(program.split_once(".app/")?.0.rsplit('/').next()?.to_owned());
    let app = ancestors.filter_map(bundle).last().unwrap_or("touchline".into());
    let cure = format!("allow {app} in System Settings > Privacy & Security > {permission}, and restart {app}");
    Error::new(Reason::PermissionDenied, format!("{app} lacks the permission {permission}; {cure}"))
}

fn failed(error: xa11y::Error) -> Error {
    let reason = match &error {
        xa11y::Error::PermissionDenied { .. } if cfg!(target_os = "macos") => return not_permitted("Accessibility"),
        xa11y::Error::PermissionDenied { .. } => Reason::PermissionDenied,
        xa11y::Error::ElementStale { .. } => Reason::StaleRef,
        xa11y::Error::Timeout { .. } => Reason::Timeout,
        xa11y::Error::Platform { .. } => Reason::Internal,
        _ => Reason::Unsupported,
    };
    Error::new(reason, error.to_string())
}

impl Native {
    /// `job` is also given the corner that screen coordinates count from.
    async fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&dyn Provider, Point) -> xa11y::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.accessibility
            .run(|(), _| job(&*xa11y::provider().map_err(failed)?, screen::corner()?).map_err(failed))
            .await
    }
}

#[async_trait]
impl System for Native {
    fn product(&self) -> String {
        if cfg!(windows) { "Windows" } else { "macOS" }.into()
    }

    async fn displays(&self) -> Result<Vec<Display>> {
        self.eyes.run(|(), _| screen::displays()).await
    }

    async fn windows(&self) -> Result<Vec<Window>> {
        self.eyes.run(|(), _| screen::windows()).await
    }

    async fn perform(&self, window: &Window, command: WindowCommand) -> Result<()> {
        let window = window.clone();
        match command {
            WindowCommand::Kill => self.eyes.run(move |(), _| screen::kill(window.pid)).await,
            _ => self.ask(move |provider, corner| widgets::order(provider, &window, command, corner)).await,
        }
    }

    async fn window_at(&self, point: Point) -> Result<Option<String>> {
        let windows = self.windows().await?;
        Ok(windows
            .into_iter()
            .find(|window| !window.is_hidden && window.bounds.contains(point))
            .map(|window| window.id))
    }

    async fn menus(&self) -> Result<Vec<Rect>> {
        Ok(Vec::new())
    }

    async fn capture(&self, area: Rect) -> Result<RgbImage> {
        self.eyes.run(move |(), _| screen::capture(area)).await
    }

    /// An app answers accessibility on the thread that reads its input.
    async fn catch_up(&self, window: &Window) -> Result<()> {
        let pid = window.pid;
        self.ask(move |provider, _| Ok(provider.app_by_pid(pid).is_ok())).await.map(drop)
    }

    async fn send(&self, inputs: &[Input], _: Option<&Window>) -> Result<()> {
        // Without the permission, macOS drops input and says nothing.
        if cfg!(target_os = "macos") && !inputs.is_empty() {
            self.check_accessibility().await?;
        }
        let inputs = inputs.to_vec();
        self.hands.run(move |hands, caller| hands.send(&inputs, screen::corner()?, caller)).await
    }

    fn release(&self) {
        self.hands.post(Hands::release);
    }

    async fn check_accessibility(&self) -> Result<()> {
        self.ask(|_, _| Ok(())).await
    }

    async fn widgets(&self, windows: &[Window]) -> Result<Vec<Widget>> {
        let windows = windows.to_vec();
        self.ask(move |provider, corner| widgets::roots(provider, &windows, corner)).await
    }

    async fn has_focus(&self, widget: &Handle) -> Result<bool> {
        let Some(element) = widget.downcast_ref::<ElementData>().cloned() else { return Ok(false) };
        self.ask(move |provider, _| widgets::has_focus(provider, &element)).await
    }

    async fn change(&self, widget: &Handle, change: Change) -> Result<bool> {
        let Some(element) = widget.downcast_ref::<ElementData>().cloned() else { return Ok(false) };
        let apply = move |provider: &dyn Provider| match change {
            Change::Focus => provider.focus(&element),
            Change::Text(text) => provider.set_value(&element, &text),
            Change::Number(number) => provider.set_numeric_value(&element, number),
        };
        self.ask(move |provider, _| Ok(apply(provider).is_ok())).await
    }
}
