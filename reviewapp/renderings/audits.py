"""Judges versions by held-out labels.

Held-out renderings stand in a fixed random order. Within a stratum, the sample is everything up to the
first one that nobody has decided, less whatever follows its last spot check. So it does not depend on what
else people chose to label: a confirmed pile, for one, labels the defects and leaves the good ones open.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from ml.renderings import audit
from reviewapp.projects import heldout
from reviewapp.projects.models import Item, Project, Side
from reviewapp.projects.workflow import Evidence, Figure
from reviewapp.renderings.labels import CLASSES, DEFECTIVE
from reviewapp.renderings.models import AuditFrame
from reviewapp.review.models import Action, Source
from reviewapp.training.models import ModelVersion, Prediction

# Beyond this many labels a stratum, intervals hardly narrow and pages would slow.
FRAME_LIMIT = 400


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
    return audit.stratify(scores, np.array([p.label == DEFECTIVE and not p.unfamiliar for p in predictions]))


def keep_frame(
    project: Project, version: ModelVersion, items: Sequence[Item], predictions: Sequence[Prediction]
) -> None:
    strata, shuffled = strata_of(predictions), in_random_order(project, items)
    frame = [
        {
            "size": int((strata == stratum).sum()),
            "held_out": [[items[i].pk, items[i].revision] for i in shuffled if strata[i] == stratum][
                :FRAME_LIMIT
            ],
        }
        for stratum in audit.STRATA
    ]
    AuditFrame.objects.update_or_create(version=version, defaults={"strata": frame})


def samples(versions: Sequence[ModelVersion]) -> dict[int, list[audit.Stratum]]:
    """Each version's strata with today's labels, by version id."""
    frames = dict(AuditFrame.objects.filter(version__in=versions).values_list("version_id", "strata"))
    ids = {item for strata in frames.values() for stratum in strata for item, _ in stratum["held_out"]}
    # By revision, so that an older version is still judged on the images that it saw.
    decided: defaultdict[tuple[int, int], str] = defaultdict(str)
    checked = set()
    with connection.cursor() as cursor:
        # One text parameter: the ORM and the planner would each go through the ids one by one.
        cursor.execute(
            """SELECT item_id, revision, action, label, source FROM review_decision
               WHERE item_id IN (SELECT unnest(string_to_array(%s, ','))::bigint) ORDER BY id""",
            [",".join(map(str, ids))],
        )
        for item, revision, action, label, source in cursor.fetchall():
            if source in (Source.AUDIT, Source.IMPORTED):
                checked.add((item, revision))
            decided[item, revision] = (decided[item, revision] or action) if action == Action.SKIP else label

    def sample(stratum: dict) -> audit.Stratum:
        labels = [decided[item, revision] for item, revision in stratum["held_out"]]
        waiting = labels.count("")
        if waiting:
            del labels[labels.index("") :]
            while labels and tuple(stratum["held_out"][len(labels) - 1]) not in checked:
                labels.pop()
        known = [label for label in labels if label in CLASSES]
        return audit.Stratum(stratum["size"], len(known), known.count(DEFECTIVE), waiting)

    return {version: [sample(stratum) for stratum in strata] for version, strata in frames.items()}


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
    found = audit.estimate(views)
    intervals = {"Recall": found.recall, "Precision": found.precision, "F2": found.f2}
    return Evidence([Figure(name, **vars(interval)) for name, interval in intervals.items()], found.sampled)
