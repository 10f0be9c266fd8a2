"""What a phone has beyond its elements."""

from __future__ import annotations

import contextlib
from typing import Literal

from .. import v1
from .._arguments import FilePath, Pair, Span, Timeout, app, flag, place, span, string, wait_time
from .._codec import encode
from ..errors import SessionGoneError
from ._context import outcome
from ._paging import gather
from ._session import Session

__tracebackhide__ = True


class Phone(Session):
    """An Android or iOS session. Coordinates are pixels on Android, and points on iOS.

    An `app_id` that is left out is that of the session's app.
    """

    async def tap(
        self, x: float, y: float, *, count: int = 1, timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        return await self.mouse.click(x, y, click_count=count, timeout=timeout, observe=observe)

    async def long_press(
        self, x: float, y: float, *, duration: Span = None, timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        acting = self._context.acting(timeout, observe)
        request = v1.LongPressRequest(position=place("the point", (x, y)), duration=span(duration), **acting)
        return outcome(await self.api.gesture.long_press(request))

    async def swipe(
        self,
        direction: v1.Direction,
        *,
        start: Pair | None = None,
        distance: int = 0,
        duration: Span = None,
        timeout: Timeout = None,
        observe: bool = False,
    ) -> v1.Outcome:
        """`direction` is the finger's: "up" shows what is below. By default it crosses most of the screen."""
        request = v1.SwipeRequest(
            position=place("start", start),
            direction=direction,
            distance=distance,
            duration=span(duration),
            **self._context.acting(timeout, observe),
        )
        return outcome(await self.api.gesture.swipe(request))

    async def drag(
        self, start: Pair, end: Pair, *, duration: Span = None, timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        """Holds `start`, and then moves to `end`."""
        acting = self._context.acting(timeout, observe)
        request = v1.DragRequest(
            source=place("start", start), destination=place("end", end), duration=span(duration), **acting
        )
        return outcome(await self.api.gesture.drag(request))

    async def pinch(
        self,
        scale: float,
        *,
        center: Pair | None = None,
        duration: Span = None,
        timeout: Timeout = None,
        observe: bool = False,
    ) -> v1.Outcome:
        """Above 1 zooms in, and below 1 out."""
        acting = self._context.acting(timeout, observe)
        request = v1.PinchRequest(position=place("center", center), scale=scale, duration=span(duration), **acting)
        return outcome(await self.api.gesture.pinch(request))

    async def app_state(self, app_id: str = "") -> v1.AppState:
        return (await self.api.device.get_app_state(v1.GetAppStateRequest(app_id=app_id))).state

    async def activate_app(self, app_id: str = "", *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        request = v1.ActivateAppRequest(app_id=app_id, **self._context.acting(timeout, observe))
        return outcome(await self.api.device.activate_app(request))

    async def terminate_app(self, app_id: str = "", *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        request = v1.TerminateAppRequest(app_id=app_id, **self._context.acting(timeout, observe))
        return outcome(await self.api.device.terminate_app(request))

    async def background_app(
        self, *, duration: Span = None, timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        """With a `duration`, the app then comes back."""
        request = v1.BackgroundAppRequest(duration=span(duration), **self._context.acting(timeout, observe))
        return outcome(await self.api.device.background_app(request))

    async def install_app(self, path: FilePath, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        """A file, an .app folder or a URL. It gets 5 minutes, whatever the session's default timeout."""
        acting = {**self._context.acting(None, observe), "timeout": wait_time(timeout)}
        return outcome(await self.api.device.install_app(v1.InstallAppRequest(app=app("path", path), **acting)))

    async def remove_app(self, app_id: str = "", *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        request = v1.RemoveAppRequest(app_id=app_id, **self._context.acting(timeout, observe))
        return outcome(await self.api.device.remove_app(request))

    async def open_deep_link(
        self, url: str, *, app_id: str = "", timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        """With no `app_id`, the system chooses the app."""
        request = v1.OpenDeepLinkRequest(url=url, app_id=app_id, **self._context.acting(timeout, observe))
        return outcome(await self.api.device.open_deep_link(request))

    async def contexts(self) -> list[str]:
        """The native one, and then the webviews."""
        return await gather(self.api.device.list_contexts, v1.ListContextsRequest(), lambda page: page.contexts)

    async def current_context(self) -> str:
        return (await self.api.device.list_contexts(v1.ListContextsRequest())).selected

    async def switch_context(self, name: str, *, timeout: Timeout = None) -> str:
        """Waits for the context, and gives its full name. "native" and "webview" will do."""
        request = v1.SwitchContextRequest(context=string("name", name), timeout=self._context.wait(timeout))
        return (await self.api.device.switch_context(request)).context

    async def device_info(self) -> v1.DeviceInfo:
        """With the orientation, the lock and the keyboard as they are now."""
        return (await self.api.device.get_device_info(v1.GetDeviceInfoRequest())).info or v1.DeviceInfo()

    async def set_orientation(
        self, orientation: Literal["portrait", "landscape"], *, timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        request = v1.SetOrientationRequest(orientation=orientation, **self._context.acting(timeout, observe))
        return outcome(await self.api.device.set_orientation(request))

    async def lock(self, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        return outcome(await self.api.device.set_locked(v1.SetLockedRequest(**self._context.acting(timeout, observe))))

    async def unlock(self, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        request = v1.SetLockedRequest(locked=False, **self._context.acting(timeout, observe))
        return outcome(await self.api.device.set_locked(request))

    async def shake(self, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        """Only an iOS simulator can be shaken."""
        return outcome(await self.api.device.shake(v1.ShakeRequest(**self._context.acting(timeout, observe))))

    async def press_button(self, button: str | int, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        """A name such as "home" or "back", or one of Android's key codes."""
        request = v1.PressButtonRequest(**self._context.acting(timeout, observe))
        if isinstance(button, str):
            request.name = button
        else:
            request.key_code = encode("uint32", button, "button")
        return outcome(await self.api.device.press_button(request))

    async def hide_keyboard(self, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        request = v1.HideKeyboardRequest(**self._context.acting(timeout, observe))
        return outcome(await self.api.device.hide_keyboard(request))

    async def open_notifications(self, *, timeout: Timeout = None, observe: bool = False) -> v1.Outcome:
        """Only on Android."""
        request = v1.OpenNotificationsRequest(**self._context.acting(timeout, observe))
        return outcome(await self.api.device.open_notifications(request))

    async def location(self) -> v1.Location:
        return (await self.api.device.get_location(v1.GetLocationRequest())).location or v1.Location()

    async def set_location(
        self, latitude: float, longitude: float, *, altitude: float = 0, timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        location = v1.Location(latitude=latitude, longitude=longitude, altitude=altitude)
        request = v1.SetLocationRequest(location=location, **self._context.acting(timeout, observe))
        return outcome(await self.api.device.set_location(request))

    async def clipboard(self) -> str:
        return (await self.api.device.get_clipboard(v1.GetClipboardRequest())).text

    async def set_clipboard(
        self, text: str, *, secret: bool = False, timeout: Timeout = None, observe: bool = False
    ) -> v1.Outcome:
        request = v1.SetClipboardRequest(text=text, secret=secret, **self._context.acting(timeout, observe))
        return outcome(await self.api.device.set_clipboard(request))

    async def close(self, *, detach: bool | None = None) -> None:
        """`detach` leaves Appium's session open, for `attach_session_id`.

        By default it does so if the session was attached to, has no `app`, or has `no_reset`.
        """
        request = v1.CloseSessionRequest(detach=None if detach is None else flag("detach", detach))
        with contextlib.suppress(SessionGoneError):
            await self.api.session.close_session(request)
