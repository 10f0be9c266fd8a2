"""Reads W3C actions as the gestures that an app would recognise. Durations are added up, and never waited for."""

import math
from dataclasses import dataclass

LONG_PRESS_MS = 500
DOUBLE_TAP_GAP_MS = (40, 300)  # Android takes a shorter gap for a bounce of the finger.
SLOP = 10
KEYS = {"\ue003": "\b", "\ue006": "\n", "\ue007": "\n", "\ue00d": " "}
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}


@dataclass
class Gesture:
    kind: str  # tap, double_tap, long_press, swipe, drag or pinch
    start: tuple
    end: tuple | None = None
    spreads: bool = False

    @property
    def name(self):
        if self.kind == "pinch":
            return "zoom in" if self.spreads else "zoom out"
        if self.kind in ("swipe", "drag"):
            dx, dy = self.end[0] - self.start[0], self.end[1] - self.start[1]
            sideways, upright = "right" if dx > 0 else "left", "down" if dy > 0 else "up"
            return f"swipe {sideways if abs(dx) > abs(dy) else upright}"
        return self.kind.replace("_", " ")


@dataclass
class Stroke:
    """One finger, from down to up."""

    start: tuple
    end: tuple
    down: float
    up: float = 0
    moved: float | None = None  # When it set off from where it came down.


def press(point, milliseconds):
    return Gesture("long_press" if milliseconds >= LONG_PRESS_MS else "tap", point)


def swipe_across(area, direction, share):
    """From the edge of the area, over that share of it."""
    dx, dy = DIRECTIONS[direction]
    x, y = area.centre
    start = x - dx * (area.width // 2 - 2), y - dy * (area.height // 2 - 2)
    return Gesture("swipe", start, (start[0] + dx * area.width * share, start[1] + dy * area.height * share))


def typed(sources):
    keys = (step["value"] for source in sources for step in source["actions"] if step["type"] == "keyDown")
    return "".join(KEYS.get(key, key) for key in keys)


def gestures(sources, centre_of):
    """Raises ValueError for a sequence that no finger could perform."""
    pointers = (source["actions"] for source in sources if source["type"] == "pointer")
    strokes = sorted((each for steps in pointers for each in _strokes(steps, centre_of)), key=lambda each: each.down)
    while strokes:
        first = strokes.pop(0)
        if strokes and (both := _together(first, strokes[0])):
            strokes.pop(0)
            yield both
        else:
            yield _alone(first)


def _strokes(steps, centre_of):
    now, point, stroke = 0, None, None
    for step in steps:
        match step["type"]:
            case "pointerMove":
                origin = step.get("origin", "viewport")
                base = centre_of(origin) if isinstance(origin, dict) else point if origin == "pointer" else (0, 0)
                if base is None:
                    raise ValueError(f"There is no previous item for '{step}' action item")
                point = base[0] + step.get("x", 0), base[1] + step.get("y", 0)
                if stroke:
                    stroke.end = point
                    if stroke.moved is None and math.dist(stroke.start, point) > SLOP:
                        stroke.moved = now
            case "pointerDown":
                if point is None:
                    raise ValueError(f"The '{step}' action item must be preceded by pointerMove item")
                stroke = Stroke(point, point, now)
            case "pointerUp" if stroke:
                stroke.up = now
                yield stroke
                stroke = None
        now += step.get("duration", 0)


def _alone(stroke):
    if stroke.moved is None:
        return press(stroke.start, stroke.up - stroke.down)
    return Gesture("drag" if stroke.moved - stroke.down >= LONG_PRESS_MS else "swipe", stroke.start, stroke.end)


def _together(first, second):
    if second.down < first.up:
        growth = math.dist(first.end, second.end) - math.dist(first.start, second.start)
        middle = (first.start[0] + second.start[0]) / 2, (first.start[1] + second.start[1]) / 2
        return Gesture("pinch", middle, spreads=growth > 0) if abs(growth) > SLOP else _alone(first)
    taps = _alone(first).kind == _alone(second).kind == "tap"
    in_time = DOUBLE_TAP_GAP_MS[0] <= second.down - first.up <= DOUBLE_TAP_GAP_MS[1]
    if taps and in_time and math.dist(first.start, second.start) < 4 * SLOP:
        return Gesture("double_tap", first.start)
    return None
