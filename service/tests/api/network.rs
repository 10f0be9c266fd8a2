//! The console, the network log, routes and saved logins.

use serde_json::json;
use touchline_sdk::{
    Reason, login,
    v1::{route::Answer, *},
};

use crate::{rig::rig, steps::*};

#[tokio::test]
async fn the_console_is_kept_filtered_and_paged() {
    let rig = rig!();
    let logs = "console.log('%cn=%d', 'color: red', 4, {a: 'b'}, [1]); console.warn('Careful'); throw new RangeError('Broken')";
    let session = rig.show(&format!("<script>{logs}</script>")).await;
    let list = async |request| session.call::<ListConsoleMessagesRequest>(request).await.unwrap();
    let first = list(ListConsoleMessagesRequest { page_size: 1, ..Default::default() }).await;
    assert_eq!(first.messages[0].text, "n=4 {a: \"b\"} [1]");
    assert_eq!(
        list(ListConsoleMessagesRequest { page_token: first.next_page_token, ..Default::default() })
            .await
            .messages
            .len(),
        2
    );
    assert_eq!(
        list(ListConsoleMessagesRequest { contains: "careful".into(), ..Default::default() }).await.messages.len(),
        1
    );
    let errors =
        list(ListConsoleMessagesRequest { level: ConsoleLevel::Error.into(), ..Default::default() }).await.messages;
    assert!(
        errors.len() == 1
            && errors[0].uncaught
            && errors[0].text.starts_with("RangeError: Broken")
            && errors[0].source.ends_with(":1")
    );
}

#[tokio::test]
async fn requests_are_listed_with_their_bodies_and_without_their_credentials() {
    let rig = rig!();
    let session = rig.show("<input type=password>").await;
    session.call(fill("input", "made-up words")).await.unwrap();
    let post = "{ method: 'POST', headers: { authorization: 'Bearer made-up-token' }, body: JSON.stringify({ note: 'é', word: document.querySelector('input').value }) }";
    session.eval(&format!("for (const args of [['/echo?t=made-up-token', {post}], ['/moved'], ['/status/503']]) await (await fetch(...args)).text()")).await;
    let list = async |request| session.call::<ListRequestsRequest>(request).await.unwrap().requests;
    let fetches = list(ListRequestsRequest { resource_types: vec!["fetch".into()], ..Default::default() }).await;
    assert_eq!(fetches.iter().map(|request| request.status).collect::<Vec<_>>(), [200, 307, 200, 503]);
    assert_eq!(
        list(ListRequestsRequest { failed_only: true, url_pattern: "*/status/*".into(), ..Default::default() })
            .await
            .len(),
        1
    );

    let detail = session.call(GetRequestRequest { id: fetches[0].id, ..Default::default() }).await.unwrap();
    assert_eq!(String::from_utf8_lossy(&detail.request_body), r#"{"note":"é","word":"•••"}"#);
    assert_eq!(detail.response_body.as_ref(), Some(&detail.request_body));
    assert_eq!(
        (&*detail.request_headers["authorization"], &*detail.response_headers["content-type"]),
        ("•••", "application/json")
    );
    assert!(detail.request.unwrap().url.ends_with("/echo?t=•••"));
    refused(session.call(GetRequestRequest { id: 999, ..Default::default() }).await, Reason::NotFound, "999");
}

#[tokio::test]
async fn routes_mock_and_block_in_frames_and_across_origins() {
    let rig = rig!(full);
    let session = rig.open().await;
    let add = async |url_pattern: &str, method: &str, answer| {
        let route = Some(Route { url_pattern: url_pattern.into(), method: method.into(), answer: Some(answer) });
        session.call(AddRouteRequest { route, ..Default::default() }).await
    };
    let mock = |status, body: &str| Answer::Response(MockResponse { status, body: body.into(), ..Default::default() });
    add("/status/", "", mock(200, "mocked")).await.unwrap();
    add("*/status/5*", "", Answer::Block(true)).await.unwrap();
    add("https://api.invalid/*", "PUT", mock(299, "remote")).await.unwrap();
    let split = MockResponse { headers: [("x-a".into(), "1\r\nx-b: 2".into())].into(), ..Default::default() };
    refused(add("*", "", Answer::Response(split)).await, Reason::InvalidArgument, "x-a");

    session
        .goto(&rig.site.page(&format!("<iframe src='{}'></iframe>", rig.site.foreign_page("<p>Framed"))))
        .await
        .unwrap();
    let fetch_all = "() => Promise.all([['/status/404'], ['/status/500'], ['https://api.invalid/a', { method: 'PUT', headers: { 'x-a': 1 } }]]
        .map(args => fetch(...args).then(response => response.text(), () => 'failed')))";
    for selector in ["iframe", "p"] {
        let answers =
            session.call(EvaluateRequest { locator: Some(selector.into()), ..script(fetch_all) }).await.unwrap().json;
        assert_eq!(answers, json!(["mocked", "failed", "remote"]).to_string());
    }
    assert_eq!(session.call(RemoveRoutesRequest::default()).await.unwrap().removed, 3);
    assert_eq!(session.eval(fetch_all).await, json!(["status 404", "status 500", "failed"]));
}

#[tokio::test]
async fn a_saved_login_starts_another_session_logged_in() {
    for rig in [rig!(), rig!(full)] {
        let first = rig.open().await;
        first.goto(&rig.site.url("/login")).await.unwrap();
        first.eval(r#"localStorage.setItem('length', '"); é\n')"#).await;
        first.goto(&rig.site.foreign_page("Elsewhere")).await.unwrap();
        login::save(
            first.call(GetStorageStateRequest::default()).await.unwrap().state.unwrap(),
            &rig.path("login.json"),
        )
        .await
        .unwrap();
        assert_eq!(first.call(ListTabsRequest::default()).await.unwrap().tabs.len(), 1);

        let storage_state = Some(login::load(&rig.path("login.json")).await.unwrap());
        let second = rig.open_with(BrowserOptions { storage_state, ..Default::default() }).await.unwrap();
        let seen = async || {
            second.goto(&rig.site.url("/header/cookie")).await.unwrap();
            second.eval("[document.body.innerText, localStorage.getItem('length')]").await
        };
        assert_eq!(seen().await, json!(["sid=made-up-id", "\"); é\n"]));
        let only = |name: &str| {
            let cookies = vec![Cookie { name: name.into(), value: "1".into(), ..Default::default() }];
            SetStorageStateRequest {
                state: Some(StorageState { cookies, origins: Vec::new() }),
                clear: true,
                ..Default::default()
            }
        };
        second.call(only("guest")).await.unwrap();
        assert_eq!(seen().await, json!(["guest=1", null]));
        refused(second.call(only("a;b")).await, Reason::InvalidArgument, "a;b");
    }
}
