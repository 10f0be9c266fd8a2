//! How a request for a session finds its replica. One that cannot serve it names a better one, and the replica that
//! the client called asks there, so the request is never more than one hop away.

use std::{net::IpAddr, sync::Arc, time::Duration};

use http::{HeaderMap, HeaderValue};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use touchline_proto::{Error, Reason};
use touchline_sdk::token;

const HOP_HEADER: &str = "touchline-hop";
const PROOF_HEADER: &str = "touchline-replica";

/// Shows that a request is from a replica, while its token is the client's.
#[derive(Clone)]
pub struct Proof(String);

impl Proof {
    pub fn new(service_token: &str) -> Self {
        Self(hex::encode(Sha256::new_with_prefix(PROOF_HEADER).chain_update(service_token).finalize()))
    }

    pub(super) fn add_to(&self, headers: &mut HeaderMap) {
        self.0.parse().into_iter().for_each(|proof| _ = headers.insert(PROOF_HEADER, proof));
    }

    /// Takes a hop off the request of anyone else.
    pub fn screen(&self, headers: &mut HeaderMap) {
        let shown = headers.remove(PROOF_HEADER);
        if !shown.is_some_and(|shown| token::is_same(shown.to_str().unwrap_or_default(), &self.0)) {
            headers.remove(HOP_HEADER);
        }
    }
}

/// What a replica adds to a request that it passes on.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Hop {
    pub client: Option<IpAddr>,
    pub key: String,
    pub waited_ms: u32,
}

impl Hop {
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        Some(serde_json::from_slice(headers.get(HOP_HEADER)?.as_bytes()).unwrap_or_default())
    }

    pub(super) fn add_to(&self, headers: &mut HeaderMap) {
        let value = serde_json::to_vec(self).ok().and_then(|json| json.try_into().ok());
        headers.insert(HOP_HEADER, value.unwrap_or(HeaderValue::from_static("{}")));
        touchline_drivers::pass_on_trace(headers);
    }
}

/// One try at one replica.
#[derive(Debug, Clone, Default)]
pub struct Placement {
    /// The same for all tries of a request. Empty outside a cluster.
    pub key: String,
    /// In the queues of earlier tries.
    pub waited: Duration,
    /// Only the first try moves just because another replica has more room.
    pub is_first: bool,
    referral: Arc<Mutex<Option<String>>>,
}

impl Placement {
    pub(super) fn new(hop: &Hop, is_first: bool) -> Self {
        let waited = Duration::from_millis(hop.waited_ms.into());
        Self { key: hop.key.clone(), waited, is_first, referral: Arc::default() }
    }

    /// Gives the error that ends this try.
    pub fn refer(&self, replica: &str) -> Error {
        *self.referral.lock() = Some(replica.to_owned());
        Error::new(Reason::Unavailable, format!("this request is for the replica {replica}"))
    }

    pub(super) fn referral(&self) -> Option<String> {
        self.referral.lock().clone()
    }
}
