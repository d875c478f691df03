"""One attempt at a job: its heartbeat, its progress, and the token that lets it write."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction
from django.db.models import F
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from ml.progress import Progress, silent
from ml.weights import Unavailable
from reviewapp.base import outages
from reviewapp.base.refusals import Refused
from reviewapp.jobs import job_queue, turns
from reviewapp.jobs.models import Job
from reviewapp.jobs.registry import Priority
from reviewapp.projects import lifecycle

log = logging.getLogger(__name__)

BEAT_SECONDS = 0.5
OUTAGE_SECONDS = 5

# Set when this process is asked to stop; its job then goes back in the queue.
stopping = threading.Event()


class Stopped(BaseException):
    """Cancelled, taken over, or asked to make room. Not an Exception, so that no library swallows it."""


class Attempt:
    def __init__(self, job: Job, on_progress: Progress = silent) -> None:
        self.job = job
        self._on_progress = on_progress
        self._row = Job.objects.filter(pk=job.pk, token=job.token)
        self._progress = {"stage": job.stage, "done": 0, "total": 0}
        self._stop = threading.Event()
        self._over = threading.Event()
        self._began = time.monotonic()

    def progress(self, stage: str, done: int, total: int) -> None:
        if self._stop.is_set() or stopping.is_set():
            raise Stopped
        self._progress = {"stage": stage, "done": int(done), "total": int(total)}
        self._on_progress(stage, done, total)

    def confirm(self) -> None:
        """Last step of a transaction: abandon it unless this attempt still holds the job."""
        if not self._row.update(heartbeat_at=Now()):
            raise Stopped

    def keep(self, **fields: Any) -> None:
        """Write to the job's row at once, for whoever takes it over."""
        if not self._row.update(**fields):
            raise Stopped
        vars(self.job).update(fields)

    @contextmanager
    def commit(self) -> Iterator[None]:
        with transaction.atomic():
            yield
            self.confirm()

    def run(self) -> None:
        heartbeat = threading.Thread(target=self._beat, daemon=True)
        heartbeat.start()
        try:
            with lifecycle.refused_if_deleted(self.job.project):
                result = import_string(self.job.type.handler)(self)
            self._finish(Job.State.DONE, result=result)
        except Stopped:
            self._hand_back()
        except KeyboardInterrupt:
            self._finish(Job.State.CANCELLED)
            raise
        except (Refused, Unavailable) as reason:
            self._finish(Job.State.FAILED, error=str(reason))
        except Exception as error:
            if outages.behind(error) is outages.NO_GPU:
                # Imported like a handler, since it loads torch.
                import_string("ml.runtime.device.fall_back")(error)
                self._row.update(state=Job.State.QUEUED, token=None)
                return
            # Someone who watches in a terminal would rather be told than kept waiting.
            if (outage := outages.behind(error)) and self._on_progress is silent:
                log.warning("%s waits. %s: %s", self.job, outage.title, error)
                self._wait_for(outage)
                return
            log.exception("%s failed", self.job)
            tries_left = self.job.crash_count + 1 < job_queue.MAX_CRASHES
            if tries_left and isinstance(error, OperationalError | InterfaceError):
                # A deadlock, say, which need not happen again.
                connection.close()
                self._row.update(state=Job.State.QUEUED, token=None, crash_count=F("crash_count") + 1)
            else:
                message = f"{type(error).__name__}: {error}"
                self._finish(Job.State.FAILED, error=message, crash_count=F("crash_count") + 1)
        finally:
            self._over.set()
            heartbeat.join()

    def _running_for(self) -> timedelta:
        return timedelta(seconds=time.monotonic() - self._began)

    def _hand_back(self) -> None:
        priority, worked = max(self.job.priority, Priority.DEFERRED), self.job.worked + self._running_for()
        gave_way = {"priority": priority, "worked": worked} if self._stop.is_set() else {}
        self._row.update(state=Job.State.QUEUED, token=None, **gave_way)

    def _wait_for(self, outage: outages.Outage) -> None:
        """Wait until the database answers, then queue the job again without counting a crash."""
        self._progress = {"stage": f"{outage.title}. This will go on by itself", "done": 0, "total": 0}
        while True:
            connection.close()
            leaving = stopping.wait(OUTAGE_SECONDS)
            with suppress(DatabaseError, InterfaceError):
                self._row.update(state=Job.State.QUEUED, token=None)
                return
            if leaving:
                return

    def _finish(self, state: Job.State, **fields: Any) -> None:
        self._row.update(state=state, token=None, finished_at=Now(), **fields)

    def _must_give_way(self) -> bool:
        # Someone who watches in a terminal is waiting for this very job.
        if self._on_progress is not silent:
            return False
        if self.job.behind and self._row.filter(job_queue.held_back()).exists():
            return True
        return turns.must_give_way(self.job, self._running_for(), job_queue.waiting(self.job.type.lane.name))

    def _beat(self) -> None:
        while not self._over.wait(BEAT_SECONDS):
            try:
                if not self._row.update(heartbeat_at=Now(), **self._progress) or self._must_give_way():
                    self._stop.set()
            except (DatabaseError, InterfaceError):
                connection.close()
        connection.close()
