//! The cookies of the site that is open.

use std::time::UNIX_EPOCH;

use axum::http::Uri;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use touchline_proto::MASK;
use touchline_sdk::{Error, Reason, Result, v1};

use crate::{
    context::Context,
    modes::actions,
    report::{self, Reply},
    tools::Text,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Which {
    /// (all)
    #[serde(default)]
    name: String,
}

async fn host(context: &Context) -> Result<String> {
    let url = context.call(v1::GetSessionRequest::default()).await?.session.unwrap_or_default().url;
    let origin = url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
    let host = origin.parse::<Uri>().ok().and_then(|uri| Some(uri.scheme().and(uri.host())?.to_owned()));
    host.ok_or_else(|| Error::invalid("no site is open; navigate to one first"))
}

pub async fn get_cookies(context: Context, Which { name }: Which) -> Result<Reply> {
    let host = host(&context).await?;
    let state = context.call(v1::GetStorageStateRequest { cookies_only: true, ..Default::default() }).await?.state;
    let mut cookies = state.unwrap_or_default().cookies.into_iter().filter(|cookie| cookie.is_for(&host));
    let describe = |it: v1::Cookie| {
        // What the page's own scripts may not read is a credential.
        let value = if it.http_only { MASK } else { &it.value };
        actions::compact(json!({
            "name": it.name, "value": value, "domain": it.domain, "path": it.path, "expiry": it.expires.map(|at| at as u64),
            "httpOnly": it.http_only, "secure": it.secure, "sameSite": it.same_site,
        }))
    };
    if name.is_empty() {
        return Ok(actions::json(Value::from_iter(cookies.map(describe))));
    }
    Ok(cookies.find(|cookie| cookie.name == name).map_or_else(
        || format!("Cookie {} not found", report::quote(&name, 200)).into(),
        |cookie| actions::json(describe(cookie)),
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SetCookie {
    name: String,
    value: Text,
    /// (the current site)
    #[serde(default)]
    domain: String,
    /// (/)
    #[serde(default)]
    path: String,
    /// In seconds since 1970
    expires: Option<f64>,
    #[serde(default)]
    http_only: bool,
    #[serde(default)]
    secure: bool,
    #[serde(default)]
    #[schemars(extend("enum" = ["Strict", "Lax", "None"]))]
    same_site: String,
}

pub async fn set_cookie(context: Context, it: SetCookie) -> Result<Reply> {
    let SetCookie { name, value: Text(value), domain, path, expires, http_only, secure, same_site } = it;
    let has_expired = expires.is_some_and(|at| at <= UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64());
    let what = format!("Cookie {} {}", report::quote(&name, 200), if has_expired { "has expired" } else { "set" });
    let cookies = vec![v1::Cookie { name, value, domain, path, expires, http_only, secure, same_site }];
    let state = Some(v1::StorageState { cookies, origins: Vec::new() });
    context.call(v1::SetStorageStateRequest { state, ..Default::default() }).await.map(|_| what.into())
}

pub async fn delete_cookies(context: Context, Which { name }: Which) -> Result<Reply> {
    let request = v1::ClearCookiesRequest { name: name.clone(), host: host(&context).await?, ..Default::default() };
    match context.call(request).await?.removed {
        0 if !name.is_empty() => Err(Error::new(Reason::NotFound, format!("this site has no cookie {name:?}"))),
        removed => Ok(format!("Cookies deleted: {removed}").into()),
    }
}
