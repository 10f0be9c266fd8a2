"""Firefox, WebKit, Safari and remote browsers: their processes, their faults and their traces."""

import json
import shutil
import signal
import ssl
import zipfile
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import trustme
import web_site
from helpers import documented_capabilities, html, raises
from rig import DRIVERS, ENGINES, TOKEN, eventually, have_exited, name_of, need, need_browser, serving
from webdrivers import ask, free_port, serving_driver, write_safaridriver

import touchline
from touchline import expect

each_driver = pytest.mark.parametrize("platform", DRIVERS)
FORM = (
    "<label>Word <input type=password></label><button onclick=\"console.log('saved'); fetch('/stock')\">Save</button>"
)


def connect(service):
    return touchline.connect(service.url, token=TOKEN)


def programs_of(service):
    return psutil.Process(service.process.pid).children(recursive=True)


@pytest.mark.parametrize("platform", ENGINES)
def test_the_docs_list_what_a_session_can_do(platform, touchline_client):
    with touchline_client.browser(need_browser(platform)) as page:
        assert page.info.capabilities == documented_capabilities(platform)


@each_driver
def test_what_a_session_lacks_is_refused_by_name(platform, touchline_client):
    with touchline_client.browser(need_browser(platform)) as page:
        with raises(touchline.UnsupportedError, "lacks the capability"):
            page.emulate(color_scheme="dark")
        assert page.evaluate("innerWidth") == 1280
    with raises(touchline.UnsupportedError, f"{platform} does not take the option profile"):
        touchline_client.browser(platform, profile="work")


@each_driver
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_service(platform, ending, service, site):
    with connect(service) as client:
        client.browser(need_browser(platform)).goto(site)
        programs = programs_of(service)
        assert any(DRIVERS[platform].startswith(name_of(program)) for program in programs)
        service.process.send_signal(ending)
        eventually(lambda: have_exited(programs))


@each_driver
def test_a_browser_that_dies_ends_its_session_and_the_next_one_starts(platform, service, site):
    with connect(service) as client:
        page = client.browser(need_browser(platform))
        page.goto(site)
        programs = programs_of(service)
        next(program for program in programs if name_of(program).startswith(("firefox", "MiniBrowser"))).kill()
        eventually(lambda: not client.sessions() and have_exited(programs))
        with pytest.raises(touchline.SessionGoneError):
            page.title()
        assert client.browser(platform).goto(site).tab.title


def test_dialogs_that_open_just_as_a_command_is_sent_do_not_end_a_webkit_session(touchline_client, site):
    # The pauses between them sweep across the time in which the driver looks for a dialog.
    ask = "for (let n = 0; n < 100; n++) { alert(n); for (const end = Date.now() + n % 5; Date.now() < end; ); }"
    with touchline_client.browser(need_browser("webkit"), base_url=site) as page:
        page.goto(html(f'<button onclick="{ask}">Ask</button>'))
        page.locator("button").click()
        assert [page.accept_dialog().message for _ in range(100)] == [str(n) for n in range(100)]


def test_a_firefox_that_is_used_again_keeps_nothing(service, site):
    with connect(service) as client:
        with client.browser(need_browser("firefox"), locale="de-DE") as page:
            page.goto(site)
            page.evaluate("document.cookie = 'user=ada'; localStorage.theme = 'dark'")
            page.route("*", abort=True)
        first = [program for program in programs_of(service) if name_of(program) == "geckodriver"]
        with client.browser("firefox") as page:
            page.goto(site)
            assert page.evaluate("[document.cookie, localStorage.length, navigator.language]") == ["", 0, "en-US"]
            assert [program for program in programs_of(service) if name_of(program) == "geckodriver"] == first


@pytest.mark.parametrize(
    ("platform", "cure"),
    [("firefox", "install --locked geckodriver"), ("webkit", "webkit2gtk-driver"), ("safari", "macOS")],
)
def test_a_missing_driver_says_how_to_get_it(platform, cure, tmp_path):
    bare = {"PATH": str(tmp_path), "TOUCHLINE_GECKODRIVER": "", "TOUCHLINE_WEBKITWEBDRIVER": ""}
    with serving(**bare) as service, connect(service) as client, raises(touchline.UnavailableError, cure):
        client.browser(platform)


@each_driver
def test_a_trace_has_actions_snapshots_frames_console_and_network(platform, touchline_client, site, tmp_path):
    with touchline_client.browser(need_browser(platform), base_url=site, trace="full") as page:
        page.goto(html(FORM))
        page.fill_form({"label=Word": "made-up-word"})
        page.get_by_text("Save").click(observe=True)

        def kinds():
            parts = touchline_client.api.trace.read_trace(touchline.v1.ReadTraceRequest(session_id=page.info.id))
            events = [event for part in parts for event in part.events]
            return {
                kind
                for kind in ["action", "snapshot", "frame", "event", "exchange"]
                for it in events
                if getattr(it, kind)
            }

        eventually(lambda: len(kinds()) == 5)
        page.save_trace(tmp_path / "trace.zip")
    with zipfile.ZipFile(tmp_path / "trace.zip") as trace:
        content = b"".join(map(trace.read, trace.namelist()))
    assert b"saved" in content and b"/stock" in content and b"made-up-word" not in content


def test_safari_takes_one_session_at_a_time_and_the_rest_queue(display, site, tmp_path):
    need_browser("webkit")
    variables = {"TOUCHLINE_SAFARIDRIVER": write_safaridriver(tmp_path), "DISPLAY": display}
    with serving(**variables) as service, connect(service) as client, ThreadPoolExecutor() as pool:
        first = client.browser("safari")
        assert first.info.backend.startswith("Safari/")
        assert first.info.capabilities == documented_capabilities("safari")
        with raises(touchline.NoCapacityError, "safari takes one session at a time"):
            client.browser("safari", queue_timeout=100)
        second = pool.submit(client.browser, "safari")
        eventually(client.queue)
        first.close()
        assert second.result().goto(site).tab.title


def test_safari_without_automation_says_how_to_turn_it_on(display, tmp_path):
    need_browser("webkit")
    variables = {"TOUCHLINE_SAFARIDRIVER": write_safaridriver(tmp_path, is_enabled=False), "DISPLAY": display}
    with serving(**variables) as service, connect(service) as client:
        with raises(touchline.UnavailableError, "safaridriver --enable"):
            client.browser("safari")
        eventually(lambda: have_exited(programs_of(service)))


@pytest.mark.parametrize("bidi", [True, False], ids=["bidi", "classic"])
def test_a_remote_browser_comes_from_the_configuration(bidi, site, tmp_path):
    browser = need(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    args = ["--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"]
    (tmp_path / "seed.txt").write_text("sage")
    with serving_driver(need(shutil.which("chromedriver"), "chromedriver")) as port:
        (tmp_path / "touchline.toml").write_text(f"""
            [browsers.Lab]
            url = "127.0.0.1:{port}"
            bidi = {json.dumps(bidi)}
            capabilities."goog:chromeOptions" = {{ binary = "{browser}", args = {json.dumps(args)} }}
            [browsers.gone]
            url = "http://ada:made-up-key@127.0.0.1:{free_port()}"
        """)
        with serving(TOUCHLINE_CONFIG=str(tmp_path / "touchline.toml")) as service, connect(service) as client:
            with client.browser("lab", base_url=site) as page:
                assert ("routes" in page.info.capabilities) == bidi
                page.goto(
                    html(f"{FORM}<input type=file><iframe src='/wizard?step=1'></iframe><a href=/wizard?step=5>On</a>")
                )
                page.fill_form({"label=Word": "sage", "label=Answer": "thyme"})
                page.get_by_text("Save").click(observe=True)
                page.locator("[type=file]").set_input_files(tmp_path / "seed.txt")
                assert page.evaluate("document.querySelector('[type=file]').files[0].text()") == "sage"
                assert [message.text for message in page.console_messages()] == ["saved"]
                assert page.request_details("/stock").request.status == 200
                page.get_by_role("link", name="On", exact=True).click()
                expect(page).to_have_title("Step 5")
                assert "/html" in page.go_back().tab.url
                expect(page.get_by_text("Save")).to_be_visible()
            assert ask(port, "GET", "/sessions") == []
            with pytest.raises(touchline.UnavailableError, match="cannot be reached") as failure:
                client.browser("gone")
            assert "made-up-key" not in str(failure.value)


@pytest.mark.parametrize("platform", ENGINES)
def test_an_unknown_certificate_is_refused_unless_errors_are_ignored(platform, touchline_client):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    with web_site.serve(tls=tls) as url:
        # WebKit's driver tells nothing of the failure.
        error, wait = (
            (touchline.TimeoutError, 3000) if platform == "webkit" else (touchline.NavigationFailedError, None)
        )
        with touchline_client.browser(need_browser(platform)) as page, pytest.raises(error):
            page.goto(url, timeout=wait)
        with touchline_client.browser(platform, ignore_https_errors=True) as page:
            assert page.goto(url).tab.title == "Seed order"
