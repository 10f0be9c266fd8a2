"""Tokens, roles, TLS, and the pages and names that a service answers to."""

import json
import os
import ssl
import subprocess
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import pytest
import trustme
from agents import INITIALIZE
from clusters import certify
from farming import farming, table
from hubs import new_session, options_for, send
from rig import PROGRAM, TOKEN, connect, eventually, serving, started
from tracing import listed, trace_of
from webdrivers import exchange

from touchline import (
    InvalidArgumentError,
    PermissionDeniedError,
    TouchlineError,
    UnauthenticatedError,
    UnavailableError,
    v1,
)

TOKENS = {
    "checkout": {},
    "checkout-screen": {"role": "viewer", "team": "checkout"},
    "search": {},
    "board": {"role": "viewer"},
    "lead": {"role": "operator"},
}


@pytest.fixture
def teams(data, tmp_path):
    """Each token is its name, backwards."""
    for name in TOKENS:
        (tmp_path / name).write_text(name[::-1] + "\r\n", encoding="utf-8-sig")
    text = "".join(table(f"[tokens.{name}]", token_file=name, **more) for name, more in TOKENS.items())
    with farming(tmp_path, text, "--log-format", "json") as farm:
        farm.of = {name: connect(farm.service, name[::-1]) for name in TOKENS}
        yield farm
        for client in farm.of.values():
            client.close()


def fetch(service, path, method="GET", **headers):
    status, body = exchange(urlsplit(service.url).port, method, path, **headers)
    return status, body.decode()


def attempt(client, service, rpc, **fields):
    """The reason for which it fails, if it does."""
    request = getattr(v1, rpc.title().replace("_", "") + "Request")(**fields)
    try:
        answer = getattr(getattr(client.api, service), rpc)(request)
        next(answer, None) if hasattr(answer, "__next__") else None
    except TouchlineError as error:
        return error.reason


def test_a_session_and_its_trace_belong_to_their_team(teams, site, tmp_path):
    page = teams.of["checkout"].browser(trace="full")
    page.goto(site)
    session, trace = {"session_id": page.info.id}, {"trace_id": trace_of(page).id}
    own = teams.of["search"].browser()
    own.goto(site)
    looking = [
        ("session", "get_session", session),
        ("trace", "get_trace", session),
        *[("trace", rpc, trace) for rpc in ("get_trace", "read_trace", "export_trace")],
    ]
    using = [
        ("page", "evaluate", {**session, "script": "1"}),
        ("element", "snapshot", session),
        ("trace", "pin_trace", trace),
    ]
    for name in TOKENS:
        for calls, is_allowed in [(looking, name != "search"), (using, name in ("checkout", "lead"))]:
            reasons = {attempt(teams.of[name], service, rpc, **fields) for service, rpc, fields in calls}
            assert reasons == {None if is_allowed else "PERMISSION_DENIED"}, name
    for service, rpc, fields in [
        ("session", "close_session", session),
        ("session", "keep_alive", session),
        ("trace", "add_to_trace", session),
        ("trace", "delete_trace", trace),
        ("trace", "read_blob", {**trace, "hash": "0"}),
        ("trace", "compare_traces", {"left_trace_id": trace_of(own).id, "right_trace_id": trace["trace_id"]}),
        ("farm", "drain_device", {"device_id": "any"}),
        ("trace", "rerun_test", {"run_id": "any"}),
    ]:
        assert attempt(teams.of["search"], service, rpc, **fields) == "PERMISSION_DENIED", rpc
    assert list(teams.of["search"].api.session.watch_screens(v1.WatchScreensRequest(session_ids=[page.info.id]))) == []
    both = ["checkout", "search"]
    for name, owners in {"checkout-screen": both[:1], "search": both[1:], "board": both, "lead": both}.items():
        assert (
            [it.owner for it in teams.of[name].sessions()]
            == owners
            == sorted(it.owner for it in listed(teams.of[name]))
        )
    with pytest.raises(PermissionDeniedError, match="CreateSession needs the role user, and the token board has"):
        teams.of["board"].browser()

    assert attempt(teams.of["lead"], "session", "close_session", **session) is None
    lines = map(json.loads, (tmp_path / "service.log").read_text().splitlines())
    audited = [(it["action"], it["token"], it["from"]) for it in lines if it.get("subject") == page.info.id]
    assert audited == [("opened", "checkout", "127.0.0.1"), ("closed", "lead", "127.0.0.1")]
    assert "tuokcehc" not in (tmp_path / "service.log").read_text()


def test_teams_share_no_request_id_run_or_profile(teams, site, data):
    one, other = teams.of["checkout"], teams.of["search"]
    request = v1.CreateSessionRequest(request_id="1")
    assert one.api.session.create_session(request).session.id != other.api.session.create_session(request).session.id
    joined = one.api.trace.join_run(v1.JoinRunRequest(run=v1.Run(id="nightly")))
    assert next(joined).run.owner == "checkout"
    ended = v1.Attempt(run_id="nightly", test=v1.Test(id="a"), verdict="failed")
    for rpc, fields in [
        ("join_run", {"run": v1.Run(id="nightly")}),
        ("report_attempt", {"attempt": ended}),
        ("report_attempt", {"attempt": ended, "is_fallback": True}),
        *[(rpc, {"run_id": "nightly"}) for rpc in ("get_run", "list_tests", "stop_run", "report_tests")],
    ]:
        assert attempt(other, "trace", rpc, **fields) == "PERMISSION_DENIED", rpc
    assert [len(it.api.trace.list_runs(v1.ListRunsRequest()).runs) for it in (one, other)] == [1, 0]
    for client, found in [(one, None), (other, None), (one, "in")]:
        with client.browser(profile="work") as page:
            page.goto(site)
            assert page.evaluate("localStorage.getItem('signed')") == found
            page.evaluate("localStorage.setItem('signed', 'in')")


def test_a_webdriver_session_is_its_teams(teams):
    capabilities = options_for("chromium").to_capabilities()
    assert new_session(teams.service, capabilities, token="draob")[0] == 403
    path = "/session/" + new_session(teams.service, capabilities, token="tuokcehc")[1]["sessionId"]
    statuses = [
        send(teams.service, "GET", f"{path}/title", token=name[::-1])[0] for name in ("search", "checkout", "lead")
    ]
    assert statuses == [403, 200, 200]
    assert [send(teams.service, "DELETE", path, token=token)[0] for token in ("hcraes", "tuokcehc")] == [403, 200]


def test_tokens_are_replaced_and_revoked_while_the_service_runs(teams, tmp_path):
    def knows(token):
        return send(teams.service, "GET", "/status", token=token)[0] == 200

    capabilities = options_for("chromium").to_capabilities()
    keyed = new_session(teams.service, capabilities, token="hcraes", **{"User-Agent": "webdriver/9"})[1]["sessionId"]
    assert send(teams.service, "GET", f"/session/{keyed}/title", token=None)[0] == 200
    (tmp_path / "search").write_text("renewed")
    eventually(lambda: knows("renewed") and not knows("hcraes"))
    # Neither of two that are the same could be told from the other.
    (tmp_path / "checkout").write_text("dael")
    (tmp_path / "search").unlink()
    eventually(lambda: not any(map(knows, ["dael", "tuokcehc", "renewed"])))
    eventually(lambda: "the token search was not taken: cannot read" in (tmp_path / "service.log").read_text())
    assert knows(TOKEN) and send(teams.service, "GET", f"/session/{keyed}/title", token=None)[0] == 401
    for token, status in [("", 401), ("neercs-tuokcehc", 403), ("draob", 200), (TOKEN, 200)]:
        assert fetch(teams.service, "/metrics", Authorization=f"Bearer {token}")[0] == status


def test_each_agent_of_an_http_gateway_acts_with_its_own_token(teams):
    command, env = (
        [PROGRAM.with_name("touchline-mcp"), "--http", "127.0.0.1:0"],
        {**os.environ, "TOUCHLINE_URL": teams.service.url},
    )
    with started(command, env=env, stderr=subprocess.PIPE) as gateway:
        url = gateway.stderr.readline().split()[-1]

        def post(token, method, session=None, **params):
            message = {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": 1} if params else {})
            headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
            headers |= {"Authorization": f"Bearer {token}"} | ({"Mcp-Session-Id": session} if session else {})
            with urlopen(Request(url, json.dumps(message).encode(), headers)) as answer:
                return answer.headers["Mcp-Session-Id"], answer.read().decode()

        with pytest.raises(HTTPError, match="401"):
            post("a-guess", "initialize", **INITIALIZE)
        session, _ = post("tuokcehc", "initialize", **INITIALIZE)
        post("tuokcehc", "notifications/initialized", session)
        post("tuokcehc", "tools/call", session, name="navigate", arguments={"url": "data:text/html,<h1>Ours</h1>"})
        assert [it.owner for it in teams.client.sessions()] == ["checkout"]
        assert "Ours" in post("tuokcehc", "tools/call", session, name="snapshot")[1]
        assert "PERMISSION_DENIED" in post("hcraes", "tools/call", session, name="snapshot")[1]
        assert urlopen(url.replace("/mcp", "/healthz")).status == 200


def test_the_dashboard_and_the_endpoint_check_host_and_origin():
    with serving(flags=["--allow-host", "lab.test,*.ci.test", "--allow-origin", "https://portal.test"]) as service:
        known = {"Authorization": f"Bearer {TOKEN}"}
        web = {"Content-Type": "application/grpc-web", "method": "POST", "body": bytes(5)}
        for path, more in [("/", {}), ("/wd/hub/status", {}), ("/touchline.v1.SessionService/GetServiceInfo", web)]:
            for headers, cure in [
                ({}, None),
                ({"Host": "localhost:1", "Origin": "http://localhost:1"}, None),
                ({"Host": "A.ci.test", "Origin": "https://a.ci.test"}, None),
                ({"Host": "lab.test", "Origin": "https://portal.test"}, None),
                ({"X-Forwarded-Host": "front.test", "Origin": "https://front.test"}, None),
                ({"Host": "rebound.test", "Origin": "http://rebound.test"}, "--allow-host"),
                ({"Host": "lab.test.rebound.test"}, "--allow-host"),
                ({"Origin": "http://127.0.0.1:1"}, "--allow-origin"),
                ({"Origin": "null"}, "--allow-origin"),
            ]:
                options = {"method": "GET", **known, **more, **headers}
                status, body = exchange(urlsplit(service.url).port, path=path, **options)
                assert (status, cure is None or cure.encode() in body) == (403 if cure else 200, True), (path, headers)
        assert fetch(service, "/readyz", Host="kubelet.test") == (200, "ready\n")


def test_tls_and_mutual_tls(tmp_path, monkeypatch):
    authority = trustme.CA()
    cert, key, ca = certify(authority, tmp_path, "service")
    own, foreign = certify(authority, tmp_path, "client", "ci.test"), certify(trustme.CA(), tmp_path, "foreign")

    def greet(service, token=TOKEN, **files):
        with monkeypatch.context() as patch:
            for name, file in files.items():
                patch.setenv(f"TOUCHLINE_TLS_{name}", str(file))
            with connect(service, token) as client:
                return client.sessions()

    flags = ["--tls-cert", cert, "--tls-key", key]
    with serving(flags=flags) as service:
        assert service.url.startswith("https://") and greet(service, CA=ca) == []
        with pytest.raises(UnavailableError, match="TOUCHLINE_TLS_CA"):
            greet(service, CA=foreign[2])
        with pytest.raises(InvalidArgumentError, match="PEM"):
            greet(service, CA=__file__.replace("test_teams.py", "todos.html"))
        certify(trustme.CA(), tmp_path, "service")
        assert greet(service, CA=ca) == []

    certify(authority, tmp_path, "service")
    with serving(flags=[*flags, "--tls-ca", ca, "--mutual-tls"]) as service:
        assert greet(service, CA=ca, CERT=own[0], KEY=own[1]) == []
        with pytest.raises(UnauthenticatedError, match="client certificate"):
            greet(service, CA=ca)
        with pytest.raises(UnauthenticatedError, match="token"):
            greet(service, "a-guess", CA=ca, CERT=own[0], KEY=own[1])
        with pytest.raises(TouchlineError):
            greet(service, CA=ca, CERT=foreign[0], KEY=foreign[1])
        context = ssl.create_default_context(cafile=ca)
        assert urlopen(f"{service.url}/healthz", context=context).status == 200
        for path in ("/", "/wd/hub/status", "/metrics"):
            with pytest.raises(HTTPError, match="401"):
                urlopen(Request(service.url + path, headers={"Authorization": f"Bearer {TOKEN}"}), context=context)

    command = [PROGRAM, "serve", "--listen", "127.0.0.1:0", "--tls-cert", cert, "--tls-key", foreign[1]]
    assert "is not the key of" in subprocess.run(command, capture_output=True, text=True, timeout=60).stderr


def test_a_service_does_not_start_with_a_teams_token_as_its_own(data, tmp_path):
    (tmp_path / "touchline.toml").write_text(table("[tokens.checkout]", token_file="checkout"))
    checked = subprocess.run([PROGRAM, "config", "check"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "not all of its tokens can be read" in checked.stdout
    (tmp_path / "checkout").write_text("tuokcehc")
    command, env = [PROGRAM, "serve", "--listen", "127.0.0.1:0"], {**os.environ, "TOUCHLINE_TOKEN": "tuokcehc"}
    served = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60, check=False)
    assert served.returncode == 1 and "the token checkout equals the service's own" in served.stderr
