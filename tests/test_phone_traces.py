"""A phone through the gateway and the pytest plugin, and what its traces show and become."""

import json
import re

import pytest
from agents import gateway, ref
from farming import DEMO, each_platform, farming, on_android, pool_of
from installed import COMMANDS
from playwright.sync_api import expect as expect_in_viewer
from rig import TOKEN
from tracing import PASSWORD, cli, content, entries, events, trace_of
from viewers import button, visit

from touchline import expect

PHONE_TOOLS = {"long_press", "swipe", "pinch", "app", "context", "device", "selectors", "list_devices"}


def sign_in(phone, email="ada@example.com"):
    phone.open_deep_link("demo://login")
    phone.get_by_label("Email").fill(email)
    phone.get_by_label("Password").fill(PASSWORD)
    phone.get_by_role("button", name="Log in").tap()
    expect(phone.get_by_test_id("status")).to_contain_text("Welcome")


@pytest.fixture
def agent(farm):
    with gateway(env=farm.service.env) as connected:
        yield connected


def test_the_phone_tools_are_listed_once_a_phone_opens(agent, farm, lab):
    assert not PHONE_TOOLS & set(agent.tools())
    assert f"{lab.iphones[0].id}: ios 17.5 iPhone 14, pool lab; free" in agent("list_devices")
    assert agent("open_session", platform="ios", capabilities={"tagz": []}, fails=True).startswith("INVALID_ARGUMENT")
    assert agent("open_session", platform="ios", capabilities={"platform_version": 16}, fails=True).startswith(
        "NOT_FOUND"
    )
    opened = agent("open_session", platform="iOS", app=DEMO, url="demo://form")
    assert 'app: "Demo"' in opened and '- textbox "Name" [ref=' in opened
    assert set(agent.tools()) >= PHONE_TOOLS and agent.notifications == ["notifications/tools/list_changed"]
    kept = re.search(r'attach_session_id "(.*)"', agent("close_session"))[1]
    assert 'textbox "Name"' in agent("open_session", platform="ios", capabilities={"attach_session_id": kept})
    assert agent("close_session", detach=False) == "closed s2"
    with gateway("--tools", "all", "--files", str(farm.file.parent), env=farm.service.env) as confined:
        assert set(confined.tools()) >= PHONE_TOOLS
        for given in ({"app": str(lab.apk)}, {"capabilities": {"appium:app": str(lab.apk)}}):
            assert confined("open_session", platform="android", fails=True, **given).startswith("PERMISSION_DENIED")


@on_android
def test_an_agents_run_on_a_phone_becomes_a_test(agent, farm, lab, handset, project):
    chosen = {"device_id": handset.id, "full_reset": False}
    home = agent("open_session", platform="android", app=str(lab.apk), capabilities=chosen)
    login = agent("click", target=ref(home, 'button "Sign in"'))
    agent("fill", target=ref(login, 'textbox "Email"'), value="a\"d'a@example.com")
    assert "Welcome" in agent("fill", target=ref(login, 'textbox "Password"'), value=PASSWORD, submit=True)
    pad = ref(agent("app", action="deep_link", url="demo://gestures"), 'button "Pad"')
    assert "id=dev.touchline.demo:id/pad" in agent("selectors", target=pad)
    assert "long press" in agent("long_press", target=pad, duration_ms=600)
    assert "swipe left" in agent("swipe", x=400, y=300, direction="left", distance=200)
    assert "zoom in" in agent("pinch", target=pad, scale=2)
    agent("drag", target="text=Card A", to="text=Basket", duration_ms=300)
    agent("wait", text="Card A is in the basket")
    steps = [{"action": "location", "latitude": 1.5, "longitude": 2}, {"action": "clipboard", "text": "a\nb"}]
    steps += [
        {"action": action} for action in ("landscape", "portrait", "lock", "unlock", "hide_keyboard", "notifications")
    ]
    agent("batch", steps=[{"tool": "device", **step} for step in [*steps, {"action": "button", "name": 4}]])
    assert agent("device", action="clipboard") == '"a\\nb"'
    assert agent("device", action="location").startswith("latitude 1.5, longitude 2")
    assert "portrait, unlocked; keyboard hidden" in agent("device", action="info")
    assert "launcher" in agent("app", action="background")
    assert agent("app", action="state") == "background"
    agent("app", action="install", path=str(lab.apk))
    agent("app", action="activate")
    assert agent("context") == "NATIVE_APP (selected)"
    agent("click", target="text=List")
    agent("scroll", until="text=Item 25")
    agent("click", target="text=Item 25")
    agent("wait", text="Opened Item 25")
    for name in COMMANDS:
        code = agent("trace", action="export_test", path=str(project.folder / name), overwrite=True)
        assert not re.search(r"\be\d+\b|write this step", code) and PASSWORD[:5] not in code, code
    agent("close_session")
    for name, command in COMMANDS.items():
        handset.reset()
        project.run(*command, name, PASSWORD=PASSWORD, TOUCHLINE_URL=farm.service.url, TOUCHLINE_TOKEN=TOKEN)
        assert (handset.app.status, handset.app.signed_in) == ("Opened Item 25", "a\"d'a@example.com")


@each_platform
def test_a_trace_has_the_screen_its_tree_and_no_password(farm, handset, platform, tmp_path):
    with farm.open(handset, app_id=DEMO, trace="full") as phone:
        sign_in(phone)
        phone.save_trace(tmp_path / "trace.zip")
        trace = trace_of(phone)
    assert (trace.name, trace.platforms) == (DEMO, [platform]) and events(farm.client, trace.id, "frame")
    [tapped] = [
        each for each in events(farm.client, trace.id, "snapshot") if (each.action_id, each.after) == (5, False)
    ]
    [screen] = tapped.documents
    nodes = json.loads(content(farm.client, trace.id, screen.nodes))
    assert nodes[screen.states[0].node][2]["tl-line"] == 'button "Log in"'
    assert content(farm.client, trace.id, screen.screen).startswith(b"\xff\xd8")
    assert not any(PASSWORD[:5].encode() in each for each in entries(tmp_path / "trace.zip").values())
    logged = [event.console.text for event in events(farm.client, trace.id, "event")]
    assert ("Welcome, ada@example.com" in logged) == (platform == "android")


@on_android
def test_two_runs_are_compared_and_playwrights_viewer_shows_one(farm, handset, viewer, tmp_path):
    for name, email in [("other.zip", "bob@example.com"), ("viewer/trace.zip", "ada@example.com")]:
        handset.reset()
        with farm.open(handset, app_id=DEMO, trace="full") as phone:
            sign_in(phone, email)
            phone.save_trace(tmp_path / name)
    assert 'text "Welcome, bob@example.com"' in cli(
        "compare", tmp_path / "other.zip", tmp_path / "viewer/trace.zip", status=1
    )
    shown, url = viewer
    shown.goto(url)
    shown.locator(".action-title").nth(4).click()
    screen = shown.frame_locator("iframe.snapshot-visible")
    expect_in_viewer(screen.get_by_title('button "Log in"')).to_be_visible()
    expect_in_viewer(screen.locator("img")).to_have_js_property("complete", True)


@on_android
def test_the_dashboard_shows_a_screen_with_its_tree(farm, handset, ui):
    with farm.open(handset, app_id=DEMO, trace="full") as phone:
        sign_in(phone)
        box, trace = phone.get_by_role("switch").bounding_box(), trace_of(phone)
    visit(ui, farm.service, f"traces/{trace.id}")
    tree, picked = ui.get_by_role("group", name="Elements"), ui.get_by_role("region", name="Picked element")
    tree.get_by_text('button "Log in"').click()
    expect(picked).to_contain_text('get_by_role("button", name="Log in", exact=True)')
    expect(ui.get_by_role("region", name="Attributes")).to_contain_text(f"{DEMO}:id/submit")
    button(ui, "Containers").click()
    expect(tree).to_contain_text("android.widget.FrameLayout")
    button(ui, "Inspect").click()
    picture = ui.get_by_role("img", name="The recorded screen").bounding_box()
    zoom = picture.width / handset.rect.width
    ui.mouse.click(picture.x + (box.x + 20) * zoom, picture.y + (box.y + 20) * zoom)
    expect(picked).to_contain_text(f"id={DEMO}:id/remember")


def test_the_dashboard_shows_the_farm(lab, ui, tmp_path):
    android = lab.androids[0]
    with farming(tmp_path, pool_of(lab)) as farm, gateway(env=farm.service.env) as agent:
        visit(ui, farm.service, "devices")
        row = ui.get_by_role("article", name=f"Device {android.id}")
        expect(row).to_contain_text(re.compile("Pixel 8.*android 14.*free", re.DOTALL))
        with farm.open(android):
            expect(row).to_contain_text("leased")
        row.get_by_role("button", name="Drain").click()
        expect(row).to_contain_text("draining")
        opened = agent.later("open_session", platform="android", capabilities={"device_id": android.id})
        expect(ui.get_by_role("list", name="Queue")).to_contain_text(f"android {android.id}")
        row.get_by_role("button", name="Resume").click()
        assert android.id in opened.result()
        farm.file.write_text("[pool]")
        expect(ui.get_by_role("alert")).to_contain_text("did you mean pools?")


def test_the_mobile_fixture_on_both_platforms(farm, lab, pytester, monkeypatch):
    monkeypatch.setenv("TOUCHLINE_TOKEN", TOKEN)
    pytester.makeini(
        f"[pytest]\ntouchline_app_id = {DEMO}\ntouchline_platform = android ios\ntouchline_url = {farm.service.url}"
    )
    pytester.makepyfile("""
        def test_opening_the_form(mobile):
            mobile.get_by_text("Form").tap()
            assert mobile.info.platform == "android"
    """)
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*Touchline: mobile*", "screenshot: *mobile.png", '*textbox "Name"*'])
    assert [phone.session for phone in lab.phones if phone.app.screen == "form"] == [None, None]
