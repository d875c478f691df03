"""The memory that decoding may take, shared by all threads and processes of an installation.

    @memory_budget.limited
    def thumbnail(file):
        memory_budget.take(file.size)
        image = Image.open(BytesIO(file.read()))
        memory_budget.take(4 * image.width * image.height)
        ...

A file tells what it needs only once some of it has been read. To wait then, holding that much, could
deadlock. So a function that cannot have more at once gives back all that it has, waits for the whole amount
and runs again from its start. It must change nothing before its last `take`.

The budget is cut into units, each a locked byte of one file, so that a process that dies gives its own back.
"""

import fcntl
import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

UNIT = 16_000_000
# Work that needs more is large. This much is kept from large work, so that photos never wait for it.
ORDINARY = 16 * UNIT
# The most that one piece of work can have, and all large ones together.
LARGEST = 64 * UNIT
# Less is not counted, which spares small files the system calls.
NEGLIGIBLE = 4_000_000
# How long a request waits, and how long a job or a command.
REQUEST_SECONDS, JOB_SECONDS = 120, 900
POLL_SECONDS = 0.005

_UNITS = range((ORDINARY + LARGEST) // UNIT)
_LARGE_UNITS = _UNITS[ORDINARY // UNIT :]
# One waiter of each kind collects units at a time. Two could each get half of what they need.
_ORDINARY_TURN, _LARGE_TURN = len(_UNITS), len(_UNITS) + 1


class Busy(Exception):
    """There is no memory for this work at present."""


class _StartAgain(BaseException):
    """Not an Exception, so that it passes the handlers that turn a decoder's errors into refusals."""


class _Locks:
    """The system keeps processes apart, and `_ours` keeps this process's threads apart."""

    def __init__(self) -> None:
        self.descriptor: int | None = None
        self._ours: set[int] = set()
        self._guard = threading.Lock()

    def acquire(self, byte: int) -> bool:
        with self._guard:
            if byte in self._ours:
                return False
            self._ours.add(byte)
        try:
            self._set(byte, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            self._ours.remove(byte)
            return False
        return True

    def release(self, held: Iterable[int]) -> None:
        for byte in held:
            self._set(byte, fcntl.LOCK_UN)
            self._ours.remove(byte)

    def _set(self, byte: int, operation: int) -> None:
        if self.descriptor is not None:
            fcntl.lockf(self.descriptor, operation, 1, byte)


@dataclass
class Request:
    """Once it has a place among those that wait for large work, it keeps it for all of its files."""

    places: threading.Semaphore
    admitted: bool = False
    # Its work has raised Busy for want of a place.
    turned_away: bool = False
    guard: threading.Lock = field(default_factory=threading.Lock)

    def admit(self) -> bool:
        with self.guard:
            self.admitted = self.admitted or self.places.acquire(blocking=False)
            self.turned_away = not self.admitted
            return self.admitted


@dataclass
class _Holding:
    wanted: int = 0
    units: set[int] = field(default_factory=set)

    def covers(self, amount: int) -> bool:
        return amount <= NEGLIGIBLE or len(self.units) >= _count(amount)

    def collect(self, amount: int, seconds: float) -> bool:
        """Whether it got that much in time. If not, it is left with odd units, and has to give them back."""
        large, request, deadline = amount > ORDINARY, _request.get(), time.monotonic() + seconds
        # One that was turned away fails as a whole, so its other threads must not undo that.
        if large and request and (request.turned_away or not request.admit()):
            return False
        turn, allowed = (_LARGE_TURN, _LARGE_UNITS) if large else (_ORDINARY_TURN, _UNITS)
        # Requests ask for their turn more often than jobs, and so mostly go first.
        if not _poll(lambda: _locks.acquire(turn), deadline, POLL_SECONDS * (1 if request else 10)):
            return False
        try:
            if not _poll(lambda: self._fill(allowed, _count(amount)), deadline, POLL_SECONDS):
                return False
        finally:
            _locks.release([turn])
        self.give_back(self.units.difference(allowed))
        return True

    def _fill(self, allowed: range, count: int) -> bool:
        missing = count - len(self.units.intersection(allowed))
        for unit in allowed:
            if missing > 0 and _locks.acquire(unit):
                self.units.add(unit)
                missing -= 1
        return missing <= 0

    def give_back(self, units: set[int]) -> None:
        self.units = self.units - units
        _locks.release(units)


_locks = _Locks()
_request = ContextVar[Request | None]("request", default=None)
_holding = ContextVar[_Holding | None]("holding", default=None)


def _present() -> _Holding:
    holding = _holding.get()
    assert holding, "Only a `limited` function can take memory."
    return holding


def _count(amount: int) -> int:
    return math.ceil(min(amount, LARGEST) / UNIT)


def _poll(done: Callable[[], bool], deadline: float, longest_pause: float) -> bool:
    """Waiting in the system's lock call would leave no way out if its holder were suspended."""
    pause = 0.0001
    while not done():
        if time.monotonic() >= deadline:
            return False
        time.sleep(pause := min(2 * pause, longest_pause))
    return True


def share(file: Path) -> None:
    """Have one budget with all processes that name this file. Otherwise a process has its own."""
    _locks.descriptor = os.open(file, os.O_RDWR | os.O_CREAT, 0o600)


@contextmanager
def request(places: threading.Semaphore) -> Iterator[Request]:
    """Someone waits for this block. Its large work needs one of the `places`, or else raises Busy at once."""
    token = _request.set(this := Request(places))
    try:
        yield this
    finally:
        _request.reset(token)
        if this.admitted:
            places.release()


def is_turned_away() -> bool:
    """Whether the present request found no place, and so will wait for one and be run again."""
    return bool((request := _request.get()) and request.turned_away)


def is_admitted() -> bool:
    """Whether the present request has a place. At the start of its view, that means that it is run again."""
    return bool((request := _request.get()) and request.admitted)


def inherited() -> Callable[[], object]:
    """An `initializer` for a pool of threads, which makes their work part of the present request, if any."""
    return partial(_request.set, _request.get())


def limited(work: Callable[P, T]) -> Callable[P, T]:
    """For a function that calls `take`. Of several that call each other, the outermost is run again."""

    @wraps(work)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        if holding := _holding.get():
            before = holding.wanted
            try:
                return work(*args, **kwargs)
            finally:
                holding.wanted = before
        token = _holding.set(holding := _Holding())
        try:
            while True:
                try:
                    return work(*args, **kwargs)
                except _StartAgain as again:
                    (amount,) = again.args
                # Only here, since the exception kept the function's variables alive.
                holding.wanted = 0
                holding.give_back(holding.units)
                if not holding.collect(amount, REQUEST_SECONDS if _request.get() else JOB_SECONDS):
                    raise Busy("too many large files are being decoded")
        finally:
            holding.give_back(holding.units)
            _holding.reset(token)

    return run


def take(amount: float) -> None:
    """Count these bytes until the `limited` function returns.

    Work that asks for more than LARGEST is given that, and so runs while no other large work does.
    """
    holding = _present()
    holding.wanted += math.ceil(amount)
    if not (holding.covers(holding.wanted) or holding.collect(holding.wanted, POLL_SECONDS)):
        raise _StartAgain(holding.wanted)


def take_or_excess(amount: float) -> str:
    """Like `take`, but if the work would then be past LARGEST, it takes nothing and says so."""
    if not (reason := excess(_present().wanted + amount)):
        take(amount)
    return reason


def excess(amount: float) -> str:
    """Why work of this size is refused, if it is."""
    if amount <= LARGEST:
        return ""
    megabytes = math.ceil(amount / 10**6)
    return f"it would take {megabytes:,} MB of memory, and the limit is {LARGEST // 10**6:,} MB"
