"""Touchline's pytest plugin. Until a test uses one of its fixtures or the WebDriver endpoint, it does not even import `touchline`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import pytest

from . import _evidence, _selenium, _tests
from ._run import Run

if TYPE_CHECKING:
    from touchline import Client, Desktop, Page, Phone, Session

S = TypeVar("S", bound="Session")

# The platforms of each fixture, its default first. A platform that is not listed is a browser.
_FAMILIES = {"web": ["chromium"], "mobile": ["android", "ios"], "desktop": ["desktop", "appdebugkit"]}
_POLICIES = [
    "retain-on-failure",
    "on",
    "off",
    "retain-on-first-failure",
    "on-first-retry",
    "on-all-retries",
    "retain-on-failure-and-retries",
]
_RUN = pytest.StashKey[Run]()
_SESSIONS = pytest.StashKey[dict[str, "Session"]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("touchline")

    def add(name: str, purpose: str, *, ini: Any = "string", **option: Any) -> None:
        group.addoption(f"--touchline-{name.replace('_', '-')}", default=None, help=purpose, **option)
        parser.addini(f"touchline_{name}", purpose, type=ini)

    add(
        "platform",
        "run on this platform; repeat it for several (default: chromium)",
        ini="args",
        action="append",
        metavar="NAME",
    )
    add("headed", "show the browser's window", ini="bool", action="store_true")
    add("base_url", "where relative URLs start (default: --base-url, if a plugin adds that)", metavar="URL")
    add("app", "the app that a phone installs: a file, an .app folder or a URL", metavar="PATH")
    add("app_id", "the package name or bundle id of the app that a phone starts", metavar="ID")
    add("device_id", "the serial or UDID of the phone (default: any)", metavar="ID")
    add("url", "the service's address (default: TOUCHLINE_URL, or a private service)", metavar="URL")
    add("output", "where failed tests leave their screens (default: touchline-results)", metavar="DIR")
    add(
        "trace",
        f"which traces to keep: {', '.join(_POLICIES)} (default: TOUCHLINE_TRACE, or the first)",
        metavar="POLICY",
    )
    add("no_webdriver", "do not report tests that use the WebDriver endpoint", ini="bool", action="store_true")
    # For a rerun from the dashboard, which keeps all the other arguments.
    group.addoption("--touchline-only", help=argparse.SUPPRESS)


def pytest_configure(config: pytest.Config) -> None:
    policy = _setting(config, "trace") or os.environ.get("TOUCHLINE_TRACE") or _POLICIES[0]
    if policy not in _POLICIES:
        raise pytest.UsageError(f"Touchline's trace policy is one of {', '.join(_POLICIES)}, not {policy!r}")
    config.stash[_RUN] = Run(config, _setting(config, "url") or None, policy)
    config.pluginmanager.register(config.stash[_RUN])
    if not _setting(config, "no_webdriver"):
        config.add_cleanup(_selenium.watch(config.stash[_RUN].on_hub))


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if only := config.getoption("touchline_only"):
        config.hook.pytest_deselected(items=[item for item in items if _tests.id_of(item) != only])
        items[:] = [item for item in items if _tests.id_of(item) == only]


def _setting(config: pytest.Config, name: str) -> Any:
    return config.getoption(f"touchline_{name}") or config.getini(f"touchline_{name}")


def _platforms(config: pytest.Config, fixture: str) -> list[str]:
    """Those that were asked for and suit the fixture."""
    family = {platform: name for name, platforms in _FAMILIES.items() for platform in platforms}
    asked = dict.fromkeys(platform.lower() for platform in _setting(config, "platform"))
    return [platform for platform in asked if family.get(platform, "web") == fixture]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    # Not `web` itself, since a project may have its own fixture of that name.
    for fixture in _FAMILIES:
        if (name := f"touchline_{fixture}_platform") in metafunc.fixturenames:
            platforms = _platforms(metafunc.config, fixture)
            if platforms:
                metafunc.parametrize(name, platforms, scope="session")


@pytest.fixture(scope="session")
def touchline_web_platform() -> str:
    """The platform that `web` opens."""
    return _FAMILIES["web"][0]


@pytest.fixture(scope="session")
def touchline_mobile_platform() -> str:
    """The platform that `mobile` opens."""
    return _FAMILIES["mobile"][0]


@pytest.fixture(scope="session")
def touchline_desktop_platform() -> str:
    """The platform that `desktop` opens."""
    return _FAMILIES["desktop"][0]


@pytest.fixture(scope="session")
def touchline_client(pytestconfig: pytest.Config) -> Client:
    """The connection to Touchline, one for each pytest process."""
    return pytestconfig.stash[_RUN].client()


@pytest.fixture(scope="session")
def touchline_browser_options(pytestconfig: pytest.Config) -> dict[str, Any]:
    """The arguments of `Client.browser` for `web`. Override it to add your own."""
    base_url = _setting(pytestconfig, "base_url") or pytestconfig.getoption("base_url", None) or ""
    return {"base_url": base_url, **({"headless": False} if _setting(pytestconfig, "headed") else {})}


@pytest.fixture(scope="session")
def touchline_desktop_options() -> dict[str, Any]:
    """The arguments of `Client.desktop` for `desktop`. Override it to name your app."""
    return {}


@pytest.fixture
def web(
    request: pytest.FixtureRequest,
    touchline_client: Client,
    touchline_web_platform: str,
    touchline_browser_options: dict[str, Any],
) -> Iterator[Page]:
    """A page with cookies and storage of its own."""
    yield from _held(request, touchline_client.browser(touchline_web_platform, **touchline_browser_options))


@pytest.fixture(scope="session")
def touchline_mobile_options(pytestconfig: pytest.Config) -> dict[str, Any]:
    """The arguments of `Client.mobile` for `mobile`. Override it to add your own."""
    app, from_file = pytestconfig.getoption("touchline_app"), pytestconfig.getini("touchline_app")
    if not app and from_file:
        app = pytestconfig.rootpath / from_file if (pytestconfig.rootpath / from_file).exists() else from_file
    given = {"app": app, "app_id": _setting(pytestconfig, "app_id"), "device_id": _setting(pytestconfig, "device_id")}
    return {name: value for name, value in given.items() if value}


@pytest.fixture
def mobile(
    request: pytest.FixtureRequest,
    touchline_client: Client,
    touchline_mobile_platform: str,
    touchline_mobile_options: dict[str, Any],
) -> Iterator[Phone]:
    """A phone, leased for one test."""
    phone = touchline_client.mobile(touchline_mobile_platform, **touchline_mobile_options)
    for _ in _held(request, phone):
        yield phone
        if not touchline_mobile_options.get("attach_session_id"):
            phone.close(detach=False)


@pytest.fixture
def desktop(
    request: pytest.FixtureRequest,
    touchline_client: Client,
    touchline_desktop_platform: str,
    touchline_desktop_options: dict[str, Any],
) -> Iterator[Desktop]:
    """A desktop: on Linux a private display, unless the options name one or the run is headed."""
    options = dict(touchline_desktop_options)
    is_unseen = sys.platform == "linux" and not _setting(request.config, "headed") and not options.get("display")
    if touchline_desktop_platform == "desktop":
        options.setdefault("private_display", is_unseen)
    yield from _held(request, touchline_client.desktop(touchline_desktop_platform, **options))


def _held(request: pytest.FixtureRequest, session: S) -> Iterator[S]:
    sessions, name = request.node.stash.setdefault(_SESSIONS, {}), request.fixturename or ""
    sessions[name] = session
    with session:
        yield session
        del sessions[name]


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and report.when != "teardown":
        for fixture, session in item.stash.get(_SESSIONS, {}).items():
            output = item.config.rootpath / (_setting(item.config, "output") or "touchline-results")
            report.sections.append((f"Touchline: {fixture}", _evidence.collect(session, output, item.nodeid, fixture)))
    return report
