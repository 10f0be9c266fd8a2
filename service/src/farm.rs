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

use self::{apps::Apps, ledger::Ledger, locks::Locks};
pub use self::{
    apps::is_app_url,
    phones::{Held, default_server},
    queue::{Applicant, Grant},
    tenancy::Parting,
};
use crate::config;

pub struct Farm {
    pub apps: Apps,
    access: Access,
    pub scratch: Arc<Scratch>,
    location: config::Location,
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
    /// `seats` is the room for sessions that lease no device of a pool.
    pub fn new(
        location: config::Location,
        data_dir: &Path,
        scratch: Arc<Scratch>,
        access: Access,
        seats: usize,
    ) -> Self {
        let locks = Locks::new(data_dir.join("locks"));
        Self {
            apps: Apps::new(scratch.path().join("apps"), access),
            ledger: Mutex::new(Ledger::new(seats, locks.clone())),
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

    /// Turns those away who wait, and all who come later.
    pub fn close(&self) {
        self.closed.cancel();
        self.change(Ledger::close);
    }

    /// Gives sessions that were still starting a moment to be deleted. A later lease deletes the rest.
    pub async fn wind_down(&self) {
        self.tasks.close();
        let _ = tokio::time::timeout(std::time::Duration::from_secs(5), self.tasks.wait()).await;
    }
}
