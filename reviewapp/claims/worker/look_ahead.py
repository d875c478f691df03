"""Has photos prepared for clicks before a reviewer comes to them. It does nothing while nobody holds a photo.

It reads the leases, so that handing out a photo costs the web server nothing more.
"""

from collections import defaultdict

from django.db.models.functions import Now

from reviewapp.base.arrays import among
from reviewapp.jobs import job_queue
from reviewapp.jobs.models import Job
from reviewapp.jobs.registry import Priority
from reviewapp.projects.models import Item, Project, Scope
from reviewapp.review.models import Lease, QueueEntry

# For each reviewer: the photo on the screen and those after it, and others of that photo's claim.
AHEAD = 3
OF_CLAIM = 8

# Item ids by project id and reviewer id, in the order of the reviewer's screen.
Held = dict[tuple[int, int], list[int]]

_held: Held = {}
_requested: dict[tuple[int, int], Priority] = {}


def request_due() -> None:
    global _held, _requested
    if (held := _leases()) == _held:
        return
    wanted: dict[tuple[int, int], Priority] = {}
    for (project, _), items in held.items():
        for item in items + _next_in_queue(project, AHEAD - len(items)):
            wanted[project, item] = Priority.NORMAL
        for item in _of_same_claim(items[0]):
            wanted.setdefault((project, item), Priority.LOW)
    # Someone who decides faster than photos are prepared must not leave a backlog behind.
    passed = [str(item) for _, item in _requested.keys() - wanted.keys()]
    Job.objects.filter(kind="prepare", state=Job.State.QUEUED, requested_by=None, subject__in=passed).delete()
    for (project, item), priority in wanted.items():
        if _requested.get((project, item)) != priority:
            job_queue.request(
                project=Project.objects.get(pk=project),
                kind="prepare",
                subject=str(item),
                arguments={"item": item},
                join_running=True,
                priority=priority,
            )
    _held, _requested = held, wanted


def _leases() -> Held:
    live = Lease.objects.filter(scope__project__kind="claims", expires_at__gt=Now())
    held = defaultdict(list)
    for project, reviewer, item in live.order_by("taken_at", "pk").values_list(
        "scope__project", "reviewer", "item"
    ):
        held[project, reviewer].append(item)
    return {holder: items[:AHEAD] for holder, items in held.items()}


def _next_in_queue(project: int, count: int) -> list[int]:
    scope = Scope.objects.get(project=project)
    entries = QueueEntry.objects.filter(scope=scope, generation=scope.generation).order_by("position")
    leased = list(scope.leases.filter(expires_at__gt=Now()).values_list("item", flat=True))
    return list(entries.exclude(among(leased, "item")).values_list("item", flat=True)[:count])


def _of_same_claim(item: int) -> list[int]:
    others = Item.objects.filter(group=Item.objects.filter(pk=item).values("group")[:1], label="")
    return list(others.order_by("path").values_list("pk", flat=True)[:OF_CLAIM])
