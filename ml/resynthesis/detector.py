"""A method of finding the unexpected, with the threshold and the scale that its training photos set."""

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
from ml.resynthesis.method import Lesson, Method, predicted
from ml.resynthesis.paper.method import Paper
from ml.segments import masks
from ml.segments.arrays import BACKGROUND, Segmentation, Unexpected
from ml.segments.backbone import Backbone

Scores = NDArray[np.float32]
BY_NAME: dict[str, type[Method]] = {"features": Features, "paper": Paper}
# Heat and regions are worked out on a square, whatever the photo's proportions.
SIZE = (192, 192)
# The share of ordinary photos that get a region.
FALSE_ALARMS = 0.04
MAX_PHOTOS = 400
# On a scale from the usual score at 0 to the threshold at 1: how far a region reaches, and the hottest heat.
OUTLINE = 0.9
HOTTEST = 1.3


@dataclass(frozen=True)
class Detector:
    name: str
    method: Method
    usual: float  # A low score for a pixel on an ordinary car.
    threshold: float

    def unexpected(self, scores: Scores, parts: Segmentation, damage: Segmentation | None) -> Unexpected:
        """From the method's scores. The damage that was found explains regions away, but leaves the heat."""
        levels = (_square(scores) - self.usual) / (self.threshold - self.usual)
        # Squaring keeps an ordinary car dark, without losing the order among its pixels.
        heat = (255 * (levels / HOTTEST).clip(0, 1) ** 2).round().astype(np.uint8)
        where = regions.car(masks.resize(parts.classes[parts.ids], SIZE))
        if damage:
            where &= ~regions.widened(masks.resize(damage.classes[damage.ids], SIZE) != BACKGROUND)
        found, peaks = regions.find(regions.sustained(levels, where), 1, OUTLINE)
        height, width = parts.ids.shape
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
    name: str, backbone: Backbone, lessons: Mapping[int, Lesson], *, seed: int, progress: Progress
) -> tuple[Detector, dict[int, Scores]]:
    """The detector, and the scores of the lessons that set its threshold, by their keys."""
    method = BY_NAME[name].fit(backbone, list(lessons.values()), seed=seed, progress=progress)
    fair = [key for key, lesson in lessons.items() if lesson.fold in method.unseen] or list(lessons)
    chosen = np.random.default_rng(seed).permutation(fair)[:MAX_PHOTOS].tolist()
    scored, peaks, lows = {}, [], []
    for done, key in enumerate(chosen):
        progress("Learning what is ordinary", done, len(chosen))
        lesson = lessons[key]
        output = lesson.output()
        scored[key] = method.score(backbone, lesson.photo, output, lesson.fold if method.unseen else None)
        scores = _square(scored[key])
        where = regions.car(masks.resize(predicted(output), SIZE)) & ~regions.widened(lesson.damaged(SIZE))
        peaks.append(regions.sustained(scores, where).max())
        lows.append(np.quantile(scores[where] if where.any() else scores, 0.05))
    usual = float(np.median(lows))
    return Detector(name, method, usual, max(regions.rare(peaks, FALSE_ALARMS), usual + 0.1)), scored


def _square(scores: Scores) -> Scores:
    interpolation = cv2.INTER_AREA if min(scores.shape) > SIZE[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(scores, SIZE, interpolation=interpolation), np.float32)
