//! Navigation, tabs, script, screenshots, PDFs and emulation.

use serde_json::json;
use touchline_sdk::{Reason, v1::*};

use crate::{rig::rig, steps::*};

#[tokio::test]
async fn navigation_and_history() {
    for rig in [rig!(), rig!(full)] {
        let session = rig.open().await;
        let step = async |step: History| {
            session
                .call(NavigateRequest { to: Some(navigate_request::To::History(step.into())), ..Default::default() })
                .await
        };
        let first = rig.site.page("<title>One</title>");
        let loaded = session.goto(first.trim_start_matches("http://")).await.unwrap();
        assert_eq!((loaded.status, loaded.tab.unwrap().title.as_str()), (200, "One"));
        assert_eq!(session.goto(&format!("{first}#part")).await.unwrap().tab.unwrap().url, format!("{first}#part"));
        assert_eq!(session.goto(&rig.site.url("/status/404")).await.unwrap().status, 404);
        assert_eq!(step(History::Reload).await.unwrap().status, 404);
        refused(step(History::Forward).await, Reason::NoEffect, "no later page");
        assert_eq!(step(History::Back).await.unwrap().tab.unwrap().url, format!("{first}#part"));
        assert_eq!(step(History::Back).await.unwrap().tab.unwrap().url, first);
        assert_eq!(session.goto(&rig.site.url("/moved")).await.unwrap().tab.unwrap().url, rig.site.url("/status/200"));
        for _ in 0..2 {
            session.goto(&format!("{first}#same")).await.unwrap();
        }
        session.goto("about:blank").await.unwrap();
        let redirecting = rig.site.page(&format!("<script>location.replace('{first}')</script><img src=/never>"));
        assert_eq!(session.goto(&redirecting).await.unwrap().tab.unwrap().url, first);
        refused(session.goto("not a url").await, Reason::InvalidArgument, "not a URL");
        refused(session.goto("http://nowhere.invalid").await, Reason::NavigationFailed, "ERR_NAME_NOT_RESOLVED");
        session.goto("data:text/html,Fine").await.unwrap();
        assert_eq!(session.text().await, "- text \"Fine\"");
    }
}

#[tokio::test]
async fn tabs_are_listed_selected_and_closed() {
    for rig in [rig!(), rig!(full)] {
        let popup = rig.site.page("<title>Popup</title><h1>Second</h1>");
        let session = rig.show(&format!("<title>Opener</title><a href='{popup}' target=_blank>Open</a>")).await;
        let titles = async || {
            let tabs = session.call(ListTabsRequest::default()).await.unwrap().tabs;
            tabs.iter().map(|tab| format!("{}{}", tab.title, if tab.selected { "*" } else { "" })).collect::<Vec<_>>()
        };
        let select =
            |index| SelectTabRequest { tab: Some(select_tab_request::Tab::Index(index)), ..Default::default() };
        session.call(click("a")).await.unwrap();
        let second = session.call(select(1)).await.unwrap().tab.unwrap();
        session.until("document.title == 'Popup'").await;
        session.call(OpenTabRequest::default()).await.unwrap();
        assert_eq!(titles().await, ["Opener", "Popup", "*"]);
        assert_eq!(
            session.call(EvaluateRequest { tab_id: second.id, ..script("document.title") }).await.unwrap().json,
            "\"Popup\""
        );
        session.call(select(1)).await.unwrap();
        session.call(CloseTabRequest::default()).await.unwrap();
        assert_eq!(titles().await, ["Opener*", ""]);
        refused(
            session.call(SelectTabRequest { timeout: briefly(), ..select(2) }).await,
            Reason::NotFound,
            "2 are open",
        );
    }
}

#[tokio::test]
async fn scripts_take_many_forms_and_give_plain_data() {
    let rig = rig!();
    let session = rig.show("<iframe srcdoc='<b id=inner>Framed</b><script>place = `frame`</script>'></iframe>").await;
    for (source, value) in [
        ("{a: 1, b: [undefined, 'x']}", json!({ "a": 1, "b": [null, "x"] })),
        ("const n = 2; n * 2", json!(4)),
        ("const n = await Promise.resolve(3); n", json!(3)),
        ("if (true) return 5 // early", json!(5)),
        ("async () => new Map([[1, new Set([2])]])", json!([[1, [2]]])),
        (
            "function () { return [NaN, 1n, new Date(0), document.body] }",
            json!(["NaN", "1", "1970-01-01T00:00:00.000Z", "<body>"]),
        ),
        ("const loop = {}; loop.self = loop; loop", json!({ "self": "[circular]" })),
        ("new DOMRect(1, 2, 3, 4).toJSON().right + '\\ud83d'", json!("4\u{fffd}")),
        ("undefined", json!(null)),
        ("window.stub = function stub() { throw 1 }", json!("[function stub]")),
    ] {
        assert_eq!(session.eval(source).await, value, "{source}");
    }
    let on_element = EvaluateRequest {
        locator: Some("#inner".into()),
        argument_json: json!({ "text": "`${'\"}`" }).to_string(),
        ..script("(element, { text }) => [element.id, place, text]")
    };
    assert_eq!(session.call(on_element).await.unwrap().json, json!(["inner", "frame", "`${'\"}`"]).to_string());
    refused(session.call(script("missing.x")).await, Reason::ScriptError, "missing is not defined");
    refused(session.call(script("Promise.reject(new Error('no'))")).await, Reason::ScriptError, "Error: no");
    refused(session.call(script("1 +")).await, Reason::ScriptError, "SyntaxError");
}

#[tokio::test]
async fn a_screenshots_pixels_lead_back_to_the_page() {
    for (rig, device) in [(rig!(), ""), (rig!(full), ""), (rig!(), "Pixel 8")] {
        let emulation = Some(Emulation { device: Some(device.into()), ..Default::default() });
        let session = rig.open_with(BrowserOptions { emulation, ..Default::default() }).await.unwrap();
        let mark = "<div id=mark style='position:absolute;left:200px;top:2500px;width:60px;height:40px;background:#f00' onclick='hits++'></div>";
        session
            .goto(&rig.site.page(&format!("<body style='height:4000px'>{mark}<script>hits = 0</script>")))
            .await
            .unwrap();
        let areas = [
            Some(screenshot_request::Area::FullPage(true)),
            Some(screenshot_request::Area::Locator("#mark".into())),
            None,
        ];
        for (hits, area) in (1..).zip(areas) {
            let shot = session.call(ScreenshotRequest { area, max_side: 600, ..Default::default() }).await.unwrap();
            let size = shot.size.unwrap();
            assert!(size.width.max(size.height) <= 600 && shot.mime_type == "image/png", "{size:?}");
            // The browser decodes the image, and finds the middle of the red in it.
            let middle = "async bytes => {
                const image = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
                const canvas = new OffscreenCanvas(image.width, image.height).getContext('2d');
                canvas.drawImage(image, 0, 0);
                const pixels = [...new Uint32Array(canvas.getImageData(0, 0, image.width, image.height).data.buffer).entries()];
                const red = pixels.filter(([, colour]) => colour == 0xff0000ff).map(([at]) => at);
                return [at => at % image.width, at => at / image.width].map(part => red.reduce((sum, at) => sum + part(at), 0) / red.length);
            }";
            let found = session
                .call(EvaluateRequest { argument_json: json!(shot.image).to_string(), ..script(middle) })
                .await
                .unwrap();
            let (x, y) = serde_json::from_str(&found.json).unwrap();
            session
                .call(ClickRequest { position: Some(Position::point(x, y, Space::Screenshot)), ..Default::default() })
                .await
                .unwrap();
            assert_eq!(session.eval("hits").await, hits, "{device} {size:?} {x} {y}");
        }
        let outside =
            ClickRequest { position: Some(Position::point(700.0, 5.0, Space::Screenshot)), ..Default::default() };
        refused(session.call(outside).await, Reason::InvalidArgument, "outside the screenshot");
    }
}

#[tokio::test]
async fn a_page_prints_to_pdf() {
    let rig = rig!();
    let session = rig.show("<h1>Invoice</h1>").await;
    session
        .save_pdf(
            PrintPdfRequest { paper: "a4".into(), landscape: true, ..Default::default() },
            &rig.path("out/page.pdf"),
        )
        .await
        .unwrap();
    let pdf = String::from_utf8_lossy(&std::fs::read(rig.path("out/page.pdf")).unwrap()).into_owned();
    assert!(pdf.starts_with("%PDF") && pdf.contains("/MediaBox [0 0 84"));
    let postcard = PrintPdfRequest { paper: "postcard".into(), ..Default::default() };
    refused(session.save_pdf(postcard, &rig.path("out/page.pdf")).await, Reason::InvalidArgument, "postcard");
    assert!(rig.path("out/page.pdf").metadata().unwrap().len() > 0);
}

#[tokio::test]
async fn emulation_reaches_every_tab_and_frame_and_can_be_ended() {
    let rig = rig!(full);
    let session = rig.open().await;
    let emulate =
        async |emulation| session.call(EmulateRequest { emulation: Some(emulation), ..Default::default() }).await;
    let abroad = Emulation {
        device: Some("iphone 15".into()),
        locale: Some("de-DE".into()),
        time_zone: Some("Asia/Tokyo".into()),
        geolocation: Some(Geolocation { latitude: 35.5, longitude: 139.5 }),
        color_scheme: Some("dark".into()),
        ..Default::default()
    };
    emulate(abroad).await.unwrap();
    session.call(OpenTabRequest::default()).await.unwrap();
    let frame = rig.site.foreign_page("<p>Framed");
    session
        .goto(
            &rig.site
                .page(&format!("<meta name=viewport content='width=device-width'><iframe src='{frame}'></iframe>")),
        )
        .await
        .unwrap();
    let place = "() => [navigator.language, (1.5).toLocaleString(), new Date(0).getHours(), matchMedia('(prefers-color-scheme: dark)').matches]";
    for selector in ["iframe", "p"] {
        let seen =
            session.call(EvaluateRequest { locator: Some(selector.into()), ..script(place) }).await.unwrap().json;
        assert_eq!(seen, json!(["de-DE", "1,5", 9, true]).to_string());
    }
    let device = "[innerWidth, devicePixelRatio, /iPhone/.test(navigator.userAgent), navigator.maxTouchPoints > 0]";
    assert_eq!(session.eval(device).await, json!([393, 3, true, true]));
    assert_eq!(
        session
            .eval("new Promise(done => navigator.geolocation.getCurrentPosition(at => done(at.coords.latitude)))")
            .await,
        35.5
    );
    assert_eq!(session.eval("(await fetch('/header/accept-language')).text()").await.as_str().unwrap()[..5], *"de-DE");

    refused(
        emulate(Emulation { device: Some("Brick".into()), ..Default::default() }).await,
        Reason::InvalidArgument,
        "iPhone 15",
    );
    emulate(Emulation { device: Some(String::new()), offline: Some(true), ..Default::default() }).await.unwrap();
    session.until("innerWidth == 1280").await;
    assert_eq!(session.eval(device).await, json!([1280, 1, false, false]));
    assert_eq!(session.eval("fetch('/echo').catch(() => navigator.onLine)").await, false);
}
