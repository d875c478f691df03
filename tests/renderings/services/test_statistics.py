import random

import numpy as np
import pytest

from benchmarks.coverage import ADDED, FIGURES, MENDED, trial
from ml.renderings import audit, causes, cohorts, groups
from ml.renderings.audit import Interval, Stratum
from reviewapp.renderings.services.progress import advise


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


def configurations(count, seed):
    chance = random.Random(seed)
    return [{f"option{n}": str(chance.randrange(2 + n % 7)) for n in range(20)} for _ in range(count)]


def test_a_planted_option_is_found_with_its_counts():
    fleet = configurations(600, seed=0)
    carriers = [c for c in fleet if c["option3"] == "1"]
    affected = carriers[:25]
    (cause,) = causes.over_represented(affected, [c for c in fleet if c not in affected])
    assert (cause.option, cause.value, cause.affected, cause.affected_total) == ("option3", "1", 25, 25)
    assert (cause.others, cause.others_total) == (len(carriers) - 25, 575)


def test_faults_that_depend_on_no_option_get_no_cause():
    for seed in range(40):
        fleet = configurations(300, seed)
        assert causes.over_represented(fleet[: 3 + seed], fleet[3 + seed :]) == []


def test_faults_are_grouped_and_a_one_off_is_left_alone():
    looks = np.eye(8)[[0] * 30 + [1] * 10 + [2]] + np.random.default_rng(0).normal(0, 0.05, (41, 8))
    numbers, _ = groups.cluster(looks / np.linalg.norm(looks, axis=1, keepdims=True))
    assert len(set(numbers[:30])) == len(set(numbers[30:40])) == 1
    assert numbers[0] != numbers[30]
    assert list(np.flatnonzero(numbers == groups.LONERS)) == [40]


@pytest.mark.parametrize(
    ("f2", "rise", "words"),
    [
        (Interval(0.97, 0.93, 0.99), 0.05, "can stop"),
        (Interval(0.85, 0.8, 0.9), 0.05, "will help"),
        (Interval(0.97, 0.7, 1), 0, "Spot checks"),
        (Interval(0.8, 0.7, 0.85), 0, "stopped helping"),
    ],
)
def test_advice_follows_the_interval_and_the_curve(f2, rise, words):
    assert words in advise(f2, rise=rise, fewest_labels=300, all_trained=True)
    assert "Label on" in advise(f2, rise=rise, fewest_labels=300, all_trained=False)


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
    assert (len(found), sum(cell.size for cell in found)) == (3 * cohorts.MOST_COHORTS, 200)
