//! Starts the session that a client asked for, and finds the best way to watch it.

use std::{path::Path, sync::Arc};

use serde_json::{Map, Value, json};
use touchline_engine::{driver::Backend, journal::Journal};
use touchline_proto::Result;

use super::{
    Channel, Relay, Upstream, Watcher,
    dialogs::{self, Takeover},
    onlooker::{Onlooker, TAB_ID},
};
use crate::{
    Proxy, Scratch,
    appium::{Phone, Started, WatchedPhone},
    bidi::Ear,
    chromium::{self, Watched},
    json::Fields,
    process::has_display,
    ready_within, scratch,
    webdriver::{Endpoint, Kind, OPEN_TIME, RENT_TIME, Rig},
};

type Capabilities = Map<String, Value>;

/// Selenium Grid's, for downloads that a client can fetch.
const DOWNLOADS: &str = "se:downloadsEnabled";

/// How much of a session is recorded.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sight {
    Nothing,
    Events,
    Everything,
}

/// The capability with a browser's program and flags.
pub fn vendor_options(kind: Kind) -> &'static str {
    ["moz:firefoxOptions", "webkitgtk:browserOptions", "safari:options", "goog:chromeOptions"][kind as usize]
}

/// Whether that is a browser which the service could have chosen by itself.
pub fn is_installed(kind: Kind, program: &str) -> bool {
    let others = chromium::installed(true).filter(|_| kind == Kind::Chromium);
    kind.find_browser("").ok().flatten().into_iter().chain(others).any(|known| known == Path::new(program))
}

/// Drivers take a flag with any number of dashes.
pub fn flag_name(flag: &str) -> &str {
    flag.trim_start_matches('-').split('=').next().unwrap_or_default()
}

/// Adds only what the browser could not start without on this machine.
fn fit(kind: Kind, wanted: &mut Capabilities, has_screen: bool) -> Result<()> {
    // Selenium's own names for what it would download.
    wanted.retain(|name, value| name != "browserVersion" || !matches!(value.as_str(), Some("" | "stable" | "latest")));
    if kind == Kind::Safari {
        return Ok(());
    }
    // Each driver takes only its own name for its browser.
    if kind != Kind::Firefox
        && !matches!(wanted.get("browserName").and_then(Value::as_str), Some("chrome-headless-shell"))
    {
        wanted.remove("browserName");
    }
    let Some(options) = wanted.entry(vendor_options(kind)).or_insert_with(|| json!({})).as_object_mut() else {
        return Ok(());
    };
    // The browser would outlive its session.
    options.remove("detach");
    if !options.contains_key("binary") {
        options.extend(kind.find_browser("")?.map(|program| ("binary".into(), json!(program))));
    }
    let needed = match kind {
        Kind::Chromium => {
            vec![(!has_screen).then_some("--headless"), chromium::lacks_sandbox().then_some("--no-sandbox")]
        }
        Kind::Firefox => vec![(!has_screen).then_some("-headless")],
        _ => vec![Some("--automation")],
    };
    if let Some(flags) = options.entry("args").or_insert_with(|| json!([])).as_array_mut() {
        for flag in needed.into_iter().flatten() {
            if !flags.iter().filter_map(Value::as_str).any(|given| flag_name(given) == flag_name(flag)) {
                flags.push(flag.into());
            }
        }
    }
    Ok(())
}

fn download_into(folder: &Path, kind: Kind, wanted: &mut Capabilities) {
    let own = match kind {
        Kind::Chromium => json!({ "download.default_directory": folder, "download.prompt_for_download": false }),
        Kind::Firefox => json!({ "browser.download.dir": folder, "browser.download.folderList": 2 }),
        _ => return,
    };
    let options = wanted.get_mut(vendor_options(kind)).and_then(Value::as_object_mut);
    if let Some(given) = options.and_then(|it| it.entry("prefs").or_insert_with(|| json!({})).as_object_mut()) {
        given.extend(own.as_object().cloned().unwrap_or_default());
    }
}

fn take_over_dialogs(wanted: &mut Capabilities, sight: Sight, has_bidi: bool) -> Option<Takeover> {
    (sight != Sight::Nothing).then(|| dialogs::take_over(wanted, has_bidi))?
}

impl Relay {
    /// With a browser of this machine.
    pub async fn start(
        kind: Kind,
        mut wanted: Capabilities,
        sight: Sight,
        proxy: Option<Proxy>,
        scratch: &Scratch,
    ) -> Result<Self> {
        let has_screen = has_display("").is_ok();
        fit(kind, &mut wanted, has_screen)?;
        proxy.inspect(|proxy| proxy.impose(kind, &mut wanted));
        let downloads =
            (wanted.remove(DOWNLOADS) == Some(true.into())).then(|| scratch.session_folder()).transpose()?;
        downloads.iter().for_each(|folder| download_into(folder, kind, &mut wanted));
        // DevTools shows us Chromium with no command of WebDriver's.
        let takeover =
            (kind != Kind::Chromium).then(|| take_over_dialogs(&mut wanted, sight, kind == Kind::Firefox)).flatten();
        let started = ready_within(OPEN_TIME, async {
            let rig = Rig::launch(kind, &wanted, has_screen, "", scratch).await?;
            Self::watch(rig, true, takeover, sight, scratch).await
        });
        match (started.await, downloads) {
            (Ok(mut relay), Some(folder)) => {
                relay.capabilities[DOWNLOADS] = true.into();
                Ok(Self { downloads: Some(folder), ..relay })
            }
            (failed, Some(folder)) => {
                scratch::remove(&folder).await;
                failed
            }
            (started, None) => started,
        }
    }

    /// With a browser of a server elsewhere. The endpoint's capabilities give way to the client's.
    pub async fn rent(endpoint: &Endpoint, asked: Capabilities, sight: Sight, scratch: &Scratch) -> Result<Self> {
        let mut wanted = endpoint.capabilities.clone();
        wanted.extend(asked);
        let takeover = take_over_dialogs(&mut wanted, sight, endpoint.bidi);
        let rig = ready_within(RENT_TIME, Rig::rent_exactly(endpoint.server.clone(), wanted)).await?;
        ready_within(OPEN_TIME, Self::watch(rig, false, takeover, sight, scratch)).await
    }

    /// With a phone that the caller has leased.
    pub fn of_phone(phone: Arc<Phone>, started: Started) -> Self {
        Self {
            capabilities: started.capabilities,
            is_local: false,
            downloads: None,
            upstream: Upstream::new(started.server, &started.id),
            dialogs: None,
            product: phone.product(),
            folder: phone.folder().to_owned(),
            rig: None.into(),
            watcher: Box::new(WatchedPhone::new(phone)),
        }
    }

    async fn watch(
        rig: Rig,
        is_local: bool,
        takeover: Option<Takeover>,
        sight: Sight,
        scratch: &Scratch,
    ) -> Result<Self> {
        let (upstream, mut capabilities) = (Upstream::new(rig.server.clone(), &rig.session), rig.capabilities.clone());
        let devtools = capabilities["goog:chromeOptions"]["debuggerAddress"].as_str().filter(|_| is_local);
        // Browsers listen on IPv4, and Windows takes seconds to give up on IPv6.
        let devtools = devtools.map(|address| format!("http://{}", address.replace("localhost", "127.0.0.1")));
        let devtools = match devtools {
            Some(address) => chromium::socket_url(&address).await.ok(),
            None => None,
        };
        let watcher: Box<dyn Watcher> = match devtools.as_ref().filter(|_| sight != Sight::Nothing) {
            Some(url) => {
                let window = upstream.get("window").await.unwrap_or_default().as_str().unwrap_or_default().to_owned();
                Box::new(Watched::attach(url, window, sight == Sight::Everything, scratch).await?)
            }
            None => Box::new(onlooker(&rig, upstream.clone(), takeover.is_some(), sight).await),
        };
        if let Some(told) = capabilities.as_object_mut() {
            if let Some(url) = devtools {
                told.insert(Channel::DevTools.capability().into(), url.into());
                told.insert("se:cdpVersion".into(), rig.capabilities["browserVersion"].clone());
            }
            if let Some(takeover) = &takeover {
                told.insert(dialogs::CAPABILITY.into(), takeover.asked.clone());
                told.remove(Channel::Bidi.capability());
            }
        }
        let (dialogs, folder) = (takeover.and_then(|it| it.handling), scratch.session_folder()?);
        let product = rig.product();
        Ok(Self {
            capabilities,
            is_local,
            downloads: None,
            upstream,
            watcher,
            dialogs,
            product,
            folder,
            rig: Some(rig).into(),
        })
    }
}

async fn onlooker(rig: &Rig, upstream: Arc<Upstream>, is_taken_over: bool, sight: Sight) -> Onlooker {
    let journal = Arc::new(Journal::default());
    // Firefox sends what one socket subscribes to on all of them, and so on the client's.
    let subscribes = is_taken_over || rig.capabilities.text("browserName") != "firefox";
    let ear = match rig.capabilities[Channel::Bidi.capability()].as_str().filter(|_| sight != Sight::Nothing) {
        Some(url) => {
            let opened = Ear::open(url, journal.clone(), TAB_ID, subscribes, sight == Sight::Everything).await;
            opened.inspect_err(|error| tracing::warn!("recording without BiDi: {}", error.message)).ok()
        }
        None => None,
    };
    Onlooker::new(upstream, is_taken_over, journal, ear)
}
