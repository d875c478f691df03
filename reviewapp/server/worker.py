"""What a Celery worker does."""

import logging
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from celery import signals
from django.db import close_old_connections

from reviewapp.erasure import caches, retention
from reviewapp.imports import uploads
from reviewapp.jobs import attempts, job_queue
from reviewapp.jobs.celery import WAKE, app
from reviewapp.projects import folders
from reviewapp.projects.workflow import Workflow, all_workflows
from reviewapp.training import devices, pruning
from reviewapp.watching import schedule as watches
from reviewapp.webhooks import delivery

log = logging.getLogger(__name__)

CHORES_SECONDS = 3
DELIVERY_SECONDS = 1

_working = threading.Lock()


@app.task(name=WAKE)
def work(lane: str) -> None:
    with _working:
        while not attempts.stopping.is_set() and (job := job_queue.claim(job_queue.waiting(lane))):
            attempts.Attempt(job).run()


def _chores_loop(lanes: list[str]) -> None:
    while not attempts.stopping.wait(CHORES_SECONDS):
        do_chores(lanes)


def do_chores(lanes: list[str]) -> None:
    """One round of upkeep. A chore that fails is tried again in the next, and the others go on."""
    for name, chore in _chores(lanes):
        try:
            close_old_connections()
            chore()
        except Exception as error:
            log.warning("Could not %s: %s", name, error)


def _chores(lanes: list[str]) -> Iterator[tuple[str, Callable[[], object]]]:
    yield "recover the jobs of dead workers", job_queue.recover
    yield "forget short jobs", job_queue.forget_ephemeral
    yield "discard spent uploads", uploads.discard_spent
    if "quick" in lanes:
        yield "look at watched folders", watches.request_due
        yield "apply retention periods", retention.request_due
    if "long" in lanes:
        yield "delete the files of deleted versions", pruning.delete_files
        yield "delete the files of deleted projects", folders.remove_left_over
    for workflow in all_workflows().values():
        yield f"do the upkeep of {workflow.kind}", partial(_keep_up, workflow, lanes)
    for lane in lanes:
        yield f"look for waiting {lane} jobs", partial(_wake_if_due, lane)
    yield "sweep the caches", caches.sweep_if_due
    yield "report this worker's device", devices.report


def _wake_if_due(lane: str) -> None:
    """Wake a worker for jobs that no message will announce: their worker died, or it was lost."""
    if not _working.locked() and job_queue.waiting(lane).exists():
        job_queue.wake(lane)


def _keep_up(workflow: Workflow, lanes: list[str]) -> None:
    if _working.acquire(blocking=False):
        try:
            workflow.periodic(lanes)
        finally:
            _working.release()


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
