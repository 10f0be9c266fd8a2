//! The sessions that are open or asked for, by team: what quotas count, and what a draining service waits for.

use std::{collections::BTreeMap, sync::Arc};

use sha2::{Digest, Sha256};
use tokio::sync::watch;
use touchline_proto::{Error, Reason, Result};
use uuid::Uuid;

use super::Registry;
use crate::visit::Visit;

/// The key and the team of each.
#[derive(Default)]
pub struct Stakes(Arc<watch::Sender<Vec<(String, String)>>>);

/// One session's part of its team's quota, until it is dropped.
pub struct Stake {
    all: Arc<watch::Sender<Vec<(String, String)>>>,
    pub(super) key: String,
}

impl Drop for Stake {
    fn drop(&mut self) {
        self.all.send_modify(|all| _ = all.extract_if(.., |(key, _)| *key == self.key).next());
    }
}

/// The same on every replica. One team's `request_id` never gives it another's session.
pub fn request_key(visit: &Visit, request_id: &str) -> String {
    let fresh = Uuid::new_v4().to_string();
    let id = [request_id, &visit.placement.key].into_iter().find(|id| !id.is_empty()).unwrap_or(&fresh);
    hex::encode(&Sha256::new_with_prefix(&visit.principal.team).chain_update([0]).chain_update(id).finalize()[..12])
}

impl Stakes {
    pub fn all(&self) -> BTreeMap<String, String> {
        self.0.borrow().iter().cloned().collect()
    }

    pub async fn none_left(&self) {
        let _ = self.0.subscribe().wait_for(Vec::is_empty).await;
    }
}

impl Registry {
    /// The stake is taken before the other replicas are asked, so two requests cannot both have the quota's last.
    pub async fn stake(&self, visit: &Visit, key: &str) -> Result<Stake> {
        let (team, mut counted) = (&visit.principal.team, BTreeMap::new());
        self.stakes.0.send_modify(|all| {
            all.push((key.to_owned(), team.clone()));
            counted.extend(all.iter().filter(|(_, whose)| whose == team).cloned());
        });
        let stake = Stake { all: self.stakes.0.clone(), key: key.to_owned() };
        if let Some(cluster) = &self.cluster {
            cluster.exchange().await;
            for (report, is_prompt) in cluster.reports() {
                // It is a retry, and the first try is there.
                if is_prompt && visit.placement.is_first && report.holdings.stakes.contains_key(key) {
                    return Err(visit.placement.refer(&report.replica));
                }
                counted.extend(report.holdings.stakes.clone().into_iter().filter(|(_, whose)| whose == team));
            }
        }
        match visit.principal.max_sessions {
            Some(most) if counted.len() > most as usize => {
                let message =
                    format!("the team {team} may have {most} sessions open or waiting (max_sessions); close one");
                Err(Error::new(Reason::LimitExceeded, message).with("limit", "max_sessions"))
            }
            _ => Ok(stake),
        }
    }
}
