"""The order form of form_gtk.py, in Qt."""

import os

from PyQt5 import QtCore, QtWidgets

ITEMS = int(os.environ.get("ITEMS", 40))


def button(label, on_click, **properties):
    return QtWidgets.QPushButton(label, clicked=lambda: on_click(), **properties)


def column(parent, *children):
    layout = QtWidgets.QVBoxLayout(parent)
    for child in children:
        layout.addWidget(child)
    return parent


def confirm():
    dialog = QtWidgets.QDialog(window, windowTitle="Confirm", modal=True)
    discard = button("Discard", lambda: (status.setText("Discarded"), dialog.close()))
    column(dialog, QtWidgets.QLabel("Discard the order?"), discard, button("Keep", dialog.close)).show()


def save():
    status.setText(f"Saved {name.text()}, {size.currentText()}")


app = QtWidgets.QApplication(["form-qt"])
name, status, size = QtWidgets.QLineEdit(), QtWidgets.QLabel("Ready"), QtWidgets.QComboBox()
size.addItems(["Small", "Medium", "Large"])
rows = [button(f"Item {n}", lambda n=n: status.setText(f"Chose item {n}")) for n in range(1, ITEMS + 1)]
items = QtWidgets.QScrollArea(widgetResizable=True, minimumHeight=140, maximumHeight=140)
items.setWidget(column(QtWidgets.QWidget(), *rows))
window = QtWidgets.QWidget(windowTitle="Order form", minimumWidth=420)
form = QtWidgets.QFormLayout(window)
form.addRow("Name", name)
form.addRow("Password", QtWidgets.QLineEdit(echoMode=QtWidgets.QLineEdit.Password))
form.addRow("Notes", QtWidgets.QPlainTextEdit(maximumHeight=50))
form.addRow("Size", size)
form.addRow("Amount", QtWidgets.QSlider(QtCore.Qt.Horizontal, maximum=100))
for row in (
    QtWidgets.QCheckBox("Gift wrap"),
    items,
    button("Save", save),
    button("Send", save, enabled=False),
    button("Cancel", confirm),
    status,
):
    form.addRow(row)
window.show()
app.exec()
