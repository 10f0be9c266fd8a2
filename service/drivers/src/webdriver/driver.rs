//! Opens sessions of the browsers that WebDriver drives: through BiDi where a browser has it, and else by the classic
//! protocol.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Map, Value};
use touchline_engine::driver::{Backend, Driver};
use touchline_proto::{
    Result,
    v1::{BrowserOptions, CreateSessionRequest},
};

use super::{Kind, Server, classic, rig::Rig};
use crate::{
    Proxy, Scratch,
    bidi::{self, Link, Peer, Tenancy},
    is_headless,
    json::Fields,
    ready_within, refuse_options,
};

pub(crate) const OPEN_TIME: Duration = Duration::from_secs(90);
/// A grid may have to wait for room.
pub(crate) const RENT_TIME: Duration = Duration::from_secs(330);

type Running = (Rig, Link);

/// A browser of this machine.
pub struct Local {
    kind: Kind,
    proxy: Option<Proxy>,
    scratch: Arc<Scratch>,
    /// A Firefox that a session has left clean, which saves the next one its start. `None` once we shut down.
    idle: Arc<Mutex<Option<Vec<Running>>>>,
}

/// A browser that a server elsewhere provides.
#[derive(Debug, Clone, PartialEq)]
pub struct Endpoint {
    pub name: String,
    pub server: Server,
    pub capabilities: Map<String, Value>,
    /// Whether to ask for WebDriver BiDi.
    pub bidi: bool,
}

pub struct Rented {
    pub endpoint: Endpoint,
    pub scratch: Arc<Scratch>,
}

/// `keep` may take the browser when a session has left nothing in it, and else gives it back.
fn tenancy(
    rig: Rig,
    link: Link,
    peer: Peer,
    keep: impl FnOnce(Running) -> Option<Running> + Send + 'static,
) -> Tenancy {
    let (product, is_headed, held) = (rig.product(), rig.is_headed, link.clone());
    let end = move |is_clean: bool| {
        let unwanted = if is_clean { keep((rig, held)) } else { Some((rig, held)) };
        async {
            if let Some((rig, link)) = unwanted {
                link.0.close();
                rig.end().await;
            }
        }
        .boxed()
    };
    Tenancy { link, peer, product, is_headed, end: Box::new(end) }
}

impl Local {
    pub fn new(kind: Kind, proxy: Option<Proxy>, scratch: Arc<Scratch>) -> Self {
        Self { kind, proxy, scratch, idle: Arc::new(Mutex::new(Some(Vec::new()))) }
    }

    async fn start(&self, options: &BrowserOptions) -> Result<Arc<dyn Backend>> {
        if self.kind != Kind::Firefox {
            let rig = Rig::start(self.kind, options, self.proxy, &self.scratch).await?;
            return Ok(classic::Browser::open(rig, options, &self.scratch).await?);
        }
        let is_plain = is_headless(options)
            && options.executable.is_empty()
            && options.args.is_empty()
            && !options.ignore_https_errors;
        let idle = self.idle.lock().as_mut().filter(|_| is_plain).and_then(Vec::pop);
        let (rig, link) = match idle.filter(|(_, link)| link.0.is_open()) {
            Some(idle) => idle,
            None => {
                let rig = Rig::start(self.kind, options, self.proxy, &self.scratch).await?;
                let link = Link::open(rig.capabilities.text("webSocketUrl")).await?;
                (rig, link)
            }
        };
        let idle = self.idle.clone();
        let keep = move |browser| match &mut *idle.lock() {
            Some(idle) if is_plain && idle.is_empty() => {
                idle.push(browser);
                None
            }
            _ => Some(browser),
        };
        Ok(bidi::Context::open(tenancy(rig, link, Peer::LocalBrowser, keep), options, &self.scratch).await?)
    }
}

#[async_trait]
impl Driver for Local {
    fn platform(&self) -> &str {
        self.kind.platform()
    }

    fn is_proxied(&self) -> bool {
        self.proxy.is_some() && Proxy::binds(self.kind)
    }

    fn claim(&self, _: &CreateSessionRequest) -> Result<Option<String>> {
        Ok((self.kind == Kind::Safari).then(|| self.platform().to_owned()))
    }

    async fn open(&self, request: &CreateSessionRequest) -> Result<Arc<dyn Backend>> {
        let options = request.browser.clone().unwrap_or_default();
        let taken: &[_] = if self.kind == Kind::Safari { &[] } else { &["headless", "display", "executable", "args"] };
        refuse_options(self.platform(), &options, taken)?;
        ready_within(OPEN_TIME, self.start(&options)).await
    }

    async fn shut_down(&self) {
        let idle = self.idle.lock().take();
        for (rig, _) in idle.unwrap_or_default() {
            rig.end().await;
        }
    }
}

#[async_trait]
impl Driver for Rented {
    fn platform(&self) -> &str {
        &self.endpoint.name
    }

    async fn open(&self, request: &CreateSessionRequest) -> Result<Arc<dyn Backend>> {
        let options = request.browser.clone().unwrap_or_default();
        refuse_options(self.platform(), &options, &["headless"])?;
        let Endpoint { server, mut capabilities, bidi, .. } = self.endpoint.clone();
        capabilities.extend(bidi.then(|| ("webSocketUrl".into(), true.into())));
        let rig = ready_within(RENT_TIME, Rig::rent(server, capabilities, &options)).await?;
        ready_within(OPEN_TIME, async {
            if let Some(url) = rig.capabilities["webSocketUrl"].as_str() {
                match Link::open(url).await {
                    Ok(link) => {
                        let tenancy = tenancy(rig, link, Peer::RemoteBrowser, Some);
                        return Ok(bidi::Context::open(tenancy, &options, &self.scratch).await? as Arc<dyn Backend>);
                    }
                    Err(error) => tracing::warn!(browser = self.platform(), "going on without BiDi: {}", error.message),
                }
            }
            Ok(classic::Browser::open(rig, &options, &self.scratch).await?)
        })
        .await
    }

    async fn shut_down(&self) {}
}
