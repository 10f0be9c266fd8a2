"""Does the task that each line names, that many times, and answers with the milliseconds for one."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

PRODUCT, SITE = sys.argv[1:]
FIELDS = ["First name", "Last name", "Street", "Town", "Postcode", "Country", "Phone", "Note"]
BOXES = ["Gift wrap", "Express", "Insurance", "Signature"]


def start(stack: ExitStack) -> tuple[Callable[[], Any], Any, Callable[[Any], str]]:
    """The product's ways to open a page, to assert, and to take a whole snapshot."""
    if PRODUCT == "Touchline":
        import touchline

        return (
            stack.enter_context(touchline.connect()).browser,
            touchline.expect,
            lambda page: page.snapshot(max_chars=0).text,
        )
    from playwright import sync_api

    browser = stack.enter_context(sync_api.sync_playwright()).chromium.launch(
        executable_path=os.environ["TOUCHLINE_CHROMIUM"]
    )
    return browser.new_page, sync_api.expect, lambda page: page.locator("body").aria_snapshot()


@contextmanager
def opened(path: str) -> Iterator[Any]:
    with closing(new_page()) as page:
        page.goto(f"{SITE}/{path}")
        yield page


def timed(times: int, step: Callable[[int], object]) -> float:
    began = time.perf_counter()
    for index in range(times):
        step(index)
    return (time.perf_counter() - began) * 1000 / times


def order(_: int) -> None:
    with opened("form.html") as page:
        for field in FIELDS:
            page.get_by_label(field).fill(field.upper())
        for box in BOXES:
            page.get_by_label(box).check()
        for name in [*["Add parcel"] * 4, "Send"]:
            page.get_by_role("button", name=name).click()
        expect(page.locator("#parcels")).to_have_text("4 parcels")
        expect(page.get_by_role("status")).to_have_text(",".join([*map(str.upper, FIELDS), *["on"] * len(BOXES)]))


def click(times: int) -> float:
    with opened("form.html") as page:
        took = timed(times, lambda _: page.locator("#more").click())
        expect(page.locator("#parcels")).to_have_text(f"{times} parcels")
        return took


def fill(times: int) -> float:
    with opened("form.html") as page:
        took = timed(times, lambda index: page.locator("[name=note]").fill(f"Note {index + 1}"))
        if page.evaluate("notes") != [f"Note {index + 1}" for index in range(times)]:
            raise SystemExit("the page missed a value")
        return took


def snapshot(times: int) -> float:
    texts: list[str] = []
    with opened("large.html") as page:
        took = timed(times, lambda _: texts.append(whole_snapshot(page)))
    if not all(text.count('button "Order"') == 2000 and "End of the list" in text for text in texts):
        raise SystemExit("the snapshot is incomplete")
    return took


TASKS: dict[str, Callable[[int], float]] = {
    "test": lambda times: timed(times, order),
    "click": click,
    "fill": fill,
    "snapshot": snapshot,
}

with ExitStack() as resources:
    new_page, expect, whole_snapshot = start(resources)
    for task, count in map(json.loads, sys.stdin):
        print(TASKS[task](count), flush=True)
