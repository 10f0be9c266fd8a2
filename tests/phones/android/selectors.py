"""The `-android uiautomator` strategy.

It looks like Java and is not. The real server knows one escape, a backslash before a double quote. Every other
backslash stands for itself, so a string cannot end in one.
"""

import re
from dataclasses import dataclass

from ..device_server import DeviceError

STRING = r'"(?:.*?[^\\])??"'
TOKEN = re.compile(rf"\s*({STRING}|-?\w+|\S)", re.DOTALL)
TEXTS = {"text": "text", "description": "content-desc", "resourceId": "resource-id", "className": "class"}
TEXTS["packageName"] = "package"
FLAGS = ("checkable", "checked", "clickable", "enabled", "focusable", "focused", "scrollable", "selected")
COMPARISONS = {
    "": lambda actual, wanted: actual == wanted,
    "Matches": lambda actual, wanted: re.fullmatch(wanted, actual, re.DOTALL),
    # These two ignore case, and exist only for the text and the description.
    "Contains": lambda actual, wanted: wanted.lower() in actual.lower(),
    "StartsWith": lambda actual, wanted: actual.lower().startswith(wanted.lower()),
}
STRING_METHODS = {
    name + suffix: (attribute, compare)
    for name, attribute in TEXTS.items()
    for suffix, compare in COMPARISONS.items()
    if name in ("text", "description") or suffix in ("", "Matches")
}


@dataclass
class Chain:
    """`new KIND(arguments).method(arguments)...`"""

    kind: str
    arguments: list
    calls: list


def search(expression, scope, scroll_until):
    """`scroll_until(find)` scrolls until `find(root)` gives nodes, and returns them."""
    try:
        return [node for chain in _parse(expression) for node in _run(chain, scope, scroll_until)]
    except (ValueError, re.error) as error:
        message = f"Could not parse expression `{expression}`: {error}"
        prefix = "io.appium.uiautomator2.common.exceptions.UiSelectorSyntaxException"
        raise DeviceError("invalid selector", f"{prefix}: {message}") from None


def _run(chain, scope, scroll_until):
    if chain.kind == "UiSelector":
        return _select(chain, scope)
    match chain.calls[-1:]:
        case [("scrollIntoView", [Chain() as target])]:
            return scroll_until(lambda root: _select(target, root))
        case [("scrollTextIntoView", [str() as text])]:
            return scroll_until(lambda root: [node for node in root.iter("*") if node.get("text") == text])
    raise ValueError("Last method called on a UiScrollable object must return a UiObject object")


def _select(chain, scope):
    nodes, instance, child = list(scope.iterdescendants("*")), None, None
    for method, arguments in chain.calls:
        match arguments:
            case [str() as wanted] if method in STRING_METHODS:
                attribute, compare = STRING_METHODS[method]
                nodes = [node for node in nodes if compare(node.get(attribute, ""), wanted)]
            case [bool() as wanted] if method in (*FLAGS, "longClickable"):
                attribute = "long-clickable" if method == "longClickable" else method
                nodes = [node for node in nodes if (node.get(attribute) == "true") == wanted]
            case [int() as wanted] if method == "index":
                nodes = [node for node in nodes if node.get("index") == str(wanted)]
            case [int() as wanted] if method == "instance":
                instance = wanted
            case [Chain() as wanted] if method in ("childSelector", "fromParent"):
                child = method, wanted
            case _:
                raise ValueError(f"UiSelector has no suitable `{method}` method with arguments {arguments}")
    if instance is not None:
        nodes = nodes[instance : instance + 1]
    if child:
        scopes = (node if child[0] == "childSelector" else node.getparent() for node in nodes)
        nodes = list(dict.fromkeys(found for each in scopes for found in _select(child[1], each)))
    return nodes


def _parse(expression):
    tokens = TOKEN.findall(expression)

    def accept(token):
        return tokens[:1] == [token] and tokens.pop(0)

    def take():
        if not tokens or tokens[0] == '"':
            raise ValueError("Unclosed paren in expression")
        return tokens.pop(0)

    def arguments():
        if not accept("("):
            raise ValueError("No opening parenthesis after method name")
        values = []
        while not accept(")"):
            if values and (token := take()) != ",":
                raise ValueError(f"Unexpected {token}")
            values.append(value())
        return values

    def value():
        if tokens[:1] in (["new"], ["UiSelector"]):
            return chain()
        token = take()
        if token.startswith('"'):
            return token[1:-1].replace('\\"', '"')
        if token in ("true", "false"):
            return token == "true"
        if re.fullmatch(r"-?\d+", token):
            return int(token)
        raise ValueError(f"{token} is not a string")

    def chain():
        accept("new")
        if not (kind := accept("UiSelector") or accept("UiScrollable")):
            raise ValueError("Was trying to parse as UiSelector, but didn't start with an acceptable prefix")
        result = Chain(kind, arguments(), [])
        while accept("."):
            result.calls.append((take(), arguments()))
        return result

    chains = [chain()]
    while accept(";") and tokens:
        chains.append(chain())
    if tokens:
        raise ValueError('Expected "."')
    return chains
