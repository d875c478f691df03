"""Adding and removing watches, and requesting their scans."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from ml.progress import silent
from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base.refusals import Conflict
from reviewapp.imports import importer
from reviewapp.imports.plan import ImportOptions
from reviewapp.jobs import job_queue
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project
from reviewapp.watching import locations
from reviewapp.watching.models import Watch

KIND = "watch"
MAX_WATCHES = 20


@transaction.atomic
def add(*, project: Project, source: str, pattern: str, minutes: int, by: User) -> Watch:
    """Whether the source exists is left to the first scan: the workers' disk may not be this machine's."""
    source = locations.checked(source)
    # A pattern that the workflow cannot read is refused now, and not at every scan.
    importer.run(
        project=project, entries=[], options=ImportOptions(pattern=pattern, dry_run=True), progress=silent
    )
    lifecycle.lock(project)
    others = list(project.watches.all())
    for other in others:
        if (other.source, other.pattern, other.minutes) == (source, pattern, minutes):
            return other  # A double click.
    if len(others) >= MAX_WATCHES:
        raise Conflict(f"A project can watch at most {MAX_WATCHES} folders. Watch the folder above them.")
    for other in others:
        if locations.overlap(source, other.source):
            raise Conflict(f"This project watches {other.source} already, and files would come in twice.")
    watch = project.watches.create(source=source, pattern=pattern, minutes=minutes)
    how = watch.get_minutes_display().lower() + (f", with the pattern {pattern}" if pattern else "")
    entries.record(AuditAction.WATCH, f"Watches {source} {how}", by=by, project=project)
    request_scan(watch=watch, by=by)
    return watch


@transaction.atomic
def remove(*, watch: Watch, by: User | None = None) -> None:
    for job in scans(watch).filter(state__in=OPEN):
        job_queue.cancel(job=job)
    if watch.delete()[0]:
        entries.record(AuditAction.WATCH, f"Stopped watching {watch.source}", by=by, project=watch.project)


def scans(watch: Watch) -> QuerySet[Job]:
    return Job.objects.filter(project=watch.project_id, kind=KIND, subject=str(watch.pk))


def request_scan(*, watch: Watch, by: User | None = None) -> Job:
    Watch.objects.filter(pk=watch.pk).update(due_at=timezone.now() + timedelta(minutes=watch.minutes))
    # Someone who asks may have added files that a running scan has passed already.
    return job_queue.request(
        project=watch.project, kind=KIND, subject=str(watch.pk), user=by, join_running=not by
    )


@transaction.atomic
def request_due() -> None:
    due = Watch.objects.filter(due_at__lte=timezone.now())
    for watch in due.select_for_update(skip_locked=True, no_key=True):
        request_scan(watch=watch)
