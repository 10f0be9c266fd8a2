"""A window that is all canvas, and has as its title the last things that the pointer did in it."""

# ruff: noqa: N802

from PyQt5 import QtWidgets


class Sketch(QtWidgets.QWidget):
    def tell(self, what, event):
        self.setWindowTitle(f"{what} {event.x()},{event.y()}")

    def mousePressEvent(self, event):
        self.start = event.pos()

    def mouseReleaseEvent(self, event):
        if event.pos() != self.start:
            self.tell(f"drag {self.start.x()},{self.start.y()} to", event)
        elif not self.windowTitle().startswith("double"):
            self.tell(f"click {int(event.button())}{' with keys' if event.modifiers() else ''} at", event)

    def mouseDoubleClickEvent(self, event):
        self.tell("double click at", event)

    def mouseMoveEvent(self, event):
        self.tell("move to", event)

    def wheelEvent(self, event):
        self.tell(f"wheel {'down' if event.angleDelta().y() < 0 else 'up'} at", event)


app = QtWidgets.QApplication(["sketch"])
window = Sketch(windowTitle="Sketch", mouseTracking=True, minimumWidth=300, minimumHeight=200)
window.show()
app.exec()
