//! The console and the network log.

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{Result, v1};

use super::Tool;
use crate::{
    context::{Context, SNAPSHOT_CHARS},
    report::{self, Reply},
};

/// The service keeps no more than one page of this size.
pub const ALL: u32 = 1000;
const SHOWN: usize = 50;
pub const BODY_CHARS: usize = 4000;

/// The newest of the numbered lines that come before a number, within the budget.
fn newest(lines: Vec<(u64, String)>, before: Option<u64>, limit: Option<usize>) -> String {
    let earlier: Vec<_> = lines.into_iter().filter(|(id, _)| before.is_none_or(|before| *id < before)).collect();
    let mut room = SNAPSHOT_CHARS as usize;
    let fits = |(_, line): &&(u64, String)| room.checked_sub(line.len() + 1).map(|left| room = left).is_some();
    let count = earlier.iter().rev().take(limit.unwrap_or(SHOWN)).take_while(fits).count().max(1);
    let (left_out, shown) = earlier.split_at(earlier.len().saturating_sub(count));
    let more = shown
        .first()
        .filter(|_| !left_out.is_empty())
        .map(|(id, _)| format!("… {} earlier: before={id}", left_out.len()));
    if shown.is_empty() {
        "none".to_owned()
    } else {
        report::lines(more.into_iter().chain(shown.iter().map(|(_, line)| line.clone())))
    }
}

/// The newest console messages and uncaught errors.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Console {
    /// And above
    level: Option<Level>,
    find: Option<String>,
    before: Option<u64>,
    limit: Option<usize>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

impl Tool for Console {
    async fn run(self, context: &Context) -> Result<Reply> {
        let level = match self.level.unwrap_or(Level::Debug) {
            Level::Debug => v1::ConsoleLevel::Debug,
            Level::Info => v1::ConsoleLevel::Info,
            Level::Warning => v1::ConsoleLevel::Warning,
            Level::Error => v1::ConsoleLevel::Error,
        };
        let request = v1::ListConsoleMessagesRequest {
            level: level.into(),
            contains: self.find.unwrap_or_default(),
            page_size: ALL,
            ..Default::default()
        };
        let messages = context.call(request).await?.messages;
        Ok(newest(
            messages.iter().map(|message| (message.id, report::console(message, 1000))).collect(),
            self.before,
            self.limit,
        )
        .into())
    }
}

/// The newest requests (all adds scripts and images), or one's headers and bodies: by id, or by index among url's (-1: newest).
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Network {
    id: Option<u64>,
    index: Option<i32>,
    /// A part, or a pattern with *
    url: Option<String>,
    #[serde(default)]
    failed_only: bool,
    #[serde(default)]
    all: bool,
    before: Option<u64>,
    limit: Option<usize>,
    max_chars: Option<usize>,
}

impl Tool for Network {
    async fn run(self, context: &Context) -> Result<Reply> {
        if self.id.is_some() || self.index.is_some() {
            let (id, url_pattern) = (self.id.unwrap_or_default(), self.url.unwrap_or_default());
            let budget = self.max_chars.map_or(BODY_CHARS, |chars| if chars == 0 { usize::MAX } else { chars });
            return Ok(detail(
                context
                    .call(v1::GetRequestRequest { id, url_pattern, index: self.index, ..Default::default() })
                    .await?,
                budget,
            )
            .into());
        }
        let any_type = self.all || self.failed_only || self.url.is_some();
        let request = v1::ListRequestsRequest {
            url_pattern: self.url.unwrap_or_default(),
            failed_only: self.failed_only,
            resource_types: if any_type {
                Vec::new()
            } else {
                ["document", "fetch", "xhr", "eventsource"].map(String::from).into()
            },
            page_size: ALL,
            ..Default::default()
        };
        let requests = context.call(request).await?.requests;
        Ok(newest(
            requests.iter().map(|request| (request.id, report::request(request))).collect(),
            self.before,
            self.limit,
        )
        .into())
    }
}

pub fn detail(detail: v1::GetRequestResponse, budget: usize) -> String {
    let headers = |sign: char, headers: &std::collections::BTreeMap<String, String>| {
        let worth_reading = headers.iter().filter(|(name, _)| !name.starts_with("sec-") && *name != "user-agent");
        report::lines(
            worth_reading
                .map(|(name, value)| format!("{sign} {name}: {}", report::clip(&value.replace('\n', ", "), 300))),
        )
    };
    let body = |label: &str, body: &[u8]| match std::str::from_utf8(body) {
        Ok("") => String::new(),
        Ok(text) if text.chars().count() > budget => {
            format!("{label} ({} bytes; max_chars: 0 gives all): {}", body.len(), report::quote(text, budget))
        }
        Ok(text) => format!("{label}: {}", report::quote(text, budget)),
        Err(_) => format!("{label}: {} bytes that are not text", body.len()),
    };
    let request = detail.request.unwrap_or_default();
    report::lines([
        format!("{} ({}, {} ms)", report::request(&request), request.resource_type, request.duration_ms),
        headers('>', &detail.request_headers),
        body("request body", &detail.request_body),
        headers('<', &detail.response_headers),
        detail
            .response_body
            .map_or("the browser does not hold the response's body".to_owned(), |bytes| body("response body", &bytes)),
    ])
}
