"""Who goes first, and who is refused, while photos wait for their checks."""

from urllib.parse import urlparse

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from reviewapp.images import files
from reviewapp.projects.models import Project
from reviewapp.vehicles.services import submitting
from tests.vehicles.conftest import API
from tests.vehicles.staged import photo


@pytest.fixture
def new_link(system, monkeypatch):
    monkeypatch.setattr("reviewapp.vehicles.web.capture.WAIT_SECONDS", 0)
    address = "/api/v1/projects/cars/capture-links/"
    return lambda **fields: urlparse(system.post(address, {"vehicle": "V1", **fields}).json()["url"]).path


def upload(shot):
    return SimpleUploadedFile("x.png", photo(shot=shot))


def test_a_driver_goes_first_then_whoever_waits(project, post, system, client, new_link, networks, run_jobs):
    plain, polled = (post(photo(shot=shot)).json()["id"] for shot in (1, 2))
    awaited = post(photo(shot=3), query="?wait=0.01").json()["id"]
    system.get(f"{API}{polled}/?wait=0.01")
    client.post(f"/api/v1{new_link()}", {"photo": upload(4)})
    driver = project.capture_links.get().last_id
    assert [int(job.subject) for job in run_jobs("verify")] == [driver, polled, awaited, plain]


def test_past_the_limit_a_photo_is_refused_whole(project, post, settings, networks, run_jobs):
    settings.MAX_PENDING = 2
    first = post(photo(shot=1), idempotency_key="first").json()
    post(photo(shot=2))
    refused = post(photo(shot=3), vehicle="new")
    assert (refused.status_code, refused["Retry-After"]) == (429, "30")
    assert (project.items.count(), project.vehicles.count()) == (2, 0)
    stored = [files.name(project, "originals", submitting.received(upload(shot)).sha256) for shot in (2, 3)]
    assert list(map(default_storage.exists, stored)) == [True, False]
    assert post(photo(shot=1), idempotency_key="first").json()["id"] == first["id"]
    run_jobs("verify")
    assert post(photo(shot=3)).status_code == 202


def test_a_backlog_locks_out_no_driver_and_no_other_project(post, client, new_link, settings):
    settings.MAX_PENDING = 1
    assert [post(photo(shot=shot)).status_code for shot in (1, 2)] == [202, 429]
    assert [post(photo(shot=shot), query="?wait=0.01").status_code for shot in (3, 4)] == [202, 429]
    assert client.post(f"/api/v1{new_link()}", {"photo": upload(5)}).json()["state"] == "checking"
    other = Project.objects.create(slug="other", name="Other", kind="vehicles")
    assert submitting.submit(project=other, photo=submitting.received(upload(6))).pk


def test_a_refused_driver_is_told_in_their_language_and_may_send_again(
    client, new_link, settings, live_server, new_page, networks, run_jobs
):
    settings.MAX_PENDING = 1
    client.post(f"/api/v1{new_link()}", {"photo": upload(1)})
    page, file = (
        new_page(live_server.url),
        {"name": "x.png", "mimeType": "image/png", "buffer": photo(shot=2)},
    )
    page.goto(new_link(language="es"))
    page.set_input_files("input[type=file]", file)
    expect(page.locator("#said")).to_contain_text("Espera un minuto")
    run_jobs("verify")
    with page.expect_response(lambda response: response.request.method == "POST") as again:
        page.set_input_files("input[type=file]", file)
    assert again.value.ok
    expect(page.locator("#said .error")).to_have_count(0)
    expect(page.locator("#camera")).to_be_hidden()
    # It would go on asking for the verdict while the database is emptied.
    page.close()
