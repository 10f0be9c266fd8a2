//! Starts a browser, and ends it with all of its children and files.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use tokio::{
    process::{Child, Command},
    task::JoinHandle,
    time::timeout,
};
use touchline_proto::{Error, Reason, Result};

use crate::{
    Scratch,
    process::{has_display, kill_group, last_words},
    scratch,
    wire::Transport,
};

const FLAGS: &[&str] = &[
    // Stay off the network, and out of the user's way.
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-client-side-phishing-detection",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-field-trial-config",
    "--disable-search-engine-choice-screen",
    "--disable-sync",
    "--no-default-browser-check",
    "--no-first-run",
    "--no-startup-window",
    "--password-store=basic",
    "--use-mock-keychain",
    // Every tab runs at full speed, and takes input as soon as it has loaded.
    "--allow-pre-commit-input",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-hang-monitor",
    "--disable-ipc-flooding-protection",
    "--disable-renderer-backgrounding",
    "--disable-smooth-scrolling",
    // A restored page would come back without its scripts' handshake.
    "--disable-back-forward-cache",
    "--disable-popup-blocking",
    "--disable-prompt-on-repost",
    "--disable-dev-shm-usage",
    "--force-color-profile=srgb",
    // Without it, a screenshot waits for one more frame.
    "--enable-features=CDPScreenshotNewSurface",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,PaintHolding,\
        RenderDocument,Translate,MediaRouter,OptimizationHints,HttpsUpgrades,AutofillServerCommunication,Prerender2,\
        NetworkTimeServiceQuerying",
];
/// With no mouse attached, pages would be told that nothing can hover.
const HEADLESS_FLAGS: &[&str] = &[
    "--headless",
    "--mute-audio",
    "--hide-scrollbars",
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
];

/// Chromium refuses to run its sandbox as root, and cannot under a container's default seccomp profile.
pub(crate) fn lacks_sandbox() -> bool {
    #[cfg(unix)]
    if rustix::process::geteuid().is_root() {
        return true;
    }
    std::env::var("TOUCHLINE_CHROMIUM_SANDBOX").is_ok_and(|told| ["0", "false", "off", "no"].contains(&told.trim()))
}

#[derive(Default)]
pub(super) struct Launch {
    pub executable: PathBuf,
    pub args: Vec<String>,
    pub headless: bool,
    pub display: String,
    /// A lasting profile, and its lock.
    pub profile: Option<(PathBuf, File)>,
}

pub(super) struct Process {
    child: Child,
    folder: PathBuf,
    stderr: JoinHandle<String>,
    profile_lock: Option<File>,
}

impl Process {
    pub async fn start(launch: Launch, scratch: &Scratch) -> Result<(Self, Transport)> {
        if !launch.headless {
            has_display(&launch.display)?;
        }
        let unstarted = |error| {
            Error::new(Reason::Unavailable, format!("{} could not be started: {error}", launch.executable.display()))
        };
        let folder = scratch.new_folder().map_err(unstarted)?;
        let profile = launch.profile.as_ref().map_or_else(|| folder.join("profile"), |(folder, _)| folder.clone());

        let mut command = Command::new(&launch.executable);
        command.args(FLAGS).arg(format!("--user-data-dir={}", profile.display()));
        command.args(HEADLESS_FLAGS.iter().filter(|_| launch.headless));
        if !launch.display.is_empty() {
            command.env("DISPLAY", &launch.display).env_remove("WAYLAND_DISPLAY");
        }
        command.env("TMPDIR", &folder).env_remove("TOUCHLINE_TOKEN").args(&launch.args);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true);
        let (mut child, transport) = match spawn(command, &profile).await {
            Ok(started) => started,
            Err(error) => {
                scratch::remove(&folder).await;
                return Err(unstarted(error));
            }
        };
        let stderr = tokio::spawn(last_words(child.stderr.take()));
        Ok((Self { child, folder, stderr, profile_lock: launch.profile.map(|(_, lock)| lock) }, transport))
    }

    pub fn has_profile(&self) -> bool {
        self.profile_lock.is_some()
    }

    /// Waits up to `patience` for the browser to exit by itself. Returns the last lines of its error output.
    pub async fn end(mut self, patience: Duration) -> String {
        let group = self.child.id();
        if !patience.is_zero() {
            let _ = timeout(patience, self.child.wait()).await;
        }
        kill_group(group);
        let _ = self.child.kill().await;
        // The output ends when the last child has gone.
        let words = timeout(Duration::from_secs(2), self.stderr).await.ok().and_then(Result::ok);
        scratch::remove(&self.folder).await;
        words.unwrap_or_default()
    }
}

/// Over a pipe, the browser exits when we do, even if we are killed.
#[cfg(unix)]
async fn spawn(mut command: Command, _profile: &Path) -> io::Result<(Child, Transport)> {
    use command_fds::{CommandFdExt, FdMapping};

    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    let ends =
        [(theirs.try_clone()?, 3), (theirs, 4)].map(|(end, child_fd)| FdMapping { parent_fd: end.into(), child_fd });
    command.fd_mappings(ends.into()).map_err(io::Error::other)?.arg("--remote-debugging-pipe").process_group(0);
    command.args(lacks_sandbox().then_some("--no-sandbox"));
    ours.set_nonblocking(true)?;
    Ok((command.spawn()?, Transport::pipe(tokio::net::UnixStream::from_std(ours)?)))
}

/// Windows passes extra descriptors only through unsafe code, so there the browser listens on a loopback port.
#[cfg(not(unix))]
async fn spawn(mut command: Command, profile: &Path) -> io::Result<(Child, Transport)> {
    let announcement = profile.join("DevToolsActivePort");
    let _ = std::fs::remove_file(&announcement);
    let mut child = command.arg("--remote-debugging-port=0").spawn()?;
    while child.try_wait()?.is_none() {
        if let Some((port, path)) = std::fs::read_to_string(&announcement).unwrap_or_default().split_once('\n') {
            let transport = Transport::web_socket(&format!("ws://127.0.0.1:{}{}", port.trim(), path.trim())).await;
            return Ok((child, transport.map_err(io::Error::other)?));
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Err(io::Error::other("it exited at once"))
}
