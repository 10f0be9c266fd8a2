//! Streamable HTTP. A request needs a token, and must not come from a foreign page.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header::WWW_AUTHENTICATE},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
    serve::ListenerExt,
};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use tokio::net::TcpListener;
use touchline_sdk::{Reason, token, v1::GetServiceInfoRequest};

use crate::{
    connection::{Connection, Gateway},
    server::Server,
};

/// A client that leaves without a word keeps its browsers this long.
const IDLE_TIME: Duration = Duration::from_secs(30 * 60);

pub async fn serve(gateway: Arc<Gateway>, address: &str, origins: &[String]) -> Result<()> {
    let data_dir = touchline_sdk::data_dir()?;
    let own = (!gateway.has_shared_service()).then(|| token::for_serving(&data_dir)).transpose()?;
    let guard = Guard { gateway: gateway.clone(), own: own.as_deref().map(Arc::from) };
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    let bound = listener.local_addr()?;

    // The Origin check stops DNS rebinding, so the gateway may be reached by any name.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_allowed_origins(origins.to_vec())
        .enforce_origin_validation();
    let mut connections = LocalSessionManager::default();
    connections.session_config.keep_alive = Some(IDLE_TIME);
    let new_server = move || Ok(Server { connection: Arc::new(Connection::new(gateway.clone())), over_http: true });
    let service = StreamableHttpService::new(new_server, Arc::new(connections), config);
    let router =
        Router::new().nest_service("/mcp", service).layer(middleware::from_fn_with_state(guard, require_token));
    let router = router.route("/healthz", get("ok\n"));

    if own.is_some() && token::from_env().is_none() {
        eprintln!("the token is in {}", data_dir.join(token::FILE).display());
    }
    eprintln!("listening on http://{bound}/mcp");
    Ok(axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), router).await?)
}

#[derive(Clone)]
struct Guard {
    gateway: Arc<Gateway>,
    /// `None` in front of a shared service, whose tokens count.
    own: Option<Arc<str>>,
}

async fn require_token(State(Guard { gateway, own }): State<Guard>, request: Request, next: Next) -> Response {
    let is_known = match (token::presented(request.headers()), own) {
        (Some(shown), Some(own)) => token::is_same(&shown, &own),
        (Some(shown), None) => {
            match async { gateway.client(Some(shown)).await?.call(GetServiceInfoRequest {}).await }.await {
                Ok(_) => true,
                Err(error) if matches!(error.reason, Reason::Unauthenticated | Reason::InvalidArgument) => false,
                Err(error) => return (StatusCode::SERVICE_UNAVAILABLE, error.to_string()).into_response(),
            }
        }
        (None, _) => false,
    };
    if is_known {
        return next.run(request).await;
    }
    let message = "the token is missing or wrong; send `Authorization: Bearer <token>`";
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], message).into_response()
}
