"""A receiver of webhooks on loopback, which can be made to refuse, hang or go down."""

import json
import os
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks import Webhook, WebhookVerificationError

from tests.servers import wait_for

# The sender heeds the machine's proxy, which would not find a receiver here.
os.environ["no_proxy"] = ",".join(filter(None, [os.environ.get("no_proxy", os.environ.get("NO_PROXY")), "127.0.0.1"]))


class Arrival(NamedTuple):
    payload: dict
    headers: dict
    path: str
    is_signed: bool


class Receiver:
    """`answer` takes the request's handler and payload. It returns a status, or None if it has dealt with the request.

    `attempts` has every request, and `accepted` those that were answered with 2xx.
    """

    def __init__(self):
        self.attempts, self.accepted, self.secret, self.id = [], [], None, None
        self.answer = lambda request, payload: 204
        self.released = threading.Event()
        self._server, self.port = None, 0
        self.up()
        self.url = f"http://127.0.0.1:{self.port}/hook"

    def register(self, client, url=None):
        added = client.post("/webhooks", json={"url": url or self.url}).raise_for_status().json()
        self.id, self.secret = added["id"], added["secret"]
        return self

    def hang(self, request, payload):
        """An `answer` that never comes."""
        self.released.wait()
        request.close_connection = True

    def payloads(self, count):
        """Those accepted, once there are so many, by their sequence. All must be signed."""
        wait_for(lambda: len(self.accepted) >= count, what=f"{count} messages")
        assert all(each.is_signed for each in self.attempts)
        return sorted((each.payload for each in self.accepted), key=lambda each: each["data"].get("sequence", 0))

    def up(self):
        if self._server:
            self._server.server_close()
        self._server = _Server(self)
        self.port = self._server.server_port
        self._server.server_activate()
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        self.is_up = True

    def down(self):
        """Refuse connections and cut the open ones. The port stays bound, so that no other program is given it."""
        self._server.shutdown()
        self._server.server_close()
        for connection in self._server.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._server, self.is_up = _Server(self), False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.released.set()
        if self.is_up:
            self.down()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, receiver):
        super().__init__(("127.0.0.1", receiver.port), _Handler, bind_and_activate=False)
        self.receiver, self.connections = receiver, []
        self.server_bind()

    def process_request(self, request, address):
        self.connections.append(request)
        super().process_request(request, address)

    def handle_error(self, *_):
        """The sender hangs up, or is killed."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        receiver, body = self.server.receiver, self.rfile.read(int(self.headers["Content-Length"]))
        headers, is_signed = {name.lower(): value for name, value in self.headers.items()}, True
        try:
            Webhook(receiver.secret).verify(body, headers)
        except WebhookVerificationError:
            is_signed = False
        receiver.attempts.append(arrival := Arrival(json.loads(body), headers, self.path, is_signed))
        if status := receiver.answer(self, arrival.payload):
            if status < 300:
                receiver.accepted.append(arrival)
            self.reply(status)

    def reply(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
