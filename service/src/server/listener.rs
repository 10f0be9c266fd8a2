//! Accepts connections. tonic's own server cannot hand one over to a WebSocket.

use std::{io, net::IpAddr, time::Duration};

use axum::Router;
use futures::{Stream, StreamExt};
use http::{HeaderValue, header::HOST};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::{
        conn::auto,
        graceful::{GracefulShutdown, Watcher},
    },
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    time::timeout,
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use crate::visit::Remote;

/// After a failure, such as for want of file descriptors.
pub const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// Calls under way on one connection, such as that from another replica.
const MAX_STREAMS: u32 = 10_000;
/// So that a client whose machine has vanished does not keep its run going.
const PING_INTERVAL: Duration = Duration::from_secs(60);

pub trait Connection: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<C: AsyncRead + AsyncWrite + Unpin + Send + 'static> Connection for C {}

async fn answer(connection: impl Connection, remote: Remote, is_secure: bool, routes: Router, watcher: Watcher) {
    let mut builder = auto::Builder::new(TokioExecutor::new());
    // Without a timer, a client could take for ever over its headers.
    builder.http1().timer(TokioTimer::new());
    // One on this machine may be stopped in a debugger.
    let pings = remote.address.filter(|address| !address.is_loopback()).map(|_| PING_INTERVAL);
    builder
        .http2()
        .timer(TokioTimer::new())
        .max_concurrent_streams(MAX_STREAMS)
        .keep_alive_interval(pings)
        .keep_alive_timeout(PING_INTERVAL * 10);
    let service = ServiceExt::<http::Request<hyper::body::Incoming>>::map_request(
        routes,
        move |mut request: http::Request<_>| {
            request.extensions_mut().insert(remote);
            // For the addresses that are given back to the client.
            let scheme = HeaderValue::from_static(if is_secure { "https" } else { "http" });
            request.headers_mut().entry("x-forwarded-proto").or_insert(scheme);
            if let Some(authority) = request.uri().authority().and_then(|it| it.as_str().parse().ok()) {
                request.headers_mut().entry(HOST).or_insert(authority);
            }
            request
        },
    );
    let served = builder.serve_connection_with_upgrades(TokioIo::new(connection), TowerToHyperService::new(service));
    let _ = watcher.watch(served.into_owned()).await;
}

pub async fn serve(
    incoming: impl Stream<Item = io::Result<(impl Connection, Option<IpAddr>)>>,
    tls: Option<TlsAcceptor>,
    routes: Router,
    stopped: CancellationToken,
) {
    let graceful = GracefulShutdown::new();
    let mut incoming = Box::pin(incoming.take_until(stopped.cancelled()));
    while let Some(accepted) = incoming.next().await {
        let Ok((connection, address)) =
            accepted.inspect_err(|error| tracing::warn!(%error, "a connection was not accepted"))
        else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let (tls, routes, watcher) = (tls.clone(), routes.clone(), graceful.watcher());
        tokio::spawn(async move {
            let Some(tls) = tls else {
                return answer(connection, Remote { address, is_certified: false }, false, routes, watcher).await;
            };
            match timeout(HANDSHAKE_TIME, tls.accept(connection)).await.unwrap_or_else(|late| Err(late.into())) {
                Ok(secured) => {
                    let is_certified = secured.get_ref().1.peer_certificates().is_some();
                    answer(secured, Remote { address, is_certified }, true, routes, watcher).await;
                }
                Err(error) => tracing::debug!(%error, ?address, "a TLS handshake failed"),
            }
        });
    }
    drop(incoming);
    graceful.shutdown().await;
}
