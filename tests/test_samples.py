"""Runs every fenced block of the README and the manual, from the installed packages. `text` marks output."""

import json
import re
import shlex
import shutil
import subprocess
import textwrap
from dataclasses import dataclass, replace

import pytest
from agents import INITIALIZE
from installed import Project
from rig import ROOT, TOKEN, started

APP, SERVICE = "http://localhost:3000", "127.0.0.1:7420"
# For Python that imports nothing.
PRELUDE = f"""
import re, touchline
from touchline import expect
with touchline.connect() as client, client.browser() as page:
    page.goto("{APP}")
"""
GREETING = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": INITIALIZE})
# Other targets would run this test again, or write outside the checkout.
STAND_INS = f"""
make() {{ if [ "$1" = demo ]; then {shutil.which("make")} -C "$ROOT" demo; else {shutil.which("make")} -C "$ROOT" -n "$@"; fi; }}
"""


@dataclass
class Sample:
    place: str
    language: str
    code: str
    output: str | None


def samples():
    block = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
    for file in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        text = file.read_text()
        for found in block.finditer(text):
            line = text.count("\n", 0, found.start()) + 1
            if found[1] != "text":
                yield Sample(f"{file.name}:{line}", *found.groups())


def phones_for(sample, project, request):
    """The variables that give a sample's private service the simulated phones."""
    if ".mobile(" not in sample.code:
        return {}
    shutil.copy(request.getfixturevalue("lab").apk, project.folder / "demo.apk")
    return {"TOUCHLINE_CONFIG": str(request.getfixturevalue("farm").file)}


def python(sample, project, request):
    (project.folder / "test_sample.py").write_text(sample.code)
    runner = ["-m", "pytest"] if "def test_" in sample.code else []
    return project.run("python", *runner, "test_sample.py", **phones_for(sample, project, request))


def js(sample, project, request):
    (project.folder / "sample.mjs").write_text(sample.code)
    return project.run("node", "sample.mjs", **phones_for(sample, project, request))


def toml(sample, project, **_):
    (project.folder / "sample.toml").write_text(sample.code)
    return project.run("touchline", "config", "check", "sample.toml", CLOUD_ACCESS_KEY="a key")


def ts(sample, project, **_):
    (project.folder / "sample.spec.mts").write_text(sample.code)
    return project.run("node", "node_modules/vitest/vitest.mjs", "run", "sample.spec.mts")


def mcp_configuration(sample, project, **_):
    [server] = json.loads(sample.code.replace("/path/to", str(project.folder / "venv/bin")))["mcpServers"].values()
    with started([server["command"], *server.get("args", [])], stdin=subprocess.PIPE) as gateway:
        print(GREETING, file=gateway.stdin, flush=True)
        assert "serverInfo" in gateway.stdout.readline()


def sh(sample, project, request):
    if sample.code.startswith(("touchline serve", "touchline trace show")):
        command = sample.code.replace(SERVICE, "127.0.0.1:0").replace("trace show", "trace show --no-open")
        program, *arguments = shlex.split(command, comments=True)
        with started([project.folder / "venv/bin" / program, *arguments]) as server:
            assert server.stdout.readline().startswith("http://127.0.0.1:")
    elif "./touchline" in sample.code:
        fresh = Project.empty(request.getfixturevalue("tmp_path"))
        fresh.lend_python_tools()
        (fresh.folder / "touchline").symlink_to(ROOT)
        fresh.run("sh", "-ec", sample.code, PIP_IGNORE_INSTALLED="1")
        fresh.run("sh", "-ec", "venv/bin/touchline --version; node -e 'require(\"touchline\")'")
    else:
        url = request.getfixturevalue("service").url
        script = STAND_INS + sample.code.replace(f"http://{SERVICE}", url)
        shutil.copytree(ROOT / "examples/node", project.folder, dirs_exist_ok=True)
        shutil.copy(ROOT / "tests/formats/1/trace.zip", project.folder / "order.zip")
        (project.folder / "touchline.toml").touch()
        variables = {"TOUCHLINE_URL": url, "TOUCHLINE_TOKEN": TOKEN, "APP_URL": request.getfixturevalue("site")}
        # `setup` must not reach this user's own configuration, nor `verify` their desktop.
        variables |= {"CLAUDE_CONFIG_DIR": str(project.folder), "CI": "true"}
        return project.run("bash", "-ec", script, path=[ROOT / "node_modules/.bin"], ROOT=str(ROOT), **variables)


RUNNERS = {"python": python, "js": js, "ts": ts, "json": mcp_configuration, "sh": sh, "toml": toml}


@pytest.mark.parametrize("sample", list(samples()), ids=lambda sample: sample.place)
def test_sample(sample, project, site, request):
    code = sample.code
    if sample.language == "python" and "import " not in code:
        code = PRELUDE + textwrap.indent(code, "    ")
    said = RUNNERS[sample.language](replace(sample, code=code.replace(APP, site)), project, request=request)
    assert sample.output in (None, said)
