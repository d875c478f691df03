import numpy as np

from ml.renderings import acquisition


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)


def test_distinct_renderings_come_smallest_margin_first():
    random = np.random.default_rng(0)
    margin = random.permutation(3000).astype(np.float32)
    order = acquisition.order(margin, unit(random.normal(size=(3000, 64))), seed=0)
    assert order.tolist() == margin.argsort().tolist()


def test_twenty_near_copies_do_not_crowd_out_five_distinct_renderings():
    random = np.random.default_rng(0)
    copies = random.normal(size=64) + 0.05 * random.normal(size=(20, 64))
    signature = unit(np.vstack([copies, random.normal(size=(5, 64))]))
    order = acquisition.order(np.linspace(0, 0.01, 25), signature, seed=0)
    assert order[:6].tolist() == [0, 20, 21, 22, 23, 24]
    assert sorted(order) == list(range(25))


def test_a_confident_group_gets_one_spot_check_and_a_confident_loner_none():
    signature = unit(np.random.default_rng(0).normal(size=(1000, 64)))
    signature[700:900] = signature[700]
    order = acquisition.order(np.arange(1000.0), signature, seed=0)
    [check] = order[:50][order[:50] >= 50]
    assert 700 <= check < 900
    assert sorted(order) == list(range(1000))


def test_the_seed_breaks_ties():
    first, again, other = (acquisition.order(np.zeros(64), np.eye(64), seed=s).tolist() for s in (0, 0, 1))
    assert first == again != other


def test_nothing_to_order():
    assert acquisition.order(np.empty(0), np.empty((0, 64)), seed=0).size == 0
