"""`--compat safari`. The extension runs in Chromium, and WebKitGTK stands in behind safaridriver."""

import json
import os

import pytest
from agents import gateway
from helpers import html
from PIL import Image
from rig import PROGRAM, eventually, need_browser, run
from test_extension import browsing
from webdrivers import free_port, write_safaridriver

APP = """<title>My App</title><meta name=viewport content="width=device-width"><h1 class=hero-title>Welcome back</h1>
<p class=product-card><p class=product-card><p class=product-card><div class=modal>Offer</div>
<input id=email-input value=a@example.com><a class=cta-button href=/signup>Join</a>"""
ASSERTIONS = [
    'document.title === "My App"',
    'document.querySelector("h1") !== null',
    'document.querySelector(".hero-title").textContent.includes("Welcome")',
    'document.querySelectorAll(".product-card").length >= 3',
    'getComputedStyle(document.querySelector(".modal")).display !== "none"',
    'document.querySelector("#email-input").value !== ""',
    """document.querySelector('meta[name="viewport"]')?.content.includes("width=device-width")""",
    """document.querySelector('a.cta-button')?.href.includes("/signup")""",
]
FORM = """<title>Form</title><input id=word><input id=gift type=checkbox>
<button id=ask onmouseover="this.textContent = 'Over'" onclick="document.title = prompt('Who?')">Ask</button>
<div id=box style="height:50px;overflow:auto"><p style="height:500px"></div><p id=end style="margin-top:3000px">End"""


@pytest.fixture(scope="module")
def with_extension(tmp_path_factory):
    root = tmp_path_factory.mktemp("extension")
    env = {**os.environ, "TOUCHLINE_DATA_DIR": str(root / "data"), "TOUCHLINE_BRIDGE_PORT": str(free_port())}
    run([PROGRAM, "extension", "write", root / "extension"], env=env)
    with browsing("chromium", root / "extension"), gateway("--compat", "safari", env=env, cwd=root) as agent:
        agent.folder, agent.holds_dialogs = root, False
        yield agent


@pytest.fixture
def with_chromium(data, tmp_path):
    with gateway("--compat", "safari", "--browser", "chromium", cwd=tmp_path) as agent:
        agent.folder, agent.holds_dialogs = tmp_path, True
        yield agent


@pytest.fixture(params=["with_extension", "with_chromium"])
def agent(request):
    return request.getfixturevalue(request.param)


def latest_report(folder):
    folder = max((folder / ".claude-verifier-reports").iterdir())
    return folder, json.loads((folder / "report.json").read_text())


def test_a_page_is_verified_and_stays_for_the_other_tools(agent, site):
    text, image = agent.content("verify_safari", url=site + html(APP), assertions=ASSERTIONS, notifications=False)
    folder, report = latest_report(agent.folder)
    assert report["summary"] == "All 8 assertions passed" and report["summary"] in text
    assert report["assertions"] == [{"expression": each, "passed": True, "error": None} for each in ASSERTIONS]
    assert report["artifacts"] == {"screenshots": ["screenshot.png"], "html_dump": None, "logs": "log.txt"}
    assert Image.open(folder / "screenshot.png").size == image.size and (folder / "log.txt").exists()
    assert agent.json("evaluate_script", script="document.title") == "My App"

    options = {"htmlDump": True, "screenshot": False, "overlay": False, "notifications": False, "timeout": 2}
    [text] = agent.content("verify_safari", url=site + html(APP), assertions=["true", "0"], **options, fails=True)
    folder, report = latest_report(agent.folder)
    assert text.startswith("TIMEOUT") and [each["passed"] for each in report["assertions"]] == [True, False]
    assert report["status"] == "failure" and "Welcome back" in (folder / "page.html").read_text()


def test_webdriver_mode_uses_safaridriver(data, display, site, tmp_path):
    need_browser("webkit")
    env = {**os.environ, "TOUCHLINE_SAFARIDRIVER": write_safaridriver(tmp_path), "DISPLAY": display}
    with gateway("--compat", "safari", env=env, cwd=tmp_path) as agent:
        for wrong, cause in [
            ({"url": "file:///etc/hosts"}, "http"),
            ({"assertions": []}, "50"),
            ({"timeout": 301}, "from 1 to 300"),
            ({"mode": "remote"}, "`extension` or `webdriver`"),
        ]:
            assert cause in agent("verify_safari", **{"url": site, "assertions": ["1"], **wrong}, fails=True)
        agent("verify_safari", url=site + html(APP), assertions=ASSERTIONS, mode="webdriver", notifications=False)
    _, report = latest_report(tmp_path)
    assert (report["target"], report["status"]) == ("safari-webdriver", "success")
    assert report["metadata"]["safari_version"]


def test_another_browser_serves_both_modes(with_chromium, site):
    tall = site + html("<p style='height:9000px'>")
    _, caption = with_chromium.content(
        "verify_safari", url=tall, assertions=["1"], mode="webdriver", notifications=False
    )
    assert "cannot be shown" in caption and latest_report(with_chromium.folder)[1]["target"] == "chromium"


def test_a_page_is_driven(agent, site):
    def value(script):
        return agent.json("evaluate_script", script=script)

    agent("navigate", url=site + html(FORM))
    agent("fill", selector="#word", value="sage")
    assert value("word.value") == "sage"
    agent("fill_form", fields=[{"selector": "#word", "value": "thyme"}, {"selector": "#gift", "value": True}])
    assert value("[word.value, gift.checked]") == ["thyme", True]
    agent("hover", selector="#ask")
    assert 'button "Over"' in agent("dom_snapshot") and "textbox" not in agent("dom_snapshot", selector="#ask")
    steps = [lambda: agent("click", selector="#ask"), lambda: agent("handle_dialog", action="accept", promptText="Ada")]
    for step in steps if agent.holds_dialogs else reversed(steps):
        step()
    agent("wait_for", condition="document.title == 'Ada'")
    assert agent("wait_for", condition="false", timeout=1, fails=True).startswith("TIMEOUT")
    agent("scroll", selector="#box", direction="down", amount=120)
    agent("scroll", amount=300)
    assert value("[box.scrollTop, scrollY]") == [120, 300]
    agent("scroll", selector="#end")
    assert value("scrollY") > 2000
    agent("resize_window", width=700, height=600)
    agent("wait_for", condition="innerWidth > 650 && innerWidth <= 700")
    assert agent.content("take_screenshot")[1].width in range(650, 701)


def test_history_and_tabs(agent, site):
    def active():
        return next(page for page in agent.json("list_pages") if page["active"])

    agent("navigate", url=f"{site}/wizard?step=1")
    agent("click", selector="a")
    assert "Step 1" in agent("navigate_history", direction="back")
    assert "Step 2" in agent("navigate_history", direction="forward")
    first = active()
    agent("new_page", url=f"{site}/wizard?step=8")
    second = active()
    assert (first["title"], second["title"]) == ("Step 2", "Step 8")
    agent("select_page", tabId=first["id"])
    assert agent.json("evaluate_script", script="document.title") == "Step 2"
    agent("close_page", tabId=second["id"])
    assert second["id"] not in [page["id"] for page in agent.json("list_pages")]


def test_the_console_the_network_and_performance(agent, site):
    agent("navigate", url=site + html("<p>Text"))
    agent("performance_start_trace")
    script = """(async () => { console.log('one'); console.warn('two'); performance.mark('begun');
        for (const path of ['/stock?seed=mandrake', '/slow']) await (await fetch(path)).text() })()"""
    agent("evaluate_script", script=script)
    assert ("log", "one") in [(each["level"], each["text"]) for each in agent.json("list_console_messages")]
    assert [each["text"] for each in agent.json("list_console_messages", level="warn")] == ["two"]
    [refused] = agent.json("list_network_requests", urlPattern="mandrake")
    assert (refused["method"], refused["status"]) == ("GET", 409)
    assert "out of stock" in agent("get_network_request", index=refused["index"])
    assert "/slow → 200" in agent("get_network_request", urlPattern="*/slow")
    assert agent("get_network_request", index=99, fails=True).startswith("NOT_FOUND")
    eventually(lambda: agent.json("performance_analyze_insight").get("slowResources"))
    entries = agent.json("performance_stop_trace")
    assert {f"{site}/stock?seed=mandrake", f"{site}/slow"} <= {each["name"] for each in entries["resources"]}
    insight = agent.json("performance_analyze_insight")
    assert insight["slowResources"][0]["name"] == f"{site}/slow" and insight["marks"][0]["name"] == "begun"
    assert insight["loadMs"] > 0
