"""From a photo's traces to a suspicion."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ml.vehicles.spoof.traces import Traces


@dataclass(frozen=True)
class Suspicion:
    score: float
    flagged: bool
    kind: str


@dataclass(frozen=True)
class Detector:
    threshold: float = 0.5

    def judge(self, traces: Traces) -> Suspicion:
        score = float(traces.features[0])
        return Suspicion(score, score > self.threshold, "screenshot" if score > self.threshold else "")

    def save(self, folder: Path) -> None:
        (folder / "spoof.json").write_text(json.dumps({"threshold": self.threshold}))

    @classmethod
    def load(cls, folder: Path) -> "Detector":
        return cls(**json.loads((folder / "spoof.json").read_text()))


def fit(traces: Sequence[Traces], spoofed: Sequence[bool], groups: Sequence[str], *, seed: int) -> Detector:
    real = [each.features[0] for each, spoof in zip(traces, spoofed, strict=True) if not spoof]
    return Detector(float(np.quantile(real, 0.98, method="higher"))) if len(real) >= 50 else Detector()
