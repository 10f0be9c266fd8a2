"""From the arguments that people write to the API's messages. A fault names its argument."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypedDict, TypeVar

from . import v1
from ._codec import encode, listed, require

__tracebackhide__ = True

T = TypeVar("T")
Text = str | re.Pattern[str]
Timeout = float | timedelta | None
"""A number is milliseconds. 0 is the longest wait that the service grants, an hour."""
Span = float | timedelta | None
"""A number is milliseconds."""
FilePath = str | os.PathLike[str]
Area = v1.Rect | tuple[float, float, float, float]
Pair = tuple[float, float] | Mapping[str, float]
Modifier = Literal["Alt", "Control", "ControlOrMeta", "Meta", "Shift"]

_LONGEST_WAIT = timedelta(hours=1)
# Where Python's regular expressions differ from JavaScript's. Other escapes and classes are matched to be skipped.
_PYTHON_SYNTAX = re.compile(
    r"\\.|\(\?P<|\(\?P=(\w+)\)|^\(\?[aimsu]+\)|\{,(?=\d*\})|\[\^?\]?(?:\\.|[^]\\])*\]", re.DOTALL
)
_START, _END = r"(?<![\s\S])", r"(?![\s\S])"
_IN_JAVASCRIPT = {r"\A": _START, r"\Z": _END, r"\z": _END, "(?P<": "(?<", "{,": "{0,"}


class Emulation(TypedDict, total=False):
    viewport: Pair
    """Width and height in CSS pixels."""
    device: str
    """A preset, such as "iPhone 15"."""
    scale: float
    mobile: bool
    user_agent: str
    locale: str
    time_zone: str
    geolocation: Pair
    """Latitude and longitude."""
    color_scheme: Literal["light", "dark", ""]
    offline: bool


class FilePayload(TypedDict):
    name: str
    buffer: bytes


def string(name: str, value: str) -> str:
    encode("string", value, name)
    return value


def flag(name: str, value: bool) -> bool:
    encode("bool", value, name)
    return value


def lookup(name: str, key: str, table: Mapping[str, T]) -> T:
    if string(name, key) not in table:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, table))}, not {key!r}")
    return table[key]


def file_path(name: str, path: FilePath) -> str:
    return os.fspath(require(name, path, (str, os.PathLike), "a path"))  # type: ignore[no-any-return]


def base_url(url: str) -> str:
    if string("base_url", url) and "://" not in url:
        raise ValueError(f"base_url must be a whole URL, such as http://localhost:3000, not {url!r}")
    return url


def wait_time(timeout: Timeout) -> timedelta | None:
    if timeout is None:
        return None
    milliseconds = (
        timeout.total_seconds() * 1000 if isinstance(timeout, timedelta) else encode("double", timeout, "timeout")
    )
    if milliseconds < 0:
        raise ValueError(f"timeout must not be negative, and is {timeout}")
    longest = _LONGEST_WAIT.total_seconds() * 1000
    return timedelta(milliseconds=min(milliseconds or longest, longest))


def span(duration: Span) -> timedelta | None:
    if duration is None or isinstance(duration, timedelta):
        return duration
    return timedelta(milliseconds=encode("double", duration, "duration"))


def app(name: str, path: FilePath) -> v1.App:
    return v1.App(location=file_path(name, path))


def observing(observe: bool) -> v1.Observe | None:
    return v1.Observe() if flag("observe", observe) else None


def text_match(name: str, text: Text, *, partial: bool, ignore_case: bool | None) -> v1.TextMatch:
    """`ignore_case` of None leaves it to a pattern's own flag."""
    if ignore_case is not None:
        flag("ignore_case", ignore_case)
    if not isinstance(text, re.Pattern):
        require(name, text, str, "a str or a compiled pattern")
        return v1.TextMatch(text=string(name, text), partial=partial, ignore_case=bool(ignore_case))
    if text.flags & re.VERBOSE:
        raise ValueError(f"{name} cannot use re.VERBOSE, which browsers lack")
    return v1.TextMatch(
        text=_PYTHON_SYNTAX.sub(_in_javascript, string(name, text.pattern)),
        regex=True,
        ignore_case=bool(text.flags & re.IGNORECASE) if ignore_case is None else ignore_case,
        multiline=bool(text.flags & re.MULTILINE),
        dot_all=bool(text.flags & re.DOTALL),
    )


def _in_javascript(found: re.Match[str]) -> str:
    if found[1]:
        return rf"\k<{found[1]}>"
    if found[0].startswith("["):
        return re.sub(r"^(\[\^?)\]", r"\1\\]", found[0])
    other = found[0] if found[0].startswith("\\") else ""
    return _IN_JAVASCRIPT.get(found[0], other)


def loosely(name: str, text: Text, exact: bool = False) -> v1.TextMatch:
    """A part, in any case, unless `exact`."""
    loose = not flag("exact", exact)
    return text_match(name, text, partial=loose, ignore_case=loose if isinstance(text, str) else None)


def _pair(name: str, value: Pair, kind: str, keys: tuple[str, str]) -> dict[str, Any]:
    wanted = f"({', '.join(keys)})"
    require(name, value, (tuple, list, Mapping), wanted)
    if len(value) != 2 or (isinstance(value, Mapping) and set(value) != set(keys)):
        raise ValueError(f"{name} must be {wanted}, not {value!r}")
    pairs = value.items() if isinstance(value, Mapping) else zip(keys, value, strict=True)
    return {key: encode(kind, each, f"{name}'s {key}") for key, each in pairs}


def size(name: str, value: Pair | None) -> v1.Size | None:
    return None if value is None else v1.Size(**_pair(name, value, "uint32", ("width", "height")))


def point(name: str, value: Pair | None) -> v1.Point | None:
    return None if value is None else v1.Point(**_pair(name, value, "double", ("x", "y")))


def area(name: str, value: Area | None) -> v1.Rect | None:
    if value is None or isinstance(value, v1.Rect):
        return value
    sides = listed(name, value)
    if len(sides) != 4:
        raise ValueError(f"{name} must be x, y, width and height")
    return v1.Rect(x=sides[0], y=sides[1], width=sides[2], height=sides[3])


def launch(app: FilePath, args: Sequence[str], env: Mapping[str, str] | None, directory: FilePath) -> v1.Launch:
    return v1.Launch(
        app=file_path("app", app),
        args=listed("args", args),
        env={} if env is None else dict(require("env", env, Mapping, "a dict")),
        directory=file_path("directory", directory),
    )


def place(name: str, value: Pair | None) -> v1.Position | None:
    return None if value is None else v1.Position(point=point(name, value))


def emulation(function: str, given: Emulation) -> v1.Emulation:
    for name in given.keys() - Emulation.__annotations__.keys():
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")
    fields: dict[str, Any] = {**given, "viewport": size("viewport", given.get("viewport"))}
    if (place := given.get("geolocation")) is not None:
        fields["geolocation"] = v1.Geolocation(**_pair("geolocation", place, "double", ("latitude", "longitude")))
    return v1.Emulation(**fields)


def one_or_more(value: Any) -> Sequence[Any]:
    return value if isinstance(value, (list, tuple)) else [value]


def to_json(name: str, value: Any) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} cannot be sent as JSON: {error}") from None
