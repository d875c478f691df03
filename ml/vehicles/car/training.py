"""The steps of fitting a matcher: splitting the cars, fine-tuning, nuisance directions and validation."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import nn

from ml.progress import Progress
from ml.vehicles.car import arcface, encoder, similarities
from ml.vehicles.car.features import CarFeatures

MIN_GROUPS = 9  # Cars, or models, with two photos or more.
MAX_PHOTOS = 1000
MAX_HELD_GROUPS = 40
MAX_PHOTOS_OF_ONE = 16
MAX_PAIRS = 1500  # Of positives, and of negatives, for validation.
NUISANCES = 64
DAMPING = 0.02  # A direction with this share of the variance within cars keeps half of its energy.


@dataclass(frozen=True)
class Example:
    load: Callable[[], CarFeatures]
    identity: str  # Either may be "".
    make_model: str


def split(examples: Sequence[Example], *, seed: int) -> tuple[list[Example], list[list[Example]]]:
    """Training examples and validation groups. Both are empty if there are too few groups.

    A group is one car's photos, or one car model's if too few cars were photographed twice.
    """
    shuffled = random.Random(seed).sample(list(examples), len(examples))
    for label in ("identity", "make_model"):
        named = defaultdict(list)
        for example in shuffled:
            named[getattr(example, label)].append(example)
        nameless = named.pop("", [])
        groups = [group[:MAX_PHOTOS_OF_ONE] for group in named.values() if len(group) > 1]
        if len(groups) >= MIN_GROUPS:
            held = min(len(groups) // 3, MAX_HELD_GROUPS)
            # A car photographed once still shows its model.
            alone = nameless + [group[0] for group in named.values() if len(group) == 1]
            train_set = [example for group in groups[held:] for example in group]
            train_set += [example for example in alone if example.make_model]
            return train_set[:MAX_PHOTOS], groups[:held]
    return [], []


def fit_encoder(
    examples: Sequence[Example], cars: Sequence[CarFeatures], *, weights: Path, seed: int, progress: Progress
) -> nn.Module:
    top = encoder.top(weights)
    label_sets = [[example.identity for example in examples], [example.make_model for example in examples]]
    arcface.train(top, encoder.trunks([car.arrays for car in cars]), label_sets, seed=seed, progress=progress)
    return top


def nuisances(examples: Sequence[Example], cars: Sequence[CarFeatures]) -> NDArray[np.float32]:
    """(directions, width), scaled for within-class covariance normalisation.

    From identities only: how cars of one model differ is what tells them apart.
    """
    wholes = np.array([car.arrays["regions"][0] for car in cars])
    names = np.array([example.identity for example in examples])
    residuals = np.zeros_like(wholes)
    for name in set(names) - {""}:
        residuals[names == name] = wholes[names == name] - wholes[names == name].mean(axis=0)
    _, spreads, directions = np.linalg.svd(residuals, full_matrices=False)
    shares = spreads**2 / max((spreads**2).sum(), 1e-9)
    removed = 1 - np.sqrt(DAMPING / (DAMPING + shares))
    return (np.sqrt(removed)[:, None] * directions)[:NUISANCES].astype(np.float32)


def pairs(
    cars: Sequence[CarFeatures], sizes: Sequence[int], *, seed: int
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """(pairs, 2) indices into `cars`, which come in groups of these sizes, and which pairs are positives.

    All pairs are at angles close enough to compare. The negatives are the hardest ones.
    """
    groups = np.repeat(np.arange(len(sizes)), sizes)
    found = np.random.default_rng(seed).permutation(np.transpose(np.triu_indices(len(cars), 1)))
    found = found[[not similarities.too_far(cars[a], cars[b]) for a, b in found]]
    same = groups[found[:, 0]] == groups[found[:, 1]]
    vectors = similarities.unit(np.array([car.vector for car in cars]))
    impostors = found[~same][np.argsort(-(vectors @ vectors.T)[*found[~same].T])]
    found = np.concatenate([found[same][:MAX_PAIRS], impostors[:MAX_PAIRS]])
    return found, groups[found[:, 0]] == groups[found[:, 1]]


def separation(scores: NDArray[np.float64], same: NDArray[np.bool_]) -> float:
    """The gap between the lowest positives and the highest negatives, in the positives' standard deviations.

    A true positive rate at a threshold would be 1 for most candidates, and so could not rank them.
    """
    return (-highest(-scores[same], 0.2) - highest(scores[~same])) / max(float(scores[same].std()), 1e-6)


def highest(scores: NDArray[np.float64], share: float = 0.02) -> float:
    """The mean of the highest share of the scores."""
    return float(scores[scores >= np.quantile(scores, 1 - share)].mean())
