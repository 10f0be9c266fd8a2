"""Runs each scenario in blocking Python on every engine, and in asyncio Python and in Node on Chromium."""

import ast
import asyncio
import importlib
import inspect
import json
import subprocess
from pathlib import Path

import pytest
from rig import ENGINES, ROOT, TOKEN, need_browser
from translate import ToAsyncio, ToJavaScript

import touchline.aio

MODULES = [
    importlib.import_module(f"scenarios.{file.stem}")
    for file in sorted(Path(__file__).parent.glob("scenarios/[a-z]*.py"))
]
SCENARIOS = [
    function
    for module in MODULES
    for function in vars(module).values()
    if inspect.isfunction(function) and function.__module__ == module.__name__
]
each_scenario = pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda function: function.__name__)


def takes_a_page(function):
    return "page" in inspect.signature(function).parameters


def tree(function):
    lines, first = inspect.getsourcelines(function)
    return ast.increment_lineno(ast.parse("".join(lines)), first - 1)


def run(function, **offered):
    return function(**{name: offered[name] for name in inspect.signature(function).parameters})


@pytest.fixture
def given(scenario, request, tmp_path):
    """What a scenario may ask for, beside a page and a client."""
    if "farm" not in inspect.signature(scenario).parameters:
        return {"folder": str(tmp_path)}
    url, lab = request.getfixturevalue("farm").service.url, request.getfixturevalue("lab")
    return {"folder": str(tmp_path), "farm": url, "token": TOKEN, "apk": str(lab.apk)}


@pytest.mark.parametrize(
    ("engine", "scenario"),
    [(engine, each) for engine in ENGINES for each in SCENARIOS if engine == "chromium" or takes_a_page(each)],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_blocking(scenario, engine, touchline_client, site, given):
    with touchline_client.browser(need_browser(engine), base_url=site) as page:
        run(scenario, page=page, client=touchline_client, **given)


@pytest.fixture(scope="module")
def aio_client():
    """Each test uses it from a loop of its own."""
    client = asyncio.run(touchline.aio.connect())
    yield client
    asyncio.run(client.close())


@each_scenario
def test_asyncio(scenario, aio_client, site, given):
    names = {**scenario.__globals__, "expect": touchline.aio.expect, "connect": touchline.aio.connect}
    exec(
        compile(ast.fix_missing_locations(ToAsyncio().visit(tree(scenario))), inspect.getfile(scenario), "exec"), names
    )

    async def main():
        async with aio_client.browser(base_url=site) as page:
            await run(names[scenario.__name__], page=page, client=aio_client, **given)

    asyncio.run(main())


@pytest.fixture(scope="module")
def node():
    command = ["node", ROOT / "tests/run-scenarios.mjs"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        yield process


@each_scenario
def test_node(scenario, node, site, given):
    source = ToJavaScript().visit(tree(scenario).body[0])
    print(source)
    print(json.dumps({"source": source, "baseUrl": site, **given}), file=node.stdin)
    if (verdict := json.loads(node.stdout.readline())) != "passed":
        pytest.fail(verdict, pytrace=False)
