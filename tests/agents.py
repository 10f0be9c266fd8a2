"""A pytest plugin: the gateway, as an agent's client talks to it."""

import base64
import contextlib
import io
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image
from rig import PROGRAM, started

INITIALIZE = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a test", "version": "1"}}


class Agent:
    def __init__(self, gateway):
        self._gateway, self.notifications = gateway, []
        self._ask("initialize", **INITIALIZE)

    def __call__(self, tool, /, fails=False, **arguments):
        """Calls a tool, and gives its text."""
        return self.content(tool, fails, **arguments)[0]

    def content(self, tool, /, fails=False, **arguments):
        """Each part of the reply: a text, or an image."""
        result = self._ask("tools/call", name=tool, arguments=arguments)
        assert result.get("isError", False) == fails, result
        return [
            part["text"] if part["type"] == "text" else Image.open(io.BytesIO(base64.b64decode(part["data"])))
            for part in result["content"]
        ]

    def json(self, tool, /, **arguments):
        return json.loads(self(tool, **arguments).split("\n")[0])

    def later(self, tool, **arguments):
        """Gives a future. No other call may be made meanwhile."""
        return ThreadPoolExecutor(1).submit(self, tool, **arguments)

    def tools(self):
        return list(self.schemas())

    def schemas(self):
        return {tool["name"]: tool["inputSchema"] for tool in self._ask("tools/list")["tools"]}

    def _ask(self, method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=self._gateway.stdin, flush=True)
        while "id" not in (message := json.loads(self._gateway.stdout.readline())):
            self.notifications.append(message["method"])
        return message["result"]


@contextlib.contextmanager
def gateway(*flags, env=None, cwd=None):
    command = [PROGRAM.with_name("touchline-mcp"), *flags]
    with started(command, stdin=subprocess.PIPE, env=env or os.environ, cwd=cwd) as process:
        yield Agent(process)


@pytest.fixture
def agent(data):
    with gateway() as connected:
        yield connected


def ref(text, pattern, place=0):
    return re.findall(rf"{pattern}[^\n]*?\[ref=(\w+)\]", text)[place]
