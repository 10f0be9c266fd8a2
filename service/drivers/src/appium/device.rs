//! A phone's apps, sensors and buttons, in commands that Appium 2 and 3 both have.

use std::sync::Arc;

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use touchline_engine::driver::{Command, Device};
use touchline_proto::{
    Error, Reason, Result,
    v1::{AppState, DeviceInfo, Location, Orientation, Size},
};

use super::{
    NATIVE, Os, Phone, keys,
    link::{decode, script},
};
use crate::{
    script::ScriptSurface,
    webdriver::{
        Ask,
        classic::{Place, WebPage},
    },
};

fn only_on(platform: &str, what: &str) -> Error {
    Error::new(Reason::Unsupported, format!("only {platform} {what}"))
}

/// Appium hands a link to the device's shell, and escapes nothing in it but `&`.
fn as_shell_word(url: &str) -> String {
    let escape = |c: char| match c {
        _ if c.is_ascii_control() || c == ' ' => format!("%{:02X}", c as u8),
        _ if c.is_ascii_punctuation() && !"&%+,-./:=?@_#".contains(c) => format!("\\{c}"),
        _ => c.into(),
    };
    url.chars().map(escape).collect()
}

impl Phone {
    fn about(&self, name: &str, app_id: &str) -> Ask {
        script(name, json!({ self.link.os.either("appId", "bundleId"): app_id }))
    }

    fn asks(&self, command: Command<'_>) -> Result<Vec<Ask>> {
        let os = self.link.os;
        let ask = match command {
            Command::Activate(app_id) => self.about("activateApp", app_id),
            Command::Terminate(app_id) => self.about("terminateApp", app_id),
            Command::Remove(app_id) => self.about("removeApp", app_id),
            Command::Background(None) => script("backgroundApp", json!({ "seconds": -1 })),
            Command::Background(Some(time)) => {
                script("backgroundApp", json!({ "seconds": time.as_secs_f64() })).taking(time)
            }
            Command::Install { location, time } => {
                script("installApp", json!({ os.either("appPath", "app"): location })).taking(time)
            }
            Command::DeepLink { url, app_id } => {
                let mut link = json!({ "url": os.either(as_shell_word(url), url.to_owned()) });
                if let Some(app_id) = app_id {
                    link[os.either("package", "bundleId")] = app_id.into();
                }
                script("deepLink", link)
            }
            Command::Rotate(to) => {
                Ask::post("orientation", json!({ "orientation": to.as_str_name().trim_start_matches("ORIENTATION_") }))
            }
            // Without the 0, older drivers unlock again at once.
            Command::Lock(true) => script("lock", json!({ "seconds": 0 })),
            Command::Lock(false) => script("unlock", json!({})),
            Command::Shake if os == Os::Android => return Err(only_on("an iOS simulator", "can be shaken")),
            Command::Shake => script("shake", json!({})),
            Command::Button(name) => keys::button(os, name)?,
            Command::KeyCode(_) if os == Os::Ios => return Err(only_on("Android", "has key codes")),
            Command::KeyCode(code) => keys::key_code(code, 0),
            Command::HideKeyboard => script("hideKeyboard", json!({})),
            Command::OpenNotifications if os == Os::Ios => {
                return Err(only_on("Android", "can open its notifications"));
            }
            Command::OpenNotifications => script("openNotifications", json!({})),
            Command::Locate(Location { latitude, longitude, altitude }) => {
                let location = json!({ "latitude": latitude, "longitude": longitude, "altitude": altitude });
                os.either(
                    script("setGeolocation", location.clone()),
                    Ask::post("location", json!({ "location": location })),
                )
            }
            Command::Copy(text) => {
                script("setClipboard", json!({ "content": BASE64_STANDARD.encode(text), "contentType": "plaintext" }))
            }
            Command::AnswerAlert { accept, text } => {
                let answer = Ask::post(if accept { "alert/accept" } else { "alert/dismiss" }, json!({}));
                return Ok(text
                    .filter(|_| os == Os::Ios)
                    .map(|text| Ask::post("alert/text", json!({ "text": text })))
                    .into_iter()
                    .chain([answer])
                    .collect());
            }
        };
        Ok(vec![ask])
    }
}

#[async_trait]
impl Device for Phone {
    fn app_id(&self) -> Option<&str> {
        self.app_id.as_deref()
    }

    fn check(&self, command: Command<'_>) -> Result<()> {
        self.asks(command).map(drop)
    }

    async fn perform(&self, command: Command<'_>) -> Result<()> {
        if let (Command::AnswerAlert { text: Some(text), .. }, Os::Android) = (command, self.link.os) {
            self.native.input(self.native.host.fill_prompt(text)).await?;
        }
        for ask in self.asks(command)? {
            self.native.input(self.link.send(ask)).await.map_err(|error| match (error.reason, command) {
                (Reason::Internal, Command::Shake) => Error { reason: Reason::Unsupported, ..error },
                // Appium has no code for a device that did not do as it was told.
                (Reason::Internal, _) => Error { reason: Reason::NoEffect, ..error },
                _ => error,
            })?;
        }
        Ok(())
    }

    async fn info(&self) -> Result<DeviceInfo> {
        let viewport = self.link.viewport().await?;
        Ok(DeviceInfo {
            id: self.device_id(),
            platform: self.link.os.name().to_owned(),
            version: self.told(&["platformVersion"]),
            model: self.told(&["deviceModel", "deviceName"]),
            screen: Some(Size { width: viewport.visible.width as u32, height: viewport.visible.height as u32 }),
            scale: viewport.scale,
            orientation: self.orientation().await?.into(),
            locked: self.is_locked().await?,
            keyboard_shown: self.is_keyboard_shown().await?,
            automation_name: self.told(&["automationName"]),
        })
    }

    async fn app_state(&self, app_id: &str) -> Result<AppState> {
        let state = self.link.send(self.about("queryAppState", app_id)).await?;
        let known = state.as_i64().and_then(|number| AppState::try_from(i32::try_from(number).ok()? + 1).ok());
        known.ok_or_else(|| Error::internal(format!("Appium gave {state} as the state of an app")))
    }

    async fn orientation(&self) -> Result<Orientation> {
        let told = self.link.send(Ask::get("orientation")).await?;
        let is_landscape = told.as_str().is_some_and(|name| name.contains("LANDSCAPE"));
        Ok(if is_landscape { Orientation::Landscape } else { Orientation::Portrait })
    }

    async fn is_locked(&self) -> Result<bool> {
        Ok(self.link.mobile("isLocked", json!({})).await? == true)
    }

    async fn is_keyboard_shown(&self) -> Result<bool> {
        self.link.is_keyboard_shown().await
    }

    async fn location(&self) -> Result<Location> {
        let told =
            self.link.send(self.link.os.either(script("getGeolocation", json!({})), Ask::get("location"))).await?;
        let number = |name: &str| told[name].as_f64().or_else(|| told[name].as_str()?.parse().ok());
        let (latitude, longitude) = (number("latitude").zip(number("longitude")))
            .ok_or_else(|| Error::new(Reason::NotFound, "the device has no location"))?;
        Ok(Location { latitude, longitude, altitude: number("altitude").unwrap_or_default() })
    }

    async fn clipboard(&self) -> Result<String> {
        let encoded = self.link.mobile("getClipboard", json!({})).await?;
        Ok(String::from_utf8_lossy(&decode(&encoded)?).into_owned())
    }

    async fn alert(&self) -> Result<Option<String>> {
        match self.link.send(Ask::get("alert/text")).await {
            Err(error) if error.reason == Reason::NotFound => Ok(None),
            text => Ok(Some(text?.as_str().unwrap_or_default().to_owned())),
        }
    }

    async fn contexts(&self) -> Result<Vec<String>> {
        let told = self.link.remote.send(Ask::get("contexts")).await?;
        // With fullContextList, iOS gives objects.
        let name = |context: &Value| Some(context.get("id").unwrap_or(context).as_str()?.to_owned());
        let names: Vec<_> = told.as_array().into_iter().flatten().filter_map(name).filter(|it| it != NATIVE).collect();
        let mut webviews = self.webviews.lock();
        for name in &names {
            if webviews.iter().all(|known| known.id() != name) {
                let page =
                    WebPage::new(name.clone(), Place::Webview(name.clone()), None, self.link.for_webviews().into());
                webviews.push(Arc::new(ScriptSurface::new(Arc::new(page))));
            }
        }
        Ok([NATIVE.to_owned()].into_iter().chain(names).collect())
    }
}
