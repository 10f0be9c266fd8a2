"""A scene as WebDriverAgent describes it: everything, on the screen or off it, and not in the order of painting."""

from lxml import etree

from ..tree import Tree, serialise
from ..widgets import Rect, Widget

PREFIX = "XCUIElementType"
TYPES = {
    "application": "Application",
    "frame": "Window",
    "bar": "NavigationBar",
    "scroller": "ScrollView",
    "list": "Table",
    "row": "Cell",
    "text": "StaticText",
    "icon": "Icon",
    "button": "Button",
    "back": "Button",
    "return": "Button",
    "field": "TextField",
    "password": "SecureTextField",
    "switch": "Switch",
    "checkbox": "Switch",
    "picker": "Picker",
    "choice": "PickerWheel",
    "slider": "Slider",
    "progress": "ActivityIndicator",
    "alert": "Alert",
    "keyboard": "Keyboard",
    "key": "Key",
}
UNLABELLED = ("row", "banner", "keyboard", "bar")
CONTAINERS = (*UNLABELLED, "application", "frame", "window", "scroller", "list", "picker", "alert")
TRAITS = {"Button": "Button", "StaticText": "StaticText", "Slider": "Adjustable", "PickerWheel": "Adjustable"}


def render(phone, scene):
    tree = Tree()

    def visible(widget, layer):
        if layer is scene.window and scene.dialog:
            return False
        behind_keys = scene.keyboard and layer is not scene.keyboard and widget.shown.y >= scene.keyboard.rect.y
        return not (widget.shown.empty or behind_keys)

    def add(parent, widget, layer=None, inner=False):
        if widget.kind == "choice" and parent.tag != f"{PREFIX}Picker":
            parent = add(parent, Widget("picker", rect=widget.rect, shown=widget.shown), layer)
        attributes = _attributes(widget, 0 if parent is None else len(parent), visible(widget, layer), inner)
        node = tree.add(parent, attributes["type"], attributes, widget)
        if widget.kind == "button" and layer is scene.window:
            # UIKit shows a button's title as an element of its own.
            title = Widget("text", widget.label, widget.rect, enabled=widget.enabled, shown=widget.shown)
            add(node, title, layer, inner=True)
        if widget.kind != "custom":
            # The navigation bar comes before the content that it covers.
            for child in sorted(widget.children, key=lambda child: child.kind != "bar"):
                add(node, child, layer)
        return node

    whole = {"rect": phone.rect, "shown": phone.rect}
    name = " " if scene.app in (None, phone.launcher) else scene.app.name
    application = add(None, Widget("application", name, **whole))
    main = add(application, Widget("frame", key="main", **whole))
    add(main, scene.window, scene.window)
    if scene.dialog:
        add(main, scene.dialog, scene.dialog)
    if scene.keyboard:
        add(add(application, Widget("frame", key="keyboard", **whole)), scene.keyboard, scene.keyboard)
    return tree


def _value(widget):
    match widget.kind:
        case "text":
            return widget.label
        case "field" | "choice":
            return widget.value or widget.label
        case "password":
            return "•" * len(widget.value) or widget.label
        case "switch" | "checkbox":
            return str(int(widget.value))
        case "slider":
            return f"{widget.value}%"
        case "progress":
            return "1"
    return None


def _attributes(widget, index, visible, inner):
    kind, type = widget.kind, TYPES.get(widget.kind, "Other")
    label = "" if widget.editable else None if kind in UNLABELLED else widget.label or None
    label = "In progress" if kind == "progress" else label
    identifier = {"bar": widget.label, "return": widget.label.title()}.get(kind, widget.id)
    return {
        "type": PREFIX + type,
        "value": _value(widget),
        "name": identifier or label or None,
        "label": label,
        "enabled": widget.enabled,
        "visible": visible,
        "accessible": kind not in CONTAINERS and not inner,
        **widget.rect._asdict(),
        "index": index,
        "placeholderValue": widget.label if widget.editable else None,
        "traits": TRAITS.get(type, ""),
    }


def write(tree, scope, excluded):
    root = tree.root
    etree.strip_attributes(root, *excluded)
    if scope:
        root = etree.Element(scope)
        root.append(tree.root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{serialise(root)}\n'


def frame(node):
    return Rect(*(round(float(node.get(name, 0))) for name in Rect._fields))
