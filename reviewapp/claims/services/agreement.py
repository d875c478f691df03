"""Whether two people's masks of one photo say the same. No two people draw the same outline."""

from collections.abc import Iterator, Mapping
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ml import memory_budget
from ml.segments import damage
from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask
from ml.segments.masks import resize, within
from reviewapp.claims.models import Layer
from reviewapp.claims.services import annotations
from reviewapp.claims.services.class_changes import Changes
from reviewapp.review.models import Decision

SIDE = 512
# An outline may stray by this share of the photo's longer side.
TOLERANCE = 0.01
# By layer: the share of one person's pixels of a class that may lie further than that from the other's,
# and the share of the photo that is too little to argue about.
MAX_OUTSIDE = {Layer.PARTS.value: 0.2, Layer.DAMAGE.value: 0.5}
NEGLIGIBLE = {Layer.PARTS.value: 0.002, Layer.DAMAGE.value: damage.MIN_AREA}


def only_ours(layer: str, ours: Mask, theirs: Mask) -> Iterator[NDArray[np.bool_]]:
    """For each class that differs too much, the pixels in our mask only. Unreviewed ones are ignored."""
    known = (ours != UNKNOWN) & (theirs != UNKNOWN)
    reach = np.ones((2 * round(TOLERANCE * max(ours.shape)) + 1,) * 2, np.uint8)
    for value in set(np.flatnonzero(np.bincount(ours[known])).tolist()) - {BACKGROUND}:
        drawn = known & (ours == value)
        outside = drawn & (cv2.dilate((theirs == value).astype(np.uint8), reach) == 0)
        if outside.sum() > max(MAX_OUTSIDE[layer] * drawn.sum(), NEGLIGIBLE[layer] * drawn.size):
            yield outside


@memory_budget.limited
def _layer_differs(layer: str, first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    ours, theirs = annotations.mask(first, layer), annotations.mask(second, layer)
    if ours is None or theirs is None:
        return False
    size = within((ours.shape[1], ours.shape[0]), SIDE)
    masks = resize(ours, size), resize(theirs, size)
    return any(outside.any() for pair in (masks, masks[::-1]) for outside in only_ours(layer, *pair))


def agree(first: Decision, second: Decision, changes: Changes) -> bool:
    if first.label != second.label:
        return False
    ours, theirs = (annotations.current(each.content, changes) for each in (first, second))
    # However close the outlines are, another list of damaged parts makes another claim.
    lists = ours.get("damaged"), theirs.get("damaged")
    if None not in lists and lists[0] != lists[1]:
        return False
    return not any(_layer_differs(layer, ours, theirs) for layer in Layer.values)
