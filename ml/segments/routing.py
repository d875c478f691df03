"""When a claim may be settled without a person, and the evidence that this is safe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ml.binomial import upper_bound
from ml.segments.arrays import BACKGROUND
from ml.segments.damage import Piece, damaged_parts

# A segment that is likelier wrong than right is never low in uncertainty, whatever the tolerance.
HIGHEST_THRESHOLD = 0.5
# Aiming at half the tolerance leaves room for the held-out interval above the true error.
AIM = 0.5
NEVER = 2.0


class Trial(NamedTuple):
    """A claim as the model saw it without having trained on it."""

    doubt: float
    wrong: bool | None  # None until a person has reviewed all of its photos.


@dataclass(frozen=True)
class Policy:
    threshold: float | None  # None when no threshold is good enough on the training claims.
    on: bool
    # Of the held-out claims: all, those under the threshold, those of them reviewed, and those wrong.
    claims: int
    automatic: int
    checked: int
    wrong: int
    bound: float
    # Reviewed automatic claims still needed for the bound to pass, if none of them is wrong.
    missing: int

    @property
    def rate_interval(self) -> tuple[float, float]:
        """The 95% Clopper-Pearson interval of the share of claims under the threshold."""
        others = self.claims - self.automatic
        return 1 - float(upper_bound(others, self.claims, 0.975)), float(
            upper_bound(self.automatic, self.claims, 0.975)
        )


def doubt(found: Sequence[Piece]) -> float:
    """The threshold from which this claim could go automatic, or NEVER."""
    if not damaged_parts(found) or any(piece.part == BACKGROUND for piece in found):
        return NEVER
    return max(piece.doubt for piece in found)


def policy(training: Sequence[Trial], held_out: Sequence[Trial], tolerance: float) -> Policy:
    """Training claims choose the threshold; held-out claims only say whether it may be used."""
    threshold = _threshold(training, tolerance)
    under = [trial for trial in held_out if threshold is not None and trial.doubt <= threshold]
    checked, wrong = (
        sum(trial.wrong is not None for trial in under),
        sum(bool(trial.wrong) for trial in under),
    )
    bounds = upper_bound(wrong, checked + np.arange(int((wrong + 3) * 3 / tolerance)))
    missing = int(np.argmax(bounds < tolerance))
    return Policy(
        threshold, not missing, len(held_out), len(under), checked, wrong, float(bounds[0]), missing
    )


def _threshold(training: Sequence[Trial], tolerance: float) -> float | None:
    known = sorted(
        (t.doubt, t.wrong) for t in training if t.wrong is not None and t.doubt <= HIGHEST_THRESHOLD
    )
    if not known:
        return None
    doubts, wrong = np.array(known, float).T
    # Claims of equal doubt go together, so only the last of them is a possible cut.
    last = np.append(doubts[1:] > doubts[:-1], True)
    good = np.flatnonzero(last & (wrong.cumsum() <= AIM * tolerance * np.arange(1, len(known) + 1)))
    return float(doubts[good[-1]]) if len(good) else None
