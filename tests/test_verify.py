"""`touchline verify`, and the report that it writes."""

import json
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import html
from rig import ENGINES, PROGRAM, TOKEN, need_browser, run, serving
from webdrivers import free_port


@pytest.fixture
def verify(data, tmp_path):
    def call(*arguments, **variables):
        env = {**os.environ, "CI": "true", **variables}
        command = [PROGRAM, "verify", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, env={k: v for k, v in env.items() if v}
        )

    return call


def report_in(folder):
    [file] = Path(folder).glob(".claude-verifier-reports/*/report.json")
    return file.parent, json.loads(file.read_text())


def test_one_page_gives_the_report_folder(verify, site, tmp_path):
    url = site + html("<h1>Seeds</h1><script>console.error('low stock')</script>")
    done = verify(url, "--assert", "document.querySelector('h1')", "--assert", "-1", "--html-dump")
    folder, report = report_in(tmp_path)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "# PASS: All 2 assertions passed"), done.stderr
    assert "low stock" in done.stdout and done.stdout == (folder / "report.md").read_text()
    assert {file.name for file in folder.iterdir()} == {
        "report.json",
        "report.md",
        "log.txt",
        "screenshot.png",
        "page.html",
    }
    assert report["assertions"][1] == {"expression": "-1", "passed": True, "error": None}
    assert (report["target"], report["status"], report["metadata"]["url"]) == ("chromium", "success", url)
    assert report["artifacts"] == {"screenshots": ["screenshot.png"], "html_dump": "page.html", "logs": "log.txt"}
    assert {"git_sha", "safari_version", "macos_version"} <= report["metadata"].keys()
    assert folder.name == report["timestamp"].replace(":", "-").replace(".", "-")
    assert "<h1>Seeds</h1>" in (folder / "page.html").read_text()


def test_one_command_checks_two_pages_on_three_engines(verify, site, tmp_path):
    urls, engines = [f"{site}/wizard?step={step}" for step in (1, 2)], ",".join(map(need_browser, ENGINES))
    done = verify(*urls, "-p", engines, "-a", "document.title.startsWith('Step')")
    folder, report = report_in(tmp_path)
    assert (done.returncode, report["summary"]) == (0, "All 6 checks passed"), done.stdout + done.stderr
    assert [(check["url"], check["platform"]) for check in report["checks"]] == [(u, e) for u in urls for e in ENGINES]
    assert len({check["browser"] for check in report["checks"]}) == 3
    assert [(folder / path).read_bytes()[1:4] for path in report["artifacts"]["screenshots"]] == [b"PNG"] * 6


def test_each_assertion_fails_alone_and_junit_says_so(verify, site, tmp_path):
    failing = {
        "null.field": "TypeError",
        "1 +": "SyntaxError",
        "Number('x')": "it is NaN",
        "new Promise(() => {})": "no result in time",
        "(() => { throw new Error('<a>&\"\\x01`') })()": '<a>&"',
    }
    assertions = [part for expression in [*failing, "document.title"] for part in ("-a", expression)]
    unreachable = f"http://127.0.0.1:{free_port()}/"
    done = verify(site, unreachable, *assertions, "--timeout", "2", "--junit", "out/junit.xml", "--no-screenshot")
    _, report = report_in(tmp_path)
    judged, unjudged = report["checks"]
    assert (done.returncode, report["status"], report["artifacts"]["screenshots"]) == (1, "failure", [])
    assert [result["passed"] for result in judged["assertions"]] == [False] * 5 + [True]
    for result in judged["assertions"][:-1]:
        assert failing[result["expression"]] in result["error"]
    assert unjudged["error"].startswith("NAVIGATION_FAILED")
    suites = ElementTree.parse(tmp_path / "out/junit.xml").getroot()
    assert [[suite.get(name) for name in ("tests", "failures", "errors")] for suite in suites] == [
        ["6", "5", "0"],
        ["1", "0", "1"],
    ]


def test_nothing_passes_on_a_page_that_never_came(verify, site, tmp_path):
    urls = [f"{site}/download?name=a", site + html("<script>location = '/hang-up'</script>")]
    verify(*urls, "-p", ",".join(map(need_browser, ENGINES)), "-a", "!document.querySelector('.error')", "--timeout=8")
    checks = report_in(tmp_path)[1]["checks"]
    assert [(check["status"], bool(check["error"])) for check in checks] == [("failure", True)] * 6


def test_a_report_tells_of_a_redirect_and_holds_no_credential(verify, site, tmp_path):
    url = site.replace("//", "//ada:made-up-1@") + html("<script>location = '/todos'</script>") + "&token=made-up-2"
    done = verify(url, "-a", "location.pathname == '/todos'", "--junit", "junit.xml", "--no-screenshot")
    written = [file.read_text() for file in [*report_in(tmp_path)[0].iterdir(), tmp_path / "junit.xml"]]
    assert done.returncode == 0 and "the page ended up at" in done.stdout
    assert "made-up" not in "".join([done.stdout, *written])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["file:///etc/hostname", "-a", "1"], "url starts with http:// or https://"),
        (["http://[bad", "-a", "1"], "is not a URL"),
        (["http://127.0.0.1:1", "-a", "1", "--junit", "."], "cannot write"),
        (["http://127.0.0.1:1", "-a", "1", "-a", ""], "assertion 2 is empty"),
        (["http://127.0.0.1:1", *["-a", "1"] * 51], "1 to 50 expressions, not 51"),
        (["http://127.0.0.1:1", "-a", "1", "--timeout", "301"], "timeout is between 1 and 300"),
        (["http://127.0.0.1:1", "-a", "1", "--timeout", "0.5"], "timeout is between 1 and 300"),
        (["http://127.0.0.1:1", "-a", "1", "-p", "netscape"], 'no platform "netscape"'),
    ],
)
def test_bad_input_is_refused_by_name(verify, tmp_path, arguments, cause):
    done = verify(*arguments)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not list(tmp_path.glob(".claude*"))


def test_checks_queue_for_room_and_stay_in_the_history(verify, site, tmp_path):
    with serving(flags=["--max-sessions", "1"]) as service:
        urls = [f"{site}/wizard?step={step}" for step in (1, 2, 3)]
        done = verify(
            *urls,
            "-a",
            "document.title != 'Step 2'",
            "--timeout",
            "1",
            TOUCHLINE_URL=service.url,
            TOUCHLINE_TOKEN=TOKEN,
        )
    checks = report_in(tmp_path)[1]["checks"]
    assert (done.returncode, [check["status"] for check in checks]) == (1, ["success", "failure", "success"])
    [_, entry] = verify("--history").stdout.splitlines()
    assert entry.split()[1:4] == ["failed", "2/3", f"{site}/wizard"]
    run([PROGRAM, "trace", "export", checks[1]["trace_id"], tmp_path / "steps.md"])
    assert "it is false" in (tmp_path / "steps.md").read_text()


def test_a_window_shows_a_banner_that_is_in_no_evidence(verify, site, display, tmp_path):
    notifier = tmp_path / "bin/notify-send"
    notifier.parent.mkdir()
    notifier.write_text(f'#!/bin/sh\necho "$@" > "{tmp_path}/notified"\n')
    notifier.chmod(0o700)
    watcher = "new MutationObserver(([{ addedNodes: [node] }]) => node?.textContent && fetch('/stock?seen=' + node.textContent))"
    page = html(
        f"<p>Seeds<script>onload = () => {watcher}.observe(document.documentElement, {{ childList: true }})</script>"
    )
    variables = {"DISPLAY": display, "CI": "", "PATH": f"{notifier.parent}:{os.environ['PATH']}"}
    done = verify(
        site + page, "-a", "!document.querySelector('touchline-banner')", "--headed", "--html-dump", **variables
    )
    folder, report = report_in(tmp_path)
    assert done.returncode == 0, done.stdout
    assert "banner" not in (folder / "page.html").read_text()
    assert (tmp_path / "notified").read_text() == "-- Touchline The assertion passed\n"
    subprocess.run([PROGRAM, "trace", "export", report["checks"][0]["trace_id"], tmp_path / "net.har"], check=True)
    assert "seen=Touchline:%20The%20assertion%20passed" in (tmp_path / "net.har").read_text()
