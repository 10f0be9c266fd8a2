//! The platform `desktop`: one screen, and on it the windows of one app at a time.

mod acting;
mod desk;
mod elements;
mod launch;
mod looking;
mod private;
mod sightings;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use image::RgbImage;
use tokio::sync::Mutex;
use touchline_desktop::{Seat, connect, display_name, ocr};
use touchline_engine::{
    driver::{self, Backend, Driver, Surface},
    journal::Journal,
    model::Rect,
};
use touchline_proto::{
    Error, Reason, Result,
    v1::{CreateSessionRequest, DesktopOptions},
};

use self::{desk::Desk, launch::Launcher, private::Private};
use crate::{Scratch, scratch, tree::TreeSurface};

/// What callers may do on the service's machine.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Permissions {
    /// Drive the displays that are there.
    pub control: bool,
    pub private_displays: bool,
    /// The programs that may be started. "*" is any.
    pub launch: Vec<String>,
    /// The addresses of the apps that `appdebugkit` may reach. "*" is any.
    pub app_urls: Vec<String>,
}

impl Permissions {
    pub fn all() -> Self {
        Self { control: true, private_displays: true, launch: vec!["*".into()], app_urls: vec!["*".into()] }
    }
}

pub(crate) fn is_listed(list: &[String], name: &str) -> bool {
    list.iter().any(|allowed| allowed == "*" || allowed == name)
}

pub(crate) fn denied(what: &str, setting: &str) -> Error {
    let message = format!(
        "this service does not allow {what}; its operator can, with {setting} under [desktop] in touchline.toml"
    );
    Error::new(Reason::PermissionDenied, message)
}

/// For `doctor`: tries each part that the platform needs, and sends no input.
pub async fn examine() -> Vec<(&'static str, Result<String>)> {
    let mut parts = Vec::new();
    match connect(Seat::default()).await {
        Ok(system) => {
            let corner = Rect { x: 0.0, y: 0.0, width: 1.0, height: 1.0 };
            parts.push(("desktop", system.capture(corner).await.map(|_| system.product())));
            parts.push(("accessibility", system.check_accessibility().await.map(|()| "apps can be asked".into())));
        }
        Err(error) => parts.push(("desktop", Err(error))),
    }
    if cfg!(target_os = "linux") {
        parts.push(("private display", private::check_programs().map(|_| "Xvfb, D-Bus and Openbox are there".into())));
    }
    let blank = ocr::read(RgbImage::new(64, 64), Rect { x: 0.0, y: 0.0, width: 64.0, height: 64.0 });
    parts.push(("OCR", blank.await.map(|_| "a picture can be read".into())));
    parts
}

pub struct Desktop {
    pub permissions: Permissions,
    pub scratch: Arc<Scratch>,
}

impl Desktop {
    fn options(&self, request: &CreateSessionRequest) -> Result<DesktopOptions> {
        let options = request.desktop.clone().unwrap_or_default();
        if ![&options.url, &options.expected_bundle_id, &options.expected_app_name].iter().all(|it| it.is_empty()) {
            return Err(Error::invalid("url and what is expected of an app are for the platform appdebugkit"));
        }
        match options.private_display {
            true if !options.display.is_empty() => {
                return Err(Error::invalid("give display or private_display, not both"));
            }
            false if options.screen_size.is_some() => {
                return Err(Error::invalid("screen_size is for a private display"));
            }
            true if !self.permissions.private_displays => {
                return Err(denied("private displays", "private_displays = true"));
            }
            false if !self.permissions.control => return Err(denied("control of its desktop", "control = true")),
            _ => {}
        }
        if !options.display.is_empty() && !options.display.starts_with(':') && self.permissions != Permissions::all() {
            return Err(Error::new(Reason::PermissionDenied, "only a private service takes a display on another host"));
        }
        options.launch.as_ref().map(|launch| launch::check(launch, &self.permissions.launch)).transpose()?;
        Ok(options)
    }
}

#[async_trait]
impl Driver for Desktop {
    fn platform(&self) -> &str {
        "desktop"
    }

    fn claim(&self, request: &CreateSessionRequest) -> Result<Option<String>> {
        let options = self.options(request)?;
        (!options.private_display).then(|| Ok(format!("the display {}", display_name(&options.display)?))).transpose()
    }

    async fn open(&self, request: &CreateSessionRequest) -> Result<Arc<dyn Backend>> {
        let (options, folder) = (self.options(request)?, self.scratch.session_folder()?);
        let open = async {
            let private = match options.private_display {
                true => Some(Private::start(&folder, options.screen_size).await?),
                false => None,
            };
            let (seat, environment) = match &private {
                Some(private) => (private.seat.clone(), private.environment.clone()),
                None => {
                    let named =
                        Some(("DISPLAY", options.display.clone().into())).filter(|_| !options.display.is_empty());
                    (Seat { display: options.display.clone(), private: None }, Vec::from_iter(named))
                }
            };
            let desk = Desk::new(connect(seat).await?, Launcher::new(self.permissions.launch.clone(), environment));
            let surface = Arc::new(TreeSurface::new(desk));
            Ok(Arc::new(Session { surface, folder: folder.clone(), private: Mutex::new(private) }) as _)
        };
        let opened = open.await;
        if opened.is_err() {
            scratch::remove(&folder).await;
        }
        opened
    }

    async fn shut_down(&self) {}
}

struct Session {
    surface: Arc<TreeSurface<Desk>>,
    folder: PathBuf,
    private: Mutex<Option<Private>>,
}

#[async_trait]
impl Backend for Session {
    fn product(&self) -> String {
        self.surface.host.system.product()
    }

    fn capabilities(&self) -> Vec<&'static str> {
        let launch = self.surface.host.launcher.can_launch().then_some("launch");
        ["displays", "mouse", "ocr", "windows"].into_iter().chain(launch).collect()
    }

    fn journal(&self) -> &Journal {
        &self.surface.host.journal
    }

    fn folder(&self) -> &Path {
        &self.folder
    }

    fn surfaces(&self) -> Vec<Arc<dyn Surface>> {
        vec![self.surface.clone()]
    }

    fn desktop(&self) -> Option<&dyn driver::Desktop> {
        Some(&self.surface.host)
    }

    async fn close(&self) {
        let desk = &self.surface.host;
        desk.finish_input().await;
        desk.launcher.end_all().await;
        if let Some(private) = self.private.lock().await.take() {
            private.end().await;
        }
        scratch::remove(&self.folder).await;
    }
}
