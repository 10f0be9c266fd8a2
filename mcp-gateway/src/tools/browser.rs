//! What the browser keeps, answers and pretends.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use touchline_sdk::{
    Error, Result, login,
    v1::{self, route::Answer},
};

use super::{Text, Tool};
use crate::{
    context::Context,
    report::{self, Reply},
};

/// List cookies; or set one (name, value), load a login file, or clear cookies and local storage.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Storage {
    name: Option<String>,
    value: Option<Text>,
    domain: Option<String>,
    login: Option<String>,
    #[serde(default)]
    clear: bool,
}

impl Tool for Storage {
    async fn run(self, context: &Context) -> Result<Reply> {
        let state = match (self.name, self.value, self.login) {
            (None, None, None) if self.clear => v1::StorageState::default(),
            (None, None, None) => return list_cookies(context, &self.domain.unwrap_or_default()).await,
            (None, None, Some(path)) => login::load(&context.path(&path)?).await?,
            (Some(name), Some(value), None) => {
                let cookie =
                    v1::Cookie { name, value: value.0, domain: self.domain.unwrap_or_default(), ..Default::default() };
                v1::StorageState { cookies: vec![cookie], origins: Vec::new() }
            }
            _ => return Err(Error::invalid("storage takes name and value together, or login, a saved file")),
        };
        context
            .call(v1::SetStorageStateRequest { state: Some(state), clear: self.clear, ..Default::default() })
            .await?;
        Ok("done; pages see it from their next request".into())
    }
}

async fn list_cookies(context: &Context, domain: &str) -> Result<Reply> {
    let state = context.call(v1::GetStorageStateRequest { cookies_only: true, ..Default::default() }).await?.state;
    let line = |cookie: &v1::Cookie| {
        // What the page's own scripts may not read is a credential.
        let value =
            if cookie.http_only { "••• (httpOnly)".to_owned() } else { report::quote(&cookie.value, 200) };
        format!("{}{} {}={value}", cookie.domain, cookie.path, report::quote(&cookie.name, 100))
    };
    let lines = report::lines(
        state.unwrap_or_default().cookies.iter().filter(|cookie| cookie.domain.contains(domain)).map(line),
    );
    Ok(if lines.is_empty() { "no cookies".into() } else { lines.into() })
}

/// Answer, block or (remove) stop mocking the requests whose URL has this part or matches this * pattern.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mock {
    url: String,
    method: Option<String>,
    status: Option<u32>,
    #[schemars(with = "Option<String>")]
    body: Option<Value>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    block: bool,
    #[serde(default)]
    remove: bool,
}

impl Tool for Mock {
    async fn run(mut self, context: &Context) -> Result<Reply> {
        let answers = self.status.is_some() || self.body.is_some() || !self.headers.is_empty();
        if [answers, self.block, self.remove].iter().filter(|given| **given).count() != 1 {
            return Err(Error::invalid("mock takes one of: a response (status, body, headers), block, or remove"));
        }
        if self.remove {
            let removed =
                context.call(v1::RemoveRoutesRequest { url_pattern: self.url, ..Default::default() }).await?.removed;
            return Ok(format!("removed {removed}").into());
        }
        let body =
            self.body.map(|body| body.as_str().map_or_else(|| body.to_string(), str::to_owned)).unwrap_or_default();
        if !self.headers.keys().any(|name| name.eq_ignore_ascii_case("content-type")) {
            let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&body).is_ok();
            self.headers.insert(
                "content-type".into(),
                if is_json { "application/json" } else { "text/html; charset=utf-8" }.into(),
            );
        }
        let response =
            v1::MockResponse { status: self.status.unwrap_or(200), headers: self.headers, body: body.into() };
        let answer = if self.block { Answer::Block(true) } else { Answer::Response(response) };
        let route = v1::Route { url_pattern: self.url, method: self.method.unwrap_or_default(), answer: Some(answer) };
        // A mock is usually wanted before the first page.
        let open = if context.session_name.is_none() {
            context.connection.current_or_open().await?
        } else {
            context.open()?
        };
        open.session.call(v1::AddRouteRequest { route: Some(route), ..Default::default() }).await?;
        Ok("done".into())
    }
}

/// Change what pages see. device is such as "iPhone 15"; "" ends an override.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Emulate {
    width: Option<u32>,
    height: Option<u32>,
    device: Option<String>,
    locale: Option<String>,
    time_zone: Option<String>,
    latitude: Option<f64>,
    longitude: Option<f64>,
    color_scheme: Option<String>,
    offline: Option<bool>,
}

fn pair<T>(names: &str, first: Option<T>, second: Option<T>) -> Result<Option<(T, T)>> {
    if first.is_some() == second.is_some() {
        Ok(first.zip(second))
    } else {
        Err(Error::invalid(format!("{names} go together")))
    }
}

impl Emulate {
    pub fn into_emulation(self) -> Result<v1::Emulation> {
        let place = pair("latitude and longitude", self.latitude, self.longitude)?;
        Ok(v1::Emulation {
            viewport: pair("width and height", self.width, self.height)?
                .map(|(width, height)| v1::Size { width, height }),
            geolocation: place.map(|(latitude, longitude)| v1::Geolocation { latitude, longitude }),
            device: self.device,
            locale: self.locale,
            time_zone: self.time_zone,
            color_scheme: self.color_scheme,
            offline: self.offline,
            ..Default::default()
        })
    }
}

impl Tool for Emulate {
    async fn run(self, context: &Context) -> Result<Reply> {
        let request = v1::EmulateRequest {
            emulation: Some(self.into_emulation()?),
            observe: context.observe(),
            ..Default::default()
        };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}

/// Resize the window, or a headless browser's viewport.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResizeWindow {
    width: u32,
    height: u32,
}

impl Tool for ResizeWindow {
    async fn run(self, context: &Context) -> Result<Reply> {
        let size = Some(v1::Size { width: self.width, height: self.height });
        let request = v1::ResizeWindowRequest { size, observe: context.observe(), ..Default::default() };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}
