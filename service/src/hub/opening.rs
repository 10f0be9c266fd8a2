//! A new session: from the client's capabilities to a place in the farm, and to the answer.

use std::{sync::Arc, time::Duration};

use axum::response::Response;
use http::{HeaderMap, header};
use serde_json::{Value, json};
use tokio::sync::watch;
use touchline_drivers::{
    Proxy,
    appium::{Wish, capability, prefixed},
    relay::{Relay, Sight},
    webdriver::Kind,
};
use touchline_engine::{Session, driver::Backend};
use touchline_proto::{
    Error, Reason, clip, to_wire,
    v1::{Caller, CreateSessionRequest, MobileOptions, TraceLevel},
};
use touchline_sdk::token;
use tracing::Instrument;

use super::{
    Hub,
    capabilities::{Candidate, candidates, seconds},
    guest::{self, Guest},
    placement::{Place, place},
    policy::Policy,
    reply::{Refusal, success},
    socket,
};
use crate::{
    config::Config,
    farm::Applicant,
    registry::{Share, Terms, request_key},
    visit::Visit,
};

/// As Selenium Grid has it.
const DEFAULT_IDLE_TIME: Duration = Duration::from_secs(300);

struct Plan {
    candidate: Candidate,
    place: Place,
    proxy: Option<Proxy>,
    terms: Terms,
    caller: Caller,
    token: Option<String>,
}

fn choose(request: &Value, config: &Config, policy: &Policy) -> Result<(Candidate, Place), Refusal> {
    let mut obstacles = Vec::new();
    for candidate in candidates(request)? {
        let placed = place(&candidate, &config.browsers, config.webdriver.local_browsers != Some(false))
            .map_err(Refusal::not_created);
        match placed.and_then(|place| policy.check(&place, &candidate.capabilities).map(|()| place)) {
            Ok(place) => return Ok((candidate, place)),
            Err(refusal) => obstacles.push(refusal.message),
        }
    }
    Err(Refusal::not_created(obstacles.join("\n")))
}

/// Appium's own limit, where 0 means none.
fn new_command_timeout(candidate: &Candidate) -> Option<Duration> {
    let all = prefixed(candidate.capabilities.clone()).into();
    seconds(capability(&all, "newCommandTimeout")).map(|time| if time.is_zero() { Duration::MAX } else { time })
}

impl Hub {
    pub(super) async fn open(
        self: Arc<Self>,
        headers: &HeaderMap,
        request: Value,
        visit: Visit,
    ) -> Result<Response, Refusal> {
        let plan = self.plan(headers, &request, visit)?;
        let (callers, _waiting) = watch::channel(());
        // In a task of its own, so that a session whose client has left meanwhile is still ended.
        let opened = tokio::spawn(self.carry_out(plan, callers).in_current_span()).await;
        let guest = opened.map_err(|error| Refusal::not_created(error.to_string()))??;
        let mut capabilities = guest.relay.capabilities.clone();
        socket::redirect(&mut capabilities, &guest, headers);
        Ok(success(json!({ "sessionId": guest.handle(headers), "capabilities": capabilities })))
    }

    fn plan(&self, headers: &HeaderMap, request: &Value, opener: Visit) -> Result<Plan, Refusal> {
        let config = self.registry.farm.saved_config().map_err(|error| Refusal::not_created(error.message))?;
        let policy = Policy::new(self.registry.confinement.clone(), config.webdriver.clone());
        let (candidate, place) = choose(request, &config, &policy)?;
        let caller = guest::caller_in(headers).unwrap_or_default();
        let asked = candidate.options.idle_time.or_else(|| new_command_timeout(&candidate));
        let client = headers.get(header::USER_AGENT).and_then(|agent| agent.to_str().ok()).filter(|it| !it.is_empty());
        let terms = Terms {
            platform: place.platform().to_owned(),
            lifetime: asked.or(config.webdriver.idle_time).unwrap_or(DEFAULT_IDLE_TIME),
            trace: self.registry.runs.level(candidate.options.trace, &caller, &opener.principal.team),
            webdriver_client: clip(client.unwrap_or("unknown"), 200).into_owned(),
            opener,
        };
        let proxy = policy.proxy(&place, &candidate.capabilities);
        Ok(Plan { candidate, place, proxy, terms, caller, token: token::presented(headers) })
    }

    async fn carry_out(self: Arc<Self>, plan: Plan, callers: watch::Sender<()>) -> Result<Arc<Guest>, Refusal> {
        let Plan { candidate, place, proxy, terms, caller, token } = plan;
        let opener = terms.opener.clone();
        let refusal = |error: Error| match (&place, error.reason) {
            (Place::Local(_) | Place::Rented(_), Reason::InvalidArgument) => Refusal::invalid(error.message),
            _ => Refusal::not_created(error.message),
        };
        let queueing = CreateSessionRequest {
            timeout: candidate.options.queue_time.map(|time| to_wire(time.min(Duration::from_secs(u32::MAX.into())))),
            ..Default::default()
        };
        let stake = self.registry.stake(&opener, &request_key(&opener, "")).await.map_err(refusal)?;
        let applicant = self.registry.farm.applicant(&queueing, &caller, &opener, callers.clone()).map_err(refusal)?;
        let credentials: Vec<_> = Wish::credentials(&candidate.capabilities).into_iter().map(str::to_owned).collect();
        let (relay, share) = self.start(&place, candidate, terms.trace, proxy, &applicant).await.map_err(refusal)?;
        credentials.iter().chain(&token).for_each(|secret| relay.journal().secrets().learn(secret));

        let bounds = self.registry.bounds(proxy.is_some());
        let session = Session::new(relay.clone(), bounds.clone());
        let entry = self.registry.admit(session, share, stake, terms, !callers.is_closed()).upgrade();
        let entry = entry.ok_or_else(|| Refusal::not_created("the session ended as soon as it had begun"))?;
        let guest = Arc::new(Guest::new(entry.info.id.clone(), opener, relay, bounds, caller));
        entry.session.secrets().learn(&guest.key);
        self.guests.lock().insert(guest.id.clone(), guest.clone());
        tokio::spawn(async move {
            entry.session.ended().await;
            self.guests.lock().remove(&entry.info.id);
        });
        Ok(guest)
    }

    async fn start(
        &self,
        place: &Place,
        Candidate { capabilities, options }: Candidate,
        trace: TraceLevel,
        proxy: Option<Proxy>,
        applicant: &Applicant,
    ) -> Result<(Arc<Relay>, Share), Error> {
        let farm = &self.registry.farm;
        let sight = match trace {
            TraceLevel::Off => Sight::Nothing,
            TraceLevel::Full => Sight::Everything,
            _ => Sight::Events,
        };
        match place {
            Place::Phone(os) => {
                let choice = MobileOptions { pool: options.pool, tags: options.tags, ..MobileOptions::default() };
                let (relay, held) = farm.relay_phone(&Wish::verbatim(*os, capabilities)?, &choice, applicant).await?;
                Ok((relay, Share::Phone(held.into())))
            }
            Place::Local(kind) => {
                let seat = farm.seat((*kind == Kind::Safari).then(|| kind.platform().to_owned()), applicant).await?;
                Ok((Relay::start(*kind, capabilities, sight, proxy, &farm.scratch).await?.into(), Share::Seat(seat)))
            }
            Place::Rented(endpoint) => {
                let seat = farm.seat(None, applicant).await?;
                Ok((Relay::rent(endpoint, capabilities, sight, &farm.scratch).await?.into(), Share::Seat(seat)))
            }
        }
    }
}
