"""The residual around a rendering's tile of highest error, used to recognise a fault that recurs."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ml.renderings.pixels import same
from ml.renderings.position.expectation import Deviation
from ml.renderings.position.tiles import COLUMNS, DEPTH, ROWS, TILES

# Tiles on each side of the peak.
REACH = 2
# Patterns with at least this cosine are lookalikes: they show the same thing.
LOOKALIKE = 0.35
# Patterns recur when fewer than this share have no lookalike.
LONE_SHARE = 0.15


@dataclass(frozen=True)
class Patterns:
    keys: list[str]
    tiles: Tensor  # (n, window) tile numbers.
    values: Tensor  # (n, window, DEPTH) float16, of unit length for each rendering.

    @classmethod
    def of(cls, keys: Sequence[str], deviation: Deviation) -> "Patterns":
        peak, place = deviation.tile_error.max(dim=1, keepdim=True)
        steps = torch.arange(-REACH, REACH + 1)
        rows = (place // COLUMNS).clamp(REACH, ROWS - 1 - REACH) + steps
        columns = (place % COLUMNS).clamp(REACH, COLUMNS - 1 - REACH) + steps
        tiles = (rows[:, :, None] * COLUMNS + columns[:, None, :]).flatten(1)
        share = deviation.tile_error.gather(1, tiles) / peak.clamp(min=1e-6)
        # Tiles far below the peak are noise, and the peak must not drown its neighbours.
        weight = (share - 0.1).clamp(0, 0.4)
        values = deviation.residual[torch.arange(len(tiles))[:, None], tiles] * weight[:, :, None]
        return cls(list(keys), tiles, functional.normalize(values.flatten(1)).view_as(values).half())

    def take(self, indices: Tensor) -> "Patterns":
        return Patterns([self.keys[i] for i in indices.tolist()], self.tiles[indices], self.values[indices])

    def similarity(self, others: "Patterns") -> Tensor:
        """(others, n) cosines, 0 between a rendering and itself."""
        dense = torch.zeros(TILES, DEPTH, len(others.keys))
        dense[others.tiles, :, torch.arange(len(others.keys))[:, None]] = others.values.float()
        cosine = functional.embedding_bag(
            (self.tiles[:, :, None] * DEPTH + torch.arange(DEPTH)).flatten(1),
            dense.flatten(0, 1),
            per_sample_weights=self.values.flatten(1).float(),
            mode="sum",
        ).T
        return cosine.masked_fill(same(others.keys, self.keys), 0)

    def unmatched(self, others: "Patterns") -> Tensor:
        """(others,): true for those with no lookalike among these."""
        return (self.similarity(others) < LOOKALIKE).all(dim=1)

    def recur(self) -> bool:
        """Whether the next pattern will very likely have a lookalike, as nearly all of these do."""
        return bool(self.unmatched(self).sum() + 1 < LONE_SHARE * len(self.keys))
