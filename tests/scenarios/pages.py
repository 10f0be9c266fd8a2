from helpers import html, needs, raises, read

from touchline import (
    DialogOpenError,
    InvalidArgumentError,
    NavigationFailedError,
    NoEffectError,
    NotFoundError,
    ScriptError,
    SessionGoneError,
    TimeoutError,
    UnsupportedError,
    expect,
)


def the_history_is_walked(page):
    page.goto("/missing")
    assert page.goto("/wizard?step=7", wait_until="domcontentloaded").tab.title == "Step 7"
    assert "/missing" in page.go_back().tab.url
    page.go_forward()
    page.reload()
    assert "<h1>Step 7</h1>" in page.content()
    with raises(NoEffectError, "no later page"):
        page.go_forward()
    with raises(NavigationFailedError, "could not be loaded"):
        page.goto("http://127.0.0.1:2/")
    assert page.goto("/wizard?step=8").tab.title == "Step 8"
    assert "#end" in page.goto("/wizard?step=8#end").tab.url


def a_page_has_its_status(page):
    needs(page, "status")
    assert page.goto("/missing").status == 404
    page.goto("/")
    assert page.reload().status == 200


def scripts_take_and_give_json(page):
    assert page.evaluate("1 + 1") == 2
    value = {"list": [1.5, None, True], "text": "');\u2028</script>"}
    assert page.evaluate("async value => ({ value })", value) == {"value": value}
    assert page.evaluate("const half = await Promise.resolve(2); half * 2") == 4
    assert page.evaluate("if (true) return [1]") == [1]
    assert page.evaluate("window.later = () => { throw 1 }; typeof later") == "function"
    with raises(ScriptError, "SyntaxError"):
        page.evaluate("1 +")
    with raises(ScriptError, "on purpose"):
        page.evaluate("() => { throw new Error('on purpose') }")


def tabs_and_dialogs(page):
    page.goto(
        html(
            """<a href="/wizard?step=1" target=_blank>Open</a><button onclick="answer = prompt('Name?')">Ask</button>"""
        )
    )
    page.get_by_text("Open").click()
    page.select_tab(1)
    with raises(NotFoundError, "one of 2 tabs"):
        page.get_by_text("Ask").click(timeout=20)
    expect(page).to_have_title("Step 1")
    assert [tab.selected for tab in page.tabs()] == [False, True]
    page.close_tab()
    page.get_by_text("Ask").click()
    with raises(DialogOpenError, "Name?"):
        page.get_by_text("Ask").click()
    assert page.accept_dialog("Ada").message == "Name?"
    assert page.evaluate("answer") == "Ada"
    page.get_by_text("Ask").click()
    assert page.dismiss_dialog().kind == "prompt"
    assert page.evaluate("answer") is None
    assert page.open_tab().index == 1


def each_download_is_saved_once(page, folder):
    needs(page, "downloads")
    page.goto(html("<a href=/download?name=one>One</a> <a href=/download?name=two>Two</a>"))
    page.get_by_text("One").click()
    with raises(InvalidArgumentError, "is a folder"):
        page.save_download(folder)
    assert page.save_download(folder + "/a/1").file_name == "one"
    page.get_by_text("Two").click()
    assert page.save_download(folder + "/2").size == 900000
    assert [read(folder + "/a/1"), read(folder + "/2")] == ["one" * 300000, "two" * 300000]
    with raises(NotFoundError, "no new download"):
        page.save_download(folder + "/2", timeout=50)
    assert len(read(folder + "/2")) == 900000
    page.save_download(folder + "/2", download_id=page.downloads()[0].id)
    assert read(folder + "/2") == "one" * 300000


def a_trace_is_saved_as_its_ending_says(page, folder):
    page.goto("/")
    page.get_by_label("Seed").fill("sage")
    page.attach("note.txt", "kept")
    page.save_trace(folder + "/new/trace.zip")
    assert "touchline/journal" in read(folder + "/new/trace.zip")
    page.save_trace(folder + "/steps.md")
    assert '2. Fill `label*=Seed` `"sage"`' in read(folder + "/steps.md")
    with raises(TypeError, "body"):
        page.attach("note.txt", 5)


def pictures_are_taken(page, folder):
    page.goto(html("<h1>Invoice</h1><p style='height:2000px'>"))
    viewport = page.screenshot(path=folder + "/new/view.png")
    assert viewport[1] == 80 and "PNG" in read(folder + "/new/view.png")
    assert len(page.screenshot(full_page=True)) > len(viewport)
    page.locator("h1").screenshot(path=folder + "/title.jpg")
    assert "JFIF" in read(folder + "/title.jpg")


def a_page_is_printed(page, folder):
    needs(page, "pdf")
    page.goto(html("<h1>Invoice</h1>"))
    page.pdf(folder + "/page.pdf", paper="A5")
    assert "%PDF" in read(folder + "/page.pdf")


def a_login_carries_over(page, client, folder):
    needs(page, "storage")
    start = page.goto("/wizard?step=1").tab.url
    page.evaluate("document.cookie = 'user=ada'; localStorage.theme = 'dark'")
    state = page.storage_state(path=folder + "/login.json")
    probe = "[document.cookie, localStorage.theme ?? null]"
    for login in [state, folder + "/login.json"]:
        with client.browser(page.info.platform, storage_state=login) as other:
            other.goto(start)
            assert other.evaluate(probe) == ["user=ada", "dark"]
    with client.browser(page.info.platform) as stranger:
        stranger.goto(start)
        assert stranger.evaluate(probe) == ["", None]
        stranger.add_cookies(page.cookies())
        assert stranger.evaluate(probe) == ["user=ada", None]
        stranger.set_storage_state(folder + "/login.json")
        assert stranger.evaluate(probe) == ["user=ada", "dark"]
    with raises(InvalidArgumentError, "none.json"):
        client.browser("chromium", storage_state=folder + "/none.json")


def requests_are_mocked_and_listed(page):
    needs(page, "routes")
    page.goto(html("<p>"))
    fetch = (
        "url => fetch(url).then(async r => [r.status, r.headers.get('content-type'), await r.text()], () => 'failed')"
    )
    page.route("*/api/user", json=["Ada"], status=201)
    page.route("/api/te*", body="plain", headers={"Content-Type": "text/plain"})
    page.route("/api/ads", abort=True)
    assert page.evaluate(fetch, "/api/user") == [201, "application/json", '["Ada"]']
    assert page.evaluate(fetch, "/api/text") == [200, "text/plain", "plain"]
    assert page.evaluate(fetch, "/api/ads") == "failed"
    page.unroute("*/api/user")
    assert page.evaluate(fetch, "/api/user")[0] == 404
    failed = page.requests("/api/user", failed_only=True)
    assert [request.status for request in failed] == [404]
    assert page.request_details(failed[0].id).request.method == "GET"


def what_a_page_logs_and_fetches_is_listed(page):
    page.goto(html("<p>"))
    page.evaluate("console.warn('%s left', 3); setTimeout(() => { throw new Error('late') }); 0")
    page.evaluate("fetch('/shop/api/notes', { method: 'POST', body: 'note=water' }).then(r => r.text())")
    # What the page knows must be listed by then, however long its own handlers take.
    page.evaluate("""new Promise(done => {
        const stall = () => { for (const end = Date.now() + 300; Date.now() < end; ); };
        const request = Object.assign(new XMLHttpRequest(), { onload: () => done(), onloadend: stall });
        request.open('GET', '/none');
        request.send();
    })""")
    assert [message.text for message in page.console_messages(contains="left")] == ["3 left"]
    assert [message.uncaught for message in page.console_messages(contains="late")] == [True]
    assert [[request.resource_type, request.status] for request in page.requests("/none")] == [["xhr", 404]]
    posted = page.request_details(page.requests("/api/notes")[0].id)
    assert [posted.request_body, posted.response_body] == [b"note=water", b'{"sent": "water"}']
    assert posted.response_headers["content-type"] == "application/json"


def events_come_as_a_stream(page):
    needs(page, "preload")
    with page.events("console", timeout=300) as events:
        page.goto(html("<script>console.log('first'); console.error('second')</script>"))
        assert next(events).console.text == "first"
        assert next(events).console.level == "error"
    assert [message.text for message in page.console_messages(level="error", contains="sec")] == ["second"]
    with page.events("dialog", timeout=50) as dialogs, raises(TimeoutError, "nothing came"):
        next(dialogs)
    rest = page.events()
    page.close()
    assert [event for event in rest if event.console] == []


def streams_that_nobody_reads_hold_nothing_up(page):
    with page.events(), page.events(), page.events(), page.events(), page.events("dialog") as dialogs:
        for _ in range(15):
            page.evaluate("for (let i = 0; i < 200; i++) console.log('x'.repeat(1900))")
        page.evaluate("void setTimeout(() => alert('still here'), 300)")
        assert next(dialogs).dialog.message == "still here"


def the_viewport_has_the_size_that_was_asked_for(page, client):
    assert page.evaluate("[innerWidth, innerHeight]") == [1280, 720]
    with client.browser(page.info.platform, viewport=(700, 500)) as small:
        assert small.evaluate("[innerWidth, innerHeight]") == [700, 500]


def a_place_and_a_language_are_emulated(page):
    needs(page, "emulation")
    page.emulate(
        locale="de-DE", time_zone="Asia/Tokyo", user_agent="Probe", geolocation={"latitude": 1, "longitude": 2}
    )
    page.goto(html("<p>"))
    place = "new Promise(done => navigator.geolocation.getCurrentPosition(at => done(at.coords.longitude)))"
    assert page.evaluate("[navigator.language, new Date(0).getHours(), navigator.userAgent]") == ["de-DE", 9, "Probe"]
    assert page.evaluate(place) == 2
    page.emulate(offline=True)
    assert page.evaluate("fetch('/').then(() => 'online', () => 'offline')") == "offline"


def options_and_emulation(client):
    probe = "[innerWidth, navigator.language, matchMedia('(prefers-color-scheme: dark)').matches]"
    with client.browser("chromium", viewport=(500, 400), locale="de-DE", trace="off") as page:
        assert page.evaluate(probe) == [500, "de-DE", False]
        page.emulate(viewport={"width": 300, "height": 200}, color_scheme="dark")
        assert page.evaluate(probe) == [300, "de-DE", True]
        assert page.info.id in [session.id for session in client.sessions()]
    with raises(SessionGoneError, "closed"):
        page.title()
    page.close()
    with raises(UnsupportedError, "it has chromium"):
        client.mobile("symbian")


def a_wrong_argument_is_named(page, client):
    field = page.locator("input")
    with raises(TypeError, "value"):
        field.fill(5)
    with raises(TypeError, "value"):
        field.fill(None)
    with raises(TypeError, "selector"):
        page.locator(None)
    with raises(TypeError, "name"):
        page.get_by_role("button", name=3)
    with raises(TypeError, "checked"):
        page.get_by_role("checkbox", checked="yes")
    with raises(TypeError, "has"):
        field.filter(has="b")
    with raises(TypeError, "timout"):
        field.click(timout=5)
    with raises(TypeError, "timeout"):
        field.click(timeout="5s")
    with raises(TypeError, "modifiers"):
        field.click(modifiers="Shift")
    with raises(TypeError, "viewprot"):
        client.browser("chromium", viewprot=(1, 1))
    with raises(TypeError, "viewport"):
        client.browser("chromium", viewport="800x600")
    with raises(TypeError, "actual"):
        expect("text")
    with raises(ValueError, "timeout"):
        field.click(timeout=-1)
    with raises(ValueError, "button"):
        field.click(button="side")
    with raises(ValueError, "click_count"):
        field.click(click_count=0)
    with raises(ValueError, "count"):
        field.press("a", count=0)
    with raises(ValueError, "base_url"):
        client.browser("chromium", base_url="localhost:3000")
    with raises(ValueError, "trace"):
        client.browser("chromium", trace="all")
    with raises(ValueError, "wait_until"):
        page.goto("/", wait_until="networkidle")
    with raises(ValueError, "kinds"):
        page.events("log")
    with raises(ValueError, "value"):
        field.fill("\ud83d")


def cookies_are_cleared_by_name_and_by_host(page):
    needs(page, "storage")
    page.goto(html("<script>document.cookie = 'a=1'; document.cookie = 'b=2'; localStorage.kept = 'yes'</script>"))
    assert page.clear_cookies(host="elsewhere.example") == 0
    assert page.clear_cookies(name="a", host="127.0.0.1") == 1
    assert page.evaluate("document.cookie") == "b=2"
    assert page.clear_cookies() == 1
    assert page.evaluate("[document.cookie, localStorage.kept]") == ["", "yes"]


def dialogs_are_dismissed_if_that_is_asked_for(client, page):
    needs(page, "dismiss_dialogs")
    with client.browser(page.info.platform, dismiss_dialogs=True) as bold:
        assert bold.evaluate("[alert('One'), confirm('Two'), prompt('Three', 'x')]") == [None, False, None]
