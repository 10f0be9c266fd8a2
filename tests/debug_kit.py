"""A stand-in for a Mac app with AppDebugKit, with the kit's known faults. Frames count from the bottom left."""

import base64
import contextlib
import io
import json
import re
import threading

from PIL import Image
from websockets.sync.server import serve


class RefusalError(Exception):
    pass


def rect(x, y, width, height):
    return {"x": float(x), "y": float(y), "width": float(width), "height": float(height)}


def view(number, kind, frame, children=(), identifier=None, label=None, **properties):
    return {
        "id": f"view-{number}",
        "type": kind,
        "className": kind,
        "frame": rect(*frame),
        "bounds": rect(0, 0, *frame[2:]),
        "isHidden": False,
        "isEnabled": properties.get("isEnabled", True),
        "accessibilityLabel": label,
        "accessibilityIdentifier": identifier,
        "children": list(children),
        "properties": properties,
    }


def described(value, key=None):
    """As Swift prints a struct."""
    if key == "properties":
        entries = ", ".join(f'"{name}": Kit.AnyCodable(value: {described(it)})' for name, it in value.items())
        return f"Optional([{entries or ':'}])"
    if isinstance(value, dict):
        return f"Kit.Item({', '.join(f'{name}: {described(it, name)}' for name, it in value.items())})"
    if isinstance(value, list):
        return f"Optional([{', '.join(map(described, value))}])"
    return "nil" if value is None else json.dumps(value, ensure_ascii=False)


def walk(root):
    yield root
    for child in root["children"]:
        yield from walk(child)


class App:
    def __init__(self, sends_descriptions):
        self.send = described if sends_descriptions else lambda value: value
        self.calls, self.connections, self.focused, self.key = [], [], None, "window-1"
        self.name = view(
            2, "NSTextField", (20, 250, 200, 24), identifier="name", label="Name", stringValue="", isEditable=True
        )
        self.pin = view(3, "NSSecureTextField", (20, 220, 200, 24), label="PIN", stringValue="", isEditable=True)
        self.status = view(4, "NSTextField", (20, 10, 300, 20), stringValue="Ready", isEditable=False)
        rows = [view(20 + n, "NSButton", (0, 30 * n, 200, 24), title=f"Row {n}") for n in range(10)]
        self.clip = view(9, "NSClipView", (0, 0, 200, 90), [view(10, "NSTableView", (0, 0, 200, 300), rows)])
        controls = [
            view(5, "NSButton", (20, 180, 80, 30), identifier="save", title="Save", state=0),
            view(6, "NSButton", (120, 180, 80, 30), title="Send", isEnabled=False),
            view(7, "NSButton", (220, 180, 120, 30), title="Gift wrap", state=0),
            view(8, "NSScrollView", (20, 60, 200, 90), [self.clip]),
        ]
        self.windows = {
            "window-1": ("Order", view(1, "NSView", (0, 0, 400, 300), [self.name, self.pin, *controls, self.status])),
            "window-2": (
                "About",
                view(50, "NSView", (0, 0, 200, 100), [view(51, "NSButton", (0, 0, 80, 30), title="OK")]),
            ),
        }

    @property
    def root(self):
        return self.windows[self.key][1]

    def find(self, name):
        found = [it for _, root in self.windows.values() for it in walk(root) if it["id"] == name]
        if not found:
            raise RefusalError(-1001, f"Element not found: {name}")
        return found[0]

    def matches(self, selector, it):
        if pair := re.fullmatch(r"\[(\w+)=\"?(.*?)\"?\]", selector):
            known = {"title": it["properties"].get("title"), "label": it["accessibilityLabel"]}
            return known.get(pair[1]) == pair[2]
        tests = {"#": it["accessibilityIdentifier"] == selector[1:], ".": selector[1:] in it["className"]}
        return tests.get(selector[0], it["className"].endswith(selector))

    def say(self, text):
        self.status["properties"]["stringValue"] = text

    def answer(self, method, params):
        def fractions(*names):
            if any(params[name] == int(params[name]) for name in names):
                raise RefusalError(-32602, f"Missing {names[0]}")
            return [round(params[name]) for name in names]

        match method:
            case "Runtime.getInfo":
                return {
                    "appName": "Seed Shop",
                    "bundleId": "example.shop",
                    "version": "2.1",
                    "protocolVersion": "1.0",
                    "pid": 77,
                }
            case "View.getTree":
                return {"root": self.send(self.root if params["depth"] == -1 else {**self.root, "children": []})}
            case "View.querySelectorAll":
                return {"elementIds": [it["id"] for it in walk(self.root) if self.matches(params["selector"], it)]}
            case "View.getElement":
                return self.send({**self.find(params["elementId"]), "children": []})
            case "View.getScreenshot":
                width, height = (int(self.root["frame"][side]) for side in ("width", "height"))
                picture, file = Image.new("RGB", (width * 2, height * 2), "white"), io.BytesIO()
                picture.paste("red", (40, 180, 200, 240))
                picture.save(file, "PNG")
                return {"data": base64.b64encode(file.getvalue()).decode(), "width": width, "height": height}
            case "Window.list":
                listed = [
                    {"id": name, "title": title, "frame": root["frame"], "isKey": name == self.key, "isVisible": True}
                    for name, (title, root) in self.windows.items()
                ]
                return {"windows": list(map(self.send, listed))}
            case "Window.focus":
                self.key = params["windowId"]
            case "Window.resize":
                self.windows[params["windowId"]][1]["frame"] = rect(0, 0, *fractions("width", "height"))
            case "Input.click":
                properties = self.find(params["elementId"])["properties"]
                properties["state"] = int(properties["title"] == "Gift wrap" and not properties["state"])
                self.say(f"{properties['title']} x{params['clickCount']}")
            case "Input.clickAt":
                self.say(f"Click at {fractions('x', 'y')}")
            case "Input.focus":
                self.focused = self.find(params["elementId"])
            case "Input.type":
                field = next((it for it in walk(self.root) if it["id"] == params["elementId"]), self.focused)[
                    "properties"
                ]
                field["stringValue"] = ("" if params["clearFirst"] else field["stringValue"]) + params["text"]
            case "Input.pressKey":
                self.say("+".join([*params["modifiers"], params["key"]]))
            case "Input.scroll":
                self.clip["bounds"]["y"] = float(
                    min(max(self.clip["bounds"]["y"] + fractions("deltaX", "deltaY")[1], 0), 210)
                )
            case _:
                raise RefusalError(-32601, f"Method not found: {method}")
        return {"success": True}

    def talk(self, connection):
        self.connections.append(connection)
        for request in map(json.loads, connection):
            self.calls.append(request["method"])
            try:
                reply = {"result": self.answer(request["method"], request["params"])}
            except RefusalError as refusal:
                reply = {"error": dict(zip(("code", "message"), refusal.args, strict=True))}
            connection.send(json.dumps({"id": request["id"], **reply}))


@contextlib.contextmanager
def running(sends_descriptions):
    app = App(sends_descriptions)
    with serve(app.talk, "127.0.0.1", 0) as server:
        app.url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield app
