"""What each SDK says and leaves behind when its service, its browser or its own process fails."""

import os
import socket
import subprocess
import sys

import psutil
import pytest
from rig import ROOT, TOKEN, eventually, have_exited, started

import touchline

# Opens a page and reports that, or the error. At a line of input it uses the page; at the end of input it just exits.
PYTHON = """
import sys, touchline
try:
    page = touchline.connect().browser()
    print("open", flush=True)
    for line in sys.stdin:
        print(page.evaluate("'alive'"), flush=True)
except touchline.TouchlineError as error:
    print(type(error).__name__, error, flush=True)
"""
NODE = """
import { createInterface } from "node:readline";
import { connect } from "touchline";
try {
  const page = await (await connect()).browser();
  console.log("open");
  for await (const _ of createInterface({ input: process.stdin })) console.log(await page.evaluate("'alive'"));
} catch (error) {
  console.log(error.name, error.message);
}
"""
# A gRPC server that knows none of our RPCs.
STRANGER = """
const server = require("node:http2").createServer((_, response) => {
  response.stream.respond({ ":status": 200, "content-type": "application/grpc", "grpc-status": 12 }, { endStream: true });
}).listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
"""


@pytest.fixture(
    params=[[sys.executable, "-c", PYTHON], ["node", "--input-type=module", "-e", NODE]], ids=["python", "node"]
)
def program(request):
    return lambda env=os.environ, **more: started(request.param, stdin=subprocess.PIPE, cwd=ROOT, env={**env, **more})


def first_words(running):
    with running as process:
        return process.stdout.readline()


def use_page(process):
    print(file=process.stdin, flush=True)
    return process.stdout.readline()


def test_a_missing_browser_says_how_to_get_one(program):
    said = first_words(program(TOUCHLINE_CHROMIUM="/no/such/browser"))
    assert said.startswith("UnavailableError") and "TOUCHLINE_CHROMIUM" in said and "install" in said


def test_a_refused_token_says_where_to_put_the_right_one(program, service):
    said = first_words(program(service.env, TOUCHLINE_TOKEN="wrong"))
    assert said.startswith("UnauthenticatedError") and "TOUCHLINE_TOKEN" in said


def test_an_address_with_no_service_says_how_to_start_one(program, site):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for url in (f"http://127.0.0.1:{unused.getsockname()[1]}", site):
            said = first_words(program(TOUCHLINE_URL=url))
            assert said.startswith("UnavailableError") and url in said and "touchline serve" in said


def test_a_service_that_lacks_an_rpc_is_a_version_mismatch(program):
    with started(["node", "-e", STRANGER]) as server:
        said = first_words(program(TOUCHLINE_URL=server.stdout.readline().strip()))
    assert said.startswith("VersionMismatchError") and "upgrade" in said and touchline.__version__ in said


def test_a_dead_private_service_says_to_connect_again(program):
    with program() as process:
        assert process.stdout.readline() == "open\n"
        [private] = psutil.Process(process.pid).children()
        private.kill()
        said = use_page(process)
    assert said.startswith("UnavailableError") and "connect again" in said


def test_a_dead_shared_service_is_named(program, service):
    with program(service.env) as process:
        assert process.stdout.readline() == "open\n"
        service.process.kill()
        said = use_page(process)
    assert said.startswith("UnavailableError") and service.url in said


@pytest.mark.parametrize("ending", ["kill", "exit"])
def test_no_browser_outlives_its_program(program, ending):
    with program() as process:
        assert process.stdout.readline() == "open\n"
        family = psutil.Process(process.pid).children(recursive=True)
        assert len(family) > 2
        process.kill() if ending == "kill" else process.stdin.close()
        process.wait(30)
    eventually(lambda: have_exited(family))


def test_a_shared_service_keeps_the_sessions_of_the_living_only(program, service):
    with touchline.connect(service.url, token=TOKEN) as observer, program(service.env) as idle:
        assert idle.stdout.readline() == "open\n"
        with program(service.env) as killed:
            assert killed.stdout.readline() == "open\n"
            killed.kill()
        eventually(lambda: len(observer.sessions()) == 1)
        assert use_page(idle) == "alive\n"
        idle.stdin.close()
        assert idle.wait(30) == 0
        assert observer.sessions() == []
