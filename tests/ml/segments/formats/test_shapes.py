import cv2
import numpy as np
import pytest
from pycocotools import mask as coco_mask

from tests.ml.segments.formats.exports import SIZE, coco, drawn, only, square


def mask_of(outlines, size=SIZE):
    return drawn(only({"labels.json": coco(outlines)}), size)


def pieces(mask):
    return cv2.connectedComponents(mask)[0] - 1


def reference(outlines):
    return coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(outlines, *SIZE[::-1])))


@pytest.mark.parametrize("width", [0, 0.1, 0.3, 0.6, 0.9, 1.2])
def test_a_thin_polygon_is_one_piece_from_end_to_end(width):
    rng = np.random.default_rng(0)
    for _ in range(40):
        start, end = rng.uniform(3, (90, 60), (2, 2))
        across = width * (end - start)[::-1] * (1, -1) / np.hypot(*(end - start))
        mask = mask_of([np.ravel([start, end, end + across, start + across]).tolist()])
        assert pieces(mask) == 1
        assert mask.sum() <= 2.5 * np.hypot(*(end - start)) + 5
        for x, y in (start.astype(int), end.astype(int)):
            assert mask[y - 2 : y + 3, x - 2 : x + 3].any()


def test_two_points_are_a_line():
    assert np.argwhere(mask_of([[10, 30, 80, 30]])).tolist() == [[30, x] for x in range(10, 81)]


def test_a_scratch_stays_in_one_piece_on_a_smaller_copy():
    assert pieces(mask_of([[10, 10, 80, 45, 80, 46.5, 10, 11.5]], (24, 16))) == 1


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
def test_a_thin_neck_is_mended_without_fattening_what_it_joins():
    left, right = (
        [(30, 30.1), (30, 55), (5, 55), (5, 5), (30, 5), (30, 30)],
        [(60, 38), (60, 5), (90, 5), (90, 55), (60, 55), (60, 38.1)],
    )
    outline = [np.ravel(left + right).tolist()]
    mask, exact = mask_of(outline), reference(outline)
    assert (pieces(exact) > 1, pieces(mask)) == (True, 1)
    assert 0 < mask.sum() - exact.sum() <= 35


def test_islands_that_a_tool_joined_by_a_slit_stay_apart():
    first, second = (
        [(30, 30), (10, 30), (10, 10), (30, 10), (30, 30)],
        [(60, 41), (80, 41), (80, 61), (60, 61), (60, 41)],
    )
    mask = mask_of([np.ravel(first + second).tolist()])
    assert (pieces(mask), mask.sum()) == (2, 800)


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
@pytest.mark.parametrize("seed", range(10))
def test_ordinary_polygons_have_the_pixels_of_pycocotools(seed):
    rng, angles = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 9, endpoint=False)
    points = [
        complex(*rng.uniform(5, (90, 60))) + rng.uniform(15, 20, 9) * np.exp(1j * angles) for _ in range(3)
    ]
    outlines = [each.view(float).tolist() for each in points] + square(0, 0, 5, 64)
    assert (mask_of(outlines) == reference(outlines)).all()


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
def test_a_tapering_polygon_is_one_piece_with_few_pixels_added():
    rng, broken, added = np.random.default_rng(0), 0, []
    for _ in range(150):
        tip, base = rng.uniform(5, (90, 59), (2, 2))
        outline = [[*tip, *base, *(base + rng.uniform(-5, 5, 2))]]
        mask, exact = mask_of(outline), reference(outline)
        assert pieces(mask) == 1
        assert (mask >= exact).all()
        if pieces(exact) > 1 and exact.sum() > np.abs(tip - base).max() + 10:
            broken += 1
            added.append(int(mask.sum() - exact.sum()) / (pieces(exact) - 1))
    assert broken > 10
    assert np.mean(added) < 4
