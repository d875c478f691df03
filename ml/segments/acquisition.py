"""Which photos to label next. Only `embed` loads torch."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.cache import FeatureCache
from ml.segments.arrays import BACKGROUND, Photo, Reading

# So many are picked one by one, from so many candidates; a new model ranks again long before they run out.
PICKED = 200
CANDIDATES = 2000


def embed(photo: Photo, *, cache: FeatureCache, weights: Path) -> NDArray[np.float16]:
    """Stands in for a reading's embedding while there is no model, at a small part of its cost."""
    from ml.segments.backbone import Backbone

    return Backbone(cache, weights).glance(photo, external=photo.external is not None)


def doubt(reading: Reading) -> float:
    """From 0 to 1: the share of what was found that is probably wrong, in the more doubtful layer.

    A segment counts by the root of its area, so that neither specks nor one large panel decide.
    """
    shares = []
    for layer in filter(None, (reading.parts, reading.damage)):
        weights = np.sqrt(np.bincount(layer.ids.ravel())) * (layer.classes != BACKGROUND)
        if weights.any():
            shares.append(float(np.average(layer.uncertainty, weights=weights)))
    # A photo in which nothing was found shows something that the model does not know.
    return max(shares, default=1.0)


def order(
    embeddings: NDArray[Any], doubt: NDArray[Any] | None, labelled: NDArray[np.bool_], *, seed: int
) -> NDArray[np.intp]:
    """Indices of the unlabelled photos, in the order to label them.

    Each pick is the photo that brings most others closer to a labelled one (greedy facility location), so
    it is typical of a kind not yet covered. With a model, photos count by their doubt.
    """
    random = np.random.default_rng(seed)
    waiting = random.permutation(np.flatnonzero(~labelled))
    if not len(waiting):
        return waiting
    weights = np.ones(len(labelled), np.float32) if doubt is None else np.asarray(doubt, np.float32) + 0.01
    waiting = waiting[np.argsort(-weights[waiting], kind="stable")]
    candidates = waiting[:CANDIDATES]
    centre = embeddings.mean(axis=0, dtype=np.float32)

    def directions(indices: NDArray[np.intp]) -> NDArray[np.float32]:
        centred = embeddings[indices].astype(np.float32) - centre
        return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6)

    pool, weights = directions(candidates), weights[candidates]
    known = directions(random.permutation(np.flatnonzero(labelled))[: 5 * CANDIDATES])
    covered = (pool @ known.T).max(axis=1, initial=0)
    similarity = pool @ pool.T
    gains = np.maximum(similarity - covered, 0) @ weights
    picks: list[int] = []
    for _ in range(min(PICKED, len(pool))):
        pick = int(np.argmax(gains * weights))
        picks.append(pick)
        nearer = np.flatnonzero(similarity[pick] > covered)
        # What this pick does for those photos, no other can do again.
        before, after = covered[nearer], similarity[pick, nearer]
        gains -= (similarity[:, nearer].clip(before, after) - before) @ weights[nearer]
        covered[nearer] = after
        gains[pick] = -np.inf
    return np.concatenate([candidates[picks], np.delete(waiting, picks)])
