"""Choosing the renderings that define what ok looks like, mostly from those that nobody labelled.

A fault recurs across configurations, so a few faulty references would explain all its other cases away.
The references therefore start from the safest renderings and grow as the model that they give improves.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ml.progress import Progress, tracked
from ml.renderings.position import head
from ml.renderings.position.expectation import Deviation, Expectation
from ml.renderings.position.patterns import Patterns
from ml.renderings.position.sample import Sample

# Bounds a model's size and the time to fit it.
MAX_REFERENCES = 1200
# With fewer ok labels than this, the most typical unlabelled renderings are added at the start.
ENOUGH_OK = 40
ROUNDS = 2
# How far a reference's anomaly score may exceed the median of the renderings predicted ok.
MAX_EXTRA_ANOMALY = 1.5
# With no labels: the references to start from, and the share of faults to allow at any one tile.
UNSUPERVISED_START, UNSUPERVISED_TRIM = 300, 0.1
# The share of ok labels, those with the highest anomaly scores, that are checked for being mistakes.
SUSPECT_LABEL_SHARE = 0.1
# Patterns must be this alike to vote on each other's label.
SAME_PATTERN = 0.6


@dataclass(frozen=True)
class Labels:
    index: Tensor  # Into the sample.
    defective: Tensor


def anomaly_score(deviation: Deviation) -> Tensor:
    """(n,): the log of the peak tile error, discounted where the whole image is hard to predict."""
    tile_error = deviation.tile_error + 0.01
    return (tile_error.amax(dim=1) / tile_error.median(dim=1).values.sqrt()).log()


def measure(deviation: Deviation, patterns: Patterns, labelled: Patterns, defective: Tensor) -> Tensor:
    """(n, 3): anomaly score, and similarity to the closest pattern labelled defective and labelled ok."""
    similarity = labelled.similarity(patterns).clamp(min=0)
    closest = [similarity[:, group].amax(dim=1) for group in (defective, ~defective)]
    return torch.stack([anomaly_score(deviation), *closest], dim=1)


def most_typical(sample: Sample, candidates: Tensor, shares: tuple[float, ...], progress: Progress) -> Tensor:
    """References chosen with no labels. `candidates` are in random order."""
    chosen = candidates[:UNSUPERVISED_START]
    for share in tracked(shares, "Finding typical renderings", progress):
        _, deviation = Expectation.fit(sample, chosen, trim=UNSUPERVISED_TRIM)
        ranked = candidates[anomaly_score(deviation)[candidates].argsort(stable=True)]
        chosen = ranked[: max(int(share * len(candidates)), 5)]
    return chosen


def without_label_noise(sample: Sample, labels: Labels) -> Labels:
    """Drop ok labels on renderings that resemble labelled faults. As references they would hide that fault.

    An anomalous rendering that is labelled ok and resembles no fault is kept: it shows a rare option.
    """
    labelled = sample.take(labels.index)
    ok = (~labels.defective).nonzero()[:MAX_REFERENCES, 0]
    _, deviation = Expectation.fit(labelled, ok)
    # Refit without the suspects: a mislabelled reference would hide the fault in the renderings that vote.
    ranked = ok[anomaly_score(deviation)[ok].argsort(stable=True)]
    _, deviation = Expectation.fit(labelled, ranked[: len(ok) - int(SUSPECT_LABEL_SHARE * len(ok))])
    patterns = Patterns.of(labelled.keys, deviation)
    votes = (patterns.similarity(patterns) - SAME_PATTERN).clamp(min=0)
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

    chosen = ok[:MAX_REFERENCES]
    if len(ok) < ENOUGH_OK:
        # A fault in a tenth of the pool no longer looks odd, but by then it has been labelled.
        _, like_fault, like_ok = measured(ok)[unlabelled].T
        candidates = unlabelled[like_fault <= like_ok.clamp(min=SAME_PATTERN)]
        if len(candidates):
            chosen = torch.cat([ok, most_typical(sample, candidates, (0.2,), progress)])
    for _ in tracked(range(ROUNDS), "Learning what ok looks like", progress):
        measurements = measured(chosen)
        score = head.fit(measurements[labels.index], labels.defective)[0].score(measurements)
        anomaly, _, like_ok = measurements.T
        # When all labelled faults are glaring, the head's boundary alone would let milder ones in.
        ordinary = (anomaly < anomaly[score < 0].median() + MAX_EXTRA_ANOMALY) | (like_ok > SAME_PATTERN)
        chosen = torch.cat([ok, unlabelled[((score < 0) & ordinary)[unlabelled]]])[:MAX_REFERENCES]
    progress("Learning what ok looks like", ROUNDS, ROUNDS)
    return chosen
