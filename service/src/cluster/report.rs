//! What replicas tell each other. Replicas of two releases meet during an upgrade, so each field has a default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub replica: String,
    pub url: String,
    pub boot: String,
    /// It rises, so that a report which was overtaken on its way is ignored.
    pub serial: u64,
    pub holdings: Holdings,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Holdings {
    /// It takes new sessions.
    pub is_open: bool,
    pub free_seats: usize,
    /// The pools that it serves, each with the names of its free devices.
    pub pools: BTreeMap<String, Vec<String>>,
    /// The Appium sessions that may be open on those pools' devices.
    pub appium_sessions: Vec<String>,
    /// One for each session that is open or asked for.
    pub stakes: Vec<Claim>,
    /// The runs that runners have joined on it.
    pub runs: Vec<HostedRun>,
}

/// What another replica needs to record a run's attempts.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HostedRun {
    pub id: String,
    pub owner: String,
    pub retention: i32,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    /// Of its request.
    pub key: String,
    pub team: String,
    /// Otherwise it is still being counted against the team's quota.
    pub is_granted: bool,
}
