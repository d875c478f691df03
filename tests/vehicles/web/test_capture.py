from datetime import timedelta
from urllib.parse import urlparse

import pytest
import time_machine
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from playwright.sync_api import expect

from reviewapp.projects import lifecycle
from reviewapp.vehicles.services import links
from tests.vehicles.staged import photo


@pytest.fixture
def link(on_file, system, monkeypatch):
    monkeypatch.setattr("reviewapp.vehicles.web.capture.WAIT_SECONDS", 0)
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
    assert send(photo(shot=1))["state"] == "rejected"


def test_a_project_with_links_verdicts_and_references_can_be_deleted(project, send, rule, post):
    send(photo("blue", shot=1))
    rule({"id": project.verifications.get().pk}, "approved", reference=True)
    post(photo(shot=2), photo(shot=3))
    lifecycle.delete(project=project)
    assert not any(model.objects.exists() for model in apps.get_app_config("vehicles").get_models())


def test_a_moderators_verdict_reaches_a_link_whose_time_has_run_out(project, link, send, rule, desk, client):
    def state():
        return client.get(f"/api/v1{link}", headers={"Accept-Language": "es"}).json()

    send(photo("blue", shot=1))
    found, later = {"id": project.verifications.get().pk}, timezone.now() + timedelta(hours=3)
    with time_machine.travel(later):
        links.issue(project=project, vehicle="V1")
        assert (state()["state"], send(photo(shot=2))) == ("received", 409)
        rule(found, "rejected", reason="spoof")
        assert state() == {"state": "rejected", "hints": []}
        assert send(photo(shot=2)) == 409
        desk.post(f"/api/v1/items/{found['id']}/undo/")
        assert state()["state"] == "received"
        rule(found, "retake", reason="poor_photo")
    with time_machine.travel(later + timedelta(hours=links.HOURS - 1)):
        assert [hint[:24] for hint in state()["hints"]] == ["La foto no es lo bastant"]
        assert send(photo(shot=2))["state"] == "approved"
    with time_machine.travel(later + timedelta(hours=links.HOURS + 1)):
        assert client.get(link).status_code == 404


def test_a_spot_check_gives_the_driver_its_own_reason(project, send, rule, client, link):
    send(photo(shot=1, faults=["too_dark"]))
    rule({"id": project.verifications.get().pk}, "retake", reason="cut_off")
    assert [hint[:15] for hint in client.get(f"/api/v1{link}").json()["hints"]] == ["Part of the car"]


def test_reloading_the_page_of_a_new_link_shows_the_same_one(project, on_file, owner, signed_in):
    browser, address = signed_in(owner), f"/projects/cars/vehicles/on-file/{project.vehicles.get().pk}/link/"
    first, again = (browser.post(address, {"csrfmiddlewaretoken": "x"}).context["url"] for _ in range(2))
    assert (first, project.capture_links.count()) == (again, 1)


CAMERA = """navigator.mediaDevices.getUserMedia = async () => {
    const canvas = document.createElement("canvas");
    setInterval(() => canvas.getContext("2d").fillRect(0, 0, Math.random() * 300, 99), 50);
    return canvas.captureStream();
}"""


def test_a_double_tap_sends_one_photo_and_a_retake_starts_the_camera_again(
    project, link, live_server, new_page, run_jobs, rule
):
    page, posts = new_page(live_server.url), []
    page.add_init_script(f"{CAMERA};")
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    page.goto(link)
    expect(page.locator("video")).to_have_js_property("videoWidth", 300)
    with page.expect_response(f"**/api/v1{link}"):
        page.locator("#take").evaluate("button => { button.click(); button.click(); }")
    run_jobs()
    expect(page.locator("#said")).to_contain_text("A person will check")
    assert len(posts) == 1

    found = {"id": project.verifications.get().pk}
    for label, said in (("rejected", "could not accept"), ("retake", "not clear enough")):
        rule(found, label)
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        expect(page.locator("#said")).to_contain_text(said)
    expect(page.locator("video")).to_have_js_property("videoWidth", 300)
    assert page.locator("video").evaluate("video => video.srcObject.active")
