//! The token that guards a TCP port. Loopback needs one too, since any page under test can reach it.

use std::{env, fs, io::Write, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, header::AUTHORIZATION};
use subtle::ConstantTimeEq;
use touchline_proto::{Error, Result};

use crate::files::file_error;

pub const VARIABLE: &str = "TOUCHLINE_TOKEN";
/// In the data folder.
pub const FILE: &str = "token";

pub fn from_env() -> Option<String> {
    env::var(VARIABLE).ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty())
}

pub fn generate() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

pub fn check_form(token: &str) -> Result<()> {
    let is_sound = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    is_sound.then_some(()).ok_or_else(|| Error::invalid("a token is printable ASCII with no spaces"))
}

pub fn read(file: &Path) -> std::io::Result<String> {
    Ok(crate::decode_text(&fs::read(file)?).map_err(std::io::Error::other)?.trim().to_owned())
}

/// The token that a service on this machine made.
pub(crate) fn find() -> Option<String> {
    read(&crate::data_dir().ok()?.join(FILE)).ok()
}

/// The token to serve with: the environment's, or the one in the data folder, which is made if it is missing.
pub fn for_serving(data_dir: &Path) -> Result<String> {
    if let Some(token) = from_env() {
        return check_form(&token).map(|()| token);
    }
    let file = data_dir.join(FILE);
    let create = || {
        fs::create_dir_all(data_dir)?;
        let mut draft = tempfile::NamedTempFile::new_in(data_dir)?;
        writeln!(draft, "{}", generate())?;
        // If another service got there first, its token stands.
        let _ = draft.persist_noclobber(&file);
        read(&file)
    };
    let token = if file.exists() { read(&file) } else { create() }.map_err(|error| file_error("use", &file, error))?;
    check_form(&token).map(|()| token).map_err(|error| file_error("use", &file, error.message))
}

/// The token that a request carries, as a bearer token or as the Basic password.
pub fn presented(headers: &HeaderMap) -> Option<String> {
    let (scheme, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(credentials.trim().to_owned()),
        "basic" => Some(
            String::from_utf8(BASE64_STANDARD.decode(credentials.trim()).ok()?).ok()?.split_once(':')?.1.to_owned(),
        ),
        _ => None,
    }
}

/// In constant time.
pub fn is_same(presented: &str, token: &str) -> bool {
    presented.as_bytes().ct_eq(token.as_bytes()).into()
}
