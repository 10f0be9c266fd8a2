"""Actions on the demo app, judged by what the simulated device says has happened."""

import re
import shutil

import pytest
from farming import DEMO, each_platform, on_android, on_ios
from phones.demo import AWKWARD_LABELS
from rig import need

from touchline import (
    AmbiguousError,
    InvalidArgumentError,
    InvalidSelectorError,
    NoEffectError,
    NotActionableError,
    NotFoundError,
    StaleRefError,
    UnsupportedError,
    expect,
    v1,
)

TEXTS = ["Zoë 世界 🌱", "שלום", '"it\'s" $(id) `x` %s & <b>', "ends in \\n", "  spaced  "]


def touches(handset):
    return [event for event in handset.app.events if event[0] != "key"]


def sources(handset):
    return sum("source" in str(request) for request in handset.requests)


@each_platform
def test_signing_in(phone, handset):
    phone.get_by_role("button", name="Sign in").tap()
    submit = phone.get_by_role("button", name="Log in")
    with pytest.raises(NotActionableError, match="disabled"):
        submit.tap(timeout=1)
    phone.get_by_label("Email").fill("ada@example.com")
    phone.get_by_placeholder("Password").fill("correct ")
    phone.get_by_placeholder("Password").press_sequentially("horse")
    phone.get_by_role("switch").check()
    assert "horse" not in phone.snapshot().text
    # The reply waits for the spinner to go.
    assert '+ text "Welcome, ada@example.com"' in submit.tap(observe=True).changes.text
    assert (handset.app.signed_in, handset.app.password, handset.app.remember) == (
        "ada@example.com",
        "correct horse",
        True,
    )


@each_platform
def test_text_stays_text(phone, handset):
    handset.show("form")
    name = phone.get_by_label("Name")
    for text in TEXTS:
        name.fill(text)
        assert (handset.app.full_name, name.input_value()) == (text, text)
    name.clear()
    name.press_sequentially("ab")
    name.press("Backspace")
    phone.keyboard.type("cd")
    name.press("Enter")
    assert (handset.app.full_name, handset.app.events[-1]) == ("acd", ("enter", "Name"))


@each_platform
def test_a_form_is_filled_in_and_saved_from_under_the_keyboard(phone, handset):
    handset.show("form")
    phone.get_by_label("Terms").check()
    phone.get_by_role("combobox").select_option("Large")
    phone.get_by_role("slider").fill("80")
    phone.get_by_label("Name").tap()
    phone.keyboard.type("Ada")
    assert handset.keyboard_shown
    phone.get_by_role("button", name="Save").tap()
    assert handset.app.saved == {"full_name": "Ada", "code": "", "terms": True, "size": "Large", "volume": 80}


@each_platform
def test_a_control_that_does_not_take_its_value_is_no_success(phone, handset):
    handset.show("form")
    for attempt in (
        lambda: phone.get_by_label("Locked").fill("x", timeout=500),
        lambda: phone.get_by_label("Code").fill("123456", timeout=500),
        lambda: phone.get_by_label("Stuck").check(timeout=500),
    ):
        with pytest.raises(NoEffectError) as failure:
            attempt()
        assert failure.value.input_sent
    assert touches(handset).count(("tap", "Stuck")) == 1


@each_platform
def test_a_touch_lands_on_its_target_or_is_not_sent(phone, handset):
    handset.show("tricky")
    phone.get_by_role("button", name="Slide").tap()
    for under in (phone.get_by_role("button", name="Under"), phone.get_by_text("Under")):
        with pytest.raises(NotActionableError, match=r"covered by .*Cookies"):
            under.tap(timeout=300)
    with pytest.raises(AmbiguousError):
        phone.get_by_role("button", name="Twin").tap()
    labels = ["Accept", "Under", "Continue", *AWKWARD_LABELS]
    for label in labels:
        phone.get_by_text(label, exact=True).tap()
    assert touches(handset) == [("tap", label) for label in ["Slide", *labels]]


@each_platform
def test_a_ref_never_passes_to_the_row_that_moves_up(phone, handset):
    handset.show("list")
    delete = phone.locator(re.search(r'"Delete" near "Item 2" \[ref=(\w+)', phone.snapshot().text)[1])
    changes = delete.tap(observe=True).changes.text
    assert "Item 3" not in changes
    with pytest.raises(StaleRefError):
        delete.tap(timeout=300)
    assert handset.app.items[:3] == ["Item 1", "Item 3", "Item 4"]


@each_platform
def test_a_far_row_is_scrolled_to_and_tapped_beside_what_floats(phone, handset):
    handset.show("list")
    row = phone.get_by_role("button", name="Item 60", exact=True)
    row.scroll_until_visible()
    row.tap()
    assert (handset.app.status, len(handset.app.items)) == ("Opened Item 60", 60)
    with pytest.raises(NotFoundError, match="up to the bottom"):
        phone.get_by_text("Item 61").scroll_until_visible()
    assert 'Item 1"' not in phone.snapshot(viewport_only=True, max_chars=0).text


@each_platform
def test_a_pixel_of_a_screenshot_is_a_place_on_the_screen(phone, handset):
    handset.show("gestures")
    box = phone.get_by_text("Card B").bounding_box()
    shot = phone.api.page.screenshot(v1.ScreenshotRequest(max_side=400))
    zoom = shot.size.width / phone.device_info().screen.width
    point = v1.Point(x=(box.x + 5) * zoom, y=(box.y + box.height / 2) * zoom)
    phone.api.gesture.click(v1.ClickRequest(position=v1.Position(point=point, space="screenshot")))
    assert touches(handset) == [("tap", "Card B")]
    with pytest.raises(InvalidArgumentError, match="outside"):
        phone.tap(5000, 10)


@each_platform
def test_alerts(phone, handset):
    handset.show("tricky")
    with pytest.raises(NotFoundError, match="no alert"):
        phone.accept_dialog(timeout=1)
    assert "Delete everything?" in phone.get_by_text("Ask").tap(observe=True).changes.text
    assert phone.get_by_role("button", name="Ask").count() == 0
    assert phone.dismiss_dialog().message == "Delete everything?"
    assert handset.app.status == "Kept"
    phone.get_by_text("Prompt").tap()
    phone.accept_dialog("Zoë")
    assert handset.app.status == "Hello, Zoë"


@each_platform
def test_the_page_source_is_fetched_no_more_than_is_safe(phone, handset):
    """One look finds a target and one before it shows it at rest. Two after it show that the screen has settled."""
    handset.show("gestures")
    for action, most in [
        (phone.snapshot, 1),
        (phone.get_by_text("Pad").tap, 1),
        (lambda: phone.get_by_text("Pad").long_press(duration=600, observe=True), 3),
        (lambda: expect(phone.get_by_test_id("status")).to_have_text("long press"), 1),
        (lambda: phone.tap(100, 200), 0),
    ]:
        before = sources(handset)
        action()
        assert most - 1 <= sources(handset) - before <= most


@on_android
def test_the_log_is_the_console_and_a_crash_is_news(phone, handset):
    handset.show("tricky")
    handset.log("W", "Battery", "low")
    events = phone.get_by_text("Crash").tap(observe=True).changes.events
    assert ["Crash was tapped" in event.console.text for event in events] == [True]
    assert [(each.source, each.text) for each in phone.console_messages(contains="low")] == [("Battery", "low")]


@on_android
def test_a_webview_takes_css_and_the_native_screen_stays_in_reach(phone, handset):
    need(shutil.which("chromedriver"), "chromedriver")
    with pytest.raises(NotFoundError, match="there are NATIVE_APP"):
        phone.switch_context("webview", timeout=1)
    phone.get_by_text("Web").tap()
    assert phone.switch_context("webview", timeout=60_000) == f"WEBVIEW_{DEMO}" == phone.current_context()
    phone.locator("#name").fill("Zoë 🌱")
    assert "Greeter" in phone.snapshot().text
    assert '+ text "Hello, Zoë 🌱"' in phone.locator("button#go").tap(observe=True).changes.text
    assert phone.evaluate("document.title") == "Greeter"
    assert phone.app_state() == "foreground"
    phone.get_by_role("link", name="Next page").tap()
    expect(phone.get_by_role("heading")).to_have_text("Second page")
    phone.switch_context("native")
    phone.locator("~Navigate up").tap()
    assert handset.app.screen == "home"


@on_android
def test_a_bad_native_selector_is_named(phone):
    for selector in ("android=new UiSelector().nothing(", "//*[", "-ios predicate string:name == 'a'"):
        with pytest.raises(InvalidSelectorError):
            phone.locator(selector).tap()


@on_ios
def test_an_iphones_own_commands(phone, handset):
    phone.set_orientation("landscape")
    phone.lock()
    assert (handset.orientation, handset.locked) == ("LANDSCAPE", True)
    phone.unlock()
    phone.set_location(-33.5, 151.25)
    phone.set_clipboard("héllo")
    assert (phone.location().latitude, handset.clipboard, handset.locked) == (-33.5, "héllo".encode(), False)
    phone.press_button("home")
    assert handset.foreground is handset.launcher
    for lacking in (
        phone.open_notifications,
        phone.shake,
        lambda: phone.press_button(4),
        phone.get_by_text("Demo").hover,
    ):
        with pytest.raises(UnsupportedError):
            lacking()


@on_android
def test_bad_arguments_are_refused_before_anything_is_sent(phone, handset):
    for attempt, cause in [
        (lambda: phone.activate_app("a; reboot"), "not a package name"),
        (lambda: phone.open_deep_link("no url"), "not a URL"),
        (lambda: phone.set_location(91, 0), "latitude"),
        (lambda: phone.pinch(0), "scale"),
        (lambda: phone.long_press(10, 10, duration=60_000), "at most"),
        (lambda: phone.press_button("turbo"), "volume_up"),
    ]:
        with pytest.raises(InvalidArgumentError, match=cause) as failure:
            attempt()
        assert not failure.value.input_sent
    with pytest.raises(NotFoundError, match="not installed"):
        phone.activate_app("com.example.absent")
    assert handset.app.events == []


@on_android
def test_a_deep_link_stays_one_argument(phone, handset):
    link = "demo://form?a=1&b='x';echo=(\"$HOME\"|`é`)\\#end"
    phone.open_deep_link(link + " ")
    assert handset.app.screen == "form" and handset.last_link == link + "%20"
    with pytest.raises(NoEffectError):
        phone.open_deep_link("nobody://home")
