//! What the layers have found out about a request, for its handler.

use std::{net::IpAddr, sync::Arc};

use http::{Extensions, HeaderValue, header::AUTHORIZATION, request::Parts};
use touchline_proto::{Error, Reason, Result};

use crate::{
    cluster::{Hop, Placement},
    teams::Principal,
};

/// The other end of a connection.
#[derive(Debug, Clone, Copy, Default)]
pub struct Remote {
    /// `None` on a local socket.
    pub address: Option<IpAddr>,
    /// It has shown a certificate that the service's authority signed.
    pub is_certified: bool,
}

/// A request with a valid token.
#[derive(Clone)]
pub struct Visit {
    pub principal: Arc<Principal>,
    /// As it came, for asking other replicas in the caller's name.
    pub authorization: Option<HeaderValue>,
    /// The client's address, in words.
    pub origin: String,
    /// Another replica has passed it on, so it goes no further.
    pub is_forwarded: bool,
    pub placement: Placement,
}

pub fn unauthenticated() -> Error {
    let message = "the token is missing or wrong; set TOUCHLINE_TOKEN, or send `authorization: Bearer <token>`";
    Error::new(Reason::Unauthenticated, message)
}

impl Remote {
    pub fn of(extensions: &Extensions) -> Self {
        extensions.get().copied().unwrap_or_default()
    }

    pub fn in_words(self) -> String {
        self.address.map_or("a local socket".into(), |address| address.to_canonical().to_string())
    }
}

impl Visit {
    pub fn new(principal: Arc<Principal>, head: &Parts) -> Self {
        let (remote, hop) = (Remote::of(&head.extensions).in_words(), Hop::of(&head.headers));
        Self {
            principal,
            authorization: head.headers.get(AUTHORIZATION).cloned(),
            origin: hop.as_ref().and_then(|hop| hop.client).map_or(remote.clone(), |it| format!("{it} via {remote}")),
            is_forwarded: hop.is_some(),
            placement: Placement::default(),
        }
    }

    pub fn of(extensions: &Extensions) -> Result<&Self> {
        extensions.get().ok_or_else(unauthenticated)
    }

    /// One line for the operator about who did what.
    pub fn audit(&self, action: &str, subject: &str, detail: &str) {
        let (token, team) = (&*self.principal.name, &*self.principal.team);
        tracing::info!(target: "touchline::audit", action, subject, detail, token, team, from = self.origin);
    }
}
