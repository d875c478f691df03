import pytest
from django.apps import apps
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import connection

from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project
from reviewapp.review import schedule
from tests import addresses, pictures


def rows():
    ours = [model for model in apps.get_models() if model.__module__.startswith("reviewapp.")]
    lasting = ("accounts", "journal")
    return {model.__name__: model.objects.count() for model in ours if model._meta.app_label not in lasting}


def test_a_project_is_made_by_page_api_or_command_and_only_once(site_admin, signed_in, api):
    signed_in(site_admin).post("/new-project/", {"name": "A", "slug": "a", "kind": "renderings"})
    asked = {"slug": "b", "kind": "renderings"}
    assert [api(site_admin).post("/api/v1/projects/", asked).status_code for _ in range(2)] == [201, 409]
    call_command("addproject", "renderings", "c")
    assert set(Project.objects.values_list("slug", flat=True)) == {"a", "b", "c", "cars"}


def test_a_new_project_is_logged_once_however_it_is_made(site_admin, tmp_path):
    lifecycle.create(kind="claims", slug="a", name="Motor", by=site_admin)
    call_command("addproject", "vehicles", "b")
    folder = pictures.write(tmp_path, pictures.tiny_files(1))
    for arguments in (["c", folder], ["c", folder], ["d", folder, "--dry-run"]):
        call_command("import", "renderings", *arguments)
    assert list(
        AuditEntry.objects.filter(action=AuditAction.PROJECT)
        .order_by("pk")
        .values_list("slug", "by", "detail")
    ) == [
        ("a", site_admin.pk, "The claims project “Motor”"),
        ("b", None, "The vehicles project “b”"),
        ("c", None, "The renderings project “c”"),
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["two words"], "slug"), (["x" * 61], "slug"), (["a", "--name", "x" * 121], "name")],
)
def test_a_bad_slug_or_name_is_refused_for_what_it_is(db, arguments, words):
    with pytest.raises(CommandError, match=words):
        call_command("addproject", "renderings", *arguments)


def test_deleting_needs_the_slug_typed(project, owner, signed_in):
    assert "Nothing was deleted" in signed_in(owner).post("/projects/cars/delete/", follow=True).text
    assert Project.objects.exists()


def test_deleting_removes_every_row_and_file_and_spares_other_projects(
    project, owner, stock, learner, run_jobs, api, signed_in, tmp_path
):
    call_command("import", "renderings", "vans", pictures.write(tmp_path, pictures.tiny_files(3)))
    run_jobs()
    before = rows() | {"Member": 0, "Project": 1}
    items, program = stock(20, labelled=16), api(owner)
    schedule.retrain(project=project)
    run_jobs()
    addresses.confirm_a_fault(project, program)
    program.post(f"/api/v1/items/{items[0].pk}/decisions/", {"label": "ok"})
    program.post(f"/api/v1/items/{items[0].pk}/undo/")
    program.post("/api/v1/projects/cars/next/")
    waiting = {"files": SimpleUploadedFile("a.png", pictures.tiny(99))}
    program.post("/api/v1/projects/cars/imports/", waiting, format="multipart")

    signed_in(owner).post("/projects/cars/delete/", {"slug": "cars"})

    assert rows() == before
    assert not default_storage.exists(project.folder)
    assert default_storage.exists(Project.objects.get().folder)


def test_deleting_a_project_while_it_trains_leaves_nothing_behind(project, stock, learner, run_jobs):
    stock(20, labelled=16)
    folder = project.folder
    learner.meanwhile = lambda _: lifecycle.delete(project=Project.objects.get())
    schedule.retrain(project=project)
    run_jobs("train")
    assert not any(rows().values())
    assert not default_storage.exists(folder)


def test_deleting_names_no_more_rows_in_a_statement_than_a_batch(project, stock, monkeypatch):
    stock(30, labelled=30)
    monkeypatch.setattr(lifecycle, "DELETED_AT_ONCE", 10)
    sizes = []

    def counted(execute, sql, params, many, context):
        sizes.append(len(params or ()))
        return execute(sql, params, many, context)

    with connection.execute_wrapper(counted):
        lifecycle.delete(project=project)
    assert max(sizes) < 30
    assert not any(rows().values())
