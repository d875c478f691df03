"""How well masks and segments agree with the truth. Importing this module does not load torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.segments import masks
from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask, Truth
from ml.segments.features import components

# A segment is wrong when at most this share of it is right.
PRECISION = 0.5


def counts(predicted: Mask, truth: Mask) -> NDArray[np.int64]:
    """(3, UNKNOWN): of each class value's known pixels, those in both masks, predicted, and true."""
    pairs = np.bincount((predicted.astype(np.uint16) << 8 | truth).ravel(), minlength=1 << 16)
    confusion = pairs.reshape(256, 256)[:, :UNKNOWN]
    return np.stack([confusion.diagonal(), confusion.sum(axis=1)[:UNKNOWN], confusion.sum(axis=0)])


def class_iou(counted: NDArray[Any]) -> NDArray[np.float64]:
    """(..., classes) from counts (..., 3, classes); NaN for a class in neither mask."""
    both, predicted, true = np.moveaxis(counted, -2, 0)
    with np.errstate(invalid="ignore"):
        return both / (predicted + true - both)


def mean_iou(counted: NDArray[Any]) -> float:
    return float(np.nanmean(class_iou(counted)))


def miou(predicted: Mask, truth: Mask) -> float | None:
    """The mean IoU of the classes in either mask, background included. None when no pixel is known."""
    counted = counts(predicted, truth)
    return mean_iou(counted) if counted.any() else None


def comparable(predicted: Mask, truth: Mask, annotated: frozenset[int]) -> Mask:
    """The truth, but unknown where its background may hide the class that was predicted."""
    unannotated = np.ones(256, bool)
    unannotated[[BACKGROUND, *annotated]] = False
    return np.where(unannotated[predicted] & (truth == BACKGROUND), UNKNOWN, truth)


@dataclass(frozen=True)
class Overlap:
    """How the n predicted segments of one photo lie on the truth."""

    values: Mask  # (v,) in order: every class that is predicted or true, and background.
    pixels: NDArray[np.intp]  # (n, v) known pixels of each segment, by their true class.
    # Each (n,), and NaN for a segment that is mostly unknown.
    precision: NDArray[np.float64]
    iou: NDArray[np.float64]
    iou_adj: NDArray[np.float64]

    def counts(self, classes: Mask) -> NDArray[Any]:
        """(3, v), as `counts` would give if the segments had these classes."""
        column = np.searchsorted(self.values, classes)
        both = self.pixels[np.arange(len(column)), column]
        predicted = (np.bincount(column, each, len(self.values)) for each in (both, self.pixels.sum(axis=1)))
        return np.stack([*predicted, self.pixels.sum(axis=0)])

    def miou(self, classes: Mask) -> float:
        return mean_iou(self.counts(classes))


def overlap(ids: NDArray[Any], classes: Mask, truth: Truth) -> Overlap | None:
    """Compared at the size of `ids`. None when no pixel is known."""
    predicted = classes[ids]
    true = comparable(predicted, masks.resize(truth.load(), ids.shape[::-1]), truth.classes)
    true_ids = components(true)
    true_size = np.bincount(true_ids.ravel())
    true_classes = np.zeros(len(true_size), np.uint8)
    true_classes[true_ids] = true
    pairs, shared = np.unique(ids.astype(np.int64) * len(true_size) + true_ids, return_counts=True)
    segment, true_segment = np.divmod(pairs, len(true_size))
    known = true_classes[true_segment] != UNKNOWN
    if not known.any():
        return None
    n = len(classes)
    values = np.unique([BACKGROUND, *classes, *true_classes[true_segment[known]]]).astype(np.uint8)
    pixels = np.zeros((n, len(values)), np.intp)
    np.add.at(pixels, (segment[known], values.searchsorted(true_classes[true_segment[known]])), shared[known])
    size = pixels.sum(axis=1)
    size = np.where(2 * size >= np.bincount(segment, shared), size, np.nan)

    match = classes[segment] == true_classes[true_segment]
    segment, true_segment, shared = segment[match], true_segment[match], shared[match]
    right = np.bincount(segment, shared, n)
    matched = np.bincount(segment, true_size[true_segment], n)
    missed = true_size - np.bincount(true_segment, shared, len(true_size))
    uncovered = np.bincount(segment, missed[true_segment], n)
    return Overlap(values, pixels, right / size, right / (size + matched - right), right / (size + uncovered))
