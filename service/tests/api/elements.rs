//! Selectors, snapshots, reading and expecting. Hard cases of input are pages in the gateway's tests.

use serde_json::json;
use touchline_sdk::{
    Reason, Session,
    v1::{expect_request::Condition, locator::By, *},
};

use crate::{rig::rig, steps::*};

async fn names(session: &Session, locator: impl Into<Locator>) -> Vec<String> {
    let found = session.call(FindRequest { locator: Some(locator.into()), ..Default::default() }).await.unwrap();
    found.elements.into_iter().map(|element| element.name).collect()
}

#[tokio::test]
async fn every_kind_of_selector_searches_frames_and_shadow_roots() {
    let rig = rig!(full);
    let form = "<label>Email <input placeholder='you@host' data-testid=mail></label><button class=go>Save it</button>";
    let shadowed = format!(
        "<div id=host></div><script>host.attachShadow({{mode: 'closed'}}).innerHTML = `<p>{form}</p>`</script>"
    );
    let session = rig.show(&format!("{form}{shadowed}<iframe src='{}'></iframe>", rig.site.foreign_page(form))).await;
    for selector in
        ["label=Email", "label*=mai", "placeholder=you@host", "testid=mail", "label > input", "//input", "role=textbox"]
    {
        assert_eq!(names(&session, selector).await, ["Email"; 3], "{selector}");
    }
    for selector in [
        "text=Save it",
        "text*=ve i",
        "button=Save it",
        ".go*=Save",
        "role=button[name=\"Save it\"]",
        "role=button[name*='SAVE' i]",
    ] {
        assert_eq!(names(&session, selector).await, ["Save it"; 3], "{selector}");
    }
    for selector in ["text=save it", "text=Save", "role=button[name=\"Save\"]", "role=button[disabled]"] {
        assert_eq!(names(&session, selector).await, [""; 0], "{selector}");
    }
}

#[tokio::test]
async fn a_locator_is_narrowed() {
    let rig = rig!();
    let rows = "<ul><li>Oats <button>A</button><li>Rye <button>B</button> <b>new</b></ul>";
    let session = rig.show(&format!("{rows}<div id=box><iframe srcdoc='<button>C</button>'></iframe></div>")).await;
    let button = Locator::from("button");
    let within = |outer: Locator| Locator { within: Some(outer.into()), ..button.clone() };
    assert_eq!(
        names(&session, within(Locator { has_text: Some(TextMatch::part("Oats")), .."li".into() })).await,
        ["A"]
    );
    assert_eq!(names(&session, within(Locator { has: Some(Box::new("b".into())), .."li".into() })).await, ["B"]);
    assert_eq!(names(&session, within("#box".into())).await, ["C"]);
    assert_eq!(names(&session, Locator { frame: Some(Box::new("iframe".into())), ..button.clone() }).await, ["C"]);
    assert_eq!(names(&session, Locator { nth: Some(-2), ..button.clone() }).await, ["B"]);
    let any_case = RoleQuery {
        role: "button".into(),
        name: Some(TextMatch { ignore_case: true, ..TextMatch::part("a") }),
        ..Default::default()
    };
    assert_eq!(names(&session, By::Role(any_case)).await, ["A"]);
}

#[tokio::test]
async fn roles_and_names_are_the_browsers() {
    let rig = rig!();
    let table = "<table><tr><th>Town<th>Size<tr><th>Leeds<td>3</table><search>Find</search>";
    let session = rig
        .show(&format!("{table}<style>button::before {{ content: '★' / 'Favourite' }}</style><button></button>"))
        .await;
    assert_eq!(names(&session, "role=columnheader").await, ["Town", "Size"]);
    assert_eq!(names(&session, "role=rowheader").await, ["Leeds"]);
    assert_eq!(names(&session, "role=search").await.len(), 1);
    assert_eq!(names(&session, "role=button").await, ["Favourite"]);
}

#[tokio::test]
async fn errors_say_what_to_do_next() {
    let rig = rig!();
    let page = "<p>Spring <button>Erase</button><p>Autumn <button>Erase</button><p><button disabled>Ship</button>\
        <div style='position:relative'><a href=#>Terms</a><div class=veil style='position:absolute;inset:0'>Loading</div></div>";
    let session = rig.show(page).await;
    let attempt = async |selector| session.call(ClickRequest { timeout: briefly(), ..click(selector) }).await;
    let ambiguous =
        refused(attempt("text=Erase").await, Reason::Ambiguous, "button \"Erase\" near \"Autumn\" [ref=e2]");
    assert!(!ambiguous.input_sent);
    attempt("e2").await.unwrap();
    refused(attempt("text=Shipp").await, Reason::NotFound, "button \"Ship\" [ref=e3] [disabled]");
    refused(attempt("text=Ship").await, Reason::NotActionable, "is disabled");
    refused(attempt("text=Terms").await, Reason::NotActionable, "covered by <div.veil> \"Loading\"");
    refused(attempt("e99").await, Reason::NotFound, "not a ref");
    refused(attempt("~login").await, Reason::Unsupported, "accessibility id");
    for selector in ["a[href", "p >> a", "//a[", "(1 + 1)", "role=buton", ""] {
        refused(attempt(selector).await, Reason::InvalidSelector, "");
    }
    refused(session.call(fill("text=Terms", "x")).await, Reason::NotActionable, "it is link \"Terms\"");
    refused(
        session.call(PressRequest { key: "Entr".into(), ..Default::default() }).await,
        Reason::InvalidArgument,
        "Enter?",
    );
    session.goto(&rig.site.page(page)).await.unwrap();
    refused(attempt("e2").await, Reason::StaleRef, "e2");
}

#[tokio::test]
async fn a_snapshot_shows_text_values_and_states() {
    let rig = rig!();
    let page = r#"<nav><a href=/a aria-current=page>Home</a></nav><h1>Order <small>7</small></h1><p>Say "hi"<br>- twice
        <table><tr><td>Oats<td>2</table><label>Note <input value=ok required></label>
        <select aria-label=Size><option>S<option selected>M</select><ul><li><input type=checkbox checked> buy milk</ul>
        <p role=status>Saved</p><img alt=Logo width=9 height=9>"#;
    let expected = r#"- navigation
  - link "Home" [ref=e1] [current]
- heading "Order 7"
- text "Say \"hi\""
- text "- twice"
- table
  - row "Oats | 2"
- textbox "Note" [ref=e2] [required] [value="ok"]
- combobox "Size" [ref=e3] [value="M"] [options="S","M"]
- checkbox near "buy milk" [ref=e4] [checked]
- text "buy milk"
- status "Saved"
- img "Logo""#;
    assert_eq!(rig.show(page).await.text().await, expected);
}

#[tokio::test]
async fn a_long_page_is_cut_at_the_viewport_and_the_rest_can_be_reached() {
    let rig = rig!();
    let links: String =
        (0..3000).map(|number| format!("<p><a id=l{number} href=#l{number}>Entry {number}</a>")).collect();
    let session = rig
        .show(&format!("<nav style='position:fixed;top:0;right:0'><a href=#>Top</a></nav><main>{links}</main>"))
        .await;
    session.call(ScrollRequest { position: Some("#l1500".into()), ..Default::default() }).await.unwrap();
    let snapshot = async |request| session.call(request).await.unwrap();
    let cut = snapshot(SnapshotRequest::default()).await;
    assert!(cut.text.chars().count() <= 12_000);
    assert!(cut.text.contains("\"Entry 1500\"") && cut.text.contains("\"Top\"") && !cut.text.contains("\"Entry 0\""));
    assert!(cut.text.contains(&format!("cursor=\"{}\"", cut.next_cursor)));
    let last_shown: u32 = cut.text.rsplit("Entry ").next().unwrap().split('"').next().unwrap().parse().unwrap();
    let next = snapshot(SnapshotRequest { cursor: cut.next_cursor, ..Default::default() }).await.text;
    assert!(next.starts_with(&format!("  - link \"Entry {}\"", last_shown + 1)), "{next:.80}");
    assert!(
        snapshot(SnapshotRequest { find: "entry 2999".into(), ..Default::default() })
            .await
            .text
            .contains("link \"Entry 2999\" [ref=")
    );
    assert_eq!(
        snapshot(SnapshotRequest { locator: Some("nav".into()), ..Default::default() }).await.text.lines().count(),
        2
    );
    assert_eq!(snapshot(SnapshotRequest { max_chars: Some(0), ..Default::default() }).await.text.lines().count(), 3003);
}

#[tokio::test]
async fn reading_and_expecting() {
    let rig = rig!();
    let page = "<title>Till</title><p id=total data-unit=kg>1&nbsp;<b>200</b></p><input type=password value=made-up-words>\
        <button onclick='setTimeout(() => { total.textContent = \"Paid\"; this.remove() }, 200)'>Pay</button>";
    let session = rig.show(page).await;
    let read = async |selector: &str| {
        session
            .call(ReadRequest { locator: Some(selector.into()), attribute: "data-unit".into(), ..Default::default() })
            .await
            .unwrap()
    };
    let (total, field) = (read("#total").await, read("input").await);
    assert_eq!((total.text.as_str(), total.value, total.attribute.as_deref()), ("1\u{a0}200", None, Some("kg")));
    assert_eq!((field.value.as_deref(), field.attribute), (Some("made-up-words"), None));
    assert!(field.element.unwrap().states().any(|state| state == State::Editable));

    let text = |text| Condition::Text(TextMatch::exact(text));
    session.call(expectation("#total", text("1 200"))).await.unwrap();
    let wrong = refused(
        session.call(ExpectRequest { timeout: briefly(), ..expectation("#total", text("1")) }).await,
        Reason::Timeout,
        "#total",
    );
    assert_eq!((&*wrong.metadata["expected"], &*wrong.metadata["actual"]), ("text \"1\"", "\"1 200\""));
    let secret =
        ExpectRequest { timeout: briefly(), ..expectation("input", Condition::Value(TextMatch::exact("guess"))) };
    assert!(!format!("{:?}", session.call(secret).await.unwrap_err()).contains("made-up"));
    let about_nothing = ExpectRequest { timeout: briefly(), negate: true, ..expectation("#none", text("x")) };
    refused(session.call(about_nothing).await, Reason::Timeout, "nothing matches");

    session.call(click("button")).await.unwrap();
    session.call(expectation("#total", text("Paid"))).await.unwrap();
    session.call(expectation("button", Condition::Count(0))).await.unwrap();
    session
        .call(ExpectRequest { negate: true, ..expectation("button", Condition::State(State::Visible.into())) })
        .await
        .unwrap();
    session
        .call(ExpectRequest { condition: Some(Condition::Title(TextMatch::exact("Till"))), ..Default::default() })
        .await
        .unwrap();
}

#[tokio::test]
async fn a_secret_enters_a_foreign_frame_only_when_that_is_named() {
    let rig = rig!();
    let session =
        rig.show(&format!("<iframe src='{}'></iframe>", rig.site.foreign_page("<input type=password>"))).await;
    refused(session.call(fill("input", "made-up-words")).await, Reason::PermissionDenied, "cross-origin");
    let named = Some(Locator { frame: Some(Box::new("iframe".into())), .."input".into() });
    session.call(FillRequest { locator: named, ..fill("", "made-up-words") }).await.unwrap();
    assert!(session.text().await.contains("[password] [filled]"));
}

#[tokio::test]
async fn files_are_streamed_in_under_their_own_names() {
    let rig = rig!();
    let session = rig.show("<input type=file id=one><input type=file id=many multiple>").await;
    let mut file_ids = Vec::new();
    for (name, size) in [("größe 'a'.bin", 5_000_000), ("empty.txt", 0)] {
        std::fs::write(rig.path(name), vec![7; size]).unwrap();
        file_ids.push(session.stage_file(&rig.path(name)).await.unwrap());
    }
    let upload =
        |selector: &str, file_ids| UploadRequest { locator: Some(selector.into()), file_ids, ..Default::default() };
    refused(session.call(upload("#one", file_ids.clone())).await, Reason::InvalidArgument, "takes one file");
    session.call(upload("#many", file_ids)).await.unwrap();
    let files = "[...many.files].map(file => [file.name, file.size])";
    assert_eq!(session.eval(files).await, json!([["größe 'a'.bin", 5_000_000], ["empty.txt", 0]]));
    session.call(upload("#many", Vec::new())).await.unwrap();
    assert_eq!(session.eval(files).await, json!([]));
    refused(session.stage_file(&rig.path("missing")).await, Reason::InvalidArgument, "missing");
    rig.finish().await;
}
