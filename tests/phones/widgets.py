"""What a screen shows, on either platform. Apps build it afresh from their state whenever it is looked at."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

MARGIN = 16
ROW_HEIGHT = 52


class Rect(NamedTuple):
    x: int = 0
    y: int = 0
    width: int = 0
    height: int = 0

    @property
    def right(self):
        return self.x + self.width

    @property
    def bottom(self):
        return self.y + self.height

    @property
    def centre(self):
        return self.x + self.width // 2, self.y + self.height // 2

    @property
    def empty(self):
        return self.width <= 0 or self.height <= 0

    def holds(self, point):
        return self.x <= point[0] < self.right and self.y <= point[1] < self.bottom

    def within(self, other):
        x, y = max(self.x, other.x), max(self.y, other.y)
        return Rect(x, y, max(0, min(self.right, other.right) - x), max(0, min(self.bottom, other.bottom) - y))

    def times(self, factor):
        x, y, right, bottom = (round(edge * factor) for edge in (self.x, self.y, self.right, self.bottom))
        return Rect(x, y, right - x, bottom - y)


@dataclass(eq=False)
class Widget:
    kind: str
    label: str = ""
    rect: Rect = field(default_factory=Rect)
    children: list["Widget"] = field(default_factory=list)  # The last is painted on top.
    id: str = ""
    key: Any = None  # Tells it from its siblings for as long as the screen is open.
    value: Any = None
    options: tuple = ()
    enabled: bool = True
    tap: Callable | None = None
    change: Callable | None = None  # Takes the new value.
    submit: Callable | None = None
    scroll: Callable | None = None  # Takes a distance, and says whether anything moved.
    gesture: Callable | None = None  # Takes every touch that starts here.
    shown: Rect = field(default_factory=Rect)  # The part that its ancestors do not clip.

    def __post_init__(self):
        self.key = self.key or self.id or self.label

    @property
    def editable(self):
        return self.kind in ("field", "password")

    @property
    def takes_touches(self):
        opaque = self.kind in ("bar", "keyboard", "alert", "popup")
        return opaque or any((self.tap, self.change, self.scroll, self.gesture))

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()

    def place(self, density, clip):
        """Turns layout units into the device's, and works out what is clipped."""
        self.rect = self.rect.times(density)
        self.shown = self.rect.within(clip)
        for child in self.children:
            child.place(density, self.shown)
        return self

    def under(self, point):
        """The widgets that a touch passes through, from the one that takes it up to this one."""
        if not self.shown.holds(point):
            return []
        for child in reversed(self.children):
            if path := child.under(point):
                return [*path, self]
        return [self] if self.takes_touches else []


@dataclass(frozen=True)
class Display:
    """In layout units: Android's dp, or iOS's points."""

    platform: str
    width: int
    height: int
    status_bar: int
    title_bar: int

    @property
    def rect(self):
        return Rect(0, 0, self.width, self.height)

    @property
    def top(self):
        return self.status_bar + self.title_bar


class Column:
    """Stacks widgets under the title bar, in a container that scrolls when they overflow it."""

    def __init__(self, display, screen, footer=0):
        self.display = display
        self.screen = screen
        self.bottom = display.height - footer
        self.children = []
        self.y = display.top - screen.offset

    def next(self, height=ROW_HEIGHT - 8, margin=MARGIN, gap=8):
        self.y += gap + height
        return Rect(margin, self.y - height, self.display.width - 2 * margin, height)

    def add(self, kind, label="", height=ROW_HEIGHT - 8, **traits):
        self.children.append(Widget(kind, label, self.next(height), **traits))

    def add_pair(self, left, right, height=ROW_HEIGHT - 8):
        line = self.next(height)
        left.rect = line._replace(width=(line.width - MARGIN) // 2)
        right.rect = left.rect._replace(x=left.rect.right + MARGIN)
        self.children += [left, right]

    def add_row(self, label, tap, button=None):
        line = self.next(ROW_HEIGHT, margin=0, gap=0)
        children = [Widget("text", label, Rect(MARGIN, line.y + 14, line.width - 140, 24))]
        if button:
            button.rect = Rect(line.right - 96, line.y + 6, 80, 40)
            children.append(button)
        self.children.append(Widget("row", label, line, children, tap=tap))

    def finish(self, kind="scroller", id=""):
        screen = self.screen
        limit = max(0, self.y + screen.offset - self.bottom)
        if screen.offset > limit:  # The content has shrunk, or the phone has turned.
            for widget in (each for child in self.children for each in child.walk()):
                widget.rect = widget.rect._replace(y=widget.rect.y + screen.offset - limit)
            screen.offset = limit

        def scroll(distance):
            before, screen.offset = screen.offset, min(limit, max(0, screen.offset + round(distance)))
            return screen.offset != before

        # On iOS, content scrolls on under the navigation bar.
        top = 0 if self.display.platform == "ios" else self.display.top
        rect = Rect(0, top, self.display.width, self.bottom - top)
        return Widget(kind, "", rect, self.children, id=id, scroll=scroll if limit else None)
