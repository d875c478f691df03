"""How high a rate may be, given what a sample showed."""

import numpy as np
from scipy.special import betaincinv


def upper_bound(wrong: int | np.ndarray, checked: int | np.ndarray, level: float = 0.95) -> np.ndarray:
    """The one-sided Clopper-Pearson bound of an error rate."""
    return np.where(checked > wrong, betaincinv(wrong + 1, np.maximum(checked - wrong, 1), level), 1.0)
