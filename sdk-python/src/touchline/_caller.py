"""Who is making a call: the user's lines of code, and the test that is running. Traces show both."""

import contextlib
import functools
import json
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextvars import ContextVar
from types import FrameType
from typing import Any

from . import v1
from ._codec import encode

_MAX_FRAMES = 8
_PACKAGES = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_LIBRARIES = tuple(
    os.path.join(folder, "")
    for folder in [
        *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib", "scripts")),
        *(os.path.join(_PACKAGES, name) for name in ("touchline", "pytest_touchline")),
    ]
)

# Not a context variable, since a test's threads belong to it too.
_attempt: Any = None
_files: set[str] = set()
_unrecorded = ContextVar("unrecorded", default=False)


def set_attempt(attempt: v1.Attempt | None) -> None:
    global _attempt
    _attempt = attempt and encode("Attempt", attempt, "attempt")


@contextlib.contextmanager
def unrecorded() -> Iterator[None]:
    """For the calls that a runner makes for itself."""
    before = _unrecorded.set(True)
    try:
        yield
    finally:
        _unrecorded.reset(before)


@functools.lru_cache(maxsize=1024)
def users_file(name: str) -> str | None:
    path = os.path.abspath(name)
    is_library = name.startswith("<") or path.startswith(_LIBRARIES) or f"{os.sep}site-packages{os.sep}" in path
    return None if is_library else path


def take_files() -> list[str]:
    """The user's files that calls have come from since the last time."""
    taken = sorted(_files)
    _files.difference_update(taken)
    return taken


def _trace_context() -> dict[str, str]:
    """Of the current span, in a program that uses OpenTelemetry."""
    trace = sys.modules.get("opentelemetry.trace")
    span = trace and trace.get_current_span().get_span_context()
    if not (span and span.is_valid):
        return {}
    parent = f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x}"
    return {"traceparent": parent, "tracestate": span.trace_state.to_header()}


def describe() -> str:
    """The JSON of a `Caller`."""
    stack: list[dict[str, Any]] = []
    frame: FrameType | None = sys._getframe(1)
    while frame and len(stack) < _MAX_FRAMES:
        if file := users_file(frame.f_code.co_filename):
            stack.append({"file": file, "line": frame.f_lineno or 0, "function": frame.f_code.co_name})
            _files.add(file)
        frame = frame.f_back
    return json.dumps({"stack": stack, "attempt": _attempt, "unrecorded": _unrecorded.get(), **_trace_context()})
