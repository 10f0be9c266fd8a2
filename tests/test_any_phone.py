"""The behaviour that any phone shows in its own Settings app. `make test-phone` runs this on a physical one."""

import io
import os

import pytest
from farming import SETTINGS
from PIL import Image

import touchline
from touchline import InvalidSelectorError, NotFoundError, StaleRefError, expect

PHYSICAL = os.environ.get("TEST_PHONE_PLATFORM", "").lower()


@pytest.fixture(params=[PHYSICAL] if PHYSICAL else SETTINGS)
def platform(request):
    return request.param


@pytest.fixture
def settings(request, platform):
    if PHYSICAL:
        client = request.getfixturevalue("touchline_client")
        chosen = {"appium_url": os.environ["TEST_PHONE_APPIUM"], "device_id": os.environ.get("TEST_PHONE_ID", "")}
    else:
        client, chosen = request.getfixturevalue("farm").client, {}
    phone = client.mobile(platform, app_id=SETTINGS[platform], trace="full", **chosen)
    phone.terminate_app()
    phone.activate_app()
    expect(phone.get_by_role("button").nth(3)).to_be_visible()
    yield phone
    phone.close(detach=False)


def rows(phone):
    """The named controls that are as wide as a row of a list, from the top down."""
    width = phone.device_info().screen.width
    listed = phone.selectors(viewport_only=True)
    return [
        each
        for each in listed
        if each.element.role == "button" and each.element.name and each.element.bounds.width > width * 0.8
    ]


def test_a_tap_reports_its_change_and_the_old_ref_goes_stale(settings):
    row = rows(settings)[3].element
    assert row.line in settings.snapshot(max_chars=0).text
    assert settings.locator(row.ref).tap(observe=True).changes.text
    with pytest.raises(StaleRefError):
        settings.locator(row.ref).tap(timeout=1000)


def test_each_listed_selector_finds_its_element_alone(settings):
    for row in rows(settings)[1:4]:
        assert row.selectors
        for each in row.selectors:
            assert settings.locator(each.selector).bounding_box() == row.element.bounds, each


def test_scrolling_away_and_back(settings):
    first = rows(settings)[1].element.name
    for _ in range(2):
        settings.swipe("up")
    assert first not in [row.element.name for row in rows(settings)]
    again = settings.get_by_role("button", name=first, exact=True)
    again.scroll_until_visible("up")
    assert first in [row.element.name for row in rows(settings)]
    with pytest.raises(NotFoundError):
        settings.get_by_text("No phone has this setting").scroll_until_visible()


def test_a_screenshot_is_the_screen_in_pixels(settings):
    info, row = settings.device_info(), rows(settings)[2].element
    whole, part = (
        Image.open(io.BytesIO(shot)) for shot in (settings.screenshot(), settings.locator(row.ref).screenshot())
    )
    assert whole.width == pytest.approx(info.screen.width * info.scale, rel=0.05)
    assert part.height / whole.width == pytest.approx(row.bounds.height / info.screen.width, abs=0.01)


def test_the_app_goes_and_comes(settings):
    settings.background_app()
    assert settings.app_state() in ("background", "suspended")
    settings.activate_app()
    assert settings.app_state() == "foreground"
    settings.terminate_app()
    assert settings.app_state() == "not_running"


def test_what_a_native_screen_lacks_is_said(settings):
    with pytest.raises(InvalidSelectorError, match="no CSS"):
        settings.locator("#save").tap()
    with pytest.raises(touchline.UnsupportedError):
        settings.evaluate("1 + 1")
