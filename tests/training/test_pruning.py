import threading

import pytest
from django.core.files.storage import default_storage
from django.db import connection

from reviewapp.auditlog.models import AuditEntry
from reviewapp.base import storage
from reviewapp.jobs import job_queue
from reviewapp.review.models import Prediction
from reviewapp.server import worker
from reviewapp.training import pruning, versions
from reviewapp.training.models import ModelVersion

API = "/api/v1/projects/cars/versions/"


@pytest.fixture(autouse=True)
def keep_two(monkeypatch):
    monkeypatch.setattr(pruning, "KEPT", 2)


@pytest.fixture
def old(retrain):
    """Version 1, after version 2 has taken its place."""
    first, _ = retrain(20), retrain()
    return first


def kept():
    return sorted(ModelVersion.objects.kept().values_list("number", flat=True))


def files(version):
    return list(storage.walk(version.folder))


def test_only_automatic_versions_that_no_admin_chose_are_pruned(retrain):
    by_hand, chosen = retrain(20), retrain(automatic=True)
    third = retrain(automatic=True)
    versions.activate(version=chosen)
    for _ in range(2):
        retrain(automatic=True)
    worker.do_chores(["long"])
    assert kept() == [1, 2, 4, 5]
    assert [bool(files(version)) for version in (by_hand, chosen, third)] == [True, True, False]
    assert AuditEntry.objects.filter(detail="Pruned version 3 of side", by=None).count() == 1


def test_versions_that_are_held_back_push_out_none_to_roll_back_to(retrain, monkeypatch):
    retrain(20, automatic=True)
    with monkeypatch.context() as patch:
        patch.setattr("reviewapp.training.promotion.promotion_blocker", lambda *_: "it is worse.")
        for _ in range(3):
            retrain(automatic=True)
    retrain(automatic=True)
    assert kept() == [1, 3, 4, 5]


def test_an_admin_deletes_a_version_whose_predictions_still_stand(project, old, owner, signed_in, api):
    browser, second = signed_in(owner), ModelVersion.objects.get(number=2)
    versions.activate(version=old)
    page = f"/projects/cars/models/{second.pk}/delete/"
    assert "Delete for good" in browser.get(page).text
    for _ in range(2):
        assert "version 2 is deleted" in browser.post(page, follow=True).text
    pruning.delete_files()
    assert (files(second), [each["number"] for each in api(owner).get(API).json()]) == ([], [1])
    assert AuditEntry.objects.filter(detail="Deleted version 2 of side", by=owner).count() == 1
    item = Prediction.objects.filter(version=second).first().item
    assert api(owner).get(f"/api/v1/items/{item.pk}/").json()["version"] == 2
    assert api(owner).post(f"{API}{second.pk}/activate/").status_code == 409


def test_the_api_deletes_any_version_but_the_active_one(old, retrain, owner, reviewer, api):
    active = ModelVersion.objects.get(number=2)
    assert api(reviewer).delete(f"{API}{old.pk}/").status_code == 403
    assert [api(owner).delete(f"{API}{each.pk}/").status_code for each in (active, old)] == [409, 204]
    assert kept() == [2]


def test_a_deleted_version_can_be_trained_again_under_a_new_number(old, retrain, owner):
    versions.activate(version=old)
    pruning.delete(version=ModelVersion.objects.get(number=2), by=owner)
    assert retrain(0).number == 3


def test_files_wait_for_a_job_that_may_be_reading_them(project, old, owner):
    job_queue.request(project=project, kind="score", subject=str(old.scope_id))
    reader = job_queue.claim(job_queue.waiting("quick"))
    pruning.delete(version=old, by=owner)
    pruning.delete_files()
    assert files(old)
    job_queue.cancel(job=reader)
    job_queue.request(project=project, kind="score", subject=str(old.scope_id))
    assert job_queue.claim(job_queue.waiting("quick"))
    pruning.delete_files()
    assert not files(old)


def test_files_wait_for_a_backup(old, owner):
    pruning.delete(version=old, by=owner)
    with storage.nothing_deleted():
        worker = threading.Thread(target=lambda: (pruning.delete_files(), connection.close()))
        worker.start()
        worker.join()
    assert files(old)
    pruning.delete_files()
    assert not files(old)


def test_deleting_that_breaks_off_is_finished_later(old, owner, monkeypatch):
    def break_off(folder):
        default_storage.delete(f"{folder}/version.json")
        raise OSError("The disk has gone.")

    pruning.delete(version=old, by=owner)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "delete_tree", break_off)
        worker.do_chores(["long"])
    assert (len(files(old)), kept()) == (1, [2])
    worker.do_chores(["long"])
    assert not default_storage.exists(old.folder)
