"""Real WebDriver servers that a test starts, and a stand-in for safaridriver."""

import contextlib
import json
import socket
import subprocess
import sys
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rig import ROOT, eventually, started


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def exchange(port, method, path, body=None, **headers):
    with contextlib.closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, body, {"Content-Type": "application/json", **headers})
        response = connection.getresponse()
        return response.status, response.read()


def ask(port, method, path, body=None):
    status, answer = exchange(port, method, path, None if body is None else json.dumps(body))
    assert status == 200, answer
    return json.loads(answer)["value"]


@contextlib.contextmanager
def serving_driver(*command):
    def answers():
        with contextlib.suppress(OSError):
            return ask(port, "GET", "/status")

    port = free_port()
    with started([*command, f"--port={port}"], stderr=subprocess.DEVNULL):
        eventually(answers)
        yield port


def stand_in_for_safaridriver(port, is_enabled):
    """WebKitGTK under Safari's name. It shows how the service treats Safari, not how Safari behaves."""

    class Proxy(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).replace(b'"safari"', b'"MiniBrowser"')
            if self.path == "/session" and not is_enabled:
                refusal = {"error": "session not created", "message": "Could not create a session"}
                status, answer = 500, json.dumps({"value": refusal}).encode()
            else:
                status, answer = exchange(webkit, self.command, self.path, body)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(answer.replace(b'"MiniBrowser"', b'"Safari"'))

        do_GET = do_POST = do_DELETE = relay  # noqa: N815

        def log_message(self, *_):
            pass

    with serving_driver(ROOT / "scripts/loopback/WebKitWebDriver") as webkit:
        ThreadingHTTPServer(("127.0.0.1", port), Proxy).serve_forever()


def write_safaridriver(folder, is_enabled=True):
    script = folder / "safaridriver"
    script.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{__file__}" "$2" {int(is_enabled)}\n')
    script.chmod(0o700)
    return str(script)


if __name__ == "__main__":
    stand_in_for_safaridriver(int(sys.argv[1]), sys.argv[2] == "1")
