"""The texts in a region of a photo that could be the car's plate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.vehicles.photo import Box, Photo, Pixels
from ml.vehicles.plates import choosing, quads
from ml.vehicles.plates.decoding import Reading, joined, vote
from ml.vehicles.plates.lines import find_lines, recognise
from ml.vehicles.plates.outline import Outline, trace
from ml.vehicles.plates.quads import Quad
from ml.vehicles.plates.rows import ROW, gather, shared, vacancy
from ml.vehicles.plates.views import quick_read

TALLEST = 0.1  # Of the region. Taller text is no likelier to be a plate.
SKIMMED = 4  # Lines that are read once; three times as many on a van that is covered in words.
EXAMINED = 3  # Of those, at most this many get a closer look.
OUTCLASSED = 3.5  # Points behind the most promising line.
SHORT_ROW = 6  # Characters. A plate has two rows so that each can be short.
LONGEST = 10


class Candidate(NamedTuple):
    reading: Reading  # From a single picture of each row.
    rows: list[Outline]  # From the top.
    setting: float = 0  # The points for all but the wording.

    @property
    def points(self) -> float:
        return self.setting + choosing.wording(self.reading)

    @property
    def framed(self) -> bool:
        return any(row.plate is not None for row in self.rows)

    @property
    def height(self) -> float:
        return quads.size(self.rows[-1].lettering)[1]


def search(photo: Photo, region: Quad, area: int, car: Box | None, others: Sequence[Box]) -> list[Candidate]:
    """The likeliest first. The text detector sees the region with `area` pixels."""
    pixels, extent = photo.pixels, (photo.width, photo.height)
    scale = min(3.0, (area / max(1.0, float(np.prod(quads.size(region))))) ** 0.5)

    def place(line: Quad) -> float:
        return choosing.place(line.mean(axis=0) / extent, car, others)

    def standing(line: Quad) -> float:
        return place(line) + choosing.prominence(min(quads.size(line)[1], TALLEST * quads.size(region)[1]))

    lines = find_lines(pixels, region, scale)
    lines = [line for line in lines if 0.5 < np.divide(*quads.size(line)) < 9 and place(line) > -np.inf]
    if not lines:
        return []
    skimmed, best_wording = [], -np.inf
    for line in sorted(lines, key=standing, reverse=True)[: 3 * SKIMMED]:
        reading = vote([recognise(pixels, line)])
        # It may be only a piece of the plate, so being short costs little yet.
        wording = choosing.wording(reading) if len(reading.text) > 3 else -2.5 if reading.text else -5
        skimmed.append((standing(line) + wording, line))
        best_wording = max(best_wording, wording)
        if len(skimmed) >= SKIMMED and best_wording > 1:
            break
    skimmed.sort(key=lambda entry: -entry[0])

    found: list[Candidate] = []
    for promise, line in skimmed:
        # Until there is a plate, even a poor line is worth the time: a large sign may have outshone it.
        settled = any(known.framed and known.points > 2 for known in found)
        if len(found) == EXAMINED or (settled and promise < skimmed[0][0] - OUTCLASSED):
            break
        if all(shared(line, row.lettering) < 0.3 for known in found for row in known.rows):
            examined = _examine(pixels, line, lines)
            setting = place(line) + choosing.ON_A_PLATE * examined.framed
            found.append(examined._replace(setting=setting))
    # Sizes count against the best-worded text's, and being far larger than that is no merit.
    usual = max(found, key=lambda known: known.points).height
    sized = [
        known._replace(setting=known.setting + choosing.prominence(min(known.height / usual, 1.5)))
        for known in found
    ]
    return sorted(sized, key=lambda known: -known.points)


def _examine(pixels: Pixels, seed: Quad, lines: list[Quad]) -> Candidate:
    """The seed's whole row, with the second row if the plate has one."""
    line, neighbours = gather(pixels, seed, lines)
    row = trace(pixels, line)
    alone = Candidate(quick_read(pixels, row), [row])
    if len(alone.reading.text) > SHORT_ROW:
        return alone
    for neighbour in neighbours[:2] + vacancy(row):
        other = trace(pixels, neighbour)
        ratio = quads.size(other.lettering)[1] / alone.height
        enclosed = row.plate is not None and shared(other.lettering, row.plate) > 0.6
        if other.glyphs and (enclosed or other.light == row.light) and ROW < ratio < 1 / ROW:
            more = quick_read(pixels, other)
            if more.confidence > 0.2 and 0 < len(more.text) <= min(
                SHORT_ROW, LONGEST - len(alone.reading.text)
            ):
                order = 1 if neighbour[:, 1].mean() < line[:, 1].mean() else -1
                return Candidate(joined([more, alone.reading][::order]), [other, row][::order])
    return alone
