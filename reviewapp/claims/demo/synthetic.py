"""Synthetic claims with their true masks, for the demo and for tests: drawn cars, scratched or dented."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ml.segments.arrays import BACKGROUND, Mask
from reviewapp.drawn import cars, painting
from reviewapp.drawn.shapes import HEIGHT, WIDTH, Shape

_PANELS = ("front_bumper", "rear_bumper", "hood", "front_door", "rear_door", "front_fender", "rear_fender")
_OTHERS = (
    *("roof", "windscreen", "side_window", "rear_window", "mirror"),
    *("headlight", "tail_light", "grille", "number_plate", "wheel"),
)
PARTS = dict(enumerate(_PANELS + _OTHERS, 1))
DAMAGE = {1: "scratch", 2: "dent"}
SIZE = (640, 480)

_ZOOM = {"side": (0.8, 1.1), "front": (1.0, 1.5)}
_VALUES = {"": BACKGROUND} | {name: value for value, name in PARTS.items()}


@dataclass(frozen=True)
class SyntheticPhoto:
    claim: str
    name: str  # A file name, unique among all the claims.
    image: Image.Image
    parts: Mask
    damage: Mask


def claims(count: int, *, seed: int) -> Iterator[SyntheticPhoto]:
    """Two photos of each car, from the side and from the front. At least one of them shows damage."""
    for number in range(1, count + 1):
        claim = f"CLM-{number:04}"
        chance = random.Random(f"{seed}/{claim}")
        options = {name: chance.choice(values) for name, values in cars.OPTIONS.items()}
        marks = chance.choice([(1, 0), (2, 0), (0, 1), (1, 1), (2, 1)])
        for view, times in zip(("side", "front"), marks, strict=True):
            yield _photo(chance, claim, view, options, times)


def _photo(
    chance: random.Random, claim: str, view: str, options: dict[str, str], marks: int
) -> SyntheticPhoto:
    canvas, parts = painting.street(chance), _parts(view)
    painting.paint(canvas, cars.SHAPES[view], options)
    pixels, damage = np.array(canvas, np.float32), np.zeros_like(parts)
    panels = [_VALUES[name] for name, _, _ in cars.PARTS[view] if name in _PANELS]
    for panel in chance.sample(panels, marks):
        kind = chance.choice(list(DAMAGE))
        damage[_draw_damage(chance, pixels, parts == panel, DAMAGE[kind])] = kind
    camera = _camera(chance, view)
    exposed = (pixels * chance.uniform(0.85, 1.1)).clip(0, 255).astype(np.uint8)
    image = Image.fromarray(cv2.warpAffine(exposed, camera, SIZE, borderMode=cv2.BORDER_REPLICATE))
    painting.caption(image, claim)
    parts, damage = (
        np.asarray(cv2.warpAffine(mask, camera, SIZE, flags=cv2.INTER_NEAREST), np.uint8)
        for mask in (parts, damage)
    )
    return SyntheticPhoto(claim, f"{claim}-{view}.jpg", image, parts, damage)


@cache
def _parts(view: str) -> Mask:
    mask = Image.new("L", (WIDTH, HEIGHT))
    for name, path, clip in cars.PARTS[view]:
        corner, covered = painting.footprint(Shape("", path, clip=clip), mask.size)
        mask.paste(_VALUES[name], corner, covered.point(lambda share: 255 * (share >= 128)))
    return np.asarray(mask)


def _draw_damage(
    chance: random.Random, pixels: NDArray[np.float32], panel: NDArray[np.bool_], kind: str
) -> NDArray[np.bool_]:
    """Draws one scratch or dent well inside the panel, and gives the pixels that it covers."""
    # A dent would not show on the black plastic of an air intake.
    painted = panel & (pixels.max(axis=2) > 70)
    depth = cv2.distanceTransform(painted.astype(np.uint8), cv2.DIST_L2, 5)
    y, x = divmod(int(chance.choice(np.flatnonzero(depth > 0.7 * depth.max()).tolist())), WIDTH)
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    # As complex numbers: along the mark, and across it.
    offset = ((columns - x) + 1j * (rows - y)) * np.exp(1j * chance.uniform(-0.5, 0.5))
    if kind == "dent":
        along, across = offset.real / chance.uniform(20, 32), offset.imag / chance.uniform(14, 22)
        covered = panel & (along**2 + across**2 < 1)
        bowl = np.sqrt((1 - along**2 - across**2)[covered])
        # A hollow lit from above is dark at the top and catches the light at the bottom.
        light = bowl * (1.7 * across[covered] - 0.35)
    else:
        along = offset.real / chance.uniform(28, 46)
        across = offset.imag / chance.uniform(7, 11) + chance.uniform(-0.7, 0.7) * along**2
        covered = panel & (along**4 + across**2 < 1)
        streaks = np.cos(3 * np.pi * across[covered])
        light = np.where(streaks > 0, 0.9, 0.45) * streaks
    light = light.clip(-1, 1)[:, None]
    pixels[covered] += light * np.where(light > 0, 255 - pixels[covered], pixels[covered])
    return covered


def _camera(chance: random.Random, view: str) -> NDArray[np.float64]:
    """The (2, 3) affine map from the canvas to the photo."""
    centre = (WIDTH / 2, 220)
    matrix = np.array(
        cv2.getRotationMatrix2D(centre, chance.uniform(-4, 4), chance.uniform(*_ZOOM[view])), np.float64
    )
    matrix[:, 2] += (chance.uniform(-35, 35), SIZE[1] / 2 - centre[1] + chance.uniform(-35, 35))
    if chance.random() < 0.5:
        matrix[0] = (0, 0, SIZE[0] - 1) - matrix[0]
    return matrix
