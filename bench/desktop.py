"""Measures desktop snapshots beside a serial walk, and OCR against what accessibility says is on the screen."""

import argparse
import contextlib
import os
import signal
import statistics
import string
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import desktops

import touchline
from touchline import Desktop, v1

TOKEN = "a-token-for-the-benchmark"
FORM = ["--forms", "--text=New contact", "--add-entry=First name", "--add-entry=Street", "--add-password=PIN code"]
App = tuple[str, list[str], dict[str, str]]
REAL: dict[str, App] = {
    "widget factory (GTK 3)": ("gtk3-widget-factory", [], {}),
    "calculator, advanced (GTK 4)": ("gnome-calculator", ["--mode=advanced"], {}),
    "FeatherPad (Qt 5)": ("featherpad", [], {}),
}
# With so many rows, each form has about 250 nodes.
WALKED: dict[str, App] = {
    **{
        f"order form ({name})": (desktops.PYTHON, desktops.form_arguments(toolkit), {"ITEMS": rows})
        for name, toolkit, rows in [("GTK 3", "gtk3", "223"), ("GTK 4", "gtk4", "103"), ("Qt 5", "qt", "224")]
    },
    **REAL,
}
READ: dict[str, App] = {
    **REAL,
    "widget factory, dark": ("gtk3-widget-factory", [], {"GTK_THEME": "Adwaita:dark"}),
    "zenity form": ("zenity", FORM, {}),
}
# These were not looked at while the OCR settings were chosen.
HELD_OUT: dict[str, App] = {
    "GTK demo": ("gtk3-demo", [], {}),
    "calculator, financial, dark": ("gnome-calculator", ["--mode=financial"], {"GTK_THEME": "Adwaita:dark"}),
    "calendar": ("zenity", ["--calendar", "--text=Day of delivery"], {}),
    "file chooser": ("zenity", ["--file-selection", "--filename=/usr/share/"], {}),
}


@contextlib.contextmanager
def running(desktop: Desktop, seat: desktops.Seat, app: App) -> Iterator[v1.Window]:
    window = desktop.launch(app[0], args=app[1], env=desktops.app_env(seat.env["HOME"], **app[2]))
    # Until it has been drawn and filled.
    time.sleep(3)
    yield window
    desktop.quit(force=True)


def time_snapshots(desktop: Desktop, seat: desktops.Seat, rounds: int) -> None:
    print("| window | nodes | serial walk, ms | snapshot, ms | ratio |\n|---|--:|--:|--:|--:|")
    command = [desktops.PYTHON, str(Path(__file__).with_name("serial_walk.py"))]
    with subprocess.Popen(command, env=seat.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        assert peer.stdin and peer.stdout
        for name, app in WALKED.items():
            ours, theirs = [], []
            with running(desktop, seat, app) as window:
                for _ in range(rounds):
                    print(window.pid, file=peer.stdin, flush=True)
                    seconds, nodes = peer.stdout.readline().split()
                    theirs.append(float(seconds) * 1000)
                    began = time.perf_counter()
                    desktop.snapshot(max_chars=0)
                    ours.append((time.perf_counter() - began) * 1000)
            walk, snapshot = statistics.median(theirs), statistics.median(ours)
            print(f"| {name} | {nodes} | {walk:.0f} | {snapshot:.0f} | {snapshot / walk:.2f} |", flush=True)


def box(found: v1.TextBox) -> v1.Rect:
    return found.bounds or v1.Rect()


def holds(outer: v1.Rect, inner: v1.Rect) -> bool:
    x, y = inner.x + inner.width / 2, inner.y + inner.height / 2
    return outer.x <= x <= outer.x + outer.width and outer.y <= y <= outer.y + outer.height


def is_written(label: v1.TextBox) -> bool:
    """Not the name of an icon, which would not fit its box, nor a row that is cut off, nor a whole document."""
    size, length = box(label), len(label.text)
    is_icon = label.text.endswith("-symbolic") or (length > 2 and size.width < max(1.3 * size.height, 5.5 * length))
    return label.text.isascii() and "\n" not in label.text and not is_icon and size.height >= 12


def score(desktop: Desktop, window: v1.Window, verbose: bool) -> Counter[str]:
    def find(text: str, source: v1.TextSource) -> list[v1.TextBox]:
        return desktop.find_text(text, window=window, source=source).matches

    every = (label for char in string.ascii_lowercase + string.digits for label in find(char, "accessibility"))
    labels = list({repr(label): label for label in every}.values())
    # While its pixels stay the same, a window is read only once.
    os.kill(window.pid, signal.SIGSTOP)
    time.sleep(0.2)
    began = time.perf_counter()
    texts = desktop.capture(window=window, ocr=True).texts
    counts = Counter(ms=round((time.perf_counter() - began) * 1000))
    for text in sorted({label.text for label in labels if is_written(label)}):
        seen = find(text, "ocr")
        whole = [box(each) for each in texts if each.text.split() == text.split()]
        own = [box(label) for label in labels if label.text == text and is_written(label)]
        having = [box(label) for label in labels if text.lower().strip() in label.text.lower()]
        found = Counter(
            labels=len(own),
            hits=sum(any(holds(place, box(match)) for match in seen) for place in own),
            whole=sum(any(holds(place, match) for match in whole) for place in own),
            matches=len(seen),
            false=sum(not any(holds(place, box(match)) for place in having) for match in seen),
        )
        if verbose and (found["hits"] < found["labels"] or found["false"]):
            print(f"  {text!r}: {dict(found)}")
        counts += found
    return counts


def score_ocr(desktop: Desktop, seat: desktops.Seat, apps: dict[str, App], verbose: bool) -> None:
    def row(name: str, counts: Counter[str]) -> None:
        recall, whole = (counts[key] / counts["labels"] for key in ("hits", "whole"))
        false = f"{counts['false']} of {counts['matches']}"
        print(f"| {name} | {counts['labels']} | {recall:.1%} | {whole:.1%} | {false} | {counts['ms']} |", flush=True)

    print("\n| window | labels | recall | letter for letter | false hits | OCR, ms |\n|---|--:|--:|--:|--:|--:|")
    total: Counter[str] = Counter()
    for name, app in apps.items():
        with running(desktop, seat, app) as window:
            counts = score(desktop, window, verbose)
        row(name, counts)
        total += counts
    row("all", total)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the touchline program to measure")
    parser.add_argument("--rounds", type=int, default=21, help="of each walk")
    parser.add_argument("--only", choices=["snapshots", "ocr", "held-out"])
    parser.add_argument("--verbose", action="store_true", help="name each label that is missed")
    options = parser.parse_args()
    with desktops.seat() as seat:
        home = Path(seat.env["HOME"])
        (home / "touchline.toml").write_text('[desktop]\ncontrol = true\nlaunch = ["*"]\n')
        command = [options.program, "serve", "--listen", "127.0.0.1:0", "--data-dir", str(home)]
        with (
            desktops.group(command, {**seat.env, "TOUCHLINE_TOKEN": TOKEN, "APPIUM_URL": "127.0.0.1:0"}) as service,
            touchline.connect(service.stdout.readline().strip(), token=TOKEN) as client,
            client.desktop() as desktop,
        ):
            if options.only in (None, "snapshots"):
                time_snapshots(desktop, seat, options.rounds)
            for name, apps in (("ocr", READ), ("held-out", HELD_OUT)):
                if options.only in (None, name):
                    score_ocr(desktop, seat, apps, options.verbose)


if __name__ == "__main__":
    main()
