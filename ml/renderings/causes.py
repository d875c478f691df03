"""Finds the options that configurations with one fault share more often than chance explains."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

# The chance of naming any option for a fault that depends on none. A fleet has hundreds of groups.
FALSE_ALARM = 0.001
# A fault is merely easier to see under some lights and on some paints. A cause does more than that.
MIN_ODDS_RATIO = 8
MIN_SHARE = 0.2


@dataclass(frozen=True)
class Cause:
    option: str
    value: str
    affected: int  # Configurations with the fault that have this value.
    affected_total: int
    others: int  # Configurations without the fault that have it.
    others_total: int
    p: float


def over_represented(
    affected: Sequence[Mapping[str, str]], others: Sequence[Mapping[str, str]]
) -> list[Cause]:
    """Fisher's one-sided exact test for each option's value, Bonferroni-corrected; the strongest first."""
    sides = affected, others
    inside, outside = (Counter(pair for options in side for pair in options.items()) for side in sides)
    # A configuration that does not state an option says nothing about it.
    stated_in, stated_out = (Counter(name for options in side for name in options) for side in sides)
    causes, comparisons = [], len(inside | outside)
    for (option, value), a in inside.items():
        n, b, m = stated_in[option], outside[option, value], stated_out[option]
        odds = (a + 0.5) / (n - a + 0.5) / ((b + 0.5) / (m - b + 0.5))
        if m and odds >= MIN_ODDS_RATIO and a / n >= MIN_SHARE:
            causes.append(Cause(option, value, a, n, b, m, fisher(a, n, b, m) * comparisons))
    return sorted((cause for cause in causes if cause.p < FALSE_ALARM), key=lambda cause: cause.p)


def fisher(a: int, n: int, b: int, m: int) -> float:
    """The chance that at least `a` of the `a + b` fall among the `n`, and not among the `m`.

    `scipy.stats` has it, but takes 43 MB in each of the web server's processes.
    """
    k = np.arange(a, min(n, a + b) + 1)
    return float(np.exp(_log_choose(n, k) + _log_choose(m, a + b - k) - _log_choose(n + m, a + b)).sum())


def _log_choose(n: int, k: int | NDArray[np.integer]) -> NDArray[np.float64]:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))
