"""pytest, node:test and Vitest report in, from the installed packages."""

import os
import re
import subprocess
from dataclasses import dataclass

import pytest
from rig import TOKEN, eventually, started
from tracing import actions, cli, content, events, listed

import touchline
from touchline import v1

# Each suite has the same tests. "flaky" fails once where the runner retries; "waits" ends when the file `go on` is there.
PYTEST = """\
import os, pathlib, time, pytest
from touchline import expect

def test_passes(web):
    web.goto(os.environ["APP_URL"])

class TestOrders:
    @pytest.mark.parametrize("_", ["a (b) $c"])
    def test_fails(self, web, _):
        print("about to fail")
        web.goto(os.environ["APP_URL"])
        expect(web).to_have_title("Other", timeout=50)  # here

@pytest.mark.skip
def test_skipped(): pass

def test_waits(web):
    web.goto(os.environ["APP_URL"])
    while not pathlib.Path("go on").exists():
        time.sleep(0.05)
"""
JAVASCRIPT = """\
import { existsSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { connect, expect } from "touchline";
import { describe, test } from "RUNNER";
TYPES
async function opened(use) {
  const client = await connect();
  const page = await client.browser();
  await page.goto(process.env.APP_URL);
  await use(page).finally(() => client.close());
}

test("passes", () => opened(async () => {}));
describe("Orders", () => {
  test("fails a (b) $c", () => opened(async (page) => {
    console.log("about to fail");
    await expect(page).toHaveTitle("Other", { timeout: 50 }); // here
  }));
});
test.skip("skipped", () => {});
test("waits", () => opened(async () => {
  while (!existsSync("go on")) await pause(50);
}));
"""


@dataclass
class Runner:
    file: str
    source: str
    command: str


VITEST = "node ../node_modules/vitest/vitest.mjs run --testTimeout=60000 --reporter=default --reporter=touchline/reporters/vitest"
RUNNERS = {
    "pytest": Runner("test_orders.py", PYTEST, "../venv/bin/python -m pytest"),
    "node:test": Runner(
        "orders.test.mjs",
        JAVASCRIPT.replace("RUNNER", "node:test").replace("TYPES", ""),
        "node --test --test-reporter=touchline/reporters/node",
    ),
    "Vitest": Runner(
        "orders.test.mts",
        JAVASCRIPT.replace("RUNNER", "vitest").replace("TYPES", "interface ShiftsTheLines {\n  when: 'compiled';\n}"),
        VITEST,
    ),
}
each_runner = pytest.mark.parametrize("name", RUNNERS)


@pytest.fixture
def folder(project, tmp_path):
    (project.folder / tmp_path.name).mkdir()
    return project.folder / tmp_path.name


@pytest.fixture
def start(folder, site):
    def start_runner(runner, *flags, **variables):
        (folder / runner.file).write_text(runner.source)
        env = {**os.environ, "APP_URL": site, **variables}
        return started([*runner.command.split(), *flags], cwd=folder, env=env, stderr=subprocess.STDOUT)

    return start_runner


def output_of(starting):
    with starting as process:
        said = process.communicate(timeout=300)[0]
    print(said)
    return said


def runs(client):
    return client.api.trace.list_runs(v1.ListRunsRequest()).runs


def results(client, run):
    """Each test's attempts, by the last word of its name that tells it apart."""
    tests = client.api.trace.list_tests(v1.ListTestsRequest(run_id=run.id)).tests
    return {re.search("passes|fails|flaky|skipped|waits", each.test.name)[0]: each for each in tests}


def verdicts(client, run):
    return {name: [each.verdict for each in result.attempts] for name, result in results(client, run).items()}


def ended(client):
    eventually(lambda: runs(client)[0].verdict != "running")
    return runs(client)[0]


@each_runner
def test_a_run_is_reported_and_its_failure_kept_and_rerun(name, client, start, folder):
    runner = RUNNERS[name]
    (folder / "go on").touch()
    said = output_of(start(runner))
    run = ended(client)
    assert (run.runner, run.name, run.verdict, run.can_rerun) == (name, folder.name, "failed", True)
    assert verdicts(client, run) == {
        "passes": ["passed"],
        "fails": ["failed"],
        "skipped": ["skipped"],
        "waits": ["passed"],
    }

    [trace] = listed(client)
    assert f"touchline trace show {trace.id}  # failed" in said and said.count("trace show") == 1
    test = trace.attempt.test
    assert "a (b) $c" in test.name and test.suites[0] == runner.file and test.suites[1].endswith("Orders")
    assert '"Seed order"' in trace.attempt.error and events(client, trace.id, "snapshot")
    assert "about to fail" in "".join(each.text for each in events(client, trace.id, "output"))
    site = actions(client, trace.id)[-1].stack[0]
    source = next(each for each in events(client, trace.id, "source") if each.file == site.file)
    assert content(client, trace.id, source.text).decode().splitlines()[site.line - 1].endswith(" here")

    rerun = client.api.trace.rerun_test(v1.RerunTestRequest(run_id=run.id, test_id=test.id)).run
    assert (ended(client).id, rerun.rerun_of) == (rerun.id, run.id)
    assert {name: seen for name, seen in verdicts(client, rerun).items() if seen != ["skipped"]} == {
        "fails": ["failed"]
    }
    assert [each.attempt.test.id for each in listed(client, run_id=rerun.id)] == [test.id]


@each_runner
def test_a_run_on_a_shared_service_is_seen_live_and_stopped(name, data, service, start):
    shared = {"TOUCHLINE_URL": service.url, "TOUCHLINE_TOKEN": TOKEN}
    with touchline.connect(service.url, token=TOKEN) as client, start(RUNNERS[name], **shared) as process:
        eventually(lambda: listed(client, contains="waits"))
        [run] = runs(client)
        eventually(lambda: verdicts(client, run).get("waits") == ["running"])
        client.api.trace.stop_run(v1.StopRunRequest(run_id=run.id))
        process.communicate(timeout=120)
        assert process.returncode != 0 and ended(client).verdict == "interrupted"
        assert verdicts(client, run)["waits"] == ["interrupted"]
        assert [trace.verdict for trace in listed(client, contains="waits")] == ["interrupted"]
        eventually(lambda: client.sessions() == [])


def test_only_a_registered_test_is_rerun(client, start, folder):
    (folder / "go on").touch()
    output_of(start(RUNNERS["pytest"], "-k", "passes"))
    with pytest.raises(touchline.NotFoundError, match="has registered a rerun"):
        client.api.trace.rerun_test(v1.RerunTestRequest(run_id=ended(client).id, test_id="--collect-only"))


def test_a_run_outlasts_the_age_limit_while_it_runs(data, start, folder):
    (folder / "go on").touch()
    said = output_of(start(RUNNERS["pytest"], TOUCHLINE_TRACE="on", TOUCHLINE_TRACE_DAYS="0"))
    assert "1 failed, 2 passed" in said and "warning: " not in said


def test_workers_report_into_one_run(client, start, folder):
    (folder / "go on").touch()
    said = output_of(start(RUNNERS["pytest"], "-n2"))
    [run], [trace] = runs(client), listed(client)
    assert (run.passed_count, run.failed_count, run.skipped_count, run.can_rerun) == (2, 1, 1, True)
    assert f"trace show {trace.id}" in said


RETRIED = {
    "pytest": Runner(
        "test_retried.py",
        """\
import pytest
tries = []

@pytest.mark.flaky(reruns=2)
@pytest.mark.parametrize("failures", [0, 1, 3], ids=["passes", "flaky", "fails"])
def test_it(web, failures):
    tries.append(failures)
    assert web.evaluate(str(tries.count(failures))) > failures
""",
        RUNNERS["pytest"].command,
    ),
    "Vitest": Runner(
        "retried.test.mts",
        """\
import { connect } from "touchline";
import { expect, test } from "vitest";

const page = await (await connect()).browser({ trace: "full" });
for (const [name, failures] of Object.entries({ passes: 0, flaky: 1, fails: 3 })) {
  let tries = 0;
  test(name, { retry: 2 }, async () => expect(await page.evaluate(String(++tries))).toBeGreaterThan(failures));
}
""",
        VITEST,
    ),
}
KEPT = {
    "off": ("", "", ""),
    "on": ("0", "01", "012"),
    "retain-on-failure": ("", "", "012"),
    "retain-on-first-failure": ("", "0", "0"),
    "on-first-retry": ("", "1", "1"),
    "on-all-retries": ("", "1", "12"),
    "retain-on-failure-and-retries": ("", "01", "012"),
}


@pytest.mark.parametrize(
    ("name", "policy"), [*(("pytest", policy) for policy in KEPT), ("Vitest", "retain-on-failure-and-retries")]
)
def test_the_policy_says_which_attempts_keep_their_traces(name, policy, client, start):
    said = output_of(start(RETRIED[name], TOUCHLINE_TRACE=policy))
    run = ended(client)
    assert verdicts(client, run) == {"passes": ["passed"], "flaky": ["failed", "passed"], "fails": ["failed"] * 3}
    tried = results(client, run)
    kept = [
        "".join(str(each.number) for each in tried[name].attempts if each.trace_id)
        for name in ("passes", "flaky", "fails")
    ]
    assert tuple(kept) == KEPT[policy]
    assert set(re.findall(r"trace show (\w+)", said)) == {trace.id for trace in listed(client)}


@each_runner
def test_an_unknown_policy_is_refused(name, data, start):
    assert "retain-on-failure" in output_of(start(RUNNERS[name], TOUCHLINE_TRACE="always"))


@pytest.mark.parametrize(
    ("name", "file", "source", "flags"),
    [
        ("pytest", "test_broken.py", "raise Exception('stray')", ["-k", "passes", "--continue-on-collection-errors"]),
        ("node:test", "broken.test.mjs", "throw new Error('stray')", ["--test-name-pattern=passes"]),
        (
            "Vitest",
            "broken.test.mjs",
            "import {test} from 'vitest'; test('passes', async () => { Promise.reject(new Error('stray')); await new Promise(setImmediate) })",
            ["-t", "passes"],
        ),
    ],
    ids=list(RUNNERS),
)
def test_an_error_outside_the_tests_fails_the_run(name, file, source, flags, client, start, folder):
    (folder / file).write_text(source)
    assert "stray" in output_of(start(RUNNERS[name], *flags))
    run = ended(client)
    assert (run.verdict, run.failed_count) == ("failed", 1) and run.passed_count > 0


def test_a_password_that_a_later_test_types_is_masked_in_an_earlier_ones_source(client, start):
    source = """
def test_fails(web):
    assert web.evaluate("false")

def test_passes(web):
    web.goto("data:text/html,<input type=password>")
    web.locator("input").fill("made-up-phrase")
"""
    output_of(start(Runner("test_later.py", source, RUNNERS["pytest"].command)))
    ended(client)
    [trace] = listed(client)
    assert {
        'fill("•••")' in content(client, trace.id, each.text).decode() for each in events(client, trace.id, "source")
    } == {True}


def test_attempts_that_differ_only_in_an_assertion_of_the_tests_own_are_told_apart(client, start):
    source = (
        "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_passes(web, n):\n  web.title()\n  assert n == 1"
    )
    output_of(start(Runner("test_own.py", source, RUNNERS["pytest"].command), TOUCHLINE_TRACE="on"))
    assert "- test failed\n     - assert 2 == 1\n     + test passed" in cli(
        "compare", *(each.id for each in listed(client)), status=1
    )
