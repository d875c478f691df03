"""Which claims each head leaves out."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ml.segments.arrays import Example

FOLDS = 3


def groups(examples: Sequence[Example]) -> list[int]:
    """A number for each example, shared within a claim and between claims that have a photo in common."""
    joined = DisjointSet(range(len(examples)))
    first: dict[tuple[str, str], int] = {}
    for index, example in enumerate(examples):
        for key in (("claim", example.claim), ("photo", example.photo.key)):
            joined.merge(first.setdefault(key, index), index)
    return [joined[index] for index in range(len(examples))]


def assign(examples: Sequence[Example], layer: str, seed: int) -> dict[str, int]:
    """The fold of each claim that has the layer labelled. The largest go first, each to the emptiest fold."""
    pairs = zip(examples, groups(examples), strict=True)
    owners = [(example.claim, group) for example, group in pairs if getattr(example, layer)]
    shuffled = np.random.default_rng(seed).permutation([group for _, group in owners])
    folds, sizes = {}, [0] * FOLDS
    for group, size in Counter(shuffled.tolist()).most_common():
        folds[group] = sizes.index(min(sizes))
        sizes[folds[group]] += size
    return {claim: folds[group] for claim, group in owners}


def unseen(examples: Sequence[Example], folds: Mapping[str, int]) -> list[int | None]:
    """For each example, a fold whose head trained neither on its claim nor on one with a photo in common.

    None if there is no such head. `folds` is from `assign`, on these examples or on fewer.
    """
    owners, known = groups(examples), defaultdict(set)
    for example, group in zip(examples, owners, strict=True):
        if example.claim in folds:
            known[group].add(folds[example.claim])
    # The head of a lone fold trains on that fold.
    most = 1 if any(folds.values()) else 0
    return [min(known[group], default=0) if len(known[group]) <= most else None for group in owners]
