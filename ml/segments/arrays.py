"""What goes into and comes out of the claims models. Importing this module does not load torch.

A mask is a (height, width) uint8 array of class values. It may have any size, and always covers the
whole upright photo. Parts and damage are separate layers, each with its own class values.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from ml.segments.measures import Maps, measure

Mask = NDArray[np.uint8]

BACKGROUND = 0
# An unlabelled pixel. Training and all metrics ignore it.
UNKNOWN = 255
# Photos with a layer labelled that are needed before that layer can be trained.
MIN_PHOTOS = 3
# The ways of finding the unexpected. The first is the default.
METHODS = ("features", "paper")
MEASURES = ("one_minus_p", "one_minus_margin", "entropy", "gradient")


@dataclass(frozen=True)
class Output:
    """A segmenter's output for one photo."""

    probabilities: NDArray[np.float32]  # (classes, height, width), summing to 1 at each pixel.
    classes: tuple[int, ...]  # The class value of each channel.
    feature_norm: NDArray[np.float32] | None = None  # (height, width): of the last layer's input.
    # (height, width) from 0 to 1: how far the probabilities move when the photo is mirrored.
    disagreement: NDArray[np.float32] | None = None

    @cached_property
    def measured(self) -> tuple[Mask, Maps]:
        """The likeliest channel at each pixel, and the pixel measures."""
        return measure(self.probabilities, self.feature_norm)


@dataclass(frozen=True)
class Photo:
    key: str  # A hash of the content: equal keys mean equal pixels.
    load: Callable[[], NDArray[np.uint8]]  # (height, width, 3) upright RGB, of any size.
    # Someone else's part segmenter, to be used in place of ours.
    external: Callable[[], Output] | None = None
    size: tuple[int, int] | None = None  # (width, height) of the original, where `load` gives less.

    def memoised(self) -> "Photo":
        """A copy that loads its pixels at most once."""
        return replace(self, load=cache(self.load))


@dataclass(frozen=True)
class Truth:
    load: Callable[[], Mask]
    # The classes that were looked for. Background means "none of these", and may hide any other.
    classes: frozenset[int]


@dataclass(frozen=True)
class Example:
    photo: Photo
    claim: str  # Photos of one claim, and identical photos, never lie on both sides of a fold.
    parts: Truth | None
    damage: Truth | None


@dataclass(frozen=True)
class Segmentation:
    """One layer of one photo: its n 8-connected segments, those of the background included."""

    ids: NDArray[np.uint16]  # (height, width), from 0 to n - 1. The raw mask is classes[ids].
    classes: Mask  # (n,)
    uncertainty: NDArray[np.float32]  # (n,) the chance that at most half of the segment is right.
    corrected: Mask  # (n,) its class after mask correction.
    removed: Mask  # (n,) what removing it leaves: the one class that encloses it, or else background.
    likely: Mask  # (n, at most 5) classes by their mean probability, highest first.
    measures: Mapping[str, NDArray[np.uint8]]  # Heat maps by name in MEASURES, shaped like ids.


@dataclass(frozen=True)
class Unexpected:
    """What a photo shows that its part mask does not lead one to expect. Each array covers all of it."""

    heat: NDArray[np.uint8]  # Shaped like the parts' ids, and on one scale for all photos of a model.
    # Shaped like the parts' ids: 0, or from 1 to n. Only what is on the car, and not damage that was found.
    regions: NDArray[np.uint8]
    scores: NDArray[np.float32]  # (n,) from 0 to 1, highest first.
    imagined: NDArray[np.uint8] | None = None  # RGB: the photo as a GAN redraws it from the mask.


@dataclass(frozen=True)
class Reading:
    """The model's prediction for one photo. A layer with no model is None. Both have the same size."""

    parts: Segmentation | None
    damage: Segmentation | None
    embedding: NDArray[np.float16]  # (at most 64,) unit length; close for photos that look alike.
    unexpected: Unexpected | None = None
    # By layer, the classes that its segmenter can find. Any other is mistaken for background.
    learned: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
