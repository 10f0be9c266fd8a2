"""Carries typed messages over the native connection."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any, Generic, TypeVar

from .. import _caller, _native
from .._codec import decode, dumps
from ._wait import finish

__tracebackhide__ = True

Request = TypeVar("Request")
Response = TypeVar("Response")
Item = TypeVar("Item")


class Stream(Generic[Item]):
    """What the service sends, as it comes. Closing the stream ends its RPC."""

    def __init__(self, source: _native.Stream, read: Callable[[Any], Item], wait: timedelta | None = None) -> None:
        self._source, self._read, self._wait = source, read, wait

    def _select(self, pick: Callable[[Item], Response], wait: timedelta | None) -> Stream[Response]:
        return Stream(self._source, lambda fields: pick(self._read(fields)), wait)

    def __aiter__(self) -> Stream[Item]:
        return self

    async def __anext__(self) -> Item:
        if (fields := await finish(self._source.next(self._wait))) is None:
            raise StopAsyncIteration
        return self._read(fields)

    def close(self) -> None:
        self._source.cancel()

    async def __aenter__(self) -> Stream[Item]:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


class Channel:
    def __init__(self, connection: _native.Connection, session_id: str = "") -> None:
        self.connection, self._session_id = connection, session_id

    async def call(self, method: str, takes: type[Request], gives: type[Response], request: Request) -> Response:
        job = self.connection.call(method, dumps(takes, request, self._session_id), _caller.describe())
        return decode(gives, await finish(job))

    async def stream(
        self, method: str, takes: type[Request], gives: type[Response], request: Request
    ) -> Stream[Response]:
        return Stream(await self._start(method, takes, [request]), lambda fields: decode(gives, fields))

    async def send(
        self, method: str, takes: type[Request], gives: type[Response], requests: Iterable[Request]
    ) -> Response:
        source = await self._start(method, takes, requests)
        return decode(gives, await finish(source.next(None)))

    async def save(self, method: str, gives: type[Response], request: object, path: str) -> Response:
        """Writes the chunks of a stream to a file, whole or not at all. Gives the rest of the first response."""
        job = self.connection.save(method, dumps(type(request), request, self._session_id), _caller.describe(), path)
        return decode(gives, await finish(job))

    async def _start(self, method: str, takes: type[Request], requests: Iterable[Request]) -> _native.Stream:
        source = self.connection.stream(method)
        try:
            for request in requests:
                await finish(source.send(dumps(takes, request, self._session_id)))
            await finish(source.end())
        except BaseException:
            source.cancel()
            raise
        return source
