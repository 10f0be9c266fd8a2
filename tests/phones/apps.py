"""What every app has, and the apps that come with a phone."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .widgets import MARGIN, Column, Rect, Widget

_pids = itertools.count(4001)


@dataclass(eq=False)
class Screen:
    """One visit to a screen. References to its elements go stale when it ends."""

    name: str
    offset: int = 0


@dataclass(eq=False)
class Alert:
    title: str
    answer: Callable  # Takes whether it was accepted, and the text.
    text: str | None = None  # A string makes it a prompt.


class App:
    name = ""

    def __init__(self, phone, id):
        self.phone = phone
        self.id = id
        self.installed = True
        self.pid = None
        self.wipe()

    @property
    def screen(self):
        return self.stack[-1].name

    def wipe(self):
        """Forgets what it keeps on disk too."""
        self.forget()

    def forget(self):
        """Forgets what it keeps in memory."""
        self.stack = [Screen("home")]
        self.alert = None
        self.popup = None
        self.focus = None

    def start(self):
        # State is dropped here and not on stopping, so that a test can read it after its session has ended.
        if not self.pid:
            self.forget()
            self.pid = next(_pids)
            self.phone.log("I", "ActivityManager", f"Start proc {self.pid}:{self.id}/u0a100")

    def open(self, name):
        self.stack = [self.stack[0]] if name == "home" else [self.stack[0], Screen(name)]
        self.alert = self.popup = self.focus = None
        self.phone.keyboard_shown = False

    def tick(self):
        """Time passes by fetches of the page source, so that tests do not depend on the clock."""

    def title(self):
        return self.name if self.screen == "home" else self.screen

    def content(self, display):
        raise NotImplementedError

    def column(self, display, footer=0):
        return Column(display, self.stack[-1], footer)

    def window(self, display):
        bar = Widget("bar", self.title(), Rect(0, 0, display.width, display.top), key="bar")
        line = Rect(0, display.status_bar, display.width, display.title_bar)
        if len(self.stack) > 1:
            bar.children.append(Widget("back", self.name, line._replace(width=88), tap=partial(self.open, "home")))
        bar.children.append(Widget("text", self.title(), line._replace(x=96, width=line.width - 192), key="title"))
        return Widget("window", "", display.rect, [*self.content(display), bar], key=self.stack[-1])

    def dialog(self, display):
        """The alert or the list of choices that is in front of the window, if any."""
        if self.alert:
            return self._alert(display)
        return self.popup and self.popup(display)

    def answer(self, accepted):
        alert, self.alert, self.focus = self.alert, None, None
        self.phone.keyboard_shown = False
        alert.answer(accepted, alert.text)

    def _alert(self, display):
        prompt = self.alert.text is not None
        box = Rect((display.width - 280) // 2, display.height // 4, 280, 170 if prompt else 120)
        line = Rect(box.x + MARGIN, box.y + MARGIN, box.width - 2 * MARGIN, 40)
        children = [Widget("text", self.alert.title, line)]
        if prompt:
            change = partial(setattr, self.alert, "text")
            rect = line._replace(y=line.bottom + 8)
            children.append(Widget("field", "Your answer", rect, value=self.alert.text, change=change))
        for place, label in enumerate(("Cancel", "OK")):
            rect = Rect(box.x + 8 + 136 * place, box.bottom - 52, 128, 44)
            children.append(Widget("button", label, rect, tap=partial(self.answer, label == "OK")))
        return Widget("alert", self.alert.title, box, children, key=self.alert)


class Launcher(App):
    name = "Home"

    def window(self, display):
        apps = [app for app in self.phone.apps.values() if app.installed and app is not self]
        icons = [
            Widget("icon", app.name, Rect(24 + 96 * place, 96, 80, 80), tap=partial(self.phone.activate, app))
            for place, app in enumerate(apps)
        ]
        return Widget("window", "", display.rect, icons, key=self.stack[-1])


class Settings(App):
    name = "Settings"
    SECTIONS = (
        *("Wi-Fi", "Bluetooth", "Mobile network", "Hotspot", "Notifications", "Sound", "Focus", "Screen time"),
        *("General", "Display", "Wallpaper", "Home screen", "Accessibility", "Battery", "Storage", "Privacy"),
        *("Location", "Security", "Passwords", "Accounts", "Apps", "Language", "Keyboard", "Date and time"),
        *("Backup", "Updates", "Developer options", "Legal", "Help", "About"),
    )

    def content(self, display):
        column = self.column(display)
        if self.screen != "home":
            column.add("text", f"Options for {self.screen}")
            return [column.finish()]
        for section in self.SECTIONS:
            column.add_row(section, partial(self.open, section))
        return [column.finish("list")]


def system_window(display, *lines):
    """The lock screen or the notification shade."""
    texts = [
        Widget("text", line, Rect(MARGIN, 96 + 48 * place, display.width - 2 * MARGIN, 40))
        for place, line in enumerate(lines)
    ]
    return Widget("window", "", display.rect, texts, key=lines)


def keyboard(display, action, press):
    """Covers the lower two fifths. `action` names the return key, and `press` takes a character."""
    top = display.height * 3 // 5
    box = Rect(0, top, display.width, display.height - top)
    height, width = box.height // 5, box.width // 10
    keys = []
    for row, letters in enumerate(("qwertyuiop", "asdfghjkl", "zxcvbnm")):
        left = (box.width - width * len(letters)) // 2
        for place, letter in enumerate(letters):
            rect = Rect(left + width * place, top + height * row, width, height)
            keys.append(Widget("key", letter, rect, tap=partial(press, letter)))
    last = top + height * 3
    keys += [
        Widget("key", "delete", Rect(box.width - width, last - height, width, height), tap=partial(press, "\b")),
        Widget("key", "space", Rect(width * 2, last, width * 5, height), tap=partial(press, " ")),
        Widget("return", action, Rect(width * 7, last, width * 3, height), tap=partial(press, "\n")),
    ]
    return Widget("keyboard", "keyboard", box, keys)
