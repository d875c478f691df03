"""A project is deleted, from another connection, while something is writing to it."""

import sys
from importlib import import_module

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import connection

from reviewapp.base import storage
from reviewapp.exports import batches
from reviewapp.images import decoding, files
from reviewapp.imports import importer
from reviewapp.imports.models import StagedFile
from reviewapp.jobs import job_queue
from reviewapp.projects import folders, lifecycle
from reviewapp.projects.models import DeletedProject, Project
from reviewapp.review import decisions
from reviewapp.watching import scanning, schedule
from tests import pictures
from tests.backups.test_backup import elsewhere

pytestmark = pytest.mark.django_db(transaction=True)

GONE = "The project “Cars” has been deleted."
IMPORTS = "/api/v1/projects/cars/imports/"


@pytest.fixture
def delete_before(project, monkeypatch):
    """delete_before(module, name, call=1): deletes the project just before that call of that function."""

    def install(module, name, call=1):
        real, calls = getattr(module, name), iter(range(1, 10**6))

        def deleting(*arguments, **options):
            if next(calls) == call:
                elsewhere(lambda: lifecycle.delete(project=project))
            return real(*arguments, **options)

        monkeypatch.setattr(module, name, deleting)

    monkeypatch.setattr(importer, "BATCH", 10)
    yield install
    assert not Project.objects.exists()
    assert not default_storage.exists(project.folder)
    assert not DeletedProject.objects.exists()


@pytest.mark.parametrize(
    ("module", "name", "call"), [(files, "put", 3), (files, "put", 13), (decisions, "lock", 1)]
)
def test_the_command_says_so_and_leaves_no_file(delete_before, tmp_path, module, name, call):
    pictures.write(tmp_path, pictures.tiny_files(30) | {"labels.csv": b"file,label\nside/C0001.png,ok\n"})
    delete_before(module, name, call)
    with pytest.raises(CommandError, match=GONE):
        call_command("import", "renderings", "cars", tmp_path, "--labels", tmp_path / "labels.csv")


@pytest.mark.parametrize(
    ("module", "name"),
    [(default_storage, "save"), (StagedFile.objects, "bulk_create"), (job_queue, "request")],
)
def test_an_upload_is_told(delete_before, api, reviewer, module, name):
    client, sent = api(reviewer), {"files": SimpleUploadedFile("a.png", pictures.tiny(1))}
    delete_before(module, name)
    response = client.post(IMPORTS, sent, format="multipart")
    assert (response.status_code, response.json()) == (409, {"detail": GONE})


@pytest.mark.parametrize(
    ("kind", "route", "field", "step"),
    [
        ("claims", "claims/", "photos", (files, "put")),
        ("claims", "onnx/", "file", (default_storage, "save")),
        ("vehicles", "verifications/", "photo", (files, "store")),
    ],
)
def test_each_workflows_own_upload_is_told(delete_before, api, owner, kind, route, field, step):
    Project.objects.update(kind=kind)
    client, sent = api(owner), {field: SimpleUploadedFile("a.png", pictures.tiny(1))}
    delete_before(*step)
    named = {"reference": "K1"} if field == "photos" else {}
    response = client.post(f"/api/v1/projects/cars/{route}", sent | named, format="multipart")
    assert (response.status_code, response.json()) == (409, {"detail": GONE})


def test_an_uploads_job_ends_quietly_and_its_page_says_why(
    delete_before, api, signed_in, reviewer, run_jobs, caplog
):
    sent = [SimpleUploadedFile(f"{n}.png", pictures.tiny(n)) for n in range(30)]
    job = api(reviewer).post(IMPORTS, {"files": sent}, format="multipart").json()
    delete_before(files, "put", 13)
    run_jobs()
    assert "ERROR" not in caplog.text
    polled = signed_in(reviewer).get(f"/projects/cars/import/{job['id']}/", headers={"HX-Request": "true"})
    assert (polled.status_code, "has been deleted" in polled.text) == (200, True)


def test_a_watch_ends_quietly(project, delete_before, site_admin, run_jobs, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(scanning, "QUIET_SECONDS", 0)
    source = str(pictures.write(tmp_path, pictures.tiny_files(30)))
    schedule.add(project=project, source=source, pattern="", minutes=10, by=site_admin)
    delete_before(files, "put", 13)
    run_jobs()
    assert "ERROR" not in caplog.text


def test_a_thumbnail_that_was_being_made_is_not_kept(
    project, stock, delete_before, api, reviewer, monkeypatch
):
    url = files.url(project, stock(1)[0].image.sha256)
    delete_before(decoding, "for_browser")
    monkeypatch.setattr(files, "THUMBNAIL", 8)
    assert api(reviewer).get(url, {"size": "thumbnail"}).json() == {"detail": GONE}


def test_an_export_does_not_pass_for_complete(stock, delete_before, tmp_path):
    stock(3)
    delete_before(batches, "rows")
    with pytest.raises(CommandError, match=GONE):
        call_command("export", "cars", "--out", tmp_path / "out.csv")


def test_a_row_that_is_added_during_the_deletion_goes_too(project, stock):
    stock(3)
    late = [lambda: job_queue.request(project=project, kind="train")]

    def just_too_late(execute, sql, *rest):
        if late and sql.startswith('DELETE FROM "projects_project"'):
            elsewhere(late.pop())
        return execute(sql, *rest)

    with connection.execute_wrapper(just_too_late):
        lifecycle.delete(project=project)
    assert (late, Project.objects.exists()) == ([], False)


def test_workers_finish_a_deletion_that_was_cut_short(project, stock, monkeypatch):
    stock(3)
    monkeypatch.setattr(storage, "delete_tree", sys.exit)
    with pytest.raises(SystemExit):
        lifecycle.delete(project=project)
    monkeypatch.undo()
    assert default_storage.exists(project.folder)
    folders.remove_left_over()
    assert not default_storage.exists(project.folder)
    assert not DeletedProject.objects.exists()


def test_the_upgrade_finds_what_earlier_deletions_left_and_spares_living_projects(project, stock):
    stock(1)
    gone = lifecycle.create(kind="claims", slug="gone")
    storage.put(f"{gone.folder}/originals/ab/left", b"photo")
    Project.objects.filter(pk=gone.pk).delete()
    with connection.cursor() as cursor:
        cursor.execute(import_module("reviewapp.projects.migrations.0004_deleted_project").EARLIER_DELETIONS)
    folders.remove_left_over()
    assert (default_storage.exists(gone.folder), default_storage.exists(project.folder)) == (False, True)
