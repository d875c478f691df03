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
from ml.renderings.position.patterns import LOOKALIKE, Patterns
from ml.renderings.position.sample import Sample

# Bounds a model's size and the time to fit it.
MOST = 1200
# With fewer ok labels than this, the least odd renderings help to start.
ENOUGH_OK = 40
# Of the renderings that look ok, the share that is believed after each round.
GROWTH = (0.6, 1.0)
# With no labels: the references to start from, and the share of faults to allow at any one tile.
BLIND_START, BLIND_TRIM = 300, 0.1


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


def grow(sample: Sample, labels: Labels, progress: Progress) -> Tensor:
    """Indices of the references. The sample is in random order."""
    ok = labels.index[~labels.defective]
    everything = torch.arange(len(sample.keys))
    unlabelled = everything[~torch.isin(everything, labels.index)]
    chosen = ok[:MOST]
    if len(ok) < ENOUGH_OK and len(unlabelled):
        chosen = torch.cat([ok, least_odd(sample, unlabelled, (0.15,), progress)])
    for step, share in enumerate(GROWTH):
        progress("Learning what ok looks like", step, len(GROWTH) + 1)
        _, deviation = Expectation.fit(sample, chosen)
        patterns = Patterns.of(sample.keys, deviation)
        measurements = measure(deviation, patterns, patterns.take(labels.index), labels.defective)
        score = head.fit(measurements[labels.index], labels.defective)[0].score(measurements)
        # An odd rendering labelled ok is a rare option, unless it looks more like a labelled fault.
        _, like_fault, like_ok = measurements[ok].T
        slip = (score[ok] > 0) & (like_fault > like_ok.clamp(min=LOOKALIKE))
        likely = unlabelled[score[unlabelled] < 0]
        believed = likely[score[likely].argsort(stable=True)][: int(share * len(likely))]
        chosen = torch.cat([ok if slip.all() else ok[~slip], believed.sort().values])[:MOST]
    progress("Learning what ok looks like", len(GROWTH), len(GROWTH) + 1)
    return chosen
