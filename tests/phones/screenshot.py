"""Paints a scene as a plain app would look."""

import base64
import io
from functools import cache, lru_cache

from PIL import Image, ImageDraw, ImageFont

INK, FAINT, LINE, PAPER, TINT, ACCENT = "#1c1c1e", "#8e8e93", "#d1d1d6", "#ffffff", "#eef1f6", "#2f6fed"
FILLS = {"window": PAPER, "bar": TINT, "alert": PAPER, "popup": TINT, "keyboard": LINE, "banner": "#ffe9a8"}


def screenshot(phone, area=None):
    """A PNG in base64."""
    marks = tuple(
        (
            each.kind,
            each.label,
            each.value,
            each.enabled,
            each.rect.times(phone.scale),
            each.shown.times(phone.scale),
        )
        for layer in phone.scene().layers
        for each in layer.walk()
        if not each.shown.empty
    )
    screen = phone.rect.times(phone.scale)
    return _paint(marks, screen, area.times(phone.scale) if area else screen, phone.density * phone.scale)


@cache
def _font(size):
    return ImageFont.load_default(size)


@lru_cache(maxsize=64)
def _paint(marks, screen, area, unit):
    image = Image.new("RGB", (screen.width, screen.height), PAPER)
    for kind, label, value, enabled, rect, shown in marks:
        if kind == "alert":
            image = image.point(lambda level: level * 0.6)
        # Drawing on a tile clips it.
        tile = image.crop((shown.x, shown.y, shown.right, shown.bottom))
        local = rect._replace(x=rect.x - shown.x, y=rect.y - shown.y)
        _draw(ImageDraw.Draw(tile), kind, label, value, enabled, local, unit)
        image.paste(tile, (shown.x, shown.y))
    png = io.BytesIO()
    image.crop((area.x, area.y, area.right, area.bottom)).save(png, "PNG", compress_level=3)
    return base64.b64encode(png.getvalue()).decode()


def _draw(pen, kind, label, value, enabled, rect, unit):
    x, y = rect.centre

    def box(fill, outline=None, left=rect.x, right=rect.right - 1, height=rect.height - 2):
        pen.rounded_rectangle((left, y - height / 2, right, y + height / 2), 8 * unit, fill, outline, round(unit))

    def write(text, colour=INK, centred=False):
        at, anchor = ((x, y), "mm") if centred else ((rect.x + 8 * unit, y), "lm")
        pen.text(at, text.replace("\n", " "), colour, _font(round(16 * unit)), anchor)

    match kind:
        case _ if kind in FILLS:
            pen.rectangle((rect.x, rect.y, rect.right, rect.bottom), FILLS[kind])
        case "text" | "option" | "web":
            write(label)
        case "back":
            write("< Back", ACCENT)
        case "row":
            pen.line((rect.x, rect.bottom - 1, rect.right, rect.bottom - 1), LINE)
        case "button" | "icon" | "return":
            box(ACCENT if enabled else LINE)
            write(label, PAPER, centred=True)
        case "custom":
            box(TINT, ACCENT)
        case "area" | "key":
            box(TINT, LINE)
            write("<" if label == "delete" else label, centred=True)
        case "field" | "password" | "choice":
            box(PAPER, FAINT)
            write(("*" * len(value) if kind == "password" else value) or label, INK if value else FAINT)
        case "switch" | "checkbox":
            write(label)
            left = rect.right - (44 if kind == "switch" else 24) * unit
            box(ACCENT if value else PAPER, FAINT, left, height=24 * unit)
        case "slider":
            thumb = rect.x + rect.width * value / 100
            box(LINE, height=4 * unit)
            box(ACCENT, left=thumb - 10 * unit, right=thumb + 10 * unit, height=20 * unit)
        case "progress":
            pen.arc((x - 14 * unit, y - 14 * unit, x + 14 * unit, y + 14 * unit), 0, 270, ACCENT, round(3 * unit))
