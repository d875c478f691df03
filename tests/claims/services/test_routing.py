import pytest

from reviewapp.review import schedule
from tests.claims import painted

API = "/api/v1/projects/cars/claims/"


def test_without_a_model_or_without_evidence_a_person_decides(send, request):
    assert send(painted.photo(100, "front"))["reason"]["code"] == "no_model"
    request.getfixturevalue("history")
    claim = send(painted.photo(101, "front"))
    assert (claim["route"], claim["reason"]["code"]) == ("person", "automation_off")


def test_only_sure_damage_on_parts_goes_automatic(send, automated):
    sure = painted.photo(100, "front")
    claim = send(sure, painted.photo(101, "front", "rear"), painted.photo(102))
    assert claim["route"] == "automatic"
    assert {row["part"]: len(row["photos"]) for row in claim["damaged_parts"]} == {
        "front_bumper": 2,
        "rear_bumper": 1,
    }
    assert claim["damaged_parts"][0]["share_of_part"] == pytest.approx(24 / 320)
    cases = {
        "no_damage_found": [painted.photo(103)],
        # Mask correction would remove this scratch; routing must still see it.
        "unlisted_damage": [sure, painted.photo(104, "rear", doubt=0.9)],
        "doubtful_damage": [sure, painted.photo(107, "rear", doubt=0.6)],
        "damage_on_background": [painted.photo(105, "sky")],
        "unprocessed_photo": [sure, b"broken off"],
    }
    for reason, photos in cases.items():
        claim = send(*photos)
        assert (claim["route"], claim["reason"]["code"]) == ("person", reason)
    assert send(painted.photo(106, "front"), held_out=True)["reason"]["code"] == "audit"


def test_a_new_photo_opens_and_routes_a_claim_again(send, automated, api, reviewer):
    first = send(painted.photo(100, "front"))
    closing = f"{API}{first['id']}/close/"
    assert api(reviewer).post(closing, {"outcome": "accepted"}).json()["status"] == "accepted"
    again = send(painted.photo(101, "rear", doubt=0.6), reference=first["reference"])
    assert (again["status"], again["reason"]["code"], len(again["photos"])) == ("open", "doubtful_damage", 2)
    assert api(reviewer).post(closing, {"outcome": "accepted", "round": first["round"]}).status_code == 409


def test_missed_damage_found_by_the_audit_turns_automation_off(
    project, send, automated, review, signed_in, reviewer
):
    assert "Automation is on" in signed_in(reviewer).get("/projects/cars/claims/automation/").text
    for seed in range(100, 106):
        audited = send(painted.photo(seed, "front"), held_out=True)
        review(project.items.get(pk=audited["photos"][0]["id"]), "front", "rear")
    assert send(painted.photo(110, "front"))["reason"]["code"] == "automation_off"


def test_a_version_without_evidence_waits_while_automation_is_on(project, automated, review, run_jobs):
    for item in project.items.filter(split="training")[:20]:
        review(item, "rear")
    schedule.retrain(project=project)
    run_jobs()
    scope = project.scopes.get()
    assert scope.active_version.number == 1
    assert "lacks the evidence" in scope.versions.get(number=2).held_back


def test_a_persons_masks_overrule_the_model_on_the_page_and_in_the_report(
    project, send, history, review, signed_in, reviewer
):
    claim = send(painted.photo(100, "front"), reference="<b>=1")
    review(project.items.get(pk=claim["photos"][0]["id"]), "rear")
    pages = signed_in(reviewer)
    for tail in ("", "report/"):
        text = pages.get(f"/projects/cars/claims/{claim['id']}/{tail}").text
        assert ("rear_bumper" in text, "front_bumper" in text, "<b>=1" in text) == (True, False, False)
    assert (
        pages.get(f"/projects/cars/claims/photos/{claim['photos'][0]['id']}/")["Content-Type"] == "image/jpeg"
    )
    assert len(pages.get("/projects/cars/claims/", {"reference": "B>="}).context["rows"]) == 1
