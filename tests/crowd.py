"""Many clients on few devices, while some are killed and Appium is restarted. Run it for the full-size soak.

Each client writes its name into the app and reads it back, and logs when it held which device. The simulated devices
keep their own record of sessions.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import random
import signal
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from datetime import timedelta
from pathlib import Path

from farming import DEMO, appium_sessions, farming, own_lab, pool_of
from rig import TOKEN, eventually

import touchline
from touchline import v1

# What a client may be told while Appium is away.
EXCUSES = ("UNAVAILABLE", "SESSION_GONE", "TIMEOUT")
LIFETIME = timedelta(seconds=5)


def client_process(number, url, wish, log, gate):
    def note(event, **facts):
        with log.open("a") as file:
            print(json.dumps({"client": number, "event": event, "at": time.monotonic(), **facts}), file=file)

    client = touchline.connect(url, token=TOKEN)
    platform, options = wish
    mobile = v1.MobileOptions(app_id=DEMO, **options)
    request = v1.CreateSessionRequest(
        platform=platform, mobile=mobile, lifetime=LIFETIME, timeout=timedelta(minutes=20)
    )
    # Connecting is slow in a crowd, and is no part of the wait for a device.
    client.sessions()
    gate.wait()
    while True:
        try:
            note("asked")
            session = client.api.session.create_session(request).session
            note("got", device=session.device_id)
            own, field = {"session_id": session.id}, v1.Locator(selector="label=Name")
            client.api.device.open_deep_link(v1.OpenDeepLinkRequest(url="demo://form", **own))
            client.api.element.fill(v1.FillRequest(locator=field, value=f"client {number}", **own))
            asked_at = time.monotonic()
            read = client.api.element.read(v1.ReadRequest(locator=field, **own)).value
            note("done", device=session.device_id, read=read, held_until=asked_at)
            client.api.session.close_session(v1.CloseSessionRequest(detach=bool(number % 2), **own))
            return
        except touchline.TouchlineError as error:
            note("failed", reason=error.reason, message=str(error))
            if error.reason not in EXCUSES:
                return


def events_in(log):
    return [json.loads(line) for line in log.read_text().splitlines(keepends=True) if line.endswith("\n")]


def disturb(lab, processes, log, restarts, dice):
    """Kills every eighth client, half as they wait and half as they hold a device, and restarts Appium under others."""
    doomed = {number: ("asked", "got")[place % 2] for place, number in enumerate(range(3, len(processes), 8))}
    milestones = sorted(dice.sample(range(2, len(processes) * 2 // 3), restarts))
    killed, deadline = set(), time.monotonic() + 60 + 10 * len(processes)
    while any(process.is_alive() for process in processes):
        assert time.monotonic() < deadline, "some clients are starving"
        events = events_in(log)
        for event in events:
            if doomed.get(event["client"]) == event["event"]:
                del doomed[event["client"]]
                os.kill(processes[event["client"]].pid, signal.SIGKILL)
                killed.add(event["client"])
        latest = {event["client"]: event["event"] for event in events if event["client"] not in killed}
        counts = Counter(latest.values())
        if milestones and counts["done"] >= milestones[0] and counts["got"]:
            milestones.pop(0)
            lab.appium.restart()
        time.sleep(0.05)
    assert not milestones
    return killed


def check(lab, events, killed, wishes):
    """Gives how long each request waited."""
    holds, waits, last = defaultdict(list), [], {}
    for event in events:
        client, before = event["client"], last.get(event["client"])
        if event["event"] == "got":
            waits.append((before["at"], event["at"], wishes[client]))
        elif event["event"] == "done":
            assert event["read"] == f"client {client}", event
            holds[event["device"]].append((before["at"], event["held_until"]))
        elif event["event"] == "failed":
            assert event["reason"] in EXCUSES, event
        last[client] = event
    assert {client for client, event in last.items() if event["event"] == "done"} | killed == set(range(len(wishes)))
    for phone in lab.phones:
        assert holds[phone.id], f"{phone} was never used"
        assert all(one[1] <= other[0] for one, other in itertools.pairwise(sorted(holds[phone.id]))), phone
        assert all(one.ended and one.ended <= other.started for one, other in itertools.pairwise(phone.sessions)), phone
    # Starts take different times, so a request may be passed by as many as start beside it, but not by the queue.
    passed_by = [sum(b[2] == a[2] and b[0] > a[0] + 1 and b[1] < a[1] for b in waits) for a in waits]
    return [got - asked for asked, got, _ in waits], max(passed_by)


def share(folder, clients, androids, iphones, restarts, seed=7420):
    dice, log = random.Random(seed), folder / "clients.jsonl"
    log.touch()
    with (
        own_lab(androids=androids, iphones=iphones) as lab,
        farming(folder, pool_of(lab, appium_timeout_seconds=120)) as farm,
    ):
        kinds = [("android", {})] * androids + [("ios", {})] * iphones
        kinds += [("android", {"platform_version": "14"}), ("ios", {"device_id": lab.iphones[0].id})]
        wishes = [kinds[number % len(kinds)] for number in range(clients)]
        forking = multiprocessing.get_context("forkserver")
        forking.set_forkserver_preload(["crowd"])
        # Processes are slow to start, and all of them should be in the queue together.
        gate = forking.Barrier(clients + 1)
        processes = [
            forking.Process(target=client_process, args=(number, farm.service.url, wish, log, gate), daemon=True)
            for number, wish in enumerate(wishes)
        ]
        for process in processes:
            process.start()
        gate.wait(timeout=60 + clients)
        began = time.monotonic()
        killed = disturb(lab, processes, log, restarts, dice)
        took, events = time.monotonic() - began, events_in(log)
        waits, most_passed_by = check(lab, events, killed, wishes)
        assert most_passed_by <= 2 * len(lab.phones)

        # None is stranded: each comes free, and can be leased.
        eventually(lambda: set(farm.states().values()) == {"free"} and not farm.client.sessions())
        assert farm.client.queue() == []
        for phone in [farm.open(each) for each in lab.phones]:
            phone.close(detach=False)
        assert appium_sessions(lab) == []
    return {
        "seconds": round(took),
        "killed": len(killed),
        "leases": len(waits),
        "errors": dict(Counter(event["reason"] for event in events if event["event"] == "failed")),
        "median wait": round(statistics.median(waits), 1),
        "longest wait": round(max(waits), 1),
        "most who passed one request": most_passed_by,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"clients": 200, "androids": 6, "iphones": 4, "restarts": 3, "seed": 7420}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TOUCHLINE_DATA_DIR"] = scratch
        print(json.dumps(share(Path(scratch), **vars(parser.parse_args())), indent=2))
