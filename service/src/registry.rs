//! The open sessions: who may use one, and when one ends.

mod entry;
mod opening;
mod resident;
mod stakes;

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use futures::future::join_all;
use parking_lot::Mutex;
use touchline_drivers::{Proxy, appium::Os};
use touchline_engine::{Session, bounds::Bounds, driver::Driver};
use touchline_proto::{
    Error, Reason, Result, paging,
    v1::{ListSessionsRequest, ListSessionsResponse},
};
use uuid::Uuid;

pub use self::{
    entry::{Entry, Lease, Share},
    opening::Terms,
    stakes::request_key,
};
use self::{
    opening::Creation,
    stakes::{Stake, Stakes},
};
use crate::{
    cluster::{Cluster, INSTANCE_DIGITS},
    farm::Farm,
    runs::Runs,
    teams::Principal,
};

const REMEMBERED_ENDINGS: usize = 1000;

/// What a shared service holds its browsers to.
#[derive(Clone)]
pub struct Confinement {
    pub bounds: Arc<Bounds>,
    pub proxy: Proxy,
}

pub struct Registry {
    /// The start of every session id, so that an id names the service that owns it.
    instance: String,
    drivers: Vec<Arc<dyn Driver>>,
    pub runs: Arc<Runs>,
    pub farm: Arc<Farm>,
    /// `None` on a private service.
    pub confinement: Option<Confinement>,
    pub cluster: Option<Arc<Cluster>>,
    stakes: Stakes,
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

fn random_hex(digits: usize) -> String {
    Uuid::new_v4().simple().to_string().split_off(32 - digits)
}

impl Registry {
    pub fn new(
        drivers: Vec<Arc<dyn Driver>>,
        runs: Arc<Runs>,
        farm: Arc<Farm>,
        confinement: Option<Confinement>,
        cluster: Option<Arc<Cluster>>,
    ) -> Self {
        let instance = cluster.as_ref().map_or_else(|| random_hex(INSTANCE_DIGITS), |it| it.instance.clone());
        Self { instance, drivers, runs, farm, confinement, cluster, stakes: Stakes::default(), state: Mutex::default() }
    }

    /// `is_proxied`: the session's browser connects through the service's proxy.
    pub fn bounds(&self, is_proxied: bool) -> Option<Arc<Bounds>> {
        let own = &self.confinement.as_ref()?.bounds;
        Some(if is_proxied { own.clone() } else { Bounds::new(own.rules.clone(), false).into() })
    }

    pub fn is_ready(&self) -> bool {
        self.farm.takes_sessions() && self.cluster.as_ref().is_none_or(|cluster| cluster.has_joined())
    }

    pub fn platforms(&self) -> Vec<String> {
        let phones = [Os::Android, Os::Ios].map(Os::name);
        let (rented, desktops) =
            (self.farm.rented_browsers().unwrap_or_default(), self.farm.desktops().unwrap_or_default());
        let browsers = self.drivers.iter().chain(&rented).map(|driver| driver.platform());
        browsers.chain(phones).chain(desktops.iter().map(|driver| driver.platform())).map(str::to_owned).collect()
    }

    /// Waits for a session to end in any way, and frees it. Returns whether an Appium session was left open.
    async fn see_out(&self, entry: &Entry, share: Share, stake: Stake) -> bool {
        let ending = entry.ended(&share).await;
        tracing::info!(session = entry.info.id, cause = ending.message, "ended");
        self.state.lock().by_request_id.remove(&stake.key);
        let is_detached = entry.free(share).await;
        let mut state = self.state.lock();
        state.open.remove(&entry.info.id);
        state.endings.push_front((entry.info.id.clone(), ending));
        state.endings.truncate(REMEMBERED_ENDINGS);
        is_detached
    }

    pub fn lease(&self, id: &str, principal: &Principal) -> Result<Lease> {
        let state = self.state.lock();
        if let Some(entry) = state.open.get(id) {
            // Anyone may hear that it has ended, as they would a moment later.
            entry.session.ensure_open()?;
            return principal.check_reach("session", &entry.info.owner).and_then(|()| entry.lease());
        }
        Err(match state.endings.iter().find(|(ended, _)| ended == id) {
            Some((_, ending)) => ending.clone(),
            None if id.is_empty() => Error::invalid("session_id is required"),
            None => Error::new(
                Reason::SessionGone,
                format!(
                    "this service has no session {id:?}; check the id, or open a new one if the service was restarted"
                ),
            ),
        })
    }

    pub fn has_ended(&self, id: &str) -> bool {
        let state = self.state.lock();
        state.open.get(id).is_some_and(|entry| entry.session.ensure_open().is_err())
            || state.endings.iter().any(|(ended, _)| ended == id)
    }

    /// For one who only watches, and so does not keep it alive.
    pub fn peek(&self, id: &str, principal: &Principal) -> Option<Arc<Session>> {
        Some(self.state.lock().open.get(id).filter(|entry| principal.reaches(&entry.info.owner))?.session.clone())
    }

    pub fn entries(&self) -> Vec<Arc<Entry>> {
        let mut entries: Vec<_> = self.state.lock().open.values().cloned().collect();
        entries.sort_by_key(|entry| entry.number);
        entries
    }

    pub fn list(&self, request: &ListSessionsRequest, reader: &Principal) -> Result<ListSessionsResponse> {
        let live = self
            .entries()
            .into_iter()
            .filter(|entry| entry.session.ensure_open().is_ok() && reader.reaches(&entry.info.owner));
        let (entries, next_page_token) =
            paging::page(live.map(|entry| (entry.number, entry)), request.page_size, &request.page_token)?;
        Ok(ListSessionsResponse {
            sessions: entries.iter().map(|entry| entry.describe()).collect(),
            next_page_token,
            ..Default::default()
        })
    }

    /// Takes no more sessions, and waits for all that depends on this service to end by itself.
    pub async fn drain(&self) {
        self.farm.drain();
        if let Some(cluster) = &self.cluster {
            cluster.exchange().await;
        }
        self.stakes.none_left().await;
        self.runs.none_left().await;
        if let Some(cluster) = &self.cluster {
            cluster.passing.close();
            cluster.passing.wait().await;
        }
    }

    pub async fn shut_down(&self) {
        self.farm.close();
        join_all(self.entries().iter().map(|entry| entry.end("the service was shut down"))).await;
        tokio::join!(
            self.runs.shut_down(),
            self.farm.wind_down(),
            join_all(self.drivers.iter().map(|driver| driver.shut_down()))
        );
    }
}
