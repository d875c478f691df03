"""Finds the lines of text in a region of a photo, and ranks them as candidates for the car's plate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.vehicles.photo import Box, Photo, Pixels
from ml.vehicles.plates import quads, scoring
from ml.vehicles.plates.crops import first_crop
from ml.vehicles.plates.decoding import Reading, joined, vote
from ml.vehicles.plates.ocr import Steps, find_lines, recognise
from ml.vehicles.plates.outline import Outline, find_outline
from ml.vehicles.plates.quads import Quad
from ml.vehicles.plates.rows import MIN_ROW_RATIO, empty_rows, find_rows, overlap

MAX_TEXT_HEIGHT = 0.1  # As a share of the region. Taller text is no likelier to be a plate.
FIRST_PASS = 4  # Lines that are read once. Up to three times as many, if none of them reads like a plate.
MAX_EXAMINED = 3  # Of those, the best are outlined and read again.
MAX_DEFICIT = 3.5  # Once a plate is found, lines that score this far below the best are skipped.
SHORT_ROW = 6  # The most characters in each row of a two-row plate.
MAX_CHARACTERS = 10


class Candidate(NamedTuple):
    reading: Reading  # From `crops`.
    rows: list[Outline]  # From the top.
    crops: list[Steps]  # The first crop of each row.
    layout_score: float = 0  # For its position, size and outline: everything but the text.

    @property
    def score(self) -> float:
        return self.layout_score + scoring.text_score(self.reading)

    @property
    def outlined(self) -> bool:
        return any(row.plate is not None for row in self.rows)

    @property
    def height(self) -> float:
        return quads.size(self.rows[-1].lettering)[1]


def search(photo: Photo, region: Quad, area: int, car: Box | None, others: Sequence[Box]) -> list[Candidate]:
    """The candidates, best first. For the text detector, the region is resized to `area` pixels."""
    pixels, extent = photo.pixels, (photo.width, photo.height)
    scale = min(3.0, (area / max(1.0, float(np.prod(quads.size(region))))) ** 0.5)

    def position_score(line: Quad) -> float:
        return scoring.position_score(line.mean(axis=0) / extent, car, others)

    def prior(line: Quad) -> float:
        height = min(quads.size(line)[1], MAX_TEXT_HEIGHT * quads.size(region)[1])
        return position_score(line) + scoring.size_score(height)

    lines = [line for line in find_lines(pixels, region, scale) if 0.5 < np.divide(*quads.size(line)) < 9]
    lines = [line for line in lines if position_score(line) > -np.inf]
    if not lines:
        return []
    ranked, best_text_score = [], -np.inf
    for line in sorted(lines, key=prior, reverse=True)[: 3 * FIRST_PASS]:
        reading = vote([recognise(pixels, line)])
        # It may be only a piece of the plate, so being short costs little yet.
        text_score = scoring.text_score(reading) if len(reading.text) > 3 else -2.5 if reading.text else -5
        ranked.append((prior(line) + text_score, line))
        best_text_score = max(best_text_score, text_score)
        if len(ranked) >= FIRST_PASS and best_text_score > 1:
            break
    ranked.sort(key=lambda entry: -entry[0])

    found: list[Candidate] = []
    for first_score, line in ranked:
        # Until a plate is found, examine poor lines too: a large sign may have outscored the plate.
        settled = any(known.outlined and known.score > 2 for known in found)
        if len(found) == MAX_EXAMINED or (settled and first_score < ranked[0][0] - MAX_DEFICIT):
            break
        if all(overlap(line, row.lettering) < 0.3 for known in found for row in known.rows):
            examined = _examine(pixels, line, lines)
            bonus = scoring.ON_A_PLATE * examined.outlined
            found.append(examined._replace(layout_score=position_score(line) + bonus))
    # Heights are scored relative to the best candidate's, with a cap, since huge text is no likelier a plate.
    usual = max(found, key=lambda known: known.score).height
    sized = []
    for known in found:
        size_score = scoring.size_score(min(known.height / usual, 1.5))
        sized.append(known._replace(layout_score=known.layout_score + size_score))
    return sorted(sized, key=lambda known: -known.score)


def _examine(pixels: Pixels, seed: Quad, lines: list[Quad]) -> Candidate:
    """Outline and read the whole row that `seed` is part of, and the plate's second row if it has one."""
    line, neighbours = find_rows(pixels, seed, lines)
    row = find_outline(pixels, line)
    crop = first_crop(pixels, row)
    alone = Candidate(vote([crop]), [row], [crop])
    if len(alone.reading.text) > SHORT_ROW:
        return alone
    for neighbour in neighbours[:2] + empty_rows(row):
        other = find_outline(pixels, neighbour)
        ratio = quads.size(other.lettering)[1] / alone.height
        enclosed = row.plate is not None and overlap(other.lettering, row.plate) > 0.6
        similar_height = MIN_ROW_RATIO < ratio < 1 / MIN_ROW_RATIO
        if other.glyphs and (enclosed or other.light == row.light) and similar_height:
            more = vote([second := first_crop(pixels, other)])
            longest = min(SHORT_ROW, MAX_CHARACTERS - len(alone.reading.text))
            if more.confidence > 0.2 and 0 < len(more.text) <= longest:
                order = 1 if neighbour[:, 1].mean() < line[:, 1].mean() else -1
                reading = joined([more, alone.reading][::order])
                return Candidate(reading, [other, row][::order], [second, crop][::order])
    return alone
