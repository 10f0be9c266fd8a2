//! The service's certificate, and the authority that it trusts for clients and other replicas.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, anyhow, ensure};
use hyper_util::{
    client::legacy,
    rt::{TokioExecutor, TokioTimer},
};
use parking_lot::Mutex;
use rustls::{
    ClientConfig, ConfigBuilder, RootCertStore, ServerConfig, SignatureScheme,
    client::{ResolvesClientCert, WantsClientCert},
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert, WebPkiClientVerifier},
    sign::CertifiedKey,
};
use tokio_rustls::TlsAcceptor;
use touchline_drivers::https::{self, provider};

const CONNECT_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, Default, clap::Args)]
#[group(id = "tls")]
#[command(next_help_heading = "TLS")]
pub struct Options {
    /// Serve TLS with this certificate chain, in PEM; it is read again when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The authority that signs the certificates of clients and replicas [default: for replicas, the system's]
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_ca: Option<PathBuf>,
    /// Take calls only from clients that have a certificate from --tls-ca, besides their token
    #[arg(long, requires = "tls_ca")]
    pub mutual_tls: bool,
}

pub struct Tls {
    pub acceptor: TlsAcceptor,
    /// For calls to other replicas.
    pub client: ClientConfig,
}

/// Follows its files, as cert-manager renews them in place.
#[derive(Debug)]
struct Identity {
    files: [PathBuf; 2],
    loaded: Mutex<([Option<SystemTime>; 2], Arc<CertifiedKey>)>,
}

fn read_pem<T: PemObject>(file: &Path, what: &str) -> Result<Vec<T>> {
    let read = || {
        let text = touchline_sdk::decode_text(&fs::read(file)?).map_err(|why| anyhow!(why))?;
        let found = T::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>()?;
        ensure!(!found.is_empty(), "it holds no {what} in PEM form");
        Ok(found)
    };
    read().with_context(|| format!("cannot use {}", file.display()))
}

fn authorities(file: &Path) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    let added = read_pem::<CertificateDer>(file, "certificate")?.into_iter().try_for_each(|it| roots.add(it));
    added.map(|()| roots).with_context(|| format!("cannot use {}", file.display()))
}

fn stamps(files: &[PathBuf; 2]) -> [Option<SystemTime>; 2] {
    files.each_ref().map(|file| fs::metadata(file).and_then(|it| it.modified()).ok())
}

impl Identity {
    fn load([cert, key]: &[PathBuf; 2]) -> Result<Arc<CertifiedKey>> {
        let (chain, private) = (read_pem(cert, "certificate")?, read_pem::<PrivateKeyDer>(key, "unencrypted key")?);
        let paired = CertifiedKey::from_der(chain, private[0].clone_key(), &provider());
        Ok(paired.with_context(|| format!("{} is not the key of {}", key.display(), cert.display()))?.into())
    }

    fn current(&self) -> Arc<CertifiedKey> {
        let (now, mut loaded) = (stamps(&self.files), self.loaded.lock());
        if std::mem::replace(&mut loaded.0, now) != now {
            match Self::load(&self.files) {
                Ok(renewed) => loaded.1 = renewed,
                Err(error) => tracing::warn!("the last sound certificate holds: {error:#}"),
            }
        }
        loaded.1.clone()
    }
}

impl ResolvesServerCert for Identity {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(self.current())
    }
}

impl ResolvesClientCert for Identity {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        Some(self.current())
    }

    fn has_certs(&self) -> bool {
        true
    }
}

impl Options {
    pub fn load(&self) -> Result<Option<Tls>> {
        let Some(files) = self.tls_cert.clone().zip(self.tls_key.clone()).map(<[_; 2]>::from) else { return Ok(None) };
        let identity = Arc::new(Identity { loaded: Mutex::new((stamps(&files), Identity::load(&files)?)), files });
        let verifier = match self.tls_ca.as_ref().filter(|_| self.mutual_tls) {
            // Probes and Appium have no certificate, so it is each route that insists on one.
            Some(file) => WebPkiClientVerifier::builder_with_provider(authorities(file)?.into(), provider())
                .allow_unauthenticated()
                .build()?,
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let server = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        let mut server = server.with_client_cert_verifier(verifier).with_cert_resolver(identity.clone());
        server.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        let client = trusting(self.tls_ca.as_deref())?.with_client_cert_resolver(identity);
        Ok(Some(Tls { acceptor: Arc::new(server).into(), client }))
    }
}

/// With no `authority`, those of the system.
pub fn trusting(authority: Option<&Path>) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>> {
    Ok(https::trusting(authority.map(authorities).transpose()?))
}

pub fn connector(config: ClientConfig, is_http2: bool) -> https::Connector {
    https::connector(config, is_http2, CONNECT_TIME)
}

pub fn http_client() -> legacy::Builder {
    let mut builder = legacy::Client::builder(TokioExecutor::new());
    builder.timer(TokioTimer::new()).pool_timer(TokioTimer::new());
    builder
}
