//! A desktop of a session's own: an X server, a window manager and a session bus.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
    time::timeout,
};
use touchline_desktop::{Credentials, Seat};
use touchline_proto::{Error, Reason, Result, v1::Size};

use crate::{process::Leashed, xvfb};

const DEFAULT_SCREEN: Size = Size { width: 1440, height: 900 };
const SIDES: std::ops::RangeInclusive<u32> = 200..=8192;
const START_TIME: Duration = Duration::from_secs(30);
/// Its defaults have no menu, so that no program can be started through it.
const OPENBOX_SETTINGS: &str = r#"<openbox_config xmlns="http://openbox.org/3.4/rc">
<desktops><number>1</number></desktops><theme><animateIconify>no</animateIconify></theme></openbox_config>"#;

pub(super) type Environment = Vec<(&'static str, OsString)>;

pub(super) struct Private {
    pub seat: Seat,
    /// What its apps need.
    pub environment: Environment,
    programs: Vec<Leashed>,
}

/// Finds the X server, the session bus and the window manager.
pub(super) fn check_programs() -> Result<[PathBuf; 3]> {
    if cfg!(any(target_os = "macos", windows)) {
        return Err(Error::new(Reason::Unsupported, "only Linux has private displays; leave private_display out"));
    }
    let find = |name| {
        let message =
            format!("a private display needs {name}; run `sudo apt-get install xvfb dbus openbox at-spi2-core`");
        which::which(name).map_err(|_| Error::new(Reason::Unavailable, message))
    };
    Ok([find("Xvfb")?, find("dbus-daemon")?, find("openbox")?])
}

/// Starts a program that prints a line once it is ready.
async fn ready(command: &mut Command, environment: &Environment) -> io::Result<(Leashed, String)> {
    super::launch::enter(command, environment);
    let mut program = Leashed::spawn(command.stdout(Stdio::piped()))?;
    let output = program.take_stdout().ok_or(io::ErrorKind::BrokenPipe)?;
    let mut lines = BufReader::new(output).lines();
    let Some(line) = lines.next_line().await? else { return Err(io::Error::other(program.end().await)) };
    // What the bus starts writes there too, and would die of a closed pipe.
    tokio::spawn(async move { tokio::io::copy(lines.get_mut(), &mut tokio::io::sink()).await });
    Ok((program, line))
}

impl Private {
    pub async fn start(folder: &Path, size: Option<Size>) -> Result<Self> {
        let ([xvfb, dbus, openbox], size) = (check_programs()?, size.unwrap_or(DEFAULT_SCREEN));
        if !SIDES.contains(&size.width) || !SIDES.contains(&size.height) {
            return Err(Error::invalid(format!("each side of a screen is from {} to {}", SIDES.start(), SIDES.end())));
        }
        let start = async {
            let (authority, settings) = (folder.join("Xauthority"), folder.join("openbox.xml"));
            let (server, display, cookie) = xvfb::start(&xvfb, &authority, size).await?;
            let mut environment: Environment = vec![
                ("DISPLAY", display.clone().into()),
                ("XAUTHORITY", authority.into()),
                ("XDG_RUNTIME_DIR", folder.into()),
                // There is no graphics card, and nobody to ask through a portal or to mount anything for.
                ("GSK_RENDERER", "cairo".into()),
                ("GTK_USE_PORTAL", "0".into()),
                ("GIO_USE_VFS", "local".into()),
            ];
            let mut command = Leashed::command(dbus);
            command
                .args(["--session", "--nofork", "--print-address"])
                .arg(format!("--address=unix:path={}/bus", folder.display()));
            let (bus, address) = ready(&mut command, &environment).await?;
            environment.push(("DBUS_SESSION_BUS_ADDRESS", address.clone().into()));
            tokio::fs::write(&settings, OPENBOX_SETTINGS).await?;
            let mut command = Leashed::command(openbox);
            let (manager, _) =
                ready(command.args(["--sm-disable", "--startup", "echo", "--config-file"]).arg(settings), &environment)
                    .await?;
            let seat = Seat { display, private: Some(Credentials { cookie, bus: address }) };
            Ok(Self { seat, environment, programs: vec![manager, bus, server] })
        };
        let started = timeout(START_TIME, start).await.unwrap_or(Err(io::ErrorKind::TimedOut.into()));
        started.map_err(|cause: io::Error| {
            Error::new(Reason::Unavailable, format!("the private display did not start: {cause}"))
        })
    }

    pub async fn end(self) {
        futures::future::join_all(self.programs.into_iter().map(Leashed::end)).await;
    }
}
