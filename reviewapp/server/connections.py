"""gunicorn's ASGI worker, with the limits on connections that it lacks."""

import asyncio
import json
import resource
from typing import Any

from gunicorn.asgi.protocol import ASGIProtocol
from gunicorn.workers import gasgi

# In each process. A connection takes two files: its socket and its spool.
MOST, OPEN_FILES = 1000, 10_240
# For a request's headers, between two parts of its body, and between two requests.
SILENT_SECONDS = 60
# A program that reads an export may stop to work on what it has.
UNREAD_SECONDS = 600
# A body of which less comes in this time is read only that often. It fits the system's smallest buffer.
TRICKLE_BYTES, TRICKLE_SECONDS = 48_000, 0.5

_REASON = json.dumps({"detail": "The server has too many connections. Try again in a moment."})
CROWDED = (
    "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 5\r\nConnection: close\r\n"
    f"Content-Type: application/json\r\nContent-Length: {len(_REASON)}\r\n\r\n{_REASON}"
).encode()


def allow_open_files() -> None:
    """The usual limit is 1,024 until a program asks for more."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(OPEN_FILES, hard)), hard))


def limit() -> int:
    return min(MOST, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 3)


class Connection(ASGIProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        # So that `pause_writing` is called whenever anything at all is unsent.
        transport.set_write_buffer_limits(high=0)
        # gunicorn's own timer starts only after the first answer.
        self._timer = self.worker.loop.call_later(SILENT_SECONDS, transport.abort)
        self.app, self.requests = self._serve, 0
        self._since, self._arrived = 0.0, 0
        self.worker.connections.add(self)
        if self.worker.nr_conns > limit():
            transport.write(CROWDED)
            transport.close()

    async def _serve(self, *arguments: Any) -> None:
        self._timer.cancel()
        self._since, self._arrived = self.worker.loop.time(), 0
        self.requests += 1
        try:
            await self.worker.asgi(*arguments)
        finally:
            self.requests -= 1

    def data_received(self, data: bytes) -> None:
        """Waking for every packet of 300 phones would take a quarter of a core from the pages."""
        super().data_received(data)
        self._arrived += len(data)
        now = self.worker.loop.time()
        if self.requests and now >= self._since + TRICKLE_SECONDS:
            # A pause that gunicorn has begun is not ours to end.
            if self._arrived < TRICKLE_BYTES and self.transport.is_reading():
                self.transport.pause_reading()
                self.worker.loop.call_later(TRICKLE_SECONDS, self.transport.resume_reading)
            self._since, self._arrived = now, 0

    def pause_writing(self) -> None:
        super().pause_writing()
        self._timer.cancel()
        self._timer = self.worker.loop.call_later(UNREAD_SECONDS, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._timer.cancel()

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        self._timer.cancel()
        self.worker.connections.discard(self)


class Worker(gasgi.ASGIWorker):
    def init_process(self) -> None:
        self.connections: set[Connection] = set()
        allow_open_files()
        # It has no setting or method for this.
        gasgi.ASGIProtocol = Connection
        super().init_process()

    def handle_exit_signal(self) -> None:
        """It waits for all connections, so those that browsers keep for later are closed first."""
        super().handle_exit_signal()
        for server in self.servers:
            server.close()
        for connection in self.connections:
            if not connection.requests:
                connection.transport.close()
