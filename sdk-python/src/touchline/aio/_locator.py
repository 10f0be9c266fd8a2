"""Naming elements, acting on them and reading them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from .. import v1
from .._arguments import (
    FilePath,
    Modifier,
    Pair,
    Span,
    Text,
    Timeout,
    flag,
    lookup,
    loosely,
    one_or_more,
    point,
    span,
    string,
)
from .._codec import encode, require
from ..errors import NotActionableError
from ._context import Context, Files, outcome
from ._input import click, presses
from ._paging import gather

__tracebackhide__ = True

_WAITS: dict[str, tuple[v1.State, bool]] = {
    "visible": ("visible", False),
    "hidden": ("visible", True),
    "attached": ("attached", False),
    "detached": ("attached", True),
}


class Scope:
    """Where locators search: a whole session, a frame, or the matches of another locator.

    Texts match a part, in any case, unless `exact`. A compiled pattern is searched for.
    """

    def __init__(self, context: Context, *, within: v1.Locator | None = None, frame: v1.Locator | None = None) -> None:
        self._context, self._within, self._frame = context, within, frame

    def _find(self, **by: Any) -> Locator:
        return Locator(self._context, v1.Locator(within=self._within, frame=self._frame, **by))

    def locator(
        self,
        selector: str,
        *,
        has_text: Text | None = None,
        has_not_text: Text | None = None,
        has: Locator | None = None,
        has_not: Locator | None = None,
        visible: bool | None = None,
    ) -> Locator:
        """By a ref, CSS, XPath, or a selector such as `role=button[name="Save"]`. The rest is as in `filter`."""
        found = self._find(selector=string("selector", selector))
        if all(each is None for each in (has_text, has_not_text, has, has_not, visible)):
            return found
        return found.filter(has_text=has_text, has_not_text=has_not_text, has=has, has_not=has_not, visible=visible)

    def get_by_role(
        self,
        role: str,
        *,
        name: Text | None = None,
        exact: bool = False,
        checked: bool | None = None,
        disabled: bool | None = None,
        expanded: bool | None = None,
        pressed: bool | None = None,
        selected: bool | None = None,
        level: int | None = None,
    ) -> Locator:
        query = v1.RoleQuery(
            role=string("role", role),
            name=None if name is None else loosely("name", name, exact),
            checked=checked,
            disabled=disabled,
            expanded=expanded,
            pressed=pressed,
            selected=selected,
            level=level,
        )
        encode("RoleQuery", query, "get_by_role")
        return self._find(role=query)

    def get_by_label(self, text: Text, *, exact: bool = False) -> Locator:
        return self._find(label=loosely("text", text, exact))

    def get_by_text(self, text: Text, *, exact: bool = False) -> Locator:
        return self._find(text=loosely("text", text, exact))

    def get_by_placeholder(self, text: Text, *, exact: bool = False) -> Locator:
        return self._find(placeholder=loosely("text", text, exact))

    def get_by_test_id(self, test_id: str) -> Locator:
        return self._find(test_id=string("test_id", test_id))

    def frame_locator(self, selector: str) -> Scope:
        """Searches only that iframe. Other locators search all frames."""
        return Scope(self._context, frame=self.locator(selector).query)


class Locator(Scope):
    """Names elements, and finds them anew for each call.

    An action needs one match, and waits until it is ready. With `observe`, it also waits for the work that it started,
    and its outcome says what changed.
    """

    def __init__(self, context: Context, query: v1.Locator) -> None:
        super().__init__(context, within=query)
        self._api = context.api
        self.query = query
        """The message, for calls through `api`."""

    def filter(
        self,
        *,
        has_text: Text | None = None,
        has_not_text: Text | None = None,
        has: Locator | None = None,
        has_not: Locator | None = None,
        visible: bool | None = None,
    ) -> Locator:
        query = v1.Locator(
            among=self.query,
            has_text=None if has_text is None else loosely("has_text", has_text),
            has_not_text=None if has_not_text is None else loosely("has_not_text", has_not_text),
            has=None if has is None else _query("has", has),
            has_not=None if has_not is None else _query("has_not", has_not),
            visible=None if visible is None else flag("visible", visible),
        )
        return Locator(self._context, query)

    def nth(self, index: int) -> Locator:
        """Counted from 0, or from the end when negative."""
        return Locator(self._context, v1.Locator(among=self.query, nth=encode("int32", index, "index")))

    @property
    def first(self) -> Locator:
        return self.nth(0)

    @property
    def last(self) -> Locator:
        return self.nth(-1)

    async def count(self) -> int:
        """The matches now, hidden ones too."""
        return (await self._api.element.find(v1.FindRequest(locator=self.query, page_size=1))).count

    async def all(self) -> list[Locator]:
        return [self.nth(index) for index in range(await self.count())]

    async def click(
        self,
        *,
        button: v1.Button = "left",
        click_count: int = 1,
        modifiers: Sequence[Modifier] = (),
        position: Pair | None = None,
        timeout: Timeout = None,
        observe: bool = False,
    ) -> v1.Outcome:
        """`position` counts from the element's top left corner."""
        request = click(self._at(position), button, click_count, modifiers, self._context.acting(timeout, observe))
        return outcome(await self._api.gesture.click(request))

    async def dblclick(
        self,
        *,
        button: v1.Button = "left",
        modifiers: Sequence[Modifier] = (),
        position: Pair | None = None,
        timeout: Timeout = None,
        observe: bool = False,
    ) -> v1.Outcome:
        request = click(self._at(position), button, 2, modifiers, self._context.acting(timeout, observe))
        return outcome(await self._api.gesture.click(request))

    async def tap(self, *, position: Pair | None = None, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        """The same as `click`."""
        return await self.click(position=position, timeout=timeout, observe=observe)

    async def long_press(
        self, *, duration: Span = None, position: Pair | None = None, timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        acting = self._context.acting(timeout, observe)
        request = v1.LongPressRequest(position=self._at(position), duration=span(duration), **acting)
        return outcome(await self._api.gesture.long_press(request))

    async def swipe(
        self,
        direction: v1.Direction,
        *,
        distance: int = 0,
        duration: Span = None,
        position: Pair | None = None,
        timeout: Timeout = None,
        observe: bool = False,
    ) -> v1.Outcome:
        """Flicks a finger across the element, or from `position` in it."""
        acting = self._context.acting(timeout, observe)
        request = v1.SwipeRequest(
            position=self._at(position), direction=direction, distance=distance, duration=span(duration), **acting
        )
        return outcome(await self._api.gesture.swipe(request))

    async def pinch(
        self,
        scale: float,
        *,
        duration: Span = None,
        position: Pair | None = None,
        timeout: Timeout = None,
        observe: bool = False,
    ) -> v1.Outcome:
        """Above 1 zooms in, and below 1 out."""
        acting = self._context.acting(timeout, observe)
        request = v1.PinchRequest(position=self._at(position), scale=scale, duration=span(duration), **acting)
        return outcome(await self._api.gesture.pinch(request))

    async def hover(
        self, *, position: Pair | None = None, timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        request = v1.HoverRequest(position=self._at(position), **self._context.acting(timeout, observe))
        return outcome(await self._api.gesture.hover(request))

    async def focus(self, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        request = v1.FocusRequest(locator=self.query, **self._context.acting(timeout, observe))
        return outcome(await self._api.element.focus(request))

    async def drag_to(
        self,
        target: Locator,
        *,
        source_position: Pair | None = None,
        target_position: Pair | None = None,
        button: v1.Button = "left",
        duration: Span = None,
        timeout: Timeout = None,
        observe: bool = False,
    ) -> v1.Outcome:
        request = v1.DragRequest(
            source=v1.Position(locator=self.query, offset=point("source_position", source_position)),
            destination=v1.Position(locator=_query("target", target), offset=point("target_position", target_position)),
            button=button,
            duration=span(duration),
            **self._context.acting(timeout, observe),
        )
        return outcome(await self._api.gesture.drag(request))

    async def scroll(
        self, direction: v1.Direction, *, distance: int = 0, timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        """Scrolls this box, or the one that it is in. By default by most of its size."""
        acting = self._context.acting(timeout, observe)
        request = v1.ScrollRequest(position=self._at(None), direction=direction, distance=distance, **acting)
        return outcome(await self._api.gesture.scroll(request))

    async def scroll_into_view_if_needed(self, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        return await self.scroll("unspecified", timeout=timeout, observe=observe)

    async def scroll_until_visible(
        self,
        direction: v1.Direction = "down",
        *,
        within: Locator | None = None,
        timeout: Timeout = None,
        observe: bool = False,
    ) -> v1.Outcome:
        """For an element that a list makes only as it scrolls. `within` names the list, if there are several."""
        box = None if within is None else v1.Position(locator=_query("within", within))
        acting = self._context.acting(timeout, observe)
        request = v1.ScrollRequest(position=box, direction=direction, until=self.query, **acting)
        return outcome(await self._api.gesture.scroll(request))

    async def fill(
        self, value: str, *, submit: bool = False, secret: bool = False, timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        """Replaces the value, and reads it back. `submit` then presses Enter; `secret` masks it from here on."""
        acting = self._context.acting(timeout, observe)
        request = v1.FillRequest(locator=self.query, value=value, submit=submit, secret=secret, **acting)
        return outcome(await self._api.element.fill(request))

    async def clear(self, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        return await self.fill("", timeout=timeout, observe=observe)

    async def press(self, key: str, *, count: int = 1, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        """A key or a chord, such as "Enter" or "Control+a"."""
        request = v1.PressRequest(
            locator=self.query, key=key, count=presses(count), **self._context.acting(timeout, observe)
        )
        return outcome(await self._api.gesture.press(request))

    async def press_sequentially(
        self, text: str, *, secret: bool = False, timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        """Types key by key, after what the field holds."""
        request = v1.TypeRequest(locator=self.query, text=text, secret=secret, **self._context.acting(timeout, observe))
        return outcome(await self._api.gesture.type(request))

    async def select_option(
        self,
        options: str | Sequence[str] | None = None,
        *,
        label: str | Sequence[str] | None = None,
        value: str | Sequence[str] | None = None,
        index: int | Sequence[int] | None = None,
        timeout: Timeout = None,
        observe: bool = False,
    ) -> v1.Outcome:
        """Give one of the four. Each of `options` is a label, or else a value."""
        indexes = None if index is None else [str(encode("uint32", each, "index")) for each in one_or_more(index)]
        ways: dict[v1.OptionKey, Any] = {"unspecified": options, "label": label, "value": value, "index": indexes}
        given = [key for key, wanted in ways.items() if wanted is not None]
        if len(given) != 1:
            raise TypeError("select_option() takes exactly one of options, label, value and index")
        acting, wanted = self._context.acting(timeout, observe), list(one_or_more(ways[given[0]]))
        request = v1.SelectRequest(locator=self.query, options=wanted, key=given[0], **acting)
        return outcome(await self._api.element.select(request))

    async def set_checked(self, checked: bool, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        acting = self._context.acting(timeout, observe)
        request = v1.CheckRequest(locator=self.query, checked=flag("checked", checked), **acting)
        return outcome(await self._api.element.check(request))

    async def check(self, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        return await self.set_checked(True, timeout=timeout, observe=observe)

    async def uncheck(self, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        return await self.set_checked(False, timeout=timeout, observe=observe)

    async def set_input_files(self, files: Files, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        """For a file input, or for an element whose click opens a file chooser."""
        return await self._context.upload(self.query, files, timeout, observe)

    async def wait_for(
        self, *, state: Literal["visible", "hidden", "attached", "detached"] = "visible", timeout: Timeout = None
    ) -> None:
        wanted, negate = lookup("state", state, _WAITS)
        request = v1.ExpectRequest(locator=self.query, state=wanted, negate=negate, timeout=self._context.wait(timeout))
        await self._api.element.expect(request)

    async def text(self, *, timeout: Timeout = None) -> str:
        """As it is rendered."""
        return (await self._read(timeout)).text

    inner_text = text

    async def text_content(self, *, timeout: Timeout = None) -> str:
        """As it is in a page's markup, with what is hidden. On a native screen, use `text`."""
        return str(await self.evaluate("element => element.textContent", timeout=timeout))

    async def all_inner_texts(self) -> list[str]:
        """The texts of the matches now."""
        request = v1.FindRequest(locator=self.query, text=True)
        return await gather(self._api.element.find, request, lambda page: [each.text for each in page.elements])

    async def input_value(self, *, timeout: Timeout = None) -> str:
        reading = await self._read(timeout)
        if reading.value is None:
            raise NotActionableError(f"{(reading.element or v1.Element()).line} is not a field, so it has no value")
        return reading.value

    async def get_attribute(self, name: str, *, timeout: Timeout = None) -> str | None:
        return (await self._read(timeout, attribute=string("name", name))).attribute

    async def html(self, *, timeout: Timeout = None) -> str:
        """With the element's own tag."""
        return (await self._read(timeout, html=True)).html

    async def bounding_box(self, *, timeout: Timeout = None) -> v1.Rect | None:
        """In the page's viewport. None while it is hidden."""
        element = (await self._read(timeout)).element
        return element.bounds if element and "visible" in element.states else None

    async def is_visible(self) -> bool:
        """Whether any match shows now."""
        return await self.filter(visible=True).count() > 0

    async def is_hidden(self) -> bool:
        return not await self.is_visible()

    async def is_enabled(self, *, timeout: Timeout = None) -> bool:
        return await self._is("enabled", timeout)

    async def is_disabled(self, *, timeout: Timeout = None) -> bool:
        return not await self._is("enabled", timeout)

    async def is_editable(self, *, timeout: Timeout = None) -> bool:
        return await self._is("editable", timeout)

    async def is_checked(self, *, timeout: Timeout = None) -> bool:
        element = (await self._read(timeout)).element or v1.Element()
        if not {"checked", "checkable"} & set(element.states):
            raise NotActionableError(f"{element.line} is not a checkbox, radio button or switch")
        return "checked" in element.states

    async def evaluate(self, script: str, argument: Any = None, *, timeout: Timeout = None) -> Any:
        """Calls a JavaScript function with the element and `argument`."""
        return await self._context.evaluate(self.query, script, argument, timeout)

    async def snapshot(self, *, max_chars: int | None = None, timeout: Timeout = None) -> v1.SnapshotResponse:
        request = v1.SnapshotRequest(locator=self.query, max_chars=max_chars, timeout=self._context.wait(timeout))
        return await self._api.element.snapshot(request)

    async def selectors(self, *, timeout: Timeout = None) -> list[v1.Selector]:
        """Those that find this element alone, best first."""
        wait = self._context.wait(timeout)
        request = v1.ListSelectorsRequest(locator=self.query, containers=True, page_size=1, timeout=wait)
        return [each for own in (await self._api.element.list_selectors(request)).elements for each in own.selectors]

    async def screenshot(
        self, *, path: FilePath | None = None, quality: int | None = None, timeout: Timeout = None
    ) -> bytes:
        request = v1.ScreenshotRequest(locator=self.query, timeout=self._context.wait(timeout))
        return await self._context.screenshot(request, path, quality)

    def _at(self, position: Pair | None) -> v1.Position:
        return v1.Position(locator=self.query, offset=point("position", position))

    async def _read(self, timeout: Timeout, *, attribute: str = "", html: bool = False) -> v1.ReadResponse:
        request = v1.ReadRequest(
            locator=self.query, attribute=attribute, html=html, timeout=self._context.wait(timeout)
        )
        return await self._api.element.read(request)

    async def _is(self, state: v1.State, timeout: Timeout) -> bool:
        element = (await self._read(timeout)).element
        return element is not None and state in element.states


def _query(name: str, locator: Locator) -> v1.Locator:
    require(name, locator, Locator, "a Locator")
    return locator.query
