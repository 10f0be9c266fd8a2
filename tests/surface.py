"""What programs can rely on, one fact a line. Run it to add the new facts to `released/`; it never removes one."""

import dataclasses
import inspect
import json
import re
import subprocess
import sys
import typing
from pathlib import Path

import debug_kit
from agents import gateway
from rig import PROGRAM, ROOT, run

import pytest_touchline
import touchline
import touchline.aio

RELEASED = Path(__file__).with_name("released")
NODE = """
const sdk = require("./sdk-node/dist/index.js");
const members = (owner) => Object.getOwnPropertyNames(owner).filter((name) => !/^(_|constructor$)/.test(name));
// Programs get these from `expect` and from sessions.
const { LocatorAssertions, PageAssertions } = require("./sdk-node/dist/expect.js");
const { Keyboard, Mouse } = require("./sdk-node/dist/input.js");
for (const [name, value] of Object.entries({ ...sdk, LocatorAssertions, PageAssertions, Keyboard, Mouse })) {
  console.log(name);
  const isClass = /^class /.test(value?.prototype && value);
  const owners = typeof value === "object" ? [value] : [];
  for (let at = isClass && value.prototype; at && at !== Object.prototype && at !== Error.prototype; ) {
    owners.push(at);
    at = Object.getPrototypeOf(at);
  }
  for (const member of owners.flatMap(members)) console.log(`${name}.${member}`);
}
for (const path of Object.keys(require("./package.json").exports)) console.log(`import ${path}`);
"""


def commands(words):
    """From its help: each command, argument and flag, with its default, its variable and its values."""
    name, section = " ".join(words), ""
    yield name
    for line in run([PROGRAM.with_name(words[0]), *words[1:], "-h"]).replace("\n          ", "  ").splitlines():
        if not line.startswith(" "):
            section = line
        elif section == "Commands:" and line.split()[0] != "help":
            yield from commands([*words, line.split()[0]])
        elif not section.startswith(("Commands", "Example")) and (head := re.split(r"\s{2,}", line.strip())[0]):
            *short, head = head.split(", ")
            yield from (f"{name} {each}" for each in [*short, head])
            for key, value in re.findall(r"\[(default|env|possible values|aliases): ([^\]]*)\]", line):
                values = value.split(", ") if key in ("possible values", "aliases") else [value.split("=")[0]]
                # A default in words is an explanation.
                yield from (f"{name} {head.split()[0]} {key}: {each}" for each in values if " " not in each)


def cli():
    yield from commands(["touchline"])
    yield from commands(["touchline-mcp"])
    options = run([sys.executable, "-m", "pytest", "--help"])
    yield from (f"pytest {name}" for name in re.findall(r"^  (--touchline-[\w-]+|touchline_\w+)", options, re.M))


def arguments(place, schema):
    yield f"{place}: {schema.get('type', 'any')}"
    yield from (f"{place} = {json.dumps(value)}" for value in schema.get("enum", []))
    for name, inner in schema.get("properties", {}).items():
        yield from arguments(f"{place}.{name}", inner)
        # That one becomes required is a break, so it is this that is recorded.
        yield from [f"{place}.{name} is optional"] * (name not in schema.get("required", []))
    if "items" in schema:
        yield from arguments(f"{place}[]", schema["items"])


def tools():
    for mode in ("", "webdriverio", "chrome", "native-devtools", "safari"):
        with gateway(*(["--compat", mode] if mode else ["--tools", "all"])) as agent, debug_kit.running(False) as app:
            if mode == "native-devtools":
                agent("app_connect", url=app.url)
            for name, schema in agent.schemas().items():
                yield from arguments(f"{mode} {name}".strip(), schema)


def parameters(place, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        default = "" if each.default is each.empty else "=" + re.sub(r" at 0x\w+", "", repr(each.default))
        if each.name != "self" and each.kind is not each.POSITIONAL_ONLY:
            stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
            where = f"{position}: " if each.kind is each.POSITIONAL_OR_KEYWORD else ""
            yield f"{place}({where}{stars}{each.name}{default})"


def exported(place, value):
    yield place
    if inspect.isfunction(value):
        yield from parameters(place, value)
    elif typing.is_typeddict(value) or dataclasses.is_dataclass(value):
        yield from (f"{place}.{name}" for name in value.__annotations__)
    elif inspect.isclass(value):
        for owner in (owner for owner in value.__mro__ if owner.__module__.startswith("touchline")):
            for name, member in vars(owner).items():
                if not name.startswith("_"):
                    yield from exported(f"{place}.{name}", member)
    elif inspect.ismodule(value) and value is not touchline.v1 and value is not touchline.aio:
        for name, member in vars(value).items():
            if not name.startswith("_") and getattr(member, "__module__", "") == value.__name__:
                yield from exported(f"{place}.{name}", member)


def python():
    """The generator makes `aio` and the blocking classes alike, and `v1` follows the proto."""
    for name in touchline.__all__:
        yield from exported(name, getattr(touchline, name))
    yield from (f"aio.{name}" for name in touchline.aio.__all__)
    plugin = "".join(file.read_text() for file in Path(pytest_touchline.__file__).parent.glob("*.py"))
    yield from (f"fixture {name}" for name in re.findall(r"@pytest.fixture.*\ndef ([a-z]\w+)", plugin))


def node():
    return subprocess.check_output(["node", "-e", NODE], cwd=ROOT, text=True).splitlines()


PARTS = {part.__name__: part for part in (cli, tools, python, node)}


def released(name):
    file = RELEASED / f"{name}.txt"
    return set(file.read_text().splitlines()) if file.exists() else set()


if __name__ == "__main__":
    for name, part in PARTS.items():
        (RELEASED / f"{name}.txt").write_text("".join(f"{fact}\n" for fact in sorted(released(name) | set(part()))))
