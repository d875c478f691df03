"""Tiny photos with known masks, and someone else's segmenter that puts specks on them."""

import numpy as np
from scipy.special import softmax

from ml.segments.arrays import Example, Output, Photo, Truth

HOOD, LEFT, RIGHT, DENT = 4, 9, 200, 2
NAMES = {HOOD: "hood", LEFT: "left light", RIGHT: "right light"}
SHAPE = (48, 64)


def example(seed, *, speckled=False):
    """Both lights are yellow, so only their place tells them apart. The dent is white."""
    random = np.random.default_rng(seed)
    parts, damage = np.zeros((2, *SHAPE), np.uint8)
    top, left = random.integers(2, 14), random.integers(2, 8)
    parts[top : top + 30, left : left + 54] = HOOD
    parts[top + 14 : top + 30, left : left + 14] = LEFT
    parts[top + 14 : top + 30, left + 40 : left + 54] = RIGHT
    damage[top + 2 : top + 16, left + 18 : left + 34] = DENT
    image = np.full((*SHAPE, 3), (30, 60, 160), np.uint8)
    image[parts > 0], image[parts == HOOD], image[damage > 0] = (230, 220, 20), (170, 20, 30), 250
    image += random.integers(5, size=image.shape, dtype=np.uint8)
    photo = Photo(str(seed), lambda: image, (lambda: specks(parts, seed)) if speckled else None)
    truths = Truth(lambda: parts, frozenset(NAMES)), Truth(lambda: damage, frozenset({DENT}))
    return Example(photo, f"claim {seed}", *truths)


def specks(parts, seed):
    """Specks of class 77 are always wrong, yet as confident as anything else: a meta-classifier can tell."""
    random, classes = np.random.default_rng(seed), (HOOD, 0, LEFT, RIGHT, 77)
    mask = parts.copy()
    for y, x in random.integers(0, np.array(SHAPE) - 4, (4, 2)):
        mask[y : y + 4, x : x + 4] = 77
    logits = np.stack([(mask == value) * random.uniform(3, 6) for value in classes])
    return Output(softmax(logits, axis=0).astype(np.float32), classes)
