"""The app under test. Each screen holds a few of the things that make real apps hard to drive."""

from functools import partial

from .apps import Alert, App
from .widgets import MARGIN, ROW_HEIGHT, Rect, Widget

PACKAGE = "dev.touchline.demo"
TITLES = {"login": "Sign in", "form": "Form", "list": "List", "gestures": "Gestures", "tricky": "Tricky", "web": "Web"}
SIZES = ("Small", "Medium", "Large")
AWKWARD_LABELS = ('Say "hi" it\'s\\`', "שלום עולם")
FOOTER = 64


class Demo(App):
    name = "Demo"

    def __init__(self, phone):
        self.events = []
        self.screens = [name for name in TITLES if name != "web" or phone.platform == "android"]
        super().__init__(phone, PACKAGE)

    def wipe(self):
        self.signed_in = None
        super().wipe()

    def forget(self):
        super().forget()
        self.status = self.email = self.password = self.full_name = self.code = ""
        self.remember = self.terms = False
        self.size, self.volume, self.saved = "Medium", 50, None
        self.items = [f"Item {number}" for number in range(1, 61)]
        self.added = 0
        self.basket = []
        self.cookies = True
        self.loading = self.sliding = self.seconds = 0

    def open(self, name):
        if name != "home" and name not in self.screens:
            raise ValueError(f"the demo app has no screen {name!r}")
        super().open(name)
        self.status = f"Welcome, {self.signed_in}" if name == "login" and self.signed_in else ""
        self.sliding = 4 if name == "tricky" else 0
        self._log(f"Opened {name}")

    def tick(self):
        self.seconds += 1
        self.sliding = max(0, self.sliding - 1)
        if self.loading:
            self.loading -= 1
            if not self.loading:
                self.signed_in = self.email
                self._say(f"Welcome, {self.email}")

    def title(self):
        return TITLES.get(self.screen, self.name)

    def content(self, display):
        return getattr(self, f"_{self.screen}")(display)

    def _log(self, text):
        self.phone.log("I", "Demo", text, self.pid)

    def _say(self, status):
        self.status = status
        self._log(status)

    def _bound(self, attribute):
        return {"value": getattr(self, attribute), "change": partial(setattr, self, attribute)}

    def _button(self, label, **traits):
        return Widget("button", label, tap=partial(self._say, f"Tapped {traits.get('key', label)}"), **traits)

    def _status(self, display):
        rect = Rect(MARGIN, display.height - FOOTER + 4, display.width - 2 * MARGIN, 32)
        return [Widget("text", self.status, rect, id="status")] if self.status else []

    def _home(self, display):
        column = self.column(display)
        for name in self.screens:
            column.add_row(TITLES[name], partial(self.open, name))
        return [column.finish("list")]

    def _login(self, display):
        column = self.column(display)
        column.add("field", "Email", id="email", **self._bound("email"))
        column.add("password", "Password", id="password", submit=self._log_in, **self._bound("password"))
        column.add("switch", "Remember me", id="remember", **self._bound("remember"))
        column.add("button", "Log in", id="submit", enabled=bool(self.email and self.password), tap=self._log_in)
        if self.loading:
            column.add("progress")
        elif self.status:
            column.add("text", self.status, id="status")
        return [column.finish()]

    def _log_in(self):
        if self.email and self.password:
            self.loading, self.status = 3, ""
            self.phone.keyboard_shown = False

    def _form(self, display):
        def ignore(_):
            pass

        column = self.column(display, FOOTER)
        column.add("field", "Name", **self._bound("full_name"))
        column.add("field", "Code", value=self.code, change=lambda text: setattr(self, "code", text[:4]))
        column.add("field", "Locked", value="", change=ignore)
        column.add("checkbox", "Terms", **self._bound("terms"))
        column.add("switch", "Stuck", value=False, change=ignore)
        drop_down = partial(setattr, self, "popup", self._sizes) if display.platform == "android" else None
        column.add("choice", "Size", options=SIZES, tap=drop_down, **self._bound("size"))
        column.add("slider", "Volume", **self._bound("volume"))
        column.children.append(self._button("Archive", rect=column.next(), enabled=False))
        if self.status:
            column.add("text", self.status, id="status")
        save = Rect(MARGIN, display.height - FOOTER + 8, display.width - 2 * MARGIN, 44)
        return [column.finish(), Widget("button", "Save", save, tap=self._save)]

    def _sizes(self, display):
        def choose(size):
            self.size, self.popup = size, None

        box = Rect(MARGIN, display.height // 2 - 24, 200, 48 * len(SIZES))
        options = [
            Widget("option", size, box._replace(y=box.y + 48 * place, height=48), tap=partial(choose, size))
            for place, size in enumerate(SIZES)
        ]
        options[SIZES.index(self.size)].value = True
        return Widget("popup", "popup", box, options)

    def _save(self):
        self.saved = {name: getattr(self, name) for name in ("full_name", "code", "terms", "size", "volume")}
        self._say("Saved")

    def _list(self, display):
        column = self.column(display, FOOTER)
        for item in self.items:
            delete = Widget("button", "Delete", tap=partial(self.items.remove, item))
            column.add_row(item, partial(self._say, f"Opened {item}"), delete)
        add = Widget("button", "Add", Rect(display.width - 88, column.bottom - 80, 72, 64), tap=self._add)
        return [column.finish("list", id="items"), *self._status(display), add]

    def _add(self):
        self.added += 1
        self.items.append(f"Item {60 + self.added}")

    def _gestures(self, display):
        def drop(card, gesture):
            if gesture.kind == "drag" and basket.shown.holds(gesture.end):
                self.basket.append(card)
                self._say(f"{card} is in the basket")

        column = self.column(display, FOOTER)
        column.add("area", "Pad", display.height // 3, id="pad", gesture=lambda gesture: self._say(gesture.name))
        cards = [Widget("area", card, gesture=partial(drop, card)) for card in ("Card A", "Card B")]
        column.add_pair(*cards, height=ROW_HEIGHT)
        basket = Widget("area", "Basket", column.next(display.height // 6, gap=24))
        column.children.append(basket)
        return [column.finish(), *self._status(display)]

    def _tricky(self, display):
        column = self.column(display, FOOTER)
        # Each step is more than half its width, so a touch aimed at where it was misses.
        slide = self._button("Slide", rect=column.next()._replace(x=MARGIN + 60 * self.sliding, width=96))
        line = column.next(64)
        column.children += [slide, self._button("Under", rect=Rect(line.x + 8, line.y + 10, 120, 44))]
        if self.cookies:
            accept = partial(setattr, self, "cookies", False)
            parts = [
                Widget("text", "Cookies", Rect(line.x + 8, line.y + 20, 120, 24)),
                Widget("button", "Accept", Rect(line.right - 104, line.y + 10, 96, 44), tap=accept),
            ]
            column.children.append(Widget("banner", "Cookies", line, parts, tap=lambda: None))
        column.add_pair(self._button("Twin", key="the first Twin"), self._button("Twin", key="the second Twin"))
        line = column.next()
        caption = Widget("text", "Continue", Rect(line.centre[0] - 40, line.y + 10, 80, 24))
        column.children.append(Widget("custom", "Continue", line, [caption], tap=partial(self._say, "Tapped Continue")))
        column.add_pair(*map(self._button, AWKWARD_LABELS))
        column.add("text", f"12:{self.seconds // 60 % 60:02}:{self.seconds % 60:02}", key="clock")
        column.add_pair(Widget("button", "Ask", tap=self._ask), Widget("button", "Prompt", tap=self._prompt))
        column.add("button", "Crash", tap=self._crash)
        return [column.finish(), *self._status(display)]

    def _ask(self):
        self.alert = Alert("Delete everything?", lambda accepted, _: self._say("Deleted" if accepted else "Kept"))

    def _prompt(self):
        self.alert = Alert("Who is there?", lambda ok, text: self._say(f"Hello, {text}" if ok else "Nobody"), "")

    def _crash(self):
        for line in (
            "FATAL EXCEPTION: main",
            f"Process: {self.id}, PID: {self.pid}",
            "java.lang.IllegalStateException: Crash was tapped",
            f"\tat {self.id}.Main.onClick(Main.java:42)",
        ):
            self.phone.log("E", "AndroidRuntime", line, self.pid)
        self.phone.terminate(self)

    def _web(self, display):
        return [Widget("web", "Greeter", Rect(0, display.top, display.width, display.height - display.top))]
