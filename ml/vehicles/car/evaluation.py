"""How well scores separate cars that they were not learnt from."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ml.vehicles.car import similarities
from ml.vehicles.car.looks import Look

MAX_PAIRS = 1500  # Of each kind.


def pairs(
    looks: Sequence[Look], sizes: Sequence[int], *, seed: int
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """(pairs, 2) places in `looks`, which lie in groups of these sizes, and which pairs are of one group.

    All are near enough to be judged, and the impostors are those that look most alike.
    """
    groups = np.repeat(np.arange(len(sizes)), sizes)
    found = np.random.default_rng(seed).permutation(np.transpose(np.triu_indices(len(looks), 1)))
    found = found[[not similarities.too_far(looks[a], looks[b]) for a, b in found]]
    same = groups[found[:, 0]] == groups[found[:, 1]]
    vectors = similarities.unit(np.array([look.vector for look in looks]))
    impostors = found[~same][np.argsort(-(vectors @ vectors.T)[*found[~same].T])]
    found = np.concatenate([found[same][:MAX_PAIRS], impostors[:MAX_PAIRS]])
    return found, groups[found[:, 0]] == groups[found[:, 1]]


def separation(scores: NDArray[np.float64], same: NDArray[np.bool_]) -> float:
    """The room between the weakest true pairs and the worst impostors, in spreads of the true pairs.

    A rate at a threshold would tie at 1 for most candidates.
    """
    return (-highest(-scores[same], 0.2) - highest(scores[~same])) / max(float(scores[same].std()), 1e-6)


def highest(scores: NDArray[np.float64], share: float = 0.02) -> float:
    """The mean of the highest share of the scores."""
    return float(scores[scores >= np.quantile(scores, 1 - share)].mean())
