//! Which requests an action should be waited for, and which are the page's polling or streaming.

use std::{
    collections::{BTreeMap, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

#[cfg(test)]
use mock_instant::thread_local::Instant;
#[cfg(not(test))]
use tokio::time::Instant;

use super::Exchange;
use crate::view::clip;

const AWAITED_TYPES: [&str; 5] = ["document", "fetch", "xhr", "script", "stylesheet"];
/// How long a body is waited for while its length is unknown, or nothing of it comes.
const BODY_PATIENCE: Duration = Duration::from_millis(500);
const SOCKET_PATIENCE: Duration = Duration::from_millis(300);
/// A long poll is renewed at once.
const RENEWAL: Duration = Duration::from_millis(100);
const MEMORY: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Idle,
    /// Input is being sent.
    Acting,
    /// The input's work is being waited for.
    Settling,
}

/// The history of requests that are alike.
struct Rhythm {
    action: u64,
    /// How many came with no new input to explain them.
    unprompted: u32,
    last_seen: Instant,
    /// The last one outlived the action that it began in.
    outlived: bool,
}

struct Flight {
    tab_id: String,
    label: String,
    likeness: u64,
    action: u64,
    awaited: bool,
    body: Body,
}

enum Body {
    Unanswered,
    Sized { last_progress: Instant },
    Unsized { since: Instant },
    Events,
}

#[derive(Default)]
pub(crate) struct Traffic {
    phase: Phase,
    open_actions: u32,
    action: u64,
    flights: BTreeMap<u64, Flight>,
    rhythms: HashMap<u64, Rhythm>,
    unanswered_socket: Option<(String, Instant)>,
    has_used_socket: bool,
    /// Rises whenever awaited work ends, after which the page needs a turn to show the result.
    pub arrivals: u64,
}

/// Equal for requests that differ only in timestamps and cache busters.
fn likeness(exchange: &Exchange) -> u64 {
    let (path, query) = exchange.request.url.split_once('?').unwrap_or((&exchange.request.url, ""));
    let mut hasher = DefaultHasher::new();
    (&exchange.tab_id, &exchange.request.method, path).hash(&mut hasher);
    for text in [query.as_bytes(), &exchange.request_body] {
        let runs = text.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        runs.filter(|run| run.len() < 4 || !run[0].is_ascii_digit()).for_each(|run| run.hash(&mut hasher));
    }
    hasher.finish()
}

impl Traffic {
    /// Calls that overlap, such as a click and a wait, count as one action.
    pub fn begin_action(&mut self) {
        if self.open_actions == 0 {
            self.action += 1;
            (self.unanswered_socket, self.has_used_socket) = (None, false);
        }
        (self.phase, self.open_actions) = (Phase::Acting, self.open_actions + 1);
    }

    pub fn begin_settling(&mut self) {
        self.phase = Phase::Settling;
    }

    pub fn end_action(&mut self) {
        self.open_actions -= 1;
        if self.open_actions == 0 {
            self.phase = Phase::Idle;
        }
    }

    pub(super) fn started(&mut self, exchange: &Exchange) {
        let request = &exchange.request;
        if !AWAITED_TYPES.contains(&request.resource_type.as_str()) {
            return;
        }
        let (now, likeness) = (Instant::now(), likeness(exchange));
        self.rhythms.retain(|_, rhythm| now - rhythm.last_seen < MEMORY);
        let fresh = Rhythm { action: 0, unprompted: 0, last_seen: now, outlived: false };
        let rhythm = self.rhythms.entry(likeness).or_insert(fresh);
        let renews = rhythm.outlived && now - rhythm.last_seen < RENEWAL;
        let repeats = self.phase == Phase::Settling && rhythm.action == self.action;
        rhythm.unprompted += u32::from(self.phase == Phase::Idle || repeats);
        (rhythm.action, rhythm.last_seen, rhythm.outlived) = (self.action, now, false);
        let loops = (renews || rhythm.unprompted >= 2) && matches!(request.resource_type.as_str(), "fetch" | "xhr");
        let flight = Flight {
            tab_id: exchange.tab_id.clone(),
            label: format!("{} {}", request.method, clip(&request.url, 200)),
            likeness,
            action: self.action,
            awaited: self.phase != Phase::Idle && !loops,
            body: Body::Unanswered,
        };
        self.flights.insert(request.id, flight);
    }

    pub(super) fn answered(&mut self, id: u64, headers: &BTreeMap<String, String>) {
        let Some(flight) = self.flights.get_mut(&id) else { return };
        let header =
            |name: &str| headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value);
        flight.body = if header("content-type").is_some_and(|kind| kind.starts_with("text/event-stream")) {
            Body::Events
        } else if header("content-length").is_some() {
            Body::Sized { last_progress: Instant::now() }
        } else {
            Body::Unsized { since: Instant::now() }
        };
        self.arrivals += u64::from(flight.awaited);
    }

    pub(super) fn progressed(&mut self, id: u64) {
        if let Some(Flight { body: Body::Sized { last_progress }, .. }) = self.flights.get_mut(&id) {
            *last_progress = Instant::now();
        }
    }

    pub(super) fn ended(&mut self, id: u64) {
        let Some(flight) = self.flights.remove(&id) else { return };
        self.arrivals += u64::from(flight.awaited);
        let outlived = !flight.awaited || flight.action != self.action;
        let fresh = Rhythm { action: flight.action, unprompted: 0, last_seen: Instant::now(), outlived };
        let rhythm = self.rhythms.entry(flight.likeness).or_insert(fresh);
        (rhythm.last_seen, rhythm.outlived) = (Instant::now(), outlived);
    }

    pub(super) fn socket_used(&mut self, tab_id: &str, sent: bool) {
        if !sent {
            self.arrivals += u64::from(self.unanswered_socket.take().is_some());
        } else if self.phase == Phase::Acting || (self.phase == Phase::Settling && !self.has_used_socket) {
            // After the input only the first message counts, or a chatty page would never settle.
            self.has_used_socket = true;
            self.unanswered_socket = Some((tab_id.to_owned(), Instant::now()));
        }
    }

    fn of_this_action(&self, tab_id: &str) -> impl Iterator<Item = &Flight> {
        self.flights
            .values()
            .filter(move |flight| flight.awaited && flight.action == self.action && flight.tab_id == tab_id)
    }

    /// The requests of this action that are worth waiting for.
    pub fn pending(&self, tab_id: &str) -> Vec<String> {
        let holds = |flight: &&Flight| match flight.body {
            Body::Unanswered => true,
            Body::Sized { last_progress: since } | Body::Unsized { since } => since.elapsed() < BODY_PATIENCE,
            Body::Events => false,
        };
        let socket =
            self.unanswered_socket.iter().filter(|(tab, sent)| tab == tab_id && sent.elapsed() < SOCKET_PATIENCE);
        let requests = self.of_this_action(tab_id).filter(holds).map(|flight| flight.label.clone());
        requests.chain(socket.map(|_| "a WebSocket's reply".to_owned())).collect()
    }

    /// Those whose body goes on after the wait.
    pub fn streaming(&self, tab_id: &str) -> Vec<String> {
        let streams = |flight: &&Flight| matches!(flight.body, Body::Unsized { .. } | Body::Events);
        self.of_this_action(tab_id).filter(streams).map(|flight| format!("{} (streaming)", flight.label)).collect()
    }

    pub fn is_quiet(&self, tab_id: &str) -> bool {
        !self.flights.values().any(|flight| flight.tab_id == tab_id)
    }
}

#[cfg(test)]
mod tests {
    use mock_instant::thread_local::MockClock;
    use touchline_proto::v1::NetworkRequest;

    use super::*;

    fn fetch(traffic: &mut Traffic, id: u64, url: &str) {
        let request = NetworkRequest { id, url: url.into(), resource_type: "fetch".into(), ..Default::default() };
        traffic.started(&Exchange { request, ..Exchange::default() });
    }

    #[test]
    fn a_poll_is_not_waited_for_but_the_actions_request_is() {
        let mut traffic = Traffic::default();
        for id in 1..=2 {
            fetch(&mut traffic, id, &format!("/poll?t=170000{id}"));
            traffic.ended(id);
            MockClock::advance(Duration::from_secs(1));
        }
        traffic.begin_action();
        fetch(&mut traffic, 3, "/poll?t=1700003");
        fetch(&mut traffic, 4, "/save");
        assert_eq!(traffic.pending(""), [" /save"]);
    }

    #[test]
    fn the_same_request_is_waited_for_after_each_action() {
        let mut traffic = Traffic::default();
        for id in 1..=5 {
            traffic.begin_action();
            traffic.begin_settling();
            fetch(&mut traffic, id, "/save");
            assert_eq!(traffic.pending("").len(), 1);
            traffic.ended(id);
            traffic.end_action();
        }
    }

    #[test]
    fn a_renewed_long_poll_and_an_endless_body_do_not_hold_the_wait() {
        let mut traffic = Traffic::default();
        fetch(&mut traffic, 1, "/wait");
        MockClock::advance(Duration::from_secs(30));
        traffic.begin_action();
        traffic.ended(1);
        fetch(&mut traffic, 2, "/wait");
        fetch(&mut traffic, 3, "/feed");
        traffic.answered(3, &BTreeMap::new());
        MockClock::advance(BODY_PATIENCE);
        assert!(traffic.pending("").is_empty());
        assert_eq!(traffic.streaming(""), [" /feed (streaming)"]);
    }
}
