//! Writes a tab's requests into the journal, and answers those that a route takes.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use touchline_engine::{
    journal::{Exchange, RequestHandle},
    route::{self, Verdict},
};
use touchline_proto::v1::{MockResponse, NetworkRequest, Route};

use super::{Link, tab::Tab, values::string};
use crate::json::{Fields, decode};

/// One hop that is under way.
pub(super) struct Request {
    pub tab_id: String,
    pub frame: String,
    pub navigation: String,
    number: u64,
}

pub(super) fn headers(message: &Value) -> BTreeMap<String, String> {
    let pair = |header: &Value| (header.text("name").to_lowercase(), header["value"].text("value").to_owned());
    message.list("headers").iter().map(pair).collect()
}

/// In the words of Chromium, which the API uses.
fn resource_type(params: &Value) -> &str {
    let request = &params["request"];
    match (request.text("destination"), request.text("initiatorType")) {
        ("document" | "iframe" | "frame", _) => "document",
        _ if params["navigation"].is_string() => "document",
        ("style", _) => "stylesheet",
        ("audio" | "video", _) => "media",
        ("", "xmlhttprequest") => "xhr",
        ("", "fetch") => "fetch",
        ("", "beacon" | "ping") => "ping",
        ("", _) => "other",
        (destination, _) => destination,
    }
}

/// A request's id, and the number of its hop.
pub(super) type Hop = (String, u32);

pub(super) fn hop(params: &Value) -> Hop {
    (params["request"].text("request").to_owned(), params.number("redirectCount") as u32)
}

/// `None` for a request that goes to no server.
pub(super) fn exchange(tab_id: &str, params: &Value) -> Option<Exchange> {
    let sent = &params["request"];
    let [method, url, resource_type] =
        [sent.text("method"), sent.text("url"), resource_type(params)].map(str::to_owned);
    (url.starts_with("http") || url.starts_with("ws")).then(|| Exchange {
        tab_id: tab_id.to_owned(),
        handle: RequestHandle { channel: String::new(), id: sent.text("request").to_owned() },
        request: NetworkRequest { method, url, resource_type, ..NetworkRequest::default() },
        request_headers: headers(sent),
        ..Exchange::default()
    })
}

/// Empty for a request that completed.
pub(super) fn failure(params: &Value) -> String {
    params.text("errorText").replace("NS_BINDING_ABORTED", "net::ERR_ABORTED")
}

impl Link {
    /// `kind` is "request" or "response".
    pub(super) async fn body(&self, kind: &str, request: &str) -> Option<Vec<u8>> {
        let bytes = &self.send("network.getData", json!({ "dataType": kind, "request": request })).await.ok()?["bytes"];
        if bytes.text("type") == "base64" { decode(bytes.text("value")).ok() } else { Some(bytes.text("value").into()) }
    }

    /// Lets go of a request that is held.
    pub(super) fn route(&self, routes: &[Route], request: &Value) {
        let verdict = route::decide(routes, request.text("method"), request.text("url"), &headers(request));
        self.answer(request, verdict);
    }

    pub(super) fn answer(&self, request: &Value, verdict: Verdict) {
        let (command, mut reply) = match verdict {
            Verdict::Pass => ("network.continueRequest", json!({})),
            Verdict::Block => ("network.failRequest", json!({})),
            Verdict::Mock(MockResponse { status, headers, body }) => {
                let headers = headers.into_iter().map(|(name, value)| json!({ "name": name, "value": string(value) }));
                let body = json!({ "type": "base64", "value": BASE64_STANDARD.encode(body) });
                let headers: Value = headers.collect();
                (
                    "network.provideResponse",
                    json!({ "statusCode": status, "reasonPhrase": "Mocked", "headers": headers, "body": body }),
                )
            }
        };
        reply["request"] = request["request"].clone();
        drop(self.send(command, reply));
    }
}

impl Tab {
    pub(super) fn on_network_event(&self, frame: &str, event: &str, params: &Value) {
        let (journal, requests) = (&self.commons.journal, &self.commons.requests);
        let hop = hop(params);
        let number = requests.lock().get(&hop).map(|request| request.number);
        let status = params["response"].number("status") as u32;
        match (event, number) {
            ("beforeRequestSent", None) => self.begin_request(frame, hop, params),
            ("responseStarted", Some(number)) => {
                self.state.change(|state| {
                    state.has_outside_work |= status == 101;
                    if frame == self.context && params["navigation"] == *state.navigation_id {
                        state.status = status;
                        state.navigation.take_if(|_| matches!(status, 204 | 205));
                    }
                });
                journal.request_answered(number, status, headers(&params["response"]));
            }
            ("responseCompleted" | "fetchError", Some(number)) => {
                requests.lock().remove(&hop);
                journal.request_ended(number, &failure(params));
            }
            _ => {}
        }
    }

    fn begin_request(&self, frame: &str, hop: Hop, params: &Value) {
        let Some(exchange) = exchange(&self.id, params) else { return };
        let number = self.commons.journal.request_started(exchange);
        if params["request"].number("bodySize") > 0.0 {
            let (commons, id) = (self.commons.clone(), hop.0.clone());
            tokio::spawn(async move {
                commons.journal.request_sent(number, commons.link.body("request", &id).await.unwrap_or_default());
            });
        }
        let [tab_id, frame, navigation] = [&self.id, frame, params.text("navigation")].map(str::to_owned);
        self.commons.requests.lock().insert(hop, Request { tab_id, frame, navigation, number });
    }

    /// The browser may say nothing more of a request whose document has gone.
    pub(super) fn abandon_requests(&self, is_orphaned: impl Fn(&Request) -> bool) {
        let goes = |_: &_, request: &mut Request| request.tab_id == self.id && is_orphaned(request);
        let orphans: Vec<_> = self.commons.requests.lock().extract_if(goes).collect();
        orphans.iter().for_each(|(_, request)| self.commons.journal.request_ended(request.number, "net::ERR_ABORTED"));
    }
}
