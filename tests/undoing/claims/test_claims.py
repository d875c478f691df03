"""Which claims an undo keeps, and what the others go back to."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.claims.services import closings
from reviewapp.imports import importer
from tests.claims.io.test_one_step import pdf_of
from tests.claims.painted import photo
from tests.undoing.claims.conftest import coco


def close(project, by, reference, outcome="accepted"):
    claim = project.claims.get(group__name=reference)
    closings.close(project=project, claim_id=claim.pk, reviewer=by, outcome=outcome, note="", round=None)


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


def test_a_mended_pdf_is_missed_again_only_if_its_photos_go(project, bring, undo):
    bring({"A/1.png": photo(1), "A/more.pdf": b"%PDF-1.4 broken"})
    bring({"A/2.png": photo(2)})
    bring({"A/more.pdf": pdf_of(1)})
    _, unrelated, mending = project.imports.order_by("pk")
    undo(unrelated)
    assert project.claims.get().unreadable == []
    undo(mending)
    assert (project.claims.get().unreadable, project.items.count()) == (["A/more.pdf"], 1)


def test_a_photo_whose_replacement_was_unreadable_is_waited_for_again(project, bring, undo):
    for data in (photo(1), b"broken", photo(2)):
        bring({"A/1.png": data})
    undo()
    assert project.claims.get().unreadable == ["A/1.png"]


def test_a_claim_stops_waiting_for_the_rest_of_an_interrupted_import(project, bring, undo, monkeypatch):
    def interrupt(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    bring({"A/1.png": photo(1)})
    monkeypatch.setattr(importer, "BATCH", 1)
    with pytest.raises(KeyboardInterrupt):
        bring({"A/2.png": photo(2), "A/3.png": photo(3)}, progress=interrupt)
    assert project.claims.get().unreadable == ["A/3.png"]
    undo()
    assert project.claims.get().unreadable == []


def test_a_file_that_a_later_import_could_not_read_either_is_still_waited_for(project, bring, undo):
    bring({"A/1.png": photo(1)})
    bring({"A/2.png": photo(2), "A/3.png": b"broken"})
    bring({"A/3.png": b"broken"})
    undo(project.imports.order_by("pk")[1])
    assert project.claims.get().unreadable == ["A/3.png"]


def test_an_automatic_claim_that_it_held_up_is_settled_again(project, automated, bring, undo, send, run_jobs):
    assert send(photo(100, "front"), reference="A")["route"] == "automatic"
    claim = project.claims.filter(group__name="A").values_list("route", "settled_parts")
    before = claim.get()
    bring({"A/2.png": photo(101, "rear", doubt=0.9), "A/3.png": b"broken"})
    run_jobs()
    assert claim.get() == ("person", None)
    undo()
    assert claim.get() == before


def test_a_version_that_learned_from_it_settles_no_claim(
    project, automated, bring, undo, send, retrain, owner, signed_in
):
    files = {f"new{n}/1.png": photo(100 + n) for n in range(3)}
    bring(files, labels=coco(dict.fromkeys(files, "front_bumper"), ("front_bumper",)))
    retrain()
    assert send(photo(200, "front"))["route"] == "automatic"
    assert len(undo()["versions"]) == 1
    assert send(photo(201, "front"))["reason"]["code"] == "automation_off"
    assert "has been undone" in signed_in(owner).get("/projects/cars/claims/automation/").text
    retrain()
    assert send(photo(202, "front"))["route"] == "automatic"
