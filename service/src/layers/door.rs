//! Turns away what comes from a foreign page, and what lacks a client certificate.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::{HeaderMap, header};
use touchline_engine::bounds::Rule;
use touchline_proto::{Error, Reason, Result, clip};
use url::{Host, Url};

use super::{Protocol, is_health_check};
use crate::{cluster::Proof, visit::Remote};

pub struct Door {
    /// Besides localhost and addresses, which no page can make its own name.
    pub hosts: Vec<Rule>,
    /// Besides the service's own.
    pub origins: Vec<String>,
    pub needs_certificate: bool,
    pub replicas: Proof,
}

fn text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn denied(message: String) -> Error {
    Error::new(Reason::PermissionDenied, message)
}

impl Door {
    /// A page whose name has been made to point here has the same origin as the service, but not its name.
    fn check_host(&self, authority: &str) -> Result<()> {
        let url = Url::parse(&format!("http://{authority}")).ok();
        let is_ours = url.is_some_and(|url| match url.host().map(|host| host.to_owned()) {
            Some(Host::Domain(name)) if name != "localhost" && !name.ends_with(".localhost") => {
                let (host, port) = (Host::Domain(name), url.port().unwrap_or_default());
                self.hosts.iter().any(|rule| rule.covers(&host, None, port))
            }
            _ => true,
        });
        let cure = "its operator can add that with --allow-host";
        is_ours
            .then_some(())
            .ok_or_else(|| denied(format!("this service is not called {:?}; {cure}", clip(authority, 300))))
    }

    fn check_page(&self, headers: &HeaderMap) -> Result<()> {
        let authority = text(headers, "host").unwrap_or("localhost");
        self.check_host(authority)?;
        let Some(origin) = text(headers, "origin") else { return Ok(()) };
        let parsed = |origin: &str| Url::parse(origin).ok().map(|url| url.origin()).filter(|it| it.is_tuple());
        let scheme = origin.split_once("://").unwrap_or_default().0;
        // No page can send a proxy's header to another origin.
        let public = text(headers, "x-forwarded-host").and_then(|hosts| hosts.split(',').next());
        let own = [authority].into_iter().chain(public).map(|authority| format!("{scheme}://{}", authority.trim()));
        if own.chain(self.origins.clone()).any(|known| parsed(&known).is_some_and(|it| Some(it) == parsed(origin))) {
            return Ok(());
        }
        let cure = "its operator can add that with --allow-origin";
        Err(denied(format!("this service takes no requests from pages of {:?}; {cure}", clip(origin, 300))))
    }
}

pub async fn check(
    State((door, protocol)): State<(Arc<Door>, Protocol)>,
    mut request: Request,
    next: Next,
) -> Response {
    door.replicas.screen(request.headers_mut());
    let kind = text(request.headers(), header::CONTENT_TYPE.as_str()).unwrap_or_default();
    let is_native = protocol == Protocol::Grpc && kind.starts_with("application/grpc") && !kind.contains("-web");
    let is_certified = !door.needs_certificate || Remote::of(request.extensions()).is_certified;
    let checked = if !is_certified && !is_health_check(request.uri().path()) {
        let message = "this service needs a client certificate; set TOUCHLINE_TLS_CERT and TOUCHLINE_TLS_KEY";
        Err(Error::new(Reason::Unauthenticated, message))
    } else if is_native && !request.headers().contains_key(header::ORIGIN) {
        Ok(())
    } else {
        door.check_page(request.headers())
    };
    match checked {
        Ok(()) => next.run(request).await,
        Err(error) if protocol == Protocol::Grpc && !is_native => Protocol::Plain.refuse(error),
        Err(error) => protocol.refuse(error),
    }
}
