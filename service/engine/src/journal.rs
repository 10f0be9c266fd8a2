//! What has happened in a session. Drivers write it; secrets are masked as it is read, since one may be learnt late.

mod traffic;

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use parking_lot::{Mutex, MutexGuard};
use tokio::{
    sync::{broadcast, watch},
    time::Instant,
};
use touchline_proto::{
    Error, Reason,
    v1::{ConsoleLevel, ConsoleMessage, Dialog, Download, Event, NetworkRequest, event::Kind},
};

pub(crate) use self::traffic::Traffic;
use crate::{secrets::Secrets, view::clip};

const KEPT: usize = 1000;
const KEPT_UNREPORTED: usize = 200;
const MAX_TEXT_CHARS: usize = 10_000;
const MAX_URL_CHARS: usize = 2000;
const MAX_REQUEST_BODY: usize = 64 << 10;

/// How the driver finds a request again.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RequestHandle {
    pub channel: String,
    pub id: String,
}

/// A request with what is known of its response.
#[derive(Debug, Clone, Default)]
pub struct Exchange {
    pub tab_id: String,
    pub handle: RequestHandle,
    pub request: NetworkRequest,
    pub request_headers: BTreeMap<String, String>,
    pub request_body: Vec<u8>,
    pub response_headers: BTreeMap<String, String>,
}

/// What a recording is told of.
pub enum Happening {
    /// Any but a request, masked.
    Event(Event),
    /// A request that has ended, unmasked, and when it began.
    Exchange(Instant, Exchange),
}

#[derive(Default)]
pub(crate) struct Records {
    pub console: VecDeque<(String, ConsoleMessage)>,
    pub exchanges: VecDeque<(Instant, Exchange)>,
    pub downloads: Vec<Download>,
    pub traffic: Traffic,
    /// What the next report of changes should mention.
    pub unreported: VecDeque<Event>,
}

impl Records {
    pub fn exchange(&mut self, id: u64) -> Option<&mut (Instant, Exchange)> {
        let first = self.exchanges.front()?.1.request.id;
        self.exchanges.get_mut(usize::try_from(id.checked_sub(first)?).ok()?)
    }
}

#[derive(Default)]
pub struct Journal {
    records: Mutex<Records>,
    watchers: Mutex<Vec<Watcher>>,
    tap: OnceLock<Box<dyn Fn(Happening) + Send + Sync>>,
    /// Why the session ended.
    ending: watch::Sender<Option<String>>,
    pub(crate) secrets: Secrets,
    pub(crate) dismisses_dialogs: AtomicBool,
}

/// Each has its own queue, so that a flood of one kind does not overrun a reader of another.
struct Watcher {
    wants: Box<dyn Fn(&Kind) -> bool + Send>,
    queue: broadcast::Sender<Event>,
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, bound: usize) {
    if queue.len() == bound {
        queue.pop_front();
    }
    queue.push_back(item);
}

impl Journal {
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Whether a dialog that has just opened is to be accepted at once. `None`: it stays open.
    pub fn instant_answer(&self, dialog: &Dialog) -> Option<bool> {
        self.dismisses_dialogs.load(Relaxed).then(|| dialog.kind == "beforeunload")
    }

    /// A device logs errors all the time, so only a crash is news.
    pub fn record_device_log(&self, message: ConsoleMessage) {
        let is_crash = message.uncaught;
        self.record_with("", Kind::Console(message), is_crash);
    }

    pub fn record(&self, tab_id: &str, kind: Kind) {
        self.record_with(tab_id, kind, true);
    }

    fn record_with(&self, tab_id: &str, mut kind: Kind, may_be_news: bool) {
        let mut records = self.records.lock();
        let noteworthy = match &mut kind {
            Kind::Console(message) => {
                message.id = records.console.back().map_or(1, |(_, last)| last.id + 1);
                message.text = clip(&message.text, MAX_TEXT_CHARS).into_owned();
                push_bounded(&mut records.console, (tab_id.to_owned(), message.clone()), KEPT);
                message.level() == ConsoleLevel::Error
            }
            Kind::Download(download) => {
                download.url = clip(&download.url, MAX_URL_CHARS).into_owned();
                match records.downloads.iter_mut().find(|known| known.id == download.id) {
                    Some(known) => known.clone_from(download),
                    None => records.downloads.push(download.clone()),
                }
                true
            }
            // Browsers ask for the icon by themselves.
            Kind::Request(request) => request.failed() && !request.url.ends_with("/favicon.ico"),
            Kind::PageLoaded(load) => {
                load.url = clip(&load.url, MAX_URL_CHARS).into_owned();
                false
            }
            _ => true,
        };
        let mut event = Event { tab_id: tab_id.to_owned(), kind: Some(kind) };
        if noteworthy && may_be_news {
            // A flood of errors must not push out a dialog, a tab or a download.
            let is_error = |event: &Event| matches!(event.kind, Some(Kind::Console(_) | Kind::Request(_)));
            if records.unreported.len() == KEPT_UNREPORTED {
                let expendable = records.unreported.iter().rposition(is_error).unwrap_or(0);
                records.unreported.remove(expendable);
            }
            records.unreported.push_back(event.clone());
        }
        // Sending fails once the reader has gone.
        let is_wanted = |watcher: &Watcher| event.kind.as_ref().is_some_and(&watcher.wants);
        self.watchers.lock().retain(|watcher| !is_wanted(watcher) || watcher.queue.send(event.clone()).is_ok());
        drop(records);
        let is_worth_tapping = match event.kind {
            Some(Kind::Request(_)) => false,
            Some(Kind::TabClosed(_)) => self.ending().is_none(),
            _ => true,
        };
        if let Some(tap) = self.tap.get().filter(|_| is_worth_tapping) {
            event.kind.iter_mut().for_each(|kind| self.mask(kind));
            tap(Happening::Event(event));
        }
    }

    /// `listener` must not wait. There is only one.
    pub(crate) fn tap(&self, listener: impl Fn(Happening) + Send + Sync + 'static) {
        let _ = self.tap.set(Box::new(listener));
    }

    /// Returns the request's id.
    pub fn request_started(&self, mut exchange: Exchange) -> u64 {
        self.secrets.learn_from_headers(&exchange.request_headers);
        exchange.request_body.truncate(MAX_REQUEST_BODY);
        exchange.request.url = clip(&exchange.request.url, MAX_URL_CHARS).into_owned();
        let mut records = self.records.lock();
        let id = records.exchanges.back().map_or(1, |(_, last)| last.request.id + 1);
        exchange.request.id = id;
        records.traffic.started(&exchange);
        push_bounded(&mut records.exchanges, (Instant::now(), exchange), KEPT);
        id
    }

    /// For a body that is learnt after the start.
    pub fn request_sent(&self, id: u64, mut body: Vec<u8>) {
        body.truncate(MAX_REQUEST_BODY);
        if let Some((_, exchange)) = self.records.lock().exchange(id) {
            exchange.request_body = body;
        }
    }

    pub fn request_answered(&self, id: u64, status: u32, headers: BTreeMap<String, String>) {
        let mut records = self.records.lock();
        records.traffic.answered(id, &headers);
        let Some((_, exchange)) = records.exchange(id) else { return };
        (exchange.request.status, exchange.response_headers) = (status, headers);
        let (tab_id, request) = (exchange.tab_id.clone(), exchange.request.clone());
        drop(records);
        self.record(&tab_id, Kind::Request(request));
    }

    pub fn request_progressed(&self, id: u64) {
        self.records.lock().traffic.progressed(id);
    }

    /// `failure` is empty when the request completed.
    pub fn request_ended(&self, id: u64, failure: &str) {
        let mut records = self.records.lock();
        records.traffic.ended(id);
        let Some((started, exchange)) = records.exchange(id) else { return };
        let request = &mut exchange.request;
        let was_reported = request.failed();
        request.duration_ms = started.elapsed().as_millis().try_into().unwrap_or(u32::MAX);
        (request.finished, request.failure) = (true, failure.to_owned());
        let (started, exchange) = (*started, exchange.clone());
        drop(records);
        if !failure.is_empty() && !was_reported {
            self.record(&exchange.tab_id, Kind::Request(exchange.request.clone()));
        }
        if let Some(tap) = self.tap.get() {
            tap(Happening::Exchange(started, exchange));
        }
    }

    /// A message went out on a socket, or came in.
    pub fn socket_used(&self, tab_id: &str, sent: bool) {
        self.records.lock().traffic.socket_used(tab_id, sent);
    }

    /// Ends the session. The first cause given is the one that callers see.
    pub fn end(&self, cause: &str) {
        self.ending.send_modify(|ending| _ = ending.get_or_insert_with(|| cause.to_owned()));
    }

    /// The error that calls get once the session has ended.
    pub fn ending(&self) -> Option<Error> {
        self.ending.borrow().as_ref().map(|cause| Error::new(Reason::SessionGone, cause))
    }

    pub async fn ended(&self) -> Error {
        let mut receiver = self.ending.subscribe();
        let cause = receiver.wait_for(Option::is_some).await.ok().and_then(|cause| cause.clone());
        Error::new(Reason::SessionGone, cause.unwrap_or_default())
    }

    /// For a URL that goes into a message.
    pub fn mask_url(&self, url: &str) -> String {
        clip(&self.secrets.mask_payload(url), 300).into_owned()
    }

    pub(crate) fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock()
    }

    pub(crate) fn subscribe(&self, wants: impl Fn(&Kind) -> bool + Send + 'static) -> broadcast::Receiver<Event> {
        let (queue, receiver) = broadcast::channel(KEPT);
        let mut watchers = self.watchers.lock();
        watchers.retain(|watcher| watcher.queue.receiver_count() > 0);
        watchers.push(Watcher { wants: Box::new(wants), queue });
        receiver
    }

    pub(crate) fn mask(&self, kind: &mut Kind) {
        let (texts, url) = match kind {
            Kind::Console(message) => (vec![&mut message.text], Some(&mut message.source)),
            Kind::Request(request) => (vec![], Some(&mut request.url)),
            Kind::Dialog(dialog) => (vec![&mut dialog.message, &mut dialog.default_text], None),
            Kind::TabOpened(tab) | Kind::TabClosed(tab) | Kind::TabCrashed(tab) => {
                (vec![&mut tab.title], Some(&mut tab.url))
            }
            Kind::Download(download) => (vec![&mut download.file_name], Some(&mut download.url)),
            Kind::FileChooser(_) => (vec![], None),
            Kind::PageLoaded(load) => (vec![], Some(&mut load.url)),
        };
        texts.into_iter().for_each(|text| self.secrets.mask_in_place(text));
        url.into_iter().for_each(|url| *url = self.secrets.mask_payload(url));
    }
}
