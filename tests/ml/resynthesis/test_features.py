import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from ml.progress import silent
from ml.resynthesis import crops, faults, mistakes, novelty
from ml.resynthesis.ensemble import Ensemble, Hyperparameters, TabularDataset
from ml.runtime.device import device
from ml.segments import folds, model, training
from ml.segments.arrays import UNKNOWN, Output
from tests.ml.segments.conftest import where  # noqa: F401
from tests.ml.segments.scenes import NAMES, example


def shifted(seed, *, dented=True):
    """Someone else's segmenter puts each border two pixels to the right, and doubts both sides alike."""
    each, classes = example(seed), (0, *NAMES)
    pixels, mask = each.photo.load().copy(), each.parts.load()
    if not dented:
        pixels[each.damage.load() > 0] = (172, 22, 32)
    votes = [[np.roll(mask, step, axis=1) == value for value in classes] for step in range(-1, 6)]
    output = Output(np.mean(votes, axis=0, dtype=np.float32), classes)
    photo = replace(each.photo, key=f"{seed} {dented}", load=lambda: pixels, external=lambda: output)
    return replace(each, photo=photo)


def with_detector(examples, resources):
    """Damage is labelled, but has no segmenter that would explain regions away."""
    bare = training.fit([], names=NAMES, seed=0, external=True, **resources)
    layer = replace(bare.layers["parts"], folds=folds.assign(examples, "parts", 0))
    bare = replace(bare, layers={"parts": layer})
    return training.fit_detector(bare, examples, "features", seed=0, progress=silent)


@pytest.fixture(scope="module")
def fitted(where):  # noqa: F811
    """Every training photo has a dent, and people have labelled it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(novelty, "CROPS", 40)
        for module in (mistakes, novelty):
            patch.setattr(module, "HYPERPARAMETERS", replace(module.HYPERPARAMETERS, steps=60, rate=0.02))
        return with_detector([shifted(seed) for seed in range(9)], where)[0]


def test_labelled_damage_is_not_learned_as_normal(fitted):
    dent = shifted(50).damage.load() > 0
    dented, sound = (fitted.read(shifted(50, dented=each).photo).unexpected for each in (True, False))
    assert (dented.regions[dent] > 0).mean() > 0.5
    assert not sound.regions[dent].any()


def test_the_photo_tells_on_which_side_of_a_border_the_segmenter_errs(fitted):
    each = shifted(51, dented=False)
    reading = fitted.read(each.photo)
    wrong, entropy = (
        reading.parts.classes[reading.parts.ids] != each.parts.load(),
        reading.parts.measures["entropy"],
    )
    near = entropy > 0
    assert roc_auc_score(wrong[near], reading.unexpected.heat[near]) > 0.9
    assert roc_auc_score(wrong[near], entropy[near]) < 0.8


def test_a_model_saved_before_there_was_a_detector_still_reads(fitted, where, tmp_path):  # noqa: F811
    replace(fitted, detector=None).save(tmp_path)
    saved = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(
        json.dumps({k: saved[k] for k in ("format", "external", "thresholds")})
    )
    reading = model.load(tmp_path, **where).read(shifted(50).photo)
    assert reading.parts
    assert reading.unexpected is None


def test_a_training_photo_is_scored_by_the_networks_that_left_out_its_claim(where):  # noqa: F811
    examples = [shifted(seed) for seed in range(3)]
    trained, scores = with_detector(examples, where)
    for index, each in enumerate(examples):
        seen = trained.backbone, each.photo, each.photo.external()
        members = [trained.detector.method.score(*seen, fold) for fold in range(3)]
        nearest = np.argmin([np.abs(member - scores[index]).mean() for member in members])
        assert nearest == trained.layers["parts"].folds[each.claim]


def test_two_labelled_photos_train_no_detector(where):  # noqa: F811
    assert with_detector([shifted(0), shifted(1)], where)[0].detector is None


def test_an_unknown_method_is_refused_before_any_training():
    with pytest.raises(ValueError, match="features, paper"):
        training.fit([], names=NAMES, cache=None, weights=None, seed=0, method="guess")


def test_a_member_of_an_ensemble_knows_nothing_of_its_own_fold():
    folds = torch.arange(600, device=device()) % 2
    features = torch.randn(600, 3, generator=torch.Generator().manual_seed(0)).to(device())
    rows = TabularDataset(features, ((features[:, 0] > 0) == folds).long(), features.new_ones(600), folds)
    ensemble = Ensemble.fit(
        rows, Hyperparameters(4, 40, 0.05, 0, 0, 0.1), np.random.default_rng(0), "", silent
    )
    probe = features.new_tensor([[2.0, 0, 0]])
    assert ensemble.log_odds(probe, 0) > 1 > -1 > ensemble.log_odds(probe, 1)


@pytest.mark.parametrize("fault", faults.FAULTS)
def test_a_fault_changes_the_car_where_it_is_labelled_and_spares_real_damage(fault, monkeypatch):
    monkeypatch.setattr(faults, "FAULTS", {fault: 1})
    monkeypatch.setattr(crops, "_photographed", lambda picture, random: picture * 255)
    shown = np.full((crops.SIDE, crops.SIDE), crops.CAR, np.uint8)
    shown[:30], shown[-30:] = crops.SURROUNDINGS, UNKNOWN
    photo = np.where(shown == crops.CAR, 120, 30).astype(np.uint8)[..., None].repeat(3, axis=2)
    windows = [photo / np.float32(255), *[np.full(photo.shape, 0.9, np.float32)] * 3]
    monkeypatch.setattr(crops, "_cut", lambda *_: (windows.pop(0), shown.copy()))
    crop = crops.with_faults(photo, shown, np.random.default_rng(1))
    change = np.abs(crop.pixels - photo).mean(axis=2)
    assert change[crop.content == crops.FIRST_FAULT].mean() > 3 > 1 > change[crop.content == crops.CAR].mean()
    assert (crop.content == shown)[shown != crops.CAR].all()
