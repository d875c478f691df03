"""One layer of a training photo, predicted out of fold. The meta-classifier is trained on these."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.segments import quality
from ml.segments.arrays import Output, Segmentation, Truth
from ml.segments.features import Segments
from ml.segments.model import Layer, segmentation, to_segments


@dataclass(frozen=True)
class OutOfFoldPrediction:
    claim: int
    packed_ids: bytes  # Compressed, because the predictions of all photos are in memory at once.
    shape: tuple[int, ...]
    segments: Segments
    truth: quality.Overlap | None

    @classmethod
    def of(cls, output: Output, truth: Truth | None, claim: int) -> "OutOfFoldPrediction":
        ids, segments, _ = to_segments(output)
        overlap = quality.overlap(ids, segments.classes, truth) if truth else None
        return cls(claim, zlib.compress(ids.tobytes(), 1), ids.shape, segments, overlap)

    def wrong(self, precision: float) -> NDArray[np.float64]:
        """(n,) 1 where at most `precision` of a segment is right, else 0, or NaN where nobody knows."""
        if self.truth is None:
            return np.full(len(self.segments.classes), np.nan)
        return np.heaviside(precision - self.truth.precision, 1)

    @property
    def ids(self) -> NDArray[np.uint16]:
        return np.frombuffer(bytearray(zlib.decompress(self.packed_ids)), np.uint16).reshape(self.shape)

    def to_segmentation(self, layer: Layer, uncertainty: NDArray[np.float32]) -> Segmentation:
        return segmentation(layer, self.ids, self.segments, uncertainty, {})
