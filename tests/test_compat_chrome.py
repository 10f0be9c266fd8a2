"""`--compat chrome`."""

import os
import shutil
import subprocess

import pytest
from agents import gateway, ref
from desktops import group
from helpers import html
from rig import eventually, need
from test_extension import LOOPBACK

import touchline

SIGN_IN = """<button onclick="fetch('/stock?user=' + email.value + '&word=' + word.value.length)">Sign In</button>
<input id=email aria-label=Email><input id=word type=password aria-label=Password>"""
FORM = """<form action=/wizard><input name=answer aria-label=Name><select name=step aria-label=Country>
<option value=1>Peru<option value=2>United States</select><input type=checkbox aria-label=Subscribe name=news>
<button>Submit</button></form>"""


@pytest.fixture
def agent(data, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with gateway("--compat", "chrome") as connected:
        yield connected


def test_signing_in_by_the_refs_of_the_first_snapshot(agent, site):
    assert agent.json("chrome_status") == {"connected": False}
    assert "chrome_launch or chrome_connect" in agent("chrome_snapshot", fails=True)
    agent("chrome_launch", url=site + html(SIGN_IN), headless=True)
    first, second, third = agent("chrome_snapshot").splitlines()
    assert (first, second) == ('- button "Sign In" [ref=e1]', '- textbox "Email" [ref=e2]') and "[ref=e3]" in third
    agent("chrome_type", ref="e2", text="user@example.com")
    assert "password123" not in agent("chrome_type", ref="[ref=e3]", text="password123") + agent("chrome_snapshot")
    agent("chrome_click", ref="e1")
    asked = agent.json("chrome_evaluate", script="performance.getEntriesByType('resource').map(it => it.name)")
    assert f"{site}/stock?user=user@example.com&word=11" in asked
    agent("chrome_disconnect")
    assert agent.json("chrome_status") == {"connected": False}


def test_a_form_is_submitted(agent, site):
    agent("chrome_launch", url=site + html(FORM))
    assert ref(agent("chrome_snapshot"), 'button "Submit"') == "e4"
    agent("chrome_type", ref="e1", text="John Doe")
    agent("chrome_select", ref="e2", value="United States")
    assert (agent("chrome_get_value", ref="e1"), agent("chrome_get_value", ref="e2")) == ("John Doe", "2")
    assert agent("chrome_get_text", ref="e4") == "Submit"
    assert [agent("chrome_get_attribute", ref="e3", attribute=name) for name in ("name", "id")] == ["news", "null"]
    agent("chrome_click", ref="e3")
    agent("chrome_click", ref="e4")
    status = agent.json("chrome_status")
    assert (status["title"], status["url"]) == (
        "Step 2 after John Doe",
        f"{site}/wizard?answer=John+Doe&step=2&news=on",
    )
    assert agent("chrome_click", ref="e1", fails=True).startswith("STALE_REF")


def test_an_app_is_tried_and_its_history_walked(agent, site):
    page = """<title>App</title><button onclick="localStorage.user = 'ada'" onmouseover="this.textContent = 'Over'">Go</button>
    <input type=range value=0 id=level>"""
    launched = agent("chrome_launch", url=site + html(page), headless=False, width=1920, height=1080)
    assert "headless, since there is no display" in launched
    snapshot = agent("chrome_snapshot")
    agent("chrome_fill", ref=ref(snapshot, "slider"), value="50")
    agent("chrome_hover", ref=ref(snapshot, "button"))
    agent("chrome_click", ref=ref(agent("chrome_snapshot"), 'button "Over"'))
    script = '[document.title, localStorage.getItem("user"), level.value, innerWidth]'
    assert agent.json("chrome_evaluate", script=script) == ["App", "ada", "50", 1920]
    assert "HTTP 404" in agent("chrome_navigate", url=f"{site}/dashboard")
    assert '"App"' in agent("chrome_back")
    assert "/dashboard" in agent("chrome_forward")
    agent("chrome_evaluate", script="window.mark = 1")
    agent("chrome_reload")
    assert agent.json("chrome_evaluate", script="window.mark") is None


def test_a_dialog_is_dismissed_and_said(agent, site):
    page = """<button onclick="alert('One'); document.title = confirm('Two')">Ask</button>"""
    agent("chrome_launch", url=site + html(page))
    said = agent("chrome_click", ref=ref(agent("chrome_snapshot"), "button")).splitlines()
    assert said[1:] == ['dialog dismissed: alert "One"', 'dialog dismissed: confirm "Two"']
    assert agent.json("chrome_status")["title"] == "false"
    late = html("<script>alert('Late'); opener.document.title = 'Answered'</script>")
    agent("chrome_evaluate", script=f"void setTimeout(open, 1500, {late!r})")
    eventually(lambda: agent.json("chrome_status")["title"] == "Answered")


def test_a_dialog_cuts_neither_typing_nor_leaving_short(agent, site):
    page = """<input oninput="if (this.value == 'ab') alert('Half')"><script>onbeforeunload = () => 'Stay'</script>"""
    agent("chrome_launch", url=site + html(page))
    assert 'alert "Half"' in agent("chrome_type", ref=ref(agent("chrome_snapshot"), "textbox"), text="abcd")
    assert agent("chrome_get_value", ref="e1") == "abcd"
    assert "dialog accepted: beforeunload" in agent("chrome_navigate", url=f"{site}/wizard?step=3")
    assert agent.json("chrome_status")["title"] == "Step 3"


def test_a_window_opens_on_the_display_that_is_named(full_browser, agent, users_seat, site):
    agent("chrome_launch", url=f"{site}/wizard?step=1", headless=False, display=users_seat.display)
    agent("chrome_click", ref=ref(agent("chrome_snapshot"), "link"))
    with touchline.connect() as client, client.desktop() as desktop:
        eventually(lambda: any(window.title.startswith("Step 2") for window in desktop.windows()))
        agent("chrome_disconnect")
        eventually(lambda: not desktop.windows())


def test_a_running_browser_is_joined_and_left_running(agent, site, tmp_path):
    flags = ["--headless", "--no-sandbox", "--remote-debugging-port=0", f"--user-data-dir={tmp_path}/own", LOOPBACK]
    with group([need(shutil.which("chromium"), "Chromium"), *flags, f"{site}/wizard?step=7"], os.environ) as browser:
        told = tmp_path / "own/DevToolsActivePort"
        eventually(lambda: told.exists() and "\n" in told.read_text())
        port, path = told.read_text().split()
        for address in ({"port": int(port)}, {"browserWSEndpoint": f"ws://127.0.0.1:{port}{path}"}):
            agent("chrome_connect", **address)
            eventually(lambda: agent.json("chrome_status")["title"] == "Step 7")
            # One that fails leaves it in use.
            agent("chrome_connect", browserURL="http://127.0.0.1:1", fails=True)
            assert "still running" in agent("chrome_disconnect")
        with pytest.raises(subprocess.TimeoutExpired):
            browser.wait(0)
