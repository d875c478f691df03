"""The order of a view's queue: what the learner asks for, with audit items in between."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ml.renderings import acquisition
from reviewapp.projects.models import Item, Split
from reviewapp.renderings.services import audits
from reviewapp.review.models import Prediction, Source
from reviewapp.review.ranking import Ranking, is_open, with_audits
from reviewapp.training.models import ModelVersion

DRIFT_EXAMPLES = 8


def signatures(predictions: Sequence[Prediction]) -> NDArray[np.float16]:
    joined = b"".join(prediction.signature for prediction in predictions)
    # A view has no renderings once their import is undone.
    return np.frombuffer(joined, np.float16).reshape(len(predictions), -1 if predictions else 0)


def by_predictions(
    version: ModelVersion, items: Sequence[Item], predictions: Sequence[Prediction]
) -> Ranking:
    candidates = [i for i, item in enumerate(items) if item.split == Split.TRAINING and is_open(item)]
    margins, vectors = np.array([prediction.margin for prediction in predictions]), signatures(predictions)
    asked = [candidates[i] for i in acquisition.order(margins[candidates], vectors[candidates], seed=0)]
    unfamiliar = [index for index in asked if predictions[index].unfamiliar]
    examples = [unfamiliar[i] for i in _varied(vectors[unfamiliar], DRIFT_EXAMPLES)]
    # What the examples teach may settle the other unfamiliar ones, so those wait for the next model.
    rest = [i for i in asked if not predictions[i].unfamiliar] + [i for i in unfamiliar if i not in examples]
    order = [*((index, Source.DRIFT) for index in examples), *((index, Source.ACQUISITION) for index in rest)]
    return with_audits(items, order, audits.audit_order(version, items))


def _varied(vectors: NDArray[np.float16], count: int) -> list[int]:
    """Indices of the most typical of these signatures, and then each time of the least like those chosen."""
    points = vectors.astype(np.float32)
    if not len(points):
        return []
    chosen = [int((points @ points.mean(axis=0)).argmax())]
    while len(chosen) < min(count, len(points)):
        nearest = (points @ points[chosen].T).max(axis=1)
        nearest[chosen] = np.inf
        chosen.append(int(nearest.argmin()))
    return chosen
