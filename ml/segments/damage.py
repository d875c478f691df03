"""Which parts are damaged: where a photo's damage mask lies on its part mask."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask, Segmentation
from ml.segments.masks import resize

# A model's piece that covers less of the photo is a speck, or an outline that strayed over an edge.
# What a person has drawn counts at any size.
MIN_AREA = 0.0002


class Piece(NamedTuple):
    """All of one kind of damage on one class of part, in one photo."""

    part: int
    kind: int
    area: float  # Share of the photo.
    share: float  # Share of the part, as far as it is visible.
    doubt: float  # The highest uncertainty of any part or damage segment under it.


class Predicted(NamedTuple):
    """A model's damage in one photo."""

    listed: list[Piece]  # What people are shown: from the corrected masks, without specks.
    raw: list[Piece]  # All that the raw masks hold. Routing minds it too, so correction hides no doubt.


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


def sizeable(found: Iterable[Piece]) -> list[Piece]:
    return [piece for piece in found if piece.area >= MIN_AREA]


def predicted(
    parts: Segmentation | None, damage: Segmentation | None, size: tuple[int, int]
) -> Predicted | None:
    """None unless there is a model for both layers. `size` is that at which people see the masks."""
    if parts is None or damage is None:
        return None
    doubt = np.maximum(parts.uncertainty[parts.ids], damage.uncertainty[damage.ids])
    shown_parts, shown_damage = (resize(layer.corrected[layer.ids], size) for layer in (parts, damage))
    listed = sizeable(pieces(shown_parts, shown_damage, resize(doubt, size)))
    return Predicted(listed, pieces(parts.classes[parts.ids], damage.classes[damage.ids], doubt))


def damaged_parts(found: Iterable[Piece]) -> frozenset[int]:
    return frozenset(piece.part for piece in found)
