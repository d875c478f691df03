"""Ways in which a claim could be settled, or stay settled, on what no longer holds."""

import json
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from reviewapp.claims.models import Assessment
from reviewapp.imports import importer
from reviewapp.projects import heldout, lifecycle
from reviewapp.projects.models import Project
from reviewapp.review import schedule
from tests.claims import painted

API = "/api/v1/projects/cars/claims/"


def test_a_person_who_contradicts_an_automatic_claim_takes_it_over(
    project, send, automated, review, api, reviewer
):
    agreed, corrected, unusable = (send(painted.photo(100 + n, "front")) for n in range(3))
    review(project.items.get(pk=agreed["photos"][0]["id"]), "front")
    review(project.items.get(pk=corrected["photos"][0]["id"]), "front", "rear")
    client = api(reviewer)
    client.post(f"/api/v1/items/{unusable['photos'][0]['id']}/decisions/", {"label": "unusable"})
    now = [client.get(f"{API}{claim['id']}/").json() for claim in (agreed, corrected, unusable)]
    assert [(c["route"], c["reason"]["code"], len(c["damaged_parts"])) for c in now] == [
        ("automatic", "confident", 1),
        ("person", "in_review", 2),
        ("person", "unusable_photo", 0),
    ]


def test_closing_an_automatic_claim_accepts_what_was_shown_or_ends_its_automatic_route(
    project, send, automated, api, reviewer
):
    accepted, escalated = (send(painted.photo(100 + n, "front")) for n in range(2))
    newer = project.items.get(pk=accepted["photos"][0]["id"]).prediction
    newer.details = {key: [[2, 1, 0.1, 0.2, 0.1]] for key in ("pieces", "listed")}
    newer.save()
    client = api(reviewer)
    closed = client.post(f"{API}{accepted['id']}/close/", {"outcome": "accepted"}).json()
    assert closed["damaged_parts"] == accepted["damaged_parts"]
    assert client.post(f"{API}{escalated['id']}/close/", {"outcome": "escalated"}).json()["route"] == "person"


def test_a_tolerance_that_is_lowered_during_a_job_holds_for_that_job(send, automated, monkeypatch):
    read = painted.Model.read

    def slowly(model, photo):
        Project.objects.update(options={"tolerance": 1})
        return read(model, photo)

    monkeypatch.setattr(painted.Model, "read", slowly)
    assert send(painted.photo(100, "front"))["reason"]["code"] == "automation_off"


def test_a_photo_under_many_references_is_evidence_once(project, bring, review, retrain, history):
    def results():
        return len(Assessment.objects.latest("pk").held_out_results)

    before, held_out = results(), project.items.filter(split="held_out").first()
    again = painted.photo(int(held_out.group.name.removeprefix("old")), "front", doubt=0.2)
    bring({f"copy{n}/a.png": again for n in range(5)})
    for item in project.items.filter(label=""):
        review(item, "front")
    retrain()
    assert results() == before


@pytest.mark.parametrize("second", [painted.photo(101, "rear"), b"broken off"], ids=["to come", "unreadable"])
def test_a_claim_is_not_settled_on_half_of_an_import(
    project, bring, automated, run_jobs, monkeypatch, second
):
    name = next(f"N{n}" for n in range(9) if not heldout.is_held_out(project, "", f"N{n}"))
    files = {f"{name}/a.png": painted.photo(100, "front"), f"{name}/b.png": second}
    monkeypatch.setattr(importer, "BATCH", 1)

    def interrupt(stage, done, total):
        if done == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        bring(files, progress=interrupt)
    run_jobs()
    assert project.claims.get(group__name=name).reason == "unprocessed_photo"
    for _ in range(2):
        bring({**files, f"{name}/b.png": painted.photo(101, "rear")})
        run_jobs()
        claim = project.claims.get(group__name=name)
        assert (claim.route, claim.round, len(claim.settled_parts)) == ("automatic", 2, 2)


def test_two_photos_of_one_name_that_arrive_at_once_are_both_kept(
    project, api, reviewer, transactional_db, monkeypatch
):
    clients, run, others = [api(reviewer), api(reviewer)], importer.run, []

    def post(n):
        photo = SimpleUploadedFile("image.png", painted.photo(n))
        clients[n].post(API, {"reference": "A", "photos": [photo]}, format="multipart")
        connection.close()

    def overtaken(**arguments):
        monkeypatch.setattr(importer, "run", run)
        others.append(threads.submit(post, 1))
        wait(others, timeout=1)
        return run(**arguments)

    monkeypatch.setattr(importer, "run", overtaken)
    with ThreadPoolExecutor(1) as threads:
        post(0)
    assert list(project.items.values_list("revision", flat=True)) == [1, 1]


def test_a_sure_model_is_not_a_persons_word(project, send, history, api, reviewer):
    claim, client = send(painted.photo(100, "front", doubt=0)), api(reviewer)
    parts_only = painted.sent()
    del parts_only["masks"]["damage"]
    client.post(f"/api/v1/items/{claim['photos'][0]['id']}/decisions/", parts_only)
    assert [row["reviewed"] for row in client.get(f"{API}{claim['id']}/").json()["damaged_parts"]] == [False]


def test_listing_photos_takes_no_query_for_each(bring, api, reviewer):
    client, counts = api(reviewer), []
    for start, end in ((0, 1), (1, 2), (2, 9)):
        bring({f"c{n}/a.png": painted.photo(n) for n in range(start, end)})
        with CaptureQueriesContext(connection) as queries:
            assert client.get("/api/v1/projects/cars/items/").status_code == 200
        counts.append(len(queries))
    assert counts[1] == counts[2]


def test_a_project_with_settled_and_closed_claims_can_be_deleted(project, send, automated, api, reviewer):
    claim = send(painted.photo(100, "front"))
    api(reviewer).post(f"{API}{claim['id']}/close/", {"outcome": "accepted"})
    schedule.retrain(project=project)
    lifecycle.delete(project=project)
    assert not Assessment.objects.exists()


@pytest.mark.parametrize("reference", ["..", ". .", "a/../b", "\\", "👀" * 200, "A\u00a0ب\u200cپ"])
def test_any_printable_reference_opens_a_claim(api, reviewer, reference):
    photos = [SimpleUploadedFile(name, painted.photo(len(name))) for name in ("...", ".a", "é" * 250)]
    answer = api(reviewer).post(API, {"reference": reference, "photos": photos}, format="multipart").json()
    assert (answer["reference"], len(answer["photos"])) == (reference, 3)


def test_imported_masks_that_contradict_an_automatic_claim_send_it_to_a_person(
    project, send, automated, bring
):
    claim = send(painted.photo(100, "front"))
    at_the_rear = {"name": "rect", "x": 28, "y": 10, "width": 6, "height": 4}
    regions = [{"shape_attributes": at_the_rear, "region_attributes": {"name": "scratch"}}]
    bring({}, labels=json.dumps({"x": {"filename": claim["photos"][0]["file"], "regions": regions}}))
    assert (claim["route"], project.claims.get(pk=claim["id"]).route) == ("automatic", "person")


@pytest.mark.parametrize(
    ("outcome", "status"), [("escalated", "escalated"), ("more_photos", "open"), ("accepted", "open")]
)
def test_a_claim_that_a_person_has_closed_stays_with_people(send, automated, api, reviewer, outcome, status):
    first = send(painted.photo(100, "front"))
    api(reviewer).post(f"{API}{first['id']}/close/", {"outcome": outcome, "note": "suspected fraud"})
    again = send(painted.photo(101, "front"), reference=first["reference"])
    assert (again["status"], again["route"], again["reason"]["code"]) == (status, "person", "closed_before")
    assert again["note"] == ("suspected fraud" if outcome == "escalated" else "")
