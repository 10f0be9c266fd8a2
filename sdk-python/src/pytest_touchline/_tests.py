"""pytest's items and reports as Touchline's messages."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from touchline import v1

_MAX_NAME_CHARS = 200
_MAX_TEXT_CHARS = 200_000
_MAX_SOURCE_BYTES = 1 << 20


def _sendable(text: str) -> str:
    """Its end, which is where a failure shows, without any half of a surrogate pair."""
    return text[-_MAX_TEXT_CHARS:].encode(errors="replace").decode()


def id_of(item: pytest.Item) -> str:
    """The node id, unless its parameters make that too long to send with each call."""
    if len(item.nodeid) <= _MAX_NAME_CHARS and item.nodeid.isprintable():
        return item.nodeid
    return hashlib.sha256(item.nodeid.encode(errors="surrogatepass")).hexdigest()


def test_of(item: pytest.Item) -> v1.Test:
    from touchline import v1

    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    line = item.location[1]
    return v1.Test(
        id=id_of(item),
        name=_sendable(item.name[:_MAX_NAME_CHARS]),
        suites=[_sendable(name) for name in [item.nodeid.partition("::")[0], *classes]],
        location=v1.CallSite(file=_sendable(str(item.path)), line=0 if line is None else line + 1),
    )


def ending(attempt: v1.Attempt, reports: Sequence[pytest.TestReport]) -> v1.ReportAttemptRequest:
    """From the reports of its setup, its call and its teardown."""
    from touchline import v1

    failed, skipped = [each for each in reports if each.failed], [each for each in reports if each.skipped]
    has_ended = reports[-1].when == "teardown"
    attempt.verdict = "failed" if failed else "skipped" if skipped else "passed" if has_ended else "interrupted"
    attempt.error = _sendable("\n\n".join(map(_account, failed or skipped)))
    attempt.duration = timedelta(seconds=sum(each.duration for each in reports))
    return v1.ReportAttemptRequest(attempt=attempt)


def add_evidence(request: v1.ReportAttemptRequest, item: pytest.Item, last: pytest.TestReport) -> None:
    """Its output, and the files that its calls and failures are in."""
    from touchline import _caller, v1

    streams = {"stdout": last.capstdout, "stderr": last.capstderr, "log": last.caplog}
    request.output = [v1.Output(stream=name, text=_sendable(text)) for name, text in streams.items() if text]
    failed_in = [site.file for step in request.steps for site in step.stack]
    for path in map(Path, dict.fromkeys([str(item.path), *failed_in, *_caller.take_files()])):
        if path.is_file() and path.stat().st_size <= _MAX_SOURCE_BYTES:
            text = v1.Blob(mime_type="text/plain", content=path.read_bytes())
            request.sources.append(v1.SourceFile(file=_sendable(str(path)), text=text))


def failure_step(raised: pytest.ExceptionInfo[BaseException], when: float) -> v1.RunnerStep:
    from touchline import _caller, v1

    frames = [(_caller.users_file(str(entry.path)), entry) for entry in reversed(raised.traceback)]
    said = _sendable(str(raised.value) or raised.typename)
    return v1.RunnerStep(
        title="Expect" if raised.errisinstance(AssertionError) else "Throw",
        detail=said.strip().partition("\n")[0].removeprefix("assert "),
        stack=[v1.CallSite(file=_sendable(file), line=it.lineno + 1, function=it.name) for file, it in frames if file][
            :8
        ],
        age=timedelta(seconds=max(time.time() - when, 0)),
        error=f"{raised.typename}: {said}",
        is_assertion=True,
    )


def failed_collection(run_id: str, report: pytest.CollectReport) -> v1.ReportAttemptRequest:
    """A file that cannot be loaded has failed with no test to show for it."""
    from touchline import v1

    place = _sendable(report.nodeid or ".")
    test = v1.Test(id=place, name="(outside the tests)", suites=[place])
    error = _sendable(report.longreprtext)
    return v1.ReportAttemptRequest(attempt=v1.Attempt(run_id=run_id, test=test, verdict="failed", error=error))


def _account(report: pytest.TestReport) -> str:
    if report.skipped:
        return str(report.longrepr[2] if isinstance(report.longrepr, tuple) else getattr(report, "wasxfail", ""))
    return report.longreprtext
