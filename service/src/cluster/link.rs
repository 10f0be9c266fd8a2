//! HTTP between replicas.

use std::{error::Error, io, time::Duration};

use axum::body::{Body, Bytes, to_bytes};
use http::{HeaderValue, Request, Response, Version, header};
use hyper::body::Incoming;
use hyper_util::client::legacy::{self, Client};
use serde::{Serialize, de::DeserializeOwned};
use touchline_drivers::https::Connector;
use touchline_proto::{CONNECTION_WINDOW, MAX_MESSAGE_BYTES, clip};

use super::{Peer, Proof, internal};
use crate::tls;

/// Why another replica gave no answer.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Break {
    pub cause: String,
    /// Nothing listens at its address.
    pub is_refused: bool,
    pub may_have_arrived: bool,
}

impl Break {
    pub fn of(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), is_refused: false, may_have_arrived: true }
    }
}

impl From<legacy::Error> for Break {
    fn from(error: legacy::Error) -> Self {
        let causes = || std::iter::successors(Some(&error as &(dyn Error + 'static)), |cause| (*cause).source());
        let is_refusal = |cause: &io::Error| cause.kind() == io::ErrorKind::ConnectionRefused;
        Self {
            cause: causes().last().map(ToString::to_string).unwrap_or_default(),
            is_refused: causes().filter_map(|cause| cause.downcast_ref()).any(is_refusal),
            may_have_arrived: !error.is_connect(),
        }
    }
}

#[derive(Clone)]
pub struct Link {
    /// For WebDriver, whose requests may become sockets, and for reports, which must not wait behind a large trace.
    http1: Client<Connector, Body>,
    http2: Client<Connector, Body>,
    authorization: HeaderValue,
    proof: Proof,
}

impl Link {
    pub fn new(tls: rustls::ClientConfig, token: &str, period: Duration) -> anyhow::Result<Self> {
        let mut multiplexing = tls::http_client();
        multiplexing.http2_only(true).http2_initial_connection_window_size(CONNECTION_WINDOW);
        multiplexing
            .http2_keep_alive_interval(period)
            .http2_keep_alive_timeout(period * 2)
            .http2_keep_alive_while_idle(true);
        let mut authorization = HeaderValue::try_from(format!("Bearer {token}"))?;
        authorization.set_sensitive(true);
        Ok(Self {
            // Well before the server would close a connection that is idle.
            http1: tls::http_client()
                .pool_idle_timeout(Duration::from_secs(10))
                .build(tls::connector(tls.clone(), false)),
            http2: multiplexing.build(tls::connector(tls, true)),
            authorization,
            proof: Proof::new(token),
        })
    }

    async fn send_regardless(&self, peer: &Peer, mut request: Request<Body>) -> Result<Response<Incoming>, Break> {
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        *request.uri_mut() = format!("{}{path}", peer.url()).parse().map_err(Break::of)?;
        request.headers_mut().remove(header::HOST);
        self.proof.add_to(request.headers_mut());
        let client = if request.version() == Version::HTTP_2 { &self.http2 } else { &self.http1 };
        Ok(client.request(request).await?)
    }

    /// It waits for as long as the replica is not lost.
    pub async fn send(&self, peer: &Peer, request: Request<Body>) -> Result<Response<Incoming>, Break> {
        if peer.lost_for().is_some() {
            return Err(Break { may_have_arrived: false, ..Break::of("it is down") });
        }
        tokio::select! {
            answer = self.send_regardless(peer, request) => answer,
            () = peer.lost() => Err(Break::of("it has stopped answering")),
        }
    }

    /// To one of the routes of `internal`, as the service itself.
    pub async fn post(&self, peer: &Peer, route: &str, body: Bytes) -> Result<Bytes, Break> {
        let request = Request::post(format!("{}/{route}", internal::ROOT))
            .header(header::AUTHORIZATION, self.authorization.clone())
            .header(header::CONTENT_TYPE, "application/json");
        let (head, body) =
            self.send_regardless(peer, request.body(body.into()).map_err(Break::of)?).await?.into_parts();
        let body = to_bytes(Body::new(body), MAX_MESSAGE_BYTES).await.map_err(Break::of)?;
        match head.status.is_success() {
            true => Ok(body),
            false => {
                Err(Break::of(format!("it said {} {}", head.status, clip(String::from_utf8_lossy(&body).trim(), 300))))
            }
        }
    }

    pub async fn ask<A: DeserializeOwned>(
        &self,
        peer: &Peer,
        route: &str,
        question: &impl Serialize,
    ) -> Result<A, Break> {
        let answer = self.post(peer, route, serde_json::to_vec(question).map_err(Break::of)?.into()).await?;
        serde_json::from_slice(&answer).map_err(Break::of)
    }
}
