"""Connecting, and opening sessions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from .. import _arguments as arguments
from .. import _connection, _native, v1
from .._arguments import Emulation, FilePath, Pair, Timeout
from .._codec import decode, dumps, listed, require
from ._api import Api
from ._channel import Channel
from ._context import Context
from ._desktop import Desktop
from ._page import Page, read_login
from ._paging import gather
from ._phone import Phone
from ._wait import finish, opening

if TYPE_CHECKING:
    from typing_extensions import Unpack

__tracebackhide__ = True

Trace = Literal["off", "actions", "full"]


def _level(trace: Trace | None) -> v1.TraceLevel:
    """With none, the service chooses: "actions", or in a test run what its retention policy needs."""
    return "unspecified" if trace is None else trace


class Client:
    """A connection to a service. Threads and forked processes may share it."""

    def __init__(self, connection: _native.Connection) -> None:
        self._connection = connection
        self.api = Api(Channel(connection))
        """Every RPC."""

    @opening
    async def browser(
        self,
        platform: str = "chromium",
        *,
        base_url: str = "",
        timeout: Timeout = None,
        queue_timeout: Timeout = None,
        trace: Trace | None = None,
        storage_state: FilePath | v1.StorageState | None = None,
        ignore_https_errors: bool = False,
        dismiss_dialogs: bool = False,
        headless: bool | None = None,
        display: str = "",
        window_size: Pair | None = None,
        profile: FilePath = "",
        executable: FilePath = "",
        args: Sequence[str] = (),
        attach_url: str = "",
        **emulation: Unpack[Emulation],
    ) -> Page:
        """Opens a page with cookies and storage of its own. `timeout` is the default for each of its waits."""
        options = v1.BrowserOptions(
            emulation=arguments.emulation("browser", emulation),
            storage_state=None if storage_state is None else await read_login("storage_state", storage_state),
            ignore_https_errors=ignore_https_errors,
            dismiss_dialogs=dismiss_dialogs,
            headless=headless,
            display=display,
            window_size=arguments.size("window_size", window_size),
            profile=arguments.file_path("profile", profile),
            executable=arguments.file_path("executable", executable),
            args=listed("args", args),
            attach_url=attach_url,
        )
        wait = arguments.wait_time(queue_timeout)
        request = v1.CreateSessionRequest(platform=platform, trace=_level(trace), browser=options, timeout=wait)
        return Page(*await self._open(request, timeout, arguments.base_url(base_url)))

    @opening
    async def mobile(
        self,
        platform: str = "android",
        *,
        app: FilePath | None = None,
        app_id: str = "",
        app_activity: str = "",
        app_wait_activity: str = "",
        device_id: str = "",
        device_name: str = "",
        platform_version: str = "",
        tags: Sequence[str] = (),
        pool: str = "",
        no_reset: bool | None = None,
        full_reset: bool | None = None,
        auto_grant_permissions: bool | None = None,
        auto_accept_alerts: bool | None = None,
        auto_dismiss_alerts: bool = False,
        automation_name: str = "",
        capabilities: Mapping[str, Any] | None = None,
        appium_url: str = "",
        attach_session_id: str = "",
        timeout: Timeout = None,
        queue_timeout: Timeout = None,
        trace: Trace | None = None,
    ) -> Phone:
        """Opens a phone, once one is free. `app` is a file, an .app folder or a URL; see also `v1.MobileOptions`."""
        given = None if capabilities is None else dict(require("capabilities", capabilities, Mapping, "a dict"))
        options = v1.MobileOptions(
            app=None if app is None else arguments.app("app", app),
            app_id=app_id,
            app_activity=app_activity,
            app_wait_activity=app_wait_activity,
            device_id=device_id,
            device_name=device_name,
            platform_version=platform_version,
            tags=listed("tags", tags),
            pool=pool,
            no_reset=no_reset,
            full_reset=full_reset,
            auto_grant_permissions=auto_grant_permissions,
            auto_accept_alerts=auto_accept_alerts,
            auto_dismiss_alerts=auto_dismiss_alerts,
            automation_name=automation_name,
            capabilities_json=arguments.to_json("capabilities", given) if given else "",
            appium_url=appium_url,
            attach_session_id=attach_session_id,
        )
        wait = arguments.wait_time(queue_timeout)
        request = v1.CreateSessionRequest(platform=platform, trace=_level(trace), mobile=options, timeout=wait)
        return Phone(*await self._open(request, timeout))

    @opening
    async def desktop(
        self,
        platform: str = "desktop",
        *,
        app: FilePath = "",
        args: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        directory: FilePath = "",
        display: str = "",
        private_display: bool = False,
        screen_size: Pair | None = None,
        url: str = "",
        expected_bundle_id: str = "",
        expected_app_name: str = "",
        timeout: Timeout = None,
        queue_timeout: Timeout = None,
        trace: Trace | None = None,
    ) -> Desktop:
        """Opens a desktop, once its display is free, and starts `app` there. See also `v1.DesktopOptions`."""
        launch = arguments.launch(app, args, env, directory)
        options = v1.DesktopOptions(
            launch=None if launch == v1.Launch() else launch,
            display=display,
            private_display=private_display,
            screen_size=arguments.size("screen_size", screen_size),
            url=url,
            expected_bundle_id=expected_bundle_id,
            expected_app_name=expected_app_name,
        )
        wait = arguments.wait_time(queue_timeout)
        request = v1.CreateSessionRequest(platform=platform, trace=_level(trace), desktop=options, timeout=wait)
        return Desktop(*await self._open(request, timeout))

    async def _open(
        self, request: v1.CreateSessionRequest, timeout: Timeout, base_url: str = ""
    ) -> tuple[Context, v1.Session]:
        wait = arguments.wait_time(timeout)
        info = (await self.api.session.create_session(request)).session or v1.Session()
        return Context(Channel(self._connection, info.id), wait, base_url), info

    async def verify(
        self,
        urls: str | Sequence[str],
        assertions: str | Sequence[str],
        *,
        platforms: str | Sequence[str] = "chromium",
        timeout: Timeout = None,
        screenshot: bool = True,
        html_dump: bool = False,
        overlay: bool = True,
        notify: bool = False,
        headless: bool | None = None,
        storage_state: FilePath | v1.StorageState | None = None,
        parallel: int = 0,
        reports_dir: FilePath | None = None,
        junit_path: FilePath = "",
    ) -> v1.VerificationReport:
        """Checks each URL in each browser, and writes a report unless `reports_dir` is "". See its `passed`."""
        login = None if storage_state is None else await read_login("storage_state", storage_state)
        plan = v1.VerificationPlan(
            urls=list(arguments.one_or_more(urls)),
            assertions=list(arguments.one_or_more(assertions)),
            platforms=list(arguments.one_or_more(platforms)),
            timeout=arguments.wait_time(timeout),
            screenshot=screenshot,
            html_dump=html_dump,
            overlay=overlay,
            notify=notify,
            browser=v1.BrowserOptions(headless=headless, storage_state=login),
            parallel=parallel,
            reports_dir=None if reports_dir is None else arguments.file_path("reports_dir", reports_dir),
            junit_path=arguments.file_path("junit_path", junit_path),
        )
        return decode(v1.VerificationReport, await finish(self._connection.verify(dumps(v1.VerificationPlan, plan))))

    async def sessions(self) -> list[v1.Session]:
        """All that the token may see, other clients' too."""
        return await gather(self.api.session.list_sessions, v1.ListSessionsRequest(), lambda page: page.sessions)

    async def devices(self) -> list[v1.Device]:
        """Those of the farm's pools."""
        return await gather(self.api.farm.list_devices, v1.ListDevicesRequest(), lambda page: page.devices)

    async def queue(self) -> list[v1.QueueEntry]:
        """The requests that wait for a device or for room, oldest first."""
        return await gather(self.api.farm.list_queue, v1.ListQueueRequest(), lambda page: page.entries)

    async def close(self) -> None:
        """Closes the sessions that it opened, and ends a private service."""
        await finish(self._connection.close())

    async def __aenter__(self) -> Client:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


@opening
async def connect(url: str | None = None, *, token: str | None = None) -> Client:
    """Connects to the service at `url` or `TOUCHLINE_URL`. With neither, starts one that ends with the client."""
    connection = _connection.create(url, token)
    await finish(connection.open())
    return Client(connection)
