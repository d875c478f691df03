"""The interface of a rendering learner. Importing this module does not load torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ml.progress import Progress, silent

# Labels of each class that a learner needs before it can be fitted.
MIN_PER_CLASS = 3


def require_both_classes(defective: Mapping[int, bool]) -> None:
    faults = sum(defective.values())
    if min(faults, len(defective) - faults) < MIN_PER_CLASS:
        raise ValueError(f"Training needs {MIN_PER_CLASS} ok and {MIN_PER_CLASS} defective labels.")


@dataclass(frozen=True)
class Rendering:
    key: str  # A hash of the content: equal keys mean equal pixels.
    load: Callable[[], NDArray[np.uint8]]  # (height, width, 3) upright RGB, of any size.
    # Keys of other renders of the same configuration, which may differ from it by no more than noise.
    twins: Sequence[str] = ()


@dataclass(frozen=True)
class Scores:
    """A model's outputs for n renderings."""

    p_defective: NDArray[np.float32]  # (n,); defective when at least the model's threshold.
    margin: NDArray[np.float32]  # (n,) DEAL's acquisition score; the smallest is labelled first.
    uncertainty: NDArray[np.float32]  # (n,) from 0 to 1.
    signature: NDArray[np.float16]  # (n, at most 64) embeddings; close for like faults in one place.
    heat: NDArray[np.uint8]  # (n, h, w) over the whole image, on one scale for all models.
    box: NDArray[np.float32]  # (n, 4) left, top, right, bottom of the likeliest fault, 0 to 1.
    nearest_ok: Sequence[str]  # Key of the most similar other rendering labelled ok, or "".
    unfamiliar: NDArray[np.bool_]  # (n,) unlike anything the model was fitted on, as a new paint is.


class Model(Protocol):
    @property
    def threshold(self) -> float: ...

    def score(self, renderings: Sequence[Rendering], progress: Progress = silent) -> Scores: ...

    def save(self, folder: Path) -> None:
        """Write all that `Learner.load` needs, as safetensors and JSON files, into an empty folder."""


class Learner(Protocol):
    def first_order(
        self, pool: Sequence[Rendering], *, seed: int, progress: Progress = silent
    ) -> NDArray[np.intp]:
        """Indices of the whole pool in the order to label it before any model exists."""

    def fit(
        self,
        pool: Sequence[Rendering],
        defective: Mapping[int, bool],
        *,
        seed: int,
        progress: Progress = silent,
    ) -> Model:
        """Learn from one view's renderings; `defective` holds the labels, by index into the pool.

        Of twins, the pool should hold at most one that is labelled defective and one that is not.
        """

    def load(self, folder: Path) -> Model: ...
