"""A real `walkaround serve` on loopback, with default settings and a data folder of its own."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
import psutil
import psycopg
from psycopg.conninfo import make_conninfo

from benchmarks.speed.tool import Client, WrongResult
from reviewapp.base.postgres.cluster import Cluster
from reviewapp.base.postgres.tether import CODE_ROOT

PATIENCE_SECONDS = 600


def _environment(home: Path, code: Path) -> dict[str, str]:
    # The caller's own settings must neither change the figures nor lead the benchmark into their database.
    ours = ("WALKAROUND_", "DATABASE_URL", "CELERY_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {"WALKAROUND_HOME": str(home), "PYTHONPATH": str(code)}


def patiently(what: str) -> Iterator[None]:
    """Paces a polling loop, and ends it with an error if it goes on too long."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.05)
    raise WrongResult(f"Gave up waiting for {what}")


def command(home: Path, *arguments: object, code: Path = CODE_ROOT) -> str:
    words = [sys.executable, str(code / "manage.py"), *map(str, arguments)]
    done = subprocess.run(words, env=_environment(home, code), capture_output=True, text=True)
    if done.returncode:
        raise WrongResult(f"walkaround {arguments[0]} failed: {done.stderr}")
    return done.stdout


def filling(home: Path, function: str, *arguments: object, module: str = "filling") -> str:
    """Call a function of one of the modules that run inside Django."""
    code = f"from benchmarks.speed import {module}; {module}.{function}(*{arguments!r})"
    return command(home, "shell", "--no-imports", "--command", code)


@dataclass(frozen=True)
class Server:
    home: Path
    url: str
    process: psutil.Process
    start_seconds: float

    def command(self, *arguments: object) -> str:
        return command(self.home, *arguments)

    def filling(self, function: str, *arguments: object, module: str = "filling") -> str:
        return filling(self.home, function, *arguments, module=module)

    def database(self) -> psycopg.Connection:
        return psycopg.connect(make_conninfo(**Cluster(self.home).connection()), autocommit=True)

    def children(self, word: str) -> list[psutil.Process]:
        """Those of `serve`'s children with this word in their command line."""
        return [child for child in self.process.children() if word in " ".join(child.cmdline()[:4])]


@contextmanager
def running(home: Path, code: Path = CODE_ROOT) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    client, start = Client(url), time.perf_counter()
    words = [sys.executable, str(code / "manage.py"), "serve", f"--port={port}"]
    with client, subprocess.Popen(words, env=_environment(home, code), stdout=subprocess.DEVNULL) as process:
        try:
            for _ in patiently("serve"):
                if process.poll() is not None:
                    raise WrongResult("serve did not start, for the reason above")
                with suppress(httpx2.TransportError):
                    if client.get("/healthz").is_success:
                        break
            yield Server(home, url, psutil.Process(process.pid), time.perf_counter() - start)
        finally:
            process.terminate()
            # After Ctrl-C, Popen would not wait, and the data folder would go while PostgreSQL runs in it.
            process.wait()
