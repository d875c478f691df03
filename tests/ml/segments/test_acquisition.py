import numpy as np
import pytest

from ml.segments import acquisition
from ml.segments.arrays import Reading, Segmentation


def kinds(*counts):
    """Embeddings around one direction for each kind of photo, and each photo's kind."""
    kind = np.repeat(range(len(counts)), counts)
    noise = 0.02 * np.random.default_rng(0).normal(size=(len(kind), 16))
    return (np.eye(16)[kind] + noise).astype(np.float16), kind


def test_the_first_photos_cover_every_common_kind_before_an_oddity():
    embeddings, kind = kinds(60, 20, 10, 1)
    order = acquisition.order(embeddings, None, np.zeros(len(kind), bool), seed=0)
    assert kind[order[:3]].tolist() == [0, 1, 2]


def test_a_kind_that_is_already_labelled_waits():
    embeddings, kind = kinds(60, 20, 10)
    order = acquisition.order(embeddings, None, np.arange(len(kind)) == 0, seed=0)
    assert kind[order[:2]].tolist() == [1, 2]


def test_with_a_model_doubtful_photos_come_first_but_not_all_of_one_kind():
    embeddings, kind = kinds(30, 30, 30)
    order = acquisition.order(embeddings, np.array([0.05, 0.9, 0.6])[kind], np.zeros(90, bool), seed=0)
    assert kind[order[:2]].tolist() == [1, 2]


@pytest.mark.parametrize("counts", [(0,), (1,), (5,), (1500, 1500)])
def test_every_unlabelled_photo_is_ranked_once(counts):
    embeddings, kind = kinds(*counts)
    labelled = np.arange(len(kind)) % 7 == 0
    order = acquisition.order(embeddings.round(), None, labelled, seed=0)
    assert sorted(order) == np.flatnonzero(~labelled).tolist()


def test_doubt_weighs_parts_by_size_and_ignores_background():
    def reading(classes, uncertainty):
        ids, classes = np.uint16([[0] * 16 + [1] * 9 + [2]]), np.uint8(classes)
        parts = Segmentation(ids, classes, np.float32(uncertainty), classes, classes, classes[:, None], {})
        return Reading(parts, None, np.float16([1]))

    assert acquisition.doubt(reading([0, 1, 2], [0.9, 0, 1])) == pytest.approx(0.25)
    assert acquisition.doubt(reading([0, 0, 0], [0, 0, 0])) == 1
