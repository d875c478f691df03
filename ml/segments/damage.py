"""Which parts are damaged: where a photo's damage mask lies on its part mask."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask, Reading

# Less of the photo than this is an outline that strayed over an edge, not a damaged part.
MIN_AREA = 0.0002


class Piece(NamedTuple):
    """All of one kind of damage on one class of part, in one photo."""

    part: int
    kind: int
    area: float  # Share of the photo.
    share: float  # Share of the part, as far as it is visible.
    doubt: float  # The highest uncertainty of any part or damage segment under it.


def pieces(parts: Mask, damage: Mask, doubt: NDArray[np.floating]) -> list[Piece]:
    """All three are (height, width). Damage on an unknown part counts as lying on the background."""
    hit = (damage != BACKGROUND) & (damage != UNKNOWN)
    parts = np.where(parts == UNKNOWN, BACKGROUND, parts)
    codes, which, areas = np.unique(
        parts[hit] * np.int32(256) + damage[hit], return_inverse=True, return_counts=True
    )
    worst = np.zeros(len(codes))
    np.maximum.at(worst, which, doubt[hit])
    visible = np.bincount(parts.ravel())
    return [
        Piece(
            int(code // 256),
            int(code % 256),
            float(area / parts.size),
            float(area / visible[code // 256]),
            float(u),
        )
        for code, area, u in zip(codes, areas, worst, strict=True)
    ]


def predicted(reading: Reading) -> list[Piece] | None:
    """From the raw masks; None unless there is a model for both layers."""
    parts, damage = reading.parts, reading.damage
    if parts is None or damage is None:
        return None
    doubt = np.maximum(parts.uncertainty[parts.ids], damage.uncertainty[damage.ids])
    return pieces(parts.classes[parts.ids], damage.classes[damage.ids], doubt)


def damaged_parts(found: Iterable[Piece]) -> frozenset[int]:
    return frozenset(piece.part for piece in found if piece.area >= MIN_AREA)
