"""Decides when training and scoring start, and requests their jobs."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import Max

from reviewapp.accounts.models import User
from reviewapp.base import rows
from reviewapp.jobs import job_queue
from reviewapp.jobs.models import Job
from reviewapp.projects.models import Project, Scope
from reviewapp.review.models import Action, PendingScoring


def retrain(*, project: Project, user: User | None = None) -> Job:
    """The Retrain button. Pressing it again while training waits or runs changes nothing."""
    job = job_queue.request(project=project, kind=Job.Kind.TRAIN, user=user, join_running=True)
    # A job that started by itself keeps quiet when nothing can be trained; now someone wants to know.
    project.jobs.filter(pk=job.pk, state=Job.State.QUEUED).update(arguments={})
    return job


_LABELS = f"""SELECT count(*) FROM (
    SELECT FROM review_decision WHERE project_id = %(project)s AND id > {{after}}
    AND action = '{Action.LABEL}' LIMIT %(most)s
) AS since"""
_NEW_LABELS = _LABELS.format(after="%(trained)s")
# Counted from the last start too, or a training that fails would start again at every decision.
_TOWARDS_NEXT = _LABELS.format(
    after="greatest(%(trained)s, (SELECT max(due_after) FROM training_job WHERE project_id = %(project)s))"
)
# Every decision asks this, so it is one prepared statement, which is cheaper than requesting the job again.
_DUE = f"""SELECT ({_TOWARDS_NEXT}), EXISTS (
    SELECT FROM training_job
    WHERE state = 'queued' AND project_id = %(project)s AND kind = '{Job.Kind.TRAIN}')"""


def _counted(query: str, project: Project, at_most: int) -> tuple[Any, ...]:
    return rows.fetch(query, {"project": project.pk, "trained": project.trained_through, "most": at_most})[0]


def newest_decision(project: Project) -> int:
    return project.decisions.aggregate(newest=Max("pk"))["newest"] or 0


def new_labels(project: Project, *, at_most: int) -> int:
    """The number of labels that no completed training has seen."""
    return int(_counted(_NEW_LABELS, project, at_most)[0])


def labels_to_go(project: Project) -> int:
    """How many more labels will start a training. It is at least 1, since only a new label starts one."""
    return max(project.retrain_every - int(_counted(_TOWARDS_NEXT, project, project.retrain_every)[0]), 1)


def retrain_if_due(project: Project) -> None:
    due = project.retrain_every
    if due and _counted(_DUE, project, due) == (due, False):
        with transaction.atomic():
            # Training that is under way has not seen these labels, so this waits for it.
            job = job_queue.request(project=project, kind=Job.Kind.TRAIN, arguments={"automatic": True})
            project.jobs.filter(pk=job.pk).update(due_after=newest_decision(project))


def refresh(scopes: Iterable[Scope]) -> list[Job]:
    """Bring each scope's predictions and ranking up to date with its items and its active version."""
    return [_refresh(scope) for scope in scopes]


@transaction.atomic
def _refresh(scope: Scope) -> Job:
    if scope.active_version_id is None:
        project, workflow = scope.project, scope.project.workflow
        behind = (
            Job.Kind.TRAIN if workflow.ranking_shares_training and not workflow.training_needs(scope) else ""
        )
        return job_queue.request(project=project, kind=Job.Kind.SURVEY, subject=str(scope.pk), behind=behind)
    job = job_queue.request(project=scope.project, kind=Job.Kind.SCORE, subject=str(scope.pk))
    scope.pending_scorings.filter(job=job).delete()
    PendingScoring.objects.create(scope=scope, job=job)
    return job
