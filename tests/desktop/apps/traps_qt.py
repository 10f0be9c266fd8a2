"""What Qt's accessibility tree gets wrong: a popup that takes keys, long lists, tabs, and frames over each other."""

from PyQt5 import QtCore, QtWidgets

app = QtWidgets.QApplication(["traps"])
status, fruit, options = QtWidgets.QLabel("Ready"), QtWidgets.QLineEdit(), QtWidgets.QComboBox()
fruit.setCompleter(QtWidgets.QCompleter(["apple", "apricot"], fruit))
options.addItems([f"Option {n}" for n in range(80)])
table, tabs, area = QtWidgets.QTableWidget(60, 1), QtWidgets.QTabWidget(), QtWidgets.QMdiArea(minimumHeight=180)
for row in range(60):
    table.setItem(row, 0, QtWidgets.QTableWidgetItem(f"Row {row}"))
table.cellClicked.connect(lambda row, _: status.setText(f"Did row {row}"))
tabs.addTab(QtWidgets.QWidget(), "One")
tabs.addTab(area, "Two")
frames = [area.addSubWindow(content) for content in (QtWidgets.QLineEdit("In front"), QtWidgets.QPushButton("Behind"))]
for number, frame in enumerate(frames):
    frame.setWindowTitle(f"Frame {number}")
    frame.setGeometry(10, 10, 250, 150)
tabs.currentChanged.connect(lambda: QtCore.QTimer.singleShot(0, lambda: area.setActiveSubWindow(frames[0])))
window = QtWidgets.QWidget(windowTitle="Traps", minimumWidth=420)
form = QtWidgets.QFormLayout(window)
form.addRow("Fruit", fruit)
form.addRow("Count", QtWidgets.QSpinBox())
for row in (options, table, tabs, status):
    form.addRow(row)
window.show()
app.exec()
