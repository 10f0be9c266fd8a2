//! What replicas ask of each other besides their clients' calls: each route, and its client.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, Request, State},
    middleware::{Next, from_fn},
    response::Response,
    routing::post,
};
use futures::{Stream, TryStreamExt, future::join_all};
use prost::Message;
use touchline_proto::{
    Error, MAX_MESSAGE_BYTES, Reason, Result,
    v1::{ReportAttemptRequest, Trace},
};

use super::{Cluster, Hop, Peer, Report, Resident, Stored};
use crate::{layers::Protocol, registry::Registry, visit::Visit};

pub const ROOT: &str = "/cluster";

/// What came of an attempt's end on a replica that is not its run's home.
#[derive(Clone, Message)]
pub struct AttemptEnding {
    /// With that replica's secrets masked.
    #[prost(string, tag = 1)]
    pub error: String,
    #[prost(message, optional, tag = 2)]
    pub trace: Option<Trace>,
    /// A session there has recorded into it.
    #[prost(bool, tag = 3)]
    pub was_open: bool,
}

type Answer<T> = Result<T, Response>;

pub fn routes(registry: Arc<Registry>) -> Router {
    let report = async |State(registry): State<Arc<Registry>>, Json(report): Json<Report>| {
        Json(registry.cluster.as_ref().map(|cluster| cluster.be_greeted(report)))
    };
    let has =
        async |State(registry): State<Arc<Registry>>, Json(stored): Json<Stored>| Json(registry.has(stored).await);
    let app =
        async |State(registry): State<Arc<Registry>>, Json(id): Json<String>| Json(registry.farm.apps.names(&id).ok());
    let routes = Router::new().route("/report", post(report)).route("/has", post(has)).route("/app", post(app));
    let routes = routes.route("/attempt", post(end_attempt)).layer(DefaultBodyLimit::max(MAX_MESSAGE_BYTES));
    Router::new().nest(ROOT, routes.layer(from_fn(require_replica))).with_state(registry)
}

async fn require_replica(request: Request, next: Next) -> Response {
    match Visit::of(request.extensions()).is_ok_and(|visit| visit.principal.is_service()) {
        true => next.run(request).await,
        false => Protocol::Plain.refuse(Error::new(Reason::PermissionDenied, "this is for the service's own token")),
    }
}

async fn end_attempt(State(registry): State<Arc<Registry>>, body: Bytes) -> Answer<Vec<u8>> {
    let ended = async {
        let report = ReportAttemptRequest::decode(body).map_err(|error| Error::invalid(error.to_string()))?;
        registry.runs.end_as_guest(report).await
    };
    ended.await.map(|ending| ending.encode_to_vec()).map_err(|error| Protocol::Plain.refuse(error))
}

impl Cluster {
    /// Waits for each replica's answer for as long as it is not lost.
    async fn post_to_all(&self, route: &str, body: Bytes) -> Vec<(Arc<Peer>, Option<Bytes>)> {
        let post = |peer: Arc<Peer>| {
            let body = body.clone();
            async move {
                let answer = tokio::select! {
                    biased;
                    () = peer.lost() => None,
                    answer = self.link.post(&peer, route, body) => answer.ok(),
                };
                (peer, answer)
            }
        };
        join_all(self.peers().into_iter().map(post)).await
    }

    /// The replica that has it, and the name of one that did not answer.
    pub(super) async fn search(&self, stored: &Stored) -> (Option<Arc<Peer>>, Option<String>) {
        let answers = self.post_to_all("has", serde_json::json!(stored).to_string().into()).await;
        let silent = answers.iter().find(|(_, answer)| answer.is_none()).map(|(peer, _)| peer.name.clone());
        (answers.into_iter().find(|(_, answer)| answer.as_deref() == Some(b"true")).map(|(peer, _)| peer), silent)
    }

    /// Of a replica that had the attempt open. One that does not answer ends it when the run has ended.
    pub async fn end_attempt(&self, report: &ReportAttemptRequest) -> Option<AttemptEnding> {
        let answers = self.post_to_all("attempt", report.encode_to_vec().into()).await;
        answers.into_iter().filter_map(|(_, answer)| AttemptEnding::decode(answer?).ok()).find(|it| it.was_open)
    }

    /// The name and the bytes of an app that another replica has staged. `None` if none can give it.
    pub async fn fetch_app(&self, id: &str) -> Option<(String, impl Stream<Item = Result<Vec<u8>>> + Unpin + use<>)> {
        let peer = self.owner_of(id).filter(|peer| peer.is_prompt())?;
        let (name, file) = self.link.ask::<Option<(String, String)>>(&peer, "app", &id).await.ok()??;
        let mut request = http::Request::get(format!("/apps/{file}")).body(Body::empty()).ok()?;
        Hop::default().add_to(request.headers_mut());
        let response = self.link.send(&peer, request).await.ok().filter(|it| it.status().is_success())?;
        let broken = |error| Error::new(Reason::Unavailable, format!("the app did not come from its replica: {error}"));
        Some((name, Body::new(response.into_body()).into_data_stream().map_ok(Vec::from).map_err(broken)))
    }
}
