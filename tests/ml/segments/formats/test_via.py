import json
import math

import numpy as np
import pytest

from ml.segments.formats import via
from ml.segments.formats.labels import BadLabels, Category
from ml.segments.formats.reading import read

RECT = {"name": "rect", "x": 10, "y": 20, "width": 30, "height": 10}
CORNERS = {"all_points_x": [10, 40, 40, 10], "all_points_y": [20, 20, 30, 30]}


def region(shape=RECT, **attributes):
    return {"shape_attributes": shape, "region_attributes": attributes}


def document(regions):
    return {
        "a.jpg12": {"filename": "a.jpg", "regions": regions},
        "b.jpg3": {"filename": "b.jpg", "regions": []},
    }


def labels(content):
    return read(json.dumps(content).encode(), "via.json")


def drawn(label_set):
    return label_set.photos[0].draw((100, 80), {"dent": 1})


def row(file, shape, attributes):
    return {"filename": file, "region_shape_attributes": shape, "region_attributes": attributes}


def test_every_form_gives_the_same_labels():
    dent, expected = region(name="dent"), np.zeros((80, 100))
    expected[20:30, 10:40] = 1
    rows = [row("a.jpg", json.dumps(RECT), '{"name":"dent","type":undefined}'), row("b.jpg", "{}", "{}")]
    for form in (
        labels(document([dent])),
        labels(document({"0": dent})),
        labels({"_via_settings": {}, "_via_img_metadata": document([dent])}),
        labels(document([region({"name": "polygon", **CORNERS}, name="dent")])),
        labels(document([region({"name": "polyline", **CORNERS}, name="dent")])),
        via.from_rows(enumerate(rows, 2), "via.csv"),
    ):
        assert (form.kind, form.categories) == ("via", [Category(None, "dent")])
        assert [(photo.file, photo.names) for photo in form.photos] == [("a.jpg", {"dent"}), ("b.jpg", set())]
        assert (drawn(form) == expected).all()


def test_circles_and_turned_ellipses_are_drawn():
    circle = drawn(labels(document([region({"name": "circle", "cx": 50, "cy": 40, "r": 20}, name="dent")])))
    assert circle.sum() == pytest.approx(math.pi * 400, rel=0.02)
    shape = {"name": "ellipse", "cx": 50, "cy": 40, "rx": 30, "ry": 10, "theta": math.pi / 4}
    ellipse = drawn(labels(document([region(shape, name="dent")])))
    assert ellipse.sum() == pytest.approx(math.pi * 300, rel=0.02)
    assert (ellipse[55, 65], ellipse[25, 65]) == (1, 0)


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
    assert labels(document([region(**attributes)])).photos[0].names == {"dent"}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (region(), "no class"),
        (region(type={"scratch": True, "dent": True}), "several"),
        (region({"name": "point", "cx": 1, "cy": 1}, name="dent"), "point"),
        (region({"name": "polygon", **CORNERS, "all_points_y": [1]}, name="dent"), "differ in length"),
        (region(RECT | {"x": "left"}, name="dent"), "rect.x"),
        (7, "object"),
    ],
)
def test_a_bad_region_is_refused_by_its_place(bad, cause):
    with pytest.raises(BadLabels, match=f"via.json, image a.jpg, region 2.*{cause}"):
        labels(document([region(name="dent"), bad]))


def test_a_bad_cell_costs_only_its_photo_and_is_named_by_its_line():
    good = json.dumps(RECT), '{"name": "dent"}'
    rows = [row("a.jpg", *good), row("a.jpg", '{"name":', "{}"), row("b.jpg", *good)]
    found = via.from_rows(enumerate(rows, 6), "via.csv")
    assert [photo.file for photo in found.photos] == ["b.jpg"]
    (fault,) = found.faults
    assert fault.startswith("a.jpg, via.csv, line 7, region_shape_attributes")
