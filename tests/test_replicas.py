"""Replicas as one service: forwarding, placement, lists and runs."""

import json
import os
import signal
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import pytest
import trustme
from clusters import certify
from farming import table
from hubs import driving, hub_url, options_for, send
from rig import PROGRAM, TOKEN, connect, eventually, run
from selenium.webdriver.common.by import By
from tracing import actions, listed, page_of, trace_of
from viewers import visit
from webdrivers import exchange
from websockets.sync.client import connect as open_socket

from touchline import LimitExceededError, SessionGoneError, UnavailableError, UnsupportedError, expect, v1


def other_than(replicas, name):
    return next(each for each in replicas if each.name != name)


def title(client, session_id):
    return json.loads(client.api.page.evaluate(v1.EvaluateRequest(session_id=session_id, script="document.title")).json)


def test_any_replica_takes_any_call_and_lists_cover_all(replicas, site, tmp_path, ui):
    first, _, last = replicas.start(3)
    pages = [first.client.browser(trace="full") for _ in range(5)]
    assert {page.info.replica for page in pages[:3]} == {each.name for each in replicas}
    (tmp_path / "large.bin").write_bytes(os.urandom(3 << 20))
    for number, page in enumerate(pages):
        page.goto(page_of(site, f"<title>{number}</title><input type=file>"))
        assert [title(each.client, page.info.id) for each in replicas] == [str(number)] * 3
    far = next(page for page in pages if page.info.replica != first.name)
    far.locator("input").set_input_files(tmp_path / "large.bin")
    assert far.evaluate("document.querySelector('input').files[0].size") == 3 << 20
    assert [each.id for each in last.client.sessions()] == [page.info.id for page in pages]
    frames = last.client.api.session.watch_screens(v1.WatchScreensRequest(session_ids=[each.info.id for each in pages]))
    unseen = {page.info.id for page in pages}
    while unseen:
        unseen.discard(next(frames).session_id)
    frames.close()

    ids = [trace_of(page).id for page in pages]
    for page in pages:
        page.close()
    for size in (1, 2, 3, 100):
        request, found = v1.ListTracesRequest(page_size=size), []
        while True:
            page = last.client.api.trace.list_traces(request)
            assert len(page.traces) <= size and not page.unreachable_replicas
            found, request.page_token = found + [each.id for each in page.traces], page.next_page_token
            if not request.page_token:
                break
        assert found == ids[::-1]
    for each in replicas:
        assert actions(each.client, ids[1])[0].title == "Navigate"
        compared = each.client.api.trace.compare_traces(
            v1.CompareTracesRequest(left_trace_id=ids[0], right_trace_id=ids[1])
        )
        assert any(step.differences for step in compared.steps)
    assert len(listed(first.client)) == 5
    visit(ui, other_than(replicas, far.info.replica).service, f"traces/{ids[pages.index(far)]}")
    expect(ui.get_by_text("Upload").first).to_be_visible()

    for unknown in ("00000000-0", "127.0.0.1:1-0"):
        with pytest.raises(SessionGoneError):
            title(first.client, unknown)
    with pytest.raises(UnsupportedError, match="saved login"):
        first.client.browser(profile="work")


def test_quotas_retries_and_the_queue_span_the_replicas(replicas):
    (replicas.folder / "secret").write_text("of-checkout")
    replicas.file.write_text(table("[tokens.checkout]", token_file="secret", max_sessions=2))
    first, second = replicas.start(2, "--max-sessions", "1")
    request = v1.CreateSessionRequest(request_id="once")
    with connect(first.service, "of-checkout") as here, connect(second.service, "of-checkout") as there:
        session = here.api.session.create_session(request).session
        assert there.api.session.create_session(request).session.id == session.id
        assert there.browser().info.replica != session.replica
        for client in (here, there):
            with pytest.raises(LimitExceededError, match="checkout may have 2 sessions"):
                client.browser()

        waiting = ThreadPoolExecutor(1).submit(first.client.browser)
        eventually(lambda: len(second.client.queue()) == 1)
        # As an autoscaler would.
        assert replicas.add().name == waiting.result(60).info.replica


def test_requests_that_race_get_exactly_the_quota_whatever_they_claim(replicas):
    (replicas.folder / "secret").write_text("of-checkout")
    replicas.file.write_text(table("[tokens.checkout]", token_file="secret", max_sessions=2))
    clients = [replicas.stack.enter_context(connect(each.service, "of-checkout")) for each in replicas.start(2)]
    with ThreadPoolExecutor(16) as threads:
        for _ in range(4):
            asked = [threads.submit(client.browser, trace="off") for client in clients * 3]
            pages = [each.result() for each in asked if not isinstance(each.exception(60), LimitExceededError)]
            assert len(pages) == 2
            pretending = {"token": "of-checkout", "Touchline-Hop": "{}"}
            elsewhere = other_than(replicas, pages[0].info.replica).service
            assert (
                "not opened through"
                in send(elsewhere, "GET", f"/session/{pages[0].info.id}/url", **pretending)[1]["message"]
            )
            for page in pages:
                page.close()
        # Each makes the replicas exchange their reports.
        flood = [threads.submit(each.client.browser, "none") for each in replicas * 500]
        assert {type(each.exception(60)) for each in flood} == {UnsupportedError}


def test_webdriver_and_its_socket_go_through_another_replica_with_mutual_tls(replicas, site, monkeypatch):
    cert, key, authority = certify(trustme.CA(), replicas.folder, "replica")
    for name, file in {"CERT": cert, "KEY": key, "CA": authority}.items():
        monkeypatch.setenv(f"TOUCHLINE_TLS_{name}", str(file))
    tls = ["--tls-cert", cert, "--tls-key", key, "--tls-ca", authority, "--mutual-tls"]
    entry, owner = replicas.add(*tls, "--max-sessions", "0"), replicas.add(*tls)
    context = ssl.create_default_context(cafile=authority)
    context.load_cert_chain(cert, key)

    def ask(method, path, body=None):
        request = Request(
            f"{entry.service.url}/wd/hub/session{path}", body and json.dumps(body).encode(), method=method
        )
        request.add_header("Authorization", f"Bearer {TOKEN}")
        with urlopen(request, context=context) as answer:
            return json.load(answer)["value"]

    wanted = {**options_for("chromium").to_capabilities(), "webSocketUrl": True}
    made = ask("POST", "", {"capabilities": {"alwaysMatch": wanted}})
    assert [each.replica for each in entry.client.sessions()] == [owner.name]
    ask("POST", f"/{made['sessionId']}/url", {"url": page_of(site, "<title>Far</title>")})
    assert ask("GET", f"/{made['sessionId']}/title") == "Far"
    url = made["capabilities"]["webSocketUrl"]
    assert url.startswith(entry.service.url.replace("https", "wss"))
    with open_socket(url, ssl=context, proxy=None) as line:
        line.send(json.dumps({"id": 1, "method": "browsingContext.getTree", "params": {}}))
        assert json.loads(line.recv(30))["result"]["contexts"][0]["url"].startswith(site)


def test_selenium_hears_that_its_replica_has_died(replicas, site):
    entry, owner = replicas.add("--max-sessions", "0"), replicas.add()
    with driving(hub_url(entry.service), options_for("chromium")) as driver:
        driver.get(page_of(site, "<h1>Here</h1>"))
        assert driver.find_element(By.TAG_NAME, "h1").text == "Here"
        owner.signal(signal.SIGKILL)
        status, answer = send(entry.service, "GET", f"/session/{driver.session_id}/title")
        assert (status, answer["error"]) == (404, "invalid session id") and owner.name in answer["message"]


SUITE = """
import pytest
from touchline import expect

@pytest.fixture(scope="session", autouse=True)
def pages(touchline_client):
    return []

@pytest.mark.parametrize("number", range(3))
def test_it(touchline_client, pages, number):
    pages.append(page := touchline_client.browser(trace="full"))
    page.goto("data:text/html,<input type=password>")
    page.locator("input").fill(typed := f"hunter{number}" * 2)
    assert number == 0, f"{page.info.replica} has {typed}"
"""


def test_a_run_is_one_whichever_replicas_have_its_sessions(replicas, tmp_path):
    first, _, last = replicas.start(3)
    (tmp_path / "test_it.py").write_text(SUITE)
    done = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, env=first.service.env, capture_output=True, text=True
    )
    assert "2 failed, 1 passed" in done.stdout, done.stdout
    eventually(lambda: [it.verdict for it in last.client.api.trace.list_runs(v1.ListRunsRequest()).runs] == ["failed"])
    [whole] = last.client.api.trace.list_runs(v1.ListRunsRequest()).runs
    assert (whole.test_count, whole.failed_count) == (3, 2)
    for each in replicas:
        tests = each.client.api.trace.list_tests(v1.ListTestsRequest(run_id=whole.id)).tests
        passed, *failed = [test.attempts[0] for test in tests]
        assert not passed.trace_id and len({attempt.trace_id[:8] for attempt in failed}) == 2
        for attempt in failed:
            assert "has •••" in attempt.error
            assert [action.title for action in actions(each.client, attempt.trace_id)] == ["Navigate", "Fill"]
    assert [trace.verdict for trace in listed(first.client)] == ["failed"] * 2


def test_a_lost_replica_is_named_and_its_traces_come_back_with_it(replicas, site, ui):
    entry, owner = replicas.add("--max-sessions", "0"), replicas.add()
    page = entry.client.browser()
    page.goto(site)
    trace_id, events = trace_of(page).id, page.api.session.watch_events(v1.WatchEventsRequest(kinds=["console"]))
    watching = ThreadPoolExecutor(1).submit(list, events)
    calling = ThreadPoolExecutor(1).submit(page.evaluate, "(document.title = 'busy', new Promise(() => {}))")
    eventually(lambda: title(entry.client, page.info.id) == "busy")
    owner.signal(signal.SIGKILL)
    assert isinstance(watching.exception(60), SessionGoneError) and isinstance(calling.exception(60), SessionGoneError)
    assert calling.exception().input_sent
    with pytest.raises(UnavailableError, match=owner.name):
        actions(entry.client, trace_id)
    assert entry.client.api.trace.list_traces(v1.ListTracesRequest()).unreachable_replicas == [owner.name]
    assert owner.name in run([PROGRAM, "sessions"], env=entry.service.env)
    visit(ui, entry.service, "traces")
    expect(ui.get_by_role("alert")).to_contain_text(owner.name)

    replicas.add(name=owner.name)
    assert [(trace.id, trace.verdict) for trace in listed(entry.client)] == [(trace_id, "interrupted")]
    with pytest.raises(SessionGoneError):
        page.goto(site)


def test_a_draining_replica_sends_new_sessions_on_and_leaves_no_trace_of_itself(replicas, site):
    leaving = replicas.add("--grace-seconds", "600")
    page, staying = leaving.client.browser(), replicas.add()
    leaving.signal(signal.SIGTERM)
    eventually(lambda: exchange(urlsplit(leaving.service.url).port, "GET", "/readyz")[0] == 503)
    with connect(leaving.service) as late:
        assert [late.browser().info.replica for _ in range(2)] == [staying.name] * 2
    page.goto(site)
    page.close()
    assert leaving.service.process.wait(60) == 0
    assert [lease["spec"]["holderIdentity"] for lease in replicas.kubernetes.leases(replicas.name)] == [staying.name]
    eventually(lambda: not staying.client.api.session.list_sessions(v1.ListSessionsRequest()).unreachable_replicas)


def test_a_replica_that_cannot_join_says_why(kubernetes):
    command = [PROGRAM, "serve", "--listen", "127.0.0.1:0", "--cluster", "lab", "--replica"]
    env = {**os.environ, "TOUCHLINE_TOKEN": TOKEN, "KUBECONFIG": kubernetes.kubeconfig(kubernetes.token)}
    stranger = kubernetes.kubeconfig(kubernetes.kubectl("create", "token", "default").strip())
    for flags, variables, cause in [
        (["a"], {"TOUCHLINE_TOKEN": ""}, "same token"),
        (["A_1"], {}, "a-z, 0-9"),
        (["a", "--advertise", "https://127.0.0.1:1"], {}, "--advertise http://"),
        (["a"], {"KUBECONFIG": stranger}, "cannot use the Leases of the namespace touchline"),
    ]:
        done = subprocess.run([*command, *flags], env=env | variables, capture_output=True, text=True, timeout=60)
        assert done.returncode == 1 and cause in done.stderr, done.stderr
