"""Mask correction (the paper's Algorithm 1), and the uncertainties at which to correct and to highlight."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.segments.arrays import BACKGROUND, Mask
from ml.segments.features import Segments
from ml.segments.quality import PRECISION, Overlap

Scored = tuple[Segments, NDArray[Any], Overlap]  # A photo's segments, their uncertainties, and the truth.

OFF = 1.0
CANDIDATES = [round(OFF - 0.02 * step, 2) for step in range(31)]
# A photo is worse when correction takes more than this from its mIoU.
MAX_MIOU_DROP = 0.01
# Under the 5% that new photos should keep to, as the threshold is picked where it happens to look best.
MAX_WORSE_SHARE = 0.03
# Segments under this share of the photo are specks.
SPECK = 0.001
HIGHLIGHTED_SHARE = 0.8


def correct(segments: Segments, uncertainty: NDArray[Any], threshold: float) -> Mask:
    """(n,) classes: a segment above the threshold takes the class that encloses it, or else background."""
    return np.where(uncertainty > threshold, segments.removed, segments.classes)


def thresholds(photos: Sequence[Scored]) -> dict[str, float]:
    return {"doubtful": _doubtful(photos), "correction": _correction(photos)}


def _correction(photos: Sequence[Scored]) -> float:
    """The threshold that raises mean mIoU most while it makes few photos worse; OFF where none does."""
    if not photos:
        return OFF
    miou = np.array(
        [[truth.miou(correct(segments, scores, t)) for t in CANDIDATES] for segments, scores, truth in photos]
    )
    gains = miou - miou[:, :1]
    safe = (gains < -MAX_MIOU_DROP).mean(axis=0) <= MAX_WORSE_SHARE
    return CANDIDATES[np.argmax(gains.mean(axis=0) * safe)]


def _doubtful(photos: Sequence[Scored]) -> float:
    """Highlights most of the wrong segments larger than specks, and any that is likelier wrong than not."""
    wrong = [
        score
        for segments, scores, truth in photos
        for score in scores[(truth.precision <= PRECISION) & sizeable(segments)]
    ]
    return float(np.clip(np.quantile(wrong, 1 - HIGHLIGHTED_SHARE), 0.1, 0.5)) if wrong else 0.5


def sizeable(segments: Segments) -> NDArray[np.bool_]:
    """(n,) whether each segment is neither background nor a speck."""
    return (segments.classes != BACKGROUND) & (segments.paper["size"] >= SPECK)
