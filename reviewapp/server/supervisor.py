"""Keeps the database, the web server and the workers running, and stops them together."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn, Protocol

from reviewapp.base import home
from reviewapp.base.errors import SetupError
from reviewapp.base.postgres.tether import CODE_ROOT, Tether

GRACE_SECONDS = 3
STOPPING_SECONDS = 10
LONGEST_PAUSE_SECONDS = 30


class Service(Protocol):
    def alive(self) -> bool: ...
    def start(self) -> None: ...


class Process(Service, Protocol):
    def terminate(self) -> None: ...
    def kill(self) -> None: ...


class Child:
    """A program in a session of its own, which dies as a whole with it or with this process."""

    def __init__(self, command: list[str], variables: dict[str, str]) -> None:
        self._command = command
        # Children start in another folder, where a relative WALKAROUND_HOME would mean something else.
        self._variables = variables | {"WALKAROUND_HOME": str(home.location())}
        self._running: tuple[Tether, subprocess.Popen[bytes]] | None = None

    def alive(self) -> bool:
        return self._running is not None and self._running[1].poll() is None

    def start(self) -> None:
        self.kill()
        process = subprocess.Popen(
            self._command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            cwd=CODE_ROOT,
            env=os.environ | self._variables,
            start_new_session=True,
        )
        self._running = Tether("kill", "-s", "KILL", "--", f"-{process.pid}"), process

    def take_over(self) -> NoReturn:
        """Run it in place of this process, so that signals and its exit status pass straight through."""
        os.chdir(CODE_ROOT)
        os.execve(self._command[0], self._command, os.environ | self._variables)

    def terminate(self) -> None:
        if self._running:
            self._running[1].terminate()

    def kill(self) -> None:
        if self._running:
            tether, process = self._running
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            tether.cut()
            process.wait()
            self._running = None


def stop(children: Sequence[Process]) -> None:
    """Ask them all to finish, then kill what is left. An unfinished job is taken up at the next start."""
    for child in children:
        child.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline and any(child.alive() for child in children):
        time.sleep(0.02)
    for child in children:
        child.kill()


@dataclass
class Watch:
    """Restarts a service: at once the first time, then less and less often while it keeps dying."""

    name: str
    service: Service
    say: Callable[[str], None]
    pause: float = 0
    restarted_at: float = 0

    def check(self, now: float) -> None:
        if self.service.alive():
            if now - self.restarted_at > LONGEST_PAUSE_SECONDS:
                self.pause = 0
        elif now >= self.restarted_at + self.pause:
            self.say(f"{self.name} stopped; starting it again.")
            self.restarted_at = now
            self.pause = min(max(1, 2 * self.pause), LONGEST_PAUSE_SECONDS)
            try:
                self.service.start()
            except (SetupError, OSError) as error:
                self.say(str(error))


def keep(services: Mapping[str, Service], say: Callable[[str], None]) -> NoReturn:
    watches = [Watch(name, service, say) for name, service in services.items()]
    while True:
        time.sleep(0.25)
        for watch in watches:
            watch.check(time.monotonic())


def stop_on_signals() -> None:
    """Turn SIGINT and SIGTERM into one KeyboardInterrupt."""
    deaf_until = 0.0

    def interrupt(*_: object) -> None:
        # A second Ctrl-C must not break off the stopping that the first began. It counts again later,
        # because Python drops an exception that lands in a destructor.
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + STOPPING_SECONDS
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
