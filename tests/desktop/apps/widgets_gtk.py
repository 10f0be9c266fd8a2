"""What is spelled differently in GTK 3 and GTK 4. The version is the program's first argument."""

import importlib
import sys

import gi

VERSION = sys.argv[1]
gi.require_version("Gtk", f"{VERSION}.0")
Gtk, GLib = (importlib.import_module(f"gi.repository.{name}") for name in ("Gtk", "GLib"))
GLib.set_prgname(f"form-gtk{VERSION}")
Gtk.init()


def add(parent, *children):
    for child in children:
        if VERSION == "3":
            parent.add(child)
        elif isinstance(parent, Gtk.Box | Gtk.ListBox):
            parent.append(child)
        else:
            parent.set_child(child)
    return parent


def column(*children):
    return add(Gtk.Box(orientation=Gtk.Orientation.VERTICAL, spacing=6), *children)


def labelled(text, control):
    control.set_hexpand(True)
    return add(Gtk.Box(spacing=6), Gtk.Label(label=text, mnemonic_widget=control), control)


def button(label, on_click, **properties):
    made = Gtk.Button(label=label, **properties)
    made.connect("clicked", lambda _: on_click())
    return made


def show(window):
    window.show_all() if VERSION == "3" else window.present()
