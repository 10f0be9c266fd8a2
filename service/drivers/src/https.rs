//! What every HTTP client of the service connects with.

use std::{sync::Arc, time::Duration};

use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, client::WantsClientCert, crypto::CryptoProvider};

pub type Connector = HttpsConnector<HttpConnector>;

pub fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "tonic uses ring too, and the other provider needs CMake to build")]
    rustls::crypto::ring::default_provider().into()
}

/// With no `authorities`, those of the system. A machine that has none can still speak plain HTTP.
pub fn trusting(authorities: Option<RootCertStore>) -> ConfigBuilder<ClientConfig, WantsClientCert> {
    let of_system = || {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        roots
    };
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    builder.expect("ring has the default versions").with_root_certificates(authorities.unwrap_or_else(of_system))
}

/// For both `http` and `https` URLs.
pub fn connector(config: ClientConfig, is_http2: bool, connect_time: Duration) -> Connector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(connect_time));
    let builder = HttpsConnectorBuilder::new().with_tls_config(config).https_or_http();
    if is_http2 { builder.enable_http2().wrap_connector(tcp) } else { builder.enable_http1().wrap_connector(tcp) }
}
