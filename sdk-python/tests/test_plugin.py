"""The pytest plugin, in pytest processes of its own."""

import pytest
from desktops import need_desktop
from rig import TOKEN

import touchline


@pytest.fixture
def suite(pytester):
    def run_suite(source, *flags):
        pytester.makepyfile(test_shop=source)
        return pytester.runpytest_subprocess("-v", *flags)

    return run_suite


def test_it_does_nothing_in_a_test_that_does_not_use_it(suite, pytester):
    source = """
        import sys, psutil, pytest

        @pytest.fixture
        def web():
            return "the project's own"

        def test_own_fixture(web):
            assert web == "the project's own"

        def test_fails():
            assert False

        def test_last():
            assert "touchline" not in sys.modules and not psutil.Process().children()
    """
    suite(source, "--touchline-platform=chromium", "--touchline-platform=firefox").assert_outcomes(passed=2, failed=1)
    assert not (pytester.path / "touchline-results").exists()


def test_a_failure_leaves_a_screenshot_and_a_snapshot_under_xdist(suite, pytester, site):
    source = """
        import pytest
        from touchline import expect

        @pytest.mark.parametrize("title", ["Seed order", "../a", "../a?", "世界" * 200])
        def test_title(web, title):
            web.goto("/")
            assert web.evaluate("localStorage.visits = +(localStorage.visits ?? 0) + 1") == 1
            expect(web).to_have_title(title, timeout=50)

        @pytest.fixture
        def signed_in(web):
            web.goto("/")
            web.get_by_label("Password").fill("x", timeout=50)

        def test_in_set_up(signed_in):
            pass
    """
    result = suite(source, "-n2", f"--touchline-base-url={site}")
    result.assert_outcomes(passed=1, failed=3, errors=1)
    result.stdout.fnmatch_lines(
        ['*Actual:   "Seed order"', "*Touchline: web*", "screenshot: *web.png", '- heading "Seed order"']
    )
    assert "_channel.py" not in result.stdout.str().split("ERRORS")[1]
    folders = list((pytester.path / "touchline-results").iterdir())
    assert len(folders) == 4
    for folder in folders:
        assert (folder / "web.png").read_bytes().startswith(b"\x89PNG")
        assert "Send order" in (folder / "web.txt").read_text()


def test_a_screen_that_cannot_be_captured_does_not_hide_the_failure(suite):
    result = suite("def test_closed(web):\n  web.close()\n  assert 1 == 2")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*assert 1 == 2", "no screenshot: *closed*"])


def test_each_platform_runs_the_fixture_that_it_suits(suite):
    need_desktop()
    source = "def test_web(web): assert web.info.platform == 'chromium'\ndef test_phone(mobile): pass\n"
    source += "def test_app(desktop): assert 'private' in desktop.info.backend"
    result = suite(source, *(f"--touchline-platform={name}" for name in ("Chromium", "mosaic", "ios", "chromium")))
    result.assert_outcomes(passed=2, errors=2)
    result.stdout.fnmatch_lines_random(
        ["*test_web?chromium? PASSED*", "*test_web?mosaic? ERROR*", "*test_phone?ios? ERROR*"]
    )
    result.stdout.fnmatch_lines(['*UnsupportedError: this service has no platform "mosaic"*'])


def test_settings_come_from_the_ini_file_and_from_a_fixture(suite, pytester, service, site, monkeypatch):
    monkeypatch.setenv("TOUCHLINE_TOKEN", TOKEN)
    pytester.makeini(
        f"[pytest]\ntouchline_url = {service.url}\ntouchline_base_url = {site}\ntouchline_platform = chromium"
    )
    source = """
        import psutil, pytest

        @pytest.fixture
        def touchline_browser_options(touchline_browser_options):
            return {**touchline_browser_options, "locale": "fr-FR"}

        def test_options(web):
            assert web.goto("/").status == 200 and web.evaluate("navigator.language") == "fr-FR"
            assert not psutil.Process().children()
    """
    suite(source).assert_outcomes(passed=1)
    with touchline.connect(service.url) as client:
        assert client.sessions() == []


def test_headed_opens_a_window(suite, display, full_browser, monkeypatch):
    monkeypatch.setenv("DISPLAY", display)
    source = "def test_window(web): assert 'Headless' not in web.evaluate('navigator.userAgent')"
    suite(source, "--touchline-headed").assert_outcomes(passed=1)


def test_it_lives_beside_pytest_playwright(suite, site):
    source = """
        import os, pytest

        @pytest.fixture(scope="session")
        def browser_type_launch_args():
            return {"executable_path": os.environ["TOUCHLINE_CHROMIUM"]}

        def test_both(page, web):
            page.goto("/")
            web.goto("/")
            assert page.title() == web.title() == "Seed order"
    """
    suite(source, "--browser=chromium", f"--base-url={site}").assert_outcomes(passed=1)
