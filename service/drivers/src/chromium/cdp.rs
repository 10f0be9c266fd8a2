//! What sets the DevTools protocol apart on the wire, and how to find a browser that speaks it.

use http_body_util::{BodyExt, Empty};
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use serde_json::Value;
use tokio_tungstenite::tungstenite::Bytes;
use touchline_proto::{Error, Reason, Result};

use crate::{
    json::Fields,
    wire::{Dialect, Transport, target_gone},
};

pub(super) const CDP: Dialect = Dialect {
    name: "cdp",
    refusal,
    ended_session: |method, params| (method == "Target.detachedFromTarget").then(|| params.text("sessionId")),
};

/// The protocol has one code for most errors, so only their text tells that something went away.
fn refusal(error: &Value, _: &str) -> Error {
    const GONE: [&str; 10] = [
        "Cannot find context",
        "uniqueContextId not found",
        "context was destroyed",
        "navigated or closed",
        "Session with given id not found",
        "Could not find object",
        "No node",
        "does not belong to the document",
        "Frame with the given id",
        "Not attached to an active page",
    ];
    let message = format!("{} {}", error.text("message"), error.text("data"));
    if GONE.iter().any(|sign| message.contains(sign)) { target_gone() } else { Error::internal(message.trim()) }
}

/// `address` is the browser's `ws:` URL, or the `http:` one that tells it.
pub(super) async fn dial(address: &str) -> Result<Transport> {
    let unreachable = |error: &dyn std::fmt::Display| {
        let advice = "start the browser with --remote-debugging-port and its own --user-data-dir";
        Error::new(Reason::Unavailable, format!("no browser answers at {address} ({error}); {advice}"))
    };
    let url = match address.split_once("://") {
        Some(("ws", _)) => address.to_owned(),
        Some(("http", _)) => socket_url(address).await.map_err(|error| unreachable(&error))?,
        _ => {
            return Err(Error::invalid(format!("attach_url starts with http:// or ws://, and {address:?} does not")));
        }
    };
    Transport::web_socket(&url).await.map_err(|error| unreachable(&error))
}

pub(crate) async fn socket_url(address: &str) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
    let client = Client::builder(TokioExecutor::new()).build_http::<Empty<Bytes>>();
    let response = client.get(format!("{}/json/version", address.trim_end_matches('/')).parse()?).await?;
    let version: serde_json::Value = serde_json::from_slice(&response.into_body().collect().await?.to_bytes())?;
    Ok(version.text("webSocketDebuggerUrl").to_owned())
}
