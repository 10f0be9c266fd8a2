//! The console, the network and performance.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use touchline_sdk::{
    Error, Reason, Result,
    v1::{self, ConsoleLevel},
};

use super::browser;
use crate::{
    context::Context,
    modes::{Nothing, actions},
    report::Reply,
    tools::logs::{ALL, BODY_CHARS, detail},
};

const LEVELS: [(&str, ConsoleLevel); 4] = [
    ("debug", ConsoleLevel::Debug),
    ("log", ConsoleLevel::Info),
    ("warn", ConsoleLevel::Warning),
    ("error", ConsoleLevel::Error),
];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Console {
    /// Only this one. log and info are the same
    level: Option<Level>,
}

/// In the order of `LEVELS`.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
enum Level {
    Debug,
    #[serde(alias = "info")]
    Log,
    #[serde(alias = "warning")]
    Warn,
    Error,
}

pub async fn console(context: Context, it: Console) -> Result<Reply> {
    let request = v1::ListConsoleMessagesRequest { page_size: ALL, ..Default::default() };
    let mut messages = browser(context).await?.call(request).await?.messages;
    messages.retain(|message| it.level.is_none_or(|level| LEVELS[level as usize].1 == message.level()));
    let entry = |message: v1::ConsoleMessage| {
        let level = LEVELS.iter().find(|(_, level)| *level == message.level()).map(|(name, _)| name);
        json!({ "level": level, "text": message.text, "source": message.source })
    };
    Ok(actions::json(Value::from_iter(messages.into_iter().map(entry))))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Requests {
    /// A part of the URL, or a pattern with *
    #[serde(default)]
    url_pattern: String,
}

/// Those that match, each with its index among all.
async fn requests(context: &Context, url_pattern: String) -> Result<Vec<(usize, v1::NetworkRequest)>> {
    let list = |url_pattern| {
        let resource_types = vec!["fetch".into(), "xhr".into()];
        context.call(v1::ListRequestsRequest { url_pattern, resource_types, page_size: ALL, ..Default::default() })
    };
    let (matching, all) = (list(url_pattern).await?.requests, list(String::new()).await?.requests);
    Ok(all.into_iter().enumerate().filter(|(_, request)| matching.iter().any(|it| it.id == request.id)).collect())
}

pub async fn list_requests(context: Context, it: Requests) -> Result<Reply> {
    let entry = |(index, it): (usize, v1::NetworkRequest)| {
        actions::compact(json!({
            "index": index, "method": it.method, "url": it.url, "type": it.resource_type,
            "status": (it.status > 0).then_some(it.status), "error": it.failure,
            "duration": it.finished.then_some(it.duration_ms),
        }))
    };
    Ok(actions::json(Value::from_iter(
        requests(&browser(context).await?, it.url_pattern).await?.into_iter().map(entry),
    )))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Request {
    /// From list_network_requests
    index: Option<usize>,
    /// Or the newest whose URL has this part, or matches this pattern with *
    #[serde(default)]
    url_pattern: String,
}

pub async fn get_request(context: Context, Request { index, url_pattern }: Request) -> Result<Reply> {
    if index.is_none() && url_pattern.is_empty() {
        return Err(Error::invalid("get_network_request takes index or urlPattern"));
    }
    let context = browser(context).await?;
    let found = requests(&context, url_pattern).await?.into_iter().rfind(|(own, _)| index.is_none_or(|it| it == *own));
    let (_, v1::NetworkRequest { id, .. }) =
        found.ok_or_else(|| Error::new(Reason::NotFound, "there is no such request; see list_network_requests"))?;
    Ok(detail(context.call(v1::GetRequestRequest { id, ..Default::default() }).await?, BODY_CHARS).into())
}

pub async fn start_trace(context: Context, _: Nothing) -> Result<Reply> {
    browser(context).await?.call(v1::StartPerformanceRequest::default()).await.map(|_| "Tracing".into())
}

pub async fn stop_trace(context: Context, _: Nothing) -> Result<Reply> {
    let report = browser(context).await?.call(v1::StopPerformanceRequest::default()).await?.report;
    Ok(touchline_proto::json::write(&report.unwrap_or_default())?.into())
}

pub async fn analyze(context: Context, _: Nothing) -> Result<Reply> {
    let report = browser(context).await?.call(v1::GetPerformanceRequest::default()).await?.report.unwrap_or_default();
    Ok(touchline_proto::json::write(&v1::PerformanceReport { resources: Vec::new(), ..report })?.into())
}
