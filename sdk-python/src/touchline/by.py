"""Selectors in the phones' own languages, for `locator`. Whatever a text holds, it stays text."""

import re
from collections.abc import Mapping

from ._arguments import flag, string
from ._codec import encode, require

__tracebackhide__ = True
__all__ = ["accessibility_id", "android", "ios", "ios_class_chain", "resource_id", "xpath"]

_PREDICATE_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r", "\t": r"\t"})


def accessibility_id(name: str) -> str:
    """The content description on Android, and the name on iOS."""
    return "~" + string("name", name)


def resource_id(name: str) -> str:
    """With or without "package:id/"."""
    return "id=" + string("name", name)


def android(
    *,
    text: str | None = None,
    text_contains: str | None = None,
    description: str | None = None,
    description_contains: str | None = None,
    resource_id: str | None = None,
    class_name: str | None = None,
) -> str:
    """A UiSelector for the elements that have all of these."""
    given = [
        ("text", "text", text),
        ("text_contains", "textContains", text_contains),
        ("description", "description", description),
        ("description_contains", "descriptionContains", description_contains),
        ("resource_id", "resourceId", resource_id),
        ("class_name", "className", class_name),
    ]
    calls = [f".{method}({_java_literal(name, value)})" for name, method, value in given if value is not None]
    return "android=new UiSelector()" + "".join(_some("android", calls))


def ios(
    *,
    type: str | None = None,
    name: str | None = None,
    label: str | None = None,
    label_contains: str | None = None,
    value: str | None = None,
    enabled: bool | None = None,
    visible: bool | None = None,
) -> str:
    """A predicate for the elements that have all of these. "Button" will do for "XCUIElementTypeButton"."""
    conditions = _conditions(type=type and _element_type(type), name=name, label=label, value=value)
    if label_contains is not None:
        conditions.append(f"label CONTAINS {_predicate_literal('label_contains', label_contains)}")
    states = {"enabled": enabled, "visible": visible}
    conditions += [f"{key} == {flag(key, state):d}" for key, state in states.items() if state is not None]
    return "-ios predicate string:" + " AND ".join(_some("ios", conditions))


def ios_class_chain(
    type: str, *, name: str | None = None, label: str | None = None, value: str | None = None, index: int | None = None
) -> str:
    """The elements of a type, at any depth. `index` counts from 0, or from the end when negative."""
    condition = " AND ".join(_conditions(name=name, label=label, value=value)).replace("`", "``")
    place = "" if index is None else f"[{encode('int32', index, 'index') + (index >= 0)}]"
    return f"-ios class chain:**/{_element_type(type)}{condition and f'[`{condition}`]'}{place}"


def xpath(tag: str = "*", attributes: Mapping[str, str] | None = None) -> str:
    """The elements of a tag, at any depth, whose attributes have these values."""
    pairs = require("attributes", {} if attributes is None else attributes, Mapping, "a dict").items()
    tests = [f"[@{_name('an attribute', key)}={_xpath_literal(string(key, value))}]" for key, value in pairs]
    return f"//{tag if tag == '*' else _name('tag', tag)}{''.join(tests)}"


def _some(function: str, parts: list[str]) -> list[str]:
    if not parts:
        raise TypeError(f"{function}() needs at least one argument")
    return parts


def _name(what: str, name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.-]*", string(what, name)):
        raise ValueError(f"{what} must be a plain name, not {name!r}")
    return name


def _element_type(name: str) -> str:
    return "XCUIElementType" + _name("type", name).removeprefix("XCUIElementType")


def _conditions(**values: str | None) -> list[str]:
    return [f"{key} == {_predicate_literal(key, value)}" for key, value in values.items() if value is not None]


def _predicate_literal(name: str, text: str) -> str:
    return f'"{string(name, text).translate(_PREDICATE_ESCAPES)}"'


def _java_literal(name: str, text: str) -> str:
    if "\\" in string(name, text):
        raise ValueError(f"{name} has a backslash, which a UiSelector cannot hold; use xpath")
    return '"' + text.replace('"', r"\"") + '"'


def _xpath_literal(text: str) -> str:
    if '"' not in text:
        return f'"{text}"'
    return 'concat("' + text.replace('"', '", \'"\', "') + '")' if "'" in text else f"'{text}'"
