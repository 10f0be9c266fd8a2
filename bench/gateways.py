"""The gateway beside other MCP servers. A step lasts until the agent holds the page's new state."""

import functools
import json
import platform
import re
import sys
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from contender import BROWSER, Contender, Setting, WrongResultError

TITLE = "MCP servers"
CHORES = ["water the ferns", "oil the gate", "post the parcel", "mend the kite", "return the ladder"]


class Server(Contender):
    """Each action gives the state that an agent would then hold, by the server's cheapest way."""

    REF = r"ref=(\w+)"

    def __init__(self, name: str, command: Sequence[str | Path], setting: Setting, env: Mapping[str, str]) -> None:
        super().__init__(name, command, setting, env)
        self.calls = self.bytes = self._id = 0
        self._request(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "bench", "version": "1"}
        )
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    @abstractmethod
    def navigate(self, url: str) -> str: ...
    @abstractmethod
    def snapshot(self) -> str: ...
    @abstractmethod
    def click(self, ref: str) -> str: ...
    @abstractmethod
    def submit(self, ref: str, text: str) -> str: ...
    @abstractmethod
    def evaluate(self, expression: str) -> str: ...

    def _request(self, method: str, **params: object) -> Any:
        self._id += 1
        self.send({"jsonrpc": "2.0", "id": self._id, "method": method, "params": params})
        while (reply := self.receive()).get("id") != self._id or "method" in reply:
            pass
        if "error" in reply or reply["result"].get("isError"):
            raise WrongResultError(f"{self.name}: {params} gave {reply}")
        return reply["result"]

    def tool(self, name: str, /, **arguments: object) -> str:
        content = self._request("tools/call", name=name, arguments=arguments)["content"]
        return self.counted("\n".join(part.get("text", "") for part in content))

    def counted(self, text: str) -> str:
        self.calls, self.bytes = self.calls + 1, self.bytes + len(text.encode())
        return text

    def refs(self, state: str, pattern: str) -> list[str]:
        lines = [line for line in state.splitlines() if re.search(pattern, line)]
        if found := [ref[1] for line in lines if (ref := re.search(self.REF, line))]:
            return found
        raise WrongResultError(f"{self.name} shows no {pattern} in:\n{state}")

    def checkbox(self, state: str, index: int) -> str:
        """Those of TodoMVC have no names, and come last."""
        return self.refs(state, "checkbox")[index - len(CHORES)]

    def check(self, condition: str) -> None:
        if "verdict:true" not in self.evaluate(f"'verdict:' + ({condition})"):
            raise WrongResultError(f"{self.name} left the page without {condition}")

    def round(self) -> Iterator[tuple[str, float]]:
        yield from self._todos()
        yield "memory without the browser, MB", self.memory_mb()
        state, began = self.navigate(f"{self.setting.site}/form.html"), time.perf_counter()
        for count in range(1, 6):
            state = self.click(self.refs(state, "button.*Add parcel")[0])
            if f"{count} parcels" not in state:
                raise WrongResultError(f"{self.name} does not show {count} parcels in:\n{state}")
        yield "click and new state, ms", (time.perf_counter() - began) * 1000 / 5
        self.check("parcels.textContent == '5 parcels'")
        self.navigate(f"{self.setting.site}/large.html")
        began, state = time.perf_counter(), self.snapshot()
        yield "default snapshot of 2,000 rows, ms", (time.perf_counter() - began) * 1000
        yield "its bytes", len(state.encode())
        self.refs(state, "Item 1")
        self.navigate(f"{self.setting.site}/form.html")
        self.evaluate("localStorage.clear()")
        yield "tool list, bytes", len(json.dumps(self._request("tools/list")["tools"], separators=(",", ":")))

    def _todos(self) -> Iterator[tuple[str, float]]:
        self.calls, self.bytes, began = 0, 0, time.perf_counter()
        state = self.navigate(f"{self.setting.site}/todomvc/index.html")
        for chore in CHORES:
            state = self.submit(self.refs(state, "What needs to be done")[0], chore)
        for index in (1, 3):
            state = self.click(self.checkbox(state, index))
        for control in ('link "Active"', "Clear completed"):
            state = self.click(self.refs(state, control)[0])
        yield "TodoMVC in ten steps, ms", (time.perf_counter() - began) * 1000
        yield "its calls", self.calls
        yield "its bytes of text", self.bytes
        titles = "JSON.parse(localStorage['todos-vanillajs']).todos.map(todo => todo.title)"
        self.check(f"location.hash == '#/active' && {titles}.join() == {json.dumps(','.join(CHORES[::2]))}")


class Touchline(Server):
    def __init__(self, setting: Setting) -> None:
        super().__init__("Touchline", [Path(sys.executable).with_name("touchline-mcp")], setting, {})
        self._lines: dict[str, str] = {}

    def _merged(self, reply: str) -> str:
        """What the agent knows, from snapshots and the changes since."""
        lines = reply.splitlines()
        if any(line.startswith("- ") for line in lines):
            self._lines = {}
        self._lines |= {ref[1]: line for line in lines if (ref := re.search(self.REF, line))}
        for gone in (ref for line in lines if line.startswith("gone: ") for ref in line.split()):
            self._lines.pop(gone, None)
        return "\n".join([*self._lines.values(), *(line for line in lines if line[2:].lstrip().startswith("text "))])

    def navigate(self, url: str) -> str:
        return self._merged(self.tool("navigate", url=url))

    def snapshot(self) -> str:
        return self.tool("snapshot")

    def click(self, ref: str) -> str:
        return self._merged(self.tool("click", target=ref))

    def submit(self, ref: str, text: str) -> str:
        return self._merged(self.tool("fill", target=ref, value=text, submit=True))

    def evaluate(self, expression: str) -> str:
        return self.tool("evaluate", script=expression)

    def checkbox(self, state: str, index: int) -> str:
        return self.refs(state, f"checkbox.*{CHORES[index]}")[0]


class Playwright(Server):
    def __init__(self, setting: Setting, name: str, *flags: str) -> None:
        program = setting.peers / "node_modules/.bin/playwright-mcp"
        browser = [
            "--headless",
            "--isolated",
            "--no-sandbox",
            "--viewport-size=1280x720",
            f"--executable-path={BROWSER}",
        ]
        super().__init__(name, [program, *browser, *flags], setting, {})

    def _state(self, reply: str) -> str:
        """A reply names a file with the snapshot. Reading it takes the agent a call."""
        file = re.search(r"\[Snapshot\]\((.+?)\)", reply)
        return self.counted((self.setting.home / file[1]).read_text()) if file else self.snapshot()

    def navigate(self, url: str) -> str:
        return self._state(self.tool("browser_navigate", url=url))

    def snapshot(self) -> str:
        return self.tool("browser_snapshot")

    def click(self, ref: str) -> str:
        return self._state(self.tool("browser_click", target=ref))

    def submit(self, ref: str, text: str) -> str:
        return self._state(self.tool("browser_type", target=ref, text=text, submit=True))

    def evaluate(self, expression: str) -> str:
        return self.tool("browser_evaluate", function=f"() => {expression}")


class DevTools(Server):
    REF = r"uid=(\w+)"

    def __init__(self, setting: Setting) -> None:
        program = setting.peers / "node_modules/.bin/chrome-devtools-mcp"
        flags = ["--headless", "--isolated", "--viewport=1280x720", "--no-usage-statistics", "--no-performance-crux"]
        flags += ["--chromeArg=--no-sandbox", f"--executablePath={BROWSER}"]
        super().__init__(
            "Chrome DevTools MCP", [program, *flags], setting, {"CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1"}
        )

    def navigate(self, url: str) -> str:
        self.tool("navigate_page", pageId=1, url=url)
        return self.snapshot()

    def snapshot(self) -> str:
        return self.tool("take_snapshot", pageId=1)

    def click(self, ref: str) -> str:
        return self.tool("click", pageId=1, uid=ref, includeSnapshot=True)

    def submit(self, ref: str, text: str) -> str:
        self.tool("fill", pageId=1, uid=ref, value=text)
        return self.tool("press_key", pageId=1, key="Enter", includeSnapshot=True)

    def evaluate(self, expression: str) -> str:
        return self.tool("evaluate_script", pageId=1, function=f"() => {expression}")


class AgentBrowser(Server):
    def __init__(self, setting: Setting) -> None:
        system = f"{sys.platform}-{'x64' if platform.machine() == 'x86_64' else 'arm64'}"
        program = setting.peers / f"node_modules/agent-browser/bin/agent-browser-{system}"
        program.chmod(0o755)
        env = {
            "EXECUTABLE_PATH": str(BROWSER),
            "SOCKET_DIR": str(setting.home),
            "NO_VERSION_CHECK": "1",
            "ARGS": "--no-sandbox",
        }
        super().__init__(
            "agent-browser", [program, "mcp"], setting, {f"AGENT_BROWSER_{name}": value for name, value in env.items()}
        )

    def _after(self, tool: str, /, **arguments: object) -> str:
        self.tool(f"agent_browser_{tool}", **arguments)
        return self.snapshot()

    def navigate(self, url: str) -> str:
        return self._after("open", url=url)

    def snapshot(self) -> str:
        # By default it leaves the page's text out, which the others give.
        return self.tool("agent_browser_snapshot", interactive=False)

    def click(self, ref: str) -> str:
        return self._after("click", selector=f"@{ref}")

    def submit(self, ref: str, text: str) -> str:
        self.tool("agent_browser_fill", selector=f"@{ref}", text=text)
        return self._after("press", key="Enter")

    def evaluate(self, expression: str) -> str:
        return self.tool("agent_browser_eval", script=expression)


def contenders(setting: Setting) -> list[Callable[[], Contender]]:
    return [
        functools.partial(Touchline, setting),
        functools.partial(Playwright, setting, "Playwright MCP"),
        functools.partial(Playwright, setting, "the same, not settling", "--timeout-settle", "0"),
        functools.partial(DevTools, setting),
        functools.partial(AgentBrowser, setting),
    ]
