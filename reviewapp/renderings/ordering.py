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
DRIFT_EXAMPLES = 8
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
    strange = [index for index in asked if predictions[index].unfamiliar]
    examples = [strange[i] for i in _varied(looks[strange], DRIFT_EXAMPLES)]
    # What the examples teach may settle the other unfamiliar ones, so those wait for the next model.
    rest = [i for i in asked if not predictions[i].unfamiliar] + [i for i in strange if i not in examples]
    order = [*((index, Source.DRIFT) for index in examples), *((index, Source.ACQUISITION) for index in rest)]
    return merge(items, order, audited)


def _varied(looks: NDArray[np.float16], count: int) -> list[int]:
    """Indices of the most typical of these signatures, and then each time of the least like those chosen."""
    points = looks.astype(np.float32)
    if not len(points):
        return []
    chosen = [int((points @ points.mean(axis=0)).argmax())]
    while len(chosen) < min(count, len(points)):
        nearest = (points @ points[chosen].T).max(axis=1)
        nearest[chosen] = np.inf
        chosen.append(int(nearest.argmin()))
    return chosen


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
