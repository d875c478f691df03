"""Estimates each version's recall, precision and F2 from the current labels of its audit frame."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from ml.renderings import audit, cohorts
from reviewapp.projects.workflow import Evidence, Figure
from reviewapp.renderings.labels import DEFECTIVE, OK
from reviewapp.renderings.models import AuditFrame
from reviewapp.renderings.services.audits import KEY, REVISIONS
from reviewapp.training.models import ModelVersion

_UNDECIDED, _OK, _DEFECTIVE, _NO_CLASS = range(4)
# A scope's held-out labels as one value, since a row each would take longer than the rest of a page.
_LABELS = f"""
    SELECT scope_id, string_agg(int8send(
        (item_id * {REVISIONS} + revision) * 8 + checked::int * 4
        + CASE label WHEN '' THEN {_UNDECIDED} WHEN '{OK}' THEN {_OK} WHEN '{DEFECTIVE}' THEN {_DEFECTIVE}
          ELSE {_NO_CLASS} END), '')
    FROM renderings_heldoutlabel WHERE scope_id = ANY(%s) GROUP BY 1"""


def samples(versions: Sequence[ModelVersion]) -> dict[int, list[audit.Stratum]]:
    """Each version's strata with today's labels, by version id."""
    scopes = {version.pk: version.scope_id for version in versions}
    with connection.cursor() as cursor:
        cursor.execute(_LABELS, [list(set(scopes.values()))])
        packed = dict(cursor.fetchall())
    # The 0 stands for every rendering that has no decision.
    labels = {s: np.sort(np.append(np.frombuffer(packed.get(s, b""), KEY), 0)) for s in set(scopes.values())}
    found = {}
    for version, strata, stored in AuditFrame.objects.filter(version__in=scopes).values_list(
        "version", "strata", "keys"
    ):
        # By revision, so that an older version is still judged on the images that it saw.
        known, keys = labels[scopes[version]], np.frombuffer(stored, KEY)
        nearest = known[np.searchsorted(known, keys * 8).clip(max=len(known) - 1)]
        states = np.where(nearest // 8 == keys, nearest % 8, _UNDECIDED)
        parts = np.split(states, np.cumsum([stratum["held_out"] for stratum in strata[:-1]]))
        found[version] = [_sample(s, part % 4, part >= 4) for s, part in zip(strata, parts, strict=True)]
    return found


def _sample(stratum: dict[str, Any], labels: NDArray[np.int64], checked: NDArray[np.bool_]) -> audit.Stratum:
    decided = labels != _UNDECIDED
    sample = labels[: audit.sample_length(decided, checked)]
    ok, defective = int((sample == _OK).sum()), int((sample == _DEFECTIVE).sum())
    replaced = sum(place < len(sample) for place in stratum.get("replaced", ()))
    return audit.Stratum(stratum["size"], ok + defective, defective, int((~decided).sum()), replaced)


# The estimate is a pure function, and most samples are the same from one page view to the next.
_simulated = lru_cache(4096)(audit.estimate)


def estimate(views: Sequence[Sequence[audit.Stratum]]) -> audit.Estimate | None:
    """For the renderings that the samples cover, if that is enough for any figure."""
    covered = cohorts.coverage(views).covered
    return _simulated(covered) if covered else None


def _checks(count: int) -> str:
    return f"at least {count:,} more spot check{'s' * (count > 1)}"


def evidence(views: Sequence[Sequence[audit.Stratum]]) -> Evidence:
    """The figures, or what they still need. Where there are figures, `missing` says what they leave out."""
    coverage = cohorts.coverage(views)
    if coverage.missing > sum(stratum.waiting for view in views for stratum in view):
        return Evidence(
            missing="Not enough evidence yet: too few images or defects are held out. Import more renderings."
        )
    if coverage.missing:
        return Evidence(missing=f"Not enough evidence yet: {_checks(coverage.missing)} needed.")
    found, count = _simulated(coverage.covered), coverage.left_out
    intervals = {"Recall": found.recall, "Precision": found.precision, "F2": found.f2}
    figures = [
        Figure(name, interval.value, interval.low, interval.high) for name, interval in intervals.items()
    ]
    rest = (
        f"The figures leave out {count:,} rendering{'s' * (count > 1)} that the spot checks do not speak for "
        f"yet: {_checks(sum(coverage.due))} needed."
    )
    return Evidence(figures, found.sampled, rest if count else "")
