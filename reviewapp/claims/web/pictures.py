"""Draws masks on a photo: for a claim's page and report, and to compare two people's reviews."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import cv2
import matplotlib as mpl
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask
from ml.segments.masks import edges, within
from reviewapp.claims.models import UNUSABLE, Category, Layer
from reviewapp.claims.services import agreement, annotations, class_changes, classes, findings, rle
from reviewapp.images import files
from reviewapp.images.encoding import encode
from reviewapp.projects.models import Item

ORANGE = (255, 140, 0)
COMPARISON_SIDE = 640
TINT = 0.4
NAME_HEIGHT = 13
# These pictures change with the classes' names and colours.
NO_CACHE = {"Cache-Control": "private, no-cache"}


def _pixels(item: Item, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(files.pixels(item.project, item.image.sha256, max(size)), size)


def _by_value(item: Item, layer: str) -> dict[int, Category]:
    return {category.value: category for category in classes.of(item.project) if category.layer == layer}


def _coloured(mask: Mask, categories: Mapping[int, Category]) -> np.ndarray:
    palette = np.zeros((256, 3), np.uint8)
    for value, category in categories.items():
        palette[value] = ImageColor.getrgb(category.shown_colour)
    return palette[mask]


def marked(item: Item, *, blind: bool) -> bytes:
    """Parts outlined, and damage hatched and named, each in its colour. With `blind`, the bare photo."""
    size = rle.editing_size(item.image)
    pixels = _pixels(item, size)
    if item.label == UNUSABLE or blind:
        return encode(pixels, "JPEG", quality=88)
    changes, kinds = class_changes.of(item.project_id), _by_value(item, Layer.DAMAGE)
    content = annotations.of(item, changes)
    known = (findings.best_known(item, content, layer, changes)[0] for layer in Layer.values)
    parts, damage = (np.where(mask == UNKNOWN, BACKGROUND, mask) for mask in known)
    line = max(2, max(size) // 350)
    diagonals = np.add.outer(np.arange(size[1]), np.arange(size[0])) % (6 * line)
    for mask, categories, hatched in ((parts, _by_value(item, Layer.PARTS), False), (damage, kinds, True)):
        inside = mask != BACKGROUND
        # Every line has a dark one beside it, so that it shows on a car of its own colour.
        pixels[edges(mask, 2 * line + 3) | (hatched & inside & (diagonals < 2 * line))] //= 2
        ink = inside & (edges(mask, 2 * line + 1) | (hatched & (diagonals < line)))
        pixels[ink] = _coloured(mask, categories)[ink]
    return _named(pixels, damage, kinds, height=max(NAME_HEIGHT, max(size) // 32))


@cache
def _font(height: int) -> ImageFont.FreeTypeFont:
    """Pillow's own has Latin letters only."""
    return ImageFont.truetype(Path(mpl.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), height)


def _named(pixels: np.ndarray, mask: Mask, categories: Mapping[int, Category], *, height: int) -> bytes:
    """The picture as a JPEG, with each class's name deep inside its region."""
    height = min(height, len(mask) // 8 + 1)
    picture, font = Image.fromarray(pixels), _font(height)
    pen = ImageDraw.Draw(picture)
    for value in (categories.keys() & np.unique(mask).tolist()) - {BACKGROUND}:
        depth = cv2.distanceTransform(np.pad(mask == value, 1).astype(np.uint8), cv2.DIST_L1, 3)
        y, x = divmod(int(depth.argmax()), depth.shape[1])
        name = categories[value].name
        half = int(font.getlength(name)) // 2 + 3
        # Within the picture, and above a region that it would cover.
        place = (
            max(min(x, picture.width - half), half),
            y if depth.max() > height else max(y - int(depth.max()) - height, height),
        )
        left, top, right, bottom = pen.textbbox(place, name, font, "mm")
        pen.rectangle((left - 3, top - 2, right + 3, bottom + 2), "#10141a")
        pen.text(place, name, "white", font, "mm")
    return encode(picture, "JPEG", quality=88)


def compared(item: Item, layer: str, own: annotations.Content, other: annotations.Content) -> bytes:
    """Each class tinted and named, what was not reviewed darkened, and what the other lacks striped."""
    size = within((item.image.width, item.image.height), COMPARISON_SIDE)
    pixels = _pixels(item, size)
    ours, theirs = (
        np.full(size[::-1], UNKNOWN, np.uint8) if mask is None else mask
        for mask in (annotations.mask(own, layer, size), annotations.mask(other, layer, size))
    )
    categories = _by_value(item, layer)
    marked = (ours != BACKGROUND) & (ours != UNKNOWN)
    pixels[marked] = (1 - TINT) * pixels[marked] + TINT * _coloured(ours[marked], categories)
    pixels[ours == UNKNOWN] //= 3
    pixels[edges(ours, 2)] = 255
    stripes = np.add.outer(np.arange(size[1]), np.arange(size[0])) % 10 < 3
    for outside in agreement.only_ours(layer, ours, theirs):
        pixels[outside & stripes] = ORANGE
    return _named(pixels, ours, categories, height=NAME_HEIGHT)
