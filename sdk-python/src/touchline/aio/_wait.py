"""How the asyncio API waits. Nothing outlives a call on a loop, so one client serves any number of loops."""

import asyncio
import contextlib
import functools
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Generic, ParamSpec, Protocol, TypeVar

from .._native import Job
from .._outcome import unwrap

__tracebackhide__ = True


class _Resource(Protocol):
    async def __aexit__(self, *_: object) -> None: ...


A = TypeVar("A")
T = TypeVar("T")
Call = Callable[[A], Coroutine[Any, Any, T]]
P = ParamSpec("P")
R = TypeVar("R", bound=_Resource)


async def finish(job: Job) -> Any:
    loop = asyncio.get_running_loop()
    future: asyncio.Future[tuple[bool, str]] = loop.create_future()

    def done(outcome: tuple[bool, str]) -> None:
        with contextlib.suppress(RuntimeError):  # The loop is closed.
            loop.call_soon_threadsafe(lambda: None if future.done() else future.set_result(outcome))

    job.start(done)
    try:
        return unwrap(await future)
    finally:
        job.cancel()


class Opening(Coroutine[Any, Any, R], Generic[R]):
    """Either await it, or use it in `async with`."""

    def __init__(self, coroutine: Coroutine[Any, Any, R]) -> None:
        self._coroutine = coroutine

    def __await__(self) -> Generator[Any, None, R]:
        return self._coroutine.__await__()

    def send(self, value: Any) -> Any:
        return self._coroutine.send(value)

    def throw(self, *error: Any) -> Any:
        return self._coroutine.throw(*error)

    def close(self) -> None:
        self._coroutine.close()

    async def __aenter__(self) -> R:
        self._resource = await self._coroutine
        return self._resource

    async def __aexit__(self, *error: object) -> None:
        await self._resource.__aexit__(*error)


def opening(function: Callable[P, Coroutine[Any, Any, R]]) -> Callable[P, Opening[R]]:
    @functools.wraps(function)
    def open_(*args: P.args, **kwargs: P.kwargs) -> Opening[R]:
        return Opening(function(*args, **kwargs))

    return open_
