//! A phone's apps and contexts, and the phone itself.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{
    Error, Reason, Result, to_wire,
    v1::{self, AppState},
};

use crate::{
    context::Context,
    modes::{
        Nothing,
        actions::{self, done},
    },
    report::{self, Reply},
    tools::Text,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct App {
    /// Or the package's name
    bundle_id: String,
}

pub async fn app_state(context: Context, App { bundle_id }: App) -> Result<Reply> {
    let request = v1::GetAppStateRequest { app_id: bundle_id.clone(), ..Default::default() };
    let state = match context.call(request).await?.state() {
        AppState::NotInstalled => "not installed",
        AppState::NotRunning => "not running",
        AppState::Suspended => "running in background (suspended)",
        AppState::Background => "running in background",
        AppState::Foreground => "running in foreground",
        AppState::Unspecified => "unknown",
    };
    Ok(format!("{bundle_id}: {state}").into())
}

pub async fn activate_app(context: Context, App { bundle_id }: App) -> Result<Reply> {
    let request =
        v1::ActivateAppRequest { app_id: bundle_id.clone(), observe: context.observe(), ..Default::default() };
    Ok(done(format!("Activated {bundle_id}"), context.call(request).await?.outcome))
}

pub async fn terminate_app(context: Context, App { bundle_id }: App) -> Result<Reply> {
    let request = v1::TerminateAppRequest { app_id: bundle_id.clone(), ..Default::default() };
    Ok(done(format!("Terminated {bundle_id}"), context.call(request).await?.outcome))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Background {
    /// At most 30. With a negative number it stays there
    seconds: f64,
}

pub async fn background_app(context: Context, Background { seconds }: Background) -> Result<Reply> {
    let duration = (seconds >= 0.0).then(|| to_wire(Duration::from_secs_f64(seconds.min(3600.0))));
    let what =
        if duration.is_some() { "The app went to the background, and is back" } else { "The app is in the background" };
    let request = v1::BackgroundAppRequest { duration, observe: context.observe(), ..Default::default() };
    Ok(done(what, context.call(request).await?.outcome))
}

pub async fn contexts(context: Context, _: Nothing) -> Result<Reply> {
    let names = context.call(v1::ListContextsRequest::default()).await?.contexts;
    Ok(report::lines((1..).zip(names).map(|(number, name)| format!("{number}. {name}"))).into())
}

pub async fn current_context(context: Context, _: Nothing) -> Result<Reply> {
    if !context.open()?.is_phone {
        return Err(Error::new(Reason::Unsupported, "a browser has no contexts"));
    }
    Ok(format!("Current context: {}", actions::selected_tab(&context).await?.id).into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Switch {
    /// Its name, or its number in get_contexts
    context: Text,
}

pub async fn switch_context(context: Context, Switch { context: Text(mut name) }: Switch) -> Result<Reply> {
    if let Ok(number) = name.parse::<usize>() {
        let names = context.call(v1::ListContextsRequest::default()).await?.contexts;
        let missing = || Error::new(Reason::NotFound, format!("the contexts are numbered from 1 to {}", names.len()));
        name.clone_from(number.checked_sub(1).and_then(|place| names.get(place)).ok_or_else(missing)?);
    }
    let switched = context.call(v1::SwitchContextRequest { context: name, ..Default::default() }).await?;
    Ok(done(format!("Switched to {}", switched.context), switched.outcome))
}

pub async fn info(context: &Context) -> Result<v1::DeviceInfo> {
    Ok(context.call(v1::GetDeviceInfoRequest::default()).await?.info.unwrap_or_default())
}

pub async fn device_info(context: Context, _: Nothing) -> Result<Reply> {
    let v1::DeviceInfo { platform, version, model, automation_name, screen, .. } = info(&context).await?;
    let v1::Size { width, height } = screen.unwrap_or_default();
    Ok(report::lines([
        format!("platformName: {}", if platform == "ios" { "iOS" } else { "Android" }),
        format!("platformVersion: {version}"),
        format!("deviceName: {model}"),
        format!("automationName: {automation_name}"),
        format!("screenSize: {width}x{height}"),
    ])
    .into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rotate {
    orientation: Orientation,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Orientation {
    Portrait,
    Landscape,
}

fn named(orientation: v1::Orientation) -> String {
    format!("Orientation: {}", orientation.as_str_name().trim_start_matches("ORIENTATION_"))
}

pub async fn rotate(context: Context, it: Rotate) -> Result<Reply> {
    let wanted = match it.orientation {
        Orientation::Portrait => v1::Orientation::Portrait,
        Orientation::Landscape => v1::Orientation::Landscape,
    };
    let request =
        v1::SetOrientationRequest { orientation: wanted.into(), observe: context.observe(), ..Default::default() };
    Ok(done(named(wanted), context.call(request).await?.outcome))
}

pub async fn orientation(context: Context, _: Nothing) -> Result<Reply> {
    Ok(named(info(&context).await?.orientation()).into())
}

fn lock_state(is_locked: bool) -> &'static str {
    if is_locked { "Device is locked" } else { "Device is unlocked" }
}

pub async fn set_locked(context: Context, locked: bool) -> Result<Reply> {
    let request = v1::SetLockedRequest { locked: Some(locked), ..Default::default() };
    Ok(done(lock_state(locked), context.call(request).await?.outcome))
}

pub async fn is_locked(context: Context, _: Nothing) -> Result<Reply> {
    Ok(lock_state(info(&context).await?.locked).into())
}

pub async fn shake(context: Context, _: Nothing) -> Result<Reply> {
    let request = v1::ShakeRequest { observe: context.observe(), ..Default::default() };
    Ok(done("Device shaken", context.call(request).await?.outcome))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Keys {
    /// Characters or texts, typed one after the other
    keys: Vec<String>,
}

pub async fn send_keys(context: Context, it: Keys) -> Result<Reply> {
    actions::type_text(&context, None, it.keys.concat()).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct KeyCode {
    key_code: u32,
}

pub async fn press_key_code(context: Context, KeyCode { key_code }: KeyCode) -> Result<Reply> {
    let button = Some(v1::press_button_request::Button::KeyCode(key_code));
    let request = v1::PressButtonRequest { button, observe: context.observe(), ..Default::default() };
    Ok(done(format!("Pressed key code {key_code}"), context.call(request).await?.outcome))
}

fn keyboard_state(is_shown: bool) -> &'static str {
    if is_shown { "Keyboard is shown" } else { "Keyboard is hidden" }
}

pub async fn hide_keyboard(context: Context, _: Nothing) -> Result<Reply> {
    Ok(done(keyboard_state(false), context.call(v1::HideKeyboardRequest::default()).await?.outcome))
}

pub async fn is_keyboard_shown(context: Context, _: Nothing) -> Result<Reply> {
    Ok(keyboard_state(info(&context).await?.keyboard_shown).into())
}

pub async fn open_notifications(context: Context, _: Nothing) -> Result<Reply> {
    let request = v1::OpenNotificationsRequest { observe: context.observe(), ..Default::default() };
    Ok(done("Opened the notifications", context.call(request).await?.outcome))
}

fn in_words(v1::Location { latitude, longitude, altitude }: v1::Location) -> String {
    format!("Latitude: {latitude}\nLongitude: {longitude}\nAltitude: {altitude}")
}

pub async fn get_location(context: Context, _: Nothing) -> Result<Reply> {
    Ok(in_words(context.call(v1::GetLocationRequest::default()).await?.location.unwrap_or_default()).into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Location {
    latitude: f64,
    longitude: f64,
    /// In metres
    #[serde(default)]
    altitude: f64,
}

pub async fn set_location(context: Context, Location { latitude, longitude, altitude }: Location) -> Result<Reply> {
    let request =
        v1::SetLocationRequest { location: Some(v1::Location { latitude, longitude, altitude }), ..Default::default() };
    Ok(done(format!("Location set to {latitude}, {longitude}"), context.call(request).await?.outcome))
}
