import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.projects.models import Project
from reviewapp.review.models import QueueEntry
from tests.vehicles import staged
from tests.vehicles.staged import photo

LIST = "file,driver,plate,vehicle\nV1.png,D1,AB-123-CD,V1\nV2.png,D2,XY-999-ZZ,V2\n"
PHOTOS = {"V1.png": photo(), "V2.png": photo("blue", "XY999ZZ")}


@pytest.fixture
def project(db, monkeypatch):
    staged.install(monkeypatch)
    fields = {"salt": "tests", "retrain_every": 0, "options": {"audit_share": 1e-9}}
    return Project.objects.create(slug="cars", name="Cars", kind="vehicles", **fields)


@pytest.fixture
def send(project, api, owner, run_jobs):
    def verify(vehicle, data):
        sent = {"photo": SimpleUploadedFile("x.png", data), "vehicle": vehicle}
        answer = api(owner).post("/api/v1/projects/cars/verifications/", sent, format="multipart").json()
        run_jobs()
        return project.items.get(pk=answer["id"]).path

    return verify


def on_file(project):
    rows = project.vehicles.values_list("external_id", "driver", "plate", "reference__image__sha256")
    return {name: rest for name, *rest in rows}


def verifications(project):
    fields = ("item__path", "vehicle__external_id", "driver", "declared", "verdict")
    return set(project.verifications.values_list(*fields)), set(QueueEntry.objects.values_list("item"))


def test_its_vehicles_go_and_can_be_imported_again(project, bring, undo, run_jobs, state):
    empty, sent = state(), {"options": LIST, "labels": "file,vehicle,verdict\nV1/a.png,V1,rejected\n"}
    first = bring(PHOTOS | {"V1/a.png": photo(shot=1)}, **sent)
    run_jobs()
    before = on_file(project)
    assert undo()["takes_back"][-1] == "2 vehicles that it put on file."
    assert (state(), on_file(project), project.verifications.count()) == (empty, {}, 0)
    assert bring(PHOTOS | {"V1/a.png": photo(shot=1)}, **sent) == first
    assert on_file(project) == before


def test_what_was_on_file_before_comes_back(project, bring, undo, run_jobs, state):
    bring(PHOTOS, options=LIST)
    run_jobs()
    before = on_file(project), state()
    bring(
        {"V1.png": photo("green"), "new.png": photo(shot=5)},
        options="vehicle,plate,reference\nV2,WRONG1,new.png\n",
    )
    assert on_file(project) != before[0]
    undo()
    assert (on_file(project), state()) == before


def test_a_replaced_photo_gets_its_verification_and_its_verdict_back(project, bring, undo, run_jobs, decide):
    bring(PHOTOS, options=LIST)
    rows = "file,vehicle,driver,plate,verdict\nV1/a.png,V1,D7,AB123CD,open\nV1/b.png,V1,D7,AB123CD,open\n"
    bring({"V1/a.png": photo("blue"), "V1/b.png": photo("green")}, labels=rows)
    run_jobs()
    decide("V1/a.png", "rejected")
    before = verifications(project)
    bring({"V1/a.png": photo(shot=3), "V1/b.png": photo(shot=4)})
    run_jobs()
    undo()
    assert verifications(project) == before


def test_a_flagged_photo_whose_imported_verdict_goes_waits_for_a_moderator_again(project, bring, undo, send):
    bring(PHOTOS, options=LIST)
    path = send("V1", photo("blue"))
    before = verifications(project)
    assert before[1]
    bring({}, labels=f"file,vehicle,verdict\n{path},V1,rejected\n")
    assert not verifications(project)[1]
    undo()
    assert verifications(project) == before


def test_a_vehicle_that_was_judged_stays_on_file_and_one_that_was_only_used_keeps_its_id(
    project, bring, undo, send, decide
):
    bring(PHOTOS, options=LIST)
    before = on_file(project)
    decide(send("V1", photo("blue")), "rejected")
    send("V2", photo("blue", "XY999ZZ", shot=1))
    assert len(undo()["keeps"]) == 3
    assert on_file(project) == {"V1": before["V1"], "V2": ["", "", None]}
    assert project.verifications.count() == 2
