"""The files of what has been erased: which they are, and when they may be deleted."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from reviewapp.accounts.models import User
from reviewapp.base import storage
from reviewapp.erasure.models import PendingDeletion
from reviewapp.images import files
from reviewapp.images.models import Image
from reviewapp.jobs import job_queue, registry
from reviewapp.jobs.models import Job
from reviewapp.projects import folders, lifecycle
from reviewapp.projects.models import Project

KIND, PURGE = "erase", "files"
PAUSE = timedelta(seconds=10)
PAUSE_AFTER_FAILURE = timedelta(minutes=5)


def names(project: Project, hashes: Collection[str]) -> list[str]:
    """The storage names of these images' files, except for images that have been uploaded again since."""
    gone = set(hashes).difference(project.images.filter(sha256__in=hashes).values_list("sha256", flat=True))
    found = []
    for sha256 in gone:
        found += [files.name(project, shelf, sha256) for shelf in ("originals", *files.REBUILT)]
        found += project.workflow.erasure.derived_files(project, sha256)
    return found


@contextmanager
def nothing_arriving(project: Project) -> Iterator[bool]:
    """Yields whether no file is being stored. If so, nobody can start storing one until the block ends."""
    with folders.idle(project) as quiet, transaction.atomic():
        if quiet:
            lifecycle.lock(project)
        yield quiet


@contextmanager
def unless_erased(image: Image) -> Iterator[bool]:
    """Yields whether the image still exists. If so, it cannot be erased until the block ends."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT FROM images_image WHERE id = %s FOR KEY SHARE", [image.pk])
        yield bool(cursor.rowcount)


def deletable(project: Project) -> QuerySet[PendingDeletion]:
    """The deletions whose files no running job may read. That job would fail, perhaps after an hour."""
    running = project.jobs.filter(state=Job.State.RUNNING, kind__in=registry.urgent()).exclude(kind=KIND)
    since = running.aggregate(first=Min("started_at"))["first"]
    pending = project.pending_deletions.order_by("pk")
    return pending.filter(created_at__lt=since) if since else pending


def request_purge(project: Project, *, by: User | None = None) -> Job:
    return job_queue.request(project=project, kind=KIND, subject=PURGE, user=by)


def request_left_over() -> None:
    """Request a purge wherever the last one had to wait, failed or was cancelled."""
    for project in Project.objects.filter(Exists(PendingDeletion.objects.filter(project=OuterRef("pk")))):
        lately = Q(finished_at=None) | Q(finished_at__gt=Now() - PAUSE)
        failed = Q(state=Job.State.FAILED, finished_at__gt=Now() - PAUSE_AFTER_FAILURE)
        too_soon = project.jobs.filter(lately | failed, kind=KIND, subject=PURGE).exists()
        if too_soon or not deletable(project).exists():
            continue
        with storage.deleting() as allowed, nothing_arriving(project) as quiet:
            if allowed and quiet:
                request_purge(project)
