"""Loopback servers that take their open connections with them when they close."""

import contextlib
import socket
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler


def hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


class Listener:
    """Calls `serve(connection)` on a thread for each client."""

    def __init__(self, serve, port=0):
        self._serve = serve
        self._socket = socket.create_server(("127.0.0.1", port))
        self._connections = set()
        self.port = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        for each in (self._socket, *self._connections):
            hang_up(each)
        self._socket.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._socket.accept()
                self._connections.add(connection)
                threading.Thread(target=self._run, args=[connection], daemon=True).start()

    def _run(self, connection):
        with connection, contextlib.suppress(ConnectionError):
            try:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._serve(connection)
            finally:
                self._connections.discard(connection)


@dataclass
class Request:
    method: str
    target: str
    body: bytes
    port: int


@dataclass
class Response:
    body: bytes = b""
    status: int = 200
    type: str = "application/json; charset=utf-8"


def http_listener(answer, port=0):
    """`answer(request)` gives a Response, or None to drop the connection."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            response = answer(Request(self.command, self.path, body, self.connection.getsockname()[1]))
            if response is None:
                self.close_connection = True
                return
            self.send_response(response.status)
            self.send_header("Content-Type", response.type)
            self.send_header("Content-Length", str(len(response.body)))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(response.body)

        do_GET = do_HEAD = do_POST = do_DELETE = respond  # noqa: N815

        def log_message(self, *_):
            pass

    return Listener(lambda connection: Handler(connection, ("127.0.0.1", 0), None), port)
