"""A real gunicorn with Walkaround's limits on connections, made small, and an application of a few lines."""

import os
import socket
import subprocess
import sys
import time

import pytest

MODULE = """
import asyncio, resource
from reviewapp.server import connections

connections.MOST, connections.SILENT_SECONDS, connections.UNREAD_SECONDS = 5, 1, 0.2
connections.TRICKLE_SECONDS = 0.1
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 1000))

async def app(scope, receive, send):
    files = str(resource.getrlimit(resource.RLIMIT_NOFILE)[0]).encode()
    body = bytes(50_000_000) if scope["path"] == "/large" else files
    if scope["path"] == "/reads":
        reads = 1
        while (await receive())["more_body"]:
            reads += 1
        body = str(reads).encode()
    await asyncio.sleep(0.5 if scope["path"] == "/slow" else 0)
    length = (b"content-length", str(len(body)).encode())
    await send({"type": "http.response.start", "status": 200, "headers": [length]})
    await send({"type": "http.response.body", "body": body})
"""


OPTIONS = """small:app --config=python:small --worker-class=reviewapp.server.connections.Worker
             --asgi-lifespan=off --keep-alive=30 --no-control-socket --log-level=warning"""


@pytest.fixture(scope="module")
def server(tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("connections")
    (folder / "small.py").write_text(MODULE)
    with (
        socket.create_server(("127.0.0.1", 0)) as listening,
        subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *OPTIONS.split(), f"--bind=fd://{listening.fileno()}"],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(pytestconfig.rootpath)},
            pass_fds=[listening.fileno()],
            stderr=subprocess.PIPE,
        ) as process,
    ):
        process.address = listening.getsockname()
        yield process
        process.terminate()


@pytest.fixture
def connect(server):
    return lambda: socket.create_connection(server.address, timeout=20)


def ask(connection, path="/"):
    connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return connection.recv(1000)


def test_it_takes_as_many_open_files_as_it_may(connect):
    with connect() as connection:
        assert ask(connection).endswith(b"\r\n\r\n1000")


def test_connections_past_the_limit_are_told_so_and_those_without_a_request_are_closed(connect):
    with connect() as used:
        ask(used)
        silent = [connect() for _ in range(4)]
        silent[0].sendall(b"GET / HTTP/1.1\r\n")
        with connect() as late:
            assert late.recv(1000).startswith(b"HTTP/1.1 503")
        for connection in silent:
            with connection:
                assert connection.recv(1000) == b""
        assert ask(used).startswith(b"HTTP/1.1 200")


def test_a_trickle_is_read_in_batches_and_a_sender_that_speeds_up_is_not_held_back(connect):
    def reads(packets, rest):
        with connect() as phone:
            phone.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            head = f"POST /reads HTTP/1.1\r\nHost: localhost\r\nContent-Length: {packets + rest}\r\n\r\n"
            phone.sendall(head.encode())
            for _ in range(packets):
                time.sleep(0.005)
                phone.sendall(b"x")
            phone.sendall(bytes(rest))
            return int(phone.recv(1000).split()[-1])

    assert reads(120, 0) < 70
    # With a pause after each read, the socket would time out.
    assert reads(40, 100_000_000)


def test_an_answer_that_nobody_reads_is_given_up(connect):
    with connect() as connection, connection.makefile("rb") as rest:
        ask(connection, "/large")
        time.sleep(0.6)
        assert len(rest.read()) < 40_000_000


def test_stopping_finishes_what_is_under_way_and_does_not_wait_for_idle_connections(server, connect):
    with connect() as idle, connect() as busy:
        busy.sendall(b"GET /slow HTTP/1.1\r\nHost: localhost\r\n\r\n")
        ask(idle)
        server.terminate()
        assert busy.recv(1000).startswith(b"HTTP/1.1 200")
        assert server.wait(20) == 0
        assert server.stderr.read() == b""
