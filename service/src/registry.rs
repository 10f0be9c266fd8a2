//! The open sessions: who may open one, and when one ends.

mod entry;
mod resident;
mod stakes;

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, SetOnce, watch};
use touchline_drivers::{Proxy, appium::Os};
use touchline_engine::{Session, bounds::Bounds, driver::Driver};
use touchline_proto::{
    Error, Reason, Result, from_wire, paging, to_wire,
    v1::{self, Caller, CreateSessionRequest, ListSessionsRequest, ListSessionsResponse},
};
use tracing::Instrument;
use uuid::Uuid;

use self::{
    entry::Usage,
    stakes::{Stake, Stakes},
};
pub use self::{
    entry::{Entry, Lease, Share},
    stakes::request_key,
};
use crate::{
    cluster::{Cluster, INSTANCE_DIGITS},
    farm::{Applicant, Farm, Held},
    recorder::Recorder,
    runs::Runs,
    teams::Principal,
    visit::Visit,
};

const DEFAULT_LIFETIME: Duration = Duration::from_secs(60);
const SHORTEST_LIFETIME: Duration = Duration::from_secs(1);
const LONGEST_LIFETIME: Duration = Duration::from_secs(3600);
const REMEMBERED_ENDINGS: usize = 1000;

/// How long a session whose caller has given up waits for a retry.
const UNCLAIMED_LIFETIME: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Creation {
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
                format!("this service has no session {id:?}; it may have been restarted"),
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
