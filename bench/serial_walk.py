"""The peer of bench/desktop.py: reads an app's accessibility tree one call at a time, as libatspi's clients do.

It runs on the system's Python. For each line with a process id, it prints the seconds and the nodes of one walk.
"""

import importlib
import sys
import time
from typing import Any

Gio, GLib = (importlib.import_module(f"gi.repository.{name}") for name in ("Gio", "GLib"))
ACCESSIBLE = "org.a11y.atspi.Accessible"
VISIBLE = 1 << 30


def call(bus: Any, target: tuple[str, str], interface: str, method: str, arguments: Any = None) -> Any:
    return bus.call_sync(*target, interface, method, arguments, None, 0, -1).unpack()[0]


def walk(bus: Any, node: tuple[str, str]) -> int:
    """Asks only for what every snapshot needs, and leaves out what is hidden."""
    if not call(bus, node, ACCESSIBLE, "GetState")[0] & VISIBLE:
        return 0
    call(bus, node, ACCESSIBLE, "GetRole")
    call(bus, node, "org.freedesktop.DBus.Properties", "Get", GLib.Variant("(ss)", (ACCESSIBLE, "Name")))
    call(bus, node, "org.a11y.atspi.Component", "GetExtents", GLib.Variant("(u)", (0,)))
    return 1 + sum(walk(bus, child) for child in call(bus, node, ACCESSIBLE, "GetChildren"))


def process_of(bus: Any, name: str) -> int:
    daemon = ("org.freedesktop.DBus", "/org/freedesktop/DBus")
    return int(call(bus, daemon, daemon[0], "GetConnectionUnixProcessID", GLib.Variant("(s)", (name,))))


def main() -> None:
    address = call(
        Gio.bus_get_sync(Gio.BusType.SESSION), ("org.a11y.Bus", "/org/a11y/bus"), "org.a11y.Bus", "GetAddress"
    )
    flags = Gio.DBusConnectionFlags.AUTHENTICATION_CLIENT | Gio.DBusConnectionFlags.MESSAGE_BUS_CONNECTION
    bus = Gio.DBusConnection.new_for_address_sync(address, flags)
    for line in sys.stdin:
        apps = call(bus, ("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root"), ACCESSIBLE, "GetChildren")
        app = next(app for app in apps if process_of(bus, app[0]) == int(line))
        began = time.perf_counter()
        nodes = sum(walk(bus, window) for window in call(bus, app, ACCESSIBLE, "GetChildren"))
        print(time.perf_counter() - began, nodes, flush=True)


if __name__ == "__main__":
    main()
