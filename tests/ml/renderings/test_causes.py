import random

import pytest
from scipy.stats import hypergeom

from ml.renderings import causes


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


def test_the_exact_test_is_scipys():
    chance = random.Random(0)
    for _ in range(200):
        n, m = (chance.randint(1, 10 ** chance.randint(1, 5)) for _ in range(2))
        a, b = chance.randint(1, n), chance.randint(0, m)
        expected = hypergeom.sf(a - 1, n + m, a + b, n)
        assert causes.fisher(a, n, b, m) == pytest.approx(expected, rel=1e-6, abs=1e-300)
