import cv2
import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from ml.renderings import learners
from ml.renderings.learner import Rendering
from ml.renderings.position import learner as position
from tests.ml.renderings import studio

SIX_LABELS = {0: True, 3: True, 6: True, 1: False, 2: False, 4: False}


def shifted(cars, seed):
    random = np.random.default_rng(seed)
    return [
        studio.rendering(np.roll(car.rendering.load(), random.integers(-5, 6, 2), (0, 1))) for car in cars
    ]


def test_a_camera_that_shakes_is_followed(learner, pool, fresh):
    model = learner.fit(shifted(pool[:90], 0), studio.labels(pool, 45), seed=0)
    assert (studio.forwarded(model, shifted(fresh, 1)) == studio.truth(fresh)).mean() > 0.95


def test_a_camera_that_moves_after_training_is_followed_and_so_is_the_box(model, fresh):
    moved = [studio.rendering(np.roll(car.rendering.load(), 16, 1)) for car in fresh]
    scores = model.score(moved)
    assert ((scores.p_defective >= model.threshold) == studio.truth(fresh)).mean() > 0.95
    still = model.score([fresh[0].rendering]).box[0]
    assert scores.box[0] - still == pytest.approx([16 / 224, 0, 16 / 224, 0], abs=0.01)


def test_images_with_no_common_frame_still_give_a_model_that_learns(cache, tmp_path, monkeypatch):
    # An untrained network stands in for the download: it still tells red from grey.
    torch.manual_seed(0)
    monkeypatch.setattr("ml.weights.fetch", lambda name, folder, *_: folder / name)
    (tmp_path / "resnet18").mkdir()
    save_file(timm.create_model("resnet18").state_dict(), tmp_path / "resnet18/model.safetensors")
    random = np.random.default_rng(0)
    images = []
    for index in range(70):
        image = cv2.resize(random.integers(256, size=(9, 12), dtype=np.uint8), (224, 168))[..., None].repeat(
            3, 2
        )
        cv2.circle(
            image, random.integers(20, 150, 2).tolist(), 14, (255, 0, 0) if index % 2 else (99, 99, 99), -1
        )
        images.append(studio.rendering(image))
    learner = learners.create("position", cache=cache, weights=tmp_path)
    learner.fit(images[:40], {i: i % 2 == 1 for i in range(30)}, seed=0).save(tmp_path)
    model = learner.load(tmp_path)
    assert model.appearance
    assert (studio.forwarded(model, images[40:]) == np.arange(30) % 2).mean() > 0.9


def test_ten_images_of_mixed_sizes_and_six_labels_are_enough(learner, pool):
    sizes = [(224, 168), (1920, 1080), (300, 900), (448, 336), (112, 84)] * 2
    images = [studio.rendering(cv2.resize(pool[i].rendering.load(), size)) for i, size in enumerate(sizes)]
    assert sorted(learner.first_order(images, seed=0)) == list(range(10))
    scores = learner.fit(images, SIX_LABELS, seed=0).score(images)
    assert ((scores.p_defective > 0) & (scores.p_defective < 1)).all()


@pytest.mark.parametrize("size", [(1, 1), (60, 80)])
def test_one_blank_image_many_times_with_both_labels_gives_finite_scores(learner, size):
    images = [studio.rendering(np.zeros((*size, 3), np.uint8))] * 10
    assert sorted(learner.first_order(images, seed=0)) == list(range(10))
    scores = learner.fit(images, SIX_LABELS, seed=0).score(images)
    assert np.isfinite([scores.p_defective, scores.margin, scores.uncertainty]).all()
    assert np.isfinite(scores.signature).all()
    assert set(scores.nearest_ok) == {""}


def test_labels_of_one_class_are_refused(learner, pool):
    with pytest.raises(ValueError, match="3 ok and 3 defective"):
        learner.fit(studio.renderings(pool), dict.fromkeys(range(10), False), seed=0)


def test_retraining_opens_no_image(learner, model, pool):
    closed = [Rendering(car.rendering.key, lambda: pytest.fail("opened")) for car in pool]
    learner.fit(closed, studio.labels(pool, 60), seed=0).score(closed)


def test_a_large_pool_is_sampled_and_keeps_its_labels(learner, pool, monkeypatch):
    monkeypatch.setattr(position, "MAX_UNLABELLED", 10)
    model = learner.fit(studio.renderings(pool), studio.labels(pool, 45), seed=0)
    assert len(model.defective) == 45
    assert len(model.expectation.keys) <= 30 + 10


def test_progress_can_cancel_a_fit(learner, pool):
    def cancel(stage, done, total):
        assert 0 <= done <= total
        if stage == "Learning what ok looks like":
            raise InterruptedError

    with pytest.raises(InterruptedError):
        learner.fit(studio.renderings(pool), studio.labels(pool, 45), seed=0, progress=cancel)
