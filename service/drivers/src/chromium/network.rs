//! Writes a tab's requests into the journal, and answers those that a route takes.

use std::collections::{BTreeMap, HashMap, HashSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use touchline_engine::{
    journal::{Exchange, RequestHandle},
    route::{self, Verdict},
};
use touchline_proto::v1::{MockResponse, NetworkRequest};

use super::tab::Tab;
use crate::{MAX_BODY_BYTES, json::Fields, tab::Navigation, wire::Connection};

pub(super) struct Request {
    pub id: String,
    pub session: String,
    pub frame: String,
    pub loader: String,
    number: u64,
}

/// The requests that are under way. One may begin in a tab's session and end in a frame's.
#[derive(Default)]
pub(super) struct Requests {
    open: HashMap<String, Request>,
    sockets: HashSet<String>,
    /// The loader and status of the latest response for the top frame.
    document: (String, u32),
}

impl Requests {
    pub fn status_of_document(&self, loader: &str) -> u32 {
        if self.document.0 == loader { self.document.1 } else { 0 }
    }

    pub fn has_sockets(&self) -> bool {
        !self.sockets.is_empty()
    }
}

fn headers(message: &Value) -> BTreeMap<String, String> {
    let pairs = message["headers"].as_object().into_iter().flatten();
    pairs.map(|(name, value)| (name.to_lowercase(), value.as_str().unwrap_or_default().to_owned())).collect()
}

impl Tab {
    pub fn on_network_event(&self, session: &str, method: &str, params: &Value) {
        let (journal, id) = (&self.commons.journal, params.text("requestId"));
        let number = self.requests.lock().open.get(id).map(|request| request.number);
        let answered = |number, response: &Value| {
            journal.request_answered(number, response.number("status") as u32, headers(response))
        };
        match (method, number) {
            ("Network.requestWillBeSent", _) => {
                if let Some(hop) = number {
                    params.get("redirectResponse").into_iter().for_each(|response| answered(hop, response));
                    journal.request_ended(hop, "");
                }
                self.begin_request(session, params);
            }
            ("Network.responseReceived", Some(number)) => {
                if params.text("frameId") == self.target && params.text("type") == "Document" {
                    self.requests.lock().document =
                        (params.text("loaderId").to_owned(), params["response"].number("status") as u32);
                }
                answered(number, &params["response"]);
            }
            ("Network.dataReceived", Some(number)) => journal.request_progressed(number),
            ("Network.loadingFinished" | "Network.loadingFailed", Some(number)) => {
                self.requests.lock().open.remove(id);
                let causes = [
                    params.text("errorText"),
                    params.text("blockedReason"),
                    params["corsErrorStatus"].text("corsError"),
                ];
                let causes: Vec<_> =
                    causes.into_iter().filter(|cause| !matches!(*cause, "" | "inspector" | "other")).collect();
                journal.request_ended(number, causes.join(" ").trim_end_matches(".Inspector"));
            }
            ("Network.webSocketCreated", _) => _ = self.requests.lock().sockets.insert(id.to_owned()),
            ("Network.webSocketClosed", _) => _ = self.requests.lock().sockets.remove(id),
            ("Network.webSocketFrameSent", _) => journal.socket_used(&self.id, true),
            ("Network.webSocketFrameReceived", _) => journal.socket_used(&self.id, false),
            ("Fetch.requestPaused", _) => self.intercept(session, params),
            _ => {}
        }
    }

    fn begin_request(&self, session: &str, params: &Value) {
        let (id, sent) = (params.text("requestId"), &params["request"]);
        let url = sent.text("url");
        if url.starts_with("data:") || url.starts_with("blob:") {
            return;
        }
        let (frame, loader) = (params.text("frameId"), params.text("loaderId"));
        if frame == self.target && id == loader {
            let url = [url, sent.text("urlFragment")].concat();
            // The announcement of a popup's first page comes before we listen.
            self.state.change(|state| {
                state.navigation.iter_mut().for_each(|known| *known = Navigation { url: url.clone(), asked: None })
            });
        }
        let parts =
            sent.list("postDataEntries").iter().filter_map(|entry| BASE64_STANDARD.decode(entry.text("bytes")).ok());
        let number = self.commons.journal.request_started(Exchange {
            tab_id: self.id.clone(),
            handle: RequestHandle { channel: session.to_owned(), id: id.to_owned() },
            request: NetworkRequest {
                method: sent.text("method").to_owned(),
                url: url.to_owned(),
                resource_type: params.text("type").to_lowercase(),
                ..NetworkRequest::default()
            },
            request_headers: headers(sent),
            request_body: parts.flatten().collect(),
            ..Exchange::default()
        });
        let [id, session, frame, loader] = [id, session, frame, loader].map(str::to_owned);
        self.requests.lock().open.insert(id.clone(), Request { id, session, frame, loader, number });
    }

    /// The browser says nothing more of a request whose document has gone.
    pub fn abandon_requests(&self, is_orphaned: impl Fn(&Request) -> bool) {
        let orphans: Vec<_> = self.requests.lock().open.extract_if(|_, request| is_orphaned(request)).collect();
        orphans.iter().for_each(|(_, request)| self.commons.journal.request_ended(request.number, "net::ERR_ABORTED"));
    }

    fn intercept(&self, session: &str, params: &Value) {
        let routes = self.commons.settings.lock().routes.clone();
        let request = &params["request"];
        let (command, mut reply) =
            match route::decide(&routes, request.text("method"), request.text("url"), &headers(request)) {
                Verdict::Pass => ("Fetch.continueRequest", json!({})),
                Verdict::Block => ("Fetch.failRequest", json!({ "errorReason": "BlockedByClient" })),
                Verdict::Mock(mock) => ("Fetch.fulfillRequest", fulfilment(&mock)),
            };
        reply["requestId"] = params["requestId"].clone();
        self.cdp.post(session, command, reply);
    }
}

fn fulfilment(mock: &MockResponse) -> Value {
    json!({
        "responseCode": mock.status,
        // The browser refuses a status that it knows no phrase for.
        "responsePhrase": "Mocked",
        "responseHeaders": mock.headers.iter().map(|(name, value)| json!({ "name": name, "value": value })).collect::<Vec<_>>(),
        "body": BASE64_STANDARD.encode(&mock.body),
    })
}

pub(super) async fn response_body(cdp: &Connection, request: &RequestHandle) -> Option<Vec<u8>> {
    let reply = cdp.send(&request.channel, "Network.getResponseBody", json!({ "requestId": request.id })).await.ok()?;
    let body = if reply["base64Encoded"] == true {
        BASE64_STANDARD.decode(reply.text("body")).ok()?
    } else {
        reply.text("body").into()
    };
    Some(body).filter(|body| body.len() <= MAX_BODY_BYTES)
}
