"""The order of the queue: varied and doubtful photos first, and those of settled claims last."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ml.segments import acquisition
from reviewapp.base.arrays import among
from reviewapp.claims.models import Reason
from reviewapp.claims.services.claim_state import STATUSES
from reviewapp.projects import heldout
from reviewapp.projects.models import Item, Project, Split
from reviewapp.review import ranking
from reviewapp.review.models import Source
from reviewapp.review.ranking import Ranking


def rank(
    project: Project,
    items: Sequence[Item],
    embeddings: Mapping[int, NDArray[np.float16]],
    doubts: Mapping[int, float] | None,
) -> Ranking:
    """Embeddings and doubts are by item id."""
    pool = [i for i, item in enumerate(items) if item.split == Split.TRAINING and item.pk in embeddings]
    asked = []
    if pool:
        order = acquisition.order(
            np.stack([embeddings[items[i].pk] for i in pool]),
            None if doubts is None else np.array([doubts[items[i].pk] for i in pool], np.float32),
            np.array([bool(items[i].label) for i in pool]),
            seed=0,
        )
        asked = [pool[i] for i in order]
    claims = project.claims.filter(among({item.group_id for item in items}))
    waiting = dict(claims.filter(**STATUSES["open"]).values_list("group", "reason"))
    asked.sort(key=lambda index: items[index].group_id not in waiting)

    def audit_order(index: int) -> tuple[bool, float]:
        """Whole claims, since only those tell the error; first those begun, or held up only by the audit."""
        group = items[index].group_id
        urgent = waiting.get(group) in (Reason.AUDIT, Reason.IN_HAND)
        return not urgent, heldout.stable_random(project, "audit", str(group))

    audited = sorted((i for i, item in enumerate(items) if item.split == Split.HELD_OUT), key=audit_order)
    return ranking.with_audits(items, [(index, Source.ACQUISITION) for index in asked], audited)
