"""Builds each version's `AuditFrame` after scoring, and orders the spot checks."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ml.renderings import audit, cohorts
from reviewapp.base.arrays import among
from reviewapp.projects import heldout
from reviewapp.projects.models import Item, Project, Revision, Split
from reviewapp.renderings.labels import DEFECTIVE
from reviewapp.renderings.models import AuditFrame, HeldOutLabel
from reviewapp.renderings.services import superseded
from reviewapp.review.models import Decision, Prediction, Source
from reviewapp.training.models import ModelVersion

# Beyond this many labels a stratum, intervals hardly narrow and pages would slow.
FRAME_LIMIT = 400
# A rendering's key is its item's id times this, plus its revision.
REVISIONS = 2**24
KEY = np.dtype(">i8")


def key(item_id: int, revision: int) -> int:
    return item_id * REVISIONS + revision


def _random_rank(project: Project, path: str) -> float:
    return heldout.stable_random(project, "audit", path)


def _is_imported(item: Item) -> bool:
    return item.decision is not None and item.decision.source == Source.IMPORTED


def in_random_order(project: Project, items: Sequence[Item]) -> list[int]:
    """Indices of the held-out items."""
    held_out = (index for index, item in enumerate(items) if item.split == Split.HELD_OUT)
    return sorted(held_out, key=lambda index: _random_rank(project, items[index].path))


def forwarded(predictions: Sequence[Prediction]) -> NDArray[np.bool_]:
    # Unfamiliar renderings do not reach the inbox, so a defect among them counts as missed.
    return np.array([p.label == DEFECTIVE and not p.unfamiliar for p in predictions], bool)


def _scores(predictions: Sequence[Prediction]) -> NDArray[np.float64]:
    return np.array([prediction.score for prediction in predictions], float)


def _cell_of_each(frame: AuditFrame) -> dict[int, int]:
    """Each held-out rendering's cell, by key. A cell is one of the three strata of one cohort."""
    cells = np.repeat(np.arange(len(frame.strata)), [cell["held_out"] for cell in frame.strata])
    return dict(zip(np.frombuffer(frame.keys, KEY).tolist(), cells.tolist(), strict=True))


def known_strata(version: ModelVersion) -> dict[int, int]:
    """The stratum of each held-out image that the version has scored, replaced ones included, by key."""
    frame = AuditFrame.objects.filter(version=version).first()
    if frame is None:
        return {}
    return dict(frame.replaced) | {k: cell % len(audit.STRATA) for k, cell in _cell_of_each(frame).items()}


def save_frame(
    version: ModelVersion,
    items: Sequence[Item],
    predictions: Sequence[Prediction],
    on_replaced: Mapping[superseded.Label, Prediction],
) -> None:
    """Save the version's frame. `on_replaced` has its predictions for replaced held-out images."""
    scores, is_forwarded = _scores(predictions), forwarded(predictions)
    cut = AuditFrame.objects.filter(version=version).values_list("doubted_above", flat=True).first()
    # The first cut stays, or each import would move renderings between strata and shorten their samples.
    cut = audit.doubted_above(scores, is_forwarded) if cut is None else cut
    keys, strata = [key(item.pk, item.revision) for item in items], audit.stratify(scores, is_forwarded, cut)

    known = known_strata(version)
    if rejudged := list(on_replaced.values()):
        placed = audit.stratify(_scores(rejudged), forwarded(rejudged), cut).tolist()
        known |= dict(zip((key(old.item_id, old.revision) for old in on_replaced), placed, strict=True))
    gone = known.keys() - set(keys)
    old_labels = superseded.labels(version.scope) if gone else []
    earlier = {key(old.item_id, old.revision): old for old in old_labels}
    replaced = {k: known[k] for k in sorted(gone & earlier.keys())}

    rank = partial(_random_rank, version.scope.project)
    listed = [
        (rank(item.path), keys[i], int(strata[i]), _is_imported(item))
        for i, item in enumerate(items)
        if item.split == Split.HELD_OUT
    ]
    listed += [(rank(earlier[k].path), k, replaced[k], earlier[k].imported) for k in replaced]
    listed.sort()
    shuffled, arrivals = [row[1] for row in listed], _arrivals(version.scope_id)
    said = HeldOutLabel.objects.filter(scope=version.scope_id).exclude(label="")
    checked = {
        key(item, rev): by_check for item, rev, by_check in said.values_list("item", "revision", "checked")
    }
    cells = cohorts.cells(
        cohorts.Renderings(strata, np.array([arrivals.get(k, 0) for k in keys], np.intp)),
        cohorts.HeldOut(
            stratum=np.array([row[2] for row in listed], np.intp),
            arrival=np.array([arrivals.get(k, 0) for k in shuffled], np.intp),
            decided=np.array([k in checked for k in shuffled], bool),
            checked=np.array([checked.get(k, False) for k in shuffled], bool),
            imported=np.array([row[3] for row in listed], bool),
            replaced=np.array([k in replaced for k in shuffled], bool),
        ),
    )
    chosen = [[shuffled[index] for index in cell.members[:FRAME_LIMIT]] for cell in cells]
    frame = {
        "strata": [
            {
                "size": cell.size,
                "held_out": len(own),
                "replaced": [n for n, k in enumerate(own) if k in replaced],
            }
            for cell, own in zip(cells, chosen, strict=True)
        ],
        "keys": np.array([k for own in chosen for k in own], KEY).tobytes(),
        "doubted_above": cut,
        "replaced": list(replaced.items()),
    }
    AuditFrame.objects.update_or_create(version=version, defaults=frame)


def _arrivals(scope_id: int) -> dict[int, int]:
    """By key, how many of the view's spot checks preceded each image. Those before the first are omitted."""
    items = HeldOutLabel.objects.filter(scope=scope_id, checked=True).values("item")
    checks = Decision.objects.filter(among(items, "item"), source__in=[Source.AUDIT, Source.IMPORTED])
    times = sorted(checks.values_list("created_at", flat=True))
    if not times:
        return {}
    later = Revision.objects.filter(item__scope=scope_id, created_at__gt=times[0])
    return {
        key(item, number): bisect(times, at)
        for item, number, at in later.values_list("item", "number", "created_at")
    }


def audit_order(version: ModelVersion, items: Sequence[Item]) -> list[int]:
    """Indices of the held-out items, in the order that adds most to the version's evidence."""
    project, frame = version.scope.project, AuditFrame.objects.get(version=version)
    cells = _cell_of_each(frame)
    shares = cohorts.shares([cell["size"] for cell in frame.strata])
    seed = int(heldout.stable_random(project, "turns", str(version.scope), str(version.number)) * 2**32)
    turns = audit.turns(np.array(list(cells.values()), np.intp), shares, seed=seed)
    place = dict(zip(np.array(list(cells), np.int64)[turns].tolist(), range(len(cells)), strict=True))
    return sorted(
        in_random_order(project, items),
        key=lambda index: place.get(key(items[index].pk, items[index].revision), len(place)),
    )
