import numpy as np
import pytest

from reviewapp.renderings.demo import synthetic
from reviewapp.renderings.demo.synthetic import renderings

SMALL = (160, 100)


@pytest.fixture(scope="module")
def many():
    return list(renderings(300, seed=1, size=SMALL))


def test_each_configuration_comes_in_each_view():
    drawn = list(renderings(2, seed=1, size=(96, 64), views=["front"]))
    assert [(car.configuration, car.view) for car in drawn] == [("C0001", "front"), ("C0002", "front")]
    assert {(car.image.size, car.image.mode) for car in drawn} == {((96, 64), "RGB")}


def test_the_seed_decides_everything(many):
    assert list(renderings(5, seed=1, size=SMALL)) == many[:10]
    assert [car.options for car in renderings(5, seed=2, size=SMALL)] != [car.options for car in many[:10]]


def test_no_two_images_are_the_same(many):
    assert len({car.image.tobytes() for car in many}) == len(many)


@pytest.mark.parametrize("rate", [0, 0.3, 0.7, 1])
def test_the_defect_rate_is_the_share_of_faulty_images(rate):
    faulty = [car.fault is not None for car in renderings(300, seed=2, defect_rate=rate, size=(32, 20))]
    assert np.mean(faulty) == pytest.approx(rate, abs=0.05 if 0 < rate < 1 else 0)


def test_a_re_render_differs_only_by_a_plain_fault_inside_its_box(many):
    for car, fixed in zip(many, renderings(300, seed=1, defect_rate=0, size=SMALL), strict=True):
        assert (fixed.options, fixed.fault, fixed.box) == (car.options, None, None)
        change = np.abs(np.asarray(car.image, int) - np.asarray(fixed.image)).max(axis=2)
        if car.fault:
            left, top, right, bottom = car.box
            assert (change > 60).sum() > 30, car.fault
            change[top:bottom, left:right] = 0
        assert not change.any()


def test_only_the_planted_fault_is_tied_to_an_option():
    values = {}
    # A high rate gives each rare fault enough images to meet every value of the option.
    for car in renderings(400, seed=1, defect_rate=0.7, size=(32, 20)):
        values.setdefault(car.fault, set()).add(car.options[synthetic.PLANTED_OPTION])
    assert values.pop(synthetic.PLANTED_FAULT) == {synthetic.PLANTED_VALUE}
    del values[None]
    assert values.keys() == {*synthetic.FAULTS["side"], *synthetic.FAULTS["front"]}
    assert all(seen == set(synthetic.OPTIONS[synthetic.PLANTED_OPTION]) for seen in values.values())
