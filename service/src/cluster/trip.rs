//! One request's way to another replica and back.

use std::sync::Arc;

use axum::{body::Body, extract::Request, response::Response};
use futures::{StreamExt, stream};
use http::{HeaderMap, StatusCode, Version, header, request::Parts};
use http_body_util::{BodyStream, StreamBody};
use hyper::body::{Body as _, Frame, Incoming};
use hyper_util::rt::TokioIo;
use tokio_util::task::task_tracker::TaskTrackerToken;
use tonic::Status;
use touchline_proto::{Error, Reason, Result};
use tracing::Instrument;

use super::{Cluster, Hop, Peer, link::Break};
use crate::layers::Protocol;

/// Streams that only look on. A draining replica does not wait for them.
const WATCHING: [&str; 2] = ["/WatchEvents", "/ReadTrace"];

pub struct Trip {
    cluster: Arc<Cluster>,
    peer: Arc<Peer>,
    /// The replica's, when the request set out.
    boot: Option<String>,
    /// It is for an open session, which goes with the replica's process.
    has_session: bool,
    _passing: Option<TaskTrackerToken>,
}

impl Trip {
    pub fn new(cluster: Arc<Cluster>, peer: Arc<Peer>, has_session: bool, head: &Parts) -> Self {
        let is_watching = WATCHING.iter().any(|rpc| head.uri.path().ends_with(rpc));
        let (boot, passing) =
            (peer.report().map(|it| it.boot.clone()), (!is_watching).then(|| cluster.passing.token()));
        Self { cluster, peer, boot, has_session, _passing: passing }
    }

    pub async fn send(
        &self,
        protocol: Protocol,
        hop: &Hop,
        head: &Parts,
        body: Body,
    ) -> Result<http::Response<Incoming>, Break> {
        let mut request = Request::new(body);
        (*request.method_mut(), *request.uri_mut()) = (head.method.clone(), head.uri.clone());
        *request.version_mut() = if protocol == Protocol::Grpc { Version::HTTP_2 } else { Version::HTTP_11 };
        let headers = request.headers_mut();
        *headers = head.headers.clone();
        // The page's origin has been checked here. A socket's address has to be the one that the client knows.
        headers.remove(header::ORIGIN);
        head.headers.get(header::HOST).inspect(|&host| _ = headers.entry("x-forwarded-host").or_insert(host.clone()));
        if protocol == Protocol::Grpc {
            headers.remove(header::CONTENT_LENGTH);
        }
        let sent = async {
            hop.add_to(request.headers_mut());
            self.cluster.link.send(&self.peer, request).await
        };
        let span = match tracing::Span::current().is_none() {
            true => tracing::Span::none(),
            false => tracing::info_span!("forward", otel.kind = "client", replica = self.peer.name),
        };
        sent.instrument(span).await
    }

    pub async fn has_died(&self) -> bool {
        self.cluster.has_died(&self.peer, self.boot.as_deref()).await
    }

    pub async fn explain(&self, broken: Break) -> Error {
        let replica = &self.peer.name;
        let error = if self.has_session && self.has_died().await {
            Error::new(Reason::SessionGone, format!("the session was lost with the replica {replica} ({broken})"))
        } else {
            Error::new(
                Reason::Unavailable,
                format!("the replica {replica}, which this is for, did not answer ({broken})"),
            )
        };
        Error { input_sent: broken.may_have_arrived, ..error }
    }

    /// The body ends with an error if the replica is lost in the middle of it.
    pub fn bring_back(
        self,
        protocol: Protocol,
        mut response: http::Response<Incoming>,
        upgrade: Option<hyper::upgrade::OnUpgrade>,
    ) -> Response {
        if let Some(client) = upgrade.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS) {
            let server = hyper::upgrade::on(&mut response);
            tokio::spawn(async move {
                let (mut client, mut server) = (TokioIo::new(client.await?), TokioIo::new(server.await?));
                tokio::select! { _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}, () = self.peer.lost() => {} }
                drop(self);
                Ok::<_, hyper::Error>(())
            });
            return response.map(|_| Body::empty());
        }
        // gRPC tells a failure by headers that end the stream.
        if response.body().is_end_stream() {
            return response.map(|_| Body::empty());
        }
        response.map(|body| {
            let frames = stream::unfold(Some((self, BodyStream::new(body))), move |state| async move {
                let (trip, mut frames) = state?;
                let next = tokio::select! {
                    biased;
                    frame = frames.next() => frame?.map_err(Break::of),
                    () = trip.peer.lost() => Err(Break::of("it has stopped answering")),
                };
                Some(match next {
                    Ok(frame) => (Ok(frame), Some((trip, frames))),
                    Err(broken) if protocol == Protocol::Grpc => {
                        let mut trailers = HeaderMap::new();
                        let _ = Status::from(trip.explain(broken).await).add_header(&mut trailers);
                        (Ok(Frame::trailers(trailers)), None)
                    }
                    Err(broken) => (Err(broken), None),
                })
            });
            Body::new(StreamBody::new(frames))
        })
    }
}
