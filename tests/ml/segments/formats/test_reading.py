import json

import pytest

from ml.segments.formats import documents, reading, runs
from tests.ml.segments.formats.exports import SIZE, coco, found, only, problem, square

LABELS = coco(square(10, 10, 40, 30))
CYRILLIC = json.dumps(LABELS).replace("dent", "вмятина")


@pytest.mark.parametrize(
    ("name", "content", "title"),
    [
        ("a.jpg.json", {"size": {}, "objects": []}, "Supervisely"),
        ("default.json", {"info": {}, "categories": {}, "items": []}, "Datumaro"),
        ("project.json", {"project": {}, "file": {}, "metadata": {}}, "VIA 3"),
        ("_annotations.createml.json", [{"image": "a.jpg", "annotations": []}], "CreateML"),
        ("export.ndjson", '{"data_row": {}}\n{"data_row": {}}', "Labelbox"),
        ("panoptic.json", coco(annotations=[{"segments_info": []}]), "panoptic"),
        ("cars.tfrecord", b"\0", "TFRecord"),
        ("a_gtFine_labelIds.png", b"", "Cityscapes"),
        ("a.xml", "<annotation><object><bndbox/></object></annotation>", "Pascal VOC"),
        ("_annotations.csv", "filename,width,height,class,xmin", "Roboflow"),
        ("task-1-annotation-2-by-3-tag-dent-0.png", b"", "Label Studio"),
        ("labels.json", coco([]), "only boxes (COCO)"),
    ],
)
def test_a_known_format_that_is_not_read_is_named_with_the_way_out(name, content, title):
    what, _, way_out = problem({name: content, "a.jpg": None}).partition(". ")
    assert title in what
    assert way_out.startswith(("Export", "Convert", "Bring", "Outline"))


def test_yolo_with_only_boxes_is_named():
    result = found({"labels/a.txt": "0 0.5 0.5 0.2 0.2", "labels/b.txt": ""})
    assert (result.sets, result.used) == ([], {"labels/a.txt", "labels/b.txt"})
    assert "only boxes (YOLO)" in result.problems[0][1]


def test_a_folder_of_unread_files_takes_one_line():
    result = found({f"ann/{n}.json": {"size": {}, "objects": []} for n in range(50)})
    ((_, reason),) = result.problems
    assert (len(result.used), reason.endswith("49 more files in its folder")) == (50, True)


def test_a_claims_other_files_are_not_claimed():
    files = {
        "claim/front.jpg": None,
        "claim/front.txt": "Taken at 12 30 on the 4 5 2024",
        "claim/empty.txt": "",
        "claim/README.txt": "Call first",
        "claim/claim.json": {"images": ["front.jpg"], "categories": ["glass"]},
        "claim/offices.json": {"north": {"name": "North", "regions": ["a"]}},
        "claim/broken.json": "{",
        "claim/estimate.xml": "<estimate><image/></estimate>",
        "claim/parts.csv": "part,price",
        "claim/people.yaml": "names: [driver]",
        "claim/data.yaml": "names: [driver]",
    }
    result = found(files, via_rows=lambda data, name: pytest.fail("It is not VIA's."))
    assert (result.sets, result.used, result.problems) == ([], set(), [])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b'{"images": [', "line 1"),
        (b'{"images": [1,]}', "near 'ages\": [1,]}'"),
        (b"[" * 100_000, "nested"),
        (b"[1]", "not labels in a format that is read"),
        (CYRILLIC.encode("cp1251"), "--encoding"),
        (CYRILLIC.encode("utf-16-le"), "--encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_given_as_labels_is_refused_with_the_cause(data, cause):
    assert cause in problem({"mine.json": data}, explicit=True)


def test_a_file_given_alone_may_have_any_name():
    assert only({"mine.txt": LABELS}, explicit=True).format == "COCO"


@pytest.mark.parametrize(
    ("saved", "named"),
    [("utf-8-sig", ""), ("utf-16", ""), ("utf-32", ""), ("cp1251", "cp1251"), ("utf-8", "cp1251")],
)
def test_text_is_utf_8_or_marked_or_named(saved, named):
    assert only({"mine.json": CYRILLIC.encode(saved)}, encoding=named).photos[0].counts == {"вмятина": 1}


def test_a_file_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(documents, "MAX_BYTES", 10)
    assert "too large" in problem({"mine.json": LABELS})


def test_a_file_that_cannot_be_had_costs_only_itself():
    def encrypted():
        raise ValueError("it is encrypted")

    result = reading.find(
        {"train/annotations.json": encrypted, "valid/annotations.json": json.dumps(LABELS).encode}
    )
    assert (len(result.sets), result.problems) == (1, [("train/annotations.json", "it is encrypted")])


def test_nothing_is_rasterised_before_it_is_drawn(monkeypatch):
    monkeypatch.delattr(runs, "of_polygon")
    assert only({"labels.json": LABELS}).photos[0].on(SIZE).counts == {"dent": 1}
