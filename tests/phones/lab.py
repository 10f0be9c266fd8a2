"""Some phones, and one Appium server that reaches them all."""

import contextlib
import itertools
import tempfile
from pathlib import Path

from .android.phone import Android
from .android.sdk import Sdk
from .appium_process import Appium
from .ios.phone import IPhone
from .listener import Response, http_listener

ANDROIDS = (("Pixel 8", "14"), ("Pixel 6a", "13"), ("Galaxy S24", "15"))
# From iOS 18 the driver looks for a tunnel to the device.
IPHONES = (("iPhone 14", "17.5"), ("iPhone 13", "17.2"), ("iPhone 12", "17.0"))


class Lab:
    def __init__(self, androids=1, iphones=1):
        self._counts = androids, iphones

    def __enter__(self):
        with contextlib.ExitStack() as stack:

            def own(thing):
                return stack.enter_context(contextlib.closing(thing))

            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lab-", ignore_cleanup_errors=True)))
            sdk = own(Sdk(folder / "sdk"))
            # With "emulator" in a serial, the driver would look for an emulator's console.
            self.androids = sdk.phones = [
                own(Android(f"SIM{number:05}", *kind, sdk.chromedriver))
                for number, kind in _numbered(ANDROIDS, self._counts[0])
            ]
            self.iphones = [
                own(IPhone(f"00008110-{number:016X}", *kind)) for number, kind in _numbered(IPHONES, self._counts[1])
            ]
            self.phones = [*self.androids, *self.iphones]
            self.env = {"ANDROID_HOME": str(sdk.home), "ANDROID_SDK_ROOT": str(sdk.home)}
            self.apk = sdk.apk
            downloads = own(http_listener(lambda _: Response(sdk.apk.read_bytes(), type="application/octet-stream")))
            self.apk_url = f"{downloads.url}/demo.apk"
            self.appium = Appium(folder, self.env)
            self.url = self.appium.url
            stack.callback(self.appium.kill)
            self.appium.start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()


def _numbered(kinds, count):
    return enumerate(itertools.islice(itertools.cycle(kinds), count), 1)
