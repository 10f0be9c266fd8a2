"""What a desktop has beyond its elements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .. import _arguments as arguments
from .. import _files, v1
from .._arguments import Area, FilePath, Pair, Timeout, area, flag, launch, string, wait_time
from .._codec import require
from ._context import outcome
from ._input import Mouse
from ._paging import gather
from ._session import Session

__tracebackhide__ = True


def _id(window: v1.Window | str | None) -> str | None:
    if isinstance(window, v1.Window):
        return window.id
    return None if window is None else string("window", window)


class Desktop(Session):
    """A screen. Snapshots, locators and keys go to the selected app: the one last launched, focused or clicked.

    A `window` is one from `windows()`, or its id. Left out, it is the selected app's front window.
    """

    async def displays(self) -> list[v1.Display]:
        return await gather(self.api.device.list_displays, v1.ListDisplaysRequest(), lambda page: page.displays)

    async def windows(self, *, app: str = "") -> list[v1.Window]:
        """The front one first."""
        return await gather(self.api.device.list_windows, v1.ListWindowsRequest(app=app), lambda page: page.windows)

    async def apps(self) -> list[v1.RunningApp]:
        """The programs that have a window, the front one first."""
        return await gather(self.api.device.list_apps, v1.ListAppsRequest(), lambda page: page.apps)

    async def launch(
        self,
        app: FilePath,
        *,
        args: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        directory: FilePath = "",
        timeout: Timeout = None,
    ) -> v1.Window:
        """Starts a program on the service's machine, and selects it once it has a window. It ends with the session."""
        request = v1.LaunchAppRequest(launch=launch(app, args, env, directory), timeout=wait_time(timeout))
        return (await self.api.device.launch_app(request)).window or v1.Window()

    async def quit(
        self, *, app: str | None = None, pid: int | None = None, force: bool = False, timeout: Timeout = None
    ) -> v1.Outcome:
        """Closes an app's windows, by default the selected one's. With `force` it is not asked."""
        request = v1.QuitAppRequest(app=app, pid=pid, force=force, timeout=self._context.wait(timeout))
        return outcome(await self.api.device.quit_app(request))

    async def focus_window(
        self,
        window: v1.Window | str | None = None,
        *,
        title: str | None = None,
        app: str | None = None,
        pid: int | None = None,
        timeout: Timeout = None,
    ) -> v1.Window:
        """Waits for a window, brings it to the front, and selects its app."""
        wait = self._context.wait(timeout)
        request = v1.FocusWindowRequest(window_id=_id(window), title=title, app=app, pid=pid, timeout=wait)
        return (await self.api.device.focus_window(request)).window or v1.Window()

    async def move_window(
        self,
        window: v1.Window | str | None = None,
        *,
        title: str | None = None,
        position: Pair | None = None,
        size: Pair | None = None,
        timeout: Timeout = None,
    ) -> v1.Window:
        """Gives the window as it is afterwards, which may be only the nearest that its app allows."""
        request = v1.MoveWindowRequest(
            window_id=_id(window),
            title=title,
            position=arguments.point("position", position),
            size=arguments.size("size", size),
            timeout=self._context.wait(timeout),
        )
        return (await self.api.device.move_window(request)).window or v1.Window()

    async def close_window(
        self, window: v1.Window | str | None = None, *, title: str | None = None, timeout: Timeout = None
    ) -> v1.Outcome:
        request = v1.CloseWindowRequest(window_id=_id(window), title=title, timeout=self._context.wait(timeout))
        return outcome(await self.api.device.close_window(request))

    async def capture(
        self,
        *,
        window: v1.Window | str | None = None,
        display_id: str | None = None,
        region: Area | None = None,
        ocr: bool = False,
        path: FilePath | None = None,
        quality: int | None = None,
        timeout: Timeout = None,
    ) -> v1.ScreenshotResponse:
        """A screenshot, by default of the whole screen, with its area, its scale and if asked its texts."""
        request = v1.ScreenshotRequest(
            window_id=_id(window),
            display_id=display_id,
            region=area("region", region),
            ocr=flag("ocr", ocr),
            jpeg_quality=_files.jpeg_quality(path, quality),
            timeout=wait_time(timeout),
        )
        shot = await self.api.page.screenshot(request)
        _files.saved(shot.image, path)
        return shot

    async def find_text(
        self,
        text: str,
        *,
        window: v1.Window | str | None = None,
        display_id: str | None = None,
        source: v1.TextSource = "unspecified",
        timeout: Timeout = None,
    ) -> v1.FindTextResponse:
        """Where a part of a text shows now, in any case: by accessibility, and else by OCR."""
        request = v1.FindTextRequest(
            text=text, window_id=_id(window), display_id=display_id, source=source, timeout=wait_time(timeout)
        )
        return await self.api.element.find_text(request)

    def mouse_in(self, window: v1.Window | str | None = None, *, scale: float | None = None) -> Mouse:
        """A mouse that counts from a window's corner. With `scale`, in the pixels of a screenshot of that window."""
        space: v1.Space = "window" if scale is None else "screenshot"
        return Mouse(self._context, v1.Position(space=space, window_id=_id(window) or "", scale=scale or 0))

    def mouse_on(self, shot: v1.ScreenshotResponse) -> Mouse:
        """A mouse that counts in the pixels of a screenshot."""
        shown = require("shot", shot, v1.ScreenshotResponse, "what capture() gives").area or v1.Rect()
        corner = v1.Point(x=shown.x, y=shown.y)
        return Mouse(self._context, v1.Position(space="screenshot", origin=corner, scale=shot.scale))
