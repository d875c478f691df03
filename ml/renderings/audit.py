"""A model's recall, precision and F2 from a small random sample, stratified by its own score.

Defects are rare, so a plain sample would hold almost none. There are three strata: renderings predicted
defective (forwarded), the highest scores below the threshold (doubted), and the rest (cleared). Each is
sampled separately and weighted back to its size.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.interval import Interval

FORWARDED, DOUBTED, CLEARED = STRATA = range(3)
# The highest-scoring share of those predicted ok. Most false negatives are here.
DOUBTED_SHARE = 0.2
# Each stratum's share of the audit. The cleared get most, since they bound the defects still unfound.
ALLOCATION = (0.25, 0.25, 0.5)
ROUND = 8
MIN_SAMPLE = 20
MIN_DEFECTS = 3
DRAWS = 4000


@dataclass(frozen=True)
class Stratum:
    size: int  # All renderings in it, held out or not.
    sampled: int
    defective: int  # Among the sampled.
    waiting: int = 0  # Held-out renderings that could still be sampled.
    replaced: int = 0  # Among the sampled: rendered again since, and so not part of `size`.


@dataclass(frozen=True)
class Estimate:
    recall: Interval
    precision: Interval
    f2: Interval
    missed: Interval  # Defective renderings that the model does not forward.
    sampled: int


def doubted_above(p_defective: NDArray[np.floating], forwarded: NDArray[np.bool_]) -> float:
    """The score that separates the doubted stratum from the cleared one."""
    rest = np.sort(p_defective[~forwarded])[::-1]
    return float(rest[int(len(rest) * DOUBTED_SHARE)]) if len(rest) else 1.0


def stratify(p_defective: NDArray[np.floating], forwarded: NDArray[np.bool_], cut: float) -> NDArray[np.intp]:
    """The stratum of each of n renderings. `cut` is from `doubted_above`."""
    return np.where(forwarded, FORWARDED, np.where(p_defective > cut, DOUBTED, CLEARED))


def sample_length(decided: NDArray[np.bool_], checked: NDArray[np.bool_]) -> int:
    """The number of a stratum's held-out renderings, in their random order, that count as its sample.

    The sample ends at the last spot check before the first unlabelled rendering, so it does not depend on
    what else people chose to label. Confirming a defect cluster, for example, labels only defects and would
    bias it.
    """
    if decided.all():
        return len(decided)
    return int(np.flatnonzero(checked[: decided.argmin()]).max(initial=-1)) + 1


def turns(strata: NDArray[np.intp], shares: Sequence[float], *, seed: int) -> NDArray[np.intp]:
    """The order in which to audit renderings that are listed in random order, given their strata.

    `shares` holds each stratum's share of the audit. Strata take their turns at random within a round,
    since a fixed pattern would tell the person what the model thinks.
    """
    rng, due = np.random.default_rng(seed), np.zeros(len(strata))
    for stratum, share in enumerate(shares):
        members = np.flatnonzero(strata == stratum)
        if len(members):
            due[members] = np.sort(np.arange(len(members)) / share // ROUND + rng.random(len(members)))
    return np.argsort(due, kind="stable")


def labels_missing(cohorts: Sequence[Sequence[Stratum]]) -> int:
    """At least how many more audit labels an estimate needs. Each cohort has one `Stratum` of each kind."""
    strata = [stratum for cohort in cohorts for stratum in cohort]
    unseen = sum(stratum.waiting > 0 and not stratum.sampled for stratum in strata)
    blind = sum(
        any(stratum.size for stratum in kind) and not any(stratum.sampled for stratum in kind)
        for kind in zip(*cohorts, strict=True)
    )
    return max(
        MIN_SAMPLE - sum(stratum.sampled for stratum in strata),
        MIN_DEFECTS - sum(stratum.defective for stratum in strata),
        unseen,
        blind,
    )


def estimate(cohorts: Sequence[Sequence[Stratum]]) -> Estimate:
    """Figures over all the cohorts together, with 95% intervals. Needs `labels_missing` to be 0."""
    rng = np.random.default_rng(0)
    defects = [_defects(kind, rng) for kind in zip(*cohorts, strict=True)]
    found, missed = defects[FORWARDED], defects[DOUBTED] + defects[CLEARED]
    forwarded = sum(cohort[FORWARDED].size for cohort in cohorts)
    return Estimate(
        recall=_interval(found / np.maximum(found + missed, 1)),
        precision=_interval(found / max(forwarded, 1)),
        f2=_interval(f2(found, found + missed, forwarded)),
        missed=_interval(missed),
        sampled=sum(stratum.sampled for cohort in cohorts for stratum in cohort),
    )


def f2(found: NDArray, defective: NDArray, forwarded: NDArray | int) -> NDArray[np.float64]:
    """5PR / (4P + R), from counts."""
    return 5 * found / np.maximum(4 * defective + forwarded, 1)


def clearly_worse(defective: NDArray[np.bool_], new: NDArray[np.bool_], old: NDArray[np.bool_]) -> bool:
    """Whether the new predictions have the lower F2 in 97.5% of paired bootstrap samples."""
    cases, counts = np.unique(np.stack([defective, new, old], axis=1), axis=0, return_counts=True)
    if not counts.sum():
        return False
    samples = np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), DRAWS)
    truth = cases[:, 0]
    after, before = (f2(samples @ (truth & said), samples @ truth, samples @ said) for said in cases.T[1:])
    return bool((after < before).mean() > 0.975)


def _defects(kind: Sequence[Stratum], rng: np.random.Generator) -> NDArray[np.float64]:
    """The defects in one kind of stratum over all cohorts: the estimate, then `DRAWS` plausible values."""
    seen = [stratum for stratum in kind if stratum.sampled]
    if not seen:
        return np.zeros(DRAWS + 1)
    covered = sum(stratum.size for stratum in seen)
    rate = min(sum(s.size * s.defective / s.sampled for s in seen) / covered, 1)
    # Kish's effective sample size: cohorts sampled at unequal rates tell less than their labels' number.
    n = covered**2 / sum(s.size**2 / s.sampled for s in seen)
    # Half of the draws from each Clopper-Pearson bound's distribution give the mid-p interval, which
    # unlike a Jeffreys posterior allows that a stratum with no defect in its sample has none at all.
    upper = np.arange(DRAWS) % 2 == 0
    rng.shuffle(upper)
    rates = rng.beta(rate * n + upper + 1e-9, (1 - rate) * n + ~upper + 1e-9)
    size = sum(stratum.size for stratum in kind)
    # A sample with replaced renderings tells the rate, but not how many of today's are known.
    known = [stratum for stratum in kind if not stratum.replaced]
    unsampled = size - sum(stratum.sampled for stratum in known)
    draws = sum(stratum.defective for stratum in known) + rng.binomial(unsampled, rates)
    return np.concatenate([[rate * size], draws])


def _interval(values: NDArray[np.floating]) -> Interval:
    value, (low, high) = float(values[0]), np.quantile(values[1:], [0.025, 0.975])
    return Interval(value, min(float(low), value), max(float(high), value))
