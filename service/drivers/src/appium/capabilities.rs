//! From a request's options to Appium's capabilities. From weak to strong: our defaults, the device's, the options,
//! and the request's own capabilities.

use heck::ToSnakeCase;
use serde_json::{Map, Value, json};
use touchline_engine::{Access, secrets::is_credential};
use touchline_proto::{
    Error, Reason, Result,
    v1::{MobileOptions, app::Source},
};

use super::Os;

pub type Capabilities = Map<String, Value>;

const STANDARD: [&str; 12] = [
    "acceptInsecureCerts",
    "browserName",
    "browserVersion",
    "pageLoadStrategy",
    "platformName",
    "proxy",
    "setWindowRect",
    "strictFileInteractability",
    "timeouts",
    "unhandledPromptBehavior",
    "userAgent",
    "webSocketUrl",
];
/// A capability with one of these words in its name reaches the files, programs or ports of Appium's machine, or a
/// device other than the leased one.
const HOST_WORDS: [&str; 11] =
    ["executable", "path", "dir", "file", "port", "ports", "host", "url", "avd", "apps", "chrome"];
/// On iOS these take effect only if Appium itself launches the app.
const LAUNCH_SETTINGS: [&str; 4] =
    ["appium:processArguments", "appium:forceAppLaunch", "appium:language", "appium:locale"];
/// Long enough to attach to a session again after detaching from it.
const NEW_COMMAND_TIMEOUT_SECONDS: u32 = 300;

const APP: &str = "appium:app";
const NO_RESET: &str = "appium:noReset";
const FULL_RESET: &str = "appium:fullReset";
const ACCEPTS: &str = "appium:autoAcceptAlerts";
const DISMISSES: &str = "appium:autoDismissAlerts";

/// Servers answer with and without the prefix.
pub fn capability<'c>(capabilities: &'c Value, name: &str) -> &'c Value {
    capabilities.get(name).unwrap_or(&capabilities[format!("appium:{name}")])
}

/// With `appium:` on each name that needs it, and `appium:options` spread out.
pub fn prefixed(given: Capabilities) -> Capabilities {
    let mut all = Capabilities::new();
    for (name, value) in given {
        match (&*name, value) {
            ("appium:options", Value::Object(inner)) => all.extend(prefixed(inner)),
            (_, value) if name.contains(':') || STANDARD.contains(&&*name) => _ = all.insert(name, value),
            (_, value) => _ = all.insert(format!("appium:{name}"), value),
        }
    }
    all
}

/// What a request wants of a phone, once that is known to make sense.
#[derive(Debug, Clone)]
pub struct Wish {
    pub os: Os,
    /// These three choose the device, whether they came as options or as capabilities.
    pub device_id: String,
    pub device_name: String,
    pub version: String,
    pub app: Option<Source>,
    /// Without those four.
    asked: Capabilities,
    /// It is an Appium client's, and gets none of our defaults.
    pub is_verbatim: bool,
}

/// Of a capability's whole name.
pub fn reaches_host(name: &str) -> bool {
    let words = name.strip_prefix("appium:").unwrap_or_default().to_snake_case();
    !words.contains("initial") && words.split('_').any(|word| HOST_WORDS.contains(&word))
}

fn passthrough(json: &str, access: Access) -> Result<Capabilities> {
    let given = if json.trim().is_empty() { Ok(Map::new()) } else { serde_json::from_str(json) };
    let given = prefixed(given.map_err(|error| {
        Error::invalid(format!(
            "capabilities must be a JSON object; see line {}, column {}",
            error.line(),
            error.column()
        ))
    })?);
    match given.keys().find(|name| reaches_host(name)).filter(|_| access == Access::Shared) {
        Some(name) => Err(Error::new(
            Reason::PermissionDenied,
            format!("only a private service takes the capability {name}; on a shared one, set it on the pool"),
        )),
        None => Ok(given),
    }
}

fn strings<'v>(name: &str, value: &'v Value, found: &mut Vec<&'v str>) {
    match value {
        Value::String(text) if is_credential(name) || name.to_lowercase().ends_with("key") => found.push(text),
        Value::Object(inner) => inner.iter().for_each(|(name, value)| strings(name, value, found)),
        _ => {}
    }
}

impl Wish {
    pub fn new(os: Os, options: &MobileOptions, access: Access) -> Result<Self> {
        let text = |text: &str| (!text.trim().is_empty()).then(|| Value::from(text.trim()));
        let on = |only: Os, value: Option<Value>| value.filter(|_| os == only);
        let named = [
            (os.either("appium:appPackage", "appium:bundleId"), text(&options.app_id)),
            ("appium:appActivity", on(Os::Android, text(&options.app_activity))),
            ("appium:appWaitActivity", on(Os::Android, text(&options.app_wait_activity))),
            ("appium:autoGrantPermissions", on(Os::Android, options.auto_grant_permissions.map(Value::from))),
            ("appium:udid", text(&options.device_id)),
            ("appium:deviceName", text(&options.device_name)),
            ("appium:platformVersion", text(&options.platform_version)),
            ("appium:automationName", text(&options.automation_name)),
            (NO_RESET, options.no_reset.map(Value::from)),
            (FULL_RESET, options.full_reset.map(Value::from)),
            (ACCEPTS, on(Os::Ios, options.auto_accept_alerts.map(Value::from))),
            (DISMISSES, on(Os::Ios, options.auto_dismiss_alerts.then_some(true.into()))),
        ];
        let mut asked: Capabilities =
            named.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
        asked.extend(passthrough(&options.capabilities_json, access)?);
        let wish = Self::of(os, asked, false)?;
        let wish = Self { app: wish.app.or(options.app.as_ref().and_then(|app| app.source.clone())), ..wish };
        wish.capabilities(&Map::new(), wish.app.as_ref().map(|_| "")).map(|_| wish)
    }

    /// What an Appium client asks for.
    pub fn verbatim(os: Os, capabilities: Capabilities) -> Result<Self> {
        Self::of(os, prefixed(capabilities), true)
    }

    fn of(os: Os, mut asked: Capabilities, is_verbatim: bool) -> Result<Self> {
        let mut take = |name: &str| match asked.remove(name).unwrap_or_default() {
            Value::Null => String::new(),
            Value::String(text) => text,
            other => other.to_string(),
        };
        let platform = take("platformName");
        if !platform.is_empty() && Os::named(&platform) != Some(os) {
            return Err(Error::invalid(format!("the platform is {}, but platformName is {platform:?}", os.name())));
        }
        let app = Some(take(APP)).filter(|app| !app.is_empty()).map(Source::Location);
        Ok(Self {
            os,
            device_id: take("appium:udid"),
            device_name: take("appium:deviceName"),
            version: take("appium:platformVersion"),
            app,
            asked,
            is_verbatim,
        })
    }

    pub fn app_id(&self) -> Option<&str> {
        self.asked.get(self.os.either("appium:appPackage", "appium:bundleId"))?.as_str()
    }

    /// The values in `capabilities` whose names tell of a credential, such as a cloud provider's access key.
    pub fn credentials(capabilities: &Capabilities) -> Vec<&str> {
        let mut found = Vec::new();
        capabilities.iter().for_each(|(name, value)| strings(name, value, &mut found));
        found
    }

    /// `app` is where Appium finds the app.
    pub fn capabilities(&self, device: &Capabilities, app: Option<&str>) -> Result<Capabilities> {
        let mut all = device.clone();
        all.extend(self.asked.clone());
        all.extend(app.map(|app| (APP.into(), app.into())));
        all.entry("platformName").or_insert(self.os.either("Android", "iOS").into());
        all.entry("appium:automationName").or_insert(self.os.either("UiAutomator2", "XCUITest").into());
        if self.is_verbatim {
            return Ok(all);
        }
        let has_app = all.contains_key(APP);
        let flag = |name: &str| match all.get(name) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::Bool(is_set)) => Ok(Some(*is_set)),
            Some(other) => Err(Error::invalid(format!("the capability {name} is true or false, not {other}"))),
        };
        // Without an app of its own, a session has nothing to put back, so it wipes nothing unless it is told to.
        let no_reset = flag(NO_RESET)?.unwrap_or(!has_app && flag(FULL_RESET)? != Some(true));
        let full_reset = flag(FULL_RESET)?.unwrap_or(has_app && !no_reset);
        let dismisses = flag(DISMISSES)? == Some(true);
        let contradiction = match () {
            () if no_reset && full_reset => {
                Some("no_reset keeps the app's data and full_reset removes the app; give one")
            }
            () if full_reset && !has_app => Some("full_reset removes the app, so it needs `app` to install it again"),
            () if dismisses && flag(ACCEPTS)? == Some(true) => {
                Some("give auto_accept_alerts or auto_dismiss_alerts, not both")
            }
            () => None,
        };
        if let Some(contradiction) = contradiction {
            return Err(Error::invalid(contradiction));
        }
        // The engine waits for rest itself, so the device need not wait ten seconds for each endless animation.
        let own = self.os.either(
            [("appium:autoGrantPermissions", json!(true)), ("appium:settings[waitForIdleTimeout]", json!(500))],
            [(ACCEPTS, json!(!dismisses)), ("appium:waitForIdleTimeout", json!(1))],
        );
        let defaults = [
            ("appium:newCommandTimeout", NEW_COMMAND_TIMEOUT_SECONDS.into()),
            (NO_RESET, no_reset.into()),
            (FULL_RESET, full_reset.into()),
        ];
        for (name, value) in defaults.into_iter().chain(own) {
            all.entry(name).or_insert(value);
        }
        // An app that is left as it is only has to be brought to the front, which the session does.
        if self.os == Os::Ios && no_reset && !has_app && !LAUNCH_SETTINGS.iter().any(|name| all.contains_key(*name)) {
            all.remove("appium:bundleId");
        }
        all.retain(|_, value| !value.is_null());
        Ok(all)
    }

    /// Whether a session of these capabilities is left open when it is closed, unless the caller says.
    pub fn detaches(capabilities: &Capabilities) -> bool {
        Self::keeps_app(capabilities) || !capabilities.contains_key(APP)
    }

    /// Whether Appium leaves the app as it finds it, which may be in the background.
    pub fn keeps_app(capabilities: &Capabilities) -> bool {
        capabilities.get(NO_RESET) == Some(&Value::Bool(true))
    }
}
