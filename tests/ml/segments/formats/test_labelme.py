import base64
import math

import numpy as np
import pytest

from ml.segments.arrays import UNKNOWN
from tests.ml.segments.formats.exports import CORNERS, DENT, drawn, found, only, photo, picture, reasons


def shape(kind="polygon", points=CORNERS, label="dent", **more):
    return {"label": label, "points": points, "shape_type": kind, **more}


def document(*shapes, **changes):
    keys = {"version": "5.5.0", "imagePath": "a.jpg", "imageData": None, "imageWidth": 96, "imageHeight": 64}
    return keys | {"shapes": list(shapes)} | changes


def labels(*shapes):
    return only({"a.json": document(*shapes)})


@pytest.mark.parametrize(
    "dent",
    [
        shape(),
        shape(None),
        shape(" Polygon"),
        shape("rectangle", [[40, 30], [10, 10]]),
        shape("oriented_rectangle"),
        shape("mask", [[10, 10], [39, 29]], mask=base64.b64encode(picture(np.ones((20, 30)))).decode()),
    ],
)
def test_each_kind_of_area_gives_the_same_pixels(dent):
    assert (drawn(labels(dent)) == DENT).all()


@pytest.mark.parametrize(
    ("kind", "points", "area"),
    [
        ("circle", [[50, 30], [62, 46]], math.pi * 400),
        ("line", [[10, 9], [80, 9]], 210),
        ("linestrip", CORNERS, 240),
    ],
)
def test_circles_are_filled_and_lines_are_strokes(kind, points, area):
    assert drawn(labels(shape(kind, points))).sum(dtype=int) == pytest.approx(area, rel=0.03)


def test_background_cuts_a_hole_and_ignored_pixels_are_unknown():
    hole = shape("rectangle", [[12, 12], [14, 14]], "_background_")
    read = labels(hole, shape(), shape("rectangle", [[20, 20], [22, 22]], "__ignore__"))
    assert [category.name for category in read.categories] == ["dent"]
    assert drawn(read)[[11, 13, 21], [11, 13, 21]].tolist() == [1, 0, UNKNOWN]


def test_a_bad_shape_or_file_costs_only_itself():
    bad = [shape("point", [[5, 5]]), shape("mask", [[0, 0], [1, 1]], mask="x"), shape(label=None)]
    files = {"set/a.json": document(shape(), *bad), "set/b.json": '{"shapes": [', "set/c.json": document()}
    result = found(files)
    first, clean = result.sets[0].photos
    assert (first.counts, clean.counts, clean.dropped) == ({"dent": 1}, {}, [])
    assert [reason[:7] for reason in reasons(first)] == ["shape 2", "shape 3", "shape 4"]
    assert [path for path, _ in result.problems] == ["set/b.json"]


def test_the_photo_beside_a_file_counts_for_more_than_a_stale_path():
    files = {"set/7.json": document(shape(), imagePath="..\\old\\IMG_1.jpg"), "set/7.JPG": None}
    assert (only(files).folder, only(files).photos[0].file) == ("set", "7.JPG")


def test_a_photo_that_exists_only_inside_its_labels_is_offered():
    inside = document(shape(), imagePath="..\\a.png", imageData=base64.b64encode(photo()).decode())
    result = found({"set/a.json": inside})
    assert (result.embedded["set/a.png"](), result.sets[0].photos[0].file) == (photo(), "a.png")
    assert not found({"set/a.json": inside, "a.png": None}).embedded


def test_the_previews_of_its_coco_export_are_no_photos():
    coco = {"images": [], "annotations": [], "categories": []}
    result = found({"annotations.json": coco, "JPEGImages/a.jpg": None, "Visualization/a.jpg": None})
    assert result.used == {"annotations.json", "Visualization/a.jpg"}
