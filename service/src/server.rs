//! Wires the drivers, the registry, the store and the layers to a socket.

mod listener;

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::Router;
use futures::{FutureExt, TryStreamExt, future::BoxFuture};
use tokio::{net::TcpListener, time::timeout};
use tokio_util::sync::CancellationToken;
use tonic::transport::server::TcpIncoming;
use touchline_drivers::{
    Proxy, Scratch,
    chromium::Chromium,
    extension::Extension,
    webdriver::{Kind, Local},
};
use touchline_engine::{
    Access,
    bounds::{Bounds, Rule},
    driver::Driver,
};
use touchline_trace::{Limits, Store};

pub use self::listener::ACCEPT_PAUSE;
use crate::{
    cluster::{self, Cluster, Proof},
    config, dashboard, egress,
    farm::{Capacity, Farm},
    grpc, hub,
    layers::{Door, Layers, Protocol},
    probes,
    registry::{Confinement, Registry},
    runs::Runs,
    teams::Teams,
    telemetry::Metrics,
    tls,
};

/// How long clients get to read their last answers.
const PARTING_TIME: Duration = Duration::from_millis(500);

pub struct Settings {
    /// `None`: a local socket.
    pub listen: Option<String>,
    pub data_dir: PathBuf,
    pub config: config::Location,
    pub token: String,
    pub access: Access,
    pub capacity: Capacity,
    pub warm: usize,
    pub limits: Limits,
    pub sharing: Sharing,
}

/// What only a service for many needs.
#[derive(Default)]
pub struct Sharing {
    pub call_rate: Option<u32>,
    pub hosts: Vec<Rule>,
    pub origins: Vec<String>,
    pub tls: tls::Options,
    pub cluster: Option<cluster::Settings>,
}

/// How a service is asked to end.
#[derive(Clone, Default)]
pub struct Stop {
    /// Once its sessions have ended by themselves.
    pub gently: CancellationToken,
    pub now: CancellationToken,
}

fn drivers(settings: &Settings, scratch: &Arc<Scratch>, proxy: Option<Proxy>) -> Vec<Arc<dyn Driver>> {
    let chromium = Chromium::new(scratch.clone(), settings.data_dir.join("profiles"), settings.warm, proxy);
    let mut all: Vec<Arc<dyn Driver>> = vec![Arc::new(chromium)];
    all.extend(Kind::ALL.map(|kind| Arc::new(Local::new(kind, proxy, scratch.clone())) as _));
    all.push(Arc::new(Extension::new(scratch.clone(), settings.data_dir.clone())));
    all
}

async fn confinement(config: &config::Location) -> Result<Confinement> {
    let bounds = Arc::new(Bounds::new(config.load()?.network, true));
    let proxy = egress::start(bounds.clone()).await.context("cannot start the browsers' proxy")?;
    Ok(Confinement { bounds, proxy })
}

async fn registry(settings: &Settings, scratch: &Arc<Scratch>, cluster: Option<Arc<Cluster>>) -> Result<Arc<Registry>> {
    let Settings { data_dir, config, token, access, capacity, limits, .. } = settings;
    let confinement = if *access == Access::Shared { Some(confinement(config).await?) } else { None };
    let drivers = drivers(settings, scratch, confinement.as_ref().map(|it| it.proxy));
    let farm = Farm::new(config.clone(), data_dir, scratch.clone(), *access, *capacity, cluster.clone());
    let store = Store::new(data_dir.join("traces"), *limits).with_id_prefix(cluster::id_prefix(cluster.as_deref()));
    let runs = Runs::new(store, data_dir.clone(), token.clone(), cluster.clone());
    Ok(Arc::new(Registry::new(drivers, runs.into(), farm.into(), confinement, cluster)))
}

async fn routes(registry: &Arc<Registry>, layers: &Layers) -> Router {
    let (mut apps, mut plain) = (registry.farm.apps.routes(), probes::metrics(layers.metrics.clone()));
    if let Some(cluster) = &registry.cluster {
        (apps, plain) = (cluster::route_apps(cluster.clone(), apps), plain.merge(cluster::routes(registry.clone())));
    }
    let grpc = layers.around(Protocol::Grpc, grpc::routes(registry.clone()).await);
    let others = (layers.around(Protocol::WebDriver, hub::routes(registry.clone(), layers.teams.clone())))
        .merge(layers.around(Protocol::Plain, plain))
        .merge(layers.behind_door(Protocol::Plain, dashboard::routes()))
        .merge(probes::health(registry.clone()))
        .merge(apps);
    others.reset_fallback().merge(grpc)
}

/// Serves until it is stopped. `announce` gets the URL, or the socket's path, once calls are taken.
pub async fn run(mut settings: Settings, metrics: Arc<Metrics>, announce: impl FnOnce(&str), stop: Stop) -> Result<()> {
    let Sharing { call_rate, mut hosts, origins, tls, cluster } = std::mem::take(&mut settings.sharing);
    let scratch = Arc::new(Scratch::create().context("cannot make a temporary folder")?);
    let (acceptor, client_tls) = tls.load()?.map(|tls| (tls.acceptor, tls.client)).unzip();
    let stopped = CancellationToken::new();
    let (address, serve): (_, Box<dyn FnOnce(Router) -> BoxFuture<'static, ()> + Send>) = match &settings.listen {
        #[cfg(unix)]
        None => {
            let (path, stopped) = (scratch.path().join("grpc"), stopped.clone());
            let listener = tokio::net::UnixListener::bind(&path)
                .with_context(|| format!("cannot listen on {}", path.display()))?;
            let incoming = tokio_stream::wrappers::UnixListenerStream::new(listener).map_ok(|it| (it, None));
            (path.display().to_string(), Box::new(|routes| listener::serve(incoming, None, routes, stopped).boxed()))
        }
        listen => {
            let (address, stopped) = (listen.as_deref().unwrap_or("127.0.0.1:0"), stopped.clone());
            let listener = TcpListener::bind(address).await;
            let listener = listener.with_context(|| {
                format!("cannot listen on {address}; --listen takes a free HOST:PORT, such as 127.0.0.1:7421")
            })?;
            let url = format!("{}://{}", if acceptor.is_some() { "https" } else { "http" }, listener.local_addr()?);
            let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
            let incoming =
                incoming.map_ok(|it| (it.peer_addr().ok().map(|peer| peer.ip()), it)).map_ok(|(ip, it)| (it, ip));
            (url, Box::new(|routes| listener::serve(incoming, acceptor, routes, stopped).boxed()))
        }
    };
    let cluster = cluster.map(|it| Cluster::new(it, &address, &settings.token, client_tls)).transpose()?.map(Arc::new);
    hosts.extend(cluster.iter().filter_map(|cluster| cluster.own_host()));
    let door = Door { hosts, origins, needs_certificate: tls.mutual_tls, replicas: Proof::new(&settings.token) };
    let registry = registry(&settings, &scratch, cluster.clone()).await?;
    metrics.watch(&registry);
    let teams = Arc::new(Teams::new(&settings.token, call_rate));
    if settings.listen.is_some() {
        registry.farm.config().iter().try_for_each(|config| teams.check_apart(&config.tokens))?;
        tokio::spawn(stopped.clone().run_until_cancelled_owned(teams.clone().follow(registry.farm.clone())));
    }
    let layers = Layers { door: door.into(), teams, metrics, cluster: cluster.clone() };
    let serving = tokio::spawn(serve(routes(&registry, &layers).await));

    let joined = async {
        match &cluster {
            Some(cluster) => cluster::join(cluster, &registry).await.map(Some),
            None => Ok(None),
        }
    };
    let joined = stop.now.run_until_cancelled(joined).await.unwrap_or(Ok(None));
    if joined.is_ok() {
        announce(&address);
        stop.now.run_until_cancelled(stop.gently.cancelled().then(|()| registry.drain())).await;
    }
    registry.shut_down().await;
    let left = async {
        if let Some(membership) = joined? {
            membership.leave().await;
        }
        Ok(())
    };
    let outcome = left.await;
    stopped.cancel();
    let _ = timeout(PARTING_TIME, serving).await;
    // For a session that was still starting.
    registry.shut_down().await;
    // Tasks that are still winding down may hold the folder.
    let _ = std::fs::remove_dir_all(scratch.path());
    outcome
}
