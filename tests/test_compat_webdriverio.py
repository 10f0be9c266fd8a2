"""`--compat webdriverio`."""

import json
import os
import re
import shutil
from http.server import BaseHTTPRequestHandler

import pytest
import web_site
from agents import gateway
from farming import DEMO, appium_sessions, each_platform, on_android, on_ios
from helpers import html
from PIL import Image
from rig import need

SHOP = """<title>Books</title><nav><a href=/wizard?step=1 class="wide link">Fiction   Books</a><a href=#help>Help</a></nav>
<form action=/wizard><input type=hidden name=step value=2><label onclick="document.title = 'label'">Search</label>
<input id=query name=answer placeholder=Title aria-label=Search type=search><button id=go>Find</button></form>
<div id=banner><button id=accept onclick="banner.hidden = true">Accept All</button></div><button disabled>Buy</button>
<div role=button tabindex=0 style="margin-top:3000px">Top</div><p style="height:3000px">"""


@pytest.fixture
def agent(data, tmp_path):
    with gateway("--compat", "webdriverio", cwd=tmp_path) as connected:
        yield connected


@pytest.fixture
def shop(agent, site):
    agent("start_browser", headless=True, windowWidth=800, windowHeight=600)
    agent("navigate", url=site + html(SHOP))
    return agent


def on_screen(agent, **options):
    return agent.json("get_visible_elements", **options)


def test_a_shop_is_searched_in_a_window(full_browser, users_seat, agent, site):
    assert "(headed; 1920x1080)" in agent("start_browser", headless=False, windowWidth=1920, windowHeight=1080)
    agent("navigate", url=site + html(SHOP))
    assert len(on_screen(agent)) == 6
    agent("click_element", selector="#accept")
    assert agent("is_displayed", selector="#accept").endswith("is not displayed")
    agent("set_value", selector="#query", value="Harry Potter")
    agent("click_element", selector="#go")
    assert agent("get_element_text", selector="h1").endswith(": Step 2")
    assert 'link "link"' in agent("get_accessibility")
    assert agent("close_session", detach=True, fails=True).startswith("UNSUPPORTED")
    assert agent("close_session").endswith("closed")
    assert "start_browser or start_app_session" in agent("navigate", url=site, fails=True)


def test_a_pages_elements_have_their_fields(shop):
    shop("set_value", selector="#query", value=12, scrollToView=False, timeout=1000)
    listed = {each.get("textContent", "field"): each for each in on_screen(shop)}
    link = {"tagName": "a", "className": "wide link", "textContent": "Fiction Books", "href": "/wizard?step=1"}
    assert listed["Fiction Books"] == {**link, "cssSelector": "a.wide", "isInViewport": True}
    field = {"tagName": "input", "type": "search", "id": "query", "value": "12", "placeholder": "Title"}
    assert listed["field"] == {**field, "ariaLabel": "Search", "cssSelector": "#query", "isInViewport": True}
    assert not {"Buy", "Top"} & set(listed)
    far = on_screen(shop, inViewportOnly=False)[-1]
    assert (far["textContent"], far["role"], far["isInViewport"]) == ("Top", "button", False)


def test_each_listed_selector_finds_its_own_element(agent, site):
    page = """<div id=twin><button>a</button></div><div id=twin><button>b</button><button class="x:y">c</button></div>
    <div id=host><button>d</button></div><iframe srcdoc="<button id=same>f</button><p id=one>"></iframe><button id=same>g</button>
    <button name='"]\\'>h</button><e1 onclick="1" role=button>i</e1><button id=one>j</button>
    <form><input type=hidden name=classList><button id="tail ">k</button></form>
    <script>host.attachShadow({mode: 'closed'}).innerHTML = '<slot></slot><button>e</button>'</script>"""
    agent("start_browser", headless=True)
    agent("navigate", url=site + html(page))
    buttons = on_screen(agent)
    said = [agent("get_element_text", selector=each["cssSelector"])[-1] for each in buttons]
    assert said == [each["textContent"] for each in buttons] == list("abcdefghijk")


def test_a_tag_and_its_text_are_a_selector(shop):
    for selector in ("button=Accept All", "a*=Fiction", "//button[@id='go']", "label*=Sear"):
        assert shop("is_displayed", selector=selector).endswith("is displayed")
    assert shop("get_element_text", selector="label=Search").endswith(": Search")
    assert shop("find_element", selector="button=Buy") == "Element found"
    assert shop("find_element", selector="button=Accept", timeout=100, fails=True).startswith("TIMEOUT")
    assert shop("click_element", selector="button=Buy", timeout=100, fails=True).startswith("NOT_ACTIONABLE")
    assert shop("click_element", selector="nav a", fails=True).startswith("AMBIGUOUS")
    shop("click_via_text", text="Fiction")
    assert shop("get_element_text", selector="h1").endswith("Step 1")


def test_an_option_is_clicked_and_a_whole_text_wins(agent, site):
    page = (
        "<select id=size><option>S<option>L</select><a href=/wizard?step=1>Shop now</a><a href=/wizard?step=2>Shop</a>"
    )
    agent("start_browser", headless=True)
    agent("navigate", url=site + html(page))
    agent("click_element", selector="//option[2]")
    assert on_screen(agent)[0]["value"] == "L"
    agent("click_via_text", text="Shop")
    assert agent("get_element_text", selector="h1").endswith("Step 2")


def test_scrolling_and_screenshots(shop, tmp_path):
    assert shop("scroll_up", fails=True).startswith("NO_EFFECT")
    shop("scroll_down")
    assert on_screen(shop) == []
    shop("scroll_down", pixels=2400)
    assert [each["textContent"] for each in on_screen(shop)] == ["Top"]
    shop("scroll_up", pixels=2900)
    assert on_screen(shop)[0]["textContent"] == "Fiction Books"
    assert shop.content("take_screenshot")[1].size == (800, 600)
    shop("take_screenshot", outputPath="shots/shop.png")
    assert Image.open(tmp_path / "shots/shop.png").size == (800, 600)
    (tmp_path / "notes.txt").write_text("kept")
    assert "exists" in shop("take_screenshot", outputPath="notes.txt", fails=True)


def test_cookies_are_those_of_the_site(shop):
    shop("set_cookie", name="far", value="1", domain="elsewhere.example")
    shop("set_cookie", name="theme", value="dark", sameSite="Strict", expires=4_000_000_000)
    shop("set_cookie", name="login", value="made-up", httpOnly=True)
    assert {each["name"]: each["value"] for each in shop.json("get_cookies")} == {"theme": "dark", "login": "•••"}
    theme = shop.json("get_cookies", name="theme")
    assert (theme["path"], theme["sameSite"], theme["expiry"] > 0) == ("/", "Strict", True)
    shop("delete_cookies", name="theme")
    assert "not found" in shop("get_cookies", name="theme")
    assert shop("delete_cookies", name="theme", fails=True).startswith("NOT_FOUND")
    assert shop("delete_cookies").endswith(": 1") and shop.json("get_cookies") == []


def test_bad_arguments_lose_no_session(shop):
    assert "windowWidth is from 400 to 3840" in shop("start_browser", windowWidth=100, fails=True)
    assert "noReset" in shop("start_app_session", platform="Android", deviceName="any", fails=True)
    assert "platform" in shop("start_app_session", platform="Palm", deviceName="any", fails=True)
    assert "APPIUM_URL" in shop("start_app_session", platform="iOS", deviceName="any", noReset=True, fails=True)
    assert "fromSelector, or fromX and fromY" in shop("drag_and_drop", fromX=1, toSelector="a", fails=True)
    assert shop("lock_device", fails=True).startswith("UNSUPPORTED")
    assert shop("find_element", selector="#go") == "Element found"


def test_the_server_is_that_of_the_variables_unless_arguments_name_another(data):
    asked = []

    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            wanted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["capabilities"]["alwaysMatch"]
            asked.append((self.server.server_port, self.path, wanted))
            web_site.Pages.answer(self, 500, {}, '{"value": {"error": "session not created", "message": "no"}}')

        log_message = web_site.Pages.log_message

    with web_site.serve(Refusing) as one, web_site.serve(Refusing) as other:
        first, second = (int(url.rsplit(":", 1)[1]) for url in (one, other))
        env = {**os.environ, "APPIUM_URL": "127.0.0.1", "APPIUM_URL_PORT": str(first), "APPIUM_PATH": "/own"}
        android = {"platform": "Android", "appPath": "C:\\Users\\demo.apk", "deviceName": "emulator-5554"}
        ios = {"platform": "iOS", "appPath": "/apps/My.app", "deviceName": "iPhone 15 Pro", "platformVersion": "17.0"}
        with gateway("--compat", "webdriverio", env=env) as agent:
            for arguments in (
                {**android, "appWaitActivity": "com.example.Main"},
                {**android, "appiumPort": second, "noReset": True},
                {**ios, "appiumHost": "localhost", "appiumPath": "/wd/hub", "autoDismissAlerts": True},
            ):
                agent("start_app_session", **arguments, fails=True)
    assert [each[:2] for each in asked] == [
        (first, "/own/session"),
        (second, "/own/session"),
        (first, "/wd/hub/session"),
    ]
    wanted = [
        {
            "app": android["appPath"],
            "fullReset": True,
            "autoGrantPermissions": True,
            "appWaitActivity": "com.example.Main",
        },
        {"deviceName": "emulator-5554", "noReset": True, "fullReset": False, "automationName": "UiAutomator2"},
        {"platformVersion": "17.0", "autoAcceptAlerts": False, "autoDismissAlerts": True, "automationName": "XCUITest"},
    ]
    for (*_, sent), expected in zip(asked, wanted, strict=True):
        assert {name: sent[f"appium:{name}"] for name in expected} == expected


@pytest.fixture
def tester(farm, tmp_path):
    with gateway("--compat", "webdriverio", env=farm.service.env, cwd=tmp_path) as connected:
        yield connected


@pytest.fixture
def app(tester, handset):
    """The demo app, as it is running. The rig can install none on iOS."""
    platform = {"android": "Android", "ios": "iOS"}[handset.platform]
    tester("start_app_session", platform=platform, deviceName="My phone", udid=handset.id, noReset=True)
    yield tester
    tester("close_session", detach=False)


@on_android
@pytest.mark.parametrize(
    ("resets", "closing", "keeps_data", "stays_installed", "detaches"),
    [
        ({"autoGrantPermissions": True}, {}, False, False, False),
        ({"noReset": True, "fullReset": False}, {}, True, True, True),
        ({"noReset": True}, {"detach": False}, True, True, False),
        ({"noReset": False, "fullReset": False}, {"detach": True}, False, True, True),
    ],
    ids=str,
)
def test_resets_and_detaching(tester, lab, handset, resets, closing, keeps_data, stays_installed, detaches):
    handset.app.signed_in = "ada"
    started = tester("start_app_session", platform="Android", appPath=str(lab.apk), deviceName=handset.id, **resets)
    assert (handset.app.signed_in == "ada") == keeps_data
    assert "Sign in" in [each.get("text") for each in on_screen(tester)]
    tester("tap_element", selector='android=new UiSelector().text("Form")')
    assert handset.app.screen == "form"
    assert ("detached" in tester("close_session", **closing)) == detaches
    assert (re.search(r"sessionId: (\S+)", started)[1] in appium_sessions(lab)) == detaches
    assert handset.app.installed == stays_installed


@on_android
def test_a_new_session_takes_the_place_of_the_current_one(tester, farm, handset):
    for _ in range(2):
        tester("start_app_session", platform="Android", deviceName=handset.id, noReset=True)
    assert farm.device(handset).state != "free"
    tester("start_browser", headless=True)
    assert farm.device(handset).state == "free"


@on_ios
def test_signing_in_on_an_iphone(app, handset, tmp_path):
    app("tap_element", selector="~Sign in")
    app("set_value", selector="~email", value="testuser")
    app("set_value", selector="-ios class chain:**/XCUIElementTypeSecureTextField", value="made-up")
    assert app("get_element_text", selector="~email").endswith(": testuser")
    assert "made-up" not in app("get_visible_elements")
    app("tap_element", selector='-ios predicate string:label == "Log in"')
    assert handset.app.signed_in == "testuser"
    assert app("get_app_state", bundleId=DEMO).endswith("running in foreground")
    assert "platformName: iOS\nplatformVersion: 17.5\n" in (info := app("get_device_info"))
    assert info.endswith(f"XCUITest\nscreenSize: {handset.upright.width}x{handset.upright.height}")
    app("set_geolocation", latitude=37.7749, longitude=-122.4194)
    assert app("get_geolocation").startswith("Latitude: 37.7749\nLongitude: -122.4194")
    app("take_screenshot", filename="login-screen.png")
    assert Image.open(tmp_path / "login-screen.png").width == handset.upright.width * handset.scale
    # Appium shakes only simulators, and the rig's iPhone counts as a real one.
    assert app("shake_device", fails=True).startswith("UNSUPPORTED")


@each_platform
def test_an_apps_elements_have_their_fields_and_locators(app, handset):
    handset.show("login")
    listed = on_screen(app)
    [email] = [each for each in listed if "email" in each.get("resourceId", each.get("accessibilityId", ""))]
    assert email["tagName"] in ("android.widget.EditText", "XCUIElementTypeTextField")
    assert email["isInViewport"] and email["isEnabled"] and email["bounds"]["width"] > 100
    assert [each["isEnabled"] for each in listed if each.get("text") == "Log in"] == [False]
    selectors = [email["selector"], *email["alternativeSelectors"]]
    assert len(selectors) >= 3
    for number, selector in enumerate(selectors):
        app("set_value", selector=selector, value=f"user {number}")
        assert handset.app.email == f"user {number}"
    app("hide_keyboard")
    assert len(on_screen(app, includeContainers=True)) > len(on_screen(app))
    handset.show("list")
    shown, everything = on_screen(app), on_screen(app, inViewportOnly=False)
    assert shown == [each for each in everything if each["isInViewport"]]
    assert (len(everything) > len(shown)) == (handset.platform == "ios")


@on_android
def test_a_webview_is_entered_and_left(app, handset):
    need(shutil.which("chromedriver"), "chromedriver")
    app("tap_element", selector='android=new UiSelector().text("Web")')
    app("switch_context", context=f"WEBVIEW_{DEMO}")
    assert app("get_contexts") == f"1. NATIVE_APP\n2. WEBVIEW_{DEMO}"
    assert {"#name", "#go"} <= {each["cssSelector"] for each in on_screen(app)}
    app("set_value", selector="#name", value="testuser")
    app("click_element", selector="#go")
    assert "Hello, testuser" in app("get_element_text", selector="body")
    assert "from 1 to 2" in app("switch_context", context="3", fails=True)
    app("switch_context", context="1")
    assert app("get_current_context").endswith("NATIVE_APP")


@on_android
def test_gestures(app, handset):
    handset.show("gestures")
    box = next(each["bounds"] for each in on_screen(app) if each.get("text") == "Pad")
    x, y = box["x"] + box["width"] // 2, box["y"] + box["height"] // 2
    for act, status in [
        (lambda: app("tap_element", x=x, y=y), "tap"),
        (lambda: app("long_press", selector="id=pad", duration=700), "long press"),
        (lambda: app("swipe", direction="left", startY=y, distance=300, duration=200), "swipe left"),
        (lambda: app("drag_and_drop", fromSelector="~Card A", toSelector="~Basket"), "Card A is in the basket"),
    ]:
        act()
        assert handset.app.status == status
    handset.show("list")
    app("swipe", direction="up", duration=500)
    assert handset.app.stack[-1].offset > 0


@on_android
def test_the_device_and_its_apps(app, handset):
    app("rotate_device", orientation="LANDSCAPE")
    assert handset.orientation == "LANDSCAPE" and app("get_orientation").endswith("LANDSCAPE")
    app("rotate_device", orientation="PORTRAIT")
    app("lock_device")
    assert handset.locked and app("is_device_locked") == "Device is locked"
    app("unlock_device")
    handset.show("form")
    app("tap_element", selector="role=textbox[name=Name]")
    app("send_keys", keys=["A", "da"])
    assert handset.app.full_name == "Ada" and app("is_keyboard_shown").endswith("shown")
    app("hide_keyboard")
    assert not handset.keyboard_shown
    app("background_app", seconds=1)
    assert handset.foreground is handset.app and any("keyevent" in str(call) for call in handset.adb_calls)
    app("press_key_code", keyCode=3)
    assert app("get_app_state", bundleId=DEMO).endswith("running in background")
    app("terminate_app", bundleId=DEMO)
    assert handset.app.pid is None
    app("activate_app", bundleId=DEMO)
    assert handset.foreground is handset.app
    app("open_notifications")
    assert handset.shade
