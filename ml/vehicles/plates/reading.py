"""The plate of one car, read without knowing what it should say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ml.vehicles.photo import Box, Corners, Photo, Pixels
from ml.vehicles.plates import choosing, quads
from ml.vehicles.plates.decoding import Reading, vote
from ml.vehicles.plates.lines import find_lines, recognise
from ml.vehicles.plates.outline import Outline, trace
from ml.vehicles.plates.quads import Quad
from ml.vehicles.plates.rows import gather, shared
from ml.vehicles.plates.views import VIEWS, look, read_row

WHOLE = Box(0, 0, 1, 1)
SEARCHED_PIXELS = 600 * 420
SKIMMED = 6  # Lines that are read once.
STUDIED = 3  # Of those, at most this many get a closer look.
SHORT_ROW = 6  # Characters. A plate only needs two rows because each is short.
LONGEST = 10

# In the points of `choosing`.
ON_A_PLATE = 1.5
PLAUSIBLE = -2.0
CONVINCING = 0.0
CLEAR_LEAD = 1.0

SURE = 0.7
PICTURE_WIDTH = 320


@dataclass(frozen=True)
class Plate:
    text: str
    confidence: float
    sure: bool  # If not, a person should look.
    corners: Corners
    picture: Pixels  # Straightened.


class Candidate(NamedTuple):
    points: float
    glance: Reading
    rows: list[Outline]  # From the top.


def read(photo: Photo, car: Box | None, others: Sequence[Box] = ()) -> Plate | None:
    """`others` are bystanders' vehicles."""
    if min(photo.width, photo.height) < 16:
        return None
    candidates = _candidates(photo, car, others)
    if not candidates or candidates[0].points < PLAUSIBLE:
        return None
    best, *rivals = candidates
    reading = _joined([read_row(photo.pixels, row) for row in best.rows])
    if len(reading.text) < 2:
        return None
    corners = _corners(best.rows)
    length, height = quads.size(corners)
    picture = quads.straightened(
        photo.pixels,
        quads.grown(corners, 0.08, 0.08),
        PICTURE_WIDTH,
        round(PICTURE_WIDTH * np.clip(height / length, 0.2, 0.8)),
    )
    points = best.points - choosing.wording(best.glance) + choosing.wording(reading)
    sure = (
        reading.confidence >= SURE
        and points >= CONVINCING
        and all(rival.points < points - CLEAR_LEAD for rival in rivals)
    )
    shares = np.clip(corners / (photo.width, photo.height), 0, 1).astype(np.float32)
    return Plate(reading.text, reading.confidence, sure, shares, picture)


def _candidates(photo: Photo, car: Box | None, others: Sequence[Box]) -> list[Candidate]:
    """The likeliest first."""
    pixels, extent = photo.pixels, np.array([photo.width, photo.height], np.float32)
    region = np.clip(quads.grown(quads.rectangle(*(car or WHOLE)) * extent, 0.04, 0.04), 0, extent)
    scale = min(2.0, (SEARCHED_PIXELS / max(1.0, float(np.prod(quads.size(region))))) ** 0.5)
    lines = [
        line
        for line in find_lines(pixels, region, scale)
        if 0.8 < np.divide(*quads.size(line)) < 9
        and not choosing.on_bystander(line.mean(axis=0) / extent, car, others)
    ]
    if not lines:
        return []

    def place(line: Quad) -> float:
        return choosing.place(line.mean(axis=0) / extent, car or WHOLE)

    tallest = max(quads.size(line)[1] for line in lines)
    standing = [place(line) + choosing.prominence(quads.size(line)[1], tallest) for line in lines]
    skimmed = []
    for index in np.argsort(standing)[::-1][:SKIMMED]:
        glance = vote([recognise(pixels, lines[index])])
        # It may be only a piece of the plate, so being short costs little yet.
        skimmed.append((standing[index] + max(choosing.wording(glance), -3 if glance.text else -5), index))
    skimmed.sort(reverse=True)

    candidates: list[Candidate] = []
    for promise, index in skimmed:
        if len(candidates) == STUDIED or promise < skimmed[0][0] - 4:
            break
        if any(shared(lines[index], row.lettering) > 0.3 for known in candidates for row in known.rows):
            continue
        glance, rows = _study(pixels, lines[index], lines)
        framed = any(row.plate is not None for row in rows)
        candidates.append(
            Candidate(
                choosing.wording(glance) + place(rows[-1].lettering) + ON_A_PLATE * framed, glance, rows
            )
        )
    heights = [quads.size(candidate.rows[-1].lettering)[1] for candidate in candidates]
    usual = heights[int(np.argmax([candidate.points for candidate in candidates]))]
    candidates = [
        c._replace(points=c.points + choosing.prominence(min(h, 1.5 * usual), usual))
        for c, h in zip(candidates, heights, strict=True)
    ]
    return sorted(candidates, key=lambda candidate: -candidate.points)


def _study(pixels: Pixels, seed: Quad, lines: list[Quad]) -> tuple[Reading, list[Outline]]:
    line, neighbours = gather(pixels, seed, lines)
    row = trace(pixels, line)
    glance = vote([look(pixels, row, VIEWS[0])])
    options = [(glance, [row])]
    for neighbour in neighbours[:2] if len(glance.text) <= SHORT_ROW else []:
        other = trace(pixels, neighbour)
        more = vote([look(pixels, other, VIEWS[0])])
        alike = 0.65 < quads.size(other.lettering)[1] / quads.size(row.lettering)[1] < 1 / 0.65
        if (
            alike
            and other.light == row.light
            and 0 < len(more.text) <= min(SHORT_ROW, LONGEST - len(glance.text))
        ):
            above = neighbour[:, 1].mean() < line[:, 1].mean()
            options.append(
                (_joined([more, glance]), [other, row]) if above else (_joined([glance, more]), [row, other])
            )
    return max(options[1:] or options, key=lambda option: choosing.wording(option[0]))


def _joined(rows: list[Reading]) -> Reading:
    return Reading("".join(row.text for row in rows), float(np.prod([row.confidence for row in rows])))


def _corners(rows: list[Outline]) -> Quad:
    lettering = quads.around(np.vstack([row.lettering for row in rows]), rows[-1].lettering)
    for row in rows:
        if row.plate is not None and shared(lettering, row.plate) > 0.75:
            return row.plate
    return quads.grown(lettering, 0.1, 0.3 / len(rows))
