from pathlib import Path

import numpy as np
import pytest

from ml.vehicles import calibration, rates, serialization
from ml.vehicles.index import BLOCK, Index
from ml.vehicles.model import Model
from ml.vehicles.verdict import Record, run_checks
from tests.vehicles.staged import inspection, install


@pytest.fixture
def checked(monkeypatch):
    install(monkeypatch)

    def run(photo, reference, **record):
        model = Model.pretrained(Path("unused"))
        theirs = None if reference is None else inspection(**reference)
        return run_checks(inspection(**{"shot": 1} | photo), theirs, Record(**record), **vars(model))

    return run


@pytest.mark.parametrize(
    ("photo", "reference", "record", "verdict", "codes"),
    [
        ({}, {}, {}, "approved", []),
        ({}, {}, {"declared": "ав 123-сd"}, "approved", []),  # noqa: RUF001
        ({}, {}, {"declared": "ABI23CD"}, "approved", []),
        ({}, {}, {"declared": "ABI23CD", "strict": True}, "review", ["plate_mismatch"]),
        ({}, {}, {"declared": "AB128CD"}, "review", ["plate_mismatch"]),
        ({}, {}, {"declared": "AB123C"}, "review", ["plate_mismatch"]),
        ({}, {"plate": "XY9"}, {"declared": "AB123CD"}, "review", ["plate_changed"]),
        ({}, {"plate": "XY9"}, {"registered": "AB123CD"}, "approved", []),
        ({}, {}, {"registered": "XY9"}, "review", ["plate_changed"]),
        ({}, {"plate": None}, {"declared": "AB123CD"}, "review", ["reference_unclear"]),
        ({}, {"car": None}, {}, "review", ["reference_unclear"]),
        ({}, None, {"declared": "AB123CD"}, "review", ["no_reference"]),
        ({}, {"car": "blue"}, {}, "review", ["different_car"]),
        ({}, {"facing": "rear"}, {}, "retake", ["angle"]),
        ({"shot": 0}, {}, {}, "review", ["spoof"]),
        ({"sure": False}, {}, {}, "retake", ["plate_unclear"]),
        ({"plate": None}, {}, {}, "retake", ["no_plate"]),
        ({"car": None}, {}, {}, "retake", ["no_vehicle"]),
        ({"faults": ["blurred"], "screen": True}, {}, {}, "review", ["blurred", "spoof"]),
    ],
)
def test_verdicts(checked, photo, reference, record, verdict, codes):
    found = checked(photo, reference, **record)
    assert (found.verdict, found.codes) == (verdict, codes)


def test_every_check_reports_when_others_fail_and_none_that_could_not_run_passes(checked):
    found = checked({"faults": ["too_dark"], "plate": None}, None)
    assert {name: check.outcome for name, check in found.checks.items()} == {
        **dict.fromkeys(["spoof", "vehicle", "duplicates"], "passed"),
        **dict.fromkeys(["plate", "same_car"], "not_run"),
        "quality": "failed",
    }
    assert found.similarity is None
    assert checked({"faults": ["too_dark"]}, {"facing": "rear"}).similarity > 0.9


def test_an_inspection_comes_back_from_its_file_as_it_was():
    made = inspection(faults=["blurred"])
    back = serialization.loads(serialization.dumps(made))
    assert (back.car, back.quality, back.plate.text) == (made.car, made.quality, "AB123CD")
    assert back.car.box.right == 0.9
    assert back.look.vector.dtype == np.float16
    assert np.array_equal(back.look.vector, made.look.vector)
    assert serialization.loads(serialization.dumps(inspection(car=None, plate=None))).look is None


def test_the_index_finds_the_nearest_across_blocks_and_additions():
    vectors = np.random.default_rng(0).normal(size=(BLOCK + 50, 32))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)
    index = Index()
    assert index.nearest(vectors[0], 3) == []
    for start, end in ((0, 10), (10, BLOCK + 20), (BLOCK + 20, BLOCK + 50)):
        index.add(range(100 + start, 100 + end), vectors[start:end])
    assert [index.nearest(vectors[row], 2)[0] - 100 for row in (3, 500, BLOCK + 49)] == [3, 500, BLOCK + 49]


def test_few_impostors_can_raise_the_threshold_and_only_many_can_lower_it():
    assert calibration.threshold([], target=0.01, default=0.8) == 0.8
    assert calibration.threshold([0.1] * 50, target=0.01, default=0.8) == 0.8
    assert 0.9 < calibration.threshold([0.1] * 50 + [0.9], target=0.01, default=0.8) < 0.901
    many = np.linspace(0, 0.5, 2000)
    lowered = calibration.threshold(many, target=0.01, default=0.8)
    assert 0.004 < (many >= lowered).mean() < 0.01


def test_rates_weigh_audits_and_their_intervals_cover_the_truth():
    # Of 2,000 approvals 2% are bad, and 5% are audited. Of 400 others, all seen, half are bad.
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        wrong, bad = rng.binomial(100, 0.02), rng.binomial(400, 0.5)
        strata = [rates.Stratum(True, 20, 100 - wrong, wrong), rates.Stratum(False, 1, 400 - bad, bad)]
        tpr, fpr = rates.estimate(strata)
        assert fpr.value == pytest.approx(20 * wrong / (20 * wrong + bad))
        covered += tpr.low <= 1960 / 2160 <= tpr.high and fpr.low <= 40 / 240 <= fpr.high
    assert covered >= 175
