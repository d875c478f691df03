"""What a Celery worker does."""

import logging
import threading
from typing import Any

from celery import signals
from django.db import close_old_connections

from reviewapp.celery import WAKE, app
from reviewapp.erasure import caches, retention
from reviewapp.imports import uploads
from reviewapp.projects.workflow import all_workflows
from reviewapp.training import attempts, jobs
from reviewapp.watching import schedule as watches
from reviewapp.webhooks import delivery

log = logging.getLogger(__name__)

PATROL_SECONDS = 3
DELIVERY_SECONDS = 1

_working = threading.Lock()


@app.task(name=WAKE)
def work(lane: str) -> None:
    with _working:
        while not attempts.stopping.is_set() and (job := jobs.claim(jobs.waiting(lane))):
            attempts.Attempt(job).run()


def _patrol(lanes: list[str]) -> None:
    """Find the jobs that no message will announce: their worker died, or their message was lost."""
    while not attempts.stopping.wait(PATROL_SECONDS):
        try:
            close_old_connections()
            jobs.recover()
            jobs.forget_fleeting()
            uploads.discard_spent()
            if "quick" in lanes:
                watches.request_due()
                retention.request_due()
            _keep_up(lanes)
            for lane in lanes:
                if not _working.locked() and jobs.waiting(lane).exists():
                    jobs.wake(lane)
            caches.sweep_if_due()
        except Exception as error:
            log.warning("Could not look for waiting jobs: %s", error)


def _keep_up(lanes: list[str]) -> None:
    if _working.acquire(blocking=False):
        try:
            for workflow in all_workflows().values():
                workflow.patrol(lanes)
        finally:
            _working.release()


def _deliver() -> None:
    """In a thread of its own, so that a slow receiver holds up no job, nor a long job any announcement."""
    while not attempts.stopping.wait(DELIVERY_SECONDS):
        try:
            close_old_connections()
            delivery.send_due()
        except Exception as error:
            log.warning("Could not send webhooks: %s", error)


@signals.worker_ready.connect
def _start_patrol(**_: Any) -> None:
    lanes = list(app.amqp.queues.consume_from)
    threading.Thread(target=_patrol, args=[lanes], daemon=True).start()
    if "quick" in lanes:
        threading.Thread(target=_deliver, daemon=True).start()


@signals.worker_shutting_down.connect
def _hand_back(**_: Any) -> None:
    attempts.stopping.set()
