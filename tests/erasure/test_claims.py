# ruff: noqa: F811  The workflow's own fixtures are imported.
import hashlib
import threading
import zipfile
from datetime import timedelta
from io import BytesIO

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.utils import timezone

from ml.progress import silent
from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.backups import archive
from reviewapp.base import storage
from reviewapp.claims.models import ClaimCount
from reviewapp.erasure import caches, erasing, pending_deletions, retention
from reviewapp.erasure.models import Retention
from reviewapp.images import files
from reviewapp.jobs import job_queue
from reviewapp.projects import lifecycle
from reviewapp.review import schedule
from reviewapp.training.engine import resources
from tests.claims import painted
from tests.claims.conftest import API, project, retrain, review, trainings  # noqa: F401

FIRST, SECOND, SHARED = (painted.photo(seed, "front") for seed in (901, 902, 903))


def sha(photo):
    return hashlib.sha256(photo).hexdigest()


def elsewhere(context):
    """Enters a context on another connection, and returns the function that leaves it."""
    entered, over = threading.Event(), threading.Event()

    def hold():
        with context:
            entered.set()
            over.wait(30)
        connection.close()

    (thread := threading.Thread(target=hold)).start()
    entered.wait(30)
    return lambda: (over.set(), thread.join())


@pytest.fixture
def catch_up(monkeypatch, run_jobs):
    """What workers do by themselves a little later."""
    monkeypatch.setattr(pending_deletions, "PAUSE", timedelta(0))
    monkeypatch.setattr(pending_deletions, "PAUSE_AFTER_FAILURE", timedelta(0))

    def run():
        retention.request_due()
        return run_jobs("erase")

    return run


def test_nothing_of_an_erased_claim_is_left_in_any_table_or_file(
    project, bring, review, retrain, run_jobs, owner, api, erase, found, whole
):
    client = api(owner)

    def upload(sent, **fields):
        named = {"files": [SimpleUploadedFile("x", data) for data in sent.values()], "paths": list(sent)}
        assert (
            client.post("/api/v1/projects/cars/imports/", named | fields, format="multipart").status_code
            < 300
        )

    bring({f"old{n}/a.png": painted.photo(n, "front") for n in range(12)} | {"other/same.png": SHARED})
    upload({"K-7731/bumper.png": FIRST, "K-7731/same.png": SHARED, "K-7731/torn.png": b"no image"})
    run_jobs("import")
    bring({"K-7731/bumper.png": SECOND})
    for item in project.items.exclude(path="K-7731/same.png"):
        review(item, "front")
    retrain()
    claim, item = project.claims.get(group__name="K-7731"), project.items.get(path="K-7731/bumper.png")
    client.post(f"{API}{claim.pk}/close/", {"outcome": "escalated", "note": "Mrs Okafor rang"})
    client.post(f"/api/v1/items/{item.pk}/undo/")
    client.post(f"/api/v1/projects/cars/items/{item.pk}/outline/", {"points": [[0.123456, 0.5, 1]]})
    for photo in (FIRST, SECOND, SHARED):
        files.for_browser(project, sha(photo), thumbnail=True)
        files.keep(project, files.CONVERTED, sha(photo), photo)
        resources()["cache"].put("recipe", sha(photo), {"features": np.zeros(4)})
    np.savez(output := BytesIO(), probabilities=np.full((2, 4, 4), 0.5), classes=["background", "hood"])
    assert not bring({"K-7731/bumper.png.npz": output.getvalue()}).problems
    project.jobs.exclude(kind__in=["import", "outline"]).delete()
    project.staged_files.all().delete()
    storage.delete_tree(f"{project.folder}/uploads")
    upload({"K-7731/bumper.png": SECOND}, more=True)
    traces = ("K-7731", "bumper.png", "torn.png", "Okafor", "0.123456", FIRST, SECOND)
    assert all(map(found, traces))
    assert any("probabilities" in place for place in found(SECOND))

    assert erase("claim", name="K-7731").status_code == 202
    assert client.get(f"{API}{claim.pk}/").status_code == 404
    assert client.get(files.url(project, sha(SECOND))).status_code == 404
    whole()
    assert [job.error for job in run_jobs("erase")] == [""]

    assert found(*traces) == []
    assert files.original(project, sha(SHARED)) == SHARED
    assert resources()["cache"].get("recipe", sha(SHARED))
    assert project.claims.count() == sum(ClaimCount.objects.values_list("count", flat=True)) == 13
    logged = AuditEntry.objects.filter(action=AuditAction.DELETION).order_by("pk").values_list("by", "detail")
    assert list(logged) == [
        (owner.pk, f"Erased claim number {claim.pk}, with 2 photos"),
        (None, "The files of 2 erased images"),
    ]


def test_the_page_erases_only_once_it_is_confirmed(project, bring, owner, reviewer, signed_in):
    bring({"K1/a.png": FIRST})
    claim, page = project.claims.get().pk, signed_in(owner)
    address = f"/projects/cars/erase/claim/{claim}/"
    assert address in page.get(f"/projects/cars/claims/{claim}/").text
    assert "1 photo<" in page.get(address).text
    assert "Nothing was erased" in page.post(address, {"confirmation": "yes"}, follow=True).text
    assert signed_in(reviewer).post(address, {"confirmation": "erase"}).status_code == 403
    assert project.claims.exists()
    assert "The claim is erased" in page.post(address, {"confirmation": "erase"}, follow=True).text
    assert not project.claims.exists()


def test_an_unclear_request_erases_nothing(project, bring, erase):
    bring({"K1/a.png": FIRST})
    unclear = [{}, {"name": ""}, {"name": "K1\0"}, {"id": 10**30}, {"name": "K1", "id": 1}]
    assert {erase("claim", **which).status_code for which in unclear} == {400}
    assert erase("claim", name="K").status_code == erase("vehicle", name="K1").status_code == 404
    with pytest.raises(CommandError, match="no such claim"):
        call_command("erase", "cars", "claim", "--name", "")
    assert project.claims.exists()


def test_a_claim_that_a_running_import_may_bring_back_is_refused(project, bring, erase):
    project.jobs.create(kind="import", state="running", started_at=timezone.now())
    bring({"K1/a.png": FIRST})
    assert erase("claim", name="K1").status_code == 409
    project.jobs.filter(kind="import").update(started_at=timezone.now())
    assert erase("claim", name="K1").status_code == 409, "also once it has been resumed"


def test_files_wait_for_a_backup_an_upload_and_earlier_training_and_survive_a_failure(
    project, bring, erase, catch_up, found, monkeypatch, tmp_path_factory
):
    bring({"K1/a.png": FIRST, "K1/b.png": SECOND, "K2/a.png": SHARED})
    training = project.jobs.create(kind="train", state="running", started_at=timezone.now())
    erase("claim", name="K1")
    assert "follow by themselves" in catch_up()[0].result["lines"][-1]
    assert catch_up() == []
    job_queue.cancel(job=training)

    monkeypatch.setattr("reviewapp.erasure.purging.TRIES", 1)
    for busy in (storage.nothing_deleted(), lifecycle.import_lock(project)):
        leave = elsewhere(busy)
        pending_deletions.request_purge(project)
        assert len(catch_up() + catch_up()) == 1
        leave()
        assert files.original(project, sha(FIRST))

    monkeypatch.setattr("reviewapp.backups.dumps.dump", lambda out: None)
    archive.write(backup := tmp_path_factory.mktemp("backups") / "b.zip", silent)
    assert [name[-64:] for name in zipfile.ZipFile(backup).namelist() if "originals" in name] == [sha(SHARED)]

    with monkeypatch.context() as broken:
        broken.setattr(default_storage, "delete", lambda name: 1 / 0)
        assert catch_up()[0].state == "failed"
    bring({"K3/again.png": SECOND})
    assert catch_up()[0].state == "done"
    assert found(FIRST) == []
    assert files.original(project, sha(SECOND)) == SECOND


def test_a_photo_sent_again_while_its_file_is_being_purged_is_kept(
    project, bring, erase, run_jobs, monkeypatch
):
    bring({"K1/a.png": FIRST})
    erase("claim", name="K1")
    monkeypatch.setattr("reviewapp.erasure.purging.TRIES", 1)

    def purge(*_):
        (worker := threading.Thread(target=lambda: (run_jobs("erase"), connection.close()))).start()
        worker.join()

    bring({"K2/a.png": FIRST}, progress=purge)
    assert project.jobs.get(kind="erase").state == "done"
    assert files.original(project, sha(FIRST)) == FIRST


def test_a_claim_erased_during_training_stays_erased(
    project, bring, review, trainings, run_jobs, catch_up, monkeypatch, found, whole
):
    bring({f"old{n}/a.png": painted.photo(n, "front") for n in range(12)} | {"K-7731/a.png": FIRST})
    for item in project.items.exclude(path="K-7731/a.png"):
        review(item, "front")
    read = painted.Model.read

    def erasing_read(self, photo):
        if project.claims.filter(group__name="K-7731").exists():
            call_command("erase", "cars", "claim", "--name", "K-7731")
        return read(self, photo)

    monkeypatch.setattr(painted.Model, "read", erasing_read)
    schedule.retrain(project=project)
    assert [job.error for job in run_jobs("train")] == [""]
    catch_up()
    assert not any(job.error for job in run_jobs())
    assert found("K-7731", FIRST) == []
    whole()

    with transaction.atomic():
        erasing.remove(project, erasing.kind_of(project, "claim"), project.claims.all(), aged=True)
    catch_up()
    assert [job.error for job in run_jobs()] == [""], "scoring copes with a project that has been emptied"


def test_a_machine_that_was_down_drops_the_features_of_a_deleted_project(project, bring, found):
    bring({"K1/a.png": FIRST})
    resources()["cache"].put("recipe", sha(FIRST), {"features": np.zeros(4)})
    caches.sweep_if_due()
    assert resources()["cache"].get("recipe", sha(FIRST))
    lifecycle.delete(project=project)
    caches.sweep_if_due()
    assert found(FIRST) == []


def test_retention_is_previewed_then_erases_old_settled_claims_in_batches(
    project, bring, review, owner, api, signed_in, run_jobs, catch_up, a_month_ago, monkeypatch, whole
):
    names = ["accepted", "accepted too", "open", "escalated", "reviewed lately", "closed lately", "new photo"]
    client, page = api(owner), signed_in(owner)

    def close(name, outcome="accepted"):
        client.post(f"{API}{project.claims.get(group__name=name).pk}/close/", {"outcome": outcome})

    with a_month_ago():
        bring({f"{name}/a.png": painted.photo(seed) for seed, name in enumerate(names)})
        for name in ("accepted", "accepted too", "reviewed lately", "new photo"):
            close(name)
        close("escalated", "escalated")
    review(project.items.get(group__name="reviewed lately"))
    close("closed lately")
    bring({"new photo/b.png": FIRST})
    assert catch_up() == []
    assert "greater than or equal to 1" in page.post("/projects/cars/retention/", {"days": 0}).text
    monkeypatch.setattr(retention, "BATCH", 1)

    def set_period(**fields):
        preview = page.post("/projects/cars/retention/", {"days": 30, **fields}).url
        before = list(Retention.objects.values())
        page.post(preview)
        ((counts,),) = [job.result["counts"] for job in run_jobs("erase")]
        assert list(Retention.objects.values()) == before
        page.post(preview)
        assert not any(job.error for job in catch_up())
        return counts["erased"], counts["waiting"], set(project.groups.values_list("name", flat=True))

    assert set_period() == (2, 2, set(names[2:]))
    assert "Erased 2 claims after 30 days" in page.get("/projects/cars/retention/").text
    assert catch_up() == []
    retention.set_period(project=project, days=30, undecided=True, by=owner)
    retention.request_due()
    page.post("/projects/cars/retention/off/")
    assert run_jobs("erase")[0].result["lines"] == ["Retention has been turned off."]
    assert set_period(undecided="on") == (2, 2, set(names[4:]))
    whole()


def test_retraining_survives_the_erasure_of_a_reviewed_held_out_claim(
    project, bring, review, retrain, erase, monkeypatch
):
    bring({f"old{n}/a.png": painted.photo(n, "front") for n in range(12)})
    for item in project.items.all():
        review(item, "front")
    retrain()
    review(project.items.filter(split="training").first(), "rear")
    going, read = project.items.filter(split="held_out").first().group_id, painted.Model.read

    def erasing_read(self, photo):
        if project.claims.filter(pk=going).exists():
            erase("claim", id=going)
        return read(self, photo)

    monkeypatch.setattr(painted.Model, "read", erasing_read)
    retrain()
    assert project.scopes.get().versions.count() == 2
