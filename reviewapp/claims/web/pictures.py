"""Draws masks on a photo: for a claim's page and report, and to compare two people's reviews."""

from functools import cache
from pathlib import Path

import cv2
import matplotlib as mpl
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ml.segments.arrays import BACKGROUND, UNKNOWN
from ml.segments.masks import edges, within
from reviewapp.claims.models import UNUSABLE, Layer
from reviewapp.claims.services import agreement, annotations, classes, findings, rle
from reviewapp.images import files
from reviewapp.images.encoding import encode
from reviewapp.projects.models import Item

ORANGE = (255, 140, 0)
COMPARISON_SIDE = 640
TINT = 0.4
NAME_HEIGHT = 13
_COLOURS = np.array(mpl.colormaps["tab20"](np.arange(256) * 7 % 20)[:, :3] * 255)


def _pixels(item: Item, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(files.pixels(item.project, item.image.sha256, max(size)), size)


def marked(item: Item, *, blind: bool) -> bytes:
    """With `blind`, the bare photo."""
    size = rle.editing_size(item.image)
    pixels = _pixels(item, size)
    if item.label != UNUSABLE and not blind:
        known = (findings.best_known(item, layer)[0] for layer in Layer.values)
        parts, damage = (np.where(mask == UNKNOWN, BACKGROUND, mask) for mask in known)
        line = max(2, max(size) // 350)
        pixels[edges(parts, line + 2)] //= 2
        pixels[edges(parts, line)] = 255
        stripes = np.add.outer(np.arange(size[1]), np.arange(size[0])) % (5 * line) < line
        pixels[((damage != BACKGROUND) & stripes) | edges(damage, line + 1)] = ORANGE
    return encode(pixels, "JPEG", quality=88)


@cache
def _font() -> ImageFont.FreeTypeFont:
    """Pillow's own has Latin letters only."""
    return ImageFont.truetype(Path(mpl.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), NAME_HEIGHT)


def compared(item: Item, layer: str, own: annotations.Content, other: annotations.Content) -> bytes:
    """Each class tinted and named, what was not reviewed darkened, and what the other lacks striped."""
    size = within((item.image.width, item.image.height), COMPARISON_SIDE)
    pixels = _pixels(item, size)
    ours, theirs = (
        np.full(size[::-1], UNKNOWN, np.uint8) if mask is None else mask
        for mask in (annotations.mask(own, layer, size), annotations.mask(other, layer, size))
    )
    marked = (ours != BACKGROUND) & (ours != UNKNOWN)
    pixels[marked] = (1 - TINT) * pixels[marked] + TINT * _COLOURS[ours[marked]]
    pixels[ours == UNKNOWN] //= 3
    pixels[edges(ours, 2)] = 255
    stripes = np.add.outer(np.arange(size[1]), np.arange(size[0])) % 10 < 3
    for outside in agreement.only_ours(layer, ours, theirs):
        pixels[outside & stripes] = ORANGE
    picture = Image.fromarray(pixels)
    pen, names = ImageDraw.Draw(picture), classes.names(item.project, layer)
    for value in np.unique(ours[marked]).tolist():
        depth = cv2.distanceTransform(np.pad(ours == value, 1).astype(np.uint8), cv2.DIST_L1, 3)
        y, x = divmod(int(depth.argmax()), depth.shape[1])
        # Above a region that its name would cover.
        place = x, y if depth.max() > NAME_HEIGHT else max(y - int(depth.max()) - NAME_HEIGHT, NAME_HEIGHT)
        left, top, right, bottom = pen.textbbox(place, names[value], _font(), "mm")
        pen.rectangle((left - 3, top - 2, right + 3, bottom + 2), "#10141a")
        pen.text(place, names[value], "white", _font(), "mm")
    return encode(picture, "JPEG", quality=88)
