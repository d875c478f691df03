"""A second pass of the text detector around one line, to find the rest of its plate."""

import numpy as np

from ml.vehicles.photo import Pixels
from ml.vehicles.plates import quads
from ml.vehicles.plates.ocr import find_lines
from ml.vehicles.plates.outline import Outline
from ml.vehicles.plates.quads import Quad

HEIGHT = 34  # The line is scaled to this many pixels for the detector.
MAX_GAP = 1.0  # In line heights: an emblem's width. Further away, text is not on the same plate.
MIN_PIECE_RATIO = 0.55  # The lowest height ratio between two pieces of a row. A Russian region code has 0.75.
MIN_ROW_RATIO = 0.6  # The same between two rows. State names and dealers' frames have 0.5 or less.


def find_rows(pixels: Pixels, seed: Quad, known: list[Quad]) -> tuple[Quad, list[Quad]]:
    """The whole row that `seed` is in, and the rows of similar height just above or below it.

    `known` are the lines that the first pass found.
    """
    length, height = quads.size(seed)
    # From afar, two rows may have looked like one squarish line.
    rows = 2 if length < 1.4 * height else 1
    lines = find_lines(pixels, quads.padded(seed, 3 / rows, 1.5 / rows), rows * HEIGHT / height)
    anchor = max(lines, key=lambda line: overlap(seed, line), default=seed)
    if overlap(seed, anchor) < 0.2:
        anchor = seed
    # The first pass may have caught only the dealer's frame or the state's name.
    for line in lines:
        if _stacked(anchor, line) and np.all(np.divide(quads.size(line), quads.size(anchor)) > (0.8, 1.3)):
            anchor = line
    row = _joined(pixels, anchor, lines + known)
    neighbours: list[Quad] = []
    for line in sorted(lines, key=lambda line: -quads.size(line)[1]):
        new = all(overlap(line, other) < 0.5 for other in neighbours)
        ratio = quads.size(line)[1] / quads.size(row)[1]
        if new and _stacked(row, line) and MIN_ROW_RATIO < ratio < 1 / MIN_ROW_RATIO:
            neighbours.append(_joined(pixels, line, lines))
    return row, neighbours


def empty_rows(row: Outline) -> list[Quad]:
    """The part of the plate above or below this row, if another row fits there. The detector may miss it."""
    if row.plate is None:
        return []
    _, top, _, bottom = _relative_box(row.plate, row.lettering)
    rooms = [(0, top), (bottom, 1)]
    return [
        quads.project(quads.rectangle(0, start, 1, end), quads.UNIT, row.plate)
        for start, end in rooms
        if end - start > 1.05 * (bottom - top)
    ]


def overlap(line: Quad, other: Quad) -> float:
    """The share of `line` that `other` covers."""
    left, top, right, bottom = np.clip(_relative_box(line, other), 0, 1)
    return float((right - left) * (bottom - top))


def _stacked(row: Quad, line: Quad) -> bool:
    left, top, right, bottom = _relative_box(row, line)
    in_line = min(right, 1) - max(left, 0) > 0.6 * min(right - left, 1)
    return bool(in_line and -0.45 < max(top - 1, -bottom) < 0.5)


def _same_background(pixels: Pixels, line: Quad, other: Quad) -> bool:
    """Whether both have the same background shade, unlike a plate and a sticker or a frame beside it."""
    ours, theirs = (
        quads.rectify(pixels, quads.padded(quad, -0.15, -0.15), 64, 16).mean(axis=2) for quad in (line, other)
    )
    dark, usual, bright = np.percentile(ours, (5, 50, 95))
    return bool(abs(np.median(theirs) - usual) < 0.5 * (bright - dark))


def _joined(pixels: Pixels, anchor: Quad, lines: list[Quad]) -> Quad:
    row = anchor
    for line in sorted(lines, key=lambda line: float(np.linalg.norm((line - anchor).mean(axis=0)))):
        length, height = quads.size(row)
        left, top, right, bottom = _relative_box(row, line)
        level = min(bottom, 1) - max(top, 0) > 0.65 * min(bottom - top, 1)
        alike = MIN_PIECE_RATIO < quads.size(line)[1] / height < 1 / MIN_PIECE_RATIO
        near = max(left - 1, -right) * length < MAX_GAP * height
        if level and alike and near and _same_background(pixels, anchor, line):
            row = quads.project(quads.rectangle(min(left, 0), 0, max(right, 1), 1), quads.UNIT, row)
    return row


def _relative_box(line: Quad, other: Quad) -> tuple[float, float, float, float]:
    """The left, top, right and bottom of `other`, where `line` is the unit square."""
    x, y = quads.project(other, line, quads.UNIT).T
    return x[[0, 3]].mean(), y[:2].mean(), x[1:3].mean(), y[2:].mean()
