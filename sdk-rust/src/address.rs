//! Where a service is, and what to do when it is not there.

use std::{fmt, net::IpAddr, path::PathBuf, time::Duration};

use http::Uri;
use tonic::transport::{Channel, Endpoint};
use touchline_proto::{CONNECTION_WINDOW, Error, Reason, Result};

use crate::Tls;

pub(crate) const CONNECT_TIME: Duration = Duration::from_secs(10);
/// For the processes of a test run, which share the private service of its reporter.
const SOCKET_SCHEME: &str = "unix:";
const PING_INTERVAL: Duration = Duration::from_secs(30);

pub(crate) struct Address {
    endpoint: Endpoint,
    /// A Unix socket that stands in for the endpoint's host.
    socket: Option<PathBuf>,
    is_private: bool,
}

impl Address {
    pub fn shared(url: &str, tls: &Tls) -> Result<Self> {
        if let Some(socket) = url.strip_prefix(SOCKET_SCHEME).filter(|_| cfg!(unix)) {
            return Ok(Self { is_private: false, ..Self::private(socket)? });
        }
        if url.contains('@') {
            return Err(Error::invalid("the service's url takes no user or password; set TOUCHLINE_TOKEN"));
        }
        let malformed = || Error::invalid(format!("the service's url is http(s)://host:port, and {url:?} is not"));
        let uri: Uri = url.parse().map_err(|_| malformed())?;
        let endpoint = Endpoint::from(uri).connect_timeout(CONNECT_TIME).http2_keep_alive_interval(PING_INTERVAL);
        let endpoint = match endpoint.uri().scheme_str() {
            Some("http") => endpoint,
            Some("https") => endpoint.tls_config(tls.config()?).map_err(|error| {
                let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
                let cure = "check the files of TOUCHLINE_TLS_CA, _CERT and _KEY, or install root certificates";
                Error::new(Reason::Unavailable, format!("TLS cannot be set up ({cause}); {cure}"))
            })?,
            _ => return Err(malformed()),
        };
        Ok(Self { endpoint, socket: None, is_private: false })
    }

    /// From the line that a private service prints.
    pub fn private(announced: &str) -> Result<Self> {
        Ok(match cfg!(unix) {
            true => Self {
                endpoint: Endpoint::from_static("http://localhost"),
                socket: Some(announced.into()),
                is_private: true,
            },
            false => Self { is_private: true, ..Self::shared(announced, &Tls::default())? },
        })
    }

    /// What `shared` takes.
    pub fn url(&self) -> String {
        let of_socket = self.socket.as_ref().map(|path| format!("{SOCKET_SCHEME}{}", path.display()));
        of_socket.unwrap_or_else(|| self.endpoint.uri().to_string().trim_end_matches('/').to_owned())
    }

    pub fn is_local(&self) -> bool {
        let host = self.endpoint.uri().host().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }

    /// It connects at its first call, and again after a break.
    pub fn channel(&self) -> Channel {
        let endpoint = self.endpoint.clone().initial_connection_window_size(CONNECTION_WINDOW);
        match self.socket.clone() {
            #[cfg(unix)]
            Some(path) => endpoint.connect_with_connector_lazy(tower::service_fn(move |_: Uri| {
                let path = path.clone();
                async move { tokio::net::UnixStream::connect(path).await.map(hyper_util::rt::TokioIo::new) }
            })),
            _ => endpoint.connect_lazy(),
        }
    }

    pub fn unreachable(&self, cause: &dyn fmt::Display) -> Error {
        let message = match self.is_private {
            true => format!("{self} has ended ({cause}), and its sessions with it; connect again to start another"),
            false if self.endpoint.uri().scheme_str() == Some("https") => format!(
                "{self} does not answer ({cause}); check that it serves TLS there, and that TOUCHLINE_TLS_CA names the \
                 authority of its certificate"
            ),
            false => format!(
                "{self} does not answer ({cause}); check that `touchline serve` runs there. An SDK or the gateway \
                 starts a private service if it has no url and TOUCHLINE_URL is unset"
            ),
        };
        Error::new(Reason::Unavailable, message)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_private {
            true => f.write_str("the private service"),
            false => write!(f, "the service at {}", self.url()),
        }
    }
}
