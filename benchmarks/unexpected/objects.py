"""Cars with a piece of a household photo on them: things of a kind that training never painted."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ml.segments import masks
from ml.segments.arrays import BACKGROUND, Example, Photo, Truth

# The share of the labelled parts' area that a square covers.
AREA = 0.06


def pasted(folder: Path, examples: Sequence[Example], seed: int) -> list[Example]:
    """The pasted square is labelled as damage."""
    random, found = np.random.default_rng(seed), []
    sources = random.permutation(sorted(map(str, (folder / "spoofs/real").iterdir())))
    for example, source in zip(examples, sources, strict=False):
        assert example.parts
        pixels = example.photo.load().copy()
        car = masks.resize(example.parts.load(), (pixels.shape[1], pixels.shape[0])) != BACKGROUND
        side = round((AREA * car.sum()) ** 0.5)
        top, left = (random.choice(np.argwhere(car)) - side // 2).clip(0, np.array(car.shape) - side)
        square, mask = np.s_[top : top + side, left : left + side], np.zeros(car.shape, np.uint8)
        with Image.open(source) as image:
            pixels[square] = np.asarray(ImageOps.fit(image.convert("RGB"), (side, side), bleed=0.2))
        mask[square] = 1
        photo = Photo(f"{example.photo.key} pasted with seed {seed}", functools.partial(np.asarray, pixels))
        found.append(
            Example(photo, example.claim, None, Truth(functools.partial(np.asarray, mask), frozenset({1})))
        )
    return found
