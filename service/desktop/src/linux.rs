//! X11 for windows, pixels and input, and AT-SPI for accessibility.

mod bus;
mod hands;
mod keymap;
mod quirks;
mod server;
mod walk;
mod windows;

use std::env;

use async_trait::async_trait;
use futures::future::OptionFuture;
use image::RgbImage;
use touchline_engine::{
    driver::{Display, Window, WindowCommand},
    input::Input,
    model::{Point, Rect},
};
use touchline_proto::{Error, Reason, Result};

pub use self::server::park_pointer;
use self::{bus::Bus, hands::Hands, server::Server};
use crate::{Change, Handle, Seat, System, Widget, worker::Worker};

struct Linux {
    display: String,
    is_private: bool,
    eyes: Worker<Server>,
    /// Apart, so that the screen can be seen while an app keeps input waiting.
    hands: Worker<Hands>,
    bus: Bus,
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn on_wayland() -> Error {
    let message = "Wayland lets no program see or drive the others; what does work is a private display \
        (private_display), an X11 session, or another X display by its name (display)";
    Error::new(Reason::Unsupported, message)
}

/// The display that a session on `named` would use, in one spelling.
pub fn display_name(named: &str) -> Result<String> {
    let is_wayland =
        variable("WAYLAND_DISPLAY").is_some() || variable("XDG_SESSION_TYPE").is_some_and(|it| it == "wayland");
    let absent = || {
        Error::new(
            Reason::Unavailable,
            "there is no display; ask for a private one (private_display), name one, or set DISPLAY",
        )
    };
    let name = match named.trim() {
        "" if is_wayland => return Err(on_wayland()),
        "" => variable("DISPLAY").ok_or_else(absent)?,
        named => named.to_owned(),
    };
    let parsed = server::parse(&name)?;
    Ok(format!("{}:{}", if parsed.host == "unix" { "" } else { &parsed.host }, parsed.display))
}

pub async fn connect(seat: Seat) -> Result<Box<dyn System>> {
    let display = display_name(&seat.display)?;
    let reach = || {
        let (display, cookie) = (display.clone(), seat.private.as_ref().map(|private| private.cookie));
        move || Server::connect(&display, cookie)
    };
    let (eyes, for_hands) = (Worker::start(reach()).await?, reach());
    let hands = Worker::start(move || Ok(Hands::new(for_hands()?))).await?;
    let is_private = seat.private.is_some();
    let bus = Bus::new(seat.private.map(|private| private.bus), display_name("").is_ok_and(|own| own == display));
    Ok(Box::new(Linux { display, is_private, eyes, hands, bus }))
}

impl Linux {
    async fn accessibility(&self) -> Result<&zbus::Connection> {
        self.bus.connection(self.eyes.run(|x, _| Ok(x.accessibility_bus()?))).await
    }
}

#[async_trait]
impl System for Linux {
    fn product(&self) -> String {
        format!("X11 {}{}", self.display, if self.is_private { ", private" } else { "" })
    }

    async fn displays(&self) -> Result<Vec<Display>> {
        self.eyes.run(|x, _| Ok(x.displays()?)).await
    }

    async fn windows(&self) -> Result<Vec<Window>> {
        self.eyes.run(|x, _| Ok(x.windows()?)).await
    }

    async fn perform(&self, window: &Window, command: WindowCommand) -> Result<()> {
        let id = windows::number(window);
        self.eyes.run(move |x, _| Ok(x.order(id, command)?)).await
    }

    async fn window_at(&self, point: Point) -> Result<Option<String>> {
        self.eyes.run(move |x, _| Ok(x.window_at(point)?.map(|id| id.to_string()))).await
    }

    async fn menus(&self) -> Result<Vec<Rect>> {
        self.eyes.run(|x, _| Ok(x.menus()?)).await
    }

    async fn capture(&self, area: Rect) -> Result<RgbImage> {
        self.eyes.run(move |x, _| x.capture(area)).await
    }

    async fn catch_up(&self, window: &Window) -> Result<()> {
        let id = windows::number(window);
        self.hands.run(move |hands, caller| hands.catch_up(id, caller).map(drop)).await
    }

    async fn send(&self, inputs: &[Input], to: Option<&Window>) -> Result<()> {
        let (inputs, to) = (inputs.to_vec(), to.map(windows::number));
        self.hands.run(move |hands, caller| hands.send(&inputs, to, caller)).await
    }

    fn release(&self) {
        self.hands.post(Hands::release);
    }

    async fn check_accessibility(&self) -> Result<()> {
        self.accessibility().await.map(drop)
    }

    async fn widgets(&self, windows: &[Window]) -> Result<Vec<Widget>> {
        let Some(first) = windows.first() else { return Ok(Vec::new()) };
        let Some(app) = self.bus.app(self.accessibility().await?, first.pid).await? else { return Ok(Vec::new()) };
        let places: Vec<_> = windows.iter().map(|window| (windows::number(window), window.bounds)).collect();
        let contents =
            self.eyes.run(|x, _| Ok(places.into_iter().map(|(id, whole)| x.content(id, whole)).collect::<Vec<_>>()));
        let (roots, contents, menus) = tokio::try_join!(walk::roots(&app), contents, self.menus())?;
        Ok(quirks::mend(app.toolkit, roots, windows.iter().zip(contents).collect(), &menus))
    }

    async fn has_focus(&self, widget: &Handle) -> Result<bool> {
        let states = OptionFuture::from(widget.downcast_ref().map(bus::Object::states)).await.flatten();
        Ok(states.is_some_and(|states| states.have(bus::State::Focused)))
    }

    async fn change(&self, widget: &Handle, change: Change) -> Result<bool> {
        match widget.downcast_ref::<bus::Object>() {
            Some(object) => Ok(object.change(change).await),
            None => Ok(false),
        }
    }
}
