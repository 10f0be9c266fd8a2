"""WebDriverAgent. It holds one session, and a new one takes the place of the old."""

import base64

from lxml import etree

from ..device_server import DeviceError, DeviceServer, route
from ..touch import DIRECTIONS, LONG_PRESS_MS, Gesture, press
from ..tree import xpath
from . import selectors, source

KEY_NAMES = {"XCUIKeyboardKeyReturn": "\n", "XCUIKeyboardKeyEnter": "\n", "XCUIKeyboardKeyDelete": "\b"}
KEY_NAMES |= {"XCUIKeyboardKeySpace": " ", "\r": "\n"}
NOT_RUNNING, SUSPENDED, FOREGROUND = 1, 2, 4


class WebDriverAgent(DeviceServer):
    unknown_element = (
        'The element identified by "{}" is either not present or it has expired from the internal cache. '
        "Try to find it again"
    )
    stale_element = 'The previously found element "{}" is not present in the current view anymore'
    not_found = "unable to find an element using '{using}', value '{value}'"

    def render(self):
        return source.render(self.phone, self.scene)

    def rect_of(self, node):
        return source.frame(node)

    @property
    def application(self):
        return next(self.tree.root.iter(f"{source.PREFIX}Application"), self.tree.root)

    def dispatch(self, *request):
        action = self.phone.session and self.phone.session.capabilities.get("defaultAlertAction")
        if action and self.phone.foreground.alert:
            self.phone.foreground.answer(action == "accept")
        return super().dispatch(*request)

    @route("GET", "/status", session=False)
    def status(self, _):
        return {
            "ready": True,
            "state": "success",
            "message": "WebDriverAgent is ready to accept commands",
            "os": {"name": "iOS", "version": self.phone.version},
            "build": {"productBundleIdentifier": "com.facebook.WebDriverAgentRunner"},
            "device": "iphone",
        }

    # The screen.

    @route("GET", "/source", session=False)
    def get_source(self, query):
        if query.get("format", "xml") != "xml":
            raise DeviceError("unsupported operation", "The simulated phone gives its source only as XML")
        excluded = filter(None, query.get("excluded_attributes", "").split(","))
        return self.fetch_source(lambda tree: source.write(tree, query.get("scope"), excluded))

    @route("GET", "/window/rect")
    @route("GET", "/window/size")
    def window_rect(self, _):
        frame = source.frame(self.application)
        return (self.phone.rect if frame.empty else frame)._asdict()

    @route("GET", "/wda/screen", session=False)
    def screen(self, _):
        display = self.phone.display
        return {
            "scale": self.phone.scale,
            "statusBarSize": {"width": display.width, "height": display.status_bar},
            "screenSize": {"width": display.width, "height": display.height},
        }

    # Elements.

    def search(self, body, scope):
        scope, query = self.application if scope is None else scope, body["value"]
        match body["using"]:
            case "accessibility id" | "id" | "name":
                return [node for node in scope.iter("*") if node.get("name") == query]
            case "class name":
                return list(scope.iter("*" if query == f"{source.PREFIX}Any" else query))
            case "predicate string":
                return list(filter(selectors.predicate(query), scope.iter("*")))
            case "class chain":
                return selectors.class_chain(query, scope)
            case "xpath":
                try:
                    return xpath(scope, query.replace(f"{source.PREFIX}Any", "*"))
                except etree.XPathError:
                    message = f'Cannot evaluate results for XPath expression "{query}"'
                    raise DeviceError("invalid selector", message) from None
        raise DeviceError("invalid argument", f"Invalid locator requested: {body['using']}")

    @route("POST", "/element/{element}/element")
    def find_within(self, body, node):
        return self.find(body, node)

    @route("POST", "/element/{element}/elements")
    def find_all_within(self, body, node):
        return self.find_all(body, node)

    @route("GET", "/element/{element}/attribute/{name}")
    def get_attribute(self, body, node, name):
        if name == "rect":
            return self.get_rect(body, node)
        if name == "hittable":
            with_it = (self.widget(each) for each in (node, *node.iterancestors()))
            taker = next((widget for widget in with_it if widget and widget.takes_touches), None)
            path = self.phone.scene().under(self.rect_of(node).centre)
            return bool(taker and path) and (path[0].key, path[0].rect) == (taker.key, taker.rect)
        name = selectors.attribute_name(name)
        return selectors.read(node, name) == 1 if name in selectors.FLAGS else node.get(name)

    @route("GET", "/element/{element}/text")
    def get_text(self, _, node):
        return node.get("value") or node.get("label") or ""

    @route("GET", "/element/{element}/name")
    def get_name(self, _, node):
        return node.tag

    @route("GET", "/element/{element}/displayed")
    def is_displayed(self, body, node):
        return self.get_attribute(body, node, "visible")

    @route("GET", "/element/{element}/enabled")
    def is_enabled(self, body, node):
        return self.get_attribute(body, node, "enabled")

    @route("GET", "/element/{element}/selected")
    def is_selected(self, body, node):
        return self.get_attribute(body, node, "selected")

    @route("POST", "/wda/element/{element}/scrollTo")
    def scroll_to(self, _, node):
        self._reveal(node)

    def _reveal(self, node):
        """Scrolls its centre into view, as XCTest does before a tap, and says where that is."""
        x, y = self.rect_of(node).centre
        scroller = next((w for w in map(self.widget, node.iterancestors()) if w and w.scroll), None)
        if not scroller or self.phone.display.top <= y < scroller.rect.bottom:
            return x, y
        screen = self.phone.foreground.stack[-1]
        before = screen.offset
        scroller.scroll(y - scroller.rect.centre[1])
        return x, y - (screen.offset - before)

    @route("POST", "/element/{element}/click")
    def click(self, _, node):
        self.phone.tap(self._reveal(node))

    def _focus(self, node):
        """By a tap, which lands on whatever covers it."""
        if not (self.scene.keyboard and self.scene.focused in map(self.widget, node.iter())):
            self.phone.tap(self._reveal(node))

    @route("POST", "/element/{element}/clear")
    def clear(self, _, node):
        widget = self.widget(node)
        if widget and widget.editable and widget.value:
            self._focus(node)
            self.phone.type("\b" * len(widget.value))

    @route("POST", "/element/{element}/value")
    def set_value(self, body, node):
        widget, text = self.widget(node), "".join(body.get("value") or body.get("text") or "")
        if widget and widget.kind == "choice":
            if text not in widget.options:
                message = f"Requested adjust to value '{text}' which is not one of the possible values"
                raise DeviceError("unknown error", f"{message} {', '.join(widget.options)} for the picker wheel")
            widget.change(text)
        elif widget and widget.kind == "slider":
            if not 0 <= (share := _float_value(text)) <= 1:
                raise DeviceError("invalid argument", "Value of slider should be in 0..1 range")
            widget.change(round(100 * share))
        else:
            self._focus(node)
            self.phone.type(text)

    @route("POST", "/wda/pickerwheel/{element}/select")
    def turn_wheel(self, body, node):
        wheel = self.widget(node)
        place = wheel.options.index(wheel.value) + (1 if body["order"] == "next" else -1)
        if not 0 <= place < len(wheel.options):
            raise DeviceError("invalid element state", "Picker wheel value has not been changed")
        wheel.change(wheel.options[place])

    # The keyboard.

    @route("POST", "/wda/keys")
    def send_keys(self, body):
        self.phone.type("".join(body["value"]))

    @route("POST", "/wda/element/{name}/keyboardInput")
    def keyboard_input(self, body, element):
        if element != "0":
            self.node(element)
        for key in (each["key"] if isinstance(each, dict) else each for each in body["keys"]):
            # One key at a time: a longer string that is not a key's name types nothing.
            if len(key := KEY_NAMES.get(key, key)) == 1:
                self.phone.type(key)

    @route("POST", "/wda/keyboard/dismiss")
    def dismiss_keyboard(self, body):
        """An iPhone has no key for this. All it can do is tap a key that the client names."""
        for key in self.scene.keyboard.children if self.scene.keyboard else ():
            if {key.label, key.label.title()} & set(body.get("keyNames") or ()):
                key.tap()
        if self.phone.scene().keyboard:
            message = "Did not know how to dismiss the keyboard. Try to dismiss it in the way supported by your"
            raise DeviceError("invalid element state", f"{message} application under test.")

    # Gestures. Coordinates count from the element's corner, if there is one.

    def _point(self, body, node, x="x", y="y"):
        box = self.phone.rect if node is None else self.rect_of(node)
        return (box.x + body[x], box.y + body[y]) if body.get(x) is not None else box.centre

    @route("POST", "/wda/tap")
    @route("POST", "/wda/element/{element}/tap")
    def tap(self, body, node=None):
        self.phone.tap(self._point(body, node))

    @route("POST", "/wda/doubleTap")
    @route("POST", "/wda/element/{element}/doubleTap")
    def double_tap(self, body, node=None):
        self.phone.touch(Gesture("double_tap", self._point(body, node)))

    @route("POST", "/wda/touchAndHold")
    @route("POST", "/wda/element/{element}/touchAndHold")
    def touch_and_hold(self, body, node=None):
        self.phone.touch(press(self._point(body, node), 1000 * body["duration"]))

    @route("POST", "/wda/dragfromtoforduration")
    @route("POST", "/wda/element/{element}/dragfromtoforduration")
    def drag(self, body, node=None):
        kind = "drag" if 1000 * body["duration"] >= LONG_PRESS_MS else "swipe"
        start, end = self._point(body, node, "fromX", "fromY"), self._point(body, node, "toX", "toY")
        self.phone.touch(Gesture(kind, start, end))

    @route("POST", "/wda/swipe")
    @route("POST", "/wda/element/{element}/swipe")
    def swipe(self, body, node=None, sign=1):
        if body.get("direction") not in DIRECTIONS:
            raise DeviceError("invalid argument", f"Unsupported swipe direction '{body.get('direction')}'")
        box = self.phone.rect if node is None else self.rect_of(node)
        (x, y), (dx, dy) = box.centre, DIRECTIONS[body["direction"]]
        self.phone.touch(Gesture("swipe", (x, y), (x + sign * dx * box.width / 2, y + sign * dy * box.height / 2)))

    @route("POST", "/wda/scroll")
    @route("POST", "/wda/element/{element}/scroll")
    def scroll(self, body, node=None):
        self.swipe(body, node, sign=-1)

    @route("POST", "/wda/pinch")
    @route("POST", "/wda/element/{element}/pinch")
    def pinch(self, body, node=None):
        self.phone.touch(Gesture("pinch", self._point(body, node), spreads=body["scale"] > 1))

    # Alerts.

    @route("POST", "/alert/accept")
    def accept_alert(self, body):
        self.press_alert_button(body.get("name") or "OK")

    @route("POST", "/alert/dismiss")
    def dismiss_alert(self, body):
        self.press_alert_button(body.get("name") or "Cancel")

    @route("GET", "/wda/alert/buttons")
    def alert_buttons(self, _):
        return [each.label for each in self.alert().children if each.tap]

    @route("POST", "/alert/text")
    def type_in_alert(self, body):
        field = next((each for each in self.alert().children if each.editable), None)
        if not field:
            raise DeviceError("unsupported operation", "The alert contains no input fields")
        field.change("")
        self.phone.focus(field)
        self.phone.type("".join(body["value"]))

    # Apps.

    @route("POST", "/wda/apps/launch")
    @route("POST", "/wda/apps/activate")
    def activate_app(self, body):
        if not (app := self.phone.installed(body["bundleId"])):
            message = f'Application info provider (FBSApplicationLibrary) returned nil for "{body["bundleId"]}"'
            raise DeviceError("unknown error", message)
        self.phone.activate(app)

    @route("POST", "/wda/apps/terminate")
    def terminate_app(self, body):
        app = self.phone.installed(body["bundleId"])
        return bool(app) and self.phone.terminate(app)

    @route("POST", "/wda/apps/state")
    def app_state(self, body):
        # XCTest does not tell an app that is absent from one that is stopped.
        app = self.phone.installed(body["bundleId"])
        return NOT_RUNNING if not (app and app.pid) else FOREGROUND if app is self.scene.app else SUSPENDED

    @route("GET", "/wda/activeAppInfo", session=False)
    def active_app(self, _):
        app = self.scene.app or self.phone.launcher
        return {"bundleId": app.id, "pid": app.pid, "name": "", "processArguments": {"args": [], "env": {}}}

    @route("POST", "/wda/homescreen", session=False)
    def home_screen(self, _):
        self.phone.go_home()

    @route("POST", "/wda/deactivateApp")
    def deactivate_app(self, body):
        app = self.phone.foreground
        self.phone.go_home()
        self.phone.mutex.wait_for(lambda: not self.phone.plugged, body.get("duration", 3))
        self.phone.activate(app)

    @route("POST", "/url")
    def open_url(self, body):
        if not self.phone.follow_link(body["url"]):
            raise DeviceError("unknown error", f"Cannot open '{body['url']}': no application handles its scheme")

    # The device.

    @route("POST", "/wda/pressButton")
    def press_button(self, body):
        if body["name"].lower() == "home":
            self.phone.go_home()
        elif body["name"].lower() not in ("volumeup", "volumedown"):
            message = f"The button '{body['name']}' is not supported. The device under test only supports"
            raise DeviceError("unknown error", f"{message} the following buttons: home, volumeUp, volumeDown")

    @route("POST", "/wda/lock", session=False)
    def lock(self, _):
        self.phone.locked = True

    @route("POST", "/wda/unlock", session=False)
    def unlock(self, _):
        self.phone.locked = False

    @route("GET", "/wda/locked", session=False)
    def is_locked(self, _):
        return self.phone.locked

    @route("POST", "/wda/simulatedLocation")
    def set_location(self, body):
        self.phone.location = body["latitude"], body["longitude"], 0

    @route("DELETE", "/wda/simulatedLocation")
    def clear_location(self, _):
        self.phone.location = None

    @route("GET", "/wda/simulatedLocation")
    def simulated_location(self, _):
        return dict(zip(("latitude", "longitude", "altitude"), self.phone.location or [None] * 3, strict=True))

    @route("GET", "/wda/device/location")
    def device_location(self, _):
        """Nobody has let WebDriverAgent use location services."""
        return {"authorizationStatus": 0, "latitude": 0, "longitude": 0, "altitude": 0}

    @route("POST", "/wda/setPasteboard")
    def set_pasteboard(self, body):
        self.phone.clipboard = base64.b64decode(body["content"])

    @route("POST", "/wda/getPasteboard")
    def get_pasteboard(self, _):
        return base64.b64encode(self.phone.clipboard).decode()

    @route("GET", "/wda/batteryInfo")
    def battery_info(self, _):
        return {"level": 1, "state": 3}

    @route("GET", "/wda/device/info", session=False)
    def device_info(self, _):
        phone = self.phone
        return {"name": phone.model, "model": "iPhone", "uuid": phone.id, "isSimulator": False, "timeZone": "GMT"}


def _float_value(text):
    """Foundation reads what is not a number as zero."""
    try:
        return float(text)
    except ValueError:
        return 0
