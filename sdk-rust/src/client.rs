//! A connection to a service.

use std::{env, error::Error as _, ffi::OsString, path::PathBuf, sync::Arc, time::Duration};

use futures::{Stream, TryStreamExt};
use http::{Uri, uri::PathAndQuery};
use tonic::{
    Request, Status,
    client::Grpc,
    metadata::AsciiMetadataValue,
    transport::{Channel, ClientTlsConfig, Endpoint},
};
use touchline_proto::{
    Error, MAX_MESSAGE_BYTES, Reason, Result, Rpc, ServerStreaming, StrictCodec, Unary, from_wire,
    v1::CreateSessionRequest,
};

use crate::{Session, private::PrivateService, token};

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// The longest that the service waits when a request does not say.
const DEFAULT_WAIT: Duration = Duration::from_secs(30);
/// After its wait, a call may still settle and report. The service's own error says more than an expired deadline.
const DEADLINE_MARGIN: Duration = Duration::from_secs(45);
/// Typing takes its time after the wait, too.
const TIME_PER_BYTE: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// `http(s)://host:port`. `None`: start a private service, which ends with the client.
    pub url: Option<String>,
    /// `None`: for a service on this machine, the one in its token file.
    pub token: Option<String>,
    /// For a private service, the `touchline` program. `None`: the one beside this program, or on `PATH`.
    pub program: Option<PathBuf>,
    /// For a private service, more of its environment.
    pub env: Vec<(OsString, OsString)>,
    /// Holds a private service to a shared one's rules, for a client that acts for others.
    pub restricted: bool,
}

impl Options {
    /// From `TOUCHLINE_URL` and `TOUCHLINE_TOKEN`.
    pub fn from_env() -> Self {
        let url = env::var("TOUCHLINE_URL").ok().filter(|url| !url.is_empty());
        Self { url, token: token::from_env(), ..Self::default() }
    }
}

/// Cheap to clone. All clones share one connection.
#[derive(Clone)]
pub struct Client {
    channel: Channel,
    authorization: Option<AsciiMetadataValue>,
    private: Option<Arc<PrivateService>>,
}

fn unreachable(address: &str, error: &tonic::transport::Error) -> Error {
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last().unwrap_or(error);
    Error::new(Reason::Unavailable, format!("no service answers at {address}: {cause}"))
}

async fn connect_tcp(url: &str) -> Result<(Channel, bool)> {
    let malformed = || Error::invalid(format!("the service's URL is http(s)://host:port, and {url:?} is not"));
    let uri: Uri = url.parse().map_err(|_| malformed())?;
    let host = uri.host().ok_or_else(malformed)?.trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback());
    let endpoint =
        Endpoint::from(uri.clone()).connect_timeout(CONNECT_TIME).http2_keep_alive_interval(Duration::from_secs(30));
    let endpoint = match uri.scheme_str() {
        Some("http") => endpoint,
        Some("https") => {
            endpoint.tls_config(ClientTlsConfig::new().with_native_roots()).map_err(|error| unreachable(url, &error))?
        }
        _ => return Err(malformed()),
    };
    Ok((endpoint.connect().await.map_err(|error| unreachable(url, &error))?, is_local))
}

#[cfg(unix)]
async fn connect_private(address: &str) -> Result<Channel> {
    let path = PathBuf::from(address);
    let connector = tower::service_fn(move |_: Uri| {
        let path = path.clone();
        async move { tokio::net::UnixStream::connect(path).await.map(hyper_util::rt::TokioIo::new) }
    });
    Endpoint::from_static("http://localhost")
        .connect_with_connector(connector)
        .await
        .map_err(|error| unreachable(address, &error))
}

#[cfg(not(unix))]
async fn connect_private(address: &str) -> Result<Channel> {
    Ok(connect_tcp(address).await?.0)
}

impl Client {
    /// Connects as the environment says.
    pub async fn connect() -> Result<Self> {
        Self::connect_with(Options::from_env()).await
    }

    pub async fn connect_with(options: Options) -> Result<Self> {
        let (channel, token, private) = match &options.url {
            Some(url) => {
                let (channel, is_local) = connect_tcp(url).await?;
                // The token of this machine's service is never sent to another.
                (channel, options.token.or_else(|| is_local.then(token::find).flatten()), None)
            }
            None => {
                let service = PrivateService::start(&options).await?;
                (connect_private(&service.address).await?, Some(service.token.clone()), Some(Arc::new(service)))
            }
        };
        let authorization =
            token.map(|token| token::check_form(&token).map(|()| format!("Bearer {token}"))).transpose()?;
        let mut authorization: Option<AsciiMetadataValue> = authorization.and_then(|value| value.parse().ok());
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        Ok(Self { channel, authorization, private })
    }

    /// Opens a session, and keeps it alive until it is closed or dropped.
    pub async fn open(&self, mut request: CreateSessionRequest) -> Result<Session> {
        if request.request_id.is_empty() {
            request.request_id = uuid::Uuid::new_v4().to_string();
        }
        let session =
            self.call(request).await?.session.ok_or_else(|| Error::internal("the service sent no session"))?;
        Ok(Session::new(self.clone(), session))
    }

    pub async fn call<R: Unary>(&self, request: R) -> Result<R::Response> {
        let wait = request.timeout().and_then(|timeout| from_wire("timeout", timeout).ok()).unwrap_or(DEFAULT_WAIT);
        let typing = TIME_PER_BYTE * request.encoded_len().min(20_000) as u32;
        let mut request = self.request(request);
        request.set_timeout(wait.min(Duration::from_secs(3600)) + DEADLINE_MARGIN + typing);
        let response = self.grpc().await?.unary(request, path::<R>(), StrictCodec::default()).await;
        Ok(response.map_err(failure)?.into_inner())
    }

    pub async fn stream<R: ServerStreaming>(
        &self,
        request: R,
    ) -> Result<impl Stream<Item = Result<R::Response>> + use<R>> {
        let response =
            self.grpc().await?.server_streaming(self.request(request), path::<R>(), StrictCodec::default()).await;
        Ok(response.map_err(failure)?.into_inner().map_err(failure))
    }

    pub(crate) async fn send_all<R: Rpc>(
        &self,
        requests: impl Stream<Item = R> + Send + 'static,
    ) -> Result<R::Response> {
        let response =
            self.grpc().await?.client_streaming(self.request(requests), path::<R>(), StrictCodec::default()).await;
        Ok(response.map_err(failure)?.into_inner())
    }

    /// The process id of a private service that is still running.
    pub fn private_process(&self) -> Option<u32> {
        self.private.as_ref()?.process_id()
    }

    /// Ends a private service, and waits until its browsers and files have gone.
    pub async fn close(&self) {
        if let Some(service) = &self.private {
            service.stop().await;
        }
    }

    fn request<M>(&self, message: M) -> Request<M> {
        let mut request = Request::new(message);
        if let Some(authorization) = &self.authorization {
            request.metadata_mut().insert("authorization", authorization.clone());
        }
        request
    }

    async fn grpc(&self) -> Result<Grpc<Channel>> {
        let mut grpc = Grpc::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        grpc.ready().await.map_err(|error| unreachable("its address", &error))?;
        Ok(grpc)
    }
}

fn path<R: Rpc>() -> PathAndQuery {
    PathAndQuery::from_static(R::PATH)
}

fn failure(status: Status) -> Error {
    // Only a status that the transport made has a source.
    match std::iter::successors(status.source(), |cause| (*cause).source()).last() {
        Some(cause) if status.code() != tonic::Code::Cancelled || !status.message().contains("Timeout") => Error {
            input_sent: true,
            ..Error::new(Reason::Unavailable, format!("the connection to the service broke: {cause}"))
        },
        _ => status.into(),
    }
}
