"""The store under faults and limits, and zips on their way in."""

import contextlib
import os
import re
import resource
import shutil
import sqlite3
import struct
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from rig import TOKEN, eventually, need, serving
from tracing import actions, cli, content, entries, events, go_shopping, listed, trace_of

import touchline
from touchline import v1

FORMATS = Path(__file__).with_name("formats")


def test_after_sigkill_the_trace_has_every_action_from_over_a_second_before(data, service, site):
    answered = []
    with touchline.connect(service.url, token=TOKEN) as client:
        page = client.browser(trace="full")
        page.goto(site)
        while not answered or answered[-1] - answered[0] < 2:
            page.get_by_label("Seed").fill(f"seed {len(answered)}")
            answered.append(time.monotonic())
        service.process.kill()
        service.process.wait()
    owed = [f'"seed {number}"' for number, at in enumerate(answered) if at < answered[-1] - 1]
    with touchline.connect() as client:
        [trace] = listed(client)
        assert trace.verdict == "interrupted"
        assert [action.detail for action in actions(client, trace.id)][1 : len(owed) + 1] == owed
    cli("export", trace.id, data / "trace.zip")
    assert owed[-1] in cli("export", data / "trace.zip")


def test_a_full_disk_stops_the_recording_and_not_the_test(data, site, tmp_path):
    """A limit on the size of the service's files stands in for the disk: writes fail in the same way."""
    need(sys.platform == "linux", "Linux")
    ignoring = ["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh"]
    with serving(*ignoring, stderr=subprocess.PIPE) as service, touchline.connect(service.url, token=TOKEN) as client:
        page = client.browser(trace="full")
        page.goto(site)
        trace_id = trace_of(page).id
        unlimited = resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (100, unlimited[1]))
        go_shopping(page, site)
        # The journal or the index may be the first to be written.
        assert re.match("recording stopped: .*(too large|disk I/O error)", trace_of(page).warning)
        assert any("recording stopped" in line for line in service.process.stderr)
        page.save_trace(tmp_path / "trace.zip")
        assert "Warning: `recording stopped" in entries(tmp_path / "trace.zip")["transcript.md"].decode()

        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, unlimited)
        page.close()
        assert actions(client, trace_id)[0].method == "Navigate" and "stopped" in listed(client)[0].warning
        with client.browser() as page:
            page.goto(site)
            assert trace_of(page).warning == ""


def test_a_store_that_cannot_be_made_does_not_fail_a_session(data, site, tmp_path):
    data.mkdir()
    (data / "traces").write_text("in the way")
    with touchline.connect() as client, client.browser(trace="full") as page:
        go_shopping(page, site)
        with pytest.raises(touchline.UnavailableError, match="recording stopped"):
            page.save_trace(tmp_path / "trace.zip")


def leave_trace(client, site, kibibytes=0):
    with client.browser() as page:
        page.goto(site)
        page.attach("ballast", os.urandom(kibibytes << 10))
        return trace_of(page).id


def test_the_oldest_go_when_the_store_is_full_but_pinned_ones_stay(data, site, monkeypatch):
    monkeypatch.setenv("TOUCHLINE_TRACE_MIB", "1")
    with touchline.connect() as client:
        pinned = leave_trace(client, site, 400)
        client.api.trace.pin_trace(v1.PinTraceRequest(trace_id=pinned))
        oldest, *newer = (leave_trace(client, site, 400) for _ in range(3))
        assert [trace.id for trace in listed(client)] == [*reversed(newer), pinned]
        assert not (data / "traces" / oldest).exists()
        with client.browser() as page:
            for _ in range(3):
                page.attach("ballast", os.urandom(400 << 10))
            page.goto(site)
            trace = trace_of(page)
        assert "only actions" in trace.warning and trace.size < 1 << 20 and trace.action_count == 1

    monkeypatch.setenv("TOUCHLINE_TRACE_DAYS", "0")
    with touchline.connect() as client:
        before = listed(client)
        cli("export", FORMATS / "1/trace.zip")
        assert listed(client) == before
        leave_trace(client, site)
        leave_trace(client, site)
        assert {trace.id for trace in listed(client)} & {pinned, *newer} == {pinned}
        client.api.trace.delete_trace(v1.DeleteTraceRequest(trace_id=pinned))
        assert listed(client, pinned_only=True) == []


def test_several_services_share_a_new_store(data, site):
    def record(_):
        with touchline.connect() as client:
            return [leave_trace(client, site) for _ in range(2)]

    with ThreadPoolExecutor(3) as pool:
        made = [trace_id for ids in pool.map(record, range(3)) for trace_id in ids]
    with touchline.connect() as client:
        first = client.api.trace.list_traces(v1.ListTracesRequest(page_size=4))
        found = first.traces + listed(client, page_token=first.next_page_token)
        assert sorted((trace.id, trace.verdict, trace.warning) for trace in found) == [
            (id, "ended", "") for id in sorted(made)
        ]


def check_format_1(client, trace):
    assert (trace.name, trace.verdict, trace.platforms) == ("test_placing_an_order", "failed", ["chromium"])
    assert 'Actual:   "Something went wrong"' in trace.attempt.error
    steps = actions(client, trace.id)
    assert len(steps) == trace.action_count == 13 and steps[-1].failure.reason == "TIMEOUT"
    snapshot = events(client, trace.id, "snapshot")[-1].documents[0]
    assert b"Something went wrong" in content(client, trace.id, snapshot.nodes)
    assert b"def test_placing_an_order" in content(client, trace.id, events(client, trace.id, "source")[0].text)
    assert events(client, trace.id, "output")[0].text == "total: £5.65\n"
    assert all(events(client, trace.id, kind) for kind in ("frame", "event", "exchange", "session"))
    assert (
        'fill(os.environ["PASSWORD"])'
        in b"".join(
            message.chunk
            for message in client.api.trace.export_trace(v1.ExportTraceRequest(trace_id=trace.id, format="pytest"))
        ).decode()
    )


def test_a_zip_of_format_1_opens(client):
    trace_id = cli("import", FORMATS / "1/trace.zip").strip()
    check_format_1(client, client.api.trace.get_trace(v1.GetTraceRequest(trace_id=trace_id)).trace)


def test_a_store_of_format_1_opens(data):
    shutil.copytree(FORMATS / "1/traces", data / "traces")
    with touchline.connect() as client:
        [trace], [run] = listed(client), client.api.trace.list_runs(v1.ListRunsRequest()).runs
        check_format_1(client, trace)
        assert trace.pinned and (run.verdict, run.passed_count, run.failed_count, run.skipped_count) == (
            "failed",
            4,
            1,
            1,
        )
        tests = client.api.trace.list_tests(v1.ListTestsRequest(run_id=run.id)).tests
        assert [each.test.name for each in tests if each.attempts[0].trace_id] == [trace.name]


def test_a_newer_store_is_refused_and_left_alone(data):
    shutil.copytree(FORMATS / "1/traces", data / "traces")
    with contextlib.closing(sqlite3.connect(data / "traces/index.sqlite")) as index:
        index.execute("PRAGMA user_version = 99")
    assert "VERSION_MISMATCH: the trace store has format 99" in cli("list", status=1)


def rezipped(folder, change):
    held = entries(FORMATS / "1/trace.zip")
    change(held)
    with zipfile.ZipFile(folder / "changed.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in held.items():
            archive.writestr(name, data)
    return folder / "changed.zip"


JOURNAL = "touchline/journal"


def a_blob(held):
    return next(name for name in held if name.startswith("resources/") and "@" not in name)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda held: held.pop(JOURNAL), "not a trace of Touchline's"),
        (lambda held: held.update({JOURNAL: held[JOURNAL][:-9]}), "touchline/journal breaks off"),
        (lambda held: held.update({JOURNAL: b"something else entirely, and longer"}), "no header"),
        (
            lambda held: held.update({JOURNAL: held[JOURNAL][:16] + struct.pack("<I", 2) + held[JOURNAL][20:]}),
            "format 2",
        ),
        (lambda held: held.pop(a_blob(held)), "damaged: resources/"),
        (lambda held: held.update({a_blob(held): b"other"}), "does not have the content"),
        (lambda held: held.update({a_blob(held): bytes(3 << 20)}), "unpacks to more than 2 MiB"),
        (lambda held: held.update({"ballast": os.urandom(3 << 20)}), "the store keeps 2 MiB"),
    ],
)
def test_a_bad_zip_is_refused_with_its_cause(data, tmp_path, monkeypatch, change, cause):
    monkeypatch.setenv("TOUCHLINE_TRACE_MIB", "2")
    assert cause in cli("import", rezipped(tmp_path, change), status=1)
    assert [each.name for each in (data / "traces").iterdir() if not each.name.startswith("index")] == []


def test_what_is_no_zip_is_refused(data, tmp_path):
    whole = (FORMATS / "1/trace.zip").read_bytes()
    for bad in [b"", b"hello", whole[: len(whole) // 2]]:
        (tmp_path / "bad.zip").write_bytes(bad)
        assert "not a zip, or a damaged one" in cli("import", tmp_path / "bad.zip", status=1)
    assert "cannot read" in cli("import", tmp_path / "absent.zip", status=1)


def test_no_name_leads_out_of_a_traces_folder(client, data, tmp_path):
    names = ["../../outside", "resources/../../../outside", str(tmp_path / "outside"), "..\\..\\outside"]
    trace_id = cli("import", rezipped(tmp_path, lambda held: held.update(dict.fromkeys(names, b"x")))).strip()
    eventually(lambda: listed(client))
    assert list(tmp_path.rglob("*outside*")) == []
    for blob in ["../journal", "../../index.sqlite", str(data / "traces/index.sqlite")]:
        with pytest.raises(touchline.NotFoundError):
            content(client, trace_id, v1.Blob(hash=blob))
    with pytest.raises(touchline.NotFoundError):
        client.api.trace.delete_trace(v1.DeleteTraceRequest(trace_id=".."))
