//! The certificates that a client trusts and shows.

use std::path::PathBuf;

use tonic::transport::{Certificate, ClientTlsConfig, Identity};
use touchline_proto::{Error, Result};

use crate::files::file_error;

/// For an `https` URL. All are PEM files.
#[derive(Debug, Clone, Default)]
pub struct Tls {
    /// The authority that signed the service's certificate. `None`: those that the system trusts.
    pub ca: Option<PathBuf>,
    /// With `key`, for a service that asks for mutual TLS.
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

fn read(file: &PathBuf) -> Result<Vec<u8>> {
    let bytes = std::fs::read(file).map_err(|error| file_error("read", file, error))?;
    let text = crate::decode_text(&bytes).ok().filter(|text| text.contains("-----BEGIN "));
    text.map(String::into_bytes).ok_or_else(|| file_error("use", file, "it is not in PEM form"))
}

impl Tls {
    pub(crate) fn config(&self) -> Result<ClientTlsConfig> {
        let trusting = match &self.ca {
            Some(file) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(file)?)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        match (&self.cert, &self.key) {
            (Some(cert), Some(key)) => Ok(trusting.identity(Identity::from_pem(read(cert)?, read(key)?))),
            (None, None) => Ok(trusting),
            _ => Err(Error::invalid("TOUCHLINE_TLS_CERT and TOUCHLINE_TLS_KEY are set together")),
        }
    }
}
