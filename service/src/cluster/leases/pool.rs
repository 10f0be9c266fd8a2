//! Contends for one pool's Lease, and holds it.
//!
//! No clock is compared with another machine's. A contender counts a whole period from when it last saw the Lease
//! change, and the holder counts two thirds of one from before it sent that change, so the holder always stops first.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use k8s_openapi::api::coordination::v1::Lease;
use kube::ResourceExt;
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{Leases, holder, now};
use crate::farm::Tenure;

const POOL: &str = "touchline/pool";
/// The Appium sessions that may be open on the pool's devices, for the next holder to delete.
const SESSIONS: &str = "touchline/appium-sessions";

struct Contender {
    leases: Leases,
    pool: String,
    /// The pool's part of the Lease's name.
    slug: String,
    identity: String,
    /// The version of another's Lease, when that was first seen, and how long it holds.
    seen: Option<(Option<String>, Instant, Duration)>,
}

/// Until the pool has left the configuration, or the farm has closed, and none of its devices is in use.
pub(super) async fn contend(leases: Leases, pool: String) {
    let readable: String = pool.to_lowercase().chars().filter(char::is_ascii_alphanumeric).take(40).collect();
    let slug =
        format!("{readable}{}{}", if readable.is_empty() { "" } else { "-" }, hex::encode(&Sha256::digest(&pool)[..4]));
    let identity = format!("{}_{}", leases.cluster.replica(), leases.cluster.boot);
    let mut contender = Contender { leases, pool, slug, identity, seen: None };
    while contender.is_wanted() {
        match timeout(contender.period(), contender.try_to_take()).await {
            Ok(Ok(Some((lease, sent)))) => contender.hold(lease, sent).await,
            Ok(Err(error)) => tracing::debug!(pool = contender.pool, %error, "the pool's Lease was not taken"),
            _ => {}
        }
        if contender.is_wanted() {
            sleep(contender.leases.pause()).await;
        }
    }
}

impl Contender {
    fn period(&self) -> Duration {
        self.leases.cluster.settings.period
    }

    fn is_wanted(&self) -> bool {
        self.leases.farm.pool_names().contains(&self.pool)
    }

    fn is_ours(&self, lease: &Lease) -> bool {
        holder(lease) == Some(&self.identity)
    }

    async fn read(&self) -> kube::Result<Lease> {
        let blank = self.leases.blank("pool", &self.slug);
        Ok(self.leases.api.get_opt(&blank.name_any()).await?.unwrap_or(blank))
    }

    /// Gives the Lease as it was written, and when that was sent.
    async fn try_to_take(&mut self) -> kube::Result<Option<(Lease, Instant)>> {
        let mut lease = self.read().await?;
        let version = lease.resource_version();
        // Whoever held a Lease that has been deleted may not know that yet.
        let is_held = (holder(&lease).is_some() && !self.is_ours(&lease)) || (version.is_none() && self.seen.is_some());
        if is_held {
            let seconds = lease.spec.as_ref().and_then(|spec| u64::try_from(spec.lease_duration_seconds?).ok());
            let fresh = (version.clone(), Instant::now(), seconds.map_or(self.period(), Duration::from_secs));
            self.seen.take_if(|(known, ..)| *known != version);
            let (_, since, period) = self.seen.get_or_insert(fresh);
            if since.elapsed() < *period {
                return Ok(None);
            }
        }
        lease.annotations_mut().insert(POOL.into(), self.pool.clone());
        let spec = lease.spec.get_or_insert_default();
        (spec.holder_identity, spec.acquire_time, spec.renew_time) = (Some(self.identity.clone()), now(), now());
        spec.lease_duration_seconds = self.period().as_secs().try_into().ok();
        spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        let sent = Instant::now();
        Ok(Some((self.leases.write(&lease).await?, sent)))
    }

    fn valid_until(&self, sent: Instant) -> Instant {
        sent + self.period() * 2 / 3
    }

    async fn hold(&mut self, lease: Lease, sent: Instant) {
        let inherited = lease.annotations().get(SESSIONS).and_then(|json| serde_json::from_str(json).ok());
        let tenure = Arc::new(Tenure::new(self.valid_until(sent), inherited.unwrap_or_default()));
        tracing::info!(pool = self.pool, "took the pool's Lease");
        let serve = async {
            while !self.leases.farm.take_over(&self.pool, &tenure).await {
                sleep(self.leases.pause()).await;
            }
            self.leases.cluster.exchange().await;
            std::future::pending().await
        };
        tokio::select! {
            () = self.renew(lease, &tenure) => {}
            () = serve => {}
        }
        tenure.end();
        self.seen = None;
    }

    /// Returns when the pool is no longer this replica's.
    async fn renew(&self, mut lease: Lease, tenure: &Tenure) {
        let mut changes = tenure.watch_sessions();
        while let Some(until) = tenure.until() {
            let is_parting = !self.is_wanted() && self.leases.farm.give_up(&self.pool, tenure);
            let sessions: BTreeSet<_> = changes.borrow_and_update().clone();
            let (mut next, sent) = (lease.clone(), Instant::now());
            next.annotations_mut().insert(SESSIONS.into(), serde_json::json!(sessions).to_string());
            let spec = next.spec.get_or_insert_default();
            (spec.renew_time, spec.holder_identity) = (now(), (!is_parting).then(|| self.identity.clone()));
            match timeout_at(until.min(sent + self.period() / 3), self.leases.write(&next)).await {
                _ if is_parting => return tracing::info!(pool = self.pool, "gave the pool up"),
                Ok(Ok(written)) => {
                    lease = written;
                    tenure.extend(self.valid_until(sent), sessions);
                }
                // The answer to an earlier renewal may have been lost.
                Ok(Err(kube::Error::Api(status))) if status.is_conflict() || status.is_not_found() => {
                    match timeout_at(until, self.read()).await {
                        Ok(Ok(now)) if self.is_ours(&now) => lease = now,
                        Ok(Ok(_)) => break,
                        _ => {}
                    }
                }
                _ => {}
            }
            tokio::select! {
                _ = changes.changed() => {}
                () = sleep(self.leases.pause()) => {}
            }
        }
        tracing::warn!(pool = self.pool, "the pool's Lease could not be renewed, so its sessions end");
    }
}
