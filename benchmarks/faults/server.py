"""A `walkaround serve` that is started again after it is killed, as a service manager would."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import psycopg
from psycopg.conninfo import make_conninfo

from benchmarks.faults.installation import Installation, until
from benchmarks.speed.tool import WrongResult
from reviewapp.base.postgres.cluster import Cluster

READY = "is running at"


class Server:
    def __init__(self, installation: Installation, port: int, log: Path) -> None:
        self.installation, self.port, self.log = installation, port, log
        self.url = f"http://127.0.0.1:{port}"
        self.start()

    def start(self) -> None:
        self.log.touch()
        starts = self.log.read_text().count(READY)
        self._process = self.installation.start("serve", f"--port={self.port}", log=self.log)
        # Its own word, since whatever answers on the port could be some other program.
        until("serve", lambda: self.process and self.log.read_text().count(READY) > starts)

    @property
    def process(self) -> psutil.Process:
        if self._process.poll() is not None:
            raise WrongResult(f"serve stopped by itself: see {self.log}")
        return psutil.Process(self._process.pid)

    def children(self, word: str) -> list[psutil.Process]:
        """Those with this word in their command line."""
        found = []
        for child in self.process.children():
            with suppress(psutil.NoSuchProcess):
                if word in " ".join(child.cmdline()):
                    found.append(child)
        return found

    def kill(self) -> None:
        started = self.process.children(recursive=True)
        self._process.kill()
        self._process.wait()
        until("what serve started to end with it", lambda: not any(map(_lives, started)))

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()

    def query(self, statement: str) -> list[tuple[Any, ...]] | None:
        """None while the database is down."""
        address = make_conninfo(**Cluster(self.installation.home).connection())
        with suppress(psycopg.OperationalError), psycopg.connect(address, autocommit=True) as database:
            return database.execute(statement).fetchall()
        return None


def _lives(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
