"""An Android phone: its keys, and the processes and ports that adb keeps for it."""

import contextlib
import string

from ..listener import hang_up
from ..phone import Phone
from ..widgets import Display
from .server import UiAutomator2Server

API_LEVELS = {"13": "33", "14": "34", "15": "35"}
KEYBOARD = "com.android.inputmethod.latin/.LatinIME"
HOME, BACK, POWER, ESCAPE, SLEEP = 3, 4, 26, 111, 223
CHARACTERS = {
    **dict(enumerate(string.digits, 7)),
    **dict(enumerate(string.ascii_lowercase, 29)),
    55: ",",
    56: ".",
    62: " ",
    66: "\n",
    67: "\b",
    77: "@",
}
SHIFT = 1


class Android(Phone):
    platform = "android"
    upright = Display("android", 360, 720, status_bar=24, title_bar=56)
    density, scale = 1.5, 1
    launcher_id, settings_id = "com.android.launcher3", "com.android.settings"

    def __init__(self, id, model, version, chromedriver):
        self.forwards = {}  # By local port: what it leads to, and its listener.
        self.instrumentation = None  # The connection of the adb client that runs it.
        self.log_readers = set()
        super().__init__(id, model, version)
        self.server = UiAutomator2Server(self)
        self.properties = {
            "ro.build.version.release": version,
            "ro.build.version.sdk": API_LEVELS[version],
            "ro.product.model": model,
            "ro.product.manufacturer": "Touchline",
            "ro.serialno": id,
            "persist.sys.locale": "en-US",
            "sys.boot_completed": "1",
        }
        self.capabilities = {
            "appium:skipServerInstallation": True,
            "appium:skipDeviceInitialization": True,
            "appium:noSign": True,
            "appium:chromedriverExecutable": str(chromedriver),
        }

    def reset(self):
        with self.mutex:
            super().reset()
            self.input_method = KEYBOARD
            for port in set(self.forwards) - {self.session and self.session.port}:
                self.remove_forward(port)

    def unplug(self):
        with self.mutex:
            super().unplug()
            self.stop_instrumentation()
            for reader in self.log_readers:
                hang_up(reader)
            for port in list(self.forwards):
                self.remove_forward(port)

    def close(self):
        self.unplug()

    def remove_forward(self, port):
        self.forwards.pop(port)[1].close()

    def stop_instrumentation(self):
        self.end_session()
        if self.instrumentation:
            hang_up(self.instrumentation)
            self.instrumentation = None

    def write_log(self, line):
        super().write_log(line)
        for reader in self.log_readers:
            with contextlib.suppress(OSError):
                reader.sendall(line.encode())

    @property
    def has_webview(self):
        return bool(self.app.pid) and self.app.screen == "web"

    def scene(self):
        scene = super().scene()
        if scene.keyboard:
            # Nothing tells a client where these keys are, so they only swallow touches.
            for key in scene.keyboard.children:
                key.tap = None
        return scene

    def press_key(self, code, modifiers=0):
        self.app.events.append(("key", code))
        if code in CHARACTERS:
            self.type(CHARACTERS[code].upper() if modifiers & SHIFT else CHARACTERS[code])
        elif code in (POWER, SLEEP):
            self.locked = True
        elif code == ESCAPE:
            self.keyboard_shown = False
        elif code == BACK:
            self.go_back()
        elif code == HOME and not self.locked:
            self.go_home()

    def go_back(self):
        app = self.foreground
        if self.locked:
            return
        if self.shade:
            self.shade = False
        elif self.keyboard_shown:
            self.keyboard_shown = False
        elif app.alert:
            app.answer(False)
        elif app.popup:
            app.popup = None
        elif app.screen != "home":
            app.open("home")
        else:
            self.go_home()
