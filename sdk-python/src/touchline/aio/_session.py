"""What a session can do on every platform."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from typing import Any, TypeVar

from .. import _files, v1
from .._arguments import FilePath, Timeout, file_path, flag, string, wait_time
from .._codec import require
from ..errors import SessionGoneError
from ._channel import Stream
from ._context import Context, outcome
from ._input import Keyboard, Mouse
from ._locator import Scope
from ._paging import gather
from ._wait import opening

__tracebackhide__ = True

S = TypeVar("S", bound="Session")


class Session(Scope):
    """One isolated user of one platform."""

    def __init__(self, context: Context, info: v1.Session) -> None:
        super().__init__(context)
        self._opener = os.getpid()
        self.info = info
        """The session as it was opened."""
        self.api = context.api
        """Every RPC, with this session's id filled in."""
        self.keyboard = Keyboard(context)
        self.mouse = Mouse(context)

    def set_default_timeout(self, timeout: Timeout) -> None:
        """For each wait that names none. None leaves it to the service."""
        self._context.default_timeout = wait_time(timeout)

    async def snapshot(
        self,
        *,
        find: str = "",
        cursor: str = "",
        max_chars: int | None = None,
        viewport_only: bool = False,
        containers: bool = False,
        timeout: Timeout = None,
    ) -> v1.SnapshotResponse:
        """The UI as text, one node a line. A `max_chars` of 0 lifts the budget.

        `containers` adds the elements of a native screen that only hold others.
        """
        request = v1.SnapshotRequest(
            find=find,
            cursor=cursor,
            max_chars=max_chars,
            viewport_only=viewport_only,
            containers=containers,
            timeout=self._context.wait(timeout),
        )
        return await self.api.element.snapshot(request)

    async def selectors(self, *, viewport_only: bool = False, containers: bool = False) -> list[v1.ElementSelectors]:
        """A native screen's elements or a page's controls, each with the selectors that find it alone, best first."""
        request = v1.ListSelectorsRequest(viewport_only=viewport_only, containers=containers)
        return await gather(self.api.element.list_selectors, request, lambda page: page.elements)

    async def changes(self, *, max_chars: int | None = None) -> v1.Changes:
        """What changed since the last report or plain snapshot."""
        return (await self.api.element.get_changes(v1.GetChangesRequest(max_chars=max_chars))).changes or v1.Changes()

    async def screenshot(
        self,
        *,
        path: FilePath | None = None,
        full_page: bool = False,
        quality: int | None = None,
        timeout: Timeout = None,
    ) -> bytes:
        """A PNG, or a JPEG if `quality` or the path's ending asks for one."""
        request = v1.ScreenshotRequest(
            full_page=flag("full_page", full_page) or None, timeout=self._context.wait(timeout)
        )
        return await self._context.screenshot(request, path, quality)

    async def evaluate(self, script: str, argument: Any = None, *, timeout: Timeout = None) -> Any:
        """Runs JavaScript in a page or a webview. A function is called with `argument`, and a promise is awaited.

        Values go as JSON.
        """
        return await self._context.evaluate(None, script, argument, timeout)

    async def fill_form(
        self, fields: Mapping[str, str | bool], *, secret: bool = False, timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        """Sets each selector's field in order: text fills it or chooses an option, and a bool checks or unchecks it."""
        request = v1.FillFormRequest(**self._context.acting(timeout, observe))
        for selector, content in require("fields", fields, Mapping, "a dict").items():
            value, checked = (None, content) if isinstance(content, bool) else (string(selector, content), None)
            locator = v1.Locator(selector=selector)
            request.fields.append(v1.FormField(locator=locator, value=value, checked=checked, secret=secret))
        return outcome(await self.api.element.fill_form(request))

    async def accept_dialog(self, text: str | None = None, *, timeout: Timeout = None) -> v1.Dialog:
        """Waits for an alert, confirm or prompt, and accepts it. `text` answers a prompt."""
        request = v1.AnswerDialogRequest(accept=True, text=text, timeout=self._context.wait(timeout))
        return (await self.api.page.answer_dialog(request)).dialog or v1.Dialog()

    async def dismiss_dialog(self, *, timeout: Timeout = None) -> v1.Dialog:
        request = v1.AnswerDialogRequest(timeout=self._context.wait(timeout))
        return (await self.api.page.answer_dialog(request)).dialog or v1.Dialog()

    async def console_messages(
        self, *, level: v1.ConsoleLevel = "debug", contains: str = ""
    ) -> list[v1.ConsoleMessage]:
        """Those of that level and above, and uncaught errors. On a phone, the device's log."""
        request = v1.ListConsoleMessagesRequest(level=level, contains=contains)
        return await gather(self.api.page.list_console_messages, request, lambda page: page.messages)

    @opening
    async def events(self, *kinds: str, timeout: Timeout = None) -> Stream[v1.Event]:
        """The events from now on: all, or those of some kinds, such as "console". `timeout` is the wait for each."""
        request, wait = v1.WatchEventsRequest(kinds=list(kinds)), wait_time(timeout)
        return (await self.api.session.watch_events(request))._select(lambda each: each.event or v1.Event(), wait)

    async def save_trace(self, path: FilePath) -> None:
        """What has been recorded so far, as a zip. A path that ends in .har, .webm, .md, .py or .mjs gives that."""
        method, request = "touchline.v1.TraceService.ExportTrace", v1.ExportTraceRequest()
        await self._context.channel.save(method, v1.ExportTraceResponse, request, file_path("path", path))

    async def attach(self, name: str, body: str | bytes, *, mime_type: str = "") -> None:
        """Adds text or bytes to the trace. Their type is by default guessed from `name`."""
        await self.api.trace.add_to_trace(v1.AddToTraceRequest(attachments=[_files.attachment(name, body, mime_type)]))

    async def close(self) -> None:
        """One that has gone already counts as closed."""
        with contextlib.suppress(SessionGoneError):
            await self.api.session.close_session(v1.CloseSessionRequest())

    async def __aenter__(self: S) -> S:
        return self

    async def __aexit__(self, *_: object) -> None:
        # A forked child that exits leaves its parent's blocks too.
        if os.getpid() == self._opener:
            await self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.info.platform} {self.info.id}>"
