import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from ml.cache import FeatureCache
from ml.segments import bootstrap, correction, evidence, meta_classifier, model, training
from ml.segments.arrays import Output, Truth
from ml.segments.training import OutOfFoldPrediction
from tests.ml.segments.scenes import NAMES, example


def speckled(seeds):
    return [replace(example(seed, speckled=True), damage=None) for seed in seeds]


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    """Nothing can be downloaded to the weights' folder, as it is a file."""
    folder = tmp_path_factory.mktemp("judging")
    (folder / "weights").touch()
    return {"cache": FeatureCache(folder / "cache", 10**9), "weights": folder / "weights"}


@pytest.fixture(scope="module")
def fitted(offline, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(meta_classifier, "MAX_TREES", 20)
        training.fit(speckled(range(21)), names=NAMES, seed=0, **offline).save(folder)
    return model.load(folder, **offline)


def test_the_specks_of_someone_elses_segmenter_are_doubted_and_corrected(fitted):
    parts = fitted.read(speckled([50])[0].photo).parts
    specks, large = parts.classes == 77, np.bincount(parts.ids.ravel()) > 100
    assert parts.uncertainty[specks].min() > fitted.thresholds["doubtful"] > parts.uncertainty[large].max()
    assert (parts.corrected[specks] == parts.removed[specks]).all()
    assert (parts.corrected[large] == parts.classes[large]).all()
    assert "gradient" not in parts.measures


def test_without_weights_someone_elses_segmenter_is_scored_but_has_no_detector(fitted):
    assert fitted.read(speckled([50])[0].photo).unexpected is None


def test_the_evidence_shows_what_the_meta_classifier_and_correction_achieve(fitted):
    examples = [replace(e, photo=replace(e.photo, size=(4000, 3000))) for e in speckled(range(50, 56))]
    figures = json.loads(json.dumps(evidence.evaluate(fitted, examples), allow_nan=False))
    (default,) = (row for row in figures["auroc"] if row["default"])
    assert len(figures["auroc"]) == 9
    assert default["auroc"][0] > 0.95 > figures["auroc"][-1]["auroc"][0]
    assert figures["delta_miou"]["mean"][1] > 0.1
    assert figures["delta_miou"]["worse_share"] == 0
    assert (figures["wrong_classes"]["raw"][0], figures["wrong_classes"]["corrected"][0]) == (1, 0)
    assert figures["class_iou"]["77"] == 0
    assert figures["quality_by_score"]["precision"][0] > figures["quality_by_score"]["precision"][-1]
    assert [row["group"] for row in figures["breakdown"]][::2] == ["whole car", "over 4 MP"]


@pytest.mark.parametrize("photos", [0, 1])
def test_too_few_photos_give_no_figures(fitted, photos):
    figures = evidence.evaluate(fitted, speckled(range(50, 50 + photos)))
    assert figures["photos"] == photos
    assert not any(figures[key] for key in ("miou", "damage_iou", "auroc", "delta_miou", "wrong_classes"))


def test_without_labels_confidence_ranks_the_segments_and_nothing_is_corrected(offline):
    fitted = training.fit([], names=NAMES, seed=0, external=True, **offline)
    sure = np.float32([0.99, 0.1, 0.6]).repeat(16)[:, None].repeat(64, axis=1)
    photo = replace(example(0).photo, external=lambda: Output(np.stack([sure, 1 - sure]), (4, 9)))
    parts = fitted.read(photo).parts
    assert 0 < parts.uncertainty[0] < parts.uncertainty[1] < 0.5 < parts.uncertainty[2] < 1
    assert (parts.corrected == parts.classes).all()
    assert fitted.read(replace(photo, external=None)).parts is None


def scored(speck_is_real, uncertainty):
    predicted = np.uint8([[1] * 10 + [2] + [1] * 10])
    truth = Truth(lambda: predicted if speck_is_real else np.ones_like(predicted), frozenset({1, 2}))
    prediction = OutOfFoldPrediction.of(
        Output(np.float32([predicted == 1, predicted == 2]), (1, 2)), truth, 0
    )
    return prediction.segments, np.array([0, uncertainty, 0]), prediction.truth


def test_the_correction_threshold_takes_the_gain_that_harms_few_photos():
    mixed = [scored(False, 0.65)] * 8 + [scored(True, 0.65)] * 2
    assert correction.thresholds([scored(False, 0.85)] * 10 + mixed)["correction"] == 0.84
    assert correction.thresholds([scored(False, 0.85)] * 10 + mixed[:8])["correction"] == 0.64
    assert correction.thresholds([scored(True, 0.85)])["correction"] == correction.OFF


def test_auroc_equals_scikit_learns_with_ties_and_repeated_draws():
    wrong, scores, drawn = np.random.default_rng(0).integers(4, size=(3, 60))
    expected = roc_auc_score(wrong > 1, scores, sample_weight=drawn)
    assert evidence.auroc(wrong > 1, scores)(drawn) == pytest.approx(expected)


def test_more_photos_of_the_same_claims_do_not_narrow_an_interval():
    values, claims = [0.1, 0.5, 0.6, 0.9], ["a", "b", "c", "d"]
    assert bootstrap.mean(values * 9, claims * 9) == pytest.approx(bootstrap.mean(values, claims))
