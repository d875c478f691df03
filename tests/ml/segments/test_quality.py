import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from ml.segments import masks, quality
from ml.segments.arrays import UNKNOWN, Truth
from ml.segments.features import components


def overlap(predicted, truth, annotated):
    mask = np.uint8([predicted])
    ids = components(mask)
    classes = mask[0, np.unique(ids, return_index=True)[1]]
    return quality.overlap(ids, classes, Truth(lambda: np.uint8([truth]), frozenset(annotated)))


@pytest.mark.parametrize("size", [(3, 2), (7, 5), (40, 33)])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_resizing_takes_the_value_under_each_pixel_centre(size, kind):
    mask = np.random.default_rng(0).integers(np.iinfo(kind).max, size=(5, 7), dtype=kind)
    resized = masks.resize(mask, size)
    assert resized.dtype == kind
    assert (resized == Image.fromarray(mask.astype(np.int32)).resize(size, Image.Resampling.NEAREST)).all()


def test_miou_averages_the_classes_in_either_mask_over_known_pixels():
    predicted, truth = np.uint8([[0, 1, 1, 2, 9]]), np.uint8([[0, 0, 1, 1, UNKNOWN]])
    assert quality.miou(predicted, truth) == pytest.approx((1 / 2 + 1 / 3 + 0) / 3)
    assert quality.miou(predicted, np.full_like(truth, UNKNOWN)) is None


def test_a_segment_that_is_mostly_unknown_is_neither_right_nor_wrong():
    found = overlap([1, 1, 1, 2, 2, 2], [1, UNKNOWN, UNKNOWN, 2, 0, UNKNOWN], {1, 2})
    np.testing.assert_equal(found.precision, [np.nan, 0.5])
    assert overlap([1], [UNKNOWN], {1}) is None


def test_a_class_that_nobody_looked_for_is_wrong_only_on_another_part():
    np.testing.assert_equal(overlap([2, 1, 2], [0, 0, 1], {1}).precision, [np.nan, 0, 0])


def test_what_the_web_process_uses_loads_no_torch():
    code = "import sys; from ml.segments import acquisition, masks, quality; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
