"""A scene as the UiAutomator2 server describes it: one window, without the keyboard or what is scrolled away."""

import re

from ..tree import Tree, serialise
from ..widgets import Rect, Widget

CLASSES = {
    "window": "android.widget.FrameLayout",
    "frame": "android.widget.FrameLayout",
    "alert": "android.widget.LinearLayout",
    "row": "android.widget.LinearLayout",
    "layout": "android.widget.LinearLayout",
    "banner": "android.widget.LinearLayout",
    "bar": "android.view.ViewGroup",
    "back": "android.widget.ImageButton",
    "scroller": "android.widget.ScrollView",
    "list": "androidx.recyclerview.widget.RecyclerView",
    "popup": "android.widget.ListView",
    "option": "android.widget.CheckedTextView",
    "text": "android.widget.TextView",
    "icon": "android.widget.TextView",
    "button": "android.widget.Button",
    "field": "android.widget.EditText",
    "password": "android.widget.EditText",
    "switch": "android.widget.Switch",
    "checkbox": "android.widget.CheckBox",
    "choice": "android.widget.Spinner",
    "slider": "android.widget.SeekBar",
    "progress": "android.widget.ProgressBar",
    "area": "android.view.View",
    "custom": "android.view.View",
    "web": "android.webkit.WebView",
}
CAPTIONED = ("text", "icon", "button", "switch", "checkbox", "option", "web")
DESCRIBED = ("icon", "choice", "slider", "area")
CHECKABLE = ("switch", "checkbox", "option")
ALERT_IDS = {"text": "android:id/alertTitle", "field": "android:id/edit"}
BUTTON_IDS = {"OK": "android:id/button1", "Cancel": "android:id/button2"}


def render(phone, scene):
    tree, screen, front = Tree(), phone.rect, scene.dialog or scene.window
    package = scene.app.id if scene.app else "com.android.systemui"
    focused = scene.focused

    def add(parent, widget, id=None):
        if front.kind == "alert" and widget in front.children:
            id = ALERT_IDS.get(widget.kind) or BUTTON_IDS[widget.label]
        id = id or (f"{package}:id/{widget.id}" if widget.id else None)
        attributes = _attributes(widget, len(parent), package, id, widget is focused)
        node = tree.add(parent, CLASSES[widget.kind], attributes, widget, key=(widget.kind, widget.key))
        if widget.kind == "choice":
            add(node, Widget("text", widget.value, key="chosen", shown=widget.shown), "android:id/text1")
        for child in widget.children:
            if not child.shown.empty:
                add(node, child, "android:id/text1" if child.kind == "option" else None)
        return node

    rotation = int(phone.orientation == "LANDSCAPE")
    size = {"width": screen.width, "height": screen.height}
    node = tree.add(None, "hierarchy", {"index": 0, "class": "hierarchy", "rotation": rotation, **size})
    for kind, id in (("frame", None), ("layout", None), ("frame", "android:id/content")):
        node = add(node, Widget(kind, key=front.key, shown=front.shown), id)
    add(node, front)
    return tree


def text_of(widget):
    if widget.editable:
        return ("•" * len(widget.value) if widget.kind == "password" else widget.value) or widget.label
    if widget.kind == "slider":
        return str(float(widget.value))
    return widget.label if widget.kind in CAPTIONED else ""


def _attributes(widget, index, package, id, focused):
    kind, box = widget.kind, widget.shown
    clickable = bool(widget.tap or widget.gesture or (widget.change and kind != "slider"))
    return {
        "index": index,
        "package": package,
        "class": CLASSES[kind],
        "text": text_of(widget),
        "content-desc": "Navigate up" if kind == "back" else widget.label if kind in DESCRIBED else None,
        "resource-id": id,
        "checkable": kind in CHECKABLE,
        "checked": kind in CHECKABLE and bool(widget.value),
        "clickable": clickable,
        "enabled": widget.enabled,
        "focusable": clickable or kind in ("slider", "list", "scroller", "web"),
        "focused": focused,
        "long-clickable": widget.editable or bool(widget.gesture),
        "password": kind == "password",
        "scrollable": bool(widget.scroll) or kind == "choice",
        "selected": False,
        "bounds": f"[{box.x},{box.y}][{box.right},{box.bottom}]",
        "displayed": True,
        "hint": widget.label if widget.editable else None,
        "a11y-important": kind not in ("frame", "layout", "window"),
        "screen-reader-focusable": False,
        "drawing-order": index + 1,
        "showing-hint": widget.editable and not widget.value,
        "text-entry-key": False,
        "dismissable": False,
        "a11y-focused": False,
        "heading": False,
        "live-region": 0,
        "context-clickable": False,
        "content-invalid": False,
    }


def write(tree):
    # Android's serialiser ends lines with CRLF, and writes what lies beyond the basic plane as entities.
    xml = re.sub("[\U00010000-\U0010ffff]", lambda match: f"&#{ord(match[0])};", serialise(tree.root))
    return f"<?xml version='1.0' encoding='UTF-8' standalone='yes' ?>\n{xml}".replace("\n", "\r\n")


def bounds(node):
    left, top, right, bottom = map(int, re.findall(r"-?\d+", node.get("bounds", "0 0 0 0")))
    return Rect(left, top, right - left, bottom - top)
