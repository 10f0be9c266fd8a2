//! Another replica, and whether it is still there.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{Cluster, Report, instance_of, link::Break};

const HEARTBEAT: Duration = Duration::from_millis(500);
/// A new session waits this long, once, for a replica that has fallen silent.
const ANSWER_TIME: Duration = Duration::from_secs(1);

pub struct Peer {
    pub name: String,
    pub instance: String,
    state: watch::Sender<State>,
}

struct State {
    url: String,
    report: Option<Arc<Report>>,
    heard: Option<Instant>,
    contact: Contact,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Contact {
    Prompt,
    Silent(Instant),
    /// Nothing listens at its address, or it has been silent for a lease period.
    Lost(Instant),
}

impl Peer {
    pub fn url(&self) -> String {
        self.state.borrow().url.clone()
    }

    /// `None` once it is lost.
    pub fn report(&self) -> Option<Arc<Report>> {
        // One borrow, since a second would wait behind a writer that waits for the first.
        let state = self.state.borrow();
        state.report.clone().filter(|_| !matches!(state.contact, Contact::Lost(_)))
    }

    pub fn is_prompt(&self) -> bool {
        self.state.borrow().contact == Contact::Prompt
    }

    pub fn lost_for(&self) -> Option<Duration> {
        if let Contact::Lost(since) = self.state.borrow().contact { Some(since.elapsed()) } else { None }
    }

    pub async fn lost(&self) {
        let _ = self.state.subscribe().wait_for(|state| matches!(state.contact, Contact::Lost(_))).await;
    }

    /// For one that has taken its Lease away. A pod that has gone refuses no connection, but is only silent.
    #[cfg(feature = "kubernetes")]
    pub(super) fn write_off(&self) {
        self.state.send_modify(|state| state.contact = Contact::Lost(Instant::now()));
    }

    fn take_in(&self, report: Report) {
        self.state.send_modify(|state| {
            if state.contact != Contact::Prompt {
                tracing::info!(replica = self.name, "a replica answers");
            }
            (state.heard, state.contact) = (Some(Instant::now()), Contact::Prompt);
            if !state.report.as_ref().is_some_and(|known| known.boot == report.boot && known.serial > report.serial) {
                (state.url, state.report) = (report.url.clone(), Some(report.into()));
            }
        });
    }

    fn miss(&self, asked: Instant, broken: &Break, period: Duration) {
        self.state.send_modify(|state| {
            state.contact = match state.contact {
                _ if state.heard > Some(asked) => return,
                Contact::Lost(_) => return,
                Contact::Silent(since) if since.elapsed() < period && !broken.is_refused => return,
                // From now, and not from when it was last heard: it may be this replica that has been paused.
                Contact::Prompt if !broken.is_refused => Contact::Silent(Instant::now()),
                _ => {
                    tracing::warn!(replica = self.name, cause = broken.cause, "a replica is lost");
                    Contact::Lost(Instant::now())
                }
            };
        });
    }
}

impl Cluster {
    /// Keeps in touch with the replica until it is forgotten.
    pub(super) fn meet(self: &Arc<Self>, name: &str, url: &str) -> Arc<Peer> {
        let mut peers = self.peers.lock();
        if let Some(known) = peers.get(name) {
            // One that has come back elsewhere may be unable to say so itself.
            if !known.is_prompt() {
                known.state.send_modify(|state| url.clone_into(&mut state.url));
            }
            return known.clone();
        }
        let state = State { url: url.to_owned(), report: None, heard: None, contact: Contact::Prompt };
        let peer =
            Arc::new(Peer { name: name.to_owned(), instance: instance_of(name), state: watch::Sender::new(state) });
        peers.insert(name.to_owned(), peer.clone());
        let (cluster, watched) = (self.clone(), Arc::downgrade(&peer));
        tokio::spawn(async move {
            while let Some(peer) = watched.upgrade() {
                cluster.greet(&peer).await;
                drop(peer);
                sleep(HEARTBEAT).await;
            }
        });
        peer
    }

    pub(super) fn report(&self) -> Report {
        let mut serial = self.serial.lock();
        *serial += 1;
        Report {
            replica: self.replica().to_owned(),
            url: self.url.origin().ascii_serialization(),
            boot: self.boot.clone(),
            serial: *serial,
            holdings: self.resident().map(|resident| resident.holdings()).unwrap_or_default(),
        }
    }

    pub(super) async fn greet(&self, peer: &Peer) {
        let asked = Instant::now();
        let answer = timeout(ANSWER_TIME, self.link.ask::<Report>(peer, "report", &self.report())).await;
        match answer.unwrap_or_else(|_| Err(Break::of("it is silent"))) {
            Ok(report) if report.replica == peer.name => peer.take_in(report),
            Ok(other) => {
                let cause = format!("{} has its address now", other.replica);
                peer.miss(asked, &Break { is_refused: true, ..Break::of(cause) }, self.settings.period);
            }
            Err(broken) => peer.miss(asked, &broken, self.settings.period),
        }
        self.tell_resident();
    }

    pub(super) fn be_greeted(self: &Arc<Self>, report: Report) -> Report {
        if report.replica != self.replica() {
            self.meet(&report.replica, &report.url).take_in(report);
            self.tell_resident();
        }
        self.report()
    }

    fn tell_resident(&self) {
        // Held, so that older news does not overtake newer.
        let _turn = self.serial.lock();
        self.resident().inspect(|resident| resident.hear(&self.reports()));
    }

    /// After a call to it has broken: whether the process that had the boot id is no more.
    pub(super) async fn has_died(&self, peer: &Peer, boot: Option<&str>) -> bool {
        if peer.lost_for().is_none() {
            self.greet(peer).await;
            let _ = peer.state.subscribe().wait_for(|state| !matches!(state.contact, Contact::Silent(_))).await;
        }
        peer.report().is_none_or(|now| boot.is_some_and(|boot| boot != now.boot))
    }
}
