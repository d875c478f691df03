import runpy
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from reviewapp.accounts import tokens
from reviewapp.projects.models import Split
from reviewapp.vehicles.services import overview, verdicts
from reviewapp.vehicles.templatetags.vehicles import percent
from reviewapp.vehicles.web import evidence
from reviewapp.vehicles.worker import checking
from tests.vehicles.staged import photo


def test_approval_sets_the_reference_and_undo_takes_it_back(project, verify, rule, desk, standing, queued):
    first = verify(photo(plate="AB128CD"), vehicle="V1", driver="D1")
    rule(first, "approved", plate="AB 123 CD")
    vehicle = project.vehicles.get()
    assert (vehicle.reference_id, vehicle.plate, vehicle.driver) == (first["id"], "AB 123 CD", "D1")
    assert (standing(first)["decided_by"], standing(first)["corrected_plate"]) == ("person", "AB 123 CD")
    assert verify(photo(shot=1), vehicle="V1")["verdict"] == "approved"
    assert project.vehicles.get().reference_id == first["id"]

    assert desk.post(f"/api/v1/items/{first['id']}/undo/").status_code == 201
    vehicle.refresh_from_db()
    assert (vehicle.reference, vehicle.plate, standing(first)["verdict"]) == (None, "", "review")
    assert queued() == [first["id"]]


def test_an_approval_replaces_a_reference_only_when_asked(project, on_file, verify, rule):
    imported = project.vehicles.get().reference_id
    resprayed = verify(photo("blue", shot=1), vehicle="V1")
    rule(resprayed, "approved")
    assert project.vehicles.get().reference_id == imported
    rule(resprayed, "approved", reference=True)
    assert verify(photo("blue", shot=2), vehicle="V1")["verdict"] == "approved"
    rule(resprayed, "rejected")
    assert project.vehicles.get().reference_id == imported


def test_a_verdict_has_a_reason_that_fits_it(project, on_file, verify, rule, standing, post, desk):
    found = verify(photo("blue", shot=1), vehicle="V1")
    rule(found, "retake", reason="spoof", status=400)
    rule(found, "on_file", status=400)
    rule(found, "rejected")
    assert standing(found)["codes"] == ["different_car"]
    rule(found, "retake", reason="too_dark")
    assert standing(found)["codes"] == ["too_dark"]
    rule(post(photo(shot=2)).json(), "approved", status=409)
    reference = project.items.get(path="V1.png").pk
    rule({"id": reference}, "approved", status=400)
    assert desk.post(f"/api/v1/items/{reference}/undo/").status_code == 400


def test_the_riskiest_comes_first_but_nothing_waits_for_ever(verify, queued):
    with time_machine.travel(timezone.now() - verdicts.HEAD_START - timedelta(minutes=1)):
        old = verify(photo("a", "A1"))
    harmless, risky = verify(photo("b", "B1")), verify(photo("c", "C1", screen=True), plate="C2")
    assert queued() == [old["id"], risky["id"], harmless["id"]]


def test_a_skipped_photo_comes_back_before_those_that_arrive_much_later(verify, rule, queued):
    skipped, waiting = verify(photo("a", "A1")), verify(photo("b", "B1"))
    rule(skipped, "skip")
    with time_machine.travel(timezone.now() + 2 * verdicts.SET_BACK):
        later = verify(photo("c", "C1"))
    assert queued() == [waiting["id"], skipped["id"], later["id"]]


def test_an_audit_is_blind_and_its_verdict_stands(project, on_file, verify, desk, moderator, signed_in, rule):
    project.options = {"audit_share": 100}
    project.save()
    found = verify(photo(shot=1), vehicle="V1")
    card = desk.post("/api/v1/projects/cars/next/").json()
    assert (found["verdict"], card["id"], card["chosen_by"]) == ("approved", found["id"], "audit")
    evidence = signed_in(moderator).get(card["evidence_url"]).text
    assert "Spot check" in evidence
    assert "Passed" not in evidence
    rule(found, "rejected")
    assert project.verifications.get().verdict == "rejected"


def test_shadow_mode_asks_a_person_and_reports_disagreement(project, on_file, verify, rule, owner, signed_in):
    project.options = {"shadow": True}
    project.save()
    good = [verify(photo(shot=shot), vehicle="V1") for shot in range(1, 12)]
    bad = [verify(photo("blue", shot=shot), vehicle="V1") for shot in range(1, 10)]
    assert (good[0]["verdict"], good[0]["codes"]) == ("review", ["shadow_mode"])
    assert "Not enough evidence" in signed_in(owner).get("/projects/cars/vehicles/").text
    for found in good + bad:
        rule(found, "approved" if found in good[1:] else "rejected")
    figures = overview.of(project)
    assert [rate.value for rate in figures.tpr_and_fpr] == [1, 0.1]
    assert (figures.automatic, figures.compared, figures.disagreements[0].pk) == (0, 11, good[0]["id"])
    assert figures.reasons == [("shadow_mode", 11), ("different_car", 9)]
    assert "10.0%" in signed_in(owner).get("/projects/cars/vehicles/").text


def test_the_example_client_verifies_and_collects_later_verdicts(
    live_server, person, networks, run_jobs, rule, tmp_path, pytestconfig, monkeypatch
):
    example = runpy.run_path(pytestconfig.rootpath / "docs/examples/vehicles_client.py")
    client = example["Client"](live_server.url, "cars", tokens.issue(user=person("x", "client"), name="x"))
    monkeypatch.setattr("reviewapp.vehicles.web.long_polling.MAX_SECONDS", 0)
    client.http.event_hooks["response"] = [lambda _: run_jobs()]
    (file := tmp_path / "car.png").write_bytes(photo())
    found = client.verify(file, key="1", vehicle="V1")
    assert client.verify(file, key="1", vehicle="V1")["id"] == found["id"]
    ((page, cursor),) = client.changes(0)
    assert [each["verdict"] for each in page] == ["review"]
    assert list(client.changes(cursor)) == []
    rule(found, "rejected", reason="spoof")
    ((page, _),) = client.changes(cursor)
    assert [(each["verdict"], each["reasons"][0]["code"]) for each in page] == [("rejected", "spoof")]


def test_approving_an_old_photo_does_not_bring_back_its_plate_and_driver(
    project, on_file, verify, rule, bring
):
    old = verify(photo(shot=1), vehicle="V1", plate="ab123cd")
    bring({}, options="vehicle,driver,plate\nV1,D2,NEW1\n")
    rule(old, "approved")
    assert project.vehicles.values_list("driver", "plate").get() == ("D2", "NEW1")


@pytest.mark.parametrize(
    ("held_out", "car", "source"), [(True, "blue", "forwarded"), (False, "red", "audit")]
)
def test_undo_keeps_a_spot_check_blind_and_a_flagged_photo_explained(
    project, on_file, verify, rule, desk, queued, held_out, car, source
):
    project.options = {"audit_share": 100}
    project.save()
    found = verify(photo(car, shot=1), vehicle="V1")
    project.items.update(split=Split.HELD_OUT if held_out else Split.TRAINING)
    queued()
    rule(found, "rejected")
    desk.post(f"/api/v1/items/{found['id']}/undo/")
    assert desk.post("/api/v1/projects/cars/next/").json()["chosen_by"] == source


def test_a_verdict_imported_during_the_checks_stays_in_the_feed(
    project, bring, networks, run_jobs, monkeypatch
):
    bring({"V1/a.png": photo()}, labels="file,verdict\nV1/a.png,open\n")
    run_checks = checking.run_checks

    def overtaken(*arguments):
        bring({}, labels="file,verdict\nV1/a.png,rejected\n")
        return run_checks(*arguments)

    monkeypatch.setattr(checking, "run_checks", overtaken)
    run_jobs()
    assert project.verifications.values_list("verdict", "change").get() == ("rejected", 1)


def test_the_history_has_the_newest_of_the_vehicle_and_of_the_driver(project, verify, moderator):
    who = [("V1", "D2"), ("V2", "D1"), ("V3", "D3"), ("V1", "D1")]
    ids = [verify(photo(shot=n), vehicle=v, driver=d)["id"] for n, (v, d) in enumerate(who)]
    shown = evidence.of(project.verifications.get(pk=ids[3]), moderator)
    assert [v.pk for v in shown["earlier"]] == [ids[1], ids[0]]


def test_a_small_rate_is_not_shown_as_zero():
    assert [percent(share) for share in (0, 0.0001, 0.1)] == ["0.0%", "0.01%", "10.0%"]
