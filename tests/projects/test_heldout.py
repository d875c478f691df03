import random
from collections import defaultdict

from reviewapp.projects.models import Split
from reviewapp.review import schedule
from tests import pictures


def sides_by(project, field):
    found = defaultdict(set)
    for key, side in project.items.exclude(split=Split.NEITHER).values_list(field, "split"):
        found[key].add(side)
    return found


def test_about_one_configuration_in_seven_is_held_out_with_all_its_views(project, bring):
    files = {f"{view}/C{n}.png": pictures.tiny(2 * n + i) for n in range(150) for i, view in enumerate("ab")}
    bring(files)
    sides = list(sides_by(project, "group").values())
    assert all(len(of_one_group) == 1 for of_one_group in sides)
    assert 10 < sides.count({Split.HELD_OUT}) < 40


def test_a_copy_under_another_name_joins_the_side_of_the_original(project, bring):
    for name in ("original", "copy"):
        bring({f"side/{name}{n}.png": pictures.tiny(n) for n in range(40)})
    assert set(map(len, sides_by(project, "image").values())) == {1}
    assert set(project.items.values_list("split", flat=True)) == {Split.TRAINING, Split.HELD_OUT}


def test_identical_images_are_never_on_both_sides_whatever_arrives_or_is_replaced(project, bring):
    chance, ever = random.Random(0), defaultdict(set)
    for _ in range(8):
        paths = [f"{chance.choice('abc')}/C{chance.randrange(60)}.png" for _ in range(40)]
        bring({path: pictures.tiny(chance.randrange(70)) for path in paths})
        for field in ("image", "group"):
            for key, sides in sides_by(project, field).items():
                ever[field, key] |= sides
    assert set(project.items.values_list("split", flat=True)) == set(Split)
    assert set(map(len, ever.values())) == {1}


def test_a_learner_never_sees_a_held_out_image_even_a_labelled_one(project, stock, learner, run_jobs):
    items = stock(40, labelled=40)
    schedule.retrain(project=project)
    run_jobs()
    training = {item.image.sha256 for item in items if item.split == Split.TRAINING}
    assert len(training) < len(items)
    assert learner.pools == [training]
    assert project.scopes.get().active_version.label_count == len(training)
