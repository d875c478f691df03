import threading

import pytest
from django.db import connection

from reviewapp.jobs import job_queue
from reviewapp.vehicles.services import submitting, translations, verdicts
from reviewapp.vehicles.services.verdict_details import REASONS_BY_VERDICT
from reviewapp.vehicles.web import long_polling
from reviewapp.vehicles.web.evidence import REASONS
from reviewapp.vehicles.worker import checking
from tests.vehicles.staged import photo


def test_a_second_photo_of_a_known_car_is_approved_with_no_person(on_file, verify, queued, networks):
    for shot in (1, 2):
        found = verify(photo(shot=shot), vehicle="V1")
        assert (found["status"], found["verdict"], found["codes"]) == ("done", "approved", [])
    assert (found["plate"], found["driver"], found["decided_by"]) == ("AB123CD", "D1", "checks")
    assert found["similarity"] > 0.99
    assert queued() == []
    assert [scene["shot"] for scene in networks["inspected"]] == [0, 1, 2]


def test_a_reference_that_a_request_brings_is_used_but_never_kept(project, verify):
    assert verify(photo(shot=1), photo(), vehicle="V9", plate="ab 123 cd")["verdict"] == "approved"
    assert verify(photo(shot=2), vehicle="V9")["codes"] == ["no_reference"]
    assert project.vehicles.get().reference is None


def test_a_photo_sent_again_is_a_spoof_however_it_comes(on_file, verify):
    assert verify(photo(shot=1), vehicle="V1")["verdict"] == "approved"
    for again in (photo(shot=1), photo(shot=1, edit=1), photo(), photo(edit=1)):
        assert verify(again, vehicle="V1")["codes"] == ["spoof"]
    assert verify(photo("blue", "X1", 1), photo("blue", "X1"))["verdict"] == "approved"
    assert verify(photo("blue", "X1"), photo("blue", "X1", 2))["codes"] == ["spoof"]


def test_the_same_plate_or_photo_under_another_driver_goes_to_a_person(on_file, verify, rule):
    assert "duplicate_photo" in verify(photo(edit=1), vehicle="V3", driver="D3")["codes"]
    shared = verify(photo(shot=1), vehicle="V2", driver="D2")
    assert shared["codes"] == ["no_reference", "duplicate_plate"]
    rule(shared, "approved")
    assert verify(photo(shot=2), vehicle="V2")["verdict"] == "approved"
    assert verify(photo(shot=3), vehicle="V1", driver="D4")["codes"] == ["duplicate_plate"]


def test_a_rejected_claim_to_a_plate_does_not_count_against_its_owner(on_file, verify, rule):
    rule(verify(photo(shot=1), vehicle="V2", driver="D2"), "rejected")
    assert verify(photo(shot=2), vehicle="V1")["verdict"] == "approved"


def test_a_look_alike_is_shown_but_flags_nothing(project, on_file, verify):
    found = verify(photo(plate="ZZ9", shot=1), photo(plate="ZZ9"), vehicle="V2", driver="D2")
    assert found["verdict"] == "approved"
    assert project.verifications.get().history["look_alikes"] == [project.items.get(path="V1.png").pk]


def test_the_third_retake_in_a_row_goes_to_a_person(on_file, verify, queued):
    faults = [["blurred"], [], ["blurred"], ["too_dark"], ["blurred"]]
    found = [verify(photo(shot=shot, faults=f), vehicle="V1") for shot, f in enumerate(faults, 1)]
    assert [each["verdict"] for each in found] == ["retake", "approved", "retake", "retake", "review"]
    assert found[-1]["codes"] == ["blurred", "repeated_retakes"]
    assert queued() == [found[-1]["id"]]


def test_repeating_a_request_with_its_key_creates_nothing(project, on_file, verify, post):
    first = verify(photo(shot=1), vehicle="V1", headers={"Idempotency-Key": "k"})
    again = post(photo(shot=1), vehicle="V1", idempotency_key="k")
    assert (again.status_code, again.json()["id"], again.json()["verdict"]) == (201, first["id"], "approved")
    assert post(photo(shot=2), vehicle="V1", idempotency_key="k").status_code == 409
    assert project.verifications.count() == 1


def test_a_photo_that_breaks_the_checks_or_kills_the_worker_goes_to_a_person(project, verify, post, standing):
    assert verify(photo(crash=True), photo(shot=1))["codes"] == ["not_checked"]
    deadly = post(photo(shot=2), photo(shot=3)).json()
    verdicts.flag_abandoned()
    assert standing(deadly)["status"] == "pending"
    died = {"state": "running", "crash_count": job_queue.MAX_CRASHES - 1, "heartbeat_at": "2020-01-01 00:00Z"}
    project.jobs.filter(state="queued").update(**died)
    job_queue.recover()
    verdicts.flag_abandoned()
    assert (standing(deadly)["verdict"], standing(deadly)["codes"]) == ("review", ["not_checked"])
    assert "died" in project.verifications.get(pk=deadly["id"]).history["trouble"]


def test_wait_holds_the_answer_until_the_checks_are_done(post, networks, run_jobs):
    def work():
        while not run_jobs():
            pass
        connection.close()

    (worker := threading.Thread(target=work)).start()
    response = post(photo(), query="?wait=30")
    worker.join()
    assert (response.status_code, response.json()["verdict"]) == (201, "review")


def test_with_every_seat_taken_wait_answers_pending_at_once(post, monkeypatch):
    monkeypatch.setattr(long_polling, "_slots", threading.Semaphore(0))
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("It waited."))
    response = post(photo(), query="?wait=30")
    assert (response.status_code, response.json()["status"]) == (202, "pending")


def test_bad_requests_say_why_and_store_nothing(project, post, monkeypatch):
    assert "photo cannot be used: not an image" in post(b"text").json()["detail"]
    assert "reference cannot be used: the file is empty" in post(photo(), b"").json()["detail"]
    for fields in ({"plate": "--"}, {"plate": "A" * 31}, {"vehicle": "a\0b"}, {"query": "?wait=soon"}):
        assert post(photo(), **fields).status_code == 400, fields
    assert post(None).status_code == 400
    monkeypatch.setattr(submitting, "MAX_PHOTO_BYTES", 10)
    assert post(photo()).status_code == 413
    assert not project.items.exists()


def test_a_photo_as_large_as_a_200_megapixel_phones_is_taken(post):
    assert post(photo() + bytes(70_000_000)).status_code == 202


def test_messages_come_in_the_drivers_language(verify, system, settings, tmp_path):
    address = f"/api/v1/projects/cars/verifications/{verify(photo(faults=['blurred']))['id']}/"

    def said(query="", **headers):
        return [
            reason["message"] for reason in system.get(address + query, headers=headers).json()["reasons"]
        ]

    assert said(**{"Accept-Language": "xx, pt-BR;q=0.8"})[0].startswith("A foto")
    assert said("?language=es")[0].startswith("La foto")
    settings.HOME = tmp_path
    (tmp_path / "languages").mkdir()
    (tmp_path / "languages/de.toml").write_text('blurred = "Unscharf."')
    translations.catalogues.cache_clear()
    assert said("?language=de") == ["Unscharf.", said()[1]]
    translations.catalogues.cache_clear()


def test_every_reason_is_worded_in_every_language():
    english = translations.catalogues()["en"].keys()
    assert {code for grounds in REASONS_BY_VERDICT.values() for code in grounds} <= REASONS.keys() <= english
    assert all(words.keys() == english for words in translations.catalogues().values())


def test_two_drivers_checked_at_the_same_moment_cannot_both_have_one_plate(
    post, standing, networks, run_jobs, monkeypatch
):
    sent = [post(photo(shot=n), photo(shot=n + 2), driver=f"D{n}").json() for n in (1, 2)]
    run_checks = checking.run_checks

    def overtaken(*arguments):
        run_jobs("verify")
        return run_checks(*arguments)

    monkeypatch.setattr(checking, "run_checks", overtaken)
    run_jobs("verify")
    assert [standing(each)["codes"] for each in sent] == [[], ["duplicate_plate"]]


def test_naming_no_driver_does_not_pass_for_the_plates_owner(on_file, verify, rule):
    nameless = verify(photo(shot=1), photo(shot=2), vehicle="V2")
    assert nameless["codes"] == ["duplicate_plate"]
    rule(nameless, "approved")
    assert verify(photo(shot=3), vehicle="V2")["verdict"] == "approved"
    assert verify(photo(shot=4), photo(shot=5), vehicle="V3")["codes"] == ["duplicate_plate"]


def test_a_photo_on_file_is_known_before_its_import_has_been_processed(bring, verify):
    bring({"V1/reference.png": photo(), "V1/side.png": photo(shot=1)})
    assert verify(photo(shot=1, edit=1), vehicle="V1")["codes"] == ["spoof"]


def test_an_odd_key_or_plate_is_no_server_error(post):
    assert post(photo(), headers={"Idempotency-Key": "a\0b"}).status_code == 400
    assert post(photo(), headers={"Idempotency-Key": "k" * 201}).status_code == 400
    assert post(photo(), plate="\ufdfa" * 30).status_code in (202, 400)
