//! Replicas that act as one service. Kubernetes says which there are, and which of them has each pool of devices. All
//! else they tell each other directly.

mod gather;
mod internal;
#[cfg(feature = "kubernetes")]
mod leases;
mod link;
mod peer;
mod placement;
mod report;
mod routing;
mod subject;
mod trip;

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use futures::future::join_all;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio_util::task::TaskTracker;
use touchline_engine::bounds::Rule;
use url::{Host, Url};

#[cfg(feature = "kubernetes")]
pub use self::leases::join;
use self::link::Link;
pub use self::{
    gather::Listing,
    internal::{AttemptEnding, routes},
    peer::Peer,
    placement::{Hop, Placement, Proof},
    report::{Claim, Holdings, HostedRun, Report},
    routing::{route, route_apps},
};
use crate::tls;

/// The start of each session's id.
pub const INSTANCE_DIGITS: usize = 8;

#[derive(clap::Args)]
#[group(id = "replicas")]
#[command(next_help_heading = "Kubernetes")]
pub struct Options {
    /// Be a replica of the cluster of this name, whose Leases are in the namespace of the pod or of the kubeconfig
    #[arg(long, value_name = "NAME", conflicts_with = "private")]
    cluster: Option<String>,
    /// This replica's name, which has to stay with its data folder [default: HOSTNAME]
    #[arg(long, value_name = "NAME", requires = "cluster")]
    replica: Option<String>,
    /// Where the other replicas reach this one [default: the address that it listens on]
    #[arg(long, value_name = "URL", requires = "cluster")]
    advertise: Option<Url>,
    /// How long a silent replica keeps its pools
    #[arg(long, value_name = "N", default_value_t = 15, value_parser = clap::value_parser!(u16).range(2..))]
    lease_seconds: u16,
}

pub struct Settings {
    #[cfg_attr(not(feature = "kubernetes"), expect(dead_code))]
    name: String,
    pub replica: String,
    advertise: Option<Url>,
    period: Duration,
}

impl Options {
    pub fn settings(self) -> Result<Option<Settings>> {
        let Some(name) = self.cluster else { return Ok(None) };
        let is_label = |name: &str| {
            let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
            is_plain && (1..=63).contains(&name.len()) && name.trim_matches('-') == name
        };
        let replica =
            self.replica.or(std::env::var("HOSTNAME").ok()).context("--cluster needs --replica, or HOSTNAME")?;
        for given in [&name, &replica] {
            ensure!(is_label(given), "a cluster or a replica is named with up to 63 of a-z, 0-9 and -, not {given:?}");
        }
        Ok(Some(Settings {
            name,
            replica,
            advertise: self.advertise,
            period: Duration::from_secs(self.lease_seconds.into()),
        }))
    }
}

/// The rest of the service, as the cluster sees it.
pub trait Resident: Send + Sync {
    fn holdings(&self) -> Holdings;
    /// The latest of each replica that has not been lost, with whether it still answers.
    fn hear(&self, reports: &[(Arc<Report>, bool)]);
    fn has(self: Arc<Self>, stored: Stored) -> futures::future::BoxFuture<'static, bool>;
}

/// What lies on one replica's volume.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Stored {
    Trace(String),
    /// The traces of a session.
    Session(String),
    Run(String),
}

pub struct Cluster {
    pub settings: Settings,
    pub instance: String,
    url: Url,
    /// Tells this process from an earlier one of the same name.
    boot: String,
    /// Of the latest report.
    serial: Mutex<u64>,
    link: Link,
    peers: Mutex<BTreeMap<String, Arc<Peer>>>,
    /// Set once the other replicas are known.
    resident: OnceLock<Weak<dyn Resident>>,
    /// Calls that this replica only passes on, and that would break if it ended.
    pub passing: TaskTracker,
}

fn instance_of(replica: &str) -> String {
    hex::encode(&Sha256::digest(replica)[..INSTANCE_DIGITS / 2])
}

/// What the ids of a service's traces and apps start with.
pub fn id_prefix(cluster: Option<&Cluster>) -> String {
    cluster.map(|cluster| format!("{}-", cluster.instance)).unwrap_or_default()
}

impl Cluster {
    pub fn new(settings: Settings, address: &str, token: &str, tls: Option<rustls::ClientConfig>) -> Result<Self> {
        let url = settings.advertise.clone().map_or_else(|| Url::parse(address), Ok)?;
        let is_reachable = match url.host() {
            Some(Host::Ipv4(address)) => !address.is_unspecified(),
            Some(Host::Ipv6(address)) => !address.is_unspecified(),
            host => host.is_some(),
        };
        let scheme = if tls.is_some() { "https" } else { "http" };
        ensure!(
            is_reachable && url.scheme() == scheme,
            "other replicas cannot reach {url}; give --advertise {scheme}://HOST:PORT"
        );
        let tls = tls.map_or_else(|| tls::trusting(None).map(|it| it.with_no_client_auth()), Ok)?;
        Ok(Self {
            instance: instance_of(&settings.replica),
            link: Link::new(tls, token, settings.period)?,
            boot: uuid::Uuid::new_v4().simple().to_string(),
            settings,
            url,
            serial: Mutex::default(),
            peers: Mutex::default(),
            resident: OnceLock::new(),
            passing: TaskTracker::new(),
        })
    }

    pub fn replica(&self) -> &str {
        &self.settings.replica
    }

    pub fn own_host(&self) -> Option<Rule> {
        self.url.host_str()?.parse().ok()
    }

    pub fn has_joined(&self) -> bool {
        self.resident.get().is_some()
    }

    fn resident(&self) -> Option<Arc<dyn Resident>> {
        self.resident.get()?.upgrade()
    }

    pub fn peers(&self) -> Vec<Arc<Peer>> {
        self.peers.lock().values().cloned().collect()
    }

    /// An id only chooses among the known replicas, so no caller can have a request sent elsewhere.
    pub fn owner_of(&self, id: &str) -> Option<Arc<Peer>> {
        let instance = id.split_once('-')?.0;
        self.peers.lock().values().find(|peer| peer.instance == instance).cloned()
    }

    pub fn is_own(&self, id: &str) -> bool {
        id.split_once('-').is_some_and(|(instance, _)| instance == self.instance)
    }

    /// Gives each replica that answers this one's report, and takes its own.
    pub async fn exchange(&self) {
        join_all(self.peers().iter().filter(|peer| peer.is_prompt()).map(|peer| self.greet(peer))).await;
    }

    /// With whether each replica still answers.
    pub fn reports(&self) -> Vec<(Arc<Report>, bool)> {
        self.peers().iter().filter_map(|peer| Some((peer.report()?, peer.is_prompt()))).collect()
    }
}

#[cfg(not(feature = "kubernetes"))]
pub enum Membership {}

#[cfg(not(feature = "kubernetes"))]
impl Membership {
    pub async fn leave(self) {}
}

#[cfg(not(feature = "kubernetes"))]
pub async fn join(_: &Arc<Cluster>, _: &Arc<crate::registry::Registry>) -> Result<Membership> {
    anyhow::bail!("this program was built without the feature kubernetes, which --cluster needs")
}
