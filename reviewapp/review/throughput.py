"""Counts labels as they are given, by person, day and pace.

A pace is a band of durations, each a tenth longer than the last, which is enough to find a median.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from django.db.models import Sum
from django.utils import timezone

from reviewapp.base import rows
from reviewapp.projects.models import Project
from reviewapp.review.models import Decision, Throughput

STEP = 1.1
UNTIMED = -1

# Part of the statement that sets an item's label, with the parameters of `counted`. It is SQL because the
# ORM's upsert can only overwrite a count, not add to it.
COUNT = f"""
    INSERT INTO teams_work (project_id, day, reviewer_id, pace, count)
    SELECT %(project)s::bigint, %(day)s::date, *
    FROM unnest({rows.array("reviewers")}, {rows.array("paces", "smallint")}, {rows.array("counts")})
    ON CONFLICT (project_id, day, reviewer_id, pace)
    DO UPDATE SET count = teams_work.count + excluded.count"""


def _pace(duration_ms: int | None) -> int:
    return UNTIMED if duration_ms is None else math.floor(math.log(max(duration_ms, 1), STEP))


def counted(project: Project, labels: Iterable[Decision]) -> dict[str, Any]:
    counts = Counter((label.reviewer_id, _pace(label.duration_ms)) for label in labels if label.reviewer_id)
    return {
        "project": project.pk,
        "day": timezone.localdate(),
        "reviewers": [reviewer for reviewer, _ in counts],
        "paces": [pace for _, pace in counts],
        "counts": list(counts.values()),
    }


def by_person(project: Project, since: date, column: str) -> defaultdict[int, Counter[Any]]:
    """Each person's labels from that day on, by their `day` or their `pace`."""
    found: defaultdict[int, Counter[Any]] = defaultdict(Counter)
    work = Throughput.objects.filter(project=project, day__gte=since)
    for reviewer, value, count in work.values_list("reviewer", column).annotate(Sum("count")):
        found[reviewer][value] = count
    return found


def median_seconds(paces: Mapping[int, int]) -> float | None:
    timed = sorted((pace, count) for pace, count in paces.items() if pace != UNTIMED)
    to_go = sum(count for _, count in timed) / 2
    for pace, count in timed:
        if to_go <= count:
            return float(STEP ** (pace + to_go / count) / 1000)
        to_go -= count
    return None
