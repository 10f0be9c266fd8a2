"""Who gets a session at the endpoint, on which terms, and how it refuses."""

import base64
import contextlib
import io
import json
import os
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psutil
import pytest
from farming import appium_sessions, farming, on_android, table
from hubs import driving, hub_url, new_session, options_for, rows, send, trace_id
from rig import TOKEN, driver_program, eventually, have_exited, name_of, need, serving
from tracing import page_of
from webdrivers import exchange, serving_driver, write_safaridriver
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import touchline
from touchline import v1

CHROME = {"browserName": "chrome"}


@pytest.fixture(autouse=True)
def chromedriver():
    return need(driver_program("chromedriver"), "chromedriver")


def chrome(**options):
    return {**CHROME, "goog:chromeOptions": options}


@contextlib.contextmanager
def session(service, capabilities=CHROME, **headers):
    status, made = new_session(service, capabilities, **headers)
    assert status == 200, made
    try:
        yield f"/session/{made['sessionId']}", made["capabilities"]
    finally:
        assert send(service, "DELETE", f"/session/{made['sessionId']}") == (200, None)


def refusal(answer):
    status, value = answer
    assert set(value) >= {"error", "message", "stacktrace"}
    return status, value["error"]


def test_bad_requests_get_the_errors_of_the_protocol(service):
    def asking(capabilities):
        return "POST", "/session", {"capabilities": capabilities}

    assert send(service, "GET", "/status")[1]["ready"] is True
    for token in (None, "another"):
        assert refusal(answer := send(service, "POST", "/session", "{}", token=token)) == (401, "unknown error")
        assert "token is missing or wrong" in answer[1]["message"]
    status, answer = exchange(urlsplit(service.url).port, "POST", "/session", "{}")
    assert status == 404 and "add /wd/hub" in json.loads(answer)["value"]["message"]
    invalid, unmade = (400, "invalid argument"), (500, "session not created")
    for request, expected, words in [
        (("POST", "/session", "{nope"), invalid, "not JSON"),
        (("POST", "/session", "[]"), invalid, "JSON object"),
        (("POST", "/session", {"desiredCapabilities": CHROME}), invalid, '"capabilities"'),
        (asking({"firstMatch": []}), invalid, "at least one"),
        (asking({"alwaysMatch": CHROME, "firstMatch": [CHROME]}), invalid, "browserName is in both"),
        (asking({"alwaysMatch": {"browserName": 1}}), invalid, "browserName must be a text"),
        (asking({"alwaysMatch": {"touchline:options": {"trace": "on"}}}), invalid, '"off", "actions" or "full"'),
        (asking({"alwaysMatch": {"touchline:options": {"idle": 1}}}), invalid, "idleTimeout"),
        (asking({"alwaysMatch": {"pageLoadStrategy": "soon"}}), invalid, "pageLoadStrategy"),
        (asking({"alwaysMatch": {"browserName": "netscape"}}), unmade, 'no browser "netscape"'),
        (asking({"alwaysMatch": {"platformName": "plan9"}}), unmade, "not on plan9"),
        (asking({"alwaysMatch": {"platformName": "android"}}), unmade, "start Appium"),
        (("GET", "/session/none/url"), (404, "invalid session id"), 'no session "none"'),
        (("DELETE", "/session/none"), (404, "invalid session id"), 'no session "none"'),
        (("GET", "/session"), (405, "unknown method"), "GET"),
        (("GET", "/nothing"), (404, "unknown command"), "/nothing"),
    ]:
        answer = send(service, *request)
        assert refusal(answer) == expected and words in answer[1]["message"], (request, answer)

    with session(service) as (path, _):
        assert refusal(send(service, "GET", f"{path}/url", token=None))[0] == 401
        assert refusal(send(service, "GET", f"{path}_guess/url", token=None))[0] == 401
        assert refusal(send(service, "POST", f"{path}/url", '{"url": ')) == invalid
        assert refusal(send(service, "GET", f"{path}/%2e%2e/%2E%2E/sessions")) == (404, "unknown command")
        assert refusal(send(service, "POST", f"{path}/se/file", {"file": "no zip"})) == invalid
        assert send(service, "GET", f"{path}/window/handles")[0] == 200
    assert refusal(answer := send(service, "GET", f"{path}/url")) == (404, "invalid session id")
    assert "was closed" in answer[1]["message"] and send(service, "DELETE", path) == (200, None)


def test_the_first_match_that_can_be_served_is_taken_with_all_its_capabilities(service):
    firsts = [{"browserName": "netscape"}, chrome(args=["--user-agent=Own; a=b"])]
    wanted = {"alwaysMatch": {"acme:build": {"n": 7}, "pageLoadStrategy": "eager"}, "firstMatch": firsts}
    _, made = send(service, "POST", "/session", {"capabilities": wanted})
    path, script = f"/session/{made['sessionId']}", {"script": "return navigator.userAgent", "args": []}
    assert made["capabilities"]["pageLoadStrategy"] == "eager"
    assert send(service, "POST", f"{path}/execute/sync", script) == (200, "Own; a=b")
    assert (
        "product" in send(service, "POST", f"{path}/goog/cdp/execute", {"cmd": "Browser.getVersion", "params": {}})[1]
    )


def test_an_upload_stays_in_its_session(service):
    def zipped(*names):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name in names:
                archive.writestr(name, "content")
        return {"file": base64.b64encode(buffer.getvalue()).decode()}

    with session(service) as (path, _):
        _, stored = send(service, "POST", f"{path}/se/file", zipped("../../up.txt"))
        assert os.path.basename(stored) == "up.txt" and ".." not in stored and os.path.getsize(stored) == 7
        assert "it holds 2" in send(service, "POST", f"{path}/se/file", zipped("a", "b"))[1]["message"]
    assert not os.path.exists(stored)


@pytest.mark.parametrize("platform", ["chromium", "firefox"])
def test_a_client_fetches_what_its_browser_has_downloaded(platform, full_browser, service, site, tmp_path):
    options = options_for(platform)
    options.enable_downloads = True
    with driving(hub_url(service), options) as driver:
        driver.get(page_of(site, "<a href='/download?name=seeds.bin'>Get</a>"))
        driver.find_element("tag name", "a").click()
        eventually(lambda: driver.get_downloadable_files() == ["seeds.bin"])
        driver.download_file("seeds.bin", str(tmp_path))
        assert (tmp_path / "seeds.bin").read_text() == "seeds.bin" * 300_000
        answer = send(service, "POST", f"/session/{driver.session_id}/se/files", {"name": "../grpc"})
        assert refusal(answer) == (400, "invalid argument")
        driver.delete_downloadable_files()
        assert driver.get_downloadable_files() == []


def test_the_operator_decides_on_executables_flags_and_files(full_browser, tmp_path):
    page = tmp_path / "page.html"
    page.write_text("<title>Local</title>")
    wrapper = tmp_path / "wrapper"
    wrapper.write_text(f'#!/bin/sh\nexec "{os.environ["TOUCHLINE_CHROMIUM"]}" "$@"')
    wrapper.chmod(0o700)
    profile, downloads = f"--user-data-dir={tmp_path}/profile", {"download": {"default_directory": str(tmp_path)}}
    with farming(tmp_path, table("[network]", local_files=True)) as farm:
        for capabilities, named in [
            (chrome(binary=str(wrapper)), "executables"),
            (chrome(args=["--headless", profile]), "flags"),
            (chrome(args=["renderer-cmd-prefix=true"]), "flags"),
            (chrome(prefs=downloads), "goog:chromeOptions.prefs.download.default_directory"),
            (chrome(debuggerAddress="127.0.0.1:0"), "goog:chromeOptions.debuggerAddress"),
            ({"platformName": "android", "appium:options": {"chromedriverExecutable": "x"}}, "chromedriverExecutable"),
            ({"platformName": "android", "appium:app": "/apps/demo.apk"}, "appium:app"),
        ]:
            answer = new_session(farm.service, capabilities)
            assert refusal(answer) == (500, "session not created") and named in answer[1]["message"]
        with session(farm.service, chrome(args=["--disable-gpu", "window-size=800,600"])) as (path, _):
            assert send(farm.service, "GET", f"{path}/title") == (200, "")

        allowed = {"flags": ["--user-data-dir"], "executables": [str(wrapper)]}
        farm.file.write_text(
            table("[webdriver]", **allowed, capabilities=["goog:chromeOptions.prefs.download.default_directory"])
        )
        with session(farm.service, chrome(binary=str(wrapper), args=[profile], prefs=downloads)) as (path, _):
            send(farm.service, "POST", f"{path}/url", {"url": page.as_uri()})
            assert send(farm.service, "GET", f"{path}/title") == (200, "Local")
        assert (tmp_path / "profile/Default").is_dir()


def test_the_sockets_need_the_key_of_their_session_and_close_with_it(service):
    with session(service, {**CHROME, "webSocketUrl": True}) as (path, told), contextlib.ExitStack() as stack:
        bare = told["webSocketUrl"].partition("?")[0]
        for url in (bare, f"{bare}?key=guess", told["se:cdp"].partition("?")[0]):
            with pytest.raises(InvalidStatus, match="401"):
                connect(url, proxy=None)
        assert refusal(send(service, "GET", f"{path}/url?{urlsplit(told['webSocketUrl']).query}", token=None))[0] == 401

        def answer(line, message):
            line.send(message if isinstance(message, str) else json.dumps({"id": 1, "params": {}, **message}))
            return json.loads(line.recv(30))

        bidi, devtools = (stack.enter_context(connect(told[name], proxy=None)) for name in ("webSocketUrl", "se:cdp"))
        assert answer(bidi, "{nope")["error"] == "invalid argument"
        (top,) = answer(bidi, {"method": "browsingContext.getTree"})["result"]["contexts"]
        opening = {"method": "browsingContext.navigate", "params": {"context": top["context"], "url": "file:///"}}
        assert "local_files" in answer(bidi, opening)["message"]
        assert "local_files" in send(service, "POST", f"{path}/url", {"url": "file:///"})[1]["message"]
        assert "product" in answer(devtools, {"method": "Browser.getVersion"})["result"]
        send(service, "DELETE", path)
        with pytest.raises(ConnectionClosed):
            bidi.recv(30)


def test_sessions_queue_and_a_client_that_vanishes_frees_its_place():
    with (
        serving(flags=["--max-sessions", "1", "--warm", "0"]) as service,
        ThreadPoolExecutor() as pool,
        touchline.connect(service.url, token=TOKEN) as client,
    ):

        def waiting():
            return len(client.api.farm.list_queue(v1.ListQueueRequest()).entries)

        with session(service) as (first, _):
            answer = new_session(service, {"touchline:options": {"queueTimeout": 0.1}})
            assert refusal(answer) == (500, "session not created") and "number 1 in the queue" in answer[1]["message"]
            with socket.create_connection(("127.0.0.1", urlsplit(service.url).port)) as hasty:
                body = '{"capabilities": {}}'
                head = f"POST /wd/hub/session HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {len(body)}"
                hasty.sendall(f"{head}\r\n\r\n{body}".encode())
                eventually(lambda: waiting() == 1)
            eventually(lambda: waiting() == 0)
            second = pool.submit(new_session, service, {"touchline:options": {"idleTimeout": 2}})
            eventually(lambda: waiting() == 1)
        path = f"/session/{second.result()[1]['sessionId']}"
        programs = psutil.Process(service.process.pid).children(recursive=True)
        assert "chromedriver" in [name_of(program) for program in programs] and path != first
        eventually(lambda: have_exited(programs))
        assert "expired after 2s" in send(service, "GET", f"{path}/url")[1]["message"]
        with session(service):
            pass


def test_a_driver_that_dies_ends_its_session():
    with serving(flags=["--warm", "0"]) as service, session(service) as (path, _):
        programs = psutil.Process(service.process.pid).children(recursive=True)
        next(program for program in programs if name_of(program) == "chromedriver").kill()
        eventually(lambda: refusal(send(service, "GET", f"{path}/url")) == (404, "invalid session id"))
        eventually(lambda: have_exited(programs))


@on_android
def test_an_appium_client_that_vanishes_frees_its_phone(farm, lab, handset):
    wanted = {"platformName": "Android", "appium:udid": handset.id, "appium:newCommandTimeout": 2}
    detached = set(appium_sessions(lab))
    assert new_session(farm.service, wanted)[0] == 200 and farm.device(handset).state == "leased"
    eventually(lambda: farm.device(handset).state == "free")
    assert set(appium_sessions(lab)) <= detached


def test_a_browser_that_this_machine_lacks_is_rented(chromedriver, site, tmp_path):
    started = {"binary": os.environ["TOUCHLINE_CHROMIUM"], "args": ["--headless", "--no-sandbox"]}
    with serving_driver(chromedriver) as port:
        entry = table("[browsers.grid]", url=f"http://127.0.0.1:{port}", capabilities=chrome(**started))
        with farming(tmp_path, entry, TOUCHLINE_CHROMEDRIVER=str(tmp_path / "none")) as farm:
            with session(farm.service) as (path, told):
                assert "webSocketUrl" not in told and told["unhandledPromptBehavior"] == "dismiss and notify"
                send(farm.service, "POST", f"{path}/url", {"url": site})
            trace = farm.client.api.trace.get_trace(v1.GetTraceRequest(session_id=path.split("/")[-1])).trace
            assert trace.platforms == ["grid"] and rows(farm.client, trace.id) == [f"Navigate {site}"]


def test_safari_is_served_by_its_driver(display, site, tmp_path):
    options = options_for("webkit")
    options.set_capability("browserName", "safari")
    with (
        serving(TOUCHLINE_SAFARIDRIVER=write_safaridriver(tmp_path), DISPLAY=display) as service,
        touchline.connect(service.url, token=TOKEN) as client,
        driving(hub_url(service), options) as driver,
    ):
        driver.get(site)
        assert (driver.name, driver.title) == ("Safari", "Seed order")
        assert rows(client, trace_id(client, driver.session_id)) == [f"Navigate {site}", "Get title"]
