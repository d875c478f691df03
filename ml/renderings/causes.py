"""Finds the options that configurations with one fault share more often than chance explains."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import hypergeom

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
    pairs = [pair for pair in inside if stated_out[pair[0]]]
    if not pairs:
        return []
    a, n, b, m = np.array([(inside[p], stated_in[p[0]], outside[p], stated_out[p[0]]) for p in pairs]).T
    p_values = hypergeom.sf(a - 1, n + m, a + b, n) * len(inside | outside)
    odds = (a + 0.5) / (n - a + 0.5) / ((b + 0.5) / (m - b + 0.5))
    strong = np.flatnonzero((p_values < FALSE_ALARM) & (odds >= MIN_ODDS_RATIO) & (a / n >= MIN_SHARE))
    causes = [
        Cause(*pairs[i], int(a[i]), int(n[i]), int(b[i]), int(m[i]), float(p_values[i])) for i in strong
    ]
    return sorted(causes, key=lambda cause: cause.p)
