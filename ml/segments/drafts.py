"""One layer of a training photo as read by a segmenter that did not train on it, before it is judged."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.segments import quality
from ml.segments.arrays import Output, Segmentation, Truth
from ml.segments.features import Segments
from ml.segments.model import Layer, cut, segmentation


@dataclass(frozen=True)
class Draft:
    claim: int
    packed_ids: bytes  # Compressed, as the drafts of all photos wait for the judge together.
    shape: tuple[int, ...]
    segments: Segments
    truth: quality.Overlap | None

    @classmethod
    def of(cls, output: Output, truth: Truth | None, claim: int) -> "Draft":
        ids, segments, _ = cut(output)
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

    def finish(self, layer: Layer, uncertainty: NDArray[np.float32]) -> Segmentation:
        return segmentation(layer, self.ids, self.segments, uncertainty, {})
