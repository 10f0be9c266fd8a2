//! What the farm does by itself: it follows its file, looks at its pools, and checks the devices in quarantine.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, timeout};
use touchline_drivers::appium::Wish;
use touchline_engine::Access;
use touchline_proto::{Error, Result, v1::MobileOptions};

use super::{
    Farm, Grant, discovery,
    ledger::{Holder, Ledger},
};
use crate::config::{Config, Invalid, Saved};

const ROUND: Duration = Duration::from_millis(250);
const FILE_CHECK: Duration = Duration::from_millis(500);

type Reading = Result<Option<Saved>, Invalid>;

impl Farm {
    /// Reads the file and starts the upkeep. A private service that never meets a phone does neither.
    pub fn wake(self: &Arc<Self>) {
        self.awake.call_once(|| {
            let reading = self.location.read();
            self.adopt(&reading);
            tokio::spawn(self.closed.clone().run_until_cancelled_owned(self.clone().follow_file(reading)));
            tokio::spawn(self.closed.clone().run_until_cancelled_owned(self.clone().keep()));
        });
    }

    pub fn config(self: &Arc<Self>) -> Result<Arc<Config>> {
        self.wake();
        let ledger = self.ledger.lock();
        ledger.config.clone().ok_or_else(|| Error::invalid(&ledger.config_problem))
    }

    fn adopt(&self, reading: &Reading) {
        match reading.clone().and_then(|saved| Saved::config(saved.as_ref())) {
            Ok(config) => {
                if let Ok(Some(saved)) = reading {
                    tracing::info!(pools = config.pools.len(), "read {}", saved.file.display());
                }
                self.change(|ledger| ledger.configure(config));
                self.due.notify_one();
            }
            Err(invalid) => {
                tracing::warn!("the configuration was not taken: {invalid}");
                self.ledger.lock().config_problem = invalid.to_string();
            }
        }
    }

    /// A change is taken once it has been seen twice, since half of a file may be a sound one.
    async fn follow_file(self: Arc<Self>, mut adopted: Reading) {
        let mut last = adopted.clone();
        loop {
            sleep(FILE_CHECK).await;
            let reading = self.location.read();
            if reading == last && reading != adopted {
                self.adopt(&reading);
                adopted = reading.clone();
            }
            last = reading;
        }
    }

    async fn keep(self: Arc<Self>) {
        loop {
            self.start_what_is_due(&mut self.ledger.lock());
            self.apps.sweep();
            let _ = timeout(ROUND, self.due.notified()).await;
        }
    }

    /// Each in a task of its own, so that a slow one delays no other.
    fn start_what_is_due(self: &Arc<Self>, ledger: &mut Ledger) {
        let Some(answer_time) = ledger.config.as_ref().map(|config| config.answer_time) else { return };
        let now = Instant::now();
        for state in &mut ledger.pools {
            if state.next_survey.take_if(|due| *due <= now).is_some() {
                let (farm, pool, known) = (self.clone(), state.pool.clone(), state.present());
                tokio::spawn(async move {
                    let survey = discovery::survey(&pool, &known, answer_time).await;
                    farm.change(|ledger| ledger.record_survey(&pool, now, survey));
                });
            }
        }
        for index in 0..ledger.devices.len() {
            if !ledger.is_closed()
                && ledger.devices[index].is_due_for_check()
                && let Ok(Some(allotment)) = ledger.hold(index, Holder::default(), None)
            {
                let farm = self.clone();
                self.tasks.spawn(async move { check(Grant { farm, allotment }, answer_time).await });
            }
        }
    }
}

/// A device is well if a session that touches no app starts and ends on it. A slot's next session may well get
/// another device, so there it is enough that the server answers.
async fn check(grant: Grant, answer_time: Duration) -> Result<()> {
    let spec = grant.spec()?;
    let grant = if spec.id.is_empty() {
        if let Err(fault) = grant.clean(&spec.server, answer_time).await {
            grant.blame(format!("{} {fault}", spec.server));
            return Ok(());
        }
        grant
    } else {
        let unset = serde_json::json!({ "app": null, "appPackage": null, "appActivity": null, "bundleId": null });
        let (no_reset, full_reset, capabilities_json) = (Some(true), Some(false), unset.to_string());
        let options = MobileOptions { no_reset, full_reset, capabilities_json, ..MobileOptions::default() };
        let Ok(tenancy) =
            grant.move_in(spec.clone(), &Wish::new(spec.os, &options, Access::Private)?, None, answer_time).await
        else {
            return Ok(());
        };
        if let Err(fault) = tenancy.delete().await {
            tenancy.grant.blame(format!("{} {fault}", spec.server));
            return Ok(());
        }
        tenancy.grant
    };
    tracing::info!(device = spec.name, pool = spec.pool, "back from quarantine");
    let mut ledger = grant.farm.ledger.lock();
    grant.allotment.device.and_then(|number| ledger.device(number)?.quarantine.take());
    drop(ledger);
    Ok(())
}
