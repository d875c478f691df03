import csv
import io
import json
import math
import re

import cv2
import pytest

from ml.segments.formats import via
from ml.segments.formats.labels import Category
from tests.ml.segments.formats.exports import DENT, SIZE, drawn, found, only, reasons

RECT = {"name": "rect", "x": 10, "y": 10, "width": 30, "height": 20}
XS, YS = [10, 40, 40, 10], [10, 10, 30, 30]


def points(name, xs=XS, ys=YS):
    return {"name": name, "all_points_x": xs, "all_points_y": ys}


def region(shape=RECT, **attributes):
    return {"shape_attributes": shape, "region_attributes": attributes}


def document(regions):
    return {
        "a.jpg12": {"filename": "a.jpg", "regions": regions},
        "b.jpg3": {"filename": "b.jpg", "regions": []},
    }


def labels(*regions):
    return only({"via.json": document(list(regions))})


def table(*rows):
    csv.writer(file := io.StringIO()).writerows(
        [("filename", "region_shape_attributes", "region_attributes"), *rows]
    )
    return only(
        {"via.csv": file.getvalue(), "claims.csv": "file,claim"},
        via_rows=lambda data, name: enumerate(csv.DictReader(io.StringIO(data.decode())), 2),
    )


def test_every_form_gives_the_same_labels():
    dent = region(name="dent")
    vehide = {"name": "a.jpg", "regions": [{"all_x": XS, "all_y": YS, "class": "dent"}]}
    for form in (
        labels(dent),
        only({"via.json": document({"0": dent})}),
        only({"via.json": {"_via_settings": {}, "_via_img_metadata": document([dent])}}),
        only({"via.json": {"a.jpg": vehide, "b.jpg": {"name": "b.jpg", "regions": []}}}),
        labels(region(points("polygon"), name="dent")),
        labels(region(points("Polygon "), name="dent")),
        labels(region(points("polyline", [*XS, 10], [*YS, 10]), name="dent")),
        table(("a.jpg", json.dumps(RECT), '{"name":"dent","type":undefined}'), ("b.jpg", "{}", "{}")),
    ):
        assert (form.format, form.lists_clean, form.categories) == ("VIA", False, [Category(None, "dent")])
        assert [(photo.file, photo.counts) for photo in form.photos] == [
            ("a.jpg", {"dent": 1}),
            ("b.jpg", {}),
        ]
        assert (drawn(form) == DENT).all()


@pytest.mark.parametrize(
    ("xs", "ys", "length"), [([10, 80, 80], [10, 10, 55], 115), ([10, 80], [30, 35], 70)]
)
@pytest.mark.parametrize(("size", "width"), [(SIZE, 3), ((4000, 3000), 11)])
def test_an_open_polyline_is_a_stroke(xs, ys, length, size, width):
    mask = drawn(labels(region(points("polyline", xs, ys), name="dent")), size)
    assert cv2.connectedComponents(mask)[0] == 2
    assert mask.sum(dtype=int) == pytest.approx(length * width, rel=0.15)


def test_circles_and_turned_ellipses_are_drawn():
    circle = drawn(labels(region({"name": "circle", "cx": 50, "cy": 30, "r": 20}, name="dent")))
    assert circle.sum(dtype=int) == pytest.approx(math.pi * 400, rel=0.02)
    shape = {"name": "ellipse", "cx": 50, "cy": 30, "rx": 30, "ry": 10, "theta": math.pi / 4}
    ellipse = drawn(labels(region(shape, name="dent")))
    assert ellipse.sum(dtype=int) == pytest.approx(math.pi * 300, rel=0.02)
    assert (ellipse[45, 65], ellipse[15, 65]) == (1, 0)


def test_regions_drawn_before_the_photo_was_turned_are_all_left_out():
    photo = labels(region(name="dent"), region(RECT | {"x": 65}, name="dent")).photos[0].on(SIZE[::-1])
    assert not photo.counts
    assert [bool(re.search("outside the photo.*EXIF", reason)) for reason in reasons(photo)] == [True, True]


@pytest.mark.parametrize(
    "attributes",
    [
        {"Label": " dent ", "note": "old"},
        {"name": "", "type": "dent"},
        {"type": "other", "class": "dent"},
        {"type": {"scratch": False, "dent": True}},
        {"kind": "dent"},
    ],
)
def test_the_class_comes_from_the_usual_attributes(attributes):
    assert labels(region(**attributes)).photos[0].counts == {"dent": 1}


def test_a_file_without_any_class_has_one_unnamed_class():
    assert labels(region(), region()).photos[0].counts == {via.UNNAMED: 2}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (region(), "no class"),
        (region(size="big", side="left"), "none of its attributes"),
        (region(type={"scratch": True, "dent": True}), "several"),
        (region({"name": "point", "cx": 1, "cy": 1}, name="dent"), "point"),
        (region(points("polygon", ys=[1]), name="dent"), "differ in length"),
        (region(RECT | {"x": "left"}, name="dent"), "rect.x"),
        (7, "object"),
    ],
)
def test_a_bad_region_costs_only_itself(bad, cause):
    photo = labels(region(name="dent"), bad).photos[0]
    (reason,) = reasons(photo)
    assert photo.counts == {"dent": 1}
    assert re.search(f"^region 2: .*{cause}", reason)


def test_a_bad_cell_costs_only_its_row_and_is_named_by_its_line():
    read = table(
        ("a.jpg", json.dumps(RECT), '{"name": "dent"}'), ("a.jpg", '{"name":', "{}"), ("", "{}", "{}")
    )
    assert (drawn(read) == DENT).all()
    assert reasons(read.photos[0])[0].startswith("line 3: region_shape_attributes")
    assert read.problems[0].startswith("line 4: filename")


def test_the_file_of_attributes_belongs_to_the_export():
    result = found({"cars_attributes.json": {"region": {}, "file": {}}})
    assert (result.used, result.sets, result.problems) == ({"cars_attributes.json"}, [], [])
