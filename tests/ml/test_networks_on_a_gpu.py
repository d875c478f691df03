"""Each real network on the stand-in GPU: a few steps of training, then saving, and loading on the CPU."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from ml.cache import FeatureCache
from ml.progress import silent
from ml.renderings import learners
from ml.renderings.paper import network
from ml.renderings.position import appearance
from ml.resynthesis import mistakes, novelty
from ml.resynthesis.paper import sizes
from ml.segments import model, prompting, train_loop, training
from ml.vehicles import inspection
from ml.vehicles.car import arcface, encoder
from ml.vehicles.car.matching import Matcher
from ml.vehicles.photo import Photo
from reviewapp.vehicles.demo import synthetic
from tests import stand_in_gpu
from tests.ml.renderings import studio
from tests.ml.segments import scenes


@pytest.fixture
def where(settings, tmp_path):
    return {"cache": FeatureCache(tmp_path / "cache", 10**9), "weights": settings.WEIGHTS_DIR}


def test_renderings(where, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "EPOCHS", 1)
    pixels = np.random.default_rng(0).integers(256, size=(6, 16, 16, 3), dtype=np.uint8)
    pool, learner = list(map(studio.rendering, pixels)), learners.create("paper", **where)
    with stand_in_gpu.chosen():
        described = appearance.Backbone(*where.values()).describe(pool[:1], silent)
        trained = learner.fit(pool, {index: index < 3 for index in range(6)}, seed=0)
        trained.save(tmp_path)
        there = learner.load(tmp_path).score(pool)
    assert described.is_cpu
    assert there.p_defective == pytest.approx(learner.load(tmp_path).score(pool).p_defective, abs=0.01)


@pytest.mark.parametrize("method", ["features", "paper"])
def test_claims(where, tmp_path, monkeypatch, method):
    monkeypatch.setattr(train_loop, "POINTS", 64)
    monkeypatch.setattr(train_loop, "steps_for", lambda photos: 2)
    monkeypatch.setattr(novelty, "CROPS", 1)
    for module in (mistakes, novelty):
        monkeypatch.setattr(module, "HYPERPARAMETERS", replace(module.HYPERPARAMETERS, steps=2))
    tiny = replace(sizes.SMALL, side=32, patch=8, width=8, gan_steps=2, detector_steps=2)
    monkeypatch.setattr(sizes, "for_this_machine", lambda: tiny)
    *examples, new = (replace(scenes.example(seed), damage=None) for seed in range(5))
    with stand_in_gpu.chosen():
        training.fit(examples, names=scenes.NAMES, seed=0, method=method, **where).save(tmp_path / "model")
        there = model.load(tmp_path / "model", **where).read(new.photo)
    here = model.load(tmp_path / "model", **where).read(new.photo)
    assert there.unexpected is not None
    assert (there.parts.classes[there.parts.ids] == here.parts.classes[here.parts.ids]).mean() > 0.9


def test_a_click(where):
    with stand_in_gpu.chosen():
        mask = prompting.outline(
            scenes.example(0).photo, points=[(0.5, 0.5, True)], box=None, size=(64, 48), **where
        )
    assert mask[24, 32]
    assert not mask.all()


def test_vehicles(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(arcface, "MAX_STEPS", 1)
    weights = settings.WEIGHTS_DIR
    photo = Photo(np.array(Image.open(BytesIO(synthetic.photo("teal", "AB123CD", shot=1)))))
    with stand_in_gpu.chosen():
        seen = inspection.inspect(photo, weights=weights)
        matcher = Matcher(weights, top=encoder.top(weights))
        arcface.train(
            matcher.top, encoder.trunks([seen.look.arrays] * 2), [["a", "b"]], seed=0, progress=silent
        )
        matcher.save(tmp_path)
        there = Matcher.load(tmp_path, weights).compare(seen.look, seen.look)
    assert seen.plate.text == "AB123CD"
    here = Matcher.load(tmp_path, weights).compare(seen.look, seen.look)
    assert there.similarity == pytest.approx(here.similarity, abs=0.01)
