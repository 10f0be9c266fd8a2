//! A connection to a service.

use std::{env, error::Error as _, ffi::OsString, path::PathBuf, sync::Arc, time::Duration};

use futures::{Stream, TryStreamExt, stream};
use http::uri::PathAndQuery;
use prost::Message;
use tokio::sync::oneshot;
use tonic::{
    Code, Request, Status,
    client::Grpc,
    codec::Codec,
    metadata::{AsciiMetadataValue, BinaryMetadataValue},
    transport::Channel,
};
use touchline_proto::{
    CALLER_KEY, Error, MAX_MESSAGE_BYTES, ProtoDuration, Reason, Result, Rpc, ServerStreaming, StrictCodec, Unary,
    VERSION, from_wire, to_wire,
    v1::{Caller, CreateSessionRequest, CreateSessionResponse, GetServiceInfoRequest, ListQueueRequest, MobileOptions},
};

use crate::{
    Session, Tls, TraceContext,
    address::{Address, CONNECT_TIME},
    apps,
    private::PrivateService,
    token,
};

/// The longest that the service waits when a request does not say.
const DEFAULT_WAIT: Duration = Duration::from_secs(30);
const QUEUE_WAIT: Duration = Duration::from_secs(300);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// The service gives Appium five minutes to start a session, and then has to bring the app to the front.
const PHONE_START: Duration = Duration::from_secs(420);
/// After its wait, a call may still settle and report. The service's own error says more than an expired deadline.
const DEADLINE_MARGIN: Duration = Duration::from_secs(45);
/// Typing takes its time after the wait, too.
const TIME_PER_BYTE: Duration = Duration::from_millis(50);
/// How long a killed client's sessions take up room on a shared service.
const SHARED_LIFETIME: Duration = Duration::from_secs(15);
/// A private service ends with its client, so its sessions may outlast a suspended one.
const PRIVATE_LIFETIME: Duration = Duration::from_secs(3600);
/// It travels in a header, and headers are capped at 16 KiB in all.
const MAX_CALLER_BYTES: usize = 8 << 10;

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
    pub tls: Tls,
    /// The parent of calls that are made within no other span.
    pub trace_context: Option<TraceContext>,
}

impl Options {
    /// From `TOUCHLINE_URL`, `TOUCHLINE_TOKEN`, `TOUCHLINE_TLS_CA`, `_CERT` and `_KEY`, `TRACEPARENT` and `TRACESTATE`.
    pub fn from_env() -> Self {
        Self::from_variables(|name| env::var_os(name))
    }

    pub(crate) fn from_variables(get: impl Fn(&str) -> Option<OsString>) -> Self {
        let text = |name: &str| Some(get(name)?.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty());
        let [ca, cert, key] = ["CA", "CERT", "KEY"].map(|end| text(&format!("TOUCHLINE_TLS_{end}")).map(PathBuf::from));
        let trace_context = TraceContext::read(|name| text(&name.to_uppercase()));
        Self {
            url: text("TOUCHLINE_URL"),
            token: text(token::VARIABLE),
            tls: Tls { ca, cert, key },
            trace_context,
            ..Self::default()
        }
    }
}

/// Cheap to clone. All clones share one connection.
#[derive(Clone)]
pub struct Client {
    address: Arc<Address>,
    channel: Channel,
    authorization: Option<AsciiMetadataValue>,
    private: Option<Arc<PrivateService>>,
    caller: Option<BinaryMetadataValue>,
    trace_context: Option<TraceContext>,
    pub(crate) staged_apps: Arc<apps::Staged>,
}

impl Client {
    /// Connects as the environment says.
    pub async fn connect() -> Result<Self> {
        Self::connect_with(Options::from_env()).await
    }

    /// Fails unless the service answers, takes the token and speaks this version of the API.
    pub async fn connect_with(options: Options) -> Result<Self> {
        let (address, token, private) = match &options.url {
            Some(url) => {
                let address = Address::shared(url, &options.tls)?;
                // The token of this machine's service is never sent to another.
                let token = options.token.or_else(|| address.is_local().then(token::find).flatten());
                (address, token, None)
            }
            None => {
                let service = PrivateService::start(&options).await?;
                (Address::private(&service.address)?, Some(service.token.clone()), Some(Arc::new(service)))
            }
        };
        let authorization =
            token.map(|token| token::check_form(&token).map(|()| format!("Bearer {token}"))).transpose()?;
        let mut authorization: Option<AsciiMetadataValue> = authorization.and_then(|value| value.parse().ok());
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        let client = Self {
            channel: address.channel(),
            address: address.into(),
            authorization,
            private,
            caller: None,
            trace_context: options.trace_context,
            staged_apps: Arc::default(),
        };
        let greeting = tokio::time::timeout(CONNECT_TIME, client.call(GetServiceInfoRequest {})).await;
        let greeting = greeting.unwrap_or_else(|_| Err(client.address.unreachable(&"it is silent")));
        greeting.map(|_| client).map_err(|error| Error { input_sent: false, ..error })
    }

    /// Another connection to the same service, which does not own it.
    pub(crate) fn rejoin(&self) -> Self {
        let (address, authorization) = (self.address.clone(), self.authorization.clone());
        Self {
            channel: address.channel(),
            address,
            authorization,
            private: None,
            caller: None,
            trace_context: self.trace_context.clone(),
            staged_apps: Arc::default(),
        }
    }

    /// The same connection, for calls that traces are to show as made by `caller`.
    pub fn as_caller(&self, mut caller: Caller) -> Self {
        let trace_context = TraceContext::take_from(&mut caller).or_else(|| self.trace_context.clone());
        while caller.encoded_len() > MAX_CALLER_BYTES && caller.stack.pop().is_some() {}
        let encoded = Some(caller.encode_to_vec()).filter(|bytes| (1..=MAX_CALLER_BYTES).contains(&bytes.len()));
        Self { caller: encoded.map(|bytes| BinaryMetadataValue::from_bytes(&bytes)), trace_context, ..self.clone() }
    }

    /// With `token`, what another process needs to use the same service.
    pub fn url(&self) -> String {
        self.address.url()
    }

    pub fn token(&self) -> Option<&str> {
        self.authorization.as_ref()?.to_str().ok()?.strip_prefix("Bearer ")
    }

    /// As `open`, but a phone's app that is on this machine is staged first.
    pub async fn open_with_app(&self, request: CreateSessionRequest) -> Result<Session> {
        let open = |app| {
            let mobile = request.mobile.clone().map(|options| MobileOptions { app, ..options });
            self.open(CreateSessionRequest { mobile, ..request.clone() })
        };
        self.with_app(request.mobile.as_ref().and_then(|options| options.app.clone()), open).await
    }

    /// Opens a session, and keeps it alive until it is closed or dropped.
    pub async fn open(&self, mut request: CreateSessionRequest) -> Result<Session> {
        if request.request_id.is_empty() {
            request.request_id = uuid::Uuid::new_v4().to_string();
        }
        request.lifetime.get_or_insert(to_wire(if self.private.is_some() {
            PRIVATE_LIFETIME
        } else {
            SHARED_LIFETIME
        }));
        let (client, (tell, told)) = (self.clone(), oneshot::channel());
        // In a task of its own, so that a session whose caller has given up is dropped, and so closed.
        tokio::spawn(TraceContext::current().unwrap_or_default().around(client.open_for(request, tell)));
        told.await.map_err(|error| Error::internal(error.to_string()))?
    }

    async fn open_for(self, request: CreateSessionRequest, mut caller: oneshot::Sender<Result<Session>>) {
        let in_queue = ListQueueRequest { request_id: request.request_id.clone(), ..ListQueueRequest::default() };
        let wait = request.timeout.and_then(|timeout| from_wire("timeout", timeout).ok()).unwrap_or(QUEUE_WAIT);
        let wait = wait.min(LONGEST_WAIT) + if request.mobile.is_some() { PHONE_START } else { DEFAULT_WAIT };
        let opening = self.unary_within(path::<CreateSessionRequest>(), request, wait, StrictCodec::default());
        let has_left_queue = async {
            caller.closed().await;
            self.call(in_queue).await.is_ok_and(|queue| !queue.entries.is_empty())
        };
        let opened: Result<CreateSessionResponse> = tokio::select! {
            opened = opening => opened,
            true = has_left_queue => return,
        };
        let info = opened.and_then(|it| it.session.ok_or_else(|| Error::internal("the service sent no session")));
        let _ = caller.send(info.map(|info| Session::new(Self { caller: None, trace_context: None, ..self }, info)));
    }

    pub async fn call<R: Unary>(&self, request: R) -> Result<R::Response> {
        let timeout = request.timeout();
        self.unary(path::<R>(), request, timeout, StrictCodec::default()).await
    }

    pub async fn stream<R: ServerStreaming>(
        &self,
        request: R,
    ) -> Result<impl Stream<Item = Result<R::Response>> + use<R>> {
        self.streaming(path::<R>(), stream::iter([request]), StrictCodec::default()).await
    }

    pub(crate) async fn send_all<R: Rpc>(
        &self,
        requests: impl Stream<Item = R> + Send + 'static,
    ) -> Result<R::Response> {
        let response =
            self.grpc().await?.client_streaming(self.request(requests), path::<R>(), StrictCodec::default()).await;
        Ok(response.map_err(|status| failure(&self.address, R::PATH, status))?.into_inner())
    }

    /// `timeout` is the wait that the request asks for.
    pub(crate) async fn unary<C: Codec<Encode: Message + Sync, Decode: Sync>>(
        &self,
        path: PathAndQuery,
        request: C::Encode,
        timeout: Option<ProtoDuration>,
        codec: C,
    ) -> Result<C::Decode> {
        let wait = timeout.and_then(|timeout| from_wire("timeout", timeout).ok()).unwrap_or(DEFAULT_WAIT);
        self.unary_within(path, request, wait.min(LONGEST_WAIT), codec).await
    }

    async fn unary_within<C: Codec<Encode: Message + Sync, Decode: Sync>>(
        &self,
        path: PathAndQuery,
        request: C::Encode,
        wait: Duration,
        codec: C,
    ) -> Result<C::Decode> {
        let typing = TIME_PER_BYTE * request.encoded_len().min(20_000) as u32;
        let mut request = self.request(request);
        let deadline = wait + DEADLINE_MARGIN + typing;
        request.set_timeout(deadline);
        // tonic's own deadline ends with the response's headers.
        let response = tokio::time::timeout(deadline, self.grpc().await?.unary(request, path.clone(), codec)).await;
        let response = response.unwrap_or_else(|_| Err(Status::deadline_exceeded("the service's answer did not come")));
        Ok(response.map_err(|status| failure(&self.address, path.path(), status))?.into_inner())
    }

    pub(crate) async fn streaming<
        C: Codec<Encode: Sync, Decode: Sync>,
        S: Stream<Item = C::Encode> + Send + 'static,
    >(
        &self,
        path: PathAndQuery,
        requests: S,
        codec: C,
    ) -> Result<impl Stream<Item = Result<C::Decode>> + use<C, S>> {
        let response = self.grpc().await?.streaming(self.request(requests), path.clone(), codec).await;
        let address = self.address.clone();
        let failed = move |status| failure(&address, path.path(), status);
        Ok(response.map_err(&failed)?.into_inner().map_err(failed))
    }

    /// The process id of a private service that is still running.
    #[doc(hidden)]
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
        if let Some(caller) = &self.caller {
            request.metadata_mut().insert_bin(CALLER_KEY, caller.clone());
        }
        let context = TraceContext::current();
        for (name, value) in context.iter().chain(&self.trace_context).take(1).flat_map(TraceContext::headers) {
            // It only labels the call, so one that cannot be sent is as good as none.
            value.parse().into_iter().for_each(|value| _ = request.metadata_mut().insert(name, value));
        }
        request
    }

    async fn grpc(&self) -> Result<Grpc<Channel>> {
        let mut grpc = Grpc::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        grpc.ready().await.map_err(|error| self.address.unreachable(&error))?;
        Ok(grpc)
    }
}

fn path<R: Rpc>() -> PathAndQuery {
    PathAndQuery::from_static(R::PATH)
}

fn failure(address: &Address, path: &str, status: Status) -> Error {
    // Only a status that the transport made has a source.
    let causes = || std::iter::successors(status.source(), |cause| (*cause).source());
    match causes().last() {
        Some(cause) if !cause.is::<tonic::TimeoutExpired>() => {
            let never_sent = causes().any(|cause| cause.is::<tonic::ConnectError>());
            Error { input_sent: !never_sent, ..address.unreachable(cause) }
        }
        None if status.code() == Code::Unimplemented && status.details().is_empty() => {
            let method = path.trim_start_matches('/');
            let advice = format!("check the address, or upgrade the service to this client's version, {VERSION}");
            Error::new(Reason::VersionMismatch, format!("{address} does not know {method}; {advice}"))
        }
        _ => status.into(),
    }
}
