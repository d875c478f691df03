"""Exact nearest neighbours among unit vectors that keep arriving."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

# Rows are kept in blocks, so that adding one never copies them all.
BLOCK = 8192


class Index:
    def __init__(self) -> None:
        self._ids: list[int] = []
        self._blocks: list[torch.Tensor] = []

    def add(self, ids: Sequence[int], vectors: NDArray[np.float16]) -> None:
        """vectors: (len(ids), width)"""
        rows = torch.tensor(vectors)
        if self._blocks and len(self._blocks[-1]) < BLOCK:
            rows = torch.cat([self._blocks.pop(), rows])
        self._blocks += rows.split(BLOCK)
        self._ids += ids

    def nearest(self, vector: NDArray[np.float16], count: int) -> list[int]:
        """Ids by cosine, the nearest first."""
        if not self._ids:
            return []
        query = torch.tensor(vector)
        cosines = torch.cat([block @ query for block in self._blocks]).float()
        return [self._ids[row] for row in cosines.topk(min(count, len(cosines))).indices.tolist()]
