from dataclasses import replace

import numpy as np
import pytest

from ml.cache import FeatureCache
from ml.progress import silent
from ml.resynthesis.method import TrainingSample
from ml.resynthesis.paper import dissimilarity, method, sizes
from ml.resynthesis.paper.inputs import Squares
from ml.resynthesis.paper.method import Paper
from ml.segments import model, training
from ml.segments.arrays import UNKNOWN, Output, Photo, Truth
from tests.ml.segments import scenes

CLASSES = (0, 4, 200)
COLOURS = np.array([(30, 60, 200), (200, 30, 30), (230, 220, 20)], np.uint8)
TINY = sizes.Size(
    32, 8, 8, gan_steps=50, warm_up=0.5, generator_rate=1e-2, detector_steps=60, detector_rate=3e-3
)


def sample(seed):
    """A chequerboard in which each class has its colour."""
    channels = np.random.default_rng(seed).integers(3, size=(2, 2)).repeat(24, axis=0).repeat(32, axis=1)
    output = Output(np.eye(3, dtype=np.float32)[channels].transpose(2, 0, 1), CLASSES)
    truth = Truth(lambda: np.array(CLASSES, np.uint8)[channels], frozenset(CLASSES[1:]))
    return TrainingSample(Photo(str(seed), lambda: COLOURS[channels]), truth, None, seed % 3, lambda: output)


def fit(size, seed=0):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sizes, "for_this_machine", lambda: size)
        patch.setattr(sizes, "FULL_LENGTH_PHOTOS", 1)
        patch.setattr(dissimilarity, "BATCH", 24)
        return Paper.fit(None, [sample(index) for index in range(29)], seed=seed, progress=silent)


@pytest.fixture(scope="module")
def paper():
    return fit(TINY)


def test_the_imagined_picture_has_each_class_in_its_colour(paper):
    new = sample(100)
    imagined, photo = paper.resynthesise(new.output()), new.photo.load()
    assert np.abs(imagined[8::16, 8::16].astype(int) - photo[12::24, 16::32]).max() < 60


def test_a_place_that_contradicts_its_mask_is_dissimilar(paper):
    new = sample(100)
    pixels = new.photo.load()
    pixels[:24, 32:] = next(colour for colour in COLOURS if (colour != pixels[0, -1]).any())
    scores = paper.score(None, Photo("changed", lambda: pixels), new.output())
    assert scores[:16, 16:].mean() > 0 > max(scores[16:].mean(), scores[:16, :16].mean())


def test_a_model_loads_at_the_size_it_was_saved_at(paper, tmp_path):
    paper.save(tmp_path)
    loaded, new = Paper.load(tmp_path), sample(100)
    assert (loaded.size, loaded.unseen) == (TINY, {2})
    assert np.array_equal(*(each.score(None, new.photo, new.output()) for each in (paper, loaded)))


def test_the_seed_decides_the_model():
    brief, new = replace(TINY, gan_steps=2, detector_steps=2), sample(100)
    first, again, other = (fit(brief, seed).score(None, new.photo, new.output()) for seed in (0, 0, 1))
    assert np.abs(first - again).max() < np.abs(first - other).max() / 100


def test_the_smallest_fold_is_kept_for_the_threshold_unless_it_is_the_only_one():
    train_set, unseen = method.split([sample(seed) for seed in (0, 1, 2, 3, 5)], 0)
    assert (sorted(each.photo.key for each in train_set), unseen) == (["0", "2", "3", "5"], {1})
    train_set, unseen = method.split([sample(seed) for seed in (0, 3, 6)], 0)
    assert (len(train_set), unseen) == (3, set())


def test_labelled_damage_is_not_learned_as_normal():
    dented = replace(sample(0), damage=Truth(lambda: np.array([[2], [0]], np.uint8), frozenset({2})))
    (mask,) = Squares.of([dented], 32, silent).masks
    assert (mask == UNKNOWN).float().mean(dim=1).tolist() == [1] * 16 + [0] * 16


def test_retraining_with_the_paper_gives_readings_with_an_imagined_picture(monkeypatch, tmp_path):
    monkeypatch.setattr(sizes, "for_this_machine", lambda: TINY)
    where = {"cache": FeatureCache(tmp_path / "cache", 10**9), "weights": tmp_path / "weights"}
    examples = [replace(scenes.example(seed, speckled=True), damage=None) for seed in range(4)]
    training.fit(examples[:3], names=scenes.NAMES, seed=0, method="paper", **where).save(tmp_path / "model")
    unexpected = model.load(tmp_path / "model", **where).read(examples[3].photo).unexpected
    assert unexpected.imagined.shape == (32, 32, 3)
    assert unexpected.regions.shape == scenes.SHAPE
