"""The published WebDriver clients and their runners, with our reporters."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hubs import hub_url, row, rows
from rig import ROOT, TOKEN, driver_program, eventually, need, run
from tracing import actions, content, events, listed
from viewers import button, visit
from webdriver_suites import NAME, NAMES, SUITES, nightwatch

from touchline import expect, v1

EXAMPLES = ROOT / "examples/webdriver"
PACKAGES = EXAMPLES / "node_modules"


def environment(service, site, **more):
    """One URL is all that a suite is told."""
    need(driver_program("chromedriver") and (PACKAGES / "webdriverio").exists(), "chromedriver or a WebDriver client")
    path = os.pathsep.join([str(PACKAGES / ".bin"), os.path.dirname(sys.executable), os.environ["PATH"]])
    return {**os.environ, "PATH": path, "SELENIUM_REMOTE_URL": hub_url(service), "APP_URL": site, **more}


def start(suite, folder, env, *more):
    for name, text in {**suite.files, **suite.settings, "package.json": "{}"}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "node_modules").symlink_to(PACKAGES)
    options = {"cwd": folder, "env": env, "text": True, "timeout": 300}
    return subprocess.run([*suite.command.split(), *more], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)


def ended_run(client, run_id=None):
    def latest():
        return next(it for it in client.api.trace.list_runs(v1.ListRunsRequest()).runs if it.id == (run_id or it.id))

    eventually(lambda: latest().verdict != "running", 300)
    return latest(), client.api.trace.list_tests(v1.ListTestsRequest(run_id=latest().id)).tests


def source_line(client, trace_id, action):
    site = action.stack[0]
    source = next(source for source in events(client, trace_id, "source") if source.file == site.file)
    return content(client, trace_id, source.text).decode().splitlines()[site.line - 1]


@pytest.mark.parametrize("name", SUITES)
def test_a_runner_reports_its_tree_its_failing_step_and_a_rerun_of_one_test(name, recording, service, site, tmp_path):
    suite, folder = SUITES[name], tmp_path / "my project"
    done = start(suite, folder, environment(service, site))
    first, results = ended_run(recording)
    assert done.returncode != 0 and "touchline trace show" in done.stdout and "warning:" not in done.stdout, done.stdout
    assert len(recording.api.trace.list_runs(v1.ListRunsRequest()).runs) == 1
    assert (first.runner, first.name, first.verdict) == (suite.runner, "my project", "failed")

    group, names = "Orders", NAMES
    if name == "pytest":
        group, names = "TestOrders", [f"test_it[{each.encode('unicode_escape').decode()}]" for each in NAMES]
    verdicts = ["passed", "failed", "failed", "skipped"]
    tree = [(*it.test.suites, it.test.name, [attempt.verdict for attempt in it.attempts]) for it in results]
    assert tree == [
        (next(iter(suite.files)), group, each, [verdict]) for each, verdict in zip(names, verdicts, strict=True)
    ]

    failed, missed = (it.attempts[0].trace_id for it in results[1:3])
    assert "Other" in results[1].attempts[0].error and not results[0].attempts[0].trace_id
    recorded = actions(recording, failed)
    assert source_line(recording, failed, next(it for it in recorded if row(it) == "Click #terms")).endswith("clicks")
    (assertion,) = [it for it in recorded if it.failure and it.method == "Expect"]
    assert "Other" in assertion.failure.message and source_line(recording, failed, assertion).endswith("fails")
    assert "about to fail" in "".join(output.text for output in events(recording, failed, "output"))
    assert events(recording, failed, "snapshot") and not [it for it in recorded if "#none" in row(it)]
    if name in ("webdriverio-mocha", "webdriverio-jasmine"):
        assert "Expect not.toHaveTitle('None')" in [row(it) for it in recorded if not it.failure]
    if name in ("mocha", "jest", "jasmine"):
        assert "Expect notEqual('None')" in [row(it) for it in recorded if not it.failure]
    if "cucumber" in name:
        steps = [
            (source_line(recording, failed, it).strip(), bool(it.failure)) for it in recorded if it.method == "Step"
        ]
        assert steps == [
            ("Given the shop", False),
            ("When the terms are accepted", False),
            ("Then the title is another", True),
        ]
    failures = [it for it in actions(recording, missed) if it.failure and it.method != "Step"]
    assert [source_line(recording, missed, it).split()[-1] for it in failures] == ["misses"]

    assert TOKEN not in "".join(file.read_text() for file in (tmp_path / "data/reruns").iterdir())
    again = recording.api.trace.rerun_test(v1.RerunTestRequest(run_id=first.id, test_id=results[1].test.id)).run
    second, repeated = ended_run(recording, again.id)
    ran = [
        (it.test.name, it.attempts[0].verdict) for it in repeated if it.attempts and it.attempts[0].verdict != "skipped"
    ]
    assert ran == [(names[1], "failed")], second.error
    commands = [each for trace in listed(recording, run_id=again.id) for each in rows(recording, trace.id)]
    assert sum(each.startswith("Navigate") for each in commands) == 1 and "Click #terms" in commands


BROKEN = "throw new Error('cannot be loaded');"
CONCURRENT = """
test.concurrent("slow", () => new Promise((resolve) => setTimeout(resolve, 200)));
test.concurrent("bad", async () => { throw new Error("bad"); });
test("counts", () => expect.assertions(1));
"""
PARALLEL = '{"parallel": true, "jobs": 2, "spec": "broken.js"}'
OUTSIDE = ("(outside the tests)", "failed")


@pytest.mark.parametrize(
    ("name", "files", "expected"),
    [
        ("mocha", {"orders.js": "it.only('a', () => {}); it('b', () => {});"}, [("a", "passed")]),
        (
            "mocha",
            {"orders.js": "it('a', () => {});", "broken.js": BROKEN, ".mocharc.json": PARALLEL},
            [("a", "passed"), OUTSIDE],
        ),
        ("jest", {"orders.test.js": CONCURRENT}, [("slow", "passed"), ("bad", "failed"), ("counts", "failed")]),
        ("jest", {"orders.test.js": BROKEN}, [OUTSIDE]),
        ("webdriverio-mocha", {"orders.mjs": BROKEN}, [OUTSIDE]),
        ("nightwatch", {"tests/orders.js": BROKEN}, [OUTSIDE]),
        (
            "cucumber",
            {
                "features/orders.feature": "Feature: F\n  Scenario: a\n",
                "features/steps.js": f"require('@cucumber/cucumber').AfterAll(() => {{ {BROKEN} }});",
            },
            [("a", "passed"), OUTSIDE],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_run_ends_as_its_runner_does(name, files, expected, recording, service, site, tmp_path):
    done = start(replace(SUITES[name], files=files), tmp_path / "shop", environment(service, site))
    summary, results = ended_run(recording)
    assert [(it.test.name, it.attempts[0].verdict) for it in results] == expected
    assert summary.verdict == ("failed" if done.returncode else "passed")
    assert all(it.attempts[0].error for it in results if it.attempts[0].verdict == "failed")


def test_webdriverio_keeps_its_capabilities_and_retried_files_apart(recording, service, site, tmp_path):
    source = """
    import { existsSync, writeFileSync } from "node:fs";
    it("a", async () => {
      await browser.getTitle();
      if (browser.requestedCapabilities["acme:flaky"] && !existsSync("tried")) throw (writeFileSync("tried", ""), Error());
    });
    """
    suite = SUITES["webdriverio-mocha"]
    config = suite.settings["wdio.conf.mjs"].replace(
        "}], specs", '}, { browserName: "chrome", "acme:flaky": true }], specs'
    )
    suite = replace(suite, files={"orders.mjs": source}, settings={"wdio.conf.mjs": config})
    start(suite, tmp_path / "shop", environment(service, site, TOUCHLINE_TRACE="on"), "--specFileRetries=1")
    results = ended_run(recording)[1]
    assert {it.test.suites[1]: [each.verdict for each in it.attempts if each.trace_id] for it in results} == {
        "chrome [0]": ["passed"],
        "chrome [1]": ["failed", "passed"],
    }


def test_nightwatch_keeps_its_environments_apart(recording, service, site, tmp_path):
    source = "module.exports = { a: (browser) => { browser.assert.equal(browser.globals.wanted, 1); } };"
    environments = "test_settings: { default: {}, one: { globals: { wanted: 1 } }, two: { globals: { wanted: 2 } } },"
    start(
        nightwatch({"tests/orders.js": source}, environments),
        tmp_path / "shop",
        environment(service, site),
        "--env=one,two",
    )
    first, results = ended_run(recording)
    assert {it.test.suites[1]: it.attempts[0].verdict for it in results} == {"one": "passed", "two": "failed"}
    failed = next(it.test for it in results if it.test.suites[1] == "two")
    again = recording.api.trace.rerun_test(v1.RerunTestRequest(run_id=first.id, test_id=failed.id)).run
    assert [(it.test.id, it.attempts[0].verdict) for it in ended_run(recording, again.id)[1]] == [(failed.id, "failed")]


def test_a_run_is_stopped_after_the_running_test(recording, service, site, tmp_path):
    source = """
    const { tracker } = require(require.resolve("touchline/reporters/mocha").replace("mocha.js", "tracker.js"));
    it("waits", async () => {
      require("node:fs").writeFileSync("waiting", "");
      while (!tracker.isStopping) await new Promise((resolve) => setTimeout(resolve, 20));
    });
    it("is left out", () => {});
    """
    suite = replace(SUITES["mocha"], files={"orders.js": source})
    with ThreadPoolExecutor() as pool:
        running = pool.submit(start, suite, tmp_path / "shop", environment(service, site))
        eventually((tmp_path / "shop/waiting").exists)
        (begun,) = recording.api.trace.list_runs(v1.ListRunsRequest()).runs
        recording.api.trace.stop_run(v1.StopRunRequest(run_id=begun.id))
        assert "1 passing" in running.result().stdout and running.result().returncode != 0
    summary, results = ended_run(recording)
    assert summary.verdict == "interrupted" and [len(it.attempts) for it in results] == [1, 0]


def test_pytest_reruns_a_test_that_never_reaches_the_endpoint(recording, service, site, tmp_path):
    source = SUITES["pytest"].files["test_orders.py"] + "\ndef test_early(): assert False\n"
    suite = replace(SUITES["pytest"], files={"test_orders.py": source})
    start(suite, tmp_path / "shop", environment(service, site), "-k=passes or early")
    first, results = ended_run(recording)
    again = recording.api.trace.rerun_test(v1.RerunTestRequest(run_id=first.id, test_id=results[-1].test.id)).run
    assert [(it.test.name, it.attempts[0].verdict) for it in ended_run(recording, again.id)[1]] == [
        ("test_early", "failed")
    ]


def test_the_dashboard_shows_the_failing_line_and_reruns_it(ui, recording, service, site, tmp_path):
    start(SUITES["mocha"], tmp_path / "shop", environment(service, site))
    visit(ui, service, "runs")
    ui.get_by_role("link", name="shop").click()
    tests = ui.get_by_role("navigation", name="Tests").get_by_role("link")
    tests.filter(has_text=NAME).first.click()
    expect(ui.get_by_role("listbox", name="Steps").get_by_role("option", selected=True)).to_contain_text("Other")
    ui.get_by_role("tab", name="Source").click()
    expect(ui.get_by_role("tabpanel").locator("[aria-current=true]").first).to_contain_text("// fails")
    button(ui, "Rerun").click()
    expect(ui.get_by_role("link", name="Compare with the original")).to_be_visible()
    expect(tests).to_have_count(1)
    expect(tests).to_contain_text(NAME)


@pytest.mark.parametrize("name", ["pytest", "mocha", "webdriverio-mocha"])
def test_a_reporter_that_cannot_reach_the_service_warns_once(name, service, site, tmp_path):
    only = {"pytest": "-k=passes", "mocha": "--grep=passes", "webdriverio-mocha": "--mochaOpts.grep=passes"}[name]
    done = start(SUITES[name], tmp_path, environment(service, site, TOUCHLINE_URL="http://127.0.0.1:0"), only)
    assert done.returncode == 0 and done.stdout.count("the run was not wholly recorded") == 1, done.stdout


@pytest.mark.parametrize(
    ("folder", "command"),
    [("python", "pytest"), ("selenium-webdriver", "mocha"), ("webdriverio", "wdio"), ("nightwatch", "nightwatch")],
)
def test_the_examples_pass(folder, command, recording, service, site):
    run(
        [command, *(["-c", os.devnull, "--rootdir=.", "."] if command == "pytest" else [])],
        cwd=EXAMPLES / folder,
        env=environment(service, site, TOUCHLINE_TRACE="on"),
    )
    summary, results = ended_run(recording)
    assert (summary.verdict, summary.passed_count) == ("passed", 2)
    assert 'Type #seed "basil"' in rows(recording, results[0].attempts[0].trace_id)


def test_the_appium_example_passes(farm, site):
    command = ["pytest", "-c", os.devnull, "--rootdir=.", "."]
    run(command, cwd=EXAMPLES / "appium", env=environment(farm.service, site, TOUCHLINE_TRACE="on"))
    summary, results = ended_run(farm.client)
    assert (summary.verdict, summary.passed_count) == ("passed", 2)
    assert 'Type id "dev.touchline.demo:id/password" "•••"' in rows(farm.client, results[0].attempts[0].trace_id)
