"""Lists come in pages."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from ._wait import Call

__tracebackhide__ = True


class _Request(Protocol):
    page_size: int
    page_token: str


class _Response(Protocol):
    next_page_token: str


Request = TypeVar("Request", bound=_Request)
Response = TypeVar("Response", bound=_Response)
Item = TypeVar("Item")


async def gather(
    call: Call[Request, Response], request: Request, items: Callable[[Response], list[Item]]
) -> list[Item]:
    request.page_size, found = 1000, []
    while True:
        response = await call(request)
        found += items(response)
        if not response.next_page_token:
            return found
        request.page_token = response.next_page_token
