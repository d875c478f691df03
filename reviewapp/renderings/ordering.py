"""The order of a view's queue: what the learner asks for, with audit items in between."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ml.renderings import acquisition, audit
from reviewapp.projects.models import Item, Project, Side
from reviewapp.renderings import audits
from reviewapp.review.models import Source
from reviewapp.review.ranking import Ranking
from reviewapp.training.models import Prediction

AUDIT_EVERY = 10
# Labels given in bulk say little about how far a view's queue has come.
_ONE_BY_ONE = {Source.ACQUISITION, Source.AUDIT, Source.DRIFT, Source.IMPORTED}


def signatures(predictions: Sequence[Prediction]) -> NDArray[np.float16]:
    joined = b"".join(prediction.signature for prediction in predictions)
    return np.frombuffer(joined, np.float16).reshape(len(predictions), -1)


def by_predictions(project: Project, items: Sequence[Item], predictions: Sequence[Prediction]) -> Ranking:
    candidates = [i for i, item in enumerate(items) if item.side == Side.TRAINING and _is_open(item)]
    margins, looks = np.array([prediction.margin for prediction in predictions]), signatures(predictions)
    asked = [candidates[i] for i in acquisition.order(margins[candidates], looks[candidates], seed=0)]
    shuffled = audits.in_random_order(project, items)
    audited = [shuffled[i] for i in audit.turns(audits.strata_of(predictions)[shuffled])]
    return merge(items, [(index, Source.ACQUISITION) for index in asked], audited)


def merge(items: Sequence[Item], asked: Sequence[tuple[int, Source]], audited: Sequence[int]) -> Ranking:
    """Interleave two orders of indices into `items`, leaving out what is no longer open."""
    start = sum(item.decision is not None and item.decision.source in _ONE_BY_ONE for item in items)
    learning = deque((items[index].pk, source) for index, source in asked if _is_open(items[index]))
    checking = deque((items[index].pk, Source.AUDIT) for index in audited if _is_open(items[index]))
    entries: list[tuple[int, Source]] = []
    while learning or checking:
        audit_due = (start + len(entries) + 1) % AUDIT_EVERY == 0
        entries.append((checking if (checking and audit_due) or not learning else learning).popleft())
    return Ranking(entries, start)


def _is_open(item: Item) -> bool:
    return not item.label and not item.skipped
