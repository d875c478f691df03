"""Small drawn cars with known faults, seen by one camera."""

import hashlib
from dataclasses import dataclass

import cv2
import numpy as np

from ml.renderings.learner import Rendering

PAINTS = [(200, 30, 40), (30, 60, 170), (15, 15, 15), (230, 230, 230), (120, 125, 130)]
RIMS = [(200, 200, 205), (70, 70, 70)]
# Left, top, right, bottom in pixels of 224 x 168.
FAULTS = {
    "black door": (96, 84, 136, 112),
    "no mirror": (74, 70, 86, 78),
    "striped window": (116, 58, 144, 76),
}


@dataclass
class Car:
    rendering: Rendering
    fault: str | None
    paint: tuple


def rendering(image):
    return Rendering(hashlib.sha256(image.tobytes()).hexdigest(), lambda: image)


def draw(random, fault=None, paint=None, spokes=False):
    # A black door on a black car is no fault.
    choices = [each for each in PAINTS if fault != "black door" or sum(each) > 100]
    paint = paint or choices[random.integers(len(choices))]
    rim = RIMS[random.integers(len(RIMS))]
    image = np.full((168, 224, 3), random.choice([90, 160, 200]), np.uint8)
    cv2.fillPoly(
        image, [np.array([[20, 84], [66, 80], [90, 52], [156, 52], [200, 84], [204, 118], [18, 118]])], paint
    )
    cv2.rectangle(image, (94, 58), (148, 78), (140, 180, 200), -1)
    cv2.rectangle(image, (96, 84), (135, 111), (0, 0, 0) if fault == "black door" else paint, -1)
    if fault != "no mirror":
        cv2.rectangle(image, (74, 70), (85, 77), (250, 170, 0), -1)
    if fault == "striped window":
        image[58:76:2, 116:144] = 60
    for centre in ((56, 120), (168, 120)):
        cv2.circle(image, centre, 19, (25, 25, 25), -1)
        cv2.circle(image, centre, 13, rim, -1)
        if spokes:
            cv2.drawMarker(image, centre, (0, 0, 0), cv2.MARKER_STAR, 24, 2)
    lit = cv2.GaussianBlur(image * random.uniform(0.85, 1.05), (0, 0), 0.7) + random.normal(0, 1, image.shape)
    return Car(rendering(lit.clip(0, 255).astype(np.uint8)), fault, paint)


def cars(count, seed, every=3):
    """One car in `every` has a fault, and the faults take turns."""
    random = np.random.default_rng(seed)
    faults = list(FAULTS)
    return [draw(random, faults[i // every % 3] if i % every == 0 else None) for i in range(count)]


def renderings(cars):
    return [car.rendering for car in cars]


def truth(cars):
    return np.array([car.fault is not None for car in cars])


def labels(cars, count):
    return dict(enumerate(truth(cars)[:count].tolist()))


def forwarded(model, renderings):
    return model.score(renderings).p_defective >= model.threshold
