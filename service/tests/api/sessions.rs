//! Opening, keeping and ending sessions.

use std::{pin::pin, time::Duration};

use futures::{StreamExt, future::join_all};
use touchline_sdk::{Reason, to_wire, v1::*};

use crate::{
    rig::{connect, eventually, rig},
    steps::*,
};

#[tokio::test]
async fn many_sessions_run_at_once_and_share_nothing() {
    let rig = rig!();
    let url = rig.site.page("<input oninput='document.cookie = `who=${value}`; localStorage.who = value'>");
    let user = async |number: u32| {
        let session = rig.open().await;
        session.goto(&url).await.unwrap();
        session
            .call(FillRequest { timeout: Some(to_wire(Duration::from_secs(30))), ..fill("input", &number.to_string()) })
            .await
            .unwrap();
        session
    };
    for (number, session) in join_all((0..6).map(user)).await.iter().enumerate() {
        assert_eq!(session.eval("`${document.cookie} ${localStorage.who}`").await, format!("who={number} {number}"));
    }
    rig.finish().await;
}

#[tokio::test]
async fn a_session_expires_unless_it_is_kept_alive() {
    let rig = rig!();
    let lasting =
        |seconds| CreateSessionRequest { lifetime: Some(to_wire(Duration::from_secs(seconds))), ..Default::default() };
    let kept = rig.client.open(lasting(2)).await.unwrap();
    let session_id = rig.client.call(lasting(3)).await.unwrap().session.unwrap().id;
    let listed = async || rig.client.call(ListSessionsRequest::default()).await.unwrap().sessions;
    eventually("the session to expire", async || listed().await.iter().all(|session| session.id != session_id)).await;
    refused(rig.client.call(KeepAliveRequest { session_id }).await, Reason::SessionGone, "expired");
    assert_eq!(kept.eval("1").await, 1);
    drop(kept);
    eventually("the dropped session to close", async || listed().await.is_empty()).await;
    rig.finish().await;
}

#[tokio::test]
async fn a_request_id_makes_a_retry_safe() {
    let rig = rig!();
    let create = async || {
        rig.client
            .call(CreateSessionRequest { request_id: "once".into(), ..Default::default() })
            .await
            .unwrap()
            .session
            .unwrap()
            .id
    };
    let (first, second) = tokio::join!(create(), create());
    assert_eq!(first, second);
    rig.client.call(CloseSessionRequest { session_id: first, detach: None }).await.unwrap();
    assert_ne!(create().await, second);
    rig.finish().await;
}

#[tokio::test]
async fn sessions_are_paged_and_limited() {
    let rig = rig!();
    let (_service, url, token) = rig.serve(&["--max-sessions", "3"]).await;
    let client = connect(&url, &token).await;
    let mut sessions = Vec::new();
    for _ in 0..3 {
        sessions.push(client.open(CreateSessionRequest::default()).await.unwrap());
    }
    let impatient = CreateSessionRequest { timeout: Some(Default::default()), ..Default::default() };
    refused(client.call(impatient).await, Reason::NoCapacity, "all 3");
    let first = client.call(ListSessionsRequest { page_size: 2, ..Default::default() }).await.unwrap();
    sessions[0].close().await.unwrap();
    let rest = client.call(ListSessionsRequest { page_size: 2, page_token: first.next_page_token }).await.unwrap();
    let ids: Vec<_> = first.sessions.iter().chain(&rest.sessions).map(|session| &session.id).collect();
    assert_eq!(ids, sessions.iter().map(|session| &session.info().id).collect::<Vec<_>>());
    assert_eq!(rest.next_page_token, "");
    client.call(CreateSessionRequest::default()).await.unwrap();
}

#[tokio::test]
async fn a_bad_request_is_refused_and_opens_nothing() {
    let rig = rig!();
    let platform = CreateSessionRequest { platform: "netscape".into(), ..Default::default() };
    refused(rig.client.call(platform).await, Reason::Unsupported, "it has chromium");
    let open = async |browser| rig.open_with(browser).await.map(drop);
    let emulation = Some(Emulation { time_zone: Some("Mars/Olympus".into()), ..Default::default() });
    refused(open(BrowserOptions { emulation, ..Default::default() }).await, Reason::InvalidArgument, "timezone");
    refused(
        open(BrowserOptions { executable: "/no/such".into(), ..Default::default() }).await,
        Reason::Unavailable,
        "/no/such",
    );
    refused(
        open(BrowserOptions { executable: "false".into(), ..Default::default() }).await,
        Reason::Unavailable,
        "exited",
    );
    refused(rig.client.call(script("1")).await, Reason::InvalidArgument, "session_id");
    assert_eq!(rig.client.call(ListSessionsRequest::default()).await.unwrap().sessions, []);
    rig.finish().await;
}

#[tokio::test]
async fn events_stream_until_the_session_ends() {
    let rig = rig!();
    let session = rig.show("<input type=password oninput='console.warn(value)'>").await;
    let mut events = pin!(session.stream(WatchEventsRequest::default()).await.unwrap());
    session.call(fill("input", "made-up-words")).await.unwrap();
    session.close().await.unwrap();
    let mut messages = Vec::new();
    while let Some(event) = events.next().await {
        if let Some(event::Kind::Console(message)) = event.unwrap().event.unwrap().kind {
            messages.push((message.level(), message.text));
        }
    }
    assert!(messages.contains(&(ConsoleLevel::Warning, "•••".to_owned())), "{messages:?}");
    rig.finish().await;
}
