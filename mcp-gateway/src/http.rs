//! Streamable HTTP. A request needs the token, and must not come from a foreign page.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header::WWW_AUTHENTICATE},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use tokio::net::TcpListener;
use touchline_sdk::token;

use crate::{
    connection::{Connection, Gateway},
    server::Server,
};

/// A client that leaves without a word keeps its browsers this long.
const IDLE_TIME: Duration = Duration::from_secs(30 * 60);

pub async fn serve(gateway: Arc<Gateway>, address: &str, origins: &[String]) -> Result<()> {
    let data_dir = touchline_sdk::data_dir()?;
    let token: Arc<str> = token::for_serving(&data_dir)?.into();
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
        Router::new().nest_service("/mcp", service).layer(middleware::from_fn_with_state(token, require_token));

    if token::from_env().is_none() {
        eprintln!("the token is in {}", data_dir.join(token::FILE).display());
    }
    eprintln!("listening on http://{bound}/mcp");
    Ok(axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), router).await?)
}

async fn require_token(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    if token::is_presented(&token, request.headers()) {
        return next.run(request).await;
    }
    let message = "the token is missing or wrong; send `Authorization: Bearer <token>`";
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], message).into_response()
}
