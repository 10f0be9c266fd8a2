//! Who gets a device, or room for a session, and when.

mod apps;
mod discovery;
mod ledger;
mod listing;
mod locks;
mod phones;
mod queue;
mod spec;
mod tenancy;
#[cfg_attr(not(feature = "kubernetes"), expect(dead_code))]
mod tenure;
mod upkeep;

use std::{
    path::Path,
    sync::{Arc, Once},
};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use touchline_drivers::{
    Scratch,
    appdebugkit::AppDebugKit,
    desktop::{Desktop, Permissions},
    webdriver::Rented,
};
use touchline_engine::{Access, driver::Driver};
use touchline_proto::{Error, Result};

use self::{
    apps::Apps,
    ledger::{Ledger, Neighbour, Surroundings},
    locks::Locks,
};
pub use self::{
    apps::is_app_url,
    phones::{Held, default_server},
    queue::{Applicant, Grant},
    tenancy::Parting,
    tenure::Tenure,
};
use crate::{
    cluster::{Cluster, Report},
    config,
};

#[derive(Debug, Clone, Copy)]
pub struct Capacity {
    /// For sessions that lease no device of a pool.
    pub seats: usize,
    pub queue: usize,
}

pub struct Farm {
    pub apps: Apps,
    access: Access,
    pub scratch: Arc<Scratch>,
    location: config::Location,
    cluster: Option<Arc<Cluster>>,
    longest_queue: usize,
    locks: Locks,
    ledger: Mutex<Ledger>,
    awake: Once,
    /// Tells the upkeep that something is due now.
    due: Notify,
    closed: CancellationToken,
    /// Those that hold a device.
    tasks: TaskTracker,
}

impl Farm {
    pub fn new(
        location: config::Location,
        data_dir: &Path,
        scratch: Arc<Scratch>,
        access: Access,
        capacity: Capacity,
        cluster: Option<Arc<Cluster>>,
    ) -> Self {
        let locks = Locks::new(data_dir.join("locks"));
        Self {
            apps: Apps::new(scratch.path().join("apps"), access, cluster.clone()),
            ledger: Mutex::new(Ledger::new(
                capacity.seats,
                locks.clone(),
                cluster.as_ref().map(|_| Surroundings::default()),
            )),
            longest_queue: capacity.queue,
            cluster,
            awake: Once::new(),
            due: Notify::new(),
            closed: CancellationToken::new(),
            tasks: TaskTracker::new(),
            access,
            scratch,
            location,
            locks,
        }
    }

    /// Every change goes through here, since any may let a request out of the queue.
    fn change<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> T {
        let mut ledger = self.ledger.lock();
        let result = change(&mut ledger);
        if ledger.dispatch() {
            self.due.notify_one();
        }
        result
    }

    /// Reading it wakes nothing that is about phones.
    pub fn saved_config(&self) -> Result<config::Config> {
        self.location.load().map_err(|invalid| Error::invalid(invalid.to_string()))
    }

    /// Those that the configuration names now.
    pub fn rented_browsers(&self) -> Result<Vec<Arc<dyn Driver>>> {
        let driver = |endpoint| Arc::new(Rented { endpoint, scratch: self.scratch.clone() }) as _;
        Ok(self.saved_config()?.browsers.into_iter().map(driver).collect())
    }

    /// With what the configuration allows now.
    pub fn desktops(&self) -> Result<Vec<Arc<dyn Driver>>> {
        let permissions =
            if self.access == Access::Private { Permissions::all() } else { self.saved_config()?.desktop };
        let desktop = Desktop { permissions: permissions.clone(), scratch: self.scratch.clone() };
        Ok(vec![Arc::new(desktop), Arc::new(AppDebugKit { permissions, scratch: self.scratch.clone() })])
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    pub fn takes_sessions(&self) -> bool {
        !self.ledger.lock().is_closed()
    }

    /// `reports` are those of the other replicas that answer.
    pub fn hear<'r>(&self, reports: impl Iterator<Item = &'r Report>) {
        let neighbour = |Report { replica, holdings, .. }: &Report| {
            let (name, free_seats) = (replica.clone(), holdings.free_seats);
            holdings.is_open.then(|| Neighbour { name, free_seats, pools: holdings.pools.clone() })
        };
        let neighbours = reports.filter_map(neighbour).collect();
        self.change(|ledger| ledger.surroundings.as_mut().map(|it| it.neighbours = neighbours));
    }

    /// Turns those away who wait, and all who come later.
    pub fn drain(&self) {
        self.change(Ledger::close);
    }

    /// Also gives up the sessions that are starting.
    pub fn close(&self) {
        self.closed.cancel();
        self.drain();
    }

    /// Gives sessions that were still starting a moment to be deleted. A later lease deletes the rest.
    pub async fn wind_down(&self) {
        self.tasks.close();
        let _ = tokio::time::timeout(std::time::Duration::from_secs(5), self.tasks.wait()).await;
    }
}
