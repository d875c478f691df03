"""A second pass of the text detector around one line, to find the rest of its plate."""

import numpy as np

from ml.vehicles.photo import Pixels
from ml.vehicles.plates import quads
from ml.vehicles.plates.lines import find_lines
from ml.vehicles.plates.outline import Outline
from ml.vehicles.plates.quads import Quad

HEIGHT = 34  # At which the detector sees the line.
GAP = 1.0  # In line heights: an emblem's width. Further away, text is not on the same plate.
PIECE = 0.55  # The least height of a piece against the line's. A Russian region code has three quarters.
ROW = 0.6  # The same for a second row. State names and dealers' frames have half or less.


def gather(pixels: Pixels, seed: Quad, known: list[Quad]) -> tuple[Quad, list[Quad]]:
    """The whole row that `seed` is in, and rows of a like height right above or below it.

    `known` are the lines that the first look found.
    """
    length, height = quads.size(seed)
    # From afar, two rows may have looked like one squarish line.
    rows = 2 if length < 1.4 * height else 1
    lines = find_lines(pixels, quads.grown(seed, 3 / rows, 1.5 / rows), rows * HEIGHT / height)
    anchor = max(lines, key=lambda line: shared(seed, line), default=seed)
    if shared(seed, anchor) < 0.2:
        anchor = seed
    # The first look may have caught only the dealer's frame or the state's name.
    for line in lines:
        if _stacked(anchor, line) and np.all(np.divide(quads.size(line), quads.size(anchor)) > (0.8, 1.3)):
            anchor = line
    row = _joined(pixels, anchor, lines + known)
    neighbours: list[Quad] = []
    for line in sorted(lines, key=lambda line: -quads.size(line)[1]):
        new = all(shared(line, other) < 0.5 for other in neighbours)
        if new and _stacked(row, line) and ROW < quads.size(line)[1] / quads.size(row)[1] < 1 / ROW:
            neighbours.append(_joined(pixels, line, lines))
    return row, neighbours


def vacancy(row: Outline) -> list[Quad]:
    """The part of the plate above or below this row, if another row fits there. The detector may miss it."""
    if row.plate is None:
        return []
    _, top, _, bottom = _seen_from(row.plate, row.lettering)
    rooms = [(0, top), (bottom, 1)]
    return [
        quads.moved(quads.rectangle(0, start, 1, end), quads.UNIT, row.plate)
        for start, end in rooms
        if end - start > 1.05 * (bottom - top)
    ]


def shared(line: Quad, other: Quad) -> float:
    """The share of `line` that `other` covers."""
    left, top, right, bottom = np.clip(_seen_from(line, other), 0, 1)
    return float((right - left) * (bottom - top))


def _stacked(row: Quad, line: Quad) -> bool:
    left, top, right, bottom = _seen_from(row, line)
    in_line = min(right, 1) - max(left, 0) > 0.6 * min(right - left, 1)
    return bool(in_line and -0.45 < max(top - 1, -bottom) < 0.5)


def _same_ground(pixels: Pixels, line: Quad, other: Quad) -> bool:
    """Whether both are written on the same shade, unlike a plate and a sticker or a frame beside it."""
    ours, theirs = (
        quads.straightened(pixels, quads.grown(quad, -0.15, -0.15), 64, 16).mean(axis=2)
        for quad in (line, other)
    )
    dark, usual, bright = np.percentile(ours, (5, 50, 95))
    return bool(abs(np.median(theirs) - usual) < 0.5 * (bright - dark))


def _joined(pixels: Pixels, anchor: Quad, lines: list[Quad]) -> Quad:
    row = anchor
    for line in sorted(lines, key=lambda line: float(np.linalg.norm((line - anchor).mean(axis=0)))):
        length, height = quads.size(row)
        left, top, right, bottom = _seen_from(row, line)
        level = min(bottom, 1) - max(top, 0) > 0.65 * min(bottom - top, 1)
        alike = PIECE < quads.size(line)[1] / height < 1 / PIECE
        near = max(left - 1, -right) * length < GAP * height
        if level and alike and near and _same_ground(pixels, anchor, line):
            row = quads.moved(quads.rectangle(min(left, 0), 0, max(right, 1), 1), quads.UNIT, row)
    return row


def _seen_from(line: Quad, other: Quad) -> tuple[float, float, float, float]:
    """The left, top, right and bottom of `other`, where `line` is the unit square."""
    x, y = quads.moved(other, line, quads.UNIT).T
    return x[[0, 3]].mean(), y[:2].mean(), x[1:3].mean(), y[2:].mean()
