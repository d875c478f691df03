import numpy as np
import pytest
from sklearn.metrics import fbeta_score

from benchmarks.learning import metrics, report, simulation
from benchmarks.learning.data import Split
from tests.ml.renderings import studio


def test_f2_agrees_with_scikit_learn():
    defective, forwarded = np.random.default_rng(0).random((2, 100)) < 0.4
    assert metrics.f2(defective, forwarded) == pytest.approx(fbeta_score(defective, forwarded, beta=2))


@pytest.mark.parametrize(("goal", "labels"), [(0.1, 50), (0.85, 125), (0.99, np.inf)])
def test_labels_needed_are_read_off_the_curve(goal, labels):
    assert report.labels_to_reach(np.array([0.7, 0.8, 0.9, 0.88, 0.92, 0.93]), goal) == pytest.approx(labels)


@pytest.mark.parametrize("order", simulation.ORDERS.values())
def test_a_simulated_learner_gets_exactly_its_budget_of_labels(learner, pool, order, monkeypatch):
    given, fit = [], learner.fit
    monkeypatch.setattr(
        learner, "fit", lambda pool, labels, seed: given.append(labels) or fit(pool, labels, seed=seed)
    )
    split = Split(
        studio.renderings(pool[:60]), [{"label": "defective" if c.fault else "ok"} for c in pool[:60]]
    )
    list(order(learner, split, [20, 30], 0))
    assert [len(labels) for labels in given] == [20, 30]
    assert given[0].items() <= given[1].items()
