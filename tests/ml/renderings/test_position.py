from dataclasses import fields, replace

import numpy as np
import pytest

from ml.progress import silent
from ml.renderings.acquisition import SAME_FAULT
from ml.renderings.learner import Rendering, Scores
from ml.renderings.position import sample
from tests.ml.renderings import studio


def test_faults_are_found_and_black_paint_is_not_one(model, fresh):
    assert any(sum(car.paint) < 100 and not car.fault for car in fresh)
    assert (studio.forwarded(model, studio.renderings(fresh)) == studio.truth(fresh)).all()


def test_a_kind_of_fault_that_nobody_labelled_is_found(learner, pool, fresh):
    labels = {i: label for i, label in studio.labels(pool, 72).items() if pool[i].fault != "black door"}
    model = learner.fit(studio.renderings(pool), labels, seed=0)
    assert studio.forwarded(model, [car.rendering for car in fresh if car.fault == "black door"]).all()


def test_heat_and_box_land_on_the_fault(model, fresh):
    faulty = [car for car in fresh if car.fault]
    scores = model.score(studio.renderings(faulty))
    for car, heat, box in zip(faulty, scores.heat, scores.box, strict=True):
        left, top, right, bottom = studio.FAULTS[car.fault]
        row, column = np.unravel_index(heat.argmax(), heat.shape)
        assert left - 8 <= (column + 0.5) * 224 / heat.shape[1] <= right + 8
        assert top - 8 <= (row + 0.5) * 168 / heat.shape[0] <= bottom + 8
        assert box * [224, 168, 224, 168] == pytest.approx(studio.FAULTS[car.fault], abs=24)


def test_signatures_group_one_fault_across_paints(model, fresh):
    faulty = [car for car in fresh if car.fault]
    signature = model.score(studio.renderings(faulty)).signature.astype(np.float32)
    kind = np.array([car.fault for car in faulty])
    assert np.linalg.norm(signature, axis=1) == pytest.approx(1, abs=1e-2)
    assert ((signature @ signature.T >= SAME_FAULT) == (kind[:, None] == kind)).all()


def test_the_nearest_ok_is_another_labelled_rendering_in_the_same_paint(model, pool):
    ok = {car.rendering.key: car for car in pool[:45] if not car.fault}
    red = [car for car in pool[:45] if car.paint == studio.PAINTS[0]]
    nearest = model.score(studio.renderings(red)).nearest_ok
    assert all(key != car.rendering.key for car, key in zip(red, nearest, strict=True))
    assert np.mean([ok[key].paint == studio.PAINTS[0] for key in nearest]) > 0.7


@pytest.mark.parametrize("news", [{"paint": (40, 190, 60)}, {"spokes": True}])
def test_a_new_paint_or_wheel_is_unfamiliar(model, news):
    random = np.random.default_rng(2)
    assert model.score([studio.draw(random, **news).rendering for _ in range(8)]).unfamiliar.mean() > 0.8


def test_ordinary_faults_are_not_unfamiliar(model, fresh):
    assert not model.score(studio.renderings(fresh)).unfamiliar.any()


def test_wrong_labels_are_disputed_even_with_a_twin_in_the_pool(learner, pool):
    twin = pool[0].rendering
    labels = studio.labels(pool, 45) | {0: False, 1: True, len(pool): False}
    model = learner.fit([*studio.renderings(pool), Rendering(twin.key, twin.load)], labels, seed=0)
    assert (studio.forwarded(model, studio.renderings(pool[:45])) == studio.truth(pool[:45])).all()


def test_a_score_does_not_depend_on_the_rest_of_the_call(model, pool):
    together = model.score(studio.renderings(pool)).p_defective
    for index in (0, 1, 100):
        assert model.score([pool[index].rendering]).p_defective[0] == pytest.approx(together[index], abs=1e-4)


def test_a_saved_model_and_a_refitted_one_score_the_same(learner, model, pool, fresh, tmp_path):
    model.save(tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}
    expected = model.score(studio.renderings(fresh))
    for other in (
        learner.load(tmp_path),
        learner.fit(studio.renderings(pool), studio.labels(pool, 45), seed=0),
    ):
        scores = other.score(studio.renderings(fresh))
        assert other.threshold == model.threshold
        for field in fields(Scores):
            np.testing.assert_array_equal(getattr(scores, field.name), getattr(expected, field.name))


def test_with_no_labels_outliers_come_first_and_ok_ones_turn_up_early(learner):
    cars = studio.cars(120, seed=3, every=20)
    order = learner.first_order(studio.renderings(cars), seed=0)
    assert sorted(order) == list(range(120))
    assert {cars[index].fault for index in order[:3]} == set(studio.FAULTS)
    assert not studio.truth(cars)[order[3]]


def test_a_new_render_is_not_predicted_from_its_own_earlier_one(model, pool):
    def tile_error(rendering):
        seen = sample.read(model.backbone.cache, model.camera, model.tiling, [rendering], silent)
        return float(model.expectation.deviation(seen).tile_error.mean())

    reference = next(car.rendering for car in pool if car.rendering.key in model.expectation.keys)
    again = Rendering("0" * 64, reference.load)
    assert tile_error(replace(again, twins=[reference.key])) == pytest.approx(tile_error(reference), rel=1e-3)
    assert tile_error(again) < 0.8 * tile_error(reference)
