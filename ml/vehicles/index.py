"""Exact nearest neighbours among unit vectors that keep arriving."""

import threading
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

# Rows are kept in blocks, so that adding one never copies them all.
BLOCK = 8192


class Index:
    """Threads may share one."""

    def __init__(self) -> None:
        self._ids = np.empty(0, np.int64)
        self._blocks: list[torch.Tensor] = []
        self._lock = threading.Lock()

    def ids(self) -> NDArray[np.int64]:
        return self._ids

    def add(self, ids: Sequence[int], vectors: NDArray[np.float16]) -> None:
        """vectors: (len(ids), width)"""
        rows = torch.tensor(vectors)
        with self._lock:
            if self._blocks and len(self._blocks[-1]) < BLOCK:
                rows = torch.cat([self._blocks.pop(), rows])
            # Copies, as views of one tensor would keep a dropped row in memory.
            self._blocks += [block.clone() for block in rows.split(BLOCK)]
            self._ids = np.append(self._ids, ids)

    def drop(self, ids: NDArray[np.int64]) -> None:
        with self._lock:
            kept, start = ~np.isin(self._ids, ids), 0
            for place, block in enumerate(self._blocks):
                its, start = kept[start : start + len(block)], start + len(block)
                if not its.all():
                    self._blocks[place] = block[torch.from_numpy(its)]
            self._ids = self._ids[kept]

    def nearest(self, vector: NDArray[np.float16], count: int) -> list[int]:
        """Ids by cosine, the nearest first."""
        query = torch.tensor(vector)
        with self._lock:
            if not len(self._ids):
                return []
            cosines = torch.cat([block @ query for block in self._blocks]).float()
            return list(self._ids[cosines.topk(min(count, len(cosines))).indices.numpy()].tolist())
