"""Comparing and training, on made-up Looks in which the test decides what tells cars apart."""

import math

import numpy as np
import pytest
import torch
from torch import nn

from ml.progress import silent
from ml.runtime.device import device
from ml.vehicles.car import arcface, matching, similarities, training
from ml.vehicles.car.features import CarFeatures
from ml.vehicles.car.matching import Example, Matcher


@pytest.fixture(autouse=True)
def small_encoder(monkeypatch):
    def top(weights):
        torch.manual_seed(0)
        return nn.Sequential(nn.Conv2d(32, 32, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten()).to(device())

    monkeypatch.setattr("ml.vehicles.car.encoder.top", top)


def look(car, shot, *, turn=0.0, glare=0.0, trunk_tells=False):
    """`glare` moves the embedding along one direction, differently in each photo."""
    own, chance = np.random.default_rng(car), np.random.default_rng([car, shot + 1])
    whole = 1 + 0.2 * own.normal(size=768) + 0.5 * chance.normal(size=768)
    whole[0] += glare * chance.normal()
    trunk = own.normal(size=32) * trunk_tells + chance.normal(size=32) * (0.1 if trunk_tells else 1)
    arrays = {
        "regions": similarities.unit(whole[None]),
        "patches": (40 + 10 * chance.normal(size=(5, 64))).astype(np.int8),
        "colours": np.float32([1, 0]),
        "turn": np.float32([turn]),
        "trunk": np.tile(trunk[:, None, None], (1, 3, 3)).astype(np.float16),
    }
    return CarFeatures("front", "white", similarities.unit(whole[:256]).astype(np.float16), arrays)


def fitted(folder, cars=18, by_model=False, **traits):
    examples = [
        Example(lambda c=car, s=shot: look(c, s, **traits), *("", str(car))[:: 1 if by_model else -1])
        for car in range(cars)
        for shot in range(4)
    ]
    return matching.fit(examples, weights=folder, seed=0, progress=silent)


def margin(matcher, **traits):
    """On cars that no fit sees: the worst true pair less the best false one."""
    pairs = [
        [(look(n, 0, **traits), look(n + step, 1, **traits)) for n in range(100, 120)] for step in (0, 1)
    ]
    true, false = ([matcher.compare(a, b).similarity for a, b in kind] for kind in pairs)
    return min(true) - max(false)


def test_the_loss_adds_the_margin_to_the_angle_of_the_own_class_only():
    embeddings = torch.tensor([[math.cos(0.7), math.sin(0.7)], [1, 0]]) * 3
    own, other = 30 * math.cos(0.7 + 0.5), 30 * math.sin(0.7)
    found = arcface.loss(embeddings, torch.eye(2), torch.tensor([0, arcface.UNLABELLED]))
    assert found.item() == pytest.approx(math.log1p(math.exp(other - own)), rel=1e-4)


def test_training_draws_each_class_together():
    torch.manual_seed(0)
    top = nn.Sequential(nn.Conv2d(8, 8, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten()).to(device())
    classes = torch.arange(400) % 4
    trunks = torch.cat([torch.eye(4)[classes], torch.randn(400, 4)], dim=1)[..., None, None].repeat(
        1, 1, 3, 3
    )

    def within():
        embeddings = arcface.embed(top, trunks).cpu()
        return (embeddings @ embeddings.T)[classes[:, None] == classes].mean()

    before = within()
    arcface.train(top, trunks, [[""] * 400, list(map(str, classes.tolist()))], seed=0, progress=silent)
    assert within() > before + 0.1


@pytest.mark.parametrize("by_model", [False, True])
def test_an_encoder_that_helps_is_used_and_survives_saving(tmp_path, by_model):
    matcher = fitted(tmp_path, by_model=by_model, trunk_tells=True)
    assert margin(matcher, trunk_tells=True) > margin(Matcher(tmp_path), trunk_tells=True) + 0.02
    matcher.threshold = 0.5
    matcher.save(tmp_path)
    loaded, pair = Matcher.load(tmp_path, tmp_path), (look(1, 0), look(2, 0))
    assert (loaded.threshold, loaded.compare(*pair)) == (0.5, matcher.compare(*pair))


def test_an_encoder_that_does_not_help_is_dropped(tmp_path):
    assert fitted(tmp_path).top is None


def test_the_way_photos_of_one_car_differ_is_learnt_to_be_ignored(tmp_path):
    assert margin(fitted(tmp_path, glare=12), glare=12) > margin(Matcher(tmp_path), glare=12) + 0.02


def test_too_few_cars_teach_nothing(tmp_path):
    matcher, pair = fitted(tmp_path, cars=8, trunk_tells=True), (look(1, 0), look(2, 0))
    assert matcher.compare(*pair) == Matcher(tmp_path).compare(*pair)


def test_the_cars_held_back_are_never_trained_on_and_the_work_is_capped():
    examples = [Example(None, str(n % 300), "Saloon") for n in range(6000)]
    train_set, held = training.split(examples, seed=0)
    assert (len(train_set), len(held)) == (training.MAX_PHOTOS, training.MAX_HELD_GROUPS)
    assert not {example.identity for example in train_set} & {group[0].identity for group in held}


def test_a_change_of_angle_earns_an_allowance_but_a_mirrored_view_does_not(tmp_path):
    def similarity(*turns):
        a, b = (look(car, 0, turn=turn, glare=30) for car, turn in enumerate(turns))
        assert Matcher(tmp_path).compare(a, b) == Matcher(tmp_path).compare(b, a)
        return Matcher(tmp_path).compare(a, b).similarity

    assert similarity(0, 0) == similarity(-30, 30) < similarity(45, 90) < similarity(0, 45)
    assert similarity(0, 90) == similarity(0, 180)
