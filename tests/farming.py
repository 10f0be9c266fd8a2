"""A pytest plugin for the tests of phones: real Appium over simulated devices, and a service that has them in a pool."""

import contextlib
import inspect
import json
import os
from dataclasses import dataclass
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from phones import Lab, missing
from rig import TOKEN, Service, need, serving

import touchline

DEMO = "dev.touchline.demo"
SETTINGS = {"android": "com.android.settings", "ios": "com.apple.Preferences"}
each_platform = pytest.mark.parametrize("platform", ["android", "ios"])
on_android = pytest.mark.parametrize("platform", ["android"])
on_ios = pytest.mark.parametrize("platform", ["ios"])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker has all phones, since two labs would meet on Appium's ports, and builds the packages once."""
    for item in items:
        scenario = getattr(item, "callspec", None) and item.callspec.params.get("scenario")
        needed = {*item.fixturenames, *(inspect.signature(scenario).parameters if callable(scenario) else ())}
        # These three get theirs by no fixture.
        if needed & {"shared_lab", "farm", "project"} or item.path.stem in (
            "test_any_phone",
            "test_farm",
            "test_packages",
        ):
            item.add_marker(pytest.mark.xdist_group("phones"))


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {toml(each)}" for key, each in value.items()) + " }"
    return json.dumps(value)


def table(head, **entries):
    return "\n".join([head, *(f"{key} = {toml(value)}" for key, value in entries.items())]) + "\n\n"


def device_entry(phone, pool="lab", **more):
    facts = {"id": phone.id, "platform": phone.platform, "version": phone.version, "model": phone.model}
    return table(f"[[pools.{pool}.devices]]", **facts, capabilities=phone.capabilities, **more)


def pool_of(lab, phones=None, **settings):
    """A whole touchline.toml."""
    devices = "".join(map(device_entry, lab.phones if phones is None else phones))
    return table("[farm]", **settings) + table("[pools.lab]", appium_url=lab.url) + devices


@dataclass
class Farm:
    service: Service
    client: touchline.Client
    file: Path

    def device(self, phone):
        return next(device for device in self.client.devices() if device.id == phone.id)

    def states(self):
        return {device.id: device.state for device in self.client.devices()}

    def open(self, phone, **options):
        return self.client.mobile(phone.platform, device_id=phone.id, **options)


@contextlib.contextmanager
def farming(folder, text, *flags, **variables):
    file = folder / "touchline.toml"
    file.write_text(text)
    with (
        (folder / "service.log").open("a") as log,
        serving(flags=["--config", file, *flags], stderr=log, **variables) as service,
        touchline.connect(service.url, token=TOKEN) as client,
    ):
        yield Farm(service, client, file)


@contextlib.contextmanager
def own_lab(**counts):
    need(not (lacking := missing()), lacking)
    with Lab(**counts) as lab:
        yield lab


@pytest.fixture(scope="session")
def shared_lab():
    with own_lab(androids=3, iphones=1) as lab:
        yield lab


@pytest.fixture
def lab(shared_lab):
    """Three Android phones and an iPhone, as they left the factory."""
    for phone in shared_lab.phones:
        phone.reset()
    return shared_lab


@pytest.fixture(scope="session")
def shared_farm(shared_lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("farm")
    with farming(folder, pool_of(shared_lab), TOUCHLINE_DATA_DIR=os.fspath(folder / "data")) as farm:
        yield farm


@pytest.fixture
def farm(lab, shared_farm):
    return shared_farm


@pytest.fixture
def handset(lab, platform):
    """The simulated end of `phone`, which knows what really happened."""
    return next(each for each in lab.phones if each.platform == platform)


@pytest.fixture
def phone(farm, handset):
    session = farm.open(handset, app_id=DEMO, auto_accept_alerts=False)
    yield session
    session.close(detach=False)


def appium_sessions(lab):
    """The ids of those that Appium has. Version 2 lists them elsewhere."""
    for path in ("appium/sessions", "sessions"):
        with contextlib.suppress(HTTPError), urlopen(f"{lab.url}/{path}") as answer:
            return [session["id"] for session in json.load(answer)["value"]]
    raise AssertionError("Appium lists no sessions")
