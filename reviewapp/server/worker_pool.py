"""Imports torch and every job's code once, forks workers that share that memory, and adds more under load.

This process never runs a network, since OpenMP's threads and CUDA do not survive a fork.
"""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing.process import BaseProcess
from pathlib import Path

from django.db import DatabaseError, InterfaceError, connections
from django.utils.module_loading import import_string

from ml.runtime import threads
from reviewapp.jobs import registry
from reviewapp.jobs.models import Job
from reviewapp.jobs.registry import Lane
from reviewapp.projects.models import Project
from reviewapp.projects.workflow import all_workflows
from reviewapp.server import supervisor, worker
from reviewapp.server.worker_processes import Staffing

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.25
# A spare worker has to load its networks, which a moment's wait does not repay.
PATIENCE_SECONDS = 0.7
# What each worker would otherwise import for itself, as it starts or loads a network.
IMPORTED_LATE = ["celery.apps.worker", "celery.bin.celery", "kombu.transport.pgmq", "timm"]


class Fork:
    """A worker in a session of its own, which dies as a whole with it or with this process."""

    def __init__(self, lane: Lane, main: Callable[[Lane], None]) -> None:
        self._lane, self._main = lane, main
        self._process: BaseProcess | None = None

    def alive(self) -> bool:
        if self._process and not self._process.is_alive():
            # At once: by the time that a spare worker is needed again, its id may be another program's.
            self.kill()
        return self._process is not None

    def start(self) -> None:
        self.kill()
        connections.close_all()
        process = multiprocessing.get_context("fork").Process(target=self._run)
        process.start()
        self._process = process
        # The kernel accepts only one change to an autogroup per tenth of a second from an ordinary user.
        time.sleep(0.11)

    def terminate(self) -> None:
        if self._process:
            self._process.terminate()

    def kill(self) -> None:
        if self._process and self._process.pid:
            self._process.kill()
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.join()
            self._process.close()
            self._process = None

    def _run(self) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.setsid()
        # Celery prints its farewell there, which would be a line of plain text among JSON logs.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        threading.Thread(target=_die_with_parent, daemon=True).start()
        os.nice(self._lane.niceness)
        with suppress(OSError):
            # The name that `top` and `ps` show.
            Path("/proc/self/comm").write_text(f"worker-{self._lane.name}")
            # Linux may share the CPU between sessions first (autogroups), and each PostgreSQL connection
            # is a session, so this session needs the niceness too.
            Path("/proc/self/autogroup").write_text(str(self._lane.niceness))
        if self._lane.threads:
            threads.limit(self._lane.threads)
        self._main(self._lane)


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.killpg(0, signal.SIGKILL)


class Crew:
    """One lane's workers on this machine."""

    def __init__(self, staffing: Staffing) -> None:
        self.lane = lane = staffing.lane
        self.regulars = [Fork(lane, worker.listen) for _ in range(staffing.regular)]
        self.spares = [Fork(lane, worker.help_out) for _ in range(staffing.spare)]
        self._watches: list[supervisor.Watch] = []
        self._coped_at = time.monotonic()

    def start_if_needed(self) -> None:
        workflow = self.lane.workflow
        if self._watches or (workflow and not Project.objects.filter(kind=workflow).exists()):
            return
        name = f"A worker for {self.lane.name} jobs"
        self._watches = [supervisor.Watch(name, regular, log.warning) for regular in self.regulars]
        for regular in self.regulars:
            regular.start()

    def revive(self, now: float) -> None:
        for watch in self._watches:
            watch.check(now)

    def grow(self, running: Counter[str], now: float) -> None:
        """Start a spare worker if jobs have waited while all were busy. `running` counts jobs by kind."""
        free = [spare for spare in self.spares if not spare.alive()]
        workers = len(self.regulars) + len(self.spares) - len(free)
        busy = sum(running[kind] for kind in registry.in_lane(self.lane.name))
        if not (free and busy >= workers and worker.for_spares(self.lane).exists()):
            self._coped_at = now
        elif now - self._coped_at >= PATIENCE_SECONDS:
            free[0].start()
            self._coped_at = now


def run(staffing: Sequence[Staffing]) -> None:
    _import_jobs()
    crews = [Crew(each) for each in staffing]
    supervisor.stop_on_signals()
    with suppress(KeyboardInterrupt):
        try:
            while True:
                for crew in crews:
                    crew.revive(time.monotonic())
                _grow(crews)
                time.sleep(LOOK_SECONDS)
        finally:
            supervisor.stop([fork for crew in crews for fork in (*crew.regulars, *crew.spares)])


def _import_jobs() -> None:
    # Nothing here compiles kernels, but torchvision imports their compiler if it can: 70 MB.
    sys.modules["triton"] = None  # type: ignore[assignment]
    # Collecting would leave gaps in the shared pages, which each worker would copy to fill.
    gc.disable()
    for job_type in registry.job_types().values():
        import_string(job_type.handler)
    for workflow in all_workflows().values():
        import_string(workflow.engine)
    for module in IMPORTED_LATE:
        import_module(module)
    # The collector would write to every object, and so give each worker a copy of its page.
    gc.freeze()
    gc.enable()


def _grow(crews: Sequence[Crew]) -> None:
    try:
        running = Counter(Job.objects.filter(state=Job.State.RUNNING).values_list("kind", flat=True))
        for crew in crews:
            crew.start_if_needed()
            crew.grow(running, time.monotonic())
    except (DatabaseError, InterfaceError):
        # The workers report the outage.
        connections.close_all()
    except OSError as error:
        log.warning("Could not start a worker: %s", error)
