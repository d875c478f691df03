"""How often the chosen plate is read exactly, and what perspective correction adds."""

import contextlib
import math
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import cv2
import numpy as np
import torch

from benchmarks.markdown import print_row, print_table
from benchmarks.vehicles import plate_data
from benchmarks.vehicles.plate_data import Labelled, share
from ml.vehicles.car.detection import find
from ml.vehicles.photo import Box, Photo, Pixels
from ml.vehicles.plates import candidates, quads
from ml.vehicles.plates.outline import Outline, find_outline
from ml.vehicles.plates.reading import Plate, read
from ml.vehicles.plates.text import key


class Case(NamedTuple):
    text: str
    photo: Photo
    car: Box | None
    others: tuple[Box, ...]


def warped(source: Labelled, rng: np.random.Generator) -> Pixels:
    """As if the plate were seen from 30 to 50 degrees aside and from above, by a camera held askew."""
    pixels = source.pixels()
    height, width = pixels.shape[:2]
    yaw = math.radians(rng.uniform(30, 50)) * rng.choice([-1, 1])
    pitch, roll = np.radians([rng.uniform(10, 25), rng.uniform(-8, 8)])
    turn = np.linalg.multi_dot([cv2.Rodrigues(axis)[0] for axis in np.diag([pitch, yaw, roll])[[2, 0, 1]]])
    frame = quads.rectangle(0, 0, width, height)
    space = (frame - source.middle) @ turn[:, :2].T
    seen = space[:, :2] / (1 + space[:, 2:] / (2 * max(width, height)))
    seen -= seen.min(axis=0)
    matrix = cv2.getPerspectiveTransform(frame, seen.astype(np.float32))
    size = seen.max(axis=0).astype(int).tolist()
    return np.asarray(
        cv2.warpPerspective(pixels, matrix, size, flags=cv2.INTER_CUBIC, borderValue=(110,) * 3)
    )


@contextlib.contextmanager
def uncorrected(*, turned: bool) -> Iterator[None]:
    """The same reader, but each row is cut out as an upright box, or as a rectangle that is only turned."""

    def boxed(pixels: Pixels, line: quads.Quad) -> Outline:
        outline = find_outline(pixels, line)
        box = quads.bounding(outline.lettering, line if turned else quads.UNIT)
        # It still knows that the text is on a plate, so that only the reading differs.
        return outline._replace(
            lettering=box, plate=None if outline.plate is None else quads.bounding(outline.plate, box)
        )

    with mock.patch.object(candidates, "find_outline", boxed):
        yield


def cases(photos: Iterable[tuple[str, Pixels]], weights: Path) -> list[Case]:
    found = []
    for text, pixels in photos:
        photo = Photo(pixels)
        car = find(photo, weights=weights)
        found.append(Case(text, photo, car.box if car else None, car.others if car else ()))
    return found


def right(case: Case, plate: Plate | None, *, strict: bool = False) -> bool:
    return plate is not None and key(plate.text, strict=strict) == key(case.text, strict=strict)


def score(name: str, group: list[Case]) -> int:
    """Prints a row, and returns how many were right."""
    start = time.process_time()
    results = [(case, read(*case[1:])) for case in group]
    seconds = (time.process_time() - start) / len(group)
    hits = sum(right(*result) for result in results)
    strictly = sum(right(*result, strict=True) for result in results)
    sure = [right(case, plate) for case, plate in results if plate and plate.sure]
    cells = share(hits, len(group)), strictly, f"{sum(sure)}/{hits}", sure.count(False), f"{seconds:.2f}"
    print_row(name, *cells)
    return hits


def main() -> None:
    options = plate_data.arguments(__doc__)
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    sets = {
        region.upper(): plate_data.openalpr(options.data, region, options.half)
        for region in plate_data.REGIONS
    }
    print_table(
        [
            "Photos",
            "Right, O/0 and I/1 folded",
            "Right, strictly",
            "Right and sure",
            "Wrong but sure",
            "CPU s",
        ]
    )
    for name, photos in sets.items():
        score(name, cases(((photo.text, photo.pixels()) for photo in photos), options.weights))
    angled = {
        "CCPD": ((photo.text, photo.pixels()) for photo in plate_data.ccpd(options.data, options.half)),
        "EU, BR and US, warped": (
            (photo.text, warped(photo, rng)) for photos in sets.values() for photo in photos
        ),
    }
    rows = []
    for name, source in angled.items():
        group = cases(source, options.weights)
        hits = []
        for turned in (False, True):
            with uncorrected(turned=turned):
                hits.append(sum(right(case, read(*case[1:])) for case in group))
        hits.append(score(name, group))
        gain = f"{100 * (hits[2] - hits[0]) / len(group):+.0f}"
        rows.append([name, *(share(count, len(group)) for count in hits), gain])
    print_table(
        ["Photos", "Upright box", "Turned rectangle", "Perspective corrected", "Points over the box"], rows
    )


if __name__ == "__main__":
    main()
