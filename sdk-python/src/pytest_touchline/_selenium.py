"""Labels Selenium's and Appium's requests to a Touchline endpoint with their test and line of code."""

from __future__ import annotations

import base64
import functools
import importlib
import json
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote, urlsplit

_MODULE = "selenium.webdriver.remote.remote_connection"
# Proxies refuse much longer headers.
_MAX_HEADER_CHARS = 6000


def _token(headers: dict[str, str]) -> str | None:
    scheme, _, credentials = headers.get("Authorization", "").partition(" ")
    if scheme == "Basic":
        return unquote(base64.b64decode(credentials).decode(errors="replace").partition(":")[2])
    return credentials or None


class _Labelling:
    """Stands in for a connection's pool of urllib3's."""

    def __init__(self, pool: Any, on_hub: Callable[[str, str | None], bool], known: dict[str, bool]) -> None:
        self._pool, self._on_hub, self._known = pool, on_hub, known

    def __getattr__(self, name: str) -> Any:
        return getattr(self._pool, name)

    def __enter__(self) -> _Labelling:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.clear()

    def _is_touchline(self, hub: str, headers: dict[str, str]) -> bool:
        """Another grid hears nothing of the tests."""
        try:
            answer = self._pool.request("GET", f"{hub}/status", headers=headers, timeout=5, retries=False)
            return "touchline" in json.loads(answer.data)["value"]
        except Exception:  # The command itself will tell what is wrong.
            return False

    def request(self, method: str, url: str, *, headers: dict[str, str], **options: Any) -> Any:
        start, found, _ = url.partition("/wd/hub/")
        if found and start not in self._known:
            self._known[start] = self._is_touchline(f"{start}/wd/hub", headers)
        address = urlsplit(start)
        service = f"{address.scheme}://{address.netloc.rpartition('@')[2]}"
        if found and self._known[start] and self._on_hub(service, _token(headers)):
            from touchline import _caller

            if len(label := quote(_caller.describe())) <= _MAX_HEADER_CHARS:
                headers = {**headers, "touchline-caller": label}
        return self._pool.request(method, url, headers=headers, **options)


def watch(on_hub: Callable[[str, str | None], bool]) -> Callable[[], None]:
    """`on_hub` gets the service's URL and token, and tells whether a run is joined there.

    Gives what undoes this.
    """
    try:
        connection = importlib.import_module(_MODULE).RemoteConnection
        original = connection._get_connection_manager
    except (ImportError, AttributeError):
        return lambda: None
    known: dict[str, bool] = {}

    @functools.wraps(original)
    def labelling(self: object) -> _Labelling:
        return _Labelling(original(self), on_hub, known)

    connection._get_connection_manager = labelling
    return lambda: setattr(connection, "_get_connection_manager", original)
