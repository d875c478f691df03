import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.accounts.models import User
from reviewapp.projects.models import Project
from tests.vehicles import staged

API = "/api/v1/projects/cars/verifications/"


@pytest.fixture
def project(db):
    return Project.objects.create(slug="cars", name="Cars", kind="vehicles", salt="tests", retrain_every=0)


def test_a_second_verdict_is_blind_and_reaches_no_driver(
    project, desks, owner, signed_in, run_jobs, monkeypatch
):
    first, second, admin = desks
    staged.install(monkeypatch)

    def send(shot):
        photo = SimpleUploadedFile("x.png", staged.photo(shot=shot))
        return admin.post(API, {"photo": photo, "vehicle": "V1"}, format="multipart").json()["id"]

    def evidence():
        return re.sub("<small>sent .*?</small>", "", screen.get(card["evidence_url"]).text)

    def verdict(desk):
        found = desk.get(f"{API}{item.pk}/").json()
        return found["verdict"], found["corrected_plate"]

    item = project.items.get(pk=send(0))
    run_jobs("verify")
    (card,), screen = first.take(), signed_in(User.objects.get(username="second"))
    untouched = evidence()
    first.decide(item, "approved", plate="ZZ999ZZ")
    send(1)
    assert second.take() == [card]
    assert evidence() == untouched
    assert verdict(second) == ("review", None)

    feed = admin.get(f"{API}changes/").json()
    second.decide(item, "rejected", reason="spoof")
    assert (admin.get(f"{API}changes/").json(), verdict(admin)) == (feed, ("approved", "ZZ999ZZ"))
    page = signed_in(owner).get("/projects/cars/team/disagreements/").text
    assert "ZZ999ZZ" in page
    assert "Probably not a fresh photo" in page
    admin.settle(admin.disputes()[0], "second")
    assert [reason["code"] for reason in admin.get(f"{API}{item.pk}/").json()["reasons"]] == ["spoof"]
    assert project.vehicles.get().reference is None


def test_keeping_an_old_approval_undoes_nothing_that_was_registered_since(
    project, desks, run_jobs, monkeypatch
):
    first, second, admin = desks
    staged.install(monkeypatch)

    def approved(shot, driver):
        sent = {"photo": SimpleUploadedFile("x.png", staged.photo(shot=shot)), "driver": driver}
        made = admin.post(API, sent | {"vehicle": "V1"}, format="multipart").json()
        item = project.items.get(pk=made["id"])
        run_jobs("verify")
        first.decide(item, "approved", reference=True, driver=True)
        return item

    old, new = approved(0, "D1"), approved(1, "D2")
    second.second(old, "rejected")
    assert admin.settle(admin.disputes()[0], "first").status_code < 300
    assert list(project.vehicles.values_list("driver", "reference")) == [("D2", new.pk)]
