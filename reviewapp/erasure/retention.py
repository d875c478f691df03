"""A project's retention period: what it would erase, and erasing that every day."""

import time
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.base import etags
from reviewapp.erasure import erasing, pending_deletions
from reviewapp.erasure.models import Retention
from reviewapp.erasure.subjects import Erasable
from reviewapp.jobs import job_queue
from reviewapp.jobs.attempts import Attempt
from reviewapp.jobs.models import Job
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project

APPLY = "retention"
EVERY = timedelta(days=1)
# Decisions in the project wait for each batch, which has at most this many photos unless one row has more.
BATCH = 200
# A backlog is erased in turns, with time for imports and scoring between them.
TURN_SECONDS = 30
MOST_A_TURN = 50_000
BETWEEN_TURNS = timedelta(minutes=1)
# A run that failed or was cancelled is tried again after this.
RETRY = timedelta(hours=1)


def of(project: Project) -> Retention | None:
    return Retention.objects.filter(project=project).first()


def etag_of(period: Retention | None) -> str:
    return etags.of(period and (period.days, period.undecided))


def _described(period: Retention) -> str:
    return f"{period}{', also for what waits for a person' if period.undecided else ''}"


def _is_change(project: Project, wanted: Retention | None, etag: str | None) -> bool:
    """Locks the project, and refuses to replace a period that the sender has not seen."""
    lifecycle.lock(project)
    current = of(project)
    if etag_of(current) == etag_of(wanted):
        return False
    last = AuditEntry.objects.filter(project=project, action=AuditAction.RETENTION).order_by("pk").last()
    who = last.by.username if last and last.by else "Someone"
    did = f"set the period to {_described(current)}" if current else "turned retention off"
    etags.check(etag, etag_of(current), f"{who} has {did}.")
    return True


@transaction.atomic
def set_period(*, project: Project, days: int, undecided: bool, by: User, etag: str | None = None) -> None:
    period = Retention(project=project, days=days, undecided=undecided, due_at=timezone.now())
    if _is_change(project, period, etag):
        entries.record(AuditAction.RETENTION, f"Set to {_described(period)}", by=by, project=project)
    period.save()


@transaction.atomic
def turn_off(*, project: Project, by: User, etag: str | None = None) -> None:
    if _is_change(project, None, etag):
        Retention.objects.filter(project=project).delete()
        entries.record(AuditAction.RETENTION, "Turned off", by=by, project=project)


def request_due() -> None:
    """Request the retention jobs that are due. It reads two small tables, so workers call it often."""
    for period in Retention.objects.filter(due_at__lte=Now()).select_related("project"):
        with transaction.atomic():
            if Retention.objects.filter(pk=period.pk, due_at=period.due_at).update(due_at=Now() + RETRY):
                job_queue.request(project=period.project, kind=pending_deletions.KIND, subject=APPLY)
    pending_deletions.request_left_over()


def request_preview(*, project: Project, days: int, undecided: bool, by: User) -> Job:
    """Count in a job, because an exact count of a million rows takes seconds."""
    arguments = {"days": days, "undecided": undecided}
    subject = f"preview {days} {undecided}"
    return job_queue.request(
        project=project, kind=pending_deletions.KIND, subject=subject, arguments=arguments, user=by
    )


def preview(attempt: Attempt) -> dict[str, Any]:
    project, period, counts = attempt.job.project, Retention(**attempt.job.arguments), []
    attempt.progress("Counting what a retention period would erase", 0, 1)
    for kind in project.workflow.erasure.erasables:
        idle = kind.idle(project, timezone.now() - timedelta(days=period.days))
        old, waiting = idle.aggregate(old=Count("pk"), waiting=Count("pk", filter=kind.undecided())).values()
        erased = old if period.undecided else old - waiting
        counts.append({"title": kind.wording.title, "erased": erased, "waiting": waiting})
    return {
        "counts": counts,
        "lines": [f"Counted what a period of {period} would erase. Nothing was erased."],
    }


def apply(attempt: Attempt) -> dict[str, Any]:
    project = attempt.job.project
    if (period := of(project)) is None:
        return {"lines": ["Retention has been turned off."]}
    turn = _Turn(attempt, period)
    finished = all(turn.erase(kind) for kind in project.workflow.erasure.erasables)
    with attempt.commit():
        turn.unchanged.update(due_at=Now() + (EVERY if finished else BETWEEN_TURNS))
        if turn.entry:
            pending_deletions.request_purge(project)
    return {"lines": [f"{turn.entry.detail}." if turn.entry else f"Nothing was due after {period}."]}


class _Turn:
    def __init__(self, attempt: Attempt, period: Retention) -> None:
        self.attempt, self.project, self.period = attempt, attempt.job.project, period
        self.unchanged = Retention.objects.filter(pk=period.pk, days=period.days, undecided=period.undecided)
        self.since = timezone.now() - timedelta(days=period.days)
        self.counts: dict[str, int] = {}
        self.entry: AuditEntry | None = None

    def _due(self, kind: Erasable) -> QuerySet[Any]:
        idle = kind.idle(self.project, self.since)
        return idle if self.period.undecided else idle.exclude(kind.undecided())

    def erase(self, kind: Erasable) -> bool:
        """Erase old rows of this kind for one turn, and return whether none is left."""
        noun = kind.wording.noun
        self.attempt.progress(f"Looking for old {noun}s", 0, 1)
        ids = list(self._due(kind).order_by("pk").values_list("pk", flat=True)[:MOST_A_TURN])
        deadline = time.monotonic() + TURN_SECONDS
        done = 0
        while some := ids[done : done + BATCH]:
            self.attempt.progress(f"Erasing old {noun}s", done, len(ids))
            while len(some) > 1 and (photos := kind.items(self.project, some).count()) > BATCH:
                some = some[: max(len(some) * BATCH // photos, 1)]
            done += len(some)
            with self.attempt.commit():
                lifecycle.lock(self.project)
                # An admin who has seen their mistake stops it by changing the period.
                if not self.unchanged.exists():
                    return False
                batch = self._due(kind).filter(pk__in=some)
                if erased := erasing.remove(self.project, kind, batch, aged=True)[0]:
                    self._log(noun, erased)
            if time.monotonic() > deadline and done < len(ids):
                return False
        return len(ids) < MOST_A_TURN

    def _log(self, noun: str, erased: int) -> None:
        """Update the turn's one audit entry with each batch, so that it is right even if the worker dies."""
        self.counts[noun] = self.counts.get(noun, 0) + erased
        what = " and ".join(erasing.counted(count, noun) for noun, count in self.counts.items())
        detail = f"Erased {what} after {self.period} without activity"
        self.entry = self.entry or entries.record(AuditAction.DELETION, detail, by=None, project=self.project)
        self.entry.detail = detail
        self.entry.save(update_fields=["detail"])
