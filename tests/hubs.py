"""What the tests of the WebDriver endpoint share."""

import contextlib
import json
import os
from urllib.parse import urlsplit

from rig import TOKEN, driver_program, need, need_browser
from selenium import webdriver
from selenium.webdriver.webkitgtk.options import Options as WebKitOptions
from tracing import actions
from webdrivers import exchange

from touchline import v1


def hub_url(service):
    return service.url.replace("://", f"://touchline:{TOKEN}@") + "/wd/hub"


def options_for(platform, **own):
    need(driver_program("chromedriver"), "chromedriver")
    if need_browser(platform) == "webkit":
        options = WebKitOptions()
    elif platform == "firefox":
        options = webdriver.FirefoxOptions()
        options.add_argument("-headless")
    else:
        options = webdriver.ChromeOptions()
        options.add_argument("--headless")
    if own:
        options.set_capability("touchline:options", own)
    return options


def direct_options(platform):
    """What the service would add."""
    options = options_for(platform)
    if platform == "chromium":
        options.binary_location = os.environ["TOUCHLINE_CHROMIUM"]
        options.add_argument("--no-sandbox")
    return options


@contextlib.contextmanager
def driving(url, options):
    driver = webdriver.Remote(url, options=options)
    try:
        yield driver
    finally:
        driver.quit()


def send(service, method, path, body=None, token=TOKEN, **headers):
    """The status and the value of the answer."""
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    text = body if isinstance(body, str | None) else json.dumps(body)
    status, answer = exchange(urlsplit(service.url).port, method, f"/wd/hub{path}", text, **headers)
    return status, json.loads(answer)["value"]


def new_session(service, capabilities, **headers):
    return send(service, "POST", "/session", {"capabilities": {"alwaysMatch": capabilities}}, **headers)


def trace_id(client, session_id):
    return client.api.trace.get_trace(v1.GetTraceRequest(session_id=session_id)).trace.id


def row(action):
    return " ".join(filter(None, [action.title, action.target, action.detail]))


def rows(client, trace):
    return [row(action) for action in actions(client, trace)]
