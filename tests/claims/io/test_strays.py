"""Files among the photos that look like labels, and names that tools have changed."""

import json

import pytest

from tests.claims import painted
from tests.claims.io.exports import SQUARE, coco, pixels


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("upload.json", b'{"file_name": "a.png",', "not valid JSON"),
        ("a.json", b"", "empty"),
        ("meta.json", b'{"image": "a.png", "annotations": ["dent"]}', "CreateML"),
        ("report.xml", b"<annotation><size/></annotation>", "Pascal VOC"),
        ("manifest.json", b'{"images": [{"file_name": "a.png"}], "categories": ["glass"]}', "not an image"),
        ("a.txt", b"1 0 0 1 1\nrear door", "not an image"),
    ],
)
@pytest.mark.parametrize(
    "labels", [None, coco({"CL-2/b.png": [("dent", SQUARE)]}).decode()], ids=["", "told"]
)
def test_a_file_that_only_looks_like_labels_shows_on_its_claim(project, bring, name, content, said, labels):
    others = {f"CL-1/{name}": content, "CL-1/README.txt": b"Call first"}
    report = bring({"CL-1/a.png": painted.photo(1), "CL-2/b.png": painted.photo(2)} | others, labels=labels)
    assert project.claims.get(group__name="CL-1").unreadable == sorted(others)
    assert sorted(path for path, _ in report.problems) == sorted(others)
    assert labels or said in dict(report.problems)[f"CL-1/{name}"]


def test_names_written_as_in_a_url_match_beside_plain_ones(project, bring):
    photos = {"images/tür.png": "t%C3%BCr", "images/b.png": "b", "images/c%20d.png": "c%20d"}
    files = {path: painted.photo(n) for n, path in enumerate([*photos, "images/c d.png"])}
    files |= {f"labels/{name}.txt": b"0 0 0 0.25 0 0.25 0.5 0 0.5" for name in photos.values()}
    bring(files | {"classes.txt": b"dent"})
    assert pixels(project) == {path: {"damage": {"dent": 100}} for path in photos} | {"images/c d.png": {}}


def test_a_task_whose_address_has_no_name_goes_by_its_upload(project, bring):
    value = {"points": [[0, 0], [25, 0], [25, 50], [0, 50]], "polygonlabels": ["dent"]}
    task = {
        "data": {"image": "/7"},
        "file_upload": "0a1b2c3d-a.png",
        "annotations": [{"result": [{"value": value}]}],
    }
    bring({"a.png": painted.photo(1), "tasks.json": json.dumps([task]).encode()})
    assert pixels(project) == {"a.png": {"damage": {"dent": 100}}}
