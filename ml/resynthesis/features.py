"""The default method: it combines novelty in the backbone's features with likely segmentation errors."""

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
from ml.resynthesis.ensemble import Ensemble
from ml.resynthesis.method import TrainingSample, predicted
from ml.runtime import threads
from ml.runtime.loading import release_memory
from ml.segments import masks
from ml.segments.arrays import Output, Photo
from ml.segments.backbone import Backbone

# From more than this a sample is taken, so that training takes no longer as a project grows.
MAX_PHOTOS = 400
# Synthetic faults do not tell how common real ones are, so novelty is calibrated on normal photos: the level
# `rare` maps to the log-odds AT_RARE. Lower levels fall by STEEPNESS, so that errors can outrank them.
AT_RARE = 1.2
STEEPNESS = 2
# Penalties in log-odds. BESIDE lowers novelty outside the car. EXPLAINED lowers the error score on a photo
# with a clear fault, where the segmenter is unsure everywhere and so does not locate the fault.
BESIDE = 4
EXPLAINED = 3
# How far past the rare peak a fault starts to be clear.
CLEAR = 0.5
# Log-odds of error rise by EMPHASIS more for each unit past LIKELY. Otherwise the odd patch of novelty on an
# ordinary photo outranks them all.
LIKELY = -1.5
EMPHASIS = 1


@dataclass(frozen=True)
class Features:
    faults: Ensemble
    errors: Ensemble
    rare: float  # The novelty that few ordinary photos reach anywhere on the car.
    unseen: frozenset[int]
    emphasis: float = EMPHASIS

    @classmethod
    def fit(
        cls, backbone: Backbone, samples: Sequence[TrainingSample], *, seed: int, progress: Progress
    ) -> Self:
        samples = [samples[i] for i in np.random.default_rng(seed).permutation(len(samples))[:MAX_PHOTOS]]
        faults, peaks = novelty.fit(backbone, samples, seed, progress), []
        for done, sample in enumerate(samples):
            progress("Trying the faults on unseen photos", done, len(samples))
            novel = novelty.log_odds(faults, backbone, sample.photo, sample.fold)
            peaks.append(regions.peak(novel, sample.parts.load(), sample.damaged(regions.SIZE)))
        release_memory()
        errors, folds = mistakes.fit(backbone, samples, seed, progress), {sample.fold for sample in samples}
        return cls(faults, errors, regions.rare(peaks), frozenset(folds if len(folds) > 1 else ()))

    @threads.single()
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
        wrong -= EXPLAINED * clear_fault
        return np.logaddexp(faulty, wrong + self.emphasis * np.maximum(wrong - LIKELY, 0))

    def resynthesise(self, output: Output) -> None:
        return None

    def save(self, folder: Path) -> None:
        self.faults.save(folder / "features-faults.safetensors")
        self.errors.save(folder / "features-errors.safetensors")
        settings = {"rare": self.rare, "unseen": sorted(self.unseen), "emphasis": self.emphasis}
        (folder / "features.json").write_text(json.dumps(settings))

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = json.loads((folder / "features.json").read_text())
        faults, errors = (Ensemble.load(folder / f"features-{n}.safetensors") for n in ("faults", "errors"))
        return cls(faults, errors, saved["rare"], frozenset(saved["unseen"]), saved.get("emphasis", 0))
