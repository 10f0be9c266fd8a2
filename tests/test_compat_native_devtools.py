"""`--compat native-devtools`, on X11 and against a stand-in for an app that has AppDebugKit."""

import contextlib
import json
import re
import shutil

import debug_kit
import pytest
from agents import gateway
from desktops import APPS, PYTHON, form_arguments, group
from rig import eventually, need

CHANGED = "notifications/tools/list_changed"


@pytest.fixture
def agent(data):
    with gateway("--compat", "native-devtools") as connected:
        yield connected


@pytest.fixture
def launch(users_seat, agent):
    """Starts an app as its user would, and gives its window."""
    need(shutil.which("tesseract"), "tesseract")
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            pid = stack.enter_context(group([PYTHON, *arguments], users_seat.env)).pid
            eventually(lambda: any(each["owner_pid"] == pid for each in agent.json("list_windows")))
            return next(each for each in agent.json("list_windows") if each["owner_pid"] == pid)

        yield start


def shows(agent, text):
    eventually(lambda: text in [each["text"] for each in agent.json("find_text", text=text)], seconds=30)
    return agent.json("find_text", text=text)[0]


def test_a_text_is_found_and_clicked_and_a_field_typed_into(launch, agent):
    window = launch(*form_arguments("gtk3"))
    label = shows(agent, "Name")
    assert label["confidence"] == 1 and label["bounds"]["x"] < label["x"] < window["bounds"]["x"] + 420
    agent("click", x=window["bounds"]["x"] + 120, y=label["y"])
    agent("type_text", text="wrong")
    agent("press_key", key="a", modifiers=["command"])
    agent("type_text", text="Zoë!")
    agent("press_key", key="delete")
    save = agent.json("find_text", query="save")[0]
    agent("click", x=save["x"], y=save["y"])
    shows(agent, "Saved Zoë, Small")
    assert agent.json("find_text", text="nowhere to be seen", window_id=window["id"]) == []

    image, metadata, texts = agent.content("take_screenshot", window_id=window["id"])
    assert image.size == (window["bounds"]["width"], window["bounds"]["height"])
    assert json.loads(metadata)["screenshot_window_id"] == window["id"]
    x, y = map(int, re.search(r'"Cancel" at \((\d+), (\d+)\)', texts).groups())
    agent("click", x=x, y=y)
    shows(agent, "Discard the order?")


def test_the_four_forms_of_coordinates_and_the_rest_of_the_mouse(launch, agent):
    window = launch(str(APPS / "sketch.py"))
    left, top = window["bounds"]["x"], window["bounds"]["y"]
    region = {"x": left - 50, "y": top - 40, "width": 200, "height": 150}
    image, metadata = agent.content("take_screenshot", mode="region", **region, include_ocr=False)
    metadata = json.loads(metadata)
    assert image.size == (200, 150)
    assert metadata == {"screenshot_origin_x": left - 50, "screenshot_origin_y": top - 40, "screenshot_scale": 1.0}
    doubled = {**metadata, "screenshot_scale": 2.0}
    for act, title in [
        (lambda: agent("click", x=left + 10, y=top + 20, window_x=1), "click 1 at 10,20"),
        (lambda: agent("click", window_x=30, window_y=40, window_id=window["id"], button="right"), "click 2 at 30,40"),
        (lambda: agent("click", screenshot_x=100, screenshot_y=100, **metadata, button="center"), "click 4 at 50,60"),
        (lambda: agent("click", screenshot_x=240, screenshot_y=240, **doubled), "click 1 at 70,80"),
        (
            lambda: agent("click", screenshot_x=90, screenshot_y=100, screenshot_window_id=window["id"], click_count=2),
            "double click at 90,100",
        ),
        (lambda: agent("move_mouse", x=left + 5, y=top + 6), "move to 5,6"),
        (
            lambda: agent("drag", start_x=left + 9, start_y=top + 9, end_x=left + 99, end_y=top + 99, button="right"),
            "drag 9,9 to 99,99",
        ),
        (lambda: agent("scroll", x=left + 30, y=top + 30, delta_y=120), "wheel down at 30,30"),
        (lambda: agent("scroll", x=left + 31, y=top + 31, delta_y=-120), "wheel up at 31,31"),
    ]:
        act()
        eventually(lambda title=title: agent.json("list_windows")[0]["name"] == title, seconds=20)
    assert "window_x, window_y and window_id" in agent("click", screenshot_x=1, screenshot_y=1, fails=True)
    assert "needs x, y, width and height" in agent("take_screenshot", x=1, fails=True)
    assert agent.content("take_screenshot", include_ocr=False)[0].size == (1600, 1000)


def test_windows_apps_and_displays_are_listed_and_focused(launch, agent):
    first, second = launch(*form_arguments("gtk3")), launch(str(APPS / "sketch.py"))
    assert first | {"name": "Order form", "layer": 0, "is_on_screen": True} == first and isinstance(first["id"], int)
    assert [each["id"] for each in agent.json("list_windows", app_name=first["owner_name"])] == [first["id"]]
    for window, which in [
        (first, {"window_id": first["id"]}),
        (second, {"app_name": second["owner_name"]}),
        (first, {"pid": first["owner_pid"]}),
    ]:
        agent("focus_window", **which)
        app = {"name": window["owner_name"], "pid": window["owner_pid"], "bundle_id": None, "is_hidden": False}
        assert agent.json("list_apps")[0] == {**app, "is_active": True}
    [display] = agent.json("get_displays")["displays"]
    sizes = {"backing_scale_factor": 1.0, "pixel_width": 1600, "pixel_height": 1000}
    assert display == {
        "id": display["id"],
        "is_main": True,
        "bounds": {"x": 0, "y": 0, "width": 1600, "height": 1000},
        **sizes,
    }
    assert agent.notifications == []


@pytest.fixture
def app():
    with debug_kit.running(sends_descriptions=True) as running:
        yield running


def test_the_app_tools_are_listed_only_while_it_is_connected(agent, app):
    def listed():
        return [name for name in agent.tools() if name.startswith("app_")]

    assert "call app_connect" in agent("app_get_tree", fails=True)
    assert "example.shop" in agent("app_connect", url=app.url, expected_bundle_id="example.other", fails=True)
    assert (listed(), agent.notifications) == (["app_connect"], [])
    agent("app_connect", url=app.url, expected_bundle_id="example.shop", expected_app_name="seed shop")
    assert (len(listed()), agent.notifications) == (13, [CHANGED])
    agent("app_connect", url=app.url, expected_app_name="Another", fails=True)
    about = {"appName": "Seed Shop", "bundleId": "example.shop", "version": "2.1", "pid": 77}
    assert agent.json("app_get_info") == {**about, "mainWindowId": "window-1"}
    agent("app_disconnect")
    assert (listed(), agent.notifications) == (["app_connect"], [CHANGED] * 2)
    agent("app_connect", url=app.url)
    app.connections[-1].close()
    assert agent("app_get_tree", fails=True).startswith("SESSION_GONE")
    assert (listed(), agent.notifications) == (["app_connect"], [CHANGED] * 4)


def test_views_are_found_and_used_by_their_ids(agent, app):
    def shape(node):
        return {node["id"]: [shape(child) for child in node.get("children", [])]}

    agent("app_connect", url=app.url)
    assert shape(agent.json("app_get_tree", depth=-1)["root"]) == shape(app.root)
    assert shape(agent.json("app_get_tree", root_id="view-8", depth=1)["root"]) == {"view-8": [{"view-9": []}]}
    assert agent.json("app_query", selector=".NSButton") == {"elementId": "view-5"}
    assert agent.json("app_query", selector="TextField", all=True) == {"elementIds": ["view-2", "view-3", "view-4"]}
    assert agent.json("app_query", selector="[title=Submit]") == {"elementId": None}
    save = agent.json("app_query", selector="[title=Save]")["elementId"]
    told = {name: value for name, value in app.find(save).items() if value not in (None, [])}
    assert agent.json("app_get_element", element_id=save) == told
    agent("app_click", element_id=save, click_count=2)
    assert agent.json("app_get_element", element_id="view-4")["properties"]["stringValue"] == "Save x2"
    assert agent.content("app_screenshot", element_id=save)[1].getcolors() == [(2400, (255, 0, 0))]

    assert agent("app_type", text="x", clear_first=True, fails=True).startswith("NOT_FOUND")
    agent("app_focus", element_id="view-2")
    assert app.focused is app.name
    for arguments, value in [
        ({"text": "A"}, "A"),
        ({"text": "da", "element_id": "view-2"}, "Ada"),
        ({"text": "Bo", "clear_first": True}, "Bo"),
    ]:
        agent("app_type", **arguments)
        assert app.name["properties"]["stringValue"] == value
    # The kit itself would type into the field that has the focus.
    assert agent("app_type", text="lost", element_id="view-99", fails=True).startswith("NOT_FOUND")
    agent("app_type", text="8642", element_id="view-3", clear_first=True)
    assert app.name["properties"]["stringValue"] == "Bo" and "8642" not in agent("app_get_tree")
    agent("app_press_key", key="return", modifiers=["command"])
    assert app.status["properties"]["stringValue"] == "command+enter"

    agent("app_focus_window", window_id="window-2")
    windows = agent.json("app_list_windows")["windows"]
    assert [(each["title"], each["isKey"]) for each in windows] == [("About", True), ("Order", False)]
