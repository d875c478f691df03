import json

import cv2
import numpy as np
import pytest

from benchmarks.vehicles import augmentations as alter
from ml.vehicles.photo import Box, Photo
from ml.vehicles.quality import assess
from ml.vehicles.sharpness import edge_widths
from tests.ml.vehicles.scenes import ODD, scene

CAR = Box(0.2, 0.25, 0.8, 0.8)
SCENE = scene()


def faults(pixels, car=CAR, mask=None):
    return assess(Photo(pixels), car, mask).faults


def pasted(car, background):
    pixels = background.copy()
    CAR.cut(pixels)[:] = CAR.cut(car)
    return pixels


def blurred(sigma=4):
    return cv2.GaussianBlur(SCENE, (0, 0), sigma)


USABLE = {
    "as taken": lambda: SCENE,
    "cheap phone": lambda: alter.cheap(SCENE, np.random.default_rng(0)),
    "12 megapixels": lambda: alter.resized(SCENE, 5),
    "dusk": lambda: alter.exposed(SCENE, 0.45),
    "white studio": lambda: pasted(SCENE, np.full_like(SCENE, 255)),
    "grey car": lambda: pasted(alter.saturated(SCENE, 0), SCENE),
    "black car": lambda: pasted(alter.levels(255 * (SCENE / 255) ** 4), SCENE),
    "red car": lambda: pasted(SCENE * np.uint8([1, 0, 0]), SCENE),
    "blurred background": lambda: pasted(SCENE, blurred(8)),
}
FAULTY = {
    "defocused": (blurred, "blurred"),
    "defocused and noisy": (lambda: alter.noisy(blurred(), 5, np.random.default_rng(0)), "blurred"),
    "only the car blurred": (lambda: pasted(blurred(), SCENE), "blurred"),
    "shaken": (lambda: alter.shaken(SCENE, 20, np.random.default_rng(0)), "blurred"),
    "dark": (lambda: alter.exposed(SCENE, 0.2), "too_dark"),
    "blown out": (lambda: alter.exposed(SCENE, 3), "too_bright"),
    "greyscale": (lambda: alter.saturated(SCENE, 0), "saturation"),
    "garish": (lambda: alter.saturated(SCENE, 8), "saturation"),
    "thumbnail": (lambda: alter.resized(SCENE, 0.2), "too_small"),
}


@pytest.mark.parametrize("name", USABLE)
def test_a_usable_photo_passes(name):
    assert faults(USABLE[name]()) == ()


@pytest.mark.parametrize("name", FAULTY)
def test_a_bad_photo_gets_the_one_hint_that_helps(name):
    make, fault = FAULTY[name]
    assert faults(make()) == (fault,)


def test_a_distant_car_is_too_small_however_many_pixels_it_has():
    assert faults(alter.resized(SCENE, 4), Box(0.3, 0.3, 0.42, 0.42)) == ("too_small",)


@pytest.mark.parametrize(
    ("turns", "car"),
    list(
        enumerate(
            [Box(0, 0.2, 0.7, 0.8), Box(0.2, 0.3, 0.8, 1), Box(0.3, 0.2, 1, 0.8), Box(0.2, 0, 0.8, 0.7)]
        )
    ),
)
def test_a_car_that_touches_the_border_is_cut_off_only_if_its_outline_is(turns, car):
    y, x = np.mgrid[-1:1:56j, -1:1:56j]
    whole = x**2 + y**2 < 1
    halved = np.rot90(whole | (x < 0), turns)
    assert faults(SCENE, car, whole) == ()
    assert faults(SCENE, car, halved) == ("cut_off",)
    assert faults(SCENE, CAR, halved) == ()


@pytest.mark.parametrize("contrast", [40, 200])
def test_edge_widths_recover_a_known_blur_at_any_contrast(contrast):
    disc = cv2.circle(np.zeros((400, 400), np.uint8), (200, 200), 150, contrast, -1)
    assert edge_widths(cv2.GaussianBlur(disc, (0, 0), 2)) == pytest.approx(2, abs=0.5)


@pytest.mark.parametrize("car", [None, CAR])
@pytest.mark.parametrize("name", ODD)
def test_any_picture_gets_measures_that_json_can_hold(name, car):
    json.dumps(assess(Photo(ODD[name]), car).measures, allow_nan=False)
