//! What a shared service lets a client make its programs do.

use serde_json::Value;
use touchline_drivers::{
    Proxy,
    appium::{prefixed, reaches_host},
    json::Fields,
    relay::{flag_name, is_installed, vendor_options},
    webdriver::Kind,
};

use super::{capabilities::Capabilities, placement::Place, reply::Refusal};
use crate::{config::WebDriver, farm::is_app_url, registry::Confinement};

/// They start no program, open no port and name no file.
const HARMLESS_FLAGS: &str = "accept-lang allow-insecure-localhost allow-running-insecure-content \
    auto-open-devtools-for-tabs autoplay-policy blink-settings deny-permission-prompts devtools enable-automation \
    enable-blink-features enable-features enable-logging enable-unsafe-swiftshader font-render-hinting \
    force-color-profile force-dark-mode force-device-scale-factor force-prefers-reduced-motion guest headless height \
    hide-scrollbars ignore-certificate-errors ignore-ssl-errors incognito kiosk lang log-level \
    mute-audio password-store private private-window remote-allow-origins silent \
    single-process start-fullscreen start-maximized test-type touch-events use-angle use-fake-device-for-media-stream \
    use-fake-ui-for-media-stream use-gl use-mock-keychain user-agent verbose width window-position window-size automation";
/// With these, a browser would go round the service's proxy.
const ROUTING_FLAGS: [&str; 9] = [
    "proxy",
    "ignore-host",
    "proxy-server",
    "proxy-bypass-list",
    "proxy-pac-url",
    "proxy-auto-detect",
    "no-proxy-server",
    "host-resolver-rules",
    "host-rules",
];
/// Of a browser's options, these name files, programs or other browsers. A profile can name programs.
const HOST_OPTIONS: [&str; 8] = [
    "debuggerAddress",
    "logPath",
    "minidumpPath",
    "androidPackage",
    "androidDeviceSerial",
    "env",
    "profile",
    "certificates",
];

/// `None` on a private service.
pub struct Policy(Option<(WebDriver, Confinement)>);

fn lists(allowed: &[String], name: &str) -> bool {
    allowed.iter().any(|it| it == "*" || it == name)
}

fn is_harmless(flag: &str) -> bool {
    let name = flag_name(flag);
    let turns_off = (name.starts_with("disable-") || name.starts_with("no-"))
        && name != "disable-extensions-except"
        && !ROUTING_FLAGS.contains(&name);
    // Firefox takes a size as an argument of its own.
    let is_size = !flag.is_empty() && flag.bytes().all(|byte| byte.is_ascii_digit() || byte == b',');
    turns_off || is_size || HARMLESS_FLAGS.split_whitespace().any(|known| known == name)
}

fn is_set(value: &Value) -> bool {
    !(value.is_null() || value == "" || value.as_object().is_some_and(|entries| entries.is_empty()))
}

/// The first preference that names a file or a folder.
fn host_preference(preferences: &Value) -> Option<String> {
    preferences.as_object()?.iter().find_map(|(name, value)| match value {
        Value::Object(_) => Some(format!("{name}.{}", host_preference(value)?)),
        Value::String(_) => {
            let last = name.rsplit('.').next()?.to_lowercase();
            ["dir", "directory", "path"].iter().any(|end| last.ends_with(end)).then(|| name.clone())
        }
        _ => None,
    })
}

fn forbidden(what: &str, name: &str, list: &str) -> Refusal {
    let cure = format!("its operator can add it to `{list}` under [webdriver] in touchline.toml");
    Refusal::not_created(format!("this service does not allow the {what} {name:?}; {cure}"))
}

impl Policy {
    pub fn new(confinement: Option<Confinement>, allowed: WebDriver) -> Self {
        Self(confinement.map(|confinement| (allowed, confinement)))
    }

    /// A server elsewhere has its own operator.
    pub fn check(&self, place: &Place, capabilities: &Capabilities) -> Result<(), Refusal> {
        let Some((allowed, _)) = &self.0 else { return Ok(()) };
        let risky = match place {
            Place::Rented(_) => Vec::new(),
            Place::Phone(_) => of_phone(capabilities),
            Place::Local(kind) => {
                check_launch(allowed, *kind, capabilities.get(vendor_options(*kind)).unwrap_or(&Value::Null))?;
                of_browser(*kind, capabilities)
            }
        };
        let refused = risky.into_iter().find(|name| !lists(&allowed.capabilities, name));
        refused.map_or(Ok(()), |name| Err(forbidden("capability", &name, "capabilities")))
    }

    /// A client that the operator allows its own way out gets none.
    pub fn proxy(&self, place: &Place, capabilities: &Capabilities) -> Option<Proxy> {
        let kind = match *place {
            Place::Local(kind) if Proxy::binds(kind) => kind,
            _ => return None,
        };
        let flags = capabilities.get(vendor_options(kind)).unwrap_or(&Value::Null).list("args");
        let has_flag = flags.iter().filter_map(Value::as_str).any(|flag| ROUTING_FLAGS.contains(&flag_name(flag)));
        self.0.as_ref().filter(|_| !has_flag && routing(kind, capabilities).is_empty()).map(|(_, it)| it.proxy)
    }
}

/// The capabilities that choose a proxy.
fn routing(kind: Kind, capabilities: &Capabilities) -> Vec<String> {
    let vendor = vendor_options(kind);
    let preferences = capabilities.get(vendor).and_then(|options| options["prefs"].as_object()).into_iter().flatten();
    let chosen = preferences.map(|(name, _)| name).filter(|name| name.starts_with("network.proxy."));
    let has_proxy = capabilities
        .get("proxy")
        .is_some_and(|proxy| is_set(proxy) && !proxy.text("proxyType").eq_ignore_ascii_case("system"));
    chosen.map(|name| format!("{vendor}.prefs.{name}")).chain(has_proxy.then(|| "proxy".to_owned())).collect()
}

fn check_launch(allowed: &WebDriver, kind: Kind, options: &Value) -> Result<(), Refusal> {
    let program = options.text("binary");
    if !(program.is_empty() || lists(&allowed.executables, program) || is_installed(kind, program)) {
        return Err(forbidden("executable", program, "executables"));
    }
    let is_listed = |flag: &str| {
        allowed.flags.iter().any(|it| it == "*" || it == flag || flag_name(it) == flag_name(flag) && !it.contains('='))
    };
    let mut flags = options.list("args").iter().filter_map(Value::as_str);
    flags
        .find(|flag| !is_harmless(flag) && !is_listed(flag))
        .map_or(Ok(()), |flag| Err(forbidden("flag", flag, "flags")))
}

fn of_browser(kind: Kind, capabilities: &Capabilities) -> Vec<String> {
    let vendor = vendor_options(kind);
    let options = capabilities.get(vendor).unwrap_or(&Value::Null);
    let named = HOST_OPTIONS.iter().filter(|name| is_set(&options[**name])).map(|name| format!("{vendor}.{name}"));
    let preferences = ["prefs", "localState"]
        .into_iter()
        .filter_map(|group| Some(format!("{vendor}.{group}.{}", host_preference(&options[group])?)));
    // chromedriver reads its options under their old name too.
    let old = capabilities.contains_key("chromeOptions").then(|| "chromeOptions".to_owned());
    named.chain(preferences).chain(old).chain(routing(kind, capabilities)).collect()
}

fn of_phone(capabilities: &Capabilities) -> Vec<String> {
    let is_local_app = |name: &str, value: &Value| {
        name == "appium:app" && value.as_str().is_some_and(|app| !app.is_empty() && !is_app_url(app))
    };
    let all = prefixed(capabilities.clone()).into_iter();
    all.filter(|(name, value)| reaches_host(name) || is_local_app(name, value)).map(|(name, _)| name).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_spelling_of_a_launcher_is_harmless(dashes in "-{0,3}", value in r"(=\PC{0,12})?") {
            for name in ["renderer-cmd-prefix", "gpu-launcher", "user-data-dir", "load-extension", "profile"] {
                let flag = [&*dashes, name, &value].concat();
                prop_assert!(!is_harmless(&flag));
            }
        }
    }
}
