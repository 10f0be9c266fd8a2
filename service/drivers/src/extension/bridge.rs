//! The loopback port that the extension dials: by WebSocket, or by long polls where a browser allows none.
//!
//! `/pair` proves that we know the secret, and gives a challenge. Its answer is the ticket for one line.

use std::{collections::VecDeque, io, net::Ipv4Addr, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, Query, Request, State, WebSocketUpgrade, ws::Message},
    http::{StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures::{SinkExt, StreamExt, channel::mpsc, future::ready};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tokio::{
    net::TcpListener,
    sync::{Notify, watch},
    time::{sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};
use touchline_proto::{Error, Reason, Result};

use super::Pairing;
use crate::{bidi::Link, json::Fields, watch_until, webdriver::Server, wire::Transport};

const EXTENSION_SCHEMES: [&str; 3] = ["chrome-extension://", "moz-extension://", "safari-web-extension://"];
const KEPT_CHALLENGES: usize = 64;
const MAX_MESSAGE_BYTES: usize = 64 << 20;
const POLL_TIME: Duration = Duration::from_secs(5);
const HANDOVER_TIME: Duration = Duration::from_secs(3);

type Refusal = (StatusCode, &'static str);
const UNPAIRED: Refusal = (StatusCode::FORBIDDEN, "Only the paired extension may use this port.");
const TAKEN: Refusal = (StatusCode::CONFLICT, "Another browser is connected to the service.");

pub(super) struct Bridge {
    desk: Arc<Desk>,
    _open: DropGuard,
}

struct Desk {
    pairing: Pairing,
    /// The answers to the latest challenges.
    tickets: Mutex<VecDeque<String>>,
    /// The extension that is connected, and its browser's user agent.
    caller: watch::Sender<Option<(Link, String)>>,
    poller: Mutex<Option<Arc<Poller>>>,
    closed: CancellationToken,
}

struct Poller {
    ticket: String,
    commands: tokio::sync::Mutex<mpsc::UnboundedReceiver<String>>,
    messages: mpsc::UnboundedSender<Vec<u8>>,
    polled: Notify,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Asked {
    nonce: String,
    ticket: String,
    agent: String,
}

impl Bridge {
    /// The caller has the machine's turn at the extension, so a service that still holds the port has no use for it.
    pub async fn open(pairing: Pairing) -> Result<Self> {
        let port = pairing.port;
        let bind = || TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let take_over = async {
            ask_to_yield(&pairing).await?;
            loop {
                match bind().await {
                    Ok(listener) => return Some(listener),
                    Err(_) => sleep(Duration::from_millis(20)).await,
                }
            }
        };
        let listener = match bind().await {
            Ok(listener) => listener,
            Err(error) => timeout(HANDOVER_TIME, take_over).await.ok().flatten().ok_or_else(|| {
                let cure = "set TOUCHLINE_BRIDGE_PORT to another, and write the extension again";
                Error::new(
                    Reason::Unavailable,
                    format!("the extension's port {} cannot be had: {error}; {cure}", pairing.port),
                )
            })?,
        };
        let (tickets, caller, poller, closed) = Default::default();
        let desk = Arc::new(Desk { pairing: pairing.clone(), tickets, caller, poller, closed });
        let routes = Router::new()
            .route("/pair", post(pair))
            .route("/socket", get(socket))
            .route("/open", post(open_polling))
            .route("/poll", post(poll))
            .route("/send", post(send))
            .route("/yield", post(give_way))
            .layer(DefaultBodyLimit::max(MAX_MESSAGE_BYTES))
            .layer(middleware::from_fn(bar_web_pages))
            .with_state(desk.clone());
        let serving = desk.clone();
        tokio::spawn(async move {
            let _ =
                axum::serve(listener, routes).with_graceful_shutdown(serving.closed.clone().cancelled_owned()).await;
        });
        let ending = desk.clone();
        tokio::spawn(async move {
            ending.closed.cancelled().await;
            ending.caller.borrow().iter().for_each(|(link, _)| link.0.close());
        });
        Ok(Self { _open: desk.closed.clone().drop_guard(), desk })
    }

    pub fn is_open(&self) -> bool {
        !self.desk.closed.is_cancelled()
    }

    /// Waits for the extension. Gives the user agent too.
    pub async fn caller(&self) -> (Link, String) {
        watch_until(&self.desk.caller, |caller| caller.clone().filter(|(link, _)| link.0.is_open())).await
    }
}

/// `None` unless a service with the same secret has the port.
async fn ask_to_yield(pairing: &Pairing) -> Option<()> {
    let (holder, nonce) =
        (Server::parse(&format!("127.0.0.1:{}", pairing.port)).ok()?, uuid::Uuid::new_v4().to_string());
    let reply = holder.post(&format!("pair?nonce={nonce}")).await.ok()?;
    (reply.text("proof") == pairing.proof("service", &nonce)).then_some(())?;
    holder.post(&format!("yield?ticket={}", pairing.proof("extension", reply.text("challenge")))).await.ok().map(drop)
}

/// A web page can dial any loopback port, but cannot hide where it is from.
async fn bar_web_pages(request: Request, next: Next) -> Response {
    let origin = request.headers().get(header::ORIGIN).map(|origin| origin.as_bytes());
    match origin.is_none_or(|origin| EXTENSION_SCHEMES.iter().any(|scheme| origin.starts_with(scheme.as_bytes()))) {
        true => next.run(request).await,
        false => UNPAIRED.into_response(),
    }
}

/// In WebDriver's envelope, which our own client reads.
fn value(value: impl Into<Value>) -> Json<Value> {
    Json(json!({ "value": value.into() }))
}

impl Desk {
    /// A ticket is good once.
    fn redeem(&self, ticket: &str) -> Result<(), Refusal> {
        let mut tickets = self.tickets.lock();
        let place = tickets.iter().position(|known| known.as_bytes().ct_eq(ticket.as_bytes()).into());
        tickets.remove(place.ok_or(UNPAIRED)?).map(drop).ok_or(UNPAIRED)
    }

    fn admit(&self, ticket: &str) -> Result<(), Refusal> {
        self.redeem(ticket)?;
        if self.caller.borrow().as_ref().is_some_and(|(link, _)| link.0.is_open()) { Err(TAKEN) } else { Ok(()) }
    }

    fn connect(&self, transport: Transport, agent: String) -> Link {
        let link = Link::new(transport);
        self.caller.send_replace(Some((link.clone(), agent))).inspect(|(former, _)| former.0.close());
        link
    }

    fn poller(&self, ticket: &str) -> Result<Arc<Poller>, Refusal> {
        self.poller
            .lock()
            .clone()
            .filter(|poller| poller.ticket.as_bytes().ct_eq(ticket.as_bytes()).into())
            .ok_or(UNPAIRED)
    }
}

async fn pair(State(desk): State<Arc<Desk>>, Query(asked): Query<Asked>) -> Json<Value> {
    let challenge = uuid::Uuid::new_v4().to_string();
    let mut tickets = desk.tickets.lock();
    tickets.push_front(desk.pairing.proof("extension", &challenge));
    tickets.truncate(KEPT_CHALLENGES);
    value(json!({ "proof": desk.pairing.proof("service", &asked.nonce), "challenge": challenge }))
}

async fn give_way(State(desk): State<Arc<Desk>>, Query(asked): Query<Asked>) -> Result<Json<Value>, Refusal> {
    desk.redeem(&asked.ticket)?;
    desk.closed.cancel();
    Ok(value(()))
}

async fn socket(
    State(desk): State<Arc<Desk>>,
    Query(asked): Query<Asked>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Refusal> {
    desk.admit(&asked.ticket)?;
    Ok(upgrade.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES).on_upgrade(move |socket| {
        let (sink, stream) = socket.split();
        let sink = Box::pin(sink.sink_map_err(io::Error::other).with(|text: String| ready(Ok(Message::text(text)))));
        let texts =
            tokio_stream::StreamExt::map_while(stream, Result::ok).filter(|it| ready(matches!(it, Message::Text(_))));
        desk.connect(Transport { sink, stream: texts.map(|message| message.into_data().into()).boxed() }, asked.agent);
        ready(())
    }))
}

async fn open_polling(State(desk): State<Arc<Desk>>, Query(asked): Query<Asked>) -> Result<Json<Value>, Refusal> {
    desk.admit(&asked.ticket)?;
    let ((sink, commands), (messages, stream)) = (mpsc::unbounded(), mpsc::unbounded());
    let poller = Arc::new(Poller { ticket: asked.ticket, commands: commands.into(), messages, polled: Notify::new() });
    *desk.poller.lock() = Some(poller.clone());
    let link = desk.connect(
        Transport { sink: Box::pin(sink.sink_map_err(io::Error::other)), stream: stream.boxed() },
        asked.agent,
    );
    tokio::spawn(async move {
        while timeout(POLL_TIME * 2, poller.polled.notified()).await.is_ok() {}
        link.0.close();
    });
    Ok(value(()))
}

async fn poll(State(desk): State<Arc<Desk>>, Query(asked): Query<Asked>) -> Result<Json<Value>, Refusal> {
    let poller = desk.poller(&asked.ticket)?;
    poller.polled.notify_one();
    let mut commands = poller.commands.lock().await;
    match timeout(POLL_TIME, (&mut *commands).ready_chunks(usize::from(u8::MAX)).next()).await {
        Ok(None) => Err((StatusCode::GONE, "The service has closed the line.")),
        due => Ok(value(due.ok().flatten().unwrap_or_default())),
    }
}

async fn send(
    State(desk): State<Arc<Desk>>,
    Query(asked): Query<Asked>,
    request: Request,
) -> Result<Json<Value>, Refusal> {
    const MALFORMED: Refusal = (StatusCode::BAD_REQUEST, "That is not a list of messages.");
    let poller = desk.poller(&asked.ticket)?;
    let body = axum::body::to_bytes(request.into_body(), MAX_MESSAGE_BYTES).await.map_err(|_| MALFORMED)?;
    for message in crate::json::parse::<Vec<String>>(&body).map_err(|_| MALFORMED)? {
        // The next poll tells that the line has closed.
        let _ = poller.messages.unbounded_send(message.into());
    }
    Ok(value(()))
}
