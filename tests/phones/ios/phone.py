"""An iPhone on which WebDriverAgent is already running."""

from ..listener import http_listener
from ..phone import Phone
from ..widgets import Display
from .server import WebDriverAgent


class IPhone(Phone):
    platform = "ios"
    upright = Display("ios", 390, 844, status_bar=47, title_bar=44)
    density, scale = 1, 2
    launcher_id, settings_id = "com.apple.springboard", "com.apple.Preferences"

    def __init__(self, id, model, version):
        super().__init__(id, model, version)
        self._listener = http_listener(WebDriverAgent(self).answer)
        self.capabilities = {
            "appium:webDriverAgentUrl": self._listener.url,
            "appium:platformVersion": version,
            "appium:skipLogCapture": True,
        }

    def close(self):
        self.unplug()
        self._listener.close()
