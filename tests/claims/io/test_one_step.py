"""An export is imported as it was saved, and alike through every interface."""

import base64
import json
from io import BytesIO

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from PIL import Image

from reviewapp.projects.models import Project
from tests.claims import painted
from tests.claims.io.exports import SQUARE, TWO_SPLITS, coco, pixels, two_splits, write, zipped

URL = "/api/v1/projects/cars/imports/"
INTERFACES = ["folder", "zip", "zipped folder", "uploaded zip", "uploaded zipped folder", "dropped folder"]


@pytest.fixture
def through(project, api, reviewer, run_jobs, tmp_path):
    def run(interface, files, name="export"):
        packed = zipped(files, f"{name}/" * ("zipped folder" in interface))
        if interface == "folder":
            call_command("import", "claims", "cars", write(tmp_path / name, files))
        elif interface == "dropped folder":
            sent = [SimpleUploadedFile("file", data) for data in files.values()]
            body = {"files": sent, "paths": [f"{name}/{path}" for path in files], "folder": name}
            api(reviewer).post(URL, body, format="multipart")
        elif "uploaded" in interface:
            api(reviewer).post(URL, {"files": SimpleUploadedFile(f"{name}.zip", packed)}, format="multipart")
        else:
            call_command("import", "claims", "cars", write(tmp_path, {f"{name}.zip": packed}) / f"{name}.zip")
        assert [job.error for job in run_jobs("import") if job.error] == []

    return run


def claims(project):
    return dict(project.items.values_list("path", "group__name"))


@pytest.mark.parametrize("interface", INTERFACES)
def test_an_export_gives_the_same_items_claims_and_labels(project, through, interface):
    through(interface, two_splits())
    assert pixels(project) == TWO_SPLITS
    assert claims(project) == {path: path.removesuffix(".png") for path in TWO_SPLITS}
    assert [claim.unreadable for claim in project.claims.all()] == [[]] * 4


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_folder_of_claims_gives_the_same_items_and_claims(project, through, interface):
    through(interface, {"CL-1/a.png": painted.photo(1), "CL-2/a.png": painted.photo(2)}, name="march")
    assert claims(project) == {"CL-1/a.png": "CL-1", "CL-2/a.png": "CL-2"}


def test_claims_that_are_dropped_one_by_one_keep_their_folders(project, through):
    for number in (1, 2):
        through("dropped folder", {"photos/a.png": painted.photo(number)}, name=f"CL-{number}")
    assert claims(project) == {"CL-1/photos/a.png": "CL-1", "CL-2/photos/a.png": "CL-2"}


def test_files_that_came_under_their_folders_name_are_not_doubled(project, bring, through):
    bring({"march/CL-1/a.png": painted.photo(1)})
    through("dropped folder", {"CL-1/a.png": painted.photo(1)}, name="march")
    assert list(claims(project)) == ["march/CL-1/a.png"]


def test_a_client_cannot_label_by_putting_labels_among_photos(project, api, person, run_jobs):
    body = {"files": SimpleUploadedFile("export.zip", zipped(two_splits()))}
    api(person("system", "client")).post(URL, body, format="multipart")
    (job,) = run_jobs("import")
    assert pixels(project) == {path: {} for path in TWO_SPLITS}
    assert "may not label" in job.result["notes"][0]


@pytest.mark.parametrize(
    ("written", "path"),
    [
        ("..\\..\\media\\upload\\7\\0a1b2c3d-front.png", "images/0a1b2c3d-front.png"),
        ("images\\7/0a1b2c3d-front.png", "images/0a1b2c3d-front.png"),
        ("/data/upload/7/0a1b2c3d-front_left.png", "originals/front left.png"),
        ("front.png", "images/0a1b2c3d__front.png"),
        ("/data/local-files/?d=shop/t%C3%BCr.png", "tür.png"),
        ("https://photos.test/shop/t%C3%BCr.png?expires=1", "CL-1/tür.png"),
        ("tu\u0308r.png", "tür.png"),
    ],
)
def test_a_name_matches_as_tools_write_it(project, bring, written, path):
    bring(
        {path: painted.photo(1), "other.png": painted.photo(2)},
        labels=coco({written: [("dent", SQUARE)]}).decode(),
    )
    assert pixels(project) == {path: {"damage": {"dent": 100}}, "other.png": {}}


@pytest.mark.parametrize(
    ("written", "paths"),
    [
        ("CL-1/front.png", ["CL-2/front.png"]),
        ("20240101-front.png", ["20240102-front.png"]),
        ("0a1b2c3d-front.png", ["CL-1/front.png", "CL-2/front.png"]),
    ],
)
def test_a_name_that_may_mean_another_photo_labels_none(project, bring, written, paths):
    files = {path: painted.photo(n) for n, path in enumerate(paths)}
    report = bring(files, labels=coco({written: [("dent", SQUARE)]}).decode())
    assert pixels(project) == {path: {} for path in paths}
    assert written in report.notes[0]


@pytest.mark.parametrize(
    ("labels", "photo"),
    [("annotations/instances_{}.json", "images/{}/a.png"), ("{}/annotations.json", "{}/JPEGImages/a.png")],
)
def test_splits_that_repeat_a_name_get_their_own_labels(project, bring, labels, photo):
    marked = {"train": "dent", "val": "scratch"}
    files = {photo.format(split): painted.photo(n) for n, split in enumerate(marked)}
    bring(files | {labels.format(split): coco({"a.png": [(name, SQUARE)]}) for split, name in marked.items()})
    assert pixels(project) == {photo.format(split): {"damage": {name: 100}} for split, name in marked.items()}


def test_files_of_parts_and_of_damage_add_up_and_a_repeat_is_read_once(project, bring):
    dent = coco({"a.png": [("dent", SQUARE)]})
    files = {"damage.json": dent, "same.json": dent, "parts.json": coco({"a.png": [("hood", SQUARE)]})}
    report = bring(files | {"a.png": painted.photo(1)})
    assert pixels(project) == {"a.png": {"parts": {"hood": 100}, "damage": {"dent": 100}}}
    assert [row["count"] for row in report.classes] == [1, 1]


@pytest.mark.parametrize("dents", [0, 2])
def test_label_files_that_disagree_label_nothing(project, bring, dents):
    files = {
        "v1.json": coco({"a.png": [("dent", SQUARE)]}),
        "v2.json": coco({"a.png": [("dent", SQUARE)] * dents}, ["dent"]),
    }
    report = bring(files | {"a.png": painted.photo(1)})
    assert pixels(project) == {"a.png": {}}
    assert "a.png in v1.json and v2.json" in " ".join(report.notes)


def test_a_photo_that_lost_its_damage_is_never_undamaged(project, bring):
    marked = {
        "both.png": [("dent", SQUARE), ("dent", [])],
        "box.png": [("dent", [])],
        "parts.png": [("hood", SQUARE), ("dent", [])],
        "clean.png": [("hood", SQUARE)],
    }
    report = bring({name: painted.photo(n) for n, name in enumerate(marked)} | {"labels.json": coco(marked)})
    assert pixels(project) == {
        "both.png": {"damage": {"dent": 100}},
        "box.png": {},
        "parts.png": {"parts": {"hood": 100}},
        "clean.png": {"parts": {"hood": 100}, "damage": {}},
    }
    assert any(note.startswith("Annotations left out (3)") for note in report.notes)


def test_masks_among_the_photos_are_no_photos(project, tmp_path):
    mask = np.zeros((20, 40), np.uint8)
    mask[:10, :10] = 1
    Image.fromarray(mask).save(encoded := BytesIO(), "PNG")
    legend = b"Pixel Value, Class\n0, background\n1, dent\n"
    files = {"a.png": painted.photo(1), "a_mask.png": encoded.getvalue(), "_classes.csv": legend}
    folder = write(tmp_path / "train", files)
    call_command("import", "claims", "cars", folder)
    call_command("import", "claims", "told", folder, labels=folder)
    assert [pixels(each) for each in Project.objects.all()] == [{"a.png": {"damage": {"dent": 100}}}] * 2


def pdf_of(*seeds):
    noise = [np.random.default_rng(seed).integers(0, 255, (300, 400, 3), np.uint8) for seed in seeds]
    first, *others = map(Image.fromarray, noise)
    first.save(file := BytesIO(), "PDF", save_all=True, append_images=others)
    return file.getvalue()


def test_a_pdf_gives_its_photos_to_its_claim(project, bring):
    files = {"CL-1/a.png": painted.photo(1), "CL-1/more.pdf": pdf_of(1, 2)}
    bring(files | {"CL-1/more.pdf": b"%PDF-1.4 broken"})
    assert project.claims.get().unreadable == ["CL-1/more.pdf"]
    bring(files)
    assert claims(project) == dict.fromkeys(
        ["CL-1/a.png", "CL-1/more.pdf-1.jpg", "CL-1/more.pdf-2.jpg"], "CL-1"
    )
    assert project.claims.get().unreadable == []
    assert bring(files).unchanged == 3


def test_any_file_that_could_not_be_read_shows_on_its_claim(project, bring):
    others = {"CL-1/estimate.docx": b"PK", "CL-1/meta.json": b'{"policy": 1}', "CL-1/video.mov": b"moov"}
    report = bring({"CL-1/a.png": painted.photo(1), "CL-2/notes.txt": b"none"} | others)
    assert project.claims.get().unreadable == sorted(others)
    assert "Claims: 1." in report.summary


def test_a_photo_that_only_its_labelme_file_holds_is_imported(project, bring):
    shape = {"label": "dent", "shape_type": "rectangle", "points": [[0, 0], [10, 10]]}
    image = {"imagePath": "a.png", "imageWidth": 40, "imageHeight": 20}
    saved = {"shapes": [shape], "imageData": base64.b64encode(painted.photo(1)).decode(), **image}
    bring({"set/a.json": json.dumps(saved).encode()})
    assert pixels(project) == {"set/a.png": {"damage": {"dent": 100}}}
