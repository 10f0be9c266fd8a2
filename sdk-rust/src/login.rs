//! Saved logins: cookies and local storage in a JSON file. Playwright's `storageState` files load too.

use std::path::Path;

use serde::{Deserialize, Serialize};
use touchline_proto::{Result, v1};

use crate::{decode_text, files::file_error, write_file};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct File {
    /// Missing in Playwright's files.
    #[serde(default)]
    version: u32,
    cookies: Vec<Cookie>,
    #[serde(default)]
    origins: Vec<Origin>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cookie {
    name: String,
    value: String,
    domain: String,
    #[serde(default)]
    path: String,
    /// Seconds since 1970, or -1 for a cookie that ends with the session.
    expires: Option<f64>,
    #[serde(default)]
    http_only: bool,
    #[serde(default)]
    secure: bool,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    same_site: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Origin {
    origin: String,
    #[serde(default)]
    local_storage: Vec<Item>,
}

#[derive(Serialize, Deserialize)]
struct Item {
    name: String,
    value: String,
}

pub async fn save(state: v1::StorageState, path: &Path) -> Result<()> {
    write_file(path, futures::stream::iter([Ok(encode(state))])).await
}

pub async fn load(path: &Path) -> Result<v1::StorageState> {
    let bytes = tokio::fs::read(path).await.map_err(|error| file_error("read", path, error))?;
    decode(&bytes).map_err(|why| file_error("load a login from", path, why))
}

fn encode(state: v1::StorageState) -> Vec<u8> {
    let cookie = |v1::Cookie { name, value, domain, path, expires, http_only, secure, same_site }| Cookie {
        name,
        value,
        domain,
        path,
        expires: expires.or(Some(-1.0)),
        http_only,
        secure,
        same_site,
    };
    let origin = |v1::OriginStorage { origin, local_storage }| Origin {
        origin,
        local_storage: local_storage.into_iter().map(|(name, value)| Item { name, value }).collect(),
    };
    let file = File {
        version: VERSION,
        cookies: state.cookies.into_iter().map(cookie).collect(),
        origins: state.origins.into_iter().map(origin).collect(),
    };
    serde_json::to_vec_pretty(&file).expect("the file has only strings, numbers and lists")
}

fn decode(bytes: &[u8]) -> Result<v1::StorageState, String> {
    // Serde's own message would quote a misplaced value, which may be a credential.
    let at = |error: serde_json::Error| {
        let fault =
            if error.is_data() { "it is not a saved login, which has cookies and origins" } else { "it is not JSON" };
        format!("{fault} (line {}, column {})", error.line(), error.column())
    };
    let file: File = serde_json::from_str(&decode_text(bytes)?).map_err(at)?;
    if file.version > VERSION {
        return Err(format!("it has version {} of the format, and this Touchline reads up to {VERSION}", file.version));
    }
    let cookie = |Cookie { name, value, domain, path, expires, http_only, secure, same_site }| v1::Cookie {
        name,
        value,
        domain,
        path,
        expires: expires.filter(|at| *at >= 0.0),
        http_only,
        secure,
        same_site,
    };
    let origin = |Origin { origin, local_storage }| v1::OriginStorage {
        origin,
        local_storage: local_storage.into_iter().map(|item| (item.name, item.value)).collect(),
    };
    Ok(v1::StorageState {
        cookies: file.cookies.into_iter().map(cookie).collect(),
        origins: file.origins.into_iter().map(origin).collect(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    #[test]
    fn version_1_stays_readable() {
        let file = br#"{"version": 1,
            "cookies": [{"name": "sid", "value": "x", "domain": ".a.test", "path": "/", "expires": -1, "httpOnly": true, "secure": false, "sameSite": "Lax"}],
            "origins": [{"origin": "https://a.test", "localStorage": [{"name": "theme", "value": "dark"}]}]}"#;
        let state = decode(file).unwrap();
        assert_eq!(
            (state.cookies[0].expires, state.cookies[0].http_only, &*state.cookies[0].same_site),
            (None, true, "Lax")
        );
        assert_eq!(state.origins[0].local_storage["theme"], "dark");
    }

    #[test]
    fn another_file_is_refused_without_being_quoted() {
        assert!(decode(br#"{"version": 2, "cookies": []}"#).unwrap_err().contains("version 2"));
        let refusal = decode(br#"{"cookies": "sid=hunter2"}"#).unwrap_err();
        assert!(refusal.contains("not a saved login") && !refusal.contains("hunter2"), "{refusal}");
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7420), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_login_loads_however_it_was_saved(name in ".{0,8}", value in ".{0,8}", expires in prop::option::of(0u32..)) {
            let cookies = vec![v1::Cookie { name: name.clone(), value: value.clone(), expires: expires.map(f64::from), ..Default::default() }];
            let state = v1::StorageState { cookies, origins: vec![v1::OriginStorage { origin: "o".into(), local_storage: [(name, value)].into() }] };
            let plain = String::from_utf8(encode(state.clone())).unwrap();
            for text in [format!("\u{feff}{}", plain.replace('\n', "\r\n")), plain] {
                let wide = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
                for bytes in [text.clone().into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
                    prop_assert_eq!(decode(&bytes), Ok(state.clone()));
                }
            }
        }
    }
}
