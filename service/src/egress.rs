//! The SOCKS 5 proxy (RFC 1928) through which a shared service's browsers connect. It resolves each name itself and
//! goes only to the addresses that it has checked, so the rules hold for redirects, frames, workers and sockets alike.

use std::{
    env,
    future::ready,
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use http::Uri;
use hyper_util::{
    client::{
        legacy::connect::{HttpConnector, proxy::Tunnel},
        proxy::matcher::{Intercept, Matcher},
    },
    rt::TokioIo,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream, lookup_host},
    time::timeout,
};
use touchline_drivers::Proxy;
use touchline_engine::bounds::{Bounds, address_of};
use touchline_proto::{Error, Reason, Result};
use tower::{ServiceExt, service_fn};
use url::Host;

use crate::server::ACCEPT_PAUSE;

const VERSION: u8 = 5;
const CONNECT: u8 = 1;
const GREETING_TIME: Duration = Duration::from_secs(10);
/// A little less than browsers wait for a proxy.
const CONNECT_TIME: Duration = Duration::from_secs(25);

#[derive(Clone, Copy)]
enum Reply {
    Connected = 0,
    NotAllowed = 2,
    Unreachable = 4,
}

struct Egress {
    bounds: Arc<Bounds>,
    /// The HTTP proxy that this machine reaches others through.
    upstream: Matcher,
}

pub async fn start(bounds: Arc<Bounds>) -> io::Result<Proxy> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let proxy = Proxy { port: listener.local_addr()?.port(), is_only_way: bounds.rules.has_lists() };
    let named = env::var("TOUCHLINE_PROXY").map(|url| Matcher::builder().all(url).build());
    let egress = Arc::new(Egress { bounds, upstream: named.unwrap_or_else(|_| Matcher::from_env()) });
    tokio::spawn(async move {
        loop {
            match listener.accept().await {
                Ok((browser, _)) => drop(tokio::spawn(egress.clone().serve(browser))),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            }
        }
    });
    Ok(proxy)
}

async fn read_array<const N: usize>(browser: &mut TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    browser.read_exact(&mut bytes).await.map(|_| bytes)
}

async fn read_counted(browser: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; browser.read_u8().await?.into()];
    browser.read_exact(&mut bytes).await.map(|_| bytes)
}

async fn read_destination(browser: &mut TcpStream) -> io::Result<(Host, u16)> {
    let malformed = || io::Error::from(io::ErrorKind::InvalidData);
    (browser.read_u8().await? == VERSION).then_some(()).ok_or_else(malformed)?;
    let _ways_to_log_in = read_counted(browser).await?;
    browser.write_all(&[VERSION, 0]).await?;
    let host = match read_array(browser).await? {
        [VERSION, CONNECT, _, 1] => Host::Ipv4(read_array::<4>(browser).await?.into()),
        [VERSION, CONNECT, _, 4] => Host::Ipv6(read_array::<16>(browser).await?.into()),
        [VERSION, CONNECT, _, 3] => {
            let name = String::from_utf8(read_counted(browser).await?).map_err(|_| malformed())?;
            name.parse().map(Host::Ipv6).or_else(|_| Host::parse(&name)).map_err(|_| malformed())?
        }
        _ => return Err(malformed()),
    };
    Ok((host, browser.read_u16().await?))
}

/// Browsers resolve these names by themselves, and the system may not.
fn known_addresses(host: &Host, port: u16) -> Vec<SocketAddr> {
    match host {
        Host::Domain(name) if name.trim_end_matches('.').rsplit('.').next() == Some("localhost") => {
            vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
        }
        _ => address_of(host).map(|address| (address, port).into()).into_iter().collect(),
    }
}

fn unreachable(place: &str, cause: &dyn std::error::Error) -> Error {
    let cause = std::iter::successors(Some(cause), |cause| cause.source()).last().unwrap_or(cause);
    Error::new(Reason::NavigationFailed, format!("{place} cannot be reached: {cause}"))
}

async fn tunnel(upstream: Intercept, uri: Uri, place: &str) -> Result<TokioIo<TcpStream>> {
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    let tunnel =
        upstream.basic_auth().cloned().into_iter().fold(Tunnel::new(upstream.uri().clone(), tcp), Tunnel::with_auth);
    tunnel
        .oneshot(uri)
        .await
        .map_err(|error| unreachable(&format!("{place}, through the proxy {},", upstream.uri()), &error))
}

impl Egress {
    async fn serve(self: Arc<Self>, mut browser: TcpStream) -> io::Result<()> {
        browser.set_nodelay(true)?;
        let (host, port) = timeout(GREETING_TIME, read_destination(&mut browser)).await??;
        let connected = timeout(CONNECT_TIME, self.connect(&host, port)).await;
        let connected = connected.unwrap_or_else(|late| Err(unreachable(&format!("{host}:{port}"), &late)));
        let reply = match &connected {
            Ok(_) => Reply::Connected,
            Err(error) if error.reason == Reason::PermissionDenied => Reply::NotAllowed,
            Err(_) => Reply::Unreachable,
        };
        self.bounds.note(host, port, connected.as_ref().err().cloned());
        browser.write_all(&[VERSION, reply as u8, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
        match connected {
            Ok(server) => drop(copy_bidirectional(&mut browser, &mut server.into_inner()).await),
            Err(error) => tracing::debug!("{}", error.message),
        }
        Ok(())
    }

    async fn connect(&self, host: &Host, port: u16) -> Result<TokioIo<TcpStream>> {
        let (rules, place, mut addresses) = (&self.bounds.rules, format!("{host}:{port}"), known_addresses(host, port));
        // So that a name which is out of bounds is not even looked up.
        self.bounds.check_url(&format!("https://{place}"))?;
        let uri: Uri = format!("https://{place}").parse().map_err(|error| unreachable(&place, &error))?;
        let is_local = addresses.iter().any(|address| address.ip().is_loopback());
        if let Some(upstream) = self.upstream.intercept(&uri).filter(|_| !is_local) {
            rules.check(host, address_of(host), port)?;
            return tunnel(upstream, uri, &place).await;
        }
        if addresses.is_empty() {
            addresses.extend(lookup_host(&place).await.map_err(|error| unreachable(&place, &error))?);
        }
        let mut refusal = None;
        addresses.retain(|it| rules.check(host, Some(it.ip()), port).map_err(|error| refusal = Some(error)).is_ok());
        refusal.filter(|_| addresses.is_empty()).map_or(Ok(()), Err)?;
        // It races IPv6 against IPv4, as a browser would.
        let checked = service_fn(move |_| ready(Ok::<_, io::Error>(addresses.clone().into_iter())));
        let mut tcp = HttpConnector::new_with_resolver(checked);
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.oneshot(uri).await.map_err(|error| unreachable(&place, &error))
    }
}
