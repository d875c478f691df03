import tracemalloc
import uuid
import zipfile
from io import BytesIO

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from PIL import Image

from reviewapp.images.files import original
from reviewapp.imports import importer, uploads
from reviewapp.imports.models import StagedFile
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Item
from tests import pictures

ID = uuid.UUID(int=1)


@pytest.fixture
def upload(site_admin, api):
    def send(files, *, slug="cars", **fields):
        parts = [SimpleUploadedFile("file", data) for data in files.values()]
        body = {"files": parts, "paths": list(files), **fields}
        return api(site_admin).post(f"/api/v1/projects/{slug}/imports/", body, format="multipart")

    return send


def zipped(files):
    with zipfile.ZipFile(file := BytesIO(), "w") as archive:
        for path, data in files.items():
            with archive.open(path, "w", force_zip64=True) as member:
                member.write(data)
    return file.getvalue()


def test_an_upload_becomes_a_job_whose_result_is_the_report(upload, run_jobs, site_admin, api):
    table = SimpleUploadedFile("labels.csv", b"file,label\nside/C0001.png,ok")
    answer = upload(pictures.tiny_files(2) | {"side/empty.png": b"", "../up.png": b"x"}, labels=table)
    assert (answer.status_code, Item.objects.count()) == (202, 0)
    run_jobs("import")
    result = api(site_admin).get(f"/api/v1/projects/cars/jobs/{answer.json()['id']}/").json()["result"]
    assert (result["added"], result["labelled"]) == (2, 1)
    assert {problem["file"] for problem in result["problems"]} == {"side/empty.png", "../up.png"}


def test_a_zip64_that_broke_off_and_was_sent_again_is_imported_once(upload, run_jobs):
    clutter = {"__MACOSX/side/._C0001.png": b"x", "side/Thumbs.db": b"x"}
    archive = zipped(pictures.tiny_files(3) | clutter)
    upload({"cars.zip": archive[:200]}, upload=ID, more=True)
    upload({"cars.zip": archive}, upload=ID, more=True)
    assert upload({}, upload=ID).json()["id"] == upload({}, upload=ID).json()["id"]
    assert [job.result["lines"] for job in run_jobs("import")] == [["Files: 3 new."]]


def test_a_broken_zip_is_named_and_does_not_stop_the_rest(upload, run_jobs):
    upload({"cut.zip": zipped(pictures.tiny_files(3))[:200], "side/a.png": pictures.tiny(1)})
    (job,) = run_jobs("import")
    assert (job.result["added"], job.result["problems"][0]["file"]) == (1, "cut.zip")


def test_zips_images_and_labels_of_one_request_share_a_stored_file(project, upload, run_jobs):
    first, second = (zipped(pictures.tiny_files(2, start=start)) for start in (0, 2))
    odd = "side/tab\tand\\N.png"
    files = {"a.zip": first, "side/a.png": pictures.tiny(9), "empty.zip": b"", "b.zip": second, odd: b"x"}
    upload(files, labels=SimpleUploadedFile("labels.csv", b"file,label\nside/a.png,ok"))
    assert len(default_storage.listdir(f"{project.folder}/uploads")[1]) == 1
    assert StagedFile.objects.filter(path=odd).exists()
    (job,) = run_jobs("import")
    assert (job.result["added"], job.result["labelled"], job.result["refused"]) == (5, 1, 2)
    assert original(project, project.items.get(label="ok").image.sha256) == pictures.tiny(9)


def test_a_zip_is_never_held_in_memory(upload, run_jobs, monkeypatch):
    monkeypatch.setattr(importer, "THREADS", 2)
    archive = zipped(
        {f"s/{n}.bmp": pictures.encoded(Image.new("L", (500, 500), n), "BMP") for n in range(80)}
    )
    upload({"cars.zip": archive})
    tracemalloc.start()
    try:
        (job,) = run_jobs("import")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert job.result["added"] == 80
    assert peak < len(archive) / 2


def test_a_bad_table_fails_the_job_with_its_line(upload, run_jobs):
    upload(pictures.tiny_files(1), labels=SimpleUploadedFile("l.csv", b'file,label\n"a,ok\n'))
    (job,) = run_jobs("import")
    assert (job.state, Item.objects.count()) == ("failed", 0)
    assert job.error.startswith("l.csv, line 2")


def test_requests_that_make_no_sense_are_refused(upload):
    assert upload({}).status_code == 400
    assert upload(pictures.tiny_files(2), paths=["one.png"]).status_code == 400
    assert upload({f"{n}.png": b"" for n in range(1001)}).status_code == 413
    upload(pictures.tiny_files(1), upload=ID)
    assert upload(pictures.tiny_files(2), upload=ID, more=True).status_code == 409


def test_staged_files_go_when_imported_or_abandoned_and_no_sooner(project, upload, run_jobs, time_machine):
    upload(pictures.tiny_files(1))
    upload({"later.png": pictures.tiny(9)}, more=True)
    uploads.discard_spent()
    assert StagedFile.objects.count() == 2
    run_jobs("import")
    uploads.discard_spent()
    assert StagedFile.objects.get().path == "later.png"
    time_machine.move_to(timezone.now() + uploads.ABANDONED_AFTER)
    uploads.discard_spent()
    assert default_storage.listdir(f"{project.folder}/uploads") == ([], [])


def test_an_upload_id_used_in_another_project_loses_no_files(upload, run_jobs):
    vans = lifecycle.create(kind="renderings", slug="vans")
    upload(pictures.tiny_files(1), upload=ID)
    run_jobs("import")
    upload(pictures.tiny_files(2), slug="vans", upload=ID, more=True)
    uploads.discard_spent()
    upload(pictures.tiny_files(1, start=2), slug="vans", upload=ID)
    run_jobs("import")
    assert vans.items.count() == 3
