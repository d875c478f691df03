"""Merging and moving classes, as people's masks, models and claims then read."""

import json

import numpy as np
import pytest

from ml.segments.arrays import UNKNOWN, Output, Reading
from ml.segments.formats.labels import Category
from reviewapp.base.refusals import Refused
from reviewapp.claims.services import (
    annotations,
    claim_state,
    class_changes,
    classes,
    merging,
    readings,
    rle,
    segmenters,
)
from reviewapp.projects.access import item_for
from reviewapp.projects.models import Permission
from reviewapp.review import decisions
from tests.claims import painted
from tests.claims.io.test_masks import SQUARE, coco, exported
from tests.claims.painted import PLACES

API = "/api/v1/projects/cars/"


@pytest.fixture
def named(project):
    return lambda name: classes.called(name, classes.of(project))


@pytest.fixture
def merge(named):
    return lambda name, into=None: merging.merge(category=named(name), into=into and named(into))


@pytest.fixture
def item(project, bring):
    bring({"c/a.png": painted.photo(1)})
    return project.items.get()


@pytest.fixture
def misfiled(project):
    """Two kinds of damage that an import took for parts."""
    return [
        c.value
        for c in classes.adopt(project, [("parts", Category(7, "cizik")), ("parts", Category(8, "gocuk"))])
    ]


@pytest.fixture
def save(item, reviewer):
    def record(**masks):
        masks = {key: rle.encode(v) if isinstance(v, np.ndarray) else v for key, v in masks.items()}
        more = {"masks": {"width": painted.WIDTH, "height": painted.HEIGHT, **masks}}
        fresh = item_for(reviewer, item.pk, may=Permission.REVIEW)
        return decisions.record(item=fresh, reviewer=reviewer, label="reviewed", more=more)

    return record


def drawn(base=None, **places):
    mask = painted.damage() if base is None else base
    for place, value in places.items():
        mask[PLACES[place]] = value
    return mask


def content(item):
    item.refresh_from_db()
    return annotations.of(item)


def same(item, layer, expected):
    return np.array_equal(annotations.mask(content(item), layer), expected)


def test_a_merge_reaches_masks_lists_and_decisions_that_undo_brings_back(
    project, item, save, merge, reviewer
):
    save(parts=painted.parts(), damage=painted.damage("front", "rear"), parts_classes=[1, 2])
    save(damage=painted.damage())
    merge("front_bumper", "rear_bumper")
    merge("rear_bumper", "hood")
    merge("scratch", "dent")
    decisions.undo(item=item_for(reviewer, item.pk, may=Permission.REVIEW), reviewer=reviewer)
    assert same(item, "parts", (painted.parts() > 0) * 3)
    assert same(item, "damage", drawn(front=2, rear=2))
    assert (content(item)["damaged"], content(item)["parts"]["classes"]) == ([3], [3])
    assert annotations.damaged_parts(project.items.all(), class_changes.of(project.pk)) == {item.pk: [3]}
    (row,) = claim_state.parts(project.claims.get(), [item])
    assert (row["part"], row["damage"], row["share_of_part"]) == ("hood", ["dent"], 48 / 640)


def test_a_file_of_damage_that_was_taken_for_parts_becomes_damage_alone(
    item, misfiled, save, merge, tmp_path
):
    save(parts=drawn(front=misfiled[0], rear=misfiled[1]))
    merge("gocuk")
    assert same(item, "parts", drawn(front=misfiled[0], rear=UNKNOWN))
    merge("cizik")
    assert same(item, "damage", drawn(front=7, rear=6))
    assert (content(item)["damage"]["classes"], "parts" in content(item)) == ([6, 7], False)
    out = exported("cars", tmp_path / "out.json")
    listed = {c["id"]: (c["name"], c["supercategory"]) for c in out["categories"]}
    assert {listed[a["category_id"]] for a in out["annotations"]} == {
        ("cizik", "damage"),
        ("gocuk", "damage"),
    }
    assert (listed[7][0], "cizik" in json.dumps([v for k, v in listed.items() if k != 7])) == ("cizik", False)


def test_a_move_leaves_what_lies_under_it_unknown_and_can_be_taken_back(
    project, item, misfiled, save, merge, named
):
    save(parts=drawn(painted.parts(), front=misfiled[0], rear=misfiled[0]), damage=painted.damage("rear"))
    merge("cizik")
    assert same(item, "parts", drawn(painted.parts(), front=UNKNOWN, rear=UNKNOWN))
    assert same(item, "damage", drawn(front=6, rear=1))
    assert not annotations.is_complete(item)
    assert annotations.damaged_parts(project.items.all(), class_changes.of(project.pk)) == {item.pk: None}
    merge("cizik")
    back = named("cizik").value
    assert same(item, "parts", drawn(painted.parts(), front=back, rear=back))
    assert same(item, "damage", painted.damage("rear"))


def test_a_move_never_makes_a_photo_undamaged(item, misfiled, save, merge):
    save(parts=painted.parts())
    merge("cizik")
    assert "damage" not in content(item)
    assert same(item, "parts", painted.parts())


def test_a_part_that_leaves_the_damage_says_nothing_of_the_parts_under_other_damage(item, save, merge, named):
    save(damage=drawn(front=1, rear=2))
    merge("dent")
    assert same(item, "parts", drawn(front=UNKNOWN, rear=named("dent").value))
    assert content(item)["parts"]["classes"] == [named("dent").value]


@pytest.mark.parametrize(
    ("layer", "expected"),
    [("parts", {"sky": 6}), ("damage", {"front": 6, "rear": 1})],
    ids=["parts", "damage"],
)
def test_an_editor_that_was_open_during_a_move_loses_nothing(item, misfiled, save, merge, layer, expected):
    save(parts=drawn(painted.parts(), front=misfiled[0]), damage=painted.damage())
    merge("cizik")
    edits = {"parts": drawn(painted.parts(), sky=misfiled[0]), "damage": painted.damage("rear")}
    save(**{layer: edits[layer]}, class_changes=0)
    assert same(item, "damage", drawn(**expected))


def test_a_moved_class_that_is_erased_stays_erased(item, misfiled, save, merge):
    save(parts=drawn(painted.parts(), front=misfiled[0]))
    merge("cizik")
    save(damage=painted.damage(), class_changes=1)
    assert same(item, "damage", painted.damage())
    with pytest.raises(Refused, match="class_changes"):
        save(damage=painted.damage(), class_changes="1")


def test_opinions_from_before_and_after_a_merge_agree(project, save, merge):
    first, second = (save(damage=drawn(front=value)) for value in (1, 2))
    assert not project.workflow.agree(first, second)
    merge("scratch", "dent")
    assert project.workflow.agree(first, second)


def test_old_names_lead_to_the_new_class_and_old_values_are_not_given_out(project, misfiled, merge, named):
    classes.edit(category=named("cizik"), name="line", retired=False)
    merge("line")
    merge("line", "scratch")
    assert classes.adopt(project, [("damage", Category(1, "Cizik"))]) == [named("scratch")]
    classes.add(project=project, layer="damage", name="hail")
    assert named("hail").value == 7


def test_a_file_that_is_imported_again_after_a_move_follows_it(project, bring, merge, named):
    def labels(polygon):
        return coco(polygon, categories=[{"id": 7, "name": "cizik", "supercategory": "parts"}])

    bring({"a.png": painted.photo(1)}, labels=labels(SQUARE))
    merge("cizik")
    assert bring({}, labels=labels(SQUARE)).labelled == 0
    bring({}, labels=labels([[20, 0, 30, 0, 30, 10, 20, 10]]))
    said = content(project.items.get())
    assert annotations.mask(said, "damage")[5, [5, 25]].tolist() == [0, named("cizik").value]
    assert "parts" not in said


def test_the_defaults_come_back_to_a_layer_that_is_left_empty(project, misfiled, merge):
    merge("cizik")
    assert len(classes.active(classes.of(project), "parts")) == 1
    merge("gocuk")
    assert classes.active(classes.of(project), "parts") == list(range(1, 20))


def test_the_active_version_speaks_in_the_merged_class_and_a_retrain_learns_it(
    project, trained, send, merge, retrain, trainings, api, owner
):
    claim = send(painted.photo(100, "front", "rear"))
    merge("front_bumper", "rear_bumper")
    merge("scratch", "dent")
    (row,) = api(owner).get(f"{API}claims/{claim['id']}/").json()["damaged_parts"]
    assert (row["part"], row["damage"], row["share_of_part"]) == ("rear_bumper", ["dent"], 48 / 640)
    editor = api(owner).get(f"{API}items/{project.items.latest('pk').pk}/masks/").json()
    assert {segment["class"] for segment in editor["layers"]["damage"]["table"]} == {0, 2}
    assert 1 not in editor["layers"]["damage"]["learned"] + [c["value"] for c in editor["classes"]["damage"]]
    retrain()
    assert {int(example.damage.load().max()) for example in trainings[1]} == {2}


def test_a_model_whose_classes_have_all_moved_has_no_say_about_their_old_layer(project, merge):
    reading = Reading(
        painted.segmentation(painted.parts(), 0.1), None, np.float16([1]), learned={"parts": (0, 1, 2)}
    )
    prediction = readings.to_prediction(reading, doubt=0, size=painted.SIZE)
    merge("front_bumper")
    assert set(readings.layers(prediction, class_changes.of(project.pk))["parts"].corrected) == {0, 2}
    merge("rear_bumper")
    assert readings.layers(prediction, class_changes.of(project.pk)) == {}


def test_merging_a_retired_class_is_news_to_training(trained, merge, named, retrain, trainings):
    classes.edit(category=named("scratch"), name="scratch", retired=True)
    retrain()
    merge("scratch", "dent")
    retrain()
    assert [int(each[0].damage.load().max()) for each in trainings] == [1, UNKNOWN, 2]


def test_settled_claims_stand_and_only_a_move_stops_automation(
    project, automated, send, merge, review, run_jobs, signed_in, owner
):
    settled = project.claims.get(pk=send(painted.photo(100, "front"))["id"])
    merge("scratch", "dent")
    assert send(painted.photo(101, "front"))["route"] == "automatic"
    review(settled.group.items.get(), "front")
    project.retrain_every = 10
    project.save()
    merge("hood")
    assert project.jobs.filter(kind="train", state="queued").delete()[0] == 1
    assert send(painted.photo(102, "front"))["reason"]["code"] == "automation_off"
    assert "has been moved" in signed_in(owner).get("/projects/cars/claims/automation/").text
    settled.refresh_from_db()
    assert (settled.route, settled.settled_parts[0]["damage"]) == ("automatic", ["scratch"])


def test_an_insurers_segmenter_goes_on_with_its_own_names(project, merge):
    names = ["background", "left", "right", "cizik"]
    before = segmenters.channel_values(project, names, 4)
    merge("left", "right")
    merge("cizik")
    probabilities = np.float32([0.1, 0.3, 0.4, 0.2]).reshape(4, 1, 1)
    for values in (before, segmenters.channel_values(project, names, 4)):
        output = class_changes.of(project.pk).output(Output(probabilities, values))
        assert output.classes == (0, before[2])
        assert output.probabilities.ravel() == pytest.approx([0.3, 0.7])
