//! Wires the drivers, the registry, the store and the layers to a socket.

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::Router;
use futures::{FutureExt, Stream, StreamExt};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::{conn::auto, graceful::GracefulShutdown},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
};
use tokio_util::sync::CancellationToken;
use tonic::transport::server::TcpIncoming;
use touchline_drivers::{
    Scratch,
    chromium::Chromium,
    extension::Extension,
    webdriver::{Kind, Local},
};
use touchline_engine::{Access, driver::Driver};
use touchline_trace::{Limits, Store};

use crate::{config, dashboard, farm::Farm, grpc, hub, layers, registry::Registry, runs::Runs};

/// How long clients get to read their last answers.
const DRAIN_TIME: Duration = Duration::from_millis(500);
/// After a failure, such as for want of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub struct Settings {
    /// `None`: a local socket.
    pub listen: Option<String>,
    pub data_dir: PathBuf,
    pub config: config::Location,
    pub token: String,
    pub access: Access,
    pub max_sessions: usize,
    pub warm: usize,
    pub limits: Limits,
}

/// Serves until `stop_asked`. `announce` gets the URL, or the socket's path, once calls are taken.
pub async fn run(settings: Settings, announce: impl FnOnce(&str), stop_asked: impl Future<Output = ()>) -> Result<()> {
    let Settings { listen, data_dir, config, token, access, max_sessions, warm, limits } = settings;
    let scratch = Arc::new(Scratch::create().context("cannot make a temporary folder")?);
    let mut drivers: Vec<Arc<dyn Driver>> =
        vec![Arc::new(Chromium::new(scratch.clone(), data_dir.join("profiles"), warm))];
    drivers.extend(Kind::ALL.map(|kind| Arc::new(Local::new(kind, scratch.clone())) as _));
    drivers.push(Arc::new(Extension::new(scratch.clone(), data_dir.clone())));
    let farm = Arc::new(Farm::new(config, &data_dir, scratch.clone(), access, max_sessions));
    if listen.is_some() {
        farm.wake();
    }
    let apps = farm.apps.routes();
    let runs = Arc::new(Runs::new(Store::new(data_dir.join("traces"), limits), data_dir, token.clone()));
    let registry = Arc::new(Registry::new(drivers, runs, farm, access));

    let stopped = CancellationToken::new();
    let hub = hub::routes(registry.clone(), token.clone());
    let routes =
        layers::guard(grpc::routes(registry.clone()).await?, token).merge(dashboard::routes()).merge(apps).merge(hub);
    let mut serving = match listen {
        #[cfg(unix)]
        None => {
            let path = scratch.path().join("grpc");
            let listener = tokio::net::UnixListener::bind(&path)
                .with_context(|| format!("cannot listen on {}", path.display()))?;
            announce(&path.display().to_string());
            let incoming = tokio_stream::wrappers::UnixListenerStream::new(listener);
            serve(incoming, routes, &stopped).boxed()
        }
        _ => {
            let address = listen.as_deref().unwrap_or("127.0.0.1:0");
            let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
            announce(&format!("http://{}", listener.local_addr()?));
            serve(TcpIncoming::from(listener).with_nodelay(Some(true)), routes, &stopped).boxed()
        }
    };
    tokio::select! {
        () = &mut serving => {}
        () = stop_asked => {
            stopped.cancel();
            let _ = tokio::join!(registry.shut_down(), tokio::time::timeout(DRAIN_TIME, serving));
        }
    }
    registry.shut_down().await;
    // Tasks that are still winding down may hold the folder.
    let _ = std::fs::remove_dir_all(scratch.path());
    Ok(())
}

/// tonic's own server cannot hand a connection over to a WebSocket.
async fn serve<C: AsyncRead + AsyncWrite + Unpin + Send + 'static>(
    incoming: impl Stream<Item = io::Result<C>>,
    routes: Router,
    stopped: &CancellationToken,
) {
    let (mut builder, graceful) = (auto::Builder::new(TokioExecutor::new()), GracefulShutdown::new());
    // Without a timer, a client could take for ever over its headers.
    builder.http1().timer(TokioTimer::new());
    builder.http2().max_concurrent_streams(None);
    let mut incoming = std::pin::pin!(incoming.take_until(stopped.cancelled()));
    while let Some(accepted) = incoming.next().await {
        match accepted {
            Ok(connection) => {
                let service = TowerToHyperService::new(routes.clone());
                let served = builder.serve_connection_with_upgrades(TokioIo::new(connection), service);
                tokio::spawn(graceful.watch(served.into_owned()));
            }
            Err(error) => {
                tracing::warn!(%error, "a connection was not accepted");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
    graceful.shutdown().await;
}
