"""What a shared service refuses, and how it ends."""

import signal
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psutil
import pytest
from farming import farming, table
from hubs import new_session, send
from rig import connect, eventually, serving
from tracing import actions, listed
from webdrivers import exchange

import touchline
from touchline import LimitExceededError, SessionGoneError, UnavailableError, v1


def test_what_is_too_large_is_refused_by_name_and_the_session_goes_on(recording):
    page = recording.browser()
    for call, limit in [
        (lambda: page.locator("a" * 70_000).count(), "a selector may have 64 KiB"),
        (lambda: page.get_by_text("a" * 70_000).click(), "a selector may have 64 KiB"),
        (lambda: page.evaluate("1" + " " * (16 << 20)), "a script with its argument may have 16 MiB"),
        (lambda: page.evaluate(" " * (64 << 20)), "limit is: 67108864 bytes"),
    ]:
        with pytest.raises(LimitExceededError, match=limit):
            call()
    assert page.evaluate("1 + 1") == 2


def test_a_full_queue_refuses_at_once(data):
    with serving(flags=["--max-sessions", "1", "--max-queue", "1"]) as service, connect(service) as client:
        page, waiting = client.browser(), ThreadPoolExecutor(1).submit(client.browser)
        eventually(client.queue)
        with pytest.raises(LimitExceededError, match="--max-queue"):
            client.browser()
        assert "--max-queue" in new_session(service, {"browserName": "chrome"})[1]["message"]
        page.close()
        assert waiting.result(60).evaluate("1 + 1") == 2


def test_a_token_past_its_rate_or_quota_holds_up_no_other(data, tmp_path):
    text = table("[tokens.eager]", token_env="EAGER", calls_per_second=2, max_sessions=1)
    with farming(tmp_path, text, EAGER="of-eager") as farm, connect(farm.service, "of-eager") as eager:
        page = eager.browser()
        with pytest.raises(LimitExceededError, match="max_sessions"):
            eager.browser()
        with pytest.raises(LimitExceededError, match="the token eager may make 2 calls a second"):
            [eager.sessions() for _ in range(100)]
        assert 429 in [send(farm.service, "GET", "/status", token="of-eager")[0] for _ in range(20)]
        assert all(farm.client.sessions() for _ in range(20))
        for _ in range(20):
            page.api.session.keep_alive(v1.KeepAliveRequest())
        page.close()
        eventually(lambda: send(farm.service, "GET", "/status", token="of-eager")[0] == 200)
        assert farm.client.sessions() == []


@pytest.mark.parametrize("ending", ["by itself", "by a second signal", "with the grace time"])
def test_sigterm_drains(data, site, ending):
    grace = "1" if ending == "with the grace time" else "600"
    with serving(flags=["--max-sessions", "1", "--grace-seconds", grace]) as service, connect(service) as client:
        page, waiting = client.browser(), ThreadPoolExecutor(1).submit(client.browser)
        eventually(client.queue)
        page.goto(site)
        service.process.send_signal(signal.SIGTERM)
        assert isinstance(waiting.exception(60), UnavailableError)
        if ending != "with the grace time":
            statuses = [exchange(urlsplit(service.url).port, "GET", path)[0] for path in ("/readyz", "/healthz")]
            assert statuses == [503, 200] and not send(service, "GET", "/status")[1]["ready"]
            with pytest.raises(UnavailableError, match="shutting down"):
                client.browser()
            page.evaluate("1 + 1")
            page.close() if ending == "by itself" else service.process.send_signal(signal.SIGTERM)
        assert service.process.wait(60) == 0
    with touchline.connect() as reader:
        [trace] = listed(reader)
        assert (trace.verdict, len(actions(reader, trace.id))) == ("ended", 1 if grace == "1" else 2)


def test_the_calls_that_a_dying_browser_cuts_short_are_in_the_trace(recording, service):
    page = recording.browser()
    with ThreadPoolExecutor(20) as threads:
        waiting = "(window.calls = (window.calls ?? 0) + 1, new Promise(() => {}))"
        calls = [threads.submit(page.evaluate, waiting) for _ in range(20)]
        eventually(lambda: page.evaluate("window.calls") == 20)
        psutil.Process(service.process.pid).children()[0].kill()
    assert {type(call.exception()) for call in calls} == {SessionGoneError}
    eventually(lambda: listed(recording)[0].verdict != "running")
    assert listed(recording)[0].failed_action_count == 20
