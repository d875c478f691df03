import numpy as np
import pytest

from ml.renderings import learners
from ml.renderings.paper import network
from tests.ml.renderings import studio


def test_the_papers_learner_learns_and_survives_saving(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "EPOCHS", 4)
    monkeypatch.setattr(network, "BATCH", 4)
    random = np.random.default_rng(0)
    red = np.arange(32) % 2 == 1
    colours = np.where(red[:, None, None, None], [200, 0, 0], [0, 0, 200])
    images = [
        studio.rendering(i) for i in (colours + random.integers(50, size=(32, 16, 16, 3))).astype(np.uint8)
    ]
    learner = learners.create("paper", cache=cache, weights=tmp_path)
    model = learner.fit(images[:24], dict(enumerate(red[:24].tolist())), seed=0)
    model.save(tmp_path)
    scores = learner.load(tmp_path).score(images[24:])
    np.testing.assert_array_equal(scores.p_defective, model.score(images[24:]).p_defective)
    assert ((scores.p_defective >= model.threshold) == red[24:]).all()
    assert set(scores.nearest_ok) <= {image.key for image in images[:24:2]}


def test_an_unknown_learner_is_refused(cache, tmp_path):
    with pytest.raises(ValueError, match="no rendering learner called 'best'"):
        learners.create("best", cache=cache, weights=tmp_path)
