"""Heuristic scores for how likely a line of text is to be the car's plate. They add up like log-odds."""

import math
from collections.abc import Sequence

import numpy as np

from ml.vehicles.photo import WHOLE, Box
from ml.vehicles.plates.decoding import Reading

LENGTH_SCORES = {1: -7, 2: -5, 3: -3, 4: -1, 5: 0, 6: 0.5, 7: 0.5, 8: 0.5, 9: 0, 10: -0.5, 11: -3}
ON_A_PLATE = 1.5  # For text inside a four-cornered outline.
# For text that lies in two vehicles' boxes and fits the other one better. It is read, but is never sure.
CONTESTED = -3.0
# Both are measured from the top of a vehicle's box. Below BONNET, a car fills the box from side to side.
BONNET, PLATE_LEVEL = 0.45, 0.65


def text_score(reading: Reading) -> float:
    """Holds for any country: a plate is short, and mostly mixes letters with digits."""
    text = reading.text
    digits, letters = sum(map(str.isdigit, text)), sum(map(str.isalpha, text))
    # T0YOTA is still a word.
    plain_digits = sum(character in "23456789" for character in text)
    if not digits:
        mix = -2.0
    elif not letters:
        mix = 0.0 if digits <= 8 else -3.0  # A telephone number, or a date.
    else:
        mix = 1.0 if plain_digits or digits > 1 else -1.0
    return LENGTH_SCORES.get(len(text), -9) + mix + math.log(0.07 + 0.93 * reading.confidence)


def position_score(centre: Sequence[float], car: Box | None, others: Sequence[Box]) -> float:
    """0 where the car's plate is likely to be, and minus infinity where only another vehicle's can be."""
    across, down = _within(centre, car or WHOLE)
    # Near a roof or the ground, signs and watermarks show through the box.
    score = -8 * (max(0.35 - down, 0) + 2 * max(down - 0.95, 0) + max(abs(across - 0.5) - 0.45, 0))
    ours = _distance(centre, car) if car else math.inf
    if car and ours < math.inf and down > BONNET:
        # A vehicle that stands further back is hidden there.
        others = [other for other in others if other.bottom > car.bottom - 0.1 * (car.bottom - car.top)]
    if any(_distance(centre, other) < ours for other in others):
        return score + (CONTESTED if ours < math.inf else -math.inf)
    return score


def size_score(height: float) -> float:
    """The registration is the largest text on a plate, and on most cars."""
    return 1.5 * math.log(height)


def _distance(centre: Sequence[float], vehicle: Box) -> float:
    """Distance from a plate's usual place. Sideways offsets count half, as they vary with the viewpoint."""
    across, down = _within(centre, vehicle)
    inside = 0 <= across <= 1 and 0 <= down <= 1
    return math.hypot((across - 0.5) / 2, down - PLATE_LEVEL) if inside else math.inf


def _within(centre: Sequence[float], box: Box) -> tuple[float, float]:
    across, down = np.subtract(centre, box[:2]) / np.maximum(np.subtract(box[2:], box[:2]), 1e-6)
    return float(across), float(down)
