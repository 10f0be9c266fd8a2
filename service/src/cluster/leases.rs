//! Kubernetes Leases: one for each replica, which tells the others where it is, and one for each pool of devices.

mod pool;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
    jiff::Timestamp,
};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams, PostParams, Preconditions},
};
use tokio::{
    task::JoinHandle,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{Cluster, Resident};
use crate::{farm::Farm, registry::Registry};

const URL: &str = "touchline/url";
const COMPONENT: &str = "app.kubernetes.io/component";
/// A replica that was killed and has not come back is named in lists for this long.
const MEMORY_OF_LOST: Duration = Duration::from_secs(300);
const JOINING_TIME: Duration = Duration::from_secs(30);
const LEAVING_TIME: Duration = Duration::from_secs(3);
/// In a lease period.
const LOOKS: u32 = 8;

#[derive(Clone)]
struct Leases {
    api: Api<Lease>,
    cluster: Arc<Cluster>,
    farm: Arc<Farm>,
}

pub struct Membership {
    leases: Leases,
    upkeep: JoinHandle<()>,
    pools: TaskTracker,
}

fn now() -> Option<MicroTime> {
    Some(MicroTime(Timestamp::now()))
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

/// Returns once this replica and those that answer know of each other.
pub async fn join(cluster: &Arc<Cluster>, registry: &Arc<Registry>) -> Result<Membership> {
    let client =
        kube::Client::try_default().await.context("--cluster needs a pod's service account, or a kubeconfig")?;
    let place = format!("cannot use the Leases of the namespace {}", client.default_namespace());
    let leases = Leases { api: Api::default_namespaced(client), cluster: cluster.clone(), farm: registry.farm.clone() };
    // Twice, so that of two replicas that start together at least one sees the other.
    let looked = async { leases.look_around().await.and(leases.look_around().await) };
    timeout(JOINING_TIME, looked).await.context(place.clone())?.context(place)?;
    let _ = cluster.resident.set(Arc::downgrade(&(registry.clone() as Arc<dyn Resident>)));
    cluster.exchange().await;
    let pools = TaskTracker::new();
    Ok(Membership { upkeep: tokio::spawn(leases.clone().keep(pools.clone())), leases, pools })
}

impl Membership {
    /// For when the farm has closed. The pools are handed over at once, and not only after a lease period.
    pub async fn leave(self) {
        let Self { leases, upkeep, pools } = self;
        upkeep.abort();
        pools.close();
        let (name, options) = (leases.name("replica", leases.cluster.replica()), DeleteParams::default());
        let _ = timeout(LEAVING_TIME, async { tokio::join!(pools.wait(), leases.api.delete(&name, &options)) }).await;
    }
}

impl Leases {
    fn pause(&self) -> Duration {
        self.cluster.settings.period / LOOKS
    }

    fn name(&self, kind: &str, own: &str) -> String {
        format!("{}-{kind}-{own}", self.cluster.settings.name)
    }

    fn labels(&self, kind: &str) -> BTreeMap<String, String> {
        let cluster = &*self.cluster.settings.name;
        let labels = [("app.kubernetes.io/managed-by", "touchline"), ("touchline/cluster", cluster), (COMPONENT, kind)];
        labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
    }

    fn blank(&self, kind: &str, own: &str) -> Lease {
        let metadata =
            ObjectMeta { name: Some(self.name(kind, own)), labels: Some(self.labels(kind)), ..Default::default() };
        Lease { metadata, spec: None }
    }

    /// It is refused if anyone has changed the Lease since it was read, or has made it since it was found missing.
    async fn write(&self, lease: &Lease) -> kube::Result<Lease> {
        match lease.resource_version() {
            Some(_) => self.api.replace(&lease.name_any(), &PostParams::default(), lease).await,
            None => self.api.create(&PostParams::default(), lease).await,
        }
    }

    async fn keep(self, tasks: TaskTracker) {
        let (mut contested, mut is_failing) = (BTreeMap::<String, CancellationToken>::new(), false);
        loop {
            let names = self.farm.pool_names();
            contested.retain(|_, ended| !ended.is_cancelled());
            for name in names {
                contested.entry(name.clone()).or_insert_with(|| {
                    let (leases, ended) = (self.clone(), CancellationToken::new());
                    let guard = ended.clone().drop_guard();
                    tasks.spawn(async move { (pool::contend(leases, name).await, guard) });
                    ended
                });
            }
            sleep(self.pause()).await;
            let looked = timeout(self.cluster.settings.period, self.look_around()).await;
            let problem = looked.map_or_else(|late| Some(late.to_string()), |it| it.err().map(|it| it.to_string()));
            if let Some(problem) = problem.as_ref().filter(|_| !is_failing) {
                tracing::warn!(problem, "Kubernetes does not answer; the known replicas go on");
            }
            is_failing = problem.is_some();
        }
    }

    /// Brings the known replicas up to date, and this one's Lease.
    async fn look_around(&self) -> kube::Result<()> {
        let selector: Vec<_> = self.labels("replica").iter().map(|(key, value)| format!("{key}={value}")).collect();
        let listed = self.api.list(&ListParams::default().labels(&selector.join(","))).await?.items;
        let (cluster, own_url) = (&self.cluster, self.cluster.url.origin().ascii_serialization());
        let own = listed.iter().find(|lease| holder(lease) == Some(cluster.replica()));
        if own.is_none_or(|own| own.annotations().get(URL) != Some(&own_url)) {
            let mut lease = own.cloned().unwrap_or_else(|| self.blank("replica", cluster.replica()));
            lease.annotations_mut().insert(URL.into(), own_url);
            lease.spec = Some(LeaseSpec {
                holder_identity: Some(cluster.replica().into()),
                acquire_time: now(),
                ..Default::default()
            });
            self.write(&lease).await?;
        }
        for lease in &listed {
            let Some((name, url)) =
                holder(lease).filter(|it| *it != cluster.replica()).zip(lease.annotations().get(URL))
            else {
                continue;
            };
            if cluster.meet(name, url).lost_for() > Some(MEMORY_OF_LOST) {
                let preconditions = Some(Preconditions { resource_version: lease.resource_version(), uid: None });
                let _ = self.api.delete(&lease.name_any(), &DeleteParams { preconditions, ..Default::default() }).await;
            }
        }
        let is_listed = |name: &str| listed.iter().any(|lease| holder(lease) == Some(name));
        let mut peers = cluster.peers.lock();
        peers.extract_if(.., |name, peer| !is_listed(name) && !peer.is_prompt()).for_each(|(_, gone)| gone.write_off());
        Ok(())
    }
}
