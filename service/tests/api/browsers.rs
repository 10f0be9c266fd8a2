//! Browsers other than the shared one: headed, with a profile, or already running.

use std::process::Stdio;

use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};
use touchline_sdk::{Reason, v1::*};

use crate::{
    rig::{all_exit, descendants, eventually, need, rig, signal},
    steps::*,
};

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_headed_browser_opens_on_the_given_display_at_the_given_size() {
    let rig = rig!(full);
    let mut xvfb = Command::new("Xvfb");
    xvfb.args(["-displayfd", "1", "-screen", "0", "1400x1000x24", "-nolisten", "tcp"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut xvfb = need!(xvfb.kill_on_drop(true).spawn().ok(), "Xvfb");
    let number = BufReader::new(xvfb.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    let options = BrowserOptions {
        display: format!(":{number}"),
        window_size: Some(Size { width: 900, height: 700 }),
        ..Default::default()
    };
    let session = rig.open_with(options).await.unwrap();
    session.goto(&rig.site.page("<button onclick='this.remove()'>Go</button>")).await.unwrap();
    session.until("outerWidth == 900 && outerHeight == 700").await;
    session.call(click("button")).await.unwrap();
    assert_eq!(
        session.eval("[screen.width, /Headless/.test(navigator.userAgent), document.body.innerText]").await,
        json!([1400, false, ""])
    );
    rig.finish().await;
    signal("TERM", xvfb.id().unwrap()).await;
    xvfb.wait().await.unwrap();
}

#[tokio::test]
async fn a_profile_keeps_a_login_and_has_one_user_at_a_time() {
    let rig = rig!(full);
    let profile = |name: &str| BrowserOptions { profile: name.into(), ..Default::default() };
    let first = rig.open_with(profile("work")).await.unwrap();
    first.goto(&rig.site.url("/login")).await.unwrap();
    first.eval("localStorage.theme = 'dark'").await;
    refused(rig.open_with(profile("work")).await.map(drop), Reason::NoCapacity, "using the profile");
    refused(rig.open_with(profile("..")).await.map(drop), Reason::InvalidArgument, "plain name");
    first.close().await.unwrap();

    let second = rig.open_with(profile("work")).await.unwrap();
    second.goto(&rig.site.url("/header/cookie")).await.unwrap();
    assert_eq!(second.eval("[document.body.innerText, localStorage.theme]").await, json!(["sid=made-up-id", "dark"]));
    rig.finish().await;
}

#[tokio::test]
async fn an_attached_browser_is_driven_as_it_is_and_left_running() {
    let rig = rig!(full);
    let frame = rig.site.foreign_page("<button onclick='this.textContent++'>0</button>");
    let closed = "<p id=host></p><script>host.attachShadow({mode: 'closed'}).innerHTML = 'Sealed'</script>";
    let page = rig.site.page(&format!("{closed}<iframe src='{frame}' onload='fetch(`/never`)'></iframe>"));
    let mut command = Command::new(&rig.env.iter().find(|(name, _)| name == "TOUCHLINE_CHROMIUM").unwrap().1);
    command.args(["--headless", "--no-sandbox", "--no-first-run", "--remote-debugging-port=0", &page]);
    command
        .arg(format!("--user-data-dir={}", rig.path("own").display()))
        .envs(rig.env.clone())
        .env("TMPDIR", rig.path(""));
    let mut browser = command.stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    eventually("the page to load", async || rig.site.unanswered() == 1).await;
    let port = std::fs::read_to_string(rig.path("own/DevToolsActivePort")).unwrap();
    let attach = BrowserOptions {
        attach_url: format!("http://127.0.0.1:{}", port.lines().next().unwrap()),
        ..Default::default()
    };

    for count in ["0", "1"] {
        let session = rig.open_with(attach.clone()).await.unwrap();
        session.call(click(&format!("button={count}"))).await.unwrap();
        assert!(session.text().await.contains("Sealed"));
        session.close().await.unwrap();
    }
    let processes = descendants(browser.id().unwrap()).await;
    signal("TERM", browser.id().unwrap()).await;
    browser.wait().await.unwrap();
    all_exit(&processes).await;
    let no_browser = BrowserOptions { attach_url: rig.site.origin.clone(), ..Default::default() };
    refused(rig.open_with(no_browser).await.map(drop), Reason::Unavailable, "--remote-debugging-port");
    rig.finish().await;
}
