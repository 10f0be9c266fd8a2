"""The platform appdebugkit, against a stand-in for an app that has the kit."""

import io
import re

import debug_kit
import pytest
from helpers import raises
from PIL import Image
from webdrivers import free_port

import touchline
from touchline import expect


@pytest.fixture(params=[False, True], ids=["objects", "descriptions"])
def app(request):
    with debug_kit.running(request.param) as running:
        yield running


@pytest.fixture
def shop(app, touchline_client):
    expected = {"expected_bundle_id": "example.shop", "expected_app_name": " seed SHOP "}
    with touchline_client.desktop("appdebugkit", url=app.url, **expected) as session:
        yield session


def test_views_are_read_as_any_other_tree(shop):
    lines = re.sub(r" \[ref=\w+\]", "", shop.snapshot().text).splitlines()
    assert lines[:4] == ['- textbox "Name"', '- textbox "PIN"', '- button "Save"', '- button "Send" [disabled]']
    assert lines[-1] == '- text "Ready"' and shop.info.backend == "Seed Shop 2.1"
    for selector in ("#save", '[title="Save"]', "testid=save", "text=Save"):
        assert shop.locator(selector).bounding_box() == touchline.v1.Rect(x=20, y=90, width=80, height=30)
    assert (shop.locator(".Secure").count(), shop.locator("TextField").count()) == (1, 3)
    assert shop.locator("#save").get_attribute("class") == "NSButton"
    with raises(touchline.InvalidSelectorError, "takes one term"):
        shop.locator("NSView > NSButton").click()
    assert [found.text for found in shop.find_text("gift").matches] == ["Gift wrap"]
    picture = Image.open(io.BytesIO(shop.locator("#save").screenshot()))
    assert (picture.size, picture.getcolors()) == ((80, 30), [(2400, (255, 0, 0))])


def test_input_goes_to_a_view_by_its_id(shop, app):
    name = shop.get_by_label("Name")
    name.fill('Zoë "日本" \\')
    name.press_sequentially("!")
    assert name.input_value() == 'Zoë "日本" \\!'
    name.fill("")
    shop.get_by_label("PIN").fill("8642")
    assert "8642" not in shop.snapshot().text and (name.input_value(), app.focused) == ("", app.pin)
    for act, said in [
        (lambda: shop.locator("#save").dblclick(), "Save x2"),
        (lambda: shop.get_by_text("Gift wrap").check(), "Gift wrap x1"),
        (lambda: shop.get_by_text("Row 9").click(), "Row 9 x1"),
        (lambda: shop.mouse.click(30, 100), "Click at [30, 200]"),
        (lambda: name.press("Meta+Shift+ArrowLeft"), "command+shift+left"),
    ]:
        act()
        expect(shop.get_by_text(said)).to_be_visible()
    shop.get_by_role("list").scroll("down", distance=500)
    with raises(touchline.NoEffectError, "already at the bottom"):
        shop.get_by_role("list").scroll("down")

    app.calls.clear()
    for act, kind, text in [
        (lambda: shop.get_by_text("Send").click(timeout=200), touchline.NotActionableError, "is disabled"),
        (lambda: shop.keyboard.press("F5"), touchline.UnsupportedError, "has no key F5"),
        (lambda: shop.locator("#save").hover(), touchline.UnsupportedError, "takes a mouse"),
        (lambda: shop.locator("#save").click(button="right"), touchline.UnsupportedError, "takes a mouse"),
        (lambda: shop.launch("Calculator"), touchline.UnsupportedError, "the platform desktop has"),
    ]:
        with raises(kind, text):
            act()
    assert not [call for call in app.calls if call.startswith("Input.")]


def test_text_for_a_view_that_has_gone_goes_nowhere_else(shop, app):
    answer = app.answer

    def lose_the_field_once_it_has_the_focus(method, params):
        reply = answer(method, params)
        if method == "Input.focus":
            app.root["children"].remove(app.name)
            app.focused = app.pin
        return reply

    app.answer = lose_the_field_once_it_has_the_focus
    with pytest.raises(touchline.NoEffectError):
        shop.get_by_label("Name").fill("stray")
    assert app.pin["properties"]["stringValue"] == ""


def test_windows_are_listed_focused_and_resized(shop, app):
    [own] = shop.apps()
    assert (own.name, own.bundle_id, own.pid, own.window_ids) == ("Seed Shop", "example.shop", 77, list(app.windows))
    save = re.search(r'"Save" \[ref=(\w+)', shop.snapshot().text)[1]
    assert shop.focus_window(title="About").active
    expect(shop.get_by_role("button", name="OK")).to_be_visible()
    with pytest.raises(touchline.StaleRefError):
        shop.locator(save).click()
    assert shop.move_window(size=(320, 240)).bounds.width == 320

    app.connections[0].close()
    with raises(touchline.SessionGoneError, "the app has closed its connection"):
        shop.snapshot()


def test_another_app_is_not_taken_for_the_one_expected(app, touchline_client):
    for expected in ({"expected_bundle_id": "Example.Shop"}, {"expected_app_name": "Seed"}):
        with raises(touchline.NotFoundError, 'is "Seed Shop" ("example.shop"), not'):
            touchline_client.desktop("appdebugkit", url=app.url, **expected)
    assert set(app.calls) == {"Runtime.getInfo"}
    with raises(touchline.UnavailableError, "or use the platform desktop"):
        touchline_client.desktop("appdebugkit", url=f"ws://127.0.0.1:{free_port()}")
    with raises(touchline.InvalidArgumentError, "are for the platform appdebugkit"):
        touchline_client.desktop(url=app.url)
