//! The network as HAR 1.2.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    time::{Duration, SystemTime},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use touchline_proto::{Timestamp, VERSION, v1::Exchange};

use crate::{Timeline, fault::Result, timeline::Timed};

fn pairs<'p>(pairs: impl IntoIterator<Item = (&'p String, &'p String)>) -> Vec<Value> {
    pairs.into_iter().map(|(name, value)| json!({ "name": name, "value": value })).collect()
}

/// Without the bodies' content.
pub(super) fn entry(timeline: &Timeline, Timed { time_ms, item: exchange, .. }: &Timed<Exchange>) -> Value {
    let request = exchange.request.clone().unwrap_or_default();
    let since_epoch = Duration::try_from_secs_f64((timeline.start_epoch_ms() + time_ms).round() / 1000.0);
    let began = SystemTime::UNIX_EPOCH.checked_add(since_epoch.unwrap_or_default()).unwrap_or(SystemTime::UNIX_EPOCH);
    let query: Vec<(String, String)> =
        url::Url::parse(&request.url).map(|url| url.query_pairs().into_owned().collect()).unwrap_or_default();
    let header = |headers: &BTreeMap<String, String>, name: &str| headers.get(name).cloned().unwrap_or_default();
    let body_size = exchange.response_body.as_ref().map_or(-1, |body| body.size as i64);
    let mut entry = json!({
        "startedDateTime": Timestamp::from(began).to_string(),
        "time": request.duration_ms,
        "request": {
            "method": request.method, "url": request.url, "httpVersion": "", "cookies": [],
            "headers": pairs(&exchange.request_headers),
            "queryString": pairs(query.iter().map(|(name, value)| (name, value))),
            "headersSize": -1, "bodySize": exchange.request_body.as_ref().map_or(-1, |body| body.size as i64),
        },
        "response": {
            "status": request.status, "statusText": "", "httpVersion": "", "cookies": [],
            "headers": pairs(&exchange.response_headers),
            "content": { "size": body_size.max(0), "mimeType": header(&exchange.response_headers, "content-type") },
            "redirectURL": header(&exchange.response_headers, "location"), "headersSize": -1, "bodySize": body_size,
        },
        "cache": {},
        "timings": { "send": 0, "wait": request.duration_ms, "receive": 0 },
        "_resourceType": request.resource_type,
    });
    if let Some(body) = &exchange.request_body {
        entry["request"]["postData"] = json!({ "mimeType": body.mime_type, "text": "" });
    }
    if !request.failure.is_empty() {
        entry["response"]["_failureText"] = request.failure.into();
    }
    entry
}

/// One entry at a time, since the bodies may be large.
pub(super) fn write(timeline: &Timeline, out: &mut dyn Write) -> Result<()> {
    let creator = json!({ "name": "Touchline", "version": VERSION });
    write!(out, r#"{{"log":{{"version":"1.2","creator":{creator},"entries":["#)?;
    for (place, exchange) in timeline.exchanges.iter().filter(|exchange| !exchange.item.inherited).enumerate() {
        let mut entry = entry(timeline, exchange);
        if let Some(sent) = timeline.content(exchange.item.request_body.as_ref()) {
            entry["request"]["postData"]["text"] = String::from_utf8_lossy(&sent).into();
        }
        let content = &mut entry["response"]["content"];
        match timeline.content(exchange.item.response_body.as_ref()).map(String::from_utf8) {
            Some(Ok(text)) => content["text"] = text.into(),
            Some(Err(binary)) => {
                (content["text"], content["encoding"]) =
                    (BASE64_STANDARD.encode(binary.as_bytes()).into(), "base64".into());
            }
            None => {}
        }
        out.write_all(if place == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut *out, &entry).map_err(io::Error::from)?;
    }
    Ok(out.write_all(b"\n]}}\n")?)
}
