"""The API with `await`, for asyncio. Errors and messages are those of `touchline`."""

from ._api import Api
from ._channel import Stream
from ._client import Client, connect
from ._desktop import Desktop
from ._expect import LocatorAssertions, PageAssertions, expect
from ._input import Keyboard, Mouse
from ._locator import Locator, Scope
from ._page import Page
from ._phone import Phone
from ._session import Session

__all__ = [
    "Api",
    "Client",
    "Desktop",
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
    "connect",
    "expect",
]
