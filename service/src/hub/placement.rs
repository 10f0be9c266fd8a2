//! Which server a set of capabilities goes to.

use std::env::consts::OS;

use serde_json::Value;
use touchline_drivers::{
    appium::Os,
    relay::vendor_options,
    webdriver::{Endpoint, Kind},
};

use super::capabilities::{Candidate, Capabilities};

const KINDS: [Kind; 4] = [Kind::Chromium, Kind::Firefox, Kind::WebKit, Kind::Safari];

const NO_LOCAL_BROWSERS: &str = "this service gives WebDriver clients none of its own browsers (`local_browsers`)";

pub enum Place {
    Local(Kind),
    Rented(Box<Endpoint>),
    Phone(Os),
}

impl Place {
    pub fn platform(&self) -> &str {
        match self {
            Self::Local(kind) => kind.platform(),
            Self::Rented(endpoint) => &endpoint.name,
            Self::Phone(os) => os.name(),
        }
    }
}

/// In lower case. Empty if anything will do.
fn told(capabilities: &Capabilities, name: &str) -> String {
    let text = capabilities.get(name).and_then(Value::as_str).unwrap_or_default().trim().to_lowercase();
    if text == "any" { String::new() } else { text }
}

fn kind_of(capabilities: &Capabilities) -> Option<Kind> {
    match &*told(capabilities, "browserName") {
        "chrome" | "chromium" | "chrome-headless-shell" => Some(Kind::Chromium),
        "firefox" => Some(Kind::Firefox),
        "minibrowser" | "webkit" | "webkitgtk" => Some(Kind::WebKit),
        "safari" => Some(Kind::Safari),
        "" => KINDS.into_iter().find(|kind| capabilities.contains_key(vendor_options(*kind))).or(Some(Kind::Chromium)),
        _ => None,
    }
}

/// The error says why this machine cannot serve it.
fn local(capabilities: &Capabilities) -> Result<Place, String> {
    let unknown = || format!("this service has no browser {}", capabilities["browserName"]);
    let (kind, platform) = (kind_of(capabilities).ok_or_else(unknown)?, told(capabilities, "platformName"));
    if !(platform.is_empty() || platform == OS || (OS == "macos" && platform.starts_with("mac"))) {
        return Err(format!("this service runs on {OS}, not on {platform}"));
    }
    kind.find_driver().map(|_| Place::Local(kind)).map_err(|error| error.message)
}

fn rented(endpoint: &Endpoint) -> Place {
    Place::Rented(endpoint.clone().into())
}

/// The error says why there is none.
pub fn place(
    Candidate { capabilities, options }: &Candidate,
    endpoints: &[Endpoint],
    has_local: bool,
) -> Result<Place, String> {
    let allowed = |place| if has_local { Ok(place) } else { Err(NO_LOCAL_BROWSERS.to_owned()) };
    let named = &*options.platform;
    let platform = told(capabilities, "platformName");
    if let Some(os) = Os::named(if named.is_empty() { &platform } else { named }) {
        return Ok(Place::Phone(os));
    }
    if !named.is_empty() {
        let elsewhere = || endpoints.iter().find(|it| it.name == named).map(rented);
        let place = KINDS.into_iter().find(|kind| kind.platform() == named).map(Place::Local).map(allowed);
        return place
            .or_else(|| elsewhere().map(Ok))
            .unwrap_or_else(|| Err(format!("this service has no platform {named:?} for WebDriver")));
    }
    let has = |endpoint: &Endpoint, name| told(&endpoint.capabilities, name) == told(capabilities, name);
    let allows = |endpoint: &Endpoint, name| {
        has(endpoint, name) || told(capabilities, name).is_empty() || told(&endpoint.capabilities, name).is_empty()
    };
    let fitting = endpoints
        .iter()
        .filter(|it| has(it, "browserName") && allows(it, "platformName") && allows(it, "browserVersion"));
    // Only its driver knows the version of a local browser, so an endpoint that names the version is the better bet.
    let has_version = |it: &&Endpoint| !told(capabilities, "browserVersion").is_empty() && has(it, "browserVersion");
    match fitting.clone().find(has_version) {
        Some(endpoint) => Ok(rented(endpoint)),
        None => local(capabilities).and_then(allowed).or_else(|why| fitting.map(rented).next().ok_or(why)),
    }
}
