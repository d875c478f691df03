from pathlib import Path

import cv2
import numpy as np
import pytest
import timm
import torch

from benchmarks.vehicles import augmentations as alter
from ml.runtime.placement import placed
from ml.vehicles.photo import Box, Photo
from ml.vehicles.spoof import texture
from ml.vehicles.spoof.detector import Detector, fit
from ml.vehicles.spoof.traces import Measures, Traces, measure
from tests.ml.vehicles.scenes import ODD, scene

SCENE = scene()
CAR = Box(0.15, 0.2, 0.85, 0.85)


@pytest.fixture(autouse=True, scope="module")
def _untrained_network():
    torch.manual_seed(0)
    network = timm.create_model("resnet18", features_only=True, out_indices=(1, 2))
    placed(network, quantise=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(texture, "_network", lambda weights: network)
        yield


def kind(pixels):
    return Detector().predict(measure(Photo(pixels), weights=Path())).kind


def rng(seed=0):
    return np.random.default_rng(seed)


def striped(pixels, period=3.3, depth=(0.1, 0.1, 0.1)):
    y, x = np.mgrid[: pixels.shape[0], : pixels.shape[1]].astype(np.float32)
    wave = np.sin(2 * np.pi * (x + 0.03 * y) / period)[..., None]
    return alter.levels(pixels * (1 + np.float32(depth) * wave))


def pasted(part, background, box=CAR):
    pixels = background.copy()
    box.cut(pixels)[:] = box.cut(part)
    return pixels


def framed(colour):
    slant = cv2.getRotationMatrix2D((400, 300), 4, 0.75)
    return alter.noisy(cv2.warpAffine(SCENE, slant, (800, 600), borderValue=(colour,) * 3), 2, rng())


def faded(sigma):
    return alter.noisy(cv2.GaussianBlur(SCENE, (0, 0), sigma) * 0.75 + 30, 3, rng())


REAL = {
    "as taken": lambda: SCENE,
    "heavy JPEG": lambda: alter.jpeg(SCENE, 15),
    "enlarged": lambda: alter.jpeg(alter.resized(SCENE, 2.5)),
    "cheap phone on a dull day": lambda: alter.cheap(alter.exposed(SCENE, 0.85), rng()),
    "plainly blurred": lambda: faded(6),
    "a grille": lambda: pasted(striped(SCENE, 6), SCENE, Box(0.35, 0.35, 0.65, 0.65)),
    "a fence behind": lambda: pasted(SCENE, striped(SCENE, 6)),
    "a thin white border": lambda: pasted(SCENE, np.full_like(SCENE, 255), Box(0.04, 0.04, 0.96, 0.96)),
}
RECAPTURED = {
    "pixel grid": lambda: alter.jpeg(striped(SCENE)),
    "a grid that only the full size shows": lambda: striped(alter.resized(SCENE, 4), 2.1),
    "colour moire": lambda: striped(SCENE, 20, (0.1, -0.07, 0.1)),
    "bezel": lambda: framed(20),
    "paper margin": lambda: framed(235),
    "soft, grainy and faded": lambda: faded(1.8),
}


@pytest.mark.parametrize("name", REAL)
def test_a_first_hand_photo_passes(name):
    assert kind(REAL[name]()) == ""


@pytest.mark.parametrize("name", RECAPTURED)
def test_each_trace_of_recapture_is_enough(name):
    assert kind(RECAPTURED[name]()) == "recapture"


@pytest.mark.parametrize("seed", range(5))
def test_a_screenshot_is_caught_after_a_chat_app_shrinks_it(seed):
    assert kind(alter.jpeg(alter.resized(alter.screenshot(SCENE, rng(seed)), 0.6), 60)) == "screenshot"


@pytest.mark.parametrize("name", ODD)
def test_any_picture_can_be_measured(name):
    assert np.isfinite(measure(Photo(ODD[name]), weights=Path()).features).all()


def examples(count, seed=0, weave=0, **means):
    usual = Measures(grid=0.7, softness=0.5, grain=0.2, edge_grain=0.2, black=10, white=230)._replace(**means)
    spread = Measures(grid=0.05, softness=0.08, grain=0.05, edge_grain=0.05, black=4, white=4)
    weaves = np.where(np.arange(texture.FEATURES) < 20, weave - 3, -3)
    rows = rng(seed).normal(
        [*usual, *weaves], [*spread, *[0.1] * len(weaves)], (count, len(usual) + len(weaves))
    )
    return [Traces(row.astype(np.float32)) for row in rows]


def trained(real, spoofs):
    groups = [str(n // 2) for n in range(len(real) + len(spoofs))]
    return fit(real + spoofs, [False] * len(real) + [True] * len(spoofs), groups, seed=0)


def flagged(detector, traces):
    return np.mean([detector.predict(each).flagged for each in traces])


@pytest.mark.parametrize("trace", [{"black": 90}, {"weave": -0.3}])
def test_training_learns_a_trace_that_the_rules_miss_and_survives_saving(tmp_path, trace):
    trained(examples(100), examples(40, 1, **trace)).save(tmp_path)
    detector, unseen = Detector.load(tmp_path), examples(100, 2, **trace)
    assert flagged(Detector(), unseen) == 0
    assert flagged(detector, unseen) > 0.9
    assert flagged(detector, examples(200, 3)) <= 0.02
    assert flagged(detector, examples(10, 4, grid=3)) == 1


def test_training_never_learns_that_a_better_camera_is_a_spoof():
    detector = trained(examples(100), examples(40, 1, softness=0.1))
    assert flagged(detector, examples(100, 2, softness=0.1)) <= 0.02


def test_training_raises_the_threshold_for_cameras_that_the_rules_distrust():
    real = examples(200, softness=1.05)
    assert flagged(Detector(), real) > 0.1
    assert flagged(trained(real, examples(20, 1, grid=3)), real) <= 0.02


def test_a_screenshot_approved_by_mistake_does_not_switch_the_check_off():
    detector = trained(examples(20) + examples(1, drawn=0.9, inset=1), examples(20, 1, grid=3))
    assert flagged(detector, examples(10, 2, grid=3)) == 1


@pytest.mark.parametrize("spoofs", [0, 5])
def test_too_few_examples_leave_the_rules_as_they_are(spoofs):
    assert trained(examples(100), examples(spoofs, 1, black=90)) == Detector()
