"""How a phone's session starts and ends, and what reaches Appium."""

import base64
import http.client
import json
import shutil
import ssl
import threading
import zipfile
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from urllib.request import urlopen

import pytest
from farming import DEMO, appium_sessions, device_entry, farming, table
from rig import eventually, need, run
from tracing import entries

import touchline
from touchline import (
    InvalidArgumentError,
    NoCapacityError,
    NotFoundError,
    PermissionDeniedError,
    UnauthenticatedError,
    UnavailableError,
)


@pytest.fixture
def android(lab):
    return lab.androids[0]


def capabilities(lab, phone):
    with urlopen(f"{lab.url}/session/{phone.info.appium_session_id}/appium/capabilities") as answer:
        return json.load(answer)["value"]["capabilities"]


@pytest.mark.parametrize(
    ("options", "keeps_data", "stays_installed", "detaches"),
    [
        ({}, False, False, False),
        ({"full_reset": False}, False, True, False),
        ({"no_reset": True}, True, True, True),
        ({"capabilities": {"appium:noReset": True}}, True, True, True),
        ({"app": None, "app_id": DEMO}, True, True, True),
        ({"app": None, "app_id": DEMO, "no_reset": False}, False, True, True),
    ],
    ids=str,
)
def test_the_reset_table(farm, lab, android, options, keeps_data, stays_installed, detaches):
    android.app.signed_in = "ada"
    android.go_home()
    with farm.open(android, **{"app": lab.apk, **options}) as phone:
        assert android.foreground is android.app and phone.app_state() == "foreground"
        assert (android.app.signed_in == "ada") == keeps_data
    assert android.app.installed == stays_installed
    assert (phone.info.appium_session_id in appium_sessions(lab)) == detaches
    assert farm.device(android).state == "free"


def test_options_become_capabilities_and_those_given_win(farm, lab, android):
    options = {"app_id": DEMO, "app_activity": ".Main", "app_wait_activity": "*", "auto_grant_permissions": False}
    given = {"newCommandTimeout": 77, "appium:appWaitActivity": "*.Main", "custom:note": {"a": "é"}}
    with farm.open(android, **options, capabilities=given) as phone:
        got = capabilities(lab, phone)
    wanted = {"udid": android.id, "appActivity": ".Main", "autoGrantPermissions": False, "newCommandTimeout": 77}
    assert got | wanted | {"appWaitActivity": "*.Main", "custom:note": {"a": "é"}} == got
    for options, accepts in [({}, True), ({"auto_dismiss_alerts": True}, False)]:
        with farm.client.mobile("iOS", **options) as phone:
            assert capabilities(lab, phone)["autoAcceptAlerts"] == accepts


def test_bad_options_are_named_before_a_device_is_touched(farm, lab, tmp_path):
    (tmp_path / "notes.txt").write_text("x")
    (tmp_path / "empty.apk").touch()
    for options, error, cause in [
        ({"app": lab.apk, "no_reset": True, "full_reset": True}, InvalidArgumentError, "no_reset .* and full_reset"),
        ({"full_reset": True}, InvalidArgumentError, "full_reset .* needs `app`"),
        ({"capabilities": {"noReset": "yes"}}, InvalidArgumentError, "noReset is true or false"),
        ({"capabilities": {"platformName": "iOS"}}, InvalidArgumentError, "platformName"),
        ({"app": tmp_path / "notes.txt"}, InvalidArgumentError, r"\.apk"),
        ({"app": tmp_path / "empty.apk"}, InvalidArgumentError, "is empty"),
        ({"app": tmp_path}, InvalidArgumentError, "folder"),
        ({"app": "/srv/other.apk"}, PermissionDeniedError, "no URL and no file"),
        ({"capabilities": {"app": "file:///srv/other.apk"}}, PermissionDeniedError, "no URL and no file"),
        ({"capabilities": {"chromedriverExecutable": "/bin/true"}}, PermissionDeniedError, "set it on the pool"),
        ({"appium_url": lab.url}, PermissionDeniedError, "private service"),
        ({"attach_session_id": "../status"}, NotFoundError, "no session"),
    ]:
        with pytest.raises(error, match=cause):
            farm.client.mobile("android", **options)
    assert [phone.adb_calls for phone in lab.androids] == [[], [], []]


def test_an_app_that_appium_refuses_costs_the_farm_no_device(farm, lab, android, tmp_path):
    (tmp_path / "broken.apk").write_text("not a zip")
    with pytest.raises(InvalidArgumentError, match=f"no session started on {android.id}"):
        farm.open(android, app=tmp_path / "broken.apk")
    with pytest.raises(InvalidArgumentError, match=r"com\.example\.absent"):
        farm.client.mobile("android", app_id="com.example.absent")
    with pytest.raises(InvalidArgumentError, match="Cannot download") as failure:
        farm.client.mobile("android", app="http://127.0.0.1:0/demo.apk?token=of-the-team")
    assert "of-the-team" not in str(failure.value)
    with farm.open(android, app=lab.apk_url) as phone:
        assert phone.app_state() == "foreground"


def test_a_quiet_session_outlives_appiums_patience(farm, lab, android):
    other = lab.androids[1]
    with farm.open(android, app_id=DEMO, capabilities={"newCommandTimeout": 2}) as phone:
        # A detached session has nobody to keep it alive, so its end shows that the time has passed.
        with farm.open(other, capabilities={"newCommandTimeout": 4}) as clock:
            pass
        eventually(lambda: clock.info.appium_session_id not in appium_sessions(lab))
        assert "Sign in" in phone.snapshot().text


def test_a_detached_session_is_kept_until_its_device_is_needed(farm, lab, android):
    with farm.open(android, app_id=DEMO) as first:
        first.get_by_text("Form").tap()
    with farm.client.mobile("android", attach_session_id=first.info.appium_session_id) as again:
        assert farm.device(android).session_id == again.info.id and "Terms" in again.snapshot().text
        with pytest.raises(NoCapacityError):
            farm.client.mobile("android", attach_session_id=first.info.appium_session_id, queue_timeout=1)
    assert len(android.sessions) - (android.sessions[0].ended is not None) == 1
    with pytest.raises(InvalidArgumentError, match="not on ios"):
        farm.client.mobile("ios", attach_session_id=first.info.appium_session_id)
    with farm.open(android):
        assert first.info.appium_session_id not in appium_sessions(lab)


def test_with_no_pool_the_default_server_is_used_and_a_phone_is_locked(lab, android, data, monkeypatch):
    with touchline.connect() as client, pytest.raises(UnavailableError, match="start Appium, or set APPIUM_URL"):
        client.mobile("android")
    monkeypatch.setenv("APPIUM_URL", "127.0.0.1")
    monkeypatch.setenv("APPIUM_URL_PORT", str(lab.appium.port))
    monkeypatch.setenv("APPIUM_PATH", "/")
    options = {"device_id": android.id, "app_id": DEMO, "capabilities": android.capabilities}
    with touchline.connect() as one, touchline.connect() as other:
        phone = one.mobile("android", **options)
        with pytest.raises(NoCapacityError, match=f"another session has {android.id}"):
            other.mobile("android", **options, queue_timeout=300)
        with pytest.raises(NoCapacityError, match="give each a device_id"):
            other.mobile("android", queue_timeout=1)
        with pytest.raises(NotFoundError, match="among the pools"):
            other.mobile("android", tags=["fast"])
        threading.Timer(0, phone.close).start()
        other.mobile("android", **options).close(detach=False)


@contextmanager
def cloud(lab, folder, login):
    """Appium behind TLS, a path and a password. It gives its URL and what it has been asked."""
    key, certificate, asked = folder / "key.pem", folder / "certificate.pem", []
    subject = [
        "-subj",
        "/CN=localhost",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-addext",
        "basicConstraints=CA:FALSE",
    ]
    openssl = need(shutil.which("openssl"), "openssl")
    run([openssl, "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, *subject])

    class Proxy(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def relay(self):
            body, status, answer = self.rfile.read(int(self.headers.get("content-length", 0))), 401, b"no"
            if self.headers.get("authorization") == "Basic " + base64.b64encode(login.encode()).decode():
                asked.append((self.path, body))
                with closing(http.client.HTTPConnection("127.0.0.1", lab.appium.port)) as appium:
                    appium.request(
                        self.command, self.path.removeprefix("/wd/hub"), body, {"content-type": "application/json"}
                    )
                    response = appium.getresponse()
                    status, answer = response.status, response.read()
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", len(answer))
            self.end_headers()
            self.wfile.write(answer)

        do_GET = do_POST = do_DELETE = relay  # noqa: N815

        def log_message(self, *_):
            pass

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}/wd/hub", asked
        server.shutdown()


@pytest.mark.parametrize("password", ["plainKey123", "p@ss/wörd:#1"])
def test_a_provider_with_tls_and_credentials(lab, android, data, tmp_path, password):
    with cloud(lab, tmp_path, f"ada:{password}") as (url, asked):
        pool = table("[pools.lab]", appium_url=url, username="ada", password_env="CLOUD_KEY")
        slots = table("[[pools.lab.devices]]", platform="android", slots=2, capabilities=android.capabilities)
        variables = {"CLOUD_KEY": password, "SSL_CERT_FILE": str(tmp_path / "certificate.pem")}
        with farming(tmp_path, pool + slots, **variables) as farm:
            options = {"device_name": "Any Model", "capabilities": {"cloud:options": {"accessKey": "k3y-of-the-team"}}}
            phone = farm.client.mobile("android", app_id=DEMO, trace="full", **options)
            phone.get_by_text("Form").tap()
            assert [device.state for device in farm.client.devices()] == ["leased", "free"]
            phone.save_trace(tmp_path / "trace.zip")
            phone.close(detach=False)
    assert android.app.screen == "form"
    assert b'"appium:deviceName":"Any Model"' in next(body for path, body in asked if path == "/wd/hub/session")
    kept = b"".join([*entries(tmp_path / "trace.zip").values(), (tmp_path / "service.log").read_bytes()])
    assert password.encode() not in kept and b"k3y-of-the-team" not in kept


def test_a_wrong_password_and_an_unknown_certificate_are_told_apart(lab, data, tmp_path, monkeypatch):
    with cloud(lab, tmp_path, "ada:right") as (url, _):
        wrong = url.replace("://", "://ada:mistaken@")
        with touchline.connect() as client, pytest.raises(UnavailableError, match="certificate") as failure:
            client.mobile("android", appium_url=wrong)
        assert "mistaken" not in str(failure.value)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
        with touchline.connect() as client, pytest.raises(UnauthenticatedError, match="user or the password"):
            client.mobile("android", appium_url=wrong)


def test_an_app_folder_is_zipped_and_sent_once(lab, data, tmp_path):
    bundle = tmp_path / "My Shop.app"
    (bundle / "en.lproj").mkdir(parents=True)
    (bundle / "en.lproj/Main.strings").write_text("héllo")
    (bundle / "Shop").write_text("program")
    (bundle / "Shop").chmod(0o755)
    with cloud(lab, tmp_path, "ada:right") as (url, asked):
        text = table("[pools.lab]", appium_url=url.replace("://", "://ada:right@")) + device_entry(lab.iphones[0])
        with farming(tmp_path, text, SSL_CERT_FILE=str(tmp_path / "certificate.pem")) as farm:

            def sent():
                # It is no real app, so Appium refuses it once it has it.
                with pytest.raises(InvalidArgumentError):
                    farm.client.mobile("ios", app=f"{bundle}/")
                wishes = [
                    json.loads(body)["capabilities"]["alwaysMatch"] for path, body in asked if path.endswith("/session")
                ]
                return [wish["appium:app"] for wish in wishes if "appium:app" in wish][-1]

            first = sent()
            with urlopen(first) as download, zipfile.ZipFile(BytesIO(download.read())) as archive:
                assert archive.read("My Shop.app/en.lproj/Main.strings").decode() == "héllo"
                assert archive.getinfo("My Shop.app/Shop").external_attr >> 16 & 0o111
            assert sent() == first
            (bundle / "Shop").write_text("a newer program")
            assert sent() != first
