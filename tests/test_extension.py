"""The extension, loaded in real Chromium and Firefox. Their own drivers play the user."""

import contextlib
import hashlib
import json
import os
import shutil
import subprocess
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

import pytest
import web_site
from helpers import documented_capabilities, html, raises
from rig import PROGRAM, ROOT, TOKEN, eventually, need, need_browser, run, serving
from scenarios import actions, locators, pages, verification
from webdrivers import ask, exchange, free_port, serving_driver

import touchline
from touchline import expect

LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"


@dataclass
class User:
    port: int
    session: str
    popup: str = ""
    client: touchline.Client | None = None
    env: dict | None = None

    def do(self, path, body=None):
        return ask(self.port, "GET" if body is None else "POST", f"/session/{self.session}/{path}", body)

    def sees(self):
        """The popup's heading, the badge, and the popup's detail."""
        self.do("url", {"url": self.popup})
        script = """const [done] = arguments, text = id => document.getElementById(id).textContent;
            const look = () => text('status') == 'Touchline' ? setTimeout(look, 10)
              : chrome.action.getBadgeText({}, badge => done([text('status'), badge, text('detail')])); look()"""
        return self.do("execute/async", {"script": script, "args": []})


@contextlib.contextmanager
def browsing(name, folder):
    if name == "chromium":
        command = [need(shutil.which("chromedriver"), "chromedriver")]
        args = ["--headless", "--no-sandbox", LOOPBACK, f"--load-extension={folder}"]
        wanted = {"goog:chromeOptions": {"binary": need(shutil.which("chromium"), "Chromium"), "args": args}}
        digest = hashlib.sha256(bytes(folder)).hexdigest()[:32]
        popup = f"chrome-extension://{''.join(chr(ord('a') + int(digit, 16)) for digit in digest)}/popup.html"
    else:
        need_browser(name)
        command, host = (
            [ROOT / "scripts/loopback/geckodriver", "--websocket-port=0", "--log=fatal", "--allow-system-access"],
            str(uuid.uuid4()),
        )
        addon = json.loads((folder / "manifest.json").read_text())["browser_specific_settings"]["gecko"]["id"]
        prefs = {"extensions.webextensions.uuids": json.dumps({addon: host})}
        wanted, popup = (
            {"moz:firefoxOptions": {"args": ["-headless"], "prefs": prefs}},
            f"moz-extension://{host}/popup.html",
        )
    with serving_driver(*command) as port:
        user = User(port, ask(port, "POST", "/session", {"capabilities": {"alwaysMatch": wanted}})["sessionId"], popup)
        try:
            if name == "firefox":
                user.do("moz/addon/install", {"path": str(folder), "temporary": True})
            yield user
        finally:
            ask(port, "DELETE", f"/session/{user.session}")


@contextlib.contextmanager
def paired(name, root, change=lambda folder: None):
    variables = {"TOUCHLINE_DATA_DIR": str(root / "data"), "TOUCHLINE_BRIDGE_PORT": str(free_port())}
    run([PROGRAM, "extension", "write", root / "extension"], env={**os.environ, **variables})
    change(root / "extension")
    with (
        browsing(name, root / "extension") as user,
        serving(**variables) as service,
        touchline.connect(service.url, token=TOKEN) as client,
    ):
        user.client, user.env = client, variables
        yield user


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def user(request, tmp_path_factory):
    with paired(request.param, tmp_path_factory.mktemp("user")) as user:
        yield user


@pytest.fixture
def page(user, site):
    with user.client.browser("extension", base_url=site, trace="actions") as page:
        yield page


def test_the_badge_and_the_popup_follow_the_state(user, site):
    assert user.sees()[:2] == ["Touchline: disconnected", "off"]
    with user.client.browser("extension") as page:
        assert user.sees()[:2] == ["Touchline: running", "run"]
        assert "synthetic input" in page.info.backend
        assert page.info.capabilities == documented_capabilities("extension")
    assert user.sees()[:2] == ["Touchline: idle", ""]
    for assertion, shown in [("true", ["Touchline: passed", "ok"]), ("false", ["Touchline: failed", "fail"])]:
        report = user.client.verify(site, assertion, platforms="extension", timeout=3000, overlay=False, reports_dir="")
        assert user.sees()[:2] == shown, report.markdown


@pytest.mark.parametrize(
    "scenario",
    [
        actions.a_form_is_filled_in,
        actions.the_pointer_goes_where_it_is_sent,
        actions.the_right_button_asks_for_a_menu,
        actions.an_action_that_cannot_land_says_why,
        actions.an_action_reports_changes_only_when_asked,
        actions.the_call_after_a_click_goes_to_the_page_that_it_leads_to,
        actions.files_are_uploaded_from_disk_and_from_memory,
        locators.a_frame_can_be_named,
        pages.the_history_is_walked,
        pages.pictures_are_taken,
        pages.what_a_page_logs_and_fetches_is_listed,
        pages.events_come_as_a_stream,
        verification.a_window_is_resized,
        verification.performance_is_recorded,
        verification.a_page_that_rewrites_its_address_is_not_taken_for_the_next,
        verification.assertions_are_retried_until_all_hold,
    ],
    ids=lambda function: function.__name__,
)
def test_the_behaviour_suite(scenario, page, tmp_path):
    scenario(*[page, str(tmp_path)][: scenario.__code__.co_argcount])


def test_it_has_the_users_login_and_tabs_and_leaves_them_open(user, site):
    user.do(
        "url", {"url": site + html("<title>Mine</title><button onclick='document.title = event.isTrusted'>Go</button>")}
    )
    user.do("cookie", {"cookie": {"name": "user", "value": "ada"}})
    with user.client.browser("extension", base_url=site) as page:
        page.goto(html("<a href=/wizard?step=1 target=_blank>Open</a>"))
        assert page.evaluate("document.cookie") == "user=ada"
        page.get_by_text("Open").click()
        page.select_tab(2)
        expect(page).to_have_title("Step 1")
        assert page.select_tab(1).title == "Mine"
        assert 'button "Go"' in page.snapshot().text
        page.get_by_text("Go").click()
    assert (user.do("title"), len(user.do("window/handles"))) == ("false", 1)
    user.do("execute/sync", {"script": "setTimeout(() => alert('mine again'))", "args": []})
    eventually(lambda: exchange(user.port, "POST", f"/session/{user.session}/alert/accept", "{}")[0] == 200)


def test_what_the_user_opens_from_a_selected_tab_is_the_users(user, site):
    user.do("url", {"url": site + html("<title>Mine</title>")})
    home = user.do("window")
    with user.client.browser("extension") as page:
        page.select_tab(1)
        before = user.do("window/handles")
        user.do("execute/sync", {"script": "open('/wizard?step=1')", "args": []})
        eventually(lambda: len(user.do("window/handles")) > len(before))
        [opened] = set(user.do("window/handles")) - set(before)
    eventually(lambda: set(user.do("window/handles")) == {home, opened})
    user.do("window", {"handle": opened})
    ask(user.port, "DELETE", f"/session/{user.session}/window")
    user.do("window", {"handle": home})


def test_dialogs_are_answered_ahead_or_else_dismissed(page):
    page.goto(html("<button onclick=\"answer = prompt('Name?')\">Ask</button>"))
    [event] = page.get_by_text("Ask").click(observe=True).changes.events
    assert (event.dialog.message, event.dialog.accepted, page.evaluate("answer")) == ("Name?", False, None)
    page.accept_dialog("Ada")
    for answer in ["Ada", None]:
        page.get_by_text("Ask").click()
        assert page.evaluate("answer") == answer
    page.accept_dialog("meant for the page before")
    page.reload()
    page.get_by_text("Ask").click()
    assert page.evaluate("answer") is None


def test_a_strict_policy_blocks_scripts_but_no_action(page):
    page.goto(
        html("<meta http-equiv=Content-Security-Policy content=\"script-src 'self'\"><label>Name <input></label>")
    )
    page.get_by_label("Name").fill("Ada")
    expect(page.get_by_label("Name")).to_have_value("Ada")
    for script in [page.evaluate, page.verify]:
        with raises(touchline.UnsupportedError, "driven by WebDriver"):
            script("1")


def test_a_web_page_cannot_pair(page, user):
    page.goto(html("<p>"))
    port = int(user.env["TOUCHLINE_BRIDGE_PORT"])
    dial = """port => new Promise(done => Object.assign(new WebSocket(`ws://127.0.0.1:${port}/socket?ticket=guess`),
        { onopen: () => done('open'), onerror: () => done('refused') }))"""
    assert page.evaluate(dial, port) == "refused"
    assert exchange(port, "POST", "/pair", origin="http://127.0.0.1")[0] == 403
    challenge = ask(port, "POST", "/pair?nonce=1")["challenge"]
    reflected = ask(port, "POST", f"/pair?nonce={challenge}")["proof"]
    for path in ["open", "poll", "send", "yield"]:
        assert exchange(port, "POST", f"/{path}?ticket={reflected}")[0] == 403
    assert page.evaluate("1 + 1") == 2


def test_a_second_service_waits_for_its_turn_and_then_takes_the_port(user, site):
    with serving(**user.env) as service, touchline.connect(service.url, token=TOKEN) as other:
        with user.client.browser("extension"), raises(touchline.NoCapacityError, "one session at a time"):
            other.browser("extension", queue_timeout=100)
        for client in [other, user.client]:
            with client.browser("extension") as page:
                assert page.goto(site).tab.title


def test_without_a_socket_it_polls(tmp_path, site):
    def forbid_sockets(folder):
        manifest = json.loads((folder / "manifest.json").read_text())
        manifest["content_security_policy"]["extension_pages"] += "; connect-src 'self' http://127.0.0.1:*"
        (folder / "manifest.json").write_text(json.dumps(manifest))

    with paired("chromium", tmp_path, forbid_sockets) as user, user.client.browser("extension", base_url=site) as page:
        actions.a_form_is_filled_in(page)
        assert page.screenshot()[1:4] == b"PNG"
        assert "HTTP polling" in user.sees()[2]


def test_it_obeys_no_program_that_lacks_the_secret(tmp_path):
    asked = []

    class Impostor(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(self.path.split("?")[0])
            web_site.Pages.answer(self, 200, {}, json.dumps({"value": {"proof": "0" * 64, "challenge": "1"}}))

        do_GET, log_message = do_POST, web_site.Pages.log_message  # noqa: N815

    with web_site.serve(Impostor) as url:
        env = {
            **os.environ,
            "TOUCHLINE_BRIDGE_PORT": url.rsplit(":", 1)[1],
            "TOUCHLINE_DATA_DIR": str(tmp_path / "data"),
        }
        run([PROGRAM, "extension", "write", tmp_path / "extension"], env=env)
        with browsing("chromium", tmp_path / "extension") as user:
            eventually(lambda: "is not paired" in user.sees()[2])
    assert set(asked) == {"/pair"}


def test_doctor_shows_the_port_and_an_unpaired_session_says_what_to_do(data, service, tmp_path):
    def doctor(**more):
        return subprocess.run([PROGRAM, "doctor"], capture_output=True, text=True, env={**os.environ, **more}).stdout

    assert "extension: not paired; its port is 52678" in doctor()
    with touchline.connect(service.url, token=TOKEN) as client, raises(touchline.UnavailableError, "extension write"):
        client.browser("extension")
    run([PROGRAM, "extension", "write", tmp_path / "extension"])
    assert "extension: paired, on port 4321" in doctor(TOUCHLINE_BRIDGE_PORT="4321")
    assert "TOUCHLINE_BRIDGE_PORT is a port from 1" in doctor(TOUCHLINE_BRIDGE_PORT="x")
    refused = subprocess.run([PROGRAM, "extension", "write", tmp_path], capture_output=True, text=True)
    assert "holds other files" in refused.stderr


def test_packaging_for_safari_hands_its_own_manifest_to_xcode(data, tmp_path):
    command, env = [PROGRAM, "extension", "safari", tmp_path / "app"], {**os.environ, "PATH": str(tmp_path)}
    assert "needs a Mac with Xcode" in subprocess.run(command, capture_output=True, text=True, env=env).stderr
    (tmp_path / "xcrun").write_text('#!/bin/sh\necho "$@"\n[ "$2" != safari-web-extension-packager ]\n')
    (tmp_path / "xcrun").chmod(0o700)
    assert f"safari-web-extension-converter {tmp_path}/app/extension --project-location" in run(command, env=env)
    manifest = json.loads((tmp_path / "app/extension/manifest.json").read_text())
    assert manifest["background"] == {"scripts": ["background.js"], "persistent": False}
