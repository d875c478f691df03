"""The erasure job: it deletes the files of what was erased, or applies or previews a retention period."""

import time
from typing import Any

from django.core.files.storage import default_storage
from django.db.models import Max

from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import storage
from reviewapp.base.batching import batched
from reviewapp.erasure import caches, pending_deletions, retention
from reviewapp.erasure.erasing import counted
from reviewapp.erasure.models import PendingDeletion
from reviewapp.jobs import registry
from reviewapp.jobs.attempts import Attempt
from reviewapp.jobs.models import Job
from reviewapp.projects.models import Project
from reviewapp.review import schedule

# Uploads wait while this many images are deleted.
IMAGES_AT_ONCE = 20
# Time for a request that was making a thumbnail during the erasure to store it, so that it is deleted too.
GRACE_SECONDS = 1.0
TRIES, TRY_SECONDS = 20, 0.05
LEFT = "The rest follow by themselves, once no backup, import or earlier training is running."


def run(attempt: Attempt) -> dict[str, Any]:
    if attempt.job.subject == pending_deletions.PURGE:
        return _purge(attempt)
    return retention.apply(attempt) if attempt.job.subject == retention.APPLY else retention.preview(attempt)


def _purge(attempt: Attempt) -> dict[str, Any]:
    project, deleted = attempt.job.project, 0
    with storage.deleting() as allowed:
        if allowed and (ids := list(pending_deletions.deletable(project).values_list("pk", flat=True))):
            _restart_scoring(project)
            time.sleep(GRACE_SECONDS)
            attempt.progress("Removing what other records quote", 0, 1)
            project.workflow.erasure.forget(project)
            deleted = _delete_some(attempt, ids)
    left = [LEFT] if project.pending_deletions.exists() else []
    return {"lines": [f"Deleted the files of {counted(deleted, 'erased image')}.", *left]}


def _restart_scoring(project: Project) -> None:
    """Requeue running scoring jobs. They can take days, and lose almost nothing by a restart."""
    erased_at = project.pending_deletions.aggregate(newest=Max("created_at"))["newest"]
    running = project.jobs.filter(state=Job.State.RUNNING, started_at__lte=erased_at)
    running.exclude(kind__in=registry.urgent()).update(state=Job.State.QUEUED, token=None)


def _delete_some(attempt: Attempt, ids: list[int]) -> int:
    project, deleted = attempt.job.project, 0
    deadline, finished = time.monotonic() + retention.TURN_SECONDS, list[int]()
    for deletion in PendingDeletion.objects.filter(pk__in=ids).order_by("pk").iterator(1):
        if time.monotonic() > deadline or not _delete(attempt, deletion, len(finished), len(ids)):
            break
        finished.append(deletion.pk)
        deleted += len(deletion.hashes)
    if finished:
        with attempt.commit():
            PendingDeletion.objects.filter(pk__in=finished).delete()
            # This audit entry also makes every worker sweep its caches.
            detail = f"The files of {counted(deleted, 'erased image')}"
            entries.record(AuditAction.DELETION, detail, by=None, project=project)
            # A ranking or an evaluation that was under way may still include the erased items.
            schedule.refresh(project.scopes.all())
        caches.sweep_if_due()
    return deleted


def _delete(attempt: Attempt, deletion: PendingDeletion, done: int, total: int) -> bool:
    for name in deletion.uploads:
        default_storage.delete(name)
    for hashes in batched(deletion.hashes, IMAGES_AT_ONCE):
        attempt.progress("Deleting files", done, total)
        if not _delete_images(attempt.job.project, hashes):
            return False
    return True


def _delete_images(project: Project, hashes: list[str]) -> bool:
    for _ in range(TRIES):
        with pending_deletions.nothing_arriving(project) as quiet:
            if quiet:
                for name in pending_deletions.names(project, hashes):
                    default_storage.delete(name)
                return True
        time.sleep(TRY_SECONDS)
    return False
