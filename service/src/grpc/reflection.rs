//! gRPC reflection. Its index is built for each call, since most services never get one and should start at once.

use std::convert::Infallible;

use axum::{Router, extract::Request, response::IntoResponse, routing::any};
use tonic::server::NamedService;
use tonic_reflection::server::Builder;
use touchline_proto::{DESCRIPTOR_SET, Error};
use tower::{Service, ServiceExt};

use crate::layers::Protocol;

pub fn routes() -> Router {
    on_demand(|| builder().build_v1()).merge(on_demand(|| builder().build_v1alpha()))
}

fn builder() -> Builder<'static> {
    Builder::configure()
        .register_encoded_file_descriptor_set(DESCRIPTOR_SET)
        .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
}

fn on_demand<S>(build: fn() -> Result<S, tonic_reflection::server::Error>) -> Router
where
    S: NamedService + Service<Request, Error = Infallible, Response: IntoResponse, Future: Send> + Send + 'static,
{
    let answer = move |request: Request| async move {
        match build() {
            Ok(service) => service.oneshot(request).await.into_response(),
            Err(error) => Protocol::Grpc.refuse(Error::internal(error.to_string())),
        }
    };
    Router::new().route(&format!("/{}/{{method}}", S::NAME), any(answer))
}
