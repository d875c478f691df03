import json

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from ml.segments.formats import documents
from ml.segments.formats.labels import BadLabels, Category
from ml.segments.formats.reading import read

VALUES = {"wheel": 1, "door": 2}


def square(left, top, right, bottom):
    return [[left, top, right, top, right, bottom, left, bottom]]


def coco(*segmentations, size=(8, 4), **changes):
    """The first annotation is a wheel, with id 101, and the others are doors."""
    document = {
        "images": [{"id": 5, "file_name": "a.jpg", "width": size[0], "height": size[1]}],
        "categories": [
            {"id": 9, "name": "wheel", "supercategory": "parts"},
            {"id": 0, "name": "unused"},
            {"id": 4, "name": "door"},
        ],
        "annotations": [
            {"id": 101 + n, "image_id": 5, "category_id": 4 if n else 9, "segmentation": segmentation}
            for n, segmentation in enumerate(segmentations)
        ],
    }
    return json.dumps(document | changes).encode()


def photo(data):
    return read(data, "labels.json").photos[0]


def test_categories_keep_their_order_and_ids_even_when_unused():
    labels = read(coco(square(0, 0, 2, 2)), "labels.json")
    assert labels.categories == [Category(9, "wheel", "parts"), Category(0, "unused"), Category(4, "door")]
    assert (labels.kind, labels.photos[0].names, labels.photos[0].layers) == ("coco", {"wheel"}, None)


def test_the_smaller_region_lies_on_top_and_the_rest_is_clipped():
    labelled = photo(coco(square(1, 1, 3, 2), square(-50, -50, 6, 50)))
    expected = np.zeros((4, 8))
    expected[:, :6], expected[1, 1:3] = 2, 1
    assert (labelled.draw((8, 4), VALUES) == expected).all()
    assert (labelled.draw((8, 4), {"door": 7}) == 7 * (expected > 0)).all()


def test_uncompressed_runs_go_down_the_columns():
    mask = photo(coco({"size": [4, 8], "counts": [5, 2, 25]})).draw((8, 4), VALUES)
    assert np.argwhere(mask).tolist() == [[1, 1], [2, 1]]


@pytest.mark.parametrize("share", [0, 0.0005, 0.5, 0.9995, 1])
def test_compressed_runs_are_read_as_pycocotools_writes_them(share):
    mask = np.asfortranarray(np.random.default_rng(0).random((150, 200)) < share, np.uint8)
    rle = {"size": [150, 200], "counts": coco_mask.encode(mask)["counts"].decode()}
    assert (photo(coco(rle, size=(200, 150))).draw((200, 150), VALUES) == mask).all()


def test_labels_made_on_a_smaller_copy_are_scaled():
    mask = photo(coco(square(0, 0, 4, 2))).draw((81, 40), VALUES)
    assert mask[:20, :40].all()
    assert mask.sum() <= 20 * 41


@pytest.mark.parametrize(("size", "cause"), [((4, 8), "EXIF"), ((40, 80), "EXIF"), ((80, 60), "cropped")])
def test_a_stated_size_that_contradicts_the_photo_is_refused(size, cause):
    with pytest.raises(BadLabels, match=f"labels.json, image a.jpg.*8x4.*{cause}"):
        photo(coco(square(0, 0, 4, 2))).draw(size, VALUES)


@pytest.mark.parametrize(
    ("segmentation", "cause"),
    [
        ({"size": [4, 8], "counts": [5, 2, 24]}, "add up to 31"),
        ({"size": [4, 8], "counts": [5, 2, 10**9]}, "add up to"),
        ({"size": [4, 8], "counts": "52"}, "add up to 7"),
        ({"size": [4, 8], "counts": [40, -8]}, "damaged"),
        ({"size": [4, 8], "counts": "5o"}, "damaged"),
        ({"size": [4, 8], "counts": "é"}, "damaged"),
        ({"size": [8, 4], "counts": [32]}, "height, width"),
        ([], "box alone"),
        (None, "box alone"),
        ([[0, 0, 1, 1, 2, 2, 3]], "odd number"),
        ([[0, 0, 1, 1, 2, float("nan")]], r"\[0\]\[5\]"),
        ([[0, 0, 900_000, 0, 0, 900_000]], "limit"),
    ],
)
def test_a_bad_annotation_is_refused_by_its_id(segmentation, cause):
    with pytest.raises(BadLabels, match=f"labels.json, annotation 102.*{cause}"):
        photo(coco(square(0, 0, 2, 2), segmentation))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b'{"images": [', "line 1"),
        (b'{"a": "\xe9"}', "UTF-8"),
        (b"[" * 100_000, "nested"),
        (b"[1]", "neither COCO"),
        (coco(images=[{"id": 1}]), r"images\[0\].file_name"),
        (coco(square(0, 0, 2, 2), images=[]), "image_id 5"),
        (coco(square(0, 0, 2, 2), categories=[]), "category_id 9"),
        (coco(categories=[{"id": 1, "name": "a"}, {"id": 1, "name": "b"}]), "2 times"),
        (coco(categories=[{"id": 1, "name": "a\0"}]), "control characters"),
        (coco(categories=[{"id": 1, "name": " "}]), "at least 1 character"),
        (coco(size=(10**5, 10**5)), "megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_file_is_refused_with_the_cause(data, cause):
    with pytest.raises(BadLabels, match=f"labels.json.*{cause}"):
        photo(data)


def test_a_file_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(documents, "MAX_BYTES", 10)
    with pytest.raises(BadLabels, match="too large"):
        photo(coco())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_are_read(encoding):
    assert photo(coco().decode().encode(encoding)).file == "a.jpg"
