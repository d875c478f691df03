"""Closing a claim: on what was seen, after a question, and with a way back."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from reviewapp.claims.models import Closing
from tests.claims import painted

API, PAGES = "/api/v1/projects/cars/claims/", "/projects/cars/claims/"


@pytest.fixture
def claim(project, bring):
    bring({"A/a.png": painted.photo(0, "front")})
    return project.claims.get()


def test_closing_from_a_stale_page_asks_and_says_what_stands(
    project, claim, review, signed_in, api, reviewer, teammate
):
    pages, url = signed_in(teammate), f"{PAGES}{claim.pk}/"
    seen = {"outcome": "accepted", "round": 1, "etag": pages.get(url).context["etag"]}
    review(project.items.get(), "rear")
    api(reviewer).post(f"{API}{claim.pk}/close/", {"outcome": "escalated", "note": "suspected fraud"})

    asked = pages.post(f"{url}close/", seen)
    assert asked.status_code == api(teammate).post(f"{API}{claim.pk}/close/", seen).status_code == 409
    assert "Escalated by reviewer: “suspected fraud”" in asked.text
    assert "rear_bumper (scratch)" in asked.text
    assert project.claims.get().outcome == "escalated"

    seen["etag"] = re.search(r'name="etag" value="(\w+)"', asked.text)[1]
    assert [pages.post(f"{url}close/", seen).status_code for _ in range(2)] == [302, 302]
    assert [closing.outcome for closing in Closing.objects.order_by("pk")] == ["escalated", "accepted"]


def test_a_correction_alone_makes_a_page_stale(project, claim, review, api, teammate):
    etag = api(teammate).get(f"{API}{claim.pk}/").json()["etag"]
    review(project.items.get(), "rear")
    answer = api(teammate).post(f"{API}{claim.pk}/close/", {"outcome": "accepted", "etag": etag})
    assert (answer.status_code, list(answer.json()["overrule_with"])) == (409, ["etag"])


def test_undo_brings_back_the_closing_before(claim, api, reviewer, teammate):
    first, second, url = api(reviewer), api(teammate), f"{API}{claim.pk}/"
    escalated = first.post(f"{url}close/", {"outcome": "escalated", "note": "fraud"}).json()
    accepted = {"closing": second.post(f"{url}close/", {"outcome": "accepted"}).json()["closing"]}
    assert first.post(f"{url}undo/", {"closing": escalated["closing"]}).status_code == 409
    assert first.post(f"{url}undo/", accepted).status_code == 403
    assert [second.post(f"{url}undo/", accepted).json() for _ in range(2)] == [escalated] * 2
    claim.refresh_from_db()
    assert claim.settled_parts is None


def test_a_claim_is_not_accepted_before_the_model_has_looked(trained, api, reviewer, run_jobs, signed_in):
    client, photos = api(reviewer), [SimpleUploadedFile("a.png", painted.photo(100, "front"))]
    pk = client.post(API, {"reference": "A", "photos": photos}, format="multipart").json()["id"]
    assert client.post(f"{API}{pk}/close/", {"outcome": "accepted"}).status_code == 409
    page = signed_in(reviewer).get(f"{PAGES}{pk}/").text
    assert ("1 photo is not checked yet" in page, "None found" in page) == (True, False)
    run_jobs()
    assert client.post(f"{API}{pk}/close/", {"outcome": "accepted"}).json()["damaged_parts"]


def test_a_key_only_asks_and_the_note_outlives_a_reload_and_an_undo(project, claim, browse, reviewer):
    page = browse(reviewer, f"{PAGES}{claim.pk}/")
    page.get_by_label("Note").fill("rang the driver")
    page.reload()
    page.keyboard.press("1")
    expect(page.locator("dialog[open]")).to_contain_text("1 of its 1 photo has not been wholly reviewed")
    page.keyboard.press("Enter")
    expect(page.locator("dialog[open]")).to_have_count(0)
    assert not Closing.objects.exists()

    page.keyboard.press("1")
    page.get_by_role("button", name="Accept anyway").click()
    page.wait_for_url("**closed=*")
    assert (project.claims.get().outcome, Closing.objects.get().note) == ("accepted", "rang the driver")
    page.keyboard.press("u")
    expect(page.locator("main")).to_contain_text("taken back by reviewer")
    expect(page.get_by_label("Note")).to_have_value("rang the driver")
    assert project.claims.get().outcome == ""


def test_the_page_shows_every_note_with_its_author(project, claim, api, signed_in, reviewer, teammate):
    decisions = f"/api/v1/items/{project.items.get().pk}/decisions/"
    api(teammate).post(decisions, {"label": "skip", "note": "is this the same car?"})
    api(reviewer).post(decisions, {"label": "unusable", "note": "blurred"})
    text = re.sub("<.*?>", "", signed_in(reviewer).get(f"{PAGES}{claim.pk}/").text)
    assert re.search(r"teammate, .*\d\d:\d\d is this the same car\?reviewer, .*\d\d:\d\d blurred", text)
