"""Where a shared service's browsers may go. Every server here is the test's own, on loopback."""

import contextlib
import socket

import pytest
from farming import DEMO, farming, pool_of, table
from hubs import driving, hub_url, new_session, options_for
from phones.listener import Listener
from rig import ENGINES, eventually, need_browser
from selenium.common import InvalidArgumentException

from touchline import NavigationFailedError, PermissionDeniedError, TouchlineError

# Asks for the URL in every way, and waits for the outcomes.
REACH_OUT = """async (url) => {
  const settled = (target, start) => new Promise((done) => {
    for (const kind of ["load", "error", "open", "message"]) target.addEventListener(kind, () => done());
    start?.(target);
  });
  const element = (tag) => settled(document.createElement(tag), (it) => { it.src = `${url}/${tag}`; document.body.append(it); });
  const work = `fetch("${url}/worker", { mode: "no-cors" }).catch(() => {}).then(() => postMessage(0))`;
  // Not every browser tells of a frame that has failed.
  element("iframe");
  await Promise.all([
    element("img"),
    element("script"),
    fetch(`${url}/fetch`, { mode: "no-cors" }).catch(() => {}),
    fetch(`/redirect?${url}/redirected`, { mode: "no-cors" }).catch(() => {}),
    settled(new Worker(URL.createObjectURL(new Blob([work])))),
    settled(new WebSocket(`${url.replace("http", "ws")}/socket`)),
  ]);
}"""
WAYS = {"/iframe", "/img", "/script", "/fetch", "/redirected", "/worker", "/socket"}


class Server(Listener):
    """Notes each connection's first path. `/redirect?URL` leads there."""

    def __init__(self):
        self.connections, self.paths = 0, set()
        super().__init__(self.answer)

    def answer(self, connection):
        self.connections += 1
        with connection.makefile("rb") as lines:
            head = list(iter(lambda: lines.readline().strip(), b""))
        if head:
            path, _, target = head[0].split()[1].decode().partition("?")
            self.paths.add(path)
            status = f"302 Found\r\nLocation: {target}" if path == "/redirect" else "200 OK"
            headers = "Content-Type: text/html\r\nContent-Length: 9\r\nConnection: close"
            connection.sendall(f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n<p>Ok</p>".encode())


@pytest.fixture
def servers():
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(contextlib.closing(Server())) for _ in range(3)]


@pytest.mark.parametrize("platform", ENGINES)
def test_the_rules_hold_for_redirects_frames_workers_and_sockets(platform, servers, data, tmp_path):
    home, friend, outside = servers
    rules = table("[network]", allow=[f"127.0.0.1:{home.port}", f"127.0.0.1:{friend.port}"])
    with farming(tmp_path, rules) as farm, farm.client.browser(need_browser(platform)) as page:
        page.goto(home.url)
        # The name is refused for the address that it has.
        for url in (outside.url, f"http://localhost:{outside.port}", friend.url):
            page.evaluate(f"({REACH_OUT})('{url}')")
        eventually(lambda: friend.paths >= WAYS)
        with pytest.raises(
            PermissionDeniedError, match=f"may not go to 127.0.0.1:{outside.port}: it is not in `allow`"
        ):
            page.goto(outside.url)
        with pytest.raises(PermissionDeniedError, match="may not go to localhost"):
            page.goto(f"http://localhost:{outside.port}")
        # WebKit does not tell where a redirect was to lead.
        with pytest.raises(TouchlineError if platform == "webkit" else PermissionDeniedError):
            page.goto(f"{home.url}/redirect?{outside.url}/")
    assert outside.connections == 0


@pytest.mark.parametrize("platform", ["chromium", "firefox"])
def test_they_hold_for_webdriver_clients(platform, servers, full_browser, data, tmp_path):
    home, friend, outside = servers
    with farming(tmp_path, table("[network]", deny=f"127.0.0.1:{outside.port}")) as farm:
        with driving(hub_url(farm.service), options_for(platform)) as driver:
            driver.get(home.url)
            for url in (outside.url, friend.url):
                driver.execute_script(f"return ({REACH_OUT})(arguments[0])", url)
            eventually(lambda: friend.paths >= WAYS)
            with pytest.raises(InvalidArgumentException, match="`deny`"):
                driver.get(outside.url)
        for ways_round in [
            {"proxy": {"proxyType": "direct"}},
            {"goog:chromeOptions": {"args": ["--no-proxy-server"]}},
            {"moz:firefoxOptions": {"prefs": {"network.proxy.type": 0}}},
        ]:
            assert "does not allow" in new_session(farm.service, ways_round)[1]["message"]
    assert outside.connections == 0


def test_files_are_for_the_operator_to_allow_and_webdriver_browsers_to_withhold(data, tmp_path):
    (tmp_path / "page.html").write_text("<title>Local</title>")
    with farming(tmp_path, "") as farm, pytest.raises(PermissionDeniedError, match="local_files"):
        farm.client.browser().goto((tmp_path / "page.html").as_uri())
    with farming(tmp_path, table("[network]", local_files=True) + table("[webdriver]", local_browsers=False)) as farm:
        page = farm.client.browser()
        page.goto((tmp_path / "page.html").as_uri())
        assert page.evaluate("document.title") == "Local"
        for capabilities in ({"browserName": "chrome"}, {"touchline:options": {"platform": "chromium"}}):
            assert "local_browsers" in new_session(farm.service, capabilities)[1]["message"]


def test_other_hosts_are_reached_through_the_machines_proxy_and_failures_are_explained(servers, data, tmp_path):
    tunnels = []

    def tunnel(connection):
        tunnels.append(connection.recv(4096).split()[1].decode())
        if tunnels[-1].startswith("shop.test"):
            connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            servers[0].answer(connection)

    with (
        contextlib.closing(Listener(tunnel)) as proxy,
        farming(tmp_path, table("[network]", deny="*.shop.test"), TOUCHLINE_PROXY=proxy.url) as farm,
        socket.socket() as closed,
    ):
        page = farm.client.browser()
        page.goto("http://shop.test/")
        assert page.locator("p").text() == "Ok"
        with pytest.raises(PermissionDeniedError, match=r"admin\.shop\.test:80: it is in `deny`"):
            page.goto("http://shop.test/redirect?http://admin.shop.test/")
        with pytest.raises(NavigationFailedError, match=r"other\.test:80, through the proxy"):
            page.goto("http://other.test/")
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(NavigationFailedError, match="refused"):
            page.goto(f"http://127.0.0.1:{closed.getsockname()[1]}/")
    assert "admin.shop.test:80" not in tunnels


def test_a_phone_opens_no_link_that_is_out_of_bounds(lab, data, tmp_path):
    with farming(tmp_path, pool_of(lab) + table("[network]", allow="127.0.0.2/32")) as farm:
        phone = farm.open(lab.androids[0], app_id=DEMO)
        with pytest.raises(PermissionDeniedError, match="not in `allow`"):
            phone.open_deep_link("http://localhost:1/")
        phone.open_deep_link("demo://form")
        phone.close(detach=False)
