"""How the blocking API waits: without the GIL, and until a signal handler raises."""

from collections.abc import Callable
from typing import Any, TypeVar

from .._native import Job
from .._outcome import unwrap

__tracebackhide__ = True

F = TypeVar("F")
T = TypeVar("T")
Call = Callable[[F], T]


def finish(job: Job) -> Any:
    return unwrap(job.wait())


def opening(function: F) -> F:
    """What it returns is a context manager already."""
    return function
