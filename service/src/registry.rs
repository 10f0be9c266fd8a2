//! The open sessions: who may open one, and when one ends.

use std::{
    collections::{HashMap, VecDeque},
    ops::Deref,
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::{
    sync::{OnceCell, Semaphore},
    time::{Instant, sleep_until},
};
use tokio_util::sync::CancellationToken;
use touchline_engine::{Access, Session, driver::Driver};
use touchline_proto::{
    Error, Reason, Result, from_wire, paging, to_wire,
    v1::{self, Caller, CreateSessionRequest, ListSessionsRequest, ListSessionsResponse},
};
use uuid::Uuid;

use crate::{recorder::Recorder, runs::Runs};

const DEFAULT_LIFETIME: Duration = Duration::from_secs(60);
const SHORTEST_LIFETIME: Duration = Duration::from_secs(1);
const LONGEST_LIFETIME: Duration = Duration::from_secs(3600);
const REMEMBERED_ENDINGS: usize = 1000;

type Creation = OnceCell<Weak<Entry>>;

pub struct Registry {
    /// The start of every session id, so that an id names the service that owns it.
    instance: String,
    drivers: Vec<Box<dyn Driver>>,
    pub runs: Arc<Runs>,
    access: Access,
    max_sessions: usize,
    room: Arc<Semaphore>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    opened: u64,
    open: HashMap<String, Arc<Entry>>,
    by_request_id: HashMap<String, Arc<Creation>>,
    /// Why the latest sessions ended.
    endings: VecDeque<(String, Error)>,
}

pub struct Entry {
    /// As it was opened.
    info: v1::Session,
    number: u64,
    lifetime: Duration,
    pub session: Arc<Session>,
    pub recorder: Arc<Recorder>,
    usage: Mutex<Usage>,
    /// Cancelled once all that the session held is free.
    freed: CancellationToken,
}

struct Usage {
    running_calls: usize,
    last_call: Instant,
}

/// A session for the length of one call, during which it does not expire.
pub struct Lease(Arc<Entry>);

impl Deref for Lease {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut usage = self.usage.lock();
        *usage = Usage { running_calls: usage.running_calls - 1, last_call: Instant::now() };
    }
}

impl Entry {
    pub fn describe(&self) -> v1::Session {
        v1::Session { url: self.session.url(), ..self.info.clone() }
    }

    /// The freeing goes on even if the caller stops waiting.
    pub async fn close(&self, cause: &str) {
        // The last snapshot needs the page.
        self.recorder.settle().await;
        self.session.end(cause);
        self.freed.cancelled().await;
    }

    async fn expired(&self) {
        loop {
            let expiry = match *self.usage.lock() {
                Usage { running_calls: 0, last_call } => last_call + self.lifetime,
                _ => Instant::now() + self.lifetime,
            };
            if expiry <= Instant::now() {
                return;
            }
            sleep_until(expiry).await;
        }
    }
}

fn random_hex(digits: usize) -> String {
    Uuid::new_v4().simple().to_string().split_off(32 - digits)
}

impl Registry {
    pub fn new(drivers: Vec<Box<dyn Driver>>, runs: Arc<Runs>, access: Access, max_sessions: usize) -> Self {
        let room = Arc::new(Semaphore::new(max_sessions));
        Self { instance: random_hex(8), drivers, runs, access, max_sessions, room, state: Mutex::default() }
    }

    pub fn platforms(&self) -> Vec<String> {
        self.drivers.iter().map(|driver| driver.platform().to_owned()).collect()
    }

    pub async fn create(self: Arc<Self>, request: CreateSessionRequest, caller: Caller) -> Result<v1::Session> {
        let key = if request.request_id.is_empty() { Uuid::new_v4().to_string() } else { request.request_id.clone() };
        let creation = self.state.lock().by_request_id.entry(key.clone()).or_default().clone();
        // In a task of its own, so that a retry finds the session even if this caller has given up.
        let created = tokio::spawn(async move {
            let entry = creation.get_or_try_init(|| self.open(&request, &caller, key.clone())).await.cloned();
            if entry.is_err() && Arc::strong_count(&creation) == 2 {
                self.state.lock().by_request_id.remove(&key);
            }
            entry
        });
        let entry = created.await.map_err(|error| Error::internal(error.to_string()))??.upgrade();
        Ok(entry.ok_or_else(|| Error::new(Reason::SessionGone, "the session has already ended"))?.describe())
    }

    async fn open(
        self: &Arc<Self>,
        request: &CreateSessionRequest,
        caller: &Caller,
        key: String,
    ) -> Result<Weak<Entry>> {
        let platform = if request.platform.is_empty() { "chromium" } else { &request.platform };
        let driver = self.drivers.iter().find(|driver| driver.platform() == platform).ok_or_else(|| {
            Error::new(
                Reason::Unsupported,
                format!("this service has no platform {platform:?}; it has {}", self.platforms().join(", ")),
            )
        })?;
        let lifetime = request.lifetime.map(|lifetime| from_wire("lifetime", lifetime)).transpose()?;
        let stopping = || Error::new(Reason::Unavailable, "the service is shutting down");
        let seat = self.room.clone().try_acquire_owned().map_err(|_| match self.room.is_closed() {
            true => stopping(),
            false => {
                Error::new(Reason::NoCapacity, format!("all {} sessions are in use; close one", self.max_sessions))
            }
        })?;
        let session = Arc::new(Session::open(&**driver, request, self.access).await?);
        let lifetime = lifetime.unwrap_or(DEFAULT_LIFETIME).clamp(SHORTEST_LIFETIME, LONGEST_LIFETIME);
        let info = v1::Session {
            id: format!("{}-{}", self.instance, random_hex(16)),
            platform: driver.platform().to_owned(),
            capabilities: session.capabilities().into_iter().map(str::to_owned).collect(),
            lifetime: Some(to_wire(lifetime)),
            create_time: Some(SystemTime::now().into()),
            backend: session.product(),
            url: String::new(),
            trace: self.runs.level(request.trace(), caller).into(),
        };
        let recorder = Recorder::start(session.clone(), info.clone(), self.runs.clone());
        recorder.note_options(request, caller).await;
        let entry = {
            let mut state = self.state.lock();
            state.opened += 1;
            let entry = Arc::new(Entry {
                info,
                number: state.opened,
                lifetime,
                session,
                recorder,
                usage: Mutex::new(Usage { running_calls: 0, last_call: Instant::now() }),
                freed: CancellationToken::new(),
            });
            state.open.insert(entry.info.id.clone(), entry.clone());
            entry
        };
        if self.room.is_closed() {
            entry.session.end(&stopping().message);
        }
        tracing::info!(session = entry.info.id, platform, "opened");
        let (registry, created) = (self.clone(), Arc::downgrade(&entry));
        tokio::spawn(async move {
            registry.see_out(&entry, &key).await;
            drop(seat);
            entry.freed.cancel();
        });
        Ok(created)
    }

    /// Waits for a session to end in any way, and frees it.
    async fn see_out(&self, entry: &Entry, key: &str) {
        tokio::select! {
            _ = entry.session.ended() => {}
            () = entry.expired() => entry.session.end(&format!("the session expired after {:?} with no call", entry.lifetime)),
        }
        let ending = entry.session.ended().await;
        tracing::info!(session = entry.info.id, cause = ending.message, "ended");
        self.state.lock().by_request_id.remove(key);
        tokio::join!(entry.session.close(), entry.recorder.finish());
        let mut state = self.state.lock();
        state.open.remove(&entry.info.id);
        state.endings.push_front((entry.info.id.clone(), ending));
        state.endings.truncate(REMEMBERED_ENDINGS);
    }

    pub fn lease(&self, id: &str) -> Result<Lease> {
        let state = self.state.lock();
        if let Some(entry) = state.open.get(id) {
            entry.session.ensure_open()?;
            entry.usage.lock().running_calls += 1;
            return Ok(Lease(entry.clone()));
        }
        Err(match state.endings.iter().find(|(ended, _)| ended == id) {
            Some((_, ending)) => ending.clone(),
            None if id.is_empty() => Error::invalid("session_id is required"),
            None => Error::new(
                Reason::SessionGone,
                format!("this service has no session {id:?}; it may have been restarted"),
            ),
        })
    }

    /// For one who only watches, and so does not keep it alive.
    pub fn peek(&self, id: &str) -> Option<Arc<Session>> {
        Some(self.state.lock().open.get(id)?.session.clone())
    }

    fn entries(&self) -> Vec<Arc<Entry>> {
        let mut entries: Vec<_> = self.state.lock().open.values().cloned().collect();
        entries.sort_by_key(|entry| entry.number);
        entries
    }

    pub fn list(&self, request: &ListSessionsRequest) -> Result<ListSessionsResponse> {
        let live = self.entries().into_iter().filter(|entry| entry.session.ensure_open().is_ok());
        let (entries, next_page_token) =
            paging::page(live.map(|entry| (entry.number, entry)), request.page_size, &request.page_token)?;
        Ok(ListSessionsResponse { sessions: entries.iter().map(|entry| entry.describe()).collect(), next_page_token })
    }

    pub async fn shut_down(&self) {
        self.room.close();
        join_all(self.entries().iter().map(|entry| entry.close("the service was shut down"))).await;
        tokio::join!(self.runs.shut_down(), join_all(self.drivers.iter().map(|driver| driver.shut_down())));
    }
}
