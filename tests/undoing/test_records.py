"""Which imports are recorded, how they are listed, and who may undo one."""

from importlib import import_module
from unittest.mock import Mock

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import OperationalError, connection

from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.base import paging
from reviewapp.imports import importer
from reviewapp.watching import scanning, schedule
from tests import forms, pictures
from tests.undoing.conftest import API

pytestmark = pytest.mark.usefixtures("learner")


@pytest.fixture
def upload(api, run_jobs):
    def send(user, files, **fields):
        sent = {"files": [SimpleUploadedFile("x.png", data) for data in files.values()], "paths": list(files)}
        job = api(user).post("/api/v1/projects/cars/imports/", sent | fields, format="multipart").json()
        run_jobs()
        return job["id"]

    return send


def test_each_real_import_is_listed_with_who_what_and_its_report(project, upload, reviewer, api, tmp_path):
    call_command("import", "renderings", "cars", pictures.write(tmp_path / "june", pictures.tiny_files(2)))
    upload(reviewer, pictures.tiny_files(1, start=5), dry_run=True)
    job = upload(reviewer, pictures.tiny_files(1, start=5) | {"side/<b>.png": b"text"})
    client = api(reviewer)
    listed = client.get(API).json()
    assert [(row["by"], row["via"], row["sources"], row["summary"]) for row in listed] == [
        ("reviewer", "upload", ["side"], "Files: 1 new, 1 left out."),
        (None, "command", ["june"], "Files: 2 new."),
    ]
    assert client.get(API, {"job": job}).json() == listed[:1]
    assert client.get(API, {"before": listed[0]["id"]}).json() == listed[1:]
    assert client.get(f"{API}{listed[0]['id']}/").json()["report"]["problems"][0]["file"] == "side/<b>.png"


def test_a_job_that_runs_twice_has_one_record_of_all_that_it_did(
    project, upload, reviewer, undo, monkeypatch
):
    monkeypatch.setattr(importer, "_bring_details", Mock(side_effect=[OperationalError("deadlock"), None]))
    upload(reviewer, pictures.tiny_files(3))
    assert project.jobs.get(kind="import").crash_count == 1
    assert project.imports.get().summary == "Files: 3 new."
    assert undo()["counts"]["removed"] == 3


def test_an_interrupted_import_can_be_undone(project, stock, undo, monkeypatch):
    monkeypatch.setattr(importer, "_bring_labels", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        stock(3)
    assert project.imports.get().state == "unfinished"
    assert undo()["counts"]["removed"] == 3


def test_a_watch_leaves_an_undone_import_alone_and_a_new_watch_brings_it(
    project, site_admin, run_jobs, undo, tmp_path, monkeypatch
):
    def watch(pattern):
        project.watches.all().delete()
        added = schedule.add(
            project=project, source=str(tmp_path), pattern=pattern, minutes=10, by=site_admin
        )
        run_jobs()
        return added

    monkeypatch.setattr(scanning, "QUIET_SECONDS", 0)
    monkeypatch.setattr(scanning, "LARGEST_BATCH", 2)
    pictures.write(tmp_path, pictures.tiny_files(3) | {"side/bad.png": b"text"})
    wrong = watch("{configuration}/{view}")
    assert [(r.via, r.summary) for r in project.imports.all()] == [("watch", "Files: 3 new, 1 left out.")]
    undo()
    schedule.request_scan(watch=wrong)
    run_jobs()
    assert (project.items.count(), project.imports.count()) == (0, 1)
    watch("")
    assert list(project.items.values_list("scope__name", flat=True)) == ["side"] * 3


def test_an_admin_or_its_author_may_undo_it(project, upload, person, api, signed_in, reviewer):
    author, other = person("author", "client"), person("other", "client")
    upload(author, pictures.tiny_files(1))
    record = project.imports.get()
    for user in (other, reviewer):
        assert api(user).post(f"{API}{record.pk}/undo/").status_code == 403
        assert "/undo/" not in signed_in(user).get("/projects/cars/imports/").text
    first, second = (api(author).post(f"{API}{record.pk}/undo/") for _ in range(2))
    assert (first.status_code, first.json()["id"]) == (202, second.json()["id"])
    entry = AuditEntry.objects.get(action=AuditAction.UNDONE_IMPORT)
    assert (entry.by, entry.detail) == (author, f"Import {record.pk}, with 1 image and 0 labels")


def test_the_page_asks_again_if_someone_has_worked_meanwhile(
    project, stock, owner, signed_in, decide, run_jobs, api
):
    worked_on = stock(3)[0].path
    record, browser = project.imports.get(), signed_in(owner)
    seen = browser.get(f"/projects/cars/imports/{record.pk}/undo/")
    assert "3 images that it added" in seen.text
    decide(worked_on, "ok")
    assert (
        api(owner).post(f"{API}{record.pk}/undo/", {"etag": seen.context["forecast"].etag}).status_code == 409
    )
    again = forms.on(seen, "Undo the import")()
    assert all(words in again.text for words in ("Nothing was undone", "2 images that it added", worked_on))
    assert "Waiting for a worker" in forms.on(again, "Undo the import")().text
    run_jobs()
    assert "Undone by owner" in browser.get(f"/projects/cars/imports/{record.pk}/").text
    assert project.items.get().path == worked_on


def test_the_list_is_paged(project, bring, owner, signed_in, monkeypatch, django_assert_max_num_queries):
    monkeypatch.setattr(paging, "PAGE", 12)
    for _ in range(13):
        bring({})
    browser = signed_in(owner)
    with django_assert_max_num_queries(11):
        first = browser.get("/projects/cars/imports/").context
    older = browser.get("/projects/cars/imports/", {"before": first["next"]}).context
    assert [*first["rows"], *older["rows"]] == list(project.imports.order_by("-pk"))


def test_earlier_uploads_are_listed_and_cannot_be_undone(project, upload, owner, api, signed_in):
    upload(owner, pictures.tiny_files(1), dry_run=True)
    upload(owner, pictures.tiny_files(1))
    project.imports.all().delete()
    migration = import_module("reviewapp.imports.migrations.0005_earlier_imports")
    migration.list_earlier_imports(apps, Mock(connection=connection))
    record = project.imports.get()
    assert (record.by, record.summary) == (owner, "Files: 1 new.")
    assert api(owner).post(f"{API}{record.pk}/undo/").status_code == 409
    assert "It cannot be undone" in signed_in(owner).get(f"/projects/cars/imports/{record.pk}/").text
