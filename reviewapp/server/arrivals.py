"""The limits on a request's body while it arrives, which is before any view has seen the request."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, ClassVar, Self

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.middleware import SessionMiddleware
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponse
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from reviewapp.accounts.authentication import BearerToken
from reviewapp.base.outages import NO_ROOM, Outage
from reviewapp.server import middleware, spool

Receive = Callable[[], Awaitable[Any]]

# Without an account: one request, which is enough for a driver's photo, and all those of a process together.
STRANGER_BYTES, STRANGERS_BYTES = 101 * 10**6, 2 * 10**9
# A body has this long, and a second more for each so many bytes that have come.
SECONDS, BYTES_A_SECOND = 600, 1000

TOO_SLOW = Outage(408, 5, "The request arrived too slowly", "Try again on a better connection.")
CROWDED = Outage(503, 30, "Too many uploads are under way", "Try again in a moment.")


def sender_is_known(request: HttpRequest) -> bool:
    """Whether it has a token or a session. What its sender may do is for the view to say."""
    close_old_connections()
    with suppress(AuthenticationFailed):
        if BearerToken().authenticate(Request(request)):
            return True
    SessionMiddleware(lambda _: HttpResponse()).process_request(request)
    return auth.get_user(request).is_authenticated


class Arrival:
    """Watches a body on its way to Django, which spools it. It counts against the limits until its exit."""

    # The bytes that have come, and not those announced, which cost a sender nothing.
    _from_strangers: ClassVar[int] = 0

    def __init__(self, head: HttpRequest, receive: Receive) -> None:
        self.length = middleware.announced_length(head)
        self.is_large = self.length > settings.FILE_UPLOAD_MAX_MEMORY_SIZE
        self.from_stranger = False
        self.stopped_by: Outage | None = None
        self._receive, self._start, self._received, self._more = receive, time.monotonic(), 0, True
        self._room_checked_at = -spool.CHECK_BYTES

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.from_stranger:
            Arrival._from_strangers -= self._received

    async def receive(self) -> Any:
        """Past a limit it says that the client has gone, so that Django drops what it has."""
        self.stopped_by = self._limit_passed()
        if self.stopped_by:
            return {"type": "http.disconnect"}
        message = await self._receive()
        if message["type"] == "http.disconnect":
            # Either that, or the server has given up on a silent client.
            self.stopped_by = TOO_SLOW
        size, self._more = len(message.get("body", b"")), message.get("more_body", False)
        self._received += size
        if self.from_stranger:
            Arrival._from_strangers += size
        return message

    async def discard_the_rest(self) -> None:
        while self._more:
            self._more = (await self._receive()).get("more_body", False)

    def _limit_passed(self) -> Outage | None:
        if time.monotonic() > self._start + SECONDS + self._received / BYTES_A_SECOND:
            return TOO_SLOW
        if self.from_stranger and Arrival._from_strangers >= STRANGERS_BYTES:
            return CROWDED
        if self.is_large and self._received >= self._room_checked_at + spool.CHECK_BYTES:
            self._room_checked_at = self._received
            # Django copies the files out of the body.
            if not spool.has_room(2 * self.length - self._received):
                return NO_ROOM
        return None
