"""When training and scoring start."""

from collections.abc import Iterable

from django.db import transaction

from reviewapp import rows
from reviewapp.accounts.models import User
from reviewapp.projects.models import Project, Scope
from reviewapp.review.models import Action
from reviewapp.training import jobs
from reviewapp.training.models import Job, PendingScoring


def retrain(*, project: Project, user: User | None = None) -> Job:
    """The Retrain button. Pressing it again while training waits or runs changes nothing."""
    job = jobs.request(project=project, kind=Job.Kind.TRAIN, user=user, join_running=True)
    # A job that started by itself keeps quiet when nothing can be trained; now someone wants to know.
    project.jobs.filter(pk=job.pk, state=Job.State.QUEUED).update(arguments={})
    return job


_NEW_LABELS = f"""SELECT count(*) FROM (
    SELECT FROM review_decision WHERE project_id = %s AND id > %s AND action = '{Action.LABEL}' LIMIT %s
) AS since"""
# Asked at every decision, so it has to be cheaper than requesting the job again.
_DUE = f"""SELECT ({_NEW_LABELS}), EXISTS (
    SELECT FROM training_job WHERE state = 'queued' AND project_id = %s AND kind = '{Job.Kind.TRAIN}')"""


def new_labels(project: Project, *, at_most: int) -> int:
    return int(rows.fetch(_NEW_LABELS, [project.pk, project.trained_through, at_most])[0][0])


def retrain_if_due(project: Project) -> None:
    due = project.retrain_every
    if due and rows.fetch(_DUE, [project.pk, project.trained_through, due, project.pk]) == [(due, False)]:
        # Training that is under way has not seen these labels, so this waits for it.
        jobs.request(project=project, kind=Job.Kind.TRAIN, arguments={"automatic": True})


def refresh(scopes: Iterable[Scope]) -> list[Job]:
    """Bring each scope's predictions and ranking up to date with its items and its active version."""
    return [_refresh(scope) for scope in scopes]


@transaction.atomic
def _refresh(scope: Scope) -> Job:
    if scope.active_version_id is None:
        return jobs.request(project=scope.project, kind=Job.Kind.SURVEY, subject=str(scope.pk))
    job = jobs.request(project=scope.project, kind=Job.Kind.SCORE, subject=str(scope.pk))
    scope.pending_scorings.filter(job=job).delete()
    PendingScoring.objects.create(scope=scope, job=job)
    return job
