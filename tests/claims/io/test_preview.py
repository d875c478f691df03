"""What an import will do is shown first, and can be changed."""

import base64
from datetime import timedelta
from io import BytesIO, StringIO
from pathlib import Path

import numpy as np
import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.utils import timezone
from PIL import ExifTags, Image

from reviewapp.imports import uploads
from reviewapp.projects.models import Project
from tests import forms
from tests.claims import painted
from tests.claims.io.exports import SQUARE, TWO_SPLITS, coco, pixels, two_splits, write, zipped

URL = "/api/v1/projects/cars/imports/"
MARKED = {"a.png": [("cizik", SQUARE)], "b.png": [("logo", SQUARE)], "c.png": [("kaput", SQUARE)]}
FILES = {name: painted.photo(n) for n, name in enumerate(MARKED)} | {"labels.json": coco(MARKED)}
CHOSEN = {
    "a.png": {"damage": {"scratch": 100}},
    "b.png": {},
    "c.png": {"parts": {"kaput": 100}, "damage": {}},
}


@pytest.fixture
def upload(project, api, reviewer, run_jobs):
    def send(files=None, **fields):
        body = {"files": SimpleUploadedFile("export.zip", zipped(files))} if files else {}
        answer = api(reviewer).post(URL, body | fields, format="multipart")
        assert answer.status_code == 202, answer.content
        run_jobs("import")
        return project.jobs.get(pk=answer.json()["id"])

    return send


def page_of(client, job):
    return client.get(f"/projects/cars/import/{job.pk}/", follow=True)


def test_a_preview_counts_draws_and_stores_nothing(project, upload):
    report = upload(
        two_splits() | {"train/c.png": painted.photo(9), "train/d.png": b"no"}, dry_run=True
    ).result
    assert dict(report["counts"]) == {"Photos": 5, "Claims": 5, "Labelled": 4, "Unlabelled": 1}
    assert report["formats"] == {"COCO": ["train/_annotations.coco.json", "valid/_annotations.coco.json"]}
    assert [(row["name"], row["count"], row["layer"]) for row in report["classes"]] == [("dent", 2, "damage")]
    assert [problem["file"] for problem in report["problems"]] == ["train/d.png"]
    assert [sample["classes"] for sample in report["samples"]] == [[1], [], [1], []]
    drawn, plain = (
        np.array(Image.open(BytesIO(data)).convert("RGB"), int)
        for data in (base64.b64decode(report["samples"][0]["jpeg"]), two_splits()["train/a.png"])
    )
    changed = abs(drawn - plain).sum(axis=2)
    assert changed[:10, :10].mean() > 3 * changed[:, 25:].mean()
    assert (project.items.count(), project.categories.count()) == (0, 0)


def test_a_preview_finds_a_jpeg_that_is_cut_short_and_turns_a_whole_one(upload):
    exif, noise = Image.Exif(), np.random.default_rng(0).integers(0, 255, (40, 20, 3), np.uint8)
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(noise).save(file := BytesIO(), "JPEG", exif=exif)
    files = {"whole.jpg": file.getvalue(), "cut.jpg": file.getvalue()[:-100]}
    report = upload(
        files | {"labels.json": coco({"whole.jpg": [("dent", [[25, 0, 35, 0, 35, 9]])]})}, dry_run=True
    ).result
    assert ([problem["file"] for problem in report["problems"]], report["labelled"]) == (["cut.jpg"], 1)


def test_the_page_imports_with_the_rows_as_they_were_changed(project, upload, signed_in, reviewer, run_jobs):
    page = page_of(signed_in(reviewer), upload(FILES, dry_run=True))
    assert page.text.count("Choose: the name does not tell") == 3
    send = forms.on(page, "Update the preview")
    rows = {"class-1": "damage/scratch", "class-2": "none", "class-3": "parts"}
    send(action="preview", **rows)
    run_jobs("import")
    page = page_of(page.client, project.jobs.earliest("pk"))
    assert not project.items.exists()

    send = forms.on(page, "Update the preview")
    send(action="import")
    send(action="import")
    assert len(run_jobs("import")) == 1
    assert pixels(project) == CHOSEN


def test_an_older_preview_cannot_import_past_a_newer_one(project, upload, signed_in, reviewer, run_jobs):
    send = forms.on(page_of(signed_in(reviewer), upload(FILES, dry_run=True)), "Update the preview")
    send(action="damage")
    assert "previewed again" in send(action="parts").text
    (job,) = run_jobs("import")
    assert {row["layer"] for row in job.result["classes"]} == {"damage"}


def test_only_its_sender_imports_a_preview(project, upload, api, signed_in, teammate):
    job = upload(two_splits(), dry_run=True)
    assert "Update the preview" not in page_of(signed_in(teammate), job).text
    assert api(teammate).post(URL, {"preview": job.pk}, format="multipart").status_code == 403


def test_the_api_answers_a_refusal_without_sending_the_files_again(project, upload):
    refused = upload(FILES)
    assert ("“cizik”" in refused.error, "--layer" in refused.error, project.items.count()) == (True, True, 0)
    table = b"class;layer;name\nCizik;damage;scratch\nlogo;none;\nkaput;Parts;\n"
    upload(preview=refused.pk, classes=SimpleUploadedFile("classes.csv", table))
    assert pixels(project) == CHOSEN


def test_a_preview_keeps_its_files_for_a_day(project, upload, api, reviewer):
    job = upload(two_splits(), dry_run=True)
    uploads.discard_spent()
    assert project.staged_files.exists()
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        uploads.discard_spent()
        assert api(reviewer).post(URL, {"preview": job.pk}, format="multipart").status_code == 409
    job.refresh_from_db()
    assert (project.staged_files.count(), job.result["samples"]) == (0, [])


def test_an_imported_preview_gives_up_its_files(project, upload):
    upload(preview=upload(two_splits(), dry_run=True).pk)
    uploads.discard_spent()
    assert (pixels(project), project.staged_files.count()) == (TWO_SPLITS, 0)


def test_the_page_offers_an_encoding_for_a_table_that_needs_one(
    project, upload, signed_in, reviewer, run_jobs
):
    table = SimpleUploadedFile("claims.csv", "file,claim\na.png,Убыток\n".encode("cp1251"))
    page = page_of(signed_in(reviewer), upload({"a.png": painted.photo(1)}, options=table))
    assert "--encoding" in page.text
    forms.on(page, "Preview")(action="import", encoding="cp1251")
    run_jobs("import")
    assert project.groups.get().name == "Убыток"


def test_the_command_refuses_to_guess_and_takes_a_layer(db, tmp_path):
    folder = write(tmp_path / "export", two_splits("cizik"))
    with pytest.raises(CommandError, match=r"“cizik”.*--layer"):
        call_command("import", "claims", "new", folder)
    assert not Project.objects.exists()
    call_command("import", "claims", "new", folder, layer="damage")
    assert pixels(Project.objects.get())["train/a.png"] == {"damage": {"cizik": 100}}
    # The project knows the class from now on.
    call_command("import", "claims", "new", folder)


def test_the_command_asks_in_a_terminal(project, tmp_path, monkeypatch):
    typed = StringIO("what\nd\nnone\np\n")
    monkeypatch.setattr(typed, "isatty", lambda: True, raising=False)
    monkeypatch.setattr("sys.stdin", typed)
    call_command("import", "claims", "cars", write(tmp_path / "export", FILES))
    assert pixels(project) == CHOSEN | {"a.png": {"damage": {"cizik": 100}}}


def test_a_dry_run_prints_the_classes_and_writes_the_pictures(db, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    call_command(
        "import", "claims", "new", write(tmp_path / "export", FILES), dry_run=True, stdout=(out := StringIO())
    )
    assert "cizik: its layer cannot be told" in out.getvalue()
    assert "3 photos, 3 claims, 3 labelled, 0 unlabelled" in out.getvalue()
    assert len(list(Path(tmp_path).glob("walkaround-preview-*/*.jpg"))) == 3


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("cizik,dents", "line 2: “dents” is not a layer"),
        ("cizik,parts\ncizik,none", "line 3: An earlier line"),
    ],
)
def test_a_classes_file_that_cannot_be_followed_is_refused(db, tmp_path, table, words):
    (tmp_path / "classes.csv").write_text(f"class,layer\n{table}")
    with pytest.raises(CommandError, match=words):
        call_command(
            "import", "claims", "new", write(tmp_path / "e", FILES), classes=tmp_path / "classes.csv"
        )
