"""The private PostgreSQL cluster, which runs for as long as any process is using it.

Three file locks say what is going on, and the kernel drops each when its holders die:
everyone using the cluster shares `users`; whoever starts or stops it holds `control`; and PostgreSQL's
processes inherit a lock on their own folder, which unlike a process number is never stale.
"""

import fcntl
import hashlib
import os
import shutil
import signal
import stat
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from psycopg import pq
from psycopg.conninfo import make_conninfo

from reviewapp.base.errors import SetupError
from reviewapp.base.home import prepare, secret
from reviewapp.base.postgres import binaries, initdb
from reviewapp.base.postgres.tether import Tether

SOCKET = ".s.PGSQL.5432"
LONGEST_SOCKET_PATH = 100
PATIENCE_SECONDS = 120
# Given at each start, so that they hold for a cluster that an earlier release made.
OPTIONS = [
    # Enough for all the processes of the largest machine: see `sizing`.
    "--max_connections=150",
    # Else its statistics lie under /dev/shm, and once systemd has emptied that at logout, nobody can connect.
    "--min_dynamic_shared_memory=64MB",
]


class Cluster:
    def __init__(self, home: Path) -> None:
        self.home = home.resolve()
        self.folder = self.home / "postgres"
        self.log = self.home / "postgres.log"
        name = hashlib.sha256(bytes(self.home)).hexdigest()[:16]
        # Not TMPDIR, which may itself be too long, or differ between two commands.
        self._shortcut = Path(f"/tmp/walkaround-{os.geteuid()}-{name}/postgres")
        # libpq reads a comma as the start of a second host.
        fits = len(bytes(self.folder / SOCKET)) <= LONGEST_SOCKET_PATH and "," not in str(self.folder)
        self._host = self.folder if fits else self._shortcut

    def connection(self) -> dict[str, str]:
        """libpq's keywords for this cluster, whether or not it is running."""
        password = secret("database", self.home)
        return {"host": str(self._host), "dbname": initdb.DATABASE, "user": initdb.ROLE, "password": password}

    @contextmanager
    def running(self) -> Iterator[None]:
        """Create and start the cluster if need be. The last process to leave, or be killed, stops it."""
        prepare(self.home)
        tether = Tether(sys.executable, "-m", __name__, str(self.home))
        try:
            with _locked(self.home / "postgres-users.lock", fcntl.LOCK_SH):
                self.start()
                yield
        finally:
            self.stop_if_unused()
            tether.cut()

    def alive(self) -> bool:
        return _held(self.folder)

    def start(self) -> None:
        """Return once the cluster accepts connections. For use inside `running`."""
        with _locked(self.home / "postgres-control.lock", fcntl.LOCK_EX):
            connection = self.connection()
            if not (self.folder / "PG_VERSION").exists():
                initdb.create_cluster(self.folder, connection["password"])
            if self._host == self._shortcut:
                self._make_shortcut()
            address = make_conninfo(**connection, connect_timeout=5).encode()
            deadline = time.monotonic() + PATIENCE_SECONDS
            launched = False
            while pq.PGconn.ping(address) != pq.Ping.OK:
                if time.monotonic() > deadline:
                    raise SetupError(f"PostgreSQL does not answer. Its log is {self.log}.")
                if not self.alive():
                    if launched:
                        reason = binaries.complaint(self.log.read_text(errors="replace"))
                        raise SetupError(f"PostgreSQL did not start: {reason} (its log is {self.log}).")
                    self._launch()
                    launched = True
                time.sleep(0.02)

    def stop_if_unused(self) -> None:
        with _locked(self.home / "postgres-control.lock", fcntl.LOCK_EX):
            if _held(self.home / "postgres-users.lock"):
                return
            deadline = time.monotonic() + PATIENCE_SECONDS
            while self.alive() and time.monotonic() < deadline:
                # Repeated, because a server that is only just starting has not written its number yet.
                with suppress(FileNotFoundError, ProcessLookupError, ValueError):
                    number = (self.folder / "postmaster.pid").read_text().partition("\n")[0]
                    os.kill(int(number), signal.SIGINT)
                time.sleep(0.02)
            if _is_private(self._shortcut.parent):
                shutil.rmtree(self._shortcut.parent)

    def _launch(self) -> None:
        programs = binaries.folder(int((self.folder / "PG_VERSION").read_text()))
        with binaries.handed_over(self.folder) as (descriptor, path), self.log.open("ab") as log:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            # Left by a crash. PostgreSQL would believe them if their number had gone to another process.
            for name in ("postmaster.pid", f"{SOCKET}.lock"):
                (self.folder / name).unlink(missing_ok=True)
            server = subprocess.Popen(
                [programs / "postgres", "-D", path, *OPTIONS],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[descriptor],
                start_new_session=True,
                **binaries.process_options(),
            )
        threading.Thread(target=server.wait, daemon=True).start()

    def _make_shortcut(self) -> None:
        self._shortcut.parent.mkdir(mode=0o700, exist_ok=True)
        if not _is_private(self._shortcut.parent):
            raise SetupError(
                f"{self._shortcut.parent} is open to another account. "
                "Remove it, or choose a shorter path for WALKAROUND_HOME."
            )
        if not self._shortcut.is_symlink():
            self._shortcut.symlink_to(self.folder)


@contextmanager
def _locked(path: Path, how: int) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, how)
        try:
            yield
        finally:
            # Closing would not be enough if a forked process still had the file open.
            fcntl.flock(file, fcntl.LOCK_UN)


def _held(path: Path) -> bool:
    """Whether any process has a lock on this file or folder."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def _is_private(folder: Path) -> bool:
    try:
        found = folder.lstat()
    except FileNotFoundError:
        return False
    return found.st_mode & ~stat.S_ISGID == stat.S_IFDIR | 0o700 and found.st_uid == os.geteuid()


if __name__ == "__main__":
    Cluster(Path(sys.argv[1])).stop_if_unused()
