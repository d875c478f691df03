"""Confidence intervals."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv


class Interval(NamedTuple):
    """In JSON it is the list [value, low, high], which `Interval(*stored)` reads back."""

    value: float
    low: float
    high: float


def upper_bound(wrong: int | np.ndarray, checked: int | np.ndarray, level: float = 0.95) -> np.ndarray:
    """The one-sided Clopper-Pearson bound of an error rate."""
    return np.where(checked > wrong, betaincinv(wrong + 1, np.maximum(checked - wrong, 1), level), 1.0)
