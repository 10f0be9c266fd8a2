//! Holds a request to its token: whether it is known, its role and its rate. Handlers check whose a thing is.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::request::Parts;
use touchline_proto::Result;

use super::{Protocol, is_health_check};
use crate::{
    hub,
    teams::{Role, Teams},
    visit::{Visit, unauthenticated},
};

fn admit(teams: &Teams, protocol: Protocol, head: &Parts) -> Result<Option<Visit>> {
    let path = head.uri.path();
    let Some(principal) = teams.identify(&head.headers) else {
        // A WebDriver session's key may stand in for the token, and only its replica knows that.
        let needs_token = protocol != Protocol::WebDriver && !is_health_check(path);
        return if needs_token { Err(unauthenticated()) } else { Ok(None) };
    };
    let last = path.rsplit('/').next().unwrap_or_default();
    // A client that is over its rate must not lose its sessions, or be unable to end them.
    let is_upkeep = match protocol {
        Protocol::Grpc => {
            principal.check_role(Role::needed_for(last), last)?;
            matches!(last, "KeepAlive" | "CloseSession")
        }
        Protocol::WebDriver => {
            principal.check_role(Role::User, "WebDriver")?;
            hub::is_quitting(head)
        }
        Protocol::Plain => true,
    };
    if !is_upkeep {
        teams.count_call(&principal)?;
    }
    Ok(Some(Visit::new(principal, head)))
}

pub async fn check(State((teams, protocol)): State<(Arc<Teams>, Protocol)>, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    match admit(&teams, protocol, &head) {
        Ok(visit) => {
            visit.into_iter().for_each(|visit| _ = head.extensions.insert(visit));
            next.run(Request::from_parts(head, body)).await
        }
        Err(error) => protocol.refuse(error),
    }
}
