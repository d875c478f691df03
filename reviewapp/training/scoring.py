"""Gives a scope's items predictions by its active version, a batch at a time, on all idle workers.

The job in charge cuts the work into batches and asks for assistants. Everyone walks the same list and skips
what another holds. The job in charge then does whatever is left, so nothing depends on an assistant.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet

from reviewapp.base import locks
from reviewapp.jobs import job_queue
from reviewapp.jobs.attempts import Attempt
from reviewapp.jobs.models import Job
from reviewapp.projects.models import Item, Scope
from reviewapp.review import predictions
from reviewapp.training import versions
from reviewapp.training.engine import Engine, engine_of, load_items, unscored, usable_items

KIND = "assist"
MOST_ASSISTANTS = 16

# The first and last item id of a batch.
Span = tuple[int, int]


class Scorer:
    """Scores items in one worker. It loads the active version when it first needs it."""

    def __init__(self, attempt: Attempt, engine: Engine[Any], files: ExitStack) -> None:
        assert engine.scope.active_version is not None
        self.attempt, self.engine, self.version = attempt, engine, engine.scope.active_version
        self.scored = 0
        self._files = files

    @cached_property
    def model(self) -> Any:
        return self.engine.load(self.version, self._files.enter_context(versions.fetched(self.version)))

    def has_scored(self, item: Item) -> bool:
        return getattr(predictions.of(item), "version_id", None) == self.version.pk

    def is_active(self, *, lock: bool = False) -> bool:
        scopes = Scope.objects.select_for_update(no_key=True) if lock else Scope.objects.all()
        return bool(scopes.filter(pk=self.engine.scope.pk, active_version=self.version))

    def score(self, items: Sequence[Item], *, done: int, total: int) -> bool:
        """Set these items' predictions on the objects, and save them if the version is still active."""
        scope = self.engine.scope

        def progress(stage: str, part: int, whole: int) -> None:
            self.attempt.progress(f"{scope}: {stage}", done + len(items) * part // max(whole, 1), total)

        predicted = self.engine.predict(self.model, items, progress)
        with self.attempt.commit():
            if active := self.is_active(lock=True):
                predictions.store(self.version.pk, items, predicted)
        for item, prediction in zip(items, predicted, strict=True):
            item.prediction = prediction
        self.scored += len(items)
        return active

    def take(self, span: Span, *, done: int, total: int) -> bool:
        """Score a batch's unscored items, unless another worker holds it. False means: no longer active."""
        with locks.held(f"scoring {span[0]}", wait=False) as ours:
            items = load_items(self.engine, unscored(self.engine.scope), Q(pk__range=span)) if ours else []
            return not items or self.score(items, done=done, total=total)


@contextmanager
def scorer(attempt: Attempt, engine: Engine[Any]) -> Iterator[Scorer]:
    with ExitStack() as files:
        yield Scorer(attempt, engine, files)


def share_out(ours: Scorer) -> int:
    """Score all unscored items, with the help of idle workers, and return how many there were."""
    engine, job = ours.engine, ours.attempt.job
    ids = list(usable_items(engine, unscored(engine.scope)).order_by("pk").values_list("pk", flat=True))
    starts = range(0, len(ids), engine.batch)
    spans = [(ids[start], ids[min(start + engine.batch, len(ids)) - 1]) for start in starts]
    order = {"scope": engine.scope.pk, "for": str(job.token), "spans": spans}
    assistants = job.project.jobs.filter(kind=KIND, subject__startswith=f"{job.token} ")
    try:
        for number in range(min(len(spans) - 1, MOST_ASSISTANTS)):
            subject = f"{job.token} {engine.scope.pk} {number}"
            job_queue.request(project=job.project, kind=KIND, subject=subject, arguments=order)
        for start, span in zip(starts, spans, strict=True):
            if not ours.take(span, done=start, total=len(ids)):
                return ours.scored
    finally:
        if len(spans) > 1:
            assistants.filter(state=Job.State.QUEUED).delete()
    if len(spans) > 1:
        _wait(ours.attempt, assistants, len(ids))
        for start, span in zip(starts, spans, strict=True):
            ours.take(span, done=start, total=len(ids))
    return len(ids)


def _wait(attempt: Attempt, assistants: QuerySet[Job], total: int) -> None:
    while assistants.filter(state=Job.State.RUNNING).exists():
        attempt.progress("Waiting for other workers", total, total)
        job_queue.recover()
        time.sleep(0.1)


def assist(attempt: Attempt) -> dict[str, Any]:
    job, order = attempt.job, attempt.job.arguments
    in_charge = Job.objects.filter(state=Job.State.RUNNING, token=order["for"])
    # If an image has killed one assistant, it would kill each of the others. The job in charge deals with it.
    assistants = job.project.jobs.filter(kind=KIND, subject__startswith=f"{order['for']} ")
    crashed = assistants.filter(crash_count__gt=0)
    with scorer(attempt, engine_of(job.project.scopes.get(pk=order["scope"]))) as ours:
        for first, last in order["spans"]:
            if crashed.exists() or not in_charge.exists() or not ours.take((first, last), done=0, total=0):
                break
    return {"scored": ours.scored, "lines": []}
