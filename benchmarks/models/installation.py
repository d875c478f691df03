"""One program with a data folder of its own, and what its processes cost."""

import resource
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import psutil

from benchmarks import release
from benchmarks.speed import meter, server
from benchmarks.speed.tool import Client
from benchmarks.speed.walkaround import OPEN_JOBS


class Measurement(NamedTuple):
    value: float
    unit: str

    def __str__(self) -> str:
        return f"{self.value:,.{0 if self.value >= 20 else 2}f} {self.unit}"


Measurements = Iterator[tuple[str, Measurement]]


@dataclass(frozen=True)
class Installation:
    code: Path
    home: Path

    @classmethod
    def new(cls, code: Path, home: Path, weights: Path) -> Self:
        home.mkdir()
        weights.mkdir(parents=True, exist_ok=True)
        (home / "weights").symlink_to(weights)
        installation = cls(code, home)
        installation.command("fetchweights")
        return installation

    @property
    def is_release(self) -> bool:
        return self.code != release.REPOSITORY

    def command(self, *arguments: object) -> str:
        return server.command(self.home, *arguments, code=self.code)

    def timed(self, *arguments: object) -> tuple[Measurement, Measurement]:
        """A command's processor time and its duration. With no server running, it does its jobs itself."""
        cpu, start = _ended_children_seconds(), time.perf_counter()
        self.command(*arguments)
        seconds = time.perf_counter() - start
        return Measurement(_ended_children_seconds() - cpu, "CPU s"), Measurement(seconds, "s")

    @contextmanager
    def serving(self) -> Iterator["Serving"]:
        token = self.command("adduser", "admin", "--role=admin", "--token").split()[-1]
        with server.running(self.home, code=self.code) as running, Client(running.url) as client:
            client.headers["Authorization"] = f"Bearer {token}"
            yield Serving(running, client)


@dataclass(frozen=True)
class Serving:
    server: server.Server
    client: Client

    def settle(self) -> None:
        """Wait until no job is open and the processes are quiet."""
        with self.server.database() as database:
            for _ in server.patiently("the workers"):
                before = meter.cpu_seconds([self.server.process])
                time.sleep(0.5)
                quiet = meter.cpu_seconds([self.server.process]) - before < 0.05
                if quiet and not database.execute(OPEN_JOBS).fetchall():
                    return

    def cpu(self, work: Callable[[], object], count: int) -> Measurement:
        """Of the web server, the workers and PostgreSQL together, for each of `count` things."""
        self.settle()
        before = meter.cpu_seconds([self.server.process])
        work()
        self.settle()
        return Measurement((meter.cpu_seconds([self.server.process]) - before) / count, "CPU s")

    def peak_memory(self, work: Callable[[], object]) -> Measurement:
        """The highest total PSS of all processes, sampled twice a second."""
        samples, done = [self._memory()], threading.Event()

        def sample() -> None:
            while not done.wait(0.5):
                samples.append(self._memory())

        threading.Thread(target=sample, daemon=True).start()
        try:
            work()
        finally:
            done.set()
        return Measurement(max(samples), "GB")

    def _memory(self) -> float:
        total = 0
        for process in (self.server.process, *self.server.process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
        return total / 1e9


def _ended_children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
