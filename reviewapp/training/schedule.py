"""When training and scoring start."""

from collections.abc import Iterable

from django.db import connection

from reviewapp.accounts.models import User
from reviewapp.projects.models import Project, Scope
from reviewapp.review.models import Action
from reviewapp.training import jobs
from reviewapp.training.models import Job


def retrain(*, project: Project, user: User | None = None) -> Job:
    """The Retrain button. Pressing it again while training waits or runs changes nothing."""
    job = jobs.request(project=project, kind=Job.Kind.TRAIN, user=user, join_running=True)
    # A job that started by itself keeps quiet when nothing can be trained; now someone wants to know.
    project.jobs.filter(pk=job.pk, state=Job.State.QUEUED).update(arguments={})
    return job


def new_labels(project: Project, *, at_most: int) -> int:
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT count(*) FROM (
                   SELECT FROM review_decision WHERE project_id = %s AND id > %s AND action = %s LIMIT %s
               ) AS since""",
            [project.pk, project.trained_through, Action.LABEL.value, at_most],
        )
        return int(cursor.fetchone()[0])


def _training_waits(project: Project) -> bool:
    """Asked at every decision until that job starts, so it has to be cheaper than requesting it again."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT FROM training_job WHERE state = 'queued' AND project_id = %s AND kind = %s",
            [project.pk, Job.Kind.TRAIN.value],
        )
        return bool(cursor.rowcount)


def retrain_if_due(project: Project) -> None:
    due = project.retrain_every
    if due and new_labels(project, at_most=due) == due and not _training_waits(project):
        # Training that is under way has not seen these labels, so this waits for it.
        jobs.request(project=project, kind=Job.Kind.TRAIN, arguments={"automatic": True})


def refresh(scopes: Iterable[Scope]) -> list[Job]:
    """Bring each scope's predictions and ranking up to date with its items and its active version."""
    return [
        jobs.request(
            project=scope.project,
            kind=Job.Kind.SCORE if scope.active_version_id else Job.Kind.SURVEY,
            subject=str(scope.pk),
        )
        for scope in scopes
    ]
