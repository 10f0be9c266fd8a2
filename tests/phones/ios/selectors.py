"""NSPredicate strings, and WebDriverAgent's class chains."""

import operator
import re

from ..device_server import DeviceError
from .source import PREFIX

TOKEN = re.compile(r"""\s*("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\[[cd]+\]|[=!<>&|]+|-?[\w.]+|\S)""", re.DOTALL)
ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
FLAGS = ("enabled", "visible", "accessible", "selected", "focused", "hittable")
NUMBERS = ("x", "y", "width", "height", "index")
TEXTS = ("type", "name", "label", "value", "placeholderValue", "traits")
CONSTANTS = {"TRUE": 1, "YES": 1, "FALSE": 0, "NO": 0, "NIL": None, "NULL": None}


def _like(actual, pattern):
    return re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), actual, re.DOTALL)


EQUALITIES = {"==": operator.eq, "=": operator.eq, "!=": operator.ne, "<>": operator.ne}
OPERATORS = {
    **EQUALITIES,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "CONTAINS": lambda actual, wanted: wanted != "" and wanted in actual,
    "BEGINSWITH": lambda actual, wanted: wanted != "" and actual.startswith(wanted),
    "ENDSWITH": lambda actual, wanted: wanted != "" and actual.endswith(wanted),
    "MATCHES": lambda actual, pattern: re.fullmatch(pattern, actual),
    "LIKE": _like,
    "IN": lambda actual, wanted: actual in wanted,
}
STEP = re.compile(r"(\*\*/)?(\*|XCUIElementType\w+)")
FILTER = re.compile(r"\[(?:(-?\d+)|`((?:[^`]|``)*)`|\$((?:[^$]|\$\$)*)\$)\]")


def attribute_name(name):
    """Also takes the spellings wdName, isEnabled, isWDEnabled and rect.x."""
    bare = re.sub(r"^(isWD|wd|is)(?=[A-Z])", "", name)
    bare = (bare[0].lower() + bare[1:]).removeprefix("rect.")
    if bare not in (*FLAGS, *NUMBERS, *TEXTS):
        known = ", ".join((*TEXTS, *FLAGS, "rect", "index"))
        raise DeviceError("unknown error", f"The attribute '{name}' is unknown. Valid attribute names are: {known}")
    return bare


def read(node, name):
    if name in FLAGS:
        return int(node.get("visible" if name == "hittable" else name) == "true")
    return float(node.get(name, 0)) if name in NUMBERS else node.get(name)


def _unquote(token):
    def unescape(match):
        return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else ESCAPES.get(match[1], match[1])

    return re.sub(r"\\([uU][0-9a-fA-F]{4}|.)", unescape, token[1:-1], flags=re.DOTALL)


def predicate(text):
    """A function from a node to whether it matches."""
    tokens = TOKEN.findall(text)
    # Foundation raises this, and WebDriverAgent does not know it for a bad selector.
    unparsable = DeviceError("unknown error", f'Unable to parse the format string "{text}"')

    def accept(*words):
        return bool(tokens) and tokens[0].upper() in words and tokens.pop(0).upper()

    def either():
        parts = [both()]
        while accept("OR", "||"):
            parts.append(both())
        return lambda node: any(part(node) for part in parts)

    def both():
        parts = [single()]
        while accept("AND", "&&"):
            parts.append(single())
        return lambda node: all(part(node) for part in parts)

    def single():
        if accept("NOT", "!"):
            negated = single()
            return lambda node: not negated(node)
        if accept("TRUEPREDICATE"):
            return lambda _: True
        if accept("("):
            inner = either()
            if not accept(")"):
                raise unparsable
            return inner
        left, sign = operand(), accept(*OPERATORS)
        if not sign:
            raise unparsable
        folds = "C" in (accept("[C]", "[D]", "[CD]") or "")
        right = operand()
        return lambda node: _compare(sign, left(node), right(node), folds)

    def operand():
        if accept("{"):
            members = [operand()]
            while accept(","):
                members.append(operand())
            if not accept("}"):
                raise unparsable
            return lambda node: [member(node) for member in members]
        token = tokens.pop(0) if tokens else ""
        if len(token) > 1 and token[0] in "'\"":
            return lambda _: _unquote(token)
        if token.upper() in CONSTANTS:
            return lambda _: CONSTANTS[token.upper()]
        if re.fullmatch(r"-?\d+(\.\d+)?", token):
            return lambda _: float(token)
        if re.fullmatch(r"[A-Za-z][\w.]*", token):
            return lambda node: read(node, attribute_name(token))
        raise unparsable

    matches = either()
    if tokens:
        raise unparsable
    return matches


def _compare(sign, left, right, folds):
    if folds:
        left, right = (each.lower() if isinstance(each, str) else each for each in (left, right))
    if sign not in EQUALITIES and None in (left, right):
        return False
    return bool(OPERATORS[sign](left, right))


def class_chain(query, scope):
    def invalid(position):
        return DeviceError("invalid selector", f"Cannot parse class chain query '{query}' at position {position}")

    nodes, position = [scope], 0
    while True:
        if not (step := STEP.match(query, position)):
            raise invalid(position)
        below = (each for node in nodes for each in (node.iterdescendants("*") if step[1] else node.iterchildren("*")))
        nodes = [node for node in dict.fromkeys(below) if step[2] in ("*", f"{PREFIX}Any", node.tag)]
        position = step.end()
        while condition := FILTER.match(query, position):
            index, own, inner = condition.groups()
            if index:
                # It counts over all the matches so far, and not among siblings as XPath does.
                if (place := int(index)) == 0:
                    raise invalid(position)
                nodes = [nodes[place - (place > 0)]] if abs(place) <= len(nodes) else []
            elif own is not None:
                nodes = list(filter(predicate(own.replace("``", "`")), nodes))
            else:
                matches = predicate(inner.replace("$$", "$"))
                nodes = [node for node in nodes if any(map(matches, node.iterdescendants("*")))]
            position = condition.end()
        if position == len(query):
            return nodes
        if query[position] != "/":
            raise invalid(position)
        position += 1
