import numpy as np
import pytest

from ml.resynthesis import regions
from ml.resynthesis.detector import Detector
from ml.segments.arrays import UNKNOWN, Segmentation
from ml.segments.features import components

SHAPE = (120, 160)
DETECTOR = Detector("features", None, usual=-8, threshold=1)


def plane(*boxes, fill=0, dtype=np.uint8):
    found = np.full(SHAPE, fill, dtype)
    for where, value in boxes:
        found[where] = value
    return found


def layer(mask):
    ids = components(mask)
    classes = np.zeros(ids.max() + 1, np.uint8)
    classes[ids] = mask
    return Segmentation(ids, classes, *[None] * 5)


# Two parts, and between them a panel that nobody labels.
CAR = layer(plane((np.s_[20:100, 10:70], 4), (np.s_[20:100, 80:130], 9)))


def unexpected(*boxes, parts=CAR, damage=None):
    return DETECTOR.unexpected(plane(*boxes, fill=-8, dtype=np.float32), parts, damage)


def test_regions_are_numbered_from_the_highest_score():
    found = unexpected((np.s_[30:50, 20:40], 2), (np.s_[60:80, 90:110], 5), (np.s_[70:90, 20:40], 0.5))
    assert (found.regions[70, 100], found.regions[40, 30], found.regions[80, 30]) == (1, 2, 0)
    assert 1 > found.scores[0] > found.scores[1] > 0.5
    assert found.heat[70, 100] > found.heat[40, 30] > found.heat[80, 30] > found.heat[0, 0] == 0


@pytest.mark.parametrize(
    "where", [np.s_[20:100, 40:42], np.s_[30:60, 138:160]], ids=["thin", "beside the car"]
)
def test_some_heat_makes_no_region(where):
    found = unexpected((where, 9))
    assert found.heat[where].min() == 255
    assert not found.regions.any()
    assert len(found.scores) == 0


def test_a_panel_between_parts_is_on_the_car():
    assert unexpected((np.s_[40:70, 70:80], 5)).regions[55, 75] == 1


def test_damage_that_was_found_explains_its_region_but_keeps_its_heat():
    boxes = (np.s_[30:50, 20:40], 5), (np.s_[60:80, 90:110], 3)
    found = unexpected(*boxes, damage=layer(plane((np.s_[32:48, 22:38], 1))))
    assert (found.regions[40, 30], found.regions[70, 100], len(found.scores)) == (0, 1, 1)
    assert (found.heat == unexpected(*boxes).heat).all()


@pytest.mark.parametrize("value", [0, UNKNOWN])
def test_a_photo_without_a_car_has_no_regions(value):
    assert not unexpected((np.s_[:], 9), parts=layer(plane(fill=value))).regions.any()


def test_every_region_of_a_tiny_photo_has_a_pixel():
    scores = plane((np.s_[0:15, 0:15], 9), (np.s_[20:40, 30:50], 3), fill=-8, dtype=np.float32)
    found = DETECTOR.unexpected(scores, layer(np.ones((2, 2), np.uint8)), None)
    assert found.regions.tolist() == [[1, 0], [0, 0]]
    assert found.scores[0] < 0.9


def test_only_the_strongest_of_many_regions_are_kept():
    levels = np.zeros((1, 60))
    levels[0, ::2] = np.arange(2, 32)
    found, peaks = regions.find(levels, 1, 0.5)
    assert peaks.tolist() == list(range(31, 31 - regions.MAX_REGIONS, -1))
    assert found.max() == regions.MAX_REGIONS


@pytest.mark.parametrize(
    ("peaks", "level"), [(range(1, 100), 96), ([3, 1, 2], 3), ([-np.inf, -2], -2), ([-np.inf], 0)]
)
def test_the_threshold_is_a_rare_peak_of_the_photos_that_have_a_car(peaks, level):
    assert regions.rare(list(peaks)) == level
