//! What a page reports about itself, where the browser does not. The page can forge it, so all of it is bounded.

use std::collections::{BTreeMap, HashMap, VecDeque};

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::time::Instant;
use touchline_engine::{
    journal::{Exchange, Journal, RequestHandle},
    model::DocumentId,
};
use touchline_proto::v1::{ConsoleMessage, Dialog, FileChooser, NetworkRequest, event::Kind};

use crate::{console, tab::Watched};

const MAX_OPEN_REQUESTS: usize = 1000;
const KEPT_BODIES: usize = 200;

type Headers = Vec<(String, String)>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum News {
    Console { method: String, args: Vec<String> },
    Thrown { text: String, source: String },
    Sent { id: u64, r#type: String, method: String, url: String, headers: Headers, body: String },
    Answered { id: u64, status: u32, headers: Headers },
    Ended { id: u64, failure: String, body: Option<String> },
    Chooser { multiple: bool },
    Dialog { kind: String, message: String, offered: String, accepted: bool },
    Departure { url: String, is_popup: bool },
    Unloading {},
}

/// Who tells it.
pub(crate) struct Witness<'w, Own> {
    pub tab_id: &'w str,
    pub state: &'w Watched<Own>,
    pub document: DocumentId,
    pub is_top: bool,
}

/// One for each session.
#[derive(Default)]
pub(crate) struct Newsdesk {
    /// The journal's id for each of a document's requests that is under way.
    open: Mutex<HashMap<(DocumentId, u64), u64>>,
    bodies: Mutex<VecDeque<(RequestHandle, String)>>,
}

fn by_name(headers: Headers) -> BTreeMap<String, String> {
    headers.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect()
}

impl Newsdesk {
    pub fn hear<Own>(&self, journal: &Journal, witness: &Witness<Own>, json: &str) {
        let Ok(news) = crate::json::parse(json.as_bytes()) else { return };
        let Witness { tab_id, state, document, is_top } = *witness;
        let handle = |id: u64| RequestHandle { channel: document.to_string(), id: id.to_string() };
        let record = |kind| journal.record(tab_id, kind);
        match news {
            News::Console { method, args } => record(Kind::Console(ConsoleMessage {
                level: console::level(&method).into(),
                text: console::format(&args),
                ..ConsoleMessage::default()
            })),
            News::Thrown { text, source } => record(Kind::Console(console::uncaught(text, source))),
            News::Sent { id, r#type, method, url, headers, body } => {
                if url.starts_with("http") && self.open.lock().len() < MAX_OPEN_REQUESTS {
                    let number = journal.request_started(Exchange {
                        tab_id: tab_id.to_owned(),
                        handle: handle(id),
                        request: NetworkRequest { method, url, resource_type: r#type, ..NetworkRequest::default() },
                        request_headers: by_name(headers),
                        request_body: body.into(),
                        ..Exchange::default()
                    });
                    self.open.lock().insert((document, id), number);
                }
            }
            News::Answered { id, status, headers } => {
                let Some(number) = self.open.lock().get(&(document, id)).copied() else { return };
                journal.request_answered(number, status, by_name(headers));
            }
            News::Ended { id, failure, body } => {
                let Some(number) = self.open.lock().remove(&(document, id)) else { return };
                if let Some(body) = body {
                    let mut bodies = self.bodies.lock();
                    bodies.push_front((handle(id), body));
                    bodies.truncate(KEPT_BODIES);
                }
                journal.request_ended(number, &failure);
            }
            News::Chooser { multiple } => record(Kind::FileChooser(FileChooser { multiple })),
            News::Dialog { kind, message, offered, accepted } => {
                record(Kind::Dialog(Dialog { kind, message, default_text: offered, accepted: Some(accepted) }))
            }
            News::Departure { url, is_popup: true } => {
                state.change(|state| state.awaited_popups = [(url, Instant::now())].into())
            }
            News::Departure { url, .. } if is_top && state.borrow().navigation.is_none() => {
                state.change(|state| state.note_request(url))
            }
            News::Unloading {} if is_top => state.change(|state| state.note_start(None)),
            News::Departure { .. } | News::Unloading {} => {}
        }
    }

    /// A document that has gone says nothing more of its requests.
    pub fn forget(&self, journal: &Journal, document: DocumentId) {
        let orphans: Vec<_> = self.open.lock().extract_if(|(whose, _), _| *whose == document).collect();
        orphans.into_iter().for_each(|(_, number)| journal.request_ended(number, "net::ERR_ABORTED"));
    }

    pub fn body(&self, request: &RequestHandle) -> Option<Vec<u8>> {
        self.bodies.lock().iter().find(|(handle, _)| handle == request).map(|(_, body)| body.as_bytes().to_vec())
    }
}
