"""A pytest plugin for the project's own tests: a browser that stays on loopback, a site, and a shared service."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import web_site

import touchline

ROOT = Path(__file__).parent.parent
PROGRAM = Path(sys.executable).with_name("touchline")
TOKEN = "a-token-for-tests"
DRIVERS = {"firefox": "geckodriver", "webkit": "WebKitWebDriver"}
ENGINES = ["chromium", *DRIVERS]

pytest.register_assert_rewrite("scenarios")


def need(found, what):
    """Skips aloud without it. In CI that is a failure."""
    if not found:
        assert os.environ.get("CI") != "true", f"{what} is not installed"
        pytest.skip(f"{what} is not installed")
    return found


@pytest.fixture(scope="session", autouse=True)
def environment():
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as data:
        for name in ("TOUCHLINE_URL", "TOUCHLINE_TOKEN", "TOUCHLINE_CONFIG", "APPIUM_URL_PORT", "APPIUM_PATH"):
            patch.delenv(name, raising=False)
        for name in [name for name in os.environ if name.startswith(("OTEL_", "TRACEPARENT", "TOUCHLINE_TLS_"))]:
            patch.delenv(name)
        # Nothing listens on port 0, so no test reaches an Appium that this machine may have.
        patch.setenv("APPIUM_URL", "127.0.0.1:0")
        # The same for the browsers of a shared service, whose names the service resolves.
        patch.setenv("TOUCHLINE_PROXY", "http://127.0.0.1:1")
        patch.setenv("TOUCHLINE_GRACE_SECONDS", "0")
        patch.setenv("TOUCHLINE_DATA_DIR", data)
        report = subprocess.run([PROGRAM, "doctor"], capture_output=True, text=True).stdout
        patch.setenv("TEST_BROWSER", need(re.search("starts from (.*)", report), "Chromium")[1])
        patch.setenv("TOUCHLINE_CHROMIUM", str(ROOT / "scripts/loopback-browser"))
        for name in DRIVERS.values():
            patch.setenv(f"TOUCHLINE_{name.upper()}", str(ROOT / "scripts/loopback" / name))
        yield


@pytest.fixture
def full_browser(monkeypatch):
    """In place of the headless shell. Name it before `service`."""
    monkeypatch.delenv("TOUCHLINE_CHROMIUM")
    report = subprocess.run([PROGRAM, "doctor"], capture_output=True, text=True).stdout
    monkeypatch.setenv("TEST_BROWSER", need(re.search("ok +full browser: (.*)", report), "full Chromium")[1])
    monkeypatch.setenv("TOUCHLINE_CHROMIUM", str(ROOT / "scripts/loopback-browser"))


def driver_program(name):
    return shutil.which(name) or shutil.which(ROOT / ".tools/bin" / name)


def need_browser(platform):
    if platform in DRIVERS:
        need(driver_program(DRIVERS[platform]), DRIVERS[platform])
    return platform


@pytest.fixture(scope="session")
def site():
    with web_site.serve() as url:
        yield url


@dataclass
class Service:
    url: str
    process: subprocess.Popen

    @property
    def env(self):
        return {**os.environ, "TOUCHLINE_URL": self.url, "TOUCHLINE_TOKEN": TOKEN}


@contextlib.contextmanager
def started(command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def serving(*wrapper, flags=(), stderr=subprocess.DEVNULL, **variables):
    command = [PROGRAM, "serve", "--listen", "127.0.0.1:0", *flags]
    env = {**os.environ, "TOUCHLINE_TOKEN": TOKEN, **variables}
    with started([*wrapper, *command], env=env, stderr=stderr) as process:
        yield Service(process.stdout.readline().strip(), process)


@pytest.fixture
def service():
    with serving() as running:
        yield running


@pytest.fixture
def data(tmp_path, monkeypatch):
    """A data folder of the test's own. Name it before `service`."""
    monkeypatch.setenv("TOUCHLINE_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def out_of_stock():
    """The shop refuses orders until this is cleared."""
    web_site.out_of_stock.set()
    yield web_site.out_of_stock
    web_site.out_of_stock.clear()


@pytest.fixture(scope="session")
def display():
    with started(
        [need(shutil.which("Xvfb"), "Xvfb"), "-displayfd", "1", "-nolisten", "tcp"], stderr=subprocess.DEVNULL
    ) as server:
        yield f":{server.stdout.readline().strip()}"


def connect(service, token=TOKEN):
    return touchline.connect(service.url, token=token)


def run(command, **options):
    """Its output, once it has succeeded."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def eventually(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def name_of(program):
    """A browser's helpers come and go."""
    try:
        return program.name()
    except psutil.NoSuchProcess:
        return "(gone)"


def have_exited(processes):
    def lives(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(lives, processes))
