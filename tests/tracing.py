"""What the tests of traces share."""

import re
import subprocess
import zipfile

import pytest
from helpers import html
from rig import PROGRAM, TOKEN

import touchline
from touchline import expect, v1

PASSWORD = 'tr0ub&4"dör/'


@pytest.fixture
def client(data):
    with touchline.connect() as connected:
        yield connected


@pytest.fixture
def recording(data, service):
    """A client of a shared service that has a data folder of its own."""
    with touchline.connect(service.url, token=TOKEN) as connected:
        yield connected


def page_of(site, markup):
    return site + html(markup)


def go_shopping(page, site, seeds=("Basil", "Lavender")):
    page.goto(f"{site}/shop/")
    page.get_by_label("Email").fill("ada@example.com")
    page.get_by_label("Password").fill('tr0ub&4"dör/')
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_text("Welcome back")).to_be_visible()
    for seed in seeds:
        page.get_by_role("listitem").filter(has_text=seed).get_by_role("button").click()
        expect(page.locator("#basket")).to_contain_text(seed)
    page.get_by_role("button", name="Place order").click()
    expect(page.get_by_role("alert")).to_have_text(re.compile(r"\w"))


def trace_of(page):
    return page.api.trace.get_trace(v1.GetTraceRequest()).trace


def events(client, trace_id, kind):
    batches = client.api.trace.read_trace(v1.ReadTraceRequest(trace_id=trace_id))
    return [found for batch in batches for event in batch.events if (found := getattr(event, kind))]


def actions(client, trace_id):
    return list({action.id: action for action in events(client, trace_id, "action")}.values())


def content(client, trace_id, blob):
    chunks = client.api.trace.read_blob(v1.ReadBlobRequest(trace_id=trace_id, hash=blob.hash))
    return b"".join(message.chunk for message in chunks)


def listed(client, **filters):
    return client.api.trace.list_traces(v1.ListTracesRequest(**filters)).traces


def entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def cli(*arguments, status=0, **options):
    done = subprocess.run([PROGRAM, "trace", *arguments], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr
