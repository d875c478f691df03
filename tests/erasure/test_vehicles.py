# ruff: noqa: F811  The workflow's own fixtures are imported.
import numpy as np

from ml.vehicles.index import Index
from reviewapp.erasure import erasing, retention
from reviewapp.vehicles.services import links
from reviewapp.vehicles.worker import inspections
from tests.vehicles.conftest import (  # noqa: F401
    desk,
    moderator,
    networks,
    post,
    project,
    rule,
    standing,
    system,
    verify,
)
from tests.vehicles.staged import photo, vector


def test_nothing_of_an_erased_vehicle_is_left_in_any_table_file_or_index(
    project, bring, verify, rule, post, desk, erase, run_jobs, signed_in, owner, found, whole, monkeypatch
):
    on_file, sent, brought, unchecked = (photo("red", "ZK481QX", shot) for shot in range(4))
    sheet = "file,driver,plate,vehicle\nwrecked.png,Okafor,ZK-481-QX,VAN-77\n"
    bring({"wrecked.png": on_file}, options=sheet)
    run_jobs()
    project.webhooks.create(url="https://receiver.test/", events=["verification.verdict"])
    rule(verify(sent, brought, vehicle="VAN-77", plate="ZK 481 QX", idempotency_key="req-5521"), "approved")
    link = links.issue(project=project, vehicle="VAN-77", driver="Okafor")[1]
    alike = verify(photo("red", "AB123CD"), vehicle="V2", driver="D2")
    claimed = verify(photo("blue", "CD456EF"), vehicle="VAN-77", driver="D3")
    post(unchecked, vehicle="VAN-77")
    desk.post("/api/v1/projects/cars/queue/", {"count": 12})
    assert project.verifications.get(pk=alike["id"]).history["look_alikes"]
    assert project.verifications.get(pk=claimed["id"]).history["plate_drivers"] == ["Okafor"]
    traces = (
        "VAN-77",
        "ZK481QX",
        "ZK-481",
        "ZK 481",
        "Okafor",
        "req-5521",
        "wrecked",
        on_file,
        sent,
        brought,
        unchecked,
    )
    assert all(map(found, traces))
    monkeypatch.setattr(erasing, "ITEMS_AT_ONCE", 2)

    assert erase("vehicle", name="VAN-77").status_code == 202
    whole()
    assert signed_in(owner).get(link).status_code == 404
    assert not any(job.error for job in run_jobs())

    assert found(*traces, "CD456EF") == []
    (left,) = project.verifications.all()
    assert left.history["look_alikes"] == []
    known = inspections.catalogue(project)
    assert known.fingerprints.ids().tolist() == known.looks.ids().tolist() == [left.item.image_id]
    assert (
        signed_in(owner).get(f"/projects/cars/vehicles/verifications/{left.pk}/evidence/").status_code == 200
    )


def test_a_verification_of_no_vehicle_is_erased_but_not_the_image_that_another_uses(
    project, verify, erase, run_jobs, found, whole
):
    shot, again = photo("red", "AB123CD"), photo("red", "AB123CD", edit=1)
    verify(shot, reference := photo("red", shot=1), driver="Okafor", idempotency_key="one")
    copy = verify(again, reference, driver="D2")
    assert project.verifications.get(pk=copy["id"]).history["photo_drivers"] == ["Okafor"]
    assert erase("verification", name="one").status_code == 202
    run_jobs("erase")
    assert found("Okafor", shot) == []
    assert project.verifications.get().history["copy_of"] == []
    assert any("originals" in place for place in found(reference))
    whole()


def test_erasing_the_reference_keeps_the_vehicle_and_later_verdicts(
    project, verify, rule, erase, run_jobs, found
):
    first = verify(shot := photo(), vehicle="V1", driver="D1", plate="AB123CD")
    rule(first, "approved")
    verify(photo(shot=1), vehicle="V1")
    erase("verification", id=first["id"])
    assert not any(job.error for job in run_jobs())
    assert found(shot) == []
    assert list(project.vehicles.values_list("driver", "plate", "reference")) == [("D1", "AB123CD", None)]
    assert list(project.verifications.values_list("verdict", "reference")) == [("approved", None)]


def test_a_photo_erased_while_it_is_checked_does_not_come_back(
    project, post, networks, erase, run_jobs, monkeypatch, found
):
    post(shot := photo("red", "ZK481QX"), vehicle="VAN-77")
    inspect = inspections._inspect
    monkeypatch.setattr(
        inspections, "_inspect", lambda pixels: erase("vehicle", name="VAN-77") and inspect(pixels)
    )
    assert not any(job.error for job in run_jobs("verify") + run_jobs("erase"))
    assert found("VAN-77", "ZK481QX", shot) == []


def test_retention_takes_idle_vehicles_whole_and_only_old_verifications_of_the_others(
    project, owner, bring, verify, rule, a_month_ago, run_jobs, whole
):
    def sent(vehicle, shot):
        return verify(photo(vehicle, f"{vehicle}1234".upper(), shot), vehicle=vehicle)

    bring({}, options="vehicle,plate\nunseen,XY999ZZ\n")
    with a_month_ago():
        reference = sent("used", 0)
        for first in (reference, sent("idle", 0), invited := sent("invited", 0)):
            rule(first, "approved")
        assert sent("used", 1)["verdict"] == "approved"
        flagged = sent("flagged", 0)
    recent = sent("used", 2)
    links.issue(project=project, vehicle="invited")

    retention.set_period(project=project, days=30, undecided=False, by=owner)
    retention.request_due()
    assert not any(job.error for job in run_jobs("erase"))

    vehicles = dict(project.vehicles.values_list("external_id", "reference"))
    assert vehicles == {"used": reference["id"], "invited": invited["id"], "flagged": None, "unseen": None}
    kept = {each["id"] for each in (reference, invited, flagged, recent)}
    assert set(project.verifications.values_list("pk", flat=True)) == kept
    whole()


def test_an_index_finds_the_right_rows_after_some_are_dropped(monkeypatch):
    monkeypatch.setattr("ml.vehicles.index.BLOCK", 3)
    index = Index()
    index.add(list(range(8)), np.stack([vector(n) for n in range(8)]))
    index.drop(np.array([1, 3, 4, 5, 7]))
    index.add([8], vector(8)[None])
    assert [index.nearest(vector(n), 1) for n in (0, 2, 6, 8)] == [[0], [2], [6], [8]]
    assert sorted(index.nearest(vector(1), 9)) == [0, 2, 6, 8]


def test_an_old_sheet_imported_again_does_not_undo_an_approval_that_was_erased(
    project, bring, verify, rule, erase
):
    sheet = "vehicle,driver,plate\nV1,D1,AB123CD\n"
    bring({}, options=sheet)
    rule(sent := verify(photo(), vehicle="V1", driver="D2"), "approved", plate="ZZ999ZZ", driver=True)
    erase("verification", id=sent["id"])
    bring({}, options=sheet)
    assert list(project.vehicles.values_list("driver", "plate")) == [("D2", "ZZ999ZZ")]
