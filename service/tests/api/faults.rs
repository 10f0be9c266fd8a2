//! Each way that a browser fails: the call ends with a typed error, other sessions go on, and nothing is left.

use touchline_sdk::{Reason, Session, v1::*};

use crate::{
    rig::{Rig, all_exit, connect, descendants, eventually, private_service, rig, signal},
    steps::*,
};

const COUNTER: &str = "<button onclick='this.textContent++'>0</button>";
const ENDLESS_WAIT: &str = "fetch('/never')";

/// Checks that a session which was open all along still works, and that the service ends cleanly.
async fn finish(rig: Rig, bystander: Session) {
    bystander.call(click("button")).await.unwrap();
    assert!(bystander.text().await.contains("button \"1\""));
    rig.finish().await;
}

#[tokio::test]
async fn a_killed_renderer_fails_its_calls_and_navigating_revives_it() {
    for rig in [rig!(), rig!(full)] {
        // With no contexts made in advance, every renderer so far is the first session's.
        let (mut service, url, token) = rig.serve(&["--warm", "0"]).await;
        let client = connect(&url, &token).await;
        let show_counter = async || {
            let session = client.open(CreateSessionRequest::default()).await.unwrap();
            session.goto(&rig.site.page(COUNTER)).await.unwrap();
            session
        };
        let session = show_counter().await;
        let processes = descendants(service.id().unwrap()).await;
        let bystander = show_counter().await;
        let kill = async {
            eventually("the call to start", async || rig.site.unanswered() == 1).await;
            for (id, _) in descendants(service.id().unwrap())
                .await
                .iter()
                .filter(|process| processes.contains(process) && process.1.contains("--type=renderer"))
            {
                signal("KILL", *id).await;
            }
        };
        refused(tokio::join!(session.call(script(ENDLESS_WAIT)), kill).0, Reason::PageCrashed, "navigate");
        refused(session.call(click("button")).await, Reason::PageCrashed, "died");
        session.goto(&rig.site.page(COUNTER)).await.unwrap();
        for session in [session, bystander] {
            session.call(click("button")).await.unwrap();
        }
        signal("TERM", service.id().unwrap()).await;
        service.wait().await.unwrap();
        rig.finish().await;
    }
}

#[tokio::test]
async fn a_killed_browser_ends_its_sessions_and_another_is_started() {
    let rig = rig!();
    let session = rig.show(COUNTER).await;
    let processes = rig.browser_processes().await;
    let profile = rig.temporary_files().into_iter().find(|path| path.ends_with("profile")).unwrap();
    let own_browser = BrowserOptions { args: vec!["--lang=en".into()], ..Default::default() };
    let bystander = rig.open_with(own_browser).await.unwrap();
    bystander.goto(&rig.site.page(COUNTER)).await.unwrap();
    let kill = async {
        eventually("the call to start", async || rig.site.unanswered() == 1).await;
        signal("KILL", processes[0].0).await;
    };
    refused(tokio::join!(session.call(script(ENDLESS_WAIT)), kill).0, Reason::SessionGone, "browser has exited");
    all_exit(&processes).await;
    eventually("the profile to go", async || !profile.exists()).await;
    refused(session.call(click("button")).await, Reason::SessionGone, "browser has exited");
    rig.show(COUNTER).await.call(click("button")).await.unwrap();
    finish(rig, bystander).await;
}

#[tokio::test]
async fn an_endless_loop_is_stopped() {
    let rig = rig!();
    let bystander = rig.show(COUNTER).await;
    let session = rig.show("<button onclick='while (true);'>Spin</button>").await;
    let error = refused(
        session.call(ClickRequest { timeout: briefly(), ..click("button") }).await,
        Reason::Timeout,
        "did not yield",
    );
    assert!(error.input_sent);
    refused(
        session.call(EvaluateRequest { timeout: briefly(), ..script("for (;;);") }).await,
        Reason::Timeout,
        "did not yield",
    );
    session.eval("setTimeout(() => { navigator.sendBeacon('/never'); for (;;); })").await;
    eventually("the loop to start", async || rig.site.unanswered() == 1).await;
    refused(
        session.call(ScreenshotRequest { timeout: briefly(), ..Default::default() }).await,
        Reason::Timeout,
        "did not yield",
    );
    assert_eq!(session.eval("1 + 1").await, 2);
    finish(rig, bystander).await;
}

#[tokio::test]
async fn an_endless_loop_that_holds_up_a_navigation_is_stopped() {
    let rig = rig!();
    let session = rig.show("Spinning").await;
    session.eval("setTimeout(() => { navigator.sendBeacon('/never'); for (;;); })").await;
    eventually("the loop to start", async || rig.site.unanswered() == 1).await;
    let away = NavigateRequest { timeout: briefly(), ..navigation(&rig.site.page(COUNTER)) };
    refused(session.call(away.clone()).await, Reason::Timeout, "did not yield");
    session.call(NavigateRequest { timeout: None, ..away }).await.unwrap();
    finish(rig, session).await;
}

#[tokio::test]
async fn an_alert_in_a_click_blocks_only_what_needs_the_page() {
    let rig = rig!();
    let bystander = rig.show(COUNTER).await;
    let session = rig.show("<button onclick='alert(\"Halt\"); this.textContent = \"Done\"'>Go</button>").await;
    session.call(click("button")).await.unwrap();
    refused(session.call(click("button")).await, Reason::DialogOpen, "Halt");
    refused(session.call(SnapshotRequest::default()).await, Reason::DialogOpen, "alert");
    refused(session.goto("about:blank").await, Reason::DialogOpen, "alert");
    session.call(AnswerDialogRequest { accept: true, ..Default::default() }).await.unwrap();
    assert!(session.text().await.contains("Done"));
    session.call(click("button")).await.unwrap();
    session.close().await.unwrap();
    finish(rig, bystander).await;
}

#[tokio::test]
async fn beforeunload_holds_a_navigation_until_it_is_answered() {
    for rig in [rig!(), rig!(full)] {
        let bystander = rig.show(COUNTER).await;
        let session =
            rig.show("<button onclick='onbeforeunload = event => event.preventDefault()'>Edit</button>").await;
        session.call(click("button")).await.unwrap();
        let next = rig.site.page("<h1>Next</h1>");
        for (accept, shown) in [(false, "Edit"), (true, "Next")] {
            refused(session.goto(&next).await, Reason::DialogOpen, "beforeunload");
            session
                .call(AnswerDialogRequest { accept, observe: Some(Observe::default()), ..Default::default() })
                .await
                .unwrap();
            assert!(session.text().await.contains(shown));
        }
        finish(rig, bystander).await;
    }
}

#[tokio::test]
async fn a_server_that_never_answers_is_given_up() {
    for rig in [rig!(), rig!(full)] {
        let bystander = rig.show(COUNTER).await;
        let session = rig.show("<a href='/never'>Away</a>").await;
        let never = NavigateRequest { timeout: briefly(), ..navigation(&rig.site.url("/never")) };
        refused(session.call(never).await, Reason::Timeout, "the server of the next page did not answer");
        session.call(click("a")).await.unwrap();
        eventually("the link's request", async || rig.site.unanswered() == 2).await;
        refused(
            session.call(EvaluateRequest { timeout: briefly(), ..script("1") }).await,
            Reason::Timeout,
            "did not answer",
        );
        assert!(session.text().await.contains("Away"));
        finish(rig, bystander).await;
    }
}

#[tokio::test]
async fn a_download_link_gives_a_file_that_goes_with_the_session() {
    for rig in [rig!(), rig!(full)] {
        let bystander = rig.show(COUNTER).await;
        let session = rig.show("<h1>Stays</h1>").await;
        session.goto(&rig.site.url("/report")).await.unwrap();
        let download = session.save_download(ReadDownloadRequest::default(), &rig.path("saved.csv")).await.unwrap();
        assert_eq!((download.file_name.as_str(), download.size), ("report.csv", 400_000));
        assert_eq!(std::fs::read_to_string(rig.path("saved.csv")).unwrap(), "a,b\n".repeat(100_000));
        assert!(session.text().await.contains("Stays"));
        let is_kept = || rig.temporary_files().iter().any(|path| path.ends_with(&download.id));
        assert!(is_kept());
        session.close().await.unwrap();
        assert!(!is_kept());
        finish(rig, bystander).await;
    }
}

#[tokio::test]
async fn closing_a_session_or_a_tab_fails_its_running_calls() {
    let rig = rig!();
    let bystander = rig.show(COUNTER).await;
    let session = rig.show(COUNTER).await;
    let close_tab = async {
        eventually("the call to start", async || rig.site.unanswered() == 1).await;
        session.call(CloseTabRequest::default()).await.unwrap();
    };
    refused(tokio::join!(session.call(script(ENDLESS_WAIT)), close_tab).0, Reason::TabClosed, "closed");
    session.goto(&rig.site.page(COUNTER)).await.unwrap();
    let close = async {
        eventually("the call to start", async || rig.site.unanswered() == 2).await;
        session.close().await.unwrap();
    };
    refused(tokio::join!(session.call(script(ENDLESS_WAIT)), close).0, Reason::SessionGone, "was closed");
    finish(rig, bystander).await;
}

#[tokio::test]
async fn a_killed_service_takes_its_browser_along_and_the_next_one_sweeps_up() {
    for rig in [rig!(), rig!(full)] {
        let bystander = rig.show(COUNTER).await;
        let scratch_folders = || std::fs::read_dir(rig.path("tmp")).unwrap().count();
        let (mut service, url, token) = rig.serve(&[]).await;
        let session = connect(&url, &token).await.open(CreateSessionRequest::default()).await.unwrap();
        let processes = descendants(service.id().unwrap()).await;
        assert!(!processes.is_empty());
        service.kill().await.unwrap();
        refused(session.call(script("1")).await, Reason::Unavailable, "service");
        all_exit(&processes).await;
        assert_eq!(scratch_folders(), 2);
        private_service(&rig.env).await.close().await;
        assert_eq!(scratch_folders(), 1);
        finish(rig, bystander).await;
    }
}

#[tokio::test]
async fn a_frame_that_hangs_does_not_hold_up_its_page() {
    let rig = rig!(full);
    let frame =
        rig.site.foreign_page("<script>onmessage = () => { navigator.sendBeacon('/never'); for (;;); }</script>Advert");
    let session = rig.show(&format!("{COUNTER}<iframe src='{frame}'></iframe>")).await;
    assert!(session.text().await.contains("Advert"));
    session.eval("frames[0].postMessage('spin', '*')").await;
    eventually("the loop to start", async || rig.site.unanswered() == 1).await;
    assert!(session.text().await.contains("[unresponsive]"));
    finish(rig, session).await;
}

#[tokio::test]
async fn a_cancelled_call_lets_go_of_its_keys() {
    let rig = rig!();
    let session = rig.show("<input onkeydown='window.held = event.shiftKey; window.keys ||= fetch(\"/never\")' onkeyup='held = event.shiftKey'>").await;
    let press =
        PressRequest { locator: Some("input".into()), key: "Shift+a".into(), count: 1000, ..Default::default() };
    tokio::select! {
        _ = session.call(press) => panic!("the call was not cancelled"),
        () = eventually("the first key", async || rig.site.unanswered() == 1) => {}
    }
    session.call(TypeRequest { text: "b".into(), ..Default::default() }).await.unwrap();
    assert_eq!(
        session.eval("[held, document.activeElement.value.length < 1000]").await,
        serde_json::json!([false, true])
    );
    rig.finish().await;
}
