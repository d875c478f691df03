"""How many items the active versions have yet to score. It reads stored counts, and never counts items."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Count, F

from reviewapp.base.arrays import among
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects import label_counts
from reviewapp.projects.models import Item, Project
from reviewapp.projects.workflow import Lag
from reviewapp.review import schedule
from reviewapp.review.models import PendingScoring, PredictionCount


@dataclass(frozen=True)
class Unchecked:
    count: int = 0
    # How many of them are quarantined, so that no scoring job will try them.
    set_aside: int = 0
    # A scoring job has work to do: items to score, or else the queue and other derived data to update.
    behind: bool = False
    # The scope is behind, and no job is queued or running for it.
    stalled: bool = False

    @property
    def up_to_date(self) -> bool:
        return not (self.count or self.behind)

    @property
    def under_way(self) -> bool:
        return self.behind and not self.stalled


def by_scope(project: Project) -> dict[int, Unchecked]:
    """By scope id. A scope that has no model has nothing to check, and is left out."""
    scopes = list(project.scopes.filter(active_version__isnull=False))
    if not scopes:
        return {}
    items, aside = label_counts.by_scope(project), _set_aside(project)
    scored = Counter[tuple[int, bool]]()
    counted = PredictionCount.objects.filter(scope__project=project)
    for row in counted.annotate(active=F("scope__active_version")):
        scored[row.scope_id, row.version_id == row.active] += row.count
    requests = PendingScoring.objects.filter(scope__project=project)
    states = set(requests.values_list("scope", "job__state").distinct())
    pending, running = {pk for pk, _ in states}, {pk for pk, state in states if state in OPEN}

    found = {}
    for scope in scopes:
        current, outdated = scored[scope.pk, True], scored[scope.pk, False]
        lag = Lag(items[scope.pk].total() - current - outdated, outdated, scope.pk in pending)
        count = max(project.workflow.unchecked(scope, lag), aside[scope.pk])
        behind = lag.pending or count > aside[scope.pk]
        found[scope.pk] = Unchecked(count, aside[scope.pk], behind, behind and scope.pk not in running)
    return found


def _set_aside(project: Project) -> Counter[int]:
    items = Item.objects.filter(among(project.images.filter(set_aside=True).values("pk"), "image"))
    unscored = items.exclude(prediction__version=F("scope__active_version"))
    return Counter(dict(unscored.values_list("scope").annotate(Count("pk"))))


def total(parts: Iterable[Unchecked]) -> Unchecked:
    parts = list(parts)
    return Unchecked(
        sum(part.count for part in parts),
        sum(part.set_aside for part in parts),
        any(part.behind for part in parts),
        any(part.stalled for part in parts),
    )


def of(project: Project) -> Unchecked:
    return total(by_scope(project).values())


def check(*, project: Project) -> list[Job]:
    """Start scoring wherever it has stalled."""
    stalled = [scope for scope, found in by_scope(project).items() if found.stalled]
    return schedule.refresh(project.scopes.filter(pk__in=stalled))
