"""Leases, the queue, health and discovery, each on a service of its own."""

import asyncio
import contextlib
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from crowd import share
from farming import DEMO, appium_sessions, device_entry, farming, own_lab, pool_of, table
from phones.listener import Response, http_listener
from rig import PROGRAM, TOKEN, eventually, run, started

import touchline.aio
from touchline import NoCapacityError, NotFoundError, SessionGoneError, TouchlineError, UnavailableError, v1

HOLDER = """
import sys, touchline
from datetime import timedelta
from touchline import v1
request = v1.CreateSessionRequest(platform="android", lifetime=timedelta(seconds=1), mobile=v1.MobileOptions())
client = touchline.connect()
print(client.api.session.create_session(request).session.device_id, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def start(data, tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **variables: stack.enter_context(farming(tmp_path, *arguments, **variables))


@pytest.fixture
def threads():
    pool = ThreadPoolExecutor(8)
    yield pool
    # What still waits ends with its service.
    pool.shutdown(wait=False)


def queued(farm, threads, work, *arguments, **options):
    """Starts a request, and returns once it waits."""
    before = len(farm.client.queue())
    future = threads.submit(work, *arguments, **options)
    eventually(lambda: len(farm.client.queue()) > before)
    return future


def test_matching(lab, start):
    pixel, small, galaxy = lab.androids
    text = table("[pools.lab]", appium_url=lab.url, tags="office") + device_entry(pixel, tags=["fast", "NFC"])
    text += (
        device_entry(small)
        + table("[pools.far]", appium_url=lab.url)
        + device_entry(galaxy, "far")
        + device_entry(lab.iphones[0], "far")
    )
    farm = start(text)
    for platform, options, wanted in [
        ("android", {"platform_version": "13.0"}, small),
        ("android", {"device_name": "galaxy_s24"}, galaxy),
        ("android", {"device_name": small.id}, small),
        ("android", {"capabilities": {"appium:udid": galaxy.id}}, galaxy),
        ("ANDROID", {"tags": ["nfc", "office"]}, pixel),
        ("android", {"pool": "far"}, galaxy),
        ("ios", {"platform_version": "17"}, lab.iphones[0]),
    ]:
        with farm.client.mobile(platform, **options) as phone:
            assert phone.info.device_id == wanted.id
    for options in [{"platform_version": "1"}, {"device_name": "Pixel"}, {"tags": ["fast"], "pool": "far"}]:
        with pytest.raises(NotFoundError, match=r"the farm has .*android 14 Pixel 8 tagged office and fast and NFC"):
            farm.client.mobile("android", **options)


def test_devices_are_taken_in_turn_and_each_has_its_ports(lab, start):
    farm = start(pool_of(lab))
    phones = [farm.client.mobile("android") for _ in lab.androids]
    assert len({each.session.port for each in lab.androids}) == 3
    for phone in phones:
        phone.close(detach=False)
    farm.open(lab.androids[0]).close()
    order = []
    for _ in range(4):
        with farm.client.mobile("android") as phone:
            order.append(phone.info.device_id)
    assert order == [lab.androids[index].id for index in (1, 2, 0, 1)]


def test_a_device_whose_port_is_taken_gets_others(lab, start):
    iphone = lab.iphones[0]
    farm = start(pool_of(lab, [iphone]))
    with contextlib.ExitStack() as stack:
        # If it cannot be had, it is taken all the same.
        with contextlib.suppress(OSError):
            stack.enter_context(socket.create_server(("127.0.0.1", 9100)))
        with farm.open(iphone, app_id=DEMO) as phone:
            assert phone.app_state() == "foreground"


def test_the_queue_is_fair_and_one_who_waits_for_a_slow_device_holds_up_nobody(lab, start, threads):
    slow, other, _ = lab.androids
    farm = start(pool_of(lab, [slow, other]))
    on_slow, on_other = farm.open(slow), farm.open(other)
    picky = queued(farm, threads, farm.open, slow)
    first, second = (queued(farm, threads, farm.client.mobile, "android") for _ in range(2))
    assert [(each.position, each.wanted) for each in farm.client.queue()] == [
        (1, f"android {slow.id}"),
        (2, "android"),
        (3, "android"),
    ]
    with pytest.raises(NoCapacityError, match=r"leased; after .* number 3 in the queue") as failure:
        farm.open(other, queue_timeout=1)
    assert failure.value.metadata["position"] == "3"
    listing = run([PROGRAM, "devices"], env=farm.service.env)
    assert on_slow.info.id in listing and "\n3  " in listing

    on_other.close()
    assert first.result().info.device_id == other.id
    on_slow.close()
    assert picky.result().info.device_id == slow.id and not second.done()
    first.result().close()
    assert second.result().info.device_id == other.id


def test_a_start_that_hangs_on_one_device_holds_up_no_other(lab, start, threads):
    farm, (stuck, well, _) = start(pool_of(lab)), lab.androids
    stuck.hang()
    starting = threads.submit(farm.open, stuck)
    eventually(lambda: farm.device(stuck).state == "leased")
    farm.open(well).close()
    stuck.resume()
    assert starting.result().info.device_id == stuck.id


def test_browsers_queue_the_same_way_and_one_who_gives_up_leaves(start, threads):
    farm = start("", "--max-sessions", "1")
    page = farm.client.browser()

    async def give_up():
        async with touchline.aio.connect(farm.service.url, token=TOKEN) as client:
            waiting = asyncio.ensure_future(client.browser())
            await asyncio.to_thread(eventually, farm.client.queue)
            waiting.cancel()
            await asyncio.to_thread(eventually, lambda: not farm.client.queue())

    asyncio.run(give_up())
    next_page = queued(farm, threads, farm.client.browser)
    assert [(each.position, each.wanted) for each in farm.client.queue()] == [(1, "a browser")]
    page.close()
    assert next_page.result().evaluate("1 + 1") == 2


def test_a_killed_client_gives_up_its_device_or_its_place(lab, start):
    android = lab.androids[0]
    farm = start(pool_of(lab, [android]))
    command = [sys.executable, "-c", HOLDER]
    with started(command, env=farm.service.env, stdin=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == android.id
        with started(command, env=farm.service.env, stdin=subprocess.PIPE) as waiter:
            eventually(farm.client.queue)
            waiter.kill()
        eventually(lambda: not farm.client.queue())
        holder.kill()
    eventually(lambda: farm.device(android).state == "free")
    assert android.session is None


def test_a_killed_services_session_is_deleted_by_the_next_and_two_services_share_a_device(lab, data, tmp_path):
    iphone = lab.iphones[0]
    with farming(tmp_path, pool_of(lab)) as one, farming(tmp_path, pool_of(lab)) as other:
        left = one.open(iphone).info.appium_session_id
        assert (other.device(iphone).state, other.device(iphone).holder) == ("leased", "another service or pool")
        with pytest.raises(NoCapacityError, match="held by another service"):
            other.open(iphone, queue_timeout=1)
        one.service.process.kill()
        with other.open(iphone):
            assert left not in appium_sessions(lab)


def test_services_that_share_a_device_take_it_in_the_order_of_their_requests(lab, data, tmp_path, threads):
    iphone = lab.iphones[0]
    with farming(tmp_path, pool_of(lab)) as busy, farming(tmp_path, pool_of(lab)) as other:
        phone = busy.open(iphone)
        earlier, later = (queued(farm, threads, farm.open, iphone) for farm in (other, busy))
        phone.close()
        with earlier.result(timeout=60):
            assert not later.done()
        later.result().close()


def test_a_provider_that_answers_badly_is_not_asked_for_ever_and_its_echo_is_masked(start):
    starts = []

    def answer(request):
        if request.method == "GET":
            return Response(b'{"value": {}}')
        starts.append(request)
        return Response(b"<html>Bad gateway: k3y-of-the-team", status=502)

    with contextlib.closing(http_listener(answer)) as provider:
        pool = table("[pools.cloud]", appium_url=provider.url, capabilities={"cloud:accessKey": "k3y-of-the-team"})
        farm = start(pool + table("[[pools.cloud.devices]]", platform="android", slots=2))
        with pytest.raises(UnavailableError, match="Bad gateway") as failure:
            farm.client.mobile("android")
    assert len(starts) == 5
    assert "k3y" not in str(failure.value) + farm.file.with_name("service.log").read_text()


def test_a_drained_device_that_leaves_comes_back_drained(lab, start):
    first, second, _ = lab.androids
    farm = start(pool_of(lab))
    run([PROGRAM, "devices", "--drain", first.id], env=farm.service.env)
    for phones in ([second], [first, second]):
        farm.file.write_text(pool_of(lab, phones))
        eventually(lambda phones=phones: len(farm.states()) == len(phones))
    assert farm.device(first).draining


def test_draining(lab, start, threads):
    android = lab.androids[0]
    farm = start(pool_of(lab, [android]))
    phone = farm.open(android, app_id=DEMO)
    assert "leased, draining" in run([PROGRAM, "devices", "--drain", android.id], env=farm.service.env)
    waiting = queued(farm, threads, farm.client.mobile, "android")
    assert "Sign in" in phone.snapshot().text
    phone.close()
    assert farm.device(android).state == "free" and farm.client.queue()
    with pytest.raises(NotFoundError, match=f"the farm has {android.id}"):
        farm.client.api.farm.drain_device(v1.DrainDeviceRequest(device_id="other"))
    run([PROGRAM, "devices", "--undrain", android.id], env=farm.service.env)
    assert waiting.result().info.device_id == android.id


def test_the_file_is_followed_and_a_mistake_in_it_changes_nothing(lab, start, threads):
    first, second, _ = lab.androids
    farm = start(pool_of(lab, [first]))
    phone = farm.open(first, app_id=DEMO)
    waiting, picky = queued(farm, threads, farm.client.mobile, "android"), queued(farm, threads, farm.open, first)

    farm.file.write_text(pool_of(lab, [second]).replace("model", "modle"))
    eventually(lambda: "did you mean model?" in run([PROGRAM, "devices"], env=farm.service.env))
    assert farm.states() == {first.id: "leased"}

    farm.file.write_text(pool_of(lab, [second]))
    assert waiting.result().info.device_id == second.id
    assert isinstance(picky.exception(), NotFoundError)
    assert farm.device(first).draining and "Sign in" in phone.snapshot().text
    phone.close()
    assert farm.states() == {second.id: "leased"}


def test_an_unplugged_device_is_passed_over_put_in_quarantine_and_taken_back(lab, start):
    broken, well, _ = lab.androids
    farm = start(pool_of(lab, [broken, well], appium_timeout_seconds=3))
    broken.unplug()
    with farm.client.mobile("android") as phone:
        assert phone.info.device_id == well.id
    assert farm.device(broken).state == "quarantined" and "connected devices" in farm.device(broken).problem
    with pytest.raises(UnavailableError, match="in quarantine"):
        farm.open(broken)
    broken.plug()
    eventually(lambda: farm.device(broken).state == "free")

    phone = farm.open(broken, app_id=DEMO)
    broken.unplug()
    with pytest.raises((UnavailableError, SessionGoneError)):
        phone.get_by_text("Form").tap()
    phone.close()
    eventually(lambda: farm.device(broken).state == "quarantined")
    broken.plug()
    eventually(lambda: farm.device(broken).state == "free")
    farm.open(broken).close(detach=False)


def test_a_device_that_hangs_ends_its_session_and_comes_back(lab, start):
    iphone = lab.iphones[0]
    farm = start(pool_of(lab, appium_timeout_seconds=2))
    phone = farm.open(iphone, app_id=DEMO)
    iphone.hang()
    with pytest.raises(TouchlineError, match="did not answer within 2s") as failure:
        phone.snapshot()
    assert failure.value.reason in ("TIMEOUT", "SESSION_GONE")
    eventually(lambda: farm.device(iphone).state == "quarantined")
    iphone.resume()
    eventually(lambda: farm.device(iphone).state == "free")
    assert phone.info.appium_session_id not in appium_sessions(lab)


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_appium_dying_or_hanging(fault, start, threads):
    with own_lab(androids=1, iphones=1) as lab:
        farm = start(pool_of(lab, appium_timeout_seconds=30 if fault == "kill" else 3))
        phone = farm.open(lab.androids[0], app_id=DEMO)
        getattr(lab.appium, fault)()
        with pytest.raises(TouchlineError, match=r"cannot be reached|did not answer") as failure:
            phone.get_by_text("Form").tap()
        assert failure.value.reason in ("UNAVAILABLE", "TIMEOUT", "SESSION_GONE")
        if fault == "freeze":
            with pytest.raises(UnavailableError, match="did not answer"):
                farm.client.mobile("ios")
            lab.appium.thaw()
        else:
            waiting = queued(farm, threads, farm.client.mobile, "android", app_id=DEMO)
            lab.appium.start()
            assert "Sign in" in waiting.result().snapshot().text
            waiting.result().close(detach=False)
        eventually(lambda: set(farm.states().values()) == {"free"})
        assert appium_sessions(lab) == []


def test_discovery_by_adb(lab, start):
    pixel, small, galaxy = lab.androids
    galaxy.unplug()
    text = table("[farm]", health_interval_seconds=0.2)
    text += table("[pools.usb]", appium_url=lab.url, discovery="ADB", capabilities=pixel.capabilities)
    farm = start(text + table("[[pools.usb.devices]]", id=small.id, tags=["small"]), **lab.env)
    facts = {device.id: (device.version, device.model, device.tags) for device in farm.client.devices()}
    assert facts == {pixel.id: ("14", "Pixel 8", []), small.id: ("13", "Pixel 6a", ["small"])}
    galaxy.plug()
    farm.client.mobile("android", platform_version="15").close(detach=False)
    pixel.unplug()
    eventually(lambda: farm.device(pixel).state == "quarantined")
    pixel.plug()
    eventually(lambda: farm.device(pixel).state == "free")


def test_discovery_by_simctl(lab, start, tmp_path):
    """There is no Xcode here, so a script prints what `xcrun simctl list devices --json` does."""
    iphone, runtime = lab.iphones[0], "com.apple.CoreSimulator.SimRuntime."
    booted = {"udid": iphone.id, "name": "iPhone 14", "state": "Booted", "isAvailable": True}
    listing = {
        f"{runtime}iOS-17-5": [booted, {**booted, "udid": "B", "state": "Shutdown"}],
        f"{runtime}watchOS-10-0": [{**booted, "udid": "C"}],
    }
    (tmp_path / "xcrun").write_text(f"#!/bin/sh\necho '{json.dumps({'devices': listing})}'\n")
    text = table("[pools.mac]", appium_url=lab.url, discovery="simctl", capabilities=iphone.capabilities)
    farm = start(text, PATH=str(tmp_path))
    with pytest.raises(NotFoundError, match=r"Pool mac: `xcrun simctl list devices --json` cannot be run"):
        farm.client.mobile("ios")
    (tmp_path / "xcrun").chmod(0o755)
    with farm.client.mobile("ios", platform_version="17.5", device_name="iPhone 14"):
        assert farm.states() == {iphone.id: "leased"}


def test_discovery_by_a_grids_status(start):
    """The status is in Grid 4's form, from a stand-in."""

    def node(availability, *stereotypes):
        return {"availability": availability, "slots": [{"stereotype": each} for each in stereotypes]}

    named = {"platformName": "ANDROID", "appium:udid": "R58", "appium:platformVersion": "14"}
    any_iphone = {"platformName": "IOS", "appium:deviceName": "iPhone 15"}
    nodes = [
        node("UP", named, named, {"browserName": "firefox", "platformName": "linux"}),
        node("DRAINING", any_iphone, any_iphone),
    ]
    with contextlib.closing(
        http_listener(lambda _: Response(json.dumps({"value": {"nodes": nodes}}).encode()))
    ) as grid:
        farm = start(table("[pools.grid]", appium_url=grid.url, discovery="grid"))
        assert farm.states() == {"R58": "free", "iphone-15#1": "quarantined", "iphone-15#2": "quarantined"}


def test_a_crowd_shares_a_few_devices_through_kills_and_a_restart(data, tmp_path):
    share(tmp_path, clients=24, androids=2, iphones=2, restarts=1)
