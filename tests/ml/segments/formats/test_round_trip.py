import io
import json

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools import mask as coco_mask

from ml.segments.arrays import UNKNOWN
from ml.segments.formats import writing, yolo_writing
from ml.segments.formats.labels import Category
from ml.segments.formats.writing import Exported, Layer
from tests.ml.segments.formats.exports import found, only

CATEGORIES = [Category(7, "wheel", "parts"), Category(3, "unused"), Category(2, "Tür"), Category(9, "dent")]


def random_layer(rng, size, numbers):
    """Segments of two islands, a ring and a piece on the edge, with some noise."""
    width, height = size
    ids, (rows, columns) = np.zeros((height, width), np.uint16), np.ogrid[:height, :width]
    for segment in range(1, 5):
        for inner, outer in ((0, 2), (0, 3), (4, 6)):
            distance = np.hypot(rows - rng.integers(height), columns - rng.integers(width))
            ids[(inner <= distance) & (distance < outer)] = segment
    ids[-1, width // 2 :], ids[0, 0], ids[rng.random(ids.shape) < 0.02] = 1, rng.integers(2), 4
    unknown = rng.random(ids.shape) < rng.choice([0, 0.2, 1]) if rng.random() < 0.7 else None
    return Layer(ids, [None, *rng.choice(numbers, 4).tolist(), numbers[0]], rng.random(6), unknown)


def random_photos(seed, categories):
    rng, numbers = np.random.default_rng(seed), [category.number for category in categories]
    choices = {"parts": [numbers[0], numbers[2]], "damage": [numbers[3]]}
    for n, names in enumerate([["parts"], ["parts", "damage"], ["damage"]][: seed % 3 + 1]):
        size = tuple(rng.integers(1, 60, 2).tolist())
        yield Exported(
            f"claim/{n}.jpg", size, {name: random_layer(rng, size, choices[name]) for name in names}
        )


def as_coco(categories, photos, folder=None):
    file = io.StringIO()
    writing.coco(categories, iter(photos), file)
    return file.getvalue().encode()


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def through_coco(categories, photos, folder):
    return only({"export.json": as_coco(categories, photos)})


def through_masks(categories, photos, folder):
    writing.png_masks(categories, iter(photos), folder)
    return only(contents(folder))


def through_yolo(categories, photos, folder):
    classes = [("damage" if category.name == "dent" else "parts", category) for category in categories]
    yolo_writing.write(
        classes, (yolo_writing.Photo(each, "train", b"photo", ".jpg") for each in photos), folder
    )
    return only(contents(folder))


EXPORTS = [through_coco, through_masks, through_yolo]


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("seed", range(16))
def test_export_then_import_gives_the_same_pixels(export, seed, tmp_path):
    categories = [Category([7, 255, 0, 70_000][seed % 4], "wheel", "parts"), *CATEGORIES[1:]]
    photos = list(random_photos(seed, categories))
    labels = export(categories, photos, tmp_path)
    read = dict(
        zip([photo.file for photo in photos], sorted(labels.photos, key=lambda p: p.file), strict=True)
    )
    values = {category.name: value for value, category in enumerate(categories, 1)}
    by_number = {None: 0} | {category.number: values[category.name] for category in categories}
    for photo in photos:
        assert read[photo.file].file in (photo.file, f"images/train/{photo.file[:-4]}")
        assert read[photo.file].layers == tuple(photo.layers)
        for name, layer in photo.layers.items():
            expected = np.array([by_number[number] for number in layer.numbers])[layer.ids]
            if layer.unknown is not None:
                expected[layer.unknown] = UNKNOWN
            assert (read[photo.file].on(photo.size).draw(values, name) == expected).all()


@pytest.mark.parametrize("export", EXPORTS)
def test_ids_names_and_order_survive(export, tmp_path):
    categories = export(CATEGORIES, random_photos(0, CATEGORIES), tmp_path).categories
    assert [(c.number, c.name) for c in categories] == [(c.number, c.name) for c in CATEGORIES]


def door(mask, file="a.jpg"):
    return Exported(file, mask.shape[::-1], {"parts": Layer(mask.astype(np.uint16), [None, 7], [1, 1])})


@pytest.mark.parametrize("share", [0.3, 0.6, 0.75, 0.9, 1])
def test_yolo_keeps_every_hole_and_island_of_noise(share, tmp_path):
    mask = np.random.default_rng(0).random((70, 90)) < share
    (photo,) = through_yolo(CATEGORIES, [door(mask)], tmp_path).photos
    assert (photo.on((90, 70)).draw({"wheel": 1}) == mask).all()


def test_yolo_has_a_row_for_each_piece_that_its_own_drawing_fills(tmp_path):
    mask = np.zeros((300, 400), np.uint8)
    cv2.circle(cv2.circle(mask, (150, 150), 100, 1, 80), (150, 150), 20, 1, -1)
    through_yolo(CATEGORIES, [door(mask)], tmp_path)
    rows = [
        np.array(line.split(), float) for line in (tmp_path / "labels/train/a.txt").read_text().splitlines()
    ]
    filled = np.zeros_like(mask)
    for row in rows:
        cv2.fillPoly(filled, [(row[1:].reshape(-1, 2) * (400, 300)).astype(np.int32)], 1)
    assert [(row[0], row[1:].min() >= 0, row[1:].max() <= 1) for row in rows] == [(0, True, True)] * 2
    assert (filled != mask).sum() < 0.03 * mask.sum()
    assert yaml.safe_load((tmp_path / "data.yaml").read_bytes()) == {
        "train": "images/train",
        "val": "images/train",
        "nc": 4,
        "names": {0: "wheel", 1: "unused", 2: "Tür", 3: "dent"},
    }


def test_each_photo_has_its_own_labels_where_yolo_looks_for_them(tmp_path):
    files = ["a.jpg", "a.png", "A.JPEG", "set/images/a.jpg", "labels/a.jpg", "x" * 300 + ".jpg"]
    photos = [door(np.arange(8)[None] <= n, file) for n, file in enumerate(files)]
    yolo_writing.write(
        [("parts", CATEGORIES[0])],
        [yolo_writing.Photo(each, "train", b"photo", ".jpg") for each in photos],
        tmp_path,
    )
    read = {f"{s.folder}/{p.file}".lstrip("/"): p for s in found(contents(tmp_path)).sets for p in s.photos}
    assert read.keys() == {
        path.rpartition(".")[0] for path, data in contents(tmp_path).items() if data == b"photo"
    }
    assert sorted(photo.on((8, 1)).draw({"wheel": 1}).sum() for photo in read.values()) == [1, 2, 3, 4, 5, 6]
    assert (tmp_path / "images/train/set/labels/a.txt").exists()


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
@pytest.mark.parametrize("seed", range(6))
def test_pycocotools_reads_each_segment_with_its_box_area_and_score(seed):
    ids = random_layer(np.random.default_rng(seed), (50, 40), [7]).ids
    layer = Layer(ids, [None, 7, 7, 2, 2], [0, 0.1, 0.2, 0.3, 0.4])
    annotations = json.loads(as_coco(CATEGORIES, [Exported("a.jpg", (50, 40), {"parts": layer})]))[
        "annotations"
    ]
    assert [(a["category_id"], a["score"]) for a in annotations] == [(7, 0.1), (7, 0.2), (2, 0.3), (2, 0.4)]
    for segment, annotation in enumerate(annotations, 1):
        rows, columns = np.nonzero(ids == segment)
        assert (coco_mask.decode(annotation["segmentation"]) == (ids == segment)).all()
        assert annotation["bbox"] == [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]
        assert annotation["area"] == len(rows)


@pytest.mark.parametrize(("number", "mode"), [(254, "L"), (255, "I;16")])
def test_a_masks_pixel_is_the_category_number(number, mode, tmp_path):
    layer = Layer(np.array([[0, 1]], np.uint16), [None, number], [1, 1])
    writing.png_masks([Category(number, "door")], [Exported("a.jpg", (2, 1), {"parts": layer})], tmp_path)
    with Image.open(tmp_path / "a.jpg.png") as image:
        assert (image.mode, np.asarray(image).tolist()) == (mode, [[0, number]])


@pytest.mark.parametrize("file", ["/photos/a.jpg", "../a.jpg"])
def test_exported_paths_are_relative(file):
    with pytest.raises(ValueError, match="relative"):
        Exported(file, (1, 1), {})
