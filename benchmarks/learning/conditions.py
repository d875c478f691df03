"""The ways in which a real studio differs from the data set. Each turns (pool, test) into another pair."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.learning.data import Split
from ml.renderings.learner import Rendering

Image = NDArray[np.uint8]
Change = Callable[[Image, np.random.Generator], Image]
Condition = Callable[[Split, Split, int], tuple[Split, Split]]


def changed(split: Split, change: Change, name: str) -> Split:
    def load(rendering: Rendering) -> Image:
        return change(rendering.load(), np.random.default_rng(zlib.crc32(f"{name} {rendering.key}".encode())))

    return replace(
        split, renderings=[Rendering(f"{name} {r.key}", partial(load, r)) for r in split.renderings]
    )


def _moved(image: Image, shift: NDArray[np.float64], degrees: float = 0, zoom: float = 1) -> Image:
    height, width = image.shape[:2]
    warp = np.asarray(cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom), float)
    warp[:, 2] += shift
    moved = cv2.warpAffine(image, warp, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(moved, np.uint8)


def full_hd(image: Image, _: np.random.Generator) -> Image:
    return np.asarray(cv2.resize(image, (1920, 1080), interpolation=cv2.INTER_CUBIC), np.uint8)


def shaken(image: Image, random: np.random.Generator) -> Image:
    return _moved(image, random.uniform(-4, 4, 2))


def reframed(image: Image, random: np.random.Generator) -> Image:
    return _moved(image, random.uniform(-30, 30, 2), random.uniform(-8, 8), random.uniform(0.85, 1.15))


def unaligned(image: Image, random: np.random.Generator) -> Image:
    """Mirrored and turned by any angle, which is beyond what the learner can undo."""
    mirrored = np.ascontiguousarray(image[:, :: random.choice([-1, 1])])
    return _moved(mirrored, random.uniform(-30, 30, 2), random.uniform(-180, 180), random.uniform(0.8, 1))


def _everywhere(change: Change) -> Condition:
    return lambda pool, test, _: (
        changed(pool, change, change.__name__),
        changed(test, change, change.__name__),
    )


def _after_training(pool: Split, test: Split, _: int) -> tuple[Split, Split]:
    return pool, changed(test, shaken, "shaken")


def _wrong_labels(pool: Split, test: Split, seed: int) -> tuple[Split, Split]:
    said = pool.defective ^ (np.random.default_rng([seed, 1]).random(len(pool.rows)) < 0.05)
    rows = [row | {"label": "defective" if flag else "ok"} for row, flag in zip(pool.rows, said, strict=True)]
    return replace(pool, rows=rows), test


def rare(pool: Split, test: Split, seed: int) -> tuple[Split, Split]:
    """The pool thinned to 3% defective. Recall and the share of ok forwarded need no thinner test."""
    keep = ~pool.defective
    faults = np.flatnonzero(pool.defective)
    keep[np.random.default_rng([seed, 2]).choice(faults, round(keep.sum() * 3 / 97), replace=False)] = True
    return pool.where(keep), test


CONDITIONS: dict[str, Condition] = {
    "wrong-labels": _wrong_labels,
    "full-hd": _everywhere(full_hd),
    "shaken": _everywhere(shaken),
    "shaken-after-training": _after_training,
    "reframed": _everywhere(reframed),
    "unaligned": _everywhere(unaligned),
    "rare": rare,
}
