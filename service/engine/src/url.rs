//! The URLs that callers may open.

use touchline_proto::{Error, Reason, Result};
use url::{Host, Url};

use crate::{bounds::Bounds, view::quote};

/// Completes and checks a URL as it was typed. A private service has no `bounds`.
pub(crate) fn destination(typed: &str, bounds: Option<&Bounds>) -> Result<String> {
    let typed = typed.trim();
    let refuse = |why: &dyn std::fmt::Display| Error::invalid(format!("{} is not a URL: {why}", quote(typed)));
    // In "localhost:3000", what looks like a scheme is a host.
    let has_scheme = typed.split_once(':').is_some_and(|(scheme, rest)| {
        let is_port = rest.split(['/', '?', '#']).next().is_some_and(|port| port.parse::<u16>().is_ok());
        scheme.starts_with(|c: char| c.is_ascii_alphabetic()) && !scheme.contains('/') && !is_port
    });
    let url = if has_scheme {
        Url::parse(typed).map_err(|error| refuse(&error))?
    } else if typed.starts_with(['/', '.', '#', '?']) {
        return Err(refuse(
            &"it has no host; give a whole URL, or in an SDK set base_url (baseUrl in Node). A local file is file:///path",
        ));
    } else {
        let plain = Url::parse(&format!("http://{typed}")).map_err(|error| refuse(&error))?;
        match plain.host() {
            Some(Host::Domain(name)) if name.contains('.') && !name.ends_with(".localhost") => {
                Url::parse(&format!("https://{typed}")).map_err(|error| refuse(&error))?
            }
            Some(Host::Domain(name)) if !name.ends_with("localhost") && plain.port().is_none() => {
                return Err(refuse(&"start it with http:// or https://"));
            }
            _ => plain,
        }
    };
    bounds.map_or(Ok(()), |bounds| bounds.check_url(url.as_str()))?;
    match (url.scheme(), bounds) {
        ("http" | "https" | "data" | "file", _) | ("chrome" | "about", None) => Ok(url.into()),
        ("about", _) if url.path() == "blank" => Ok(url.into()),
        (scheme @ ("chrome" | "about"), _) => {
            Err(Error::new(Reason::PermissionDenied, format!("only a private service opens {scheme}: URLs")))
        }
        (scheme, _) => Err(refuse(&format!("{scheme}: cannot be opened; use http, https, file, data or about"))),
    }
}

/// `None` unless it is a whole `http` or `https` URL.
pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Whether going there only moves to a fragment of the document at `from`.
pub fn is_within_document(from: &str, to: &str) -> bool {
    to.split_once('#').is_some_and(|(page, _)| from.split('#').next() == Some(page))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_missing_scheme_is_supplied() {
        for (typed, url) in [
            ("localhost:3000/a", "http://localhost:3000/a"),
            ("127.0.0.1", "http://127.0.0.1/"),
            ("[::1]:80", "http://[::1]/"),
            ("web:8080", "http://web:8080/"),
            (" example.com/a:b ", "https://example.com/a:b"),
        ] {
            assert_eq!(destination(typed, Some(&Bounds::default())).unwrap(), url);
        }
    }

    #[test]
    fn what_is_no_page_is_refused() {
        for typed in ["", "not a url", "login", "/login", "javascript:alert(1)", "http://", "htp://a.b"] {
            assert_eq!(destination(typed, None).unwrap_err().reason, Reason::InvalidArgument, "{typed}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_shared_service_opens_no_local_file(typed in r"[ \t]?(view-source:)?(file|FILE|fi\tle)?:?[/\\a1:é]{0,8}") {
            if let Ok(url) = destination(&typed, Some(&Bounds::default())) {
                prop_assert!(url.starts_with("http"), "{url}");
            }
        }
    }
}
