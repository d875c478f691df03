"""Pages and decisions, alone and while 300 phones upload slowly."""

import multiprocessing
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from urllib.parse import urlsplit

from benchmarks.speed.meter import Table, repeat
from benchmarks.speed.tool import expect
from benchmarks.speed.walkaround import Walkaround, api, slug

PHONES = 300
# Each sends a 3 MB photo at 14 KB a second, a packet at a time.
PHOTO_BYTES, PACKET_BYTES, PACKETS_A_SECOND = 3_000_000, 1400, 10
SECONDS = 4


def beside(table: Table, tool: Walkaround, size: int) -> None:
    reviewer = tool.reviewer(0)
    operations: dict[str, Callable[[], object]] = {
        "`/healthz`": partial(tool.admin.call, "GET", "/healthz"),
        "Labelling page": partial(tool.admin.call, "GET", f"/projects/{slug(size)}/renderings/label/"),
        "Next item + decision": lambda: tool.decide(reviewer, tool.take(reviewer, size)),
    }
    for phones in (0, PHONES):
        with _uploading(tool, size, phones):
            for name, operation in operations.items():
                figure = repeat(tool, operation, count=150, seconds=SECONDS, tail=True)
                table.add(f"{name}, beside {phones} slow phones", tool, size, figure)


@contextmanager
def _uploading(tool: Walkaround, size: int, count: int) -> Iterator[None]:
    address = urlsplit(tool.server.url)
    head = (
        f"POST {api(size)}/imports/ HTTP/1.1\r\nHost: {address.netloc}\r\n"
        f"Authorization: {tool.admin.headers['Authorization']}\r\nContent-Length: {PHOTO_BYTES}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\n\r\n"
        '--b\r\nContent-Disposition: form-data; name="files"; filename="photo.jpg"\r\n\r\n'
    )
    phones = [socket.create_connection((address.hostname, address.port)) for _ in range(count)]
    for phone in phones:
        phone.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        # Enough that it waits on disk, as it does for most of its time.
        phone.sendall(head.encode() + bytes(200_000))
    # In a process of its own, so that it takes no turns with the client that is timed.
    sender = multiprocessing.get_context("fork").Process(target=_trickle, args=[phones])
    sender.start()
    try:
        time.sleep(2)
        yield
        expect("Uploads still under way", (sender.is_alive(), sum(map(_unanswered, phones))), (True, count))
    finally:
        sender.kill()
        sender.join()
        for phone in phones:
            phone.close()


def _trickle(phones: list[socket.socket]) -> None:
    turns = [phones[start::20] for start in range(20)]
    due = time.monotonic()
    while True:
        for turn in turns:
            for phone in turn:
                phone.sendall(bytes(PACKET_BYTES))
            due += 1 / PACKETS_A_SECOND / len(turns)
            time.sleep(max(due - time.monotonic(), 0))


def _unanswered(phone: socket.socket) -> bool:
    with suppress(ConnectionError):
        try:
            phone.recv(1, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return True
    return False
