"""What an undo does to classes and masks, also where they were merged, moved or built on since."""

import threading

import numpy as np
import pytest
from django.db import connection, transaction

from reviewapp.claims.services import classes, merging, rle, segmenters
from reviewapp.imports.plan import UnknownLayers
from reviewapp.review import schedule
from reviewapp.undoing import undo as undoing
from tests.claims import painted
from tests.claims.io import exports
from tests.claims.io.exports import SQUARE, pixels
from tests.claims.io.test_masks import exported
from tests.claims.painted import photo
from tests.ml.segments.test_external import npz
from tests.undoing.claims.conftest import coco


def parts(project):
    return [category.name for category in classes.listed(project) if category.layer == "parts"]


def drawn(category):
    mask = rle.encode(painted.damage("front") * category.value)
    return {"masks": {"width": painted.WIDTH, "height": painted.HEIGHT, category.layer: mask}}


def marking(name):
    return exports.coco({"A/1.png": [(name, SQUARE)]}).decode()


def test_its_claims_and_classes_go_and_the_defaults_come_back(project, bring, undo):
    def listed():
        return [
            (c.layer, c.value, c.name, c.number, c.retired, c.placeholder) for c in classes.listed(project)
        ]

    defaults, files = listed(), {"A/1.png": photo(1), "B/2.png": photo(2)}
    first = bring(files, labels=coco({"A/1.png": "spoiler"}))
    assert parts(project) == ["Wheel", "spoiler", "tow hook"]
    assert undo()["takes_back"][2:] == [
        "3 classes (Wheel, spoiler, tow hook) that it brought.",
        "18 default classes that it displaced come back.",
    ]
    assert (listed(), project.claims.count()) == (defaults, 0)
    assert bring(files, labels=coco({"A/1.png": "spoiler"})) == first


def test_a_class_that_someone_has_drawn_or_edited_stays(project, bring, undo, decide):
    bring({"old/1.png": photo(1)})
    bring({"A/1.png": photo(2)}, labels=coco({"A/1.png": "spoiler"}, ("spoiler", "tow hook", "aerial")))
    known = {category.name: category for category in classes.listed(project)}
    decide("old/1.png", "reviewed", more=drawn(known["tow hook"]))
    classes.edit(category=known["aerial"], name="antenna", retired=False)
    assert [kept["what"] for kept in undo()["keeps"]] == [
        "1 class (tow hook), still used by a mask or the part segmenter.",
        "1 class (antenna), changed by someone since.",
    ]
    assert parts(project)[-3:] == ["licence_plate", "tow hook", "antenna"]
    # The person's mask says that it has no spoiler, which must not come to mean another class.
    classes.add(project=project, layer="parts", name="roof rack")
    assert project.categories.get(name="roof rack").value != known["spoiler"].value


def test_a_class_into_which_another_was_merged_stays(project, bring, undo):
    classes.add(project=project, layer="parts", name="wing")
    bring({"A/1.png": photo(1)}, labels=coco({"A/1.png": "spoiler"}, ("spoiler", "aerial")))
    wing, spoiler = (project.categories.get(name=name) for name in ("wing", "spoiler"))
    merging.merge(category=wing, into=spoiler)
    undo()
    assert parts(project)[-2:] == ["licence_plate", "spoiler"]
    assert project.categories.get(name="wing").became == spoiler


def test_a_class_that_a_later_import_uses_stays_until_that_is_undone(project, bring, undo):
    defaults = parts(project)
    bring({"A/1.png": photo(1)}, labels=coco({"A/1.png": "spoiler"}, ("spoiler", "aerial")))
    bring({"B/1.png": photo(2)}, labels=coco({"B/1.png": "spoiler"}, ("spoiler",)))
    first, second = project.imports.order_by("pk")
    undo(first)
    assert parts(project) == ["spoiler"]
    undo(second)
    undo(first)
    assert parts(project) == defaults


def test_a_model_that_learned_its_classes_goes_on_working(project, bring, undo, run_jobs, owner, signed_in):
    bring({"old/1.png": photo(99, "front")})
    files = {f"C{n}/1.png": photo(n) for n in range(8)}
    bring(files, labels=coco(dict.fromkeys(files, "spoiler")))
    schedule.retrain(project=project, user=owner)
    assert [job.error for job in run_jobs() if job.state != "done"] == []
    assert len(undo()["versions"]) == 1
    assert "spoiler" not in parts(project)
    assert "spoiler" in classes.names(project, "parts").values()
    assert signed_in(owner).get(f"/projects/cars/claims/{project.claims.get().pk}/").status_code == 200


def test_the_wrong_layer_of_a_class_that_a_model_knows_is_forgotten(project, bring, undo, run_jobs, owner):
    files = {f"C{n}/1.png": photo(n) for n in range(8)}
    labels = coco(dict.fromkeys(files, "cizik"), ("cizik",)).replace('"parts"', '""')
    bring(files, labels=labels, layer="parts")
    schedule.retrain(project=project, user=owner)
    run_jobs()
    undo()
    with pytest.raises(UnknownLayers):
        bring(files, labels=labels)
    assert bring(files, labels=labels, layer="damage").labelled == 8
    assert [c.layer for c in classes.listed(project) if c.name == "cizik"] == ["damage"]


def test_a_class_that_was_moved_stays_where_it_was_put(project, bring, undo):
    defaults = parts(project)
    bring({"A/1.png": photo(1)}, labels=marking("cizik"), layer="parts")
    merging.merge(category=project.categories.get(name="cizik"), into=None)
    assert [kept["what"] for kept in undo()["keeps"]] == ["1 class (cizik), changed by someone since."]
    assert (parts(project), pixels(project)) == (defaults, {})
    bring({"A/1.png": photo(1)}, labels=marking("cizik"))
    assert pixels(project) == {"A/1.png": {"damage": {"cizik": 100}}}


def test_a_class_that_was_merged_away_is_not_said_to_stay(project, bring, undo):
    bring({"A/1.png": photo(1)}, labels=marking("dent"))
    before = pixels(project)
    bring({"A/1.png": photo(2)}, labels=marking("gocuk"), layer="damage", repeat_labels=True)
    merging.merge(category=project.categories.get(name="gocuk"), into=project.categories.get(name="dent"))
    assert (undo()["keeps"], pixels(project)) == ([], before)


@pytest.mark.parametrize("order", [(1, 0), (0, 1, 0)])
def test_parts_and_then_damage_are_undone_in_either_order(project, bring, undo, order):
    bring({"A/1.png": photo(1)})
    defaults = [(c.name, c.retired) for c in classes.listed(project)]
    bring({}, labels=marking("spoiler"))
    bring({}, labels=marking("rust"))
    records = list(project.imports.order_by("pk"))[1:]
    for which in order[:-1]:
        undo(records[which])
    assert pixels(project) == {"A/1.png": {"parts": {"spoiler": 100}}}
    undo(records[0])
    assert pixels(project) == {"A/1.png": {}}
    assert [(c.name, c.retired) for c in classes.listed(project)] == defaults


def test_an_editor_that_was_open_can_still_save_its_class(project, bring, undo, decide, tmp_path):
    bring({"old/1.png": photo(1)})
    bring({"A/1.png": photo(2)}, labels=marking("spoiler"))
    sent = drawn(project.categories.get(name="spoiler"))
    undo()
    bring({"A/1.png": photo(2)}, labels=marking("antenna"))
    decide("old/1.png", "reviewed", more=sent)
    assert pixels(project)["old/1.png"] == {"parts": {"spoiler": 24}}
    assert len(exported("cars", tmp_path / "all.json")["annotations"]) == 2


def test_a_mask_that_is_being_saved_keeps_its_class(project, bring, decide, owner, run_jobs):
    bring({"old/1.png": photo(1)})
    # So that the next decision changes no count of labels, on which the undo would wait anyway.
    decide("old/1.png", "reviewed", more=painted.sent())
    bring({"A/1.png": photo(2)}, labels=marking("spoiler"))
    undoing.request(record=project.imports.latest("pk"), by=owner)
    sent = drawn(project.categories.get(name="spoiler"))
    worker = threading.Thread(target=lambda: (run_jobs("undo"), connection.close()))
    with transaction.atomic(), connection.cursor() as cursor:
        decide("old/1.png", "reviewed", more=sent)
        worker.start()
        while worker.is_alive():
            cursor.execute("SELECT FROM pg_locks WHERE NOT granted")
            if cursor.fetchall():
                break
            worker.join(0.01)
    worker.join()
    assert (project.items.count(), "spoiler" in parts(project)) == (1, True)


def test_probabilities_go_with_their_photos_and_can_be_imported_again(project, bring, undo, run_jobs):
    chances = np.eye(3)[painted.parts()].transpose(2, 0, 1)
    files = {
        "A/1.png": photo(1),
        "A/1.npz": npz(probabilities=chances, classes=["background", "nose", "tail"]),
    }
    defaults = parts(project)
    bring(files)
    item = project.items.select_related("image").get()
    run_jobs()
    undo()
    project.refresh_from_db()
    assert (parts(project), project.option("segmenter")) == (defaults, "ours")
    assert not segmenters.has_output(project, item)
    bring(files)
    assert (parts(project), segmenters.has_output(project, item)) == (["background", "nose", "tail"], True)
