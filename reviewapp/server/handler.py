"""Django's ASGI handler, with the views on a fixed set of threads.

The event loop receives a request whole before it takes a thread, and sends the answer once the thread is
free, so a slow client holds none. Django's own handler starts a thread for each request, and with it a
database connection that has prepared nothing. It also reads a streamed export into memory.
"""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from io import BytesIO
from typing import IO, Any, TypeVar

from asgiref.sync import sync_to_async
from django.conf import settings
from django.core import signals
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse

from ml import memory_budget
from reviewapp.base import outages
from reviewapp.server import arrivals, middleware, spool
from reviewapp.server.arrivals import Arrival, Receive

T = TypeVar("T")

# Closing a connection on unread data resets it, and a client that is still sending would miss its refusal.
LINGER_SECONDS = 5
# The threads that may decode large files, or wait for the memory to. With `?wait=`'s, two are left for pages.
PLACES = 2


class _Repeatable(ASGIRequest):
    def close(self) -> None:
        """Its body stays open, so that the view can be run again."""
        HttpRequest.close(self)


class Handler(ASGIHandler):
    chunk_size = 2**18

    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._threads = ThreadPoolExecutor(settings.WEB_THREADS)
        # Pages need not wait behind uploads that arrive all at once.
        self._uploads = asyncio.Semaphore(settings.WEB_THREADS - 2)
        self._places, self._line = threading.Semaphore(PLACES), asyncio.Lock()

    async def __call__(self, scope: Any, receive: Receive, send: Any) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        head, unreadable = self.create_request(scope, BytesIO())
        if head is None:
            assert unreadable
            await self.send_response(unreadable, send)
            return
        with Arrival(head, receive) as arrival, suppress(RequestAborted):
            await self._send(await _to_its_end(self._answer(head, arrival)), receive, send)
        with suppress(TimeoutError):
            async with asyncio.timeout(LINGER_SECONDS):
                await arrival.discard_the_rest()

    async def _answer(self, head: ASGIRequest, arrival: Arrival) -> HttpResponseBase:
        if refusal := middleware.refusal(head):
            return refusal
        try:
            if arrival.is_large:
                arrival.from_stranger = not await self._in_thread(arrivals.sender_is_known, head)
                if arrival.from_stranger and arrival.length > arrivals.STRANGER_BYTES:
                    # The view turns it down without reading: by its credentials, or by its length.
                    return await self._in_thread(self._respond, head)
            body: IO[bytes] = await self.read_body(arrival.receive)
        except Exception as error:
            if outage := arrival.stopped_by or outages.behind(error):
                return outages.response(head, outage)
            raise
        try:
            return await self._run_in_turn(head, body)
        finally:
            if arrival.is_large:
                # Freeing a file of gigabytes takes seconds.
                await asyncio.to_thread(body.close)
            else:
                body.close()

    async def _run_in_turn(self, head: ASGIRequest, body: IO[bytes]) -> HttpResponseBase:
        with memory_budget.request(self._places) as request:
            response = await self._run(head, body)
            if request.turned_away and await self._admitted(request):
                response = await self._run(head, body)
        if request.turned_away:
            logging.getLogger("django.request").error(outages.NO_MEMORY.title)
        return response

    async def _run(self, head: ASGIRequest, body: IO[bytes]) -> HttpResponseBase:
        body.seek(0)
        async with self._uploads if middleware.is_upload(head) else nullcontext():
            return await self._in_thread(self._respond, _Repeatable(head.scope, body))

    async def _admitted(self, request: memory_budget.Request) -> bool:
        """Waits for a place among the requests that decode large files, in turn and without a thread."""
        with suppress(TimeoutError):
            async with asyncio.timeout(memory_budget.REQUEST_SECONDS), self._line:
                while not request.admit():
                    await asyncio.sleep(0.05)
        return request.admitted

    def _respond(self, request: ASGIRequest) -> HttpResponseBase:
        signals.request_started.send(sender=type(self), scope=request.scope)
        response = self.get_response(request)
        if request.method == "HEAD":
            response.close()
            return _without_body(response)
        if response.streaming:
            return response
        response.close()
        return spool.on_disk_if_large(response)

    async def _send(self, response: HttpResponseBase, receive: Receive, send: Any) -> None:
        if not isinstance(response, StreamingHttpResponse):
            await self.send_response(response, send)
            return
        if isinstance(response, FileResponse):
            response.block_size = self.chunk_size
        # The server drops what is sent to a client that has gone, so an export would run to its end.
        gone = asyncio.ensure_future(self.listen_for_disconnect(receive))
        response.streaming_content = self._pieces(iter(response), gone)
        try:
            await self.send_response(response, send)
        finally:
            gone.cancel()
            await self._in_thread(response.close)

    async def _pieces(self, pieces: Iterator[bytes], gone: asyncio.Future[None]) -> AsyncIterator[bytes]:
        """Each is made on whichever thread is free, so a stream must hold no transaction or cursor."""
        while (piece := await self._in_thread(next, pieces, None)) is not None:
            if gone.done():
                gone.result()
            yield piece

    async def _in_thread(self, function: Callable[..., T], *arguments: Any) -> T:
        return await sync_to_async(function, thread_sensitive=False, executor=self._threads)(*arguments)


async def _to_its_end(work: Awaitable[T]) -> T:
    """gunicorn cancels a request whose client has gone, but cannot stop the thread of its view.

    That thread would lose its body, and might then take a place that nobody gives back.
    """
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise


def _without_body(response: HttpResponseBase) -> HttpResponse:
    """gunicorn would drop it too, but with a warning for each of a monitor's calls."""
    empty = HttpResponse(status=response.status_code)
    empty.headers, empty.cookies = response.headers, response.cookies
    return empty
