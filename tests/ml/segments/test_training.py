import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch

from ml.cache import FeatureCache
from ml.runtime.device import device
from ml.segments import (
    acquisition,
    backbone,
    evidence,
    head,
    model,
    quality,
    segmenter,
    train_loop,
    training,
    warm_start,
)
from ml.segments.arrays import MEASURES, UNKNOWN, Truth
from ml.segments.dataset import Batch
from tests.ml.segments.conftest import PATCH
from tests.ml.segments.scenes import HOOD, LEFT, NAMES, RIGHT, SHAPE, example

NEW = example(100)


def mask(layer):
    return layer.classes[layer.ids]


@pytest.fixture(scope="module")
def trained(where):
    """The model and its out-of-fold readings. Some photos lack a layer, and one is entirely unknown."""
    examples, readings = [example(seed) for seed in range(7)], []
    unknown = Truth(lambda: np.full(SHAPE, UNKNOWN, np.uint8), frozenset(NAMES))
    for index, change in enumerate([{"parts": None}, {"damage": None}, {"parts": unknown}]):
        examples[index] = replace(examples[index], **change)
    fitted = training.fit(examples, names=NAMES, seed=0, out_of_fold=lambda *a: readings.append(a), **where)
    return fitted, readings


@pytest.fixture
def hasty(monkeypatch, where):
    """The photos that each head is trained on, by their place among the labelled ones."""
    trained_on, train_head = [], train_loop.train_head
    monkeypatch.setattr(train_loop, "steps_for", lambda photos: 2)
    monkeypatch.setattr(
        train_loop, "train_head", lambda *a: trained_on.append(set(a[1].tolist())) or train_head(*a)
    )
    return trained_on


def test_parts_with_their_sides_and_damage_are_found_on_a_new_photo(trained, where):
    reading = trained[0].read(NEW.photo)
    assert quality.miou(mask(reading.parts), NEW.parts.load()) > 0.75
    assert quality.miou(mask(reading.damage), NEW.damage.load()) > 0.75
    assert tuple(reading.parts.measures) == MEASURES
    assert (reading.parts.likely[:, 0] == reading.parts.classes).all()
    assert reading.embedding.shape == acquisition.embed(NEW.photo, **where).shape
    assert evidence.evaluate(trained[0], [NEW, example(101)])["damage_iou"][0] > 0.6


def test_every_example_is_read_out_of_fold_once_in_both_layers(trained):
    assert [index for index, _ in trained[1]] == list(range(7))
    assert all(reading.parts.ids.shape == reading.damage.ids.shape == SHAPE for _, reading in trained[1])


def test_a_saved_model_reads_the_same_without_opening_a_cached_photo(trained, where, tmp_path):
    before = trained[0].read(NEW.photo)
    trained[0].save(tmp_path)
    after = model.load(tmp_path, **where).read(replace(NEW.photo, load=lambda: 1 / 0))
    np.testing.assert_equal(asdict(after), asdict(before))
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".safetensors"}


def test_a_model_of_the_first_format_sees_photos_as_it_was_trained_to(trained, where, tmp_path):
    trained[0].save(tmp_path)
    saved = json.loads((tmp_path / "model.json").read_text())
    first = {key: saved[key] for key in ("external", "thresholds", "detector")} | {"format": 1}
    (tmp_path / "model.json").write_text(json.dumps(first))
    (tmp_path / "features.json").write_text(json.dumps({"rare": 0, "unseen": [0, 1, 2]}))
    loaded = model.load(tmp_path, **where)
    assert (loaded.backbone.seeing.weight, loaded.detector.method.emphasis) == (0.5, 0)
    assert [len(view) for view in loaded.backbone.views(NEW.photo)] == [448 // PATCH, 336 // PATCH]
    assert (loaded.read(NEW.photo).embedding == acquisition.embed(NEW.photo, **where)).all()
    assert warm_start.plan(loaded, [NEW], names=NAMES, new=[]) is None


def test_a_head_says_the_same_everywhere_at_once_as_point_by_point():
    generator = torch.Generator().manual_seed(0)
    patches = torch.randn(5, 5, head.FEATURES, generator=generator)
    thumbnail = torch.randint(90, (24, 24, 3), dtype=torch.uint8, generator=generator)
    network, points = head.Head(4), head.grid(24).view(1, -1, 2)
    logits, features = network(patches[None], points, head.contrasts(thumbnail[None], points))
    expected = logits.view(24, 24, 4), features.norm(dim=-1).view(24, 24)
    torch.testing.assert_close(network.everywhere(patches, head.all_contrasts(thumbnail)), expected)


def test_photos_in_a_batch_get_the_features_that_they_would_alone(where, tmp_path, monkeypatch):
    alone, together = (backbone.Backbone(FeatureCache(tmp_path / n, 10**8), tmp_path) for n in "ab")
    photos = [example(seed).photo for seed in range(3)]
    monkeypatch.setattr(backbone, "batches", lambda photos: [photos])
    together.precompute(photos)
    for photo in photos:
        cached = together.views(replace(photo, load=lambda: 1 / 0))
        torch.testing.assert_close(cached, alone.views(photo), atol=0.03, rtol=0)


def test_no_head_reads_a_claim_or_a_copy_of_a_photo_that_it_trained_on(where, hasty, monkeypatch):
    examples = [replace(example(seed), damage=None) for seed in (0, 1, 2, 2, 3)]
    examples = [replace(each, claim=claim) for each, claim in zip(examples, "aabcd", strict=True)]
    readers, output = [], model.ClaimsModel.output
    monkeypatch.setattr(
        model.ClaimsModel, "output", lambda *a: readers.append((a[2].key, a[3])) or output(*a)
    )
    training.fit(examples, names=NAMES, seed=0, out_of_fold=lambda *_: None, **where)
    trained_on = {"0": {2, 3, 4}, "1": {2, 3, 4}, "2": {0, 1, 4}, "3": {0, 1, 2, 3}}
    assert {key for key, _ in readers} == trained_on.keys()
    assert all(hasty[head] == trained_on[key] for key, head in readers)


def test_three_photos_of_one_claim_train_seventy_classes_but_get_no_out_of_fold_reading(where, hasty):
    names, readings = {value: f"part {value}" for value in [*range(1, 70), RIGHT]}, []
    examples = [example(seed) for seed in range(3)]
    examples = [replace(e, claim="one", parts=Truth(e.parts.load, frozenset(names))) for e in examples]
    examples[0] = replace(examples[0], damage=None)
    fitted = training.fit(examples, names=names, seed=0, out_of_fold=lambda _, r: readings.append(r), **where)
    assert not readings
    reading = fitted.read(NEW.photo)
    assert reading.parts.likely.shape[1] == 5
    assert reading.learned == {"parts": (0, HOOD, LEFT, RIGHT)}
    assert reading.damage is None


def test_the_seed_fixes_the_model(where, hasty):
    if device().type == "cuda":
        pytest.skip("CUDA sums these gradients in no fixed order.")
    examples = [replace(example(seed), damage=None, claim="one") for seed in range(3)]
    first, second = (training.fit(examples, names=NAMES, seed=5, **where).read(NEW.photo) for _ in range(2))
    np.testing.assert_equal(asdict(first), asdict(second))


def test_background_does_not_teach_against_a_class_that_nobody_looked_for():
    def loss(predicted, true, unannotated):
        batch = Batch(None, None, None, torch.tensor([[true]]), torch.ones(1, 1), torch.tensor([unannotated]))
        return train_loop.loss(20 * torch.eye(3)[predicted].view(1, 1, 3), batch)

    assert loss(predicted=2, true=0, unannotated=[False, False, True]) < 0.01
    assert loss(predicted=1, true=0, unannotated=[False, False, True]) > 10
    assert loss(predicted=2, true=1, unannotated=[False, False, True]) > 10
    assert loss(predicted=2, true=0, unannotated=[False, False, False]) > 10


def test_a_mirrored_batch_swaps_sides_in_its_labels_and_in_what_was_looked_for():
    points, unannotated = torch.tensor([[[0.5, 0.25]]]), torch.tensor([[False, False, True]])
    batch = Batch(None, torch.zeros(1, 2, 2, 3), points, torch.tensor([[1]]), None, unannotated)
    mirrored = train_loop.mirrored(batch, torch.tensor([0, 2, 1]))
    assert mirrored.points.tolist() == [[[-0.5, 0.25]]]
    assert (mirrored.channels.tolist(), mirrored.unannotated.tolist()) == ([[2]], [[False, True, False]])


def test_sides_in_another_language_are_learned_without_swapping(where):
    names = {HOOD: "Haube", LEFT: "Licht links", RIGHT: "Licht rechts"}
    examples = [replace(example(seed), damage=None, claim="one") for seed in range(5)]
    reading = training.fit(examples, names=names, seed=0, **where).read(NEW.photo)
    assert quality.miou(mask(reading.parts), NEW.parts.load()) > 0.75


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["hood", "front_left_door", "Front right door"], {1: 2, 2: 1}),
        (["mirrorLeft", "mirrorRight", "LH sill", "RH sill"], {0: 1, 1: 0, 2: 3, 3: 2}),
        (["left door", "right door", "left filler cap"], None),
        (["bright trim", "hood"], None),
    ],
)
def test_sides_are_swapped_only_when_each_has_its_twin(names, expected):
    assert segmenter.flip_pairs(dict(enumerate(names))) == expected
