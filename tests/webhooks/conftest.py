import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_network

import pytest

from reviewapp.webhooks import delivery, sending, subscriptions


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The only names that resolve, as {name: addresses}. Numbers are read as the system reads them."""
    table, system = {"receiver.test": ["127.0.0.1"]}, socket.getaddrinfo

    def resolve(host, port, *_, **__):
        return [
            found
            for address in table.get(host, [host])
            for found in system(address, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)
        ]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return table


@pytest.fixture(autouse=True)
def ours(monkeypatch):
    """The addresses of this test's receivers. Any other connection is stopped, and fails the test."""
    allowed, strays, connect = set(), [], socket.socket.connect

    def guarded(self, address):
        if address not in allowed:
            strays.append(address)
            raise ConnectionRefusedError
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", guarded)
    yield allowed
    assert not strays


@pytest.fixture
def serve(ours, settings):
    """serve(server): run it until the test ends, as an operator who allows loopback. Returns its URL."""
    settings.WEBHOOK_NETWORKS, servers = [ip_network("127.0.0.1")], []

    def start(server):
        ours.add(server.server_address)
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        return f"http://receiver.test:{server.server_port}/hook?key=private"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def receiver(serve):
    """receiver(answer): a server with a `url`, and the (headers, body) that it `got`.

    `answer` is a status, or a function that is given the request's handler and may return one.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"]))
            self.server.got.append((self.headers, self.body))
            if status := self.server.answer(self) if callable(self.server.answer) else self.server.answer:
                self.send_response(status, "Words of the receiver")
                self.send_header("Location", "/elsewhere")
                self.end_headers()

    def start(answer=204, tls=None):
        server = HTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.answer, server.got = answer, []
        server.url = serve(server)
        return server

    return start


@pytest.fixture
def hook(project):
    """hook(url, waiting=1): a webhook with that many tests to send."""

    def add(url, waiting=1):
        webhook = project.webhooks.create(url=url, events=[])
        for _ in range(waiting):
            subscriptions.send_test(webhook=webhook)
        return webhook

    return add


@pytest.fixture
def send(monkeypatch):
    """send(): what a worker would do now, inside the test's transaction."""
    post = sending.post

    def run():
        for webhook in delivery.lease(delivery.THREADS):
            delivery.take_turn(webhook)

    # Playwright may have an event loop running in this thread.
    with ThreadPoolExecutor(1) as apart:
        monkeypatch.setattr(sending, "post", lambda *given: apart.submit(post, *given).result())
        yield run
