//! `touchline serve`, `sessions` and `doctor`.

use tokio::process::Command;
use touchline_sdk::{Reason, v1::CreateSessionRequest};

use crate::{
    rig::{all_exit, connect, descendants, rig, signal},
    steps::*,
};

/// Whether it succeeded, and all that it printed.
async fn run(command: &mut Command) -> (bool, String) {
    let output = command.output().await.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[tokio::test]
async fn sessions_finds_the_local_token_and_lists_and_closes() {
    let rig = rig!();
    let (_service, url, token) = rig.serve(&[]).await;
    let session = connect(&url, &token).await.open(CreateSessionRequest::default()).await.unwrap();
    let page = session.goto(&rig.site.page("Hello")).await.unwrap().tab.unwrap().url;
    let (succeeded, table) = run(&mut rig.command(&["sessions", "--url", &url])).await;
    assert!(succeeded && table.contains(&session.info().id) && table.contains(&page), "{table}");
    assert!(run(&mut rig.command(&["sessions", "--url", &url, "--close", &session.info().id])).await.0);
    refused(session.call(script("1")).await, Reason::SessionGone, "closed");
}

#[tokio::test]
async fn serve_says_when_its_port_is_taken_and_cleans_up_on_sigterm() {
    let rig = rig!();
    let (mut service, url, token) = rig.serve(&[]).await;
    let (succeeded, said) = run(&mut rig.command(&["serve", "--listen", url.trim_start_matches("http://")])).await;
    assert!(!succeeded && said.contains("cannot listen on"), "{said}");
    let _session = connect(&url, &token).await.open(CreateSessionRequest::default()).await.unwrap();
    let processes = descendants(service.id().unwrap()).await;
    signal("TERM", service.id().unwrap()).await;
    assert!(service.wait().await.unwrap().success());
    all_exit(&processes).await;
    rig.finish().await;
}

#[tokio::test]
async fn doctor_starts_the_browser_or_says_what_to_do() {
    let rig = rig!();
    let (succeeded, said) = run(&mut rig.command(&["doctor"])).await;
    assert!(succeeded && said.contains("ok       browser:") && said.contains("Chrome/"), "{said}");
    let (succeeded, said) = run(rig.command(&["doctor"]).env("TOUCHLINE_CHROMIUM", "/no/such/browser")).await;
    assert!(
        !succeeded && said.contains("MISSING  browser:") && said.contains("fix: unset TOUCHLINE_CHROMIUM"),
        "{said}"
    );
    rig.finish().await;
}
