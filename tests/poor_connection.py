"""An officer at the desk behind a proxy that loses and delays requests and answers at random."""

import http.client
import random
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from playwright.sync_api import expect

CLASSES = "garden", "kitchen", "railway"
FATES = {"delivered": 10, "request lost": 2, "answer lost": 4, "answer cut": 1, "answer delayed": 2, "request late": 3}


class PoorConnection(ThreadingHTTPServer):
    """A proxy on loopback before one service. `met` counts what became of the POST requests."""

    daemon_threads = False  # So that closing it waits for the requests that are still late.

    def __init__(self, service_url, seed, longest_delay):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url, self.service = f"http://127.0.0.1:{self.server_port}", urlsplit(service_url).netloc
        self.random, self.longest_delay, self.met = random.Random(seed), longest_delay, Counter()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """The browser hangs up on answers that take too long."""


class _Relay(BaseHTTPRequestHandler):
    timeout = 2  # Chromium opens connections that it may never use.

    def do_GET(self):
        self._answer(*self._forward(None))

    def do_POST(self):
        proxy, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        [fate] = proxy.random.choices(list(FATES), list(FATES.values()))
        delay = proxy.random.uniform(0, proxy.longest_delay)
        proxy.met[fate] += 1
        if fate == "request late":  # The browser has given it up, and yet it arrives.
            self.server.shutdown_request(self.request)
            time.sleep(delay)
        if fate != "request lost":
            response, content = self._forward(body)
        if fate == "answer delayed":
            time.sleep(delay)
        if fate in {"delivered", "answer delayed", "answer cut"}:
            self._answer(response, content[: len(content) // 2] if fate == "answer cut" else content)

    def _forward(self, body):
        connection = http.client.HTTPConnection(self.server.service)
        connection.request(self.command, self.path, body, dict(self.headers))
        response = connection.getresponse()
        content = response.read()
        connection.close()
        return response, content

    def _answer(self, response, content):
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Officer:
    """Works by keyboard alone, and remembers what it last chose for each text that it was shown."""

    def __init__(self, page, seed):
        self.page, self.random = page, random.Random(seed)
        self.pasted, self.chosen, self.undoable, self.actions = [], {}, [], Counter()

    def work(self, steps):
        for _ in range(steps):
            expect(self.page.locator("#work")).to_have_attribute("aria-busy", "false")
            [step] = self.random.choices([self.decide, self.undo, self.paste], [6, 3 * bool(self.undoable), 1])
            step = step if len(self.pasted) > len(self.chosen) + 1 else self.paste
            step()
            self.actions[step.__name__] += 1
        expect(self.page.locator("#work")).to_have_attribute("aria-busy", "false")

    def decide(self):
        expect(self.page.locator("#report")).to_be_visible()
        text, label = self.page.locator("#text").text_content(), self.random.choice(CLASSES)
        self.page.wait_for_timeout(400)  # Or the same key would count as a double press.
        self.page.keyboard.press(str(CLASSES.index(label) + 1))
        expect(self.page.locator("#last")).to_have_text(f"Saved: {label}")
        self.chosen[text] = label
        self.undoable.append(text)

    def undo(self):
        text = self.undoable.pop()
        self.page.keyboard.press("u")
        expect(self.page.locator("#text")).to_have_text(text)
        del self.chosen[text]

    def paste(self):
        texts = [f"report number {len(self.pasted) + place}" for place in range(self.random.randint(1, 4))]
        self.page.keyboard.press("+")
        self.page.keyboard.insert_text("\n".join(texts))
        self.page.keyboard.press("Control+Enter")
        expect(self.page.locator("#add")).to_be_hidden()
        expect(self.page.locator("#report")).to_be_visible()
        self.pasted += texts

    def differences(self, service):
        """What is stored but was not chosen or pasted, and the reverse. Each is a text, with its label or None."""
        cases, waiting = (service.get(path, params={"limit": 1000}).json()["items"] for path in ("/labels", "/reports"))
        stored = Counter((each["text"], each.get("label")) for each in cases + waiting)
        wanted = Counter((text, self.chosen.get(text)) for text in self.pasted)
        return [*(stored - wanted).elements(), *(wanted - stored).elements()]
