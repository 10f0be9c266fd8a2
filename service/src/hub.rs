//! The W3C WebDriver endpoint. It finds each session a server, passes its commands on, and records them.

mod capabilities;
mod downloads;
mod guest;
mod opening;
mod placement;
mod policy;
mod reply;
mod scribe;
mod socket;
mod upload;
mod wording;

use std::{collections::HashMap, sync::Arc};

use axum::{
    Router,
    body::{Body, Bytes, to_bytes},
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::{any, post},
};
use http::{Method, request::Parts};
use parking_lot::Mutex;
use serde_json::{Value, json};
use touchline_drivers::{json::parse, relay::Command};
use touchline_proto::{Error, Reason, VERSION};
use touchline_sdk::token;

use self::{
    guest::Guest,
    reply::{Code, Refusal, success},
};
use crate::{
    registry::{Lease, Registry},
    teams::{Principal, Teams},
    visit::Visit,
};

const ROOT: &str = "/wd/hub";
/// An upload comes whole, in base64.
const MAX_BODY_BYTES: usize = 256 << 20;
/// Of a request that can only be refused.
const MAX_REFUSED_BYTES: usize = 1 << 20;

struct Hub {
    registry: Arc<Registry>,
    teams: Arc<Teams>,
    guests: Mutex<HashMap<String, Arc<Guest>>>,
}

pub fn routes(registry: Arc<Registry>, teams: Arc<Teams>) -> Router {
    let hub = Arc::new(Hub { registry, teams, guests: Mutex::default() });
    let answer = any(|State(hub): State<Arc<Hub>>, request| async { hub.answer(request).await });
    let paths = ["", "/", "/{*command}"].map(|rest| format!("{ROOT}{rest}"));
    // Selenium 4 and Appium 2 serve at the root, so this is where many clients try first.
    let misdirected = || async { Refusal::new(Code::UnknownCommand, format!("add {ROOT} to the server's URL")) };
    let router = Router::new().route("/session", post(misdirected));
    paths.iter().fold(router, |router, path| router.route(path, answer.clone())).with_state(hub)
}

/// Such as `session/ID/url`.
pub fn route_of(path: &str) -> &str {
    path.strip_prefix(ROOT).unwrap_or_default().trim_matches('/')
}

pub fn is_quitting(head: &Parts) -> bool {
    head.method == Method::DELETE
        && route_of(head.uri.path()).strip_prefix("session/").is_some_and(|id| !id.contains('/'))
}

/// A test's clean-up does not fail because its browser has gone before.
pub fn has_quit() -> Response {
    success(Value::Null)
}

/// For what a layer turns away.
pub fn refusal(error: Error) -> Response {
    Refusal::from(error).into_response()
}

/// `None` for a method that takes no body.
async fn read_body(method: &Method, body: Body, limit: usize) -> Result<(Option<Bytes>, Value), Refusal> {
    let bytes = to_bytes(body, limit).await;
    let bytes =
        bytes.map_err(|error| Refusal::invalid(format!("the body was cut off, or is over 256 MiB: {error}")))?;
    // Some clients send none with a command that has no parameters.
    if bytes.is_empty() || method == Method::GET {
        return Ok(((method == Method::POST).then(|| "{}".into()), Value::Null));
    }
    match parse::<Value>(&bytes) {
        Ok(parameters) if parameters.is_object() || method != Method::POST => Ok((Some(bytes), parameters)),
        Ok(_) => Err(Refusal::invalid("the body must be a JSON object")),
        Err(error) => Err(Refusal::invalid(format!("the body is not JSON: {error}"))),
    }
}

/// Such a path could lead a server to another session than ours.
fn climbs(path: &str) -> bool {
    let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    decoded.split(['/', '\\']).any(|segment| segment == "..")
}

impl Hub {
    async fn answer(self: Arc<Self>, request: Request) -> Result<Response, Refusal> {
        let (mut head, body) = request.into_parts();
        let whole = route_of(head.uri.path()).to_owned();
        let within = whole.strip_prefix("session/").map(|rest| rest.split_once('/').unwrap_or((rest, "")));
        let (handle, path) = within.unwrap_or_default();
        let (id, key) = handle.split_once(guest::KEY_MARK).map_or((handle, None), |(id, key)| (id, Some(key.into())));
        let (guest, channel) = (self.guests.lock().get(id).cloned(), socket::channel(path, &head));
        let key: Option<String> = key.or_else(|| socket::key(&head.uri).filter(|_| channel.is_some()));
        // Without a guest, all that can come of it is to hear that the session has ended.
        let has_key = key.is_some_and(|key| {
            guest
                .as_ref()
                .is_none_or(|guest| token::is_same(&key, &guest.key) && self.teams.knows(&guest.opener.principal))
        });
        let visit = head.extensions.get::<Visit>().cloned();
        let keyholder =
            has_key.then(|| guest.as_ref().map_or_else(Principal::nobody, |it| it.opener.principal.clone()));
        let Some(principal) = keyholder.or(visit.as_ref().map(|visit| visit.principal.clone())) else {
            // A client that is still sending would see a broken connection, and not our answer.
            let _ = to_bytes(body, MAX_REFUSED_BYTES).await;
            return Err(Refusal::unauthenticated());
        };
        if visit.is_none() && !is_quitting(&head) {
            self.teams.count_call(&principal)?;
        }
        let limit = if guest.is_none() && within.is_some() { MAX_REFUSED_BYTES } else { MAX_BODY_BYTES };
        let read = read_body(&head.method, body, limit).await;
        if within.is_none() || climbs(path) {
            return match (&*whole, &head.method) {
                ("status", &Method::GET) => Ok(success(self.status())),
                ("session", &Method::POST) => {
                    self.open(&head.headers, read?.1, visit.ok_or_else(Refusal::unauthenticated)?).await
                }
                ("status" | "session", method) => {
                    Err(Refusal::new(Code::UnknownMethod, format!("{ROOT}/{whole} does not take {method}")))
                }
                _ => Err(Refusal::new(Code::UnknownCommand, format!("there is no command {ROOT}/{whole}"))),
            };
        }
        if is_quitting(&head) {
            return self.quit(id, guest, visit, &principal).await;
        }
        let (lease, guest) = self.find(id, guest, &principal)?;
        if let Some(channel) = channel {
            return socket::relay(&self, guest, channel, &mut head).await;
        }
        let (body, parameters) = read?;
        let path = head.uri.query().map_or_else(|| path.to_owned(), |query| format!("{path}?{query}"));
        guest.obey(&lease, Command { method: head.method, path, body, parameters }, &head.headers).await
    }

    fn status(&self) -> Value {
        let ready = self.registry.is_ready();
        let message = if ready { "Touchline is ready" } else { "Touchline is shutting down" };
        json!({ "ready": ready, "message": message, "touchline": VERSION })
    }

    fn find(&self, id: &str, guest: Option<Arc<Guest>>, principal: &Principal) -> Result<(Lease, Arc<Guest>), Refusal> {
        let lease = self.registry.lease(id, principal).map_err(|error| match error.reason {
            Reason::PermissionDenied => error.into(),
            _ => Refusal::new(Code::InvalidSessionId, error.message),
        })?;
        let other = || Refusal::new(Code::InvalidSessionId, "that session was not opened through WebDriver");
        Ok((lease, guest.ok_or_else(other)?))
    }

    async fn quit(
        &self,
        id: &str,
        guest: Option<Arc<Guest>>,
        visit: Option<Visit>,
        principal: &Principal,
    ) -> Result<Response, Refusal> {
        if self.registry.has_ended(id) {
            return Ok(has_quit());
        }
        let (lease, guest) = self.find(id, guest, principal)?;
        visit.as_ref().unwrap_or(&guest.opener).audit("closed", id, "");
        lease.close(Some(false)).await;
        Ok(has_quit())
    }
}
