"""CTC decoding: from the recogniser's outputs for several crops of one line to the text they agree on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.vehicles.plates.ocr import ALPHABET, LATIN, Steps
from ml.vehicles.plates.text import key

# The recogniser learned from prose, where a province's character is far rarer than on a plate.
PROVINCE_PRIOR = 20

_CHINESE = 1 + len(LATIN)  # The index of the first Chinese class.
# Adds the probability of O to that of 0, and of I to that of 1.
_FOLD = np.eye(len(ALPHABET), dtype=np.float32)[[ALPHABET.index(key(each) or each) for each in ALPHABET]]


class Reading(NamedTuple):
    text: str
    confidence: float  # The text's mean probability over the crops, with O/0 and I/1 folded.


def vote(outputs: Sequence[Steps]) -> Reading:
    """Decode each crop greedily, and choose the text with the highest mean likelihood over all crops."""
    outputs = [_province_first(steps) for steps in outputs]
    folded = [steps @ _FOLD for steps in outputs]
    proposals = sorted({_greedy(steps) for steps in outputs})
    support = {
        text: float(np.mean([likelihood(steps, text) for steps in folded])) for text in map(key, proposals)
    }
    winner = max(support, key=support.__getitem__)
    spellings = [text for text in proposals if key(text) == winner]
    if len(spellings) > 1:
        spellings.sort(key=lambda text: -sum(likelihood(steps, text) for steps in outputs))
    return Reading(spellings[0], min(support[winner], 1.0))


def joined(rows: Sequence[Reading]) -> Reading:
    return Reading("".join(row.text for row in rows), float(np.prod([row.confidence for row in rows])))


def likelihood(steps: Steps, text: str) -> float:
    """The probability of `text` over all its alignments: CTC's forward pass (Graves et al., 2006)."""
    states = np.zeros(2 * len(text) + 1, int)
    states[1::2] = [ALPHABET.index(character) for character in text]
    may_skip_blank = states[2:] != states[:-2]
    reached = np.zeros(len(states))
    reached[0] = 1
    for step in steps[:, states]:
        before = reached.copy()
        reached[1:] += before[:-1]
        reached[2:] += before[:-2] * may_skip_blank
        reached *= step
    return float(reached[-2:].sum())


def _greedy(steps: Steps) -> str:
    path = steps.argmax(axis=1)
    return "".join(ALPHABET[index] for index in path[np.diff(path, prepend=0) != 0] if index)


def _province_first(steps: Steps) -> Steps:
    """Allow a Chinese character only before a first letter, as a province. Elsewhere it is an emblem."""
    steps = steps.copy()
    path = steps.argmax(axis=1)
    latin = np.flatnonzero((path > 0) & (path < _CHINESE))
    chinese = steps[:, _CHINESE:].sum(axis=1)
    provinces = steps[:, _CHINESE:-1].copy()
    steps[:, _CHINESE:] = 0
    if len(latin) >= 5 and latin[0] > 0 and key(ALPHABET[path[latin[0]]], strict=True).isalpha():
        at = int(chinese[: latin[0]].argmax())
        mass = chinese[at] + (PROVINCE_PRIOR - 1) * provinces[at].sum()
        steps[at, _CHINESE:-1] = mass * provinces[at] / (provinces[at].sum() + 1e-12)
        chinese[at] = 0
    steps[:, 0] += chinese
    return steps / steps.sum(axis=1, keepdims=True)
