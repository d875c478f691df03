"""Cohen's kappa (1960): how far two people's labels agree beyond what chance would give."""

import numpy as np
from numpy.typing import NDArray

DRAWS = 2000


def cohen(confusion: NDArray[np.floating]) -> NDArray[np.float64]:
    """(...) from (..., labels, labels): pairs by their first and their second label."""
    shares = confusion / confusion.sum(axis=(-2, -1), keepdims=True)
    by_chance = (shares.sum(axis=-1) * shares.sum(axis=-2)).sum(axis=-1)
    return np.asarray((np.trace(shares, axis1=-2, axis2=-1) - by_chance) / (1 - by_chance))


def with_interval(confusion: NDArray[np.floating]) -> tuple[float, float, float]:
    """Kappa and its 95% interval, from a Dirichlet posterior: a bootstrap has no width at full agreement."""
    prior = 2 / confusion.size
    sampled = np.random.default_rng(0).dirichlet(confusion.ravel() + prior, DRAWS)
    low, high = np.quantile(cohen(sampled.reshape(DRAWS, *confusion.shape)), [0.025, 0.975])
    value = float(cohen(confusion))
    return value, min(float(low), value), max(float(high), value)
