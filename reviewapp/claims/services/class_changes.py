"""What merging and moving classes does to masks that were made before.

Nothing stored is rewritten. A class that is merged or moved keeps its row, which names the class that it
became, and its value is never given out again. Whatever holds class values is translated as it is read.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask, Output, Segmentation
from ml.segments.masks import resize
from reviewapp.base import rows
from reviewapp.claims.models import Layer

Key = tuple[str, int]  # (layer, value)

# Every decision asks, so it is prepared.
_STEPS = """SELECT c.layer, c.value, became.layer, became.value FROM claims_category c
            JOIN claims_category became ON became.id = c.became_id
            WHERE c.project_id = %s ORDER BY c.change_number"""


@dataclass(frozen=True)
class Changes:
    # Each class with the one that it became, oldest first.
    steps: Sequence[tuple[Key, Key]]

    @cached_property
    def successors(self) -> dict[Key, Key]:
        """The class that each has become in the end."""
        final: dict[Key, Key] = {}
        for old, new in reversed(self.steps):
            final[old] = final.get(new, new)
        return final

    def affect(self, layer: str, values: Collection[int]) -> bool:
        return any((layer, value) in self.successors for value in values)

    def moved(self, layer: str, values: Collection[int]) -> dict[int, int]:
        """Those of these values that have left the layer, each with its value in the other."""
        new = {value: self.successors.get((layer, value), (layer, value)) for value in values}
        return {old: value for old, (there, value) in new.items() if there != layer}

    def table(self, layer: str, *, moved: int = BACKGROUND) -> Mask:
        """(256,) what each value stands for in its own layer. Those that have left it become `moved`."""
        table = np.arange(256, dtype=np.uint8)
        for (here, old), (there, new) in self.successors.items():
            if here == layer:
                table[old] = new if there == layer else moved
        return table

    def values(self, layer: str, values: Collection[int]) -> list[int]:
        """These classes as they are now, without those that have left the layer."""
        return sorted(set(self.table(layer, moved=UNKNOWN)[list(values)].tolist()) - {UNKNOWN})

    def masks(self, before: Mapping[str, Mask]) -> dict[str, Mask]:
        """People's masks, by layer. Nobody has said what lies under a class that has left its layer."""
        after = {layer: _looked_up(mask, self.table(layer, moved=UNKNOWN)) for layer, mask in before.items()}
        for layer, mask in before.items():
            arrivals = np.zeros(256, np.uint8)
            for old, new in self.moved(layer, range(UNKNOWN)).items():
                arrivals[old] = new
            if (arriving := _looked_up(mask, arrivals)).any():
                there = after[other(layer)] if other(layer) in after else _blank(layer, after[layer])
                size = max(there.shape, mask.shape)[::-1]
                there, arriving = (m if m.shape[::-1] == size else resize(m, size) for m in (there, arriving))
                free = (there == BACKGROUND) | (there == UNKNOWN)
                after[other(layer)] = np.where(free & (arriving != BACKGROUND), arriving, there)
        return after

    def segmentation(self, layer: str, found: Segmentation) -> Segmentation:
        """A model's segments. It must be trained again to find a moved class in the new layer."""
        table = self.table(layer)
        columns = ("classes", "corrected", "removed", "likely")
        return replace(found, **{name: table[getattr(found, name)] for name in columns})

    def output(self, output: Output) -> Output:
        """An insurer's segmenter's output, with the channels of one part added up."""
        values = self.table(Layer.PARTS)[list(output.classes)]
        distinct = tuple(dict.fromkeys(values.tolist()))
        if len(distinct) == len(values):
            return replace(output, classes=distinct)
        summed = np.stack([output.probabilities[values == value].sum(axis=0) for value in distinct])
        return replace(output, probabilities=summed, classes=distinct)


def other(layer: str) -> str:
    return Layer.DAMAGE.value if layer == Layer.PARTS else Layer.PARTS.value


def _looked_up(mask: Mask, table: Mask) -> Mask:
    """`table[mask]`, but much faster."""
    return cv2.LUT(mask, table).astype(np.uint8, copy=False)


def _blank(layer: str, mask: Mask) -> Mask:
    """The other layer, as far as this mask tells. Damage hides a part, but no part hides damage."""
    unseen = mask == UNKNOWN if layer == Layer.PARTS else mask != BACKGROUND
    return np.where(unseen, UNKNOWN, BACKGROUND).astype(np.uint8)


def of(project_id: int) -> Changes:
    steps = rows.fetch(_STEPS, [project_id])
    return Changes([((layer, value), (there, new)) for layer, value, there, new in steps])
