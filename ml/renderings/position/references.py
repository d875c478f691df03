"""Choosing the renderings that define what ok looks like, mostly from those that nobody labelled.

A fault recurs across configurations, so a few faulty references would explain all its other cases away.
The references therefore start from the safest renderings and grow as the model that they give improves.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ml.progress import Progress
from ml.renderings.position import head
from ml.renderings.position.expectation import Deviation, Expectation
from ml.renderings.position.patterns import Patterns
from ml.renderings.position.sample import Sample

# Bounds a model's size and the time to fit it.
MOST = 1200
# With fewer ok labels than this, the least odd renderings help to start.
ENOUGH_OK = 40
ROUNDS = 2
# How far above the median of the ok-looking a reference's oddness may be.
MOST_EXTRA_ODDNESS = 1.5
# With no labels: the references to start from, and the share of faults to allow at any one tile.
BLIND_START, BLIND_TRIM = 300, 0.1
# The share of ok labels that are checked for being slips.
SLIPS = 0.1
# Patterns must be this alike to vote on each other's label.
SAME_PATTERN = 0.6


@dataclass(frozen=True)
class Labels:
    index: Tensor  # Into the sample.
    defective: Tensor


def oddness(deviation: Deviation) -> Tensor:
    """(n,): the peak of surprise, discounted where the whole configuration is hard to predict."""
    surprise = deviation.surprise + 0.01
    return (surprise.amax(dim=1) / surprise.median(dim=1).values.sqrt()).log()


def measure(deviation: Deviation, patterns: Patterns, labelled: Patterns, defective: Tensor) -> Tensor:
    """(n, 3): oddness, and the likeness to the closest pattern labelled defective and labelled ok."""
    likeness = labelled.likeness(patterns).clamp(min=0)
    closest = [likeness[:, group].amax(dim=1) for group in (defective, ~defective)]
    return torch.stack([oddness(deviation), *closest], dim=1)


def least_odd(sample: Sample, candidates: Tensor, shares: tuple[float, ...], progress: Progress) -> Tensor:
    """References chosen with no labels. `candidates` are in random order."""
    chosen = candidates[:BLIND_START]
    for step, share in enumerate(shares):
        progress("Finding typical renderings", step, len(shares))
        _, deviation = Expectation.fit(sample, chosen, trim=BLIND_TRIM)
        ranked = candidates[oddness(deviation)[candidates].argsort(stable=True)]
        chosen = ranked[: max(int(share * len(candidates)), 5)]
    return chosen


def without_slips(sample: Sample, labels: Labels) -> Labels:
    """Set aside ok labels on what looks like a labelled fault, since one would hide all its other cases.

    An odd rendering that is labelled ok and resembles no fault stays: it shows a rare option.
    """
    labelled = sample.take(labels.index)
    ok = (~labels.defective).nonzero()[:MOST, 0]
    _, deviation = Expectation.fit(labelled, ok)
    # As a reference, a slip would explain away the very cases that could vote against it.
    plain = ok[oddness(deviation)[ok].argsort(stable=True)][: len(ok) - int(SLIPS * len(ok))]
    _, deviation = Expectation.fit(labelled, plain)
    patterns = Patterns.of(labelled.keys, deviation)
    votes = (patterns.likeness(patterns) - SAME_PATTERN).clamp(min=0)
    against, support = votes[:, labels.defective].sum(dim=1), votes[:, ~labels.defective].sum(dim=1)
    keep = labels.defective | (against <= support + 1 - SAME_PATTERN)
    return labels if labels.defective[keep].all() else Labels(labels.index[keep], labels.defective[keep])


def grow(sample: Sample, labels: Labels, progress: Progress) -> Tensor:
    """Indices of the references. The sample is in random order."""
    ok = labels.index[~labels.defective]
    everything = torch.arange(len(sample.keys))
    unlabelled = everything[~torch.isin(everything, labels.index)]

    def measured(chosen: Tensor) -> Tensor:
        _, deviation = Expectation.fit(sample, chosen)
        patterns = Patterns.of(sample.keys, deviation)
        return measure(deviation, patterns, patterns.take(labels.index), labels.defective)

    chosen = ok[:MOST]
    if len(ok) < ENOUGH_OK:
        # A fault in a tenth of the pool no longer looks odd, but by then it has been labelled.
        _, like_fault, like_ok = measured(ok)[unlabelled].T
        candidates = unlabelled[like_fault <= like_ok.clamp(min=SAME_PATTERN)]
        if len(candidates):
            chosen = torch.cat([ok, least_odd(sample, candidates, (0.2,), progress)])
    for step in range(ROUNDS):
        progress("Learning what ok looks like", step, ROUNDS)
        measurements = measured(chosen)
        score = head.fit(measurements[labels.index], labels.defective)[0].score(measurements)
        odd, _, like_ok = measurements.T
        # When all labelled faults are glaring, the head's boundary alone would let milder ones in.
        ordinary = (odd < odd[score < 0].median() + MOST_EXTRA_ODDNESS) | (like_ok > SAME_PATTERN)
        chosen = torch.cat([ok, unlabelled[((score < 0) & ordinary)[unlabelled]]])[:MOST]
    progress("Learning what ok looks like", ROUNDS, ROUNDS)
    return chosen
