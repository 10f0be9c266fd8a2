"""What is made of a trace: Playwright's viewer, HAR, video, the CLI's answers, and comparisons."""

import json
import os
import re
import shutil
import urllib.request

import pytest
from playwright.sync_api import expect as expect_in_viewer
from rig import PROGRAM, eventually, need, run, started
from tracing import actions, cli, events, go_shopping, page_of, trace_of

import touchline
from touchline import expect, v1


def shop(client, site, trace="full", **steps):
    with client.browser(trace=trace) as page:
        go_shopping(page, site, **steps)
        trace_id = trace_of(page).id
        eventually(lambda: trace != "full" or events(client, trace_id, "frame"))
    return trace_id


def test_playwrights_viewer_shows_the_actions_dom_console_network_and_source(
    client, site, out_of_stock, viewer, tmp_path
):
    with client.browser(trace="full") as page:
        go_shopping(page, site)
        page.evaluate("url => document.body.append(Object.assign(document.createElement('iframe'), {src: url}))", site)
        with pytest.raises(touchline.ExpectationError):
            expect(page.get_by_role("button", name="Send order")).to_have_text("{braces}", timeout=1000)
        page.get_by_label("Seed", exact=True).fill("sage")
        page.save_trace(tmp_path / "viewer/trace.zip")
    shown, url = viewer
    faults = []
    shown.on("pageerror", lambda error: faults.append(error))
    shown.goto(url)
    rows, dom = shown.locator(".action-title"), shown.frame_locator("iframe.snapshot-visible")
    expect_in_viewer(rows).to_have_count(14)
    expect_in_viewer(rows.nth(12)).to_contain_text('Expect text "{braces}"')

    def tab(name):
        shown.locator(".tabbed-pane-tab-label", has_text=re.compile(f"^{name}$")).first.click()
        return shown.locator("body")

    rows.nth(3).click()
    expect_in_viewer(dom.get_by_label("Email")).to_have_value("ada@example.com")
    expect_in_viewer(dom.locator("body")).to_have_css("background-color", "rgb(247, 245, 238)")
    expect_in_viewer(dom.get_by_text("Posted within two days")).to_have_css("color", "rgb(107, 116, 104)")
    expect_in_viewer(tab("Source")).to_contain_text("def go_shopping")
    rows.last.click()
    tab("After")
    expect_in_viewer(dom.frame_locator("iframe").get_by_label("Seed")).to_have_value("sage")
    expect_in_viewer(tab("Console")).to_contain_text("The order was refused: lavender is out of stock")
    expect_in_viewer(tab("Network")).to_contain_text("shop.css")
    expect_in_viewer(tab("Errors")).to_contain_text('actual: "Send order"')
    assert faults == [] and shown.locator(".film-strip-frame").count() > 0


def test_a_zip_comes_back_as_it_went(client, site, tmp_path):
    original = shop(client, site)
    cli("export", original, tmp_path / "a trace.zip")
    assert "--overwrite" in cli("export", original, tmp_path / "a trace.zip", status=1)
    cli("export", original, tmp_path / "a trace.zip", "--overwrite")
    copy = cli("import", tmp_path / "a trace.zip").strip()
    assert copy != original and cli("export", copy) == cli("export", original)
    for kind in ("action", "snapshot", "frame", "event", "exchange", "source"):
        assert events(client, copy, kind) == events(client, original, kind) != []


def test_har_has_the_requests_with_their_bodies(client, site, out_of_stock, tmp_path):
    cli("export", shop(client, site), tmp_path / "network.HAR")
    log = json.loads((tmp_path / "network.HAR").read_text())["log"]
    assert log["version"] == "1.2" and log["entries"][0]["request"]["url"] == f"{site}/shop/"
    [order] = [each for each in log["entries"] if each["request"]["url"].endswith("/orders")]
    assert order["request"]["postData"]["text"].startswith("sum=565") and order["response"]["status"] == 409
    assert json.loads(order["response"]["content"]["text"]) == {"error": "lavender is out of stock"}
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", order["startedDateTime"])


def test_a_video_needs_frames_and_ffmpeg(client, site, tmp_path):
    probe = need(shutil.which("ffprobe"), "ffmpeg")
    video, filmed = tmp_path / "run.webm", shop(client, site)
    assert "needs ffmpeg" in cli("export", filmed, video, status=1, env={**os.environ, "PATH": ""})
    assert "has no frames" in cli("export", shop(client, site, trace="actions"), video, status=1)
    assert not video.exists()
    cli("export", filmed, video)
    facts = json.loads(run([probe, "-v", "error", "-of", "json", "-show_streams", "-show_format", video]))
    assert (facts["streams"][0]["codec_name"], facts["streams"][0]["width"]) == ("vp8", 960)
    assert float(facts["format"]["duration"]) >= 2


def test_the_cli_lists_and_shows(client, site, tmp_path):
    trace_id = shop(client, site, trace="actions")
    heading, row = cli("list").splitlines()
    assert heading.split() == ["ID", "STARTED", "TOOK", "PLATFORM", "VERDICT", "NAME"]
    assert re.fullmatch(rf"{trace_id} +20\S+Z +[\d.]+s +chromium +ended +{site}/shop/", row)
    assert len(cli("list", "no such name").splitlines()) == 1
    assert '3. Fill `label*=Password` `"•••"`' in cli("export", trace_id)
    assert "must end in .zip" in cli("export", trace_id, tmp_path / "trace.txt", status=1)
    assert 'no trace "123"' in cli("show", "123", "--no-open", status=1)
    with started([PROGRAM, "trace", "show", trace_id, "--no-open"]) as shown:
        url, token = re.fullmatch(rf"(.*)/#/traces/{trace_id}\?token=(\w+)\n", shown.stdout.readline()).groups()
        assert b"<tl-app>" in urllib.request.urlopen(url).read()
        with touchline.connect(url, token=token) as viewer:
            assert len(actions(viewer, trace_id)) == 11


def compared(client, left, right):
    steps = client.api.trace.compare_traces(v1.CompareTracesRequest(left_trace_id=left, right_trace_id=right)).steps
    return [((step.left or step.right).target, step.differences) for step in steps if step.differences]


def test_two_runs_of_the_same_steps_do_not_differ_whatever_their_timing(client, site):
    markup = """<p id=out></p><button onclick="setTimeout(() => {
      fetch('/stock?t=' + Date.now()); console.log('done at', new Date().toISOString()); out.textContent = 'Done';
      document.body.append(crypto.randomUUID()) }, +document.cookie.split(`=`)[1])">Go</button>"""

    def record(delay):
        login = v1.StorageState(cookies=[v1.Cookie(name="delay", value=str(delay), domain="127.0.0.1")])
        with client.browser(trace="full", storage_state=login) as page:
            page.goto(page_of(site, markup))
            page.get_by_role("button").click()
            expect(page.locator("#out")).to_have_text("Done")
            return trace_of(page).id

    assert "do not differ in any step of 4" in cli("compare", record(0), record(300))


def test_the_first_difference_is_the_cause_and_an_extra_step_shifts_nothing(client, site, out_of_stock):
    failing = shop(client, site)
    out_of_stock.clear()
    passing = shop(client, site)
    differences = compared(client, failing, passing)
    assert differences[0][0] == 'role=button[name*="Place order"]'
    assert {each.aspect: (each.left, each.right) for _, found in differences for each in found} == {
        "requests": (f"POST {site}/shop/api/orders → 409", f"POST {site}/shop/api/orders → 200"),
        "console": ("The order was refused: lavender is out of stock", ""),
        "screen": ("Something went wrong", "Order placed"),
    }
    assert "They first differ in step 10 of 11." in cli("compare", failing, passing, status=1)

    longer = shop(client, site, trace="actions", seeds=("Basil", "Poppy", "Lavender"))
    assert [(target, found[0].aspect, found[0].left) for target, found in compared(client, passing, longer)] == [
        ('role=button in role=listitem with text "Poppy"', "action", ""),
        ("#basket", "action", ""),
    ]


def test_a_request_that_is_sent_twice_is_a_difference(client, site):
    def record(times):
        login = v1.StorageState(cookies=[v1.Cookie(name="times", value=str(times), domain="127.0.0.1")])
        with client.browser(storage_state=login) as page:
            page.goto(site)
            page.evaluate(
                "for (let n = +document.cookie.at(-1); n--;) await (await fetch('/pay', {method: 'POST'})).text()"
            )
            return trace_of(page).id

    assert f"+ POST {site}/pay → 200 (number 2)" in cli("compare", record(1), record(2), status=1)
