"""Measures what surrounds a displayed or printed photo: an app's controls, a bezel or a paper margin."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.photo import Pixels

CONTRAST = 40
SLOPES = np.linspace(-0.2, 0.2, 21)


def screenshot_measures(grey: Pixels) -> dict[str, float]:
    """Signs of a screenshot, in a picture about 800 pixels long.

    flat: the share with no noise at all, because it was drawn, clipped or heavily compressed.
    drawn: the share that is flat in the two commonest shades, as an app's background is.
    inset: the longest pair of horizontal or vertical borders between drawn areas and a photo, as a share.
    glyphs: words and icons that float in flat areas.
    status_bar: 1 when they sit in both top corners, on one line.
    """
    spread = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    flat = cv2.morphologyEx((spread <= 1).astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    shades = np.argsort(np.bincount(grey[flat > 0], minlength=256))[-2:]
    drawn = (flat > 0) & (np.abs(np.arange(256)[:, None] - shades) <= 2).any(axis=1)[grey]
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(1 - flat)
    left, top, width, height = boxes[:, :4].T
    longest = max(grey.shape)
    glyph = np.bincount(labels[spread > CONTRAST], minlength=len(boxes)) > 0.1 * width * height
    glyph &= (height > 0.008 * longest) & (height < 0.06 * longest) & (width > 0.008 * longest)
    corner = glyph & (top + height < 0.07 * longest) & (width < 0.4 * grey.shape[1])
    middle = top + height / 2
    first, last = (corner & at for at in (left < 0.2 * grey.shape[1], left + width > 0.8 * grey.shape[1]))
    return {
        "flat": float(flat.mean()),
        "drawn": float(drawn.mean()),
        "inset": max(_borders(grey, drawn), _borders(grey.T, drawn.T)),
        "glyphs": float(glyph.sum()),
        "status_bar": float((np.abs(middle[first, None] - middle[last]) < 0.006 * longest).any()),
    }


def _borders(grey: Pixels, drawn: NDArray[Any]) -> float:
    # JPEG rings for up to a block beside a border, so flatness is read a little way off.
    if len(grey) < 40:
        return 0.0
    step = np.abs(grey[11:-9].astype(np.int16) - grey[9:-11]) > 8
    above, below = drawn[:-20], drawn[20:]
    return float(min((step & above).mean(axis=1).max(), (step & below).mean(axis=1).max()))


def bezel(grey: Pixels) -> float:
    """How much of three sides is a straight edge with plain black, or plain white, outside it: 0 to 1."""
    square = cv2.resize(grey, (192, 192), interpolation=cv2.INTER_AREA)
    sides = [_margin(np.ascontiguousarray(np.rot90(square, turns))) for turns in range(4)]
    return float(np.sort(sides, axis=0)[1].max())


def _margin(square: NDArray[Any]) -> NDArray[Any]:
    """(2,) for a dark and a light margin: the share of the top's middle that one straight edge follows."""
    strip = np.ones((3, 5), np.uint8)
    lightest, darkest = (each(square, strip)[:72].astype(np.int16) for each in (cv2.dilate, cv2.erode))
    inside, plain = square[4:76], lightest - darkest < 10
    edges = np.stack(
        [
            plain & (lightest < 70) & (inside > lightest + 15),
            # Pure white is a border that an editor added; paper is greyer.
            plain & (darkest > 160) & (lightest < 248) & (inside < darkest - 15),
        ]
    )
    columns = np.arange(40, 152)
    rows = np.arange(72)[:, None, None] + np.round(SLOPES[:, None] * (columns - 96)).astype(int)
    return edges.reshape(2, -1).take(rows.clip(0, 71) * 192 + columns, axis=1).mean(axis=3).max(axis=(1, 2))
