from datetime import timedelta
from importlib import import_module

import numpy as np
import pytest
from django.db import connection
from django.utils import timezone
from scipy.stats import binomtest
from sklearn.metrics import cohen_kappa_score

from reviewapp.review.models import Throughput
from reviewapp.teams import agreement


@pytest.fixture
def worked(stock, desks, time_machine, settings):
    """The first reviewer labels one image ten days ago and four today; the second checks one of them."""
    settings.TIME_ZONE = "Pacific/Kiritimati"
    time_machine.move_to(timezone.now().replace(hour=12) - timedelta(days=10))
    old, *items = stock(5)
    desks[0].decide(old, "ok", duration_ms=60_000)
    time_machine.shift(timedelta(days=10))
    for item, duration in zip(items, (0, 2000, 2**31 - 1, None), strict=True):
        desks[0].decide(item, "ok", duration_ms=duration)
    return items


def test_people_are_counted_over_a_period_and_only_admins_see_the_others(worked, desks, owner, signed_in):
    _, second, admin = desks
    second.second(worked[0], "ok", duration_ms=500)
    week = admin.figures("?days=7")
    assert [(p["name"], p["decisions"], p["untimed"]) for p in week["people"]] == [
        ("first", 4, 1),
        ("second", 1, 0),
    ]
    assert [p["median_seconds"] for p in week["people"]] == pytest.approx([2, 0.5], rel=0.1)
    assert week["people"][1]["agreement"]["missing"].endswith("19 more second opinions.")
    assert admin.figures("?days=11")["by_day"]["first"] == [1, *[0] * 9, 4]
    own = second.figures()
    assert ([p["name"] for p in own["people"]], set(own["by_day"])) == (["second"], {"second", ""})
    assert (own["team"]["decisions"], own["waiting"], own["disputed"]) == (6, None, None)
    assert ">first<" in signed_in(owner).get("/projects/cars/team/by-day.svg").text


def test_an_upgrade_counts_past_work_as_it_would_have_been_counted(worked, desks, settings):
    desks[0].undo(worked[0])
    counted = set(Throughput.objects.values_list())
    Throughput.objects.all().delete()
    migration = import_module("reviewapp.teams.migrations.0002_past_work_and_replaced_images")
    migration.count_past_work(None, connection.schema_editor())
    assert set(Throughput.objects.values_list()) == counted
    assert len(counted) == 5


def pairs(**sizes):
    """pairs(ab=3): three pairs of the labels a and b."""
    return [agreement.Pairs(1, 2, list(two), two[0] == two[1], size) for two, size in sizes.items()]


def test_agreement_and_kappa_match_their_references():
    found = pairs(aa=40, ab=6, ba=3, bb=12, cb=2)
    (rate,), (kappa,) = agreement.rate(found).figures, agreement.beyond_chance(found).figures
    assert (rate.value, rate.low, rate.high) == pytest.approx((52 / 63, *binomtest(52, 63).proportion_ci()))
    labels = np.repeat([p.labels for p in found], [p.size for p in found], axis=0)
    assert kappa.value == pytest.approx(cohen_kappa_score(*labels.T))
    assert 0.1 < kappa.value - kappa.low < 0.3
    assert 0.1 < kappa.high - kappa.value < 0.3


def test_little_evidence_is_not_taken_for_certainty():
    assert (
        "3 more second opinions where a label is not “a”"
        in agreement.beyond_chance(pairs(aa=99, bb=2)).missing
    )
    (kappa,) = agreement.beyond_chance(pairs(aa=15, bb=5)).figures
    assert kappa.low < 0.8
    assert kappa.value == kappa.high == 1
