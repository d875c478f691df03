"""The parts of the checks that Retrain fits."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ml.progress import Progress, tracked
from ml.vehicles import calibration
from ml.vehicles.car import matching
from ml.vehicles.car.matching import Example, Matcher
from ml.vehicles.spoof import detector
from ml.vehicles.spoof.detector import Detector
from ml.vehicles.spoof.traces import Traces

# The share of cars held out to calibrate the threshold. The encoder separates its training cars too easily.
CALIBRATING_SHARE = 0.3


@dataclass(frozen=True)
class Capture:
    """A training example for the spoof detector: a photo that a person judged genuine or spoofed."""

    load: Callable[[], Traces]
    spoofed: bool
    group: str


@dataclass(frozen=True)
class Model:
    matcher: Matcher
    detector: Detector

    @classmethod
    def pretrained(cls, weights: Path) -> Self:
        return cls(Matcher(weights), Detector())

    @classmethod
    def load(cls, folder: Path, weights: Path) -> Self:
        return cls(Matcher.load(folder, weights), Detector.load(folder))

    def save(self, folder: Path) -> None:
        self.matcher.save(folder)
        self.detector.save(folder)


def fit(
    examples: Sequence[Example],
    captures: Sequence[Capture],
    *,
    target_fpr: float,
    weights: Path,
    seed: int,
    progress: Progress,
) -> Model:
    identities = sorted({example.identity for example in examples} - {""})
    aside = set(random.Random(seed).sample(identities, int(len(identities) * CALIBRATING_SHARE)))
    train_set = [example for example in examples if example.identity not in aside]
    matcher = matching.fit(train_set, weights=weights, seed=seed, progress=progress)
    unseen = [example for example in examples if example.identity in aside]
    impostors = calibration.impostor_scores(matcher, unseen, seed=seed, progress=progress)
    matcher.threshold = calibration.threshold(impostors, target=target_fpr, default=matcher.threshold)

    traces = [capture.load() for capture in tracked(captures, "learning spoofs", progress)]
    spoofed, groups = [c.spoofed for c in captures], [c.group for c in captures]
    return Model(matcher, detector.fit(traces, spoofed, groups, seed=seed))
