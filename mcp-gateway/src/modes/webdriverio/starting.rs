//! Starting and ending the one current session.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{AppiumAddress, Error, Result, v1};

use crate::{
    context::Context,
    modes::sessions,
    report::{self, Reply},
    tools::{Text, apps::app_at},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct StartBrowser {
    /// (false)
    #[serde(default)]
    headless: bool,
    /// From 400 to 3840 (1280)
    window_width: Option<u32>,
    /// From 400 to 2160 (1080)
    window_height: Option<u32>,
}

fn within(name: &str, value: u32, range: RangeInclusive<u32>) -> Result<u32> {
    let refusal = || Error::invalid(format!("{name} is from {} to {}", range.start(), range.end()));
    range.contains(&value).then_some(value).ok_or_else(refusal)
}

pub async fn start_browser(context: Context, it: StartBrowser) -> Result<Reply> {
    let width = within("windowWidth", it.window_width.unwrap_or(1280), 400..=3840)?;
    let height = within("windowHeight", it.window_height.unwrap_or(1080), 400..=2160)?;
    let (headless, window_size) = (Some(it.headless), Some(v1::Size { width, height }));
    let options = v1::BrowserOptions { headless, window_size, ..Default::default() };
    let (open, look) = sessions::start_browser(&context, options).await?;
    Ok(format!("Browser started ({look}; {width}x{height}) with sessionId: {}", open.session.info().id).into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct StartApp {
    platform: Platform,
    /// A name, or in a farm a model or a serial
    device_name: String,
    /// An .app, .ipa or .apk. It may be left out with noReset
    app_path: Option<String>,
    platform_version: Option<Text>,
    /// (XCUITest or UiAutomator2)
    #[serde(default)]
    automation_name: String,
    /// (APPIUM_URL)
    appium_host: Option<String>,
    /// (APPIUM_URL_PORT)
    appium_port: Option<u16>,
    /// (APPIUM_PATH)
    appium_path: Option<String>,
    /// (true)
    auto_grant_permissions: Option<bool>,
    /// (true)
    auto_accept_alerts: Option<bool>,
    /// In place of accepting them (false)
    #[serde(default)]
    auto_dismiss_alerts: bool,
    /// Android: the activity to wait for
    #[serde(default)]
    app_wait_activity: String,
    /// A real device's
    #[serde(default)]
    udid: String,
    /// Keep the app's data, and detach at the end (false)
    #[serde(default)]
    no_reset: bool,
    /// Remove the app before and after (true, unless noReset)
    full_reset: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
enum Platform {
    #[serde(rename = "iOS", alias = "ios")]
    Ios,
    #[serde(alias = "android")]
    Android,
}

pub async fn start_app(context: Context, it: StartApp) -> Result<Reply> {
    let app = it.app_path.as_deref().filter(|path| !path.is_empty()).map(|path| app_at(&context, path)).transpose()?;
    if app.is_none() && !it.no_reset {
        return Err(Error::invalid("give appPath to install an app, or noReset: true to use what is running"));
    }
    if it.no_reset && it.full_reset == Some(true) {
        return Err(Error::invalid("noReset keeps the app's data, and fullReset removes it; give one of them"));
    }
    let address = AppiumAddress { host: it.appium_host, port: it.appium_port, path: it.appium_path };
    let mobile = v1::MobileOptions {
        app,
        app_wait_activity: it.app_wait_activity,
        // A real device's name is its owner's choice, which no pool knows.
        device_name: if it.udid.is_empty() { it.device_name } else { String::new() },
        device_id: it.udid,
        platform_version: it.platform_version.map(|version| version.0).unwrap_or_default(),
        no_reset: Some(it.no_reset),
        full_reset: it.full_reset,
        auto_grant_permissions: it.auto_grant_permissions,
        auto_accept_alerts: it.auto_accept_alerts.filter(|_| !it.auto_dismiss_alerts),
        auto_dismiss_alerts: it.auto_dismiss_alerts,
        automation_name: it.automation_name,
        // With none named, the farm's pools come first.
        appium_url: if address == AppiumAddress::default() { String::new() } else { address.url()? },
        ..Default::default()
    };
    // The new session may need the very device.
    if let Some(former) = context.open().ok().filter(|open| open.is_phone) {
        sessions::close(&context, &former, None).await?;
    }
    let platform = if matches!(it.platform, Platform::Ios) { "ios" } else { "android" }.into();
    let request = v1::CreateSessionRequest { platform, mobile: Some(mobile), ..Default::default() };
    let open = sessions::replace(&context, request, |_| true).await?;
    let info = open.session.info();
    Ok(report::lines([
        format!("App session started with sessionId: {}", info.appium_session_id),
        format!("Device: {} ({})", info.backend, info.device_id),
        if it.no_reset { "close_session detaches from it, unless given detach: false".into() } else { String::new() },
    ])
    .into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CloseSession {
    /// Leave the Appium session open (false, unless noReset)
    detach: Option<bool>,
}

pub async fn close_session(context: Context, it: CloseSession) -> Result<Reply> {
    let open = context.open()?;
    if it.detach == Some(true) && !open.is_phone {
        let message = "a browser cannot be left running, and is still open; close it without detach";
        return Err(Error::new(touchline_sdk::Reason::Unsupported, message));
    }
    let (info, is_detached) = (open.session.info(), sessions::close(&context, &open, it.detach).await?);
    let id = if open.is_phone { &info.appium_session_id } else { &info.id };
    Ok(format!("Session {id} {}", if is_detached { "detached; it stays open in Appium" } else { "closed" }).into())
}
