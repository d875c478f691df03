"""Close-ups cut from labelled photos, with faults painted on the car."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ml.resynthesis import faults, regions
from ml.segments import masks
from ml.segments.arrays import UNKNOWN, Mask

SIDE = 224
# As shares of the photo's sides. Real damage is photographed close up, so close-ups must count as normal.
ZOOM = (0.25, 0.8)
# What a pixel shows. From FIRST_FAULT on come the kinds of faults.FAULTS, in their order.
SURROUNDINGS, CAR, FIRST_FAULT = 0, 1, 2


@dataclass(frozen=True)
class Crop:
    pixels: NDArray[np.uint8]  # (SIDE, SIDE, 3)
    content: Mask  # (SIDE, SIDE)


def content(parts: Mask, damaged: NDArray[np.bool_]) -> Mask:
    """CAR, SURROUNDINGS, or UNKNOWN where it cannot be taken for normal: on and beside real damage."""
    found = np.where(regions.car(parts), CAR, SURROUNDINGS).astype(np.uint8)
    found[(parts == UNKNOWN) | regions.widened(damaged)] = UNKNOWN
    return found


def with_faults(photo: NDArray[np.uint8], shown: Mask, random: Generator) -> Crop:
    """`shown` is the photo's `content`, at any size."""
    picture, kinds = _cut(photo, shown, CAR, random)
    places = np.argwhere(kinds == CAR)[:, ::-1]
    on_car = cv2.GaussianBlur((kinds == CAR).astype(np.float32), (0, 0), 1.5)
    for _ in range(random.integers(1, 4) if len(places) else 0):
        kind = random.choice(len(faults.FAULTS), p=list(faults.FAULTS.values()))
        fault = list(faults.FAULTS)[kind]
        other, _ = _cut(photo, shown, SURROUNDINGS if fault is faults.cargo else CAR, random)
        x, y = random.choice(places).tolist()
        painted, used = fault(picture, faults.Spot.around((x, y), SIDE, random), other, random)
        picture = faults.mix(picture, painted, used * on_car).clip(0, 1)
        kinds[used * on_car > 0.5] = FIRST_FAULT + kind
    return Crop(_photographed(picture, random), kinds)


def _cut(photo: NDArray[np.uint8], shown: Mask, around: int, random: Generator) -> tuple[NDArray[Any], Mask]:
    """A window on something of that content, if there is any: its colours from 0 to 1, and its content."""
    places = np.argwhere(shown[::4, ::4] == around) * 4 / shown.shape
    centre = random.choice(places) if len(places) else random.random(2)
    extent = np.exp(random.uniform(*np.log(ZOOM)) + random.normal(0, 0.12) * np.array([1, -1])).clip(max=1)
    start, step = (centre - extent / 2).clip(0, 1 - extent), random.choice([1, -1])

    def window(whole: NDArray[np.uint8]) -> NDArray[np.uint8]:
        top, left = (start * whole.shape[:2]).astype(int)
        height, width = np.ceil(extent * whole.shape[:2]).astype(int)
        return whole[top : top + height, left : left + width][:, ::step]

    part = window(photo)
    interpolation = cv2.INTER_AREA if len(part) > SIDE else cv2.INTER_CUBIC
    picture = cv2.resize(part, (SIDE, SIDE), interpolation=interpolation) / np.float32(255)
    return picture, masks.resize(window(shown), (SIDE, SIDE))


def _photographed(picture: NDArray[Any], random: Generator) -> NDArray[np.uint8]:
    """In other light and through another camera, so that neither light nor crisp paint gives a fault away."""
    lit = picture ** random.uniform(0.75, 1.3) * np.exp(
        random.uniform(-0.45, 0.35) + random.normal(0, 0.04, 3)
    )
    soft = (cv2.GaussianBlur(lit, (0, 0), random.uniform(0.2, 0.7)).clip(0, 1) * 255).astype(np.uint8)
    _, jpeg = cv2.imencode(".jpg", soft, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(60, 96))])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)
