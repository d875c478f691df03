"""What claims, photos and classes may be called."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from ml.segments.probabilities import class_names
from reviewapp.base.refusals import Refused
from reviewapp.claims.services import classes
from reviewapp.projects.models import Project
from tests import pictures
from tests.claims import painted
from tests.claims.io.test_masks import CATEGORIES, SQUARE, coco, exported, stored
from tests.imports.test_names import NO_BREAK, PERSIAN


def claims(project):
    return dict(project.items.values_list("path", "group__name"))


def parts(count):
    return [{"id": n, "name": f"part {n}"} for n in range(1, count + 1)]


def test_a_bad_reference_costs_only_its_photo(project, bring):
    references = {"a.png": NO_BREAK, "b.png": PERSIAN, "c.png": "two\nlines", "d.png": "x" * 201}
    rows = "".join(f'{path},"{reference}"\n' for path, reference in references.items())
    files = {path: painted.photo(n) for n, path in enumerate(references)}
    report = bring(files, labels=f"file,claim\n{rows}")
    assert claims(project) == {"a.png": NO_BREAK, "b.png": PERSIAN}
    assert [(path, reason.partition(":")[0]) for path, reason in report.problems] == [
        ("c.png", "labels.csv, line 4"),
        ("d.png", "labels.csv, line 6"),
    ]


def test_the_api_adds_to_any_claim_that_a_folder_has_made(project, bring, api, reviewer):
    folders = [NO_BREAK, PERSIAN, "K1 ", " ", "x" * 250 + "1", "x" * 250 + "2", "a\u2028b", "a\u202eb"]
    bring({f"{folder}/a.png": painted.photo(n) for n, folder in enumerate(folders)})
    client = api(reviewer)
    for claim in project.claims.all():
        sent = {"reference": claim.group.name, "photos": SimpleUploadedFile("b.png", painted.photo(99))}
        answer = client.post("/api/v1/projects/cars/claims/", sent, format="multipart").json()
        assert answer.get("id") == claim.pk, answer
    assert project.claims.count() == len(folders)
    assert {NO_BREAK, PERSIAN, "K1"} <= set(claims(project).values())


def test_a_stored_claim_with_its_folders_invalid_name_gets_that_folders_new_photos(project, bring):
    folder = "x" * 250
    bring({f"{folder}/a.png": painted.photo(1)}, group=folder)
    bring({f"{folder}/b.png": painted.photo(2)})
    assert set(claims(project).values()) == {folder}


@pytest.mark.parametrize("length", [249, 255])
def test_masks_of_a_photo_with_a_long_name_go_out_and_come_back(project, bring, review, tmp_path, length):
    files = {f"c1/{'a' * (length - 4)}.png": painted.photo(1)}
    bring(files)
    review(project.items.get(), "front")
    out = exported("cars", tmp_path / "out", format="masks")
    call_command("import", "claims", "copy", pictures.write(tmp_path / "photos", files), labels=out)
    copy = Project.objects.get(slug="copy").items.get()
    assert ((stored(copy, "damage") > 0) == (painted.damage("front") > 0)).all()
    assert ((stored(copy, "parts") > 0) == (painted.parts() > 0)).all()


@pytest.mark.parametrize("count", [240, 254])
def test_unused_default_classes_do_not_count_against_the_limit(project, bring, tmp_path, count):
    labels = coco(SQUARE, categories=parts(count), category=count)
    assert bring({"a.png": painted.photo(1)}, labels=labels, layer="parts").labelled == 1
    out = exported("cars", tmp_path / "out.json")
    assert [annotation["category_id"] for annotation in out["annotations"]] == [count]
    assert sum(category["name"].startswith("part") for category in out["categories"]) == count


def test_the_limit_is_the_same_on_the_page_and_takes_no_class_that_is_in_use(project, bring, review):
    bring({"a.png": painted.photo(1), "b.png": painted.photo(2)})
    review(project.items.get(path="b.png"))
    assert "at most 254" in bring({}, labels=coco(SQUARE, categories=parts(253)), layer="parts").notes[0]
    bring({}, labels=coco(SQUARE, categories=parts(251)), layer="parts")
    classes.add(project=project, layer="parts", name="the last")
    with pytest.raises(Refused, match="at most 254"):
        classes.add(project=project, layer="parts", name="one more")
    assert [classes.names(project, "parts")[value] for value in (1, 2)] == ["front_bumper", "rear_bumper"]


def test_a_class_whose_name_cannot_be_used_costs_only_the_photos_that_have_it(project, bring):
    named = [*CATEGORIES, {"id": 8, "name": PERSIAN}, {"id": 9, "name": "x" * 101}]
    labels = json.loads(coco(SQUARE, SQUARE, categories=named, category=8))
    labels["images"].append({"id": 2, "file_name": "b.png"})
    labels["annotations"][1] |= {"image_id": 2, "category_id": 9}
    report = bring(
        {"a.png": painted.photo(1), "b.png": painted.photo(2)}, labels=json.dumps(labels), layer="parts"
    )
    assert classes.names(project, "parts")[stored(project.items.get(path="a.png"), "parts").max()] == PERSIAN
    assert stored(project.items.get(path="b.png"), "parts") is None
    assert ("A class's name" in report.notes[0], report.notes[1].endswith("(1): b.png")) == (True, True)


def test_a_segmenters_classes_may_have_such_names_too():
    assert class_names([NO_BREAK, PERSIAN]) == [NO_BREAK, PERSIAN]
