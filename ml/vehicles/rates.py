"""TPR and FPR, as the article defines them, from photos that people saw with unequal chances."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

DRAWS = 4000


class Stratum(NamedTuple):
    """Photos on which the model said the same, and which had the same chance of being seen."""

    approved: bool  # By the model.
    weight: float  # How many photos each one that was seen stands for.
    good: int  # Seen, and approved by a person.
    bad: int


class Rate(NamedTuple):
    value: float
    low: float
    high: float


def estimate(strata: Sequence[Stratum]) -> tuple[Rate, Rate]:
    """The shares of good and of bad photos that the model approves, with 95% Jeffreys intervals.

    The strata must hold at least one good and one bad photo.
    """
    # That the model has never said one of the two is no proof that it never will.
    unsaid = {True, False} - {stratum.approved for stratum in strata}
    approved, weight, good, bad = np.array([*strata, *(Stratum(said, 1, 0, 0) for said in unsaid)], float).T
    rng = np.random.default_rng(0)

    def rate(counts: np.ndarray) -> Rate:
        value = float(weight * counts @ approved / (weight @ counts))
        mass = weight * rng.gamma(counts + 0.5, size=(DRAWS, len(counts)))
        low, high = np.quantile(mass @ approved / mass.sum(axis=1), [0.025, 0.975]).tolist()
        return Rate(value, min(low, value), max(high, value))

    return rate(good), rate(bad)
