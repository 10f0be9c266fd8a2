//! Opens a session on a phone: one of a pool's, one on the default server, or one that is running already.

use std::{collections::HashSet, sync::Arc};

use futures::{FutureExt, future::join_all};
use touchline_drivers::{
    appium::{Os, Phone, Wish, capability},
    relay::Relay,
    webdriver::{Fault, Server},
};
use touchline_engine::{Access, Session, bounds::Bounds, driver::Backend};
use touchline_proto::{
    Error, Reason, Result,
    v1::{ActivateAppRequest, MobileOptions, app::Source},
};
use touchline_sdk::AppiumAddress;

use super::{
    Applicant, Farm, Parting, Tenure,
    ledger::Want,
    locks::Key,
    spec::{Criteria, Spec},
    tenancy::{Setback, Tenancy},
};
use crate::config::Config;

/// A request that fails this often is taken to be at fault itself, as is one that a device refuses twice.
const MAX_FAILED_STARTS: usize = 5;

/// A phone with its session.
pub struct Held {
    tenancy: Tenancy,
    phone: Arc<Phone>,
    is_attached: bool,
}

impl Held {
    pub fn device_id(&self) -> String {
        Some(self.phone.device_id()).filter(|id| !id.is_empty()).unwrap_or_else(|| self.tenancy.spec.id.clone())
    }

    pub fn server(&self) -> &Server {
        &self.tenancy.spec.server
    }

    pub fn appium_session_id(&self) -> &str {
        &self.tenancy.session
    }

    /// For when the caller closes the session and does not say.
    pub fn usual_parting(&self) -> Parting {
        Parting::asked(self.is_attached || Wish::detaches(&self.tenancy.asked))
    }

    /// Shows in the list of devices which session this is.
    pub fn name_holder(&self, session_id: &str) {
        let grant = &self.tenancy.grant;
        let mut ledger = grant.farm.ledger.lock();
        if let Some(holder) = grant.allotment.device.and_then(|number| ledger.device(number)?.holder.as_mut()) {
            session_id.clone_into(&mut holder.session_id);
        }
    }

    /// Resolves, with the cause, when another replica may soon have the device.
    pub async fn forfeited(&self) -> String {
        match &self.tenancy.grant.allotment.tenure {
            Some(tenure) => tenure.ended().map(|()| Tenure::lapse().message).await,
            None => std::future::pending().await,
        }
    }

    /// `None`: nobody closed it. Returns whether the Appium session was left open.
    pub async fn release(self, parting: Option<Parting>) -> bool {
        self.tenancy.move_out(parting.unwrap_or(Parting::asked(self.is_attached)), self.phone.outage()).await
    }
}

pub fn default_server() -> Result<Server> {
    Server::parse(&AppiumAddress::default().url()?).map_err(|why| Error::invalid(format!("APPIUM_URL {why}")))
}

fn start_failure(fault: Fault, spec: &Spec) -> Error {
    let advice = match fault {
        Fault::Unreachable(_) if spec.pool.is_empty() => "; start Appium, or set APPIUM_URL",
        _ => "",
    };
    let is_refusal = !fault.is_outage();
    let error = fault.into_error(format_args!("no session started on {}: Appium at {}", spec.name, spec.server));
    Error::new(if is_refusal { Reason::InvalidArgument } else { error.reason }, error.message + advice)
}

impl Farm {
    pub async fn open_phone(
        self: &Arc<Self>,
        os: Os,
        options: &MobileOptions,
        bounds: Option<Arc<Bounds>>,
        applicant: &Applicant,
    ) -> Result<(Session, Held)> {
        let wish = Wish::new(os, options, self.access)?;
        wish.app.iter().try_for_each(|app| self.apps.check(app))?;
        let is_attached = !options.attach_session_id.is_empty();
        let held = self.furnish(self.lease_phone(&wish, options, applicant).await?, &wish, is_attached).await?;
        let session = Session::new(held.phone.clone(), bounds);
        held.tenancy.spec.teach_credentials(&wish, session.secrets());
        let needs_activating = Wish::keeps_app(&held.tenancy.asked) && session.app_id().is_some();
        if needs_activating && let Err(error) = session.activate_app(ActivateAppRequest::default()).await {
            session.close().await;
            held.release(None).await;
            return Err(error);
        }
        Ok((session, held))
    }

    /// For an Appium client. Of the options, only the pool and the tags count.
    pub async fn relay_phone(
        self: &Arc<Self>,
        wish: &Wish,
        options: &MobileOptions,
        applicant: &Applicant,
    ) -> Result<(Arc<Relay>, Held)> {
        let held = self.furnish(self.lease_phone(wish, options, applicant).await?, wish, false).await?;
        let relay = Relay::of_phone(held.phone.clone(), held.tenancy.started(wish, false));
        held.tenancy.spec.teach_credentials(wish, relay.journal().secrets());
        Ok((relay.into(), held))
    }

    async fn lease_phone(
        self: &Arc<Self>,
        wish: &Wish,
        options: &MobileOptions,
        applicant: &Applicant,
    ) -> Result<Tenancy> {
        let config = self.config()?;
        let named = match (options.appium_url.trim(), self.access) {
            ("", _) => None,
            (url, Access::Private) => {
                Some(Server::parse(url).map_err(|why| Error::invalid(format!("appium_url {why}")))?)
            }
            _ => return Err(Error::new(Reason::PermissionDenied, "only a private service takes appium_url")),
        };
        let direct = if named.is_none() && config.pools.is_empty() { Some(default_server()?) } else { named };
        if direct.is_some() && self.ledger.lock().surroundings.is_some() {
            return Err(Error::new(
                Reason::NotFound,
                "replicas share phones only through pools, and touchline.toml has none",
            ));
        }
        if direct.is_some() && !(options.pool.is_empty() && options.tags.is_empty()) {
            let message = "pool and tags choose among the pools of touchline.toml, and this request goes to none";
            return Err(Error::new(Reason::NotFound, message));
        }
        if !options.attach_session_id.is_empty() {
            return self.attach(&options.attach_session_id, wish, direct, &config, applicant).await;
        }
        let pooled = || Want::Pooled(Criteria::new(wish, options));
        let want = direct.map_or_else(pooled, |server| Want::Direct(Spec::direct(server, wish).into()));
        self.start(want, wish, &config, applicant).await
    }

    /// After a device has failed, the request takes its old place in the queue.
    async fn start(
        self: &Arc<Self>,
        want: Want,
        wish: &Wish,
        config: &Config,
        applicant: &Applicant,
    ) -> Result<Tenancy> {
        let (mut refused_by, mut failures) = (HashSet::new(), 0);
        loop {
            let grant = self.wait_for(want.clone(), applicant).await?;
            let (device, spec) = (grant.allotment.device, grant.spec()?);
            let app = match &wish.app {
                Some(app) => Some(self.apps.location(app, &spec.server, config).await?),
                None => None,
            };
            let fault = match grant.start(spec.clone(), wish.clone(), app, config.answer_time).await {
                Ok(tenancy) => return Ok(tenancy),
                Err(Setback::Request(error)) => return Err(error),
                Err(Setback::Server(fault)) => fault,
            };
            // The pool's survey stops the tries on a server that is away, but not on one that answers badly.
            failures += usize::from(!matches!(fault, Fault::Unreachable(_)));
            let is_worth_another = match &fault {
                Fault::Denied => false,
                Fault::Refusal { .. } => fault.is_outage() && refused_by.insert(device),
                _ => true,
            };
            if !(is_worth_another && failures < MAX_FAILED_STARTS && device.is_some() && applicant.has_time()) {
                return Err(start_failure(fault, &spec));
            }
        }
    }

    async fn attach(
        self: &Arc<Self>,
        session: &str,
        wish: &Wish,
        direct: Option<Server>,
        config: &Config,
        applicant: &Applicant,
    ) -> Result<Tenancy> {
        if wish.app.is_some() {
            return Err(Error::invalid("attach_session_id joins a session as it is, so it takes no app"));
        }
        let mut reports = self.cluster.iter().flat_map(|cluster| cluster.reports());
        if let Some((report, _)) =
            reports.find(|(it, is_prompt)| *is_prompt && it.holdings.appium_sessions.iter().any(|id| id == session))
        {
            return Err(applicant.placement.refer(&report.replica));
        }
        let pooled = || config.pools.iter().map(|pool| pool.server.clone()).collect();
        let mut servers: Vec<_> = direct.map_or_else(pooled, |server| vec![server]);
        let noted = self.locks.find(session);
        servers.retain(|server| noted.as_ref().is_none_or(|(_, leftover)| leftover.server == server.to_string()));
        let answers = join_all(servers.iter().map(|server| server.capabilities(session, config.answer_time))).await;
        let gone = || Error::new(Reason::NotFound, format!("Appium has no session {session:?}; it may have timed out"));
        let mut failure = gone();
        let found = servers.into_iter().zip(answers).find_map(|(server, answer)| {
            let answer = answer.map_err(|fault| failure = fault.into_error(format_args!("Appium at {server}")));
            Some((server, answer.ok()??))
        });
        let (server, capabilities) = found.ok_or(failure)?;
        let told = |name| capability(&capabilities, name).as_str();
        if let Some(platform) = told("platformName").filter(|name| Os::named(name) != Some(wish.os)) {
            return Err(Error::invalid(format!("that session is on {platform}, not on {}", wish.os.name())));
        }

        let id = told("deviceUDID").or(told("udid"));
        let key = noted.map_or_else(|| Key::new(&server, id.unwrap_or(session)), |(key, _)| key);
        let mut spec = Spec::direct(server.clone(), wish);
        (spec.name, spec.id) = (id.unwrap_or("that device").to_owned(), id.unwrap_or_default().to_owned());
        spec.key = Some(key);
        let of_pool =
            self.ledger.lock().devices.iter().find(|it| it.spec.key == spec.key).map(|it| Criteria::only(&it.spec));
        if of_pool.is_none() && self.cluster.is_some() {
            return Err(Error::new(Reason::NotFound, format!("the session {session:?} is on no device of the pools")));
        }
        let spec = Arc::new(spec);
        let grant = self.wait_for(of_pool.map_or(Want::Direct(spec.clone()), Want::Pooled), applicant).await?;
        // Whoever had the device meanwhile has ended the session.
        let still_there = server.capabilities(session, config.answer_time).await;
        still_there.map_err(|fault| fault.into_error(format_args!("Appium at {server}")))?.ok_or_else(gone)?;
        grant.note(&server, session).await?;
        let (session, asked) = (session.to_owned(), Default::default());
        Ok(Tenancy { grant, spec, session, asked, capabilities, answer_time: config.answer_time })
    }

    async fn furnish(&self, tenancy: Tenancy, wish: &Wish, is_attached: bool) -> Result<Held> {
        // Should this fail, the device's next lease deletes the session.
        let phone = Phone::join(tenancy.started(wish, is_attached), wish.app_id(), tenancy.answer_time, &self.scratch);
        Ok(Held { phone: phone.await?.into(), tenancy, is_attached })
    }

    /// Where `server` finds an app.
    pub async fn app_location(self: &Arc<Self>, app: &Source, server: &Server) -> Result<String> {
        self.apps.check(app)?;
        self.apps.location(app, server, &*self.config()?).await
    }
}
