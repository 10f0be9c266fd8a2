//! One running browser. It hands each new tab to the context that it belongs to.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;
use touchline_engine::driver::Backend;
use touchline_proto::{Error, Reason, Result};

use super::{
    cdp,
    context::Context,
    process::{Launch, Process},
};
use crate::{
    Scratch,
    json::Fields,
    wire::{Connection, Listener, ROOT, browser_gone},
};

/// How long a browser with a lasting profile gets to write it out.
const EXIT_TIME: Duration = Duration::from_secs(5);
/// Long, since ending a browser that is only busy would end its sessions.
const HANG_TIME: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tenure {
    /// It serves many sessions.
    Shared,
    /// It ends with its one session.
    Own,
    /// Somebody else started it.
    Attached,
}

/// What we are to the browser.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Driver,
    /// Another program drives it. We only listen.
    Listener,
    /// The same, with the page script in its own world for snapshots.
    Portraitist,
}

pub(super) struct Browser {
    pub role: Role,
    pub cdp: Connection,
    pub product: String,
    pub user_agent: String,
    pub headless: bool,
    pub tenure: Tenure,
    has_profile: bool,
    contexts: Mutex<Vec<Weak<Context>>>,
    /// Becomes true once the process and its files have gone.
    cleaned_up: watch::Receiver<bool>,
}

impl Role {
    pub fn auto_attach(self) -> Value {
        json!({ "autoAttach": true, "waitForDebuggerOnStart": self == Self::Driver, "flatten": true })
    }
}

/// In the headless shell, chromedriver runs its BiDi server in a page that is none of the user's.
fn is_tab(target: &Value) -> bool {
    let is_drivers_own = (target.text("url"), target.text("title")) == ("about:blank", "BiDi-CDP Mapper");
    target.text("type") == "page" && !target.text("url").starts_with("devtools:") && !is_drivers_own
}

/// Lets a target that is of no interest run, and leaves it.
pub(super) fn pass_over(cdp: &Connection, parent: &str, session: &str) {
    let (resumed, cdp) = (cdp.send(session, "Runtime.runIfWaitingForDebugger", json!({})), cdp.clone());
    let (parent, params) = (parent.to_owned(), json!({ "sessionId": session }));
    tokio::spawn(async move {
        let _ = resumed.await;
        cdp.post(&parent, "Target.detachFromTarget", params);
    });
}

impl Browser {
    pub async fn launch(launch: Launch, scratch: &Scratch, shared: bool) -> Result<Arc<Self>> {
        let (name, headless) = (launch.executable.display().to_string(), launch.headless);
        let (process, transport) = Process::start(launch, scratch).await?;
        let (cdp, has_profile) = (Connection::new(transport, cdp::CDP), process.has_profile());
        let (clean, cleaned_up) = watch::channel(false);
        let watched = cdp.clone();
        let last_words = tokio::spawn(async move {
            watched.closed().await;
            let words = process.end(if has_profile { EXIT_TIME } else { Duration::ZERO }).await;
            clean.send_replace(true);
            words
        });
        let mut browser = Self::new(cdp);
        browser.tenure = if shared { Tenure::Shared } else { Tenure::Own };
        (browser.headless, browser.has_profile, browser.cleaned_up) = (headless, has_profile, cleaned_up);
        match browser.greet().await {
            Ok(browser) => Ok(browser),
            Err(_) => {
                let words = last_words.await.unwrap_or_default();
                Err(Error::new(Reason::Unavailable, format!("{name} exited as it started. It said:\n{words}")))
            }
        }
    }

    pub async fn attach(address: &str, role: Role) -> Result<Arc<Self>> {
        let mut browser = Self::new(Connection::new(cdp::dial(address).await?, cdp::CDP));
        browser.role = role;
        browser.greet().await
    }

    fn new(cdp: Connection) -> Self {
        Self {
            role: Role::Driver,
            cdp,
            product: String::new(),
            user_agent: String::new(),
            headless: false,
            tenure: Tenure::Attached,
            has_profile: false,
            contexts: Mutex::default(),
            cleaned_up: watch::channel(true).1,
        }
    }

    async fn greet(mut self) -> Result<Arc<Self>> {
        let version = self.cdp.send(ROOT, "Browser.getVersion", json!({})).await?;
        (self.product, self.user_agent) = (version.text("product").to_owned(), version.text("userAgent").to_owned());
        let browser = Arc::new(self);
        browser.cdp.listen(ROOT, Arc::downgrade(&browser) as Weak<dyn Listener>);
        let (cdp, watched) = (browser.cdp.clone(), Arc::downgrade(&browser));
        tokio::spawn(async move {
            cdp.closed().await;
            for context in watched.upgrade().iter().flat_map(|browser| browser.contexts()) {
                context.journal().end(&browser_gone().message);
            }
        });
        Ok(browser)
    }

    pub fn is_alive(&self) -> bool {
        self.cdp.is_open()
    }

    pub async fn close_if_hung(&self) {
        if tokio::time::timeout(HANG_TIME, self.cdp.send(ROOT, "Browser.getVersion", json!({}))).await.is_err() {
            self.close().await;
        }
    }

    /// From now on, the context gets its tabs.
    pub async fn register(&self, context: &Arc<Context>) -> Result<()> {
        {
            let mut contexts = self.contexts.lock();
            contexts.retain(|context| context.strong_count() > 0);
            contexts.push(Arc::downgrade(context));
        }
        if self.role == Role::Driver {
            return self.cdp.send(ROOT, "Target.setAutoAttach", self.role.auto_attach()).await.map(drop);
        }
        // A popup runs once all who were attached to it automatically have let it go. Among those, we could do so
        // before chromedriver has come to add its client's preload scripts.
        let pages = json!({ "discover": true, "filter": [{ "type": "page" }] });
        self.cdp.send(ROOT, "Target.setDiscoverTargets", pages).await?;
        // The answer follows those about the tabs that are open already.
        self.cdp.send(ROOT, "Browser.getVersion", json!({})).await.map(drop)
    }

    fn contexts(&self) -> Vec<Arc<Context>> {
        self.contexts.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Ends a browser that we started, and lets go of any other.
    pub async fn close(&self) {
        if self.has_profile {
            self.cdp.post(ROOT, "Browser.close", json!({}));
            let _ = tokio::time::timeout(EXIT_TIME, self.cdp.closed()).await;
        }
        self.cdp.close();
        let _ = self.cleaned_up.clone().wait_for(|done| *done).await;
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.cdp.close();
    }
}

impl Listener for Browser {
    fn on_event(self: Arc<Self>, _: &str, method: &str, params: &Value) {
        let contexts = self.contexts();
        match method {
            "Target.targetCreated" if is_tab(&params["targetInfo"]) => {
                let target = json!({ "targetId": params["targetInfo"]["targetId"], "flatten": true });
                self.cdp.post(ROOT, "Target.attachToTarget", target);
            }
            "Target.attachedToTarget" => {
                let (target, session) = (&params["targetInfo"], params.text("sessionId"));
                let owns = |context: &&Arc<Context>| {
                    context.id.as_ref().is_none_or(|id| id == target.text("browserContextId"))
                };
                match contexts.iter().find(owns).filter(|_| is_tab(target)) {
                    Some(context) => context.add_tab(session, target),
                    None => pass_over(&self.cdp, ROOT, session),
                }
            }
            "Target.detachedFromTarget" => {
                contexts.iter().for_each(|context| context.remove_tab(params.text("sessionId")))
            }
            "Browser.downloadWillBegin" => contexts.iter().for_each(|context| context.download_began(params)),
            "Browser.downloadProgress" => contexts.iter().for_each(|context| context.download_progressed(params)),
            _ => {}
        }
    }
}
