"""An order form in GTK. Usage: form_gtk.py 3|4"""

import os

from widgets_gtk import VERSION, GLib, Gtk, add, button, column, labelled, show

ITEMS = int(os.environ.get("ITEMS", 40))


def confirm():
    dialog = Gtk.Window(title="Confirm", transient_for=window, modal=True)
    discard = button("Discard", lambda: (status.set_text("Discarded"), dialog.destroy()))
    show(add(dialog, column(Gtk.Label(label="Discard the order?"), discard, button("Keep", dialog.destroy))))


def save():
    status.set_text(f"Saved {name.get_text()}, {size.get_active_text()}")


name, status, size = Gtk.Entry(), Gtk.Label(label="Ready"), Gtk.ComboBoxText()
for option in ("Small", "Medium", "Large"):
    size.append_text(option)
size.set_active(0)
rows = [button(f"Item {n}", lambda n=n: status.set_text(f"Chose item {n}")) for n in range(1, ITEMS + 1)]
amount = Gtk.Scale.new_with_range(Gtk.Orientation.HORIZONTAL, 0, 100, 1)
form = column(
    labelled("Name", name),
    labelled("Password", Gtk.Entry(visibility=False, input_purpose=Gtk.InputPurpose.PASSWORD)),
    labelled("Notes", Gtk.TextView(height_request=50)),
    labelled("Size", size),
    labelled("Amount", amount),
    Gtk.CheckButton(label="Gift wrap"),
    add(Gtk.ScrolledWindow(height_request=140), column(*rows)),
    button("Save", save),
    button("Send", save, sensitive=False),
    button("Cancel", confirm),
    status,
)
window = add(Gtk.Window(title="Order form", default_width=420), form)
loop = GLib.MainLoop()
window.connect("delete-event" if VERSION == "3" else "close-request", lambda *_: loop.quit())
show(window)
loop.run()
