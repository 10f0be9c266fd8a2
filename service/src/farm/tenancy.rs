//! An Appium session on a device that has been granted: from cleaning up after the last one to deleting this one.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};
use touchline_drivers::{
    appium::{Capabilities, Started, Wish},
    webdriver::{Fault, Server},
};
use touchline_engine::secrets::Secrets;
use touchline_proto::{Error, Reason};
use tracing::Instrument;

use super::{
    Grant, Tenure,
    locks::{Leftover, Lock},
    spec::Spec,
};

/// The first session on an iPhone builds WebDriverAgent.
const START_TIME: Duration = Duration::from_secs(300);
/// During a start, the server is asked this often whether it is still there.
const WATCH_PAUSE: Duration = Duration::from_secs(1);
const MAX_PORT_CHANGES: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum Setback {
    #[error(transparent)]
    Server(#[from] Fault),
    #[error(transparent)]
    Request(#[from] Error),
}

/// What becomes of the Appium session.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Parting {
    Delete,
    Detach,
}

impl Parting {
    pub fn asked(detach: bool) -> Self {
        if detach { Self::Detach } else { Self::Delete }
    }
}

pub struct Tenancy {
    pub grant: Grant,
    pub spec: Arc<Spec>,
    pub session: String,
    pub asked: Capabilities,
    /// As the server gave them.
    pub capabilities: Value,
    pub answer_time: Duration,
}

impl Grant {
    pub(super) fn spec(&self) -> Result<Arc<Spec>, Error> {
        self.allotment.spec.clone().ok_or_else(|| Error::internal("the queue gave no device"))
    }

    fn lock(&self) -> Option<&Lock> {
        self.allotment.lock.as_ref()
    }

    /// So that the device's next holder can delete the session, whatever becomes of this service.
    pub(super) async fn note(&self, server: &Server, session: &str) -> Result<(), Error> {
        self.lock().inspect(|lock| lock.note(Some(Leftover { server: server.to_string(), session: session.into() })));
        match &self.allotment.tenure {
            Some(tenure) => tenure.publish(session).await,
            None => Ok(()),
        }
    }

    fn forget(&self, session: &str) {
        self.lock().inspect(|lock| lock.note(None));
        self.allotment.tenure.as_ref().inspect(|tenure| tenure.withdraw(session));
    }

    /// Puts a pool's device in quarantine, from when it is given back.
    pub(super) fn blame(&self, problem: String) {
        let (Some(number), Some(spec)) = (self.allotment.device, &self.allotment.spec) else { return };
        let mut ledger = self.farm.ledger.lock();
        ledger.device(number).into_iter().for_each(|device| device.blame(problem.clone()));
        ledger.hasten_survey(&spec.pool);
        self.farm.due.notify_one();
    }

    /// Deletes the session that an earlier holder left, by detaching or by dying.
    pub(super) async fn clean(&self, server: &Server, answer_time: Duration) -> Result<(), Fault> {
        let Some(leftover) = self.lock().and_then(Lock::leftover) else { return Ok(()) };
        if leftover.server == server.to_string() {
            match server.delete_session(&leftover.session, answer_time).await {
                // Appium forgets a session even when its device does not answer.
                Ok(()) | Err(Fault::Refusal { .. }) => {}
                Err(fault) => return Err(fault),
            }
        } else if let Ok(other) = Server::parse(&leftover.server) {
            let _ = other.delete_session(&leftover.session, answer_time).await;
        }
        self.forget(&leftover.session);
        Ok(())
    }

    async fn new_session(
        &self,
        spec: &Spec,
        wish: &Wish,
        app: Option<&str>,
    ) -> Result<(String, Capabilities, Value), Setback> {
        let mut changes = 0;
        loop {
            let among = self.farm.ledger.lock().port_sets(spec);
            let ports =
                (!spec.id.is_empty()).then(|| self.farm.locks.port_set(&spec.server, &spec.id, among, changes > 0));
            let ports = ports.transpose().map_err(|error| Error::new(Reason::Unavailable, error.to_string()))?;
            let asked = wish.capabilities(&spec.capabilities_for(wish, ports), app)?;
            if self.allotment.tenure.as_ref().is_some_and(|tenure| tenure.until().is_none()) {
                return Err(Tenure::lapse().into());
            }
            // Even a start that nobody waits for is heard out, since only its answer names the session to delete.
            let patience = START_TIME * 2;
            match timeout(patience, spec.server.new_session(&asked)).await.unwrap_or(Err(Fault::Silent(patience))) {
                // A killed Appium leaves its ports forwarded.
                Err(fault) if fault.is_port_taken() && ports.is_some() && changes < MAX_PORT_CHANGES => changes += 1,
                started => return Ok(started.map(|(session, given)| (session, asked, given))?),
            }
        }
    }

    /// After a failure the device is in quarantine, unless the request was plainly at fault.
    pub(super) async fn move_in(
        self,
        spec: Arc<Spec>,
        wish: &Wish,
        app: Option<&str>,
        answer_time: Duration,
    ) -> Result<Tenancy, Setback> {
        let started = async {
            self.clean(&spec.server, answer_time).await?;
            self.new_session(&spec, wish, app).await
        };
        let mut started = started.await;
        if let Err(Setback::Server(fault)) = &mut started {
            // Servers repeat what they were asked, and other callers read of a quarantine.
            let secrets = Secrets::default();
            spec.teach_credentials(wish, &secrets);
            fault.rewrite(|text| secrets.mask_payload(text));
            if fault.is_outage() || (fault.has_code("unknown error") && !fault.is_about_download()) {
                self.blame(format!("{} {fault}", spec.server));
            }
        }
        let (session, asked, capabilities) = started?;
        let noted = self.note(&spec.server, &session).await;
        let tenancy = Tenancy { grant: self, spec, session, asked, capabilities, answer_time };
        if let Err(lapse) = noted {
            tenancy.move_out(Parting::Delete, None).await;
            return Err(lapse.into());
        }
        Ok(tenancy)
    }

    /// As `move_in`, but a server that hangs holds up only the device, and not the caller.
    pub(super) async fn start(
        self,
        spec: Arc<Spec>,
        wish: Wish,
        app: Option<String>,
        answer_time: Duration,
    ) -> Result<Tenancy, Setback> {
        let (farm, server) = (self.farm.clone(), spec.server.clone());
        let (tell, told) = oneshot::channel();
        let starting = async move {
            if let Err(Ok(unclaimed)) = tell.send(self.move_in(spec, &wish, app.as_deref(), answer_time).await) {
                unclaimed.move_out(Parting::Delete, None).await;
            }
        };
        farm.tasks.spawn(starting.in_current_span());
        let falls_silent = async {
            loop {
                sleep(WATCH_PAUSE).await;
                if let Err(fault @ Fault::Silent(_)) = server.status(answer_time).await {
                    return fault;
                }
            }
        };
        tokio::select! {
            started = told => started.map_err(|_| Error::internal("the start of the session was lost"))?,
            fault = timeout(START_TIME, falls_silent) => Err(fault.unwrap_or(Fault::Silent(START_TIME)).into()),
            () = farm.closed.cancelled() => Err(Error::new(Reason::Unavailable, "the service is shutting down").into()),
        }
    }
}

impl Tenancy {
    pub(super) fn started(&self, wish: &Wish, is_foreign: bool) -> Started {
        let (server, id, capabilities) = (self.spec.server.clone(), self.session.clone(), self.capabilities.clone());
        Started { server, id, os: wish.os, capabilities, is_foreign, is_relayed: wish.is_verbatim }
    }

    pub async fn delete(&self) -> Result<(), Fault> {
        self.spec.server.delete_session(&self.session, self.answer_time).await?;
        self.grant.forget(&self.session);
        Ok(())
    }

    /// `outage` is how the server or the device failed last. Returns whether it was left open.
    pub async fn move_out(self, parting: Parting, outage: Option<String>) -> bool {
        let is_in_service = |number| self.grant.farm.ledger.lock().device(number).is_some_and(|it| !it.is_draining());
        let has_lapsed = self.grant.allotment.tenure.as_ref().is_some_and(|tenure| tenure.until().is_none());
        let is_checked_later = !has_lapsed && self.grant.allotment.device.is_some_and(is_in_service);
        match (outage, parting) {
            (None, Parting::Detach) => return true,
            (Some(problem), _) if is_checked_later => self.grant.blame(problem),
            _ => {
                if let Err(fault) = self.delete().await {
                    self.grant.blame(format!("{} {fault}", self.spec.server));
                }
            }
        }
        false
    }
}
