"""The default method: a place is unexpected if it looks like no ordinary car, or is probably misread."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.progress import Progress
from ml.resynthesis import mistakes, novelty
from ml.resynthesis.committee import Committee
from ml.resynthesis.method import Lesson
from ml.segments.arrays import Output, Photo
from ml.segments.backbone import Backbone

# From more than this a sample is taken, so that training takes no longer as a project grows.
MAX_PHOTOS = 400


@dataclass(frozen=True)
class Features:
    faults: Committee
    errors: Committee
    unseen: frozenset[int]

    @classmethod
    def fit(cls, backbone: Backbone, lessons: Sequence[Lesson], *, seed: int, progress: Progress) -> Self:
        lessons = [lessons[i] for i in np.random.default_rng(seed).permutation(len(lessons))[:MAX_PHOTOS]]
        folds = frozenset(lesson.fold for lesson in lessons)
        faults = novelty.fit(backbone, lessons, seed, progress)
        return cls(faults, mistakes.fit(lessons, seed, progress), folds if len(folds) > 1 else frozenset())

    def score(
        self, backbone: Backbone, photo: Photo, output: Output, fold: int | None = None
    ) -> NDArray[np.float32]:
        wrong = mistakes.log_odds(self.errors, output, fold)
        novel = cv2.GaussianBlur(novelty.log_odds(self.faults, backbone, photo, fold), (0, 0), 1.5)
        return np.logaddexp(wrong, cv2.resize(novel, wrong.shape) + 2)

    def imagine(self, output: Output) -> None:
        return None

    def save(self, folder: Path) -> None:
        self.faults.save(folder / "features-faults.safetensors")
        self.errors.save(folder / "features-errors.safetensors")
        (folder / "features.json").write_text(json.dumps({"unseen": sorted(self.unseen)}))

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = json.loads((folder / "features.json").read_text())
        committees = (
            Committee.load(folder / f"features-{name}.safetensors") for name in ("faults", "errors")
        )
        return cls(*committees, frozenset(saved["unseen"]))
