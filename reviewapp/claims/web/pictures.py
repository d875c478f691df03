"""A photo with its parts outlined and its damage hatched, for a claim's page and report."""

from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask
from reviewapp.claims.models import UNUSABLE, Layer
from reviewapp.claims.services import findings, rle
from reviewapp.images import files
from reviewapp.projects.models import Item

ORANGE = (255, 140, 0)


def _edges(mask: Mask, width: int) -> np.ndarray:
    return cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((width, width), np.uint8)) > 0


def marked(item: Item, *, blind: bool) -> bytes:
    """With `blind`, the bare photo."""
    size = rle.editing_size(item.image)
    pixels = cv2.resize(files.pixels(item.project, item.image.sha256, max(size)), size)
    if item.label != UNUSABLE and not blind:
        known = findings.best_known(item)
        parts, harm = (np.where(known[layer][0] == UNKNOWN, BACKGROUND, known[layer][0]) for layer in Layer)
        line = max(2, max(size) // 350)
        pixels[_edges(parts, line + 2)] //= 2
        pixels[_edges(parts, line)] = 255
        stripes = np.add.outer(np.arange(size[1]), np.arange(size[0])) % (5 * line) < line
        pixels[((harm != BACKGROUND) & stripes) | _edges(harm, line + 1)] = ORANGE
    file = BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=88)
    return file.getvalue()
