"""An anomaly detection method, with the threshold and heat map scale calibrated on training photos."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ml.progress import Progress
from ml.resynthesis import regions
from ml.resynthesis.features import Features
from ml.resynthesis.method import Method, TrainingSample, predicted
from ml.resynthesis.paper.method import Paper
from ml.segments import masks
from ml.segments.arrays import BACKGROUND, Segmentation, Unexpected
from ml.segments.backbone import Backbone

Scores = NDArray[np.float32]
BY_NAME: dict[str, type[Method]] = {"features": Features, "paper": Paper}
# The most photos that are scored to set the threshold.
MAX_PHOTOS = 400
# On a scale from the usual score at 0 to the threshold at 1: how far a region reaches, and the hottest heat.
OUTLINE = 0.88
HOTTEST = 1.5


@dataclass(frozen=True)
class Detector:
    name: str
    method: Method
    usual: float  # A low score for a pixel of an ordinary photo.
    threshold: float

    def unexpected(self, scores: Scores, parts: Segmentation, damage: Segmentation | None) -> Unexpected:
        """From the method's scores. The damage that was found explains regions away, but leaves the heat."""
        height, width = parts.ids.shape
        levels = (scores - self.usual) / (self.threshold - self.usual)
        # Squaring keeps an ordinary car dark, without losing the order among its pixels.
        brightness = (cv2.resize(levels, (width, height)) / HOTTEST).clip(0, 1) ** 2
        heat = (255 * brightness).round().astype(np.uint8)
        damaged = damage.classes[damage.ids] != BACKGROUND if damage else np.zeros((1, 1), bool)
        where = regions.searched(parts.classes[parts.ids], damaged)
        found, peaks = regions.find(regions.sustained(regions.square(levels), where), 1, OUTLINE)
        found = masks.resize(found, (width, height))
        # A tiny photo may have no pixel left for a region.
        present = np.unique(found[found > 0])
        numbers = np.searchsorted(present, found, side="right").astype(np.uint8)
        return Unexpected(heat, numbers, expit(8 * (peaks[present - 1] - 1)).astype(np.float32))

    def save(self, folder: Path) -> None:
        self.method.save(folder)
        settings = {"name": self.name, "usual": self.usual, "threshold": self.threshold}
        (folder / "detector.json").write_text(json.dumps(settings))

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = json.loads((folder / "detector.json").read_text())
        return cls(method=BY_NAME[saved["name"]].load(folder), **saved)


def fit(
    name: str, backbone: Backbone, samples: Mapping[int, TrainingSample], *, seed: int, progress: Progress
) -> tuple[Detector, dict[int, NDArray[np.float16]]]:
    """The detector, and the score maps of the samples that set its threshold, by their keys."""
    method = BY_NAME[name].fit(backbone, list(samples.values()), seed=seed, progress=progress)
    fair = [key for key, sample in samples.items() if sample.fold in method.unseen] or list(samples)
    chosen = np.random.default_rng(seed).permutation(fair)[:MAX_PHOTOS].tolist()
    scored, peaks, lows = {}, [], []
    for done, key in enumerate(chosen):
        progress("Learning what is ordinary", done, len(chosen))
        sample = samples[key]
        output = sample.output()
        fold = sample.fold if method.unseen else None
        scores = method.score(backbone, sample.photo, output, fold)
        scored[key], square = scores.astype(np.float16), regions.square(scores)
        peaks.append(regions.peak(square, predicted(output), sample.damaged(regions.SIZE)))
        lows.append(np.quantile(square, 0.25))
    usual = float(np.median(lows))
    return Detector(name, method, usual, max(regions.rare(peaks), usual + 0.1)), scored
