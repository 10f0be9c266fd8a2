"""What the two on-device WebDriver servers share: routing, sessions and element references."""

import json
import re
import time
import traceback
import uuid
from urllib.parse import parse_qsl, unquote, urlsplit

from . import touch
from .listener import Response
from .phone import Session
from .screenshot import screenshot
from .tree import Tree

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
STATUSES = {
    400: ("invalid argument", "invalid selector", "invalid element state"),
    404: ("no such element", "no such alert", "stale element reference", "invalid session id", "unknown command"),
}
NO_ALERT = "An attempt was made to operate on a modal dialog when one was not open"


class DeviceError(Exception):
    """Takes a W3C error code and a message."""


def route(method, path, session=True):
    """The handler takes the body, then the node for each `{element}` and the text for each `{name}`."""
    pattern = re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path))

    def mark(handler):
        handler.routes = [*getattr(handler, "routes", []), (method, pattern, session)]
        return handler

    return mark


class DeviceServer:
    """A subclass gives `render`, `rect_of`, `search` and the wording of its errors."""

    unknown_element: str
    stale_element: str
    not_found: str

    def __init__(self, phone):
        self.phone = phone
        self.references = {}
        self.settings = {}
        # By name, so that an override inherits the routes of what it overrides.
        self.routes = [
            (*each, getattr(self, name))
            for kind in type(self).__mro__
            for name, member in vars(kind).items()
            for each in getattr(member, "routes", [])
        ]

    def reachable(self):
        return self.phone.plugged

    def answer(self, request):
        phone, url = self.phone, urlsplit(request.target)
        session, path = re.fullmatch(r"(?:/session/([^/]+))?(.*?)/?", url.path).groups()
        path = path or "/session"
        body = json.loads(request.body) if request.body else dict(parse_qsl(url.query)) or None
        with phone.mutex:
            if not self.reachable():
                return None
            phone.requests.append((request.method, re.sub(r"/[0-9A-Fa-f-]{36}\b", "", path), body))
        time.sleep(phone.delay)
        with phone.mutex:
            phone.mutex.wait_for(lambda: not (phone.hung and phone.plugged))
            if not self.reachable():
                return None
            self.port = request.port
            try:
                status, value = 200, self.dispatch(request.method, session, path, body or {})
            except DeviceError as failure:
                error, message = failure.args
                status = next((status for status, errors in STATUSES.items() if error in errors), 500)
                value = {"error": error, "message": message, "stacktrace": ""}
            except Exception:
                status, value = 500, {"error": "unknown error", "message": traceback.format_exc(), "stacktrace": ""}
            current = phone.session.id if phone.session else session
        return Response(json.dumps({"sessionId": current, "value": value}).encode(), status)

    def dispatch(self, method, session, path, body):
        for verb, pattern, needs_session, handler in self.routes:
            if verb == method and (match := pattern.fullmatch(path)) and (session or not needs_session):
                if session and session != getattr(self.phone.session, "id", None):
                    raise DeviceError("invalid session id", f"The session identified by {session} is not known")
                self.scene = self.phone.scene()
                self.tree = self.render() if self.phone.served is None else Tree.parse(self.phone.served)
                parts = match.groupdict().items()
                return handler(body, *(self.node(text) if name == "element" else unquote(text) for name, text in parts))
        raise DeviceError("unknown command", f"Unhandled endpoint: {path}")

    def refer(self, node):
        key = self.tree.keys[node]
        id = next((id for id, each in self.references.items() if each == key), None) or str(uuid.uuid4())
        self.references[id] = key
        return {"ELEMENT": id, ELEMENT: id}

    def node(self, reference):
        id = reference.get(ELEMENT) or reference.get("ELEMENT") if isinstance(reference, dict) else reference
        if id not in self.references:
            raise DeviceError("stale element reference", self.unknown_element.format(id))
        node = self.tree.node(self.references[id])
        if node is None:
            raise DeviceError("stale element reference", self.stale_element.format(id))
        return node

    def widget(self, node):
        return self.tree.widgets.get(node)

    def alert(self):
        if not (self.scene.dialog and self.scene.dialog.kind == "alert"):
            raise DeviceError("no such alert", NO_ALERT)
        return self.scene.dialog

    def press_alert_button(self, label):
        button = next((each for each in self.alert().children if each.tap and each.label == label), None)
        if not button:
            raise DeviceError("invalid element state", "The expected button cannot be detected on the alert")
        self.phone.app.events.append(("tap", label))
        button.tap()

    def fetch_source(self, write):
        source = write(self.tree) if self.phone.served is None else self.phone.served
        if self.scene.app:
            self.scene.app.tick()
        return source

    @route("POST", "/session", session=False)
    def new_session(self, body):
        wanted = body["capabilities"]
        capabilities = {**wanted.get("alwaysMatch", {}), **(wanted.get("firstMatch") or [{}])[0]}
        self.phone.end_session()
        self.phone.sessions.append(Session(str(uuid.uuid4()), capabilities, self.port, time.monotonic()))
        self.references, self.settings = {}, {}
        return {"sessionId": self.phone.session.id, "capabilities": capabilities}

    @route("DELETE", "/session")
    def delete_session(self, _):
        self.phone.end_session()

    @route("GET", "/appium/settings")
    def get_settings(self, _):
        return self.settings

    @route("POST", "/appium/settings")
    def update_settings(self, body):
        self.settings.update(body["settings"])

    @route("GET", "/screenshot", session=False)
    def take_screenshot(self, _):
        return screenshot(self.phone)

    @route("GET", "/element/{element}/screenshot")
    def take_element_screenshot(self, _, node):
        return screenshot(self.phone, self.rect_of(node))

    @route("GET", "/orientation")
    def get_orientation(self, _):
        return self.phone.orientation

    @route("POST", "/orientation")
    def set_orientation(self, body):
        orientation = body["orientation"].upper()
        if orientation not in ("PORTRAIT", "LANDSCAPE"):
            raise DeviceError("invalid argument", f"Orientation value '{body['orientation']}' is not supported")
        self.phone.orientation = orientation

    @route("POST", "/elements")
    def find_all(self, body, scope=None):
        return [self.refer(node) for node in self.search(body, scope)]

    @route("POST", "/element")
    def find(self, body, scope=None):
        for node in self.search(body, scope):
            return self.refer(node)
        raise DeviceError("no such element", self.not_found.format_map(body))

    @route("GET", "/element/active")
    def active_element(self, _):
        focused = self.scene.focused
        for node, widget in self.tree.widgets.items():
            if focused and widget is focused:
                return self.refer(node)
        raise DeviceError("no such element", "No element has the focus")

    @route("GET", "/element/{element}/rect")
    def get_rect(self, _, node):
        return self.rect_of(node)._asdict()

    @route("GET", "/alert/text")
    def get_alert_text(self, _):
        return self.alert().label

    @route("POST", "/actions")
    def perform_actions(self, body):
        try:
            gestures = list(touch.gestures(body["actions"], lambda origin: self.rect_of(self.node(origin)).centre))
        except ValueError as error:
            raise DeviceError("invalid argument", str(error)) from None
        for gesture in gestures:
            self.phone.touch(gesture)
        self.phone.type(touch.typed(body["actions"]))
