"""Synthetic requests, honest and hostile, from turntable photos with invented plates."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.vehicles import augmentations, synthetic_plates, turntable
from benchmarks.vehicles.duplicates import near_duplicates
from benchmarks.vehicles.synthetic_plates import Registration
from ml.vehicles.car import similarities
from ml.vehicles.inspection import Inspection
from ml.vehicles.photo import Box, Pixels
from ml.vehicles.plates.text import key
from ml.vehicles.verdict import Record

LAYOUTS = [layout for name, layout in synthetic_plates.LAYOUTS.items() if name != "Motorcycle"]
# Three neighbouring frames at the front and three at the rear. The cars take turns.
WALKS = [((1, 2, 3), (9, 8, 7)), ((1, 16, 15), (9, 10, 11)), ((16, 1, 2), (8, 9, 10))]
# Every car is also photographed with one and the same plate, so that any two make a theft.
STOLEN = ((1, 2), (9, 8))
VICTIMS = 4
EDITS = 4
CONFUSABLE = (
    "0D",
    "0Q",
    "8B",
    "5S",
    "2Z",
    "6G",
    "17",
    "38",
    "4A",
    "EF",
    "MN",
    "HN",
    "UV",
    "KX",
    "PR",
    "CG",
    "TY",
)


class Shot(NamedTuple):
    frame: int
    plate: str
    seen: Inspection


class Car(NamedTuple):
    own: list[list[Shot]]  # By end.
    stolen: list[list[Shot]]
    copies: list[tuple[Shot, Inspection]]  # A photo, and an edited copy of it.


class Request(NamedTuple):
    kind: str
    photo: Inspection
    reference: Inspection
    record: Record


def fleet(folders: list[Path], inspect: Callable[[Pixels], Inspection], rng: Generator) -> list[Car]:
    loot = [synthetic_plates.invent(layout, rng) for layout in LAYOUTS[:2]]

    def shoot(folder: Path, frame: int, plate: Registration) -> tuple[Shot, Pixels]:
        pixels = augmentations.exposed(
            turntable.photograph(folder, frame, plate.picture), rng.uniform(0.75, 1.15)
        )
        pixels = augmentations.jpeg(pixels, int(rng.integers(60, 96)))
        return Shot(frame, plate.text, inspect(pixels)), pixels

    cars = []
    for number, folder in enumerate(folders):
        plate = synthetic_plates.invent(LAYOUTS[number % len(LAYOUTS)], rng)
        own = [[shoot(folder, frame, plate) for frame in end] for end in WALKS[rng.integers(len(WALKS))]]
        stolen = [[shoot(folder, frame, loot[side])[0] for frame in end] for side, end in enumerate(STOLEN)]
        shot, pixels = own[number % 2][rng.integers(3)]
        edits = list(near_duplicates(pixels, shot.seen.car.box if shot.seen.car else Box(0, 0, 1, 1), rng))
        copies = [(shot, inspect(edits[index][1])) for index in rng.permutation(len(edits))[:EDITS]]
        cars.append(Car([[shot for shot, _ in end] for end in own], stolen, copies))
    return cars


def honest(cars: list[Car]) -> Iterator[Request]:
    """Each brings its own reference, whose plate must be read too."""
    for photo, reference in _pairs(cars):
        apart = abs(turntable.FRAMES[photo.frame][0] - turntable.FRAMES[reference.frame][0])
        yield Request(f"{apart:g}° apart", photo.seen, reference.seen, Record(photo.plate))


def hostile(cars: list[Car], rng: Generator) -> Iterator[Request]:
    for photo, reference in _pairs(cars):
        # It is also the registered plate, so that one misread character would be enough.
        wrong = _one_off(photo.plate, rng)
        yield Request("Declared plate one character off", photo.seen, reference.seen, Record(wrong, wrong))
    for car in cars:
        others = sorted((other for other in cars if other is not car), key=lambda other: -_colour(car, other))
        for victim, end in itertools.product(others[:VICTIMS], (0, 1)):
            for photo, reference in zip(car.own[end][:2], victim.own[end], strict=False):
                yield _against("Another car's photo", photo.seen, reference)
            for photo, reference in itertools.product(car.stolen[end], victim.stolen[end]):
                yield _against("The right plate on another car", photo.seen, reference)
        for reference in itertools.chain(*car.own):
            yield _against("The reference resent", reference.seen, reference)
        for reference, copy in car.copies:
            yield _against("The reference edited and resent", copy, reference)


def _against(kind: str, photo: Inspection, reference: Shot) -> Request:
    return Request(kind, photo, reference.seen, Record(reference.plate, reference.plate))


def _pairs(cars: list[Car]) -> Iterator[tuple[Shot, Shot]]:
    return (pair for car in cars for end in car.own for pair in itertools.permutations(end, 2))


def _colour(car: Car, other: Car) -> float:
    """A thief picks a car of the same colour."""
    ours, theirs = car.stolen[0][1].seen.look, other.stolen[0][1].seen.look
    return similarities.colour(ours, theirs) if ours and theirs else -np.inf


def _one_off(plate: str, rng: Generator) -> str:
    """With a character that is easily mistaken for the true one, if the plate has any."""
    swaps = [
        (place, pair.replace(character, ""))
        for place, character in enumerate(key(plate))
        for pair in CONFUSABLE
        if character in pair
    ] or [(0, "0")]
    place, character = swaps[rng.integers(len(swaps))]
    return plate[:place] + character + plate[place + 1 :]
