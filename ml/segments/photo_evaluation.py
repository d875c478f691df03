"""Evaluating a model on one held-out photo. `evidence` aggregates the results."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.segments import correction, masks, quality
from ml.segments.arrays import BACKGROUND, UNKNOWN, Example, Mask, Truth
from ml.segments.features import Segments
from ml.segments.model import ClaimsModel, to_segments

# In the order in which they are shown.
GROUPS = {
    "perspective": ("whole car", "close-up"),
    "exposure": ("dark", "normal", "bright"),
    "resolution": ("under 1 MP", "1 to 4 MP", "over 4 MP"),
}


@dataclass(frozen=True)
class PhotoResult:
    claim: str
    segments: Segments
    uncertainty: NDArray[np.float32]
    truth: quality.Overlap
    # From `quality.counts`, at the truth's own size.
    raw: NDArray[np.int64]
    corrected: NDArray[np.int64]
    groups: dict[str, str]

    @property
    def gain(self) -> float:
        """What correction adds to this photo's mIoU."""
        return float(np.nanmean(quality.class_iou(self.corrected)) - np.nanmean(quality.class_iou(self.raw)))


def evaluate_photo(model: ClaimsModel, name: str, example: Example) -> PhotoResult | None:
    """None where the layer has no model, or the photo no known pixel in it."""
    layer, truth = model.layers.get(name), getattr(example, name)
    photo = replace(example.photo, load=functools.cache(example.photo.load))
    if not (layer and truth and (output := model.output(layer.segmenter, photo))):
        return None
    true = truth.load()
    ids, segments, _ = to_segments(output)
    overlap = quality.overlap(ids, segments.classes, Truth(lambda: true, truth.classes))
    uncertainty = layer.meta_classifier.uncertainty(segments)
    enlarged = masks.resize(ids, true.shape[::-1])
    known = quality.comparable(segments.classes[enlarged], true, truth.classes)
    corrected = correction.correct(segments, uncertainty, layer.thresholds["correction"])
    before, after = (quality.counts(classes[enlarged], known) for classes in (segments.classes, corrected))
    if overlap is None or not before.any():
        return None
    width, height = photo.size or model.backbone.size(photo)
    brightness = cv2.cvtColor(model.backbone.thumbnail(photo), cv2.COLOR_RGB2GRAY).mean()
    levels: dict[str, Any] = {
        "perspective": int(_close_up(np.where(known == UNKNOWN, segments.classes[enlarged], known))),
        "exposure": np.digitize(brightness, [85, 170]),
        "resolution": np.digitize(width * height, [1e6, 4e6]),
    }
    groups = {aspect: GROUPS[aspect][level] for aspect, level in levels.items()}
    return PhotoResult(example.claim, segments, uncertainty, overlap, before, after, groups)


def _close_up(mask: Mask) -> bool:
    """A car that the frame cuts off covers a tenth or more of the photo's edge."""
    edge = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return bool((edge != BACKGROUND).mean() >= 0.1)
