//! The farm's state: pools, devices and those who wait. It never waits itself.

mod dispatch;
mod surroundings;

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::time::Instant;

pub use self::{
    dispatch::{Allotment, Waiter, Want},
    surroundings::{Neighbour, Surroundings},
};
use super::{
    discovery::{Found, Survey},
    locks::Locks,
    spec::Spec,
};
use crate::config::{Config, Listed, Pool};

/// A phone that reboots or is plugged in again keeps its place, and those who wait for it.
const MEMORY_OF_ABSENT: Duration = Duration::from_secs(600);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Ledger {
    /// `None` until a sound one has been read.
    pub config: Option<Arc<Config>>,
    pub config_problem: String,
    pub pools: Vec<PoolState>,
    pub devices: Vec<Device>,
    /// In the order of arrival.
    pub queue: Vec<Waiter>,
    /// `None` outside a cluster.
    pub surroundings: Option<Surroundings>,
    /// Devices that were drained by request and have gone, as one does that is taken away for repair.
    drained_absent: Vec<Arc<Spec>>,
    pub seats: usize,
    pub taken_seats: usize,
    locks: Locks,
    counter: u64,
    is_closed: bool,
}

pub struct PoolState {
    pub pool: Pool,
    /// Each with when it was last there.
    found: Vec<(Found, Instant)>,
    pub discovery_problem: Option<String>,
    pub server_problem: Option<String>,
    /// When the last survey that has ended began.
    surveyed: Option<Instant>,
    /// `None` during one.
    pub next_survey: Option<Instant>,
}

pub struct Device {
    pub number: u64,
    pub spec: Arc<Spec>,
    pub holder: Option<Holder>,
    pub quarantine: Option<Quarantine>,
    /// What is wrong with its server, or what discovery says against it.
    outage: Option<String>,
    /// By request, which outranks the file until the file changes its mind.
    pub drained: Option<bool>,
    /// It has left the configuration, and goes when its session ends.
    is_retired: bool,
    /// Another service, or another pool, had it at the last try.
    pub is_held_elsewhere: bool,
    last_lease: u64,
    pub since: SystemTime,
}

#[derive(Default)]
pub struct Holder {
    pub team: String,
    pub caller: String,
    pub session_id: String,
}

pub struct Quarantine {
    pub problem: String,
    failed_checks: u32,
    pub next_check: Instant,
}

impl Device {
    pub fn problem(&self) -> Option<&str> {
        self.outage.as_deref().or(self.quarantine.as_ref().map(|quarantine| &*quarantine.problem))
    }

    /// Its first check does not count, since a bad app looks like a bad device until that has ended.
    fn is_out_of_order(&self) -> bool {
        self.outage.is_some() || self.quarantine.as_ref().is_some_and(|quarantine| quarantine.failed_checks > 0)
    }

    pub fn is_free(&self) -> bool {
        self.holder.is_none() && self.problem().is_none() && !self.is_draining()
    }

    pub fn is_draining(&self) -> bool {
        self.is_retired || self.drained.unwrap_or(self.spec.drain)
    }

    /// Its first check comes at once, and each later one after twice the pause.
    pub fn blame(&mut self, problem: String) {
        tracing::warn!(device = self.spec.name, pool = self.spec.pool, problem, "in quarantine");
        let failed_checks = self.quarantine.as_ref().map_or(0, |known| known.failed_checks + 1);
        let pause = (FIRST_PAUSE * ((1 << failed_checks.min(16)) - 1)).min(LONGEST_PAUSE);
        self.quarantine = Some(Quarantine { problem, failed_checks, next_check: Instant::now() + pause });
    }

    pub fn is_due_for_check(&self) -> bool {
        let is_due = self.quarantine.as_ref().is_some_and(|quarantine| quarantine.next_check <= Instant::now());
        is_due && self.holder.is_none() && self.outage.is_none() && !self.is_draining()
    }
}

impl PoolState {
    pub fn has_been_surveyed(&self) -> bool {
        self.surveyed.is_some()
    }

    pub fn present(&self) -> Vec<Listed> {
        self.found.iter().filter(|(found, _)| found.problem.is_none()).map(|(found, _)| found.device.clone()).collect()
    }

    /// Each with its outage.
    fn specs(&self) -> Vec<(Spec, Option<String>)> {
        let found: Vec<_> = self.found.iter().map(|(found, _)| found.device.clone()).collect();
        let with_outage = |(spec, index): (Spec, Option<usize>)| {
            (spec, index.and_then(|index| self.found[index].0.problem.clone()).or(self.server_problem.clone()))
        };
        Spec::of_pool(&self.pool, &found).into_iter().map(with_outage).collect()
    }

    fn take_in(&mut self, mut found: Vec<Found>) {
        let now = Instant::now();
        let mut absent = Vec::new();
        for (mut known, seen) in self.found.drain(..) {
            let is_same = |new: &&mut Found| match known.device.id.is_empty() {
                true => new.device == known.device,
                false => new.device.id == known.device.id,
            };
            match found.iter_mut().find(is_same) {
                // An offline phone tells nothing about itself.
                Some(new) if new.problem.is_some() => new.device = known.device,
                None if now - seen < MEMORY_OF_ABSENT => {
                    known.problem = Some("discovery no longer finds it".into());
                    absent.push((known, seen));
                }
                _ => {}
            }
        }
        self.found = found.into_iter().map(|found| (found, now)).chain(absent).collect();
    }
}

impl Ledger {
    pub fn new(seats: usize, locks: Locks, surroundings: Option<Surroundings>) -> Self {
        let (config, config_problem, pools, devices, queue) = Default::default();
        Self {
            config,
            config_problem,
            pools,
            devices,
            queue,
            surroundings,
            drained_absent: Vec::new(),
            seats,
            taken_seats: 0,
            locks,
            counter: 0,
            is_closed: false,
        }
    }

    /// They rise.
    pub fn new_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    pub fn close(&mut self) {
        self.is_closed = true;
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub fn device(&mut self, number: u64) -> Option<&mut Device> {
        self.devices.iter_mut().find(|device| device.number == number)
    }

    pub fn configure(&mut self, config: Config) {
        let mut former = std::mem::take(&mut self.pools);
        for pool in config.pools.iter().cloned() {
            let kept = former.extract_if(.., |state| state.pool.has_source_of(&pool)).next();
            let (found, discovery_problem, server_problem, surveyed) = Default::default();
            let next_survey = Some(Instant::now());
            self.pools.push(match kept {
                Some(kept) => PoolState { pool, next_survey: kept.next_survey.and(next_survey), ..kept },
                None => PoolState { pool, found, discovery_problem, server_problem, surveyed, next_survey },
            });
        }
        (self.config, self.config_problem) = (Some(config.into()), String::new());
        self.reconcile();
    }

    /// `pool` is as it was when the survey `began`.
    pub fn record_survey(&mut self, pool: &Pool, began: Instant, survey: Survey) {
        let interval = self.config.as_ref().map_or(LONGEST_PAUSE, |config| config.health_interval);
        let Some(state) = self.pools.iter_mut().find(|state| state.pool.has_source_of(pool)) else { return };
        if let Some(found) = survey.found {
            state.take_in(found);
        }
        if let (None, Some(problem)) = (&state.server_problem, &survey.server_problem) {
            tracing::warn!(pool = pool.name, problem, "the pool is out of order");
        }
        let pause = if survey.server_problem.is_some() { interval.min(FIRST_PAUSE * 2) } else { interval };
        (state.discovery_problem, state.server_problem) = (survey.discovery_problem, survey.server_problem);
        (state.surveyed, state.next_survey) = (Some(began), Some(Instant::now() + pause));
        self.reconcile();
    }

    /// Unless one is under way.
    pub fn hasten_survey(&mut self, pool: &str) {
        let states = self.pools.iter_mut().filter(|state| state.pool.name == pool);
        states.for_each(|state| state.next_survey = state.next_survey.map(|_| Instant::now()));
    }

    /// Makes the devices those of the pools. One that stays keeps its holder and its history.
    fn reconcile(&mut self) {
        self.devices.iter_mut().for_each(|device| device.is_retired = true);
        for (spec, outage) in self.pools.iter().flat_map(PoolState::specs).collect::<Vec<_>>() {
            let is_same = |it: &&mut Device| (&it.spec.pool, &it.spec.key) == (&spec.pool, &spec.key);
            let Some(device) = self.devices.iter_mut().find(is_same) else {
                let (number, since) = (self.new_number(), SystemTime::now());
                let (holder, quarantine, is_retired, is_held_elsewhere, last_lease) = Default::default();
                let is_back = |absent: &mut Arc<Spec>| (&absent.pool, &absent.name) == (&spec.pool, &spec.name);
                let drained = self.drained_absent.extract_if(.., is_back).last().map(|_| true);
                let spec = spec.into();
                self.devices.push(Device {
                    number,
                    spec,
                    holder,
                    quarantine,
                    outage,
                    drained,
                    is_retired,
                    is_held_elsewhere,
                    last_lease,
                    since,
                });
                continue;
            };
            if device.outage.is_some() != outage.is_some() && device.holder.is_none() {
                device.since = SystemTime::now();
            }
            // What has just come back, or been set up anew, is worth a check at once.
            if let Some(quarantine) =
                device.quarantine.as_mut().filter(|_| device.outage != outage || *device.spec != spec)
            {
                (quarantine.failed_checks, quarantine.next_check) = (0, Instant::now());
            }
            device.drained = device.drained.filter(|_| device.spec.drain == spec.drain);
            (device.spec, device.outage, device.is_retired) = (spec.into(), outage, false);
        }
        self.forget_retired();
    }

    fn forget_retired(&mut self) {
        let gone = self.devices.extract_if(.., |device| device.is_retired && device.holder.is_none());
        self.drained_absent.extend(gone.filter(|device| device.drained == Some(true)).map(|device| device.spec));
    }
}
