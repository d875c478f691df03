"""Whose turn it is in a lane, and when a running job has to give up its worker.

Nobody knows beforehand how long a job takes. So each is tried, and one that turns out long gives way to those
that have had less time ("least attained service"). A lane's oldest job is left to finish.
"""

from datetime import timedelta

from django.db.models import Case, F, IntegerField, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Now

from reviewapp.jobs import registry
from reviewapp.jobs.models import Job
from reviewapp.jobs.registry import Priority
from reviewapp.projects.models import Project

# A job may run this long before it has to give way to a shorter one.
TURN = timedelta(seconds=10)
# A job that has run this long is not short, and nothing gives way to it.
LONG = timedelta(minutes=2)
# Time enough for an idle worker, or a spare one, to have taken a waiting job.
UNCLAIMED = timedelta(seconds=3)


def in_order(jobs: QuerySet[Job]) -> QuerySet[Job]:
    """The order within one project, which is that of an index."""
    return jobs.order_by("priority", "worked", "pk")


def projects(waiting: QuerySet[Job]) -> list[int]:
    """Those with a waiting job, in the order of their turns. The cost does not grow with their backlogs."""
    first = in_order(waiting.filter(project=OuterRef("pk"))).values("pk")[:1]
    firsts = {job: project for job, project in Project.objects.values_list(Subquery(first), "pk") if job}
    if len(firsts) < 2:
        return list(firsts.values())
    started = Job.objects.filter(project=OuterRef("project"), kind=OuterRef("kind"), started_at__isnull=False)
    alike = When(priority__range=(Priority.AWAITED, Priority.LOW), then=Priority.NORMAL.value)
    heads = Job.objects.filter(pk__in=firsts).annotate(
        rank=Case(alike, default="priority", output_field=IntegerField()),
        last_turn=Subquery(started.order_by("-started_at").values("started_at")[:1]),
    )
    order = "rank", "worked", F("last_turn").asc(nulls_first=True), "priority", "pk"
    return list(heads.order_by(*order).values_list("project", flat=True))


def must_give_way(job: Job, running_for: timedelta, waiting: QuerySet[Job]) -> bool:
    others = waiting.exclude(priority=Priority.IDLE)
    if job.priority == Priority.IDLE:
        return others.exists()
    if job.type.preemptible and others.filter(kind__in=registry.urgent(), worked=timedelta(0)).exists():
        return True
    if running_for < TURN:
        return False
    shorter = Q(worked__lt=min((job.worked + running_for) / 2, LONG), created_at__lt=Now() - UNCLAIMED)
    return others.filter(shorter).exists() and _is_newest_of_several(job)


def _is_newest_of_several(job: Job) -> bool:
    """The newest has the least to lose."""
    running = Job.objects.filter(state=Job.State.RUNNING, kind__in=registry.in_lane(job.type.lane.name))
    newest = list(running.order_by("-started_at").values_list("pk", flat=True)[:2])
    return len(newest) == 2 and newest[0] == job.pk
