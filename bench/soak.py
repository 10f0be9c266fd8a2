"""Many browser sessions on one service, while renderers, browsers and clients are killed at random.

It fails if a trace or a step of one is lost, if a process or a folder is left, or if the service has grown.
"""

import argparse
import contextlib
import itertools
import json
import multiprocessing
import os
import random
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

import psutil

import touchline
from touchline import v1

TOKEN = "for-the-soak"
SESSIONS_PER_CLIENT = 5
MAX_GROWTH = 1.2
# What a client may be told when its renderer or its browser has been killed.
EXCUSES = ("SESSION_GONE", "PAGE_CRASHED", "UNAVAILABLE", "NAVIGATION_FAILED", "TAB_CLOSED", "TIMEOUT")
PAGE = b"""<!doctype html><label>Seed <input></label><ul></ul><button onclick="add()">Add</button><script>
async function add() {
  const seed = document.querySelector("input").value;
  await fetch("/stock?" + seed);
  console.log(seed);
  document.querySelector("ul").appendChild(document.createElement("li")).append(seed);
}</script>"""


class Site(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(PAGE)

    def log_message(self, *_: object) -> None:
        pass


def client_process(url: str, site: str, log: Path, left: "Synchronized[int]", numbers: list[int]) -> None:
    """Logs each step that the service has answered. It takes no lock, since it may be killed at any moment."""

    def note(**facts: object) -> None:
        with log.open("a") as file:
            file.write(json.dumps(facts) + "\n")

    def use_sessions(client: touchline.Client, lane: int) -> None:
        for turn in itertools.takewhile(lambda _: left.value > 0, itertools.count()):
            seed, session = f"seed-{lane}-{turn}", ""
            try:
                with client.browser(trace="full" if turn % 4 == 1 else "actions", timeout=60_000) as page:
                    note(opened=(session := page.info.id))
                    page.goto(site)
                    note(session=session, step="Navigate")
                    page.get_by_label("Seed").fill(seed)
                    note(session=session, step="Fill")
                    page.get_by_role("button").click()
                    note(session=session, step="Click")
                    touchline.expect(page.get_by_role("listitem")).to_have_text(seed, timeout=60_000)
                    note(session=session, step="Expect")
            except Exception as error:
                note(session=session, failed=getattr(error, "reason", "?"), message=str(error))

    with touchline.connect(url, token=TOKEN) as client, ThreadPoolExecutor(len(numbers)) as threads:
        list(threads.map(lambda lane: use_sessions(client, lane), numbers))


def wait_until(holds: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.2)


def flags_of(process: psutil.Process) -> str:
    with contextlib.suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""


@dataclass
class Soak:
    service: psutil.Process
    url: str
    site: str
    folder: Path
    at_once: int
    dice: random.Random
    kills: Counter[str] = field(default_factory=Counter)
    descendants: set[psutil.Process] = field(default_factory=set)

    def events(self) -> list[dict[str, str]]:
        lines = (self.folder / "log").read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def run_until(self, total: int, sessions_between_kills: int) -> None:
        spawning = multiprocessing.get_context("spawn")
        left = spawning.Value("i", 1, lock=False)
        groups = [
            list(range(at, self.at_once))[:SESSIONS_PER_CLIENT] for at in range(0, self.at_once, SESSIONS_PER_CLIENT)
        ]

        def start(lanes: list[int]) -> multiprocessing.process.BaseProcess:
            arguments = (self.url, self.site, self.folder / "log", left, lanes)
            process = spawning.Process(target=client_process, args=arguments, daemon=True)
            process.start()
            return process

        clients, next_kill = list(map(start, groups)), 0
        while (opened := (self.folder / "log").read_text().count('"opened"')) < total:
            assert self.service.status() != psutil.STATUS_ZOMBIE, "the service has died"
            children = self.service.children(recursive=True)
            self.descendants.update(children)
            if next_kill and opened >= next_kill:
                kind = self.dice.choice(["renderer", "renderer", "client", "client", "browser"])
                if kind == "client":
                    place = self.dice.randrange(len(clients))
                    clients[place].kill()
                    clients[place] = start(groups[place])
                else:
                    renderers = [child for child in children if "--type=renderer" in flags_of(child)]
                    with contextlib.suppress(psutil.Error, IndexError):
                        self.dice.choice(renderers if kind == "renderer" else self.service.children()).kill()
                self.kills[kind] += 1
            if opened >= next_kill:
                next_kill = opened + self.dice.randint(1, 2 * sessions_between_kills)
            time.sleep(0.5)
        left.value = 0
        for client in clients:
            client.join()

    def at_rest(self, client: touchline.Client) -> tuple[float, int, int]:
        """The service's MiB, descriptors and folders, with no session and a browser that is ready."""
        wait_until(lambda: not client.sessions(), "the killed clients' sessions have expired")
        with client.browser(trace="off") as page:
            page.goto(self.site)

        def sample() -> tuple[float, int, int]:
            time.sleep(1)
            return (
                self.service.memory_info().rss / 2**20,
                self.service.num_fds(),
                len(list(self.folder.glob("tmp/*/*/"))),
            )

        memory, descriptors, folders = zip(*[sample() for _ in range(15)][-3:], strict=True)
        return statistics.median(memory), statistics.median(descriptors), statistics.median(folders)

    def check_traces(self, client: touchline.Client) -> int:
        """Gives how many there are. Each has to hold the steps that its client saw succeed."""
        steps: dict[str, list[str]] = {}
        for event in self.events():
            assert event.get("failed", EXCUSES[0]) in EXCUSES, event
            if "step" in event:
                steps.setdefault(event["session"], []).append(event["step"])
        for session, seen in steps.items():
            trace = client.api.trace.get_trace(v1.GetTraceRequest(session_id=session)).trace
            assert trace and trace.verdict in ("ended", "failed") and not trace.warning, trace
            batches = client.api.trace.read_trace(v1.ReadTraceRequest(trace_id=trace.id))
            actions = [event.action for batch in batches for event in batch.events if event.action]
            assert [it.method for it in actions if it.finished and not it.failure][: len(seen)] == seen, trace
        return len(steps)


@contextlib.contextmanager
def soaking(program: str, at_once: int, seed: int) -> Iterator[Soak]:
    with tempfile.TemporaryDirectory() as name, ThreadingHTTPServer(("127.0.0.1", 0), Site, False) as site:
        site.request_queue_size, site.handle_error = 256, lambda *_: None  # type: ignore[method-assign]
        site.server_bind()
        site.server_activate()
        threading.Thread(target=site.serve_forever, daemon=True).start()
        folder = Path(name)
        (folder / "tmp").mkdir()
        (folder / "log").touch()
        env = {"TOUCHLINE_TOKEN": TOKEN, "TMPDIR": str(folder / "tmp"), "TOUCHLINE_PROXY": "http://127.0.0.1:1"}
        command = [program, "serve", "--listen", "127.0.0.1:0", "--data-dir", str(folder / "data")]
        with psutil.Popen(command, env=os.environ | env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as service:
            try:
                url = service.stdout.readline().decode().strip()
                yield Soak(service, url, f"http://127.0.0.1:{site.server_port}", folder, at_once, random.Random(seed))
            finally:
                with contextlib.suppress(psutil.Error):
                    service.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="a release build of touchline")
    parser.add_argument("--sessions", type=int, default=2000, help="after the warm-up")
    parser.add_argument("--warm-up", type=int, default=300, help="sessions before the first measurement")
    parser.add_argument("--at-once", type=int, default=30)
    parser.add_argument("--kill-every", type=int, default=40, help="sessions between kills, on average")
    parser.add_argument("--seed", type=int, default=7420)
    options = parser.parse_args()
    with (
        soaking(options.program, options.at_once, options.seed) as soak,
        touchline.connect(soak.url, token=TOKEN) as client,
    ):
        soak.run_until(options.warm_up, options.kill_every)
        before, warm, began = soak.at_rest(client), sum("opened" in it for it in soak.events()), time.monotonic()
        soak.run_until(warm + options.sessions, options.kill_every)
        took, after, events = time.monotonic() - began, soak.at_rest(client), soak.events()
        print(f"{sum('opened' in it for it in events) - warm} sessions in {took:.0f} s, after {warm} to warm up")
        print("killed:", dict(soak.kills))
        print("failed calls:", dict(Counter(it["failed"] for it in events if "failed" in it)))
        for name, first, last in zip(["MiB", "descriptors", "folders"], before, after, strict=True):
            print(f"{name}: {first:.0f} after the warm-up, {last:.0f} at the end", flush=True)
        print(f"{soak.check_traces(client)} traces are whole")
        assert all(last <= first * MAX_GROWTH for first, last in zip(before, after, strict=True)), "it has grown"
        soak.descendants.update(soak.service.children(recursive=True))
        soak.service.terminate()
        assert soak.service.wait(60) == 0
        wait_until(
            lambda: not any(map(flags_of, filter(psutil.Process.is_running, soak.descendants))), "no process is left"
        )
        assert not list((soak.folder / "tmp").iterdir()), "a folder is left"
        print(f"none of {len(soak.descendants)} processes and no folder is left")


if __name__ == "__main__":
    main()
