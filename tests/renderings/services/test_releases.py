"""New renders void neither the spot checks nor the labels that came before them."""

import re

import pytest

from reviewapp.projects.models import Split
from reviewapp.renderings.services import progress, superseded
from reviewapp.review import decisions, queue
from reviewapp.training.models import ModelVersion
from tests import pictures
from tests.colour_learner import ColourModel

PAGES = "/projects/cars/renderings"


@pytest.fixture
def spot_check(project, reviewer):
    def check(count, truth=pictures.truth):
        checked = []
        for _ in range(count):
            (held,) = queue.take(project=project, reviewer=reviewer, among=queue.Selection(source="audit"))
            checked.append(item := project.items.get(pk=held.item_id))
            decisions.record(item=item, reviewer=reviewer, label=truth(item.path))
        return checked

    return check


@pytest.fixture
def render_again(bring, run_jobs):
    def render(items, start=5000):
        bad = {item: pictures.truth(item.path) == "defective" for item in items}
        bring({item.path: pictures.tiny(start + n, defective=bad[item]) for n, item in enumerate(items)})
        run_jobs()

    return render


def car(project):
    return progress.by_car_model(project)[0]


def restore(project, spot_check):
    """Do the checks that the page names, and say how many they were."""
    count = int(re.search(r"at least (\d+) more spot check", car(project).evidence.missing)[1])
    spot_check(count)
    assert car(project).evidence.missing == ""
    return count


def test_new_renders_keep_the_sample_and_the_page_names_the_checks_that_cover_them(
    project, trained, spot_check, render_again, stock, run_jobs, signed_in, reviewer
):
    checked, before = spot_check(30), car(project).evidence.sample
    render_again([item for item in checked if "bad" in item.path][:2])
    evidence = car(project).evidence
    assert (len(evidence.figures), evidence.sample) == (3, before - 2)
    assert "leave out 2 renderings" in evidence.missing
    assert "Do 1 in side" in signed_in(reviewer).get(f"{PAGES}/").text
    restore(project, spot_check)

    stock(60, start=300)
    run_jobs()
    assert car(project).evidence.sample >= before - 2
    assert restore(project, spot_check) <= 3


def test_mending_the_misses_that_spot_checks_found_does_not_raise_recall(
    project, trained, spot_check, render_again, stock, retrain
):
    def recall():
        return car(project).evidence.figures[0].value

    # The model clears these, and the reviewer sees a defect in them.
    checked = spot_check(30, lambda path: "defective" if path.endswith("1.png") else pictures.truth(path))
    missed, before = [item for item in checked if item.path.endswith("1.png")], recall()
    render_again(missed)
    assert before < 0.95
    assert recall() == pytest.approx(before, abs=0.02)
    stock(6, labelled=6, start=400)
    retrain()
    assert project.scopes.get().active_version.number == 2
    assert recall() < 0.95


def test_old_spot_checks_give_no_figure_for_a_release_that_replaced_most(
    project, trained, spot_check, render_again
):
    spot_check(30)
    render_again(trained[:280])
    assert not car(project).evidence.figures
    assert 15 < restore(project, spot_check) <= 20


def test_earlier_labels_go_on_training_but_never_the_held_out_ones(
    project, stock, retrain, render_again, learner
):
    items = stock(60, labelled=60)
    retrain()
    render_again(items)
    retrain()
    first, second = ModelVersion.objects.order_by("number")
    old = {side: {item.image.sha256 for item in items if item.split == side} for side in Split}
    assert old[Split.TRAINING] < learner.pools[-1]
    assert old[Split.HELD_OUT]
    assert old[Split.HELD_OUT].isdisjoint(learner.pools[-1])
    assert second.label_count == first.label_count == len(old[Split.TRAINING])


def test_a_path_trains_with_one_image_of_each_class_and_they_are_known_as_twins(
    project, stock, retrain, render_again, learner, reviewer, monkeypatch
):
    def fit(pool, defective, **_):
        taught.update({each.key: (defective.get(n), set(each.twins)) for n, each in enumerate(pool)})
        return ColourModel(inverted=False)

    taught, items = {}, [item for item in stock(30, labelled=30) if item.split == Split.TRAINING]
    mended = next(item for item in items if item.label == "defective")
    same, unjudged, *_ = (item for item in items if item.label == "ok")
    render_again(before := [mended, same, unjudged])
    after = [project.items.get(pk=item.pk) for item in before]
    for item in after[:2]:
        decisions.record(item=item, reviewer=reviewer, label="ok")
    monkeypatch.setattr(learner, "fit", fit)
    retrain()
    old, new = ([item.image.sha256 for item in items] for items in (before, after))
    assert [taught.get(key, ["absent"])[0] for key in old] == [True, "absent", False]
    assert [taught.get(key, ["absent"])[0] for key in new] == [False, False, "absent"]
    assert taught[old[0]][1] == taught[new[0]][1] == {old[0], new[0]}


def test_earlier_held_out_labels_keep_a_worse_version_out(project, stock, retrain, render_again, learner):
    items = stock(120, labelled=120)
    retrain()
    render_again(items)
    learner.inverted = True
    retrain()
    assert "clearly below" in ModelVersion.objects.get(number=2).held_back
    assert project.scopes.get().active_version.number == 1


def test_an_earlier_image_keeps_the_label_that_stood_last(project, stock, bring, reviewer):
    undone, relabelled, back_again = items = stock(3)
    for item, label in ((undone, "ok"), (relabelled, "ok"), (back_again, "ok")):
        decisions.record(item=item, reviewer=reviewer, label=label)
    standing = decisions.record(item=relabelled, reviewer=reviewer, label="defective")
    decisions.record(item=relabelled, reviewer=reviewer, label="ambiguous")
    for item in (undone, relabelled):
        decisions.undo(item=item, reviewer=reviewer)
    bring({item.path: pictures.tiny(900 + n) for n, item in enumerate(items)})
    bring({back_again.path: pictures.tiny(2)})
    decisions.record(item=back_again, reviewer=reviewer, label="defective", revision=3)
    found = superseded.labels(project.scopes.get())
    assert [(old.path, old.label, old.decision_id) for old in found] == [
        (relabelled.path, "defective", standing.pk)
    ]
