"""How often first and second opinions say the same."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.interval import upper_bound
from reviewapp.base import rows
from reviewapp.projects.models import Project
from reviewapp.projects.workflow import Evidence, Figure

MIN_PAIRS = 20
# Kappa depends on the pairs in which someone gave a label other than the most common one.
MIN_UNUSUAL = 5
# Beyond this many, intervals hardly narrow and the page would slow.
MOST_PAIRS = 20_000

DRAWS = 2000


class Pairs(NamedTuple):
    """A number of pairs of opinions that are alike in all of this."""

    author: int
    checker: int
    labels: list[str]
    agrees: bool
    size: int


def newest(project: Project, since: datetime) -> list[Pairs]:
    query = """SELECT *, count(*) FROM (
        SELECT author_id, checker_id, labels, agrees FROM teams_draw
        WHERE project_id = %s AND compared_at >= %s ORDER BY compared_at DESC LIMIT %s
    ) AS pairs GROUP BY 1, 2, 3, 4"""
    return [Pairs(*row) for row in rows.execute(query, [project.pk, since, MOST_PAIRS])]


def _lacking(sample: int, short: int, what: str = "") -> Evidence:
    needed = f"{short} more second opinion{'s' * (short > 1)}{what}"
    return Evidence(sample=sample, missing=f"Not enough evidence yet: it needs {needed}.")


def rate(pairs: Sequence[Pairs]) -> Evidence:
    total, agreed = sum(p.size for p in pairs), sum(p.size for p in pairs if p.agrees)
    if total < MIN_PAIRS:
        return _lacking(total, MIN_PAIRS - total)
    most_differing, most_agreeing = upper_bound(np.array([total - agreed, agreed]), total, 0.975).tolist()
    return Evidence([Figure("Agreement", agreed / total, 1 - most_differing, most_agreeing)], total)


def beyond_chance(pairs: Sequence[Pairs]) -> Evidence:
    """Kappa of the labels alone, because `Workflow.agree` has no model of chance agreement."""
    counts: Counter[tuple[str, ...]] = Counter()
    for alike in pairs:
        counts[tuple(alike.labels)] += alike.size
    if (total := counts.total()) < MIN_PAIRS:
        return _lacking(total, MIN_PAIRS - total)
    labels = sorted({label for pair in counts for label in pair})
    usual = max(labels, key=lambda label: counts[label, label])
    if (unusual := total - counts[usual, usual]) < MIN_UNUSUAL:
        return _lacking(total, MIN_UNUSUAL - unusual, f" where a label is not “{usual}”")
    confusion = np.array([[counts[first, second] for second in labels] for first in labels], float)
    return Evidence([Figure("Kappa", *kappa_with_interval(confusion))], total)


def kappa(confusion: NDArray[np.floating]) -> NDArray[np.float64]:
    """Cohen's kappa (1960), as (...), from (..., labels, labels): pairs by their first and second label."""
    shares = confusion / confusion.sum(axis=(-2, -1), keepdims=True)
    by_chance = (shares.sum(axis=-1) * shares.sum(axis=-2)).sum(axis=-1)
    return np.asarray((np.trace(shares, axis1=-2, axis2=-1) - by_chance) / (1 - by_chance))


def kappa_with_interval(confusion: NDArray[np.floating]) -> tuple[float, float, float]:
    """Kappa and its 95% interval, from a Dirichlet posterior: a bootstrap has no width at full agreement."""
    prior = 2 / confusion.size
    sampled = np.random.default_rng(0).dirichlet(confusion.ravel() + prior, DRAWS)
    low, high = np.quantile(kappa(sampled.reshape(DRAWS, *confusion.shape)), [0.025, 0.975])
    value = float(kappa(confusion))
    return value, min(float(low), value), max(float(high), value)
