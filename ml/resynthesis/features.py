"""The default method: a place is unexpected if it looks like no ordinary car, or is probably misread."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ml.progress import Progress
from ml.resynthesis import mistakes, novelty, regions
from ml.resynthesis.ensemble import Committee
from ml.resynthesis.method import Lesson, predicted
from ml.segments import masks
from ml.segments.arrays import Output, Photo
from ml.segments.backbone import Backbone

# From more than this a sample is taken, so that training takes no longer as a project grows.
MAX_PHOTOS = 400
# Painted faults say nothing of how common real ones are, so novelty's log-odds are set on ordinary photos:
# their rare peak gets AT_RARE, and less than that fades fast enough to leave room for the mistakes.
AT_RARE = 1.2
STEEPNESS = 2
# In log-odds: how much less novelty counts beside the car, and mistakes count on a photo with a clear fault.
# There the segmenter is unsure all over, which says little about where the fault is.
BESIDE = 4
EXPLAINED = 3
# How far past the rare peak a fault starts to be clear.
CLEAR = 0.5


@dataclass(frozen=True)
class Features:
    faults: Committee
    errors: Committee
    rare: float  # The novelty that few ordinary photos reach anywhere on the car.
    unseen: frozenset[int]

    @classmethod
    def fit(cls, backbone: Backbone, lessons: Sequence[Lesson], *, seed: int, progress: Progress) -> Self:
        lessons = [lessons[i] for i in np.random.default_rng(seed).permutation(len(lessons))[:MAX_PHOTOS]]
        faults, peaks = novelty.fit(backbone, lessons, seed, progress), []
        for done, lesson in enumerate(lessons):
            progress("Trying the faults on unseen photos", done, len(lessons))
            novel = novelty.log_odds(faults, backbone, lesson.photo, lesson.fold)
            peaks.append(regions.peak(novel, lesson.parts.load(), lesson.damaged(regions.SIZE)))
        errors, folds = mistakes.fit(backbone, lessons, seed, progress), {lesson.fold for lesson in lessons}
        return cls(faults, errors, regions.rare(peaks), frozenset(folds if len(folds) > 1 else ()))

    def score(
        self, backbone: Backbone, photo: Photo, output: Output, fold: int | None = None
    ) -> NDArray[np.float32]:
        """At the output's size, as a mistake along a border is only a pixel or two wide."""
        wrong = mistakes.log_odds(self.errors, backbone, photo, output, fold)
        novel = regions.square(novelty.log_odds(self.faults, backbone, photo, fold)) - self.rare
        car = regions.car(masks.resize(predicted(output), regions.SIZE))
        clear_fault = float(expit(3 * (regions.sustained(novel, car).max() - CLEAR)))
        beside = cv2.GaussianBlur((~car).astype(np.float32), (0, 0), 3)
        faulty = cv2.resize(AT_RARE + STEEPNESS * novel - BESIDE * beside, wrong.shape[::-1])
        return np.logaddexp(faulty, wrong - EXPLAINED * clear_fault)

    def imagine(self, output: Output) -> None:
        return None

    def save(self, folder: Path) -> None:
        self.faults.save(folder / "features-faults.safetensors")
        self.errors.save(folder / "features-errors.safetensors")
        (folder / "features.json").write_text(json.dumps({"rare": self.rare, "unseen": sorted(self.unseen)}))

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = json.loads((folder / "features.json").read_text())
        faults, errors = (Committee.load(folder / f"features-{n}.safetensors") for n in ("faults", "errors"))
        return cls(faults, errors, saved["rare"], frozenset(saved["unseen"]))
