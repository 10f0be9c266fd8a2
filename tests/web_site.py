"""The pages that the SDKs' tests visit."""

import contextlib
import json
import mimetypes
import threading
import time
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

DEMO = Path(__file__).parent.parent / "examples/demo/index.html"
SHOP = Path(__file__).with_name("shop")
# While it is set, the shop refuses orders.
out_of_stock = threading.Event()
WIZARD = """<title>Step {step}{after}</title><h1>Step {step}</h1><a href="?step={next}">link</a>
<form><input type=hidden name=step value={next}><label>Answer <input name=answer></label><button>form</button></form>
<button onclick="location = '?step={next}'">script</button>"""


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        status, headers, body = 200, {"Content-Type": "text/html; charset=utf-8"}, ""
        match url.path:
            case "/":
                body = DEMO.read_text()
            case "/stock":
                status, body = (409, '{"error":"out of stock"}') if query.get("seed") == "mandrake" else (200, "{}")
            case "/html":
                body = "<!doctype html>" + query["markup"]
            case "/wizard":
                time.sleep(0.05)  # Long enough for a hasty call to reach the page before.
                step, after = int(query["step"]), f" after {escape(query['answer'])}" if "answer" in query else ""
                body = WIZARD.format(step=step, next=step + 1, after=after)
            case "/download":
                headers, body = (
                    {"Content-Disposition": f"attachment; filename={query['name']}"},
                    query["name"] * 300_000,
                )
            case "/shop/" | "/shop/shop.css" | "/shop/leaf.svg":
                file = SHOP / (url.path.removeprefix("/shop/") or "index.html")
                headers, body = {"Content-Type": mimetypes.guess_type(file)[0]}, file.read_text()
            case "/todos":
                body = Path(__file__).with_name("todos.html").read_text()
            case "/slow":
                time.sleep(0.6)  # What a performance report calls slow.
            case "/hang-up":
                time.sleep(float(query.get("after", 0)))
                return
            case "/favicon.ico":
                status = 204
            case _:
                status, body = 404, "Not here"
        self.answer(status, headers, body)

    def do_POST(self):
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        is_refused = self.path == "/shop/api/orders" and out_of_stock.is_set()
        body = {"error": "lavender is out of stock"} if is_refused else {"sent": " ".join(sent.values())}
        self.answer(409 if is_refused else 200, {"Content-Type": "application/json"}, json.dumps(body))

    def answer(self, status, headers, body):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body.encode())}.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serve(handler=Pages, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        server.shutdown()
