import cv2
import numpy as np
import pytest

from benchmarks.vehicles.augmentations import noisy
from benchmarks.vehicles.duplicates import near_duplicates
from ml.vehicles.photo import Box, Photo
from ml.vehicles.spoof.copies import fingerprint, is_copy
from tests.ml.vehicles.scenes import ODD, scene

CAR = Box(0.2, 0.25, 0.8, 0.8)
SCENE = scene(width=480, height=360)


def printed(pixels, car=CAR):
    return fingerprint(Photo(pixels), car)


def test_a_resent_photo_is_a_copy_and_is_nearest_its_original():
    original, strangers = printed(SCENE), [printed(scene(seed, 480, 360)) for seed in range(1, 6)]
    for name, pixels in near_duplicates(SCENE, CAR, np.random.default_rng(0)):
        sent = printed(pixels, None)
        assert is_copy(sent, original), name
        assert is_copy(original, sent), name
        assert not is_copy(sent, strangers[0]), name
        assert sent.vector @ original.vector > max(sent.vector @ other.vector for other in strangers), name


def test_a_second_photo_from_a_step_aside_is_no_copy():
    y, x = np.mgrid[:360, :480].astype(np.float32)
    parallax = 4 * np.sin(x / 45) * np.cos(y / 40)
    moved = noisy(cv2.remap(SCENE, x + parallax, y, cv2.INTER_CUBIC), 2, np.random.default_rng(1))
    assert not is_copy(printed(moved), printed(SCENE))


def test_another_car_before_the_same_background_is_no_copy():
    other = SCENE.copy()
    CAR.cut(other)[:] = CAR.cut(scene(1, 480, 360))
    assert not is_copy(printed(other), printed(SCENE))


def test_a_large_photo_has_a_small_fingerprint():
    assert sum(array.nbytes for array in printed(cv2.resize(SCENE, (4000, 3000))).arrays.values()) < 100_000


@pytest.mark.parametrize("name", ODD)
def test_a_picture_without_detail_is_a_copy_of_itself_only(name):
    odd = printed(ODD[name])
    assert np.linalg.norm(odd.vector.astype(float)) == pytest.approx(1, abs=0.01)
    assert is_copy(odd, printed(ODD[name]))
    assert not is_copy(odd, printed(SCENE))
