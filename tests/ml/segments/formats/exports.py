"""Exports made in memory, and their masks."""

import io
import json
from functools import partial

import numpy as np
from PIL import Image

from ml.segments.formats.reading import find

SIZE = (96, 64)
VALUES = {"dent": 1, "door": 2}
CORNERS = [[10, 10], [40, 10], [40, 30], [10, 30]]
DENT = np.zeros(SIZE[::-1], np.uint8)
DENT[10:30, 10:40] = 1


def _bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def _unopened(path):
    raise AssertionError(f"The photo {path} was read.")


def found(files, **options):
    """Each file is bytes, text, what JSON can hold, or None for a photo that must not be read."""
    readers = {p: partial(_unopened, p) if c is None else partial(bytes, _bytes(c)) for p, c in files.items()}
    return find(readers, **options)


def only(files, **options):
    result = found(files, **options)
    assert not result.problems
    (labels,) = result.sets
    return labels


def problem(files, **options):
    result = found(files, **options)
    ((path, reason),) = result.problems
    assert not result.sets
    assert path in result.used
    return reason


def drawn(labels, size=SIZE, values=VALUES):
    return labels.photos[0].on(size).draw(values)


def reasons(photo):
    return [reason for _, reason in photo.dropped]


def picture(pixels, format="PNG", palette=None, dtype=np.uint8):
    image, file = Image.fromarray(np.array(pixels, dtype)), io.BytesIO()
    if palette:
        image.putpalette(palette)
    image.save(file, format)
    return file.getvalue()


def photo(grey=False):
    return picture(np.random.default_rng(0).integers(0, 256, (32, 48) if grey else (32, 48, 3)))


def coco(*segmentations, size=SIZE, **changes):
    """The first annotation is a dent, with id 101, and the others are doors."""
    return {
        "images": [{"id": 5, "file_name": "a.jpg", "width": size[0], "height": size[1]}],
        "categories": [
            {"id": 9, "name": "dent", "supercategory": "damage"},
            {"id": 0, "name": "unused"},
            {"id": 4, "name": "door"},
        ],
        "annotations": [
            {
                "id": 101 + n,
                "image_id": 5,
                "category_id": 4 if n else 9,
                "segmentation": each,
                "bbox": [1, 2, 3, 4],
            }
            for n, each in enumerate(segmentations)
        ],
    } | changes


def square(left, top, right, bottom):
    return [[left, top, right, top, right, bottom, left, bottom]]
