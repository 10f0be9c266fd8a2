//! The gRPC services. A handler finds the session and hands the request to the engine.

mod farm;
mod form;
mod reflection;
mod trace;

use std::{future::ready, sync::Arc};

use futures::{StreamExt, TryFutureExt, TryStreamExt, stream, stream::BoxStream};
use prost::Message;
use tokio_util::io::ReaderStream;
use tonic::{Request, Response, Status, Streaming, service::Routes};
use touchline_proto::{
    CALLER_KEY, CHUNK_BYTES, Error, MAX_MESSAGE_BYTES, Result, VERSION,
    v1::{
        device_service_server::{DeviceService, DeviceServiceServer},
        element_service_server::{ElementService, ElementServiceServer},
        farm_service_server::FarmServiceServer,
        gesture_service_server::{GestureService, GestureServiceServer},
        page_service_server::{PageService, PageServiceServer},
        session_service_server::{SessionService, SessionServiceServer},
        trace_service_server::TraceServiceServer,
        *,
    },
};

use crate::{
    cluster::{Cluster, Listing},
    registry::{Lease, Registry},
    visit::Visit,
};

type Reply<T> = Result<Response<T>, Status>;
type Replies<T> = BoxStream<'static, Result<T, Status>>;

#[derive(Clone)]
struct Handlers(Arc<Registry>);

pub async fn routes(registry: Arc<Registry>) -> axum::Router {
    let (health, health_service) = tonic_health::server::health_reporter();
    for service in touchline_proto::descriptors().services() {
        health.set_service_status(service.full_name(), tonic_health::ServingStatus::Serving).await;
    }
    let handlers = Handlers(registry);
    Routes::new(health_service)
        .add_service(SessionServiceServer::new(handlers.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
        .add_service(ElementServiceServer::new(handlers.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
        .add_service(GestureServiceServer::new(handlers.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
        .add_service(PageServiceServer::new(handlers.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
        .add_service(DeviceServiceServer::new(handlers.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
        .add_service(FarmServiceServer::new(handlers.clone()))
        .add_service(TraceServiceServer::new(handlers).max_decoding_message_size(MAX_MESSAGE_BYTES))
        .into_axum_router()
        .merge(reflection::routes())
}

/// It only labels the call, so one that cannot be read is as good as none.
fn caller<T>(request: &Request<T>) -> Caller {
    let encoded = request.metadata().get_bin(CALLER_KEY).and_then(|value| value.to_bytes().ok());
    encoded.and_then(|bytes| Caller::decode(bytes).ok()).unwrap_or_default()
}

fn visit<T>(request: &Request<T>) -> Result<&Visit> {
    Visit::of(request.extensions())
}

fn split<T>(request: Request<T>) -> Result<(Visit, T)> {
    Ok((visit(&request)?.clone(), request.into_inner()))
}

impl Handlers {
    fn lease<T>(&self, request: &Request<T>, session_id: &str) -> Result<Lease> {
        self.0.lease(session_id, &visit(request)?.principal)
    }

    /// The replicas that a call has to be put to besides this one.
    fn others(&self, visit: &Visit) -> Option<&Cluster> {
        self.0.cluster.as_deref().filter(|_| !visit.is_forwarded)
    }

    /// `here` gives this service's part of the list.
    async fn list<R: Listing, F>(&self, visit: &Visit, request: R, here: impl Fn(R) -> F) -> Result<R::Response>
    where
        R::Response: Sync,
        F: Future<Output = Result<R::Response>>,
    {
        match self.others(visit) {
            Some(cluster) => cluster.gather(visit, request, here).await,
            None => here(request).await,
        }
    }
}

/// Implements a service whose listed RPCs are the engine's methods of the same name.
macro_rules! service {
    ($service:ident { $($method:ident($request:ty)),* $(,)? } $($by_hand:tt)*) => {
        #[tonic::async_trait]
        impl $service for Handlers {
            $(async fn $method(&self, request: Request<$request>) -> Reply<<$request as touchline_proto::Rpc>::Response> {
                let (lease, caller) = (self.lease(&request, &request.get_ref().session_id)?, caller(&request));
                let answer = |request| lease.session.$method(request);
                Ok(Response::new(lease.recorder.call(request.into_inner(), caller, answer).await?))
            })*
            $($by_hand)*
        }
    };
}

#[tonic::async_trait]
impl SessionService for Handlers {
    async fn get_service_info(&self, _: Request<GetServiceInfoRequest>) -> Reply<GetServiceInfoResponse> {
        Ok(Response::new(GetServiceInfoResponse { version: VERSION.into(), platforms: self.0.platforms() }))
    }

    async fn create_session(&self, request: Request<CreateSessionRequest>) -> Reply<CreateSessionResponse> {
        let (caller, (visit, request)) = (caller(&request), split(request)?);
        Ok(Response::new(CreateSessionResponse { session: Some(self.0.clone().create(request, caller, visit).await?) }))
    }

    async fn get_session(&self, request: Request<GetSessionRequest>) -> Reply<GetSessionResponse> {
        Ok(Response::new(GetSessionResponse {
            session: Some(self.lease(&request, &request.get_ref().session_id)?.describe()),
        }))
    }

    async fn list_sessions(&self, request: Request<ListSessionsRequest>) -> Reply<ListSessionsResponse> {
        let (visit, request) = split(request)?;
        let here = |request| ready(self.0.list(&request, &visit.principal));
        Ok(Response::new(self.list(&visit, request, here).await?))
    }

    async fn keep_alive(&self, request: Request<KeepAliveRequest>) -> Reply<KeepAliveResponse> {
        self.lease(&request, &request.get_ref().session_id)?;
        Ok(Response::new(KeepAliveResponse {}))
    }

    async fn close_session(&self, request: Request<CloseSessionRequest>) -> Reply<CloseSessionResponse> {
        let (visit, CloseSessionRequest { session_id, detach }) = split(request)?;
        let lease = self.0.lease(&session_id, &visit.principal)?;
        visit.audit("closed", &session_id, "");
        Ok(Response::new(CloseSessionResponse { detached: lease.close(detach).await }))
    }

    type WatchEventsStream = Replies<WatchEventsResponse>;

    async fn watch_events(&self, request: Request<WatchEventsRequest>) -> Reply<Self::WatchEventsStream> {
        let events =
            self.lease(&request, &request.get_ref().session_id)?.session.clone().events(request.into_inner().kinds)?;
        Ok(Response::new(events.map_ok(|event| WatchEventsResponse { event: Some(event) }).err_into().boxed()))
    }

    type WatchScreensStream = Replies<WatchScreensResponse>;

    async fn watch_screens(&self, request: Request<WatchScreensRequest>) -> Reply<Self::WatchScreensStream> {
        let (visit, request) = split(request)?;
        let own = request.session_ids.iter().cloned().filter_map(|id| {
            let pictures = self.0.peek(&id, &visit.principal)?.film();
            Some(pictures.map(move |it| WatchScreensResponse { session_id: id.clone(), image: it.jpeg }).boxed())
        });
        let mut films = stream::select_all(own);
        if let Some(cluster) = self.others(&visit) {
            for peer in cluster.peers() {
                // A replica that fails has no more frames, and the others go on.
                let frames = cluster.stream(&peer, &visit, request.clone()).take_while(|frame| ready(frame.is_ok()));
                films.push(frames.filter_map(|frame| ready(frame.ok())).boxed());
            }
        }
        Ok(Response::new(films.map(Ok).boxed()))
    }
}

service! {
    GestureService {
        click(ClickRequest),
        hover(HoverRequest),
        drag(DragRequest),
        scroll(ScrollRequest),
        long_press(LongPressRequest),
        swipe(SwipeRequest),
        pinch(PinchRequest),
        r#type(TypeRequest),
        press(PressRequest),
    }
}

service! {
    ElementService {
        snapshot(SnapshotRequest),
        get_changes(GetChangesRequest),
        find(FindRequest),
        find_text(FindTextRequest),
        list_selectors(ListSelectorsRequest),
        read(ReadRequest),
        expect(ExpectRequest),
        fill(FillRequest),
        select(SelectRequest),
        check(CheckRequest),
        focus(FocusRequest),
        upload(UploadRequest),
    }

    async fn fill_form(&self, request: Request<FillFormRequest>) -> Reply<FillFormResponse> {
        let (lease, caller) = (self.lease(&request, &request.get_ref().session_id)?, caller(&request));
        Ok(Response::new(form::fill(&lease, request.into_inner(), caller).await?))
    }

    async fn stage_file(&self, request: Request<Streaming<StageFileRequest>>) -> Reply<StageFileResponse> {
        let (visit, mut messages) = split(request)?;
        let first = messages.message().await?.ok_or_else(|| Error::invalid("the stream is empty"))?;
        let lease = self.0.lease(&first.session_id, &visit.principal)?;
        let mut file = lease.session.stage_file(&first.name).await?;
        file.append(&first.chunk).await?;
        while let Some(message) = messages.message().await? {
            file.append(&message.chunk).await?;
        }
        Ok(Response::new(StageFileResponse { file_id: file.finish().await? }))
    }
}

service! {
    PageService {
        navigate(NavigateRequest),
        list_tabs(ListTabsRequest),
        open_tab(OpenTabRequest),
        select_tab(SelectTabRequest),
        close_tab(CloseTabRequest),
        answer_dialog(AnswerDialogRequest),
        evaluate(EvaluateRequest),
        screenshot(ScreenshotRequest),
        list_downloads(ListDownloadsRequest),
        get_storage_state(GetStorageStateRequest),
        set_storage_state(SetStorageStateRequest),
        clear_cookies(ClearCookiesRequest),
        list_console_messages(ListConsoleMessagesRequest),
        list_requests(ListRequestsRequest),
        get_request(GetRequestRequest),
        add_route(AddRouteRequest),
        remove_routes(RemoveRoutesRequest),
        emulate(EmulateRequest),
        resize_window(ResizeWindowRequest),
        verify(VerifyRequest),
        start_performance(StartPerformanceRequest),
        stop_performance(StopPerformanceRequest),
        get_performance(GetPerformanceRequest),
    }

    type PrintPdfStream = Replies<PrintPdfResponse>;

    async fn print_pdf(&self, request: Request<PrintPdfRequest>) -> Reply<Self::PrintPdfStream> {
        let (lease, caller) = (self.lease(&request, &request.get_ref().session_id)?, caller(&request));
        let answer = |request| lease.session.print_pdf(request).map_ok(|chunk| PrintPdfResponse { chunk });
        let pdf = std::io::Cursor::new(lease.recorder.call(request.into_inner(), caller, answer).await?.chunk);
        Ok(Response::new(chunks(pdf).map_ok(|chunk| PrintPdfResponse { chunk }).boxed()))
    }

    type ReadDownloadStream = Replies<ReadDownloadResponse>;

    async fn read_download(&self, request: Request<ReadDownloadRequest>) -> Reply<Self::ReadDownloadStream> {
        let (lease, caller) = (self.lease(&request, &request.get_ref().session_id)?, caller(&request));
        let mut file = None;
        let (session, slot) = (&lease.session, &mut file);
        let answer = |request| async move {
            let (download, opened) = session.read_download(request).await?;
            *slot = Some(opened);
            Ok(ReadDownloadResponse { download: Some(download), chunk: Vec::new() })
        };
        let first = lease.recorder.call(request.into_inner(), caller, answer).await?;
        let rest = stream::iter(file).flat_map(chunks).map_ok(|chunk| ReadDownloadResponse { download: None, chunk });
        Ok(Response::new(stream::iter([Ok(first)]).chain(rest).boxed()))
    }
}

service! {
    DeviceService {
        get_app_state(GetAppStateRequest),
        activate_app(ActivateAppRequest),
        terminate_app(TerminateAppRequest),
        background_app(BackgroundAppRequest),
        remove_app(RemoveAppRequest),
        open_deep_link(OpenDeepLinkRequest),
        list_contexts(ListContextsRequest),
        switch_context(SwitchContextRequest),
        get_device_info(GetDeviceInfoRequest),
        set_orientation(SetOrientationRequest),
        set_locked(SetLockedRequest),
        shake(ShakeRequest),
        press_button(PressButtonRequest),
        hide_keyboard(HideKeyboardRequest),
        open_notifications(OpenNotificationsRequest),
        get_location(GetLocationRequest),
        set_location(SetLocationRequest),
        get_clipboard(GetClipboardRequest),
        set_clipboard(SetClipboardRequest),
        list_displays(ListDisplaysRequest),
        list_windows(ListWindowsRequest),
        list_apps(ListAppsRequest),
        launch_app(LaunchAppRequest),
        quit_app(QuitAppRequest),
        focus_window(FocusWindowRequest),
        move_window(MoveWindowRequest),
        close_window(CloseWindowRequest),
    }

    async fn stage_app(&self, request: Request<Streaming<StageAppRequest>>) -> Reply<StageAppResponse> {
        let mut messages = request.into_inner();
        let first = messages.message().await?.ok_or_else(|| Error::invalid("the stream is empty"))?;
        let chunks = stream::iter([Ok(first.chunk)]).chain(messages.map_ok(|message| message.chunk).err_into());
        Ok(Response::new(StageAppResponse { staged_id: self.0.farm.apps.stage(&first.name, chunks).await? }))
    }

    async fn install_app(&self, request: Request<InstallAppRequest>) -> Reply<InstallAppResponse> {
        let (lease, caller) = (self.lease(&request, &request.get_ref().session_id)?, caller(&request));
        let (farm, mut request) = (&self.0.farm, request.into_inner());
        let app = request.app.take().and_then(|app| app.source).ok_or_else(|| Error::invalid("app is required"))?;
        let location = match &lease.server {
            Some(server) => farm.app_location(&app, server).await?,
            None => String::new(),
        };
        request.app = Some(App { source: Some(farm.apps.origin(&app)) });
        let answer = |request| lease.session.install_app(request, &location);
        Ok(Response::new(lease.recorder.call(request, caller, answer).await?))
    }
}

fn chunks(source: impl tokio::io::AsyncRead + Send + 'static) -> Replies<Vec<u8>> {
    let unread = |error| Error::internal(format!("the file cannot be read: {error}")).into();
    ReaderStream::with_capacity(source, CHUNK_BYTES).map_ok(Vec::from).map_err(unread).boxed()
}
