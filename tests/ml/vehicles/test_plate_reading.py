import cv2
import numpy as np
import pytest

from benchmarks.vehicles.synthetic_plates import LAYOUTS, fix, invent
from ml.vehicles.photo import Box, Photo
from ml.vehicles.plates import quads
from ml.vehicles.plates.reading import read
from ml.vehicles.plates.text import key

CAR = Box(0.05, 0.3, 0.65, 0.95)
BYSTANDER = Box(0.66, 0.3, 1, 0.7)


def street():
    pixels = np.full((480, 640, 3), 150, np.uint8)
    for box, paint in ((CAR, (30, 50, 110)), (BYSTANDER, (110, 30, 30))):
        box.cut(pixels)[:] = paint
    return pixels


def plated(pixels, corners, layout="European", seed=0):
    plate = invent(LAYOUTS[layout], np.random.default_rng(seed))
    return fix(pixels, plate.picture, np.array(corners, np.float32)), key(plate.text)


def write(pixels, text, place, size):
    cv2.putText(pixels, text, place, cv2.FONT_HERSHEY_SIMPLEX, size, (240, 240, 240), 2, cv2.LINE_AA)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_whole_registration_is_read_and_no_caption(layout):
    length, height = np.array(LAYOUTS[layout].size) * 0.35
    pixels, text = plated(street(), quads.rectangle(130, 320, 130 + length, 320 + height), layout)
    plate = read(Photo(pixels), CAR)
    assert (key(plate.text), plate.sure) == (text, True)


def test_a_plate_seen_from_a_corner_is_outlined_and_straightened():
    corners = [[130, 300], [250, 345], [254, 380], [135, 342]]
    pixels, text = plated(street(), corners, "Russian")
    plate = read(Photo(pixels), CAR)
    assert (key(plate.text), plate.sure) == (text, True)
    assert np.abs(plate.corners * (640, 480) - corners).max() < 5
    assert plate.picture.shape[1] == 320
    assert plate.picture.shape[0] < 160


def test_a_sign_a_badge_and_a_bystander_do_not_distract():
    pixels, text = plated(street(), quads.rectangle(160, 350, 280, 376))
    pixels, _ = plated(pixels, quads.rectangle(440, 260, 620, 298), seed=1)
    write(pixels, "SHOP24", (60, 90), 2)
    write(pixels, "RX350", (50, 300), 1)
    write(pixels, "TOYOTA", (230, 290), 1.2)
    plate = read(Photo(pixels), CAR, [BYSTANDER])
    assert (key(plate.text), plate.sure) == (text, True)


@pytest.mark.parametrize("car", [CAR, None, Box(0.1, 0.5, 0.3, 0.7)])
def test_a_bystanders_plate_never_stands_in(car):
    pixels, _ = plated(street(), quads.rectangle(440, 260, 620, 298))
    assert read(Photo(pixels), car, [BYSTANDER]) is None


def test_a_badge_is_never_a_sure_plate():
    pixels = street()
    write(pixels, "RX350", (150, 350), 1)
    plate = read(Photo(pixels), CAR)
    assert (plate.text, plate.sure) == ("RX350", False)


def test_two_plates_on_one_car_need_a_person():
    pixels, _ = plated(street(), quads.rectangle(50, 350, 190, 380))
    pixels, _ = plated(pixels, quads.rectangle(260, 300, 400, 330), seed=1)
    assert not read(Photo(pixels), CAR).sure


def test_a_plate_cut_by_the_photos_edge_is_not_sure():
    pixels, _ = plated(street(), quads.rectangle(100, 350, 300, 392))
    assert not read(Photo(pixels[:, :272]), None).sure


def test_a_close_up_is_read_without_a_car_but_not_surely_beside_a_distant_one():
    pixels, text = plated(street(), quads.rectangle(100, 300, 360, 355))
    alone, beside = (read(Photo(pixels), car) for car in (None, Box(0.8, 0, 1, 0.2)))
    assert (key(alone.text), alone.sure) == (text, True)
    assert (key(beside.text), beside.sure) == (text, False)


@pytest.mark.parametrize("shape", [(1, 1), (16, 3000), (3000, 16), (200, 300)])
def test_noise_has_no_plate(shape):
    pixels = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    assert read(Photo(pixels), None) is None
    assert read(Photo(pixels), Box(1, 1, 1, 1)) is None
