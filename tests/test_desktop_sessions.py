"""Whose display it is, what may be started there, and each way in which a desktop fails."""

import os
import re
import signal
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from agents import gateway, ref
from desktops import APPS, PYTHON, app_env, enter, form, need_desktop, seat
from helpers import raises
from installed import COMMANDS
from rig import PROGRAM, TOKEN, eventually, have_exited, name_of, run, serving
from tracing import PASSWORD, actions, events, trace_of

import touchline
from touchline import expect


@pytest.fixture(autouse=True)
def programs(monkeypatch):
    need_desktop("tesseract", "setxkbmap", "xkbcomp")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "AT_SPI_BUS_ADDRESS", "XAUTHORITY"):
        monkeypatch.delenv(name, raising=False)


def test_one_session_has_a_display_at_a_time_across_services(users_seat, client):
    with client.desktop() as first, touchline.connect() as other:
        [screen] = first.displays()
        assert (screen.bounds.width, screen.bounds.height, screen.scale, screen.main) == (1600, 1000, 1, True)
        with raises(touchline.NoCapacityError, f"the display {users_seat.display} takes one session at a time"):
            other.desktop(display=f"{users_seat.display}.0", queue_timeout=200)
        with other.desktop(private_display=True, screen_size=(800, 600)) as apart:
            assert apart.displays()[0].bounds.width == 800
        waiting = ThreadPoolExecutor(1).submit(other.desktop)
        eventually(other.queue)
        first.close()
        assert waiting.result().windows() == []


def test_the_keyboard_is_left_as_it_was(users_seat, client, tmp_path):
    users_seat.run("setxkbmap", "de,ru")
    layout = users_seat.run("xkbcomp", users_seat.display, "-")
    with client.desktop(**form("gtk3", tmp_path)) as desktop:
        name = desktop.get_by_label("Name")
        name.press("CapsLock")
        name.fill("Zyß @€{} яд 日本")
        assert name.input_value() == "Zyß @€{} яд 日本"
        assert users_seat.run("xkbcomp", users_seat.display, "-") == layout

        # The app stops reading in the midst of a text that needs spare keys, and its session is closed.
        typing = ThreadPoolExecutor(1).submit(desktop.keyboard.type, "".join(map(chr, range(0x4E00, 0x6000))))
        eventually(lambda: users_seat.run("xkbcomp", users_seat.display, "-") != layout)
        os.kill(desktop.windows()[0].pid, signal.SIGSTOP)
    assert isinstance(typing.exception(), touchline.SessionGoneError)
    assert users_seat.run("xkbcomp", users_seat.display, "-") == layout


def test_a_drag_that_fails_lets_go_of_the_button(desktop, tmp_path):
    desktop.launch(PYTHON, args=[str(APPS / "sketch.py")], env=app_env(tmp_path))
    start = touchline.v1.Position(point=touchline.v1.Point(x=20, y=20), space="window")
    with raises(touchline.InvalidArgumentError, "is outside the screen"):
        desktop.api.gesture.drag(touchline.v1.DragRequest(source=start, delta=touchline.v1.Point(x=9000)))
    eventually(lambda: desktop.windows()[0].title == "drag 20,20 to 30,20", seconds=20)


def test_a_frozen_app_costs_one_timeout_and_gets_no_input(client, tmp_path):
    with client.desktop(**form("qt", tmp_path), private_display=True, trace="full") as desktop:
        healthy, frozen = desktop.windows()[0], desktop.launch(**form("gtk3", tmp_path))
        desktop.move_window(position=(0, 30))
        box = desktop.get_by_label("Gift wrap").bounding_box()
        os.kill(frozen.pid, signal.SIGSTOP)
        with raises(touchline.TimeoutError, "it is busy or frozen; wait, or quit it with force"):
            desktop.mouse.click(box.x + 10, box.y + 10)
        assert desktop.capture().image and len(desktop.windows()) == 2
        desktop.focus_window(healthy)
        desktop.get_by_label("Name").fill("not held up")

        os.kill(frozen.pid, signal.SIGCONT)
        desktop.focus_window(frozen)
        expect(desktop.get_by_label("Gift wrap")).not_to_be_checked()
        os.kill(frozen.pid, signal.SIGSTOP)
        desktop.quit(force=True)
        assert not psutil.pid_exists(frozen.pid) or have_exited([psutil.Process(frozen.pid)])


def test_bad_input_says_what_is_wrong(desktop, tmp_path):
    window = desktop.launch(**form("gtk3", tmp_path))
    invalid, missing = touchline.InvalidArgumentError, touchline.NotFoundError
    for attempt, kind, text in [
        (lambda: desktop.mouse.click(1440, 5), invalid, "(1440, 5) is outside the screen, which is 1440 x 900"),
        (lambda: desktop.mouse_in(window).click(5, 5000), invalid, "is outside the window"),
        (lambda: desktop.mouse_in(window, scale=-1).click(5, 5), invalid, "scale is a number above 0"),
        (lambda: desktop.capture(region=(2000, 0, 10, 10)), invalid, "lies outside the screen"),
        (lambda: desktop.capture(display_id="7"), missing, 'no display has the id "7"; there are 0'),
        (lambda: desktop.keyboard.press("Control+Entr"), invalid, "did you mean Enter?"),
        (lambda: desktop.mouse_in("12").click(5, 5), missing, 'it may have closed. Open: "Order form"'),
        (lambda: desktop.move_window(), invalid, "a position or a size is required"),
        (lambda: desktop.find_text(" "), invalid, "text is required"),
        (lambda: desktop.locator("#name").click(), touchline.InvalidSelectorError, "has no CSS selectors"),
        (lambda: desktop.evaluate("1"), touchline.UnsupportedError, "not a web page"),
        (lambda: desktop.launch("zenity --info"), missing, "its arguments go in args"),
        (
            lambda: desktop.launch("sh", args=["-c", "echo no >&2; exit 3"]),
            touchline.UnavailableError,
            "3, and said: no",
        ),
        (lambda: desktop.launch("sleep", args=["60"], timeout=300), touchline.TimeoutError, "opened no window"),
    ]:
        with raises(kind, text):
            attempt()
    too_small = touchline.v1.MoveWindowRequest(size=touchline.v1.Size(width=100, height=100))
    assert "the nearest that it takes" in desktop.api.device.move_window(too_small).outcome.note


def test_a_window_that_is_named_by_its_title_is_waited_for(desktop):
    in_turn = 'for title in One Two Three; do zenity --info --title "$title"; sleep 1; done'
    desktop.launch("sh", args=["-c", in_turn])
    desktop.close_window(title="One")
    desktop.close_window(title="Two", timeout=30_000)
    moved = desktop.move_window(title="Three", position=(40, 60), timeout=30_000)
    assert (moved.title, moved.bounds.x, moved.bounds.y) == ("Three", 40, 60)


def test_arguments_reach_a_program_as_they_are(desktop, tmp_path):
    title = "$(touch x) 'a' \"b\"; é"
    window = desktop.launch("zenity", args=["--info", f"--title={title}"], directory=tmp_path, env={"LANG": "C.UTF-8"})
    assert (window.title, list(tmp_path.iterdir())) == (title, [])


@pytest.mark.parametrize(
    ("variables", "kind", "text"),
    [
        ({}, touchline.UnavailableError, "there is no display; ask for a private one"),
        ({"WAYLAND_DISPLAY": "wayland-none"}, touchline.UnsupportedError, "what does work is a private display"),
        ({"DISPLAY": "nonsense"}, touchline.InvalidArgumentError, "is not an X display"),
    ],
)
def test_without_an_x_display_a_private_one_still_works(variables, kind, text, data, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with touchline.connect() as client:
        with raises(kind, text):
            client.desktop()
        with client.desktop(private_display=True) as desktop, raises(touchline.TabClosedError, "launch an app"):
            desktop.snapshot()


def test_without_a_bus_or_a_window_manager_ocr_still_works(data, monkeypatch, tmp_path):
    with seat(bus=False, manager=False) as bare:
        enter(bare, monkeypatch)
        assert "there is no accessibility bus" in run([PROGRAM, "doctor"])
        with touchline.connect() as client, client.desktop(**form("gtk3", tmp_path)) as desktop:
            with raises(touchline.UnavailableError, "install at-spi2-core"):
                desktop.snapshot()
            desktop.locator("ocr=Item 2").click()
            expect(desktop.locator("ocr=Chose item 2")).to_be_visible(timeout=30_000)

            bare.server.terminate()
            bare.server.wait()
            with raises(touchline.SessionGoneError, "the display has gone"):
                desktop.windows()


@pytest.mark.parametrize(
    ("variable", "text"), [("TESSERACT", "apt-get install tesseract-ocr"), ("OCR_LANGUAGES", "install its data for")]
)
def test_without_tesseract_accessibility_still_works(variable, text, data, monkeypatch, tmp_path):
    monkeypatch.setenv(f"TOUCHLINE_{variable}", "absent")
    with touchline.connect() as client, client.desktop(**form("qt", tmp_path), private_display=True) as desktop:
        assert desktop.find_text("gift").source == "accessibility"
        with raises(touchline.UnavailableError, text):
            desktop.locator("ocr=Save").click()


def test_a_shared_service_allows_only_what_its_operator_has(users_seat, data, tmp_path):
    file, denied = tmp_path / "touchline.toml", touchline.PermissionDeniedError
    file.touch()
    with serving(flags=["--config", file]) as service, touchline.connect(service.url, token=TOKEN) as client:
        for options, cure in [({}, "control = true"), ({"private_display": True}, "private_displays = true")]:
            with raises(denied, f"with {cure} under [desktop]"):
                client.desktop(**options)
        with raises(denied, 'app_urls = ["ws://127.0.0.1:0"]'):
            client.desktop("appdebugkit", url="ws://127.0.0.1:0")
        file.write_text('[desktop]\ncontrol = true\nlaunch = ["zenity"]\n')
        with client.desktop(app="zenity", args=["--info"]) as desktop:
            with raises(denied, 'launching "sh"'):
                desktop.launch("sh")
            with raises(denied, "env and directory"):
                desktop.launch("zenity", env={"GTK_MODULES": "other"})
    with gateway("--tools", "all") as agent:
        assert {"windows", "launch", "quit", "find_text"} <= set(agent.tools())


@pytest.mark.parametrize("ending", [None, signal.SIGKILL])
def test_nothing_outlives_a_private_display(ending, data, tmp_path):
    data.mkdir()
    (data / "touchline.toml").write_text('[desktop]\nprivate_displays = true\nlaunch = ["*"]\n')
    with serving() as service, touchline.connect(service.url, token=TOKEN) as client:
        desktop = client.desktop(**form("gtk4", tmp_path), private_display=True)
        desktop.snapshot()
        [app] = [psutil.Process(window.pid) for window in desktop.windows()]
        folder = app.environ()["XDG_RUNTIME_DIR"]
        theirs = [
            it for it in psutil.process_iter(["environ"]) if (it.info["environ"] or {}).get("XDG_RUNTIME_DIR") == folder
        ]
        programs = theirs + [it for it in psutil.Process(service.process.pid).children(True) if name_of(it) == "Xvfb"]
        assert {"Xvfb", "openbox", "dbus-daemon"} <= {name_of(program) for program in programs}
        service.process.send_signal(ending) if ending else desktop.close()
        eventually(lambda: have_exited(programs), seconds=20)


def test_a_trace_has_the_screen_its_tree_and_no_password(client, tmp_path):
    key = uuid.uuid4().hex
    with client.desktop(**form("gtk4", tmp_path, API_KEY=key), private_display=True, trace="full") as desktop:
        desktop.get_by_label("Password").fill(PASSWORD)
        desktop.get_by_role("button", name="Save").click()
        desktop.save_trace(tmp_path / "trace.zip")
        trace = trace_of(desktop)
    assert [action.method for action in actions(client, trace.id)] == ["CreateSession", "Fill", "Click"]
    assert trace.platforms == ["desktop"] and events(client, trace.id, "frame")
    assert all(snapshot.documents[0].screen.size for snapshot in events(client, trace.id, "snapshot"))
    with zipfile.ZipFile(tmp_path / "trace.zip") as archive:
        everything = b"".join(map(archive.read, archive.namelist()))
    assert b"Gift wrap" in everything and PASSWORD[:5].encode() not in everything and key.encode() not in everything


def test_an_agents_run_on_a_desktop_becomes_a_test(agent, project, tmp_path):
    assert "windows" not in agent.tools()
    launch = form("qt", tmp_path)
    capabilities = {"private_display": True, "screen_size": [2000, 1200]}
    home = agent("open_session", platform="desktop", app=launch["app"], args=launch["args"], capabilities=capabilities)
    assert "notifications/tools/list_changed" in agent.notifications and "windows" in agent.tools()
    assert '[value="Zoë"]' in agent("fill", target=ref(home, 'textbox "Name"'), value="Zoë")
    agent("fill", target=ref(home, 'textbox "Password"'), value=PASSWORD)
    assert 'role=button[name="Save"]' in agent("selectors", target=ref(home, 'button "Save"'))
    window = re.match(r'window (\d+) "Order form" of "form-qt"', agent("windows"))[1]
    assert "at 40,50" in agent("windows", action="move", window_id=int(window), x=40, y=50)
    assert agent("windows", action="displays") == "display 0 2000x1200 at 0,0, scale 1 [main]"

    x, y = map(int, re.search(r'"Gift wrap" at (\d+),(\d+)', agent("screenshot", ocr=True)).groups())
    assert "[checked]" in agent("click", x=x, y=y)
    found = re.fullmatch(r'1 by accessibility.*\n"Item 2" at (\d+),(\d+)', agent("find_text", text="item 2"))
    assert "Chose item 2" in agent("click", x=int(found[1]), y=int(found[2]), space="screen")
    assert 'dialog "Confirm"' in agent("click", target="ocr=Cancel")
    assert agent("windows", action="close", title="Confirm").startswith("closed")
    assert '- dialog "Note"' in agent("launch", app="zenity", args=["--info", "--title=Note"])
    assert agent("quit") == '"zenity" has quit'
    agent("windows", action="focus", window_id=window)
    agent("click", target="text=Save")
    agent("wait", text="Saved Zoë, Small")
    agent("wait", target="label=Gift wrap", state="checked")
    for name, command in COMMANDS.items():
        code = agent("trace", action="export_test", path=str(project.folder / name), overwrite=True)
        assert not re.search(rf"\be\d+\b|write this step|{window}", code) and PASSWORD[:5] not in code, code
        project.run(*command, name, PASSWORD=PASSWORD)
