//! The layer that passes a request on to the replica that it is for.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::{Request, State},
    middleware::{Next, from_fn_with_state},
    response::Response,
};
use http::request::Parts;
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep};
use touchline_proto::{Error, MAX_MESSAGE_BYTES, Reason, Result};

use super::{
    Cluster, Hop, INSTANCE_DIGITS, Peer, Placement, Stored,
    subject::{self, Subject},
    trip::Trip,
};
use crate::{
    hub,
    layers::Protocol,
    visit::{Remote, Visit},
};

const REFERRAL_HEADER: &str = "touchline-referral";
/// Two replicas may refer to each other until their next reports.
const REFERRAL_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSES: u32 = 10;

pub async fn route(
    State((cluster, protocol)): State<(Arc<Cluster>, Protocol)>,
    request: Request,
    next: Next,
) -> Response {
    let (mut head, body) = request.into_parts();
    if let Some(hop) = Hop::of(&head.headers) {
        let (mut response, referral) = try_here(Placement::new(&hop, false), head, body, next).await;
        referral.and_then(|it| it.parse().ok()).map(|replica| response.headers_mut().insert(REFERRAL_HEADER, replica));
        return response;
    }
    let (subject, body) = match protocol {
        Protocol::Grpc => subject::of_grpc(&head, body).await,
        _ => (subject::of_webdriver(&head), body),
    };
    let hop = Hop { client: Remote::of(&head.extensions).address, ..Hop::default() };
    let owner = match &subject {
        _ if subject != Subject::None && !cluster.has_joined() => {
            Err(Error::new(Reason::Unavailable, "this replica has not found the others yet"))
        }
        Subject::NewSession if head.extensions.get::<Visit>().is_some() => {
            let placed = cluster.place(protocol, hop, head, body, next).await;
            return placed.unwrap_or_else(|error| protocol.refuse(error));
        }
        Subject::None | Subject::NewSession => Ok(None),
        Subject::Session(id) => Ok(cluster.owner_of(id)),
        Subject::Stored(stored) => cluster.keeper_of(stored).await,
        Subject::RunToJoin(id) => Ok(cluster.home_for(id).await),
    };
    let peer = match owner {
        Ok(Some(peer)) => peer,
        Ok(None) => return next.run(Request::from_parts(head, body)).await,
        Err(error) => return protocol.refuse(error),
    };
    let upgrade = head.extensions.remove::<hyper::upgrade::OnUpgrade>();
    let has_session = matches!(subject, Subject::Session(_));
    let trip = Trip::new(cluster, peer, has_session, &head);
    match trip.send(protocol, &hop, &head, body).await {
        Ok(response) => trip.bring_back(protocol, response, upgrade),
        Err(broken) => match trip.explain(broken).await {
            error if error.reason == Reason::SessionGone && hub::is_quitting(&head) => hub::has_quit(),
            error => protocol.refuse(error),
        },
    }
}

/// Appium fetches a staged app through the Service, which may lead to any replica.
pub fn route_apps(cluster: Arc<Cluster>, apps: Router) -> Router {
    let route = async |State(cluster): State<Arc<Cluster>>, request: Request, next: Next| {
        let file = request.uri().path().rsplit('/').next().unwrap_or_default();
        let Some(peer) = cluster.owner_of(file).filter(|_| Hop::of(request.headers()).is_none()) else {
            return next.run(request).await;
        };
        let head = request.into_parts().0;
        let trip = Trip::new(cluster, peer, false, &head);
        match trip.send(Protocol::Plain, &Hop::default(), &head, Body::empty()).await {
            Ok(response) => trip.bring_back(Protocol::Plain, response, None),
            Err(broken) => Protocol::Plain.refuse(trip.explain(broken).await),
        }
    };
    apps.layer(from_fn_with_state(cluster, route))
}

/// With the replica that the handler has referred to, if any.
async fn try_here(placement: Placement, mut head: Parts, body: Body, next: Next) -> (Response, Option<String>) {
    head.extensions.get_mut::<Visit>().into_iter().for_each(|visit| visit.placement = placement.clone());
    (next.run(Request::from_parts(head, body)).await, placement.referral())
}

impl Cluster {
    async fn place(
        self: Arc<Self>,
        protocol: Protocol,
        mut hop: Hop,
        head: Parts,
        body: Body,
        next: Next,
    ) -> Result<Response> {
        let too_large = format!("a request for a session may have {} MiB", MAX_MESSAGE_BYTES >> 20);
        let body = to_bytes(body, MAX_MESSAGE_BYTES).await.map_err(|_| Error::new(Reason::LimitExceeded, too_large))?;
        hop.key = uuid::Uuid::new_v4().to_string();
        let (_passing, began, mut peer, mut tries) = (self.passing.token(), Instant::now(), None, 0);
        loop {
            hop.waited_ms = began.elapsed().as_millis().try_into().unwrap_or(u32::MAX);
            let referral = match peer.map(|peer| Trip::new(self.clone(), peer, false, &head)) {
                None => {
                    match try_here(Placement::new(&hop, tries == 0), head.clone(), body.clone().into(), next.clone())
                        .await
                    {
                        (response, None) => return Ok(response),
                        (_, referral) => referral,
                    }
                }
                Some(trip) => match trip.send(protocol, &hop, &head, body.clone().into()).await {
                    Ok(response) => match response.headers().get(REFERRAL_HEADER) {
                        Some(replica) => replica.to_str().ok().map(str::to_owned),
                        None => return Ok(trip.bring_back(protocol, response, None)),
                    },
                    // A session that it has opened all the same is claimed by nobody, and so ends.
                    Err(broken) if !broken.may_have_arrived || trip.has_died().await => None,
                    Err(broken) => return Err(trip.explain(broken).await),
                },
            };
            peer = referral.and_then(|name| self.peers.lock().get(&name).cloned());
            sleep(REFERRAL_PAUSE * tries.min(LONGEST_PAUSES)).await;
            tries += 1;
        }
    }

    /// `None`: this replica, which is also the one to say that there is no such thing.
    pub async fn keeper_of(&self, stored: &Stored) -> Result<Option<Arc<Peer>>> {
        let named = match stored {
            Stored::Trace(id) | Stored::Session(id) if self.is_own(id) => return Ok(None),
            Stored::Trace(id) | Stored::Session(id) => self.owner_of(id),
            Stored::Run(id) => {
                let hosts =
                    |peer: &Arc<Peer>| peer.report().is_some_and(|it| it.holdings.runs.iter().any(|run| run.id == *id));
                self.peers().into_iter().find(hosts)
            }
        };
        if named.is_some() {
            return Ok(named);
        }
        if let Some(resident) = self.resident()
            && resident.has(stored.clone()).await
        {
            return Ok(None);
        }
        let (found, silent) = self.search(stored).await;
        let names_replica = matches!(stored, Stored::Trace(id) if id.find('-') == Some(INSTANCE_DIGITS));
        match (found, silent) {
            (None, Some(replica)) => Err(format!("it may be on the replica {replica}, which does not answer")),
            (None, None) if names_replica => Err("the replica that keeps that trace is not running".to_owned()),
            (found, _) => Ok(found),
        }
        .map_err(|message| Error::new(Reason::Unavailable, message))
    }

    /// Runners that join a new run at the same time, through different replicas, choose the same one.
    async fn home_for(&self, run_id: &str) -> Option<Arc<Peer>> {
        let stored = Stored::Run(run_id.to_owned());
        if let Ok(Some(keeper)) = self.keeper_of(&stored).await {
            return Some(keeper);
        }
        let resident = self.resident()?;
        let is_open = resident.holdings().is_open;
        if resident.has(stored).await {
            return None;
        }
        let others =
            self.peers().into_iter().filter(|it| it.is_prompt() && it.report().is_some_and(|it| it.holdings.is_open));
        let weight = |peer: &Option<Arc<Peer>>| {
            Sha256::new_with_prefix(run_id).chain_update(peer.as_ref().map_or(self.replica(), |it| &it.name)).finalize()
        };
        others.map(Some).chain(is_open.then_some(None)).max_by_key(weight)?
    }
}
