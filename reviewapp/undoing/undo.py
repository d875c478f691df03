"""Requests the undoing of an import, and does it as a job."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.db.models.functions import Now

from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import etags
from reviewapp.base.arrays import among
from reviewapp.base.batching import batched
from reviewapp.base.refusals import Conflict
from reviewapp.erasure import pending_deletions, relations
from reviewapp.erasure.erasing import counted
from reviewapp.imports import recording
from reviewapp.imports.models import Import
from reviewapp.imports.undoer import ItemChange, undoer_of
from reviewapp.jobs import job_queue
from reviewapp.jobs.attempts import Attempt
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Group, Item, Project, Scope
from reviewapp.review import ranking, schedule
from reviewapp.training.models import ModelVersion
from reviewapp.undoing import changes, forecast, marking, restoring
from reviewapp.undoing.apps import KIND

# Reviewers of the same scope wait for one batch at most.
BATCH = 250
WAIT_SECONDS = 0.2
STALE = "Nothing was undone, because what it would take back has changed since you looked. Look again."
# They have read the items at their start.
_READERS = [Job.Kind.TRAIN, Job.Kind.SCORE, Job.Kind.SURVEY]


def check(record: Import) -> None:
    """Refuse unless this import can be undone at present."""
    if not record.undoable:
        raise Conflict("This import cannot be undone: it is from before imports were recorded.")
    if record.job and record.job.is_open:
        raise Conflict("This import is still running. Wait for it, or cancel it, and undo it then.")


@transaction.atomic
def request(*, record: Import, by: User, etag: str | None = None) -> Job:
    """The job that undoes it. Asking again takes back only what has since become free to go."""
    project = record.project
    record = project.imports.select_for_update(no_key=True).get(pk=record.pk)
    check(record)
    if record.undo_job and record.undo_job.is_open:
        return record.undo_job
    expected = forecast.of(record)
    if record.undo_job and record.undone_at and not expected.takes_back:
        return record.undo_job
    etags.check(etag, expected.etag, STALE)
    images, labels = expected.counts["removed"] + expected.counts["restored"], expected.counts["labels"]
    detail = f"{record}, with {counted(images, 'image')} and {counted(labels, 'label')}"
    entries.record(AuditAction.UNDONE_IMPORT, detail, by=by, project=project)
    job = job_queue.request(project=project, kind=KIND, subject=str(record.pk), user=by)
    project.imports.filter(pk=record.pk).update(undone_by=by, undo_job=job)
    return job


def run(attempt: Attempt) -> dict[str, Any]:
    project = attempt.job.project
    record = project.imports.get(pk=int(attempt.job.subject))
    with _between_imports(attempt):
        try:
            found, learners, done = changes.of_items(record), marking.Learners(record), 0
            for item_ids in _batches(found):
                attempt.progress("Taking back images and labels", done, len(found))
                _undo_items(attempt, record, item_ids, learners)
                done += len(item_ids)
            attempt.progress("Taking back the rest", 0, 1)
            return _finish(attempt, record)
        finally:
            # Also after an interruption, for what has been taken back so far.
            schedule.refresh(project.scopes.all())
            if project.pending_deletions.exists():
                pending_deletions.request_purge(project)


@contextmanager
def _between_imports(attempt: Attempt) -> Iterator[None]:
    """A running import may rely on an image or a class that it has found, and that would go."""
    while True:
        with recording.no_import_running(attempt.job.project) as quiet:
            if quiet:
                yield
                return
        attempt.progress("Waiting for an import to end", 0, 1)
        time.sleep(WAIT_SECONDS)


def _batches(found: Sequence[ItemChange]) -> Iterator[list[int]]:
    """Cut between groups, since work on one item may keep the others of its group."""
    batch: list[int] = []
    for _, of_group in groupby(found, key=lambda change: change.group_id):
        batch += [change.item_id for change in of_group]
        if len(batch) >= BATCH:
            yield batch
            batch = []
    if batch:
        yield batch


def _undo_items(attempt: Attempt, record: Import, item_ids: list[int], learners: marking.Learners) -> None:
    project = record.project
    with attempt.commit():
        lifecycle.lock(project)
        ranking.hold_generation(list(project.scopes.values_list("pk", flat=True)))
        relations.locked(Item.objects.filter(among(item_ids)))
        # Asked again under the locks, so that work that was done after the confirmation is kept too.
        found = [c for c in changes.of_items(record, item_ids) if c.takes_image or c.takes_label]
        if found:
            counts = forecast.count(found) + Counter(versions=learners.mark(found))
            restoring.take_back(record, found)
            _restart_readers(project)
            # With the batch, so that the counts survive a worker's death.
            attempt.keep(result=dict(Counter(attempt.job.result) + counts))


def _restart_readers(project: Project) -> None:
    """Or a training that is under way would store an unmarked version of what has been taken back."""
    running = project.jobs.filter(kind__in=_READERS, state=Job.State.RUNNING)
    running.update(state=Job.State.QUEUED, token=None)


def _finish(attempt: Attempt, record: Import) -> dict[str, Any]:
    project, counts = record.project, Counter(attempt.job.result)
    with attempt.commit():
        lifecycle.lock(project)
        _delete_empty_scopes(project)
        counts["options"] = _restore_options(record)
        left = changes.of_items(record)
        more = undoer_of(project).finish(record, left)
        if more.taken:
            _restart_readers(project)
        project.imports.filter(pk=record.pk).update(undone_at=Now())
    kept = [line["what"] for line in forecast.kept(left, changes.of_options(record)[1].count())]
    taken, kept = [*forecast.taken(counts), *more.taken], [*kept, *more.kept]
    lines = [f"Taken back: {line}" for line in taken] + [f"Kept: {line}" for line in kept]
    return {
        **counts,
        "taken_back": taken,
        "kept": kept,
        "lines": lines or ["There was nothing to take back."],
    }


def _restore_options(record: Import) -> int:
    free = list(changes.of_options(record)[0].select_related("group").order_by("-pk"))
    groups = {}
    for change in free:
        assert change.group is not None
        change.group.details = change.before
        groups[change.group_id] = change.group
    for batch in batched(list(groups.values()), BATCH):
        Group.objects.bulk_update(batch, ["details"])
    record.changes.filter(among(change.pk for change in free)).delete()
    return len(groups)


def _delete_empty_scopes(project: Project) -> None:
    """Such as the views that a wrong pattern made. One that has a model stays, for its versions."""
    held = [Exists(model.objects.filter(scope=OuterRef("pk"))) for model in (Item, ModelVersion)]
    ids = list(project.scopes.filter(~held[0], ~held[1]).values_list("pk", flat=True))
    relations.delete(Scope.objects.filter(among(ids)))
    theirs = project.jobs.filter(kind__in=[Job.Kind.SCORE, Job.Kind.SURVEY], state__in=OPEN)
    for job in theirs.filter(subject__in=map(str, ids)):
        job_queue.cancel(job=job)
