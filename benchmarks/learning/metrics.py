"""Quality figures from what is truly defective and what a model forwarded."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]


def f2(defective: Flags, forwarded: Flags) -> NDArray[np.float64]:
    """Over the last axis."""
    return 5 * (defective & forwarded).sum(-1) / (4 * defective.sum(-1) + forwarded.sum(-1))


def f2_interval(defective: Sequence[Flags], forwarded: Sequence[Flags]) -> tuple[float, float]:
    """95% bootstrap interval of the mean F2, from each view's truth (images,) and runs (seeds, images).

    The views show the same configurations, so they are resampled together.
    """
    draws = np.random.default_rng(0).integers(len(defective[0]), size=(2000, len(defective[0])))
    views = [
        f2(truth[draws], runs[:, draws]).mean(axis=0)
        for truth, runs in zip(defective, forwarded, strict=True)
    ]
    low, high = np.quantile(np.mean(views, axis=0), [0.025, 0.975])
    return float(low), float(high)
