"""What a worker does."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from celery import signals
from django.conf import settings
from django.db import DatabaseError, InterfaceError, close_old_connections
from django.db.models import QuerySet
from django.utils.module_loading import import_string

from ml.runtime import loading
from reviewapp.erasure import caches, retention
from reviewapp.imports import uploads
from reviewapp.jobs import attempts, job_queue, registry
from reviewapp.jobs.celery import WAKE, app
from reviewapp.jobs.models import Job
from reviewapp.jobs.registry import Lane, Priority
from reviewapp.projects import folders
from reviewapp.projects.workflow import all_workflows
from reviewapp.training import devices, pruning
from reviewapp.watching import schedule as watches
from reviewapp.webhooks import delivery

log = logging.getLogger(__name__)

CHORES_SECONDS = 3
LOOKOUT_SECONDS = 0.5
DELIVERY_SECONDS = 1
SPARE_LOOK_SECONDS = 0.25
SPARE_IDLE_SECONDS = 15

Chore = tuple[str, Callable[[], object]]

_working = threading.Lock()
# Set while this process may hold memory that its last job has freed.
_has_worked = threading.Event()


def listen(lane: Lane) -> None:
    """The life of a regular worker, which the broker wakes."""
    if settings.BROKER_URL.startswith("pgmq:"):
        app.conf.broker_transport_options |= {"polling_interval": lane.polling_seconds}
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(
        ["--quiet", "worker", "--pool=solo", f"--queues={lane.name}", f"--hostname={lane.name}@%h", *alone]
    )


def help_out(lane: Lane) -> None:
    """The life of a spare worker, which ends once it is not needed."""
    signal.signal(signal.SIGTERM, lambda *_: attempts.stopping.set())
    threading.Thread(target=_chores_loop, args=[[]], daemon=True).start()
    needed_at = time.monotonic()
    # The regular workers report an outage, and sit it out.
    with suppress(DatabaseError, InterfaceError):
        while time.monotonic() - needed_at < SPARE_IDLE_SECONDS and not attempts.stopping.is_set():
            if _run_all(for_spares(lane)):
                needed_at = time.monotonic()
            time.sleep(SPARE_LOOK_SECONDS)


def for_spares(lane: Lane) -> QuerySet[Job]:
    return job_queue.waiting(lane.name).exclude(priority=Priority.IDLE)


@app.task(name=WAKE)
def work(lane: str) -> None:
    _run_all(job_queue.waiting(lane))


def _run_all(waiting: QuerySet[Job]) -> bool:
    """Whether there were any."""
    ran = False
    with _working:
        while not attempts.stopping.is_set() and (job := job_queue.claim(waiting)):
            attempts.Attempt(job).run()
            _has_worked.set()
            ran = True
    return ran


def _chores_loop(lanes: list[str]) -> None:
    lookouts = [
        (f"look out for {name} jobs", import_string(lane.lookout))
        for name, lane in registry.lanes().items()
        if name in lanes and lane.lookout
    ]
    for tick in count(1):
        if attempts.stopping.wait(LOOKOUT_SECONDS):
            return
        _try_each(lookouts)
        if tick % round(CHORES_SECONDS / LOOKOUT_SECONDS) == 0:
            do_chores(lanes)


def do_chores(lanes: list[str]) -> None:
    _try_each(_chores(lanes))


def _try_each(chores: Iterable[Chore]) -> None:
    """A chore that fails is tried again in the next round, and the others go on."""
    for name, chore in chores:
        try:
            close_old_connections()
            chore()
        except Exception as error:
            log.warning("Could not %s: %s", name, error)


def _chores(lanes: list[str]) -> Iterator[Chore]:
    yield "recover the jobs of dead workers", job_queue.recover
    if "quick" in lanes:
        yield "forget short jobs", job_queue.forget_ephemeral
        yield "discard spent uploads", uploads.discard_spent
        yield "look at watched folders", watches.request_due
        yield "apply retention periods", retention.request_due
    if "long" in lanes:
        yield "delete the files of deleted versions", pruning.delete_files
        yield "delete the files of deleted projects", folders.remove_left_over
    for workflow in all_workflows().values():
        yield f"do the upkeep of {workflow.kind}", partial(_between_jobs, partial(workflow.periodic, lanes))
    yield "give back memory", partial(_between_jobs, _give_back_memory)
    for lane in lanes:
        yield f"look for waiting {lane} jobs", partial(_wake_if_due, lane)
    yield "sweep the caches", caches.sweep_if_due
    yield "report this worker's device", devices.report


def _wake_if_due(lane: str) -> None:
    """Wake a worker for jobs that no message will announce: their worker died, or it was lost."""
    if not _working.locked() and job_queue.waiting(lane).exists():
        job_queue.wake(lane)


def _between_jobs(chore: Callable[[], None]) -> None:
    if _working.acquire(blocking=False):
        try:
            chore()
        finally:
            _working.release()


def _give_back_memory() -> None:
    loading.unload(settings.IDLE_SECONDS)
    if _has_worked.is_set():
        _has_worked.clear()
        loading.release_memory()


def _deliver() -> None:
    """Send webhooks, in a separate thread so that slow receivers and long jobs do not delay each other."""
    while not attempts.stopping.wait(DELIVERY_SECONDS):
        try:
            close_old_connections()
            delivery.send_due()
        except Exception as error:
            log.warning("Could not send webhooks: %s", error)


@signals.worker_ready.connect
def _start_loops(**_: Any) -> None:
    lanes = list(app.amqp.queues.consume_from)
    threading.Thread(target=_chores_loop, args=[lanes], daemon=True).start()
    if "quick" in lanes:
        threading.Thread(target=_deliver, daemon=True).start()


@signals.worker_shutting_down.connect
def _hand_back(**_: Any) -> None:
    attempts.stopping.set()
