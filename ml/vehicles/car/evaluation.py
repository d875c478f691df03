"""How well similarities separate the cars of the validation set."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ml.vehicles.car import similarities
from ml.vehicles.car.features import CarFeatures

MAX_PAIRS = 1500  # Of each kind.


def pairs(
    cars: Sequence[CarFeatures], sizes: Sequence[int], *, seed: int
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """(pairs, 2) indices into `cars`, which come in groups of these sizes, and which pairs are positives.

    All pairs are at angles close enough to compare. The negatives are the hardest ones.
    """
    groups = np.repeat(np.arange(len(sizes)), sizes)
    found = np.random.default_rng(seed).permutation(np.transpose(np.triu_indices(len(cars), 1)))
    found = found[[not similarities.too_far(cars[a], cars[b]) for a, b in found]]
    same = groups[found[:, 0]] == groups[found[:, 1]]
    vectors = similarities.unit(np.array([car.vector for car in cars]))
    impostors = found[~same][np.argsort(-(vectors @ vectors.T)[*found[~same].T])]
    found = np.concatenate([found[same][:MAX_PAIRS], impostors[:MAX_PAIRS]])
    return found, groups[found[:, 0]] == groups[found[:, 1]]


def separation(scores: NDArray[np.float64], same: NDArray[np.bool_]) -> float:
    """The gap between the lowest positives and the highest negatives, in the positives' standard deviations.

    A true positive rate at a threshold would be 1 for most candidates, and so could not rank them.
    """
    return (-highest(-scores[same], 0.2) - highest(scores[~same])) / max(float(scores[same].std()), 1e-6)


def highest(scores: NDArray[np.float64], share: float = 0.02) -> float:
    """The mean of the highest share of the scores."""
    return float(scores[scores >= np.quantile(scores, 1 - share)].mean())
