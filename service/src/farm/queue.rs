//! Waiting in the queue, and holding what it gave.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::{
    sync::{oneshot, watch},
    time::{Instant, interval, sleep_until},
};
use touchline_proto::{
    Error, Reason, Result, from_wire,
    v1::{Caller, CreateSessionRequest},
};

use super::{
    Farm,
    ledger::{Allotment, Ledger, Waiter, Want},
    locks::Turn,
};
use crate::{cluster::Placement, visit::Visit};

const DEFAULT_WAIT: Duration = Duration::from_secs(300);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// Another service gives no sign when it lets a device go.
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// One request for a session.
pub struct Applicant {
    number: u64,
    request_id: String,
    team: String,
    caller: String,
    pub(super) placement: Placement,
    since: SystemTime,
    arrival: Instant,
    wait: Duration,
    /// Each call that waits for the session holds a receiver.
    callers: watch::Sender<()>,
}

impl Applicant {
    pub(super) fn has_time(&self) -> bool {
        Instant::now() < self.deadline()
    }

    fn deadline(&self) -> Instant {
        self.arrival + self.wait.saturating_sub(self.placement.waited)
    }
}

/// A seat or a device, until it is dropped.
pub struct Grant {
    pub(super) farm: Arc<Farm>,
    pub(super) allotment: Allotment,
}

impl Drop for Grant {
    fn drop(&mut self) {
        let allotment = std::mem::take(&mut self.allotment);
        self.farm.change(|ledger| ledger.give_back(allotment));
    }
}

/// A place in the queue, until it is dropped.
struct Ticket<'f> {
    farm: &'f Farm,
    number: u64,
    verdict: oneshot::Receiver<Result<Allotment>>,
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.farm.change(|ledger| {
            ledger.queue.retain(|waiter| waiter.number != self.number);
            if let Ok(Ok(unclaimed)) = self.verdict.try_recv() {
                ledger.give_back(unclaimed);
            }
        });
    }
}

fn label(caller: &Caller) -> String {
    let test = caller.attempt.as_ref().and_then(|attempt| Some(attempt.test.as_ref()?.id.clone()));
    test.or_else(|| caller.stack.first().map(|site| format!("{}:{}", site.file, site.line))).unwrap_or_default()
}

/// `None` if it no longer waits.
fn turn_away(ledger: &Ledger, applicant: &Applicant) -> Option<Error> {
    let waiter = ledger.queue.iter().find(|waiter| waiter.number == applicant.number)?;
    let (position, obstacle) = (ledger.position(waiter), ledger.obstacle(waiter));
    let message = format!("{obstacle}; after {:?}, this request was number {position} in the queue", applicant.wait);
    Some(Error::new(Reason::NoCapacity, message).with("position", position.to_string()))
}

impl Farm {
    pub fn applicant(
        &self,
        request: &CreateSessionRequest,
        caller: &Caller,
        visit: &Visit,
        callers: watch::Sender<()>,
    ) -> Result<Applicant> {
        let wait = request.timeout.map(|timeout| from_wire("timeout", timeout)).transpose()?;
        Ok(Applicant {
            number: self.ledger.lock().new_number(),
            request_id: request.request_id.clone(),
            team: visit.principal.team.clone(),
            caller: label(caller),
            placement: visit.placement.clone(),
            since: SystemTime::now() - visit.placement.waited,
            arrival: Instant::now(),
            wait: wait.unwrap_or(DEFAULT_WAIT).min(LONGEST_WAIT),
            callers,
        })
    }

    /// Waits for room for a session that needs no device, and for what it claims.
    pub async fn seat(self: &Arc<Self>, claim: Option<String>, applicant: &Applicant) -> Result<Grant> {
        let want = claim.map_or(Want::Seat, Want::Sole);
        self.wait_for(want, applicant).await
    }

    pub(super) async fn wait_for(self: &Arc<Self>, want: Want, applicant: &Applicant) -> Result<Grant> {
        let (number, since, arrival) = (applicant.number, applicant.since, applicant.arrival);
        let (request_id, caller) = (applicant.request_id.clone(), applicant.caller.clone());
        let (verdict, awaited) = oneshot::channel();
        let turn = Turn::new(since, number);
        let (team, placement) = (applicant.team.clone(), applicant.placement.clone());
        let waiter = Waiter {
            number,
            request_id,
            team,
            caller,
            placement,
            want,
            since,
            arrival,
            turn,
            stranded_since: None,
            verdict,
        };
        self.change(|ledger| {
            let place = ledger.queue.partition_point(|other| other.number < number);
            ledger.queue.insert(place, waiter);
        });
        let (mut ticket, mut retry) = (Ticket { farm: self, number, verdict: awaited }, interval(RETRY_PAUSE));
        if self.ledger.lock().queue.iter().skip(self.longest_queue).any(|waiter| waiter.number == number) {
            let message =
                format!("nothing is free, and the queue is full with {} requests (--max-queue)", self.longest_queue);
            return Err(Error::new(Reason::LimitExceeded, message).with("limit", "--max-queue"));
        }
        loop {
            tokio::select! {
                biased;
                () = applicant.callers.closed() => return Err(Error::new(Reason::Timeout, "the caller left the queue")),
                verdict = &mut ticket.verdict => {
                    let allotment = verdict.map_err(|_| Error::internal("the queue lost a request"))??;
                    return Ok(Grant { farm: self.clone(), allotment });
                }
                () = sleep_until(applicant.deadline()) => {
                    turn_away(&self.ledger.lock(), applicant).map_or(Ok(()), Err)?;
                }
                // The first in the queue tries again for all.
                _ = retry.tick() => {
                    if self.ledger.lock().queue.first().is_some_and(|first| first.number == number) {
                        self.change(|_| ());
                    }
                }
            }
        }
    }
}
