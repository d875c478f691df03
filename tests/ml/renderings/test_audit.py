import numpy as np
import pytest

from benchmarks.coverage import ADDED, FIGURES, MENDED, trial
from ml.renderings import audit, cohorts
from ml.renderings.audit import Stratum


def test_strata_are_weighted_back_to_their_size():
    found = audit.estimate([[Stratum(100, 20, 18), Stratum(200, 10, 1), Stratum(800, 20, 0)]])
    assert found.missed.value == pytest.approx(20)
    assert found.recall.value == pytest.approx(90 / 110)
    assert found.precision.value == pytest.approx(0.9)
    assert found.f2.value == pytest.approx(5 * 0.9 * (9 / 11) / (4 * 0.9 + 9 / 11))


@pytest.mark.parametrize("defect_rate", [0.37, 0.03])
def test_intervals_hold_the_truth_without_being_uselessly_wide(defect_rate):
    rng = np.random.default_rng(1)
    runs = [
        trial(rng, views=4, images=2000, defect_rate=defect_rate, skill=2.84, checks=100) for _ in range(150)
    ]
    assert all(np.mean([run[name][0] for run in runs]) >= 0.91 for name in FIGURES)
    assert np.median([run["f2"][1] for run in runs]) < 0.35


def test_no_figure_rests_on_a_stratum_that_nobody_has_checked():
    assert (
        audit.labels_missing([[Stratum(100, 30, 25), Stratum(200, 30, 1), Stratum(800, 0, 0, waiting=9)]])
        == 1
    )
    assert audit.labels_missing([[Stratum(100, 4, 4), Stratum(200, 4, 0), Stratum(800, 4, 0)]]) == 8


def test_the_audit_reaches_rare_forwarded_images_at_once():
    strata = np.array([audit.CLEARED] * 97 + [audit.FORWARDED] * 3)
    assert (strata[audit.turns(strata, audit.ALLOCATION, seed=0)[:11]] == audit.FORWARDED).sum() == 3


def test_one_more_mistake_is_not_clearly_worse_but_twenty_are():
    truth = np.arange(100) < 40
    assert not audit.clearly_worse(truth, truth & (np.arange(100) >= 1), truth)
    assert audit.clearly_worse(truth, truth & (np.arange(100) >= 20), truth)


def test_the_order_of_spot_checks_does_not_tell_their_strata():
    strata = np.arange(90) % 3
    orders = [audit.turns(strata, audit.ALLOCATION, seed=seed) for seed in range(30)]
    assert all({strata[order[place]] for order in orders} == set(audit.STRATA) for place in range(8))
    assert all(np.bincount(strata[order[:16]]).tolist() == [4, 4, 8] for order in orders)
    assert all((np.diff(order[strata[order] == audit.CLEARED]) > 0).all() for order in orders)


@pytest.mark.parametrize("change", [MENDED, ADDED])
def test_intervals_still_hold_after_new_renders(change):
    rng = np.random.default_rng(1)
    setting = {"views": 2, "images": 600, "defect_rate": 0.37, "skill": 2.84, "checks": 60, "change": change}
    runs = [run for _ in range(80) if (run := trial(rng, **setting))]
    assert len(runs) > 70
    assert all(np.mean([run[name][0] for run in runs]) >= 0.9 for name in FIGURES)


def test_a_steady_trickle_of_renderings_makes_few_cohorts():
    arrival, nowhere = np.arange(200) // 2, np.zeros(200, bool)
    checked, stratum = np.arange(200) % 2 == 0, np.zeros(200, np.intp)
    held_out = cohorts.HeldOut(stratum, arrival, checked, checked, imported=nowhere, replaced=nowhere)
    found = cohorts.cells(held_out, held_out)
    assert (len(found), sum(cell.size for cell in found)) == (3 * cohorts.MAX_COHORTS, 200)
