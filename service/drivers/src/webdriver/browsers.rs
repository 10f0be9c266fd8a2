//! The browsers that the service starts through WebDriver: where their programs are, and what to tell them.

use std::{
    env,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value, json};
use tokio::process::Command;
use touchline_proto::{Error, Reason, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Firefox,
    WebKit,
    Safari,
    /// Only for WebDriver clients. The engine speaks to it directly.
    Chromium,
}

const FIREFOX_PLACES: [&str; 4] = [
    "firefox",
    "firefox-esr",
    "/Applications/Firefox.app/Contents/MacOS/firefox",
    r"C:\Program Files\Mozilla Firefox\firefox.exe",
];
const SAFARI_ADVICE: &str =
    "run `sudo safaridriver --enable` once, and turn on Allow Remote Automation in Safari's Developer settings";

/// What the engine needs of any Firefox, also one elsewhere. The user's own settings win.
pub(super) fn tune_firefox(capabilities: &mut Map<String, Value>) {
    let needed = json!({
        // Every tab runs at full speed.
        "dom.min_background_timeout_value": 4,
        "dom.timeout.enable_budget_timer_throttling": false,
        "general.smoothScroll": false,
        "layout.throttled_frame_rate": 60,
        // A restored page would come back without loading.
        "browser.sessionhistory.max_total_viewers": 0,
        "fission.bfcacheInParent": false,
    });
    let options = capabilities.entry("moz:firefoxOptions").or_insert_with(|| json!({})).as_object_mut();
    if let Some(given) = options.and_then(|options| options.entry("prefs").or_insert_with(|| json!({})).as_object_mut())
    {
        for (name, value) in needed.as_object().into_iter().flatten() {
            given.entry(name).or_insert_with(|| value.clone());
        }
    }
}

fn firefox_preferences() -> Value {
    json!({
        // Stay off the network.
        "app.normandy.enabled": false,
        "browser.region.update.enabled": false,
        "browser.safebrowsing.downloads.enabled": false,
        "browser.safebrowsing.malware.enabled": false,
        "browser.safebrowsing.phishing.enabled": false,
        "datareporting.policy.dataSubmissionEnabled": false,
        "dom.push.connection.enabled": false,
        "extensions.update.enabled": false,
        "media.gmp-manager.updateEnabled": false,
        "network.captive-portal-service.enabled": false,
        "network.connectivity-service.enabled": false,
        "services.settings.server": "data:,#remote-settings-dummy/v1",
        "toolkit.telemetry.enabled": false,
        // Only an emulated place is ever given.
        "geo.provider.network.url": "",
        "geo.provider.use_corelocation": false,
        "geo.provider.use_geoclue": false,
        "geo.provider.ms-windows-location": false,
        "permissions.default.geo": 1,
        // With no mouse attached, pages would be told that nothing can hover.
        "ui.allPointerCapabilities": 6,
        "ui.primaryPointerCapabilities": 6,
    })
}

/// The program that `source` names, or else the first of `places`.
fn find(source: &str, named: &str, places: impl IntoIterator<Item = PathBuf>) -> Result<Option<PathBuf>> {
    if named.is_empty() {
        return Ok(places.into_iter().find_map(|place| which::which(place).ok()));
    }
    let missing = |_| Error::new(Reason::Unavailable, format!("{source} is {named:?}, which is not a program"));
    which::which(named).map(Some).map_err(missing)
}

impl Kind {
    /// Those that the engine drives through WebDriver.
    pub const ALL: [Self; 3] = [Self::Firefox, Self::WebKit, Self::Safari];

    pub fn platform(self) -> &'static str {
        ["firefox", "webkit", "safari", "chromium"][self as usize]
    }

    pub fn driver_name(self) -> &'static str {
        ["geckodriver", "WebKitWebDriver", "safaridriver", "chromedriver"][self as usize]
    }

    pub fn find_driver(self) -> Result<PathBuf> {
        let variable = format!("TOUCHLINE_{}", self.driver_name().to_uppercase());
        let found = find(&variable, &env::var(&variable).unwrap_or_default(), [self.driver_name().into()])?;
        let cure = match self {
            Self::Firefox if cfg!(target_os = "macos") => "run `brew install geckodriver`",
            Self::Firefox => "run `cargo install --locked geckodriver`",
            Self::WebKit if cfg!(target_os = "linux") => "run `sudo apt-get install webkit2gtk-driver xvfb`",
            Self::WebKit => "it is for Linux, and on a Mac the platform safari has the same engine",
            Self::Safari => "it comes with macOS, and on Linux the platform webkit has the same engine",
            Self::Chromium if cfg!(target_os = "macos") => "run `brew install --cask chromedriver`",
            Self::Chromium => "run `sudo apt-get install chromium-driver`",
        };
        found.ok_or_else(|| {
            Error::new(Reason::Unavailable, format!("{} was not found; {cure}, or set {variable}", self.driver_name()))
        })
    }

    /// `None` leaves the choice to the driver.
    pub fn find_browser(self, named: &str) -> Result<Option<PathBuf>> {
        let variable = format!("TOUCHLINE_{}", self.platform().to_uppercase());
        let configured = env::var(&variable).unwrap_or_default();
        let (source, named) = if named.is_empty() { (&*variable, &*configured) } else { ("executable", named) };
        match self {
            Self::Firefox => find(source, named, FIREFOX_PLACES.map(PathBuf::from))?.map(Some).ok_or_else(|| {
                let cure = if cfg!(target_os = "macos") {
                    "brew install --cask firefox"
                } else {
                    "sudo apt-get install firefox-esr"
                };
                Error::new(Reason::Unavailable, format!("Firefox was not found; run `{cure}`, or set {variable}"))
            }),
            Self::WebKit => {
                let folders =
                    [format!("/usr/lib/{}-linux-gnu", env::consts::ARCH), "/usr/libexec".into(), "/usr/lib".into()];
                let within = |folder: &String| {
                    ["webkit2gtk-4.1", "webkit2gtk-4.0", "webkitgtk-6.0"]
                        .map(|it| Path::new(folder).join(it).join("MiniBrowser"))
                };
                find(source, named, folders.iter().flat_map(within))
            }
            Self::Safari => Ok(None),
            Self::Chromium => find(source, named, []),
        }
    }

    pub fn find_xvfb(self) -> Result<PathBuf> {
        let message = "a headless WebKit needs Xvfb; run `sudo apt-get install xvfb`";
        which::which("Xvfb").map_err(|_| Error::new(Reason::Unavailable, message))
    }

    /// `folder` takes all that the programs write.
    pub(super) fn prepare(self, driver: &mut Command, port: u16, folder: &Path) {
        match self {
            Self::Firefox => {
                driver.arg(format!("--port={port}")).args(["--websocket-port=0", "--profile-root"]).arg(folder);
                driver.env("MOZ_CRASHREPORTER_DISABLE", "1").env("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1");
            }
            Self::WebKit => {
                driver.arg(format!("--port={port}")).env("GDK_BACKEND", "x11").env("GSETTINGS_BACKEND", "memory");
                driver.env("XDG_CACHE_HOME", folder).env("XDG_DATA_HOME", folder);
            }
            Self::Chromium => _ = driver.arg(format!("--port={port}")),
            Self::Safari => {
                driver.args(["--port", &port.to_string()]);
                return;
            }
        }
        // GTK would start a bus that outlives us.
        if env::var_os("DBUS_SESSION_BUS_ADDRESS").is_none() {
            driver.env("DBUS_SESSION_BUS_ADDRESS", "disabled:");
        }
        driver.env("TMPDIR", folder).env("NO_AT_BRIDGE", "1");
    }

    pub(super) fn capabilities(self, browser: Option<&Path>, args: &[String], is_headed: bool) -> Map<String, Value> {
        let with = |first: Option<&str>| first.into_iter().chain(args.iter().map(String::as_str)).collect::<Value>();
        let own = match (self, browser) {
            (Self::Firefox, _) => {
                let args = with((!is_headed).then_some("-headless"));
                let options = json!({ "binary": browser, "args": args, "prefs": firefox_preferences() });
                json!({ "browserName": "firefox", "webSocketUrl": true, "moz:firefoxOptions": options })
            }
            (Self::WebKit, Some(browser)) => {
                json!({ "webkitgtk:browserOptions": { "binary": browser, "args": with(Some("--automation")) } })
            }
            (Self::WebKit | Self::Chromium, _) => json!({}),
            (Self::Safari, _) => json!({ "browserName": "safari" }),
        };
        own.as_object().cloned().unwrap_or_default()
    }

    /// `words` are the driver's own about why it gives no session.
    pub(super) fn with_advice(self, words: &str) -> String {
        match self {
            Self::Safari if words.contains("already paired") => {
                format!("{words}; another program is driving Safari, or has left its session open: quit Safari")
            }
            Self::Safari => format!("{words}; {SAFARI_ADVICE}"),
            _ => words.to_owned(),
        }
    }
}
