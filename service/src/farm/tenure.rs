//! A replica's hold on a pool, for as long as it renews the pool's Lease.

use std::{collections::BTreeSet, sync::Arc};

use futures::future::join_all;
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};
use touchline_drivers::webdriver::Fault;
use touchline_proto::{Error, Reason};

use super::Farm;

#[derive(Debug)]
pub struct Tenure {
    /// Once that has passed, it never moves again.
    until: watch::Sender<Instant>,
    /// The Appium sessions that may be open.
    sessions: watch::Sender<BTreeSet<String>>,
    /// Those that the Lease tells the next holder of.
    published: watch::Sender<BTreeSet<String>>,
}

impl Tenure {
    pub fn new(until: Instant, inherited: BTreeSet<String>) -> Self {
        Self {
            until: watch::Sender::new(until),
            sessions: watch::Sender::new(inherited),
            published: Default::default(),
        }
    }

    /// `None` once it has ended. It goes by the clock, and so is right as soon as a paused process runs again.
    pub fn until(&self) -> Option<Instant> {
        Some(*self.until.borrow()).filter(|until| Instant::now() < *until)
    }

    pub fn extend(&self, until: Instant, published: BTreeSet<String>) {
        self.until.send_modify(|known| *known = if Instant::now() < *known { until } else { *known });
        self.published.send_replace(published);
    }

    pub fn end(&self) {
        self.until.send_modify(|known| *known = Instant::now().min(*known));
    }

    pub async fn ended(&self) {
        let mut changes = self.until.subscribe();
        while let Some(until) = self.until() {
            let _ = timeout_at(until, changes.changed()).await;
        }
    }

    pub fn watch_sessions(&self) -> watch::Receiver<BTreeSet<String>> {
        self.sessions.subscribe()
    }

    pub(super) fn lapse() -> Error {
        Error::new(Reason::Unavailable, "this replica could not renew its hold on the device's pool")
    }

    /// Waits until the next holder would know of the session. No client gets it before that.
    pub(super) async fn publish(&self, session: &str) -> Result<(), Error> {
        self.sessions.send_if_modified(|all| all.insert(session.to_owned()));
        let mut published = self.published.subscribe();
        tokio::select! {
            biased;
            () = self.ended() => Err(Self::lapse()),
            _ = published.wait_for(|all| all.contains(session)) => Ok(()),
        }
    }

    pub(super) fn withdraw(&self, session: &str) {
        self.sessions.send_if_modified(|all| all.remove(session));
    }
}

impl Farm {
    /// Those that this replica would serve.
    pub fn pool_names(&self) -> Vec<String> {
        let ledger = self.ledger.lock();
        ledger.pools.iter().filter(|_| !ledger.is_closed()).map(|state| state.pool.name.clone()).collect()
    }

    /// Those that may be open on the devices of this replica's pools.
    pub fn appium_sessions(&self) -> Vec<String> {
        let ledger = self.ledger.lock();
        let tenures = ledger.pools.iter().filter_map(|state| ledger.tenure(&state.pool.name));
        tenures.flat_map(|tenure| tenure.sessions.borrow().clone()).collect()
    }

    /// Deletes what the last holder left, and then serves the pool. Returns whether that is done.
    pub async fn take_over(&self, pool: &str, tenure: &Arc<Tenure>) -> bool {
        let Some(config) = self.ledger.lock().config.clone() else { return false };
        let Some(server) = config.pools.iter().find(|it| it.name == pool).map(|it| &it.server) else { return false };
        let delete = async |session: String| {
            // Appium forgets a session even when its device does not answer.
            if let Ok(()) | Err(Fault::Refusal { .. }) = server.delete_session(&session, config.answer_time).await {
                tenure.withdraw(&session);
            }
        };
        let inherited = tenure.sessions.borrow().clone();
        join_all(inherited.into_iter().map(delete)).await;
        let is_clean = tenure.sessions.borrow().is_empty();
        if is_clean {
            self.change(|ledger| {
                ledger.surroundings.as_mut().map(|it| it.tenures.insert(pool.to_owned(), tenure.clone()))
            });
        }
        is_clean
    }

    /// Ends the tenure unless a device of the pool is in use, and returns whether it did.
    pub fn give_up(&self, pool: &str, tenure: &Tenure) -> bool {
        let ledger = self.ledger.lock();
        let is_idle = !ledger.devices.iter().any(|device| device.spec.pool == pool && device.holder.is_some());
        is_idle.then(|| tenure.end()).is_some()
    }
}
