import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.claims.services import classes, closings, merging, rle
from reviewapp.imports.plan import UnknownLayers
from reviewapp.projects.models import Project
from reviewapp.review import schedule
from tests.claims import painted
from tests.claims.painted import photo

SQUARE = [[0, 0, 10, 0, 10, 10, 0, 10]]


@pytest.fixture
def project(db, monkeypatch):
    painted.install(monkeypatch)
    return Project.objects.create(slug="cars", name="Cars", kind="claims", salt="tests", retrain_every=0)


def coco(drawn, names=("Wheel", "spoiler", "tow hook")):
    """`drawn` has the name of the one part on each photo."""
    images = [{"id": n, "file_name": file, "width": 40, "height": 20} for n, file in enumerate(drawn)]
    annotations = [
        {"id": n, "image_id": n, "category_id": names.index(name) + 1, "segmentation": SQUARE}
        for n, name in enumerate(drawn.values())
    ]
    categories = [{"id": n, "name": name, "supercategory": "parts"} for n, name in enumerate(names, 1)]
    return json.dumps({"images": images, "categories": categories, "annotations": annotations})


def parts(project):
    return [category.name for category in classes.listed(project) if category.layer == "parts"]


def close(project, by, reference, outcome="accepted"):
    claim = project.claims.get(group__name=reference)
    closings.close(project=project, claim_id=claim.pk, reviewer=by, outcome=outcome, note="", round=None)


def test_its_claims_and_classes_go_and_the_defaults_come_back(project, bring, undo):
    classes.of(project)
    defaults, files = list(project.categories.values()), {"A/1.png": photo(1), "B/2.png": photo(2)}
    first = bring(files, labels=coco({"A/1.png": "spoiler"}))
    assert parts(project) == ["Wheel", "spoiler", "tow hook"]
    assert undo()["takes_back"][2:] == [
        "3 classes (Wheel, spoiler, tow hook) that it brought.",
        "18 default classes that it displaced come back.",
    ]
    assert (list(project.categories.values()), project.claims.count()) == (defaults, 0)
    assert bring(files, labels=coco({"A/1.png": "spoiler"})) == first


def test_a_class_that_someone_has_drawn_or_edited_stays(project, bring, undo, decide):
    bring({"old/1.png": photo(1)})
    bring({"A/1.png": photo(2)}, labels=coco({"A/1.png": "spoiler"}, ("spoiler", "tow hook", "aerial")))
    known = {category.name: category for category in classes.listed(project)}
    mask = rle.encode(painted.damage("front") * known["tow hook"].value)
    decide("old/1.png", "reviewed", more={"masks": {"width": 40, "height": 20, "parts": mask}})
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


def test_a_claim_that_someone_has_worked_on_keeps_its_photos(project, bring, undo, decide, owner):
    files = {f"{claim}/{n}.png": photo(10 * c + n) for c, claim in enumerate("ABC") for n in (1, 2)}
    bring(files)
    first = project.imports.get()
    close(project, owner, "A", "escalated")
    decide("B/1.png", "unusable")
    assert [kept["files"] for kept in undo(first)["keeps"]] == [
        ["A/1.png", "A/2.png"],
        ["B/1.png"],
        ["B/2.png"],
    ]
    assert sorted(map(str, project.claims.all())) == ["A", "B"]


def test_the_labels_of_a_reviewed_claims_other_photos_go(project, bring, undo, decide):
    files = {"A/1.png": photo(1), "A/2.png": photo(2)}
    bring(files, labels=coco(dict.fromkeys(files, "spoiler")))
    decide("A/1.png", "unusable")
    undo()
    assert dict(project.items.values_list("path", "label")) == {"A/1.png": "unusable", "A/2.png": ""}


def test_a_claim_that_it_reopened_is_closed_again(project, bring, undo, owner):
    bring({"A/1.png": photo(1)})
    close(project, owner, "A")
    bring({"A/1.png": photo(2), "A/2.png": photo(3)})
    assert project.claims.get().outcome == ""
    undo()
    claim = project.claims.get()
    assert (claim.outcome, claim.settled_parts, closings.current(claim).reviewer) == ("accepted", [], owner)


def test_a_claim_misses_the_files_that_it_missed_before(project, bring, undo):
    bring({"A/1.png": photo(1), "A/2.png": b"broken", "B/1.png": photo(2)})
    bring({"A/2.png": photo(3), "B/2.png": b"broken"})
    missing = project.claims.values_list("group__name", "unreadable")
    assert dict(missing.all()) == {"A": [], "B": ["B/2.png"]}
    undo()
    assert dict(missing.all()) == {"A": ["A/2.png"], "B": []}


def test_a_submitted_claim_is_no_import(project, api, owner):
    sent = {"reference": "A", "photos": SimpleUploadedFile("1.png", photo(1))}
    api(owner).post("/api/v1/projects/cars/claims/", sent, format="multipart")
    assert (project.claims.count(), project.imports.count()) == (1, 0)


def test_erasing_a_claim_strikes_it_from_the_records(project, bring, api, owner):
    bring(
        {"Meier-77/1.png": photo(1), "Meier-77/2.png": b"broken", "B/1.png": photo(2), "B/2.png": b"broken"}
    )
    bring({"Meier-77/3.png": photo(3)})
    api(owner).delete("/api/v1/projects/cars/erase/claim/", query_params={"name": "Meier-77"})
    stored = str([list(project.imports.values()), list(project.imports.values("changes__before"))])
    assert "Meier" not in stored
    assert "B/2.png" in stored
