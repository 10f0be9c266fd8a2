"""The SDKs beside Playwright's. Each language has one worker, whose test code is the same for both products."""

import functools
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from contender import Contender, Setting

TITLE = "SDKs"
TESTS = 5


class Sdk(Contender):
    def round(self) -> Iterator[tuple[str, float]]:
        before = self.cpu_ms()
        yield f"20-step test, {TESTS} in a row, ms each", self._ask("test", TESTS)
        self.rest()
        yield "its CPU time, browser included, ms", (self.cpu_ms() - before) / TESTS
        yield "the test with a full trace, saved as a zip, ms", self._ask("traced", TESTS)
        self.rest()
        yield "click, ms", self._ask("click", 20)
        yield "fill, ms", self._ask("fill", 20)
        yield "whole snapshot of 2,000 rows, ms", self._ask("snapshot", 1)
        yield "memory without the browser, MB", self.memory_mb()

    def _ask(self, task: str, times: int) -> float:
        self.send([task, times])
        return float(self.receive())


def contenders(setting: Setting) -> list[Callable[[], Contender]]:
    here = Path(__file__).resolve().parent
    # From there it imports the installed packages, not the checkout.
    workers: dict[str, list[str | Path]] = {
        "Python": [sys.executable, here / "worker.py"],
        "Node": ["node", shutil.copy(here / "worker.mjs", setting.peers)],
    }
    return [
        functools.partial(
            Sdk, f"{product}, {language}", [*worker, product, setting.site, setting.home / "trace.zip"], setting, {}
        )
        for language, worker in workers.items()
        for product in ("Touchline", "Playwright")
    ]
