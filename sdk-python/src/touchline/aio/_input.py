"""Input that names no element."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .. import v1
from .._arguments import Modifier, Pair, Timeout, point
from .._codec import encode, listed
from ._context import Context, outcome

__tracebackhide__ = True


class Keyboard:
    """Keys go to whatever has the focus."""

    def __init__(self, context: Context) -> None:
        self._context = context

    async def press(self, key: str, *, count: int = 1, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        """A key or a chord, such as "Enter" or "Control+a"."""
        request = v1.PressRequest(key=key, count=presses(count), **self._context.acting(timeout, observe))
        return outcome(await self._context.api.gesture.press(request))

    async def type(
        self, text: str, *, secret: bool = False, timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        request = v1.TypeRequest(text=text, secret=secret, **self._context.acting(timeout, observe))
        return outcome(await self._context.api.gesture.type(request))


class Mouse:
    """Coordinates are CSS pixels of the viewport, or a desktop's screen coordinates."""

    def __init__(self, context: Context, space: v1.Position | None = None) -> None:
        self._context, self._space = context, space or v1.Position()

    def _place(self, name: str, value: Pair) -> v1.Position:
        return replace(self._space, point=point(name, value))

    async def click(
        self,
        x: float,
        y: float,
        *,
        button: v1.Button = "left",
        click_count: int = 1,
        modifiers: Sequence[Modifier] = (),
        timeout: Timeout = None,
        observe: bool = False,
    ) -> v1.Outcome:
        request = click(
            self._place("the point", (x, y)), button, click_count, modifiers, self._context.acting(timeout, observe)
        )
        return outcome(await self._context.api.gesture.click(request))

    async def move(self, x: float, y: float, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        request = v1.HoverRequest(position=self._place("the point", (x, y)), **self._context.acting(timeout, observe))
        return outcome(await self._context.api.gesture.hover(request))

    async def drag(
        self, start: Pair, end: Pair, *, button: v1.Button = "left", timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        request = v1.DragRequest(
            source=self._place("start", start),
            destination=self._place("end", end),
            button=button,
            **self._context.acting(timeout, observe),
        )
        return outcome(await self._context.api.gesture.drag(request))

    async def scroll(
        self,
        direction: v1.Direction,
        *,
        distance: int = 0,
        at: Pair | None = None,
        timeout: Timeout = None,
        observe: bool = False,
    ) -> v1.Outcome:
        """Scrolls what is `at` a point, or else the page or its largest box that scrolls, by default by most of it."""
        position, acting = None if at is None else self._place("at", at), self._context.acting(timeout, observe)
        request = v1.ScrollRequest(position=position, direction=direction, distance=distance, **acting)
        return outcome(await self._context.api.gesture.scroll(request))


def presses(count: int) -> int:
    if encode("uint32", count, "count") == 0:
        raise ValueError("count must be 1 or more")
    return count


def click(
    position: v1.Position | None,
    button: v1.Button,
    click_count: int,
    modifiers: Sequence[Modifier],
    acting: dict[str, Any],
) -> v1.ClickRequest:
    if encode("uint32", click_count, "click_count") not in (1, 2, 3):
        raise ValueError(f"click_count must be 1, 2 or 3, not {click_count}")
    keys: list[str] = [*listed("modifiers", modifiers)]
    return v1.ClickRequest(position=position, button=button, count=click_count, modifiers=keys, **acting)
