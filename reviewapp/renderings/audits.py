"""Judges versions by held-out labels.

Held-out renderings stand in a fixed random order. Within a stratum, the sample is everything up to the
first one that nobody has decided, less whatever follows its last spot check. So it does not depend on what
else people chose to label: a confirmed pile, for one, labels the defects and leaves the good ones open.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from ml.renderings import audit
from reviewapp.projects import heldout
from reviewapp.projects.models import Item, Project, Side
from reviewapp.projects.workflow import Evidence, Figure
from reviewapp.renderings.labels import DEFECTIVE, OK
from reviewapp.renderings.models import AuditFrame
from reviewapp.review.models import Source
from reviewapp.training.models import ModelVersion, Prediction

# Beyond this many labels a stratum, intervals hardly narrow and pages would slow.
FRAME_LIMIT = 400
# A rendering's key is its item's id times this, plus its revision.
REVISIONS = 2**24
_KEY = np.dtype(">i8")
_UNDECIDED, _OK, _DEFECTIVE, _NO_CLASS = range(4)
# A scope's held-out labels as one value, since a row each would take longer than the rest of a page.
_LABELS = f"""
    SELECT scope_id, string_agg(int8send(
        (item_id * {REVISIONS} + revision) * 8 + checked::int * 4
        + CASE label WHEN '' THEN {_UNDECIDED} WHEN '{OK}' THEN {_OK} WHEN '{DEFECTIVE}' THEN {_DEFECTIVE}
          ELSE {_NO_CLASS} END), '')
    FROM renderings_heldoutlabel WHERE scope_id = ANY(%s) GROUP BY 1"""


def in_random_order(project: Project, items: Sequence[Item]) -> list[int]:
    """Indices of the held-out items. Imported labels are taken to be a random sample, and come first."""

    def key(index: int) -> tuple[bool, float]:
        item = items[index]
        imported = item.decision is not None and item.decision.source == Source.IMPORTED
        return not imported, heldout.lot(project, "audit", item.path)

    return sorted((index for index, item in enumerate(items) if item.side == Side.HELD_OUT), key=key)


def strata_of(predictions: Sequence[Prediction]) -> NDArray[np.intp]:
    scores = np.array([prediction.score for prediction in predictions])
    # The unfamiliar do not reach the inbox, so a defect among them has not been found.
    forwarded = np.array([p.label == DEFECTIVE and not p.unfamiliar for p in predictions], bool)
    return audit.stratify(scores, forwarded)


def keep_frame(
    project: Project, version: ModelVersion, items: Sequence[Item], predictions: Sequence[Prediction]
) -> None:
    strata, shuffled = strata_of(predictions), np.array(in_random_order(project, items), np.intp)
    chosen = [shuffled[strata[shuffled] == stratum][:FRAME_LIMIT] for stratum in audit.STRATA]
    keys = np.array([items[i].pk * REVISIONS + items[i].revision for i in np.concatenate(chosen)], _KEY)
    sizes = [{"size": int((strata == kind).sum()), "held_out": len(chosen[kind])} for kind in audit.STRATA]
    AuditFrame.objects.update_or_create(version=version, defaults={"strata": sizes, "keys": keys.tobytes()})


def samples(versions: Sequence[ModelVersion]) -> dict[int, list[audit.Stratum]]:
    """Each version's strata with today's labels, by version id."""
    scopes = {version.pk: version.scope_id for version in versions}
    with connection.cursor() as cursor:
        cursor.execute(_LABELS, [list(set(scopes.values()))])
        packed = dict(cursor.fetchall())
    # The 0 stands for every rendering that has no decision.
    labels = {s: np.sort(np.append(np.frombuffer(packed.get(s, b""), _KEY), 0)) for s in set(scopes.values())}
    found = {}
    for version, strata, stored in AuditFrame.objects.filter(version__in=scopes).values_list(
        "version", "strata", "keys"
    ):
        # By revision, so that an older version is still judged on the images that it saw.
        known, keys = labels[scopes[version]], np.frombuffer(stored, _KEY)
        nearest = known[np.searchsorted(known, keys * 8).clip(max=len(known) - 1)]
        states = np.where(nearest // 8 == keys, nearest % 8, _UNDECIDED)
        parts = np.split(states, np.cumsum([stratum["held_out"] for stratum in strata[:-1]]))
        found[version] = [
            _sample(s["size"], part % 4, part >= 4) for s, part in zip(strata, parts, strict=True)
        ]
    return found


def _sample(size: int, labels: NDArray[np.int64], checked: NDArray[np.bool_]) -> audit.Stratum:
    waiting = np.flatnonzero(labels == _UNDECIDED)
    if len(waiting):
        labels = labels[: np.flatnonzero(checked[: waiting[0]]).max(initial=-1) + 1]
    ok, defective = int((labels == _OK).sum()), int((labels == _DEFECTIVE).sum())
    return audit.Stratum(size, ok + defective, defective, len(waiting))


# It depends on nothing but its argument, and most samples are the same from one page view to the next.
_simulated = lru_cache(4096)(audit.estimate)


def estimate(views: Sequence[Sequence[audit.Stratum]]) -> audit.Estimate:
    return _simulated(tuple(map(tuple, views)))


def shortfall(views: Sequence[Sequence[audit.Stratum]]) -> str:
    """What is missing before these views' samples support any figure, or ""."""
    missing = audit.labels_missing(views)
    if missing <= 0:
        return ""
    if missing > sum(stratum.waiting for view in views for stratum in view):
        return "Not enough evidence yet: too few images or defects are held out. Import more renderings."
    return f"Not enough evidence yet: at least {missing} more spot check{'s' * (missing > 1)} needed."


def evidence(views: Sequence[Sequence[audit.Stratum]]) -> Evidence:
    if missing := shortfall(views):
        return Evidence(missing=missing)
    found = estimate(views)
    intervals = {"Recall": found.recall, "Precision": found.precision, "F2": found.f2}
    return Evidence([Figure(name, **vars(interval)) for name, interval in intervals.items()], found.sampled)
