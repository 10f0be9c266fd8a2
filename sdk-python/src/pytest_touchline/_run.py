"""Reports the run to the service. A fault in that is told once, and never fails a test."""

from __future__ import annotations

import _thread
import contextlib
import json
import os
import shlex
import signal
import sys
import threading
import uuid
from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

import pytest

from . import _tests

if TYPE_CHECKING:
    from touchline import Client, Stream, v1

_TESTS_PER_CALL = 2000
# They describe one process of one run.
_OWN_VARIABLES = ("PYTEST_XDIST", "PYTEST_CURRENT_TEST", "PYTEST_VERSION", "TOUCHLINE_RUN_ID", "TOUCHLINE_TEST_ID")


@dataclass
class _Attempt:
    item: pytest.Item
    number: int
    reports: list[pytest.TestReport] = field(default_factory=list)
    # Set once it has sent a WebDriver command: what it has raised, with the time of that.
    failures: list[tuple[pytest.ExceptionInfo[BaseException], float]] | None = None


def _interrupting_signal() -> signal.Signals:
    """A shell's background job ignores SIGINT, and has to go on doing so. A signal that nobody uses stands in."""
    if (
        sys.platform != "win32"
        and signal.getsignal(signal.SIGINT) == signal.SIG_IGN
        and signal.getsignal(signal.SIGUSR2) == signal.SIG_DFL
        and threading.current_thread() is threading.main_thread()
    ):
        signal.signal(signal.SIGUSR2, signal.default_int_handler)
        return signal.SIGUSR2
    return signal.SIGINT


class Run:
    """A pytest plugin. It joins the run when a test first uses the service, and until then only keeps notes."""

    def __init__(self, config: pytest.Config, url: str | None, policy: str) -> None:
        self._config, self._url, self._policy = config, url, policy
        self._worker: dict[str, Any] = getattr(config, "workerinput", {})
        self._id = os.environ.get("TOUCHLINE_RUN_ID") or self._worker.get("testrunuid", uuid.uuid4().hex)[-12:]
        self._session: pytest.Session | None = None
        self._client: Client | None = None
        self._membership: Stream[v1.JoinRunResponse] | None = None
        self._tries: Counter[str] = Counter()
        self._current: _Attempt | None = None
        self._unreported: list[_Attempt] = []
        self._uncollected: list[pytest.CollectReport] = []
        self._warning = ""
        # The traces of the latest test's attempts.
        self._kept: list[v1.Trace] = []
        self._summary: dict[str, list[str]] = {}
        self._token: str | None = None
        self._has_seen_hub = False

    def client(self) -> Client:
        import touchline

        if self._client is None:
            self._client = touchline.connect(self._url, token=self._token)
            with self._tolerantly():
                self._join(self._client)
        return self._client

    def on_hub(self, url: str, token: str | None) -> bool:
        """Before each WebDriver command to a service. Tells whether the run has been joined."""
        # A driver that a module makes as it is loaded comes before the tests are known.
        if self._current and not self._has_seen_hub:
            self._has_seen_hub = True
            named = self._url or os.environ.get("TOUCHLINE_URL")
            if not self._client and named in (None, url):
                self._url, self._token = url, token
            with self._tolerantly():
                self.client()
        if self._current and self._current.failures is None:
            self._current.failures = []
        return self._membership is not None

    @contextlib.contextmanager
    def _tolerantly(self) -> Iterator[None]:
        from touchline import TouchlineError

        try:
            yield
        except (TouchlineError, OSError) as error:
            self._warning = self._warning or f"warning: the run was not wholly recorded: {error}"

    def _join(self, client: Client) -> None:
        from touchline import v1

        retention = cast("v1.Retention", self._policy.replace("-", "_"))
        run = v1.Run(id=self._id, name=self._config.rootpath.name, runner="pytest", retention=retention)
        self._membership = client.api.trace.join_run(v1.JoinRunRequest(run=run))
        threading.Thread(target=self._await_stop, args=[self._membership, _interrupting_signal()], daemon=True).start()
        self._label()
        items = self._session.items if self._session else []
        for start in range(0, len(items), _TESTS_PER_CALL):
            tests = [_tests.test_of(item) for item in items[start : start + _TESTS_PER_CALL]]
            client.api.trace.report_tests(v1.ReportTestsRequest(run_id=self._id, tests=tests))
        for report in self._uncollected:
            client.api.trace.report_attempt(_tests.failed_collection(self._id, report))
        for attempt in self._unreported:
            self._report_end(client, attempt)
        # Nothing makes the first worker join for tests that use WebDriver.
        if self._worker.get("workerid", "gw0") == "gw0" or self._has_seen_hub:
            self._register_reruns(items)

    def _await_stop(self, membership: Stream[v1.JoinRunResponse], interrupt: signal.Signals) -> None:
        from touchline import TouchlineError

        with contextlib.suppress(TouchlineError):
            if any(message.stop for message in membership) and self._membership:
                # If the test swallows the interrupt, the run still stops after it.
                if session := self._config.pluginmanager.get_plugin("session"):
                    session.shouldstop = "stopped from the dashboard"
                _thread.interrupt_main(interrupt)

    def _register_reruns(self, items: list[pytest.Item]) -> None:
        from touchline import _native, _outcome

        called = self._config.invocation_params
        arguments = [str(each) for each in called.args if not str(each).startswith("--touchline-only=")]
        hub = {"TOUCHLINE_URL": self._url, "TOUCHLINE_TOKEN": self._token} if self._url and self._token else {}
        registration = {
            "folder": str(called.dir),
            "token": self._token or "",
            "env": {
                name: value
                for name, value in {**os.environ, **hub}.items()
                if not name.startswith(_OWN_VARIABLES) and (name + value).isprintable()
            },
            "commands": {
                test_id: [sys.executable, "-m", "pytest", f"--touchline-only={test_id}", *arguments]
                for test_id in map(_tests.id_of, items)
            },
        }
        _outcome.unwrap(_native.register_reruns(self._id, json.dumps(registration)).wait())

    def _message(self, attempt: _Attempt | None) -> v1.Attempt:
        from touchline import v1

        if attempt is None:
            return v1.Attempt(run_id=self._id)
        return v1.Attempt(run_id=self._id, test=_tests.test_of(attempt.item), number=attempt.number, verdict="running")

    def _label(self) -> None:
        from touchline import _caller

        _caller.set_attempt(self._message(self._current) if self._membership else None)

    def _report_end(self, client: Client, attempt: _Attempt) -> None:
        from touchline import NotFoundError, v1

        request = _tests.ending(self._message(attempt), attempt.reports)
        if attempt.failures is not None or "touchline_client" in getattr(attempt.item, "fixturenames", ()):
            request.steps = [_tests.failure_step(*failure) for failure in attempt.failures or []]
            _tests.add_evidence(request, attempt.item, attempt.reports[-1])
        latest = client.api.trace.report_attempt(request).trace
        earlier, self._kept = self._kept if attempt.number > 0 else [], []
        # A retry may have made them unwanted.
        for trace in earlier:
            with contextlib.suppress(NotFoundError):
                client.api.trace.get_trace(v1.GetTraceRequest(trace_id=trace.id))
                self._kept.append(trace)
        self._kept += filter(None, [latest])

    def _summary_lines(self, item: pytest.Item) -> Iterator[str]:
        for trace in self._kept:
            command = ["touchline", "trace", "show", trace.id, *(["--url", self._url] if self._url else [])]
            retry = f" (retry {trace.attempt.number})" if trace.attempt and trace.attempt.number else ""
            yield f"{shlex.join(command)}  # {trace.verdict}: {item.nodeid}{retry}"
            if trace.warning:
                yield f"warning: {trace.warning}"

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._uncollected.append(report)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        self._current = _Attempt(item, self._tries[item.nodeid])
        self._tries[item.nodeid] += 1
        # A rerun has to report its test, even if that never comes to use the service.
        if self._config.getoption("touchline_only"):
            with self._tolerantly():
                self.client()
        if self._client and self._membership:
            from touchline import v1

            self._label()
            with self._tolerantly():
                self._client.api.trace.report_attempt(v1.ReportAttemptRequest(attempt=self._message(self._current)))
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if attempt := self._current:
            attempt.reports.append(report)
            if report.failed and call.excinfo and attempt.failures is not None:
                attempt.failures.append((call.excinfo, call.stop))
        if attempt and report.when == "teardown":
            self._current = None
            lines: list[str] = []
            if self._client and self._membership:
                self._label()
                with self._tolerantly():
                    self._report_end(self._client, attempt)
                    lines += self._summary_lines(attempt.item)
            elif not self._client:
                self._unreported.append(attempt)
            # On the report, which is what reaches the controller under xdist.
            if lines or self._warning or (self._client and attempt.number > 0):
                vars(report)["touchline"] = [*lines, *filter(None, [self._warning])]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if (lines := getattr(report, "touchline", None)) is not None:
            self._summary[report.nodeid] = lines

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # Under xdist, all tests that use Touchline may have gone to other workers.
        is_needed = any(
            "touchline_client" in getattr(item, "fixturenames", ()) for item in getattr(session, "items", ())
        )
        if self._worker and is_needed:
            with self._tolerantly():
                self.client()
        if self._client and self._membership and (interrupted := self._current) and interrupted.reports:
            with self._tolerantly():
                self._report_end(self._client, interrupted)
                self._summary[interrupted.item.nodeid] = list(self._summary_lines(interrupted.item))
        if self._client:
            membership, self._membership = self._membership, None
            self._label()
            if membership:
                membership.close()
            self._client.close()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        lines = dict.fromkeys(line for lines in self._summary.values() for line in lines)
        if lines:
            terminalreporter.section("Touchline traces")
        for line in lines:
            terminalreporter.line(line)
