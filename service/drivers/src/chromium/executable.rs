//! Finds an installed browser.

use std::{env, path::PathBuf};

use touchline_proto::{Error, Reason, Result};

const VARIABLE: &str = "TOUCHLINE_CHROMIUM";

/// How to get a browser on this system.
pub const INSTALL_COMMAND: &str = if cfg!(target_os = "macos") {
    "brew install --cask google-chrome"
} else if cfg!(windows) {
    "winget install Google.Chrome"
} else {
    "sudo apt-get install chromium chromium-headless-shell"
};

/// It starts sessions three times faster than the full browser, in a fifth of the memory.
const SHELLS: [&str; 4] =
    ["/usr/lib/chromium/chromium-headless-shell", "chromium-headless-shell", "chrome-headless-shell", "headless_shell"];

const ON_PATH: [&str; 10] = [
    "google-chrome-stable",
    "google-chrome",
    "chromium",
    "chromium-browser",
    "chrome",
    "microsoft-edge-stable",
    "microsoft-edge",
    "msedge",
    "brave-browser",
    "brave",
];

fn installed_places() -> Vec<PathBuf> {
    let folders = |variables: &[&str]| variables.iter().filter_map(env::var_os).map(PathBuf::from).collect::<Vec<_>>();
    if cfg!(target_os = "macos") {
        let roots = [vec![PathBuf::from("/")], folders(&["HOME"])].concat();
        let apps = ["Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser"];
        apps.iter()
            .flat_map(|app| {
                roots.iter().map(move |root| root.join(format!("Applications/{app}.app/Contents/MacOS/{app}")))
            })
            .collect()
    } else if cfg!(windows) {
        let roots = folders(&["ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"]);
        let programs = [
            r"Google\Chrome\Application\chrome.exe",
            r"Chromium\Application\chrome.exe",
            r"Microsoft\Edge\Application\msedge.exe",
            r"BraveSoftware\Brave-Browser\Application\brave.exe",
        ];
        programs.iter().flat_map(|program| roots.iter().map(move |root| root.join(program))).collect()
    } else {
        ["/opt/google/chrome/chrome", "/opt/microsoft/msedge/msedge", "/opt/brave.com/brave/brave"]
            .map(PathBuf::from)
            .into()
    }
}

/// The best one first.
pub(crate) fn installed(with_shells: bool) -> impl Iterator<Item = PathBuf> {
    let shells = SHELLS.iter().filter(move |_| with_shells);
    shells.chain(&ON_PATH).map(PathBuf::from).chain(installed_places()).filter_map(|place| which::which(place).ok())
}

/// The browser that was `named`, or that the environment names, or else the best one installed.
pub fn find_executable(named: &str, shell_will_do: bool) -> Result<PathBuf> {
    let configured = env::var(VARIABLE).unwrap_or_default();
    if let Some((source, name)) =
        [("executable", named), (VARIABLE, &configured)].into_iter().find(|(_, name)| !name.is_empty())
    {
        return which::which(name)
            .map_err(|_| Error::new(Reason::Unavailable, format!("{source} is {name:?}, which is not a program; name a browser there, or unset it and run `{INSTALL_COMMAND}`")));
    }
    installed(shell_will_do).next().ok_or_else(|| {
        let message =
            format!("no Chrome, Chromium, Edge or Brave was found; run `{INSTALL_COMMAND}`, or set {VARIABLE}");
        Error::new(Reason::Unavailable, message)
    })
}
