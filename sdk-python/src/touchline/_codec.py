"""Between messages and the JSON of the native module. What is sent is checked, and a fault names its field."""

import base64
import json
import math
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any, TypeVar

from . import v1
from ._schema import ENUMS, MESSAGES

__tracebackhide__ = True

M = TypeVar("M")

_RANGES = {
    "int32": range(-(2**31), 2**31),
    "uint32": range(2**32),
    "int64": range(-(2**63), 2**63),
    "uint64": range(2**64),
}
_ENUM_NAMES = {kind: {number: name for name, number in values.items()} for kind, values in ENUMS.items()}


def require(name: str, value: Any, kinds: type | tuple[type, ...], wanted: str) -> Any:
    # The value may be a secret, so only its type is named.
    if not isinstance(value, kinds) or (isinstance(value, bool) and kinds is not bool):
        raise TypeError(f"{name} must be {wanted}, not {type(value).__name__}")
    return value


def encode(kind: str, value: Any, name: str) -> Any:
    """The JSON value for a `kind` of the schema."""
    if kind in _ENCODERS:
        return _ENCODERS[kind](value, name)
    if kind in _RANGES:
        bounds = _RANGES[kind]
        if not bounds.start <= require(name, value, int, "an int") < bounds.stop:
            raise ValueError(f"{name} must be between {bounds.start} and {bounds.stop - 1}, not {value}")
        return value
    if kind in ENUMS:
        if require(name, value, str, "a str") not in ENUMS[kind]:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, list(ENUMS[kind])[1:]))}, not {value!r}")
        return ENUMS[kind][value]
    return _encode_message(kind, value, name, f"{name}.")


def dumps(kind: type[M], message: M, session_id: str = "") -> str:
    """`session_id` is for a request that has the field and leaves it empty."""
    fields = _encode_message(kind.__name__, message, "request", "")
    if session_id and getattr(message, "session_id", None) == "":
        fields["sessionId"] = session_id
    return json.dumps(fields)


def _encode_message(kind: str, message: Any, own_name: str, prefix: str) -> dict[str, Any]:
    require(own_name, message, getattr(v1, kind), f"a v1.{kind}")
    fields: dict[str, Any] = {}
    chosen: dict[str, str] = {}
    for attribute, key, item, shape, oneof in MESSAGES[kind]:
        value, name = getattr(message, attribute), prefix + attribute
        if value is None and shape == "optional":
            continue
        if oneof and chosen.setdefault(oneof, name) != name:
            raise ValueError(f"{chosen[oneof]} and {name} cannot both be given")
        if shape == "list":
            items = enumerate(listed(name, value))
            fields[key] = [encode(item, each, f"{name}[{index}]") for index, each in items]
        elif shape == "map":
            pairs = require(name, value, Mapping, "a dict").items()
            fields[key] = {_string(k, f"a key of {name}"): encode(item, v, f"{name}[{k!r}]") for k, v in pairs}
        else:
            fields[key] = encode(item, value, name)
    return fields


def listed(name: str, value: Sequence[M]) -> list[M]:
    """Refuses a string, which would pass for a list of letters."""
    return list(require(name, value, (list, tuple), "a list"))


def _string(value: Any, name: str) -> Any:
    try:
        require(name, value, str, "a str").encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"{name} has half of a surrogate pair at index {error.start}") from None
    return value


def _double(value: Any, name: str) -> float:
    if not math.isfinite(require(name, value, (int, float), "a number")):
        raise ValueError(f"{name} must be finite, not {value}")
    return float(value)


def _timestamp(value: Any, name: str) -> str:
    moment: datetime = require(name, value, datetime, "a datetime")
    return moment.astimezone(timezone.utc).isoformat().replace("+00:00", "Z")


_ENCODERS: dict[str, Callable[[Any, str], Any]] = {
    "string": _string,
    "bool": lambda value, name: require(name, value, bool, "a bool"),
    "bytes": lambda value, name: base64.b64encode(require(name, value, (bytes, bytearray), "bytes")).decode(),
    "double": _double,
    "duration": lambda value, name: f"{require(name, value, timedelta, 'a timedelta').total_seconds():.6f}s",
    "timestamp": _timestamp,
}


def decode(kind: type[M], fields: Mapping[str, Any]) -> M:
    values: dict[str, Any] = {}
    for attribute, key, item, shape, _ in MESSAGES[kind.__name__]:
        if (value := fields.get(key)) is None:
            continue
        if shape == "list":
            values[attribute] = [_decode_item(item, each) for each in value]
        elif shape == "map":
            values[attribute] = {name: _decode_item(item, each) for name, each in value.items()}
        else:
            values[attribute] = _decode_item(item, value)
    return kind(**values)


def _decode_item(kind: str, value: Any) -> Any:
    if kind in MESSAGES:
        return decode(getattr(v1, kind), value)
    if kind in ENUMS:
        # A newer service may know more values.
        return _ENUM_NAMES[kind].get(value, "unspecified")
    return _DECODERS[kind](value) if kind in _DECODERS else value


def _parse_timestamp(text: str) -> datetime:
    # Python 3.10 reads neither the Z nor nanoseconds.
    seconds, _, fraction = text.removesuffix("Z").partition(".")
    return datetime.fromisoformat(f"{seconds}.{fraction:0<6.6}+00:00")


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "bytes": base64.b64decode,
    "double": float,
    "duration": lambda text: timedelta(seconds=float(text.removesuffix("s"))),
    "timestamp": _parse_timestamp,
}
