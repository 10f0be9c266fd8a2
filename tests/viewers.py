"""A pytest plugin: the browsers that look at traces, in our dashboard and in Playwright's viewer."""

import functools
import os
import shutil
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import playwright
import pytest
import web_site
from playwright.sync_api import expect as expect_in_viewer
from playwright.sync_api import sync_playwright
from rig import TOKEN


@pytest.fixture
def ui(client):
    with client.browser(trace="off", viewport=(1440, 900), timeout=30_000) as page:
        yield page
        assert [message.text for message in page.console_messages() if message.uncaught] == []


def visit(ui, service, page):
    ui.goto(f"{service.url}/#/{page}?token={TOKEN}")


def button(ui, name):
    return ui.get_by_role("button", name=name, exact=True)


@pytest.fixture
def viewer(tmp_path):
    """Playwright's trace viewer, and a page in Playwright to look at it with. It opens `viewer/trace.zip`."""

    class Files(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    folder = tmp_path / "viewer"
    shutil.copytree(Path(playwright.__file__).parent / "driver/package/lib/vite/traceViewer", folder)
    with web_site.serve(functools.partial(Files, directory=folder)) as origin, sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=os.environ["TOUCHLINE_CHROMIUM"]).new_page()
        expect_in_viewer.set_options(timeout=30_000)
        yield page, f"{origin}/index.html?trace={origin}/trace.zip"
