"""The demo app's WebView: a real chromedriver with a headless Chromium, where Appium expects one on the phone."""

import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from ..demo import PACKAGE
from ..listener import Response, http_listener
from .shell import CommandError

LOOPBACK_BROWSER = Path(__file__).parents[3] / "scripts/loopback-browser"
PAGES = {
    "/": """<title>Greeter</title>
<h1>Greeter</h1>
<label>Name <input id="name"></label>
<button id="go">Greet</button>
<p id="out"></p>
<a href="/second">Next page</a>
<script>
  go.onclick = () => { out.textContent = `Hello, ${document.querySelector("#name").value}`; };
</script>""",
    "/second": '<title>Second page</title><h1>Second page</h1><a href="/">Back to the greeter</a>',
}


class Webviews:
    def __init__(self, folder):
        self._folder = folder
        self._site = http_listener(_page)
        self._drivers = set()

    def close(self):
        self._site.close()
        for driver in list(self._drivers):
            self._stop(driver)

    def devtools(self, request):
        """What Appium asks a WebView's debugging socket before it lists the context."""
        if request.target == "/json/version":
            reply = {"Android-Package": PACKAGE, "Browser": "Chrome/120.0.0.0", "Protocol-Version": "1.3"}
        else:
            view = json.dumps({"attached": True, "empty": False, "visible": True})
            reply = [{"id": "1", "type": "page", "title": "Greeter", "url": f"{self._site.url}/", "description": view}]
        return Response(json.dumps(reply).encode())

    @contextlib.contextmanager
    def chromedriver(self, port):
        program, browser = shutil.which("chromedriver"), os.environ.get("TEST_BROWSER") or shutil.which("chromium")
        if not (program and browser):
            raise CommandError("chromedriver or Chromium is not installed")
        driver = subprocess.Popen(
            [program, "--port=0"],
            env={**os.environ, "TEST_BROWSER": browser, "TMPDIR": str(self._folder)},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )
        self._drivers.add(driver)
        try:
            started = next(filter(None, (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)))
            with contextlib.closing(http_listener(lambda request: self._relay(request, int(started[1])), port)):
                yield
        finally:
            self._stop(driver)

    def _stop(self, driver):
        # The browser is in the driver's process group.
        if driver.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(driver.pid, signal.SIGKILL)
        driver.wait()
        driver.stdout.close()
        self._drivers.discard(driver)

    def _relay(self, request, port):
        if (request.method, request.target) != ("POST", "/session"):
            return _send(port, request.method, request.target, request.body)
        arguments = ["--headless", "--window-size=540,960", *["--no-sandbox"] * (os.geteuid() == 0)]
        options = {"goog:chromeOptions": {"binary": str(LOOPBACK_BROWSER), "args": arguments}}
        response = _send(port, "POST", "/session", json.dumps({"capabilities": {"alwaysMatch": options}}))
        if response.status == 200:
            session = json.loads(response.body)["value"]["sessionId"]
            _send(port, "POST", f"/session/{session}/url", json.dumps({"url": self._site.url}))
        return response


def _send(port, method, target, body):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, target, body or None, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return Response(response.read(), response.status)


def _page(request):
    if request.target not in PAGES:
        return Response(status=404)
    return Response(f"<!doctype html>{PAGES[request.target]}".encode(), type="text/html; charset=utf-8")
