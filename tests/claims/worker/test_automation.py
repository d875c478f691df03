"""Automation from end to end, the blind audit that watches it, and what the pages say of the evidence."""

from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

from ml.segments.arrays import Reading
from reviewapp.claims.models import Assessment
from reviewapp.claims.services import annotations, readings, routing
from reviewapp.claims.services.class_changes import Changes
from reviewapp.claims.worker import promotion
from reviewapp.jobs import job_queue
from reviewapp.review import schedule
from tests.claims import painted
from tests.claims.screen import PATH, Screen
from tests.webhooks.listening import listen

API, PAGES = "/api/v1/projects/cars/claims/", "/projects/cars/claims/"
AUTOMATION = f"{PAGES}automation/"


def test_a_claim_goes_automatic_until_a_blind_audit_finds_missed_damage(
    project, send, history, browse, reviewer, run_jobs
):
    # So close that one wrong claim is too many.
    project.options = {"tolerance": 100 * routing.policy(Assessment.objects.get(), 0.5).bound + 1}
    project.save()
    heard = listen(project)
    settled = send(painted.photo(100, "front"))
    assert [data["route"] for data in heard("claim.routed")] == ["automatic"]
    page = browse(reviewer, f"{PAGES}{settled['id']}/")
    expect(page.locator("h1")).to_contain_text("automatic")
    expect(page.locator("tbody")).to_contain_text("front_bumper")
    page.goto(AUTOMATION)
    expect(page.locator("h1")).to_have_text("Automation is on")

    audited = send(painted.photo(101, "front"), held_out=True)
    page.goto(f"{PATH}?claim={audited['id']}")
    screen = Screen(page).shows(audited["photos"][0]["file"])
    screen.press("Enter")
    screen.says("Draw all the damage that you see")
    screen.polygon(26, 8, 36, 16)
    screen.press("Enter")
    page.wait_for_url(f"**/claims/{audited['id']}/")
    run_jobs()
    page.goto(AUTOMATION)
    expect(page.locator("h1")).to_have_text("Automation is off")
    assert send(painted.photo(110, "front"))["reason"]["code"] == "automation_off"


def test_an_audit_shows_nothing_of_what_the_model_found(
    project, send, trained, api, signed_in, reviewer, review
):
    claim = send(painted.photo(100, "front", doubt=0.7, stickers=["rear"]), held_out=True)
    client, pages, url = api(reviewer), signed_in(reviewer), f"{PAGES}{claim['id']}/"
    [chosen] = pages.get(f"{PATH}?claim={claim['id']}&cards").json()["photos"]
    for card in (client.post("/api/v1/projects/cars/next/").json(), chosen):
        assert (card["uncertainty"], card["unexpected_regions"]) == (None, None)
        editor = client.get(card["editor_url"]).json()
        parts, damage = editor["layers"].values()
        assert (damage["segments"], editor["unexpected"], parts["heat"]) == (None, None, {})
        assert {segment["uncertainty"] for segment in parts["table"]} == {None}
    for text in (pages.get(address).text for address in (url, f"{url}report/", f"{PAGES}?status=open")):
        assert ("front_bumper" in text, claim["reason"]["message"] in text) == (False, False)
    assert f"/photos/{chosen['id']}/?blind" in pages.get(url).text
    pages.post(f"{url}close/", {"outcome": "accepted", "round": 1})
    assert project.claims.get(pk=claim["id"]).outcome == ""

    review(project.items.get(pk=chosen["id"]), "front")
    assert "front_bumper" in pages.get(url).text


@pytest.mark.parametrize(
    ("results", "words"),
    [
        ([[0.1, None]], "No claim has been judged yet"),
        ([[0.9, False], [2, True]], "sure of none of the 2 training claims"),
        ([[0.1, True]], "No level of certainty"),
    ],
)
def test_the_page_says_why_there_is_no_threshold(trained, signed_in, reviewer, results, words):
    Assessment.objects.update(training_results=results)
    text = signed_in(reviewer).get(AUTOMATION).text
    assert (words in text, "No level of certainty" in text) == (True, "level" in words)


def test_automation_is_not_said_to_be_on_while_scoring_is_cancelled(project, automated, signed_in, reviewer):
    job_queue.cancel(job=schedule.refresh(project.scopes.all())[0])
    assert "Automation is paused" in signed_in(reviewer).get(AUTOMATION).text


def test_each_figure_names_the_photos_that_it_comes_from(project, trained, signed_in, reviewer):
    figures = {"photos": 63, "damage_photos": 90, "miou": [0.7, 0.6, 0.8], "damage_iou": None, "auroc": []}
    Assessment.objects.update(figures=figures)
    page = signed_in(reviewer).get(f"{PAGES}versions/{project.scopes.get().active_version_id}/")
    assert "those about parts from 63, and Damage IoU from 90" in page.text
    assert (page.context["evidence"].sample, "By kind of photo" in page.text) == (63, True)
    Assessment.objects.update(figures=figures | {"photos": 2, "damage_iou": [0.4, 0.3, 0.5]})
    assert "By kind of photo" not in signed_in(reviewer).get(page.wsgi_request.path).text


@pytest.mark.parametrize(("claims", "objects"), [(range(12), True), ([0] * 8 + [1, 2, 3, 4], False)])
def test_versions_are_compared_by_claim_since_its_photos_err_together(claims, objects):
    def prediction(mask):
        reading = Reading(painted.segmentation(mask, 0.1), None, np.float16([1, 0]))
        return readings.to_prediction(reading, doubt=0, size=painted.SIZE)

    right, wrong = prediction(painted.parts()), prediction(painted.parts() * 0)
    decision = SimpleNamespace(content=annotations.with_layer({}, "parts", painted.parts(), [1, 2]))
    photo = {"split": "held_out", "label": "reviewed", "decision": decision, "prediction": right}
    photos = [SimpleNamespace(group_id=claim, **photo) for claim in claims]
    assert bool(promotion.promotion_blocker(photos, [wrong] * 8 + [right] * 4, Changes([]))) is objects
