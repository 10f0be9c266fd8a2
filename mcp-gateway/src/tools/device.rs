//! A phone itself, and the farm's list of them.

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{
    Error, Result,
    v1::{self, press_button_request::Button},
};

use super::{Text, Tool};
use crate::{
    context::{Context, SNAPSHOT_CHARS},
    report::{self, Reply},
};

const LISTED_DEVICES: u32 = 100;

/// The phone itself. button takes name (home, back, menu, app_switch, power, volume_up, volume_down, or an Android key
/// code). location and clipboard read, or with latitude and longitude or text set.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Device {
    action: Action,
    name: Option<Text>,
    latitude: Option<f64>,
    longitude: Option<f64>,
    altitude: Option<f64>,
    text: Option<Text>,
    #[serde(default)]
    secret: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Info,
    Button,
    HideKeyboard,
    Portrait,
    Landscape,
    Lock,
    Unlock,
    Shake,
    Notifications,
    Location,
    Clipboard,
}

fn describe(info: v1::DeviceInfo) -> String {
    let (screen, is_landscape) = (info.screen.unwrap_or_default(), info.orientation() == v1::Orientation::Landscape);
    format!(
        "{} {} {} ({}); screen {}x{}, {}, {}; keyboard {}",
        info.platform,
        info.version,
        info.model,
        info.id,
        screen.width,
        screen.height,
        if is_landscape { "landscape" } else { "portrait" },
        if info.locked { "locked" } else { "unlocked" },
        if info.keyboard_shown { "shown" } else { "hidden" },
    )
}

impl Tool for Device {
    async fn run(self, context: &Context) -> Result<Reply> {
        let (session_id, timeout, observe) = (String::new(), context.timeout(), context.observe());
        let outcome = match self.action {
            Action::Info => {
                return Ok(describe(
                    context.call(v1::GetDeviceInfoRequest { session_id }).await?.info.unwrap_or_default(),
                )
                .into());
            }
            Action::Button => {
                let Text(name) = self.name.ok_or_else(|| Error::invalid("button needs name"))?;
                let button = Some(name.parse().map_or(Button::Name(name), Button::KeyCode));
                context.call(v1::PressButtonRequest { session_id, timeout, observe, button }).await?.outcome
            }
            Action::HideKeyboard => {
                context.call(v1::HideKeyboardRequest { session_id, timeout, observe }).await?.outcome
            }
            Action::Portrait | Action::Landscape => {
                let is_portrait = matches!(self.action, Action::Portrait);
                let orientation =
                    if is_portrait { v1::Orientation::Portrait } else { v1::Orientation::Landscape }.into();
                context.call(v1::SetOrientationRequest { session_id, timeout, observe, orientation }).await?.outcome
            }
            Action::Lock | Action::Unlock => {
                let locked = Some(matches!(self.action, Action::Lock));
                context.call(v1::SetLockedRequest { session_id, timeout, observe, locked }).await?.outcome
            }
            Action::Shake => context.call(v1::ShakeRequest { session_id, timeout, observe }).await?.outcome,
            Action::Notifications => {
                context.call(v1::OpenNotificationsRequest { session_id, timeout, observe }).await?.outcome
            }
            Action::Location => match (self.latitude, self.longitude, self.altitude) {
                (None, None, None) => {
                    let at = context.call(v1::GetLocationRequest { session_id }).await?.location.unwrap_or_default();
                    return Ok(format!(
                        "latitude {}, longitude {}, altitude {}",
                        at.latitude, at.longitude, at.altitude
                    )
                    .into());
                }
                (Some(latitude), Some(longitude), altitude) => {
                    let location = Some(v1::Location { latitude, longitude, altitude: altitude.unwrap_or_default() });
                    context.call(v1::SetLocationRequest { session_id, timeout, observe, location }).await?.outcome
                }
                _ => return Err(Error::invalid("setting the location takes latitude and longitude")),
            },
            Action::Clipboard => match (self.text, self.secret) {
                (None, _) => {
                    let text = context.call(v1::GetClipboardRequest { session_id }).await?.text;
                    return Ok(report::quote(&text, SNAPSHOT_CHARS as usize).into());
                }
                (Some(Text(text)), secret) => {
                    context.call(v1::SetClipboardRequest { session_id, timeout, observe, text, secret }).await?.outcome
                }
            },
        };
        Ok(context.reply(outcome))
    }
}

/// List the farm's phones.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListDevices {
    cursor: Option<Text>,
}

impl Tool for ListDevices {
    async fn run(self, context: &Context) -> Result<Reply> {
        let page_token = self.cursor.map(|text| text.0).unwrap_or_default();
        let client = context.connection.client().await?;
        let listed = client.call(v1::ListDevicesRequest { page_size: LISTED_DEVICES, page_token }).await?;
        let line = |device: v1::Device| {
            let (state, v1::Device { id, platform, version, model, pool, tags, problem, .. }) =
                (device.state_in_words(), device);
            let tags = if tags.is_empty() { String::new() } else { format!(", tags {}", tags.join(" ")) };
            let problem = if problem.is_empty() { problem } else { format!(" {}", report::quote(&problem, 200)) };
            format!("{id}: {platform} {version} {model}, pool {pool}{tags}; {state}{problem}")
        };
        let more = Some(listed.next_page_token).filter(|token| !token.is_empty());
        let text = report::lines(
            listed.devices.into_iter().map(line).chain(more.map(|token| format!("… more: cursor=\"{token}\""))),
        );
        Ok(if text.is_empty() {
            "no pool has a device; without pools, open_session asks the default Appium server".into()
        } else {
            text.into()
        })
    }
}
