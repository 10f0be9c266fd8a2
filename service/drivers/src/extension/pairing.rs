//! The secret that the service and the copies of the extension that it has written share.

use std::{
    env, fs,
    io::{self, Write},
    path::Path,
};

use hmac::{Hmac, KeyInit, Mac};
use serde::Serialize;
use sha2::Sha256;
use touchline_proto::{Error, Result};

const FILE: &str = "extension-secret";
const PORT_VARIABLE: &str = "TOUCHLINE_BRIDGE_PORT";
const DEFAULT_PORT: u16 = 52678;

#[derive(Clone, Serialize)]
pub struct Pairing {
    pub port: u16,
    secret: String,
}

impl Pairing {
    pub fn configured_port() -> Result<u16> {
        let Some(text) = env::var(PORT_VARIABLE).ok().filter(|text| !text.trim().is_empty()) else {
            return Ok(DEFAULT_PORT);
        };
        let port = text.trim().parse().ok().filter(|port| *port > 0);
        port.ok_or_else(|| Error::invalid(format!("{PORT_VARIABLE} is a port from 1 to 65535, not {text:?}")))
    }

    /// `None` until the extension has been written.
    pub fn load(data_dir: &Path) -> Result<Option<Self>> {
        let (port, file) = (Self::configured_port()?, data_dir.join(FILE));
        match fs::read_to_string(&file) {
            Ok(secret) => Ok(Some(Self { port, secret: secret.trim().to_owned() }).filter(|it| !it.secret.is_empty())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::invalid(format!("cannot read {}: {error}", file.display()))),
        }
    }

    pub fn load_or_create(data_dir: &Path) -> Result<Self> {
        if let Some(pairing) = Self::load(data_dir)? {
            return Ok(pairing);
        }
        let secret = [(); 2].map(|()| uuid::Uuid::new_v4().simple().to_string()).concat();
        write_privately(&data_dir.join(FILE), &secret)?;
        Ok(Self { port: Self::configured_port()?, secret })
    }

    /// What shows that `role` knows the secret.
    pub(super) fn proof(&self, role: &str, nonce: &str) -> String {
        let mac = Hmac::<Sha256>::new_from_slice(self.secret.as_bytes()).expect("a key may have any length");
        hex::encode(mac.chain_update(format!("{role} {nonce}")).finalize().into_bytes())
    }
}

/// Only its user can read the file.
pub(super) fn write_privately(file: &Path, text: &str) -> Result<()> {
    let write = || {
        let folder = file.parent().unwrap_or(file);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(text.as_bytes())?;
        io::Result::Ok(draft.persist(file).map(drop)?)
    };
    write().map_err(|error| Error::invalid(format!("cannot write {}: {error}", file.display())))
}
