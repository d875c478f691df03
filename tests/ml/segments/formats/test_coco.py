import re

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from ml.segments.formats.labels import BadLabels, Category
from tests.ml.segments.formats.exports import DENT, SIZE, coco, drawn, found, only, problem, reasons, square

OUTLINE = square(10, 10, 40, 30)


def labels(*segmentations, **changes):
    return only({"labels.json": coco(*segmentations, **changes)})


def test_categories_keep_their_order_and_ids_even_when_unused():
    read = labels(OUTLINE)
    assert read.categories == [Category(9, "dent", "damage"), Category(0, "unused"), Category(4, "door")]
    assert (read.format, read.lists_clean, read.photos[0].counts) == ("COCO", True, {"dent": 1})


def test_roboflows_splits_are_read_without_its_root_class():
    categories = [
        {"id": 0, "name": "cars", "supercategory": "none"},
        {"id": 9, "name": "dent", "supercategory": "cars"},
    ]
    files = {
        f"{split}/_annotations.coco.json": coco(OUTLINE, categories=categories)
        for split in ("train", "valid")
    }
    papers = {"README.roboflow.txt": "Exported"}
    result = found(files | papers | {"train/a.jpg": None, "valid/a.jpg": None})
    assert [(each.folder, [c.name for c in each.categories]) for each in result.sets] == [
        ("train", ["dent"]),
        ("valid", ["dent"]),
    ]
    assert result.used == {*files, *papers}


def test_cvats_subsets_each_get_their_own_photos():
    files = {f"annotations/instances_{subset}.json": coco(OUTLINE) for subset in ("Test", "Train")}
    result = found(files | {"images/Train/a.jpg": None, "images/Test/a.jpg": None})
    assert [each.folder for each in result.sets] == ["images/Test", "images/Train"]


def test_label_studios_newest_listing_counts_and_is_stretched_to_the_upright_photo():
    images = [{"id": n, "file_name": "a.jpg", "width": 48, "height": 96} for n in (5, 6)]
    read = labels(square(0, 0, 24, 48), images=images, info={"contributor": "Label Studio"})
    assert len(read.photos) == 1
    assert drawn(read, (96, 48))[:24, :48].sum() == drawn(read, (96, 48)).sum() == 24 * 48


@pytest.mark.parametrize("changes", [{"annotations": None}, {"info": {"contributor": "Label Studio"}}])
def test_a_file_that_may_have_lost_its_annotations_calls_no_photo_clean(changes):
    assert not labels(**changes).lists_clean


def test_the_smaller_region_lies_on_top_and_the_rest_is_clipped():
    read, expected = labels(OUTLINE, square(-50, -50, 60, 500)), DENT.copy()
    expected[:, :60][DENT[:, :60] == 0] = 2
    assert (drawn(read) == expected).all()
    assert (drawn(read, values={"door": 7}) == 7 * (expected > 0)).all()


def test_a_polygon_need_not_be_nested():
    assert (drawn(labels(OUTLINE[0])) == DENT).all()


def test_uncompressed_runs_go_down_the_columns():
    mask = drawn(labels({"size": [4, 8], "counts": [5, 2, 25]}, size=(8, 4)), (8, 4))
    assert np.argwhere(mask).tolist() == [[1, 1], [2, 1]]


@pytest.mark.parametrize("share", [0.0005, 0.5, 0.9995, 1])
def test_compressed_runs_are_read_as_pycocotools_writes_them(share):
    mask = np.asfortranarray(np.random.default_rng(0).random((150, 200)) < share, np.uint8)
    rle = {"size": [150, 200], "counts": coco_mask.encode(mask)["counts"].decode()}
    assert (drawn(labels(rle, size=(200, 150)), (200, 150)) == mask).all()


@pytest.mark.parametrize("shape", [square(0, 0, 4, 4), {"size": [4, 8], "counts": [0, 16, 16]}])
def test_labels_made_on_a_smaller_copy_are_scaled(shape):
    mask = drawn(labels(shape, size=(8, 4)), (80, 40))
    assert mask[:, :40].sum() == mask.sum() == 1600


def test_an_outline_that_fits_only_the_upright_photo_is_drawn_despite_a_swapped_size():
    mask = drawn(labels(square(10, 70, 40, 90)), SIZE[::-1])
    assert mask[70:90, 10:40].sum() == mask.sum() == 600


@pytest.mark.parametrize(
    ("outline", "size", "cause"),
    [
        (OUTLINE, (64, 96), "EXIF"),
        (square(70, 10, 90, 40), (128, 192), "EXIF"),
        (OUTLINE, (80, 80), "cropped"),
    ],
)
def test_a_stated_size_that_contradicts_the_photo_is_refused(outline, size, cause):
    with pytest.raises(BadLabels, match=f"96x64.*{cause}"):
        labels(outline).photos[0].on(size)


@pytest.mark.parametrize(
    ("segmentation", "cause"),
    [
        ({"size": [64, 96], "counts": [5, 2, 24]}, "add up to 31"),
        ({"size": [64, 96], "counts": [5, 2, 10**9]}, "add up to"),
        ({"size": [64, 96], "counts": "52"}, "add up to 7"),
        ({"size": [64, 96], "counts": [40, -8]}, "damaged"),
        ({"size": [64, 96], "counts": "5o"}, "damaged"),
        ({"size": [64, 96], "counts": "é"}, "damaged"),
        ({"size": [64, 96], "counts": [6144]}, "no pixels"),
        ({"size": [96, 64], "counts": [0, 6144]}, "height, width"),
        ([], "only a box"),
        (None, "only a box"),
        ([[1, 2, 3, 4]], "only a box"),
        ("polygon", "valid list"),
        ([[5, 5, 5, 5, 5, 5]], "a point"),
        ([[0, 0, 1, 1, 2, 2, 3]], "odd number"),
        ([[0, 0, 1, 1, 2, float("nan")]], r"\[0\]\[5\]"),
        ([[0, 0, 900_000, 0, 0, 900_000]], "limit"),
        (square(100, 0, 120, 20), "outside"),
        ([[90, -20, 120, -20, 120, 10]], "outside"),
    ],
)
def test_a_bad_annotation_costs_only_itself_and_is_named(segmentation, cause):
    photo = labels(OUTLINE, segmentation).photos[0].on(SIZE)
    ((name, reason),) = photo.dropped
    assert (name, photo.counts) == ("door", {"dent": 1})
    assert re.search(f"^annotation 102: .*{cause}", reason)
    assert (photo.draw({"dent": 1, "door": 2}) == DENT).all()


def test_bad_images_and_categories_cost_only_their_own_annotations():
    document = coco(OUTLINE, OUTLINE, OUTLINE)
    document["images"].append({"id": 6})
    document["categories"][2]["name"] = "a\0"
    document["annotations"][2]["image_id"] = 6
    read = only({"labels.json": document})
    assert (drawn(read) == DENT).all()
    assert reasons(read.photos[0]) == ["annotation 102: its category_id 4 is not among the categories"]
    assert [line.partition(":")[0] for line in read.problems] == [
        "categories[2].name",
        "images[1]",
        "annotation 103",
    ]


def test_an_annotation_is_not_guessed_between_images_with_one_id():
    read = labels(OUTLINE, images=[{"id": 5, "file_name": name} for name in ("a.jpg", "b.jpg")])
    assert [(photo.counts, len(photo.dropped)) for photo in read.photos] == [({}, 1), ({}, 1)]


def test_two_categories_with_one_id_are_refused():
    categories = [{"id": 1, "name": "a"}, {"id": 1, "name": "b"}]
    assert "two categories" in problem({"labels.json": coco(categories=categories)})
