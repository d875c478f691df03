"""Asking for, claiming, cancelling and recovering background jobs."""

import logging
import uuid
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.shortcuts import get_object_or_404

from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import locks
from reviewapp.jobs import registry, turns
from reviewapp.jobs.celery import WAKE, app
from reviewapp.jobs.models import OPEN, Job
from reviewapp.jobs.registry import Priority
from reviewapp.projects.access import project_for, require
from reviewapp.projects.models import Permission, Project

log = logging.getLogger(__name__)

SILENCE = timedelta(seconds=20)
MAX_CRASHES = 3
EPHEMERAL_KEPT = timedelta(minutes=10)


def request(
    *,
    project: Project,
    kind: str,
    subject: str = "",
    arguments: dict[str, Any] | None = None,
    user: User | None = None,
    join_running: bool = False,
    priority: Priority | None = None,
    behind: str = "",
) -> Job:
    """A new job, or the same one if it is waiting already (with `join_running`: or under way)."""
    job_type = registry.job_types()[kind]
    priority = job_type.priority if priority is None else priority
    with transaction.atomic():
        locks.for_transaction(f"job {project.pk} {kind} {subject}")
        states = OPEN if join_running else [Job.State.QUEUED]
        transaction.on_commit(lambda: wake(job_type.lane.name))
        # Locked, so that a waiting job cannot start before the change that it is asked to follow is visible.
        twins = project.jobs.select_for_update(no_key=True).filter(kind=kind, subject=subject)
        if same := twins.filter(state__in=states).first():
            if priority < same.priority < Priority.DEFERRED:
                hurry(twins, priority)
            return same
        fields = {"arguments": arguments or {}, "requested_by": user, "priority": priority, "behind": behind}
        return project.jobs.create(kind=kind, subject=subject, **fields)


def hurry(jobs: QuerySet[Job], priority: Priority) -> None:
    jobs.filter(state=Job.State.QUEUED, priority__gt=priority).update(priority=priority)


def wake(lane: str) -> None:
    try:
        app.send_task(WAKE, args=[lane], queue=lane)
    except Exception as error:
        # The job is saved, and workers look for waiting jobs on their own.
        log.warning("Could not wake the %s worker: %s", lane, error)


def waiting(lane: str) -> QuerySet[Job]:
    """Jobs that could start now. One waits while an identical job runs."""
    twin = Job.objects.filter(
        state=Job.State.RUNNING,
        project=OuterRef("project"),
        kind=OuterRef("kind"),
        subject=OuterRef("subject"),
    )
    queued = Job.objects.filter(state=Job.State.QUEUED, kind__in=registry.in_lane(lane))
    return queued.filter(~Exists(twin)).exclude(held_back())


def held_back() -> Q:
    """The jobs that have to wait for what they are `behind`."""
    ahead = Job.objects.filter(state__in=OPEN, project=OuterRef("project"), kind=OuterRef("behind"))
    # Of its own kind only the older ones, or two would wait for each other.
    ahead = ahead.exclude(kind=OuterRef("kind"), pk__gte=OuterRef("pk"))
    return ~Q(behind="") & Q(Exists(ahead))


@transaction.atomic
def claim(candidates: QuerySet[Job]) -> Job | None:
    """Start the one whose turn it is."""
    free = candidates.select_for_update(skip_locked=True, no_key=True)
    for project in turns.projects(candidates):
        if job := turns.in_order(free.filter(project=project)).first():
            return _start(job)
    return None


def _start(job: Job) -> Job:
    Job.objects.filter(pk=job.pk).update(
        state=Job.State.RUNNING, token=uuid.uuid4(), heartbeat_at=Now(), started_at=Now(), stage="Starting"
    )
    return Job.objects.select_related("project").get(pk=job.pk)


def cancellable(user: Any, slug: str, job_id: int) -> Job:
    """Admins may cancel any job, and anyone their own."""
    project = project_for(user, slug, may=Permission.SEE)
    job = get_object_or_404(project.jobs, pk=job_id)
    if job.requested_by != user:
        require(project, Permission.MANAGE)
    return job


@transaction.atomic
def cancel(*, job: Job, by: User | None = None) -> None:
    """`by` is the person who asked for it. Without one, the job is simply not needed any more."""
    still_open = Job.objects.filter(pk=job.pk, state__in=OPEN)
    if still_open.update(state=Job.State.CANCELLED, token=None, finished_at=Now()) and by:
        entries.record(
            AuditAction.CANCELLATION, f"{job.type.title}, job {job.pk}", by=by, project=job.project
        )


def restart(*, job: Job) -> None:
    """Give a failed job a fresh start."""
    fresh = {"crash_count": 0, "error": "", "quarantine": {}, "finished_at": None}
    if Job.objects.filter(pk=job.pk, state=Job.State.FAILED).update(state=Job.State.QUEUED, **fresh):
        wake(job.type.lane.name)
    job.refresh_from_db()


def recover() -> None:
    """Queue again the jobs whose heartbeat has stopped. A job fails when its worker has died too often."""
    lost = Job.objects.filter(state=Job.State.RUNNING, heartbeat_at__lt=Now() - SILENCE)
    # These crashes count against the image that was being tried (see `quarantine`), not against the job.
    lost.filter(quarantine__has_key="in_hand").update(state=Job.State.QUEUED, token=None)
    lost.filter(crash_count__gte=MAX_CRASHES - 1).update(
        state=Job.State.FAILED,
        token=None,
        finished_at=Now(),
        error=f"Its worker died {MAX_CRASHES} times. The machine may have run out of memory.",
    )
    lost.update(state=Job.State.QUEUED, token=None, crash_count=F("crash_count") + 1)


def forget_ephemeral() -> None:
    Job.objects.filter(kind__in=registry.ephemeral(), finished_at__lt=Now() - EPHEMERAL_KEPT).delete()
