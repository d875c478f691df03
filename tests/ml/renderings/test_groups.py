import numpy as np

from ml.renderings import groups


def test_faults_are_grouped_and_a_one_off_is_left_alone():
    looks = np.eye(8)[[0] * 30 + [1] * 10 + [2]] + np.random.default_rng(0).normal(0, 0.05, (41, 8))
    numbers, _ = groups.cluster(looks / np.linalg.norm(looks, axis=1, keepdims=True))
    assert len(set(numbers[:30])) == len(set(numbers[30:40])) == 1
    assert numbers[0] != numbers[30]
    assert list(np.flatnonzero(numbers == groups.UNCLUSTERED)) == [40]
