"""The two tasks, kept apart: damage inside predicted parts, and pixels that the segmenter gets wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.segments import data
from ml.interval import Interval
from ml.segments import bootstrap, masks
from ml.segments.arrays import BACKGROUND, UNKNOWN, Example, Mask

# Scores are ranked in this many levels, so that a bootstrap draw costs nothing.
LEVELS = 2000


@dataclass(frozen=True)
class Pixels:
    """The pixels of one photo that count in a task."""

    scores: NDArray[Any]
    positive: NDArray[np.bool_]


def damage_halves(folder: Path) -> tuple[list[Example], list[Example]]:
    """The distinct photos of car-damage: a half for choosing between ideas, and a half for scoring."""
    distinct = {each.photo.key: each for split in ("train", "val") for each in data.damage(folder, split)}
    ordered = [distinct[key] for key in sorted(distinct)]
    return ordered[0::2], ordered[1::2]


def damage(example: Example, parts: Mask, scores: NDArray[Any]) -> Pixels:
    """`parts` is the predicted mask, at whose size pixels are counted. `scores` may have any size."""
    assert example.damage
    truth = masks.resize(example.damage.load(), (parts.shape[1], parts.shape[0]))
    counted = (parts != BACKGROUND) & (truth != UNKNOWN)
    return Pixels(_like(parts, scores)[counted], truth[counted] != BACKGROUND)


def errors(example: Example, parts: Mask, scores: NDArray[Any]) -> Pixels:
    """As `damage`, over the whole photo."""
    assert example.parts
    truth = masks.resize(example.parts.load(), (parts.shape[1], parts.shape[0]))
    counted = truth != UNKNOWN
    return Pixels(_like(parts, scores)[counted], (truth != parts)[counted])


def histograms(photos: Sequence[Pixels]) -> NDArray[np.float64]:
    """(photos, 2, levels): how many negative and positive pixels have each score, the highest first."""
    sample = np.concatenate([each.scores[::7] for each in photos])
    edges = np.unique(np.quantile(sample, np.linspace(0, 1, LEVELS), method="nearest"))
    size = len(edges) + 1
    counts = [
        np.bincount(np.searchsorted(edges, each.scores) + size * each.positive, minlength=2 * size)
        for each in photos
    ]
    return np.array(counts, float).reshape(len(photos), 2, size)[..., ::-1]


def figures(histogram: NDArray[np.float64]) -> dict[str, float]:
    """AUROC, average precision and the false positive rate at 95% of the positives, from (2, levels)."""
    negative, positive = histogram
    false, true = negative.cumsum(), positive.cumsum()
    return {
        "AUROC": negative @ (true - positive / 2) / (true[-1] * false[-1]),
        "AP": positive @ (true / np.maximum(true + false, 1)) / true[-1],
        "FPR95": false[np.searchsorted(true, 0.95 * true[-1])] / false[-1],
    }


def measure(photos: Sequence[Pixels]) -> dict[str, Interval | None]:
    """`figures` over the pooled pixels, each as [value, low, high] by resampling photos."""
    counts = histograms(photos)

    def interval(name: str) -> Interval | None:
        return bootstrap.interval(lambda drawn: _drawn(counts, drawn)[name], range(len(photos)))

    return {name: interval(name) for name in ("AUROC", "AP", "FPR95")}


def lead(photos: Sequence[Pixels], baseline: Sequence[Pixels], name: str) -> Interval | None:
    """How far one of `figures` exceeds the baseline's, both scored on the same draws."""
    ours, theirs = histograms(photos), histograms(baseline)
    return bootstrap.interval(
        lambda drawn: _drawn(ours, drawn)[name] - _drawn(theirs, drawn)[name], range(len(photos))
    )


def _drawn(counts: NDArray[np.float64], drawn: NDArray[Any]) -> dict[str, float]:
    return figures(np.tensordot(drawn, counts, 1))


def _like(parts: Mask, scores: NDArray[Any]) -> NDArray[Any]:
    return cv2.resize(scores.astype(np.float32), (parts.shape[1], parts.shape[0]))
