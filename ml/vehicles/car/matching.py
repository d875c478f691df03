"""Whether two photos show the same car, by appearance alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ml.progress import Progress
from ml.vehicles.car import evidence
from ml.vehicles.car.looks import Look


@dataclass(frozen=True)
class Likeness:
    similarity: float
    too_far: bool
    parts: dict[str, float]


@dataclass(frozen=True)
class Example:
    load: Callable[[], Look]
    identity: str
    make_model: str


class Matcher:
    def __init__(self, weights: Path) -> None:
        self.threshold = 0.85

    def compare(self, a: Look, b: Look) -> Likeness:
        gap = evidence.gap(a, b)
        turned = min(gap / 45, 1)
        parts = {
            "colour": evidence.colour(a, b),
            "shape": float(a.arrays["whole"] @ b.arrays["whole"]) + 0.06 * turned,
            "details": evidence.details(a, b) + 0.1 * turned,
        }
        parts = {name: float(np.clip(value, 0, 1)) for name, value in parts.items()}
        similarity = 0.8 * parts["shape"] + 0.2 * parts["details"] - 0.35 * (1 - parts["colour"])
        return Likeness(max(similarity, 0), gap > 65, parts)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "matcher.json").write_text(str(self.threshold))

    @classmethod
    def load(cls, folder: Path, weights: Path) -> "Matcher":
        matcher = cls(weights)
        matcher.threshold = float((folder / "matcher.json").read_text())
        return matcher


def fit(examples: Sequence[Example], *, weights: Path, seed: int, progress: Progress) -> Matcher:
    return Matcher(weights)
