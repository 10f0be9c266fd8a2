"""Real GTK 3, GTK 4 and Qt apps, each on a private display: by accessibility, by OCR and by coordinates."""

import io
import re

import pytest
from desktops import APPS, FORMS, PYTHON, app_env, form, need_desktop
from helpers import raises
from PIL import Image
from rig import eventually

import touchline
from touchline import expect

# More characters than a keyboard has spare keys.
WORLD = "Zoë's Ünïcode: ΑΩ Привет 春眠不覚暁処処聞啼鳥夜来風雨声花落知多少 한글 🙂 👨‍👩‍👧 e\u0301 <\\>"
each_toolkit = pytest.mark.parametrize("toolkit", FORMS)


@pytest.fixture(autouse=True)
def programs():
    need_desktop("tesseract", "gnome-calculator", "featherpad", "zenity")


@pytest.fixture
def order(desktop, toolkit, tmp_path):
    desktop.launch(**form(toolkit, tmp_path))
    return desktop


@pytest.fixture
def sketch(desktop, tmp_path):
    return desktop.launch(PYTHON, args=[str(APPS / "sketch.py")], env=app_env(tmp_path))


def button(desktop, name):
    return desktop.get_by_role("button", name=name, exact=True)


def titled(desktop, title):
    eventually(lambda: title in [window.title for window in desktop.windows()], seconds=20)


def test_the_calculator_computes_by_role_and_name(desktop, tmp_path):
    desktop.launch("gnome-calculator", env=app_env(tmp_path))
    snapshot = desktop.snapshot().text
    assert '- button "7" [ref=' in snapshot and "Gtk" not in snapshot and "[disabled]" not in snapshot
    for name in "77\N{MULTIPLICATION SIGN}6=":
        button(desktop, name).click()
    expect(desktop.get_by_role("textbox").first).to_have_value("462")

    button(desktop, "Basic").click()
    desktop.get_by_role("menuitemradio", name="Advanced").click()
    unit = desktop.get_by_role("combobox").nth(1)
    unit.select_option("Gradians")
    expect(unit).to_have_value("Gradians")


@each_toolkit
def test_any_text_is_typed_and_read_back_exactly(order):
    name, notes = order.get_by_label("Name"), order.get_by_label("Notes")
    name.fill(WORLD)
    assert name.input_value() == WORLD
    notes.fill("one\n\ttwo")
    name.press_sequentially(" ¿más?")
    order.keyboard.type(" 日本語")
    assert (name.input_value(), notes.input_value()) == (f"{WORLD} ¿más? 日本語", "one\n\ttwo")
    name.press("ControlOrMeta+a")
    order.keyboard.press("Backspace")
    expect(name).to_have_value("")


@each_toolkit
def test_a_form_is_the_same_in_each_toolkit(order, toolkit):
    lines = [re.sub(r" \[ref=\w+\]", "", line.strip()) for line in order.snapshot().text.splitlines()]
    shared = ['- window "Order form"', '- textbox "Name"', '- slider "Amount" [value="0"]', '- checkbox "Gift wrap"']
    assert {*shared, "- list [scrollable]", '- button "Send" [disabled]', '- text "Ready"'} <= set(lines)

    assert '~ checkbox "Gift wrap"' in order.get_by_label("Gift wrap").check(observe=True).changes.text
    order.get_by_role("slider").fill("42")
    order.get_by_label("Password").fill("hunter2")
    snapshot = order.snapshot().text
    assert '[value="42"]' in snapshot and "[filled]" in snapshot and "hunter2" not in snapshot
    with raises(touchline.NotActionableError, "is disabled"):
        button(order, "Send").click(timeout=300)
    with raises(touchline.NoEffectError, 'holds "100", not "200"'):
        order.get_by_role("slider").fill("200")

    order.get_by_label("Name").fill("Ada")
    if toolkit == "gtk4":
        assert "no accessibility tree" in order.get_by_role("combobox").click(observe=True).changes.text
        with raises(touchline.NotActionableError, "an open menu"):
            button(order, "Save").click(timeout=300)
        order.locator("ocr=Large").click()
    else:
        order.get_by_role("combobox").select_option("Large")
    button(order, "Save").click()
    expect(order.get_by_text("Saved Ada, Large")).to_be_visible()


@each_toolkit
def test_a_list_is_scrolled_to_its_rows(order):
    for number in (33, 2):
        button(order, f"Item {number}").click(timeout=30_000)
        expect(order.get_by_text(f"Chose item {number}", exact=True)).to_be_visible()
    order.get_by_role("list").scroll("down", distance=6000)
    with raises(touchline.NoEffectError, "already at the bottom"):
        order.get_by_role("list").scroll("down")


@each_toolkit
def test_a_modal_dialog_keeps_input_from_its_window(order):
    button(order, "Cancel").click()
    expect(order.get_by_role("dialog", name="Confirm")).to_be_visible()
    assert "Save" not in order.snapshot().text
    with raises(touchline.NotActionableError, 'covered by dialog "Confirm"'):
        order.locator("text=Save").click(timeout=300)
    order.locator("ocr=Discard").click()
    expect(order.get_by_text("Discarded")).to_be_visible()


@each_toolkit
def test_an_app_that_is_drawn_twice_as_large_is_hit(touchline_client, toolkit, tmp_path):
    large = form(toolkit, tmp_path, GDK_SCALE="2", QT_SCALE_FACTOR="2")
    with touchline_client.desktop(**large, private_display=True, screen_size=(1600, 1400)) as desktop:
        button(desktop, "Item 3").click()
        expect(desktop.get_by_text("Chose item 3")).to_be_visible()


def test_an_editor_saves_through_its_menu_and_its_dialog(desktop, tmp_path):
    desktop.launch("featherpad", env=app_env(tmp_path))
    desktop.get_by_role("textbox").first.press_sequentially("première ligne\n二行目")
    desktop.get_by_role("menuitem", name="File").click()
    desktop.get_by_role("menuitem", name="Save As").click()
    desktop.get_by_role("textbox", name="File name").fill(str(tmp_path / "note.txt"), submit=True)
    expect(desktop.get_by_role("window", name="note.txt")).to_be_visible()
    assert (tmp_path / "note.txt").read_text().strip() == "première ligne\n二行目"

    desktop.keyboard.type("more")
    with raises(touchline.NoEffectError, "may be asking something"):
        desktop.quit(timeout=500)
    desktop.quit(force=True)
    assert desktop.windows() == []


def test_an_app_without_accessibility_is_driven_by_ocr(desktop, tmp_path):
    ask = f'zenity --entry --title=Sowing --text="Save which seed?" --ok-label=Save > {tmp_path}/answer'
    desktop.launch("sh", args=["-c", ask], env=app_env(tmp_path, NO_AT_BRIDGE="1"))
    for look in (desktop.snapshot, lambda: expect(button(desktop, "Save")).to_be_hidden()):
        with raises(touchline.UnsupportedError, "tells no accessibility tree; go by ocr="):
            look()
    found = desktop.find_text("save")
    assert (found.source, len(found.matches)) == ("ocr", 2)
    with raises(touchline.AmbiguousError, "2 elements"):
        desktop.locator("ocr*=save").click()
    assert desktop.locator("ocr=seed?").count() == 0
    desktop.keyboard.type("Basilic à 日本")
    desktop.locator("ocr=Save").click()
    eventually(lambda: (tmp_path / "answer").read_text() == "Basilic à 日本\n", seconds=20)


@pytest.mark.parametrize("toolkit", ["gtk3"])
def test_a_text_is_sought_by_accessibility_first(order):
    told, seen = order.find_text("GIFT"), order.find_text("gift wrap", source="ocr")
    assert (told.source, [match.text for match in told.matches], seen.source) == ("accessibility", ["Gift wrap"], "ocr")
    place = seen.matches[0].bounds
    order.mouse.click(place.x + place.width / 2, place.y + place.height / 2)
    expect(order.get_by_label("Gift wrap")).to_be_checked()
    assert order.find_text("Item 40").matches == []
    assert "Cancel" in [text.text for text in order.capture(window=order.windows()[0], ocr=True).texts]


def test_each_form_of_coordinates_gets_to_the_same_point(desktop, sketch):
    window = desktop.move_window(position=(200, 100), size=(400, 300))
    assert window.bounds == touchline.v1.Rect(x=200, y=100, width=400, height=300)
    region = desktop.capture(region=(150, 50, 200, 200))
    assert (region.area.x, region.scale, Image.open(io.BytesIO(region.image)).size) == (150, 1, (200, 200))
    half = desktop.api.page.screenshot(touchline.v1.ScreenshotRequest(window_id=window.id, max_side=200))
    assert half.scale == 0.5
    for mouse, point, expected in [
        (desktop.mouse, (210, 120), "10,20"),
        (desktop.mouse_in(window), (30, 40), "30,40"),
        (desktop.mouse_on(region), (100, 110), "50,60"),
        (desktop.mouse_on(half), (35, 40), "70,80"),
        (desktop.mouse_in(window, scale=0.5), (45, 50), "90,100"),
    ]:
        mouse.click(*point)
        titled(desktop, f"click 1 at {expected}")

    # The latest screenshot was of the window, so its pixels follow that.
    desktop.move_window(position=(500, 300))
    latest = touchline.v1.Position(point=touchline.v1.Point(x=5, y=5), space="screenshot")
    desktop.api.gesture.click(touchline.v1.ClickRequest(position=latest))
    titled(desktop, "click 1 at 10,10")


def test_the_mouse_does_all_that_a_hand_does(desktop, sketch):
    mouse = desktop.mouse_in()
    for act, title in [
        (lambda: mouse.move(5, 6), "move to 5,6"),
        (lambda: mouse.click(20, 20, button="right", modifiers=["Control"]), "click 2 with keys at 20,20"),
        (lambda: mouse.click(40, 40), "click 1 at 40,40"),
        (lambda: mouse.click(40, 41), "click 1 at 40,41"),
        (lambda: mouse.click(60, 60, click_count=2), "double click at 60,60"),
        (lambda: mouse.drag((10, 10), (200, 150)), "drag 10,10 to 200,150"),
        (lambda: mouse.scroll("down", at=(30, 30)), "wheel down at 30,30"),
    ]:
        act()
        titled(desktop, title)


def test_input_goes_to_the_selected_app_whatever_covers_it(desktop, tmp_path):
    first, second = (desktop.launch(**form(toolkit, tmp_path)) for toolkit in ("gtk3", "qt"))
    for window in (first, second):
        desktop.move_window(window, position=(100, 100), size=(500, 600))
    assert [(app.name, app.selected) for app in desktop.apps()] == [("form-qt", True), ("form-gtk3", False)]
    with raises(touchline.AmbiguousError, "more than one window has the title"):
        desktop.focus_window(title="Order")
    desktop.get_by_label("Name").fill("for")
    # A screenshot brings the other window to the front, and selects nothing.
    desktop.capture(window=first)
    assert desktop.windows()[0].id == first.id
    desktop.keyboard.type(" Qt")
    desktop.capture(window=first)
    button(desktop, "Save").click()
    expect(desktop.get_by_text("Saved for Qt, Small")).to_be_visible()

    desktop.close_window()
    for stray in (lambda: desktop.keyboard.type("stray"), lambda: button(desktop, "Save").click(timeout=300)):
        with raises(touchline.TabClosedError, "no window on the screen; launch an app, or focus a window"):
            stray()
    assert desktop.focus_window(app="FORM-gtk3").active
    expect(desktop.get_by_label("Name")).to_have_value("")
    expect(desktop.get_by_text("Ready")).to_be_visible()


def launch_trap(desktop, home, script, *args):
    desktop.launch(PYTHON, args=[str(APPS / script), *args], env=app_env(home))


@pytest.mark.parametrize("version", ["3", "4"])
def test_gtk_does_not_hide_where_a_click_would_go(desktop, version, tmp_path):
    launch_trap(desktop, tmp_path, "traps_gtk.py", version)
    for twin in "ABCA":
        button(desktop, f"Delete {twin}").click()
        expect(desktop.get_by_text(f"Did Delete {twin}")).to_be_visible()
    for tab in ("Two", "One"):
        desktop.get_by_role("tab", name=tab).click()
    expect(button(desktop, "In Two")).to_be_hidden()
    button(desktop, "In One").click()
    expect(desktop.get_by_text("Did In One")).to_be_visible()
    with raises(touchline.NotActionableError, 'covered by text "Loading"'):
        button(desktop, "Under").click(timeout=1000)
    desktop.get_by_role("spinbutton").press_sequentially("1")
    expect(desktop.get_by_role("spinbutton")).to_have_value("71")


def test_qt_does_not_hide_where_input_would_go(desktop, tmp_path):
    launch_trap(desktop, tmp_path, "traps_qt.py")
    desktop.get_by_label("Fruit").fill("apr")
    with raises(touchline.NotActionableError, "an open menu"):
        desktop.get_by_label("Count").press_sequentially("5", timeout=300)
    desktop.keyboard.press("Escape")
    desktop.get_by_label("Count").fill("7")
    desktop.get_by_role("combobox").select_option("Option 70", timeout=30_000)
    for row in (40, 3):
        desktop.get_by_role("cell", name=f"Row {row}", exact=True).click(timeout=30_000)
        expect(desktop.get_by_text(f"Did row {row}")).to_be_visible()
    desktop.get_by_role("tab", name="Two").click()
    expect(desktop.locator("role=tab[selected]")).to_have_text("Two")
    with raises(touchline.NotActionableError, "is covered by"):
        button(desktop, "Behind").click(timeout=300)
