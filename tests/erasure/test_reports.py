"""Previews and imports' reports name files, and must not outlive what they name."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.imports import uploads
from reviewapp.projects.models import Project
from reviewapp.undoing import undo
from tests.claims import painted
from tests.claims.io.exports import SQUARE, coco, zipped
from tests.vehicles import staged

NAME = "Meier-77"
# More than a note names, so that a preview lists them all.
MARKED = {f"{n}.png": [("dent", SQUARE), ("dent", [])] for n in range(7)}
FILES = {f"{NAME}/{name}": painted.photo(n) for n, name in enumerate(MARKED)}
FILES |= {f"{NAME}/labels.json": coco(MARKED), f"{NAME}/scan.png": b"broken", "B/1.png": painted.photo(9)}
FILES |= {"B/2.png": b"broken"}


@pytest.fixture
def kind():
    return "claims"


@pytest.fixture
def project(db, monkeypatch, kind):
    painted.install(monkeypatch)
    staged.install(monkeypatch)
    return Project.objects.create(slug="cars", name="Cars", kind=kind, salt="tests", retrain_every=0)


@pytest.fixture
def upload(project, api, owner, run_jobs):
    def send(files=None, **fields):
        body = {"files": SimpleUploadedFile("export.zip", zipped(files))} if files else {}
        answer = api(owner).post("/api/v1/projects/cars/imports/", body | fields, format="multipart")
        run_jobs("import")
        return project.jobs.get(pk=answer.json()["id"])

    return send


@pytest.mark.parametrize("how", ["erased", "undone"])
def test_no_preview_or_report_names_a_claim_that_has_gone(
    project, upload, erase, owner, run_jobs, found, how
):
    preview = upload(FILES, dry_run=True, folder=NAME)
    assert all(NAME in str(preview.result[key]) for key in ("samples", "examples", "details", "formats"))
    picture = preview.result["samples"][0]["jpeg"]
    upload(preview=preview.pk)
    if how == "erased":
        erase("claim", name=NAME)
    else:
        undo.request(record=project.imports.get(), by=owner)
    run_jobs()
    assert found(picture) == []
    uploads.discard_spent()
    assert found(NAME) == []
    assert bool(found("B/2.png")) == (how == "erased")


def test_no_report_names_a_file_for_which_a_claim_has_stopped_waiting(
    project, bring, owner, erase, run_jobs, found
):
    bring({"A_1.png": painted.photo(1)}, pattern="{claim}_*")
    bring({f"A_{NAME}.png": b"broken"}, pattern="{claim}_*")
    undo.request(record=project.imports.latest("pk"), by=owner)
    run_jobs()
    erase("claim", name="A")
    assert found(NAME) == []


@pytest.mark.parametrize("kind", ["vehicles"])
def test_no_report_names_a_vehicle_whose_import_was_undone(project, bring, owner, run_jobs, found):
    bring({f"{NAME}.png": b"broken"}, options=f"vehicle,plate\n{NAME},AB-123-CD\n")
    assert project.vehicles.count() == 1
    assert NAME in str(project.imports.get().report)
    undo.request(record=project.imports.get(), by=owner)
    run_jobs()
    assert found(NAME, "AB-123-CD") == []
