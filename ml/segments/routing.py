"""When a claim may be settled without a person, and the evidence that this is safe."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml.interval import upper_bound
from ml.segments.arrays import BACKGROUND
from ml.segments.damage import Piece

# A segment that is likelier wrong than right is never low in uncertainty, whatever the tolerance.
HIGHEST_THRESHOLD = 0.5
# Aiming at half the tolerance leaves room for the held-out interval above the true error.
AIM = 0.5
# The doubt of a claim that no threshold may settle.
NEVER = 2.0


class ClaimResult(NamedTuple):
    """A claim's out-of-fold or held-out uncertainty, and whether its predicted damage was wrong."""

    doubt: float
    wrong: bool | None  # None until a person has reviewed all of its photos.


Results = Sequence[ClaimResult] | ArrayLike


@dataclass(frozen=True)
class Policy:
    threshold: float | None  # None when no threshold is good enough on the training claims.
    on: bool
    judged: int  # The training claims that people have reviewed whole, which choose the threshold.
    sure: int  # Those of them that any threshold could settle.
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
        low = 1 - float(upper_bound(self.claims - self.automatic, self.claims, 0.975))
        return low, float(upper_bound(self.automatic, self.claims, 0.975))


def doubt(listed: Sequence[Piece], raw: Sequence[Piece] = ()) -> float:
    """The threshold from which a claim with these pieces could go automatic, or NEVER."""
    found = [*listed, *raw]
    if not listed or any(piece.part == BACKGROUND for piece in found):
        return NEVER
    return max(piece.doubt for piece in found)


def table(results: Results) -> NDArray[np.float64]:
    """(claims, 2): doubt, and 1 for wrong, 0 for right or NaN for not reviewed."""
    return np.asarray(results, float).reshape(-1, 2)


def policy(training: Results, held_out: Results, tolerance: float) -> Policy:
    """Training claims choose the threshold; held-out claims only say whether it may be used."""
    reviewed = table(training)
    reviewed = reviewed[np.isfinite(reviewed[:, 1])]
    sure = reviewed[reviewed[:, 0] <= HIGHEST_THRESHOLD]
    threshold = _threshold(sure, tolerance)
    doubts, results = table(held_out).T
    under = results[doubts <= (-np.inf if threshold is None else threshold)]
    checked, wrong = int(np.isfinite(under).sum()), int(np.nansum(under))
    # The bound falls with each further claim that is right.
    more = range(int((wrong + 3) * 3 / tolerance))
    missing = bisect_left(more, True, key=lambda n: bool(upper_bound(wrong, checked + n) < tolerance))
    bound = float(upper_bound(wrong, checked))
    return Policy(
        threshold,
        not missing,
        len(reviewed),
        len(sure),
        len(doubts),
        len(under),
        checked,
        wrong,
        bound,
        missing,
    )


def _threshold(known: NDArray[np.float64], tolerance: float) -> float | None:
    if not len(known):
        return None
    doubts, wrong = known[known[:, 0].argsort()].T
    # Claims of equal doubt go together, so only the last of them is a possible cut.
    last = np.append(doubts[1:] > doubts[:-1], True)
    good = np.flatnonzero(last & (wrong.cumsum() <= AIM * tolerance * np.arange(1, len(known) + 1)))
    return float(doubts[good[-1]]) if len(good) else None
