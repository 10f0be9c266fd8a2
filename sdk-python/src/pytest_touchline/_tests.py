"""pytest's items and reports as Touchline's messages."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from datetime import timedelta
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


def ending(attempt: v1.Attempt, item: pytest.Item, reports: Sequence[pytest.TestReport]) -> v1.ReportAttemptRequest:
    """From the reports of its setup, its call and its teardown."""
    from touchline import v1

    failed, skipped = [each for each in reports if each.failed], [each for each in reports if each.skipped]
    has_ended = reports[-1].when == "teardown"
    attempt.verdict = "failed" if failed else "skipped" if skipped else "passed" if has_ended else "interrupted"
    attempt.error = _sendable("\n\n".join(map(_account, failed or skipped)))
    attempt.duration = timedelta(seconds=sum(each.duration for each in reports))
    request = v1.ReportAttemptRequest(attempt=attempt)
    if "touchline_client" in getattr(item, "fixturenames", ()):
        last = reports[-1]
        streams = {"stdout": last.capstdout, "stderr": last.capstderr, "log": last.caplog}
        request.output = [v1.Output(stream=name, text=_sendable(text)) for name, text in streams.items() if text]
        if item.path.is_file() and item.path.stat().st_size <= _MAX_SOURCE_BYTES:
            text = v1.Blob(mime_type="text/plain", content=item.path.read_bytes())
            request.sources = [v1.SourceFile(file=_sendable(str(item.path)), text=text)]
    return request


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
