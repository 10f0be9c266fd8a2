"""A phone's state, what touches and keys do to it, and the controls that tests have over it."""

import dataclasses
import threading
import time
from dataclasses import dataclass
from datetime import datetime

from .apps import App, Launcher, Settings, keyboard, system_window
from .demo import Demo
from .touch import Gesture
from .widgets import Display, Rect, Widget


@dataclass
class Session:
    """A session of the server on the device. Times are from `time.monotonic`."""

    id: str
    capabilities: dict
    port: int
    started: float
    ended: float | None = None


@dataclass
class Scene:
    """Everything on the glass at one moment, from back to front."""

    app: App | None  # None for the system's own screens.
    window: Widget
    dialog: Widget | None = None
    keyboard: Widget | None = None

    @property
    def layers(self):
        return [layer for layer in (self.window, self.dialog, self.keyboard) if layer]

    @property
    def focused(self):
        fields = (each for each in (self.dialog or self.window).walk() if each.editable)
        return next((each for each in fields if each.key == self.app.focus), None)

    def under(self, point):
        if self.keyboard and (path := self.keyboard.under(point)):
            return path
        if self.dialog:
            return self.dialog.under(point) or [self.dialog]
        return self.window.under(point)


class Phone:
    platform: str
    upright: Display
    density: float  # Device coordinates to a layout unit.
    scale: int  # Screenshot pixels to a device coordinate.
    launcher_id: str
    settings_id: str

    def __init__(self, id, model, version):
        self.id, self.model, self.version = id, model, version
        self.mutex = threading.Condition()
        self.requests, self.adb_calls, self.sessions, self.log_lines = [], [], [], []
        self.app = Demo(self)
        self.launcher = Launcher(self, self.launcher_id)
        self.apps = {app.id: app for app in (self.launcher, Settings(self, self.settings_id), self.app)}
        self.reset()

    def __repr__(self):
        return f"<{self.model} {self.id}>"

    # For tests.

    def reset(self):
        """Back to how it left the factory, except that an open session stays open."""
        with self.mutex:
            self.plugged, self.hung, self.delay = True, False, 0
            self.orientation, self.locked, self.shade = "PORTRAIT", False, False
            self.location, self.clipboard, self.served, self.last_link = None, b"", None, None
            for app in self.apps.values():
                app.installed, app.pid = True, None
                app.wipe()
            self.launcher.start()
            self.foreground, self.keyboard_shown = self.launcher, False
            self.activate(self.app)
            for record in (self.requests, self.adb_calls, self.log_lines, self.app.events):
                record.clear()
            self.sessions[:] = [session for session in self.sessions if session.ended is None]
            self.mutex.notify_all()

    def show(self, name):
        with self.mutex:
            self.activate(self.app)
            self.app.open(name)

    def serve_source(self, source):
        self.served = source.decode(errors="replace") if isinstance(source, bytes) else source

    def unplug(self):
        with self.mutex:
            self.plugged = False
            self.end_session()
            self.mutex.notify_all()

    def plug(self):
        self.plugged = True

    def hang(self):
        """Requests to the server on the device wait until `resume`."""
        self.hung = True

    def resume(self):
        with self.mutex:
            self.hung = False
            self.mutex.notify_all()

    def log(self, level, tag, text, pid=None):
        stamp, pid = datetime.now().strftime("%m-%d %H:%M:%S.%f")[:-3], pid or 1000
        with self.mutex:
            for line in text.split("\n"):
                self.write_log(f"{stamp} {pid:5} {pid:5} {level[0].upper()} {tag:8}: {line}\n")

    # For the servers, which hold the mutex.

    def write_log(self, line):
        self.log_lines.append(line)

    @property
    def session(self):
        return self.sessions[-1] if self.sessions and self.sessions[-1].ended is None else None

    def end_session(self):
        if self.session:
            self.session.ended = time.monotonic()

    @property
    def display(self):
        if self.orientation == "PORTRAIT":
            return self.upright
        return dataclasses.replace(self.upright, width=self.upright.height, height=self.upright.width)

    @property
    def rect(self) -> Rect:
        return self.display.rect.times(self.density)

    def scene(self):
        display, app = self.display, self.foreground
        if self.locked:
            scene = Scene(None, system_window(display, "12:00", "Swipe up to unlock"))
        elif self.shade:
            scene = Scene(None, system_window(display, "Notifications", "Your order has shipped"))
        else:
            scene = Scene(app, app.window(display), app.dialog(display))
            if self.keyboard_shown and (field := scene.focused):
                scene.keyboard = keyboard(display, "go" if field.submit else "done", self.type)
        for layer in scene.layers:
            layer.place(self.density, self.rect)
        return scene

    def installed(self, id):
        app = self.apps.get(id)
        return app if app and app.installed else None

    def activate(self, app):
        app.start()
        if app is not self.foreground:
            self.foreground, self.keyboard_shown = app, False
        self.shade = False

    def go_home(self):
        self.activate(self.launcher)

    def terminate(self, app):
        was_running, app.pid = bool(app.pid), None
        if app is self.foreground:
            self.go_home()
        return was_running

    def follow_link(self, url):
        """Says whether an app took it."""
        scheme, _, name = url.partition("://")
        if scheme != "demo" or not self.app.installed:
            return False
        self.last_link = url
        name = name.split("?")[0].strip("/")
        self.show(name if name in self.app.screens else "home")
        return True

    def focus(self, field):
        self.foreground.focus, self.keyboard_shown = field.key, True

    def type(self, text):
        """Keys go to the field that has the focus, and are lost if none has."""
        for key in text:
            if not (field := self.scene().focused):
                return
            if key == "\n":
                self.app.events.append(("enter", field.label))
                self.keyboard_shown = False
                if field.submit:
                    field.submit()
            else:
                field.change(field.value[:-1] if key in "\b\x7f" else field.value + key)

    def tap(self, point):
        self.touch(Gesture("tap", point))

    def touch(self, gesture):
        path = self.scene().under(gesture.start)
        self.app.events.append((gesture.kind, _name_of(path)))
        if not path:
            if self.locked and gesture.name == "swipe up":
                self.locked = False
        elif path[0].gesture:
            path[0].gesture(gesture)
        elif gesture.kind in ("swipe", "drag"):
            self._slide(path, gesture)
        elif gesture.kind != "pinch":
            # A plain control takes a long press for a tap, and a double tap for two.
            self._press(path[0], gesture.start)
            if gesture.kind == "double_tap" and (path := self.scene().under(gesture.start)):
                self._press(path[0], gesture.start)

    def _press(self, widget, point):
        if not widget.enabled:
            return
        if widget.tap:
            widget.tap()
        elif widget.editable:
            self.focus(widget)
        elif widget.kind in ("switch", "checkbox"):
            widget.change(not widget.value)
        elif widget.kind == "slider" and self.platform == "android":
            widget.change(_percent_along(widget, point))
        elif widget.kind == "popup":
            self.foreground.popup = None

    def _slide(self, path, gesture):
        widget = path[0]
        if widget.kind == "slider" and gesture.name in ("swipe left", "swipe right"):
            # An iOS slider moves only by its thumb.
            if self.platform == "android" or abs(_percent_along(widget, gesture.start) - widget.value) <= 8:
                widget.change(_percent_along(widget, gesture.end))
        elif scroller := next((each for each in path if each.scroll), None):
            scroller.scroll((gesture.start[1] - gesture.end[1]) / self.density)


def _percent_along(widget, point):
    return min(100, max(0, round(100 * (point[0] - widget.rect.x) / widget.rect.width)))


def _name_of(path):
    if not path:
        return None
    if path[-1].kind == "keyboard":
        return "keyboard"
    return "alert" if path[0].kind == "alert" else path[0].label or path[0].id or None
