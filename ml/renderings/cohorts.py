"""Groups a view's renderings into cohorts by import time, so that new ones leave old spot checks valid.

Spot checks are a random sample only of the renderings that existed when they were made. Later renderings form
a cohort with its own strata and sample, weighted by its own size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ml.renderings import audit
from ml.renderings.audit import STRATA, Stratum

MAX_COHORTS = 8


@dataclass(frozen=True)
class Renderings:
    """Arrays (n,) for one view. `arrival` orders renderings in time: it rises with each spot check made."""

    stratum: NDArray[np.intp]
    arrival: NDArray[np.intp]


@dataclass(frozen=True)
class HeldOut(Renderings):
    """The held-out ones in their fixed random order, with the labelled ones that have been replaced."""

    decided: NDArray[np.bool_]
    checked: NDArray[np.bool_]  # By a spot check or an import.
    imported: NDArray[np.bool_]
    replaced: NDArray[np.bool_]


@dataclass(frozen=True)
class Cell:
    """One stratum of one cohort."""

    size: int
    members: NDArray[np.intp]  # Indices of the held-out, in the order in which they join the sample.


def cells(everything: Renderings, held_out: HeldOut) -> list[Cell]:
    """Each cohort's three strata, the oldest cohort first. `everything` holds the newest revisions."""
    arrivals = np.unique(everything.arrival).tolist() or [0]
    # A missed defect is found only by a spot check, and is then rendered again. Dropping it from the sample
    # would overstate recall, since it represents unseen defects. Forwarded defects are replaced whether or
    # not they were spot-checked, so those are dropped.
    counts = ~held_out.replaced | (
        (held_out.stratum != audit.FORWARDED) & np.isin(held_out.arrival, arrivals)
    )

    def members(start: int, stop: int) -> list[NDArray[np.intp]]:
        inside = counts & (start <= held_out.arrival) & (held_out.arrival < stop)
        return [np.flatnonzero(inside & (held_out.stratum == stratum)) for stratum in STRATA]

    def imported_first(indices: NDArray[np.intp]) -> NDArray[np.intp]:
        return indices[np.argsort(~held_out.imported[indices], kind="stable")]

    def sampled(indices: NDArray[np.intp]) -> int:
        return audit.sample_length(held_out.decided[indices], held_out.checked[indices])

    @cache
    def loss(start: int, middle: int, stop: int) -> int:
        """The labels lost by merging two cohorts: imported and replaced ones count only in their own."""
        apart = sum(sampled(imported_first(i)) for i in members(start, middle) + members(middle, stop))
        return apart - sum(sampled(i[~held_out.replaced[i]]) for i in members(start, stop))

    bounds = [arrivals[0]]
    for stop in [*arrivals[1:], arrivals[-1] + 1]:
        bounds.append(stop)
        while len(bounds) > 2:
            least, middle = min((loss(*bounds[i - 1 : i + 2]), i) for i in range(1, len(bounds) - 1))
            if least > 0 and len(bounds) - 1 <= MAX_COHORTS:
                break
            del bounds[middle]

    found = []
    for start, stop in pairwise(bounds):
        inside = (start <= everything.arrival) & (everything.arrival < stop)
        sizes = np.bincount(everything.stratum[inside], minlength=len(STRATA)).tolist()
        for size, indices in zip(sizes, members(start, stop), strict=True):
            found.append(Cell(size, imported_first(indices if size else indices[:0])))
    return found


def shares(sizes: Sequence[int]) -> list[float]:
    """Each cell's share of the spot checks, from the sizes of all `cells`."""
    of_cohorts = np.reshape(sizes, (-1, len(STRATA))).sum(axis=1)
    return np.outer(of_cohorts / max(of_cohorts.sum(), 1), audit.ALLOCATION).ravel().tolist()


@dataclass(frozen=True)
class Coverage:
    """The cohorts that have been checked enough to give figures for, and what the others lack."""

    covered: tuple[tuple[Stratum, ...], ...]
    # The renderings in the others.
    left_out: int
    # For each view, at least how many spot checks its others need.
    due: tuple[int, ...]
    # At least how many spot checks are needed before there is any figure.
    missing: int


def coverage(views: Sequence[Sequence[Stratum]]) -> Coverage:
    """Each view has a `Stratum` for each of its `cells`."""
    total = sum(stratum.size for view in views for stratum in view)
    cohorts = [
        (number, tuple(view[start : start + len(STRATA)]))
        for number, view in enumerate(views)
        for start in range(0, len(view), len(STRATA))
    ]
    covered, left_out, due = [], 0, [0] * len(views)
    for number, cohort in cohorts:
        if checks := _checks_due(cohort, total):
            left_out += sum(stratum.size for stratum in cohort)
            due[number] += checks
        else:
            covered.append(cohort)
    # Figures that cover less than half of the renderings would be mistaken for figures on all of them.
    if 2 * left_out > total or audit.labels_missing(covered) > 0:
        missing = max(audit.labels_missing([cohort for _, cohort in cohorts]), sum(due))
        return Coverage((), total, tuple(due), missing)
    return Coverage(tuple(covered), left_out, tuple(due), 0)


def _checks_due(cohort: Sequence[Stratum], total: int) -> int:
    """One in each stratum, and the cohort's share of the smallest sample, as far as any are held out."""
    unseen = sum(stratum.waiting > 0 and not stratum.sampled for stratum in cohort)
    share = audit.MIN_SAMPLE * sum(stratum.size for stratum in cohort) // max(total, 1)
    short = share - sum(stratum.sampled for stratum in cohort)
    return max(unseen, min(short, sum(stratum.waiting for stratum in cohort)))
