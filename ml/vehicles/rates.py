"""TPR and FPR, where positive means approved, from a stratified sample of moderated photos."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.interval import Interval

DRAWS = 4000


class Stratum(NamedTuple):
    """Photos that got the same verdict from the model, and had the same chance of being moderated."""

    approved: bool  # By the model.
    weight: float  # How many photos each one that was seen stands for.
    good: int  # Seen, and approved by a person.
    bad: int


def estimate(strata: Sequence[Stratum], *, unjudged: int = 0) -> tuple[Interval, Interval]:
    """The shares of good and of bad photos that the model approves, with 95% Jeffreys intervals.

    The strata must hold at least one good and one bad photo. `unjudged` photos were stopped by the model, and
    none like them has been seen. They count against it in both values, and either way in the intervals.
    """
    # Add an empty stratum for a verdict that the model has not given yet, so that the intervals allow for it.
    unsaid = {True, False} - {stratum.approved for stratum in strata}
    approved, weight, good, bad = np.array([*strata, *(Stratum(said, 1, 0, 0) for said in unsaid)], float).T
    rng = np.random.default_rng(0)

    def rate(counts: np.ndarray, more: int) -> Interval:
        value = float(weight * counts @ approved / (weight @ counts + more))
        mass = weight * rng.gamma(counts + 0.5, size=(DRAWS, len(counts)))
        low = float(np.quantile(mass @ approved / (mass.sum(axis=1) + unjudged), 0.025))
        high = float(np.quantile(mass @ approved / mass.sum(axis=1), 0.975))
        return Interval(value, min(low, value), max(high, value))

    return rate(good, unjudged), rate(bad, 0)
