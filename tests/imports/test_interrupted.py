"""An upload that was acknowledged outlives whatever happens to its job."""

import errno
import os
import uuid
import zipfile
from io import BytesIO
from unittest.mock import Mock

import pytest
from botocore.exceptions import ReadTimeoutError
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from reviewapp.images import files
from reviewapp.imports import uploads
from reviewapp.jobs import attempts, job_queue
from reviewapp.jobs.models import Job
from tests import pictures

URL, ID = "/api/v1/projects/cars/imports/", str(uuid.UUID(int=1))


@pytest.fixture
def job(transactional_db, api, reviewer):
    sent = {"upload": ID, "paths": "side/1.png", "files": SimpleUploadedFile("1.png", pictures.tiny(1))}
    return Job.objects.get(pk=api(reviewer).post(URL, sent, format="multipart").json()["id"])


@pytest.fixture
def died(job):
    for _ in range(job_queue.MAX_CRASHES):
        job_queue.claim(job_queue.waiting("quick"))
        Job.objects.update(heartbeat_at=timezone.now() - 2 * job_queue.SILENCE)
        job_queue.recover()
    uploads.discard_spent()
    job.refresh_from_db()
    assert job.state == "failed"
    return job


def test_an_import_waits_for_room_however_long_the_disk_is_full(project, job, run_jobs, monkeypatch):
    full = [OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))] * (job_queue.MAX_CRASHES + 1)
    monkeypatch.setattr(files, "store", Mock(side_effect=[*full, None]))
    monkeypatch.setattr(attempts, "OUTAGE_SECONDS", 0)
    last = run_jobs("import")[-1]
    assert (last.state, last.crash_count, project.items.count()) == ("done", 0, 1)


@pytest.mark.parametrize("step", ["__init__", "open"])
def test_a_slow_bucket_does_not_make_a_zip_damaged(project, api, reviewer, run_jobs, monkeypatch, step):
    with zipfile.ZipFile(file := BytesIO(), "w") as archive:
        archive.writestr("side/1.png", pictures.tiny(1))
    api(reviewer).post(URL, {"files": SimpleUploadedFile("a.zip", file.getvalue())}, format="multipart")
    real = getattr(zipfile.ZipFile, step)

    def time_out_once(*_, **__):
        monkeypatch.setattr(zipfile.ZipFile, step, real)
        raise ReadTimeoutError(endpoint_url="http://storage.invalid")

    monkeypatch.setattr(zipfile.ZipFile, step, time_out_once)
    monkeypatch.setattr(attempts, "OUTAGE_SECONDS", 0)
    run_jobs("import")
    assert project.items.count() == 1


def test_an_import_whose_workers_died_starts_again_by_its_id(project, died, api, reviewer, run_jobs):
    assert api(reviewer).post(URL, {"upload": ID}, format="multipart").json()["state"] == "queued"
    run_jobs("import")
    assert project.items.get().path == "side/1.png"


def test_its_sender_can_try_again_from_its_page(project, died, signed_in, reviewer, teammate, run_jobs):
    page = f"/projects/cars/import/{died.pk}/"
    assert "Try again" in signed_in(reviewer).get(page).text
    signed_in(teammate).post(page)
    assert not run_jobs("import")
    signed_in(reviewer).post(page)
    run_jobs("import")
    assert project.items.count() == 1


def test_its_files_go_once_nobody_has_tried_again(project, died, time_machine):
    assert project.staged_files.exists()
    time_machine.move_to(timezone.now() + uploads.CRASHED_KEPT)
    uploads.discard_spent()
    assert not project.staged_files.exists()
