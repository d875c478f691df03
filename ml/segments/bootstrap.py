"""Intervals that treat the claim as the unit, since its photos and their segments err together."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.interval import Interval

ROUNDS = 500


def interval(statistic: Callable[[NDArray[Any]], float], claims: Sequence[Any]) -> Interval | None:
    """A 95% cluster bootstrap interval, or None with under two claims or no value.

    `claims` has an entry for each row. `statistic` gets how often each row was drawn, and may give NaN.
    """
    names, owners = np.unique(claims, return_inverse=True)
    if len(names) < 2 or np.isnan(value := statistic(np.ones(len(owners)))):
        return None
    random = np.random.default_rng(0)
    chances = np.full(len(names), 1 / len(names))
    draws = [statistic(random.multinomial(len(names), chances)[owners]) for _ in range(ROUNDS)]
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return Interval(float(value), float(min(low, value)), float(max(high, value)))


def mean(values: Sequence[float], claims: Sequence[Any]) -> Interval | None:
    column = np.array(values)
    return interval(lambda drawn: drawn @ column / drawn.sum(), claims)
