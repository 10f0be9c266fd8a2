//! `touchline.toml`: where it is, and what it says.

mod access;
mod table;

use std::{
    collections::HashSet,
    env, fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use touchline_drivers::{
    appium::{Capabilities, Os, prefixed},
    desktop::Permissions,
    webdriver::{Endpoint, Server},
};
use touchline_engine::{bounds::Rules, url::web_url};

pub use self::access::{Secret, Token};
use self::table::{Document, Mistake, Table};

const VARIABLE: &str = "TOUCHLINE_CONFIG";
const FILE: &str = "touchline.toml";
const MAX_SLOTS: u32 = 1000;

#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    /// How long Appium may take to answer a command.
    pub answer_time: Duration,
    pub health_interval: Duration,
    /// This service, as Appium's machines reach it.
    pub public_url: Option<String>,
    pub pools: Vec<Pool>,
    pub browsers: Vec<Endpoint>,
    /// On a shared service.
    pub desktop: Permissions,
    pub webdriver: WebDriver,
    pub network: Rules,
    pub tokens: Vec<Token>,
}

/// The WebDriver endpoint's. The lists are what a shared service allows beyond the harmless, with "*" for all.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct WebDriver {
    pub idle_time: Option<Duration>,
    pub flags: Vec<String>,
    pub executables: Vec<String>,
    pub capabilities: Vec<String>,
    /// Otherwise its clients get only phones and remote browsers.
    pub local_browsers: Option<bool>,
}

impl Default for Config {
    fn default() -> Self {
        let (answer_time, health_interval) = (Duration::from_secs(40), Duration::from_secs(10));
        Self {
            answer_time,
            health_interval,
            public_url: None,
            pools: Vec::new(),
            browsers: Vec::new(),
            desktop: Permissions::default(),
            webdriver: WebDriver::default(),
            network: Rules::default(),
            tokens: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Pool {
    pub name: String,
    pub server: Server,
    pub discovery: Option<Discovery>,
    pub tags: Vec<String>,
    pub capabilities: Capabilities,
    pub devices: Vec<Listed>,
}

impl Pool {
    /// Whether what was found out about one holds for the other.
    pub fn has_source_of(&self, other: &Self) -> bool {
        (&self.name, &self.server, self.discovery) == (&other.name, &other.server, other.discovery)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Discovery {
    Adb,
    Simctl,
    Grid,
}

impl Discovery {
    const NAMED: [(&str, Self); 3] = [("adb", Self::Adb), ("simctl", Self::Simctl), ("grid", Self::Grid)];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }
}

/// A device that the file names, or that discovery has found.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Listed {
    /// Empty for a slot, whose device the server chooses.
    pub id: String,
    /// `None`: discovery tells.
    pub os: Option<Os>,
    pub version: String,
    pub model: String,
    pub tags: Vec<String>,
    pub capabilities: Capabilities,
    pub drain: bool,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Invalid {
    #[error("cannot read {}: {cause}", file.display())]
    Unreadable { file: PathBuf, cause: String },
    #[error("{}", mistakes.iter().map(|it| format!("{}:{it}", file.display())).collect::<Vec<_>>().join("\n"))]
    Mistaken { file: PathBuf, mistakes: Vec<Mistake> },
}

/// Where the file may be.
#[derive(Debug, Clone, Default)]
pub struct Location {
    /// The first that exists counts.
    files: Vec<PathBuf>,
    is_named: bool,
}

/// A file as it was at one time.
#[derive(Debug, Clone, PartialEq)]
pub struct Saved {
    pub file: PathBuf,
    text: String,
}

impl Location {
    pub fn new(named: Option<PathBuf>, data_dir: &Path) -> Self {
        let named = named.or_else(|| env::var_os(VARIABLE).filter(|file| !file.is_empty()).map(PathBuf::from));
        Self {
            is_named: named.is_some(),
            files: named.map_or_else(|| vec![FILE.into(), data_dir.join(FILE)], |file| vec![file]),
        }
    }

    /// `None` if no file is named and there is none in the usual places.
    pub fn read(&self) -> Result<Option<Saved>, Invalid> {
        for file in self.files.iter().cloned() {
            let text = match fs::read(&file) {
                Err(error) if error.kind() == io::ErrorKind::NotFound && !self.is_named => continue,
                bytes => bytes.map_err(|error| error.to_string()).and_then(|bytes| touchline_sdk::decode_text(&bytes)),
            };
            let text = text.map_err(|cause| Invalid::Unreadable { file: file.clone(), cause })?;
            return Ok(Some(Saved { file, text }));
        }
        Ok(None)
    }

    pub fn load(&self) -> Result<Config, Invalid> {
        Saved::config(self.read()?.as_ref())
    }
}

impl Saved {
    pub fn config(saved: Option<&Self>) -> Result<Config, Invalid> {
        let Some(Self { file, text }) = saved else { return Ok(Config::default()) };
        let mut config = parse(text).map_err(|mistakes| Invalid::Mistaken { file: file.clone(), mistakes })?;
        for token in &mut config.tokens {
            if let Secret::File(path) = &mut token.secret {
                *path = file.with_file_name("").join(&path);
            }
        }
        Ok(config)
    }
}

fn parse(text: &str) -> Result<Config, Vec<Mistake>> {
    Document::read(text, |root| {
        let mut config = root.table("farm", settings).unwrap_or_default();
        config.pools = root.table("pools", |pools| pools.each(pool)).into_iter().flatten().flatten().collect();
        config.browsers = root.table("browsers", |all| all.each(browser)).into_iter().flatten().flatten().collect();
        config.desktop = root.table("desktop", desktop).unwrap_or_default();
        config.webdriver = root.table("webdriver", webdriver).unwrap_or_default();
        config.network = root.table("network", access::network).unwrap_or_default();
        config.tokens = root.table("tokens", |all| all.each(access::token)).into_iter().flatten().flatten().collect();
        config
    })
}

fn webdriver(table: &mut Table) -> WebDriver {
    WebDriver {
        idle_time: table.seconds("idle_timeout_seconds"),
        flags: table.texts("flags"),
        executables: table.texts("executables"),
        capabilities: table.texts("capabilities"),
        local_browsers: table.flag("local_browsers"),
    }
}

fn desktop(table: &mut Table) -> Permissions {
    Permissions {
        control: table.flag("control").unwrap_or_default(),
        private_displays: table.flag("private_displays").unwrap_or_default(),
        launch: table.texts("launch"),
        app_urls: table.texts("app_urls"),
    }
}

fn settings(table: &mut Table) -> Config {
    let default = Config::default();
    let public_url = table.parsed("public_url", |text| match web_url(text) {
        Some(url) => Ok(url.as_str().trim_end_matches('/').to_owned()),
        None => Err("is not a URL such as http://touchline.internal:7420".into()),
    });
    Config {
        answer_time: table.seconds("appium_timeout_seconds").unwrap_or(default.answer_time),
        health_interval: table.seconds("health_interval_seconds").unwrap_or(default.health_interval),
        public_url,
        ..default
    }
}

/// The server at the key `url`, with its login.
fn server(table: &mut Table, url: &'static str, why: &'static str) -> Option<Server> {
    let server = table.parsed(url, Server::parse);
    let from_env = |name: &str| env::var(name).map_err(|_| "names an environment variable that is not set".to_owned());
    let login = table.text("username").zip(table.parsed("password_env", from_env));
    table.require(url, why);
    if table.has("username") || table.has("password_env") {
        table.require("username", "password_env needs it");
        table.require("password_env", "it names the environment variable with the user's password or access key");
    }
    match login {
        Some((user, password)) => Some(server?.with_login(user, password)),
        None => server,
    }
}

fn browser(name: &str, table: &mut Table) -> Option<Endpoint> {
    const BUILT_IN: [&str; 9] =
        ["chromium", "firefox", "webkit", "safari", "extension", "android", "ios", "desktop", "appdebugkit"];
    let name = name.to_lowercase();
    if BUILT_IN.contains(&&*name) {
        table.refuse(format!("is a built-in platform; choose another name, such as grid-{name}"));
    }
    let server = server(table, "url", "a browser needs its server, such as \"http://127.0.0.1:4444\"");
    let capabilities = table.json("capabilities");
    // WebKit's drivers refuse a session that asks for it.
    let browser = capabilities.get("browserName").and_then(|name| name.as_str()).unwrap_or_default().to_lowercase();
    let bidi = table.flag("bidi").unwrap_or(!browser.starts_with("safari") && browser != "minibrowser");
    Some(Endpoint { name, server: server?, capabilities, bidi })
}

fn pool(name: &str, table: &mut Table) -> Option<Pool> {
    let server = server(table, "appium_url", "a pool needs its server, such as \"http://127.0.0.1:4723\"");
    let discovery = table.choice("discovery", &Discovery::NAMED);
    let (tags, capabilities) = (table.texts("tags"), prefixed(table.json("capabilities")));
    let (mut ids, discovers) = (HashSet::new(), table.has("discovery"));
    let devices = table.tables("devices", |entry| device(entry, discovers, &mut ids)).concat();

    if !table.has("discovery") {
        table.require("devices", "list them, or set discovery to \"adb\", \"simctl\" or \"grid\"");
    }
    Some(Pool { name: name.to_owned(), server: server?, discovery, tags, capabilities, devices })
}

/// One for each of its slots.
fn device(table: &mut Table, is_discovered: bool, ids: &mut HashSet<String>) -> Vec<Listed> {
    let unique = |id: &str| if ids.insert(id.into()) { Ok(id.into()) } else { Err("is in this pool already".into()) };
    let listed = Listed {
        id: table.parsed("id", unique).unwrap_or_default(),
        os: table.choice("platform", &[Os::Android, Os::Ios].map(|os| (os.name(), os))),
        version: table.text("version").unwrap_or_default(),
        model: table.text("model").unwrap_or_default(),
        tags: table.texts("tags"),
        capabilities: prefixed(table.json("capabilities")),
        drain: table.flag("drain").unwrap_or_default(),
    };
    let has_id = table.has("id");
    let slots = table.parsed("slots", |text| match text.parse() {
        _ if has_id => Err("is for an entry without an id; a device takes one session at a time".into()),
        Ok(count @ 1..=MAX_SLOTS) => Ok(count as usize),
        _ => Err(format!("is a whole number from 1 to {MAX_SLOTS}")),
    });
    if !(is_discovered && has_id) {
        table.require("platform", "it is \"android\" or \"ios\"");
    }
    if !table.has("slots") {
        table.require("id", "give the serial or UDID, or slots if the server chooses the device");
    }
    vec![listed; slots.unwrap_or(1)]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LINES: [&str; 7] = [
        "[pools.lab]",
        "appium_url = \"127.0.0.1:4723\"",
        "discovery = \"adb\"",
        "[[pools.lab.devices]]",
        "id = \"A\"",
        "platform = \"iOS\"",
        "version = 17.10",
    ];

    #[test]
    fn a_version_stays_as_it_is_written() {
        let device = &parse(&LINES.join("\n")).unwrap().pools[0].devices[0];
        assert_eq!((device.os, &*device.version), (Some(Os::Ios), "17.10"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_lost_letter_is_one_mistake_on_its_line(line in prop::sample::select(vec![1, 2, 5, 6]), at in 0..7usize) {
            let mut lines = LINES.map(str::to_owned);
            lines[line].remove(at);
            let mistakes = parse(&lines.join("\r\n")).unwrap_err();
            let key = LINES[line].split(' ').next().unwrap();
            prop_assert_eq!(mistakes.len(), 1);
            prop_assert_eq!(mistakes[0].line, line + 1);
            let advice = format!("did you mean {key}?");
            prop_assert!(mistakes[0].what.ends_with(&advice), "{}", mistakes[0]);
        }

        #[test]
        fn any_damage_is_taken_or_placed(at in 0..100usize, cut in 0..6usize, noise in "[\\[\\]\"=.{}\né0-9a-z ]{0,4}") {
            let mut text = LINES.join("\n");
            text.replace_range(at..at + cut, &noise);
            for mistake in parse(&text).err().unwrap_or_default() {
                prop_assert!((1..=text.split('\n').count()).contains(&mistake.line), "{}", mistake);
            }
        }
    }
}
