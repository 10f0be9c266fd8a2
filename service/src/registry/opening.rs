//! From a request to an open session: its driver or device, its recorder, and its entry.

use std::{
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use tokio::sync::{OnceCell, SetOnce, watch};
use touchline_drivers::appium::Os;
use touchline_engine::{Session, driver::Driver};
use touchline_proto::{
    Error, Reason, Result, from_wire, to_wire,
    v1::{self, Caller, CreateSessionRequest},
};
use tracing::Instrument;

use super::{Entry, Registry, Share, entry::Usage, random_hex, request_key, stakes::Stake};
use crate::{
    farm::{Applicant, Held},
    recorder::Recorder,
    teams::Principal,
    visit::Visit,
};

const DEFAULT_LIFETIME: Duration = Duration::from_secs(60);
const SHORTEST_LIFETIME: Duration = Duration::from_secs(1);
const LONGEST_LIFETIME: Duration = Duration::from_secs(3600);
/// How long a session whose caller has given up waits for a retry.
const UNCLAIMED_LIFETIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Creation {
    entry: OnceCell<Weak<Entry>>,
    /// Each call that waits for the session holds a receiver.
    callers: watch::Sender<()>,
}

/// On which a session is held.
pub struct Terms {
    pub opener: Visit,
    pub platform: String,
    /// As it was asked for.
    pub lifetime: Duration,
    pub trace: v1::TraceLevel,
    pub webdriver_client: String,
}

fn is_desktop(platform: &str) -> bool {
    matches!(platform, "desktop" | "appdebugkit")
}

fn refuse_other_options(platform: &str, own: &str, request: &CreateSessionRequest) -> Result<()> {
    fn is_set<T: Default + PartialEq>(options: &Option<T>) -> bool {
        options.as_ref().is_some_and(|options| *options != T::default())
    }
    let kinds = [
        ("browser", is_set(&request.browser)),
        ("mobile", is_set(&request.mobile)),
        ("desktop", is_set(&request.desktop)),
    ];
    match kinds.into_iter().find(|(kind, is_set)| *is_set && *kind != own) {
        Some((kind, _)) => Err(Error::invalid(format!("{platform} takes no {kind} options"))),
        None => Ok(()),
    }
}

impl Registry {
    pub async fn create(
        self: Arc<Self>,
        mut request: CreateSessionRequest,
        caller: Caller,
        visit: Visit,
    ) -> Result<v1::Session> {
        self.scope_profile(&mut request, &visit.principal)?;
        let key = request_key(&visit, &request.request_id);
        let creation = self.state.lock().by_request_id.entry(key.clone()).or_default().clone();
        let _waiting = creation.callers.subscribe();
        let registry = self.clone();
        // In a task of its own, so that a retry finds the session even if this caller has given up.
        let creating = async move {
            let open = || registry.open(&request, &caller, &visit, key.clone(), creation.callers.clone());
            let entry = creation.entry.get_or_try_init(open).await.cloned();
            if entry.is_err() && Arc::strong_count(&creation) == 2 {
                registry.state.lock().by_request_id.remove(&key);
            }
            entry
        };
        let entry = tokio::spawn(creating.in_current_span())
            .await
            .map_err(|error| Error::internal(error.to_string()))??
            .upgrade();
        let entry = entry.ok_or_else(|| Error::new(Reason::SessionGone, "the session has already ended"))?;
        // As any call does, this renews the lifetime.
        Ok(entry.lease()?.describe())
    }

    /// A profile holds logins, so each team has its own of a name.
    fn scope_profile(&self, request: &mut CreateSessionRequest, principal: &Principal) -> Result<()> {
        match request.browser.as_mut().map(|it| &mut it.profile).filter(|profile| !profile.is_empty()) {
            Some(_) if self.cluster.is_some() => {
                return Err(Error::new(
                    Reason::Unsupported,
                    "a profile would be on one replica alone; use a saved login",
                ));
            }
            Some(profile) if !principal.team.is_empty() => *profile = format!("{}.{profile}", principal.team),
            _ => {}
        }
        Ok(())
    }

    fn driver(&self, platform: &str) -> Result<Arc<dyn Driver>> {
        let among = |drivers: &[Arc<dyn Driver>]| drivers.iter().find(|driver| driver.platform() == platform).cloned();
        // A mistake in the configuration must not keep the built-in browsers from starting.
        if let Some(driver) = among(&self.drivers) {
            return Ok(driver);
        }
        if let Some(driver) = among(&self.farm.desktops()?) {
            return Ok(driver);
        }
        among(&self.farm.rented_browsers()?).ok_or_else(|| {
            let message = format!("this service has no platform {platform:?}; it has {}", self.platforms().join(", "));
            Error::new(Reason::Unsupported, message)
        })
    }

    async fn start(
        &self,
        platform: &str,
        request: &CreateSessionRequest,
        applicant: &Applicant,
    ) -> Result<(Session, Share)> {
        if let Some(os) = Os::named(platform) {
            refuse_other_options(platform, "mobile", request)?;
            let (session, held) = self
                .farm
                .open_phone(os, &request.mobile.clone().unwrap_or_default(), self.bounds(false), applicant)
                .await?;
            return Ok((session, Share::Phone(held.into())));
        }
        let driver = self.driver(platform)?;
        refuse_other_options(platform, if is_desktop(platform) { "desktop" } else { "browser" }, request)?;
        let seat = self.farm.seat(driver.claim(request)?, applicant).await?;
        Ok((Session::open(&*driver, request, self.bounds(driver.is_proxied())).await?, Share::Seat(seat)))
    }

    async fn open(
        self: &Arc<Self>,
        request: &CreateSessionRequest,
        caller: &Caller,
        visit: &Visit,
        key: String,
        callers: watch::Sender<()>,
    ) -> Result<Weak<Entry>> {
        let platform =
            if request.platform.is_empty() { "chromium".into() } else { request.platform.trim().to_lowercase() };
        let lifetime = request.lifetime.map(|lifetime| from_wire("lifetime", lifetime)).transpose()?;
        let stake = self.stake(visit, &key).await?;
        let applicant = self.farm.applicant(request, caller, visit, callers.clone())?;
        let (session, share) = self.start(&platform, request, &applicant).await?;
        let (trace, lifetime) =
            (self.runs.level(request.trace(), caller, &visit.principal.team), lifetime.unwrap_or(DEFAULT_LIFETIME));
        let terms = Terms { opener: visit.clone(), platform, lifetime, trace, webdriver_client: String::new() };
        let recorder = self.record(session, &share, terms);
        match share.phone() {
            Some(_) => recorder.note_phone(request, caller, |app| self.farm.apps.origin(app)).await,
            None if is_desktop(&recorder.info.platform) => {
                let options = CreateSessionRequest { desktop: request.desktop.clone(), ..Default::default() };
                recorder.note_opening(options, caller).await
            }
            None => recorder.note_options(request, caller).await,
        }
        Ok(self.enter(recorder, share, stake, !callers.is_closed()))
    }

    /// Takes in a session that has been started elsewhere. Unless it `is_awaited`, it soon expires.
    pub fn admit(
        self: &Arc<Self>,
        session: Session,
        share: Share,
        stake: Stake,
        terms: Terms,
        is_awaited: bool,
    ) -> Weak<Entry> {
        self.enter(self.record(session, &share, terms), share, stake, is_awaited)
    }

    fn record(&self, session: Session, share: &Share, terms: Terms) -> Arc<Recorder> {
        let Terms { opener, platform, lifetime, trace, webdriver_client } = terms;
        let (held, lifetime) = (share.phone(), lifetime.clamp(SHORTEST_LIFETIME, LONGEST_LIFETIME));
        let info = v1::Session {
            id: format!("{}-{}", self.instance, random_hex(16)),
            platform,
            capabilities: session.capabilities().into_iter().map(str::to_owned).collect(),
            lifetime: Some(to_wire(lifetime)),
            create_time: Some(SystemTime::now().into()),
            backend: session.product(),
            url: String::new(),
            trace: trace.into(),
            webdriver_client,
            owner: opener.principal.team.clone(),
            replica: self.cluster.as_ref().map(|cluster| cluster.replica().to_owned()).unwrap_or_default(),
            device_id: held.map(Held::device_id).unwrap_or_default(),
            appium_session_id: held.map(Held::appium_session_id).unwrap_or_default().to_owned(),
        };
        held.inspect(|held| held.name_holder(&info.id));
        opener.audit("opened", &info.id, format!("{} {}", info.platform, info.device_id).trim_end());
        Recorder::start(Arc::new(session), info, self.runs.clone())
    }

    fn enter(self: &Arc<Self>, recorder: Arc<Recorder>, share: Share, stake: Stake, is_awaited: bool) -> Weak<Entry> {
        let (info, session, held) = (recorder.info.clone(), recorder.session.clone(), share.phone());
        let lifetime = info.lifetime.and_then(|granted| granted.try_into().ok()).unwrap_or(DEFAULT_LIFETIME);
        let first_lifetime = if is_awaited { lifetime } else { lifetime.min(UNCLAIMED_LIFETIME) };
        let entry = {
            let mut state = self.state.lock();
            state.opened += 1;
            let entry = Arc::new(Entry {
                info,
                number: state.opened,
                lifetime,
                session,
                recorder,
                server: held.map(|held| held.server().clone()),
                usage: Mutex::new(Usage::idle_for(first_lifetime)),
                closing: Mutex::default(),
                freed: SetOnce::new(),
            });
            state.open.insert(entry.info.id.clone(), entry.clone());
            entry
        };
        if self.farm.is_closed() {
            entry.session.end("the service is shutting down");
        }
        let (registry, created) = (self.clone(), Arc::downgrade(&entry));
        tokio::spawn(async move { entry.freed.set(registry.see_out(&entry, share, stake).await) });
        created
    }
}
