//! Where the default Appium server is.

use std::env;

use touchline_proto::{Error, Result};

/// Each part that is unset comes from `APPIUM_URL`, `APPIUM_URL_PORT` or `APPIUM_PATH`.
#[derive(Debug, Default, PartialEq)]
pub struct AppiumAddress {
    /// A host or a URL.
    pub host: Option<String>,
    pub port: Option<u16>,
    pub path: Option<String>,
}

impl AppiumAddress {
    pub fn url(self) -> Result<String> {
        let variable = |name| env::var(name).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        let number = |port: String| {
            port.parse().map_err(|_| Error::invalid(format!("APPIUM_URL_PORT is a port, and {port:?} is not")))
        };
        let port = self.port.map(Ok).or_else(|| variable("APPIUM_URL_PORT").map(number)).transpose()?;
        let host = self.host.or_else(|| variable("APPIUM_URL")).unwrap_or_else(|| "127.0.0.1".into());
        Ok(join(&host, port, self.path.or_else(|| variable("APPIUM_PATH")).as_deref()))
    }
}

fn join(given: &str, port: Option<u16>, path: Option<&str>) -> String {
    let (scheme, rest) = given.split_once("://").unwrap_or(("http", given));
    let (authority, own_path) = rest.split_once('/').unwrap_or((rest, ""));
    let with_port = authority.rsplit_once(':').filter(|(_, port)| !port.contains([']', '@']));
    let authority = match (port, with_port) {
        (Some(port), _) => format!("{}:{port}", with_port.map_or(authority, |(host, _)| host)),
        (None, None) if !given.contains("://") => format!("{authority}:4723"),
        _ => authority.to_owned(),
    };
    format!("{scheme}://{authority}/{}", path.unwrap_or(own_path).trim_start_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_replaces_only_its_own() {
        for (given, port, path, url) in [
            ("localhost", None, None, "http://localhost:4723/"),
            ("[::1]", None, Some("/wd/hub"), "http://[::1]:4723/wd/hub"),
            ("[::1]:1/old", Some(2), None, "http://[::1]:2/old"),
            ("https://ada:key@cloud.example/old", None, Some("new"), "https://ada:key@cloud.example/new"),
            ("https://ada:key@cloud.example", Some(8), None, "https://ada:key@cloud.example:8/"),
        ] {
            assert_eq!(join(given, port, path), url);
        }
    }
}
