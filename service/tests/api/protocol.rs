//! The gRPC port: its token, health, reflection, and what a shared service refuses.

use futures::stream;
use tonic::{Request, client::Grpc, transport::Channel};
use touchline_sdk::{Client, Error, Options, Reason, v1::*};

use crate::{
    rig::{connect, rig},
    steps::*,
};

async fn channel(url: &str) -> Channel {
    Channel::from_shared(url.to_owned()).unwrap().connect().await.unwrap()
}

fn with_header<M>(authorization: &str, message: M) -> Request<M> {
    let mut request = Request::new(message);
    request.metadata_mut().insert("authorization", authorization.parse().unwrap());
    request
}

#[tokio::test]
async fn the_port_needs_a_token_that_only_its_user_can_read() {
    use std::os::unix::fs::PermissionsExt;

    use base64::{Engine, prelude::BASE64_STANDARD};
    use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};

    let rig = rig!();
    let (_service, url, token) = rig.serve(&[]).await;
    assert_eq!(rig.path("data/token").metadata().unwrap().permissions().mode() & 0o077, 0);
    let wrong = Options { url: Some(url.clone()), token: Some("wrong".into()), ..Options::default() };
    refused(Client::connect_with(wrong).await.map(drop), Reason::Unauthenticated, "token");
    let mut sessions = session_service_client::SessionServiceClient::new(channel(&url).await);
    assert_eq!(
        sessions.list_sessions(ListSessionsRequest::default()).await.unwrap_err().code(),
        tonic::Code::Unauthenticated
    );
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("anyone:{token}")));
    sessions.list_sessions(with_header(&basic, ListSessionsRequest::default())).await.unwrap();

    let probe = HealthCheckRequest { service: "touchline.v1.SessionService".into() };
    assert_eq!(
        HealthClient::new(channel(&url).await).check(probe).await.unwrap().into_inner().status(),
        ServingStatus::Serving
    );
}

#[tokio::test]
async fn both_versions_of_reflection_list_the_services() {
    let rig = rig!();
    let (_service, url, token) = rig.serve(&[]).await;
    macro_rules! listed {
        ($version:ident) => {{
            use tonic_reflection::pb::$version::{
                ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
                server_reflection_request::MessageRequest,
            };
            let list = ServerReflectionRequest {
                message_request: Some(MessageRequest::ListServices(String::new())),
                ..Default::default()
            };
            let mut client = ServerReflectionClient::new(channel(&url).await);
            let replies =
                client.server_reflection_info(with_header(&format!("Bearer {token}"), stream::iter([list]))).await;
            format!("{:?}", replies.unwrap().into_inner().message().await.unwrap())
        }};
    }
    for listing in [listed!(v1), listed!(v1alpha)] {
        for service in ["Session", "Element", "Gesture", "Page"] {
            assert!(listing.contains(&format!("touchline.v1.{service}Service")), "{listing}");
        }
    }
}

#[tokio::test]
async fn a_field_from_a_newer_client_is_refused() {
    #[derive(Clone, PartialEq, prost::Message)]
    struct NewerLocator {
        #[prost(string, tag = "99")]
        filter: String,
    }
    #[derive(Clone, PartialEq, prost::Message)]
    struct NewerFind {
        #[prost(message, tag = "3")]
        locator: Option<NewerLocator>,
    }

    let rig = rig!();
    let (_service, url, token) = rig.serve(&[]).await;
    let mut grpc = Grpc::new(channel(&url).await);
    grpc.ready().await.unwrap();
    let request =
        with_header(&format!("Bearer {token}"), NewerFind { locator: Some(NewerLocator { filter: "visible".into() }) });
    let path = "/touchline.v1.ElementService/Find".parse().unwrap();
    let reply = grpc.unary::<_, FindResponse, _>(request, path, tonic_prost::ProstCodec::default()).await;
    refused(reply.map_err(Error::from), Reason::VersionMismatch, "field 99 of Locator");
}

#[tokio::test]
async fn a_shared_service_opens_none_of_its_own_files_or_programs() {
    let rig = rig!();
    let (_service, url, token) = rig.serve(&[]).await;
    let client = connect(&url, &token).await;
    let own_folder = rig.path("profile").display().to_string();
    for browser in [
        BrowserOptions { executable: "true".into(), ..Default::default() },
        BrowserOptions { args: vec!["--lang=en".into()], ..Default::default() },
        BrowserOptions { attach_url: rig.site.origin.clone(), ..Default::default() },
        BrowserOptions { profile: own_folder, ..Default::default() },
    ] {
        refused(
            client.call(CreateSessionRequest { browser: Some(browser), ..Default::default() }).await,
            Reason::PermissionDenied,
            "private",
        );
    }
    std::fs::write(rig.path("local.html"), "Local").unwrap();
    let local = format!("file://{}", rig.path("local.html").display());
    let shared = client.open(CreateSessionRequest::default()).await.unwrap();
    refused(shared.goto(&local).await, Reason::PermissionDenied, "file:");
    let private = rig.open().await;
    private.goto(&local).await.unwrap();
    assert_eq!(private.text().await, "- text \"Local\"");
}
