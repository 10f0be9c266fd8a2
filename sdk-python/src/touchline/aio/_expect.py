"""Assertions. The service repeats each until it holds, or raises `ExpectationError` at its timeout."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar, cast, overload

from .. import v1
from .._arguments import Text, Timeout, flag, string, text_match
from .._codec import encode
from .._outcome import ExpectationError
from ._context import Context
from ._locator import Locator
from ._page import Page

__tracebackhide__ = True

P = ParamSpec("P")
R = TypeVar("R")
A = TypeVar("A", bound="_Assertions")


class _Assertions:
    def __init__(self, context: Context, locator: v1.Locator | None, message: str | None) -> None:
        self._context, self._locator, self._message, self._negated = context, locator, message, False

    async def _expect(self, timeout: Timeout, *, holds: bool = True, **condition: Any) -> None:
        wait, negate = self._context.wait(timeout), holds == self._negated
        try:
            await self._context.api.element.expect(
                v1.ExpectRequest(locator=self._locator, timeout=wait, negate=negate, **condition)
            )
        except ExpectationError as error:
            if self._message:
                error.message = f"{self._message}\n{error.message}"
            raise


def _opposite(assertion: Callable[Concatenate[A, P], R]) -> Callable[Concatenate[A, P], R]:
    def opposite(assertions: A, /, *args: P.args, **kwargs: P.kwargs) -> R:
        negated = copy.copy(assertions)
        negated._negated = True
        return assertion(negated, *args, **kwargs)

    return opposite


class LocatorAssertions(_Assertions):
    """Texts match by case, with white space normalized. Values and attributes match as they are."""

    async def to_be_visible(self, *, timeout: Timeout = None) -> None:
        """Some match shows."""
        await self._expect(timeout, state="visible")

    async def to_be_hidden(self, *, timeout: Timeout = None) -> None:
        """No match shows, or there is none."""
        await self._expect(timeout, state="visible", holds=False)

    async def to_be_attached(self, *, timeout: Timeout = None) -> None:
        await self._expect(timeout, state="attached")

    async def to_be_enabled(self, *, timeout: Timeout = None) -> None:
        await self._expect(timeout, state="enabled")

    async def to_be_disabled(self, *, timeout: Timeout = None) -> None:
        await self._expect(timeout, state="enabled", holds=False)

    async def to_be_editable(self, *, timeout: Timeout = None) -> None:
        await self._expect(timeout, state="editable")

    async def to_be_checked(self, *, checked: bool = True, timeout: Timeout = None) -> None:
        await self._expect(timeout, state="checked", holds=flag("checked", checked))

    async def to_be_focused(self, *, timeout: Timeout = None) -> None:
        await self._expect(timeout, state="focused")

    async def to_have_count(self, count: int, *, timeout: Timeout = None) -> None:
        await self._expect(timeout, count=encode("uint32", count, "count"))

    async def to_have_text(
        self, expected: Text | Sequence[Text], *, ignore_case: bool | None = None, timeout: Timeout = None
    ) -> None:
        """The whole text. A list gives the texts of all matches, in order."""
        if isinstance(expected, (list, tuple)):
            texts = [text_match("expected", each, partial=False, ignore_case=ignore_case) for each in expected]
            await self._expect(timeout, texts=v1.TextMatches(texts=texts))
        else:
            await self._expect(
                timeout, text=text_match("expected", cast(Text, expected), partial=False, ignore_case=ignore_case)
            )

    async def to_contain_text(
        self, expected: Text, *, ignore_case: bool | None = None, timeout: Timeout = None
    ) -> None:
        await self._expect(timeout, text=text_match("expected", expected, partial=True, ignore_case=ignore_case))

    async def to_have_value(self, value: Text, *, timeout: Timeout = None) -> None:
        await self._expect(timeout, value=text_match("value", value, partial=False, ignore_case=None))

    async def to_have_attribute(self, name: str, value: Text | None = None, *, timeout: Timeout = None) -> None:
        """With no `value`, any will do."""
        wanted = None if value is None else text_match("value", value, partial=False, ignore_case=None)
        await self._expect(timeout, attribute=v1.AttributeMatch(name=string("name", name), value=wanted))

    async def to_have_class(self, expected: Text, *, timeout: Timeout = None) -> None:
        """The whole attribute."""
        wanted = text_match("expected", expected, partial=False, ignore_case=None)
        await self._expect(timeout, attribute=v1.AttributeMatch(name="class", value=wanted))

    not_to_be_visible = _opposite(to_be_visible)
    not_to_be_hidden = _opposite(to_be_hidden)
    not_to_be_attached = _opposite(to_be_attached)
    not_to_be_enabled = _opposite(to_be_enabled)
    not_to_be_disabled = _opposite(to_be_disabled)
    not_to_be_editable = _opposite(to_be_editable)
    not_to_be_checked = _opposite(to_be_checked)
    not_to_be_focused = _opposite(to_be_focused)
    not_to_have_count = _opposite(to_have_count)
    not_to_have_text = _opposite(to_have_text)
    not_to_contain_text = _opposite(to_contain_text)
    not_to_have_value = _opposite(to_have_value)
    not_to_have_attribute = _opposite(to_have_attribute)
    not_to_have_class = _opposite(to_have_class)


class PageAssertions(_Assertions):
    async def to_have_url(self, url: Text, *, ignore_case: bool | None = None, timeout: Timeout = None) -> None:
        """The whole URL; a relative one starts from `base_url`."""
        await self._expect(timeout, url=self._context.url_match(url, ignore_case))

    async def to_have_title(self, title: Text, *, timeout: Timeout = None) -> None:
        await self._expect(timeout, title=text_match("title", title, partial=False, ignore_case=None))

    not_to_have_url = _opposite(to_have_url)
    not_to_have_title = _opposite(to_have_title)


@overload
def expect(actual: Locator, message: str | None = None) -> LocatorAssertions: ...
@overload
def expect(actual: Page, message: str | None = None) -> PageAssertions: ...
def expect(actual: Locator | Page, message: str | None = None) -> LocatorAssertions | PageAssertions:
    """`message` heads the error, should the assertion fail."""
    if isinstance(actual, Locator):
        return LocatorAssertions(actual._context, actual.query, message)
    if isinstance(actual, Page):
        return PageAssertions(actual._context, None, message)
    # A blocking assertion on an asyncio locator, or the reverse, would pass without running.
    given = f"{type(actual).__module__}.{type(actual).__name__}"
    raise TypeError(f"actual must be a Locator or a Page from where this expect was imported, not {given}")
