"""The real Appium server, as a process that a test can kill or freeze."""

import http.client
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import closing
from pathlib import Path

DRIVERS = ("appium-uiautomator2-driver", "appium-xcuitest-driver")
START_SECONDS = 120


def packages():
    return Path(os.environ.get("TEST_APPIUM_DIR") or Path(__file__).with_name("appium")).resolve()


def missing():
    """The name of something that a Lab needs and that is not installed, or None. WebViews also need chromedriver."""
    programs = (name for name in ("node", "bash") if not shutil.which(name))
    modules = (name for name in ("appium", *DRIVERS) if not (packages() / "node_modules" / name).is_dir())
    return next(programs, None) or next(modules, None)


class Appium:
    def __init__(self, folder, env):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / "appium.log"
        self.process = None
        # Appium writes into its home, so each server has its own, with links to the drivers.
        self._home = folder / "appium"
        (self._home / "node_modules").mkdir(parents=True)
        shutil.copy(packages() / "package.json", self._home)
        for name in ("appium", *DRIVERS):
            (self._home / "node_modules" / name).symlink_to(packages() / "node_modules" / name)
        self._env = {
            **env,
            "PATH": os.environ["PATH"],
            "HOME": str(self._home),
            "APPIUM_HOME": str(self._home),
            "USBMUXD_SOCKET_ADDRESS": f"unix:{folder / 'no-usbmuxd'}",
        }

    def start(self):
        assert not self.process, "Appium is already running"
        # Lock files that a killed server left would hold up the next one.
        temporary = self._home / "tmp"
        shutil.rmtree(temporary, ignore_errors=True)
        temporary.mkdir()
        command = ["node", packages() / "node_modules/appium/index.js", "--address", "127.0.0.1"]
        command += ["--port", str(self.port), "--log-no-colors", "--allow-insecure", "*:session_discovery"]
        command += ["--log-level", os.environ.get("TEST_APPIUM_LOG_LEVEL", "info")]
        with self.log.open("a") as log:
            env = {**self._env, "TMPDIR": str(temporary)}
            self.process = subprocess.Popen(
                command, cwd=self._home, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        deadline = time.monotonic() + START_SECONDS
        while not self._answers():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def restart(self):
        self.kill()
        self.start()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def _answers(self):
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=5)) as connection:
                connection.request("GET", "/status")
                return connection.getresponse().status == 200
        except OSError:
            return False
