"""appium-uiautomator2-server, which lives for as long as its instrumentation does."""

import base64

from lxml import etree

from ..device_server import DeviceError, DeviceServer, route
from ..touch import DIRECTIONS, Gesture, press, swipe_across
from ..tree import xpath
from ..widgets import Rect
from . import selectors, source

ALIASES = {
    "name": "text",
    "className": "class",
    "contentDescription": "content-desc",
    "resourceId": "resource-id",
    "longClickable": "long-clickable",
}
# The source has more, such as showing-hint, which the attribute route does not know.
ATTRIBUTES = (*selectors.FLAGS, *ALIASES.values(), "package", "password", "bounds", "displayed", "hint")
OPPOSITES = {"up": "down", "down": "up", "left": "right", "right": "left"}


class UiAutomator2Server(DeviceServer):
    unknown_element = "The element identified by '{}' is not present in the cache or has expired. Try to find it again"
    stale_element = "The element '{}' does not exist in DOM anymore"
    not_found = "An element could not be located on the page using the given search parameters"

    def answer(self, request):
        if request.target == "/status":
            # The driver asks as soon as it has spawned adb, and would sleep for a second if it were too early.
            with self.phone.mutex:
                self.phone.mutex.wait_for(self.reachable, timeout=1)
        return super().answer(request)

    def reachable(self):
        return self.phone.plugged and self.phone.instrumentation is not None

    def render(self):
        return source.render(self.phone, self.scene)

    def rect_of(self, node):
        return source.bounds(node)

    def delete_session(self, _):
        self.phone.stop_instrumentation()

    @route("GET", "/status", session=False)
    def status(self, _):
        return {"ready": True, "message": "UiAutomator2 Server is ready to accept commands"}

    @route("GET", "/sessions", session=False)
    def list_sessions(self, _):
        return [{"id": self.phone.session.id}] if self.phone.session else []

    @route("GET", "/session")
    def session_details(self, _):
        return {"lastScrollData": None}

    # The screen.

    @route("GET", "/source")
    def get_source(self, _):
        return self.fetch_source(source.write)

    @route("GET", "/window/{name}/size")
    def window_size(self, *_):
        root = self.tree.root
        if root.get("width") and root.get("height"):
            return {"width": int(root.get("width")), "height": int(root.get("height"))}
        box = next((source.bounds(node) for node in root.iterfind(".//*[@bounds]")), self.phone.rect)
        return {"width": box.right, "height": box.bottom}

    # Elements.

    def search(self, body, _):
        scope = self.node(body["context"]) if body.get("context") else self.tree.root
        selector = body["selector"]

        def having(attribute, value):
            return [node for node in scope.iterdescendants("*") if node.get(attribute) == value]

        match body["strategy"]:
            case "accessibility id":
                return having("content-desc", selector)
            case "class name":
                return having("class", selector)
            case "id":
                package = self.phone.session.capabilities.get("appPackage")
                if package and ":id/" not in selector and not self.settings.get("disableIdLocatorAutocompletion"):
                    selector = f"{package}:id/{selector}"
                return having("resource-id", selector)
            case "-android uiautomator":
                return selectors.search(selector, scope, self._scroll_until)
            case "xpath":
                try:
                    return [node for node in xpath(scope, selector) if node is not self.tree.root]
                except etree.XPathError as error:
                    raise DeviceError("invalid selector", f"XPathParserException: {error}: {selector}") from None
        raise DeviceError("invalid selector", f"Locator strategy '{body['strategy']}' is not supported")

    def _scroll_until(self, find):
        """As UiScrollable does: back to the start, and then forward a page at a time."""
        distance = -1e6
        while not (found := find(self.tree.root)):
            scroller = next((each for each in self.scene.window.walk() if each.scroll), None)
            if not scroller or not (scroller.scroll(distance) or distance < 0):
                break
            distance = scroller.shown.height / self.phone.density * 0.8
            self.scene = self.phone.scene()
            self.tree = self.render()
        return found

    @route("GET", "/element/{element}/attribute/{name}")
    def get_attribute(self, _, node, name):
        if (attribute := ALIASES.get(name, name)) not in ATTRIBUTES:
            message = f"'{name}' attribute is unknown for the element. Only the following attributes are supported"
            raise DeviceError("unknown command", f"{message}: [{', '.join(ATTRIBUTES)}]")
        return node.get(attribute)

    @route("GET", "/element/{element}/text")
    def get_text(self, _, node):
        return node.get("text", "")

    @route("GET", "/element/{element}/name")
    def get_name(self, _, node):
        # Not the class, as one would expect of a tag name.
        return node.get("content-desc")

    @route("GET", "/element/{element}/size")
    @route("GET", "/element/{element}/location")
    def get_box(self, body, node):
        return self.get_rect(body, node)

    @route("POST", "/element/{element}/click")
    def click(self, _, node):
        self.phone.tap(self.rect_of(node).centre)

    @route("POST", "/element/{element}/clear")
    def clear(self, _, node):
        if (widget := self.widget(node)) and widget.editable:
            widget.change("")

    @route("POST", "/element/{element}/value")
    def set_value(self, body, node):
        widget, text = self.widget(node), body["text"]
        if widget and widget.kind == "slider":
            try:
                widget.change(min(100, max(0, round(float(text)))))
            except ValueError:
                raise DeviceError("invalid argument", f"Cannot convert '{text}' to float") from None
            return
        if not (widget and widget.editable):
            message = f"Cannot set the element to '{text}'. Did you interact with the correct element?"
            raise DeviceError("invalid element state", message)
        if enter := text.endswith("\\n"):
            text = text.replace("\\n", "")
        # It appends to the text that it can read, and of a password it can read only the bullets.
        before = source.text_of(widget) if widget.value and not body.get("replace") else ""
        widget.change(before + text)
        self.phone.focus(widget)
        if enter:
            self.phone.type("\n")

    @route("POST", "/keys")
    def send_keys(self, body):
        self.set_value(body, self.node(self.active_element(body)))

    # Gestures.

    def perform_actions(self, body):
        for step in (step for each in body["actions"] for step in each["actions"]):
            if step["type"] in ("pause", "pointerMove") and "duration" not in step:
                raise DeviceError("invalid argument", f"Missing duration key for action item '{step}'")
        super().perform_actions(body)

    def _point(self, body, name="offset"):
        offset = body.get(name)
        if not body.get("origin"):
            if not offset:
                raise DeviceError("invalid argument", "Coordinates must be provided if the element is not set")
            return offset["x"], offset["y"]
        box = self.rect_of(self.node(body["origin"]))
        return (box.x + offset["x"], box.y + offset["y"]) if offset else box.centre

    def _area(self, body):
        if body.get("origin"):
            return self.rect_of(self.node(body["origin"]))
        if not body.get("area"):
            raise DeviceError("invalid argument", "The area coordinates must be provided if the element is not set")
        return Rect(*(body["area"][name] for name in ("left", "top", "width", "height")))

    def _direction(self, body):
        if body["direction"].lower() not in DIRECTIONS:
            raise DeviceError("invalid argument", f"Direction must be one of {list(DIRECTIONS)}")
        return body["direction"].lower()

    @route("POST", "/appium/gestures/click")
    def click_gesture(self, body):
        self.phone.tap(self._point(body))

    @route("POST", "/appium/gestures/double_click")
    def double_click_gesture(self, body):
        self.phone.touch(Gesture("double_tap", self._point(body)))

    @route("POST", "/appium/gestures/long_click")
    def long_click_gesture(self, body):
        self.phone.touch(press(self._point(body), body.get("duration", 500)))

    @route("POST", "/appium/gestures/drag")
    def drag_gesture(self, body):
        self.phone.touch(Gesture("drag", self._point(body, "start"), (body["end"]["x"], body["end"]["y"])))

    @route("POST", "/appium/gestures/swipe")
    def swipe_gesture(self, body):
        self.phone.touch(swipe_across(self._area(body), self._direction(body), body["percent"]))

    @route("POST", "/appium/gestures/scroll")
    @route("POST", "/appium/gestures/fling")
    def scroll_gesture(self, body):
        screen = self.phone.foreground.stack[-1]
        before = screen.offset
        self.phone.touch(swipe_across(self._area(body), OPPOSITES[self._direction(body)], body.get("percent", 1)))
        return screen.offset != before

    @route("POST", "/appium/gestures/pinch_open")
    def pinch_open_gesture(self, body):
        self.phone.touch(Gesture("pinch", self._area(body).centre, spreads=True))

    @route("POST", "/appium/gestures/pinch_close")
    def pinch_close_gesture(self, body):
        self.phone.touch(Gesture("pinch", self._area(body).centre))

    @route("POST", "/gestures/scroll_to")
    def scroll_to(self, body):
        if not self._scroll_until(lambda _: self.search(body["params"], None)):
            raise DeviceError("no such element", self.not_found)

    # The device.

    @route("POST", "/alert/accept")
    def accept_alert(self, body):
        self.press_alert_button(body.get("buttonLabel") or "OK")

    @route("POST", "/alert/dismiss")
    def dismiss_alert(self, body):
        self.press_alert_button(body.get("buttonLabel") or "Cancel")

    @route("POST", "/back")
    def back(self, _):
        self.phone.go_back()

    @route("POST", "/appium/device/press_keycode")
    @route("POST", "/appium/device/long_press_keycode")
    def press_keycode(self, body):
        self.phone.press_key(int(body["keycode"]), body.get("metastate") or 0)

    @route("POST", "/appium/device/open_notifications")
    def open_notifications(self, _):
        self.phone.shade = True

    @route("POST", "/appium/device/set_clipboard")
    def set_clipboard(self, body):
        self.phone.clipboard = base64.b64decode(body["content"])

    @route("GET", "/appium/device/pixel_ratio")
    def pixel_ratio(self, _):
        return self.phone.density

    @route("GET", "/appium/device/display_density")
    def display_density(self, _):
        return round(160 * self.phone.density)

    @route("GET", "/appium/device/system_bars")
    def system_bars(self, _):
        return {"statusBar": round(self.phone.display.status_bar * self.phone.density)}

    @route("GET", "/appium/device/battery_info")
    def battery_info(self, _):
        return {"level": 1.0, "status": 5}

    @route("GET", "/appium/device/info")
    def device_info(self, body):
        phone = self.phone
        return {
            "androidId": phone.id.lower(),
            "apiVersion": phone.properties["ro.build.version.sdk"],
            "platformVersion": phone.version,
            "manufacturer": phone.properties["ro.product.manufacturer"],
            "brand": "touchline",
            "model": phone.model,
            "realDisplaySize": f"{phone.rect.width}x{phone.rect.height}",
            "displayDensity": self.display_density(body),
            "locale": "en_US",
            "timeZone": "UTC",
            "networks": [],
        }
