"""What a session records, and what it must not."""

import json
import re
import threading

import pytest
from rig import eventually
from tracing import PASSWORD, actions, content, entries, events, go_shopping, listed, page_of, trace_of

import touchline
from touchline import expect, v1


def test_by_default_actions_console_and_network_are_recorded(client, site, out_of_stock):
    with client.browser() as page:
        go_shopping(page, site, seeds=[])
        with pytest.raises(touchline.NotActionableError):
            page.locator("[name=email]").click(timeout=200)
    [trace] = listed(client)
    assert (trace.name, trace.platforms, trace.verdict) == (f"{site}/shop/", ["chromium"], "failed")
    assert (trace.action_count, trace.failed_action_count) == (8, 1)

    _, fill, _, click, assertion, *_, failed = actions(client, trace.id)
    assert (fill.title, fill.target, fill.detail) == ("Fill", "label*=Email", '"ada@example.com"')
    assert [(each.function, each.file.rsplit("/")[-1]) for each in fill.stack][:2] == [
        ("go_shopping", "tracing.py"),
        ("test_by_default_actions_console_and_network_are_recorded", "test_recording.py"),
    ]
    assert click.point.x > 0 and (assertion.method, assertion.detail) == ("Expect", "visible")
    assert failed.failure.reason == "NOT_ACTIONABLE" and failed.log[0].text == "[name=email] is hidden"

    happened = events(client, trace.id, "event")
    assert any("lavender is out of stock" in each.console.text for each in happened if each.console)
    [load] = [each.page_loaded for each in happened if each.page_loaded]
    assert load.url == f"{site}/shop/" and load.commit_ms <= load.dom_content_loaded_ms <= load.load_ms
    order = [each for each in events(client, trace.id, "exchange") if each.request.url.endswith("/orders")][-1]
    assert (order.request.status, order.response_body) == (409, None)
    assert events(client, trace.id, "snapshot") == events(client, trace.id, "frame") == []


def test_a_full_trace_has_the_page_before_and_after_each_action(client, site):
    inner = page_of(site.replace("127.0.0.1", "localhost"), "<button onclick='this.append(` twice`)'>Inner</button>")
    with client.browser(trace="full") as page:
        page.goto(page_of(site, f"<input id=name><script>var hidden</script><iframe src='{inner}'></iframe>"))
        page.locator("#name").fill("Ada")
        page.get_by_text("Inner").click()
        page.screenshot()
        page.attach("notes.json", "{}")
        trace_id = trace_of(page).id
        eventually(lambda: events(client, trace_id, "frame"))
    snapshots = {(each.action_id, each.after): each.documents for each in events(client, trace_id, "snapshot")}

    def seen(document):
        nodes = json.loads(content(client, trace_id, document.nodes))
        return nodes, {nodes[state.node][1]: state for state in document.states}

    (nodes, before), (_, after) = seen(snapshots[2, False][0]), seen(snapshots[2, True][0])
    assert (before["input"].value, after["input"].value, before["input"].target) == ("", "Ada", True)
    assert "script" not in [node[1] for node in nodes] and after["iframe"].document == 1
    (nodes, before), (later, _) = seen(snapshots[3, False][1]), seen(snapshots[3, True][1])
    assert before["button"].target and [node[1] for node in later if node not in nodes] == [" twice"]

    assert content(client, trace_id, events(client, trace_id, "frame")[-1].image).startswith(b"\xff\xd8")
    attached = [(each.name, each.body.mime_type, each.action_id) for each in events(client, trace_id, "attachment")]
    assert attached == [("screenshot", "image/png", 4), ("notes.json", "application/json", 0)]
    [source] = [each for each in events(client, trace_id, "source") if each.file == __file__]
    assert b"def test_a_full_trace" in content(client, trace_id, source.text)


def test_a_snapshot_has_the_rules_that_a_script_inserted(client, site):
    with client.browser(trace="full") as page:
        page.goto(page_of(site, "<style>/* kept */ a {top:0}</style><style id=grown>b {top:0}</style>"))
        page.evaluate("grown.sheet.insertRule('i { color: red }')")
        trace_id = trace_of(page).id
    nodes = content(
        client, trace_id, max(events(client, trace_id, "snapshot"), key=lambda it: it.action_id).documents[0].nodes
    )
    assert b"/* kept */" in nodes and b"i { color: red; }" in nodes


def test_off_records_nothing_and_an_unused_session_leaves_nothing(client, site, tmp_path):
    client.browser().close()
    with client.browser(trace="off") as page:
        page.goto(site)
        with pytest.raises(touchline.NotFoundError, match="records no trace"):
            page.save_trace(tmp_path / "trace.zip")
    assert listed(client) == []


def test_a_reader_follows_a_trace_live_and_sees_a_call_that_is_still_waiting(client, site):
    page = client.browser()
    page.goto(site)
    stream = page.api.trace.read_trace(v1.ReadTraceRequest(follow=True))
    waiting = threading.Thread(target=lambda: page.get_by_text("Later").wait_for(timeout=60_000))
    waiting.start()
    live = (event for batch in stream for event in batch.events)
    assert not next(event.action for event in live if event.action and event.action.id == 2).finished
    page.evaluate("document.body.append('Later')")
    waiting.join()
    page.close()
    rest = list(live)
    assert any(event.action and event.action.id == 2 and event.action.finished for event in rest)
    assert rest[-1].summary.verdict == "ended"


def test_viewers_that_read_nothing_hold_no_call_up(client, site):
    noise = "Array.from({length: 200}, () => console.log('x'.repeat(9000)) ?? 0).length"
    with client.browser(trace="full") as page:
        page.goto(site)
        stalled = [
            page.api.trace.read_trace(v1.ReadTraceRequest(follow=True)),
            client.api.session.watch_screens(v1.WatchScreensRequest(session_ids=[page.info.id])),
        ]
        # Several times what a stream's window holds.
        assert [page.evaluate(noise) for _ in range(8)] == [200] * 8
        assert len([each for each in events(client, trace_of(page).id, "event") if each.console]) == 1600
        assert next(stalled[1]).image.startswith(b"\xff\xd8")


def everything_in(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def test_a_typed_password_is_nowhere_even_where_it_showed_before_it_was_typed(client, site, data, tmp_path):
    start = PASSWORD[:5].encode()  # The same in every encoding. Spelt out, it would be in this file's source.
    with client.browser(trace="full") as page:
        page.goto(f"{site}/shop/")
        page.evaluate("text => { console.log(text); document.body.append(text) }", f"Try {PASSWORD}")
        page.attach("hint.txt", PASSWORD)
        trace_of(page)
        assert start in everything_in(data)
        go_shopping(page, site)
        page.save_trace(tmp_path / "trace.zip")
    saved = entries(tmp_path / "trace.zip")
    assert [name for name, held in saved.items() if start in held] == []
    assert start not in everything_in(data)
    whole = b"".join(saved.values()).decode(errors="replace")
    for masked in ["Try •••", "phrase=•••", "signed in with ada@example.com •••", "fill('•••')"]:
        assert masked in whole


def test_a_short_secret_is_masked_in_its_field(client, site, tmp_path):
    mirror = "oninput='this.setAttribute(`value`, this.value)'"
    markup = f"<input id=pin type=password {mirror}><input id=code {mirror}><p id=note contenteditable></p>"
    one, two, three = (f"q{number}z" for number in (71, 72, 73))
    with client.browser(trace="full") as page:
        page.goto(page_of(site, markup))
        page.locator("#pin").fill(one)
        page.locator("#code").press_sequentially(two, secret=True)
        page.locator("#note").fill(three, secret=True)
        page.evaluate("pin.type = 'text'")
        assert [page.locator(field).input_value() for field in ("#pin", "#code")] == [one, two]
        expect(page.locator("#pin")).to_have_value(one)
        expect(page.locator("#note")).to_have_text([three])
        assert page.locator("#note").all_inner_texts() == [three] and page.locator("#note").text() == three
        with pytest.raises(touchline.NotFoundError):
            page.locator("#absent").fill(one, timeout=1)
        page.save_trace(tmp_path / "trace.zip")
    texts = [held for held in entries(tmp_path / "trace.zip").values() if not held.startswith(b"\xff\xd8")]
    assert [secret for secret in (one, two, three) if secret.encode() in b"".join(texts)] == []


def test_credentials_in_headers_urls_and_logins_are_masked(client, site, tmp_path):
    cookie, token, key = (f"made-up-{kind}" for kind in ("cookie", "token", "key"))
    login = v1.StorageState(cookies=[v1.Cookie(name="sid", value=cookie, domain="127.0.0.1")])
    with client.browser(trace="full", storage_state=login) as page:
        page.goto(f"{site}/?api_key={key}")
        page.evaluate("token => fetch('/stock', {headers: {authorization: `Bearer ${token}`}}).then(() => 0)", token)
        assert page.cookies()[0].value == cookie
        page.save_trace(tmp_path / "trace.zip")
    saved = entries(tmp_path / "trace.zip")
    assert [
        (name, each) for name, held in saved.items() for each in (cookie, token, key) if each.encode() in held
    ] == []


def test_a_password_that_is_pressed_key_by_key_is_masked(client, site, tmp_path):
    keys = "wxqzjvkq"[::-1]
    with client.browser() as page:
        page.goto(page_of(site, "<form><input type=password name=p></form>"))
        page.locator("input").click()
        for key in [*keys, "Enter"]:
            page.keyboard.press(key)
        page.wait_for_url(re.compile(r"\?p="))
        page.save_trace(tmp_path / "trace.zip")
        pressed = [each.detail for each in actions(client, trace_of(page).id) if each.method == "Press"]
    assert pressed == ['"•••"'] * 8 + ['"Enter"']
    assert keys.encode() not in b"".join(entries(tmp_path / "trace.zip").values())


def test_a_full_trace_changes_nothing_that_the_test_sees(client, site):
    with client.browser(trace="full") as page:
        page.goto(page_of(site, "<input type=password value=changeme><button onclick=this.remove()>Go</button>"))
        page.locator("input").hover()
        page.evaluate("console.log('changeme')")
        assert [each.text for each in page.console_messages()] == ["changeme"]
        page.evaluate("document.body.insertAdjacentHTML('beforeend', `<p hidden>${'<i>x</i>'.repeat(300_000)}</p>`)")
        page.locator("button").click()
