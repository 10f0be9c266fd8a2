//! Relays a session's WebSockets, and records the commands on that of BiDi.

use std::{collections::HashMap, sync::Arc};

use axum::{
    extract::{
        FromRequestParts, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use futures::{SinkExt, StreamExt};
use http::{HeaderMap, Uri, header, request::Parts};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite;
use touchline_drivers::{
    json::{Fields, parse},
    relay::{Channel, Socket},
};

use super::{
    Hub, MAX_BODY_BYTES, ROOT,
    guest::Guest,
    reply::{Code, Refusal},
    scribe::{Note, Verdict},
    wording,
};
use crate::{
    registry::{Lease, Registry},
    teams::Teams,
};

/// Of messages that the client has not read yet. Beyond it, the browser waits.
const BACKLOG: usize = 256;

/// The one that a request wants to open.
pub fn channel(path: &str, head: &Parts) -> Option<Channel> {
    Channel::ALL.into_iter().find(|channel| channel.path() == path && head.headers.contains_key(header::UPGRADE))
}

pub fn key(uri: &Uri) -> Option<String> {
    let mut query = url::form_urlencoded::parse(uri.query()?.as_bytes());
    query.find(|(name, _)| name == "key").map(|(_, key)| key.into_owned())
}

/// Puts our addresses in place of the sockets' own, as the client reaches us.
pub fn redirect(capabilities: &mut Value, guest: &Guest, headers: &HeaderMap) {
    let first = |name: &str| Some(headers.get(name)?.to_str().ok()?.split(',').next()?.trim());
    let scheme = if first("x-forwarded-proto") == Some("https") { "wss" } else { "ws" };
    let host = first("x-forwarded-host").or(first("host")).unwrap_or("127.0.0.1");
    for channel in Channel::ALL {
        if let Some(url) = capabilities.get_mut(channel.capability()).filter(|url| url.is_string()) {
            *url = format!("{scheme}://{host}{ROOT}/session/{}/{}?key={}", guest.id, channel.path(), guest.key).into();
        }
    }
}

pub async fn relay(hub: &Hub, guest: Arc<Guest>, channel: Channel, head: &mut Parts) -> Result<Response, Refusal> {
    let upgrade = WebSocketUpgrade::from_request_parts(head, &()).await;
    let upgrade = upgrade.map_err(|rejection| Refusal::invalid(rejection.body_text()))?;
    let browser =
        guest.relay.dial(channel).await.map_err(|error| Refusal::new(Code::UnsupportedOperation, error.message))?;
    let line =
        Line { registry: hub.registry.clone(), teams: hub.teams.clone(), guest, channel, pending: Mutex::default() };
    let upgrade = upgrade.max_message_size(MAX_BODY_BYTES).max_frame_size(MAX_BODY_BYTES);
    Ok(upgrade.on_upgrade(|client| line.carry(client, browser)))
}

struct Line {
    registry: Arc<Registry>,
    teams: Arc<Teams>,
    guest: Arc<Guest>,
    channel: Channel,
    /// By the command's id. The session does not expire while one is under way.
    pending: Mutex<HashMap<u64, (Lease, Note)>>,
}

impl Line {
    async fn carry(self, client: WebSocket, browser: Socket) {
        let ((to_client, mut from_client), (mut to_browser, mut from_browser)) = (client.split(), browser.split());
        let (outbox, unsent) = mpsc::channel::<Message>(BACKLOG);
        let refusals = outbox.downgrade();
        let inward = async {
            while let Some(Ok(message)) = from_client.next().await {
                self.teams.knows(&self.guest.opener.principal).then_some(())?;
                let message = match message {
                    Message::Text(text) => match self.admit(&text).await {
                        Ok(()) => tungstenite::Message::text(text.as_str()),
                        Err(refusal) => {
                            refusals.upgrade()?.send(refusal.to_string().into()).await.ok()?;
                            continue;
                        }
                    },
                    Message::Binary(bytes) => tungstenite::Message::Binary(bytes),
                    _ => continue,
                };
                to_browser.send(message).await.ok()?;
            }
            Some(())
        };
        let line = &self;
        let outward = async move {
            while let Some(Ok(message)) = from_browser.next().await {
                let message = match message {
                    tungstenite::Message::Text(text) => {
                        line.conclude(&text);
                        Message::text(text.as_str())
                    }
                    tungstenite::Message::Binary(bytes) => Message::Binary(bytes),
                    _ => continue,
                };
                if outbox.send(message).await.is_err() {
                    return;
                }
            }
        };
        let delivery = tokio_stream::wrappers::ReceiverStream::new(unsent).map(Ok).forward(to_client);
        tokio::select! {
            _ = inward => {}
            _ = async { tokio::join!(outward, delivery) } => {}
        }
    }

    /// Notes a client's message. The error is the answer that it gets in place of the browser's.
    async fn admit(&self, text: &str) -> Result<(), Value> {
        // Each message counts as use. Once the session has ended, the browser closes the socket.
        let Ok(lease) = self.registry.lease(&self.guest.id, &self.guest.opener.principal) else { return Ok(()) };
        let command = parse::<Value>(text.as_bytes()).unwrap_or_default();
        let Some(id) = command["id"].as_u64().filter(|_| self.channel == Channel::Bidi) else { return Ok(()) };
        let (method, parameters, scribe) = (command.text("method"), &command["params"], &self.guest.scribe);
        let note = scribe.begin(&lease, &self.guest.caller(), |names| wording::bidi(method, parameters, names)).await;
        if method == "browsingContext.navigate"
            && let Err(Refusal { code, message }) = self.guest.check_url(parameters.text("url"))
        {
            scribe.end(&lease, note, || Verdict::refused(code.name(), &message));
            return Err(json!({ "type": "error", "id": id, "error": code.name(), "message": message }));
        }
        note.announce();
        self.pending.lock().insert(id, (lease, note));
        Ok(())
    }

    fn conclude(&self, text: &str) {
        if self.pending.lock().is_empty() {
            return;
        }
        let answer = parse::<Value>(text.as_bytes()).unwrap_or_default();
        let pending = answer["id"].as_u64().and_then(|id| self.pending.lock().remove(&id));
        if let Some((lease, note)) = pending {
            self.guest.scribe.end(&lease, note, || wording::bidi_verdict(answer));
        }
    }
}
