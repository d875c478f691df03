"""How many photos go through a network at once."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from ml.runtime.device import device

T = TypeVar("T")

GPU_BATCH = 16


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """A GPU idles on single photos. A processor gains nothing from more, and its caches overflow."""
    size = 1 if device().type == "cpu" else GPU_BATCH
    for start in range(0, len(items), size):
        yield items[start : start + size]
