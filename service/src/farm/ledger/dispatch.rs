//! The queue's rules. Whatever comes free goes to the oldest request that it suits, and one that nothing free suits
//! holds up nobody behind it.

use std::{collections::BTreeMap, sync::Arc, time::SystemTime};

use tokio::{sync::oneshot, time::Instant};
use touchline_proto::{Error, Reason, Result};

use super::{Device, Holder, Ledger};
use crate::{
    cluster::Placement,
    farm::{
        Tenure,
        locks::{Key, Lock, Locks, Turn},
        spec::{Criteria, Spec},
    },
};

#[derive(Debug, Clone)]
pub enum Want {
    /// Room for a browser.
    Seat,
    /// Room, and the machine's one browser of that platform.
    Sole(String),
    /// Room, and a device outside the pools.
    Direct(Arc<Spec>),
    Pooled(Criteria),
}

pub struct Waiter {
    /// Its place, which it keeps when it has to queue again.
    pub number: u64,
    pub request_id: String,
    pub team: String,
    pub caller: String,
    pub placement: Placement,
    pub want: Want,
    pub since: SystemTime,
    pub arrival: Instant,
    pub turn: Turn,
    /// Since when all the devices that would do have been out of order.
    pub stranded_since: Option<Instant>,
    pub verdict: oneshot::Sender<Result<Allotment>>,
}

/// It has to be given back.
#[derive(Debug, Default)]
pub struct Allotment {
    /// The number of a pool's device. Without one, it is a seat.
    pub device: Option<u64>,
    pub spec: Option<Arc<Spec>>,
    pub lock: Option<Lock>,
    /// In a cluster, that of the device's pool.
    pub tenure: Option<Arc<Tenure>>,
}

fn try_lock(locks: &Locks, spec: &Spec, turn: Option<&mut Turn>) -> Result<Option<Lock>> {
    let Some(key) = &spec.key else { return Ok(None) };
    locks.try_take(key, spec.kin().as_ref(), turn).map_err(unlockable)
}

fn unlockable(error: std::io::Error) -> Error {
    Error::new(Reason::Unavailable, error.to_string())
}

/// Such as `2 × a, b`.
fn tally(items: impl Iterator<Item = String>) -> String {
    let mut counts = BTreeMap::<String, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    let counted = |(item, count)| if count == 1 { item } else { format!("{count} × {item}") };
    counts.into_iter().map(counted).collect::<Vec<_>>().join("; ")
}

impl Want {
    pub fn in_words(&self) -> String {
        match self {
            Self::Seat => "a browser".into(),
            Self::Sole(claim) => claim.clone(),
            Self::Direct(spec) => format!("{} at {}", spec.name, spec.server),
            Self::Pooled(criteria) => criteria.to_string(),
        }
    }
}

impl Ledger {
    /// Gives each who waits what can be given. Returns whether the upkeep has to look at a pool for one of them.
    pub fn dispatch(&mut self) -> bool {
        let mut needs_survey = false;
        for mut waiter in std::mem::take(&mut self.queue) {
            match self.judge(&mut waiter, &mut needs_survey).transpose() {
                Some(verdict) => {
                    if let Err(Ok(unclaimed)) = waiter.verdict.send(verdict) {
                        self.give_back(unclaimed);
                    }
                }
                None => self.queue.push(waiter),
            }
        }
        needs_survey
    }

    fn judge(&mut self, waiter: &mut Waiter, needs_survey: &mut bool) -> Result<Option<Allotment>> {
        if self.is_closed {
            let closed = || Error::new(Reason::Unavailable, "the service is shutting down");
            return Err(self.roomiest_neighbour(0).map_or_else(closed, |other| waiter.placement.refer(&other)));
        }
        let criteria = match &waiter.want {
            Want::Seat | Want::Sole(_) | Want::Direct(_) => {
                let room = self.seats - self.taken_seats;
                let may_move = room == 0 || (waiter.placement.is_first && matches!(waiter.want, Want::Seat));
                return match may_move.then(|| self.roomiest_neighbour(room + 1)).flatten() {
                    Some(other) => Err(waiter.placement.refer(&other)),
                    None => self.seat(&waiter.want, &mut waiter.turn),
                };
            }
            Want::Pooled(criteria) => criteria,
        };
        let mut suited: Vec<_> =
            (0..self.devices.len()).filter(|it| criteria.are_met_by(&self.devices[*it].spec)).collect();
        suited.retain(|index| !self.devices[*index].is_retired);
        if suited.is_empty() {
            // The device may have been plugged in since the last look.
            let stale =
                self.pools.iter_mut().filter(|it| it.pool.discovery.is_some() && it.surveyed < Some(waiter.arrival));
            let mut stale = stale.peekable();
            if stale.peek().is_none() {
                return Err(self.nothing_like(criteria));
            }
            for next_survey in stale.filter_map(|state| state.next_survey.as_mut()) {
                (*next_survey, *needs_survey) = (Instant::now(), true);
            }
            return Ok(None);
        }
        suited.sort_by_key(|index| self.devices[*index].last_lease);
        for index in suited.iter().copied() {
            let holder = || Holder { team: waiter.team.clone(), caller: waiter.caller.clone(), ..Holder::default() };
            if self.devices[index].is_free()
                && let Some(allotment) = self.hold(index, holder(), Some(&mut waiter.turn))?
            {
                self.devices[index].last_lease = self.new_number();
                return Ok(Some(allotment));
            }
        }
        if let Some(other) =
            self.neighbour_with(&Vec::from_iter(suited.iter().map(|it| self.devices[*it].spec.clone())))
        {
            return Err(waiter.placement.refer(&other));
        }
        // A restart of Appium is worth waiting out, and a server that was never started is not.
        let is_stranded = suited.iter().all(|index| self.devices[*index].is_out_of_order());
        waiter.stranded_since = is_stranded.then(|| waiter.stranded_since.unwrap_or_else(Instant::now));
        match (waiter.stranded_since, &self.config) {
            (Some(since), Some(config)) if since.elapsed() > config.answer_time => {
                Err(Error::new(Reason::Unavailable, format!("no {criteria} is in order: {}", self.states(criteria))))
            }
            _ => Ok(None),
        }
    }

    fn seat(&mut self, want: &Want, turn: &mut Turn) -> Result<Option<Allotment>> {
        if self.seats == 0 {
            return Err(Error::new(Reason::NoCapacity, "this service has no room for sessions"));
        }
        if self.taken_seats >= self.seats {
            return Ok(None);
        }
        let (spec, lock) = match want {
            Want::Direct(spec) => (Some(spec), spec.key.as_ref().map(|_| try_lock(&self.locks, spec, Some(turn)))),
            Want::Sole(claim) => {
                (None, Some(self.locks.try_take(&Key::of_claim(claim), None, Some(turn)).map_err(unlockable)))
            }
            _ => (None, None),
        };
        let lock = match lock.transpose()? {
            Some(None) => return Ok(None),
            lock => lock.flatten(),
        };
        self.taken_seats += 1;
        Ok(Some(Allotment { device: None, spec: spec.cloned(), lock, tenure: None }))
    }

    /// `None` if another service, or another pool, has the device.
    pub fn hold(&mut self, index: usize, holder: Holder, turn: Option<&mut Turn>) -> Result<Option<Allotment>> {
        let tenure = self.tenure(&self.devices[index].spec.pool).cloned();
        if self.surroundings.is_some() && tenure.is_none() {
            return Ok(None);
        }
        let device = &mut self.devices[index];
        let lock = try_lock(&self.locks, &device.spec, turn)?;
        device.is_held_elsewhere = lock.is_none();
        if lock.is_none() {
            return Ok(None);
        }
        device.holder = Some(holder);
        if device.quarantine.is_none() {
            device.since = SystemTime::now();
        }
        Ok(Some(Allotment { device: Some(device.number), spec: Some(device.spec.clone()), lock, tenure }))
    }

    pub fn give_back(&mut self, allotment: Allotment) {
        match allotment.device {
            None => self.taken_seats -= 1,
            Some(number) => self.device(number).into_iter().for_each(|device| {
                device.holder = None;
                if device.quarantine.as_ref().is_none_or(|quarantine| quarantine.failed_checks == 0) {
                    device.since = SystemTime::now();
                }
            }),
        }
        self.forget_retired();
    }

    /// Looks again at the devices that others had.
    pub fn refresh_held_elsewhere(&mut self) {
        for device in self.devices.iter_mut().filter(|device| device.holder.is_none()) {
            device.is_held_elsewhere = matches!(try_lock(&self.locks, &device.spec, None), Ok(None));
        }
    }

    fn nothing_like(&self, criteria: &Criteria) -> Error {
        let devices = self.devices.iter().filter(|device| !device.is_retired).map(|device| &device.spec);
        let named = |spec: &Arc<Spec>| match criteria.id.is_empty() {
            true => format!("{} in pool {}", spec.kind(), spec.pool),
            false => format!("{} ({} in pool {})", spec.name, spec.kind(), spec.pool),
        };
        let existing = Some(tally(devices.map(named))).filter(|all| !all.is_empty());
        let mut message =
            format!("no device matches {criteria}; the farm has {}", existing.as_deref().unwrap_or("none"));
        for state in self.pools.iter().filter(|state| state.pool.discovery.is_some()) {
            if let Some(problem) = state.discovery_problem.as_ref().or(state.server_problem.as_ref()) {
                message += &format!(". Pool {}: {problem}", state.pool.name);
            }
        }
        Error::new(Reason::NotFound, message)
    }

    fn states(&self, criteria: &Criteria) -> String {
        let state = |device: &Device| match device.problem() {
            Some(problem) => format!("in quarantine ({problem})"),
            None if !self.serves(&device.spec.pool) => "in a pool that is another replica's, or changing hands".into(),
            None if device.is_draining() => "draining".into(),
            None if device.holder.is_none() => "held by another service".into(),
            None => "leased".into(),
        };
        tally(self.devices.iter().filter(|device| criteria.are_met_by(&device.spec)).map(state))
    }

    /// Its place among those who could be given the same, from 1.
    pub fn position(&self, waiter: &Waiter) -> usize {
        let is_rival = |other: &&Waiter| match (&waiter.want, &other.want) {
            (Want::Pooled(ours), Want::Pooled(theirs)) => {
                self.devices.iter().any(|device| ours.are_met_by(&device.spec) && theirs.are_met_by(&device.spec))
            }
            (Want::Pooled(_), _) | (_, Want::Pooled(_)) => false,
            (Want::Direct(ours), Want::Direct(theirs)) if ours.key == theirs.key => true,
            (Want::Sole(ours), Want::Sole(theirs)) if ours == theirs => true,
            _ => self.taken_seats >= self.seats,
        };
        1 + self.queue.iter().take_while(|other| other.number < waiter.number).filter(is_rival).count()
    }

    /// Why it still waits.
    pub fn obstacle(&self, waiter: &Waiter) -> String {
        match &waiter.want {
            Want::Pooled(criteria) => match self.states(criteria) {
                states if states.is_empty() => format!("discovery has found no {criteria} yet"),
                states => format!("no {criteria} is free: {states}"),
            },
            Want::Direct(spec) if self.taken_seats < self.seats => match spec.id.is_empty() {
                true => format!("another session may have {}; give each a device_id to run both", spec.name),
                false => format!("another session has {}, or names no device", spec.name),
            },
            Want::Sole(claim) if self.taken_seats < self.seats => {
                format!("{claim} takes one session at a time, and has one")
            }
            _ if self.seats == 1 => "the only session is in use".into(),
            _ => format!("all {} sessions are in use", self.seats),
        }
    }
}
