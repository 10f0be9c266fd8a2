"""UI automation. `touchline.aio` is the same with `await`."""

from . import by, errors, v1
from ._arguments import Emulation, FilePayload
from ._failure import TouchlineError
from ._native import VERSION
from ._outcome import ExpectationError
from ._sync._api import Api
from ._sync._channel import Stream
from ._sync._client import Client, connect
from ._sync._desktop import Desktop
from ._sync._expect import LocatorAssertions, PageAssertions, expect
from ._sync._input import Keyboard, Mouse
from ._sync._locator import Locator, Scope
from ._sync._page import Page
from ._sync._phone import Phone
from ._sync._session import Session
from .errors import *  # noqa: F403

__version__ = VERSION

__all__ = [
    "Api",
    "Client",
    "Desktop",
    "Emulation",
    "ExpectationError",
    "FilePayload",
    "Keyboard",
    "Locator",
    "LocatorAssertions",
    "Mouse",
    "Page",
    "PageAssertions",
    "Phone",
    "Scope",
    "Session",
    "Stream",
    "TouchlineError",
    "by",
    "connect",
    "errors",
    "expect",
    "v1",
]
__all__ += errors.__all__
