"""Calibrating the same-car threshold to a target false positive rate."""

import random
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ml.interval import upper_bound
from ml.progress import Progress, tracked
from ml.vehicles.car.matching import Example, Matcher

# Each photo is paired with the most similar other cars, since a cheat would pick one of those.
HARD_NEGATIVES = 8
MAX_PHOTOS = 400


def impostor_scores(
    matcher: Matcher, examples: Sequence[Example], *, seed: int, progress: Progress
) -> list[float]:
    """Similarities of hard negatives: different cars that look alike, at angles close enough to compare."""
    chosen = random.Random(seed).sample(list(examples), min(len(examples), MAX_PHOTOS))
    if not chosen:
        return []
    features = lru_cache(maxsize=None)(lambda place: chosen[place].load())
    vectors = np.array([features(place).vector for place in range(len(chosen))], np.float32)
    identities = np.array([example.identity for example in chosen])
    cosines = np.where(identities[:, None] == identities, -np.inf, vectors @ vectors.T)
    pairs = {
        (min(a, b), max(a, b))
        for a, rivals in enumerate(np.argsort(-cosines, axis=1)[:, :HARD_NEGATIVES].tolist())
        for b in rivals
        if np.isfinite(cosines[a, b])
    }
    ordered = tracked(sorted(pairs), "setting the threshold", progress)
    comparisons = (matcher.compare(features(a), features(b)) for a, b in ordered)
    return [comparison.similarity for comparison in comparisons if not comparison.too_far]


def threshold(impostors: Sequence[float], *, target: float, default: float) -> float:
    """The lowest that keeps false approvals under the target with 95% confidence.

    Too few impostors to show that can only raise the default, never lower it.
    """
    descending = np.sort(impostors)[::-1]
    allowed = np.flatnonzero(upper_bound(np.arange(len(descending)), len(descending)) <= target)
    if len(allowed):
        return float(np.nextafter(descending[allowed[-1]], np.inf))
    return max([default, *np.nextafter(descending[int(target * len(descending)) :][:1], np.inf).tolist()])
