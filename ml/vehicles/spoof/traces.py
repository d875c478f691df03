"""The spoof detector's features: the traces that a screen or a print leaves, whatever the photo shows."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.photo import Photo, Pixels
from ml.vehicles.sharpness import edge_widths
from ml.vehicles.spoof import borders, texture
from ml.vehicles.spoof.moire import periodicity

RECIPE = "lattice, frames, softness, tone and texture 1"
SMALLEST_SIDE = 64
FULL_SIDE = 1600


class Measures(NamedTuple):
    flat: float = 0  # These five are described in `borders.screenshot_measures`.
    drawn: float = 0
    inset: float = 0
    glyphs: float = 0
    status_bar: float = 0
    bezel: float = 0
    grid: float = 0  # The strength of a fine periodic pattern.
    moire: float = 0  # A coarse one, in brightness or in colour.
    softness: float = 0  # Of the strongest edges, relative to the size of the photo.
    blur: float = 0  # The width of the sharpest edges in the worst direction, in pixels of 640.
    grain: float = 0  # Fine texture beyond what the coarser detail predicts.
    edge_grain: float = 0  # The same on the strongest edges.
    black: float = 0  # The darkest and the brightest thousandth, from 0 to 255.
    white: float = 0


@dataclass(frozen=True)
class Traces:
    features: NDArray[np.float32]  # `Measures`, then `texture.texture`.

    def measures(self) -> Measures:
        return Measures(*self.features[: -texture.FEATURES].tolist())


def measure(photo: Photo, *, weights: Path) -> Traces:
    pixels = photo.reduced(FULL_SIDE)
    fine = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
    medium = Photo(fine).reduced(800)
    small = Photo(fine).reduced(640)
    if min(small.shape) < SMALLEST_SIDE:
        return Traces(np.zeros(len(Measures()) + texture.FEATURES, np.float32))
    # Reducing a large photo averages its finest grids away.
    finest = [photo.pixels[..., 1]] if max(photo.height, photo.width) > FULL_SIDE else []
    luma, red, blue = cv2.split(cv2.cvtColor(Photo(pixels).reduced(400), cv2.COLOR_RGB2YCrCb))
    black, white = np.percentile(medium[::2, ::2], [0.1, 99.9])
    grain, edge_grain = _grain(fine)
    measures = Measures(
        **borders.screenshot_measures(medium),
        bezel=borders.bezel(medium),
        grid=max(periodicity(channel) for channel in (fine, *finest)),
        moire=max(periodicity(luma), periodicity(red.astype(np.float32) + blue)),
        softness=_softness(small),
        blur=edge_widths(small).max(),
        grain=grain,
        edge_grain=edge_grain,
        black=black,
        white=white,
    )
    return Traces(np.array([*measures, *texture.texture(pixels, weights=weights)], np.float32))


def _softness(grey: Pixels) -> float:
    fine, _, coarse = _octaves(grey, 16)
    return float(np.median((coarse - fine)[coarse >= np.quantile(coarse, 0.8)]))


def _grain(grey: Pixels) -> tuple[float, float]:
    fine, middle, coarse = _octaves(grey, 32)
    excess = fine - 2 * middle + coarse
    return float(np.median(excess)), float(np.median(excess[coarse >= np.quantile(coarse, 0.9)]))


def _octaves(grey: Pixels, tile: int) -> list[NDArray[Any]]:
    """Each tile's log amplitude in three octaves of detail, finest first."""
    grid = grey.shape[1] // tile, grey.shape[0] // tile
    # Whole tiles are averaged several times faster.
    sharp = grey[: grid[1] * tile, : grid[0] * tile].astype(np.float32)
    blurs = [sharp, *(cv2.GaussianBlur(sharp, (0, 0), sigma) for sigma in (0.8, 1.6, 3.2))]
    powers = (cv2.resize(np.square(a - b), grid, interpolation=cv2.INTER_AREA) for a, b in pairwise(blurs))
    return [np.log(np.sqrt(power) + 0.02) for power in powers]
