"""What the endpoint records of a WebDriver client's session."""

import json

import pytest
from appium import webdriver as appium
from appium.options.common import AppiumOptions
from farming import DEMO, appium_sessions, each_platform, on_android
from helpers import raises
from hubs import driving, hub_url, options_for, row, rows, trace_id
from rig import ENGINES, TOKEN, eventually
from selenium.common.exceptions import NoSuchElementException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support import expected_conditions as until
from selenium.webdriver.support.ui import WebDriverWait
from tracing import PASSWORD, actions, cli, content, entries, events, page_of
from viewers import visit

import touchline
from touchline import expect, v1


def shop(driver, site):
    driver.get(f"{site}/shop/")
    driver.find_element(By.NAME, "email").send_keys("ada@example.com")
    driver.find_element(By.NAME, "phrase").send_keys(PASSWORD, Keys.ENTER)
    WebDriverWait(driver, 30, 0.05).until(lambda _: driver.find_element(By.XPATH, "//p[.='Welcome back']"))
    driver.find_elements(By.CSS_SELECTOR, "#seeds li")[1].find_element(By.TAG_NAME, "button").click()
    assert driver.find_element(By.ID, "order").is_displayed()
    assert driver.find_element(By.NAME, "phrase").get_attribute("value") == PASSWORD


@pytest.mark.parametrize("platform", ENGINES)
def test_a_plain_script_gets_a_full_trace_without_its_secrets(platform, recording, service, site, tmp_path):
    with driving(hub_url(service), options_for(platform, trace="full")) as driver:
        shop(driver, site)
        driver.add_cookie({"name": "login", "value": "a-cookie-of-ours"})
        assert driver.get_cookies()
        with pytest.raises(NoSuchElementException):
            driver.find_element(By.LINK_TEXT, "Help")
        eventually(lambda: events(recording, trace_id(recording, driver.session_id), "frame"))
    trace = trace_id(recording, driver.session_id)
    assert rows(recording, trace) == [
        f"Navigate {site}/shop/",
        'Find [name="email"]',
        'Type [name="email"] "ada@example.com"',
        'Find [name="phrase"]',
        'Type [name="phrase"] "•••{Enter}"',
        "Find //p[.='Welcome back']",
        "Find all #seeds li",
        "Find button in #seeds li (2 of 6)",
        "Click button in #seeds li (2 of 6)",
        "Find #order",
        "Is displayed #order",
        'Find [name="phrase"]',
        'Get attribute [name="phrase"] value',
        "Add cookie login",
        "Get cookies",
        'Find link "Help"',
    ]
    recorded = actions(recording, trace)
    assert [action.failure.reason for action in recorded if action.failure] == ["NO_SUCH_ELEMENT"]
    assert all(action.finished and action.duration_ms > 0 for action in recorded)
    summary = recording.api.trace.get_trace(v1.GetTraceRequest(trace_id=trace)).trace
    assert (summary.name, summary.verdict, summary.action_count) == (f"{site}/shop/", "failed", len(recorded))

    click = next(action for action in recorded if action.method == "Click")
    before = next(it for it in events(recording, trace, "snapshot") if it.action_id == click.id and not it.after)
    nodes = json.loads(content(recording, trace, before.documents[0].nodes))
    assert [nodes[state.node][1] for state in before.documents[0].states if state.target] == ["button"]
    if platform != "webkit":
        assert "signed in with ada@example.com •••" in [
            it.console.text for it in events(recording, trace, "event") if it.console
        ]
        posted = next(it for it in events(recording, trace, "exchange") if it.request.url.endswith("/api/session"))
        assert json.loads(content(recording, trace, posted.response_body)) == {"sent": "ada@example.com •••"}

    cli("export", trace, tmp_path / "trace.zip", env=service.env)
    stored = b"".join(entries(tmp_path / "trace.zip").values())
    assert not [secret for secret in (b"tr0ub", b"a-cookie-of-ours", TOKEN.encode()) if secret in stored]
    assert "a WebDriver client made this trace" in cli(
        "export", trace, tmp_path / "test_it.py", env=service.env, status=1
    )


def test_waits_keys_and_gestures_are_told_in_few_rows(recording, service, site):
    markup = "<input id=a><input id=pin type=password><p id=b>b"
    with driving(hub_url(service), options_for("chromium")) as driver:
        driver.get(page_of(site.replace("://", "://ada:qzxj@"), markup))
        for _ in range(5):
            assert driver.find_elements(By.ID, "late") == []
        pin, a, b = (driver.find_element(By.ID, name) for name in ("pin", "a", "b"))
        a.send_keys("ada", Keys.TAB, "q")
        pin.send_keys("z")
        ActionChains(driver, 0).send_keys("xj", Keys.TAB).key_down(Keys.CONTROL).send_keys("a").key_up(
            Keys.CONTROL
        ).perform()
        ActionChains(driver, 0).drag_and_drop(a, b).perform()
        assert pin.get_property("value") == "qzxj"
        driver.execute_script("return arguments[0].id", a)
        driver.execute_script("arguments[0].value = arguments[1]", pin, "qzxj")
        driver.execute(
            "executeCdpCommand", {"cmd": "Network.setCookie", "params": {"name": "n", "value": "qzxj", "url": site}}
        )
    trace = trace_id(recording, driver.session_id)
    recorded = actions(recording, trace)
    assert [row(action) for action in recorded[1:]] == [
        "Find all #late",
        *(f"Find #{name}" for name in ("pin", "a", "b")),
        'Type #a "ada{Tab}•••"',
        'Type #pin "•••"',
        "Press •••{Tab}{Control}a",
        "Drag #a to #b",
        "Get property #pin value",
        "Run script #a return arguments[0].id",
        "Run script #pin arguments[0].value = arguments[1]",
        "DevTools Network.setCookie",
    ]
    assert [line.text for line in recorded[1].log] == ["tried 5 times"]
    assert not [it for it in recorded if "qzxj" in it.request_json + it.response_json]
    assert events(recording, trace, "exchange") and not events(recording, trace, "snapshot")


@pytest.mark.parametrize("platform", ["chromium", "firefox"])
def test_commands_on_the_bidi_socket_get_rows_too(platform, recording, service, site):
    options = options_for(platform)
    options.enable_bidi = True
    with driving(hub_url(service), options) as driver:
        assert driver.capabilities["webSocketUrl"].startswith(service.url.replace("http", "ws"))
        heard, context = [], driver.current_window_handle
        driver.script.add_console_message_handler(lambda message: heard.append(message.text))
        url = page_of(site, "<p id=a>a<script>console.log('loaded')</script>")
        driver.browsing_context.navigate(context=context, url=url, wait="complete")
        assert len(driver.browsing_context.locate_nodes(context=context, locator={"type": "css", "value": "#a"})) == 1
        eventually(lambda: heard == ["loaded"])
    trace = trace_id(recording, driver.session_id)
    assert rows(recording, trace) == ["Get window", f"Navigate {url}", "Find #a"]
    assert [it.console.text for it in events(recording, trace, "event") if it.console] == ["loaded"]


@pytest.mark.parametrize("has_bidi", [False, True])
def test_a_popup_is_recorded(has_bidi, full_browser, service, recording, site):
    options = options_for("chromium", trace="full")
    options.enable_bidi = has_bidi
    with driving(hub_url(service), options) as driver:
        trace = trace_id(recording, driver.session_id)
        driver.get(site)
        driver.execute_script("open(arguments[0])", page_of(site, "<p id=a>popped<script>console.log('up')</script>"))
        eventually(lambda: "up" in [it.console.text for it in events(recording, trace, "event") if it.console])
        driver.switch_to.window(next(it for it in driver.window_handles if it != driver.current_window_handle))
        driver.find_element(By.ID, "a").click()
        driver.execute_script("return fetch('/later').then(() => 0)")
        eventually(lambda: [it for it in events(recording, trace, "exchange") if it.request.url.endswith("/later")])
    assert b"popped" in content(recording, trace, events(recording, trace, "snapshot")[-1].documents[0].nodes)


def test_a_session_shows_live_in_the_dashboard_and_is_only_watched(ui, recording, service, site):
    with driving(hub_url(service), options_for("chromium")) as driver:
        driver.get(f"{site}/shop/")
        visit(ui, service, "sessions")
        expect(ui.get_by_text(f"{site}/shop/")).to_be_visible()
        expect(ui.locator("img[src^='blob:']")).to_be_visible()
        visit(ui, service, f"traces/{trace_id(recording, driver.session_id)}")
        driver.find_element(By.ID, "gift").click()
        expect(ui.get_by_role("option").filter(has_text="Click")).to_contain_text("#gift")
        (listed,) = recording.api.session.list_sessions(v1.ListSessionsRequest()).sessions
        assert listed.webdriver_client.startswith("selenium/")
        with raises(touchline.UnsupportedError, "a WebDriver client drives this session"):
            recording.api.element.snapshot(v1.SnapshotRequest(session_id=listed.id))


def phone_options(handset, **own):
    wanted = {"platformName": handset.platform, "appium:udid": handset.id, "touchline:options": own}
    return AppiumOptions().load_capabilities(wanted)


@each_platform
def test_an_appium_client_leases_a_phone_and_is_recorded(farm, lab, handset):
    detached = set(appium_sessions(lab))
    with appium.Remote(hub_url(farm.service), options=phone_options(handset, trace="full")) as driver:
        assert farm.device(handset).state == "leased"
        driver.activate_app(DEMO)
        driver.find_element("xpath", "//*[@text='Sign in' or @label='Sign in']").click()
        password = WebDriverWait(driver, 30, 0.05).until(
            until.presence_of_element_located(
                ("xpath", "//*[@password='true' or @type='XCUIElementTypeSecureTextField']")
            )
        )
        password.send_keys("opensesame")
        session_id = driver.session_id
    assert farm.device(handset).state == "free" and set(appium_sessions(lab)) <= detached
    trace = trace_id(farm.client, session_id)
    typed = next(action for action in actions(farm.client, trace) if action.method == "Type")
    assert typed.detail == '"•••"' and any(
        it.startswith("Click //*[@text='Sign in'") for it in rows(farm.client, trace)
    )
    screens = [it.documents[0] for it in events(farm.client, trace, "snapshot")]
    assert screens[-1].screen.size and b"opensesame" not in content(farm.client, trace, screens[-1].nodes)


@on_android
def test_the_log_of_a_phone_reaches_both_the_client_and_the_trace(farm, handset):
    def recorded():
        return [
            it.console.text
            for it in events(farm.client, trace_id(farm.client, driver.session_id), "event")
            if it.console
        ]

    with appium.Remote(hub_url(farm.service), options=phone_options(handset)) as driver:
        driver.activate_app(DEMO)
        driver.find_element("xpath", "//*[@text='Sign in']").click()
        eventually(lambda: "Opened login" in recorded())
        assert [entry for entry in driver.get_log("logcat") if "Opened login" in entry["message"]]
        assert recorded().count("Opened login") == 1
