"""Things that do not belong on a car, painted onto photos so that no real example is needed.

A fault takes a square picture (side, side, 3) from 0 to 1, the spot to spoil and the picture of another
place. It returns the spoilt picture, and (side, side) from 0 to 1: how much of it to use at each pixel.
"""

import string
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Plane = NDArray[Any]


@dataclass(frozen=True)
class Spot:
    x: Plane  # (side, side) coordinates along the spot's two axes, in which it reaches about 1.
    y: Plane
    centre: tuple[int, int]
    radius: float  # In pixels.

    @classmethod
    def around(cls, centre: tuple[int, int], side: int, random: Generator) -> "Spot":
        radius, stretch = side * random.uniform(0.09, 0.27), random.uniform(1, 1.5)
        rows, columns = np.indices((side, side), np.float32)
        turned = (columns - centre[0] + 1j * (rows - centre[1])) * np.exp(1j * random.normal(0, 0.8))
        x, y = turned.real / (radius * stretch), turned.imag * stretch / radius
        return cls(x.astype(np.float32), y.astype(np.float32), centre, radius)

    def noise(self, grain: float, random: Generator) -> Plane:
        """Smooth, with a deviation of about 1 and features of `grain` radii."""
        side = len(self.x)
        cells = min(side, 2 + round(side / (grain * self.radius)))
        coarse = random.standard_normal((cells, cells), np.float32)
        return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)

    def depth(self, random: Generator) -> Plane:
        """About 1 in the middle, falling to 0 at an uneven rim, and negative outside."""
        return 1 - np.hypot(self.x, self.y) + 0.15 * self.noise(0.8, random)

    def polygon(self, random: Generator) -> Plane:
        """1 inside a ragged outline."""
        angles = np.sort(random.uniform(0, 2 * np.pi, random.integers(7, 16)))
        corners = np.stack([np.cos(angles), np.sin(angles)]) * random.uniform(0.4, 1.2, len(angles))
        inside = np.zeros(self.x.shape, np.float32)
        return cv2.fillPoly(inside, [(corners.T * self.radius + self.centre).astype(np.int32)], (1,))


Fault = Callable[[Plane, Spot, Plane, Generator], tuple[Plane, Plane]]


def dent(picture: Plane, spot: Spot, other: Plane, random: Generator) -> tuple[Plane, Plane]:
    """A smooth hollow, often with a crease along it."""
    depth = spot.depth(random).clip(0, 1)
    crease = np.exp(-np.abs(spot.y + 0.15 * spot.noise(0.8, random)) * random.uniform(1, 4))
    relief = 1 + random.uniform(0, 1.5) * crease + random.uniform(0.05, 0.3) * spot.noise(0.5, random)
    height = _blur(depth ** random.uniform(0.9, 1.8) * relief, random.uniform(0.7, 2.5))
    return _bent(picture, 0.6 * spot.radius * height, random), (depth * 6).clip(0, 1)


def crumple(picture: Plane, spot: Spot, other: Plane, random: Generator) -> tuple[Plane, Plane]:
    """Facets that meet in sharp folds."""
    depth = spot.depth(random).clip(0, 1)
    x, y = (axis + 0.07 * spot.noise(0.6, random) for axis in (spot.x, spot.y))
    folds = np.zeros_like(x)
    for _ in range(2):
        planes = random.normal(size=(random.integers(5, 14), 2)).astype(np.float32) * 0.6
        folds = np.min([np.hypot(x - a, y - b) for a, b in planes], axis=0) - folds
    folds += random.uniform(0, 0.15) * np.abs(spot.noise(0.5, random))
    height = _blur((depth * 3).clip(0, 1) * (folds + 0.3 * depth), random.uniform(0.5, 1.3))
    return _bent(picture, spot.radius * height, random), (depth * 8).clip(0, 1)


def tear(picture: Plane, spot: Spot, other: Plane, random: Generator) -> tuple[Plane, Plane]:
    """Crumpled panels with pieces out of place, and dark gaps that show a jumble behind them."""
    bent, used = crumple(picture, spot, other, random)
    for _ in range(random.integers(1, 4)):
        move: Plane = cv2.getRotationMatrix2D(spot.centre, random.normal(0, 20), 1)
        move[:, 2] += random.normal(0, 0.2 * spot.radius, 2)
        gap = _blur(spot.polygon(random) * (spot.noise(0.7, random) > -0.6), 0.6)
        jumble = _warped(other, *(6 * spot.noise(0.4, random) for _ in range(2)))
        jumble = (0.3 * jumble + 0.7 * jumble.mean(axis=2, keepdims=True)) ** 2 * random.uniform(0.1, 0.8)
        piece, placed = (cv2.warpAffine(each, move, gap.shape) for each in (bent, gap))
        bent = mix(mix(bent, jumble, gap), piece * random.uniform(0.7, 1.2), placed * random.integers(2))
        used = np.maximum(used, gap)
    return bent, used


def scrape(picture: Plane, spot: Spot, other: Plane, random: Generator) -> tuple[Plane, Plane]:
    """Broken streaks where the paint has gone, sometimes in a dent."""
    depth = spot.depth(random)
    if random.random() < 0.5:
        picture = mix(picture, *dent(picture, spot, other, random))
    along, across = spot.x * random.uniform(1, 4), (spot.y + 0.15 * spot.x**2 * random.normal()) * spot.radius
    grain = random.standard_normal((128, 32), np.float32)
    streaks: Plane = cv2.remap(grain, along + 16, across * random.uniform(0.3, 0.8) + 64, cv2.INTER_LINEAR)
    streaks += 0.4 * spot.noise(0.04, random) + 0.5 * spot.noise(0.4, random)
    bare = ((streaks - random.uniform(0.3, 1)) * 2).clip(0, 1) * random.uniform(0.5, 1)
    light = picture[depth > 0].sum() < 0.55 * picture[depth > 0].size
    colour = (random.uniform(0.6, 1) if light else random.uniform(0, 0.35)) + random.normal(0, 0.03, 3)
    return mix(picture, colour, bare), (depth * 5).clip(0, 1)


def cargo(picture: Plane, spot: Spot, other: Plane, random: Generator) -> tuple[Plane, Plane]:
    """Something from elsewhere, lying on the car."""
    return other, _blur(spot.polygon(random) if random.random() < 0.5 else spot.depth(random) > 0.2, 0.8)


def sticker(picture: Plane, spot: Spot, other: Plane, random: Generator) -> tuple[Plane, Plane]:
    printed = np.full(picture.shape, random.integers(256, size=3), np.uint8)
    word = "".join(random.choice(list(string.ascii_letters), 4))
    corner = round(spot.centre[0] - 0.7 * spot.radius), round(spot.centre[1] + 0.2 * spot.radius)
    ink = random.integers(256, size=3).tolist()
    cv2.putText(printed, word, corner, cv2.FONT_HERSHEY_DUPLEX, spot.radius / 50, ink, 2, cv2.LINE_AA)
    power = random.choice([1, 2, 8])
    outline = np.abs(spot.x) ** power + np.abs(spot.y) ** power < 0.75**power
    return mix(printed / np.float32(255), other, random.uniform(0, 0.4)), _blur(outline, 0.6)


def snow(picture: Plane, spot: Spot, other: Plane, random: Generator) -> tuple[Plane, Plane]:
    """A lumpy cover of snow or mud."""
    lumps = sum(grain**0.7 * spot.noise(grain, random) for grain in (0.03, 0.1, 0.3))
    colour = np.array([0.88, 0.9, 0.95] if random.random() < 0.6 else [0.42, 0.33, 0.23])
    cover = colour * (random.uniform(0.8, 1.05) + 0.1 * np.asarray(lumps)[..., None])
    return cover, ((spot.depth(random) + 0.3 * lumps) * 8).clip(0, 1)


# How often each is drawn. Bent metal gets most, as it is the hardest to tell from an ordinary panel.
FAULTS: dict[Fault, float] = {
    dent: 0.22,
    crumple: 0.22,
    tear: 0.2,
    scrape: 0.16,
    cargo: 0.1,
    sticker: 0.05,
    snow: 0.05,
}


def mix(under: Plane, over: Plane, share: Plane | float) -> Plane:
    return (under + (over - under) * np.asarray(share)[..., None]).astype(np.float32)


def _bent(picture: Plane, height: Plane, random: Generator) -> Plane:
    """As glossy metal of that relief would look: shifted, shaded, and mirroring more or less of the sky."""
    down, right = np.array(np.gradient(height), np.float32)
    angle, reach = random.normal(0, 0.8), random.uniform(2, 7)
    tilt = (np.cos(angle) * down + np.sin(angle) * right) * random.choice([-1, 1])
    shifted = _warped(picture, _blur(right, 1.5) * reach, _blur(down, 1.5) * reach)
    shaded = (
        shifted
        * np.exp(random.uniform(0.25, 0.7) * np.tanh(1.5 * tilt - 0.4 * np.hypot(down, right)))[..., None]
    )
    gloss = ((tilt - random.uniform(0.15, 0.6)) * random.uniform(1, 5)).clip(0, 1)
    return mix(shaded.clip(0, 1), np.array([0.9, 0.93, 1], np.float32), gloss * random.uniform(0.1, 0.55))


def _warped(picture: Plane, right: Plane, down: Plane) -> Plane:
    rows, columns = np.indices(right.shape, np.float32)
    return cv2.remap(picture, columns + right, rows + down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _blur(plane: Plane, sigma: float) -> Plane:
    return cv2.GaussianBlur(plane.astype(np.float32), (0, 0), sigma)
