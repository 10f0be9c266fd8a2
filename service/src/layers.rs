//! What requests pass through before their handlers.

mod door;
mod guard;
mod observe;

use std::sync::Arc;

use axum::{
    Router,
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
};
use http::StatusCode;
use tonic::Status;
use tonic_web::GrpcWebLayer;
use touchline_proto::{Error, Reason};

pub use self::door::Door;
use crate::{
    cluster::{self, Cluster},
    hub,
    teams::Teams,
    telemetry::Metrics,
};

/// The form in which a route's clients expect a refusal.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Protocol {
    Grpc,
    WebDriver,
    Plain,
}

impl Protocol {
    pub fn refuse(self, error: Error) -> Response {
        let status = match error.reason {
            Reason::Unauthenticated => StatusCode::UNAUTHORIZED,
            Reason::PermissionDenied => StatusCode::FORBIDDEN,
            Reason::LimitExceeded => StatusCode::TOO_MANY_REQUESTS,
            Reason::InvalidArgument => StatusCode::BAD_REQUEST,
            Reason::NotFound => StatusCode::NOT_FOUND,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        match self {
            Self::Grpc => Status::from(error).into_http(),
            Self::WebDriver => hub::refusal(error),
            Self::Plain => (status, error.message + "\n").into_response(),
        }
    }
}

pub struct Layers {
    pub door: Arc<Door>,
    pub teams: Arc<Teams>,
    pub metrics: Arc<Metrics>,
    pub cluster: Option<Arc<Cluster>>,
}

impl Layers {
    /// Those that are added last come first.
    pub fn around(&self, protocol: Protocol, mut routes: Router) -> Router {
        if let Some(cluster) = self.cluster.clone().filter(|_| protocol != Protocol::Plain) {
            routes = routes.layer(from_fn_with_state((cluster, protocol), cluster::route));
        }
        routes = routes.layer(from_fn_with_state((self.teams.clone(), protocol), guard::check));
        if protocol != Protocol::Plain {
            routes = routes.layer(from_fn_with_state((self.metrics.clone(), protocol), observe::observe));
        }
        if protocol == Protocol::Grpc {
            // Outside the guard, so that a refusal reaches a browser in its own protocol too.
            routes = routes.layer(GrpcWebLayer::new());
        }
        self.behind_door(protocol, routes)
    }

    /// For routes that need no token.
    pub fn behind_door(&self, protocol: Protocol, routes: Router) -> Router {
        routes.layer(from_fn_with_state((self.door.clone(), protocol), door::check))
    }
}

/// Kubernetes' probes have neither a token nor a certificate.
fn is_health_check(path: &str) -> bool {
    path.starts_with("/grpc.health.v1.Health/")
}
