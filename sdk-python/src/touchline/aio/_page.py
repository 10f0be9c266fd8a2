"""What a browser has beyond its elements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from .. import _arguments as arguments
from .. import _native, v1
from .._arguments import Emulation, FilePath, Text, Timeout, file_path, flag, lookup, string
from .._codec import decode, dumps, encode, listed, require
from .._outcome import ExpectationError
from ._context import Files, outcome
from ._paging import gather
from ._session import Session
from ._wait import finish

if TYPE_CHECKING:
    from typing_extensions import Unpack

__tracebackhide__ = True

WaitUntil = Literal["commit", "domcontentloaded", "load"]

_LOAD_STATES: dict[str, v1.LoadState] = {"commit": "commit", "domcontentloaded": "dom_content_loaded", "load": "load"}
_REACHED = {
    "domcontentloaded": "performance.timing.domContentLoadedEventEnd > 0",
    "load": "document.readyState == 'complete'",
}


async def read_login(name: str, login: FilePath | v1.StorageState) -> v1.StorageState:
    if isinstance(login, v1.StorageState):
        return login
    return decode(v1.StorageState, await finish(_native.load_login(file_path(name, login))))


class Page(Session):
    """A browser session. Calls go to its selected tab."""

    async def goto(self, url: str, *, wait_until: WaitUntil = "load", timeout: Timeout = None) -> v1.NavigateResponse:
        """A relative URL starts from `base_url`. An HTTP error is a page like any other: see the `status`."""
        return await self._navigate(v1.NavigateRequest(url=self._context.absolute(url)), wait_until, timeout)

    async def go_back(self, *, wait_until: WaitUntil = "load", timeout: Timeout = None) -> v1.NavigateResponse:
        return await self._navigate(v1.NavigateRequest(history="back"), wait_until, timeout)

    async def go_forward(self, *, wait_until: WaitUntil = "load", timeout: Timeout = None) -> v1.NavigateResponse:
        return await self._navigate(v1.NavigateRequest(history="forward"), wait_until, timeout)

    async def reload(self, *, wait_until: WaitUntil = "load", timeout: Timeout = None) -> v1.NavigateResponse:
        return await self._navigate(v1.NavigateRequest(history="reload"), wait_until, timeout)

    async def _navigate(
        self, request: v1.NavigateRequest, wait_until: WaitUntil, timeout: Timeout
    ) -> v1.NavigateResponse:
        request.wait_until = lookup("wait_until", wait_until, _LOAD_STATES)
        request.timeout = self._context.wait(timeout)
        return await self.api.page.navigate(request)

    @property
    async def url(self) -> str:
        return str(await self.evaluate("location.href"))

    async def title(self) -> str:
        return str(await self.evaluate("document.title"))

    async def content(self) -> str:
        """The document's markup."""
        return await self.locator("xpath=/*").first.html()

    async def wait_for_function(self, script: str, *, timeout: Timeout = None) -> None:
        """Waits until JavaScript gives something truthy."""
        request = v1.ExpectRequest(script=string("script", script), timeout=self._context.wait(timeout))
        await self.api.element.expect(request)

    async def wait_for_load_state(
        self, state: Literal["domcontentloaded", "load"] = "load", *, timeout: Timeout = None
    ) -> None:
        await self.wait_for_function(lookup("state", state, _REACHED), timeout=timeout)

    async def wait_for_url(self, url: Text, *, timeout: Timeout = None) -> None:
        """Waits for the whole URL, with `*` for any characters, or for a compiled pattern in it."""
        request = v1.ExpectRequest(url=self._context.url_match(url), timeout=self._context.wait(timeout))
        await self.api.element.expect(request)

    async def tabs(self) -> list[v1.Tab]:
        """With popups, oldest first."""
        return await gather(self.api.page.list_tabs, v1.ListTabsRequest(), lambda page: page.tabs)

    async def open_tab(self) -> v1.Tab:
        """Opens a blank tab and selects it."""
        return (await self.api.page.open_tab(v1.OpenTabRequest())).tab or v1.Tab()

    async def select_tab(self, index: int, *, timeout: Timeout = None) -> v1.Tab:
        """Waits for the tab of that index, from 0, and makes it the one that calls go to."""
        request = v1.SelectTabRequest(index=index, timeout=self._context.wait(timeout))
        return (await self.api.page.select_tab(request)).tab or v1.Tab()

    async def close_tab(self) -> None:
        """Closes the selected tab. Its opener takes over, or else the newest."""
        await self.api.page.close_tab(v1.CloseTabRequest())

    async def choose_files(self, files: Files, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        """Answers the file chooser that is open."""
        return await self._context.upload(None, files, timeout, observe)

    async def downloads(self) -> list[v1.Download]:
        return await gather(self.api.page.list_downloads, v1.ListDownloadsRequest(), lambda page: page.downloads)

    async def save_download(self, path: FilePath, *, download_id: str = "", timeout: Timeout = None) -> v1.Download:
        """Saves a download once it is complete: by default the oldest that has not been saved, waiting for one."""
        request = v1.ReadDownloadRequest(
            download_id=download_id, unread=not download_id, timeout=self._context.wait(timeout)
        )
        method = "touchline.v1.PageService.ReadDownload"
        first = await self._context.channel.save(method, v1.ReadDownloadResponse, request, file_path("path", path))
        return first.download or v1.Download()

    async def pdf(self, path: FilePath, *, paper: str = "", landscape: bool = False, timeout: Timeout = None) -> None:
        request = v1.PrintPdfRequest(paper=paper, landscape=landscape, timeout=self._context.wait(timeout))
        method = "touchline.v1.PageService.PrintPdf"
        await self._context.channel.save(method, v1.PrintPdfResponse, request, file_path("path", path))

    async def storage_state(self, *, path: FilePath | None = None) -> v1.StorageState:
        """The cookies and local storage. `browser(storage_state=…)` takes them, or the file at `path`."""
        state = (await self.api.page.get_storage_state(v1.GetStorageStateRequest())).state or v1.StorageState()
        if path is not None:
            await finish(_native.save_login(dumps(v1.StorageState, state), file_path("path", path)))
        return state

    async def set_storage_state(self, state: FilePath | v1.StorageState) -> None:
        """Replaces the cookies and local storage."""
        await self.api.page.set_storage_state(
            v1.SetStorageStateRequest(state=await read_login("state", state), clear=True)
        )

    async def cookies(self) -> list[v1.Cookie]:
        response = await self.api.page.get_storage_state(v1.GetStorageStateRequest(cookies_only=True))
        return response.state.cookies if response.state else []

    async def add_cookies(self, cookies: Sequence[v1.Cookie]) -> None:
        state = v1.StorageState(cookies=listed("cookies", cookies))
        await self.api.page.set_storage_state(v1.SetStorageStateRequest(state=state))

    async def clear_cookies(self, *, name: str = "", host: str = "") -> int:
        """Removes all, or those of that name or that this host would be sent. Returns their number."""
        return (await self.api.page.clear_cookies(v1.ClearCookiesRequest(name=name, host=host))).removed

    async def requests(self, url: str = "", *, failed_only: bool = False) -> list[v1.NetworkRequest]:
        """Those whose URL matches, as in `route`."""
        request = v1.ListRequestsRequest(url_pattern=string("url", url), failed_only=failed_only)
        return await gather(self.api.page.list_requests, request, lambda page: page.requests)

    async def request_details(self, request: int | str = "", *, index: int | None = None) -> v1.GetRequestResponse:
        """With headers and bodies: by its id, or by a URL as in `route` and an `index` among those, by default -1."""
        if isinstance(request, str):
            return await self.api.page.get_request(v1.GetRequestRequest(url_pattern=request, index=index))
        return await self.api.page.get_request(
            v1.GetRequestRequest(id=encode("uint64", request, "request"), index=index)
        )

    async def route(
        self,
        url: str,
        *,
        method: str = "",
        status: int = 200,
        headers: Mapping[str, str] | None = None,
        body: str | bytes | None = None,
        json: Any = None,
        abort: bool = False,
    ) -> None:
        """Answers or aborts requests. With `*` for any characters, the whole URL or path must match; without, a part."""
        response = v1.MockResponse(status=status, headers=dict(require("headers", headers or {}, Mapping, "a dict")))
        if [body is not None, json is not None, flag("abort", abort)].count(True) > 1:
            raise ValueError("only one of body, json and abort can be given")
        if json is not None:
            body = arguments.to_json("json", json)
            if "content-type" not in map(str.lower, response.headers):
                response.headers["content-type"] = "application/json"
        response.body = string("body", body).encode() if isinstance(body, str) else b"" if body is None else body
        route = v1.Route(
            url_pattern=string("url", url), method=method, response=None if abort else response, block=abort or None
        )
        await self.api.page.add_route(v1.AddRouteRequest(route=route))

    async def unroute(self, url: str = "") -> None:
        """Removes the routes that were added with this `url`, or all."""
        await self.api.page.remove_routes(v1.RemoveRoutesRequest(url_pattern=string("url", url)))

    async def emulate(self, **emulation: Unpack[Emulation]) -> v1.Outcome:
        """Changes what is named, for all tabs. An empty string ends that override."""
        return outcome(
            await self.api.page.emulate(v1.EmulateRequest(emulation=arguments.emulation("emulate", emulation)))
        )

    async def resize_window(self, width: int, height: int) -> v1.Outcome:
        """The outer size. A browser that nobody sees takes it as its viewport."""
        return outcome(
            await self.api.page.resize_window(v1.ResizeWindowRequest(size=v1.Size(width=width, height=height)))
        )

    async def verify(
        self,
        assertions: str | Sequence[str],
        *,
        url: str = "",
        screenshot: bool = False,
        html_dump: bool = False,
        overlay: bool = False,
        timeout: Timeout = None,
    ) -> v1.VerifyResponse:
        """Loads `url`, if there is one, and raises `ExpectationError` unless all expressions become truthy at once."""
        request = v1.VerifyRequest(
            url=url and self._context.absolute(url),
            assertions=list(arguments.one_or_more(assertions)),
            screenshot=screenshot,
            html_dump=html_dump,
            overlay=overlay,
            timeout=arguments.wait_time(timeout),
        )
        response = await self.api.page.verify(request)
        if not response.passed:
            actual = "; ".join(result.error for result in response.assertions if not result.passed)
            raise ExpectationError(response.summary, metadata={"expected": "truthy values", "actual": actual})
        return response

    async def start_performance(self, *, reload: bool = False, timeout: Timeout = None) -> None:
        await self.api.page.start_performance(
            v1.StartPerformanceRequest(reload=reload, timeout=self._context.wait(timeout))
        )

    async def stop_performance(self) -> v1.PerformanceReport:
        return (await self.api.page.stop_performance(v1.StopPerformanceRequest())).report or v1.PerformanceReport()

    async def performance(self) -> v1.PerformanceReport:
        """Of the recording, or with none of the page since it began to load."""
        return (await self.api.page.get_performance(v1.GetPerformanceRequest())).report or v1.PerformanceReport()
