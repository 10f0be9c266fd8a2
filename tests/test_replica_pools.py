"""Pools of devices that change hands, on real Appium and a real API server."""

import contextlib
import itertools
import random
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from clusters import LEASE_SECONDS
from farming import DEMO, appium_sessions, device_entry, pool_of, table
from phones.listener import Listener, hang_up
from rig import eventually

from touchline import SessionGoneError, TouchlineError, UnavailableError, v1

HOUR = timedelta(hours=1)


def holder(replica, pool="lab"):
    return next(it.replica for it in replica.client.api.farm.list_pools(v1.ListPoolsRequest()).pools if it.name == pool)


def never_shared(phone, since):
    """By the device's own record."""
    sessions = [each for each in phone.sessions if each.started > since]
    return all(one.ended and one.ended <= other.started for one, other in itertools.pairwise(sessions))


class Crowd:
    """Clients that send each call to a random replica of those that a Service would have."""

    def __init__(self, replicas):
        self.ready, self.dice, self.done = list(replicas), random.Random(7420), threading.Event()
        self.rounds, self.failures = [], []

    @property
    def api(self):
        return self.dice.choice(self.ready).client.api

    def open(self, **request):
        return self.api.session.create_session(v1.CreateSessionRequest(lifetime=HOUR, **request)).session

    def use_phones(self, device, number):
        for turn in itertools.count():
            if self.done.is_set():
                return
            try:
                session = self.open(platform="android", mobile=v1.MobileOptions(app_id=DEMO, device_id=device))
                own, field, name = {"session_id": session.id}, v1.Locator(selector="label=Name"), f"{number} {turn}"
                try:
                    self.api.device.open_deep_link(v1.OpenDeepLinkRequest(url="demo://form", **own))
                    self.api.element.fill(v1.FillRequest(locator=field, value=name, timeout=HOUR, **own))
                    assert self.api.element.read(v1.ReadRequest(locator=field, **own)).value == name
                finally:
                    self.api.session.close_session(v1.CloseSessionRequest(detach=False, **own))
                self.rounds.append(session.replica)
            except TouchlineError as error:
                self.failures.append(error)


def test_one_replica_is_killed_and_another_paused_past_its_lease(replicas, lab):
    began, (kept, *shared) = time.monotonic(), lab.androids
    replicas.file.write_text(pool_of(lab, lab.androids))
    crowd = Crowd(replicas.start(3))
    browsers = [crowd.open() for _ in replicas]
    assert len({each.replica for each in browsers}) == 3

    def evaluate(session):
        return crowd.api.page.evaluate(v1.EvaluateRequest(session_id=session.id, script="1 + 1")).json

    def lose_the_holder(how):
        phone = crowd.open(platform="android", mobile=v1.MobileOptions(app_id=DEMO, device_id=kept.id))
        victim = replicas.named(phone.replica)
        eventually(lambda: victim.name in crowd.rounds, 120)
        crowd.ready = [each for each in crowd.ready if each is not victim]
        victim.signal(how)
        lost_at = time.monotonic()
        eventually(lambda: holder(crowd.ready[0]) not in ("", victim.name))
        took = time.monotonic() - lost_at
        print(f"served again {took:.1f} s after {how.name}, with a lease of {LEASE_SECONDS} s")
        assert took < 2 * LEASE_SECONDS
        assert phone.appium_session_id not in appium_sessions(lab)
        for session in [phone, *browsers]:
            if session.replica in [each.name for each in crowd.ready]:
                assert evaluate(session) == "2"
            else:
                with pytest.raises(SessionGoneError):
                    evaluate(session)
        return victim, phone

    with ThreadPoolExecutor(4) as threads, contextlib.ExitStack() as ending:
        ending.callback(crowd.done.set)
        clients = [threads.submit(crowd.use_phones, shared[number % 2].id, number) for number in range(4)]
        lose_the_holder(signal.SIGKILL)
        paused, phone = lose_the_holder(signal.SIGSTOP)
        [survivor] = crowd.ready
        successor = crowd.open(platform="android", mobile=v1.MobileOptions(app_id=DEMO, device_id=kept.id))
        paused.signal(signal.SIGCONT)
        with pytest.raises(SessionGoneError):
            paused.client.api.gesture.press(v1.PressRequest(session_id=phone.id, key="Enter"))
        eventually(lambda: holder(paused) == survivor.name)
        crowd.ready.append(paused)
        served = len(crowd.rounds)
        eventually(lambda: crowd.rounds[served:].count(survivor.name) >= 2, 120)
        assert crowd.api.element.snapshot(v1.SnapshotRequest(session_id=successor.id)).text
    for client in clients:
        client.result()
    assert {type(error) for error in crowd.failures} <= {SessionGoneError, UnavailableError}
    assert all(never_shared(phone, began) for phone in lab.androids)


def test_a_holder_that_cannot_renew_stops_before_another_takes_over(replicas, lab):
    def relay(near):
        def pump(source, sink):
            with contextlib.suppress(OSError):
                while data := source.recv(1 << 16):
                    sink.sendall(data)
            hang_up(sink)

        with socket.create_connection(("127.0.0.1", replicas.kubernetes.port)) as far:
            threading.Thread(target=pump, args=(far, near), daemon=True).start()
            pump(near, far)

    replicas.file.write_text(pool_of(lab, lab.androids[:1]))
    with contextlib.closing(Listener(relay)) as way:
        cut_off = replicas.add(api_port=way.port)
        phone, page, other = cut_off.client.mobile("android", app_id=DEMO), cut_off.client.browser(), replicas.add()
        waiting = ThreadPoolExecutor(1).submit(other.client.mobile, "android", app_id=DEMO)
        eventually(lambda: len(other.client.queue()) == 1)
    eventually(lambda: phone.info.appium_session_id not in appium_sessions(lab))
    [lease] = [it for it in replicas.kubernetes.leases(replicas.name) if "-pool-" in it["metadata"]["name"]]
    with pytest.raises(SessionGoneError, match="could not renew"):
        phone.snapshot()
    assert waiting.result(60).info.replica == other.name and page.evaluate("1 + 1") == 2
    assert lease["metadata"]["annotations"]["touchline/pool"] == "lab"


def test_pools_of_two_replicas_are_one_farm_and_a_drained_one_hands_over(replicas, lab):
    near, far = lab.androids[:2]
    pools = [
        table(f"[pools.{name}]", appium_url=lab.url) + device_entry(it, name) for name, it in [("a", near), ("b", far)]
    ]
    replicas.file.write_text(pools[0])
    first = replicas.add("--grace-seconds", "600")
    eventually(lambda: holder(first, "a") == first.name)
    replicas.file = replicas.folder / "both.toml"
    replicas.file.write_text("".join(pools))
    second = replicas.add()
    eventually(lambda: holder(second, "b") == second.name)
    (replicas.folder / "touchline.toml").write_text("".join(pools))
    eventually(lambda: len(first.client.api.farm.list_pools(v1.ListPoolsRequest()).pools) == 2)

    # The app is staged on the replica that is called, and one of the two phones is the other's.
    phones = [first.client.mobile("android", app=lab.apk) for _ in range(2)]
    assert [(it.info.device_id, it.info.replica) for it in phones] == [(near.id, first.name), (far.id, second.name)]
    for each in replicas:
        assert [(it.id, it.session_id) for it in each.client.devices()] == [
            (it.info.device_id, it.info.id) for it in phones
        ]
    drained = first.client.api.farm.drain_device(v1.DrainDeviceRequest(device_id=far.id)).device
    assert (drained.state, drained.draining) == ("leased", True)

    waiting = ThreadPoolExecutor(1).submit(second.client.mobile, "android", device_id=near.id)
    eventually(lambda: len(first.client.queue()) == 1)
    first.signal(signal.SIGTERM)
    assert phones[0].snapshot().text and not waiting.done()
    phones[0].close(detach=True)
    assert waiting.result(60).info.replica == second.name
    assert phones[0].info.appium_session_id not in appium_sessions(lab)
    for phone in (phones[1], waiting.result()):
        second.client.api.session.close_session(v1.CloseSessionRequest(session_id=phone.info.id, detach=False))


def test_a_slots_session_is_attached_to_at_the_holder_of_its_pool(replicas, lab):
    slots = table("[[pools.lab.devices]]", platform="android", slots=1, capabilities=lab.androids[0].capabilities)
    replicas.file.write_text(table("[pools.lab]", appium_url=lab.url) + slots)
    first = replicas.add()
    phone, second = first.client.mobile("android", app_id=DEMO), replicas.add()
    waiting = ThreadPoolExecutor(1).submit(
        second.client.mobile, "android", attach_session_id=phone.info.appium_session_id
    )
    eventually(lambda: len(second.client.queue()) == 1)
    phone.close(detach=True)
    assert waiting.result(60).info.replica == first.name
    waiting.result().close(detach=False)
