//! The user's own browser, through the extension. The extension dials in, and then speaks a part of WebDriver BiDi.

mod bridge;
mod package;
mod pairing;

use std::{path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::FutureExt;
use tokio::{sync::Mutex, time::timeout};
use touchline_engine::driver::{Backend, Driver};
use touchline_proto::{Error, Reason, Result, v1::CreateSessionRequest};

use self::bridge::Bridge;
pub use self::{package::write_package, pairing::Pairing};
use crate::{
    Scratch,
    bidi::{Context, Peer, Tenancy},
    refuse_options,
};

/// A browser may have put the extension to sleep, from which an alarm wakes it within 30 s.
const DIAL_TIME: Duration = Duration::from_secs(35);
const OPEN_TIME: Duration = Duration::from_secs(30);

pub struct Extension {
    data_dir: PathBuf,
    scratch: Arc<Scratch>,
    /// It is opened for the first session, and stays open until another service needs the port.
    bridge: Mutex<Option<Bridge>>,
}

impl Extension {
    pub fn new(scratch: Arc<Scratch>, data_dir: PathBuf) -> Self {
        Self { data_dir, scratch, bridge: Mutex::default() }
    }
}

/// Such as "Firefox/153.0", from a user agent.
fn product(agent: &str) -> String {
    let part = |name: &str| agent.split(' ').find_map(|part| part.split_once(name).map(|(_, version)| version));
    let names = [("Firefox/", "Firefox"), ("Edg/", "Edge"), ("Chrome/", "Chrome"), ("Version/", "Safari")];
    let known = names.iter().find_map(|(sign, name)| Some(format!("{name}/{}", part(sign)?)));
    format!("{} (synthetic input)", known.as_deref().unwrap_or("a browser"))
}

#[async_trait]
impl Driver for Extension {
    fn platform(&self) -> &str {
        "extension"
    }

    fn claim(&self, _: &CreateSessionRequest) -> Result<Option<String>> {
        Ok(Some(self.platform().to_owned()))
    }

    async fn open(&self, request: &CreateSessionRequest) -> Result<Arc<dyn Backend>> {
        let options = request.browser.clone().unwrap_or_default();
        refuse_options(self.platform(), &options, &[])?;
        let advice = "run `touchline extension write FOLDER`, and load that folder in your browser";
        let unavailable = |what: &str| Error::new(Reason::Unavailable, format!("{what}; {advice}"));
        let pairing = Pairing::load(&self.data_dir)?.ok_or_else(|| unavailable("no extension has been paired"))?;
        let (port, mut held) = (pairing.port, self.bridge.lock().await);
        let bridge = match held.take().filter(Bridge::is_open) {
            Some(bridge) => held.insert(bridge),
            None => held.insert(Bridge::open(pairing).await?),
        };
        let dialled = timeout(DIAL_TIME, bridge.caller()).await;
        let (link, agent) = dialled.map_err(|_| unavailable(&format!("no extension has connected to port {port}")))?;
        let end = Box::new(|_| async {}.boxed());
        let tenancy = Tenancy { link, peer: Peer::Extension, product: product(&agent), is_headed: true, end };
        let opened = timeout(OPEN_TIME, Context::open(tenancy, &options, &self.scratch)).await;
        Ok(opened
            .map_err(|_| Error::new(Reason::Unavailable, "the extension has connected, but opened no window"))??)
    }

    async fn shut_down(&self) {
        if let Ok(mut bridge) = self.bridge.try_lock() {
            bridge.take();
        }
    }
}
