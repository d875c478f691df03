from dataclasses import asdict, replace

import numpy as np
import pytest

from ml.segments import folds, model, quality, segmenter, train_loop, training, warm_start
from ml.segments.arrays import Truth
from tests.ml.segments.scenes import HOOD, LEFT, NAMES, RIGHT, example

OLD = [replace(example(seed), damage=None) for seed in range(8)]
NEW = replace(example(8), damage=None)


def fit(where, examples, start=None):
    """The model, and its out-of-fold readings by example."""
    readings = {}
    keep = readings.__setitem__
    return training.fit(examples, names=NAMES, seed=0, start=start, out_of_fold=keep, **where), readings


def plan(fitted, added, *, names=NAMES, old=OLD, read=()):
    new = range(len(old), len(old) + len(added))
    return warm_start.plan(fitted, [*old, *added], names=names, new=new, read=read)


def relabelled(each, before, after):
    mask = np.where(each.parts.load() == before, after, each.parts.load()).astype(np.uint8)
    return replace(each, parts=Truth(lambda: mask, each.parts.classes | {after}))


@pytest.fixture(scope="module")
def first(where, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folds, "FOLDS", 2)
        fitted, readings = fit(where, OLD)
    fitted.save(folder := tmp_path_factory.mktemp("first"))
    return model.load(folder, **where), readings


def test_a_new_label_is_learned_and_saved(first, where, tmp_path, monkeypatch):
    monkeypatch.setattr(segmenter, "TUNING_STEPS", 14)
    monkeypatch.setattr(train_loop, "TUNING_RATE", 1)
    green = NEW.photo.load().copy()
    green[NEW.parts.load() == HOOD] = 20, 170, 160
    added = replace(NEW, photo=replace(NEW.photo, key="green", load=lambda: green))
    fit(where, [*OLD, added], plan(first[0], [added]))[0].save(tmp_path)

    def score(fitted, each):
        parts = fitted.read(each.photo).parts
        return quality.miou(parts.classes[parts.ids], each.parts.load())

    tuned = model.load(tmp_path, **where)
    assert score(tuned, added) > 0.75 > score(first[0], added)
    assert score(tuned, example(50)) > 0.75


def test_what_reads_out_of_fold_learns_nothing_new(first, where):
    added = replace(NEW, claim=OLD[3].claim)
    tuned, readings = fit(where, [*OLD, added], plan(first[0], [added], read=[0]))
    assert readings.pop(0) is None
    for index in range(1, 8):
        now, before = readings[index], first[1][index]
        np.testing.assert_equal(asdict(now.parts), asdict(before.parts))
        np.testing.assert_allclose(now.unexpected.heat, before.unexpected.heat, atol=1)
    its_fold = {"parts": first[0].layers["parts"].folds[added.claim]}
    untuned = first[0].reading(added.photo, first[0].segment(added.photo, its_fold), its_fold)
    np.testing.assert_equal(asdict(readings[8]), asdict(untuned))
    assert tuned.layers["parts"].segmenter.tuned


def test_growth_adds_up_over_warm_starts(first, where, tmp_path):
    more = [replace(example(seed), damage=None) for seed in (8, 9, 10)]
    assert plan(first[0], more) is None
    fit(where, OLD + more[:1], plan(first[0], more[:1]))[0].save(tmp_path)
    tuned = model.load(tmp_path, **where)
    assert plan(tuned, more[1:2], old=OLD + more[:1])
    assert plan(tuned, more[1:], old=OLD + more[:1]) is None


def test_a_class_of_which_it_has_seen_no_example_starts_afresh(first):
    assert plan(first[0], [relabelled(NEW, 99, 50)])
    assert plan(first[0], [relabelled(NEW, HOOD, 50)]) is None


def test_names_that_no_longer_mirror_each_other_start_afresh(first):
    assert plan(first[0], [NEW], names=NAMES | {LEFT: "lamp", RIGHT: "indicator"}) is None


def test_a_photo_that_joins_claims_of_two_folds_starts_afresh(first):
    known = first[0].layers["parts"].folds
    other = next(each for each in OLD if known[each.claim] != known[OLD[0].claim])
    assert plan(first[0], [replace(other, claim=OLD[0].claim)]) is None


def test_a_copy_of_a_photo_in_a_new_claim_is_read_by_the_head_that_never_saw_it():
    assert folds.unseen([OLD[0], replace(OLD[0], claim="new")], {OLD[0].claim: 2}) == [2, 2]


def test_a_new_layer_is_trained_beside_the_one_that_goes_on_and_every_photo_is_read_again(
    first, where, monkeypatch
):
    monkeypatch.setattr(train_loop, "steps_for", lambda photos: 1)
    added = [replace(example(seed), parts=None) for seed in (8, 9, 10)]
    fitted, readings = fit(where, OLD + added, plan(first[0], added, read=range(8)))
    assert fitted.layers["parts"].segmenter is first[0].layers["parts"].segmenter
    assert [bool(readings[index].damage) for index in range(11)] == [True] * 11
