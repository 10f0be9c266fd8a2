"""A Selenium test through the WebDriver endpoint, beside the same straight at chromedriver."""

import functools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from contender import Contender, Setting

TITLE = "WebDriver endpoint"
TESTS = 3
WAYS = {"chromedriver": "direct", "Touchline": "actions", "with a full trace": "full"}


class Selenium(Contender):
    def round(self) -> Iterator[tuple[str, float]]:
        self.send(TESTS)
        whole, steps, command = self.receive()
        yield "20-step test with its own browser, ms", whole
        yield "its steps alone, ms", steps
        yield "one read of an element, µs", command * 1000


def contenders(setting: Setting) -> list[Callable[[], Contender]]:
    worker = Path(__file__).resolve().with_name("selenium_worker.py")
    return [
        functools.partial(Selenium, name, [sys.executable, worker, way, setting.site], setting, {})
        for name, way in WAYS.items()
    ]
