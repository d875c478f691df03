"""The interface of an anomaly detection method. Thresholds and regions are shared, in `detector`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ml.progress import Progress
from ml.segments import masks
from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask, Output, Photo, Truth
from ml.segments.backbone import Backbone


@dataclass(frozen=True)
class TrainingSample:
    """A photo whose parts people have labelled."""

    photo: Photo
    parts: Truth
    damage: Truth | None
    fold: int  # From 0. Photos of one claim share a fold.
    output: Callable[[], Output]  # Of a segmenter that did not train on this fold, where there are several.

    def damaged(self, size: tuple[int, int]) -> NDArray[np.bool_]:
        """At `size` (width, height), the pixels labelled as damage. They must not be learned as normal."""
        if self.damage is None:
            return np.zeros(size[::-1], bool)
        return ~np.isin(masks.resize(self.damage.load(), size), (BACKGROUND, UNKNOWN))


class Method(Protocol):
    @classmethod
    def fit(
        cls, backbone: Backbone, samples: Sequence[TrainingSample], *, seed: int, progress: Progress
    ) -> Self:
        """There are at least MIN_PHOTOS samples, which may all be in one fold."""

    @property
    def unseen(self) -> frozenset[int]:
        """The folds that `score` can predict out of fold. The threshold is set on them, or on all if none."""

    def score(
        self, backbone: Backbone, photo: Photo, output: Output, fold: int | None = None
    ) -> NDArray[np.float32]:
        """Log-odds that each place is unexpected: (height, width) of any size, covering the whole photo.

        With a `fold` in `unseen`, only what did not train on that fold has a say.
        """

    def resynthesise(self, output: Output) -> NDArray[np.uint8] | None:
        """(height, width, 3) RGB of any size: the photo redrawn from its mask, if the method draws."""

    def save(self, folder: Path) -> None:
        """Into the model's folder, as safetensors and JSON whose names start with the method's."""

    @classmethod
    def load(cls, folder: Path) -> Self: ...


def predicted(output: Output) -> Mask:
    """(height, width) the likeliest class value at each pixel."""
    return np.array(output.classes, np.uint8)[output.measured[0]]
