from datetime import timedelta
from urllib.parse import urlparse

import pytest
import time_machine
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from playwright.sync_api import expect

from reviewapp.projects import lifecycle
from tests.vehicles.staged import photo


@pytest.fixture
def link(on_file, system, monkeypatch):
    monkeypatch.setattr("reviewapp.vehicles.capture.WAIT_SECONDS", 0)
    made = system.post("/api/v1/projects/cars/capture-links/", {"vehicle": "V1", "hours": 2})
    return urlparse(made.json()["url"]).path


@pytest.fixture
def send(link, client, run_jobs):
    def post(data):
        response = client.post(f"/api/v1{link}", {"photo": SimpleUploadedFile("x", data)})
        run_jobs()
        return client.get(f"/api/v1{link}").json() if response.status_code == 200 else response.status_code

    return post


def test_a_link_is_used_up_by_the_first_photo_that_is_kept(project, send):
    assert send(b"text") == 400
    assert send(photo(shot=1, faults=["too_dark"]))["hints"][0].startswith("The photo is too dark")
    assert send(photo(shot=2))["state"] == send(photo(shot=2))["state"] == "approved"
    assert send(photo(shot=3)) == 409
    assert project.verifications.count() == 2


def test_a_driver_is_not_told_which_check_caught_them(send):
    assert send(photo(shot=1, screen=True)) == {"state": "received", "hints": []}


def test_an_expired_or_unknown_link_does_nothing(link, send, client):
    assert client.get("/capture/guess/").status_code == 404
    with time_machine.travel(timezone.now() + timedelta(hours=2, seconds=1)):
        assert "expired" in client.get(link).text
        assert send(photo(shot=1)) == 404


def test_a_driver_retakes_a_photo_on_a_phone(link, live_server, new_page, run_jobs):
    page = new_page(live_server.url)
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(link)
    for data, said in ((photo(shot=1, faults=["cut_off"]), "Step back"), (photo(shot=2), "is verified")):
        with page.expect_file_chooser() as chooser:
            page.locator("#take").click()
        with page.expect_response(f"**/api/v1{link}"):
            chooser.value.set_files({"name": "x.png", "mimeType": "image/png", "buffer": data})
        run_jobs()
        expect(page.locator("#said")).to_contain_text(said)
    expect(page.locator("#take")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_driver_is_never_promised_a_person_who_does_not_come(send, verify):
    for shot in (1, 2, 3):
        assert send(photo(shot=shot, faults=["blurred"]))["state"] == "retake"
        verify(photo(shot=10 + shot), vehicle="V1")


def test_an_overturned_approval_is_no_longer_shown_as_verified(project, send, rule):
    assert send(photo(shot=1))["state"] == "approved"
    rule({"id": project.verifications.get().pk}, "rejected")
    assert send(photo(shot=1))["state"] == "received"


def test_a_project_with_links_verdicts_and_references_can_be_deleted(project, send, rule, post):
    send(photo("blue", shot=1))
    rule({"id": project.verifications.get().pk}, "approved", reference=True)
    post(photo(shot=2), photo(shot=3))
    lifecycle.delete(project=project)
    assert not any(model.objects.exists() for model in apps.get_app_config("vehicles").get_models())
