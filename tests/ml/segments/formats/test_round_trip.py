import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

from ml.segments.arrays import UNKNOWN
from ml.segments.formats import writing
from ml.segments.formats.labels import Category
from ml.segments.formats.reading import read
from ml.segments.formats.writing import Exported, Layer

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


def as_zip(categories, photos, folder):
    writing.png_masks(categories, iter(photos), folder / "masks")
    return Path(shutil.make_archive(folder / "masks", "zip", folder / "masks")).read_bytes()


@pytest.mark.parametrize("export", [as_coco, as_zip])
@pytest.mark.parametrize("seed", range(16))
def test_export_then_import_gives_the_same_pixels(export, seed, tmp_path):
    categories = [Category([7, 255, 0, 70_000][seed % 4], "wheel", "parts"), *CATEGORIES[1:]]
    photos = list(random_photos(seed, categories))
    labels = read(export(categories, photos, tmp_path), "export")
    found = {photo.file: photo for photo in labels.photos}
    values = {category.name: value for value, category in enumerate(categories, 1)}
    by_number = {None: 0} | {category.number: values[category.name] for category in categories}
    assert len(found) == len(photos)
    for photo in photos:
        assert found[photo.file].layers == tuple(photo.layers)
        for name, layer in photo.layers.items():
            expected = np.array([by_number[number] for number in layer.numbers])[layer.ids]
            if layer.unknown is not None:
                expected[layer.unknown] = UNKNOWN
            assert (found[photo.file].draw(photo.size, values, name) == expected).all()


@pytest.mark.parametrize("export", [as_coco, as_zip])
def test_ids_names_and_order_survive(export, tmp_path):
    assert read(export(CATEGORIES, random_photos(0, CATEGORIES), tmp_path), "export").categories == CATEGORIES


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
