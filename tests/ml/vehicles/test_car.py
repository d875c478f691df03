"""The pretrained networks, on drawn cars."""

from functools import cache
from io import BytesIO

import numpy as np
import pytest
import torch
from django.conf import settings
from PIL import Image
from transformers import YolosConfig, YolosForObjectDetection, YolosImageProcessor

from ml.vehicles.car import cutout, detection, features
from ml.vehicles.car.matching import Matcher
from ml.vehicles.photo import Box, Photo
from reviewapp.drawn import cars, painting
from reviewapp.vehicles.demo import synthetic

WEIGHTS = settings.WEIGHTS_DIR
CAR = Box(0.22, 0.24, 0.77, 0.85)
PLATE = np.float32([[0.38, 0.63], [0.62, 0.63], [0.62, 0.74], [0.38, 0.74]])


def drawn(paint, plate="AB123CD", shot=1, **faults):
    return np.array(Image.open(BytesIO(synthetic.photo(paint, plate, shot=shot, **faults))))


@cache
def look(paint, **changes):
    return features.describe(Photo(drawn(paint, **changes)), CAR, PLATE, weights=WEIGHTS)


@cache
def side_look(mirrored):
    image = Image.new("RGB", (640, 400), "#b0b4b8")
    options = {name: values[0] for name, values in cars.OPTIONS.items()} | {"paint": "red"}
    painting.paint(image, cars.SHAPES["side"], options)
    pixels = np.array(image)[:, :: -1 if mirrored else 1].copy()
    return features.describe(Photo(pixels), Box(0.05, 0.32, 0.95, 0.8), None, weights=WEIGHTS)


def test_the_car_is_found_and_a_small_one_beside_it_is_a_bystander():
    pixels = np.hstack([drawn("teal"), np.full((600, 300, 3), 150, np.uint8)])
    pixels[250:450, 940:] = drawn("white")[::3, ::3]
    car = detection.find(Photo(pixels), weights=WEIGHTS)
    assert car.box == pytest.approx((0.17, 0.35, 0.59, 0.86), abs=0.08)
    assert any(other.left > 0.75 for other in car.others)


def test_a_central_car_beats_a_slightly_larger_one_at_the_edge():
    central, aside = Box(0.35, 0.3, 0.65, 0.7), Box(0, 0.3, 0.33, 0.7)
    again = Box(0.36, 0.3, 0.65, 0.7)
    assert detection.choose([(aside, 0.9), (central, 0.9), (again, 0.6)]) == detection.Car(
        central, 0.9, (aside,)
    )


@pytest.mark.parametrize("shape", [(1, 1), (3, 4000), (200, 300)])
def test_a_blank_photo_has_no_car(shape):
    assert detection.find(Photo(np.full((*shape, 3), 200, np.uint8)), weights=WEIGHTS) is None


@pytest.mark.parametrize(("label", "found"), [("Van", True), ("cat", False)])
def test_another_detector_is_read_by_its_own_labels(tmp_path, label, found):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = YolosForObjectDetection(YolosConfig(id2label={0: label}, image_size=[64, 64], **sizes))
    model.class_labels_classifier.layers[-1].bias.data = torch.tensor([9.0, 0])
    model.save_pretrained(tmp_path)
    YolosImageProcessor(size={"height": 64, "width": 64}).save_pretrained(tmp_path)
    car = detection.find(Photo(drawn("red")), weights=WEIGHTS, detector=str(tmp_path))
    assert (car is not None) == found


def test_the_background_and_the_plate_are_painted_out():
    pixels, mask = cutout.cut_out(Photo(drawn("red")), CAR, PLATE, weights=WEIGHTS)
    assert mask[60:190, 50:174].all()
    assert not mask[:12, :12].any()
    assert (pixels[~mask] == cutout.GREY).all()
    assert (pixels[148:176, 70:158] == cutout.GREY).all()


def test_a_speck_at_the_edge_of_the_photo_can_be_described():
    found = features.describe(
        Photo(np.zeros((40, 40, 3), np.uint8)), Box(0.999, 0, 1, 1), None, weights=WEIGHTS
    )
    assert all(np.isfinite(array).all() for array in found.arrays.values())


def test_a_car_is_recognised_elsewhere_in_other_light_but_not_in_other_paint():
    matcher = Matcher(WEIGHTS)
    again = matcher.compare(look("red"), look("red", shot=2, exposure=0.8))
    repainted = matcher.compare(look("red"), look("blue"))
    assert again.similarity >= matcher.threshold > repainted.similarity
    assert repainted.parts["colour"] < 0.5 < repainted.parts["shape"]
    assert (look("red").colour, look("blue").colour) == ("red", "blue")


def test_the_front_cannot_be_compared_with_the_side():
    matcher = Matcher(WEIGHTS)
    assert (look("red").facing, side_look(False).facing) == ("front", "side")
    assert matcher.compare(look("red"), side_look(False)).too_far
    assert not matcher.compare(side_look(True), side_look(False)).too_far


def test_left_and_right_are_the_drivers():
    assert side_look(False).arrays["turn"] > 0 > side_look(True).arrays["turn"]
    assert [features.facing(turn) for turn in (-10, 40, -140, 175)] == [
        "front",
        "front left",
        "rear right",
        "rear",
    ]
