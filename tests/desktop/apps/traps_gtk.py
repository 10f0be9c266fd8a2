"""What GTK's accessibility tree gets wrong: twin windows, hidden pages, an overlay. Usage: traps_gtk.py 3|4"""

from widgets_gtk import GLib, Gtk, add, button, column, show


def telling(name):
    return button(name, lambda: status.set_text(f"Did {name}"))


status, tabs, overlay, cover = Gtk.Label(label="Ready"), Gtk.Notebook(), Gtk.Overlay(), Gtk.Label(label="Loading")
for name in ("One", "Two"):
    tabs.append_page(telling(f"In {name}"), Gtk.Label(label=name))
add(overlay, column(telling("Under"), Gtk.Label(label="Beside"))).add_overlay(cover)
cover.set_valign(Gtk.Align.START)
cover.set_size_request(-1, 40)
count = Gtk.SpinButton.new_with_range(0, 100, 1)
count.set_value(7)
show(add(Gtk.Window(title="Traps", default_width=400), column(status, tabs, overlay, count)))
for name in "ABC":
    show(add(Gtk.Window(title="Untitled", default_width=300), telling(f"Delete {name}")))
GLib.MainLoop().run()
