import math

import numpy as np
import pytest

from ml.segments.formats import documents
from tests.ml.segments.formats.exports import DENT, SIZE, drawn, only, problem, reasons

POLYGON = '<polygon label="dent" points="10.00,10.00;40.00,10.00;40.00,30.00;10.00,30.00" z_order="0"/>'
META = """<meta><job><labels>
  <label><name>door</name><type>any</type><attributes><attribute><name>side</name></attribute></attributes></label>
  <label><name>night</name><type>tag</type></label>
</labels></job></meta>"""


def image(shapes, subset="default"):
    return f'<image id="0" name="a.jpg" subset="{subset}" width="96" height="64">{shapes}</image>'


def xml(body):
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>{META}{body}</annotations>'


def labels(shapes):
    return only({"annotations.xml": xml(image(shapes))})


def test_a_polygon_is_read_and_a_tag_is_no_class():
    read = labels(POLYGON + '<tag label="night"/>')
    assert (read.format, [c.name for c in read.categories]) == ("CVAT XML", ["door", "dent"])
    assert (drawn(read) == DENT).all()
    assert not read.photos[0].dropped


@pytest.mark.parametrize("box", ['width="3" height="2"', 'width="2" height="1"'])
def test_a_masks_runs_go_along_the_rows_of_its_box(box):
    mask = drawn(labels(f'<mask label="dent" rle="1, 3, 2" left="20" top="7" {box}/>'))
    assert np.argwhere(mask).tolist() == [[7, 21], [7, 22], [8, 20]]


def test_a_mask_over_the_edge_is_clipped():
    mask = drawn(labels('<mask label="dent" rle="0, 16" left="94" top="-1" width="4" height="4"/>'))
    assert mask[:3, 94:].sum() == mask.sum() == 6


def test_a_polyline_is_a_stroke_and_an_ellipse_is_turned():
    assert drawn(labels('<polyline label="dent" points="10,10;80,10;80,55"/>')).sum(
        dtype=int
    ) == pytest.approx(345, abs=10)
    ellipse = drawn(labels('<ellipse label="dent" cx="50" cy="30" rx="30" ry="10" rotation="45"/>'))
    assert ellipse.sum(dtype=int) == pytest.approx(math.pi * 300, rel=0.02)
    assert (ellipse[45, 65], ellipse[15, 65]) == (1, 0)


@pytest.mark.parametrize(("level", "value"), [(0, 1), (1, 2)])
def test_a_higher_z_order_lies_on_top_however_large(level, value):
    door = f'<polygon label="door" points="0,0;90,0;90,60;0,60" z_order="{level}"/>'
    assert drawn(labels(door + POLYGON))[20, 20] == value


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ('<box label="door" xtl="1" ytl="1" xbr="9" ybr="9"/>', "box 2: it is only a box"),
        ('<points label="door" points="1,1;2,2"/>', "points 2: it is a point"),
        (
            '<mask label="door" rle="1, 3" left="0" top="0" width="3" height="2"/>',
            "mask 2: its RLE counts add up",
        ),
        ('<mask label="door" rle="0, 6" left="99" top="0" width="3" height="2"/>', "mask 2: it lies outside"),
        ('<polygon label="door" points="1,1;x,2;3,3"/>', "polygon 2: points[2]"),
    ],
)
def test_a_bad_shape_costs_only_itself(shape, cause):
    photo = labels(POLYGON + shape).photos[0].on(SIZE)
    assert photo.counts == {"dent": 1}
    assert reasons(photo)[0].startswith(cause)


def test_a_projects_subsets_may_use_the_same_names():
    photos = {"images/Train/a.jpg": None, "images/Test/a.jpg": None}
    read = only({"annotations.xml": xml(image(POLYGON, "Train") + image("", "Test"))} | photos)
    assert [photo.file for photo in read.photos] == list(photos)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (xml('<track id="0" label="dent"/>'), "CVAT for images 1.1"),
        (xml("<image>"), "not valid XML"),
        (
            '<!DOCTYPE annotations [<!ENTITY name "dent">]><annotations>&name;</annotations>',
            "entities are not read",
        ),
        (xml("<a/>" * 100), "limit for XML is 100 tags"),
    ],
)
def test_a_file_that_is_not_read_says_why(text, cause, monkeypatch):
    monkeypatch.setattr(documents, "MAX_XML_TAGS", 100)
    assert cause in problem({"annotations.xml": text})
