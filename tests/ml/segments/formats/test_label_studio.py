import itertools
import math

import numpy as np
import pytest

from tests.ml.segments.formats.exports import CORNERS, DENT, SIZE, drawn, only, problem, reasons

POINTS = (np.array(CORNERS) / SIZE * 100).tolist()
ORIGINAL = {"original_width": 96, "original_height": 64}
IMAGE = "/data/upload/1/0a1b2c3d-a.jpg"


def result(number=None, **value):
    return {"id": number, "to_name": "image", "value": value, **ORIGINAL}


DENTED, DOOR = (result(points=POINTS, polygonlabels=[name]) for name in ("dent", "door"))


def task(*annotations, **changes):
    return {"id": 1, "data": {"image": IMAGE}, "annotations": list(annotations), "predictions": []} | changes


def labels(*results):
    return only({"export.json": [task({"result": list(results)})]})


def packed(rgba):
    """Runs are written as repeats, and what lies between them as literal values."""
    bits = f"{rgba.size:032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"
    runs = [(value, len(list(same))) for value, same in itertools.groupby(rgba.ravel().tolist())]
    for single, group in itertools.groupby(runs, lambda run: run[1] == 1):
        if single:
            values = [value for value, _ in group]
            bits += f"011{len(values) - 1:016b}" + "".join(f"{value:08b}" for value in values)
        else:
            bits += "".join(f"1{f'00{n - 1:03b}' if n <= 8 else f'11{n - 1:016b}'}{v:08b}" for v, n in group)
    return [int(bits[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(bits), 8)]


def test_json_and_json_min_give_the_same_labels():
    outline, name = {"points": POINTS, **ORIGINAL}, {"points": POINTS, "labels": ["dent"], **ORIGINAL}
    row = {"image": IMAGE, "id": 1, "annotator": 1, "annotation_id": 4}
    for read in (
        labels(DENTED, result(choices=["night"])),
        labels(result("r1", points=POINTS), result("r1", points=POINTS, labels=["dent"])),
        only({"export.json": [row | {"label": [DENTED["value"] | ORIGINAL]}, {"image": "b.jpg", "id": 2}]}),
        only({"export.json": [row | {"polygon": [outline], "label": [name]}]}),
        only(
            {"1.json": {"data": {"image": IMAGE}, "completions": [{"result": [{"value": DENTED["value"]}]}]}}
        ),
        only({"4.json": {"result": [DENTED], "task": {"data": {"image": IMAGE}}}}),
    ):
        (photo,) = read.photos
        assert (read.format, photo.file, photo.counts, photo.dropped) == (
            "Label Studio",
            IMAGE,
            {"dent": 1},
            [],
        )
        assert (drawn(read) == DENT).all()


@pytest.mark.parametrize("colour", [(255, 255, 255, 255), (200, 30, 70, 153)])
def test_a_brush_mask_is_its_alpha(colour):
    mask = (np.random.default_rng(0).random(DENT.shape) < 0.05) | (DENT > 0)
    rle = packed(mask[..., None] * np.array(colour))
    assert (drawn(labels(result(format="rle", rle=rle, brushlabels=["dent"]))) == mask).all()


def test_an_ellipse_is_turned_in_pixels():
    value = {"x": 50, "y": 50, "radiusX": 3000 / 96, "radiusY": 1000 / 64, "rotation": 90}
    mask = drawn(labels(result(**value, ellipselabels=["dent"])))
    assert mask.sum() == pytest.approx(math.pi * 300, rel=0.02)
    assert (mask.any(axis=1).sum(), mask.any(axis=0).sum()) == (60, 20)


@pytest.mark.parametrize(
    "annotations",
    [
        [{"result": [DENTED]}, {"result": [DOOR], "was_cancelled": True}],
        [{"result": [DENTED], "updated_at": "2024-02-01"}, {"result": [DOOR], "updated_at": "2024-01-01"}],
        [{"result": [DENTED], "ground_truth": True}, {"result": [DOOR], "updated_at": "2024-01-01"}],
    ],
)
def test_the_ground_truth_or_the_latest_submitted_annotation_counts(annotations):
    assert only({"export.json": [task(*annotations)]}).photos[0].counts == {"dent": 1}


def test_only_a_submitted_annotation_says_that_a_photo_is_clean():
    predicted = task(data={"image": "b.jpg"}, predictions=[{"result": [DENTED]}])
    skipped = task({"result": [], "was_cancelled": True}, data={"image": "c.jpg"})
    read = only({"export.json": [task({"result": []}), predicted, skipped]})
    assert (read.lists_clean, [photo.file for photo in read.photos]) == (True, [IMAGE])
    assert "Predictions are not labels" in problem({"export.json": [predicted]})


@pytest.mark.parametrize(
    ("data", "file"),
    [
        (
            {"photo": "https://bucket.example/cars/a.jpg?Signature=x.png", "note": "old"},
            "https://bucket.example/cars/a.jpg",
        ),
        ({"image": "/data/local-files/?d=cars/a.jpg"}, "cars/a.jpg"),
        ({"before": "b.jpg", "image": "a.jpg"}, "a.jpg"),
    ],
)
def test_the_photo_is_found_in_the_tasks_data(data, file):
    assert only({"export.json": [task({"result": [DENTED]}, data=data)]}).photos[0].file == file


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({"x": 1, "y": 1, "width": 9, "height": 9, "rectanglelabels": ["door"]}, "only a box"),
        ({"x": 1, "y": 1, "width": 0.5, "keypointlabels": ["door"]}, "a point"),
        ({"points": POINTS, "polygonlabels": []}, "no class"),
        ({"rle": packed(np.ones((64, 96, 4), int))[:8], "brushlabels": ["door"]}, "damaged"),
        ({"rle": packed(np.ones((8, 8, 4), int)), "brushlabels": ["door"]}, "has 64 pixels"),
        ({"rle": packed(np.zeros((64, 96, 4), int)), "brushlabels": ["door"]}, "no pixels"),
    ],
)
def test_a_bad_region_costs_only_itself(value, cause):
    photo = labels(DENTED, result(**value)).photos[0]
    assert photo.counts == {"dent": 1}
    assert cause in reasons(photo)[0]


def test_a_bad_task_costs_only_itself():
    read = only({"export.json": [task({"result": [DENTED]}), task({"result": []}, id=2, data={"text": "?"})]})
    assert (len(read.photos), read.problems) == (1, ["task 2: it does not name exactly one image"])
