"""Finds a screen's pixel grid, a print's halftone or their moiré, as peaks in the spectra of a photo's tiles.

Grilles, fences and brickwork make peaks too, but only in their own part of the photo. A screen's peaks cover
the whole photo, at nearly one frequency.
"""

import functools
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

TILE = 96
MAX_TILES_ACROSS = 9
# The power of rounding and faint noise, in squared grey levels. Peaks below it mean nothing.
NOISE_FLOOR = 0.3
MIN_COVERAGE = 0.4  # The share of tiles that must show a peak. Dark and busy ones hide it.
MIN_FREQUENCY = 0.08  # Cycles a pixel.


def periodicity(channel: NDArray[Any]) -> float:
    """The log power ratio of the strongest frequency that shows both in many tiles and in the middle."""
    if min(channel.shape) < 2 * TILE:
        return 0.0
    tops, lefts = (
        np.linspace(0, n - TILE, min(MAX_TILES_ACROSS, n * 3 // (2 * TILE)), dtype=int) for n in channel.shape
    )
    tiles = np.array([channel[y : y + TILE, x : x + TILE] for y in tops for x in lefts], np.float32)
    peaks = _peaks(tiles).reshape(-1, len(tops), len(lefts))
    rows, columns = len(tops) // 3, len(lefts) // 3
    middle = np.median(peaks[:, rows:-rows, columns:-columns], axis=(1, 2))
    return float(np.minimum(np.quantile(peaks, 1 - MIN_COVERAGE, axis=(1, 2)), middle).max())


def _peaks(tiles: NDArray[np.float32]) -> NDArray[Any]:
    """(frequencies, tiles): each one's log power over that of the frequencies around it."""
    window, along, across, usable = _layout()
    spectra = fft.fft2((tiles - tiles.mean(axis=(1, 2), keepdims=True)) * window)
    power = np.ascontiguousarray(fft.fftshift(np.abs(spectra) ** 2, axes=(1, 2)).transpose(1, 2, 0))
    power = cv2.GaussianBlur(power, (3, 3), 0).reshape(TILE * TILE, -1) + NOISE_FLOOR
    # A straight edge draws a ridge through the origin, which is no higher than its neighbours along it.
    around = np.maximum(power[along].mean(axis=0), power[across].mean(axis=0))
    peaks = (np.log(power[: len(around)] / around) * usable[:, None]).reshape(-1, TILE, len(tiles))
    # Perspective shifts the frequency a little from tile to tile.
    return cv2.dilate(peaks, np.ones((5, 5), np.uint8))[::2, ::2]


@functools.cache
def _layout() -> tuple[NDArray[Any], ...]:
    """The window, and for half the spectrum: neighbours along and across the radius, and what is usable."""
    window = np.outer(np.hanning(TILE), np.hanning(TILE)).astype(np.float32)
    half = TILE // 2
    v, u = np.mgrid[-half:1, -half:half].reshape(2, -1)
    radius = np.hypot(u, v)
    steps = np.array([-6, -4, 4, 6])[:, None] / np.maximum(radius, 1)
    along, across = (
        np.ravel_multi_index(
            np.round([v + steps * dv, u + steps * du]).astype(int) + half, (TILE, TILE), "wrap"
        )
        for dv, du in ((v, u), (u, -v))
    )
    # JPEG's blocks have a period of their own.
    blocks = ((u + 1) % (TILE // 8) <= 2) & ((v + 1) % (TILE // 8) <= 2)
    return window / np.linalg.norm(window), along, across, ~blocks & (radius > MIN_FREQUENCY * TILE)
