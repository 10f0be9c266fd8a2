"""Does the task that each line names, that many times, and answers with the milliseconds for one."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple

PRODUCT, SITE, ZIP = sys.argv[1:]
FIELDS = ["First name", "Last name", "Street", "Town", "Postcode", "Country", "Phone", "Note"]
BOXES = ["Gift wrap", "Express", "Insurance", "Signature"]


class Product(NamedTuple):
    new_page: Callable[[], Any]
    new_traced_page: Callable[[], Any]
    save_trace: Callable[[Any, str], None]
    expect: Any
    whole_snapshot: Callable[[Any], str]


def start(stack: ExitStack) -> Product:
    if PRODUCT == "Touchline":
        import touchline

        client = stack.enter_context(touchline.connect())
        return Product(
            client.browser,
            lambda: client.browser(trace="full"),
            lambda page, path: page.save_trace(path),
            touchline.expect,
            lambda page: page.snapshot(max_chars=0).text,
        )
    from playwright import sync_api

    browser = stack.enter_context(sync_api.sync_playwright()).chromium.launch(
        executable_path=os.environ["TOUCHLINE_CHROMIUM"]
    )

    def traced_page() -> Any:
        page = browser.new_page()
        page.context.tracing.start(screenshots=True, snapshots=True, sources=True)
        return page

    return Product(
        browser.new_page,
        traced_page,
        lambda page, path: page.context.tracing.stop(path=path),
        sync_api.expect,
        lambda page: page.locator("body").aria_snapshot(),
    )


@contextmanager
def opened(path: str, is_traced: bool = False) -> Iterator[Any]:
    with closing(new_traced_page() if is_traced else new_page()) as page:
        page.goto(f"{SITE}/{path}")
        yield page
        if is_traced:
            save_trace(page, ZIP)


def timed(times: int, step: Callable[[int], object]) -> float:
    began = time.perf_counter()
    for index in range(times):
        step(index)
    return (time.perf_counter() - began) * 1000 / times


def order(is_traced: bool) -> None:
    with opened("form.html", is_traced) as page:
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
    "test": lambda times: timed(times, lambda _: order(False)),
    "traced": lambda times: timed(times, lambda _: order(True)),
    "click": click,
    "fill": fill,
    "snapshot": snapshot,
}

with ExitStack() as resources:
    new_page, new_traced_page, save_trace, expect, whole_snapshot = start(resources)
    for task, count in map(json.loads, sys.stdin):
        print(TASKS[task](count), flush=True)
