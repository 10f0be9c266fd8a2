//! Starting programs, and telling which window is theirs.

use std::{path::Path, pin::pin, time::Duration};

use futures::future::{join_all, maybe_done};
use parking_lot::Mutex;
use tokio::{
    process::Command,
    time::{Instant, timeout},
};
use touchline_desktop::System;
use touchline_engine::{driver::Window, quote};
use touchline_proto::{Error, Reason, Result, v1::Launch};

use super::{denied, is_listed, private::Environment};
use crate::process::Leashed;

const POLL: Duration = Duration::from_millis(20);

pub(super) struct Launcher {
    allowed: Vec<String>,
    environment: Environment,
    programs: Mutex<Vec<Leashed>>,
}

pub(super) fn check(launch: &Launch, allowed: &[String]) -> Result<()> {
    if !is_listed(allowed, &launch.app) {
        return Err(denied(
            &format!("launching {}", quote(&launch.app)),
            &format!("launch = [{}]", quote(&launch.app)),
        ));
    }
    // With those, any program can be made to run any other.
    if !is_listed(allowed, "*") && (!launch.env.is_empty() || !launch.directory.is_empty()) {
        return Err(denied("an app's env and directory to be set", "launch = [\"*\"]"));
    }
    if let Some(name) = launch.env.keys().find(|name| name.is_empty() || name.contains('=')) {
        return Err(Error::invalid(format!("{} is not the name of an environment variable", quote(name))));
    }
    let texts = [&launch.app, &launch.directory].into_iter().chain(&launch.args).chain(launch.env.keys());
    match texts.chain(launch.env.values()).any(|text| text.contains('\0')) {
        true => Err(Error::invalid("a program cannot be given a zero byte")),
        false => Ok(()),
    }
}

/// Has a program use the session's display, if that is not our own, and tell accessibility what it shows.
pub(super) fn enter(command: &mut Command, environment: &Environment) {
    if !environment.is_empty() {
        for name in ["WAYLAND_DISPLAY", "GDK_BACKEND", "QT_QPA_PLATFORM", "AT_SPI_BUS_ADDRESS", "SESSION_MANAGER"] {
            command.env_remove(name);
        }
        command.env("XDG_SESSION_TYPE", "x11").envs(environment.iter().cloned());
    }
    command.env_remove("NO_AT_BRIDGE").env_remove("GTK_A11Y");
    command.env("QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "1").env("ACCESSIBILITY_ENABLED", "1");
}

impl Launcher {
    pub fn new(allowed: Vec<String>, environment: Environment) -> Self {
        Self { allowed, environment, programs: Mutex::default() }
    }

    pub fn can_launch(&self) -> bool {
        !self.allowed.is_empty()
    }

    fn command(&self, launch: &Launch) -> Result<Command> {
        let directory = Path::new(if launch.directory.is_empty() { "." } else { &launch.directory });
        if !directory.is_dir() {
            return Err(Error::new(
                Reason::NotFound,
                format!("the service's machine has no folder {}", quote(&launch.directory)),
            ));
        }
        let directory = std::path::absolute(directory).map_err(|error| Error::invalid(error.to_string()))?;
        let mut command = match which::which_in(&launch.app, std::env::var_os("PATH"), &directory) {
            Ok(program) => Leashed::launcher(program),
            Err(_) if cfg!(target_os = "macos") => {
                let mut open = Leashed::launcher("/usr/bin/open");
                open.args(["-n", "-a", &launch.app, "--args"]);
                open
            }
            Err(_) => {
                let message =
                    format!("the service's machine has no program {}; its arguments go in args", quote(&launch.app));
                return Err(Error::new(Reason::NotFound, message));
            }
        };
        enter(&mut command, &self.environment);
        command.args(&launch.args).envs(&launch.env).current_dir(directory);
        Ok(command)
    }

    pub async fn launch(&self, system: &dyn System, launch: &Launch, time: Duration) -> Result<Window> {
        check(launch, &self.allowed)?;
        let (mut command, name) = (self.command(launch)?, quote(&launch.app));
        // The bus has to be there before the app looks for it. Without one, OCR still works.
        let _ = system.check_accessibility().await;
        let (before, deadline) = (system.windows().await?, Instant::now() + time);
        let mut program = Leashed::spawn(&mut command)
            .map_err(|cause| Error::new(Reason::Unavailable, format!("{name} cannot be started: {cause}")))?;
        let is_its = program.owner_test();
        let failure = {
            let mut exit = pin!(maybe_done(program.exit_code()));
            loop {
                let code = exit.as_mut().output_mut().copied();
                // One that has exited may have handed the work to another, such as a copy that was running.
                let is_new = |window: &Window| !window.is_hidden && before.iter().all(|old| old.id != window.id);
                let mut windows = system.windows().await?.into_iter().filter(is_new);
                match (windows.find(|window| is_its(window.pid) || window.pid == 0 || code == Some(Some(0))), code) {
                    (Some(window), _) => break Ok(window),
                    (_, Some(Some(code))) if code != 0 => {
                        break Err((Reason::Unavailable, format!("exited with status {code}")));
                    }
                    _ if Instant::now() >= deadline => {
                        break Err((Reason::Timeout, format!("opened no window within {time:?}")));
                    }
                    (_, Some(_)) => tokio::time::sleep(POLL).await,
                    (_, None) => drop(timeout(POLL, &mut exit).await),
                }
            }
        };
        match failure {
            Ok(window) => {
                self.programs.lock().push(program);
                Ok(window)
            }
            Err((reason, what)) => {
                let words = program.end().await;
                let said =
                    if words.trim().is_empty() { String::new() } else { format!(", and said: {}", words.trim()) };
                Err(Error::new(reason, format!("{name} {what}{said}")))
            }
        }
    }

    /// Ends the program that a process belongs to, if it is one of ours.
    pub async fn end(&self, pid: u32) {
        let own: Vec<_> = self.programs.lock().extract_if(.., |program| program.owner_test()(pid)).collect();
        join_all(own.into_iter().map(Leashed::end)).await;
    }

    pub async fn end_all(&self) {
        let all = std::mem::take(&mut *self.programs.lock());
        join_all(all.into_iter().map(Leashed::end)).await;
    }
}
