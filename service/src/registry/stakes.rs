//! The sessions that are open or asked for, by team: what quotas count, and what a draining service waits for.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use sha2::{Digest, Sha256};
use tokio::sync::watch;
use touchline_proto::{Error, Reason, Result};
use uuid::Uuid;

use super::Registry;
use crate::{cluster::Claim, visit::Visit};

/// Requests that race for a quota's last places all step back, for a random time of up to this, and then try again.
const LONGEST_BACKOFF_MS: u128 = 200;

#[derive(Default)]
pub struct Stakes(Arc<watch::Sender<Vec<Claim>>>);

/// One session's part of its team's quota, until it is dropped.
pub struct Stake {
    all: Arc<watch::Sender<Vec<Claim>>>,
    pub(super) key: String,
}

impl Drop for Stake {
    fn drop(&mut self) {
        self.all.send_modify(|all| _ = all.extract_if(.., |claim| claim.key == self.key).next());
    }
}

/// The same on every replica. One team's `request_id` never gives it another's session.
pub fn request_key(visit: &Visit, request_id: &str) -> String {
    let fresh = Uuid::new_v4().to_string();
    let id = [request_id, &visit.placement.key].into_iter().find(|id| !id.is_empty()).unwrap_or(&fresh);
    hex::encode(&Sha256::new_with_prefix(&visit.principal.team).chain_update([0]).chain_update(id).finalize()[..12])
}

impl Stakes {
    pub fn all(&self) -> Vec<Claim> {
        self.0.borrow().clone()
    }

    pub async fn none_left(&self) {
        let _ = self.0.subscribe().wait_for(Vec::is_empty).await;
    }
}

impl Registry {
    /// The stake is taken before the other replicas are asked, so two requests cannot both have the quota's last.
    pub async fn stake(&self, visit: &Visit, key: &str) -> Result<Stake> {
        let (team, most) =
            (&visit.principal.team, visit.principal.max_sessions.map_or(usize::MAX, |most| most as usize));
        loop {
            self.stakes
                .0
                .send_modify(|all| all.push(Claim { key: key.to_owned(), team: team.clone(), is_granted: false }));
            let stake = Stake { all: self.stakes.0.clone(), key: key.to_owned() };
            let mut others = self.claims_elsewhere(visit, key).await?;
            others.extend(self.stakes.all());
            others.retain(|claim| claim.team == *team && claim.key != key);
            // One that is moving between replicas may be at both.
            let count =
                |counts: fn(&&Claim) -> bool| BTreeSet::from_iter(others.iter().filter(counts).map(|it| &it.key)).len();
            if count(|_| true) < most {
                self.stakes
                    .0
                    .send_modify(|all| all.iter_mut().filter(|it| it.key == key).for_each(|it| it.is_granted = true));
                return Ok(stake);
            }
            if count(|claim| claim.is_granted) >= most {
                let message =
                    format!("the team {team} may have {most} sessions open or waiting (max_sessions); close one");
                return Err(Error::new(Reason::LimitExceeded, message).with("limit", "max_sessions"));
            }
            drop(stake);
            tokio::time::sleep(Duration::from_millis((Uuid::new_v4().as_u128() % LONGEST_BACKOFF_MS) as u64)).await;
        }
    }

    async fn claims_elsewhere(&self, visit: &Visit, key: &str) -> Result<Vec<Claim>> {
        let Some(cluster) = &self.cluster else { return Ok(Vec::new()) };
        cluster.exchange().await;
        let mut claims = Vec::new();
        for (report, is_prompt) in cluster.reports() {
            // It is a retry, and the first try is there.
            if is_prompt && visit.placement.is_first && report.holdings.stakes.iter().any(|claim| claim.key == key) {
                return Err(visit.placement.refer(&report.replica));
            }
            // A silent replica may have granted any of its claims, and is not waited for.
            claims.extend(
                report.holdings.stakes.iter().map(|it| Claim { is_granted: it.is_granted || !is_prompt, ..it.clone() }),
            );
        }
        Ok(claims)
    }
}
