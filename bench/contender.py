"""A product under measurement: a process that answers lines of JSON, and all that it starts."""

import contextlib
import json
import os
import subprocess
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

BROWSER = Path(__file__).resolve().parent.parent / "scripts/loopback-browser"
MARK = "TOUCHLINE_BENCH_CONTENDER"


@dataclass
class Setting:
    peers: Path
    browser: str
    site: str
    home: Path


class WrongResultError(Exception):
    pass


class Contender(ABC):
    def __init__(self, name: str, command: Sequence[str | Path], setting: Setting, env: Mapping[str, str]) -> None:
        self.name, self.setting, self._mark = name, setting, uuid.uuid4().hex
        # No more of our environment: a TOUCHLINE_URL would put the service out of sight.
        base = {
            "PATH": os.environ["PATH"],
            "HOME": str(setting.home),
            MARK: self._mark,
            "TEST_BROWSER": setting.browser,
        }
        self._process = subprocess.Popen(
            command,
            cwd=setting.home,
            env={**base, "TOUCHLINE_CHROMIUM": str(BROWSER), **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    @abstractmethod
    def round(self) -> Iterator[tuple[str, float]]:
        """Does each task once, checks its result, and gives the measurements."""

    def send(self, message: object) -> None:
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def receive(self) -> Any:
        if not self._process.stdout or not (line := self._process.stdout.readline()):
            raise WrongResultError(f"{self.name} stopped")
        return json.loads(line)

    def processes(self) -> list[psutil.Process]:
        """Found by a mark in their environment, since a daemon leaves the tree."""
        marked = [
            each for each in psutil.process_iter(["environ"]) if (each.info["environ"] or {}).get(MARK) == self._mark
        ]
        return list(
            {*marked, *(child for each in marked if each.is_running() for child in each.children(recursive=True))}
        )

    def cpu_ms(self) -> float:
        total = 0.0
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
        return total * 1000

    def memory_mb(self) -> float:
        """Resident, without the browser."""
        total = 0
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                if "chrom" not in Path(process.exe()).name.lower():
                    total += process.memory_info().rss
        return total / 2**20

    def rest(self) -> None:
        """Waits for its background work, which would slow the next contender down."""
        for _ in range(20):
            before = self.cpu_ms()
            time.sleep(0.25)
            if self.cpu_ms() - before < 20:
                return

    def __enter__(self) -> "Contender":
        return self

    def __exit__(self, *_: object) -> None:
        started = self.processes()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=10)
        for process in started:
            with contextlib.suppress(psutil.Error):
                process.kill()
